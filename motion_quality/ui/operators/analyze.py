"""The Analyze Action button."""

import math
from typing import Any

import bpy

from ...core.data.report import has_crash
from ...core.repair.steps import Steps
from ...formats.reports.report_text import tally
from ..state import current, running
from .stepping import Stepping


class MOTION_QUALITY_OT_analyze(Stepping):
    bl_idname = "motion_quality.analyze"
    bl_label = "Analyze Action"
    bl_description = "Find sliding, penetration, jitter and other defects in the active character's animation"
    bl_options = set()
    verb = "Analyzing"
    blocks_input = False

    def shown_steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        return self.steps(context, running.PORTION_S)

    def steps(self, context: bpy.types.Context, seconds: float = math.inf) -> Steps[set[Any]]:
        report = yield from current.analyzing(*current.target(context), seconds)
        self.report({"WARNING" if has_crash(report) else "INFO"}, f"{report.action}: {tally([report])}")
        return {"FINISHED"}
