"""One fix in a long clip is planned and judged on the seconds around it, wherever those tell the same as the whole."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..checks import CHECKS, is_local
from ..data.curves.model import FLIPS
from ..data.report import ClipReport, Contact, Finding, finding_order
from ..math import spans
from ..math.arrays import length
from .run import Analysis

AROUND_S = 4.0  # on each side: three strides, which show the floor and a bone's usual motion
EDGE_S = 1.5  # at a cut end, checks see less than they do in the whole clip
REACH_S = 0.75  # findings may change this far from a changed pose
LEAST_TIMES = 6  # the clip's length over the window's; with less, analyzing that twice saves little
SAME_SHARE = 0.05  # of a value
MOVED_CM = 0.02  # Blender's own poses differ by less from those worked out from the curves


class NotNearbyError(Exception):
    """The window may give other findings than the whole clip, which must be analyzed instead."""


@dataclass(frozen=True, eq=False)
class Window:
    whole: Analysis
    report: ClipReport  # of the whole
    rows: slice
    analysis: Analysis
    own: ClipReport

    @classmethod
    def around(cls, whole: Analysis, report: ClipReport, frames: tuple[float, float]) -> Window:
        """Cuts out the seconds around these frames. Raises NotNearbyError if their findings differ from the whole's."""
        subject, clip = whole.subject, whole.subject.clip
        rows = spans.clipped(spans.widened(clip.span(*frames), round(AROUND_S * clip.sample_rate)), len(clip.frames))
        is_declared = clip.looping or subject.settings.loop
        if is_declared or not report.body or LEAST_TIMES * spans.size(rows) > len(clip.frames):
            raise NotNearbyError
        part = clip.part(rows)
        if not all(each.kind in FLIPS for each in part.faults):
            raise NotNearbyError
        warned = {each.check for each in (*report.findings, *report.ignored) if each.severity != "info"}
        settled = {check.id for check in CHECKS.values() if not check.is_local_in_time} - warned
        analysis = Analysis(part, subject.pinned_settings, subject.body, settled)
        stretch = cls(whole, report, rows, analysis, analysis.report(is_measured=False))
        inner = stretch._inner()
        is_blind = any(own.reason and not report.checks[key].reason for key, own in stretch.own.checks.items())
        if is_blind or analysis.subject.cycle or not agree(_reaching(report, inner), _reaching(stretch.own, inner)):
            raise NotNearbyError
        return stretch

    def confirm(self, after: Analysis) -> None:
        """Raises NotNearbyError if the fix, or what it changed in the findings, comes near a cut end."""
        clip, inner = self.analysis.subject.clip, self._inner()
        moved = length(after.subject.clip.positions - clip.positions).max(axis=1) * after.subject.body.scale > MOVED_CM
        frames, reach = clip.frames[moved], REACH_S * clip.fps
        now = after.report(is_measured=False)
        outer = [[each for each in own.findings if not _is_within(each, inner)] for own in (self.own, now)]
        is_kept = [(e.check, e.bone, e.severity) for e in outer[0]] == [(e.check, e.bone, e.severity) for e in outer[1]]
        is_checked = all(own.reason == self.own.checks[key].reason for key, own in now.checks.items())
        if not (is_kept and is_checked) or (frames - reach < inner[0]).any() or (frames + reach > inner[1]).any():
            raise NotNearbyError

    def spliced(self, after: Analysis, report: ClipReport) -> tuple[Analysis, ClipReport]:
        """The whole clip with the window as it is now. Its measurements are taken when they are asked for."""
        subject, inner = self.whole.subject, self._inner()
        clip = subject.clip.copy()
        clip.positions[self.rows], clip.rotations[self.rows] = (
            after.subject.clip.positions,
            after.subject.clip.rotations,
        )
        faults = after.subject.clip.faults
        if faults != self.analysis.subject.clip.faults:
            start, end = clip.frames[self.rows][[0, -1]]
            others = (each for each in clip.faults if each.frame_start > end or each.frame_end < start)
            clip = replace(
                clip, faults=(*others, *(e for e in faults if e.frame_start <= end and e.frame_end >= start))
            )
        spliced = replace(merged(self.report, report, lambda each: _is_within(each, inner)), repairs=report.repairs)
        return Analysis(clip, subject.pinned_settings, subject.body), spliced

    def _inner(self) -> tuple[float, float]:
        clip = self.whole.subject.clip
        start, end = clip.frames[self.rows][[0, -1]] + EDGE_S * clip.fps * np.array([1, -1])
        return start if self.rows.start else -math.inf, end if self.rows.stop < len(clip.frames) else math.inf


def merged(whole: ClipReport, part: ClipReport, is_replaced: Callable[[Finding | Contact], bool]) -> ClipReport:
    """The whole's report with some findings and contacts from the part's. It has no measurements."""

    def joined(old: Iterable[Any], new: Iterable[Any]) -> list[Any]:
        return [each for each in old if not is_replaced(each)] + [each for each in new if is_replaced(each)]

    findings, ignored = (
        tuple(sorted(joined(*pair), key=finding_order))
        for pair in ((whole.findings, part.findings), (whole.ignored, part.ignored))
    )
    found = {each.check for each in findings}
    checks = {
        key: own if own.reason else replace(own, status="found" if key in found else "passed")
        for key, own in whole.checks.items()
    }
    contacts = tuple(sorted(joined(whole.contacts, part.contacts), key=lambda each: each.frame_start))
    return replace(
        whole, findings=findings, ignored=ignored, checks=checks, contacts=contacts, repairs=(), measurements=None
    )


def _is_within(item: Finding | Contact, frames: tuple[float, float]) -> bool:
    return frames[0] <= item.frame_start and item.frame_end <= frames[1]


def _reaching(report: ClipReport, frames: tuple[float, float]) -> list[Finding]:
    """The warnings and errors that touch these frames, except those that describe the whole recording."""
    return [
        each
        for each in report.findings
        if each.severity != "info"
        and is_local(report, each)
        and each.frame_end >= frames[0]
        and each.frame_start <= frames[1]
    ]


def agree(first: list[Finding], second: list[Finding]) -> bool:
    def place(each: Finding) -> tuple[object, ...]:
        return each.check, each.bone, each.frame_start, each.frame_end, each.severity

    return len(first) == len(second) and all(
        place(a) == place(b) and math.isclose(a.value, b.value, rel_tol=SAME_SHARE)
        for a, b in zip(first, second, strict=True)
    )
