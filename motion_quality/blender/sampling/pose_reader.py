"""Reads a rig's poses on given frames, by the quickest way that gives Blender's own."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.data.errors import InputError
from ...core.math import kinematics, quaternion
from ...core.math.arrays import Floats, length
from ..animation import actions
from ..animation.actions import Track
from . import riders, trimming
from .fcurve_fk import NotPlainError, PlainPoses
from .stage import Stage, staged, world_matrices

BATCH_SAMPLES = 32  # poses converted at once: enough for numpy, little memory
STAGING_TIMES = 10  # a portion lasts this many times as long as setting its stage, or as was asked for
TRIMMED_SAMPLES = 100  # for fewer, trimming a rig takes longer than it saves


def bone_order(rig: bpy.types.Object) -> tuple[list[int], tuple[int, ...]]:
    """The bones' places in `pose.bones` with parents first, and each one's parent in that order."""
    if not rig.pose or not rig.pose.bones:
        raise InputError(f"'{rig.name}' has no bones")
    place = {name: at for at, name in enumerate(rig.pose.bones.keys())}
    parents = [place[bone.parent.name] if bone.parent else -1 for bone in rig.pose.bones]
    order = kinematics.parents_first(parents)
    return order, kinematics.reindexed(parents, order)


@dataclass(frozen=True, eq=False)
class _Riding:
    """Bones are given by their index, and the rig's object comes after the last."""

    carriers: dict[int, int]  # by rider
    reference: Floats  # (B + 1, 4, 3) the world matrices, by columns, on a frame that Blender evaluated whole

    def unsteady(self, bones: list[int], matrices: Floats, origins: Floats) -> list[int]:
        """The carriers that have changed their size in the (n, bones, 4, 3) matrices. The object counts as one."""
        used = sorted({*self.carriers.values(), len(self.reference) - 1})
        axes = [matrices[:, [bones.index(each) for each in used[:-1]], :3], origins[:, None, :3, :3].swapaxes(2, 3)]
        is_steady = riders.keep_shape(np.concatenate(axes, axis=1), self.reference[used, :3])
        return [each for each, holds in zip(used, is_steady, strict=True) if not holds]


class PoseReader:
    """Reads in portions. It keeps no Blender data between them, so it can be dropped at any time."""

    def __init__(
        self, rig: bpy.types.Object, frames: Floats, posed: Collection[str] | None = None, clip_samples: int = 0
    ) -> None:
        """To read part of a clip again, give its length, and the bones whose curves changed if only those did."""
        assert rig.pose
        self._order, self.parents = bone_order(rig)
        self.names = tuple(np.array(rig.pose.bones.keys(), object)[self._order])
        self.frames, self._posed, self._clip_samples = frames, posed, clip_samples
        self.bones = list(range(len(self.names)))  # those that were read
        self.origins = np.empty((len(frames), 4, 4))
        self.positions = np.empty((len(frames), len(self.names), 3), order="F")
        self.rotations = np.empty((len(frames), len(self.names), 4), order="F")
        self.scales = np.empty((len(frames), len(self.names)), np.float32, order="F")
        self._done, self._may_be_plain = 0, True
        self._unsteady: set[str] = set()

    @property
    def progress(self) -> float:
        return self._done / len(self.frames)

    def advance(
        self, scene: bpy.types.Scene, rig: bpy.types.Object, track: Track | None = None, seconds: float = math.inf
    ) -> None:
        """Reads for about this many seconds. Each call must pass the same scene, rig and track."""
        if not rig.pose or len(rig.pose.bones) != len(self.names):
            raise InputError(f"The bones of '{rig.name}' changed during the analysis")
        if self._may_be_plain:
            self._may_be_plain = False
            with suppress(NotPlainError):
                self._read(PlainPoses(rig, track, self.frames, self._clip_samples))
                return
        start = time.perf_counter()
        is_trimmed = len(self.frames) - self._done >= TRIMMED_SAMPLES and trimming.is_possible(rig)
        while self.progress < 1:
            with ExitStack() as cleanup:
                stage = cleanup.enter_context((trimming.staged if is_trimmed else staged)(scene, rig, track))
                riding = self._riding(stage, cleanup) if is_trimmed else None
                stage.evaluated(self.frames[self._done])
                # Setting the stage copies the action and builds the rig's graph, which must not outweigh the work.
                deadline = start + max(seconds, STAGING_TIMES * min(time.perf_counter() - start, seconds))
                self._step(stage, riding, deadline)
            if time.perf_counter() > deadline:
                break

    def _riding(self, stage: Stage, cleanup: ExitStack) -> _Riding | None:
        """Finds the bones that ride on others, and takes them off the stage."""
        tracks = actions.playing_tracks(stage.rig)
        trimming.hold_drivers(stage, tracks, self.frames[self._done])
        if not (found := riders.carriers(stage.rig, tracks, self._unsteady)):
            return None
        played = stage.evaluated(self.frames[self._done])
        matrices = np.concatenate([world_matrices(played)[self._order], [played.matrix_world]]).transpose(0, 2, 1)
        place = {name: at for at, name in enumerate((*self.names, riders.OBJECT))}
        watcher = bpy.data.objects.new("Motion Quality Watcher", None)
        cleanup.callback(bpy.data.objects.remove, watcher)
        # Some bone has to be watched, or not even the object is evaluated.
        needed = [name for name in self.names if name not in found] or self.names[:1]
        riders.leave_out(stage.scene, stage.rig, needed, watcher)
        return _Riding({place[bone]: place[carrier] for bone, carrier in found.items()}, matrices[..., :3])

    def _read(self, poses: PlainPoses) -> None:
        bones = self.bones if self._posed is None else self._reached(self._posed)
        tree = [self.names[bone] for bone in bones], kinematics.reindexed(self.parents, bones)
        placed: Iterable[tuple[int | list[int], tuple[Floats, Floats, Floats]]]
        if rigid := poses.rigid(*tree):
            placed = zip(bones, rigid, strict=True)
        else:
            placed = ((bones[run], _poses(world[..., :3, :].swapaxes(2, 3))) for run, world in poses.matrices(*tree))
        for columns, pose in placed:
            self.positions[:, columns], self.rotations[:, columns], self.scales[:, columns] = pose
        self.origins[:] = poses.origins()
        self.bones, self._done = bones, len(self.frames)

    def _reached(self, posed: Collection[str]) -> list[int]:
        """The bones that these carry, and those that carry them."""
        lines = (kinematics.lineage(self.parents, bone) for bone in self.bones)
        return sorted({bone for line in lines if any(self.names[each] in posed for each in line) for bone in line})

    def _step(self, stage: Stage, riding: _Riding | None, deadline: float) -> None:
        """Steps through the frames until the deadline, or until a carrier changes its size."""
        columns = np.empty((BATCH_SAMPLES, 16 * len(self.names)), np.float32)
        bones = [bone for bone in self.bones if not riding or bone not in riding.carriers]
        start, origins = self._done, np.empty((BATCH_SAMPLES, 4, 4), np.float32)
        while self.progress < 1:
            for row, frame in enumerate(self.frames[self._done : self._done + BATCH_SAMPLES]):
                played: Any = stage.evaluated(frame)
                origins[row] = played.matrix_world
                played.pose.bones.foreach_get("matrix", columns[row])
                if time.perf_counter() > deadline:
                    break
            rows = slice(self._done, self._done + row + 1)
            self.origins[rows] = origins[: row + 1]
            own = columns[: row + 1].reshape(row + 1, -1, 4, 4)[:, np.array(self._order)[bones]]
            with np.errstate(invalid="ignore"):
                world = own.reshape(row + 1, -1, 4).astype(float) @ self.origins[rows, :3].transpose(0, 2, 1)
            matrices = world.reshape(row + 1, -1, 4, 3)
            if riding and (unsteady := riding.unsteady(bones, matrices, self.origins[rows])):
                self._unsteady.update((*self.names, riders.OBJECT)[bone] for bone in unsteady)
                break
            self.positions[rows, bones], self.rotations[rows, bones], self.scales[rows, bones] = _poses(matrices)
            self._done = rows.stop
            if time.perf_counter() > deadline:
                break
        if riding:
            self._place(riding, slice(start, self._done))

    def _place(self, riding: _Riding, rows: slice) -> None:
        """Works out the riders' poses from their carriers'."""
        places, turns, scales = _poses(riding.reference)
        for carrier in set(riding.carriers.values()):
            own = [bone for bone, each in riding.carriers.items() if each == carrier]
            if carrier < len(self.names):
                place, turn = self.positions[rows, carrier], self.rotations[rows, carrier]
            else:
                place, turn, _ = _poses(self.origins[rows, :3].transpose(0, 2, 1))
            # Both are linear in the carrier's rotation, so each rider takes one product of matrices.
            axes = quaternion.to_matrix(turn).transpose(1, 2, 0)
            offsets = quaternion.unrotate(turns[carrier], places[own] - places[carrier])
            products = quaternion.multiply(np.eye(4), quaternion.relative(turns[carrier], turns[own])[:, None])
            for bone, offset, product in zip(own, offsets, products, strict=True):
                self.positions[rows, bone] = (offset @ axes + place.T).T
                self.rotations[rows, bone] = (product.T @ turn.T).T
            self.scales[rows, own] = scales[own]


def _poses(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """The positions, rotations and lengthwise scales of (..., 4, 3) matrices that are given by columns."""
    valid = np.asfortranarray(np.where(np.isfinite(matrices), matrices, np.nan))  # or sums would warn
    x, y, places = (valid[..., axis, :] for axis in (0, 1, 3))
    return places, quaternion.from_axes(x, y), length(y)
