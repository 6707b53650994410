"""The analysis of a clip after an edit, which repeats only the work that the edit reaches."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

from ..checks import CHECKS
from ..checks.base import Check, NotApplicable
from ..contact.soles import Sole
from ..contact.support import Support
from ..data.clip import Clip
from ..data.hit import Hit
from ..data.report import CheckResult
from ..math import spans
from ..math.arrays import Mask
from ..motion.cycle import Cycle
from ..motion.local_motion import LocalMotion
from ..subject import Subject
from . import severity
from .run import Analysis

MOST_WINDOWS = 3  # each costs a fixed time for each bone, so more are slower than one pass over the clip
MOST_WINDOW_SHARE = 0.5  # of the clip
WIDE_SHARE = 0.25  # edits of this much of the clip may change what is true of it as a whole


@dataclass(frozen=True, eq=False)
class _Result:
    """What a check last found, and what was edited since."""

    detected: list[Hit]
    hits: list[Hit]  # without the symptoms
    failure: CheckResult | None
    causes: list[Hit]
    changed: Mask


class Revision(Analysis):
    """Like an Analysis, it runs each check when it is first asked for.

    The body, the profile and each bone's leverage are those from before the edit. A check with a finite `reach_s`
    runs on the seconds around the edit. One that judges the clip as a whole keeps its verdict through a local edit.
    """

    has_old_ground: bool

    def __init__(
        self, earlier: Analysis, clip: Clip, changed: Mask, is_provisional: bool = False, keeps_ground: bool = False
    ) -> None:
        """`changed` (N,) marks the edited samples.

        A provisional revision runs only the checks that are asked for, and takes their causes as last found. If it
        keeps the ground and the contacts too, it must not be asked for a check of those.
        """
        subject = earlier.subject
        super().__init__(clip, subject.pinned_settings, subject.body, earlier.settled)
        had_old_ground = isinstance(earlier, Revision) and earlier.has_old_ground
        self._is_provisional, self.has_old_ground = is_provisional, keeps_ground and bool(subject.body.legs)
        if not changed.any() and not had_old_ground:
            self.subject = subject
        elif changed.mean() < WIDE_SHARE or is_provisional:
            self.subject = _Edited(
                clip,
                subject.pinned_settings,
                subject.body,
                leverage=_leverage(subject),
                known_blocking=subject.blocking if is_provisional else None,
                known_support=(subject.soles, subject.support) if self.has_old_ground else None,
            )
        known = earlier._earlier if isinstance(earlier, Revision) else {}
        self._earlier: dict[str, _Result] = {
            key: replace(each, changed=each.changed | changed) for key, each in known.items()
        }
        for key, hits in earlier._hits.items():
            failure, causes = earlier._failures.get(key), earlier._causes[key]
            # What a check found on the old ground has to be found again.
            since = changed | (had_old_ground and not CHECKS[key].reads_own_motion)
            self._earlier[key] = _Result(earlier._detected[key], hits, failure, causes, since)

    def _hits_of_cause(self, cause: Check) -> list[Hit]:
        if self._is_provisional and cause.id not in self._hits and cause.id in self._earlier:
            return self._earlier[cause.id].hits
        return super()._hits_of_cause(cause)

    def _detect(self, check: Check, causes: list[Hit]) -> list[Hit]:
        if not (earlier := self._earlier.get(check.id)):
            return super()._detect(check, causes)
        changed = earlier.changed
        if causes != earlier.causes:
            differing = (
                each.span for each in (*causes, *earlier.causes) if each not in causes or each not in earlier.causes
            )
            changed = changed | spans.to_mask(differing, len(changed))
        if not changed.any() or _keeps_verdict(check, earlier, changed):
            if earlier.failure:
                self._failures[check.id] = earlier.failure
            return earlier.detected
        if not earlier.failure and (hits := self._detect_nearby(check, earlier.detected, causes, changed)) is not None:
            return hits
        return super()._detect(check, causes)

    def _detect_nearby(self, check: Check, earlier: list[Hit], causes: list[Hit], changed: Mask) -> list[Hit] | None:
        """None if only the whole clip can tell."""
        subject, count = self.subject, len(changed)
        if math.isinf(check.reach_s) or subject.cycle or subject.blocking.any():
            return None
        reach = subject.motion.samples(check.reach_s)
        zones = _zones(changed, reach, earlier)
        windows = [spans.clipped(spans.widened(zone, 2 * reach), count) for zone in zones]
        if len(windows) > MOST_WINDOWS or sum(map(spans.size, windows)) > MOST_WINDOW_SHARE * count:
            return None
        # A check judges a clip's first and last frames against all of it.
        if zones[0].start == 0 or zones[-1].stop == count:
            return None
        hits = [hit for hit in earlier if not any(spans.shared(hit.span, zone) for zone in zones)]
        for zone, rows in zip(zones, windows, strict=True):
            own = [_shifted(each, -rows.start) for each in causes if spans.shared(each.span, rows)]
            try:
                found = list(check.detect(subject.cached(_part, rows.start, rows.stop), check.limit_for(subject), own))
            except NotApplicable:
                return None
            inner = [hit for each in found if spans.shared((hit := _shifted(each, rows.start)).span, zone)]
            if any(hit.span.start < zone.start or hit.span.stop > zone.stop for hit in inner):
                return None
            hits += [severity.weighed(subject, check, hit) for hit in inner]
        return hits


def _keeps_verdict(check: Check, earlier: _Result, changed: Mask) -> bool:
    if check.is_local_in_time or any(not hit.is_note for hit in earlier.detected):
        return False
    return bool(changed.mean() < WIDE_SHARE and not changed[[0, -1]].any())


def _zones(changed: Mask, reach: int, hits: list[Hit]) -> list[slice]:
    """The stretches whose findings may differ now. Each earlier finding lies wholly inside one, or outside all."""
    near = spans.to_mask((spans.widened(run, reach) for run in spans.runs(changed)), len(changed))
    flagged = spans.to_mask((spans.widened(hit.span, 1) for hit in hits), len(changed))
    zones = spans.to_mask((run for run in spans.runs(near | flagged) if near[run].any()), len(changed))
    return spans.runs(spans.close_gaps(zones, 4 * reach))


def _shifted(hit: Hit, by: int) -> Hit:
    return replace(hit, span=spans.shifted(hit.span, by), worst=hit.worst + by)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Edited(Subject):
    """Takes the estimates that an edit does not change from before it."""

    leverage: LocalMotion
    known_blocking: Mask | None
    known_support: tuple[list[Sole], Support] | None = None

    @cached_property
    def local_motion(self) -> LocalMotion:
        return self.leverage.of(self.motion)

    @cached_property
    def soles(self) -> list[Sole]:
        return self.known_support[0] if self.known_support else super().soles

    @cached_property
    def support(self) -> Support:
        return self.known_support[1] if self.known_support else super().support

    @cached_property
    def blocking(self) -> Mask:
        return super().blocking if self.known_blocking is None else self.known_blocking


class _Part(_Edited):
    """Some seconds of a clip, for a check that reads only the bones' own motion."""

    @cached_property
    def cycle(self) -> Cycle | None:
        return None


def _part(whole: Subject, start: int, stop: int) -> Subject:
    clip, rows = whole.clip, slice(start, stop)
    part = replace(clip, frames=clip.frames[rows], positions=clip.positions[rows], rotations=clip.rotations[rows])
    return _Part(part, whole.settings, whole.body, leverage=_leverage(whole), known_blocking=whole.blocking[rows])


def _leverage(subject: Subject) -> LocalMotion:
    return subject.leverage if isinstance(subject, _Edited) else subject.local_motion
