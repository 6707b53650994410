"""How deep this character and its partners are in each other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy import capsules, overlaps
from ..anatomy.capsules import Line, PartnerCapsule
from ..anatomy.overlaps import Pair
from ..body.limbs import Limb
from ..config.settings import Settings
from ..math.arrays import Floats, length
from ..subject import Subject, cached
from . import partners


@dataclass(frozen=True, eq=False)
class Overlap:
    """One part of this character and one of a partner, which touch at some time."""

    bone: int
    limb: Limb | None  # None for the trunk and the head
    radius: float
    line: Line
    other: PartnerCapsule
    depths: Floats  # (N,) cm; zero while they are apart


@cached
def find(subject: Subject) -> list[Overlap]:
    if not (others := partners.find(subject)):
        return []
    parts = partners.parts_of(subject)
    balls, found = [_ball(line, radius) for _, _, radius, line in parts], []
    for span, other in ((partner.span, each) for partner in others for each in partner.capsules):
        theirs = other.line_at(subject.clip.frames)
        middle, reach = _ball(theirs, other.radius)
        for (bone, limb, radius, line), (own_middle, own_reach) in zip(parts, balls, strict=True):
            if not _is_tested(subject, limb, other):
                continue
            rows = span.start + np.flatnonzero((length(own_middle - middle) < own_reach + reach)[span])
            points = capsules.nearest((line[0][rows], line[1][rows]), (theirs[0][rows], theirs[1][rows]))
            if ((inside := radius + other.radius - length(np.subtract(*points))) > 0).any():
                depths = np.zeros(len(subject.motion))
                depths[rows] = np.maximum(inside, 0)
                found.append(Overlap(bone, limb, radius, line, other, depths))
    return found


def confirmed(subject: Subject, overlap: Overlap, span: slice) -> Floats:
    """Returns the depths of an overlap as the two skins have them, or else as the capsules do."""
    other = subject.cached(_subject_of, overlap.other.name)
    if not (overlaps.is_skinned(subject) and overlaps.is_skinned(other)):
        return overlap.depths[span]
    bone = other.clip.skeleton.names.index(overlap.other.bone)
    other_limb = next((limb for limb in other.body.limbs if bone in limb.bones), None)
    return overlaps.between(subject, overlap.limb, other, other_limb, subject.clip.frames[span])


def _subject_of(subject: Subject, name: str) -> Subject:
    return Subject(next(clip for clip in subject.clip.partners if clip.armature == name), Settings())


def pairs_of(subject: Subject, limb: Limb) -> list[Pair]:
    """The limb's capsules, each against all that it must keep out of."""
    own = [each for each in subject.cached(capsules.of_body) if each.limb == limb]
    others = [each for partner in partners.find(subject) for each in partner.capsules]
    return [Pair(mover, other) for mover in own for other in others if _is_tested(subject, limb, other)]


def _is_tested(subject: Subject, limb: Limb | None, other: PartnerCapsule) -> bool:
    """An arm is judged only against a trunk or a head: arms link, and are thinner than capsules are exact."""
    if limb in subject.body.arms:
        return other.kind == "trunk"
    return limb is None or other.kind != "arm"


def _ball(line: Line, radius: float) -> tuple[Floats, float]:
    """The (N, 3) middle and the radius of a ball around the capsule."""
    return (line[0] + line[1]) / 2, float(length(line[1] - line[0]).max()) / 2 + radius
