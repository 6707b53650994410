"""Where a joint's acceleration stands out of the motion around it, as a tracker's correction does."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..math import signals
from ..math.arrays import Floats, Mask, dot, length, unit
from .visibility import PLAYBACK_HZ

# Accelerations are second differences at the rate of playback, in cm.
JOLT_CM = 2.5  # over 2 g; optical capture of brisk motion seldom departs further from its neighbors
JOLT_TIMES = 2.5  # of the smooth acceleration nearby, on top of that
SMOOTH_S = 0.067  # Gaussian sigma of that smooth part
NEAR_S = 0.13  # over which its peak counts
IMPACT_CM = 3.0  # in a frame; a hand or foot that arrives at less than 90 cm/s makes no impact
IMPACT_SHARE = 0.6  # of that speed, which it has had for two frames and loses within one


def find(path: Floats, rate: float) -> Mask:
    """Returns an (N,) mask of the jolts of an (N, 3) path."""
    pushes, around, allowed = _measured(path, rate)
    return length(pushes - around) > allowed


def ceiling(path: Floats, rate: float) -> Floats:
    """Returns the (N,) acceleration from which on the path would have a jolt."""
    _, around, allowed = _measured(path, rate)
    return length(around) + allowed


def _measured(path: Floats, rate: float) -> tuple[Floats, Floats, Floats]:
    """Returns the accelerations, their medians over five frames, and how far the two may differ."""
    stride = max(round(rate / PLAYBACK_HZ), 1)
    pushes = signals.difference(path, 2, stride)
    padded = np.pad(pushes, ((2 * stride, 2 * stride), (0, 0)))
    around = np.sort(sliding_window_view(padded, 4 * stride + 1, axis=0)[..., ::stride], axis=2)[..., 2]
    smooth = signals.moving_max(length(signals.smooth(pushes, SMOOTH_S * rate)), round(NEAR_S * rate))
    return pushes, around, JOLT_CM * (PLAYBACK_HZ * stride / rate) ** 2 + JOLT_TIMES * smooth


def impacts(path: Floats, stride: int) -> Mask:
    """Returns an (N,) mask of where a point that has been moving fast and steadily stops or rebounds."""
    if len(path) <= 3 * stride:
        return np.zeros(len(path), bool)
    steps = path[stride:] - path[:-stride]
    earlier, arriving, leaving = steps[: -2 * stride], steps[stride:-stride], steps[2 * stride :]
    speed, heading = length(arriving), unit(arriving)
    is_steady = (speed > IMPACT_CM) & (dot(earlier, heading) > IMPACT_SHARE * speed)
    return np.pad(is_steady & (dot(leaving, heading) < (1 - IMPACT_SHARE) * speed), (2 * stride, stride))
