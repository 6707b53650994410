"""Poses from the curves alone, for a rig that nothing else moves. They are Blender's own to 0.01 mm."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any

import bpy
import numpy as np

from ...core.math import quaternion
from ...core.math.arrays import Floats, length
from ..animation import actions
from ..animation.actions import Track
from ..keys.keys import LINEAR
from ..rig.channels import WIDTHS, rotation_of
from ..rig.snapshot import Snapshot
from . import key_memory

FEWEST_SAMPLES = 400  # a shorter clip is stepped through as quickly
KEYS_A_SAMPLE = 5  # Blender copies an action to play it, which takes a sample's time for so many keys on each curve
SHORTEST = 1e-6  # of a quaternion or an axis; Blender has its own ways with less
SAME_SIZE = 5e-7  # of the products of an object's axes: what single precision leaves of an even scale
_NO_DELTA = {
    "location": (0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "scale": (1, 1, 1),
}

Placed = tuple[Floats, Floats]  # (3, 3, N) axes and (3, N) origins; N is 1 for what holds still


class NotPlainError(Exception):
    """Something beside plain curves moves the rig, so Blender has to evaluate it."""


class PlainPoses:
    """Forward kinematics on the rig's curves. Making it and reading it both may raise NotPlainError."""

    def __init__(self, rig: Any, track: Track | None, frames: Floats, clip_samples: int = 0) -> None:
        """A few frames of a clip of `clip_samples` are read as all of it is."""
        played = track or actions.active_track(rig)
        keys = max((len(curve.keyframe_points) for curve in played.curves), default=0) if played else 0
        if (
            played is None
            or max(len(frames), clip_samples, keys / KEYS_A_SAMPLE) < FEWEST_SAMPLES
            or not _is_plain(rig, track is not None)
        ):
            raise NotPlainError
        self._rig = rig
        self._scene_frames, self._frames = frames, frames.astype(np.float32)
        # What the other actions left on the bones is no part of a given one.
        self._reset = (
            {name for other in actions.playing_tracks(rig) for name in other.keyed_bones()} if track else set()
        )
        self._read: dict[str, Floats] = {}  # of the last bone, by property
        self._curves: dict[tuple[str | None, str, int], Any] = {}
        for curve in played.curves:
            bone, name = actions.bone_channel(curve) or (None, curve.data_path)
            if name.startswith("[") or (bone is not None and bone not in self._rig.pose.bones):
                continue
            if name not in WIDTHS or not curve.is_valid or (bone, name, curve.array_index) in self._curves:
                raise NotPlainError
            is_empty = not (len(curve.keyframe_points) or len(curve.sampled_points) or len(curve.modifiers))
            if not (actions.is_muted(curve) or is_empty):
                self._curves[bone, name, curve.array_index] = curve

    def origin(self) -> Placed:
        own, above = self._basis(self._rig, None), self._rig
        while above.parent:
            own = _times(_fixed(above.parent.matrix_basis @ above.matrix_parent_inverse), own)
            above = above.parent
        return own

    def bones(self, names: Sequence[str], parents: Sequence[int]) -> Iterator[Placed]:
        """Yields each bone's axes and origin in the world. Parents must be listed before their children."""
        placed, last_child = {-1: self.origin()}, {parent: at for at, parent in enumerate(parents)}
        for at, (name, parent) in enumerate(zip(names, parents, strict=True)):
            bone = self._rig.pose.bones[name]
            offset = np.array(bone.bone.matrix, float)[..., None], _head(bone.bone)[:, None]
            own = _times(placed[parent], _times(offset, self._basis(bone, name)))
            if last_child[parent] == at:
                del placed[parent]
            if at in last_child:
                placed[at] = own
            yield own

    def rigid(self, names: Sequence[str], parents: Sequence[int]) -> Iterator[tuple[Floats, Floats, Floats]] | None:
        """Each bone's (N, 3) head, (N, 4) rotation and (N,) size, in half the time; None if any is stretched."""
        axes, origin = self.origin()
        sizes = [self._values(self._rig.pose.bones[name], name, "scale") for name in names]
        products = np.einsum("ji...,jk...->...ik", axes, axes)
        is_even = np.abs(products - products[:, :1, :1] * np.eye(3)).max() < SAME_SIZE * products[:, 0, 0].min()
        if not is_even or np.linalg.det(axes.T).min() <= 0 or any(e.min() <= 0 or (e != e[:, :1]).any() for e in sizes):
            return None
        top = origin.T, quaternion.from_matrix(np.moveaxis(axes, 2, 0)), np.sqrt(products[:, 0, 0])
        return self._rigid(names, parents, [each[:, 0] for each in sizes], top)

    def _rigid(
        self, names: Sequence[str], parents: Sequence[int], sizes: list[Floats], top: tuple[Floats, Floats, Floats]
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        placed, last_child = {-1: top}, {parent: at for at, parent in enumerate(parents)}
        for at, (name, parent) in enumerate(zip(names, parents, strict=True)):
            bone, (place, turn, size) = self._rig.pose.bones[name], placed[parent]
            rest = np.array(bone.bone.matrix, float)
            head = _head(bone.bone) + (rest @ self._place(bone, name)).T
            turned = quaternion.multiply(quaternion.from_matrix(rest), self._rotations(bone, name))
            own = (
                place + quaternion.rotate(turn, head * size[:, None]),
                quaternion.multiply(turn, turned),
                size * sizes[at],
            )
            if last_child[parent] == at:
                del placed[parent]
            if at in last_child:
                placed[at] = own
            yield own

    def snapshot(self, names: Sequence[str], parents: Sequence[int]) -> Snapshot:
        matrices = np.tile(np.eye(4), (len(self._frames), len(names), 1, 1))
        values = {name: np.empty((*matrices.shape[:2], width)) for name, width in WIDTHS.items()}
        for at, (axes, origin) in enumerate(self.bones(names, parents)):
            matrices[:, at, :3, :3], matrices[:, at, :3, 3] = np.moveaxis(axes, 2, 0), origin.T
            for name, own in values.items():
                own[:, at] = (
                    self._read.pop(name)
                    if name in self._read
                    else self._values(self._rig.pose.bones[names[at]], names[at], name)
                )
            self._read.clear()
        return Snapshot(self._scene_frames, matrices, values)

    def _basis(self, owner: Any, bone: str | None) -> Placed:
        axes = np.moveaxis(quaternion.to_matrix(self._rotations(owner, bone)), 0, 2)
        return axes * self._values(owner, bone, "scale").T, self._place(owner, bone)

    def _place(self, owner: Any, bone: str | None) -> Floats:
        is_attached = bone is not None and owner.bone.use_connect
        return np.zeros((3, 1)) if is_attached else self._values(owner, bone, "location").T

    def _rotations(self, owner: Any, bone: str | None) -> Floats:
        channel = rotation_of(0, owner)
        values = self._values(owner, bone, channel.property)
        direction = values[:, 1:] if channel.property == "rotation_axis_angle" else values
        if not channel.order and length(direction).min() < SHORTEST:
            raise NotPlainError
        return channel.rotations(values)

    def _values(self, owner: Any, bone: str | None, name: str) -> Floats:
        held = owner.bl_rna.properties[name].default_array if bone in self._reset else getattr(owner, name)
        curves = (self._curves.get((bone, name, index)) for index in range(WIDTHS[name]))
        columns = [self._sampled(curve) if curve else np.array([own]) for curve, own in zip(curves, held, strict=True)]
        values = np.empty((max(map(len, columns)), len(columns)), order="F")
        for at, column in enumerate(columns):
            values[:, at] = column
        if not np.isfinite(values).all():
            raise NotPlainError
        if bone is not None:
            self._read[name] = values
        return values

    def _sampled(self, curve: Any) -> Floats:
        frames, values = self._frames, np.empty(len(self._frames), np.float32)
        is_known = np.zeros(len(frames), bool)
        if len(curve.keyframe_points) and not len(curve.modifiers):
            keys = key_memory.view(curve)  # a few frames of a long curve need no copy of it all
            times, keyed = (actions.key_points(curve) if keys is None else keys["co"]).T
            rows = slice(first := bisect_left(times, frames[0]), first + len(frames))
            if np.array_equal(times[rows], frames):
                return keyed[rows].copy()
            times, keyed = times.copy(), keyed.copy()
            if not (np.isfinite(keyed).all() and (np.diff(times) > 0).all()):
                raise NotPlainError
            before = np.maximum(np.searchsorted(times, frames, "right") - 1, 0)
            kinds = actions.key_options(curve, "interpolation")[before]
            is_inside = (frames > times[0]) & (frames < times[-1])
            values[:] = np.interp(frames, times, keyed)
            is_known = (frames == times[before]) | np.where(
                is_inside, kinds == LINEAR, curve.extrapolation == "CONSTANT"
            )
        values[~is_known] = list(map(curve.evaluate, frames[~is_known].tolist()))
        return values


def _head(rest: Any) -> Floats:
    """In the parent's frame, in the rest pose."""
    return np.array(rest.head, float) + np.array([0, rest.parent.length if rest.parent else 0, 0])


def _fixed(matrix: Any) -> Placed:
    own = np.array(matrix, float)
    return own[:3, :3, None], own[:3, 3:]


def _times(outer: Placed, inner: Placed) -> Placed:
    axes = np.einsum("ij...,jk...->ik...", outer[0], inner[0])
    origin = np.einsum("ij...,j...->i...", outer[0], inner[1])
    return axes, origin + outer[1]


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
        has_delta = any(getattr(each, f"delta_{name}")[:] != none for name, none in _NO_DELTA.items())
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
