"""Puts clips that share poses on the floor. Moved alone, each would part from the others, so they all move alike."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ..analysis.run import Analysis
from ..checks import enabled, ground_penetration
from ..checks import floor_offset as offset_check
from ..data.hit import Hit
from ..data.report import Repair
from ..fixes import lift_to_ground, move_to_floor
from ..fixes.base import Request, Tuning
from ..math import spans
from ..math.arrays import Floats
from ..measures import joins
from ..measures.height import floor_offset, trunk_depths
from ..subject import Subject
from .options import FixOptions
from .session import Session
from .steps import Steps

Node = TypeVar("Node", bound=Hashable)
Changes = Mapping[int, Floats]  # (6,) by bone, as in `Pose.changes`
End = tuple[int, bool]  # a place in the list of clips, and whether this is that clip's last pose


@dataclass(frozen=True)
class Sunken:
    """A shared pose that is under the ground."""

    join: joins.Join
    hit: Hit
    changes: Changes  # that lift it
    is_due: bool  # False if this clip alone leaves it open whether the floor bears the body


@dataclass(frozen=True)
class Standing:
    """What the plan needs to know of a clip once Fix All is through with it."""

    armature: str
    action: str
    joined: frozenset[str]  # the actions that it leads into or out of
    height: float | None  # cm above its floor; None if it stands on nothing
    is_due: bool  # whether Fix All dropped the move that would put it there
    sunken: Mapping[bool, Sunken]  # that Fix All could not lift, by whether it is the last pose

    @classmethod
    def of(cls, analysis: Analysis, repairs: Sequence[Repair]) -> Standing:
        subject, left = analysis.subject, {repair.fix for repair in repairs if repair.status != "applied"}
        joined = frozenset(action for join in subject.cached(joins.find) for action in join.actions)
        stands = joined and subject.body.legs and subject.ground.floor.is_firm and not subject.is_off_the_floor
        height = floor_offset(subject)[0] if stands else None
        is_due = bool(stands and move_to_floor.FIX.id in left and floor_offset(subject)[1])
        sunken = dict(_sunken(analysis, lift_to_ground.FIX.id in left))
        return cls(subject.clip.armature, subject.clip.action, joined, height, is_due, sunken)


def _sunken(analysis: Analysis, was_tried: bool) -> Iterator[tuple[bool, Sunken]]:
    subject, check = analysis.subject, ground_penetration.CHECK
    for join in subject.cached(joins.find) if check in enabled(subject.settings) else ():
        hit = next((hit for hit in analysis.open_hits(check) if hit.span.start <= join.sample < hit.span.stop), None)
        if hit and not hit.is_note and (was_tried if hit.is_fixable else _lies_on_floor(subject, join.sample)):
            yield join.is_last, Sunken(join, hit, lift_to_ground.changes_at(subject, hit, join.sample), hit.is_fixable)


def _lies_on_floor(subject: Subject, sample: int) -> bool:
    """Returns whether only the trunk's skin is under the floor. A swimmer's spine is too, and a driver's legs alone."""
    spine = subject.motion.positions[sample, list(subject.body.spine), 2]
    return bool(trunk_depths(subject)[sample] > 0 and spine.min() > subject.ground.floor.surface)


@dataclass(frozen=True)
class Shift:
    """Moves whole clips."""

    members: tuple[int, ...]  # places in the list of clips
    height: float  # cm by which they all stand too high

    def steps(self, session: Session) -> Steps[list[Repair]]:
        """Moves one of the members. Raises CannotFix."""
        subject = session.analysis.subject
        pose = move_to_floor.lowered(subject, self.height)
        pose.remark += f", {_like(self.members)}"
        fix = replace(move_to_floor.FIX, plan=lambda *_: pose, is_comparable=False, keeps_touches=False)
        hit = Hit(None, slice(0, len(subject.motion)), 0, abs(self.height), "", subject.body.tree.members[:1])
        return [(yield from session.fixing(fix, offset_check.CHECK, Request(hit, Tuning())))]


@dataclass(frozen=True)
class Lift:
    """Lifts the findings that reach some shared poses, and changes each of those poses alike wherever it is."""

    members: tuple[int, ...]
    requests: Mapping[str, Request]  # by action

    def steps(self, session: Session) -> Steps[list[Repair]]:
        """Lifts one of the members, even if that does harm. Raises CannotFix."""
        request = self.requests[session.analysis.subject.clip.action]
        repair = yield from session.fixing(lift_to_ground.FIX, ground_penetration.CHECK, request)
        return [replace(repair, message=f"{repair.message}; {_like(self.members)}")]


def _like(members: Sequence[int]) -> str:
    return f"like the {len(members) - 1} more with which it shares poses"


def planned(clips: Sequence[Standing | None], options: FixOptions) -> list[Shift | Lift]:
    """Returns the moves of the groups of joined clips that are listed whole. No clip is in two of them.

    A move is to be made only if it `is_sound` for all of its members.
    """
    strength = min(options.strength, 1)
    listed = {at: clip for at, clip in enumerate(clips) if clip and strength and options.frames is None}
    shifts = list(_shifts(listed, strength))
    others = {at: clip for at, clip in listed.items() if not any(at in shift.members for shift in shifts)}
    return [*shifts, *_lifts(others, strength)]


def is_sound(moved: Iterable[Repair]) -> bool:
    return not any(repair.harmful for repair in moved)


def _shifts(clips: Mapping[int, Standing], strength: float) -> Iterator[Shift]:
    """Yields those that bring all of their members nearer to the floor."""
    places = {(clip.armature, clip.action): at for at, clip in clips.items()}
    for group in _groups(clips, lambda at: (places.get((clips[at].armature, name)) for name in clips[at].joined)):
        if any(clips[at].is_due for at in group):
            heights = np.array([clips[at].height for at in group if clips[at].height is not None])
            height = float(np.median(heights))
            if (np.abs(heights - height) < np.abs(heights) / 2).all():
                yield Shift(tuple(sorted(group)), strength * height)


def _lifts(clips: Mapping[int, Standing], strength: float) -> Iterator[Lift]:
    places = {(clip.armature, clip.action): at for at, clip in clips.items()}
    ends = {(at, is_last): sunken for at, clip in clips.items() for is_last, sunken in clip.sunken.items()}

    def joined(end: End) -> list[End]:
        """Returns the ends that are this pose too. A clip of one pose has it at both."""
        (at, is_last), join = end, ends[end].join
        twins = [(at, side) for side, other in clips[at].sunken.items() if other.join.sample == join.sample]
        return [*twins, *((places.get((clips[at].armature, name), -1), not is_last) for name in join.actions)]

    poses = _groups(ends, joined)
    changes = {end: ends[min(pose)].changes for pose in poses for end in pose}
    # A clip is lifted once, so one with two sunken ends ties their poses together.
    for group in _groups(ends, lambda end: [*joined(end), *(other for other in ends if other[0] == end[0])]):
        members, requests = sorted({at for at, _ in group}), {}
        for at in members:
            sunken = clips[at].sunken
            hits = [end.hit for end in sunken.values()]
            bones = tuple(dict.fromkeys(bone for hit in hits for bone in hit.bones))
            hit = replace(max(hits, key=lambda hit: hit.value), span=spans.hull(hit.span for hit in hits), bones=bones)
            wanted = {end.join.sample: changes[at, is_last] for is_last, end in sunken.items()}
            requests[clips[at].action] = Request(hit, Tuning(strength=strength, is_exact=True), ends=wanted)
        if any(ends[end].is_due for end in group):
            yield Lift(tuple(members), requests)


def _groups(nodes: Mapping[Node, object], neighbors: Callable[[Node], Iterable[Node | None]]) -> list[set[Node]]:
    """Returns the sets of nodes that hang together, but none that has a neighbor which is no node."""
    groups: list[set[Node]] = []
    seen: set[Node] = set()
    for first in (node for node in nodes if node not in seen):
        group, is_whole, waiting = {first}, True, [first]
        while waiting:
            for other in neighbors(waiting.pop()):
                if other is None or other not in nodes:
                    is_whole = False
                elif other not in group:
                    group.add(other)
                    waiting.append(other)
        if is_whole and group.isdisjoint(seen):
            groups.append(group)
        seen |= group
    return groups


def merged(repairs: Sequence[Repair], moved: Sequence[Repair]) -> tuple[Repair, ...]:
    """Returns a clip's repairs with the group's move in place of its own failed ones."""

    def is_replaced(repair: Repair) -> bool:
        alike = (move for move in moved if move.fix == repair.fix and repair.status != "applied")
        return any(move.frame_start <= repair.frame_end and repair.frame_start <= move.frame_end for move in alike)

    kept = (*(repair for repair in repairs if not is_replaced(repair)), *moved)
    return tuple(sorted(kept, key=lambda repair: repair.status != "applied"))
