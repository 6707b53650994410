"""A comparison as JSON, and back."""

from __future__ import annotations

from typing import Any

from ...core.compare.report import Comparison
from .report_json import clip_to_dict, document, plain

_SORTED = ("introduced", "inherited", "removed")


def dumps(comparison: Comparison) -> str:
    return document(to_dict(comparison))


def to_dict(comparison: Comparison) -> dict[str, Any]:
    position = comparison.differences["position"]
    error = {
        "mean_cm": position.mean,
        "max_cm": position.max,
        "worst_bone": position.worst_bone,
        "worst_frame": position.worst_frame,
    }
    data = plain(comparison)
    first = {"error": error, **{name: data[name] for name in _SORTED}}
    clips = {name: clip_to_dict(getattr(comparison, name)) for name in ("reference", "candidate")}
    return first | {name: value for name, value in data.items() if name not in clips} | clips
