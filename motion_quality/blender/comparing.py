"""The two sides of a comparison, from the running Blender or from a file."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import bpy

from ..core.compare.compare import Side
from ..core.config.selection import Selection
from ..core.config.settings import Settings
from ..core.data.errors import InputError
from ..core.subject import Subject
from . import inspection
from .io import clips, importers, unplayed
from .io.clips import Take

MOST_NAMED = 6  # of a file's clips


def subject_of(scene: bpy.types.Scene, take: Take, given: Settings) -> Subject:
    settings, _ = inspection.settings_for(scene, take, given)
    return Subject(inspection.sampled(scene, take, settings), settings)


def side_of(scene: bpy.types.Scene, take: Take, given: Settings) -> Side:
    settings, _ = inspection.settings_for(scene, take, given)
    analysis = inspection.analyzed(scene, take, settings)
    return Side(analysis, inspection.reported(scene, take, analysis))


def side_of_file(path: Path, selection: Selection, settings: Settings, like: str | None) -> Side:
    """Opens a file as one side of a comparison. Of several clips, the one whose name holds `like` is taken."""
    opened = importers.load(path, selection.run_scripts)
    is_in_a_scene = selection.armature and unplayed.rigs_in_scenes(selection.armature)
    if not opened.is_imported and not is_in_a_scene:  # an export of the rig must not take further scenes along
        unplayed.stage_instances()

    def takes(chosen: Selection) -> list[Take]:
        return list(clips.takes_in(opened, chosen))

    try:
        found = takes(selection)
    except InputError:
        # An importer names things its own way, and a file's only clip is surely the one meant.
        if not opened.is_imported or len(found := takes(Selection())) > 1:
            raise
    names = [inspection.action_of(take) for take in found]
    if len(found) > 1:
        alike = (
            [at for at, name in enumerate(names) if name == like]
            or [at for at, name in enumerate(names) if name == f"{found[at].rig.name}|{like}"]
            or [at for at, name in enumerate(names) if name.endswith(f"|{like}")]
            or [at for at, name in enumerate(names) if like in (*name.split("|"), name.rpartition("_")[0])]
        )
        if len(alike) != 1:
            listed = ", ".join(f"{t.rig.name} > {name}" for t, name in zip(found[:MOST_NAMED], names, strict=False))
            more = ", ..." if len(found) > MOST_NAMED else ""
            raise InputError(f"It holds {len(found)} clips ({listed}{more}); name one by its action or armature")
        found, names = [found[alike[0]]], [names[alike[0]]]
    if opened.is_imported:  # so that the objects above its rig play this clip
        found = takes(replace(selection, armature=found[0].rig.name, action=names[0]))
    return side_of(clips.scene_of(found[0].rig), found[0], settings)
