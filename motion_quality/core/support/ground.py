"""The ground, inferred from where the feet come to rest: a floor, and unseen steps on it."""

from __future__ import annotations

from bisect import bisect
from dataclasses import dataclass

import numpy as np

from ..maths import signals, spans
from ..maths.arrays import Floats, Mask, length
from ..motion import Motion
from .belt import belt_velocity
from .soles import THICKNESS_CM, Sole

STEADY_CLIMB_CM_S = 10.0  # a sole that bears weight rises or falls more slowly
LEVEL_BAND_CM = 1.5  # capture of one floor scatters this much either way
SOLE_ABOVE_FLOOR_CM = (-1.5, 9.0)  # a standing ball joint, from barefoot to an ankle-high marker skeleton
ZERO_FLOOR_SHARE = 0.4  # a level at height zero is the floor if stood on this long, against the commonest level
SIDE_BIAS_CM = 3.0  # a skeleton's two feet may stand this differently on one floor

REST_SPEED_CM_S = 15.0
REST_S = 0.08  # a runner's footfall holds still this long
STAY_S = 1.0  # how far around a rest the foot is watched, to tell whether it stays put
STAY_SPEED_CM_S = 28.0  # a foot that gropes for a hold on a slope still moves more slowly than this
STEP_HEIGHT_CM = 2.0  # a rest further than this from the floor stands on something else
BEARING_HIP_CM = 30.0  # a foot less far below its hip is held up, not stood on
CARRIED_SPEED_CM_S = 30.0  # a foot slower than this over the ground is not stepping
CARRIED_SHARE = 0.4  # a level is no step if planted feet were carried this share of the way to it
SHALLOW_HOLE_CM = 12.0  # one footfall lower than both neighbours by less than a stair sinks in
TERRAIN_RESTS = 3  # with this many rests off the floor, the ground is uneven and holes are believed


@dataclass(frozen=True, eq=False)
class Ground:
    """Heights are those of a standing sole's points, which lie `thickness` above the surface."""

    floor: float
    thickness: float
    velocity: Floats  # (3,) of the surface; not zero under an in-place cycle or on a treadmill
    under: Floats  # (N, feet) the level that each foot stands on, or last or next does
    lowest: Floats  # (N, feet) between footfalls the level is unknown, but not below this
    slips: Floats  # (N, feet, 3) each sole's slowest velocity over the surface
    has_steps: bool


@dataclass(frozen=True)
class _Rest:
    foot: int
    span: slice
    level: float  # above the floor

    @property
    def middle(self) -> int:
        return int(self.span.start + self.span.stop) // 2


def find_ground(motion: Motion, soles: list[Sole], falling: Mask, given_floor: float | None) -> Ground:
    """`given_floor` is the user's, in body-scaled cm. It is flat: no steps are inferred on it."""
    heights = np.stack([sole.height for sole in soles], axis=1)
    climbs = np.stack([sole.climb for sole in soles], axis=1)
    velocity = belt_velocity(motion, soles)
    slips = np.stack([sole.slip(velocity) for sole in soles], axis=1)

    steady = (np.abs(climbs) < STEADY_CLIMB_CM_S) & (heights < heights.min(axis=1, keepdims=True) + SIDE_BIAS_CM)
    steady &= length(slips) < np.maximum(2 * length(slips).min(axis=1, keepdims=True), CARRIED_SPEED_CM_S)
    surface = 0.0 if given_floor is None else given_floor
    floor = _commonest_level(heights[steady] if steady.any() else heights.min(axis=1), surface)
    biases = np.array([_bias(heights[steady[:, foot], foot] - floor) for foot in range(len(soles))])
    thickness = floor - surface
    if not SOLE_ABOVE_FLOOR_CM[0] < thickness < SOLE_ABOVE_FLOOR_CM[1]:
        thickness = THICKNESS_CM
        floor = floor if given_floor is None else surface + thickness

    rests = []
    if given_floor is None:
        rests = _believable(motion, soles, heights - floor - biases, climbs, length(slips), falling)
    levels = [_levels(len(motion), [rest for rest in rests if rest.foot == foot]) for foot in range(len(soles))]
    under, lowest = (np.stack(each, axis=1) for each in zip(*levels, strict=True))
    lowest = lowest.min(axis=1, keepdims=True)
    has_steps = bool(np.abs(under).max() > 2 * STEP_HEIGHT_CM)
    return Ground(floor, thickness, velocity, under + floor + biases, lowest + floor + biases, slips, has_steps)


def _commonest_level(heights: Floats, surface: float) -> float:
    ordered = np.sort(heights)
    counts = np.searchsorted(ordered, ordered + LEVEL_BAND_CM) - np.searchsorted(ordered, ordered - LEVEL_BAND_CM)
    at_zero = (ordered - surface > SOLE_ABOVE_FLOOR_CM[0]) & (ordered - surface < SOLE_ABOVE_FLOOR_CM[1])
    peak = ordered[np.argmax(counts * np.where(at_zero, 1, ZERO_FLOOR_SHARE))]
    return float(np.median(ordered[np.abs(ordered - peak) <= LEVEL_BAND_CM]))


def _bias(heights: Floats) -> float:
    near = heights[np.abs(heights) < SIDE_BIAS_CM]
    return float(np.median(near)) if len(near) else 0.0


def _believable(
    motion: Motion, soles: list[Sole], heights: Floats, climbs: Floats, speeds: Floats, falling: Mask
) -> list[_Rest]:
    """The rests that show where the ground is: on the floor, or on a level that was stepped onto."""
    resting = (speeds < REST_SPEED_CM_S) & (np.abs(climbs) < STEADY_CLIMB_CM_S) & ~falling[:, None]
    rests = []
    for foot, sole in enumerate(soles):
        others = np.delete(np.where(resting, heights, np.inf), foot, axis=1).min(axis=1, initial=np.inf)
        bears = others > heights[:, foot] - STEP_HEIGHT_CM
        bears &= motion.positions[:, sole.leg.limb.root, 2] - sole.height > BEARING_HIP_CM
        for run in spans.long_runs(resting[:, foot], motion.samples(REST_S, 2)):
            for span in _level_parts(heights[:, foot], run):
                level = float(np.median(heights[span, foot]))
                is_step = bears[span].sum() >= motion.samples(REST_S, 2)
                if abs(level) < STEP_HEIGHT_CM or (
                    is_step and _stays_put(heights[:, foot], speeds[:, foot], span, motion)
                ):
                    rests.append(_Rest(foot, span, level))
    rests.sort(key=lambda rest: rest.middle)

    planted_climbs = np.where((speeds < CARRIED_SPEED_CM_S), signals.derivative(heights, motion.rate), np.inf)
    planted_climbs[falling] = np.inf
    least = np.take_along_axis(planted_climbs, np.abs(planted_climbs).argmin(axis=1)[:, None], axis=1)[:, 0]
    carried = np.cumsum(np.where(np.isfinite(least), least, 0)) / motion.rate
    on_floor = [rest for rest in rests if abs(rest.level) < STEP_HEIGHT_CM]
    return _without_holes([rest for rest in rests if not _was_carried(rest, on_floor, carried)])


def _stays_put(heights: Floats, speeds: Floats, rest: slice, motion: Motion) -> bool:
    """A foot on a step holds still for as long as it is at that height. One that hovers wanders about."""
    around = spans.widened(rest, motion.samples(STAY_S))
    at_level = spans.runs(np.abs(heights[around] - np.median(heights[rest])) < STEP_HEIGHT_CM)
    stay = max(at_level, key=lambda run: spans.shared(spans.shifted(run, around.start), rest))
    return bool(np.median(speeds[around][stay]) < STAY_SPEED_CM_S)


def _level_parts(heights: Floats, run: slice) -> list[slice]:
    """Splits a rest that creeps up or down."""
    parts = []
    while spans.size(run):
        strays = np.abs(heights[run] - heights[run.start]) > STEP_HEIGHT_CM
        stop = run.start + int(np.argmax(strays)) if strays.any() else run.stop
        parts.append(slice(run.start, stop))
        run = slice(stop, run.stop)
    return parts


def _was_carried(rest: _Rest, on_floor: list[_Rest], carried: Floats) -> bool:
    """Whether planted feet rose or sank to this level, as no step would make them."""
    if abs(rest.level) < STEP_HEIGHT_CM:
        return False
    after = bisect(on_floor, rest.middle, key=lambda each: each.middle)
    return any(
        (carried[rest.middle] - carried[other.middle]) / (rest.level - other.level) > CARRIED_SHARE
        for other in on_floor[max(after - 1, 0) : after + 1]
    )


def _without_holes(rests: list[_Rest]) -> list[_Rest]:
    def is_hole(at: int) -> bool:
        rest = rests[at]
        if not -SHALLOW_HOLE_CM < rest.level < -STEP_HEIGHT_CM:
            return False
        # The other feet, before and after, say where the floor is here.
        sides = (rests[at::-1], rests[at:])
        around = [next((other for other in side if other.foot != rest.foot), None) for side in sides]
        levels = [other.level for other in around if other]
        return bool(levels) and all(abs(level) < STEP_HEIGHT_CM < level - rest.level for level in levels)

    kept = [rest for at, rest in enumerate(rests) if not is_hole(at)]
    is_uneven = sum(abs(rest.level) > 2 * STEP_HEIGHT_CM for rest in kept) >= TERRAIN_RESTS
    return rests if is_uneven else kept


def _levels(count: int, rests: list[_Rest]) -> tuple[Floats, Floats]:
    """For each sample, the level of one foot's nearest rest, and the lower of its last and next."""
    if not rests:
        return np.zeros(count), np.zeros(count)
    levels = np.array([rest.level if abs(rest.level) >= STEP_HEIGHT_CM else 0.0 for rest in rests])
    starts, stops = np.array([(rest.span.start, rest.span.stop) for rest in rests]).T
    at = np.arange(count)
    last = np.maximum(np.searchsorted(starts, at, side="right") - 1, 0)
    following = np.minimum(np.searchsorted(stops, at, side="right"), len(rests) - 1)
    nearest = np.where(at - stops[last] < starts[following] - at, last, following)
    return levels[nearest], np.minimum(levels[last], levels[following])
