"""The Clean Up Take button."""

from typing import Any

import bpy
from bpy.props import BoolProperty

from ...core.data.errors import InputError
from ...core.repair.clean_up import clean_up
from ...core.repair.steps import Steps
from . import fixing, stepping
from .editing import Ranged


class MOTION_QUALITY_OT_clean_up(fixing.Repairing, Ranged):
    verb = "Cleaning Up"
    bl_idname = "motion_quality.clean_up"
    bl_label = "Clean Up Take"
    bl_description = (
        "Bridge glitches, take out noise, and make every contact hold, over the preview range or the whole take. "
        "For capture in which every frame is a little wrong"
    )

    keep_path: BoolProperty(
        name="Keep Root Path",
        description="Leave the root's path along the ground as it is, so that the limbs alone hold the contacts",
    )

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        return stepping.analyzed(context, self._cleaned(context))

    def _cleaned(self, context: bpy.types.Context) -> Steps[set[Any]]:
        frames, strength, keep_path = self.frames(context), self.strength, self.keep_path
        outcome = yield from self.repaired(context, lambda session: clean_up(session, frames, strength, keep_path))
        if not (repairs := outcome.report.repairs):
            self.report({"INFO"}, "The take needs no clean-up")
            return {"FINISHED"}
        if not any(repair.status == "applied" for repair in repairs):
            raise InputError(repairs[-1].message)
        is_smooth = repairs[-1].status == "applied" and not outcome.shared
        summary = ". ".join(filter(None, [fixing.described(repairs[-1]), outcome.shared]))
        self.report({"INFO" if is_smooth else "WARNING"}, summary)
        return {"FINISHED"}
