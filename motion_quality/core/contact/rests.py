"""The spans in which a foot rests, from which the ground is inferred."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math import signals, spans
from ..math.arrays import Floats, Mask, median
from .stance import CARRIED_CM_S, UNLOADED_SHARE, Feet, settled
from .tolerances import HIP_CM

LEAST_S = 0.05  # a sprinter's foot holds still this long
HELD_STILL_SHARE = 0.4  # of the usual limit: a foot under a hanging body rests only if it is this still
BRIDGED_S = 0.35  # a rise goes on across a shorter break between two rests, such as a runner's flight
STEEP_RISE_S = 0.2  # a foot that only peels off the ground keeps its place for less


@dataclass(frozen=True)
class Rest:
    foot: int
    span: slice
    is_still: bool  # False for a foot that slides; it shows where the floor is, but is no proof of a step
    is_under_hip: bool  # False for a foot that is held up, or whose body sits or lies
    height: float  # of the sole, above the terrain
    level: float  # the same, less what the planted feet have been carried up or down since the clip began
    climb: float  # how far they are carried up or down during this rest

    @property
    def middle(self) -> int:
        return int(self.span.start + self.span.stop) // 2


def find_rests(feet: Feet, down: Mask, is_held: Mask) -> tuple[list[Rest], Floats]:
    """Returns the rests in order of time, and the (N,) height by which planted feet have been carried.

    That height tells a fault from the ground's shape: a foot on a step keeps its height, and one on a drifting floor
    rises or sinks while it stands.
    """
    motion, found, resting = feet.motion, [], np.zeros(down.shape, bool)
    for foot, sole in enumerate(feet.soles):
        is_under_hip = motion.positions[:, sole.leg.hip, 2] - sole.points[..., 2].min(axis=1) > HIP_CM
        # A foot that stays down while the body falls or sits rests in two ways, of which one bears weight.
        runs = [run for side in (is_under_hip, ~is_under_hip) for run in spans.runs(down[:, foot] & side)]
        for run in runs:
            hangs = is_held[run].mean() > 0.5
            if spans.size(run) < min(motion.samples(LEAST_S, 2), len(motion)):
                continue
            span = settled(feet, foot, run)
            if spans.size(span) == 0:
                middle = (run.start + run.stop) // 2
                span = slice(middle, middle + 1)
            speeds = feet.whole_speeds[span, foot] / HELD_STILL_SHARE if hangs else feet.speeds[span, foot]
            is_still = bool(median(speeds) < feet.still_speed)
            if is_still or not hangs:
                found.append((foot, span, is_still, bool(is_under_hip[run.start])))
                resting[span, foot] = True
    carried = _carried(feet, resting, is_held)
    rests = []
    for foot, span, is_still, is_under_hip in found:
        own = feet.heights[span, foot]
        height, level = float(median(own)), float(median(own - carried[span]))
        rests.append(Rest(foot, span, is_still, is_under_hip, height, level, float(np.ptp(carried[span]))))
    return sorted(rests, key=lambda rest: (rest.span.start, rest.foot)), carried


def _carried(feet: Feet, resting: Mask, is_held: Mask) -> Floats:
    """Adds up the climb of the resting foot that climbs least, since one foot alone may be lifted."""
    # Feet that keep their place in a rise too steep for a rest are carried too, unless the body jumps or hangs.
    in_place = (feet.speeds < feet.still_speed) & (feet.climbs < CARRIED_CM_S)
    is_borne = in_place.any(axis=1) & ~resting.any(axis=1) & (feet.load > UNLOADED_SHARE) & ~is_held
    is_borne = spans.to_mask(spans.long_runs(is_borne, feet.motion.samples(STEEP_RISE_S)), len(is_borne))
    resting = resting | in_place & is_borne[:, None]
    climbs = np.where(resting, signals.derivative(feet.heights, 1), np.inf)
    shared = np.take_along_axis(climbs, np.abs(climbs).argmin(axis=1)[:, None], axis=1)[:, 0]
    is_known = resting.any(axis=1)
    shared[~is_known] = 0
    for gap in spans.runs(~is_known):
        if gap.start > 0 and gap.stop < len(shared) and spans.size(gap) < BRIDGED_S * feet.motion.rate:
            # Only what both sides agree on is bridged: a foot that peels off rises, and one that lands sinks.
            shared[gap] = sorted([shared[gap.start - 1], 0, shared[gap.stop]])[1]
    return np.cumsum(shared) - shared / 2
