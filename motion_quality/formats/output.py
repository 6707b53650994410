"""Writes a file whole or not at all."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.data.errors import InputError

DRAFT = "-draft"

_drafts: set[Path] = set()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` once the block succeeds."""
    if path.exists() and not path.is_file():  # a pipe or device cannot be replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem}.{os.getpid()}{DRAFT}{path.suffix}")
    _drafts.add(draft)
    try:
        yield draft
        draft.replace(path)
    finally:
        _drafts.discard(draft)
        with suppress(OSError):
            draft.unlink()


@contextmanager
def drafting(path: str | None, suffix: str) -> Iterator[Path]:
    """As `replacing`, for a fixed file. Without a path, as in a dry run, what is written is thrown away."""
    if path is None:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, f"draft{suffix}")
        return
    try:
        with replacing(Path(path)) as draft:
            yield draft
    except OSError as error:
        raise InputError(f"The result cannot be written to {path}: {error.strerror or error}") from error


def write_text(path: Path, text: str | Iterable[str]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines([text] if isinstance(text, str) else text)


def is_draft(name: str, pid: int | None = None) -> bool:
    """Blender adds an @ while it saves."""
    return bool(re.fullmatch(rf"\..*\.{pid or '[0-9]+'}{DRAFT}(\.[^.]*)?@?", name, re.DOTALL))


def abandon_drafts() -> None:
    """Before this process exits in mid-write."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


def remove_drafts(folder: Path, pid: int) -> None:
    """Those of a process that was killed."""
    for parent, _, names in os.walk(folder):
        for name in (name for name in names if is_draft(name, pid)):
            with suppress(OSError):
                os.unlink(os.path.join(parent, name))
