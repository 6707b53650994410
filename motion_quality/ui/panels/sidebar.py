"""The panels, alike in the 3D Viewport, the Graph Editor and the Dope Sheet."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy

from ...blender.animation import playback
from ...blender.storage import stored
from ...core.analysis.run import IN_PLACE_NOTE
from ...core.config.profiles import PROFILES
from ...core.data.report import ClipReport, has_crash
from ...formats.reports.report_text import counted, listed, skipped_contact_checks, unchecked
from .. import live, text
from ..state import options, results, rows, running, workspace
from ..state.results import Result
from . import characters, finding_box, finding_list, fix_buttons, main_button
from .sections import CLIPS, SECTIONS
from .settings import STATUS_ICONS

# Pixels at a UI scale of 1.
LOW_PX = 440  # in a lower sidebar, the selected finding's buttons would lie out of sight under the list
BESIDE_LIST_PX = 420  # all that must show with the list, down to the main button
CLIPS_PX = 380  # that the open Clips section takes
PROFILE_PX = 72  # the width of the profile's menu
FRAME_PX = 46  # of the sidebar's width: its tabs, and the panel's padding
ASSUMPTION_LINES = 2  # the measurements have the rest


def _draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    """Clips stands above the findings, or its list would move away under the mouse with each clip that is clicked."""
    assert context.region
    height = context.region.height / text.ui_scale(context)
    is_low = height < LOW_PX
    if not is_low and CLIPS.draw(layout, context):
        height -= CLIPS_PX
    _draw_main(layout, context, height, is_low)
    for section in SECTIONS:
        if is_low or section is not CLIPS:
            section.draw(layout, context)


def _draw_main(layout: bpy.types.UILayout, context: bpy.types.Context, height: float, is_low: bool) -> None:
    """In a low sidebar, such as the Dope Sheet's, the buttons come before the list, so that they need no scrolling."""
    rig, result = workspace.active_rig(context), results.shown(context)
    if not is_low:
        _draw_character(layout, context, rig, result)
    _draw_analyze(layout, context, rig, result)
    if rig and result:
        has_list = bool(finding_list.counts(result))
        _draw_verdict(layout, context, result)
        if has_list and not is_low:
            finding_list.draw(layout, context, result, height - BESIDE_LIST_PX)
        if has_list or result.place:
            finding_list.draw_walk(layout, context)
            finding_box.draw(layout, context, result)
        # A fix's outcome takes the place of its finding's box, or a second click would land on the main button.
        if is_just_fixed := bool(result.gone and not result.finding):
            fix_buttons.draw_outcome(layout, context, rig, result)
        main_button.draw(layout, context, result)
        if not is_just_fixed:
            fix_buttons.draw_outcome(layout, context, rig, result)
        if has_list and is_low:
            finding_list.draw(layout, context, result, height)
        _draw_assumptions(layout, context, result)
    if is_low:
        _draw_character(layout, context, rig, result)


def _draw_character(
    layout: bpy.types.UILayout, context: bpy.types.Context, rig: bpy.types.Object | None, result: Result | None
) -> None:
    if rig and not playback.why_not_animated(rig):
        assert context.region
        width = max(context.region.width / text.ui_scale(context) - FRAME_PX, 2 * PROFILE_PX)
        row = layout.split(factor=1 - PROFILE_PX / width)
        characters.draw(row, context, rig, PROFILE_PX)
        saved, chosen = stored.of(rig), result and PROFILES.get(result.report.profile)
        label = (
            chosen.label if chosen and saved.profile == "AUTO" else row.enum_item_name(saved, "profile", saved.profile)
        )
        row.prop_menu_enum(saved, "profile", text=label if result or saved.profile != "AUTO" else "Profile")


def _draw_analyze(
    layout: bpy.types.UILayout, context: bpy.types.Context, rig: bpy.types.Object | None, result: Result | None
) -> None:
    """The button itself says Out of Date, so that no row comes and goes with each edit.

    It is the large one until there are findings, and then the main button is.
    """
    assert context.scene
    line = layout.row()
    line.scale_y = 1 if result else 1.4
    if running.runs:
        running.draw_progress(line)
        return
    row, chosen = line.row(align=True), options.of(context)
    button = row.row(align=True)
    is_updating = live.is_updating(context)
    button.alert = bool(result and result.is_stale and not is_updating)
    name = "Analyze" if result and text.is_narrow(context) else "Analyze Action"
    words = "Updating..." if is_updating else "Out of Date" if button.alert else name
    button.operator("motion_quality.analyze", text=words, icon="FILE_REFRESH" if result else "VIEWZOOM")
    if result:
        row.prop(chosen, "live", text="", icon="RADIOBUT_ON" if chosen.live else "RADIOBUT_OFF")
    if len(workspace.characters(context.scene)) > 1:
        row.operator("motion_quality.analyze_scene", text="", icon="COMMUNITY")
    if rig:  # above all that a switch makes longer or shorter
        fix_buttons.draw_switch(line, rig)
    if reason := running.why_not(context):
        text.paragraph(layout, context, reason, "INFO")


def _draw_verdict(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result) -> None:
    column = layout.column(align=True)
    column.active = not result.is_stale
    for words, icon in verdict_of(result.report):
        text.paragraph(column, context, words, icon)


def verdict_of(report: ClipReport) -> list[tuple[str, str]]:
    """Returns the lines, with their icons, that say what a short list means. A skip must not read as clean."""
    skips = unchecked(report)
    if has_crash(report):
        crashes = ((ids, reason) for (status, reason), ids in skips.items() if status == "crashed")
        return [(f"{', '.join(map(rows.kind, ids))} crashed: {why}", STATUS_ICONS["crashed"]) for ids, why in crashes]
    if contacts := skipped_contact_checks(report):
        return [(f"Contacts were not fully checked: {report.checks[contacts[0]].reason}", "QUESTION")]
    if any(finding.severity != "info" for finding in report.findings):
        return []
    if count := sum(map(len, skips.values())):
        words = f"{counted(count, 'check')} skipped; see Review > Measurements"
        return [(words if listed(report) else f"No defects found, but {words}", "QUESTION")]
    return [] if listed(report) else [("No defects found", "CHECKMARK")]


def _draw_assumptions(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result) -> None:
    """What the analysis took for granted in this clip. That of every game cycle is with the measurements."""
    column = layout.column(align=True)
    column.active = False
    for note in result.report.notes:
        if not note.startswith(IN_PLACE_NOTE):
            text.paragraph(column, context, note, "INFO", ASSUMPTION_LINES)


def panels() -> Iterator[type[bpy.types.Panel]]:
    for editor in workspace.EDITORS:
        members: dict[str, Any] = {
            "bl_label": "Motion Quality",
            "bl_space_type": editor,
            "bl_region_type": "UI",
            "bl_category": "Animation" if editor == "VIEW_3D" else "Motion Quality",
            "poll": classmethod(lambda _cls, context: not (context.area and context.area.ui_type == "DRIVERS")),
            "draw": lambda self, context: _draw(self.layout, context),
        }
        yield type(f"MOTION_QUALITY_PT_{editor.lower()}", (bpy.types.Panel,), members)
