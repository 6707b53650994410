"""What an armature plays, and over which scene frames."""

from __future__ import annotations

from collections import Counter

import bpy
import numpy as np

from ...core.config.size_limits import MOST_SAMPLES
from ...core.data import timing
from ...core.data.clip import Keying
from ...core.data.errors import InputError
from ...core.math.arrays import Floats
from ..keys.keys import CONSTANT, LINEAR
from . import actions, carriers, repeats
from .actions import Track

NLA_NAME = "NLA"  # stands for the action's name where only strips play
HAND_KEYED_SHARE = 0.7  # of the moving curves; capture with a few curves set by hand is still capture
SPARSE_SHARE = 0.5  # of its frames: a curve with fewer keys was not baked
CURVES_READ = 60  # spread over the action; enough to tell how it was keyed


def scene_fps(scene: bpy.types.Scene) -> float:
    return round(scene.render.fps / scene.render.fps_base, 4)


def action_name(rig: bpy.types.Object) -> str:
    active = actions.active_track(rig)
    return active.action.name if active else NLA_NAME


def why_not_animated(rig: bpy.types.Object) -> str | None:
    if actions.playing_tracks(rig):
        return None
    active = actions.active_track(rig)
    if active is None:
        return f"'{rig.name}' has no action"
    if active.slot is None and len(getattr(active.action, "slots", ())):
        return f"No slot of the action '{active.action.name}' is assigned to '{rig.name}', or keys its bones"
    return why_slot_is_empty(rig) or f"The action '{active.action.name}' has no keys for '{rig.name}'"


def why_slot_is_empty(rig: bpy.types.Object) -> str | None:
    """Names the slot that has the rig's keys, if the assigned slot of the same action has none."""
    active = actions.active_track(rig)
    if not active or not active.slot or active.has_keys or not (other := actions.fitting_track(rig, active.action)):
        return None
    return (
        f"The slot '{active.slot.name_display}' of the action '{active.action.name}' is assigned to '{rig.name}' "
        f"and has no keys; the slot '{other.slot.name_display}' has keys for its bones"
    )


def frames_to_sample(rig: bpy.types.Object, fps: float, track: Track | None = None) -> Floats:
    """The scene frames to sample, for the given track alone or for all that plays on the rig."""
    keys, ends, is_alone = [], [], track is not None
    if track is None:
        if reason := why_not_animated(rig):
            raise InputError(reason)
        for strip, played in actions.playing_strips(rig):
            keys.append(strip.frame_start + (_pose_frames(played, strip) - strip.action_frame_start) * strip.scale)
            ends += [strip.frame_start, strip.frame_end]
        if not ends or actions.active_is_on_top(rig):
            track = actions.active_track(rig)
    if track and track.has_keys:
        keys.append(_pose_frames(track))
        if track.action.use_frame_range and not ends:  # over strips, Blender ignores the manual range
            ends = [track.action.frame_start, track.action.frame_end]
        else:
            ends += [keys[-1][0], keys[-1][-1]]
            if not is_alone and (carried := carried_frames(rig, track)):
                ends += carried
    if not np.isfinite(ends).all() or max(ends) - min(ends) > MOST_SAMPLES:
        raise InputError(f"The keys of '{rig.name}' span more than {MOST_SAMPLES:,} frames")
    densest = max(keys, key=len)
    # An IK limb can snap between two of an animator's keys, however evenly those are spaced.
    if _has_ik(rig) and keying([track] if track else list(actions.playing_tracks(rig))) == "splined":
        densest = densest[:1]
    return timing.sample_frames(densest, min(ends), max(ends), fps)


def carried_frames(rig: bpy.types.Object, track: Track) -> tuple[float, float] | None:
    """The frames over which a path or a parent carries the rig, if the track repeats all the while."""
    return moving if (moving := carriers.moving_frames(rig)) and repeats.repeated_range(track) else None


def why_laps_are_left(rig: bpy.types.Object, track: Track | None, frames: Floats) -> str | None:
    """Names the laps of a carried cycle that these frames leave out."""
    played = track or actions.active_track(rig)
    carried = carried_frames(rig, played) if played else None
    if not carried or frames[0] - 1 < carried[0] < carried[1] < frames[-1] + 1:
        return None
    remedy = "check the armature as it plays" if track else "switch off the action's manual frame range"
    return (
        f"The cycle is carried from frame {carried[0]:g} to {carried[1]:g}, but only {frames[0]:g} to {frames[-1]:g} "
        f"were checked; {remedy} to check every lap"
    )


def _has_ik(rig: bpy.types.Object) -> bool:
    assert rig.pose
    return any(
        constraint.type == "IK" and constraint.enabled for bone in rig.pose.bones for constraint in bone.constraints
    )


def _stepping(owner: bpy.types.FCurve | bpy.types.NlaStrip) -> tuple[float, float] | None:
    """The step and offset of a Stepped Interpolation modifier that holds every pose for more than a frame."""
    for modifier in owner.modifiers:
        if isinstance(modifier, bpy.types.FModifierStepped) and not modifier.mute and modifier.frame_step > 1:
            is_limited = modifier.use_restricted_range or modifier.use_frame_start or modifier.use_frame_end
            return None if is_limited else (modifier.frame_step, modifier.frame_offset)
    return None


def _pose_frames(track: Track, strip: bpy.types.NlaStrip | None = None) -> Floats:
    """The frames of the track's keys. Under a Stepped modifier, those of the constant keys that would play alike."""
    frames = track.key_frames()
    curves = [curve for curve in track.curves if len(curve.keyframe_points) > 1]
    stepping, count = Counter(map(_stepping, curves)).most_common(1)[0] if curves else (None, 0)
    stepping = (strip and _stepping(strip)) or (stepping if count > HAND_KEYED_SHARE * len(curves) else None)
    if not stepping or not np.ptp(frames) <= MOST_SAMPLES:
        return frames
    step, offset = stepping
    steps = np.arange(np.ceil((frames[0] - offset) / step), np.floor((frames[-1] - offset) / step) + 1)
    return np.union1d(offset + step * steps, frames[[0, -1]])


def keying(tracks: list[Track]) -> Keying:
    """How the tracks were keyed. Sparse linear keys count as baked, since exporters thin out baked curves."""
    kinds: list[Keying] = []
    sources = (track for track in tracks if not track.is_fix_layer)
    curves = [curve for track in sources for curve in track.curves if len(curve.keyframe_points) > 1]
    for curve in curves[:: len(curves) // CURVES_READ + 1]:
        keys = curve.keyframe_points
        if keys[0].co.y != keys[1].co.y or np.ptp(actions.key_points(curve)[:, 1]) > 0:
            is_sparse = len(keys) < SPARSE_SHARE * (keys[-1].co.x - keys[0].co.x + 1) + 1
            usual = np.bincount(actions.key_options(curve, "interpolation")).argmax() if is_sparse else LINEAR
            usual = CONSTANT if _stepping(curve) else usual
            kinds.append("baked" if usual == LINEAR else "stepped" if usual == CONSTANT else "splined")
    if kinds.count("baked") >= (1 - HAND_KEYED_SHARE) * len(kinds):
        return "baked"
    return "stepped" if kinds.count("stepped") > kinds.count("splined") else "splined"
