"""Moves hands by their palms, and keeps them on what they touch while a fix changes the pose."""

from __future__ import annotations

from functools import cache

import numpy as np

from ..body.limbs import Limb
from ..math import quaternion
from ..math.arrays import TINY, Floats, length
from ..subject import Subject
from ..touch import anchors, hands, keeping
from ..touch.keeping import Intent
from ..touch.touches import Touch
from . import limb_ik
from .pose import Pose

STRAY_CM = 0.25  # a touch that an edit changes by less shows no gap, even after several edits
MOST_MISSED_CM = 3.0  # further from its place, a hand plainly does not hold it
ROUNDS = 3  # the elbow's bend is smoothed, so a sharp correction takes more than one
EDGE_S = 0.07  # a correction ends within the edit, over this time


def move_palm(pose: Pose, arm: Limb, shifts: Floats, turns: Floats | None = None) -> Floats:
    """Shifts the palm, and turns the hand about it by (n, 3) rotation vectors. Returns the (n,) cm that are left."""
    subject, hand = pose.subject, arm.end_bone
    goal, rotation = anchors.palm_in(subject, hand, pose.world) + shifts, pose.world(hand)[1]
    if turns is not None:
        rotation = quaternion.multiply(quaternion.from_rotation_vector(turns), rotation)
    wrist = goal - quaternion.rotate(rotation, hands.palm_of(subject, hand))
    for _ in range(ROUNDS):
        limb_ik.reach(pose, arm, wrist, rotation)
        if (left := length(wrist - limb_ik.end_of(pose, arm))).max() < STRAY_CM / 2:
            break
    return left


def keep_touches(pose: Pose, before: Subject, intent: Intent) -> None:
    """Brings the hands back to what they touch in `before`, which is the clip without this edit."""
    skeleton, world = before.clip.skeleton, cache(pose.world)
    arms = {
        arm.end_bone: arm
        for arm in hands.arms_of(before)
        if skeleton.unturnable.isdisjoint((arm.root, arm.chain[arm.middle], arm.end_bone))
    }
    shifts = {hand: np.zeros((len(pose), 3)) for hand in arms}
    for touch, way in keeping.strays(before, pose.window, world, intent):
        if length(way).max() > STRAY_CM:
            for hand, share in _shares(pose, before, touch, way, intent).items():
                if hand in shifts:
                    # Of two touches at one time, the one that is further off decides.
                    is_larger = abs(share) * length(way) > length(shifts[hand])
                    shifts[hand][is_larger] = share * way[is_larger]
    for hand, shift in shifts.items():
        if shift.any():
            move_palm(pose, arms[hand], shift * pose.inside(before.motion.samples(EDGE_S, 2))[:, None])


def _shares(pose: Pose, before: Subject, touch: Touch, way: Floats, intent: Intent) -> dict[int, float]:
    """Returns how much of the way each hand goes. The hand that is touched goes the opposite way."""
    other = anchors.carrying_hand(before, touch.anchor)
    if other is None:
        return {touch.hand: 1.0}
    if (touch.hand in intent.leads) != (other in intent.leads):
        return {other: -1.0} if touch.hand in intent.leads else {touch.hand: 1.0}
    if touch.anchor.kind == "prop":
        return {touch.hand: 1.0}
    old = anchors.world_of(before.motion, pose.window)
    mine, others = (
        float(length(anchors.palm_in(before, hand, pose.world) - anchors.palm_in(before, hand, old)) @ length(way))
        for hand in (touch.hand, other)
    )
    share = mine / max(mine + others, TINY)
    return {touch.hand: share, other: share - 1}
