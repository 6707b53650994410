"""Merges a fix layer into the actions under it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np

from ...core.data.errors import InputError
from ...core.data.report import Repair
from ...core.math.arrays import TINY, Floats, length
from ..animation import actions, layers, playback
from ..animation.actions import Track
from . import baking, fix_layer, journal, stack_writer
from .baking import Channels
from .curves import Edit
from .key_writer import muted

ID, LABEL = "merged_layer", "Merged Layer"
TOLERANCE = 6e-4  # of the skeleton's size, which is a millimeter on a person, or of a radian or a quaternion
MISSED_TOLERANCES = 5.0  # a larger difference means that the actions cannot hold what the layer does


def merge_down(scene: bpy.types.Scene, rig: bpy.types.Object) -> str:
    """Makes the rig play as it does now, but without its topmost layer, and says where the keys went.

    The layer's fixes become one fix of the action. Raises InputError, and then has changed nothing.
    """
    strip = _mergeable(rig)
    layer, name = actions.track_of(strip), strip.name
    assert layer
    frames = playback.frames_to_sample(rig, playback.scene_fps(scene))
    shown, edit = baking.played(scene, rig, fix_layer.paths(layer), frames), Edit()
    with ExitStack() as undoing:
        copied = _make_local(rig, undoing)
        undoing.callback(edit.undo)
        with _without(strip):
            if is_merged := _write(edit, scene, rig, frames, shown):
                journal.record(rig, [(_repair(layer, frames), edit.changes())])
                undoing.pop_all()
    if not is_merged:
        return (
            f"The action's repeats need different keys, so all that plays is baked into '{_bake(scene, rig, frames)}'"
        )
    fix_layer.remove(rig)
    return f"'{name}' is merged into " + ("a local copy of the linked action" if copied else "the action")


def _mergeable(rig: bpy.types.Object) -> Any:
    if not (strip := fix_layer.strip_of(rig)):
        raise InputError(f"'{rig.name}' has no fix layer")
    if reason := fix_layer.why_closed(rig, needs_full_weight=False):
        raise InputError(reason)
    if not fix_layer.is_on_top(rig, strip):
        raise InputError(f"Another action plays over '{strip.name}'; unassign or mute it first")
    return strip


@contextmanager
def _without(strip: Any) -> Iterator[None]:
    """Takes the strip's weight away. Muting it would leave channels that only it plays at their last values."""
    was_animated, influence = strip.use_animated_influence, strip.influence
    strip.use_animated_influence = True
    curve = strip.fcurves.find("influence")
    was_muted, curve.mute, strip.influence = curve.mute, True, 0.0
    try:
        yield
    finally:
        curve.mute, strip.influence, strip.use_animated_influence = was_muted, influence, was_animated


def _make_local(rig: Any, undoing: ExitStack) -> bool:
    """Gives the strips local copies of their linked actions, and says whether there were any."""
    strips = [strip for strip, _ in actions.playing_strips(rig)] + list(filter(None, [actions.pushed_strip(rig)]))
    copies: dict[bpy.types.Action, bpy.types.Action] = {}
    for strip in strips:
        if (track := actions.track_of(strip)) and track.action.library:
            if track.action not in copies:
                copies[track.action] = track.action.copy()
                undoing.callback(bpy.data.actions.remove, copies[track.action])
            actions.set_track(strip, track.in_copy(copies[track.action]))
            undoing.callback(actions.set_track, strip, track)
    return bool(copies)


def _write(edit: Edit, scene: bpy.types.Scene, rig: bpy.types.Object, frames: Floats, shown: Channels) -> bool:
    """Changes the actions so that the channels play these values, and says whether they then do."""
    stack, rows = layers.of(rig, None, frames), slice(0, len(frames))
    for path, values in baking.played(scene, rig, shown, frames).items():
        bone, name = actions.bone_of_path(path) or (rig.name, path)
        label, change = f"{name.partition('_')[0]} of '{bone}'", _change(path, values, shown[path])
        stack_writer.write(
            edit, stack, stack_writer.Correction(path, label, rows, values, change, _tolerance(rig, path))
        )
    with muted(fix_layer.needless_holds(rig)):
        merged = baking.played(scene, rig, shown, frames)
    return all(
        np.abs(_change(path, values, shown[path])).max() < MISSED_TOLERANCES * _tolerance(rig, path)
        for path, values in merged.items()
    )


def _change(path: str, values: Floats, wanted: Floats) -> Floats:
    if path.endswith("quaternion"):  # the NLA normalizes those that it combines
        wanted = wanted * (length(values) / np.maximum(length(wanted), TINY))[:, None]
    return wanted - values


def _tolerance(rig: Any, path: str) -> float:
    if not path.endswith("location"):
        return TOLERANCE
    size = float(np.ptp([bone.head_local for bone in rig.data.bones], axis=0).max()) or 1.0
    return TOLERANCE * size * (1.0 if actions.bone_of_path(path) else max(rig.scale))


def _repair(layer: Track, frames: Floats) -> Repair:
    repairs = list({entry.id: entry.repair for entry in journal.entries(layer)}.values())
    furthest = max(repairs, key=lambda repair: repair.moved_cm or 0, default=None)
    return Repair(
        fix=ID,
        status="applied",
        check=furthest.check if furthest else "",
        bone=None,
        frame_start=min((repair.frame_start for repair in repairs), default=float(frames[0])),
        frame_end=max((repair.frame_end for repair in repairs), default=float(frames[-1])),
        message=f"{len(repairs)} {'fix' if len(repairs) == 1 else 'fixes'} from '{layer.action.name}'",
        moved_bone=furthest.moved_bone if furthest else None,
        moved_cm=furthest.moved_cm if furthest else None,
    )


def _bake(scene: bpy.types.Scene, rig: bpy.types.Object, frames: Floats) -> str:
    """Plays a new action with a key on each frame in place of all others, and returns its name."""
    track = actions.new_track(f"{playback.action_name(rig)} Merged", rig.name)
    baking.write(track, rig, frames, baking.played(scene, rig, baking.paths_of(actions.playing_tracks(rig)), frames))
    fix_layer.remove(rig)
    baking.play(rig, track)
    return track.action.name
