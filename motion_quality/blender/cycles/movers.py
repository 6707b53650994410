"""The location channels that can carry a rig's travel, and what each does in the world."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.cycles import editing
from ...core.data.clip import Clip
from ...core.math import euler, quaternion, rigid
from ...core.math.arrays import Floats, dot, length
from ...core.posing.pose import LEVER_CM
from ...core.subject import Subject
from ..io.clips import Take
from ..keys import baking
from ..keys.baking import Channels
from ..rig import channels, snapshot
from ..rig.dependencies import Dependencies
from ..rig.snapshot import Snapshot
from ..sampling import stage
from ..scene_draft import REACHED_CM

OBJECT = "location"  # the path of the armature object's own
CARRIED_SHARE = 0.5  # of the travel: a channel that goes further along it carries it

UNTURNED = 1e-6  # the sine of half a turn that is only rounding


@dataclass(frozen=True, eq=False)
class Mover:
    path: str
    bone: str | None  # None for the object
    values: Floats  # (N, 3)
    axes: Floats  # (N, 3, 3) from the channel's to the world's

    @property
    def moves(self) -> Floats:
        """(N, 3) how far the channel has moved its bone in the world since the first frame."""
        return np.einsum("nij,nj->ni", self.axes, self.values - self.values[0])

    def change(self, shifts: Floats, rows: slice | int = slice(None)) -> Floats:
        """The change of the channel that shifts its bone so in the world."""
        return (np.linalg.pinv(self.axes[rows]) @ shifts[..., None])[..., 0]

    def carries(self, travel: Floats) -> bool:
        """Whether it goes along with an (N, 3) travel that starts at zero."""
        farthest = int(np.argmax(length(travel)))
        return bool(dot(self.moves[farthest], travel[farthest]) > CARRIED_SHARE * dot(travel, travel)[farthest])

    def part(self, rows: slice) -> Mover:
        return Mover(self.path, self.bone, self.values[rows], self.axes[rows])


def of(scene: bpy.types.Scene, take: Take, frames: Floats, paths: Collection[str]) -> list[Mover]:
    """Returns a Mover for each location channel among these paths."""
    rig: Any = take.rig
    bones = [bone for bone in rig.pose.bones if bone.path_from_id("location") in paths and not bone.bone.use_connect]
    found = []
    with stage.staged(scene, rig, take.track) as staged:
        now = snapshot.take(staged, frames, range(len(rig.pose.bones))) if bones else None
        for bone in bones:
            assert now
            at = rig.pose.bones.find(bone.name)
            location, axes = channels.location_of(at, bone), _spaces(now, at, bone)[:, :3, :3]
            if not bone.bone.use_local_location:
                axes = axes @ np.array(bone.bone.matrix, float).T
            found.append(Mover(location.path(), bone.name, now.values(location), axes))
        if OBJECT in paths:
            played = (staged.evaluated(frame) for frame in frames)
            rows = [
                (evaluated.location[:], np.array(evaluated.matrix_world @ evaluated.matrix_basis.inverted_safe()))
                for evaluated in played
            ]
            values, spaces = (np.array(column, float) for column in zip(*rows, strict=True))
            found.append(Mover(OBJECT, None, values, spaces[:, :3, :3]))
    return found


def _spaces(now: Snapshot, at: int, bone: bpy.types.PoseBone) -> Floats:
    """(N, 4, 4) from the space of the bone's channels to the world."""
    rotation = channels.rotation_of(at, bone)
    turns = rotation.rotations(now.values(rotation))
    basis = rigid.matrices(now.properties["location"][:, at], turns, now.properties["scale"][:, at])
    return now.matrices[:, at] @ np.linalg.pinv(basis)


def top_bones(take: Take, subject: Subject, root: str | None = None) -> list[str]:
    """Returns the bones that take the rig along: those that hang from nothing, or a root in place of its own top."""
    assert take.rig.pose and take.track
    bones: Any = take.rig.pose.bones
    dependencies, above = Dependencies(take.rig, [take.track]), set(bones[root].parent_recursive if root else ())
    body = [subject.clip.skeleton.names[member] for member in subject.body.tree.members]
    used = (take.track.keyed_bones() | dependencies.upstream(body)) - dependencies.constrained
    # One that is constrained follows a control, which is among these.
    loose = (bone for bone in bones if bone.name == root or not (bone.parent or bone in above))
    return [bone.name for bone in loose if bone.name in used and not bone.bone.use_connect]


def moved(scene: bpy.types.Scene, take: Take, frames: Floats, names: Collection[str], moves: Floats) -> Channels:
    """Returns the channels that move each of these bones by (N, 4, 4) matrices in the world."""
    assert take.rig.pose
    with stage.staged(scene, take.rig, take.track) as staged:
        now = snapshot.take(staged, frames, range(len(take.rig.pose.bones)))
    return {path: values for name in names for path, values in _moved_in(now, take.rig, name, moves).items()}


def place(scene: bpy.types.Scene, take: Take, subject: Subject, wanted: Clip) -> None:
    """Keys the roots, the hips and the controls on every frame, where the wanted clip has them elsewhere.

    It goes from the top down, since only Blender can tell what a bone takes along.
    """
    assert take.rig.pose and take.track
    names, dependencies = wanted.skeleton.names, Dependencies(take.rig, [take.track])
    limbs = {names[bone] for bone in subject.body.tree.members[1:]}
    waiting = {name for name in names if dependencies.is_free(name) and limbs.isdisjoint(dependencies.upstream([name]))}
    waiting |= {names[bone] for bone in editing.above_body(subject)} - dependencies.constrained
    while True:
        with stage.staged(scene, take.rig, take.track) as staged:
            now = snapshot.take(staged, wanted.frames, range(len(names)))
        moves = {}
        for name in waiting:
            positions, rotations = (part[:, take.rig.pose.bones.find(name)] for part in now.poses)
            goals = wanted.positions[:, names.index(name)], wanted.rotations[:, names.index(name)]
            shift, turn = length(goals[0] - positions).max(), quaternion.angle_between(goals[1], rotations).max()
            if max(shift * subject.body.scale, turn * LEVER_CM) > REACHED_CM:
                moves[name] = rigid.matrices(*goals) @ np.linalg.inv(rigid.matrices(positions, rotations))
        tops = [name for name in sorted(moves) if dependencies.upstream([name]) & moves.keys() == {name}]
        if not tops:
            return
        for name in tops:
            baking.write(take.track, take.rig, wanted.frames, _moved_in(now, take.rig, name, moves[name]))
        waiting -= set(tops)


def _moved_in(now: Snapshot, rig: Any, name: str, moves: Floats) -> Channels:
    """As `moved`, for one bone of a snapshot in the order of `pose.bones`."""
    at, bone = rig.pose.bones.find(name), rig.pose.bones[name]
    location, rotation = channels.location_of(at, bone), channels.rotation_of(at, bone)
    shifts, turns = rigid.seen_in(_spaces(now, at, bone), moves, now.values(location))
    if not bone.bone.use_local_location:
        shifts = shifts @ np.array(bone.bone.matrix).T
    result = {location.path(): now.values(location) + shifts}
    if np.abs(turns[:, 1:]).max() > UNTURNED:
        angles = rotation.turned(now.values(rotation), quaternion.continuous(turns))
        result[rotation.path()] = euler.unrolled(angles, rotation.order) if rotation.order else angles
    return baking.without_flips(result)
