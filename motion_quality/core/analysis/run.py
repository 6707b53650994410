"""Runs the checks on a clip and writes up the report."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks, fixes
from ..anatomy import overlaps, solids
from ..body import signature
from ..checks.base import Check, Hit, NotApplicable, is_seen, reaches
from ..config.profiles import MOCAP
from ..config.settings import Settings
from ..data.clip import Clip
from ..data.errors import InputError
from ..data.expected import Expected
from ..data.report import (
    BodyReport,
    CheckResult,
    ClipReport,
    Contact,
    Finding,
    FrameRange,
    Grip,
    Measurements,
    finding_order,
    plain_frame,
)
from ..math import spans
from ..math.arrays import length
from ..measures import footsteps
from ..measures.height import hovering_feet
from ..metrics import own as own_metrics
from ..subject import Fitted, Subject
from ..touch import grips, partners
from . import matching, plainest, severity

log = logging.getLogger(__name__)

CAUSE_MARGIN_S = 0.1  # smoothing spreads a symptom this far beyond its cause
EXPLAINED_SHARE = 0.5  # a symptom lies at least this much within its cause
CENTIMETERS = {"cm": 1.0, "mm": 0.1}
STEPS_NOTE = "The feet rest at several heights, which are taken for unseen steps or terrain"
RIDING_NOTE = "The character rides on what carries its armature, so its feet are judged against that"
IN_PLACE_NOTE = "The body stays in place, so its feet are judged against a ground speed of"
FOOTING_NOTES = {
    "air": "It plays in the air, so its height and its feet are not judged",
    "carried": "Something carries the body, so its height and its feet are not judged",
    "stairs": "It plays on stairs, so each foot stands on the level that it comes to rest on",
    "in_place": "It plays in place, so its planted feet may move together",
}


class Analysis:
    """One clip's analysis, in steps so that a window can stay responsive between them."""

    def __init__(self, clip: Clip, settings: Settings, fitted: Fitted | None = None) -> None:
        self.subject = Subject(clip, settings, fitted)
        self._checks = checks.enabled(settings)
        self._detected: dict[str, list[Hit]] = {}
        self._hits: dict[str, list[Hit]] = {}
        self._failures: dict[str, CheckResult] = {}

    def updated(self, clip: Clip) -> Analysis:
        """Returns the analysis of the clip after an edit. Like any other, it runs a check when first asked for it."""
        return Analysis(replace(clip, expected=self.subject.clip.expected), self.subject.settings, self.subject.fitted)

    def expecting(self, contacts: tuple[Expected, ...]) -> Analysis:
        """Returns an analysis of the same clip, which should have these contacts. It shares the body and the ground."""
        analysis = self.updated(self.subject.clip)
        analysis.subject = self.subject.expecting(contacts)
        return analysis

    def steps(self) -> Iterator[float]:
        """Runs the checks, yielding the share done after each."""
        for done, check in enumerate(sorted(self._checks, key=lambda each: len(each.explained_by)), 1):
            self.hits(check)
            yield done / len(self._checks)

    @property
    def is_complete(self) -> bool:
        return all(check.id in self._hits for check in self._checks)

    def report(self, is_measured: bool = True) -> ClipReport:
        clip = self.subject.clip
        listed, unlisted = plainest.listed(self.subject, {check.id: self.open_hits(check) for check in self._checks})
        found = self._findings(listed)
        ignored = [
            replace(self.finding(check, hit), reason=self._reason_to_ignore(check, hit))
            for check in self._checks
            for hit in self.hits(check)
            if self._is_ignored(check, hit)
        ]
        try:
            body, contacts, notes = self._body(), self._contacts(), self._notes()
            steps = footsteps.find(self.subject)
            profile, game_share = self.subject.profile.id, self.subject.profile.game_share
        except InputError:
            raise
        except Exception as error:
            log.debug("Working out the body crashed", exc_info=True)
            profile, game_share = self.subject.settings.profile or MOCAP.id, None
            steps = ()
            body, contacts, notes = None, (), (f"The body could not be worked out: {_described(error)}",)
        try:
            measurements = self.measurements() if body and is_measured else None
        except Exception as error:
            log.debug("Measuring crashed", exc_info=True)
            measurements, notes = None, (*notes, f"The measurements could not be taken: {_described(error)}")
        try:
            held, notes = (self._grips(), (*notes, *self._touch_notes())) if body else ((), notes)
        except Exception as error:
            log.debug("Finding the grips crashed", exc_info=True)
            held, notes = (), (*notes, f"The grips could not be worked out: {_described(error)}")
        return ClipReport(
            armature=clip.armature,
            action=clip.action,
            fps=round(clip.fps, 3),
            sample_rate=round(clip.sample_rate, 3),
            frame_start=self.frame(0),
            frame_end=self.frame(-1),
            checks={
                check_id: self._failures.get(check_id, CheckResult(status="found" if findings else "passed"))
                for check_id, findings in found.items()
            },
            contacts=contacts,
            grips=held,
            footsteps=steps,
            findings=tuple(sorted((f for each in found.values() for f in each), key=finding_order)),
            body=body,
            notes=(*clip.notes, *notes, *unlisted),
            profile=profile,
            game_share=game_share,
            ignored=tuple(sorted(ignored, key=finding_order)),
            measurements=measurements,
        )

    def measurements(self) -> Measurements:
        return own_metrics.measure(self.subject, self._range)

    def hits(self, check: Check) -> list[Hit]:
        """The check's hits, without those that another check explains, whether or not that one is switched on."""
        if check.id not in self._hits:
            causes = [hit for cause in check.explained_by for hit in self._hits_of_cause(checks.named(cause))]
            if check.id not in self._detected:
                self._detected[check.id] = self._detect(check, causes)
            found = self._detected[check.id]
            self._hits[check.id] = [
                hit for hit in found if not any(self._explains(cause, check, hit) for cause in causes)
            ]
        return self._hits[check.id]

    def open_hits(self, check: Check) -> list[Hit]:
        """The check's hits that the user has not ignored."""
        return [hit for hit in self.hits(check) if not self._is_ignored(check, hit)]

    def detected(self, check: Check) -> list[Hit]:
        """The check's hits, including those that another check explains."""
        self.hits(check)
        return self._detected[check.id]

    def suspected(self, check: Check) -> list[Hit]:
        """The same for a check that does not read its causes, without the cost of finding those."""
        if check.id not in self._detected:
            self._detected[check.id] = self._detect(check, [])
        return self._detected[check.id]

    def failure(self, check: Check) -> CheckResult | None:
        """Why a check that was run has no result."""
        return self._failures.get(check.id)

    def has_run(self, check: Check) -> bool:
        self.hits(check)
        return check.id not in self._failures

    def has_crashed(self, check: Check) -> bool:
        self.hits(check)
        return check.id in self._failures and self._failures[check.id].status == "crashed"

    def place(self, check: Check, hit: Hit) -> dict[str, Any]:
        """The fields that say what and where a finding is."""
        bone = None if hit.bone is None else self.subject.clip.skeleton.names[hit.bone]
        return {"check": check.id, "bone": bone, **vars(self._range(hit.span))}

    def _findings(self, hits: dict[str, list[Hit]]) -> dict[str, list[Finding]]:
        """The open findings by check, each symptom with the id of the cause that leads it."""
        leaders = [hit for own in hits.values() for hit in own if hit.cause]
        return {
            check.id: [
                replace(self.finding(check, hit), symptom_of=self._cause_among(leaders, check, hit))
                for hit in hits[check.id]
            ]
            for check in self._checks
        }

    def is_blocked(self, check: Check, hit: Hit) -> bool:
        """Whether it is the symptom of a cause that has to be corrected first, whether or not that check is on."""
        named = (
            each for each in checks.CHECKS.values() if any(check.id in cause.checks for cause in each.blocking_causes)
        )
        leaders = (own for each in named for own in self.hits(each) if own.cause in each.blocking_causes)
        return bool(self._cause_among(leaders, check, hit))

    def _cause_among(self, leaders: Iterable[Hit], check: Check, hit: Hit) -> str | None:
        for leader in leaders:
            if not leader.cause or hit.cause or check.id not in leader.cause.checks:
                continue
            # A note must not fold a warning away.
            if (hit.is_note or not leader.is_note) and self._explains(leader, check, hit):
                return leader.cause.id
        return None

    def _is_ignored(self, check: Check, hit: Hit) -> bool:
        """Ignoring a cause ignores its symptoms."""
        return matching.is_ignored(self.subject, check, hit) or bool(
            self._cause_among((cause for _, cause in self._ignored_causes), check, hit)
        )

    def _reason_to_ignore(self, check: Check, hit: Hit) -> str | None:
        """The hit's own reason, or else that of its ignored cause."""
        causes = (each for each in self._ignored_causes if self._cause_among([each[1]], check, hit))
        reasons = (matching.reason_to_ignore(self.subject, *each) for each in ((check, hit), *causes))
        return next(filter(None, reasons), None)

    @cached_property
    def _ignored_causes(self) -> list[tuple[Check, Hit]]:
        subject = self.subject
        named = {mark.check for mark in subject.clip.marks} | {each["check"] for each in subject.settings.ignore or ()}
        return [
            (check, hit)
            for check in self._checks
            if check.id in named
            for hit in self.hits(check)
            if hit.cause and matching.is_ignored(subject, check, hit)
        ]

    def _hits_of_cause(self, cause: Check) -> list[Hit]:
        # A jump disturbs other checks even if it is itself a symptom, as that out of a calibration pose is.
        own = self.hits(cause)
        return own + [hit for hit in self._detected[cause.id] if hit.is_sudden and hit not in own]

    def _detect(self, check: Check, causes: list[Hit]) -> list[Hit]:
        try:
            hits = check.detect(self.subject, check.limit_for(self.subject), causes)
            return [severity.weighed(self.subject, check, hit) for hit in hits if is_seen(self.subject, check, hit)]
        except NotApplicable as reason:
            self._failures[check.id] = CheckResult(
                status="skipped", reason=str(reason), required=check.id in (self.subject.settings.require or ())
            )
        except InputError:
            raise
        except Exception as error:  # one check's bug must not cost the others' findings
            log.debug("The check %s crashed", check.id, exc_info=True)
            self._failures[check.id] = CheckResult(status="crashed", reason=_described(error))
        return []

    def _explains(self, cause: Hit, check: Check, symptom: Hit) -> bool:
        reach = spans.widened(cause.span, self.subject.motion.samples(CAUSE_MARGIN_S))
        # An angle or a time has no centimeters to compare.
        if not cause.max_effect_cm or symptom.value * CENTIMETERS.get(check.unit, 0) > cause.max_effect_cm:
            return False
        if spans.shared(reach, symptom.span) < EXPLAINED_SHARE * spans.size(symptom.span):
            return False
        return reaches(self.subject, cause, symptom.bones)

    def frame(self, sample: int) -> float:
        return plain_frame(round(float(self.subject.clip.frames[sample]), 3))

    def _range(self, span: slice) -> FrameRange:
        return FrameRange(frame_start=self.frame(span.start), frame_end=self.frame(span.stop - 1))

    def finding(self, check: Check, hit: Hit) -> Finding:
        skeleton, limit = self.subject.clip.skeleton, hit.limit or check.limit_for(self.subject)
        bone = self.subject.body.tree.members[0] if hit.bone is None else hit.bone
        return Finding(
            **self.place(check, hit),
            severity=severity.of(self.subject, check, hit),
            control=skeleton.names[bone if hit.control is None else hit.control],
            frame_worst=self.frame(hit.worst),
            value=round(hit.value, 3),
            limit=limit,
            unit=check.unit,
            message=hit.message,
            fixes=tuple(fix.id for fix in fixes.offered(self.subject, check.id, hit)),
            tools=hit.tools,
            answers=hit.answers,
            bones=tuple(skeleton.names[bone] for bone in hit.bones),
            confidence=math.floor(100 * hit.confidence + 1e-6) / 100,
            cause=hit.cause.id if hit.cause else None,
            other=hit.other,
            other_bone=hit.other_bone,
        )

    def _contacts(self) -> tuple[Contact, ...]:
        return tuple(
            Contact(
                bone=self.subject.clip.skeleton.names[contact.bone],
                **vars(self._range(contact.span)),
                heel=tuple(map(self._range, contact.heel)),
                toe=tuple(map(self._range, contact.toe)),
                confidence=round(contact.confidence, 2),
            )
            for contact in self.subject.contacts
        )

    def _grips(self) -> tuple[Grip, ...]:
        return tuple(
            Grip(
                bone=self.subject.clip.skeleton.names[grip.hand],
                other=grip.anchor.name,
                other_bone=grip.anchor.name_of_bone,
                **vars(self._range(grip.span)),
            )
            for grip in grips.find(self.subject)
        )

    def _touch_notes(self) -> Iterator[str]:
        for name in partners.doubles(self.subject):
            yield f"'{name}' stands inside this character, so it is taken for another version of it, not for a partner"
        for name in overlaps.surrounding(self.subject):
            yield f"The character starts inside '{name}', so that is not taken for an obstacle"
        if spare := solids.spare_things(self.subject):
            yield f"One hand holds several things in one place, so these were not checked: {', '.join(spare)}"
        for name in grips.unknown_marks(self.subject):
            yield f"A marked grip was not checked, since '{name}' is not there to hold"

    def _body(self) -> BodyReport:
        body, names = self.subject.body, self.subject.clip.skeleton.names
        ground = self.subject.ground if self.subject.has_floor else None
        return BodyReport(
            up=body.up,
            unit=_significant(body.unit),
            leg_length=_significant(body.leg_length),
            floor=_significant((ground.floor.level - ground.floor.thickness) / body.scale) if ground else None,
            ground_speed=round(float(length(ground.velocity)) / body.scale * body.unit, 3) if ground else 0.0,
            legs=tuple(names[leg.limb.root] for leg in body.legs),
            feet=tuple(names[leg.foot] for leg in body.legs),
            toes=tuple(names[leg.toe] for leg in body.legs if leg.toe is not None),
            hands=tuple(names[arm.end_bone] for arm in body.arms),
            spine=(names[body.spine[0]], names[body.spine[-1]]),
            ground=self.subject.terrain.meshes,
            is_skinned=any(sole.is_skinned for sole in self.subject.soles),
            skeleton=signature.skeleton_of(self.subject.clip.skeleton),
            rest_pose=signature.rest_pose_of(self.subject.clip.skeleton, body),
        )

    def _notes(self) -> tuple[str, ...]:
        if not self.subject.has_floor:
            return ()
        notes = [STEPS_NOTE] if self.subject.ground.has_steps and not self.subject.answer else []
        if self.subject.terrain.is_ridden:
            notes.append(RIDING_NOTE)
        if note := FOOTING_NOTES.get(self.subject.footing):
            notes.append(note if self.subject.answer else f"{note}; set its footing to 'floor' if that is wrong")
        floor = self.subject.character_floor
        if floor and not floor.is_modeled and floor.surface == self.subject.ground.floor.surface:
            notes.append("The floor is where the character's actions stand, which is not where its rest pose does")
        for bone, gap in hovering_feet(self.subject):
            name = self.subject.clip.skeleton.names[bone]
            notes.append(f"{name} stays about {gap:.0f} cm above the ground; if it should stand, mark it as planted")
        if speed := self._body().ground_speed:
            notes.append(f"{IN_PLACE_NOTE} {speed:.2f} m/s")
        return tuple(notes)


def analyze(clip: Clip, settings: Settings) -> ClipReport:
    return Analysis(clip, settings).report()


def _significant(value: float) -> float:
    return float(np.format_float_positional(value, precision=5, fractional=False))


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
