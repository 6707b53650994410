"""A comparison as JSON, and back."""

from __future__ import annotations

from typing import Any

from ...core.compare.report import BoneComparison, Comparison, Difference
from ...core.data.report import Finding
from .report_json import clip_from_dict, clip_to_dict, document, plain, record

_SORTED = ("introduced", "inherited", "removed")


def dumps(comparison: Comparison) -> str:
    return document(to_dict(comparison))


def to_dict(comparison: Comparison) -> dict[str, Any]:
    own = comparison.differences["position"]
    error = {"mean_cm": own.mean, "max_cm": own.max, "worst_bone": own.worst_bone, "worst_frame": own.worst_frame}
    data = plain(comparison)
    first = {"error": error, **{name: data[name] for name in _SORTED}}
    clips = {name: clip_to_dict(getattr(comparison, name)) for name in ("reference", "candidate")}
    return first | {name: value for name, value in data.items() if name not in clips} | clips


def from_dict(data: dict[str, Any]) -> Comparison:
    def parts(own: dict[str, Any]) -> dict[str, Any]:
        return {
            "differences": {name: record(Difference, each) for name, each in own["differences"].items()},
            "curves": {name: tuple(each) for name, each in own["curves"].items()},
        }

    return record(
        Comparison,
        data,
        **parts(data),
        **{name: clip_from_dict(data[name]) for name in ("reference", "candidate")},
        **{name: tuple(record(Finding, each) for each in data[name]) for name in _SORTED},
        detail_lost=data["detail_lost"] and record(Difference, data["detail_lost"]),
        bones=tuple(record(BoneComparison, each, **parts(each)) for each in data["bones"]),
    )
