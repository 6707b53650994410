"""Where each fixed file goes."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from ..core.data.errors import InputError
from ..formats import output
from . import inputs
from .inputs import Input


def paired(
    paths: Sequence[str | os.PathLike[str]], found: list[Input], target: Path | None
) -> list[tuple[Input, Path | None]]:
    """Each input with its output. Raises InputError if one would replace an input or another output."""
    if target is None:
        return [(each, None) for each in found]
    if (
        len(paths) == 1
        and not os.path.isdir(paths[0])
        and target.suffix.lower() in inputs.SUFFIXES
        and not target.is_dir()
    ):
        return [(each, single(each.path, target)) for each in found]
    if target.exists() and not target.is_dir():
        raise InputError(f"The output of several files must be a folder, and {target} is a file")
    pairs = [(each, target / each.name) for each in found]
    sources, taken = {_identity(each.path) for each in found}, dict[Path, Path]()
    for each, path in ((each, path) for each, path in pairs if not each.problem):
        if _identity(path) in sources:
            raise InputError(f"The output would replace the input {path}")
        if taken.setdefault(path, each.path) != each.path:
            raise InputError(f"Both {taken[path]} and {each.path} would be written to {path}")
    return list(pairs)


def single(source: Path, target: Path) -> Path:
    if source.suffix.lower() in inputs.SUFFIXES and target.suffix.lower() != source.suffix.lower():
        raise InputError(f"A fix writes its input's format, so the output must end in {source.suffix}")
    if _identity(source) == _identity(target):
        raise InputError(f"The output would replace the input {target}")
    return target


def copy(source: Path, target: Path) -> bool:
    """For a file that could not be fixed, so that the output has every input. False if that fails too."""
    try:
        with output.replacing(target) as draft:
            shutil.copyfile(source, draft)
    except OSError:
        return False
    return True


def _identity(path: Path) -> object:
    """The same for every name of one file."""
    try:
        status = path.stat()
    except OSError:
        return path.resolve()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
