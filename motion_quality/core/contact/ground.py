"""The ground, inferred from where the feet come to rest: a floor, and unseen steps on it."""

from __future__ import annotations

from bisect import bisect
from dataclasses import dataclass, replace

import numpy as np

from ..math import signals, spans
from ..math.arrays import Floats, Mask, length
from ..motion.motion import Motion
from ..motion.rest_pose import RestPose
from .floor import Floor, find_floor
from .ground_speed import belt_velocity
from .soles import Sole
from .terrain import Terrain

STEADY_CLIMB_CM_S = 10.0  # a sole that bears weight rises or falls more slowly
BELT_SLIP_SHARE = 0.25  # of the ground speed: a planted foot in a hand-keyed cycle keeps within this
SIDE_BIAS_CM = 3.0  # a skeleton's two feet may stand this differently on one floor

REST_SPEED_CM_S = 15.0
REST_S = 0.08  # a runner's footfall holds still this long
STAY_S = 1.0  # how far around a rest the foot is watched, to tell whether it stays put
STAY_SPEED_CM_S = 28.0  # a foot that gropes for a hold on a slope still moves more slowly than this
STEP_KNOWN_S = 4.0  # before and after a rest; no step or jump takes so long
STEP_HEIGHT_CM = 2.0  # a rest further than this from the floor stands on something else
BEARING_HIP_CM = 30.0  # a foot less far below its hip is held up, not stood on
CARRIED_SPEED_CM_S = 30.0  # a foot slower than this over the ground is not stepping
CARRIED_SHARE = 0.4  # a level is no step if planted feet were carried this share of the way to it
SHALLOW_HOLE_CM = 12.0  # one footfall lower than both neighbors by less than a stair sinks in
UNEVEN_RESTS = 2  # with this many off the floor, the ground between rests is uncertain
UNEVEN_S = 1.5  # about two steps
STAIR_CM = 20.0  # how far such ground may rise or fall in a step
TERRAIN_RESTS = 3  # with this many rests off the floor, the ground is uneven and holes are believed


@dataclass(frozen=True, eq=False)
class Ground:
    """Heights are those of a standing sole's points, which lie the floor's `thickness` above the surface."""

    floor: Floor
    velocity: Floats  # (3,) of the surface; not zero under an in-place cycle or on a treadmill
    under: Floats  # (N, feet) the level that each foot stands on, or last or next does
    lowest: Floats  # (N, feet) between footfalls the level is unknown, but not below this
    highest: Floats  # (N, feet) nor above this
    slips: Floats  # (N, feet, 3) each sole's slowest velocity over the surface
    steps: Floats  # the levels of the unseen steps, from the floor
    terrain: Floats  # (N,) its height under the feet

    @property
    def has_steps(self) -> bool:
        return bool(np.abs(self.steps).max(initial=0) > 2 * STEP_HEIGHT_CM)


@dataclass(frozen=True)
class _Rest:
    foot: int
    span: slice
    level: float  # above the floor

    @property
    def middle(self) -> int:
        return int(self.span.start + self.span.stop) // 2


def find_ground(
    motion: Motion,
    soles: list[Sole],
    falling: Mask,
    given_floor: float | None,
    rest_pose: RestPose | None,
    terrain: Terrain,
    is_cycle: bool,
) -> Ground:
    """`given_floor` is the user's, in body-scaled cm. No steps are inferred on it, or where a mesh is the ground."""
    heights = np.stack([sole.height for sole in soles], axis=1)
    climbs = np.stack([sole.climb for sole in soles], axis=1)
    velocity = belt_velocity(motion, soles, is_cycle)
    slips = np.stack([sole.slip(velocity) for sole in soles], axis=1)

    steady = (np.abs(climbs) < STEADY_CLIMB_CM_S) & (heights < heights.min(axis=1, keepdims=True) + SIDE_BIAS_CM)
    steady &= length(slips) < np.maximum(2 * length(slips).min(axis=1, keepdims=True), CARRIED_SPEED_CM_S)
    planted = steady & (length(slips) < CARRIED_SPEED_CM_S + BELT_SLIP_SHARE * length(velocity))
    origin = rest_pose.origin if rest_pose and not terrain.surfaces else 0.0
    floor = find_floor(motion, soles, rest_pose, steady, planted, given_floor, origin)
    # A skin shows each sole as it is.
    biases = np.array(
        [0 if s.is_skinned else _bias(heights[steady[:, at], at] - floor.level) for at, s in enumerate(soles)]
    )

    rests = []
    if given_floor is None:
        rests = _believable(motion, soles, heights - floor.level - biases, climbs, length(slips), falling)
    rests = [replace(r, level=0.0) if soles[r.foot].is_over_mesh[r.middle] else r for r in rests]
    levels = [_levels(motion, [rest for rest in rests if rest.foot == foot]) for foot in range(len(soles))]
    under, lowest = (np.stack(each, axis=1) for each in zip(*levels, strict=True))
    lowest = lowest.min(axis=1, keepdims=True)
    steps = [rest for rest in rests if abs(rest.level) >= STEP_HEIGHT_CM]
    highest = under
    if sum(abs(rest.level) > 2 * STEP_HEIGHT_CM for rest in steps) >= UNEVEN_RESTS:
        highest, lowest = _on_uneven_ground(motion, rests, under, lowest)
    return Ground(
        floor=floor,
        velocity=velocity,
        under=under + floor.level + biases,
        lowest=lowest + floor.level + biases,
        highest=highest + floor.level + biases,
        slips=slips,
        steps=np.array([rest.level for rest in steps]),
        terrain=np.min([(s.points[..., 2] - s.heights).min(axis=1) for s in soles], axis=0) * bool(terrain.surfaces),
    )


def _on_uneven_ground(motion: Motion, rests: list[_Rest], under: Floats, lowest: Floats) -> tuple[Floats, Floats]:
    """A foot may be on any level that was stood on lately; before the first rest and after the last, on any other."""
    highest, reach = under.copy(), motion.samples(UNEVEN_S)
    for rest in rests:
        highest[spans.widened(rest.span, reach)] = np.maximum(highest[spans.widened(rest.span, reach)], rest.level)
    is_unknown = ~spans.to_mask([spans.hull(rest.span for rest in rests)], len(motion))[:, None]
    return highest + STAIR_CM * is_unknown, lowest - STAIR_CM * is_unknown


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
        bears &= motion.positions[:, sole.leg.limb.root, 2] - sole.points[..., 2].min(axis=1) > BEARING_HIP_CM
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
    # In a crawl no foot rests on the floor itself.
    base = min((rest.level for rest in rests), key=abs, default=0.0)
    on_floor = [rest for rest in rests if abs(rest.level - base * (abs(base) >= STEP_HEIGHT_CM)) < STEP_HEIGHT_CM]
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
    if not on_floor or abs(rest.level) < STEP_HEIGHT_CM or abs(rest.level - on_floor[0].level) < STEP_HEIGHT_CM / 2:
        return False
    after = bisect(on_floor, rest.middle, key=lambda each: each.middle)
    return any(
        (carried[rest.middle] - carried[other.middle]) / (rest.level - other.level or 1) > CARRIED_SHARE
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


def _levels(motion: Motion, rests: list[_Rest]) -> tuple[Floats, Floats]:
    """For each sample, the level of one foot's nearest rest, and the lower of its last and next."""
    count = len(motion)
    if not rests:
        return np.zeros(count), np.zeros(count)
    levels = np.array([rest.level if abs(rest.level) >= STEP_HEIGHT_CM else 0.0 for rest in rests])
    starts, stops = np.array([(rest.span.start, rest.span.stop) for rest in rests]).T
    at = np.arange(count)
    last = np.maximum(np.searchsorted(starts, at, side="right") - 1, 0)
    following = np.minimum(np.searchsorted(stops, at, side="right"), len(rests) - 1)
    nearest = np.where(at - stops[last] < starts[following] - at, last, following)
    # Long after a foot has left a step, nothing says that there is one under it.
    is_known = np.maximum(starts[nearest] - at, at - stops[nearest]) < STEP_KNOWN_S * motion.rate
    return np.where(is_known, levels[nearest], np.minimum(levels[nearest], 0)), np.minimum(
        levels[last], levels[following]
    )
