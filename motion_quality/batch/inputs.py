"""Turns the paths that the user gave into files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..formats import output

SUFFIXES = (".bvh", ".fbx", ".glb", ".gltf", ".vrm", ".blend")


@dataclass(frozen=True)
class Input:
    path: Path
    problem: str | None = None  # why there is nothing to read here
    folder: Path | None = None  # the one that it was found in by searching

    @property
    def name(self) -> Path:
        """What it is called in a folder of outputs."""
        return self.path.relative_to(self.folder or self.path.parent)


def needs_blender(path: str) -> bool:
    return not path.lower().endswith(".bvh")


def find(paths: Iterable[str | os.PathLike[str]], written: Path | None = None) -> list[Input]:
    """Sorted by path, each once. What an earlier run wrote into a folder within the inputs is no input."""
    found = {str(each.path): each for path in paths for each in _expanded(Path(path))}
    return [
        each
        for _, each in sorted(found.items())
        if not (written and each.folder and _is_within(written, each.folder) and _is_within(each.path, written))
    ]


def _is_within(inner: Path, outer: Path) -> bool:
    return outer.resolve() in inner.resolve().parents


def _expanded(path: Path) -> Iterator[Input]:
    kinds = ", ".join(SUFFIXES)
    if os.path.isdir(path):
        found = list(_walk(path))
        yield from found or [Input(path, f"The folder holds no file of these kinds: {kinds}")]
    elif not os.path.exists(path):
        yield Input(path, "There is no such file or folder")
    elif path.suffix.lower() not in SUFFIXES:
        yield Input(path, f"The file is of none of these kinds: {kinds}")
    else:
        yield Input(path)


def _walk(folder: Path) -> Iterator[Input]:
    errors: list[OSError] = []
    for parent, _, names in os.walk(folder, onerror=errors.append):
        # macOS leaves a "._" twin beside each file on shared drives.
        files = (Path(parent, name) for name in names if not name.startswith("._") and not output.is_draft(name))
        yield from (Input(file, folder=folder) for file in files if file.suffix.lower() in SUFFIXES)
    yield from (Input(Path(error.filename), f"The folder cannot be read: {error.strerror}") for error in errors)
