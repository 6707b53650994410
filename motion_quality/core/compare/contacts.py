"""Carries the reference's contacts and touches over to the candidate."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from ..analysis.run import Analysis
from ..checks import enabled, having, lost_contact
from ..data.errors import InputError
from ..data.expected import Expected, Kind, Rows
from ..data.report import Finding
from ..math import quaternion, signals, spans
from ..math.arrays import Floats, Mask, length
from ..subject import Subject
from ..touch import anchors, hands, touches
from ..touch.touches import Touch
from .alignment import Alignment, align
from .pairing import Pairing, pair

STILL_CM_S = 10.0  # a joint that is slower over the ground holds its place
STILL_S = 0.15  # for at least this long; less is the turn of a roll
MEETING_CM = 9.0  # between two palms; further apart, they may only be near
DECIMALS = 5


def of_reference(reference: Subject, candidate: Subject) -> tuple[Expected, ...]:
    """Returns the contacts that the candidate is expected to have. Raises InputError for unrelated skeletons."""
    pairing = pair(reference, candidate)
    return expected(reference, candidate, pairing, align(reference, candidate, pairing))


def lost(candidate: Analysis, wanted: tuple[Expected, ...]) -> list[Finding]:
    """Returns a finding for each of these contacts that the candidate has lost."""
    check, analysis = lost_contact.CHECK, candidate.expecting(wanted)
    hits = analysis.open_hits(check) if check in enabled(analysis.subject.settings) else []
    if analysis.has_crashed(check):
        raise InputError(f"The contacts could not be compared: {analysis.report(False).checks[check.id].reason}")
    return [analysis.finding(check, hit) for hit in hits]


def is_reported(loss: Finding, introduced: Iterable[Finding]) -> bool:
    """Returns whether another check already warns of what lost this contact."""
    causes = having("grip") if loss.other else having("footing", "placement", "local_motion")
    inherited = having("local_motion")
    return any(
        finding.check in causes
        and finding.severity != "info"
        and finding.frame_start <= loss.frame_end
        and finding.frame_end >= loss.frame_start
        and (
            finding.bone is None or finding.check in inherited or bool({*finding.bones, finding.other} & {*loss.bones})
        )
        for finding in introduced
    )


def expected(
    reference: Subject, candidate: Subject, pairing: Pairing, aligned: Alignment, removed: Iterable[Finding] = ()
) -> tuple[Expected, ...]:
    """Returns the reference's contacts in the candidate's terms.

    `removed` are the reference's defects that the candidate lacks; a plant that one of them spoiled is no loss.
    """
    mended = [finding for finding in removed if finding.check in having("footing") and finding.severity != "info"]
    carrier = _Carrier(reference, candidate, pairing, aligned)
    return (
        *carrier.plants(mended),
        *(contact for touch in touches.find(reference) for contact in carrier.touch(touch)),
    )


class _Carrier:
    def __init__(self, reference: Subject, candidate: Subject, pairing: Pairing, aligned: Alignment) -> None:
        self._reference, self._candidate, self._pairing, self._aligned = reference, candidate, pairing, aligned
        self._rows = aligned.reference.samples.round().astype(int)
        self._frames = np.interp(aligned.candidate.samples, np.arange(len(candidate.motion)), candidate.clip.frames)
        self._columns = {bone: at for at, bone in enumerate(pairing.reference)}

    def _name(self, bone: int) -> str:
        return self._candidate.clip.skeleton.names[self._pairing.candidate[self._columns[bone]]]

    def _common(self, span: slice) -> Mask:
        """Returns where the common times lie within a span of the reference."""
        return spans.to_mask([span], len(self._reference.motion))[self._rows]

    def plants(self, mended: list[Finding]) -> Iterator[Expected]:
        reference, candidate, side = self._reference, self._candidate, self._aligned.reference
        if not reference.body.legs or not candidate.body.legs:
            return
        is_level = not any(subject.ground.has_steps or subject.terrain.is_shaped for subject in (reference, candidate))
        still: dict[int, Mask] = {}
        for contact in (contact for contact in reference.contacts if contact.part in ("foot", "hand")):
            leg = reference.body.legs[contact.limb] if contact.part == "foot" else None
            end = (leg.limb if leg else reference.body.arms[contact.limb]).end_bone
            joints = (leg.toe, leg.foot) if leg else (end,)
            bone = next((joint for joint in joints if joint is not None and joint in self._columns), None)
            if bone is None or end not in self._columns:
                continue
            if bone not in still:
                velocity = reference.motion.velocity(reference.motion.positions[:, bone]) - reference.ground.velocity
                still[bone] = (length(velocity) < STILL_CM_S)[self._rows]
            defects = (finding for finding in mended if finding.bone in (None, reference.clip.skeleton.names[end]))
            if any(spans.shared(reference.clip.span(e.frame_start, e.frame_end), contact.span) for e in defects):
                continue
            least = max(round(STILL_S * self._aligned.rate), 3)
            for run in spans.long_runs(still[bone] & self._common(contact.span), least):
                yield Expected(
                    kind="planted",
                    bone=self._name(bone),
                    frames=tuple(self._frames[run].tolist()),
                    places=_plain(side.positions[run, self._columns[bone]]),
                    rotations=_plain(quaternion.continuous(side.rotations[run, self._columns[end]])),
                    is_level=is_level,
                )

    def touch(self, touch: Touch) -> Iterator[Expected]:
        reference, anchor, hand = self._reference, touch.anchor, touch.hand
        rows = np.flatnonzero(self._common(touch.span))
        if not len(rows) and touch.is_clap and self._rows[0] <= touch.span.start <= self._rows[-1]:
            rows = np.abs(self._rows - touch.span.start).argmin(keepdims=True)
        if not len(rows) or not self._is_hand(hand):
            return
        kind: Kind = "held"
        other, other_bone = anchor.name, anchor.name_of_bone
        if anchor.kind == "body":
            gaps = touches.gaps_to_body(reference, hand, anchor.capsules)[0]
            kind, other, places = "body", self._part(anchor.name), gaps[self._rows[rows], None]
        elif anchor.kind == "hand":
            if anchor.carrier is None or not self._is_hand(anchor.carrier):
                return
            kind, other = "hand", self._name(anchor.carrier)
            places = self._palms(hand)[rows] - self._palms(anchor.carrier)[rows]
            gap = length(anchors.seen_from(reference, hand, anchor, touch.span)).min()
            if not touch.is_grip and gap > MEETING_CM * hands.size_of(reference):
                return
        else:
            seen = anchors.seen_from(reference, hand, anchor, slice(None))
            places = signals.interpolated(self._aligned.reference.samples[rows], np.arange(len(seen)), seen)
            # A prop is as large for a small character as for a tall one.
            places *= (
                self._candidate.body.scale / self._candidate.body.unit * reference.body.unit / reference.body.scale
            )
        frames = tuple(self._frames[rows].tolist())
        yield Expected(
            kind=kind, bone=self._name(hand), other=other, other_bone=other_bone, frames=frames, places=_plain(places)
        )

    def _is_hand(self, bone: int) -> bool:
        wrists = (arm.end_bone for arm in hands.arms_of(self._candidate))
        return bone in self._columns and self._pairing.candidate[self._columns[bone]] in wrists

    def _part(self, name: str) -> str:
        """Returns the candidate's part of the body that has the same place among its parts."""
        parts, others = ([e.name for e in s.cached(touches.parts_of_body)] for s in (self._reference, self._candidate))
        return others[parts.index(name)] if len(parts) == len(others) else name

    def _palms(self, hand: int) -> Floats:
        """Returns the reference's wrist with the candidate's palm on it, since skeletons differ in their palms."""
        at, side = self._columns[hand], self._aligned.reference
        palm = hands.palm_of(self._candidate, self._pairing.candidate[at])
        return side.positions[:, at] + quaternion.rotate(side.rotations[:, at], palm)


def _plain(values: Floats) -> Rows:
    return tuple(map(tuple, values.round(DECIMALS).tolist()))
