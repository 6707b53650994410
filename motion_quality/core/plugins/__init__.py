"""Loads plug-ins into the registries of checks and fixes. Only the user names one, and never a checked file."""

from __future__ import annotations

import hashlib
import logging
import os
import re
import runpy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ..checks import CHECKS
from ..fixes import FIXES
from .interface import Interface, described

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Plugin:
    digest: str  # of its source; empty if that could not be read
    added: Interface


_plugins: dict[str, _Plugin] = {}  # by absolute path
listeners: list[Callable[[], None]] = []  # called when checks or fixes come or go


def loaded() -> dict[str, str]:
    """Returns the digest of each plug-in by its path, which is what a worker needs to load the same."""
    return {path: plugin.digest for path, plugin in _plugins.items()}


def load(path: str | os.PathLike[str], expected_digest: str | None = None) -> None:
    """Runs a plug-in's file, in place of an earlier load of it. One that fails becomes a check that crashes."""
    path, digest, added = os.path.abspath(path), "", Interface()
    unload(path)
    try:
        digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()
        if expected_digest not in (None, digest):
            raise RuntimeError("it has changed since it was loaded; load it again")
        if not callable(register := runpy.run_path(path).get("register")):
            raise TypeError("it has no function 'register'")
        register(added)
        if not added.checks and not added.fixes:
            raise ValueError("it adds no check and no fix")
    except (Exception, SystemExit) as error:
        log.debug("The plug-in %s did not load", path, exc_info=True)
        added = _failure(Path(path), described(error))
    _plugins[path] = _Plugin(digest, added)
    CHECKS.update(added.checks)
    FIXES.update(added.fixes)
    _tell_listeners()


def unload(path: str | os.PathLike[str]) -> None:
    if plugin := _plugins.pop(os.path.abspath(path), None):
        for check_id in plugin.added.checks:
            del CHECKS[check_id]
        for fix_id in plugin.added.fixes:
            del FIXES[fix_id]
        _tell_listeners()


def load_only(wanted: Mapping[str, str]) -> None:
    """Gives a worker the plug-ins that its parent has `loaded`."""
    if wanted != loaded():
        for path in list(_plugins):
            unload(path)
        for path, digest in wanted.items():
            load(path, digest)


def _tell_listeners() -> None:
    for listener in listeners:
        listener()


def _failure(path: Path, cause: str) -> Interface:
    """A stand-in for the checks that are missing, so that no clip reads as clean."""
    stand_in, reason = Interface(), f"The plug-in {path.name} did not load ({cause})"
    check_id = "plugin_" + re.sub("[^a-z0-9]", "_", path.stem.lower())[:30]
    while check_id in CHECKS or check_id in FIXES:
        check_id += "_"

    def crash(*_: object) -> NoReturn:
        raise ImportError(reason)

    stand_in.add_check(id=check_id, finds=reason, detect=crash, traits=("load_failure",))
    return stand_in
