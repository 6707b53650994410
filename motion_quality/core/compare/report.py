"""The result of a comparison. Field names are those of the JSON, and frames are the candidate's."""

from __future__ import annotations

from dataclasses import dataclass

from ..data.report import ClipReport, Finding

QUANTITIES = {"position": "cm", "rotation": "°", "velocity": "cm/s", "acceleration": "cm/s²"}


@dataclass(frozen=True, kw_only=True)
class Difference:
    mean: float
    max: float
    worst_bone: str
    worst_frame: float


@dataclass(frozen=True, kw_only=True)
class BoneComparison:
    bone: str
    reference_bone: str
    differences: dict[str, Difference]  # by quantity
    curves: dict[str, tuple[float, ...]]  # by quantity, for each of the comparison's frames; empty unless asked for


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Centimeters are scaled to a body with 85 cm legs."""

    reference: ClipReport
    candidate: ClipReport
    differences: dict[str, Difference]  # by quantity, over all bones
    acl_error_cm: float
    detail_lost: Difference | None  # cm by which smoothing cut the motion short
    reference_noise_cm: float | None
    is_within_noise: bool
    frames: tuple[float, ...]
    curves: dict[str, tuple[float, ...]]  # by quantity, the worst bone's difference on each of those frames
    bones: tuple[BoneComparison, ...]
    introduced: tuple[Finding, ...]
    inherited: tuple[Finding, ...]
    removed: tuple[Finding, ...]  # in the reference's frames and bones
    notes: tuple[str, ...]
