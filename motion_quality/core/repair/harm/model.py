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
from ...subject import Subject

NEAR_S = 0.25  # a new value is compared with the largest that the same joint had this near
EDGE_S = 0.05  # a difference shows an edit this far outside it
CONTEXT_S = NEAR_S + 2 * EDGE_S  # read on each side of an edit

Kind = Literal["jolt", "slide", "sinking", "hovering", "softened", "distance"]

_SENTENCES: dict[Kind, str] = {
    "jolt": "jolt {bone} by {after:.1f} cm at frame {frame:g}",
    "slide": "slide the planted {bone} by {after:.1f} cm at frame {frame:g}",
    "sinking": "sink {bone} {after:.1f} cm into the ground at frame {frame:g}",
    "hovering": "lift the planted {bone} {after:.1f} cm off the ground at frame {frame:g}",
    "softened": "soften the impact of {bone} at frame {frame:g}",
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

    def described(self, subject: Subject) -> str:
        """Words that complete "It would", such as "jolt Hand by 3.1 cm at frame 12"."""
        bone, frame = subject.clip.skeleton.names[self.bone], round(float(subject.clip.frames[self.worst]), 3)
        return _SENTENCES[self.kind].format(bone=bone, frame=frame, before=self.before, after=self.after)


def worst_first(harms: Iterable[Harm]) -> list[Harm]:
    return sorted(harms, key=lambda each: -each.excess)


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
    after: Clip
    rows: slice
    edited: Mask  # (n,) where the edit can show, so that nothing is blamed on it that lay beside it
    old: Motion
    new: Motion
    defects: Defects

    @classmethod
    def of(cls, before: Subject, after: Clip, span: slice, defects: Defects) -> Change:
        motion = before.motion
        rows = spans.clipped(spans.widened(span, motion.samples(CONTEXT_S, 4)), len(motion))
        edited = spans.to_mask([spans.widened(span, motion.samples(EDGE_S))], len(motion))[rows]
        positions, rotations = motion.from_clip_space(after.positions[rows], after.rotations[rows])
        new = replace(motion, positions=positions, rotations=rotations)
        return cls(before, after, rows, edited, _part(motion, rows), new, defects)

    def since(self, before: Subject, defects: Defects) -> Change:
        """The same new poses, against another earlier state of the clip."""
        return replace(self, before=before, old=_part(before.motion, self.rows), defects=defects)

    @cached_property
    def points(self) -> tuple[list[int], Floats, Floats]:
        """The bones of K points, and their (n, K, 3) places before and after: each joint, and each chain's far end."""
        tree = self.before.body.tree
        joints = sorted({*tree.members, *np.flatnonzero(self.before.clip.skeleton.deforms).tolist()} - {*tree.carriers})
        leaves = [bone for bone in tree.members if not tree.children[bone]]
        tips = self.old.tips[leaves]

        def placed(motion: Motion) -> Floats:
            ends = motion.positions[:, leaves] + quaternion.rotate(motion.rotations[:, leaves], tips)
            return np.concatenate([motion.positions[:, joints], ends], axis=1)

        return joints + leaves, placed(self.old), placed(self.new)

    def over(self, kind: Kind, bones: Sequence[int], old: Floats, new: Floats, allowed: Floats) -> Iterator[Harm]:
        """One harm for each run of samples on which any of the (n, bones) new values passes what is allowed."""
        excess, first = new - allowed, self.rows.start
        for run in spans.runs((excess > 0).any(axis=1) & self.edited):
            row, at = np.unravel_index(np.argmax(excess[run]), excess[run].shape)
            worst = run.start + int(row)
            values = (float(each[worst, at]) for each in (old, new, excess))
            yield Harm(kind, bones[int(at)], spans.shifted(run, first), first + worst, *values)


def _part(motion: Motion, rows: slice) -> Motion:
    return replace(motion, positions=motion.positions[rows], rotations=motion.rotations[rows])
