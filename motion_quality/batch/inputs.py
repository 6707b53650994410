"""Turns the paths that the user gave into files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

SUFFIXES = (".bvh", ".fbx", ".glb", ".gltf", ".vrm", ".blend")


@dataclass(frozen=True)
class Input:
    path: Path
    problem: str | None = None  # why there is nothing to read here
    folder: Path | None = None  # the one that it was found in by searching


def find(paths: Iterable[str | os.PathLike[str]]) -> list[Input]:
    """Sorted by path, each once."""
    found = {str(each.path): each for path in paths for each in _expanded(Path(path))}
    return [found[name] for name in sorted(found)]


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
        files = (Path(parent, name) for name in names if not name.startswith("._"))
        yield from (Input(file, folder=folder) for file in files if file.suffix.lower() in SUFFIXES)
    yield from (Input(Path(error.filename), f"The folder cannot be read: {error.strerror}") for error in errors)
