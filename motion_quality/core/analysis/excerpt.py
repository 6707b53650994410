"""A long clip's report after a local edit, from an analysis of only the seconds that the edit reaches.

The excerpt is judged by what was estimated from the whole clip: its floor, its soles, its joints' axes. Whenever an
edit may change something of the clip as a whole, or the excerpt does not bear out the findings beside the edit, there
is no such report, and the whole clip has to be analyzed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..anatomy import capsules, humanoid, trunk
from ..checks.base import Check
from ..data.clip import Clip
from ..data.hit import Hit
from ..data.patched import PatchedClip
from ..data.report import CheckResult, ClipReport, Contact, Finding
from ..drawing import illustration
from ..math import spans
from ..math.arrays import Floats, Mask
from ..motion.cycle import Cycle
from ..motion.local_motion import LocalMotion
from ..motion.motion import Motion
from ..subject import Subject
from .incremental import WIDE_SHARE
from .run import Analysis
from .window import NotNearbyError, agree, merged

REACH_S = 1.0  # findings may change this far from a changed pose; jitter reaches furthest
EDGE_S = 1.0  # at a cut end, checks see less than they do in the whole clip
MARGINS_S = (1.75, 6.0)  # tried in turn, beyond the findings and contacts that the edit reaches
MOST_SHARE = 0.25  # of the clip, for all excerpts together; with more, a whole analysis takes little longer
MOST_EXCERPTS = 4  # each has a fixed cost
MOST_EDITS = 50  # in a row; each keeps its excerpt, and the estimates of the whole clip grow old
_TIMELESS = (humanoid.find, capsules.find, trunk.find)  # these describe the body, and hold nothing for each sample


class _CutShortError(Exception):
    """A longer excerpt may do."""


@dataclass(frozen=True, eq=False)
class _Overall:
    """What the last whole analysis found true of the clip as a whole."""

    subject: Subject
    hits: Mapping[str, list[Hit]]  # by check, those that span the clip
    failures: Mapping[str, CheckResult]

    @classmethod
    def of(cls, analysis: Analysis) -> _Overall:
        subject = analysis.subject
        if not analysis.is_complete or subject.clip.looping or subject.settings.loop:
            raise NotNearbyError
        if subject.cycle or subject.blocking.any() or _is_uneven(subject):
            raise NotNearbyError
        whole = slice(0, len(subject.motion))
        hits = {key: [hit for hit in own if hit.span == whole] for key, own in analysis._detected.items()}
        return cls(subject, hits, analysis._failures)


@dataclass(frozen=True, eq=False)
class _Splice:
    frames: tuple[float, float]  # all that touches these was taken from the excerpt
    subject: Subject

    def reaches(self, start: Any, end: Any) -> Any:
        return (end >= self.frames[0]) & (start <= self.frames[1])


class Spliced(Analysis):
    """The analysis of a clip whose report was spliced. It runs only if something else asks it to, such as a fix."""

    def __init__(self, clip: PatchedClip, overall: _Overall, splices: tuple[_Splice, ...]) -> None:
        super().__init__(clip.base, overall.subject.settings)
        del self.subject
        self.clip, self.overall, self.splices = clip, overall, splices

    @cached_property
    def subject(self) -> Subject:  # type: ignore[override]
        return Subject(self.clip.whole(), self.overall.subject.settings, self.overall.subject.body)


def clip_of(analysis: Analysis) -> PatchedClip:
    return analysis.clip if isinstance(analysis, Spliced) else PatchedClip(analysis.subject.clip)


def subject_of(analysis: Analysis, finding: Finding) -> Subject:
    """The subject in which the finding was found, which need not work out anything anew to draw it."""
    if not isinstance(analysis, Spliced):
        return analysis.subject
    ends = finding.frame_start, finding.frame_end
    if spans.size(_span(analysis.clip.base, finding)) == len(analysis.clip.base.frames):
        return analysis.overall.subject
    subject = next((each.subject for each in analysis.splices[::-1] if each.reaches(*ends)), analysis.overall.subject)
    return subject if subject.clip.frames[0] <= ends[0] and ends[1] <= subject.clip.frames[-1] else analysis.subject


def footprints(analysis: Analysis) -> tuple[Floats, Floats]:
    """As `illustration.footprints`, spliced as the contacts were."""
    if not isinstance(analysis, Spliced):
        return analysis.subject.cached(illustration.footprints)
    drawn = analysis.overall.subject.cached(illustration.footprints)
    for splice in analysis.splices:
        own = splice.subject.cached(illustration.footprints)
        is_kept, is_new = ~splice.reaches(*drawn[0].T), splice.reaches(*own[0].T)
        frames, prints = (np.concatenate([old[is_kept], new[is_new]]) for old, new in zip(drawn, own, strict=True))
        drawn = frames, prints
    return drawn


def updated(
    earlier: Analysis, report: ClipReport, clip: PatchedClip, changed: Mask, written: Callable[[Analysis], ClipReport]
) -> tuple[Analysis, ClipReport]:
    """The analysis and the report of `clip`, which differs from the earlier one on the (N,) `changed` samples.

    `written` makes an excerpt's report. The result has no measurements. Raises NotNearbyError.
    """
    overall, splices = (
        (earlier.overall, earlier.splices) if isinstance(earlier, Spliced) else (_Overall.of(earlier), ())
    )
    rate, edited = clip.base.sample_rate, np.unique(np.concatenate([each.rows for each in clip.patches]))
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
    overall: _Overall,
    report: ClipReport,
    clip: PatchedClip,
    zone: slice,
    most: float,
    written: Callable[..., ClipReport],
) -> tuple[ClipReport, _Splice]:
    start, end = clip.base.frames[zone][[0, -1]].tolist()

    def is_reached(each: Finding | Contact) -> bool:
        return each.frame_end >= start and each.frame_start <= end

    reached = spans.hull([zone, *(_span(clip.base, each) for each in _local(report) if is_reached(each))])
    for margin in MARGINS_S:
        rows = spans.clipped(spans.widened(reached, round(margin * clip.base.sample_rate)), len(clip.base.frames))
        if spans.size(rows) > most:
            raise NotNearbyError
        try:
            own = _checked(excerpt := _Excerpt(overall, clip.part(rows)), report, written, is_reached)
            break
        except _CutShortError:
            continue
    else:
        raise NotNearbyError
    spliced = merged(report, own, lambda each: is_reached(each) and not _is_whole(each, report, own))
    return spliced, _Splice((start, end), excerpt.subject)


def _checked(
    excerpt: _Excerpt, report: ClipReport, written: Callable[..., ClipReport], is_reached: Callable[..., bool]
) -> ClipReport:
    """The excerpt's report, if it can stand for the whole clip's where the edit reaches."""
    own, clip = written(excerpt), excerpt.subject.clip
    if _is_uneven(excerpt.subject) or excerpt.subject.blocking.any() or any(each.cause for each in own.findings):
        raise NotNearbyError
    # What a hand holds is told from all of its time near the thing.
    if own.grips or any(map(is_reached, report.grips)):
        raise NotNearbyError
    if excerpt.differs or any(each.reason != report.checks[key].reason for key, each in own.checks.items()):
        raise _CutShortError
    start = own.frame_start + EDGE_S * clip.fps * (own.frame_start > report.frame_start)
    end = own.frame_end - EDGE_S * clip.fps * (own.frame_end < report.frame_end)

    def is_inner(each: Finding | Contact) -> bool:
        return start <= each.frame_start and each.frame_end <= end

    before, after = (
        [each for each in among.findings if is_inner(each) and not is_reached(each)] for among in (report, own)
    )
    if not agree(before, after) or any(is_reached(each) and not is_inner(each) for each in _local(own)):
        raise _CutShortError
    return own


class _Excerpt(Analysis):
    """Keeps the verdicts on the whole clip, and notes whether it would give others."""

    def __init__(self, overall: _Overall, clip: Clip) -> None:
        whole = overall.subject
        super().__init__(clip, whole.pinned_settings, whole.body)
        timeless = {(derive,): whole.cached(derive) for derive in _TIMELESS}
        self.subject = _Seconds(self.subject.clip, whole.pinned_settings, whole.body, timeless, whole=whole)
        self._overall, self.differs = overall, False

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


@dataclass(frozen=True, eq=False, kw_only=True)
class _Seconds(Subject):
    whole: Subject

    @cached_property
    def motion(self) -> Motion:
        return replace(super().motion, tips=self.whole.motion.tips, given=self.whole.motion.estimates)

    @cached_property
    def local_motion(self) -> LocalMotion:
        return self.whole.local_motion.of(self.motion)

    @cached_property
    def cycle(self) -> Cycle | None:
        return None


def _verdict(hit: Hit) -> tuple[Any, ...]:
    """A note of missing motion names the bones that never move; any other verdict is a level over all bones."""
    return hit.bone, hit.kind, hit.is_note, () if hit.kind else hit.bones


def _is_uneven(subject: Subject) -> bool:
    """Unseen steps and a leaning capture are inferred from all footfalls together."""
    return bool(subject.body.legs) and (subject.ground.has_steps or subject.ground.slope is not None)


def _is_whole(each: Finding | Contact, *reports: ClipReport) -> bool:
    """Whether it is a verdict on a whole clip. A cause is none: it counts and measures its symptoms."""
    ends = each.frame_start, each.frame_end
    return isinstance(each, Finding) and not each.cause and any(ends == (r.frame_start, r.frame_end) for r in reports)


def _local(report: ClipReport) -> Iterable[Finding | Contact]:
    every: tuple[Finding | Contact, ...] = (*report.findings, *report.ignored, *report.contacts)
    return (each for each in every if not _is_whole(each, report))


def _span(clip: Clip, each: Finding | Contact) -> slice:
    return clip.span(each.frame_start, each.frame_end)
