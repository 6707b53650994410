"""The long work that an operator is doing between redraws. There is at most one at a time."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

import bpy

from ...blender.animation import playback
from ...core.repair.steps import Steps
from . import workspace

PORTION_S = 0.15  # of work between redraws; Esc still feels prompt


@dataclass
class Run:
    verb: str  # such as "Analyzing"
    steps: Steps[set[Any]]
    progress: float = 0.0
    timer: bpy.types.Timer | None = None

    def advance(self) -> set[Any]:
        """Works for one portion, and returns the operator's status."""
        deadline = time.perf_counter() + PORTION_S
        try:
            while True:
                self.progress = max(self.progress, next(self.steps))
                if time.perf_counter() > deadline:
                    return {"RUNNING_MODAL"}
        except StopIteration as end:
            return end.value or {"CANCELLED"}


runs: list[Run] = []


def draw_progress(layout: bpy.types.UILayout) -> None:
    if runs:
        layout.progress(factor=runs[0].progress, text=f"{runs[0].verb} {runs[0].progress:.0%}  (Esc to Cancel)")


def why_not(context: bpy.types.Context) -> str | None:
    """Why no work can start on the active character's animation."""
    rig = workspace.active_rig(context)
    return why_not_ready(context) or (playback.why_not_animated(rig) if rig else None)


def why_not_ready(context: bpy.types.Context) -> str | None:
    """Why no work can start on the active character, even if that needs no animation."""
    rig = workspace.active_rig(context)
    if rig is None:
        return workspace.why_no_rig(context)
    if rig.mode == "EDIT":
        return "Leave Edit Mode first"
    return "Wait for the running work, or cancel it with Esc" if runs else None
