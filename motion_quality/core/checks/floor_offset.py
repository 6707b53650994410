"""A whole clip that stands above or below its ground."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..contact.floor import SAME_FLOOR_SHARE
from ..contact.tolerances import LEVEL_CM
from ..data.hit import Cause
from ..drawing import illustration
from ..math import spans
from ..math.arrays import Mask, flat, length
from ..measures.height import floor_offset, sits_on_the_floor_level
from ..subject import Subject
from .base import Check, Hit, asking, need_legs

HIPS_AT_ZERO_CM = 12.0  # from the hip joints up to the pelvis, on which a file may be centered
ANSWERS = ("air", "carried", "stairs")
PLACED_CM = 100.0  # a body that stands further off may have been put there for a shot, so it is not moved unasked
DRIFT_LIMITS = 1.6  # times the limit; a smaller drift makes nothing float
DRIFT_STRETCH_S = 0.4  # a drift keeps the feet off the ground for at least a footfall
DRIFT_STRETCHES = 3  # fewer are faults of their own
DRIFT_SHARE = 0.2  # of the clip, that they cover together
LASTING_S = 2.0  # a height that stays off for this long, up to an end of the clip, has drifted away


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_legs(subject)
    if subject.is_off_the_floor or subject.answer == "stairs":
        return
    if not subject.is_hand_keyed:
        yield from _causes_of_wrong_height(subject, limit)
    height, unexplained = floor_offset(subject)
    # Actions that differ by less than this share were taken to stand on one floor.
    scatter = SAME_FLOOR_SHARE * subject.body.height_cm if subject.character is not subject else 0
    if unexplained <= max(limit, scatter) or not subject.ground.floor.is_firm:
        return
    meshes = subject.terrain.meshes
    ground = f"'{meshes[0]}'" if len(meshes) == 1 else "the ground" if subject.terrain.surfaces else "height zero"
    ground = "the floor" if subject.ground.floor.surface else ground
    message = f"Stands {abs(height):.1f} cm {'above' if height > 0 else 'below'} {ground} throughout"
    worst = int(np.argmax(subject.feet_down.sum(axis=1)))
    hit = Hit(None, slice(0, len(subject.motion)), worst, abs(height), message, subject.body.tree.members[:1])
    if meshes or subject.answer:
        yield hit
    elif reason := _why_meant(subject, height):
        yield replace(hit, message=f"{message}, {reason}", is_note=True)
    elif sits_on_the_floor_level(subject).any():
        yield asking(hit, ANSWERS, is_open=True)
    else:  # a game plays some of a character's actions on a seat or a step, which only its author knows
        is_far = abs(height) > PLACED_CM
        yield replace(asking(hit, ANSWERS, is_open=is_far), is_mild=subject.character is not subject and not is_far)


def _causes_of_wrong_height(subject: Subject, limit: float) -> Iterator[Hit]:
    """Yields one finding for a capture that leans, or whose height drifts, to lead what floats and sinks."""
    motion, ground = subject.motion, subject.ground
    off = np.abs(ground.drift)
    worst = int(np.argmax(off))
    if min(off[worst], np.ptp(ground.drift)) < DRIFT_LIMITS * limit:
        return
    if ground.slope is not None:
        degrees = np.degrees(np.arctan(length(ground.slope)))
        cause, message = "lean", f"The whole capture leans by {degrees:.1f}°"
    elif (ground.floor.is_firm or not ground.floor.is_known) and _is_drifting(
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


def _why_meant(subject: Subject, height: float) -> str:
    """Returns the evidence that the clip belongs at this height, or nothing."""
    is_hanging = ~subject.feet_down.any(axis=1)
    climbs = any(not lean.is_on_ground and is_hanging[lean.span].mean() > 0.5 for lean in subject.leans)
    if subject.ground.has_steps or (climbs and height > 0):
        return "on something that is not in the file"
    if _is_staged(subject):
        return "as it plays at another place in the scene"
    floor, soles = subject.ground.floor, subject.soles
    at_rest = min(sole.shape.rest_bottom for sole in soles) if all(sole.is_skinned for sole in soles) else np.inf
    if subject.rest_pose and abs(floor.level - floor.thickness - at_rest) < LEVEL_CM:
        return "as its rest pose does"
    hips = subject.motion.positions[:, subject.body.tree.members[0], 2]
    if not floor.is_known and min(abs(hips[0]), abs(np.median(hips))) < HIPS_AT_ZERO_CM:
        return "as the file has its origin in the hips"
    return ""


def _is_staged(subject: Subject) -> bool:
    """Returns whether one of a character's actions starts far from its armature's origin, as in a shot in a set."""
    if subject.character is subject or not (scenery := subject.clip.scenery):
        return False
    origins = subject.motion.from_clip_points(scenery.origin.at(subject.clip.frames[:1])[:, :3, 3])
    return bool(length(flat(subject.motion.center[0] - origins[0])) > subject.body.height_cm + PLACED_CM)


CHECK = Check(
    id="floor_offset",
    label="Floor Offset",
    group="Contact",
    traits=("placement",),
    color=(0.72, 0.56, 0.42),
    finds="A whole clip that stands above or below its ground, leans, or drifts in height",
    method=(
        "Compares the level that the feet stand on with the ground mesh, the character's floor or height zero. With a "
        "skin that is the sole itself. Without one, the ball of the foot may lie as high as in a rest pose that stands "
        "on its origin, or else up to 9 cm high. A floor that you set is taken as right. It is a note if the body "
        "climbed there, if the rest pose stands there, or if a bare skeleton is centered on its hips. A capture that "
        "leans, or whose height drifts, is one finding that leads the floating and sinking it causes."
    ),
    false_alarms="A character placed on something that is not in the scene; a take whose root stays at the origin.",
    advice="Move the whole clip, or pick the ground.",
    unit="cm",
    limit=2.5,
    profile_limits={"game": 3.5, "stylized": 4.2},
    limit_reason="The same as for a foot that goes into the ground.",
    error_at=10.0,
    detect=detect,
    measure=_measure,
    illustrate=illustration.floor_offset,
    describes_recording=True,
    is_local_in_time=False,
    whole_body_curves="location",
)
