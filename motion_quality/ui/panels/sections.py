"""The sections around the findings, and what each holds. A feature gets its place by one line in SECTIONS."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy

from .. import text
from ..operators import comparing, cycles, gripping, library, marks, project, review_page
from ..state import workspace
from . import applied_list, clip_rows, fix_buttons, hand_off, measurements, overrides, pair_list, review_list, settings

Draw = Callable[[bpy.types.UILayout, bpy.types.Context], None]


@dataclass(frozen=True)
class Part:
    """Some controls of a section. With a title they are folded away under it; those without come first."""

    name: str
    draw: Draw
    title: str = ""
    needs_rig: bool = True
    starts_open: Callable[[], bool] = lambda: False


@dataclass(frozen=True)
class Section:
    title: str
    icon: Any
    parts: tuple[Part, ...]

    def draw(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> bool:
        """Returns whether it is open."""
        has_rig = workspace.active_rig(context) is not None
        parts = [part for part in self.parts if has_rig or not part.needs_rig]
        name, starts_open = f"section_{self.title.lower()}", any(part.starts_open() for part in parts)
        if not parts or not (body := text.fold(layout, name, self.title, self.icon, starts_open)):
            return False
        for part in parts:
            if place := text.fold(body, part.name, part.title, "BLANK1", part.starts_open()) if part.title else body:
                part.draw(place, context)
        return True


CLIPS = Section(
    "Clips",
    "ACTION",
    (
        Part("clips", clip_rows.draw),
        Part("retarget", pair_list.draw, "Retarget"),
        Part("cycles", cycles.draw, "Loop & Root Motion"),
        Part("hand_off", hand_off.draw, "Export"),
        Part("library", library.draw, "Library", needs_rig=False, starts_open=library.has_opened_a_file),
    ),
)
SECTIONS = (
    CLIPS,
    Section(
        "Fixes",
        "SHADERFX",
        (
            Part("fixes", applied_list.draw),
            Part("target", fix_buttons.draw_target),
            Part("range", fix_buttons.draw_for_range, "Fix Selected Bones"),
        ),
    ),
    Section(
        "Review",
        "TEXT",
        (
            Part("review", review_list.draw),
            Part("review_page", review_page.draw),
            Part("measurements", measurements.draw, "Measurements"),
            Part("compare", comparing.draw, "Compare"),
            Part("report", review_list.draw_report, "Report & Markers"),
        ),
    ),
    Section(
        "Settings",
        "PREFERENCES",
        (
            Part("checks", settings.draw_checks, "Checks"),
            Part("rig", overrides.draw, "Rig & Ground"),
            Part("marks", marks.draw, "Contacts"),
            Part("grips", gripping.draw, "Grips"),
            Part("overlay", settings.draw_overlay, "Overlay"),
            Part("project", project.draw, "Project File"),
        ),
    ),
)
