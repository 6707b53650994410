"""Chooses the one or two frames on which an animator would add a key to take a correction."""

from __future__ import annotations

from functools import cache

import numpy as np

from ...core.math import signals
from ...core.math.arrays import TINY, Floats, length
from . import key_writer
from .keys import places

BLEND_WEIGHT = 0.05  # of a sample that the fix leaves as it is, against the one that it moves most
MOST_TRIED = 20  # frames, spread over a long change
POSE_SHARE = 0.8  # of its error; a frame that has keys on other channels is preferred by this much
WORTH_SHARE = 0.7  # of the error; a further key that leaves more is not worth having


def anchors(at: Floats, times: Floats, change: Floats) -> Floats:
    """Returns the frames that need a key because the change fades out before the curve's first key or after its last.

    Without one, the curve would hold the change for ever. `change` is (n,) or (n, k), at rising `times`.
    """
    sizes = np.abs(change).reshape(len(times), -1).max(axis=1)
    moving = np.flatnonzero(sizes)
    if not len(moving):
        return times[:0]
    first, last = moving[0] - 1, moving[-1] + 1
    rows = [first] if first >= 0 and times[first] < at.min(initial=np.inf) else []
    rows += [last] if last < len(times) and times[last] > at.max(initial=-np.inf) else []
    return times[rows]


def chosen(at: Floats, poses: Floats, times: Floats, change: Floats, most: int, slack: float) -> Floats:
    """Returns up to `most` frames for new keys, with which a channel best takes an (n, k) change at rising `times`.

    `at` are the frames of the channel's keys, and `poses` those of the whole action.
    """
    step, sizes = key_writer.step_of(times), length(change)
    if sizes.max() <= slack:
        return times[:0]
    at = np.union1d(at if len(at) else times[:1], anchors(at, times, change))
    start, end = max(at[at <= times[0]], default=times[0]), min(at[at >= times[-1]], default=times[-1])
    before, after = np.arange(times[0] - step, start, -step), np.arange(times[-1] + step, end, step)
    grid, padding = np.concatenate([before, times, after]), (len(before), len(after))
    weights = (BLEND_WEIGHT + np.pad(sizes, padding) / max(sizes.max(), TINY))[:, None]
    wanted, inner = np.pad(change, (padding, (0, 0))) * weights, at[(at > start) & (at < end)]

    @cache
    def error(added: frozenset[float]) -> float:
        knots = np.unique([start, *inner, *added, end])
        basis = _basis(knots, grid) * weights
        basis = basis[:, np.tile((knots != start) & (knots != end), 2)]  # the keys on either side stay as they are
        left = wanted - basis @ np.linalg.lstsq(basis, wanted, rcond=None)[0] if basis.size else wanted
        return float(np.sqrt(np.mean(left**2)))

    free = times[(times > start) & (times < end) & (np.abs(times[:, None] - at).min(axis=1) > step / 2)]
    free = free[:: len(free) // MOST_TRIED + 1]
    is_pose = dict(zip(free.tolist(), places(free, poses) >= 0, strict=True))

    def cost(frames: frozenset[float]) -> float:
        return error(frames) * POSE_SHARE ** sum(is_pose[frame] for frame in frames)

    def best_with(others: frozenset[float]) -> frozenset[float]:
        return min((others | {frame} for frame in is_pose if frame not in others), key=cost)

    best = added = frozenset[float]()
    for _ in range(min(most, len(free))):
        added = best_with(added)
        # Each key moves in turn to its best frame, which takes far fewer fits than all pairs.
        while cost(moved := min((best_with(added - {frame}) for frame in added), key=cost)) < cost(added):
            added = moved
        if error(added) < WORTH_SHARE * error(best):
            best = added
    return np.array(sorted(best))


def _basis(knots: Floats, grid: Floats) -> Floats:
    """Returns the (grid, 2 * knots) effects on a cubic spline of each knot's value, and then of each one's slope."""
    segment = np.clip(np.searchsorted(knots, grid, "right") - 1, 0, len(knots) - 2)
    gaps = np.diff(knots)[segment, None]
    start, end, leaving, arriving = np.eye(4)
    effects = signals.hermite(start, end, leaving * gaps, arriving * gaps, (grid - knots[segment])[:, None] / gaps)
    basis = np.zeros((len(grid), 2 * len(knots)))
    np.put_along_axis(basis, segment[:, None] + [0, 1, len(knots), len(knots) + 1], effects, axis=1)
    return basis
