"""The poses before and after an edit, and the record of a measure that got worse."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...data.clip import Clip
from ...math import quaternion, spans
from ...math.arrays import Floats, Mask
from ...motion.motion import Motion
from ...posing.pose import LEVER_CM
from ...subject import Subject

NEAR_S = 0.25  # a new value is compared with the largest that the same joint had this near
EDGE_S = 0.05  # a difference shows an edit this far outside it
CONTEXT_S = NEAR_S + 2 * EDGE_S  # read on each side of an edit
MOVED_CM = 0.01  # Blender's own poses differ by less from those worked out from the curves

Kind = Literal[
    "jolt",
    "slide",
    "sinking",
    "hovering",
    "softened",
    "flight",
    "distance",
    "parted",
    "unjoined",
    "opened",
    "shape",
    "unchecked",
]

_SENTENCES: dict[Kind, str] = {
    "jolt": "jolt {bone} by {after:.1f} cm at frame {frame:g}",
    "slide": "slide the planted {bone} by {after:.1f} cm at frame {frame:g}",
    "sinking": "sink {bone} {after:.1f} cm into the ground at frame {frame:g}",
    "hovering": "lift the planted {bone} {after:.1f} cm off the ground at frame {frame:g}",
    "softened": "soften the impact of {bone} at frame {frame:g}",
    "parted": "take {bone} {after:.1f} cm off what it touches at frame {frame:g}",
    "unjoined": "move the pose that '{other}' shares by {after:.1f} cm at frame {frame:g}",
    "opened": "open the loop at the timeline's cut on frame {frame:g}",
    "shape": "add {other} on {bone} at frame {frame:g}",
    "unchecked": "keep {other} from being checked",
    "flight": "take the body {after:.1f} cm off its arc in the air at frame {frame:g}",
    "distance": "move {bone} by {after:.1f} cm at frame {frame:g}, for a defect of {before:.1f} cm",
}


@dataclass(frozen=True)
class Harm:
    """One measure that got worse on one bone. Values are in body-scaled cm."""

    kind: Kind
    bone: int
    span: slice
    worst: int
    before: float
    after: float
    excess: float  # beyond what is allowed
    other: str = ""  # the action that shares a pose, or the finding that was added

    def described(self, subject: Subject) -> str:
        """Words that complete "It would", such as "jolt Hand by 3.1 cm at frame 12"."""
        bone, frame = subject.clip.skeleton.names[self.bone], round(float(subject.clip.frames[self.worst]), 3)
        return _SENTENCES[self.kind].format(
            bone=bone, frame=frame, before=self.before, after=self.after, other=self.other
        )


def worst_first(harms: Iterable[Harm]) -> list[Harm]:
    return sorted(harms, key=lambda harm: -harm.excess)


@dataclass(frozen=True, eq=False)
class Defects:
    """What is known to be wrong with the old poses, so that they are no standard there."""

    unsound: Mask  # (N,) as in a glitch or a freeze: stillness there is no footfall, and a stop no impact
    due: Floats  # (N,) cm of acceleration that sound motion has, and these samples lack, as a floaty landing does

    @classmethod
    def none(cls, count: int) -> Defects:
        return cls(np.zeros(count, bool), np.zeros(count))

    def __or__(self, other: Defects) -> Defects:
        return Defects(self.unsound | other.unsound, np.maximum(self.due, other.due))


@dataclass(frozen=True, eq=False)
class Change:
    """The n samples around an edit, before and after it."""

    before: Subject
    after: Subject  # which works out nothing until it is asked
    span: slice  # where the edit can show; nothing outside it is blamed on the edit
    bones: frozenset[int]  # that it moved
    rows: slice  # the span with its context
    old: Motion
    new: Motion
    defects: Defects

    @classmethod
    def of(cls, before: Subject, after: Clip, span: slice, defects: Defects) -> Change:
        motion = before.motion
        rows = spans.clipped(spans.widened(span, motion.samples(CONTEXT_S, 4)), len(motion))
        new = motion.posed(after.positions[rows], after.rotations[rows])
        shifts = np.abs(after.positions[span] - before.clip.positions[span]).max(axis=(0, 2)) * before.body.scale
        turns = np.abs(after.rotations[span] - before.clip.rotations[span]).max(axis=(0, 2)) * 2 * LEVER_CM
        bones = frozenset(np.flatnonzero(np.maximum(shifts, turns) > MOVED_CM).tolist())
        shown = spans.clipped(spans.widened(span, motion.samples(EDGE_S)), len(motion))
        return cls(before, before.edited(after), shown, bones, rows, motion.part(rows), new, defects)

    def since(self, before: Subject, defects: Defects) -> Change:
        """Returns the same new poses, against another earlier state of the clip."""
        return replace(self, before=before, old=before.motion.part(self.rows), defects=defects)

    def undone(self) -> Change:
        """Returns the same samples and bones, with the poses that they had before the edit."""
        return replace(self, after=self.before, new=self.old)

    @cached_property
    def points(self) -> tuple[list[int], Floats, Floats]:
        """Returns the bones of K points, and their (n, K, 3) places before and after.

        The points are the moved joints and the tips of their chains.
        """
        tree = self.before.body.tree
        deforms, top = self.before.clip.skeleton.deforms, tree.members[0]
        seen = (bone for bone in self.bones if (deforms[bone] or bone in tree.members) and bone not in tree.carriers)
        joints = sorted(seen) or [top]
        leaves = [bone for bone in joints if bone in tree.members and not tree.children[bone]]
        tips = self.old.tips[leaves]

        def placed(motion: Motion) -> Floats:
            ends = motion.positions[:, leaves] + quaternion.rotate(motion.rotations[:, leaves], tips)
            return np.concatenate([motion.positions[:, joints], ends], axis=1)

        return joints + leaves, placed(self.old), placed(self.new)

    def over(self, kind: Kind, bones: Sequence[int], old: Floats, new: Floats, allowed: Floats) -> Iterator[Harm]:
        """Yields one harm for each run of samples on which any of the (n, bones) new values exceeds the allowed one."""
        excess, first = new - allowed, self.rows.start
        is_edited = spans.to_mask([spans.shifted(self.span, -first)], len(excess))
        for run in spans.runs((excess > 0).any(axis=1) & is_edited):
            row, at = np.unravel_index(np.argmax(excess[run]), excess[run].shape)
            worst = run.start + int(row)
            before, after, beyond = (float(values[worst, at]) for values in (old, new, excess))
            yield Harm(kind, bones[int(at)], spans.shifted(run, first), first + worst, before, after, beyond)
