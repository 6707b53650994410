"""A defect as a check finds it, before it is written up as a Finding."""

from __future__ import annotations

import math
from dataclasses import dataclass

from .curves.model import Fault

DOUBTFUL = 0.5  # a hit with less confidence is a note


@dataclass(frozen=True)
class Cause:
    """A hit with a cause leads its symptoms: the hits within its span, its bones' reach and its `max_effect_cm`."""

    id: str  # such as "frame_rate"
    checks: tuple[str, ...]  # whose hits may be its symptoms


@dataclass(frozen=True)
class Hit:
    """One defect, in samples and bone indices."""

    bone: int | None  # at fault; None for the whole body
    span: slice
    worst: int
    value: float
    message: str
    bones: tuple[int, ...]  # all whose own motion shows it
    max_effect_cm: float = math.inf  # the largest finding of another check that this defect can account for
    is_sudden: bool = False  # the pose jumps within the span, or just after it
    is_note: bool = False  # worth knowing, but no defect
    is_mild: bool = False  # never an error, whatever its value
    is_fixable: bool = True
    limit: float | None = None  # the one that it passes, if that is not its check's
    kind: str = ""  # which of its check's defects it is, for the fix
    faults: tuple[Fault, ...] = ()  # the faults of the stored curves that cause it
    confidence: float = 1.0  # from 0 to 1: how sure the check is that this is a defect
    cause: Cause | None = None
    tools: tuple[str, ...] = ()  # remedies that make a new action, and so are no fixes, such as "make_loop"
    answers: tuple[str, ...] = ()  # the footings that would settle it, such as "air"
    control: int | None = None  # the bone whose own motion or keys cause it, if that is not `bone`
    other: str | None = None  # the second party: a character, a prop, or another bone of this body
    other_bone: str | None = None  # of that character or prop
