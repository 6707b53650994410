"""The buffers and textures that a file names by a relative path, and that must go where the file goes."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import output

DIGEST_CHARACTERS = 8  # enough to tell the versions of one texture apart


@dataclass(frozen=True)
class Destination:
    path: Path  # of the file that is written
    root: Path  # the folder that the user named; nothing is written outside it

    def carry(self, folder: Path, name: str) -> str:
        """Copies the file that `name` means in `folder`, and returns the name by which the written file finds it.

        No file is replaced, since an earlier output may still need it: other content gets a name of its own.
        """
        source, copy = folder / name, Path(os.path.realpath(self.path.parent / name))
        if os.path.isabs(name) or (content := output.digest(source)) is None or output.digest(copy) == content:
            return name
        if not copy.is_relative_to(os.path.realpath(self.root)):
            with suppress(ValueError):
                return self._name_of(Path(os.path.realpath(source)))
            # No relative path leads to another drive, so the file goes beside the written one.
            copy = Path(os.path.realpath(self.path.parent), name := source.name)
            if output.digest(copy) == content:
                return name
        if os.path.lexists(copy):
            copy = copy.with_stem(f"{copy.stem[: output.KEPT_CHARACTERS]}-{content[:DIGEST_CHARACTERS]}")
            name = self._name_of(copy)
        if output.digest(copy) != content:
            with output.replacing(copy) as draft:
                shutil.copyfile(source, draft)
        return name

    def keeps_name(self, folder: Path, name: str) -> bool:
        """Whether `carry` would return the name as it is."""
        copy = Path(os.path.realpath(self.path.parent / name))
        is_free = copy.is_relative_to(os.path.realpath(self.root)) and copy != Path(os.path.realpath(self.path))
        return output.digest(copy) == output.digest(folder / name) or (is_free and not os.path.lexists(copy))

    def _name_of(self, path: Path) -> str:
        return Path(os.path.relpath(path, os.path.realpath(self.path.parent))).as_posix()
