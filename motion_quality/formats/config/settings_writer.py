"""Changes keys of a settings file and keeps its comments, with no library that the extension would have to bundle."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.data.errors import InputError
from .. import output
from . import settings_file

_HEADER = re.compile(r"^[ \t]*\[\[?[ \t]*([\w.\"-]+)[ \t]*\]\]?[ \t]*(#.*)?$", re.MULTILINE)


def update(path: Path, top: Mapping[str, Any], limits: Mapping[str, float]) -> None:
    """Raises InputError, and writes nothing, unless the result reads back as meant."""
    old = settings_file.text_of(path) if path.exists() else f"format = {settings_file.FORMAT}\n"
    settings_file.parse(old, path)
    text = re.sub(r"\r+\n?", "\n", old).rstrip("\n") + "\n"
    ignored_samples = tomllib.loads(text) | json.loads(json.dumps(top))
    for key, value in top.items():
        text = _set(text, None, key, value)
    if limits:
        ignored_samples["limits"] = ignored_samples.get("limits", {}) | dict(limits)
        if any(each[1] == "limits" for each in _HEADER.finditer(text)) or "limits" not in tomllib.loads(text):
            for key, value in limits.items():
                text = _set(text, "limits", key, value)
        elif re.search(r"^[ \t]*limits\.", text, re.MULTILINE):
            for key, value in limits.items():
                text = _set(text, None, f"limits.{key}", value)
        else:
            text = _set(text, None, "limits", ignored_samples["limits"])
    if _parsed(text) != ignored_samples:
        raise InputError(f"{path} is laid out in a way that cannot be changed safely; edit it by hand")
    settings_file.parse(text, path)
    try:
        with output.replacing(path) as draft:
            draft.write_bytes(text.replace("\n", "\r\n" if "\r\n" in old else "\n").encode())
    except OSError as error:
        raise InputError(f"The settings cannot be written to {path}: {error.strerror}") from error


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_written(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _set(text: str, table: str | None, key: str, value: Any) -> str:
    headers, line = list(_HEADER.finditer(text)), f"{key} = {_written(value)}"
    start = next((each.end() + 1 for each in headers if each[1] == table), None) if table else 0
    if start is None:
        return f"{text}\n[{table}]\n{line}\n"
    stop = next((each.start() for each in headers if each.start() >= start), len(text))
    if not (old := re.compile(rf"^[ \t]*{re.escape(key)}[ \t]*=", re.MULTILINE).search(text, start, stop)):
        # Above the comments and blank lines that lead up to the next table.
        body = (
            re.sub(r"(?:^[ \t]*(?:#.*)?\n)*\Z", "", text[start:stop], flags=re.MULTILINE)
            if stop < len(text)
            else text[start:]
        )
        return f"{text[: start + len(body)]}{line}\n{text[start + len(body) :]}"
    ends = (each.start() for each in re.compile(r"[ \t]*[#\n]").finditer(text, old.end()))
    end = next((at for at in ends if _parsed(text[old.start() : at]) is not None), old.end())
    return text[: old.start()] + line + text[end:]
