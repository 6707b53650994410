"""Poses from all the actions that fit a rig, so that its body comes out the same whichever one is analyzed."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import bpy
import numpy as np

from ...core.data.clip import Poses
from ...core.math import rigid
from ..animation import actions
from .stage import staged, world_matrices

MOST_ACTIONS = 16  # spread over a longer list; each takes as long to set up as some dozens of frames
POSE_COUNT = 64  # from all of them together

_last: dict[Hashable, Poses | None] = {}


def of(scene: bpy.types.Scene, rig: bpy.types.Object, order: Sequence[int], may_reuse: bool) -> Poses | None:
    """None if fewer than two actions fit. `order` lists the bones' places in `pose.bones`.

    With `may_reuse`, a run through a rig's actions samples them once, and its fixes do not change them.
    """
    assert isinstance(rig.data, bpy.types.Armature)
    rest = np.array([rig.matrix_world, *(bone.matrix_local for bone in rig.data.bones)])
    key = rig.session_uid, rest.tobytes(), *(action.session_uid for action in bpy.data.actions)
    if not (may_reuse and key in _last):
        _last.clear()
        _last[key] = _sampled(scene, rig, order)
    return _last[key]


def _sampled(scene: bpy.types.Scene, rig: bpy.types.Object, order: Sequence[int]) -> Poses | None:
    if len(bpy.data.actions) < 2:
        return None
    tracks = [track for action in bpy.data.actions if (track := actions.fitting_track(rig, action))]
    if len(tracks) < 2:
        return None
    chosen = np.unique(np.linspace(0, len(tracks) - 1, MOST_ACTIONS).astype(int))
    matrices = []
    for track in (tracks[at] for at in chosen):
        start, end = track.action.frame_range
        with staged(scene, rig, track) as stage, np.errstate(invalid="ignore"):
            frames = np.linspace(start, end, POSE_COUNT // len(chosen)).round()
            matrices += [world_matrices(stage.evaluated(frame))[order] for frame in frames[np.isfinite(frames)]]
    valid = np.array([each for each in matrices if np.isfinite(each).all()])
    return Poses(*rigid.poses_of(valid)) if len(valid) else None
