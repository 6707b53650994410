"""The stretches in which the body flies, and the arc that its center of mass takes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math import spans
from ..math.arrays import Floats, Mask, length
from .tolerances import TOUCH_CM

SHORTEST_S = 0.25  # in a briefer flight, a centimeter of error is a third of gravity
FEWEST_SAMPLES = 6
EDGE_SHARE = 0.08  # of a flight at each end, where the toes may still push
LEAST_RISE_CM = 4.0  # of the arc above its chord; the feet must clear the ground by twice this
LEAST_FALL = 0.12  # of gravity; a body that falls more slowly floats
ARC_SHARE = 0.2  # of the rise: a path that strays further from every parabola is no jump


@dataclass(frozen=True, eq=False)
class Jump:
    span: slice  # from take-off to landing
    acceleration: Floats  # (3,) as a share of gravity; a true fall is -1 upwards
    swerve: float  # cm by which its way over the ground leaves an even, straight one
    stumble: float  # cm by which its height leaves the best parabola
    rise: float  # cm

    @property
    def fall(self) -> float:
        return -float(self.acceleration[2])


def find_jumps(center: Floats, is_free: Mask, gap: Floats, rate: float, gravity: float) -> list[Jump]:
    """Returns the jumps. `is_free` is where nothing bears the body, and `gap` is the height of its lowest point."""
    jumps = []
    for run in spans.long_runs(is_free & (gap > TOUCH_CM), max(round(SHORTEST_S * rate), FEWEST_SAMPLES)):
        edge = round(EDGE_SHARE * spans.size(run))
        path = center[run.start + edge : run.stop - edge]
        times = (np.arange(len(path)) - (len(path) - 1) / 2) / rate
        powers = np.stack([np.ones(len(path)), times, times**2 / 2], axis=1)
        terms = np.linalg.lstsq(powers, path, rcond=None)[0]
        chord = np.linspace(path[0], path[-1], len(path))
        rise, stumble = float((path - chord)[:, 2].max()), float(np.abs(path - powers @ terms)[:, 2].max())
        jump = Jump(run, terms[2] / gravity, float(length((path - chord)[:, :2]).max()), stumble, rise)
        if min(rise, gap[run].max() / 2) > LEAST_RISE_CM and jump.fall > LEAST_FALL and stumble < ARC_SHARE * rise:
            jumps.append(jump)
    return jumps
