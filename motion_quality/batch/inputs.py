"""Turns the paths that the user gave into files."""

from __future__ import annotations

import errno
import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.data.errors import InputError
from ..formats import output, registry
from .typed_paths import Spelling


@dataclass(frozen=True)
class Input:
    path: Path
    problem: str | None = None  # why there is nothing to read here
    folder: Path | None = None  # the one that it was found in by searching

    @property
    def name(self) -> Path:
        """Its relative path within an output folder."""
        return self.path.relative_to(self.folder or self.path.parent)


class Search:
    """The files that some paths name or hold, sorted by path."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self._folders: set[Path] = set()  # the real paths of all that were searched
        spelling = Spelling()
        found = {str(source.path): source for path in paths for source in self._expanded(spelling.of(Path(path)))}
        self.inputs = [source for _, source in sorted(found.items())]

    def reaches(self, path: Path) -> bool:
        """Whether the search finds a file at this path, once there is one."""
        return not self._folders.isdisjoint(real(path).parents)

    def _expanded(self, path: Path) -> list[Input]:
        kinds = ", ".join(registry.FORMATS)
        if os.path.isdir(path):
            return list(self._walk(path)) or [Input(path, f"The folder holds no file of these kinds: {kinds}")]
        if not os.path.exists(path):
            return [Input(path, "There is no such file or folder")]
        return [Input(path, None if registry.find(path) else f"The file is of none of these kinds: {kinds}")]

    def _walk(self, top: Path) -> Iterator[Input]:
        """Enters each folder once. Links come last, so that a folder is found under its own name if it can be."""
        waiting, seen = deque([top]), set[Path]()
        while waiting:
            if (place := real(folder := waiting.popleft())) in seen:
                continue
            seen.add(place)
            try:
                paths = sorted(folder.iterdir())
            except OSError as error:
                yield Input(folder, f"The folder cannot be read: {error.strerror}")
                continue
            for path in paths:
                if not os.path.isdir(path):
                    yield from _file(path, top)
                elif os.path.islink(path):
                    waiting.append(path)
                else:
                    waiting.appendleft(path)
        self._folders |= seen


def require_file(path: Path, role: str) -> None:
    """Raises InputError unless the path names one file of a known kind."""
    if problem := "It is a folder, not a file" if path.is_dir() else Search([path]).inputs[0].problem:
        raise InputError(f"The {role} '{path.name}': {problem}")


def real(path: Path) -> Path:
    """Resolves links. Unlike `Path.resolve`, this does not raise on a link that points to itself."""
    return Path(os.path.realpath(path))


def _file(path: Path, folder: Path) -> Iterator[Input]:
    # macOS leaves a "._" twin beside each file on shared drives.
    if path.name.startswith("._") or output.is_draft(path.name):
        return
    try:
        path.stat()
    except OSError as error:
        # A broken link without a suffix may stand for a folder of takes, as on a share that is not mounted.
        if registry.find(path) or (not path.suffix and error.errno != errno.ELOOP):
            kind = "link" if os.path.islink(path) else "path"
            yield Input(path, f"The {kind} cannot be followed: {error.strerror}")
        return
    if registry.find(path):
        yield Input(path, folder=folder)
