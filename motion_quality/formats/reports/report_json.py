"""Reports as JSON, and back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ... import __version__
from ...core.data.errors import InputError
from ...core.data.report import (
    ClipReport,
    FileReport,
)
from ..decoding import decoded

SCHEMA = 1


def dumps(files: Iterable[FileReport]) -> str:
    return "".join(chunks(files))


def chunks(files: Iterable[FileReport], more: dict[str, Any] | None = None) -> Iterator[str]:
    """The JSON report, a file at a time, so that a library's report is never in memory whole."""
    yield document(more or {}).removesuffix("\n}\n") + ',\n  "files": ['
    for at, file in enumerate(files):
        text = json.dumps(file_to_dict(file), indent=2, allow_nan=False)
        yield ("," if at else "") + f"\n{text}".replace("\n", "\n    ")
    yield "\n  ]\n}\n"


def document(content: dict[str, Any]) -> str:
    head = {"schema": SCHEMA, "tool": {"name": "motion-quality", "version": __version__}}
    return json.dumps(head | content, indent=2, allow_nan=False) + "\n"


def read(path: Path) -> tuple[list[FileReport], dict[str, Any]]:
    """The files of a saved report, and its other keys."""
    try:
        data = json.loads(path.read_bytes())
        if data["schema"] == SCHEMA:
            return [decoded(FileReport, file) for file in data.pop("files")], data
    except OSError as error:
        raise InputError(f"The report {path} cannot be read: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"The file {path} is no JSON report of Motion Quality, or is damaged") from error
    raise InputError(f"The report {path} is from a newer Motion Quality; update this one")


def file_to_dict(file: FileReport) -> dict[str, Any]:
    written = {} if file.output is None else {"output": file.output}
    clips = [clip_to_dict(clip) for clip in file.clips]
    return {"path": file.path, **written, "note": file.note, "error": file.error, "clips": clips}


def clip_to_dict(clip: ClipReport) -> dict[str, Any]:
    data = plain(clip)
    if not clip.excerpts:
        del data["excerpts"]
    for result in data["checks"].values():
        if result["reason"] is None:
            del result["reason"]
        if not result["required"]:
            del result["required"]
    return dict(data)


def plain(value: Any) -> Any:
    """A dataclass as dicts and tuples. It is five times as fast as `asdict`, which copies each number."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return tuple(map(plain, value))
    return {key: plain(item) for key, item in (value if isinstance(value, dict) else vars(value)).items()}
