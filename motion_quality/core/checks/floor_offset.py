"""A whole clip that stands above or below its ground."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..data.hit import Cause
from ..drawing import illustration
from ..math import spans
from ..math.arrays import Mask, length
from ..measures.height import floor_offset, is_airborne
from ..subject import Subject
from .base import Check, Hit, need_legs

CONVENTION_CM = 45.0  # knee high; no error of calibration or retargeting is this large
DRIFT_LIMITS = 1.6  # times the limit; a smaller drift makes nothing float
DRIFT_STRETCH_S = 0.4  # a drift keeps the feet off the ground for at least a footfall
DRIFT_STRETCHES = 3  # fewer are faults of their own
DRIFT_SHARE = 0.2  # of the clip, that they cover together
LASTING_S = 2.0  # a height that stays off for this long, up to an end of the clip, has drifted away


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_legs(subject)
    yield from _causes_of_wrong_height(subject, limit)
    height, unexplained = floor_offset(subject)
    floor = subject.ground.floor
    if unexplained > limit and floor.is_firm:
        meshes = subject.terrain.meshes
        ground = f"'{meshes[0]}'" if len(meshes) == 1 else "the ground" if subject.terrain.surfaces else "height zero"
        message = f"Stands {abs(height):.1f} cm {'above' if height > 0 else 'below'} {ground} throughout"
        worst = int(np.argmax(subject.feet_down.sum(axis=1)))
        whole, root = slice(0, len(subject.motion)), subject.body.tree.members[:1]
        yield Hit(None, whole, worst, abs(height), message, root, is_note=not meshes and _is_placed(subject, limit))


def _causes_of_wrong_height(subject: Subject, limit: float) -> Iterator[Hit]:
    """Yields one finding for a capture that leans, or whose height drifts, to lead what floats and sinks."""
    motion, ground = subject.motion, subject.ground
    off = np.abs(ground.drift)
    worst = int(np.argmax(off))
    if min(off[worst], np.ptp(ground.drift)) < DRIFT_LIMITS * limit or is_airborne(subject):
        return
    if ground.slope is not None:
        degrees = np.degrees(np.arctan(length(ground.slope)))
        cause, message = "lean", f"The whole capture leans by {degrees:.1f}°"
    elif ground.floor.is_stood_on and _is_drifting(
        subject, (ground.drift > DRIFT_LIMITS * limit) | (ground.drift < -limit)
    ):
        cause, message = "height_drift", "The body's height drifts"
    else:
        return
    yield Hit(
        bone=None,
        span=slice(0, len(motion)),
        worst=worst,
        value=float(off[worst]),
        message=f"{message}, so the planted feet are up to {off[worst]:.1f} cm off the ground",
        bones=subject.body.tree.members[:1],
        kind=cause,
        cause=Cause(cause, ("floating", "ground_penetration")),
    )


def _is_drifting(subject: Subject, is_off: Mask) -> bool:
    """Returns whether the height is off again and again, or for good, rather than in one place."""
    rate = subject.motion.rate
    is_off = is_off & spans.close_gaps(subject.feet_down.any(axis=1), subject.motion.samples(DRIFT_STRETCH_S))
    stretches = spans.long_runs(is_off, subject.motion.samples(DRIFT_STRETCH_S))
    is_lasting = any(
        spans.size(each) > LASTING_S * rate and min(each.start, len(is_off) - each.stop) < DRIFT_STRETCH_S * rate
        for each in stretches
    )
    return is_lasting or (len(stretches) >= DRIFT_STRETCHES and is_off.mean() > DRIFT_SHARE)


def _measure(subject: Subject, hit: Hit) -> float:
    return float(np.abs(subject.ground.drift).max()) if hit.cause else abs(floor_offset(subject)[0])


def _is_placed(subject: Subject, limit: float) -> bool:
    """Returns whether the height is meant: the rest pose stands there too, or the body climbed up to it.

    A large offset is a convention of the file, such as an origin in the hips. A take on unseen steps may never
    come down to the floor. A game puts the origin of a character who sits in its seat.
    """
    floor = subject.ground.floor
    if abs(floor_offset(subject)[0]) > CONVENTION_CM or subject.ground.has_steps:
        return True
    if subject.profile.is_keyframed and (is_airborne(subject) or _sits(subject)):
        return True
    if floor.rest_level is not None and abs(floor.level - floor.rest_level) < limit:
        return True
    return any(not each.is_on_ground for each in subject.leans)


def _sits(subject: Subject) -> bool:
    """Returns whether the hips come down to a seat at height zero, with the feet below it."""
    hips = subject.motion.positions[:, subject.body.legs[0].limb.root, 2]
    return bool(floor_offset(subject)[0] < -hips.min() < 0)


CHECK = Check(
    id="floor_offset",
    label="Floor Offset",
    group="Contact",
    traits=("placement",),
    color=(0.72, 0.56, 0.42),
    finds="A whole clip that stands above or below its ground, leans, or drifts in height",
    method=(
        "Compares the level that the feet stand on with the ground mesh, or else with height zero. With a skinned mesh "
        "that is the sole itself. Without one, the ball of the foot may lie as high as in a rest pose that stands on "
        "its origin, or else up to 9 cm high. A floor that you set is taken as right. A capture that leans, or whose "
        "height drifts, is one finding that leads the floating and sinking it causes."
    ),
    false_alarms="A character placed on something that is not in the scene; a take whose root stays at the origin.",
    advice="Move the whole clip, or pick the ground.",
    unit="cm",
    limit=2.5,
    profile_limits={"game": 3.5, "stylized": 4.2},
    limit_reason="The same as for a foot that goes into the ground.",
    error_at=10.0,
    detect=detect,
    grows_with_figure=True,
    measure=_measure,
    illustrate=illustration.floor_offset,
    describes_recording=True,
    is_local_in_time=False,
    whole_body_curves="location",
)
