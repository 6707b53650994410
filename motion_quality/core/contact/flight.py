"""Where the body falls freely, and so needs no support."""

from __future__ import annotations

from ..math import signals
from ..math.arrays import Mask
from ..motion.motion import Motion

SMOOTHING_S = 0.04  # Gaussian sigma; a second derivative needs more than a first, and a hop lasts 0.2 s
MIN_GRAVITY_SHARE = 0.4  # animators float their jumps, and the center of mass is only estimated


def is_falling(motion: Motion) -> Mask:
    acceleration = signals.derivative(motion.velocity(motion.center[:, 2], SMOOTHING_S), motion.rate)
    return acceleration < -MIN_GRAVITY_SHARE * motion.gravity
