"""What the user has marked on a clip, in scene frames: ignored findings, corrected contacts and grips, and a review."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# The last five say what bears the body, as `Settings.footing` does.
MarkKind = Literal["ignore", "planted", "lifted", "held", "released", "floor", "air", "stairs", "carried", "in_place"]


@dataclass(frozen=True, kw_only=True)
class Mark:
    """One annotation. Where two contact marks cover the same frame, the later one in a list holds."""

    kind: MarkKind
    bone: str | None
    frame_start: float
    frame_end: float
    check: str | None = None  # of an ignored finding
    value: float | None = None  # as it was when ignored
    reason: str | None = None  # why it is meant
    other: str | None = None  # what a grip holds: an object, or the other hand's bone
    other_bone: str | None = None  # of that object


@dataclass(frozen=True, kw_only=True)
class ReviewMark:
    """A note of the user's own, or a finding that was marked as done. Neither changes what is found."""

    id: str
    kind: Literal["note", "done"]
    bone: str | None
    frame_start: float
    frame_end: float
    text: str = ""  # of a note
    done: bool = False  # whether a note was dealt with
    check: str | None = None  # of a finding
    value: float | None = None  # as it was when marked
