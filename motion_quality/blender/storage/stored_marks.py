"""The artist's marks, saved with the action in its own time. docs/formats.md describes the text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import bpy
import numpy as np

from ...core.data.annotations import Mark
from ...core.data.errors import InputError
from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math import spans
from ...core.math.arrays import Floats
from ..animation import actions, layers
from ..animation.actions import Track
from . import stored

FORMAT = 1


@dataclass(frozen=True)
class Saved:
    mark: Mark  # in the action's time
    track: Track
    holder: bpy.types.Action | bpy.types.Object  # the rig, for an action that is linked
    place: int  # in the holder's list


def _entries(holder: bpy.types.Action | bpy.types.Object) -> list[dict[str, Any]]:
    return list(stored.parsed(stored.of(holder).marks, FORMAT, f"marks of '{holder.name}'").get("marks", ()))


def _store(holder: bpy.types.Action | bpy.types.Object, entries: list[dict[str, Any]]) -> None:
    if holder.library:
        raise InputError(f"'{holder.name}' is linked from another file, so nothing can be saved with it")
    stored.of(holder).marks = stored.serialized({"marks": entries}, FORMAT) if entries else b""


def saved(rig: bpy.types.Object, track: Track | None = None) -> Iterator[Saved]:
    """The saved marks of the track, or of all that play on the rig. Raises InputError if they cannot be read."""
    for each in dict.fromkeys([track] if track else actions.playing_tracks(rig)):
        for holder in (each.action, rig):
            for place, entry in enumerate(_entries(holder)):
                try:
                    if each.is_slot(entry["slot"]) and entry["action"] in (None, each.action.name):
                        yield Saved(Mark(**{f.name: entry[f.name] for f in fields(Mark)}), each, holder, place)
                except (KeyError, TypeError) as error:
                    raise InputError(f"The saved marks of '{holder.name}' are damaged") from error


def in_scene(rig: bpy.types.Object, track: Track | None, frames: Floats) -> tuple[Mark, ...]:
    """The marks in scene time, once for each place where their frames play."""
    every, marks = list(saved(rig, track)), []
    for layer in layers.of(rig, track, frames) if every else ():
        plays = layer.plays_keys
        for mark in (each.mark for each in every if each.track == layer.track):
            inside = (layer.times > mark.frame_start - SAME_KEY_FRAMES) & (
                layer.times < mark.frame_end + SAME_KEY_FRAMES
            )
            for run in spans.runs(plays & inside):
                marks.append(replace(mark, frame_start=float(frames[run.start]), frame_end=float(frames[run.stop - 1])))
    return tuple(marks)


def add(rig: bpy.types.Object, frames: Floats, mark: Mark) -> None:
    """Saves a mark that is given in scene time. Each of its frames goes to the action that shows most there."""
    frames = frames[(frames > mark.frame_start - SAME_KEY_FRAMES) & (frames < mark.frame_end + SAME_KEY_FRAMES)]
    stack = layers.of(rig, None, frames)
    if not len(frames) or not stack:
        raise InputError(f"The animation has no frame from {mark.frame_start:g} to {mark.frame_end:g}")
    owners, covered = np.zeros(len(frames), int), np.zeros(len(frames), bool)
    for at, layer in enumerate(stack):
        plays = layer.plays_keys
        owners[plays & (~covered | ((layer.mode == "REPLACE") & (layer.influence >= 0.5)))] = at
        covered |= plays
    if not covered.any():
        raise InputError(f"No strip plays from {mark.frame_start:g} to {mark.frame_end:g}")
    for at in np.unique(owners[covered]):
        track, times = stack[at].track, np.sort(stack[at].times[covered & (owners == at)])
        holder = rig if track.action.library else track.action
        own = {"action": track.action.name if holder == rig else None, "slot": track.slot_handle}
        # A range across the seam of a repeat is two in the action.
        cuts: Any = np.flatnonzero(np.diff(times) > 2 * np.median(np.diff(times)) + 1) + 1 if len(times) > 2 else []
        parts = [{"frame_start": float(part[0]), "frame_end": float(part[-1])} for part in np.split(times, cuts)]
        _store(holder, [*_entries(holder), *(asdict(mark) | part | own for part in parts)])


def remove(chosen: Saved) -> None:
    _store(chosen.holder, [entry for place, entry in enumerate(_entries(chosen.holder)) if place != chosen.place])
