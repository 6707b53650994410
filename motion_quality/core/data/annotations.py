"""The artist's word on a clip: findings that are meant, and contacts as they really are. In scene frames."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

MarkKind = Literal["ignore", "planted", "lifted"]


@dataclass(frozen=True, kw_only=True)
class Mark:
    """Of two contact marks on one frame, the later in a list holds."""

    kind: MarkKind
    bone: str | None
    frame_start: float
    frame_end: float
    check: str | None = None  # of an ignored finding
    value: float | None = None  # as it was when ignored
