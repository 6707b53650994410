"""Stretches of samples. A span is a slice with a start and an exclusive stop."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .arrays import Mask


def runs(mask: Mask) -> list[slice]:
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(map(slice, edges[::2], edges[1::2]))


def size(span: slice) -> int:
    return int(span.stop - span.start)


def to_mask(spans: Iterable[slice], count: int) -> Mask:
    mask = np.zeros(count, bool)
    for span in spans:
        mask[span] = True
    return mask


def widened(span: slice, margin: int) -> slice:
    """Adds a margin on each side. The stop may pass the end of the data, which slicing allows."""
    return slice(max(span.start - margin, 0), span.stop + margin)


def clipped(span: slice, count: int) -> slice:
    return slice(max(span.start, 0), min(span.stop, count))


def shifted(span: slice, by: int) -> slice:
    return slice(span.start + by, span.stop + by)


def shared(first: slice, second: slice) -> int:
    """How many samples lie in both."""
    return int(max(min(first.stop, second.stop) - max(first.start, second.start), 0))


def hull(spans: Iterable[slice]) -> slice:
    starts, stops = zip(*((span.start, span.stop) for span in spans), strict=True)
    return slice(min(starts), max(stops))


def close_gaps(mask: Mask, longest: int) -> Mask:
    """Fills the inner gaps of at most `longest` samples."""
    gaps = (gap for gap in runs(~mask) if gap.start > 0 and gap.stop < len(mask) and size(gap) <= longest)
    return mask | to_mask(gaps, len(mask))


def long_runs(mask: Mask, shortest: int) -> list[slice]:
    return [run for run in runs(mask) if size(run) >= shortest]


def leading(mask: Mask) -> int:
    """How many samples at the start are true."""
    return len(mask) if mask.all() else int(mask.argmin())


def dilated(mask: Mask, reach: int) -> Mask:
    """Widens each run by `reach` samples on each side."""
    return to_mask((widened(run, reach) for run in runs(mask)), len(mask))


def around(mask: Mask, seeds: Mask) -> Mask:
    """Returns the runs of the mask that hold a seed."""
    return to_mask((run for run in runs(mask) if seeds[run].any()), len(mask))
