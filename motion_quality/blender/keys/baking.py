"""Bakes what an object plays into a new action, and makes that action play in its place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ...core.math import quaternion
from ...core.math.arrays import Floats
from ..animation import actions
from ..animation.actions import Track
from ..sampling import stage
from .curves import Address
from .keys import CONSTANT, LINEAR

Channels = dict[str, Floats]  # by data path, (N, width) values


def paths_of(tracks: Iterable[Track]) -> list[str]:
    return list(dict.fromkeys(curve.data_path for track in tracks for curve in track.curves))


def played(
    scene: bpy.types.Scene, owner: bpy.types.Object, paths: Iterable[str], frames: Floats, track: Track | None = None
) -> Channels:
    """Returns the values that Blender gives these channels, with all strips blended or with the track alone."""
    rows: dict[str, list[Floats]] = {}
    for path in paths:
        with suppress(ValueError, TypeError):  # it is gone, or no number
            np.array(owner.path_resolve(path), float)
            rows[path] = []
    with stage.staged(scene, owner, track) if owner.pose else stage.staged_alone(scene, owner) as staged:
        for frame in frames:
            evaluated = staged.evaluated(frame)
            for path, values in rows.items():
                values.append(np.array(evaluated.path_resolve(path), float).ravel())
    return {path: np.array(values) for path, values in rows.items()}


def without_flips(channels: Channels) -> Channels:
    return {
        path: quaternion.continuous(values) if path.endswith("quaternion") else values
        for path, values in channels.items()
    }


def write(track: Track, owner: bpy.types.Object, frames: Floats, channels: Mapping[str, Floats]) -> None:
    """Gives these channels a key on every frame, and no other."""
    for path, values in channels.items():
        interpolation = CONSTANT if isinstance(owner.path_resolve(path), int) else LINEAR
        for index, column in enumerate(values.T):
            fill(Address(track, path, index).make(), frames, column, interpolation)
    track.action.update_tag()


def fill(curve: bpy.types.FCurve, frames: Floats, values: Floats, interpolation: int = LINEAR) -> None:
    points: Any = curve.keyframe_points
    points.clear()
    points.add(len(frames))
    points.foreach_set("co", np.stack([frames, values], axis=1).astype(np.float32).ravel())
    points.foreach_set("interpolation", np.full(len(frames), interpolation, np.int32))
    points.handles_recalc()


def play(owner: bpy.types.Object, track: Track) -> tuple[str, ...]:
    """Plays a new action in place of what played, which is kept. Returns a note if the NLA had to be switched off."""
    data: Any = owner.animation_data_create()
    has_strips, used_nla = actions.is_stacked(owner), data.use_nla
    pin(owner, actions.source_tracks(owner), track)
    for action in filter(None, [track.action, data.action]):
        if not action.library:
            action.use_fake_user = True
    actions.assign(owner, track)
    data.use_nla = used_nla and not has_strips
    owner.update_tag()
    return ("The NLA was switched off, so that the new action plays alone",) if has_strips else ()


def pin(owner: bpy.types.Object, kept: Sequence[Track], new: Track) -> None:
    """Gives the kept action one key for each channel that only the new one moves, at its present value.

    Blender leaves a channel at the last value that any action gave it. Without these keys, the kept action would play
    wherever the new one stopped.
    """
    if not kept or kept[0].action.library or set(actions.users(kept[0])) - {owner}:  # the keys would move those too
        return
    keyed = {(curve.data_path, curve.array_index) for track in kept for curve in track.curves}
    frame = kept[0].key_frames()[0]
    for curve in (curve for curve in new.curves if (curve.data_path, curve.array_index) not in keyed):
        value = np.ravel(owner.path_resolve(curve.data_path))[curve.array_index]
        if (actions.key_points(curve)[:, 1] != np.float32(value)).any():
            Address(kept[0], curve.data_path, curve.array_index).make().keyframe_points.insert(frame, float(value))
