"""The one button that repairs the clip, what it will leave, and the menu of the other ways."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import lru_cache

import bpy

from ...core import checks
from ...core.repair import clean_up_report, forecast
from ...core.repair.forecast import Forecast, Reason
from ...formats.reports.report_text import counted
from .. import text
from ..state import applied, current, results, rows
from ..state.results import Result

CLEANED_SHARE = 0.5  # of its frames, that make a take a cleaned one
MOST_KINDS = 2  # that a line names; the list has the rest
WHY_LEFT: dict[Reason, str] = {
    "question": "needs your answer",
    "blocked": "correct the cause first",
    "tool": "use its own button",
    "no_fix": "no automatic fix",
    "performance": "a fix would change the performance",
    "failed": "the fix was tried and failed",
}


def forecast_for(context: bpy.types.Context, result: Result) -> Forecast:
    entries, report = applied.entries(current.target(context)[1]), result.report
    cleaned = [entry.repair for entry in entries if entry.repair.fix == clean_up_report.ID and entry.strength != 0]
    frames = sum(repair.frame_end - repair.frame_start for repair in cleaned)
    return _forecast(result, frames > CLEANED_SHARE * (report.frame_end - report.frame_start))


@lru_cache(maxsize=1)
def _forecast(result: Result, is_cleaned: bool) -> Forecast:
    return forecast.of(result.report, is_cleaned)


def left_in_words(result: Result, plan: Forecast) -> list[str]:
    """A sentence for each reason why findings will stay."""
    kinds = defaultdict[Reason, list[str]](list)
    for at, reason in plan.left.items():
        kinds[reason].append(rows.kind(result.report.findings[at].check))
    lines = []
    for reason, every in kinds.items():
        names = list(dict.fromkeys(every))
        named = ", ".join(names[:MOST_KINDS] + ["\u2026"] * (len(names) > MOST_KINDS))
        count = f"Leaves {len(every)}" if plan.tried else f"{len(every)} left to you"
        lines.append(f"{count} ({named}): {WHY_LEFT[reason]}")
    return lines


def _draw_clean_up(layout: bpy.types.UILayout, result: Result) -> None:
    """For the whole take. A preview range that Loop or an earlier clip left behind must not narrow it."""
    button = layout.operator("motion_quality.clean_up", icon="BRUSH_DATA")
    button.frame_start, button.frame_end = math.floor(result.report.frame_start), math.ceil(result.report.frame_end)


class MOTION_QUALITY_MT_fix_some(bpy.types.Menu):
    bl_label = "Other Ways to Fix"
    bl_description = "Choose between local fixes and a clean-up, or fix only some findings"

    def draw(self, context: bpy.types.Context) -> None:
        layout, result = self.layout, results.required(context)
        assert layout
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("motion_quality.fix_all", icon="SHADERFX")
        _draw_clean_up(layout, result)
        if frames := current.chosen_frames(current.target(context)[0]):
            layout.operator("motion_quality.clean_up", text=f"Clean Up Frames {frames[0]}-{frames[1]}")
        layout.separator()
        findings = result.report.findings
        with_notes = checks.having("fixed_when_named")
        fixable = (
            found for found in findings if found.fixes and (found.severity != "info" or found.check in with_notes)
        )
        for kind in dict.fromkeys(found.check for found in fixable):
            layout.operator("motion_quality.fix_all", text=f"Every {rows.kind(kind)}").kind = kind
        layout.operator("motion_quality.fix_all", text="Selected Bones in Preview Range").only_selected = True


def draw(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result) -> None:
    plan, row = forecast_for(context, result), layout.row(align=True)
    row.scale_y = 1.4
    if plan.is_clean_up:
        _draw_clean_up(row, result)
    elif plan.tried:
        row.operator("motion_quality.fix_all", text=f"Fix {counted(len(plan.tried), 'Finding')}", icon="SHADERFX")
    elif left := list(plan.left) or _fixable_notes(result):
        noun = "Finding" if plan.left else "Note"
        words = f"Step Through {counted(len(left), noun)}" if len(left) > 1 else f"Go to the {noun}"
        following = next((at for at in left if result.active is None or at > result.active), left[0])
        row.operator("motion_quality.show_finding", text=words, icon="FORWARD").index = following
    else:
        idle = row.row(align=True)
        idle.active = False
        idle.operator("motion_quality.fix_all", text="Nothing to Fix", icon="CHECKMARK")
    row.menu(MOTION_QUALITY_MT_fix_some.__name__, text="", icon="DOWNARROW_HLT")
    column = layout.column(align=True)
    column.active = not result.is_stale
    if plan.is_clean_up:
        text.paragraph(column, context, "The take is flawed throughout, so every frame will change", "INFO")
    for line in left_in_words(result, plan):
        text.paragraph(column, context, line, "DOT")


def _fixable_notes(result: Result) -> list[int]:
    return [at for at, note in enumerate(result.report.findings) if note.fixes and not checks.is_customary(note)]
