"""The switches and limits of the checks, and the switches of the overlays."""

from __future__ import annotations

from typing import Any

import bpy

from ...blender.storage import stored
from ...core.checks import CHECKS
from ...core.checks.base import Check
from ...core.config.profiles import PROFILES
from .. import preferences, text
from ..state import options, results, rows
from ..state.results import Result

STATUS_ICONS: dict[str, Any] = {"passed": "CHECKMARK", "found": "ERROR", "skipped": "QUESTION", "crashed": "CANCEL"}


def _draw_check(layout: bpy.types.UILayout, saved: Any, check: Check, result: Result | None) -> None:
    # Any narrower, and Blender cuts the last digit off the limit.
    split = layout.split(factor=0.45, align=True)
    split.prop(saved, f"use_{check.id}", text=rows.kind(check.id))
    row = split.row()
    row.active = getattr(saved, f"use_{check.id}")
    if check.limit:
        field = row.row(align=True)
        field.prop(saved, f"limit_{check.id}", text="")
        field.active = saved.is_property_set(f"limit_{check.id}")
        if field.active:
            field.operator("motion_quality.reset_limit", text="", icon="LOOP_BACK").check = check.id
    else:
        row.label()
    unit = row.row()
    unit.ui_units_x = 1.3
    unit.label(text=check.unit if check.limit else "")
    outcome = result.report.checks.get(check.id) if result and not result.is_stale else None
    row.label(text="", icon=STATUS_ICONS[outcome.status] if outcome else "BLANK1")


def draw_checks(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    assert context.scene
    result = results.shown(context)
    for group in dict.fromkeys(check.group for check in CHECKS.values()):
        if body := text.fold(layout, f"checks_{group}", group, "DOT"):
            column = body.column()
            for check in (check for check in CHECKS.values() if check.group == group):
                _draw_check(column, stored.of(context.scene), check, result)
    if result and (share := result.report.game_share) is not None:
        text.paragraph(
            layout, context, f"Unless changed here, the limits lie {share:.0%} of the way from Capture to Game"
        )
    elif result and (profile := PROFILES.get(result.report.profile)):
        differing = (check for check in CHECKS.values() if profile.id in check.profile_limits)
        if limits := ", ".join(f"{check.label} {check.profile_limits[profile.id]:g}" for check in differing):
            text.paragraph(layout, context, f"Unless changed here, the {profile.label} profile sets: {limits}")


def draw_overlay(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    chosen, row = options.of(context), layout.row()
    for names in (("lanes", "legend", "curves", "contacts"), ("sketch", "ghost", "footprints", "review")):
        column = row.column()
        for name in names:
            column.prop(chosen, f"show_{name}")
    layout.label(text="Speed and Acceleration")
    layout.row().prop(chosen, "plots", expand=True)
    layout.prop(chosen, "slow_speed")
    text.paragraph(layout, context, "A tall bar is an error, a thin one a warning, a hollow one done")
    preferences.draw_shortcuts(layout, context)
