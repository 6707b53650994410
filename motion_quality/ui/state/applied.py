"""The applied fixes as rows of a list, and the row that the user chose."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import bpy
import numpy as np

from ...blender.animation import actions, layers, playback
from ...blender.keys import journal, merging, outside
from ...blender.keys.journal_format import Entry
from ...core import fixes
from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math import spans
from ...core.repair import clean_up_report

_LABELS = {clean_up_report.ID: clean_up_report.LABEL, merging.ID: merging.LABEL}


@dataclass(frozen=True)
class Run:
    """The heading over the fixes that one click made."""

    id: int
    members: tuple[Entry, ...]


Row = Run | Entry


@dataclass
class Choice:
    """It is kept outside Blender's data, as the findings are. Without one, the newest run is chosen."""

    number: int | None = None
    run: int | None = None
    collapsed: set[int] = field(default_factory=set)
    refusal: str = ""  # why the slider could not change the chosen fixes


choice = Choice()


def choose(number: int | None = None, run: int | None = None) -> None:
    choice.number, choice.run, choice.refusal = number, run, ""


def label(fix: str) -> str:
    """A fix's name. A file saved by a later release may name one that this one lacks."""
    return fixes.FIXES[fix].label if fix in fixes.FIXES else _LABELS.get(fix, fix)


def tracks(rig: bpy.types.Object) -> list[actions.Track]:
    """The tracks that may hold the rig's fixes."""
    return list(dict.fromkeys(outside.tracks(rig)))


def entries(rig: bpy.types.Object) -> list[Entry]:
    """The rig's fixes, the newest first. A fix that changed several actions is listed once."""
    every: dict[int, Entry] = {}
    for entry in (entry for track in tracks(rig) for entry in journal.entries(track)):
        if entry.strength is not None or entry.id not in every:
            every[entry.id] = entry
    return [every[number] for number in sorted(every, reverse=True)]


def on_layers(rig: bpy.types.Object) -> set[int]:
    """The ids of the rig's fixes that lie on a layer."""
    return {entry.id for track in tracks(rig) if track.is_fix_layer for entry in journal.entries(track)}


def moved_cm(entry: Entry) -> float:
    """How far it moves the pose at its present strength."""
    return (entry.repair.moved_cm or 0.0) * entry.share


def rows(listed: list[Entry], search: str, by_run: bool, furthest_first: bool) -> list[Row]:
    """The newest run comes first, with its fixes by frame. A run of one fix needs no heading."""
    runs: dict[int, list[Entry]] = {}
    for entry in listed:
        runs.setdefault(entry.run if by_run else 0, []).append(entry)
    groups = list(runs.values())
    if furthest_first:
        groups.sort(key=lambda group: -max(map(moved_cm, group)))
    found: list[Row] = []
    for group in groups:
        group.sort(key=lambda entry: -moved_cm(entry) if furthest_first else entry.repair.frame_start)
        shown = [entry for entry in group if _matches(entry, search)]
        if has_heading := by_run and len(group) > 1 and bool(shown):
            found.append(Run(group[0].run, tuple(group)))
        if not (has_heading and group[0].run in choice.collapsed):
            found += shown
    return found


def _matches(entry: Entry, search: str) -> bool:
    text = f"{label(entry.repair.fix)} {entry.repair.bone or ''}".lower()
    return all(word in text for word in search.lower().split())


def chosen(listed: list[Entry]) -> list[Entry]:
    """The fixes of the chosen row."""
    picked = [entry for entry in listed if entry.id == choice.number or entry.run == choice.run]
    return picked or [entry for entry in listed if entry.run == listed[0].run]


def is_chosen(row: Row, picked: list[Entry]) -> bool:
    return {entry.id for entry in (row.members if isinstance(row, Run) else (row,))} == {entry.id for entry in picked}


def control(entry: Entry) -> str | None:
    """A bone whose keys it changed: the one at fault if that is keyed, or else the last."""
    bones = [target[0] for path, _ in entry.curves if (target := actions.bone_of_path(path))]
    return entry.repair.bone if entry.repair.bone in bones else next(reversed(bones), None)


@dataclass(frozen=True)
class Place:
    """Where a fix plays in the scene."""

    frame_start: float
    frame_end: float
    frame_peak: float


def places(scene: bpy.types.Scene, rig: bpy.types.Object, listed: list[Entry]) -> dict[int, list[Place]]:
    """By fix, the frames that it changes, once for each place where a strip plays them."""
    found = {}
    for entry in listed:
        first, last = entry.repair.frame_start, entry.repair.frame_end
        found[entry.id] = [Place(*entry.frames or (first, last, (first + last) / 2))]
    if not actions.playing_strips(rig):
        return found
    frames = playback.frames_to_sample(rig, playback.scene_fps(scene))
    stack = layers.of(rig, None, frames)
    holding = {layer: {entry.id for entry in journal.entries(layer.track)} for layer in stack}
    for entry in (entry for entry in listed if entry.frames and any(entry.id in ids for ids in holding.values())):
        (place,), played = found[entry.id], []
        for layer in (layer for layer in stack if entry.id in holding[layer]):
            inside = (layer.times > place.frame_start - SAME_KEY_FRAMES) & (
                layer.times < place.frame_end + SAME_KEY_FRAMES
            )
            for run in spans.runs(inside & layer.plays_keys):
                at, peak = frames[run].tolist(), int(np.argmin(np.abs(layer.times[run] - place.frame_peak)))
                played.append(replace(place, frame_start=at[0], frame_end=at[-1], frame_peak=at[peak]))
        found[entry.id] = played
    return found
