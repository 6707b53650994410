"""Brings a floating body down."""

from __future__ import annotations

import numpy as np

from ..math import spans
from ..math.arrays import UP
from ..measures import height
from ..posing import contact_targets, solver, supports
from ..posing.pose import Pose
from ..posing.targets import Point, Shift
from ..subject import Subject
from .base import Fix, Request, blended, need_ground

AROUND_S = 1.0  # beyond the blends: where the body is seen at rest
LYING_PERCENTILE = 25  # of the gaps under a body that lies or sits: how deep its flesh lets it rest
FADE_SHARE = 0.5  # of the blend; a hover's flanks come down whole up to there
GIVE_CM = 0.5  # a smooth drop may take the lowest point this far under the ground
WEIGHT = 15.0  # of the gap; the body follows one that changes up to three times a second


def plan(subject: Subject, request: Request) -> Pose:
    body = subject.body
    need_ground(subject)
    reached, fade = blended(subject, request.hit.span, request.tuning.blend)
    pose, free = solver.around(subject, reached)
    share = np.zeros(len(pose))
    share[free] = np.minimum(fade / FADE_SHARE, 1)
    gaps = np.maximum(subject.cached(height.gap)[pose.window] - _resting_gap(subject, reached), 0)

    # A hop keeps its height: nothing is asked of it, so the body comes down as far as before and after.
    is_borne, top = ~height.in_flight(subject)[pose.window], body.tree.members[0]
    hips, up = Point(top, pose.world(top)[0]), np.tile(UP, (len(pose), 1))
    targets = [
        Shift(hips, up, -gaps * share, WEIGHT * (is_borne | ~is_borne.any())),
        Shift(hips, up, -gaps - GIVE_CM, np.full(len(pose), 2 * contact_targets.FLOOR), is_least=True),
    ]
    solver.solve(pose, targets, solver.Freedom(travel=solver.LOCKED, height=solver.FREE, free=free))
    pose.exact.update([*body.spine, *(leg.foot for leg in body.legs)])
    return pose


def _resting_gap(subject: Subject, window: slice) -> float:
    """Returns the gap, zero or less, at which a lying body rests around this window.

    Flesh is only estimated, so a body that lies a little under the ground before and after belongs that deep.
    """
    around = spans.widened(window, subject.motion.samples(AROUND_S))
    leaning = [support.is_touching[around] for support in supports.find(subject) if support.part != "foot"]
    if not np.any(leaning):
        return 0.0
    return min(float(np.percentile(subject.cached(height.gap)[around][np.any(leaning, axis=0)], LYING_PERCENTILE)), 0)


FIX = Fix(
    id="drop_to_ground",
    label="Drop to Ground",
    does="Lower the body onto the ground",
    method=(
        "Lowers the whole body by the gap under its lowest point, and turns no joint: where the hips stay put in a "
        "squat and the feet rise, the knees stay bent. A hop within the range keeps its height."
    ),
    checks=("floating",),
    plan=plan,
    adds_up=False,
)
