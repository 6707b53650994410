"""The spans of a clip that are free of local warnings."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..checks import is_local
from ..data.errors import InputError
from ..data.report import ClipReport, Finding, has_crash, plain_frame
from ..math import spans
from ..math.arrays import Floats, Mask

MARGIN_S = 0.25  # a defect eases in and out, and its cause lies before it
SHORTEST_S = 1.0  # less holds no whole stride
MARGINS, TOO_SHORT, CRASHED = "margins", "too short", "crashed check"


@dataclass(frozen=True)
class Cutting:
    margin: float = MARGIN_S
    shortest: float = SHORTEST_S

    def __post_init__(self) -> None:
        if not (0 <= self.margin < math.inf and 0 <= self.shortest < math.inf):
            raise InputError("The margin and the least length must be zero or more seconds")


@dataclass(frozen=True)
class Cut:
    ranges: list[tuple[float, float]]  # inclusive frames
    kept: float  # seconds
    lost: Counter[str]  # seconds by cause; causes that overlap share theirs
    caveats: set[str]  # the checks that warn of the whole recording


def seconds_of(clip: ClipReport) -> float:
    return (clip.frame_end - clip.frame_start) / clip.fps + 1 / clip.sample_rate


def warnings_of(clip: ClipReport) -> list[Finding]:
    """The warnings and errors, including those that a baseline accepts, since they are still defects."""
    return [finding for finding in (*clip.findings, *clip.accepted) if finding.severity != "info"]


def cut(clip: ClipReport, cutting: Cutting) -> Cut:
    rate, warnings = clip.sample_rate, warnings_of(clip)
    frames = _frames(clip)
    if has_crash(clip):
        return Cut([], 0, Counter({CRASHED: len(frames) / rate}), set())
    causes: dict[str, Mask] = {}
    widened = np.zeros(len(frames), bool)
    for finding in (finding for finding in warnings if is_local(clip, finding)):
        span = _span(frames, finding)
        causes.setdefault(finding.check, np.zeros(len(frames), bool))[span] = True
        widened[spans.widened(span, math.ceil(cutting.margin * rate - 1e-6))] = True
    kept = spans.long_runs(~widened, max(math.ceil(cutting.shortest * rate - 1e-6), 1))
    depth = np.sum([np.zeros(len(frames)), *causes.values()], axis=0)
    causes |= {MARGINS: widened & (depth == 0), TOO_SHORT: ~widened & ~spans.to_mask(kept, len(frames))}
    lost = {cause: float((1 / np.maximum(depth[mask], 1)).sum()) / rate for cause, mask in causes.items() if mask.any()}
    return Cut(
        [(plain_frame(frames[span.start]), plain_frame(frames[span.stop - 1])) for span in kept],
        sum(map(spans.size, kept)) / rate,
        Counter(lost),
        {finding.check for finding in warnings if not is_local(clip, finding)},
    )


def usable(clip: ClipReport, cutting: Cutting) -> Mask:
    """Returns an (N,) mask of the samples that lie in the clip's clean ranges."""
    frames = _frames(clip)
    return spans.to_mask(
        (slice(*np.searchsorted(frames, [start, end]) + np.arange(2)) for start, end in cut(clip, cutting).ranges),
        len(frames),
    )


def _frames(clip: ClipReport) -> Floats:
    return np.linspace(clip.frame_start, clip.frame_end, max(round(seconds_of(clip) * clip.sample_rate), 1)).round(3)


def _span(frames: Floats, finding: Finding) -> slice:
    slack = (frames[-1] - frames[0]) / len(frames) / 2 + 1e-3
    return slice(*map(int, np.searchsorted(frames, [finding.frame_start - slack, finding.frame_end + slack])))
