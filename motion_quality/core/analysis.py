"""Runs the checks on a clip and writes up the report."""

from __future__ import annotations

import logging
from collections.abc import Iterator

import numpy as np

from . import checks
from .checks.base import Check, Hit, NotApplicable, reaches
from .clip import Clip
from .errors import InputError
from .maths import spans
from .maths.arrays import length
from .report import BodyReport, CheckResult, ClipReport, Contact, Finding, FrameRange
from .settings import Settings
from .subject import Subject

log = logging.getLogger(__name__)

CAUSE_MARGIN_S = 0.1  # smoothing spreads a symptom this far beyond its cause
EXPLAINED_SHARE = 0.5  # a symptom lies at least this much within its cause
STEPS_NOTE = "The feet rest at several heights, which are taken for unseen steps or terrain"


class Analysis:
    """One clip's analysis, in steps so that a window can stay responsive between them."""

    def __init__(self, clip: Clip, settings: Settings) -> None:
        self.subject = Subject(clip, settings)
        self._checks = checks.enabled(settings)
        self._hits: dict[str, list[Hit]] = {}
        self._failures: dict[str, CheckResult] = {}

    def steps(self) -> Iterator[float]:
        """Runs the checks, yielding the share done after each."""
        for done, check in enumerate(sorted(self._checks, key=lambda each: len(each.explained_by)), 1):
            self.hits(check)
            yield done / len(self._checks)

    def report(self) -> ClipReport:
        clip = self.subject.clip
        found = {check.id: [self._finding(check, hit) for hit in self.hits(check)] for check in self._checks}
        try:
            body, contacts, notes = self._body(), self._contacts(), self._notes()
        except InputError:
            raise
        except Exception as error:
            log.debug("Working out the body crashed", exc_info=True)
            body, contacts, notes = None, (), (f"The body could not be worked out: {_described(error)}",)
        return ClipReport(
            armature=clip.armature,
            action=clip.action,
            fps=round(clip.fps, 3),
            sample_rate=round(clip.sample_rate, 3),
            frame_start=self._frame(0),
            frame_end=self._frame(-1),
            checks={
                check_id: self._failures.get(check_id, CheckResult(status="found" if findings else "passed"))
                for check_id, findings in found.items()
            },
            contacts=contacts,
            findings=tuple(sorted((f for each in found.values() for f in each), key=_finding_order)),
            body=body,
            notes=(*clip.notes, *notes),
        )

    def hits(self, check: Check) -> list[Hit]:
        """Less those that are another defect's symptom, whether or not that one's check is switched on."""
        if check.id not in self._hits:
            causes = [hit for cause in check.explained_by for hit in self.hits(checks.named(cause))]
            found = self._detected(check, causes)
            self._hits[check.id] = [hit for hit in found if not any(self._explains(cause, hit) for cause in causes)]
        return self._hits[check.id]

    def _limit(self, check: Check) -> float:
        return self.subject.settings.limits.get(check.id, check.limit)

    def _detected(self, check: Check, causes: list[Hit]) -> list[Hit]:
        try:
            return list(check.detect(self.subject, self._limit(check), causes))
        except NotApplicable as reason:
            self._failures[check.id] = CheckResult(status="skipped", reason=str(reason))
        except InputError:
            raise
        except Exception as error:  # one check's bug must not cost the others' findings
            log.debug("The check %s crashed", check.id, exc_info=True)
            self._failures[check.id] = CheckResult(status="crashed", reason=_described(error))
        return []

    def _explains(self, cause: Hit, symptom: Hit) -> bool:
        reach = spans.widened(cause.span, self.subject.motion.samples(CAUSE_MARGIN_S))
        if symptom.value > cause.throw:
            return False
        if spans.shared(reach, symptom.span) < EXPLAINED_SHARE * spans.size(symptom.span):
            return False
        return reaches(self.subject, cause, symptom.bones)

    def _frame(self, sample: int) -> float:
        frame = round(float(self.subject.clip.frames[sample]), 3)
        return int(frame) if frame.is_integer() else frame

    def _range(self, span: slice) -> FrameRange:
        return FrameRange(frame_start=self._frame(span.start), frame_end=self._frame(span.stop - 1))

    def _finding(self, check: Check, hit: Hit) -> Finding:
        skeleton, limit = self.subject.clip.skeleton, self._limit(check)
        return Finding(
            check=check.id,
            severity="error" if hit.value >= check.error_at else "warning",
            bone=None if hit.bone is None else skeleton.names[hit.bone],
            control=skeleton.controls[self.subject.body.tree.members[0] if hit.bone is None else hit.bone],
            frame_start=self._frame(hit.span.start),
            frame_end=self._frame(hit.span.stop - 1),
            frame_worst=self._frame(hit.worst),
            value=round(hit.value, 3),
            limit=limit,
            unit=check.unit,
            message=hit.message,
            bones=tuple(skeleton.names[bone] for bone in hit.bones),
        )

    def _contacts(self) -> tuple[Contact, ...]:
        subject = self.subject
        return tuple(
            Contact(
                bone=subject.clip.skeleton.names[subject.body.legs[contact.foot].foot],
                frame_start=self._frame(contact.span.start),
                frame_end=self._frame(contact.span.stop - 1),
                heel=tuple(map(self._range, contact.heel)),
                toe=tuple(map(self._range, contact.toe)),
            )
            for contact in subject.contacts
        )

    def _body(self) -> BodyReport:
        body, names = self.subject.body, self.subject.clip.skeleton.names
        ground = self.subject.ground if body.legs else None
        return BodyReport(
            up=body.up,
            unit=_significant(body.unit),
            leg_length=_significant(body.leg_length),
            floor=_significant((ground.floor - ground.thickness) / body.scale) if ground else None,
            ground_speed=round(float(length(ground.velocity)) / body.scale * body.unit, 3) if ground else 0.0,
            legs=tuple(names[leg.limb.root] for leg in body.legs),
            feet=tuple(names[leg.foot] for leg in body.legs),
            toes=tuple(names[leg.toe] for leg in body.legs if leg.toe is not None),
            hands=tuple(names[arm.end_bone] for arm in body.arms),
            spine=(names[body.spine[0]], names[body.spine[-1]]),
        )

    def _notes(self) -> tuple[str, ...]:
        if not self.subject.body.legs:
            return ()
        notes = [STEPS_NOTE] if self.subject.ground.has_steps else []
        if speed := self._body().ground_speed:
            notes.append(f"The body stays in place, so its feet are judged against a ground speed of {speed:.2f} m/s")
        return tuple(notes)


def analyze(clip: Clip, settings: Settings) -> ClipReport:
    return Analysis(clip, settings).report()


def _finding_order(finding: Finding) -> tuple[float, str, str]:
    return finding.frame_start, finding.check, finding.bone or ""


def _significant(value: float) -> float:
    return float(np.format_float_positional(value, precision=5, fractional=False))


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
