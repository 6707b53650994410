"""Poses from the curves alone, for a rig that nothing else moves. They are Blender's own to 0.01 mm."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any

import bpy
import numpy as np

from ...core.math import quaternion, rigid
from ...core.math.arrays import Floats, batches, length
from ..animation import actions
from ..animation.actions import Track
from ..keys.keys import LINEAR
from ..rig.channels import RESTING, WIDTHS, rotation_of
from ..rig.snapshot import Snapshot
from . import key_memory

LONG_SAMPLES = 400  # Blender steps through a shorter clip as quickly, if its action already plays on the rig
FEW_SAMPLES = 12  # Blender evaluates a curve so many times as quickly as its keys are read
KEYS_A_SAMPLE = 5  # Blender copies an action to play it, which takes a sample's time for so many keys on each curve
SHORTEST = 1e-6  # of a quaternion or an axis; Blender has its own ways with less
SAME_SIZE = 5e-7  # of the products of an object's axes: what single precision leaves of an even scale
_DELTAS = ("location", "rotation_euler", "rotation_quaternion", "scale")

Bones = Sequence[str | None]  # None stands for the armature object


class NotPlainError(Exception):
    """Something beside plain curves moves the rig, so Blender has to evaluate it."""


class PlainPoses:
    """Forward kinematics on the rig's curves. Making it and reading it both may raise NotPlainError."""

    def __init__(self, rig: Any, track: Track | None, frames: Floats, clip_samples: int = 0) -> None:
        """A few frames of a clip of `clip_samples` are read as all of it is."""
        played = track or actions.active_track(rig)
        if played is None or not _is_plain(rig, track is not None):
            raise NotPlainError
        curves = played.curves
        if track is None:
            keys = max((len(curve.keyframe_points) for curve in curves), default=0)
            if max(len(frames), clip_samples, keys / KEYS_A_SAMPLE) < LONG_SAMPLES:
                raise NotPlainError
        self._rig = rig
        self._scene_frames, self._frames = frames, frames.astype(np.float32)
        self._frame_bytes = self._frames.tobytes()
        # What the other actions left on the bones is no part of a given one.
        self._reset = (
            {name for other in actions.playing_tracks(rig) for name in other.keyed_bones()} if track else set()
        )
        self._read: dict[str, tuple[Bones, Floats]] = {}  # the last values of each property
        self._curves: dict[tuple[str | None, str], dict[int, Any]] = {}  # by bone and property, then by index
        present = {None, *rig.pose.bones.keys()}
        for curve in curves:
            bone, name = actions.bone_channel(curve) or (None, curve.data_path)
            if name.startswith("[") or bone not in present:
                continue
            parts, index = self._curves.setdefault((bone, name), {}), curve.array_index
            if index >= WIDTHS.get(name, 0) or not curve.is_valid or index in parts:
                raise NotPlainError
            is_empty = not (len(curve.keyframe_points) or len(curve.sampled_points) or len(curve.modifiers))
            if not (actions.is_muted(curve) or is_empty):
                parts[index] = curve

    def origins(self) -> Floats:
        """Returns the object's (N, 4, 4) world matrices. N is 1 if it holds still."""
        matrices, above = self._bases([self._rig], [None])[:, 0], self._rig
        while above.parent:
            matrices = np.array(above.parent.matrix_basis @ above.matrix_parent_inverse, float) @ matrices
            above = above.parent
        return matrices

    def matrices(self, names: Sequence[str], parents: Sequence[int]) -> Iterator[tuple[slice, Floats]]:
        """Yields runs of the bones with their (N, bones, 4, 4) world matrices. Parents must come before children."""
        placed, last_child = {-1: self.origins()}, {parent: at for at, parent in enumerate(parents)}
        for batch in batches(len(names), len(self._frames)):
            bones = [self._rig.pose.bones[name] for name in names[batch]]
            relative = np.array([_offset(bone.bone) for bone in bones]) @ self._bases(bones, names[batch])
            world = np.empty((len(self._frames), len(bones), 4, 4))
            for column, at in enumerate(range(len(names))[batch]):
                world[:, column] = placed[parents[at]] @ relative[:, column]
                if last_child[parents[at]] == at:
                    del placed[parents[at]]
                if at in last_child:
                    placed[at] = world[:, column]
            yield batch, world

    def rigid(self, names: Sequence[str], parents: Sequence[int]) -> Iterator[tuple[Floats, Floats, Floats]] | None:
        """Yields each bone's (N, 3) head, (N, 4) rotation and (N,) size, in half the time of a long clip's `matrices`.

        Returns None for a short clip, or if any bone is stretched.
        """
        if len(self._frames) < LONG_SAMPLES:
            return None
        origins = self.origins()
        axes = origins[:, :3, :3]
        sizes = [self._values([self._rig.pose.bones[name]], [name], "scale")[:, 0] for name in names]
        products = axes.swapaxes(1, 2) @ axes
        is_even = np.abs(products - products[:, :1, :1] * np.eye(3)).max() < SAME_SIZE * products[:, 0, 0].min()
        if not is_even or np.linalg.det(axes).min() <= 0 or any(s.min() <= 0 or (s != s[:, :1]).any() for s in sizes):
            return None
        top = *rigid.poses_of(origins), np.sqrt(products[:, 0, 0])
        return self._rigid(names, parents, [size[:, 0] for size in sizes], top)

    def _rigid(
        self, names: Sequence[str], parents: Sequence[int], sizes: list[Floats], top: tuple[Floats, Floats, Floats]
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        placed, last_child = {-1: top}, {parent: at for at, parent in enumerate(parents)}
        for at, (name, parent) in enumerate(zip(names, parents, strict=True)):
            bone, (place, turn, size) = self._rig.pose.bones[name], placed[parent]
            rest = np.array(_offset(bone.bone))
            head = rest[:3, 3] + (rest[:3, :3] @ self._places([bone], [name])[:, 0].T).T
            turned = quaternion.multiply(quaternion.from_matrix(rest[:3, :3]), self._rotations([bone], [name])[:, 0])
            pose = (
                place + quaternion.rotate(turn, head * size[:, None]),
                quaternion.multiply(turn, turned),
                size * sizes[at],
            )
            if last_child[parent] == at:
                del placed[parent]
            if at in last_child:
                placed[at] = pose
            yield pose

    def snapshot(self, names: Sequence[str], parents: Sequence[int]) -> Snapshot:
        matrices = np.empty((len(self._frames), len(names), 4, 4))
        values = {name: np.empty((*matrices.shape[:2], width)) for name, width in WIDTHS.items()}
        for batch, world in self.matrices(names, parents):
            matrices[:, batch] = world
            bones = [self._rig.pose.bones[name] for name in names[batch]]
            for channel, of_channel in values.items():
                of_channel[:, batch] = self._values(bones, names[batch], channel)
        return Snapshot(self._scene_frames, matrices, values)

    def _bases(self, owners: list[Any], bones: Bones) -> Floats:
        """Returns the (N, owners, 4, 4) matrices that the channels make. N is 1 if they all hold still."""
        parts = self._places(owners, bones), self._rotations(owners, bones), self._values(owners, bones, "scale")
        count = max(map(len, parts))
        return rigid.matrices(*(np.broadcast_to(part, (count, *part.shape[1:])) for part in parts))

    def _places(self, owners: list[Any], bones: Bones) -> Floats:
        is_free = [bone is None or not owner.bone.use_connect for owner, bone in zip(owners, bones, strict=True)]
        return self._values(owners, bones, "location") * np.array(is_free)[:, None]

    def _rotations(self, owners: list[Any], bones: Bones) -> Floats:
        by_mode: dict[str, list[int]] = {}
        for at, owner in enumerate(owners):
            by_mode.setdefault(owner.rotation_mode, []).append(at)
        parts = []
        for members in by_mode.values():
            channel = rotation_of(0, owners[members[0]])
            values = self._values([owners[at] for at in members], [bones[at] for at in members], channel.property)
            values = values.reshape(-1, values.shape[-1], order="F")
            direction = values[:, 1:] if channel.property == "rotation_axis_angle" else values
            if not channel.order and length(direction).min() < SHORTEST:
                raise NotPlainError
            parts.append(channel.rotations(values).reshape(-1, len(members), 4, order="F"))
        if len(parts) == 1:
            return parts[0]
        rotations = np.empty((max(map(len, parts)), len(owners), 4), order="F")
        for members, part in zip(by_mode.values(), parts, strict=True):
            rotations[:, members] = part
        return rotations

    def _values(self, owners: list[Any], bones: Bones, name: str) -> Floats:
        """Returns a property's (N, owners, width) values. N is 1 if they all hold still."""
        if (known := self._read.get(name)) and known[0] == list(bones):
            return known[1]
        held = [RESTING[name] if b in self._reset else getattr(o, name)[:] for o, b in zip(owners, bones, strict=True)]
        columns = {
            (at, index): self._sampled(curve)
            for at, bone in enumerate(bones)
            for index, curve in self._curves.get((bone, name), {}).items()
        }
        values = np.empty((max(map(len, columns.values()), default=1), len(owners), WIDTHS[name]), order="F")
        values[:] = held
        for (at, index), column in columns.items():
            values[:, at, index] = column
        if not np.isfinite(values).all():
            raise NotPlainError
        self._read[name] = list(bones), values
        return values

    def _sampled(self, curve: Any) -> Floats:
        """Returns the curve's (N,) values, or just one if it plainly holds still."""
        frames, points = self._frames, curve.keyframe_points
        if len(frames) < FEW_SAMPLES or not len(points) or len(curve.modifiers):
            return _evaluated(curve, frames)
        keys = key_memory.view(curve)  # a few frames of a long curve need no copy of it all
        times, keyed = (actions.key_points(curve) if keys is None else keys["co"]).T
        if len(times) <= 2 and keyed[0] == keyed[-1] and points[0].interpolation in ("LINEAR", "CONSTANT"):
            return keyed[:1]
        rows = slice(first := bisect_left(times, frames[0]), first + len(frames))
        if times[rows].tobytes() == self._frame_bytes:
            return keyed[rows].copy()
        if len(frames) < LONG_SAMPLES:
            return _evaluated(curve, frames)
        times, keyed = times.copy(), keyed.copy()
        if not (np.isfinite(keyed).all() and (np.diff(times) > 0).all()):
            raise NotPlainError
        before = np.maximum(np.searchsorted(times, frames, "right") - 1, 0)
        kinds = actions.key_options(curve, "interpolation")[before]
        is_inside = (frames > times[0]) & (frames < times[-1])
        is_known = (frames == times[before]) | np.where(is_inside, kinds == LINEAR, curve.extrapolation == "CONSTANT")
        values = np.interp(frames, times, keyed).astype(np.float32)
        values[~is_known] = _evaluated(curve, frames[~is_known])
        return values


def _evaluated(curve: Any, frames: Floats) -> Floats:
    return np.fromiter(map(curve.evaluate, frames.tolist()), np.float32, len(frames))


def _offset(rest: Any) -> list[tuple[float, ...]]:
    """Returns the rows of a bone's 4 by 4 matrix in its parent's frame, in the rest pose."""
    (x, y, z), turn, parent = rest.head, rest.matrix, rest.parent
    return [(*turn[0], x), (*turn[1], y + (parent.length if parent else 0)), (*turn[2], z), (0, 0, 0, 1)]


def _is_plain(rig: Any, is_alone: bool) -> bool:
    """Whether only its curves move the rig. `is_alone` says that one action plays, whatever the NLA holds."""
    data, above = rig.animation_data, [rig]
    while above[-1].parent:
        above.append(above[-1].parent)
    handlers = bpy.app.handlers.frame_change_pre, bpy.app.handlers.frame_change_post
    is_mixed = not is_alone and (
        any(len(nla_track.strips) or nla_track.is_solo for nla_track in actions.playing_nla_tracks(rig))
        or (data.action_influence, data.action_blend_type, data.use_tweak_mode) != (1, "REPLACE", False)
    )
    if is_mixed or any(handlers) or (data and len(data.drivers)) or rig.data.is_editmode:
        return False
    for each in (rig.data, *above[1:]):
        if (own := each.animation_data) and (own.action or len(own.drivers) or len(own.nla_tracks)):
            return False
    for each in above:
        has_delta = any(getattr(each, f"delta_{name}")[:] != RESTING[name] for name in _DELTAS)
        if (
            has_delta
            or len(each.constraints)
            or each.rigid_body
            or each.parent_type != "OBJECT"
            or each.type == "CURVE"
        ):
            return False
    return all(
        not len(each.constraints)
        and (b := each.bone).use_inherit_rotation
        and b.use_local_location
        and b.inherit_scale == "FULL"
        for each in rig.pose.bones
    )
