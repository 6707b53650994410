"""Where each fixed file goes, and which files may be replaced."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ..core.cycles.options import EXPORT_SUFFIXES
from ..core.data.errors import InputError
from ..formats import output, registry
from ..formats.companions import Destination
from .inputs import Input, Search, real

LEDGER = ".motion-quality-outputs"


class Ledger:
    """Records the outputs that were written into a searched folder, to tell them from the user's originals.

    It is a file in the output folder with one SHA-256 a line. Lines are only appended, so shards can share it.
    """

    def __init__(self, folder: Path, search: Search) -> None:
        self._path, self._search, self._digests = real(folder) / LEDGER, search, set[str]()
        with suppress(OSError):
            self._digests.update(self._path.read_text(encoding="ascii", errors="replace").split())

    def is_ours(self, path: Path) -> bool:
        """Whether the file lies in the output folder, and is still as a fix wrote it."""
        return self._path.parent in real(path).parents and output.digest(path) in self._digests

    def protects(self, path: Path) -> bool:
        return self._search.reaches(path) and os.path.exists(path) and not self.is_ours(path)

    def add(self, path: Path) -> None:
        if self._search.reaches(path) and (digest := output.digest(path)) and digest not in self._digests:
            self._digests.add(digest)
            # Without its line, the next run refuses to replace this output, which loses nothing.
            with suppress(OSError), self._path.open("a", encoding="ascii") as file:
                file.write(f"{digest}\n")


def names_a_file(paths: Sequence[str | os.PathLike[str]], target: Path) -> bool:
    """Whether `--output` means one file, and not a folder."""
    return len(paths) == 1 and not os.path.isdir(paths[0]) and bool(registry.find(target)) and not os.path.isdir(target)


def in_folder(found: list[Input], folder: Path, ledger: Ledger) -> list[Path]:
    """Returns the output path of each input. Raises InputError if one would replace an original or another output."""
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise InputError(f"The output of several files must be a folder, and {folder} is a file")
    sources, taken = {_identity(source.path) for source in found}, dict[Path, Path]()
    for source in (source for source in found if not source.problem):
        if ledger.protects(path := folder / source.name):
            raise InputError(
                f"The output would replace the input {path}, which lies in a searched folder and is not known as an "
                "earlier output; choose an output folder outside the inputs"
            )
        if _identity(path) in sources:
            raise InputError(f"The output would replace the input {path}")
        if taken.setdefault(real(path), source.path) != source.path:
            raise InputError(f"Both {taken[real(path)]} and {source.path} would be written to {path}")
    return [folder / source.name for source in found]


def single(source: Path, target: Path) -> Path:
    if registry.find(source) and target.suffix.lower() != source.suffix.lower():
        raise InputError(f"A fix writes its input's format, so the output must end in {source.suffix}")
    require_apart([target], [source])
    return target


def for_export(target: str | os.PathLike[str]) -> Path:
    if Path(target).suffix.lower() not in EXPORT_SUFFIXES or os.path.isdir(target):
        raise InputError(f"An export is one file that ends in {' or '.join(EXPORT_SUFFIXES)}, which {target} is not")
    return Path(target)


def require_apart(outputs: Iterable[str | Path], inputs: Iterable[str | Path]) -> None:
    """Raises InputError if an output is one of the files that are read, under whatever name."""
    written = {_identity(Path(path)) for path in outputs}
    for path in inputs if written else ():
        if _identity(Path(path)) in written:
            raise InputError(f"The output would replace the input {path}")


def write_unchanged(source: Path, draft: Path, destination: Destination) -> None:
    """Copies the source's bytes, or rewrites it if a buffer or texture had to be renamed at the destination."""
    if (file := registry.curves_of(source)) and file.carry_companions(destination):
        file.write(draft)
    else:
        shutil.copyfile(source, draft)


def companions(path: Path) -> list[Path]:
    """The buffers and textures that a file names."""
    return file.companions() if (file := registry.curves_of(path)) else []


def _identity(path: Path) -> object:
    """A value that is the same for every name of one file."""
    try:
        status = path.stat()
    except OSError:
        return real(path)
    return (status.st_dev, status.st_ino) if status.st_ino else real(path)
