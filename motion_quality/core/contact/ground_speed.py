"""The speed of the ground under a body that stays in place, as in a game cycle or on a treadmill."""

from __future__ import annotations

import numpy as np

from ..math import spans
from ..math.arrays import Floats, Mask, flat, length
from ..motion.motion import Motion
from .soles import BALL, Sole
from .stance import Feet, settled
from .tolerances import IN_PLACE_SHARE, LEVEL_CM, LOW_PERCENTILE, NEAR_CM, STILL_CM_S, TOUCH_CM

AGREEMENT = 0.25  # planted feet keep within this share of the ground's speed
AGREEING_SHARE = 0.4  # of the low samples; in the others a foot skims the ground
EVEN_SHARE = 0.7  # with fewer agreeing, the feet may ease through their steps, and their mean is tried first
ONE_WAY_SHARE = 0.6  # of their speed: feet that ease in and out of each step still imply this much one way
STANDING_SHARE = 0.5  # of the clip; a body that has a still foot on the ground for longer stands on a still floor
RESTING_CM = 10.0  # a foot that stands still may be this much higher than a foot that digs in
PAUSE_SHARE = 0.33  # of a gait; eased feet are slow at its two extremes for less
DRIFT_SHARE = 0.5  # of their speed: feet that go back and forth by turns share less than this
MOST_CANDIDATES = 200  # velocities tried, spread over the clip


def likely_velocity(motion: Motion, soles: list[Sole]) -> Floats:
    """Returns the (3,) velocity that the low feet share while the body stays where it is, and else zero."""
    balls = np.stack([sole.heights[:, BALL] for sole in soles], axis=1)
    is_down = balls < balls.min(axis=1, keepdims=True) + RESTING_CM
    is_low = is_down & (balls < np.percentile(balls, LOW_PERCENTILE, axis=0) + LEVEL_CM)
    if not is_low.any() or np.ptp(balls, axis=0).max() < TOUCH_CM:  # feet that never lift take no steps
        return np.zeros(3)
    velocities = _ball_velocities(soles)
    if _is_one_way(velocities.reshape(-1, 3)):  # the feet of a gait swing back, and those of a fall or a landing do not
        return np.zeros(3)
    travel = float(length(flat(motion.center[-1] - motion.center[0]))) * motion.rate / (len(motion) - 1)
    is_standing = (is_down & (length(velocities) < STILL_CM_S)).any(axis=1)
    low = velocities[is_low]
    commonest, share = _commonest(low)
    candidates = [commonest if share > EVEN_SHARE else low.mean(axis=0) * _is_one_way(low)]
    if share > AGREEING_SHARE:
        candidates.append(commonest)
    for velocity in candidates:
        is_stepping = (is_down & _agrees(velocities, velocity)).any(axis=1)
        stands = is_standing.mean() > min(STANDING_SHARE, 2 * is_stepping.mean())
        if length(velocity) > max(STILL_CM_S, travel / IN_PLACE_SHARE) and not stands:
            return velocity
    return np.zeros(3)


def keep_stepping(feet: Feet) -> bool:
    """Returns whether keyed feet lift, go back and forth by turns and hardly pause, as in a gait."""
    if not feet.is_keyed or np.ptp(feet.heights, axis=0).min() <= NEAR_CM:
        return False
    velocities = _ball_velocities(feet.soles)
    speeds = length(velocities)
    pauses = (speeds <= IN_PLACE_SHARE * speeds.max(axis=0)).mean(axis=0)
    # Neither the feet together at any time, nor any foot over time, goes one way.
    together, onward = length(velocities.mean(axis=1)).mean(), length(velocities.mean(axis=0)).max()
    return bool(pauses.max() < PAUSE_SHARE and max(together, onward) < DRIFT_SHARE * speeds.mean())


def _ball_velocities(soles: list[Sole]) -> Floats:
    """Returns (N, feet, 3) velocities along the ground."""
    return np.stack([flat(sole.velocities[:, BALL]) for sole in soles], axis=1)


def _agrees(velocities: Floats, velocity: Floats) -> Mask:
    return length(velocities - velocity) < max(AGREEMENT * float(length(velocity)), STILL_CM_S)


def _commonest(low: Floats) -> tuple[Floats, float]:
    """Returns the velocity that most of the (M, 3) samples agree on, and their share."""
    low = np.asfortranarray(low)
    best = max(low[:: len(low) // MOST_CANDIDATES + 1], key=lambda each: np.count_nonzero(_agrees(low, each)))
    is_planted = _agrees(low, best)
    return np.median(low[is_planted], axis=0), float(is_planted.mean())


def _is_one_way(velocities: Floats) -> bool:
    """Returns whether (M, 3) velocities all go one way, however unevenly."""
    return bool(length(velocities.mean(axis=0)) > ONE_WAY_SHARE * length(velocities).mean())


def refined_velocity(feet: Feet, down: Mask, velocity: Floats) -> Floats:
    """Returns the velocity at which the usual footfall ends where it began. A rolling foot hides some at first."""
    cores = [(settled(feet, foot, run), foot) for foot, own in enumerate(down.T) for run in spans.runs(own)]
    slips = [feet.slips[span, foot].mean(axis=0) for span, foot in cores if spans.size(span)]
    # A foot that is dragged through its swing goes against the ground, and shows nothing of its speed.
    slips = [slip for slip in slips if (velocity + slip) @ velocity > 0]
    return velocity + np.median(slips, axis=0) if slips else velocity
