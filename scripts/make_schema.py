#!/usr/bin/env python3
"""Writes docs/report.schema.json from the report's own types."""

import dataclasses
import json
import sys
import types
import typing
from typing import Any

from environment import ROOT

sys.path.insert(0, str(ROOT))
from motion_quality.core.data.report import FileReport

PATH = ROOT / "docs" / "report.schema.json"
_PLAIN = {str: "string", float: "number", int: "integer", bool: "boolean", type(None): "null"}


def _described(kind: Any, known: dict[str, Any]) -> dict[str, Any]:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if kind in _PLAIN:
        return {"type": _PLAIN[kind]}
    if origin is typing.Literal:
        return {"enum": list(parts)}
    if origin in (types.UnionType, typing.Union):
        return {"anyOf": [_described(each, known) for each in parts]}
    if origin is tuple:
        return {"type": "array", "items": _described(parts[0], known)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _described(parts[1], known)}
    known[kind.__name__] = {
        "type": "object",
        "required": [each.name for each in dataclasses.fields(kind) if each.default is dataclasses.MISSING],
        "properties": {name: _described(own, known) for name, own in typing.get_type_hints(kind).items()},
    }
    return {"$ref": f"#/$defs/{kind.__name__}"}


def schema() -> str:
    known: dict[str, Any] = {}
    names = {name: {"type": "string"} for name in ("name", "version")}
    properties = {
        "schema": {"const": 1},
        "tool": {"type": "object", "required": list(names), "properties": names},
        "shard": {"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2},
        "audit": {"type": "object", "required": ["total", "folders", "groups", "outliers"]},
        "files": _described(tuple[FileReport, ...], known),
    }
    known["FileReport"]["required"] += ["error", "clips"]
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A report of motion-quality check, fix, audit or merge",
        "description": "command-line.md says what the keys mean. Later releases may add keys.",
        "type": "object",
        "required": ["schema", "tool", "files"],
        "properties": properties,
        "$defs": known,
    }
    return json.dumps(document, indent=1) + "\n"


if __name__ == "__main__":
    PATH.write_text(schema(), encoding="utf-8")
