"""Flaws in the shape and the spacing of one path. Speeds are in cm a frame of playback, which is `stride` samples."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..math import signals, spans
from ..math.arrays import TINY, Floats, Ints, dot, length, unit
from ..motion.blocking import HELD_CM, LEAST_JUMPS

STANDS_OUT = 3.0  # times the change of speed on the frames beside it; a Bezier ease stays under 1.5
FURTHER_SHARE = 0.6  # of that, against the frames beyond those; a snap of two even frames is no steady speed
AT_REST_SHARE = 0.2  # of the speed on a break's other side; less reads as a stop
CORNER_COSINE = math.cos(math.radians(35))  # a slighter turn passes for part of the arc
SPEED_JUMP_TIMES = 2.0  # a smaller change of speed passes for an ease
BETWEEN_SHARES = (0.2, 0.8)  # of a step; a key that is nearer to a sample shows on that sample
HITCH_FRAMES = 8  # from the slowest step to the full speed on each side; a slower dip is two moves
HITCH_SHARE = 0.4  # of the slower side's speed, under which the point seems to catch
LONGEST_HITCH_FRAMES = 5  # under that speed; longer is a hold, unless the point steps back
ONWARD_COSINE = math.cos(math.radians(40))  # a move that goes on within this angle is the same move
REVERSAL_SHARE = 0.1  # of the speed around it; a slighter step back is a stall
BACK_SHARE = 0.3  # of the way made before it and after it; a longer way back is a swing, or an overshoot that settles
WOBBLE_FRAMES = (2, 3, 4, 6)  # between the five points of a wobble; a shorter one is a pop, and a longer one a curve
WOBBLE_TURNS_RAD = (math.radians(7), math.radians(20))  # the least turn on each side, and back in the middle
WOBBLE_COSINE = 0.5  # each leg of a wobble still leads onward
NARROWNESS = 0.25  # as an exponent: a wobble that is twice as long must be a fifth larger to be the plainer
EVEN_SHARE = 0.4  # of its longest leg, that the shortest has; a point that nearly stops may turn as it likes

Kind = Literal["stop", "start", "corner", "jump", "hitch", "reversal", "wobble"]
BREAKS: tuple[Kind, ...] = ("stop", "start", "corner", "jump")


@dataclass(frozen=True)
class Flaw:
    kind: Kind
    span: slice
    worst: int
    size: float  # cm of a wobble, and else cm a frame


def velocities(path: Floats, first: Ints | int, last: Ints | int, stride: int) -> tuple[Floats, Floats]:
    """Returns the velocity with which an (N, K) path arrives at `first`, and that with which it leaves `last`.

    Each is read from its own side alone, so the two agree on a smooth curve.
    """
    arriving = (3 * path[first] - 4 * path[first - stride] + path[first - 2 * stride]) / 2
    leaving = (4 * path[last + stride] - 3 * path[last] - path[last + 2 * stride]) / 2
    return arriving, leaving


def breaks(path: Floats, stride: int, limit: float) -> list[Flaw]:
    """Finds where the velocity changes at once, as on a linear key or a broken handle."""
    if len(path) <= 4 * stride:
        return []
    steps, found = path[stride:] - path[:-stride], []
    changes = length(signals.difference(path, 2, stride))
    if changes.max() <= limit / 2:
        return []
    for gap in (0, 1):  # the key lies on a sample, or between two
        at = np.arange(2 * stride, len(path) - 2 * stride - gap)
        near, further = (np.maximum(changes[at - reach], changes[at + gap + reach]) for reach in (stride, 2 * stride))
        sizes, beside = length(steps[at + gap] - steps[at - stride]), np.maximum(near, FURTHER_SHARE * further)
        for first in at[(sizes > limit) & (sizes > STANDS_OUT * (1 + gap / stride) * beside)].tolist():
            share = share_before(path, first, stride) if gap else 0.0
            kind = _kind(steps[first - stride], steps[first + gap])
            size = float(length(np.subtract(*velocities(path, first, first + gap, stride))))
            if kind and size > limit and (not gap or BETWEEN_SHARES[0] < share < BETWEEN_SHARES[1]):
                found.append(Flaw(kind, slice(first - 1, first + gap + 2), first + round(share), size))
    return _largest(found)


def share_before(path: Floats, first: int, stride: int) -> float:
    """Returns the share of the step after `first` that is made at the speed before it; NaN if it is a jump."""
    arriving, leaving = velocities(path, first, first + 1, stride)
    change, step = arriving - leaving, (path[first + 1] - path[first]) * stride - leaving
    share = float(step @ change / max(change @ change, TINY))
    return share if length(step - share * change) < length(change) / STANDS_OUT else math.nan


def _kind(before: Floats, after: Floats) -> Kind | None:
    slow, fast = sorted((float(length(before)), float(length(after))))
    if slow < AT_REST_SHARE * fast:
        return "stop" if fast == length(before) else "start"
    if before @ after < CORNER_COSINE * slow * fast:
        return "corner"
    return "jump" if fast > SPEED_JUMP_TIMES * slow else None


def hitches(path: Floats, stride: int, limit: float) -> list[Flaw]:
    """Finds where a move all but stops, or steps back, and then goes on as it came."""
    steps, reach, found = path[stride:] - path[:-stride], HITCH_FRAMES * stride, []
    speeds = length(steps)
    is_lowest = (speeds[1:-1] < speeds[:-2]) & (speeds[1:-1] <= speeds[2:])
    is_slow = speeds[1:-1] < signals.moving_max(speeds, reach)[1:-1] - limit if len(speeds) > 2 else is_lowest
    for at in (np.flatnonzero(is_lowest & is_slow) + 1).tolist():
        first = at - int(np.argmax(speeds[max(at - reach, 0) : at + 1][::-1]))
        last = at + int(np.argmax(speeds[at : at + reach + 1]))
        if steps[first] @ steps[last] < ONWARD_COSINE * speeds[first] * speeds[last]:
            continue
        heading = unit(unit(steps[first]) + unit(steps[last]))
        along = steps[first : last + 1] @ heading
        pace = float(min(along[0], along[-1]))
        dips = spans.runs(speeds[first : last + 1] * np.sign(along) < HITCH_SHARE * pace)
        is_back = along.min() < -REVERSAL_SHARE * pace
        if len(dips) != 1 or spans.size(dips[0]) > (HITCH_FRAMES if is_back else LONGEST_HITCH_FRAMES) * stride:
            continue
        sides = steps[: first + dips[0].start][::-1], steps[first + dips[0].stop :]
        made = min(side[: spans.leading(side > 0)].sum() for side in (side[: 2 * reach] @ heading for side in sides))
        is_one_move = pace > HITCH_SHARE * max(along[0], along[-1]) and -along[along < 0].sum() < BACK_SHARE * made
        slows = speeds[at] < HITCH_SHARE * pace  # and does not just swerve
        is_stepped = len(spans.runs(speeds[max(at - reach, 0) : at + reach + 1] < HELD_CM)) >= LEAST_JUMPS
        if is_one_move and slows and not is_stepped and min(pace, pace - along.min()) > limit:
            kind: Kind = "reversal" if is_back else "hitch"
            worst = first + (dips[0].start + dips[0].stop + stride - 1) // 2
            found.append(Flaw(kind, slice(first, last + stride + 1), worst, pace - float(along.min())))
    return _largest(found)


def speed_lost(path: Floats, stride: int) -> float:
    """Returns how far the speed along a path falls below that which it has both before and after."""
    along = (path[stride:] - path[:-stride]) @ unit(path[-1] - path[0])
    paces = np.minimum(np.maximum.accumulate(along), np.maximum.accumulate(along[::-1])[::-1])
    return float((paces - along).max(initial=0))


def wobbles(path: Floats, stride: int, limit: float) -> list[Flaw]:
    """Finds where a path bends one way, the other way and back again, while it keeps going."""
    tried = stride * np.array(WOBBLE_FRAMES)
    at, widths = np.nonzero(np.minimum(np.arange(len(path)), np.arange(len(path))[::-1])[:, None] >= 2 * tried)
    sizes = off_arc(path, at, tried[widths])
    is_off = sizes > limit
    at, gaps, sizes = at[is_off], tried[widths][is_off], sizes[is_off]
    if not len(at):
        return []
    legs = np.diff(path[at + gaps * np.arange(-2, 3)[:, None]], axis=0)
    headings, lengths = unit(legs), length(legs)
    into, middle, out = np.diff(headings, axis=0)
    is_wobble = (
        (np.maximum(dot(into, unit(middle)), dot(out, unit(middle))) < -WOBBLE_TURNS_RAD[0])
        & (length(middle) > WOBBLE_TURNS_RAD[1])
        & (dot(headings, unit(legs.sum(axis=0))).min(axis=0) > WOBBLE_COSINE)
        & (lengths.min(axis=0) > EVEN_SHARE * lengths.max(axis=0))
    )
    found = zip(*(values[is_wobble].tolist() for values in (at, gaps, sizes)), strict=True)
    flaws = [Flaw("wobble", slice(at - 2 * gap, at + 2 * gap + 1), at, size) for at, gap, size in found]
    # Any wider arc misses a wobble by as much, but its fix would change more.
    return _largest(flaws, lambda flaw: flaw.size / spans.size(flaw.span) ** NARROWNESS)


def off_arc(path: Floats, at: Ints, gap: Ints | int) -> Floats:
    """Returns how far these samples lie to the side of the arc through the two points before and the two after."""
    near, far = path[at - gap] + path[at + gap], path[at - 2 * gap] + path[at + 2 * gap]
    offsets, heading = path[at] - (4 * near - far) / 6, unit(path[at + gap] - path[at - gap])
    return length(offsets - dot(offsets, heading)[:, None] * heading)


def _largest(flaws: list[Flaw], size: Callable[[Flaw], float] = lambda flaw: flaw.size) -> list[Flaw]:
    """Keeps the largest of the flaws that lie on each other, in order of time."""
    kept: list[Flaw] = []
    for flaw in sorted(flaws, key=size, reverse=True):
        if not any(other.span.start <= flaw.worst < other.span.stop for other in kept):
            kept.append(flaw)
    return sorted(kept, key=lambda flaw: flaw.worst)
