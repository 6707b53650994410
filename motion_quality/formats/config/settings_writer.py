"""Changes keys of a settings file, and keeps its comments and layout."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import output
from . import settings_file


def update(path: Path, top: Mapping[str, Any], limits: Mapping[str, float]) -> None:
    """Raises InputError, and writes nothing, unless both the old and the new text are valid settings."""
    import tomlkit  # only here, so that a checkout can be enabled in a Blender that lacks the bundled wheel

    old = settings_file.text_of(path) if path.exists() else f"format = {settings_file.FORMAT}\n"
    settings_file.parse(old, path)
    document = tomlkit.parse(re.sub(r"\r+\n?", "\n", old).rstrip("\n") + "\n")
    if limits:
        document.setdefault("limits", tomlkit.table()).update(limits)
    # New keys go first, since tomlkit would put them between a table and the comment above it.
    new = {key: value for key, value in top.items() if key not in document}
    document.update({key: value for key, value in top.items() if key not in new})
    text = tomlkit.dumps(new) + tomlkit.dumps(document)
    settings_file.parse(text, path)
    with output.writing("settings", path), output.replacing(path) as draft:
        draft.write_bytes(text.replace("\n", "\r\n" if "\r\n" in old else "\n").encode())
