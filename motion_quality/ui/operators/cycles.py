"""Make Loop and Root Motion, and their panel."""

from dataclasses import replace
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ...blender.cycles import converting
from ...blender.io.clips import Take
from ...core.cycles import ranges
from ...core.cycles.options import LONGEST_S, MOST_S, SHORTEST_S, LoopOptions, ReduceOptions, RootOptions
from ...core.data.report import LoopRange
from ...core.repair.steps import Steps
from .. import text
from ..state import current, results, workspace
from .editing import Editing
from .stepping import Stepping

_ONCE: dict[str, Any] = {"options": {"SKIP_SAVE"}}
_SECONDS: dict[str, Any] = {"min": 0.1, "max": MOST_S, "soft_max": 10.0, "unit": "TIME_ABSOLUTE"}
_DESTINATIONS = [
    ("IN_PLACE", "In Place", "Take the travel out, so that the feet hold on a moving ground"),
    ("ROOT", "On Root Bone", "Let the root bone travel as far as the feet carry the body"),
    ("OBJECT", "On Object", "Let the armature object travel as far as the feet carry the body"),
]


class _Lengths:
    shortest: FloatProperty(name="Shortest", description="Least length of a loop", default=SHORTEST_S, **_SECONDS)
    longest: FloatProperty(name="Longest", description="Greatest length of a loop", default=LONGEST_S, **_SECONDS)


class MOTION_QUALITY_OT_find_loops(Editing, _Lengths):
    bl_idname = "motion_quality.find_loops"
    bl_label = "Find Loops"
    bl_description = "List the ranges of the take that loop best, with how much their two ends differ"

    def edit(self, context: bpy.types.Context) -> None:
        analysis, options = current.analysis(context), LoopOptions(shortest=self.shortest, longest=self.longest)
        found = tuple(ranges.described(analysis.subject, candidate) for candidate in ranges.find(analysis, options))
        (current.result(context) or current.publish(context, analysis)).loops = options, found
        self.report({"INFO"}, f"The best of {len(found)}: frames {described(found[0])}")
        workspace.redraw()


class Converting(Stepping):
    analyzes_first = True

    def options_of(self) -> LoopOptions | RootOptions | ReduceOptions:
        raise NotImplementedError

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        (scene, rig), options = current.target(context), self.options_of()
        after, report = yield from converting.converted(scene, Take(rig, None), current.analysis(context), options)
        assert report.conversion
        current.publish(context, after, report)
        made = f"Made '{report.action}'. " if report.action != report.conversion.source else ""
        self.report({"INFO"}, made + report.conversion.message)
        return {"FINISHED"}


class MOTION_QUALITY_OT_make_loop(Converting, _Lengths):
    bl_idname = "motion_quality.make_loop"
    bl_label = "Make Loop"
    bl_description = "Make a new action from a range of the take, which loops in pose, speed and contacts"
    verb = "Making the Loop"

    rank: IntProperty(name="Rank", description="Which range to take, counted from the best", default=1, min=1, **_ONCE)
    frame_start: FloatProperty(name="Start", description="First frame of a range of your own", step=100, **_ONCE)
    frame_end: FloatProperty(
        name="End", description="The frame of that range that is like its first", step=100, **_ONCE
    )
    keep_heading: BoolProperty(name="Keep Heading", description="Do not turn the loop to the character's forward")

    def options_of(self) -> LoopOptions:
        options = LoopOptions(
            rank=self.rank, shortest=self.shortest, longest=self.longest, keep_heading=self.keep_heading
        )
        return replace(options, frames=(self.frame_start, self.frame_end)) if self.frame_end else options


class MOTION_QUALITY_OT_root_motion(Converting):
    bl_idname = "motion_quality.root_motion"
    bl_label = "Root Motion"
    verb = "Converting"

    to: EnumProperty(name="Travel", items=_DESTINATIONS, default="ROOT")
    bone: StringProperty(name="Root Bone", description="Leave it empty for the rig's own root, or a new one", **_ONCE)
    turn: BoolProperty(name="With the Turn", description="Let the body's turn go with its travel")

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        return next(f"{tip}, in a new action" for name, _, tip in _DESTINATIONS if name == properties.to)

    def draw(self, context: bpy.types.Context) -> None:
        assert self.layout
        self.layout.use_property_split = True
        self.layout.prop(self, "to")
        if rig := workspace.active_rig(context):
            self.layout.prop_search(self, "bone", rig.pose, "bones")
        if self.to != "OBJECT":
            self.layout.prop(self, "turn")

    def options_of(self) -> RootOptions:
        return RootOptions(to=self.to.lower(), bone=self.bone or None, turn=self.turn and self.to != "OBJECT")


def described(loop: LoopRange) -> str:
    added = f" +{loop.added_frames:g}" if loop.added_frames else ""
    return f"{loop.frame_start:g}-{loop.frame_end:g}{added}, seam {loop.seam_cm:.1f} cm"


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    result = shown if (shown := results.shown(context)) and not shown.is_stale else None
    row = layout.row(align=True)
    row.operator("motion_quality.find_loops", icon="VIEWZOOM")
    row.operator("motion_quality.make_loop", icon="FILE_REFRESH")
    if result and result.loops:
        (options, found), column = result.loops, layout.column(align=True)
        for rank, loop in enumerate(found, 1):
            button = column.operator("motion_quality.make_loop", text=described(loop), translate=False)
            button.rank, button.shortest, button.longest = rank, options.shortest, options.longest
    layout.label(text="Root Motion")
    grid = layout.grid_flow(row_major=True, even_columns=True, align=True)
    for name, label, _ in _DESTINATIONS:
        grid.operator("motion_quality.root_motion", text=label).to = name
    if result and result.report.conversion and result.report.conversion.kind != "reduce":
        text.paragraph(layout, context, result.report.conversion.message, "CHECKMARK")
