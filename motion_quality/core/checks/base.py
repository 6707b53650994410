"""What a check declares and what it returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..anatomy import humanoid
from ..data.curves.model import Fault
from ..math import spans
from ..math.arrays import TINY, Floats
from ..subject import Subject

PAUSE_S = 0.2  # a shorter break does not end a finding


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
    max_effect_cm: float = math.inf  # the most cm of another check's finding that this defect can account for
    is_sudden: bool = False  # the pose jumps within the span, or just after it
    is_note: bool = False  # worth knowing, and no fault
    is_mild: bool = False  # never an error, whatever its value
    is_fixable: bool = True
    kind: str = ""  # which of its check's defects it is, for the fix
    faults: tuple[Fault, ...] = ()  # of the stored curves, that are behind it


@dataclass(frozen=True, kw_only=True)
class Check:
    """The panel, `explain` and the reference page all follow from this declaration."""

    id: str
    label: str
    group: Literal["Contact", "Time", "Data", "Pose", "Physics"]
    finds: str
    method: str
    false_alarms: str
    advice: str
    unit: str
    limit: float  # zero for a check that has none
    limit_reason: str
    error_at: float  # the value that anyone sees at normal speed
    detect: Callable[[Subject, float, list[Hit]], Iterable[Hit]]  # takes the limit and the hits of `explained_by`
    measure: Callable[[Subject, Hit], float]  # the value on a hit's bones and samples, however small
    lower_is_worse: bool = False
    grows_with_figure: bool = False  # the limit, in hand-made motion, for a skin that is tall for its legs
    # Checks whose defects look like this one. Where both hit the same place, only the cause is reported.
    explained_by: tuple[str, ...] = ()

    @property
    def changes_performance(self) -> bool:
        """Whether its fixes do, so that Fix All applies them only when asked."""
        return self.group in ("Pose", "Physics")

    def severity_ratio(self, value: float) -> float:
        """1 and more for what anyone sees."""
        return self.error_at / max(value, TINY) if self.lower_is_worse else value / self.error_at


def reaches(subject: Subject, cause: Hit, bones: Iterable[int]) -> bool:
    """Whether the defect moves any of these bones."""
    tree = subject.body.tree
    above = {*tree.carriers, *(bone for each in bones for bone in tree.lineage(each))}
    return cause.bone is None or bool(above.intersection(cause.bones))


def stretches_over(subject: Subject, values: Floats, limit: float) -> Iterator[tuple[slice, int]]:
    """Where (N,) values pass the limit, with the worst sample of each."""
    for span in spans.runs(spans.close_gaps(values > limit, subject.motion.samples(PAUSE_S))):
        yield span, span.start + int(np.argmax(values[span]))


def need_legs(subject: Subject) -> None:
    if not subject.body.legs:
        raise NotApplicable("No legs were found")


def need_trunk(subject: Subject) -> None:
    need_legs(subject)
    if len(subject.body.spine) < 2:
        raise NotApplicable("No trunk was found, so the center of mass is unknown")


def need_person(subject: Subject) -> None:
    need_legs(subject)
    if not subject.cached(humanoid.find):
        raise NotApplicable("The body is not built like a person's")


def need_samples(subject: Subject, count: int) -> None:
    if len(subject.motion) < count:
        raise NotApplicable(f"It needs {count} samples, and the clip has {len(subject.motion)}")
