"""A stretch of the motion that a fix poses anew, and the goals that come of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..data.clip import Clip
from ..data.cures import Cure
from ..data.curves.model import Fault
from ..math import kinematics, quaternion, signals, spans
from ..math.arrays import Floats, length, unit
from ..math.rigid import Poses
from ..measures.strip_joins import Join
from ..subject import Subject

UNMOVED_CM = 1e-4  # less is rounding
LEVER_CM = 50.0  # a turn counts as the distance that it moves something this far away


@dataclass(frozen=True)
class OwnKeys:
    """Has hand-keyed curves take goals as nearly as their own keys allow, and not exactly with many new ones."""

    movable: slice  # the samples whose keys may move; a hold moves as one, wherever its keys are
    planted: slice | None = None  # the samples where keys that the goals slow down are meant as a hold
    strength: float = 1.0  # the share of the fix that the goals are
    splines: bool = False  # linear segments and broken handles within the change become smooth
    unsteps: bool = False  # a constant key that jumps within the change eases over instead
    closes: bool = False  # each channel's last key takes its first value, whatever the goals are
    turns_handles: bool = False
    breakdowns: int = 0  # keys that each channel may get
    starts_curves: bool = False  # a channel without keys may get some
    cuts: tuple[int, ...] = ()  # samples that get a key whatever it takes, as on both sides of a switch
    is_stepped: bool = False  # a curve jumps between two neighboring cuts


@dataclass(frozen=True, eq=False)
class Joining:
    """Asks a scene to let its NLA strips go on from each other at these joins."""

    subject: Subject
    joins: tuple[Join, ...]
    strength: float


@dataclass(frozen=True, eq=False)
class Goals:
    """World poses in the clip's space. Bones that are not listed stay as they are."""

    span: slice
    bones: tuple[int, ...]
    positions: Floats  # (samples, bones, 3)
    rotations: Floats  # (samples, bones, 4)
    exact: frozenset[int]  # the bones that the fix is about; a control rig may place the others its own way
    body: tuple[int, ...]  # the bones that the viewer sees, moved or not
    remark: str = ""  # what the user should know besides
    loose: frozenset[int] = field(default=frozenset(), kw_only=True)  # bones that a control rig may leave anywhere
    mends: tuple[Fault, ...] = ()  # faults of the stored curves, whose mending stands in for the poses in a scene
    is_posed: bool = True  # False if the mends, or the travel, are all
    own_keys: OwnKeys | None = None
    is_per_lap: bool = False  # they differ between the laps of a cycle, so its own keys cannot hold them
    travel: Floats | None = None  # (N,) how far along its path the armature is to be, which stands in for the poses
    joining: Joining | None = None  # which stands in for the poses too
    cure: Cure | None = None  # and so does this
    strength: float = 1.0  # the share of the cure that is applied
    is_exact: bool = False  # hand-keyed curves get as many keys as the cure takes

    def over(self, positions: Floats, rotations: Floats) -> tuple[Floats, Floats]:
        """Returns the poses of all bones within the span, with these goals in place."""
        positions, rotations = positions.copy(), rotations.copy()
        positions[:, self.bones], rotations[:, self.bones] = self.positions, self.rotations
        return positions, rotations

    def posed(self, clip: Clip) -> Clip:
        """Returns a copy of the clip with these goals in place."""
        clip, bones = clip.copy(), list(self.bones)
        clip.positions[self.span, bones], clip.rotations[self.span, bones] = self.positions, self.rotations
        return clip


class Pose:
    """In the terms of `Motion`. A bone carries all that hangs from it in the body."""

    def __init__(self, subject: Subject, window: slice) -> None:
        self.subject, self.window = subject, window
        self.exact: set[int] = set()
        self.loose: set[int] = set()
        self.remark = ""
        self.is_last_resort = False  # its fix has no other plan left to try
        self.mends: tuple[Fault, ...] = ()
        self.travel: Floats | None = None  # as in `Goals`
        self.joining: Joining | None = None
        self.cure: Cure | None = None
        self.strength, self.is_exact = 1.0, False  # of the cure
        self.is_per_lap = subject.clip.lap is not None  # each lap of a carried cycle needs a correction of its own
        self._leaders = subject.effective_parents
        self._edits: dict[int, tuple[Floats, Floats]] = {}

    def __len__(self) -> int:
        return spans.size(self.window)

    @property
    def edited(self) -> set[int]:
        """The bones whose own pose was set."""
        return set(self._edits)

    def inside(self, edge: int) -> Floats:
        """Returns an (n,) weight of 1 that fades over `edge` samples at each end that is not an end of the clip."""
        rising = signals.ease(np.arange(len(self)), 0, edge)
        weights = rising if self.window.start > 0 else np.ones(len(self))
        return weights * rising[::-1] if self.window.stop < len(self.subject.motion) else weights

    def _original(self, bone: int) -> tuple[Floats, Floats]:
        return self.subject.motion.positions[self.window, bone], self.subject.motion.rotations[self.window, bone]

    def _original_local(self, bone: int) -> tuple[Floats, Floats]:
        return self._relative(bone, self._original, *self._original(bone))

    def _relative(self, bone: int, pose_of: Callable[[int], Poses], position: Floats, rotation: Floats) -> Poses:
        """Returns a world pose in the frame of the bone's leader."""
        if (leader := self._leaders[bone]) < 0:
            return position, rotation
        origin, turned = pose_of(leader)
        frame = quaternion.inverse(turned)
        return quaternion.rotate(frame, position - origin), quaternion.multiply(frame, rotation)

    def local(self, bone: int) -> tuple[Floats, Floats]:
        """Returns the (n, 3) position and the (n, 4) rotation in the frame of the bone that it hangs from."""
        return self._edits.get(bone) or self._original_local(bone)

    def set_local(self, bone: int, position: Floats, rotation: Floats) -> None:
        self._edits[bone] = position, unit(rotation)

    def world(self, bone: int) -> tuple[Floats, Floats]:
        if not any(ancestor in self._edits for ancestor in kinematics.lineage(self._leaders, bone)):
            return self._original(bone)
        position, rotation = self.local(bone)
        if (leader := self._leaders[bone]) < 0:
            return position, rotation
        origin, frame = self.world(leader)
        return origin + quaternion.rotate(frame, position), quaternion.multiply(frame, rotation)

    def set_world(self, bone: int, position: Floats, rotation: Floats) -> None:
        self.set_local(bone, *self._relative(bone, self.world, position, rotation))

    def turn(self, bone: int, by: Floats) -> None:
        """Turns the bone about its head, by world rotations."""
        position, rotation = self.world(bone)
        self.set_world(bone, position, quaternion.multiply(by, rotation))

    def shift(self, bone: int, by: Floats) -> None:
        position, rotation = self.world(bone)
        self.set_world(bone, position + by, rotation)

    def shift_body(self, by: Floats) -> None:
        """Moves the hips, or the root above them where the file lets only that travel."""
        line = kinematics.lineage(self._leaders, self.subject.body.tree.members[0])
        self.shift(next((bone for bone in line if bone not in self.subject.clip.skeleton.unshiftable), line[0]), by)

    def path(self, bone: int) -> Floats:
        """Returns the bone's own motion as (n, 7) curves in about cm: its continuous quaternion, then its place."""
        position, rotation = self.local(bone)
        lever = float(self.subject.local_motion.levers[self.subject.local_motion.bones.index(bone)])
        return np.concatenate([quaternion.continuous(rotation) * 2 * lever, position], axis=1)

    def set_path(self, bone: int, path: Floats) -> None:
        self.set_local(bone, path[:, 4:], path[:, :4])

    def changes(self, strength: float) -> dict[int, Floats]:
        """Returns (n, 6) changes by bone: the turn about its own axes as a rotation vector, then the shift."""
        result = {}
        for bone, (position, rotation) in self._edits.items():
            was_at, was_turned = self._original_local(bone)
            turn = quaternion.to_rotation_vector(quaternion.multiply(quaternion.inverse(was_turned), rotation))
            result[bone] = np.concatenate([turn, position - was_at], axis=1) * min(strength, 1)
        return result

    def apply(self, changes: dict[int, Floats]) -> None:
        """Replaces the edits by these."""
        self._edits = {}
        for bone, change in changes.items():
            position, rotation = self._original_local(bone)
            turn = quaternion.from_rotation_vector(change[:, :3])
            self.set_local(bone, position + change[:, 3:], quaternion.multiply(rotation, turn))

    def goals(self) -> Goals | None:
        """Returns the world poses of all that the edits move, or None if nothing changes."""
        sizes = [np.maximum(length(c[:, :3]) * LEVER_CM, length(c[:, 3:])) for c in self.changes(1).values()]
        moving = np.flatnonzero(np.max([np.zeros(len(self)), *sizes], axis=0) > UNMOVED_CM)
        if not len(moving):
            return self._unposed() if self.mends or self.cure or self.joining or self.travel is not None else None
        edited = {bone for bone, size in zip(self._edits, sizes, strict=True) if size.max() > UNMOVED_CM}
        poses: dict[int, tuple[Floats, Floats]] = {}
        for bone in kinematics.parents_first(self._leaders):
            if (above := poses.get(self._leaders[bone])) is not None:
                position, rotation = self.local(bone)
                poses[bone] = above[0] + quaternion.rotate(above[1], position), quaternion.multiply(above[1], rotation)
            elif bone in edited:
                poses[bone] = self.world(bone)
        rows = slice(int(moving[0]), int(moving[-1]) + 1)
        positions, rotations = (np.stack(track, axis=1)[rows] for track in zip(*poses.values(), strict=True))
        return Goals(
            spans.shifted(rows, self.window.start),
            tuple(poses),
            *self.subject.motion.to_clip_space(positions, rotations),
            frozenset(self.exact),
            self.subject.body.tree.members,
            self.remark,
            self.mends,
            is_per_lap=self.is_per_lap and not self.mends,
            loose=frozenset(self.loose),
        )

    def as_clip(self) -> Clip:
        """Returns a copy of the subject's clip with these edits, or that very clip if nothing changes."""
        goals = self.goals()
        return goals.posed(self.subject.clip) if goals else self.subject.clip

    def _unposed(self) -> Goals:
        clip, members = self.subject.clip, self.subject.body.tree.members
        bones = tuple(self.exact) or members
        positions, rotations = (track[self.window][:, bones] for track in (clip.positions, clip.rotations))
        return Goals(
            self.window,
            bones,
            positions,
            rotations,
            frozenset(),
            members,
            self.remark,
            self.mends,
            False,
            is_per_lap=bool(self.joining),
            travel=self.travel,
            joining=self.joining,
            cure=self.cure,
            strength=self.strength,
            is_exact=self.is_exact,
        )
