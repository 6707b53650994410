"""Moves the fixes that differ from lap to lap of a cycle off their layer, into a new action with all of the laps.

They are tried on a layer, which keeps the cycle's laps known. But Blender's exporters leave a layer out.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core.math.arrays import Floats
from ..animation import actions, carriers, playback
from ..animation.actions import Track
from ..storage import stored_marks, stored_review
from . import baking, fix_layer, key_writer
from .baking import Channels
from .curves import Address, Change, Edit
from .keys import POINTS
from .replay import Replay, Step

ROUNDING = 1e-6  # of a channel's value; the NLA normalizes the quaternions that it combines


def baked(
    scene: bpy.types.Scene, rig: bpy.types.Object, layered: Sequence[bpy.types.Object], fixes: list[list[Change]]
) -> tuple[list[list[Change]], tuple[str, ...]]:
    """Gives the rig and the layered objects new actions that play as they do now. Their old ones lose the fixes.

    `fixes` are the changes of each fix of one run, which made those layers. Returns those that replace them,
    and notes for the user.
    """
    owners = list(dict.fromkeys([rig, *layered]))  # an export by action would hold only one lap of the rig's cycle
    checked = playback.frames_to_sample(rig, playback.scene_fps(scene))
    frames = _extended(checked, (scene.frame_start, scene.frame_end, *(carriers.moving_frames(rig) or ())))
    replaced = {track for owner in owners for track in actions.playing_tracks(owner)}
    paths = {owner: baking.paths_of(actions.playing_tracks(owner)) for owner in owners}

    def played() -> list[Channels]:
        return [baking.without_flips(baking.played(scene, owner, paths[owner], frames)) for owner in owners]

    elsewhere = [[change for change in changes if change.address.track not in replaced] for changes in fixes]
    states = [played()]  # before each fix, and after the last
    for changes in reversed(fixes):
        keys = Replay(rig)
        if moved := [change for change in changes if change.address.track in replaced]:
            keys.follow(Step(0, moved, [], {}).reversed(), [])
            keys.write()
        states.insert(0, played() if moved else states[0])

    records: list[Any] = [stored_marks.RECORD, stored_review.RECORD]
    marks = [(record, mark) for record in records for mark in record.in_scene(rig, None, checked)]
    tracks, notes = [], list[str]()
    for owner, channels in zip(owners, states[0], strict=True):
        if owner in layered:
            fix_layer.remove(owner)
        source = actions.active_track(owner)
        tracks.append(track := actions.new_track(f"{source.action.name if source else owner.name} Baked", owner.name))
        baking.write(track, owner, frames, channels)
        if len(frames) > len(checked):
            track.action.use_frame_range, track.action.frame_range = True, checked[[0, -1]].tolist()
        notes.append(f"No one action can hold the fixes, so '{owner.name}' now plays the new '{track.action.name}'")

    result = []
    for changes, others, before, after in zip(fixes, elsewhere, states, states[1:], strict=False):
        edit, has_strength = Edit(), any(change.tolerance is not None for change in changes)
        for track, old, new in zip(tracks, before, after, strict=True):
            _change(edit, track, frames, old, new, has_strength)
        result.append(others + edit.changes())
    for owner, track in zip(owners, tracks, strict=True):
        notes += baking.play(owner, track)
    for record, mark in marks:
        record.add(rig, checked, mark)
    return result, tuple(notes)


def _extended(frames: Floats, shown: Sequence[float]) -> Floats:
    """Returns the frames, continued at their own step over the shown ones, on which a cycle goes on playing."""
    step = key_writer.step_of(frames)
    earlier = np.arange(frames[0] - step, min(shown) - step / 2, -step)[::-1]
    return np.concatenate([earlier, frames, np.arange(frames[-1] + step, max(shown) + step / 2, step)])


def _change(edit: Edit, track: Track, frames: Floats, old: Channels, new: Channels, has_strength: bool) -> None:
    for path in old:
        for index, (was, wanted) in enumerate(zip(old[path].T, new[path].T, strict=True)):
            address, is_moved = Address(track, path, index), ~np.isclose(was, wanted, 0, ROUNDING, equal_nan=True)
            if not is_moved.any():
                continue
            if has_strength and np.isfinite(was + wanted).all():
                first, last = np.flatnonzero(is_moved)[[0, -1]]
                rows = slice(max(first - 1, 0), last + 2)
                edit.add(address, frames[rows], np.where(is_moved, wanted - was, 0)[rows], 0.0, was[0])
            else:
                keys = address.read()
                for name in POINTS:
                    keys[name][is_moved, 1] = wanted[is_moved]
                edit.put(address, keys, is_moved, was[0])
