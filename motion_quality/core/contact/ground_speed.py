"""The speed of the ground under a body that stays in place, as in a game cycle or on a treadmill."""

from __future__ import annotations

import numpy as np

from ..math import spans
from ..math.arrays import Floats, Mask, flat, length
from ..motion.motion import Motion
from .soles import BALL, Sole
from .stance import Feet, settled

SLOWEST_CM_S = 15.0  # slower than any walk
TRAVEL_SHARE = 0.15  # a body that travels less than this share of its feet's speed stays in place
LOW_PERCENTILE = 10  # of a foot's heights: it is in stance there, even in a sprint
LOW_BAND_CM = 1.5  # and up to this far above
AGREEMENT = 0.25  # planted feet keep within this share of the ground's speed
AGREEING_SHARE = 0.4  # of the low samples; in the others a foot skims the ground
EVEN_SHARE = 0.7  # with fewer agreeing, the feet may ease through their steps, and their mean is tried first
ONE_WAY_SHARE = 0.6  # of their speed: feet that ease in and out of each step still imply this much one way
STANDING_SHARE = 0.5  # of the clip; a body that has a still foot on the ground for longer stands on a still floor
RESTING_CM = 10.0  # a foot that stands still may be this much higher than a foot that digs in
LIFT_CM = 2.0  # feet that never rise by this much glide, and take no steps on a treadmill
MOST_CANDIDATES = 200  # velocities tried, spread over the clip


def likely_velocity(motion: Motion, soles: list[Sole]) -> Floats:
    """Returns the (3,) velocity that the low feet share while the body stays where it is, and else zero."""
    balls = np.stack([sole.heights[:, BALL] for sole in soles], axis=1)
    is_down = balls < balls.min(axis=1, keepdims=True) + RESTING_CM
    is_low = is_down & (balls < np.percentile(balls, LOW_PERCENTILE, axis=0) + LOW_BAND_CM)
    if not is_low.any() or np.ptp(balls, axis=0).max() < LIFT_CM:
        return np.zeros(3)
    velocities = np.stack([flat(sole.velocities[:, BALL]) for sole in soles], axis=1)
    travel = float(length(flat(motion.center[-1] - motion.center[0]))) * motion.rate / (len(motion) - 1)
    is_standing = (is_down & (length(velocities) < SLOWEST_CM_S)).any(axis=1)
    commonest, share = _commonest(velocities[is_low])
    candidates = [commonest] if share > EVEN_SHARE else [_mean_of_steps(velocities, is_low)]
    if share > AGREEING_SHARE:
        candidates.append(commonest)
    for velocity in candidates:
        is_stepping = (is_down & _agrees(velocities, velocity)).any(axis=1)
        stands = is_standing.mean() > min(STANDING_SHARE, 2 * is_stepping.mean())
        if length(velocity) > max(SLOWEST_CM_S, travel / TRAVEL_SHARE) and not stands:
            return velocity
    return np.zeros(3)


def _agrees(velocities: Floats, velocity: Floats) -> Mask:
    return length(velocities - velocity) < max(AGREEMENT * float(length(velocity)), SLOWEST_CM_S)


def _commonest(low: Floats) -> tuple[Floats, float]:
    """Returns the velocity that most of the (M, 3) samples agree on, and their share."""
    low = np.asfortranarray(low)
    best = max(low[:: len(low) // MOST_CANDIDATES + 1], key=lambda each: np.count_nonzero(_agrees(low, each)))
    is_planted = _agrees(low, best)
    return np.median(low[is_planted], axis=0), float(is_planted.mean())


def _mean_of_steps(velocities: Floats, is_low: Mask) -> Floats:
    """Returns the mean velocity of the low feet if they all push one way, however unevenly, and else zero."""
    low = velocities[is_low]
    mean = low.mean(axis=0)
    return mean if length(mean) > ONE_WAY_SHARE * length(low).mean() else np.zeros(3)


def refined_velocity(feet: Feet, down: Mask, velocity: Floats) -> Floats:
    """Returns the velocity at which the usual footfall ends where it began. A rolling foot hides some at first."""
    cores = [(settled(feet, foot, run), foot) for foot, own in enumerate(down.T) for run in spans.runs(own)]
    slips = [feet.slips[span, foot].mean(axis=0) for span, foot in cores if spans.size(span)]
    # A foot that is dragged through its swing goes against the ground, and shows nothing of its speed.
    slips = [slip for slip in slips if (velocity + slip) @ velocity > 0]
    return velocity + np.median(slips, axis=0) if slips else velocity
