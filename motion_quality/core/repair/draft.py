"""A working copy of a clip, to which fixes are applied and from which they can be taken back."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

from ..data.clip import Clip
from ..data.curves.model import Fault
from ..fixes.base import CannotFix
from ..math import rigid, spans
from ..math.arrays import Mask
from ..posing.pose import Goals
from .steps import Steps


class Draft(Protocol):
    def clip(self) -> Clip:
        """Returns a copy of the clip as it plays now."""

    def applying(self, goals: Goals, reach: float) -> Steps[Mask]:
        """Returns the samples that changed. `reach` is a leg's length.

        If it raises CannotFix, or is closed before its end, it changes nothing.
        """

    def undo(self) -> None:
        """Takes back the last goals that are still applied."""

    @property
    def is_hand_keyed(self) -> bool:
        """Whether the last goals changed hand-keyed curves, so that `Goals.own_keys` makes a difference."""


class ArrayDraft:
    """The draft of a skeleton that nothing but its own channels moves, as in an exported file."""

    is_hand_keyed = False

    def __init__(self, clip: Clip) -> None:
        self._clip = clip.copy()
        self._earlier: list[tuple[Goals, tuple[Fault, ...]]] = []

    def clip(self) -> Clip:
        mends = (fault for goals, _ in self._earlier for fault in goals.mends)
        return self._clip.copy().keyed({(fault.bone, fault.channel) for fault in mends if fault.kind == "unkeyed"})

    def applying(self, goals: Goals, reach: float) -> Steps[Mask]:
        yield 0.0
        if goals.cure:
            raise CannotFix("This fix keys the controls of a rig in a scene")
        skeleton = self._clip.skeleton
        before = self._clip.positions[goals.span], self._clip.rotations[goals.span]
        if skeleton.unturnable or skeleton.unshiftable:
            changes = rigid.own_changes(skeleton.parents, before, goals.over(*before))
            for bone, (turns, shifts) in rigid.changed(changes, before[0], reach).items():
                if (turns and bone in skeleton.unturnable) or (shifts and bone in skeleton.unshiftable):
                    raise CannotFix(f"The file lacks the channels that would move '{skeleton.names[bone]}'")
        self._earlier.append((self._swap(goals), self._clip.faults))
        # The file's writer mends the faults that are removed here. A keyed scale stays; the goals undo its effect.
        mended = [fault for fault in goals.mends if fault.kind != "rescaled"]
        left = tuple(fault for fault in self._clip.faults if not any(map(fault.goes_with, mended)))
        self._clip = replace(self._clip, faults=left)
        return spans.to_mask([goals.span], len(self._clip.frames))

    def undo(self) -> None:
        goals, faults = self._earlier.pop()
        self._swap(goals)
        self._clip = replace(self._clip, faults=faults)

    def _swap(self, goals: Goals) -> Goals:
        positions, rotations, cells = self._clip.positions, self._clip.rotations, (goals.span, list(goals.bones))
        earlier = replace(goals, positions=positions[cells], rotations=rotations[cells])
        positions[cells], rotations[cells] = goals.positions, goals.rotations
        return earlier
