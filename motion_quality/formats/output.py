"""Writes a file whole or not at all."""

from __future__ import annotations

import errno
import hashlib
import os
import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.data.errors import InputError

DRAFT = "-draft"
KEPT_CHARACTERS = 40  # of a name within a longer one; at four bytes each, that stays under the limit of 255
LOCK_PATIENCE_S = 60  # many shards in a row, each of which holds a baseline for a second or less
LOCK_POLL_S = 0.05

_drafts: set[Path] = set()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` once the block succeeds."""
    if path.exists() and not path.is_file():  # a pipe or device cannot be replaced
        yield path
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem[:KEPT_CHARACTERS]}.{os.getpid()}{DRAFT}{path.suffix[:10]}")
    _drafts.add(draft)
    try:
        yield draft
        draft.replace(path)
    finally:
        _drafts.discard(draft)
        with suppress(OSError):
            draft.unlink()


@contextmanager
def writing(what: str, place: str | Path) -> Iterator[None]:
    """Turns a failure to write into an InputError that names what could not be written, and where."""
    try:
        yield
    except OSError as error:
        raise InputError(f"The {what} cannot be written to {place}: {error.strerror or error}") from error


@contextmanager
def drafting(path: str | None, suffix: str) -> Iterator[Path]:
    """As `replacing`, for a fixed file. Without a path, as in a dry run, what is written is thrown away."""
    if path is None:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, f"draft{suffix}")
        return
    with writing("result", path), replacing(Path(path)) as draft:
        yield draft


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lets processes take turns at updating a file, also from several machines. Raises OSError."""
    lock, deadline = Path(f"{os.path.realpath(path)}.lock"), time.monotonic() + LOCK_PATIENCE_S
    lock.parent.mkdir(parents=True, exist_ok=True)
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise OSError(errno.EBUSY, f"another run holds it; if none does, delete {lock}") from None
            time.sleep(LOCK_POLL_S)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def relative(file: Path, folder: Path) -> str:
    """The file's path from the folder, with forward slashes on every system."""
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:  # on another drive
        return file.absolute().as_posix()


def digest(path: str | Path) -> str | None:
    """The SHA-256 of a regular file, or None if it cannot be read."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def write_text(path: Path, text: str | Iterable[str]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.writelines([text] if isinstance(text, str) else text)


def is_draft(name: str, pid: int | None = None) -> bool:
    """Whether a file is a draft, of any process or of this one. Blender adds an @ while it saves."""
    return bool(re.fullmatch(rf"\..*\.{pid or '[0-9]+'}{DRAFT}(\.[^.]*)?@?", name, re.DOTALL))


def abandon_drafts() -> None:
    """Removes the drafts of this process, which is about to exit while it writes."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


def remove_drafts(folder: Path, pid: int) -> None:
    """Removes the drafts of a process that was killed."""
    for parent, _, names in os.walk(folder):
        for name in (name for name in names if is_draft(name, pid)):
            with suppress(OSError):
                os.unlink(os.path.join(parent, name))
