"""How far the whole body is from the ground."""

from __future__ import annotations

import numpy as np

from ..contact.clearance import hand_gap
from ..contact.floor import SOLE_ABOVE_FLOOR_CM
from ..contact.tolerances import FAR_CM
from ..math import spans
from ..math.arrays import Floats, Mask, length
from ..subject import Subject

FALL_MARGIN_S = 0.08  # the measured fall starts this long after take-off and ends as long before landing
HOVER_S, HOVER_CM = 3.0, 12.0  # no one holds a foot up this long and this low; a capture system has shortened the leg
REST_SLACK_CM = 1.0  # a skeleton may stand this much higher than in its rest pose
SEATED_SINE = 0.6  # thighs that slope less than this are on a seat


def gap(subject: Subject) -> Floats:
    """Returns the (N,) gap in cm under the lowest point of the whole body, since people kneel, sit and lie down."""
    feet = [sole.height - subject.ground.highest[:, foot] for foot, sole in enumerate(subject.soles)]
    hands = [hand_gap(subject.motion, subject.clearance, arm.end_bone) for arm in subject.body.arms if feet]
    return np.min([*feet, *hands, *subject.clearance.gaps.T], axis=0)


def trunk_depths(subject: Subject) -> Floats:
    """Returns (N,) how far the trunk or the head is under the ground; negative above it."""
    body, clearance = subject.body, subject.clearance
    trunk = [at for at, bone in enumerate(clearance.bones) if bone in body.spine]
    return np.asarray(clearance.depths[:, trunk].max(axis=1, initial=-FAR_CM))


def is_seated(subject: Subject) -> Mask:
    """Returns (N,) where the thighs are level, as on a chair that is not in the scene."""
    motion, directions = subject.motion, []
    for leg in subject.body.legs[:2]:
        below = leg.limb.end if leg.limb.is_straight else leg.limb.middle  # a leg without a knee is all thigh
        is_tip = below == len(leg.limb.chain)
        end = motion.place(leg.foot, motion.tips[leg.foot]) if is_tip else motion.positions[:, leg.limb.chain[below]]
        directions.append(end - motion.positions[:, leg.hip])
    thighs = np.stack(directions, axis=1)
    return np.asarray((-thighs[..., 2] < SEATED_SINE * length(thighs)).all(axis=1))


def sits_on_the_floor_level(subject: Subject) -> Mask:
    """Returns (N,) where the hips sit at the floor's height, with the feet below. A game puts the origin in a seat."""
    if not subject.body.legs or not subject.ground.floor.is_known:
        return np.zeros(len(subject.motion), bool)
    at, surface = subject.motion.positions[..., 2], subject.ground.floor.surface
    hips, ankles = at[:, subject.body.legs[0].hip] - surface, at[:, subject.body.legs[0].foot] - surface
    return is_seated(subject) & (hips > 0) & (hips < -2 * ankles)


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
    levels = np.append(ground.steps, 0) + floor.level - floor.surface
    level = float(levels[np.argmin(np.abs(levels - floor.thickness))])
    low, high = 0.0, floor.thickness + REST_SLACK_CM if floor.is_measured else SOLE_ABOVE_FLOOR_CM[1]
    low, high = (floor.thickness,) * 2 if is_skinned else (min(low, floor.thickness), high)
    return level - floor.thickness, max(low - level, level - high, 0)
