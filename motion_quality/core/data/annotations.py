"""What the user has marked on a clip, in scene frames: ignored findings and corrected contacts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

MarkKind = Literal["ignore", "planted", "lifted"]


@dataclass(frozen=True, kw_only=True)
class Mark:
    """One annotation. Where two contact marks cover the same frame, the later one in a list holds."""

    kind: MarkKind
    bone: str | None
    frame_start: float
    frame_end: float
    check: str | None = None  # of an ignored finding
    value: float | None = None  # as it was when ignored
