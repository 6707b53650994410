"""Values that were rounded."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ..drawing import illustration
from ..measures.signal_quality import rounding
from ..subject import Subject
from .base import Check, Hit, need_samples

TRAVEL_LIMITS = 3.0  # times the limit; a rounded place moves the body once, while turns add up along a chain
THROW_STEPS = 2.5  # the errors of a chain's joints together reach this many steps of its longest


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_samples(subject, rounding.FEWEST_VALUES)
    whole, channels = slice(0, len(subject.motion)), subject.local_motion
    if subject.motion.shows_twist and (found := subject.cached(rounding.find)):
        grid, levers = found.grid, channels.levers[[channels.bones.index(bone) for bone in found.bones]]
        value, bits = 10 * grid.angle * float(levers.max()), math.log2(4 / grid.angle)
        message = (
            f"Rotations are rounded to {grid.name}: {bits:.0f} bits are left, and a step moves a limb by {value:.1f} mm"
        )
        bone = None if len(found.bones) > 1 else found.bones[0]
        if value > limit:
            yield Hit(bone, whole, whole.stop // 2, value, message, found.bones, THROW_STEPS * value / 10)
            return
    if travel := subject.cached(rounding.travel_step):
        bone, value = travel[0], 10 * travel[1] * subject.body.scale
        if value > TRAVEL_LIMITS * limit:
            message = f"Its place is rounded to {travel[1]:g} units, so the body moves in steps of {value:.1f} mm"
            yield Hit(bone, whole, whole.stop // 2, value, message, (bone,), THROW_STEPS * value / 10)


def measure(subject: Subject, _hit: Hit) -> float:
    if len(subject.motion) < rounding.FEWEST_VALUES:
        return 0.0
    return float(np.max([0, *(hit.value for hit in detect(subject, 0, []))]))


CHECK = Check(
    id="quantization",
    label="Quantization",
    group="Data",
    traits=("local_motion",),
    color=(0.7, 0.54, 0.12),
    finds="Rotations or travel that were rounded: to a few decimals, to half floats, or to a cut mantissa",
    method=(
        "Tests whether each bone's rotations lie on a grid of quaternions or of Euler angles, as a file holds them, "
        "as Blender's channels do, or as a BVH did before its import. Noise lies on none. Any other grid shows in "
        "slow bones that hold still and then move by one same step. The value is how far one step moves the end "
        "of the longest chain. The root's place may be three times as coarse."
    ),
    false_alarms=(
        "A robot whose joints move in whole degrees. Rounding that was resampled or retargeted since is missed."
    ),
    advice="Export again with at least five decimals, or 32-bit floats. Smoothing cannot bring back what was lost.",
    unit="mm",
    limit=0.5,
    limit_reason="Half floats step by about 1 mm, and four decimals by 0.2 mm.",
    error_at=7.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
    describes_recording=True,
    is_local_in_time=False,
)
