"""Which of a file's clips to take, and whether to trust it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    armature: str | None = None
    action: str | None = None
    all_actions: bool = False
    run_scripts: bool = False
    share: tuple[int, int] = (0, 1)  # of so many runs of the chosen clips, the one to take, counted from zero
