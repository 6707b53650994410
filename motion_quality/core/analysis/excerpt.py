"""A long clip's report after a local edit, from an analysis of only the seconds that the edit reaches.

The excerpt is judged by what was estimated from the whole clip: its floor, its soles, its joints' axes. Whenever an
edit may change something of the clip as a whole, or the excerpt does not bear out the findings beside the edit, there
is no such report, and the whole clip has to be analyzed.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..anatomy import humanoid, overlaps, trunk
from ..checks.base import Check
from ..data.clip import Clip
from ..data.hit import Hit
from ..data.patched import PatchedClip
from ..data.report import CheckResult, ClipReport, Contact, Finding, finding_order
from ..drawing import illustration
from ..math import spans
from ..math.arrays import Floats, Mask
from ..subject import Fitted, Subject
from . import matching
from .run import Analysis

REACH_S = 1.0  # findings may change this far from a changed pose; jitter reaches furthest
EDGE_S = 1.0  # at a cut end, checks see less than they do in the whole clip
MARGINS_S = (1.75, 6.0)  # tried in turn, beyond the findings and contacts that the edit reaches
MOST_SHARE = 0.25  # of the clip, for all excerpts together; with more, a whole analysis takes little longer
WIDE_SHARE = 0.25  # edits of this much of the clip may change what is true of it as a whole
MOST_EXCERPTS = 4  # each has a fixed cost
MOST_EDITS = 50  # in a row; each keeps its excerpt, and the estimates of the whole clip grow old
_TIMELESS = (humanoid.find, overlaps.find, trunk.find)  # these describe the body, and hold nothing for each sample


class NotNearbyError(Exception):
    """An excerpt may give other findings than the whole clip, which must be analyzed instead."""


class _CutShortError(NotNearbyError):
    """A longer excerpt may do."""


@dataclass(frozen=True, eq=False)
class Overall:
    """What the last whole analysis found true of the clip as a whole."""

    subject: Subject
    fitted: Fitted  # for its excerpts
    hits: Mapping[str, list[Hit]]  # by check, those that span the clip
    failures: Mapping[str, CheckResult]


def overall_of(analysis: Analysis) -> Overall:
    """Raises NotNearbyError for a clip in which any edit may change all of the findings."""
    if isinstance(analysis, Spliced):
        return analysis.overall
    subject = analysis.subject
    if not analysis.is_complete or subject.clip.looping or subject.settings.loop:
        raise NotNearbyError
    if subject.cycle or subject.blocking.any() or _is_uneven(subject):
        raise NotNearbyError
    whole = slice(0, len(subject.motion))
    hits = {check: [hit for hit in found if hit.span == whole] for check, found in analysis._detected.items()}
    timeless: dict[Hashable, Any] = {(derive,): subject.cached(derive) for derive in _TIMELESS}
    fitted = Fitted(subject.body, subject.profile, subject.local_motion, subject.motion.estimates, timeless)
    return Overall(subject, fitted, hits, analysis._failures)


@dataclass(frozen=True, eq=False)
class _Splice:
    frames: tuple[float, float]  # all that touches these was taken from the excerpt
    subject: Subject

    def reaches(self, start: Any, end: Any) -> Any:
        return (end >= self.frames[0]) & (start <= self.frames[1])


class Spliced(Analysis):
    """The analysis of a clip whose report was spliced. It runs only if something else asks it to, such as a fix."""

    def __init__(self, clip: PatchedClip, overall: Overall, splices: tuple[_Splice, ...]) -> None:
        super().__init__(clip.base, overall.subject.settings)
        del self.subject
        self.clip, self.overall, self.splices = clip, overall, splices

    @cached_property
    def subject(self) -> Subject:  # type: ignore[override]
        return Subject(self.clip.whole(), self.overall.subject.settings, self.overall.subject.fitted)


def clip_of(analysis: Analysis) -> PatchedClip:
    return analysis.clip if isinstance(analysis, Spliced) else PatchedClip(analysis.subject.clip)


def subject_of(analysis: Analysis, finding: Finding) -> Subject:
    """Returns the subject in which the finding was found, which need not work out anything anew to draw it."""
    if not isinstance(analysis, Spliced):
        return analysis.subject
    ends = finding.frame_start, finding.frame_end
    if spans.size(_span(analysis.clip.base, finding)) == len(analysis.clip.base.frames):
        return analysis.overall.subject
    subject = next(
        (splice.subject for splice in analysis.splices[::-1] if splice.reaches(*ends)), analysis.overall.subject
    )
    return subject if subject.clip.frames[0] <= ends[0] and ends[1] <= subject.clip.frames[-1] else analysis.subject


def footprints(analysis: Analysis) -> tuple[Floats, Floats]:
    """Returns what `illustration.footprints` does, spliced as the contacts were."""
    if not isinstance(analysis, Spliced):
        return analysis.subject.cached(illustration.footprints)
    drawn = analysis.overall.subject.cached(illustration.footprints)
    for splice in analysis.splices:
        newer = splice.subject.cached(illustration.footprints)
        is_kept, is_new = ~splice.reaches(*drawn[0].T), splice.reaches(*newer[0].T)
        frames, prints = (np.concatenate([old[is_kept], new[is_new]]) for old, new in zip(drawn, newer, strict=True))
        drawn = frames, prints
    return drawn


def updated(
    earlier: Analysis, report: ClipReport, clip: PatchedClip, changed: Mask, written: Callable[[Analysis], ClipReport]
) -> tuple[Analysis, ClipReport]:
    """Returns the analysis and the report of `clip`, which differs from the earlier one on the (N,) `changed` samples.

    `written` makes an excerpt's report. The result has no measurements. Raises NotNearbyError.
    """
    overall, splices = overall_of(earlier), earlier.splices if isinstance(earlier, Spliced) else ()
    rate, edited = clip.base.sample_rate, np.unique(np.concatenate([patch.rows for patch in clip.patches]))
    near = spans.to_mask((spans.widened(run, round(REACH_S * rate)) for run in spans.runs(changed)), len(changed))
    zones = spans.runs(spans.close_gaps(near, round(2 * MARGINS_S[-1] * rate)))
    # A check judges a clip's first and last frames against all of it.
    if not report.body or near[[0, -1]].any() or len(zones) > MOST_EXCERPTS:
        raise NotNearbyError
    if len(edited) > WIDE_SHARE * len(changed) or len(clip.patches) > MOST_EDITS:
        raise NotNearbyError
    for zone in zones:
        report, splice = _updated(overall, report, clip, zone, MOST_SHARE * len(changed) / len(zones), written)
        splices += (splice,)
    return Spliced(clip, overall, splices), report


def _updated(
    overall: Overall,
    report: ClipReport,
    clip: PatchedClip,
    zone: slice,
    most: float,
    written: Callable[..., ClipReport],
) -> tuple[ClipReport, _Splice]:
    start, end = clip.base.frames[zone][[0, -1]].tolist()

    def is_reached(item: Finding | Contact) -> bool:
        return item.frame_end >= start and item.frame_start <= end

    reached = spans.hull([zone, *(_span(clip.base, item) for item in _local(report) if is_reached(item))])
    for margin in MARGINS_S:
        rows = spans.clipped(spans.widened(reached, round(margin * clip.base.sample_rate)), len(clip.base.frames))
        if spans.size(rows) > most:
            raise NotNearbyError
        with suppress(_CutShortError):
            excerpt = Excerpt(overall, clip.part(rows))
            part = written(excerpt)
            excerpt.require_agreement(part, report, is_reached)
            break
    else:
        raise NotNearbyError
    spliced = _merged(report, part, lambda item: is_reached(item) and not _is_whole(item, report, part))
    return spliced, _Splice((start, end), excerpt.subject)


def _merged(whole: ClipReport, part: ClipReport, is_replaced: Callable[[Finding | Contact], bool]) -> ClipReport:
    """Returns the whole's report with some findings and contacts from the part's. It has no measurements."""

    def joined(old: Iterable[Any], new: Iterable[Any]) -> list[Any]:
        return [item for item in old if not is_replaced(item)] + [item for item in new if is_replaced(item)]

    findings = tuple(sorted(joined(whole.findings, part.findings), key=finding_order))
    ignored = tuple(sorted(joined(whole.ignored, part.ignored), key=finding_order))
    contacts = tuple(sorted(joined(whole.contacts, part.contacts), key=lambda contact: contact.frame_start))
    found = {finding.check for finding in findings}
    checks = {
        check: result if result.reason else replace(result, status="found" if check in found else "passed")
        for check, result in whole.checks.items()
    }
    return replace(
        whole, findings=findings, ignored=ignored, checks=checks, contacts=contacts, repairs=(), measurements=None
    )


class Excerpt(Analysis):
    """Analyzes part of a clip, reusing its clip-wide findings. Sets `differs` if the part contradicts them."""

    def __init__(self, overall: Overall, clip: Clip) -> None:
        super().__init__(clip, overall.subject.settings, overall.fitted)
        self._overall = overall
        self.differs = False

    def updated(self, clip: Clip) -> Excerpt:
        return Excerpt(self._overall, clip)

    def require_agreement(self, part: ClipReport, whole: ClipReport, is_edited: Callable[..., bool]) -> None:
        """Raises NotNearbyError unless this excerpt's report can stand for the whole clip's, where that is edited.

        It must have the same findings wherever it is not edited, except near its cut ends.
        """
        if _is_uneven(self.subject) or self.subject.blocking.any() or any(found.cause for found in part.findings):
            raise NotNearbyError
        # What a hand holds is told from all of its time near the thing.
        if part.grips or any(map(is_edited, whole.grips)):
            raise NotNearbyError
        if self.differs or any(result.reason != whole.checks[check].reason for check, result in part.checks.items()):
            raise _CutShortError
        start = part.frame_start + EDGE_S * self.subject.clip.fps * (part.frame_start > whole.frame_start)
        end = part.frame_end - EDGE_S * self.subject.clip.fps * (part.frame_end < whole.frame_end)

        def is_inner(item: Finding | Contact) -> bool:
            return start <= item.frame_start and item.frame_end <= end

        before, after = (
            [found for found in report.findings if is_inner(found) and not is_edited(found)] for report in (whole, part)
        )
        if not matching.agree(before, after) or any(is_edited(item) and not is_inner(item) for item in _local(part)):
            raise _CutShortError

    def _detect(self, check: Check, causes: list[Hit]) -> list[Hit]:
        whole = slice(0, len(self.subject.motion))
        kept = [replace(hit, span=whole, worst=0) for hit in self._overall.hits.get(check.id, ())]
        if not check.is_local_in_time:
            if failure := self._overall.failures.get(check.id):
                self._failures[check.id] = failure
            return kept
        found = super()._detect(check, causes)
        verdicts = [{_verdict(hit) for hit in hits if hit.span == whole} for hits in (kept, found)]
        # Of any other check, a finding this long has a value that the edit may change.
        self.differs |= verdicts[0] != verdicts[1] or bool(kept and not check.describes_recording)
        return kept + [hit for hit in found if hit.span != whole]


def _verdict(hit: Hit) -> tuple[Any, ...]:
    """Returns what must stay equal for a clip-wide hit to be the same.

    Only a note of missing motion names its bones.
    """
    return hit.bone, hit.kind, hit.is_note, () if hit.kind else hit.bones


def _is_uneven(subject: Subject) -> bool:
    """Returns whether the ground has unseen steps or a lean, which are inferred from all footfalls together."""
    return bool(subject.body.legs) and (subject.ground.has_steps or subject.ground.slope is not None)


def _is_whole(item: Finding | Contact, *reports: ClipReport) -> bool:
    """Returns whether the item is a finding about a whole clip. A cause is not, since it counts its symptoms."""
    ends = item.frame_start, item.frame_end
    return isinstance(item, Finding) and not item.cause and any(ends == (r.frame_start, r.frame_end) for r in reports)


def _local(report: ClipReport) -> Iterable[Finding | Contact]:
    every: tuple[Finding | Contact, ...] = (*report.findings, *report.ignored, *report.contacts)
    return (item for item in every if not _is_whole(item, report))


def _span(clip: Clip, item: Finding | Contact) -> slice:
    return clip.span(item.frame_start, item.frame_end)
