"""Takes a steady noise out of each bone."""

from __future__ import annotations

import numpy as np

from ..math import denoise, quaternion, signals, spans
from ..math.arrays import Floats, length, unit
from ..measures.signal_quality import noise_floor
from ..posing import compensation
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request, blended

CUTOFFS = (0.5, 0.33, 0.25, 0.18)  # in cycles a sample, tried in turn; noise that is not white hides from the estimate
CALM_SHARE = 0.6  # of the least noise that is reported: what may be left
QUIET_SHARE = 0.25  # of that; a channel with less is left as it is
LASTING_SAMPLES = 1.2  # Gaussian sigma; what is removed and outlasts this may have been motion
COST_PERCENTILE = 99.5


def plan(subject: Subject, request: Request) -> Pose:
    window, fade = blended(subject, request.hit.span, request.tuning.blend)
    if spans.size(window) < noise_floor.FEWEST_SAMPLES:
        raise CannotFix(f"It takes {noise_floor.FEWEST_SAMPLES} samples to tell noise from motion; use Smooth Range")
    pose, least = Pose(subject, window), noise_floor.least_angle(request.limit)
    ends = list(dict.fromkeys([*subject.body.main_bones, *request.hit.bones]))
    before = [pose.world(bone)[0] for bone in ends]
    for bone in request.hit.bones:
        position, rotation = pose.local(bone)
        # As angles, so that one threshold serves both.
        parts = 2 * quaternion.continuous(rotation), position / noise_floor.TRAVEL_LEVER_CM
        turn, place = (part + fade[:, None] * (_calmed(part, least, request.tuning.strength) - part) for part in parts)
        pose.set_local(bone, place * noise_floor.TRAVEL_LEVER_CM, unit(turn))
    compensation.release(pose, request.hit.bones)
    removed = np.stack([pose.world(bone)[0] - was for bone, was in zip(ends, before, strict=True)], axis=1)
    cost = np.percentile(length(signals.smooth(removed, LASTING_SAMPLES)), COST_PERCENTILE, axis=0).max()
    pose.remark = f"may have cost up to {10 * cost:.1f} mm of real motion"
    return pose


def _calmed(path: Floats, least: float, strength: float) -> Floats:
    def level(values: Floats) -> float:
        return float(noise_floor.levels_of(noise_floor.sizes_of(noise_floor.wobbles_of(np.diff(values, axis=0)))))

    calm = path
    for cutoff in CUTOFFS if level(path) > QUIET_SHARE * CALM_SHARE * least else ():
        calm = denoise.denoised(path, np.ones(len(path)), cutoff, max(strength, 1))
        if level(calm) < CALM_SHARE * least:
            break
    return calm


FIX = Fix(
    id="denoise",
    label="Denoise",
    does="Take the noise out of each bone, and keep its impacts",
    method=(
        "Smooths each noisy bone as Smooth Range does, with its own strength for each axis and every few seconds, "
        "and less at an impact. It reports how far the part of the change that outlasts a few samples moves any "
        "joint: the real motion that it may have cost."
    ),
    checks=("noise",),
    plan=plan,
    can_skip=True,
    adds_up=False,
)
