"""Tells unseen steps and slopes from a body that hovers, sinks, drifts or leans.

A step needs evidence that a fault of height cannot supply. The body has traveled and the foot is at another place,
and it came there while the other foot kept its level, by a free flight, or hanging from the hands. Heights off the
floor are the ground's own where such rises add up to them, and are a fault where they do not.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..math import signals, spans
from ..math.arrays import Floats, Ints, Mask, flat, length
from .rests import Rest
from .soles import BALL
from .stance import SETTLING_S, UNLOADED_SHARE, Feet
from .tolerances import HIP_CM, LEVEL_CM, NEAR_CM, TOUCH_CM

SLOPE_FOOTFALLS = 5  # fewer can lie on a slope by chance
STAIR_CM = 10.0  # a rise this large is a step, even in the midst of a drift
UNEXPLAINED_SHARE = 0.5  # of the heights off the floor: the most that steps may leave over, as a root mean square
CARRIED_CM = 3.5  # a foot that rises or sinks this far while it rests is on no step; a roll changes its height less
CARRIED_SHARE = 0.4  # if that is also this share of the height off the floor
TREAD_CM = 12.0  # two footfalls that lie nearer each other are on the same ground
HANDOVER_CM = 25.0  # a walker's trailing foot has come less far when the other one settles
JUMP_S = 0.19  # of free fall, less what smoothing takes off its ends; a runner flies for less
BEARING_S = 0.08  # a foot on a step is the lowest one for at least this long
LEAN_SLOPE = (0.02, 0.3)  # 1 to 17 degrees; less is lost in capture error, and more is a hill
LEAN_LEFT_SHARE = 0.4  # of the spread of the heights: the most that the plane may leave over
LEAN_WIDTH_CM = 30.0  # a path must be wider than this to show the slope across it; left and right foot differ anyway
LEAN_BODY_SHARE = 0.5  # of the plane's slope: how far the body must lean with it, where a ramp leaves it upright


@dataclass(frozen=True, eq=False)
class Levels:
    rests: list[Rest]  # those that show where the ground is
    surfaces: Floats  # for each of them, the level of the ground above the floor
    slope: Floats | None  # (2,) rise per cm along X and Y of a floor that leans with the whole capture


def find_levels(
    feet: Feet, rests: list[Rest], floor_levels: Floats, has_steps: bool | None, may_descend: bool
) -> Levels:
    """`floor_levels` is each foot's height when it stands on the floor. `has_steps` is None unless it is known.

    Unless `may_descend`, no step is inferred under the floor.
    """
    rests = _bearing(feet, [rest for rest in rests if rest.is_still], floor_levels)
    if not rests:
        return Levels([], np.zeros(0), None)
    own = floor_levels[[rest.foot for rest in rests]]
    heights, levels = np.array([(rest.height, rest.level) for rest in rests]).T - own
    before = _handed_over_from(rests)
    rises = levels - levels[before]
    if has_steps:
        return Levels(rests, np.where(np.abs(heights) > TOUCH_CM, heights, 0), None)
    is_known = np.array([has_steps is False or feet.soles[rest.foot].is_over_mesh[rest.middle] for rest in rests])
    slope = _lean(feet, rests, heights, rises, before, bool(is_known.all()))
    surfaces = np.zeros(len(rests))
    if slope is None:
        steps = _believed(rises, NEAR_CM + feet.height_noise) * _is_witnessed(feet, rests, heights, rises, before)
        if feet.motion.drifts:  # an estimate from video gains or loses some centimeters with each hop
            steps *= np.abs(rises) > STAIR_CM
        is_off = (np.abs(heights) > TOUCH_CM) & ~is_known
        for run in spans.runs(is_off):
            carried = max(rest.climb for rest in rests[spans.widened(run, 1)]) - feet.height_noise
            if carried < max(CARRIED_CM, CARRIED_SHARE * np.abs(heights[run]).max()):
                surfaces[run] = _surfaces(heights, steps, before, run)
        surfaces[_is_lone_hole(surfaces) if may_descend else surfaces < 0] = 0
    return Levels(rests, surfaces, slope)


def _bearing(feet: Feet, rests: list[Rest], floor_levels: Floats) -> list[Rest]:
    """Leaves out the feet that are only held still in the air."""
    least, heights = feet.motion.samples(BEARING_S), np.full(feet.heights.shape, np.inf)
    for rest in rests:
        heights[rest.span, rest.foot] = feet.heights[rest.span, rest.foot] - floor_levels[rest.foot]
    bears = heights < heights.min(axis=1, keepdims=True) + TOUCH_CM + feet.height_noise
    return [
        rest
        for rest in rests
        if abs(rest.height - floor_levels[rest.foot]) < TOUCH_CM
        or (rest.is_under_hip and bears[rest.span, rest.foot].sum() >= min(least, spans.size(rest.span)))
    ]


def _handed_over_from(rests: list[Rest]) -> Ints:
    """Returns for each rest the earlier one that ends last. The first has itself."""
    before, last = [], 0
    for at, rest in enumerate(rests):
        before.append(last)
        if rest.span.stop > rests[last].span.stop:
            last = at
    return np.array(before)


def _is_witnessed(feet: Feet, rests: list[Rest], heights: Floats, rises: Floats, before: Ints) -> Mask:
    """Returns for each rest whether the body came to it as it would to a step."""
    motion, settling = feet.motion, feet.motion.samples(SETTLING_S)
    places = {foot: flat(sole.points[0, BALL]) for foot, sole in enumerate(feet.soles)}
    witnessed = []
    for at, (rest, rise) in enumerate(zip(rests, rises, strict=True)):
        earlier, place = rests[before[at]], flat(feet.soles[rest.foot].points[rest.middle, BALL])
        has_moved = rest.span.start <= settling or length(place - places[rest.foot]) > TREAD_CM
        has_moved &= length(np.ptp(motion.center[spans.hull([earlier.span, rest.span]), :2], axis=0)) > TREAD_CM
        places[rest.foot] = place
        between = slice(earlier.span.stop, max(rest.span.start, earlier.span.stop))
        is_unborne = (feet.load[between] < UNLOADED_SHARE) | feet.is_relieved[between]
        flight = max(map(spans.size, spans.runs(is_unborne)), default=0)
        # While the lower foot stands, the upper one is already, or still, up there.
        upper, lower = (rest, earlier) if rise > 0 else (earlier, rest)
        apart = feet.heights[lower.span, upper.foot] - feet.heights[lower.span, lower.foot]
        is_stepped = apart[-1 if rise > 0 else 0] > abs(rise) / 2 - NEAR_CM
        # A runner's swinging foot is always up, so only a walk shows ground that lies under the floor.
        if min(heights[at], heights[before[at]]) < -TOUCH_CM:
            trailing = feet.soles[earlier.foot].points[[between.start - 1, between.stop - 1], BALL, :2]
            is_stepped &= length(trailing[1] - trailing[0]) < HANDOVER_CM
        is_jump = flight > max(JUMP_S * motion.rate, spans.size(between) / 3)
        witnessed.append(has_moved and (is_stepped or is_jump))
    return np.array(witnessed, bool)


def _believed(rises: Floats, least: float) -> Floats:
    """Returns the rises, with zero for those that may be an error of capture."""
    usual = signals.moving_mean(np.clip(rises, -least, least), SLOPE_FOOTFALLS // 2)
    return np.where((np.abs(rises) > least) | (np.abs(usual) > LEVEL_CM), rises, 0)


def _surfaces(heights: Floats, steps: Floats, before: Ints, run: slice) -> Floats:
    """Returns the ground's levels under a run of rests that are all off the floor."""
    # The steps may be counted from the floor before the run or from that after it. Without either, only their
    # differences are known.
    stepped = _climbed(steps, before, run)
    options = [stepped] if run.start > 0 else []
    if run.stop < len(heights):
        options.append(stepped - _climbed(steps, before, slice(run.start, run.stop + 1))[-1])
    if not options and stepped.any():
        options.append(stepped + heights[run.start])
    if any(length(heights[run] - each) < UNEXPLAINED_SHARE * length(heights[run]) for each in options):
        return heights[run]
    stairs = _climbed(np.where(np.abs(steps) > STAIR_CM, steps, 0), before, run)
    is_stair = (np.abs(stairs) > STAIR_CM) & (np.abs(heights[run] - stairs) < np.abs(heights[run]))
    return np.where(is_stair, heights[run], 0)


def _climbed(steps: Floats, before: Ints, run: slice) -> Floats:
    sums = np.zeros(spans.size(run))
    for at in range(run.start, run.stop):
        sums[at - run.start] = steps[at] + (sums[before[at] - run.start] if before[at] >= run.start else 0)
    return sums


def _is_lone_hole(surfaces: Floats) -> Mask:
    """Returns the rests that lie under the floor all alone. Such a foot sinks in."""
    return (np.count_nonzero(sliding_window_view(np.pad(surfaces, 2), 5), axis=1) == 1) & (surfaces < 0)


def _lean(feet: Feet, rests: list[Rest], heights: Floats, rises: Floats, before: Ints, is_level: bool) -> Floats | None:
    """Returns the slope of the plane that the footfalls lie on, if it is the capture that leans and not the ground."""
    if len(rests) < SLOPE_FOOTFALLS or np.ptp(heights) < 2 * TOUCH_CM:
        return None
    places = np.array([feet.soles[rest.foot].points[rest.middle, BALL, :2] for rest in rests])
    spread, off = places - places.mean(axis=0), heights - heights.mean()
    variances, axes = np.linalg.eigh(spread.T @ spread / len(rests))
    axes = axes[:, variances > (LEAN_WIDTH_CM / 2) ** 2]
    slope = axes @ np.linalg.lstsq(spread @ axes, off, rcond=None)[0] if axes.size else np.zeros(2)
    steepness = float(length(slope))
    if not LEAN_SLOPE[0] < steepness < LEAN_SLOPE[1] or length(off - spread @ slope) > LEAN_LEFT_SHARE * length(off):
        return None
    # A straight walk that drifts in height also lies on a plane, but its feet are carried up it.
    expected = (places - places[before]) @ slope
    if expected @ rises < (1 - UNEXPLAINED_SHARE) * (expected @ expected):
        return None
    return slope if is_level or _tilt(feet, rests) @ slope < -LEAN_BODY_SHARE * steepness**2 else None


def _tilt(feet: Feet, rests: list[Rest]) -> Floats:
    """Returns the (2,) mean tilt of the line from the feet to the center of mass. Any steady motion has none."""
    lines = np.concatenate(
        [
            feet.motion.center[rest.span] - feet.soles[rest.foot].points[rest.span, : BALL + 1].mean(axis=1)
            for rest in rests
        ]
    )
    return lines[:, :2].mean(axis=0) / max(lines[:, 2].mean(), HIP_CM)
