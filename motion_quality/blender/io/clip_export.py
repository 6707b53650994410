"""Lays out a scene so that Blender's exporters write just the chosen clips, each whole and from the time zero."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.data.errors import InputError
from ...core.math.arrays import Floats
from ..animation import actions
from ..animation.actions import Track
from ..keys import baking
from . import exporters, importers
from .clips import Take

MOST_RATE_HZ = 120.5  # which holds 24, 30 and 60; more would only swell the file
# The user's options go over these. Blender's own defaults make feet jitter, and add a bone to every tip.
_DEFAULTS: dict[str, dict[str, Any]] = {".fbx": {"bake_anim_simplify_factor": 0.0, "add_leaf_bones": False}, ".glb": {}}
# These go over the user's: one animation for each NLA track.
_BY_TRACK: dict[str, dict[str, Any]] = {
    ".fbx": {"bake_anim": True, "bake_anim_use_nla_strips": True, "bake_anim_use_all_actions": False},
    ".glb": {
        "export_animations": True,
        "export_animation_mode": "NLA_TRACKS",
        "export_frame_range": False,
        "export_anim_slide_to_zero": True,
    },
}


def write(path: Path, scene: Any, takes: Sequence[Take], clips: Sequence[Clip], options: Mapping[str, Any]) -> None:
    """Exports the takes of one rig, whose samples are the clips. This spoils the scene."""
    rig, suffix = takes[0].rig, path.suffix.lower()
    if scene != bpy.context.scene:
        raise InputError(f"'{rig.name}' is not in the open scene")
    tracks = [take.track or _baked(scene, take, clip) for take, clip in zip(takes, clips, strict=True)]
    names = [clip.action for clip in clips]
    laid_out: dict[Any, list[Track | None]] = {rig: list(tracks)}
    for keys in (obj.data.shape_keys for obj in exporters.character(scene, rig) if obj.type == "MESH"):
        if keys and keys.animation_data and not keys.library:
            laid_out[keys] = [_shape_track(keys, rig, take) for take in takes]
    # What the active action left on the bones is no part of the other clips.
    for name in {name for track in actions.playing_tracks(rig) for name in track.keyed_bones()}:
        if rig.pose and (bone := rig.pose.bones.get(name)):
            bone.matrix_basis = bone.matrix_basis.Identity(4)

    # The exporters sample whole frames only, so each sample has to be one.
    rate = _common_rate(np.array([clip.sample_rate for clip in clips]))
    importers.set_rate(scene, round(rate, 3))
    for owner, played in laid_out.items():
        data = owner.animation_data_create()
        data.use_tweak_mode, data.action, data.use_nla = False, None, True
        for nla_track in list(data.nla_tracks):
            data.nla_tracks.remove(nla_track)
        for name, clip, track in zip(names, clips, played, strict=True):
            if track:
                _add_strip(data, name, track, clip, rate)
    if isinstance(rig.data, bpy.types.Armature):
        rig.data.pose_position = "POSE"
    exporters.export(path, rig.name, (), _DEFAULTS[suffix] | dict(options) | _BY_TRACK[suffix], is_kept=True)


def _common_rate(rates: Floats) -> float:
    """Returns the lowest rate that has the samples of all these, or else the highest of them."""
    for rate in np.arange(1, MOST_RATE_HZ // rates.max() + 1) * rates.max():
        if np.allclose(rate / rates, np.round(rate / rates), atol=1e-3):
            return float(rate)
    return float(rates.max())


def _baked(scene: bpy.types.Scene, take: Take, clip: Clip) -> Track:
    """Returns an action with its fix layer as one."""
    channels = baking.without_flips(baking.played(scene, take.rig, baking.paths_of(take.tracks), clip.frames))
    baking.write(track := actions.new_track(clip.action, take.rig.name), take.rig, clip.frames, channels)
    return track


def _shape_track(keys: Any, rig: Any, take: Take) -> Track | None:
    """Returns the shape keys' part of a clip: their slot in its action, or their NLA track of the same name."""
    action = take.tracks[0].action
    for track in actions.tracks_of(action):
        if track.slot and track.slot.target_id_type == "KEY" and track.slot.name_display == keys.name:
            return track
    rows = rig.animation_data.nla_tracks if rig.animation_data else ()
    names = {action.name, *(row.name for row in rows if any(strip.action == action for strip in row.strips))}
    found = (
        actions.track_of(row.strips[0]) for row in keys.animation_data.nla_tracks if row.name in names and row.strips
    )
    is_active = take.tracks[0] == actions.active_track(rig)
    return next(found, actions.track_of(keys.animation_data) if is_active else None)


def _add_strip(data: Any, name: str, track: Track, clip: Clip, rate: float) -> None:
    first, last = clip.frames[[0, -1]].tolist()
    nla_track = data.nla_tracks.new()
    strip = nla_track.strips.new(name, 0, track.action)
    actions.set_track(strip, track)
    nla_track.name = strip.name = name
    strip.use_sync_length, strip.extrapolation = False, "HOLD"
    # Each end is clamped to the other as it is set.
    strip.action_frame_start = min(first, strip.action_frame_start)
    strip.action_frame_end = max(last, first + 1) if last == first else last
    strip.action_frame_start = first
    length = max(float(np.round((last - first) * rate / clip.fps)), 1)
    strip.scale = length / (strip.action_frame_end - first)
    strip.frame_start, strip.frame_end = 0, length
