"""Move to Floor for clips that share poses. Moved alone, each would part from the others, so they all move alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..checks import floor_offset as check
from ..data.hit import Hit
from ..data.report import Repair
from ..fixes import move_to_floor
from ..fixes.base import Request, Tuning
from ..measures import joins
from ..measures.height import floor_offset
from ..subject import Subject
from .session import Session
from .steps import Steps


@dataclass(frozen=True)
class Standing:
    """What the plan needs to know of a clip once Fix All is through with it."""

    armature: str
    action: str
    joined: frozenset[str]  # the actions that it leads into or out of
    height: float | None  # cm above its floor; None if it stands on nothing
    is_due: bool  # whether Fix All dropped the move that would put it there

    @classmethod
    def of(cls, subject: Subject, repairs: Sequence[Repair]) -> Standing:
        joined = frozenset(action for join in subject.cached(joins.find) for action in join.actions)
        stands = joined and subject.body.legs and subject.ground.floor.is_firm and not subject.is_off_the_floor
        height = floor_offset(subject)[0] if stands else None
        is_due = bool(stands and any(map(_is_dropped_move, repairs)) and floor_offset(subject)[1])
        return cls(subject.clip.armature, subject.clip.action, joined, height, is_due)


@dataclass(frozen=True)
class Shift:
    members: tuple[int, ...]  # places in the list of clips
    height: float  # cm by which they all stand too high

    def steps(self, session: Session) -> Steps[list[Repair]]:
        """Moves one of the members. Raises CannotFix."""
        subject = session.analysis.subject
        pose = move_to_floor.lowered(subject, self.height)
        pose.remark += f", like the {len(self.members) - 1} more with which it shares poses"
        fix = replace(move_to_floor.FIX, plan=lambda *_: pose, is_comparable=False, keeps_touches=False)
        hit = Hit(None, slice(0, len(subject.motion)), 0, abs(self.height), "", subject.body.tree.members[:1])
        return [(yield from session.fixing(fix, check.CHECK, Request(hit, Tuning())))]


def planned(clips: Sequence[Standing | None], strength: float) -> list[Shift]:
    """Returns a shift for each group of joined clips that is listed whole, if it brings all nearer to the floor."""
    places = {(clip.armature, clip.action): at for at, clip in enumerate(clips) if clip}
    shifts = list[Shift]()
    for first, clip in enumerate(clips):
        if not clip or not clip.is_due or any(first in shift.members for shift in shifts):
            continue
        group = {first: clip}
        while others := {places.get((clip.armature, name)) for m in group.values() for name in m.joined} - set(group):
            if None in others:
                break
            group |= {at: member for at, member in enumerate(clips) if member and at in others}
        heights = np.array([member.height for member in group.values() if member.height is not None])
        height = float(np.median(heights))
        if not others and strength and (np.abs(heights - height) < np.abs(heights) / 2).all():
            shifts.append(Shift(tuple(sorted(group)), min(strength, 1) * height))
    return shifts


def merged(repairs: Sequence[Repair], moved: Sequence[Repair]) -> tuple[Repair, ...]:
    """Returns a clip's repairs with the shift in place of its own dropped move."""
    kept = (*(repair for repair in repairs if not _is_dropped_move(repair)), *moved)
    return tuple(sorted(kept, key=lambda repair: repair.status != "applied"))


def _is_dropped_move(repair: Repair) -> bool:
    return repair.fix == move_to_floor.FIX.id and repair.status == "dropped"
