"""Lists of frame ranges that are saved with an action in its own time, so that they follow its strips."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Generic, TypeVar

import bpy
import numpy as np

from ...core.data.annotations import Mark, ReviewMark
from ...core.data.errors import InputError
from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math import spans
from ...core.math.arrays import Floats, Mask
from ...formats.decoding import decoded
from ..animation import actions, layers
from ..animation.actions import Track
from ..animation.layers import Layer
from . import stored

Item = TypeVar("Item", Mark, ReviewMark)
Holder = bpy.types.Action | bpy.types.Object  # the rig, for an action that is linked


@dataclass(frozen=True)
class Saved(Generic[Item]):
    mark: Item  # in the action's time
    track: Track
    holder: Holder
    place: int  # in the holder's list


@dataclass(frozen=True)
class Record(Generic[Item]):
    """One such list. docs/formats.md describes its text."""

    name: str  # of the property
    version: int
    noun: str  # for messages
    kind: type[Item]

    def _entries(self, holder: Holder) -> list[dict[str, Any]]:
        what = f"{self.noun} of '{holder.name}'"
        entries = stored.parsed(getattr(stored.of(holder), self.name), self.version, what).get("marks", [])
        if not isinstance(entries, list):
            raise InputError(f"The saved {what} are damaged")
        return entries

    def _store(self, holder: Holder, entries: list[dict[str, Any]]) -> None:
        if holder.library:
            raise InputError(f"'{holder.name}' is linked from another file, so nothing can be saved with it")
        setattr(stored.of(holder), self.name, stored.serialized({"marks": entries}, self.version) if entries else b"")

    def saved(self, rig: bpy.types.Object, track: Track | None = None) -> Iterator[Saved[Item]]:
        """The marks of the track, or of all that play on the rig. Raises InputError if they cannot be read."""
        for playing in dict.fromkeys([track] if track else actions.playing_tracks(rig)):
            for holder in (playing.action, rig):
                for place, entry in enumerate(self._entries(holder)):
                    try:
                        if playing.is_slot(entry["slot"]) and entry["action"] in (None, playing.action.name):
                            frames = {end: float(entry[end]) for end in ("frame_start", "frame_end")}
                            yield Saved(decoded(self.kind, entry | frames), playing, holder, place)
                    except (KeyError, TypeError, ValueError) as error:
                        raise InputError(f"The saved {self.noun} of '{holder.name}' are damaged") from error

    def in_scene(self, rig: bpy.types.Object, track: Track | None, frames: Floats) -> tuple[Item, ...]:
        """The marks in scene time, once for each place where their frames play."""
        every, marks = list(self.saved(rig, track)), []
        for layer in layers.of(rig, track, frames) if every else ():
            for mark in (saved.mark for saved in every if saved.track == layer.track):
                for run in spans.runs(_playing(layer, mark.frame_start, mark.frame_end)):
                    start, end = frames[run][[0, -1]].tolist()
                    marks.append(replace(mark, frame_start=start, frame_end=end))
        return tuple(marks)

    def add(self, rig: bpy.types.Object, frames: Floats, mark: Item) -> None:
        """Saves a mark that is given in scene time. Each of its frames goes to the action that shows most there."""
        frames = frames[(frames > mark.frame_start - SAME_KEY_FRAMES) & (frames < mark.frame_end + SAME_KEY_FRAMES)]
        stack = [layer for layer in layers.of(rig, None, frames) if not layer.track.is_fix_layer]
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
            holder: Holder = rig if track.action.library else track.action
            place: dict[str, Any] = {"action": track.action.name if holder == rig else None, "slot": track.slot_handle}
            # A range across the seam of a repeat is two in the action.
            steps = np.diff(times)
            cuts: Any = np.flatnonzero(steps > 2 * np.median(steps) + 1) + 1 if len(times) > 2 else []
            for part in np.split(times, cuts):
                ends = {"frame_start": float(part[0]), "frame_end": float(part[-1])}
                self._store(holder, [*self._entries(holder), asdict(mark) | ends | place])

    def change(self, chosen: Saved[Item], **values: object) -> None:
        entries = self._entries(chosen.holder)
        entries[chosen.place] |= values
        self._store(chosen.holder, entries)

    def remove(self, *chosen: Saved[Item]) -> None:
        for holder in dict.fromkeys(saved.holder for saved in chosen):
            gone = {saved.place for saved in chosen if saved.holder == holder}
            self._store(holder, [entry for place, entry in enumerate(self._entries(holder)) if place not in gone])

    def texts(self, rig: bpy.types.Object) -> Iterable[bytes]:
        """What is saved for the rig, unread, to tell whether it changed."""
        holders = (rig, *(track.action for track in actions.playing_tracks(rig)))
        return [getattr(stored.of(holder), self.name) for holder in holders]


def _playing(layer: Layer, start: float, end: float) -> Mask:
    """(N,) where the layer plays these frames of its action. A range between two samples gets the nearer one."""
    away = np.maximum(start - layer.times, layer.times - end)
    if (is_inside := layer.plays_keys & (away < SAME_KEY_FRAMES)).any() or layer.plays_keys.sum() < 2:
        return is_inside
    step = np.median(np.abs(np.diff(layer.times[layer.plays_keys])))
    return layer.plays_keys & (away <= step / 2)
