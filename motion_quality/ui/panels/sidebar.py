"""The panels, alike in the 3D Viewport, the Graph Editor and the Dope Sheet."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import bpy

from ...blender.animation import playback
from ...blender.storage import stored
from ...core.checks import CHECKS
from ...core.config.profiles import PROFILES
from ...formats.reports.report_text import (
    check_summary,
    counted,
    frame_range,
    skipped_contact_checks,
    unchecked,
    with_limit,
)
from .. import text
from ..operators import analyze, comparing, history, library, marks, project
from ..state import options, results, rows, workspace
from ..state.results import Result
from . import finding_list, fix_buttons, measurements, overrides

Draw = Callable[[bpy.types.UILayout, bpy.types.Context], None]
STATUS_ICONS: dict[str, Any] = {"passed": "CHECKMARK", "found": "ERROR", "skipped": "QUESTION", "crashed": "CANCEL"}


def _draw_main(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    rig, result = workspace.active_rig(context), results.shown(context)
    reason, progress = analyze.why_not(context), analyze.progress()
    if rig and not playback.why_not_animated(rig):
        layout.label(text=f"{rig.name}  >  {playback.action_name(rig)}", icon="ARMATURE_DATA", translate=False)
        own, chosen = stored.of(rig), result and PROFILES.get(result.report.profile)
        label = f"Profile: {chosen.label} (Automatic)" if chosen and own.profile == "AUTO" else None
        layout.prop_menu_enum(
            own, "profile", text=label or f"Profile: {layout.enum_item_name(own, 'profile', own.profile)}"
        )
    button = layout.row()
    button.scale_y = 1.4
    if progress is not None:
        button.progress(factor=progress, text=f"{analyze.activity()} {progress:.0%}  (Esc to Cancel)")
    else:
        button.operator("motion_quality.analyze", icon="FILE_REFRESH" if result else "VIEWZOOM")
        if reason:
            text.paragraph(layout, context, reason, "INFO")
    if rig:  # above all that a switch makes longer or shorter
        fix_buttons.draw_switch(layout, rig, result)
    if result and result.is_stale:
        warning = layout.row()
        warning.alert = True
        warning.label(text="Out of Date", icon="TIME")
    if result and (result.report.findings or result.place):
        finding_list.draw(layout, context, result)
        _draw_finding(layout, context, result)
    if rig:
        fix_buttons.draw_for_clip(layout, context, result)
    if result:
        _draw_outcome(layout, context, result)


def _draw_finding(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result) -> None:
    if not (finding := result.finding):
        return
    box = layout.box()
    box.active = not result.is_stale
    text.paragraph(box, context, with_limit(finding), finding_list.SEVERITY_ICONS[finding.severity])
    keyed = f", keyed by {finding.control}" if finding.bone and finding.control != finding.bone else ""
    frames = "frame" if finding.frame_start == finding.frame_end else "frames"
    text.paragraph(box, context, f"{rows.place(finding)}{keyed}, {frames} {frame_range(finding)}", "BONE_DATA")
    box.label(text=f"Confidence: {finding.confidence:.0%}", icon="BLANK1")
    fix_buttons.draw_for_finding(box, context, result, finding)


def _draw_outcome(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result) -> None:
    report, column = result.report, layout.column()
    column.active = not result.is_stale
    if not unchecked(report) and all(each.severity == "info" for each in report.findings):
        column.label(text="No defects found", icon="CHECKMARK")
    elif skipped_contact_checks(report):
        column.label(text="Contacts were not fully checked", icon="QUESTION")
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


def _draw_checks(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    assert context.scene
    saved, result, column = stored.of(context.scene), results.shown(context), layout.column()
    for check, before in zip(CHECKS.values(), [None, *CHECKS.values()], strict=False):
        if before is None or before.group != check.group:
            column.label(text=check.group)
        # Any narrower, and Blender cuts the last digit off the limit.
        split = column.split(factor=0.45, align=True)
        split.prop(saved, f"use_{check.id}", text=rows.kind(check.id))
        row = split.row()
        row.active = getattr(saved, f"use_{check.id}")
        if check.limit:
            row.prop(saved, f"limit_{check.id}", text="")
        else:
            row.label()
        unit = row.row()
        unit.ui_units_x = 1.3
        unit.label(text=check.unit if check.limit else "")
        outcome = result.report.checks.get(check.id) if result and not result.is_stale else None
        row.label(text="", icon=STATUS_ICONS[outcome.status] if outcome else "BLANK1")
    if result and (share := result.report.game_share) is not None:
        text.paragraph(
            layout, context, f"Unless changed here, the limits lie {share:.0%} of the way from Capture to Game"
        )
    elif result and (profile := PROFILES.get(result.report.profile)):
        own = {
            check.id: check.profile_limits[profile.id]
            for check in CHECKS.values()
            if profile.id in check.profile_limits
        }
        if limits := ", ".join(f"{rows.kind(check)} {limit:g}" for check, limit in own.items()):
            text.paragraph(layout, context, f"Unless changed here, the {profile.label} profile sets: {limits}")


def _draw_overlay(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    chosen, row = options.of(context), layout.row()
    for names in (("lanes", "legend", "curves", "contacts"), ("sketch", "ghost", "footprints")):
        column = row.column()
        for name in names:
            column.prop(chosen, f"show_{name}")
    layout.label(text="Speed and Acceleration")
    layout.row().prop(chosen, "plots", expand=True)
    layout.prop(chosen, "slow_speed")
    text.paragraph(layout, context, "A tall bar is an error, a thin one a warning")


def _draw_report(layout: bpy.types.UILayout, _context: bpy.types.Context) -> None:
    row = layout.row(align=True)
    row.operator("motion_quality.export_report", text="JSON", icon="EXPORT").format = "JSON"
    row.operator("motion_quality.export_report", text="Text", icon="EXPORT").format = "TEXT"
    row = layout.row(align=True)
    row.operator("motion_quality.add_markers", icon="MARKER_HLT")
    row.operator("motion_quality.remove_markers", text="", icon="X")


_SUBPANELS: dict[str, tuple[str, Draw]] = {
    "range": ("Fix Selected Bones", fix_buttons.draw_for_range),
    "fixes": ("Applied Fixes", history.draw),
    "marks": ("Contacts & Marks", marks.draw),
    "compare": ("Compare", comparing.draw),
    "checks": ("Checks", _draw_checks),
    "measurements": ("Measurements", measurements.draw),
    "rig": ("Rig & Ground", overrides.draw),
    "overlay": ("Overlay", _draw_overlay),
    "report": ("Report", _draw_report),
    "project": ("Project Settings", project.draw),
}


def _panel(name: str, editor: str, label: str, draw: Draw, parent: str | None = None) -> type[bpy.types.Panel]:
    def poll(_cls: type, context: bpy.types.Context) -> bool:
        is_drivers = bool(context.area and context.area.ui_type == "DRIVERS")
        return not is_drivers and (parent is None or workspace.active_rig(context) is not None)

    members: dict[str, Any] = {
        "bl_label": label,
        "bl_space_type": editor,
        "bl_region_type": "UI",
        "bl_category": "Animation" if editor == "VIEW_3D" else "Motion Quality",
        "poll": classmethod(poll),
        "draw": lambda self, context: draw(self.layout, context),
        **({"bl_parent_id": parent, "bl_options": {"DEFAULT_CLOSED"}} if parent else {}),
    }
    return type(name, (bpy.types.Panel,), members)


def _panels() -> Iterator[type[bpy.types.Panel]]:
    for editor in workspace.EDITORS:
        main = f"MOTION_QUALITY_PT_{editor.lower()}"
        yield _panel(main, editor, "Motion Quality", _draw_main)
        yield from (_panel(f"{main}_{name}", editor, *each, parent=main) for name, each in _SUBPANELS.items())
        yield _panel(f"{main}_library", editor, "Motion Library", library.draw)


CLASSES = tuple(_panels())
