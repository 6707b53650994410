"""Reports as JSON, and back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ... import __version__
from ...core.data.errors import InputError
from ...core.data.report import (
    BodyReport,
    CheckResult,
    ClipReport,
    Contact,
    Excerpt,
    FileReport,
    Finding,
    Footfall,
    FrameRange,
    Measurements,
    Repair,
)

SCHEMA = 1
Record = TypeVar("Record")


def dumps(files: Iterable[FileReport]) -> str:
    return "".join(chunks(files))


def chunks(files: Iterable[FileReport], more: dict[str, Any] | None = None) -> Iterator[str]:
    """A file at a time, so that a library's report is never in memory whole."""
    yield document(more or {}).removesuffix("\n}\n") + ',\n  "files": ['
    for at, file in enumerate(files):
        text = json.dumps(file_to_dict(file), indent=2, allow_nan=False)
        yield "," * bool(at) + f"\n{text}".replace("\n", "\n    ")
    yield "\n  ]\n}\n"


def document(content: dict[str, Any]) -> str:
    head = {"schema": SCHEMA, "tool": {"name": "motion-quality", "version": __version__}}
    return json.dumps(head | content, indent=2, allow_nan=False) + "\n"


def read(path: Path) -> tuple[list[FileReport], dict[str, Any]]:
    """The files of a saved report, and its other keys."""
    try:
        data = json.loads(path.read_bytes())
        if data["schema"] == SCHEMA:
            return [file_from_dict(each) for each in data.pop("files")], data
    except OSError as error:
        raise InputError(f"The report {path} cannot be read: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"The file {path} is no JSON report of Motion Quality, or is damaged") from error
    raise InputError(f"The report {path} is from a newer Motion Quality; update this one")


def file_to_dict(file: FileReport) -> dict[str, Any]:
    written = {} if file.output is None else {"output": file.output}
    return {"path": file.path, **written, "error": file.error, "clips": [clip_to_dict(clip) for clip in file.clips]}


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
    """As `asdict`, which takes five times as long to copy each number."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return tuple(map(plain, value))
    return {key: plain(each) for key, each in (value if isinstance(value, dict) else vars(value)).items()}


def file_from_dict(data: dict[str, Any]) -> FileReport:
    return record(FileReport, data, clips=tuple(map(clip_from_dict, data["clips"])))


def clip_from_dict(data: dict[str, Any]) -> ClipReport:
    return record(
        ClipReport,
        data,
        checks={check: record(CheckResult, result) for check, result in data["checks"].items()},
        contacts=tuple(map(_contact, data["contacts"])),
        findings=tuple(record(Finding, finding) for finding in data["findings"]),
        ignored=tuple(record(Finding, finding) for finding in data["ignored"]),
        accepted=tuple(record(Finding, finding) for finding in data.get("accepted", ())),
        excerpts=tuple(record(Excerpt, each) for each in data.get("excerpts", ())),
        repairs=tuple(record(Repair, repair) for repair in data["repairs"]),
        body=data["body"] and record(BodyReport, data["body"]),
        measurements=_measurements(data["measurements"]) if data.get("measurements") else None,
    )


def _measurements(data: dict[str, Any]) -> Measurements:
    return record(Measurements, data, footfalls=tuple(record(Footfall, each) for each in data["footfalls"]))


def _contact(data: dict[str, Any]) -> Contact:
    parts = {part: tuple(record(FrameRange, each) for each in data[part]) for part in ("heel", "toe")}
    return record(Contact, data, **parts)


def record(kind: type[Record], data: dict[str, Any], **nested: object) -> Record:
    """Keys that a later release added are passed over."""
    known = _field_names(kind)  # type: ignore[arg-type]
    flat = {key: tuple(value) if isinstance(value, list) else value for key, value in data.items() if key in known}
    return kind(**{**flat, **nested})


@cache
def _field_names(kind: Any) -> set[str]:
    return {field.name for field in fields(kind)}
