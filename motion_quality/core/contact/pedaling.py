"""Recognizes feet that turn a crank. Seen one at a time, they look like those of a walk in place."""

from __future__ import annotations

import numpy as np

from ..math.arrays import UP, cross, dot, flat, unit
from ..motion.motion import Motion

LEAST_CRANK_CM = 15.0  # from pedal to pedal; a child's bicycle has 25
ROUND_SHARE = 0.22  # of that distance, by which it may vary; in captured walks and runs it does by 0.33 to 0.43
UPRIGHT_SHARE = 0.6  # of the feet's travel back and forth, that they also go up and down
LEAST_TURNS = 0.75  # a game's cycle holds one


def is_pedaling(motion: Motion) -> bool:
    """Returns whether two feet keep opposite each other on a circle that stands upright."""
    legs = motion.body.legs
    if len(legs) != 2:
        return False
    hips, feet = motion.positions[:, [leg.hip for leg in legs]], motion.positions[:, [leg.foot for leg in legs]]
    forward, apart = unit(cross(flat(hips[:, 0] - hips[:, 1]), UP)), feet[:, 0] - feet[:, 1]
    crank = dot(apart, forward) + 1j * apart[:, 2]
    size, turns = np.abs(crank), np.ptp(np.unwrap(np.angle(crank))) / (2 * np.pi)
    is_round = size.std() < ROUND_SHARE * size.mean() and crank.imag.std() > UPRIGHT_SHARE * crank.real.std()
    return bool(is_round and size.mean() > LEAST_CRANK_CM and turns > LEAST_TURNS)
