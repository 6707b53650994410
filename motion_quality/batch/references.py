"""Reads the reference from which a fix restores contacts."""

from __future__ import annotations

from pathlib import Path

from ..core.config.selection import Selection
from ..core.config.settings import Settings
from ..core.data.errors import InputError
from ..core.repair.options import FixOptions
from ..core.repair.restoring import Restoring
from . import documents
from .inputs import Search


def require(reference: str, outputs: list[Path]) -> None:
    """Raises InputError unless the reference is a file that can be read, and that no output replaces."""
    path = Path(reference)
    if problem := "It is a folder, not a file" if path.is_dir() else Search([path]).inputs[0].problem:
        raise InputError(f"The reference '{path.name}': {problem}")
    if any(each.exists() and each.samefile(path) for each in outputs):
        raise InputError(f"The result would replace the reference '{path.name}'")


def restoring(
    options: FixOptions, selection: Selection, settings: Settings, is_single: bool, needs: list[str]
) -> Restoring:
    """Returns the options with the clips of their reference, and adds the files that it reads to `needs`."""
    path = Path(options.reference or "")
    every = Selection(all_actions=selection.all_actions or bool(selection.action), run_scripts=selection.run_scripts)
    try:
        document = documents.opened(path, every, settings)
        subjects = document.subjects()
    except InputError as error:
        raise InputError(f"The reference '{path.name}': {error}") from error
    needs += [str(path), *document.needs]
    return Restoring(**vars(options), references=subjects, is_single=is_single)
