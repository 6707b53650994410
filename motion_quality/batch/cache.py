"""Outcomes of earlier runs, by the file's content, the settings, the plug-ins and the code."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

from ..core.data.errors import InputError
from ..formats import output
from ..formats.decoding import decoded
from .jobs import Job, Outcome
from .launching import LAUNCHER_VARIABLE, is_blender_program


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"The cache {folder} cannot be made: {error.strerror}") from error

    def key(self, job: Job) -> str | None:
        """The job's cache key. It leaves out the file's folder, so that it holds in another checkout too."""
        if (content := output.digest(job.path)) is None:
            return None
        plugins = {digest: Path(path).name for path, digest in job.plugins.items()}
        asked = replace(job, path=Path(job.path).name, plugins=plugins).to_json()
        return hashlib.sha256(
            json.dumps([content, asked, _code(), job.needs_blender and _blender()]).encode()
        ).hexdigest()

    def load(self, job: Job, key: str) -> Outcome | None:
        """The stored outcome; None if there is none, if it is damaged, or if a file that it depends on has changed."""
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, zlib.error):
            entry, folder = json.loads(zlib.decompress(self._path(key).read_bytes())), Path(job.path).parent
            digests = {os.path.normpath(folder / name): digest for name, digest in entry["digests"].items()}
            if entry["key"] == key and all(output.digest(path) == digest for path, digest in digests.items()):
                return replace(decoded(Outcome, entry), needs=tuple(digests))
        return None

    def store(self, job: Job, key: str, outcome: Outcome) -> None:
        """Saves the outcome. A failure is ignored, since it only costs time in the next run."""
        if outcome.needs is None or self.key(job) != key:  # the file may have changed meanwhile
            return
        with suppress(OSError):
            digests = {
                output.relative(Path(path), Path(job.path).parent): output.digest(path) for path in outcome.needs
            }
            entry = replace(outcome, needs=()).to_dict() | {"key": key, "digests": digests}
            with output.replacing(self._path(key)) as draft:
                draft.write_bytes(zlib.compress(json.dumps(entry).encode()))

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / key[2:]


@cache
def _code() -> str:
    """A digest of this package's source, since two checkouts of one version may judge differently."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _blender() -> str:
    if launcher := os.environ.get(LAUNCHER_VARIABLE):
        program = shutil.which(launcher)
        return f"{launcher} {program and os.path.getmtime(program)}"
    if is_blender_program():
        import bpy

        return bpy.app.version_string
    return _wheel()


@cache
def _wheel() -> str:
    try:
        return metadata.version("bpy")
    except metadata.PackageNotFoundError:
        return ""
