"""The speed of the ground under a body that stays in place, as in a game cycle or on a treadmill."""

from __future__ import annotations

import numpy as np

from ..math.arrays import Floats, Mask, flat, length
from ..motion.motion import Motion
from .soles import BALL, Sole
from .stance import Feet

SLOWEST_CM_S = 15.0  # slower than any walk
TRAVEL_SHARE = 0.15  # a body that travels less than this share of its feet's speed stays in place
LOW_PERCENTILE = 10  # of a foot's heights: it is in stance there, even in a sprint
LOW_BAND_CM = 1.5  # and up to this far above
AGREEMENT = 0.25  # planted feet keep within this share of the belt's speed
AGREEING_SHARE = 0.4  # of the low samples; in the others a foot skims the ground
ONE_WAY_SHARE = 0.6  # of their speed: feet of a cycle that ease back and forth still imply this much one way
RESTING_CM = 10.0  # a foot that stands still may be this much higher than a foot that digs in
LIFT_CM = 2.0  # feet that never rise by this much glide, and take no steps on a belt
MOST_CANDIDATES = 200  # velocities tried, spread over the clip


def likely_velocity(motion: Motion, soles: list[Sole], is_cycle: bool) -> Floats:
    """Returns the (3,) velocity that the low feet share while the body stays where it is, and else zero."""
    balls = np.stack([sole.heights[:, BALL] for sole in soles], axis=1)
    is_low = balls < np.percentile(balls, LOW_PERCENTILE, axis=0) + LOW_BAND_CM
    is_low &= balls < balls.min(axis=1, keepdims=True) + 2 * LOW_BAND_CM
    velocities = np.stack([flat(sole.velocities[:, BALL]) for sole in soles], axis=1)
    low = np.asfortranarray(velocities[is_low])
    if not len(low) or np.ptp(balls, axis=0).max() < LIFT_CM:
        return np.zeros(3)

    def agree(samples: Floats, belt: Floats) -> np.ndarray:
        return length(samples - belt) < max(AGREEMENT * float(length(belt)), SLOWEST_CM_S)

    belt = max(low[:: len(low) // MOST_CANDIDATES + 1], key=lambda each: np.count_nonzero(agree(low, each)))
    planted = is_low & agree(velocities, belt)
    belt = np.median(velocities[planted], axis=0)
    is_even = planted.sum() >= AGREEING_SHARE * len(low)
    if not is_even and is_cycle and length(low.mean(axis=0)) > ONE_WAY_SHARE * length(low).mean():
        belt, is_even = low.mean(axis=0), True
    travel = length(flat(motion.center[-1] - motion.center[0])) * motion.rate / (len(motion) - 1)
    if length(belt) < max(SLOWEST_CM_S, float(travel) / TRAVEL_SHARE) or not is_even:
        return np.zeros(3)
    is_down = balls < balls.min(axis=1, keepdims=True) + RESTING_CM
    if (is_down & agree(velocities, np.zeros(3))).any(axis=1).sum() > (is_down & agree(velocities, belt)).any(
        axis=1
    ).sum():
        return np.zeros(3)
    return belt


def refined_velocity(feet: Feet, down: Mask, velocity: Floats) -> Floats:
    """Returns the velocity with the slip of the planted feet taken up. A rolling foot hides some of it at first."""
    is_planted = down & (feet.speeds < AGREEMENT * length(velocity))
    return velocity + np.median(feet.slips[is_planted], axis=0) if is_planted.any() else velocity
