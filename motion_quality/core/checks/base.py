"""What a check declares and what it returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from ..subject import Subject


class NotApplicable(Exception):  # noqa: N818 - it reports a skip, not an error
    """The anatomy or data that a check needs is missing. The message says what."""


@dataclass(frozen=True)
class Hit:
    """One defect, in samples and bone indices."""

    bone: int | None  # at fault; None for the whole body
    span: slice
    worst: int
    value: float
    message: str
    bones: tuple[int, ...]  # all whose own motion shows it
    throw: float = math.inf  # the most cm of another check's finding that this defect can account for
    is_sudden: bool = False  # the pose jumps within the span, or just after it
    is_note: bool = False  # worth knowing, and no fault


@dataclass(frozen=True, kw_only=True)
class Check:
    """The panel, `explain` and the reference page all follow from this declaration."""

    id: str
    label: str
    group: Literal["Contact", "Time"]
    finds: str
    method: str
    false_alarms: str
    advice: str
    unit: str
    limit: float
    limit_reason: str
    error_at: float  # the value that anyone sees at normal speed
    detect: Callable[[Subject, float, list[Hit]], Iterable[Hit]]  # takes the limit and the hits of `explained_by`
    measure: Callable[[Subject, Hit], float]  # the value on a hit's bones and samples, however small
    grows_with_figure: bool = False  # the limit, in hand-made motion, for a skin that is tall for its legs
    # Checks whose defects look like this one. Where both hit the same place, only the cause is reported.
    explained_by: tuple[str, ...] = ()


def reaches(subject: Subject, cause: Hit, bones: Iterable[int]) -> bool:
    """Whether the defect moves any of these bones."""
    tree = subject.body.tree
    above = {*tree.carriers, *(bone for each in bones for bone in tree.lineage(each))}
    return cause.bone is None or bool(above.intersection(cause.bones))


def need_legs(subject: Subject) -> None:
    if not subject.body.legs:
        raise NotApplicable("No legs were found")


def need_samples(subject: Subject, count: int) -> None:
    if len(subject.motion) < count:
        raise NotApplicable(f"It needs {count} samples, and the clip has {len(subject.motion)}")
