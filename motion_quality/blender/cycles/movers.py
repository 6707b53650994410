"""The location channels that can carry a rig's travel, and what each does in the world."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.math import rigid
from ...core.math.arrays import Floats, dot, length
from ..io.clips import Take
from ..rig import channels, snapshot
from ..sampling import stage

OBJECT = "location"  # the path of the armature object's own
CARRIED_SHARE = 0.5  # of the travel: a channel that goes further along it carries it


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
            location, rotation = channels.location_of(at, bone), channels.rotation_of(at, bone)
            basis = rigid.matrices(
                now.values(location), rotation.rotations(now.values(rotation)), now.properties["scale"][:, at]
            )
            axes = (now.matrices[:, at] @ np.linalg.pinv(basis))[:, :3, :3]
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
