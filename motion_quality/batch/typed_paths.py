"""Paths as people type them: with wildcards, and in any letter case where the file system allows that."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def expanded(paths: Iterable[str]) -> list[str]:
    """Expands wildcards, which Windows' shells do not. A pattern without matches is kept as it is."""
    found = []
    for path in paths:
        is_pattern = ("*" in path or "?" in path) and not os.path.lexists(path)
        matches = glob.glob(path.replace("[", "[[]"), recursive=True) if is_pattern else []  # brackets are plain text
        found += sorted(matches) or [path]
    return found


class Spelling:
    """Spells paths as their folders list them. A file's name is a BVH's action, and its key in a baseline."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, str]] = {}

    def of(self, path: Path) -> Path:
        if not path.name:
            return path
        folder, name = self.of(path.parent), path.name
        with suppress(OSError, ValueError):
            if name != name.swapcase() and os.path.lexists(folder / name.swapcase()):  # as where case does not count
                if folder not in self._listings:
                    names = os.listdir(folder)
                    self._listings[folder] = {entry.lower(): entry for entry in names} | {
                        entry: entry for entry in names
                    }
                listed = self._listings[folder]
                if os.path.lexists(folder / name):
                    name = listed.get(name) or listed.get(name.lower(), name)
        return folder / name
