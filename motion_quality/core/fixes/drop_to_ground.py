"""Brings a floating body down."""

from __future__ import annotations

import numpy as np

from ..math import spans
from ..math.arrays import UP
from ..measures import height
from ..measures.height import in_flight
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from . import vertical
from .base import Fix, Request, blended, need_ground

AROUND_S = 1.0  # beyond the blends: where the body is seen at rest


def plan(subject: Subject, request: Request) -> Pose:
    body = subject.body
    need_ground(subject)
    window, fade = blended(subject, request.hit.span, request.tuning.blend)
    pose, gap = Pose(subject, window), subject.cached(height.gap)[window]
    # Flesh is only estimated: a body that lies a little deeper before and after belongs that deep.
    around = spans.widened(window, subject.motion.samples(AROUND_S))
    lying = subject.cached(height.gap)[around][
        spans.to_mask((e.span for e in subject.leans), len(subject.motion))[around]
    ]
    gap = np.maximum(gap - (min(np.percentile(lying, 25), 0) if len(lying) else 0), 0)
    # A hop keeps its height: across it, the body comes down as far as before and after.
    at, supported = np.arange(len(gap)), ~in_flight(subject)[window]
    needed = np.minimum(np.interp(at, at[supported], gap[supported]), gap) if supported.any() else gap
    drop = np.maximum(-vertical.covering(subject, -needed), 0) * fade

    if not vertical.hips_follow(subject, window, drop):
        goals = {foot: limb_ik.end_of(pose, leg.limb) - drop[:, None] * UP for foot, leg in enumerate(body.legs)}
        holds = dict.fromkeys(goals, np.ones(len(pose)))
        if limb_ik.hips_drop(pose, goals, holds).max() < vertical.BODY_SHARE * drop.max():
            limb_ik.place_feet(pose, goals, holds, fade)
            return pose
    pose.shift_body(-drop[:, None] * UP)
    pose.exact.update([*body.spine, *(leg.foot for leg in body.legs)])
    return pose


FIX = Fix(
    id="drop_to_ground",
    label="Drop to Ground",
    does="Lower the legs or the whole body, whichever is at fault, onto the ground",
    method=(
        "Lowers the whole body by the gap under its lowest point, or only the feet where the hips did not rise "
        "and the legs can reach. A hop within the range keeps its height. All moves straight down."
    ),
    checks=("floating",),
    plan=plan,
)
