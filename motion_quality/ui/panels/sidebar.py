"""The panels, alike in the 3D Viewport, the Graph Editor and the Dope Sheet."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy

from ...blender.animation import playback
from ...blender.storage import stored
from ...core.checks import CHECKS
from ...core.config.profiles import PROFILES
from ...core.data.report import has_crash
from ...formats.reports.report_text import (
    check_summary,
    counted,
    skipped_contact_checks,
    unchecked,
)
from .. import live, text
from ..state import options, results, rows, running, workspace
from ..state.results import Result
from . import characters, finding_box, finding_list, fix_buttons
from .sections import SECTIONS, Draw, Section
from .settings import STATUS_ICONS

# Pixels at a UI scale of 1.
LOW_PX = 440  # in a lower sidebar, the selected finding's buttons would lie out of sight under the list
BESIDE_LIST_PX = 380  # all that must show with the list, down to those buttons and two lines of the message


def _draw_main(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    """In a low sidebar, such as the Dope Sheet's, the buttons come before the list, so that they need no scrolling."""
    assert context.region
    rig, result = workspace.active_rig(context), results.shown(context)
    height = context.region.height / text.ui_scale(context)
    listed = result if result and (result.report.findings or result.place) else None
    if not (is_low := height < LOW_PX):
        _draw_character(layout, context, rig, result)
    _draw_analyze(layout, context, result, is_low)
    if rig:  # above all that a switch makes longer or shorter
        fix_buttons.draw_switch(layout, rig, result)
    if listed and is_low:
        finding_list.draw_walk(layout, context)
        finding_box.draw(layout, context, listed)
    if result:
        _draw_verdict(layout, result)
    if listed:
        finding_list.draw(layout, context, listed, height - (0 if is_low else BESIDE_LIST_PX))
    if listed and not is_low:
        finding_list.draw_walk(layout, context)
        finding_box.draw(layout, context, listed)
    if rig:
        fix_buttons.draw_for_clip(layout, context, result)
    if is_low:
        _draw_character(layout, context, rig, result)
    if result:
        _draw_outcome(layout, context, result)


def _draw_character(
    layout: bpy.types.UILayout, context: bpy.types.Context, rig: bpy.types.Object | None, result: Result | None
) -> None:
    if rig and not playback.why_not_animated(rig):
        characters.draw(layout, context, rig)
        saved, chosen = stored.of(rig), result and PROFILES.get(result.report.profile)
        label = f"Profile: {chosen.label} (Automatic)" if chosen and saved.profile == "AUTO" else None
        layout.prop_menu_enum(
            saved, "profile", text=label or f"Profile: {layout.enum_item_name(saved, 'profile', saved.profile)}"
        )


def _draw_analyze(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result | None, is_low: bool) -> None:
    """The button itself says Out of Date, so that no row comes and goes with each edit."""
    assert context.scene
    row = layout.row(align=True)
    row.scale_y = 1 if is_low else 1.4
    if running.runs:
        running.draw_progress(row)
        return
    button = row.row(align=True)
    is_updating = live.is_updating(context)
    button.alert = bool(result and result.is_stale and not is_updating)
    words = "Updating..." if is_updating else "Out of Date: Analyze" if button.alert else "Analyze Action"
    button.operator("motion_quality.analyze", text=words, icon="FILE_REFRESH" if result else "VIEWZOOM")
    if result:
        row.prop(
            options.of(context), "live", text="", icon="RADIOBUT_ON" if options.of(context).live else "RADIOBUT_OFF"
        )
    if len(workspace.characters(context.scene)) > 1:
        row.operator("motion_quality.analyze_scene", text="", icon="COMMUNITY")
    if reason := running.why_not(context):
        text.paragraph(layout, context, reason, "INFO")


def _draw_verdict(layout: bpy.types.UILayout, result: Result) -> None:
    """What a short list means. It stands above the list, since the details below may be out of sight."""
    report, row = result.report, layout.row()
    row.active = not result.is_stale
    if has_crash(report):
        row.label(text="A check crashed; see below", icon="CANCEL")
    elif skipped_contact_checks(report):
        row.label(text="Contacts were not fully checked", icon="QUESTION")
    elif not unchecked(report) and all(finding.severity == "info" for finding in report.findings):
        row.label(text="No defects found", icon="CHECKMARK")


def _draw_outcome(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result) -> None:
    report, column = result.report, layout.column()
    column.active = not result.is_stale
    switched_off = len(set(CHECKS) - set(report.checks))
    text.paragraph(
        column, context, f"Checks: {check_summary(report)}" + (f", {switched_off} off" if switched_off else "")
    )
    if report.ignored:
        column.label(text=f"{counted(len(report.ignored), 'finding')} ignored", icon="HIDE_ON")
    for (status, reason), ids in unchecked(report).items():
        text.paragraph(column, context, f"{', '.join(map(rows.kind, ids))} {status}: {reason}", STATUS_ICONS[status])
    for note in report.notes:
        text.paragraph(column, context, note, "INFO")


def _panel(name: str, editor: str, label: str, draw: Draw, **more: Any) -> type[bpy.types.Panel]:
    members: dict[str, Any] = {
        "bl_label": label,
        "bl_space_type": editor,
        "bl_region_type": "UI",
        "bl_category": "Animation" if editor == "VIEW_3D" else "Motion Quality",
        "poll": classmethod(lambda _cls, context: not (context.area and context.area.ui_type == "DRIVERS")),
        "draw": lambda self, context: draw(self.layout, context),
    }
    return type(name, (bpy.types.Panel,), members | more)


def _section_panel(main: str, editor: str, section: Section) -> type[bpy.types.Panel]:
    return _panel(
        f"{main}_{section.title.lower()}",
        editor,
        section.title,
        section.draw,
        bl_parent_id=main,
        bl_options={"DEFAULT_CLOSED"},
        poll=classmethod(lambda _cls, context: bool(section.usable_parts(context))),
        draw_header=lambda self, _context: self.layout.label(icon=section.icon),
    )


def panels() -> Iterator[type[bpy.types.Panel]]:
    for editor in workspace.EDITORS:
        main = f"MOTION_QUALITY_PT_{editor.lower()}"
        yield _panel(main, editor, "Motion Quality", _draw_main)
        yield from (_section_panel(main, editor, section) for section in SECTIONS)
