"""What the operators that change an animation share."""

import math
from typing import Any

import bpy
from bpy.props import FloatProperty

from ...blender.animation import playback
from ...core.data.errors import InputError
from ...core.data.report import Finding
from ..state import current, results, running
from .common import reporting, unless


class Editing(bpy.types.Operator):
    """An operator that changes keys in one undo step.

    Its poll asks for no finding, since Adjust Last Operation runs it again after the last one is gone.
    """

    bl_options = {"REGISTER", "UNDO"}

    poll = unless(running.why_not)

    @reporting
    def execute(self, context: bpy.types.Context) -> set[Any] | None:
        return self.edit(context)

    def edit(self, context: bpy.types.Context) -> set[Any] | None:
        """Makes the change. If it raises InputError, it has changed nothing."""
        raise NotImplementedError


class Ranged:
    frame_start: FloatProperty(name="Start", description="First frame", precision=1, step=100, options={"SKIP_SAVE"})
    frame_end: FloatProperty(name="End", description="Last frame", precision=1, step=100, options={"SKIP_SAVE"})
    properties: Any

    def frames(self, context: bpy.types.Context) -> tuple[float, float]:
        """The first and last frame: those given, or else the preview range, or else the whole clip."""
        scene, rig = current.target(context)
        every = playback.frames_to_sample(rig, playback.scene_fps(scene))
        usual = current.chosen_frames(scene) or (math.floor(every[0]), math.ceil(every[-1]))
        for name, frame in zip(("frame_start", "frame_end"), usual, strict=True):
            if not self.properties.is_property_set(name):
                setattr(self, name, frame)
        return self.frame_start, self.frame_end


def finding_at(context: bpy.types.Context, index: int) -> Finding:
    """The finding at this place in the report, or the selected one for -1. Raises InputError."""
    if not (result := results.shown(context)):
        raise InputError("Analyze the action first")
    if index >= len(result.report.findings):
        raise InputError(f"There is no finding {index}; the report has {len(result.report.findings)}")
    if finding := result.finding if index < 0 else result.report.findings[index]:
        return finding
    raise InputError("Select a finding")
