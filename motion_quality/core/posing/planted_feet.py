"""Keeps planted feet in place while a fix changes the bones above them."""

from __future__ import annotations

from ..math.arrays import Floats, length
from . import limb_ik
from .pose import Pose

STRAY_CM = 0.8  # a planted foot that a fix moves by less shows no slide


def keep_planted(pose: Pose, wanted: dict[int, Floats], weights: dict[int, Floats], fade: Floats) -> None:
    """Brings each ankle to its wanted path by its weight, unless it is near enough."""
    goals = {}
    for foot, path in wanted.items():
        ankle = limb_ik.end_of(pose, pose.subject.body.legs[foot].limb)
        change = (path - ankle) * (weights[foot] * fade)[:, None]
        if length(change).max() > STRAY_CM:
            goals[foot] = ankle + change
    limb_ik.place_feet(pose, goals, {}, fade)
