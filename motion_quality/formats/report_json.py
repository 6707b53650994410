"""Reports as JSON, and back."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any, TypeVar

from .. import __version__
from ..core.report import (
    BodyReport,
    CheckResult,
    ClipReport,
    Contact,
    FileReport,
    Finding,
    Footfall,
    FrameRange,
    Measurements,
    Repair,
)

SCHEMA = 1
Record = TypeVar("Record")


def dumps(files: Sequence[FileReport]) -> str:
    return document({"files": [file_to_dict(file) for file in files]})


def document(content: dict[str, Any]) -> str:
    head = {"schema": SCHEMA, "tool": {"name": "motion-quality", "version": __version__}}
    return json.dumps(head | content, indent=2, allow_nan=False) + "\n"


def file_to_dict(file: FileReport) -> dict[str, Any]:
    written = {} if file.output is None else {"output": file.output}
    return {"path": file.path, **written, "error": file.error, "clips": [clip_to_dict(clip) for clip in file.clips]}


def clip_to_dict(clip: ClipReport) -> dict[str, Any]:
    data = asdict(clip)
    for result in data["checks"].values():
        if result["reason"] is None:
            del result["reason"]
    return data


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
    known = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    plain = {key: tuple(value) if isinstance(value, list) else value for key, value in data.items() if key in known}
    return kind(**{**plain, **nested})
