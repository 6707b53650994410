"""Writes a file whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` once the block succeeds."""
    if path.exists() and not path.is_file():  # a pipe or device cannot be replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
