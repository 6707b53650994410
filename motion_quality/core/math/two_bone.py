"""Analytic inverse kinematics of a hinged limb. Arrays are (N, ...) in one space, with rows in order of time."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from . import quaternion, signals
from .arrays import TINY, Floats, dot, length, unit

# Near straight, a millimeter of reach is degrees of bend, which is what makes a knee snap.
SOFT_BEND_RAD = math.radians(16)  # a straighter joint resists being straightened further
KEPT_BEND_SHARE = 0.5  # of that bend, or of its own if less, it always keeps
MOST_BEND_RAD = math.radians(160)  # flesh stops a knee or an elbow here


@dataclass(frozen=True)
class Solution:
    """Turn the middle joint by `bend`, then the root by `aim`."""

    bend: Floats  # (N, 4)
    aim: Floats  # (N, 4)
    shortfall: Floats  # (N,) how far the end stays from its goal along the limb; negative if the goal is too near


def solve(root: Floats, middle: Floats, end: Floats, hinge: Floats, goal: Floats, smoothing: float = 0.0) -> Solution:
    """The limb bends about `hinge` only, so it keeps its plane. `smoothing` is a sigma in samples for the change."""
    upper, lower, hinge = middle - root, end - middle, unit(hinge)
    upper_across, lower_across = (each - dot(each, hinge)[:, None] * hinge for each in (upper, lower))
    angle = np.arctan2(dot(hinge, np.cross(upper_across, lower_across)), dot(upper_across, lower_across))
    leverage = 2 * length(upper_across) * length(lower_across)

    # The squared reach is linear in 1 - cos(angle).
    own = 1 - np.cos(angle)
    wanted = own + (length(end - root) ** 2 - length(goal - root) ** 2) / np.maximum(leverage, TINY)
    soft = np.minimum(own, 1 - math.cos(SOFT_BEND_RAD))
    least = soft * KEPT_BEND_SHARE**2
    eased = least + (soft - least) * np.exp(np.minimum(wanted - soft, 0) / np.maximum(soft - least, TINY))
    reached = np.minimum(np.where(wanted < soft, eased, wanted), np.maximum(own, 1 - math.cos(MOST_BEND_RAD)))
    bent = np.arccos(np.clip(1 - reached, -1, 1))
    # An overstretched joint comes forward as it bends, without a jump where it passes straight.
    bent += 2 * np.minimum(angle, 0) * (angle / np.maximum(np.maximum(bent, -angle), TINY)) ** 2
    bent = np.where((angle < 0) & (wanted < own), -np.arccos(np.clip(1 - reached, -1, 1)), bent)

    change = signals.smooth(np.where(leverage > TINY, bent - angle, 0), smoothing)
    bend = quaternion.from_rotation_vector(hinge * change[:, None])
    limb = upper + quaternion.rotate(bend, lower)
    return Solution(bend, quaternion.between(limb, goal - root), length(goal - root) - length(limb))
