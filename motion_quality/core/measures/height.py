"""How far the whole body is from the ground."""

from __future__ import annotations

import numpy as np

from ..body import names
from ..contact.clearance import hand_gap
from ..contact.floor import SOLE_ABOVE_FLOOR_CM
from ..math import spans
from ..math.arrays import Floats, Mask
from ..subject import Subject

FALL_MARGIN_S = 0.08  # the measured fall starts this long after take-off and ends as long before landing
HOVER_S, HOVER_CM = 3.0, 12.0  # no one holds a foot up this long and this low; a capture system has shortened the leg
REST_SLACK_CM = 1.0  # a skeleton may stand this much higher than in its rest pose
# Legs that flail or paddle look like those of a walk in place; only the action's name tells them apart.
IN_THE_AIR = frozenset({"fall", "falling", "fly", "flying", "swim", "swimming", "hover", "hovering", "airborne"})


def gap(subject: Subject) -> Floats:
    """Returns the (N,) gap in cm under the lowest point of the whole body, since people kneel, sit and lie down."""
    feet = np.stack([sole.height for sole in subject.soles], axis=1) - subject.ground.highest
    hands = [hand_gap(subject.motion, subject.clearance, arm.end_bone) for arm in subject.body.arms]
    return np.min([*feet.T, *hands, *subject.clearance.gaps.T], axis=0)


def is_airborne(subject: Subject) -> bool:
    """Returns whether the clip is all in the air. A game plays a jump or a flight at any height."""
    floor = subject.ground.floor
    if any(lean.part != "hand" or not floor.is_touched for lean in subject.leans if lean.is_on_ground):
        return False
    is_stepping = bool(subject.ground.velocity.any())
    is_flailing = is_stepping and names.suggests(subject.clip.action, IN_THE_AIR)
    is_borne = subject.terrain.meshes or ((floor.is_stood_on or is_stepping) and not is_flailing)
    return not floor.is_touched or (subject.profile.is_keyframed and not is_borne)


def hovering_feet(subject: Subject) -> list[tuple[int, float]]:
    """Returns each foot that stays just above the ground while another stands, with its usual gap in cm."""
    down = subject.feet_down
    if not down.any() or len(down) < subject.motion.samples(HOVER_S):
        return []
    gaps = [float(np.median(sole.height - subject.ground.under[:, at])) for at, sole in enumerate(subject.soles)]
    feet = zip(subject.body.legs, down.T, gaps, strict=True)
    return [(leg.foot, gap) for leg, own, gap in feet if not own.any() and 0 < gap < HOVER_CM]


def in_flight(subject: Subject) -> Mask:
    margin = subject.motion.samples(FALL_MARGIN_S)
    return spans.to_mask((spans.widened(run, margin) for run in spans.runs(subject.falling)), len(subject.motion))


def floor_offset(subject: Subject) -> tuple[float, float]:
    """Returns how far the feet stand above where they should, and how much of that no unseen sole explains."""
    ground = subject.ground
    floor, is_skinned = ground.floor, all(sole.is_skinned for sole in subject.soles)
    if subject.settings.floor is not None:
        return 0.0, 0.0
    # On unseen steps, any of their levels may be the floor.
    levels = np.append(ground.steps, 0) + floor.level
    level = float(levels[np.argmin(np.abs(levels - floor.thickness))])
    low, high = 0.0, floor.thickness + REST_SLACK_CM if floor.is_measured else SOLE_ABOVE_FLOOR_CM[1]
    low, high = (floor.thickness,) * 2 if is_skinned else (min(low, floor.thickness), high)
    return level - floor.thickness, max(low - level, level - high, 0)
