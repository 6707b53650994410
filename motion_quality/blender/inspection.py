"""Analyzes what is in the running Blender, with the settings saved there."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import bpy

from ..core.analysis import analyze
from ..core.report import ClipReport
from ..core.selection import Selection
from ..core.settings import Settings, overlaid
from . import clips, importers, sampling, stored
from .clips import Take


def check_take(scene: bpy.types.Scene, take: Take, given: Settings) -> ClipReport:
    with stored.readable():
        saved = stored.settings(scene, take.rig)
    settings = overlaid(saved, given)
    report = analyze(sampling.sample(scene, take.rig, take.track), settings)
    plain = overlaid(Settings(), given)
    if used := [name for name, value in vars(settings).items() if value != getattr(plain, name)]:
        return replace(report, notes=(*report.notes, f"Settings saved in the file apply: {', '.join(used)}"))
    return report


def check_scene(scene: bpy.types.Scene, selection: Selection, settings: Settings) -> list[ClipReport]:
    return [check_take(scene, take, settings) for take in clips.scene_takes(scene, selection)]


def check_file(path: Path, selection: Selection, settings: Settings) -> list[ClipReport]:
    """Replaces the open scene with the file."""
    scene = importers.load(path)
    if path.suffix.lower() == ".blend":
        return check_scene(scene, selection, settings)
    return [check_take(scene, take, settings) for take in clips.imported_takes(scene, selection)]


def open_scene() -> tuple[str, bpy.types.Scene]:
    """The path of the open file, empty if unsaved, and its scene."""
    assert bpy.context.scene
    return bpy.data.filepath, bpy.context.scene
