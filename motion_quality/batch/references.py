"""Reads the reference from which a fix restores contacts."""

from __future__ import annotations

from pathlib import Path

from ..core.config.selection import Selection
from ..core.config.settings import Settings, for_action
from ..core.data.errors import InputError
from ..core.repair.options import FixOptions
from ..core.repair.restoring import Restoring
from ..core.subject import Subject
from ..formats import registry
from . import native
from .inputs import Search


def require(reference: str, outputs: list[Path]) -> None:
    """Raises InputError unless the reference is a file that can be read, and that no output replaces."""
    path = Path(reference)
    if problem := "It is a folder, not a file" if path.is_dir() else Search([path]).inputs[0].problem:
        raise InputError(f"The reference '{path.name}': {problem}")
    if any(each.exists() and each.samefile(path) for each in outputs):
        raise InputError(f"The result would replace the reference '{path.name}'")


def restoring(options: FixOptions, selection: Selection, settings: Settings, is_single: bool) -> Restoring:
    """The options with the clips of their reference. A file that needs Blender replaces the open scene."""
    path = Path(options.reference or "")
    try:
        subjects = _subjects(path, selection, settings)
    except InputError as error:
        raise InputError(f"The reference '{path.name}': {error}") from error
    return Restoring(**vars(options), references=subjects, is_single=is_single)


def _subjects(path: Path, selection: Selection, settings: Settings) -> list[Subject]:
    if not registry.needs_blender(path):
        return [
            Subject(e, for_action(settings, e.action))
            for e in native.selected(native.read(path, settings), Selection())
        ]
    from ..blender import comparing
    from ..blender.io import clips, importers

    every = Selection(all_actions=selection.all_actions or bool(selection.action), run_scripts=selection.run_scripts)
    takes = clips.takes_in(importers.load(path, selection.run_scripts), every)
    return [comparing.subject_of(clips.scene_of(take.rig), take, settings) for take in takes]
