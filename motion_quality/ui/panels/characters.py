"""The line that names the character. In a scene with several, it is a menu of them and their counts."""

from typing import Any

import bpy
from bpy.props import StringProperty

from ...blender.animation import playback
from ...formats.reports.report_text import tally
from .. import text
from ..state import results, watch, workspace


class MOTION_QUALITY_OT_show_character(bpy.types.Operator):
    bl_idname = "motion_quality.show_character"
    bl_label = "Show Character"
    bl_description = "Make this character the active one, and list its findings"
    bl_options = {"UNDO", "INTERNAL"}

    name: StringProperty()

    def execute(self, context: bpy.types.Context) -> set[Any]:
        if not context.view_layer or not (rig := context.view_layer.objects.get(self.name)):
            self.report({"ERROR"}, f"'{self.name}' is not in this view layer")
            return {"CANCELLED"}
        workspace.activate(context, rig)
        watch.recheck()
        workspace.redraw()
        return {"FINISHED"}


class MOTION_QUALITY_MT_characters(bpy.types.Menu):
    bl_label = "Characters"
    bl_description = "The scene's animated characters, and what was last found in each"

    def draw(self, context: bpy.types.Context) -> None:
        assert self.layout and context.scene
        for rig in workspace.characters(context.scene):
            result = results.of(rig)
            state = tally([result.report]) + ", out of date" * result.is_stale if result else "not analyzed"
            icon: Any = "RADIOBUT_ON" if rig == workspace.active_rig(context) else "RADIOBUT_OFF"
            self.layout.operator(
                "motion_quality.show_character", text=f"{rig.name}: {state}", icon=icon, translate=False
            ).name = rig.name


def draw(layout: bpy.types.UILayout, context: bpy.types.Context, rig: bpy.types.Object, beside_px: float) -> None:
    """Where both names do not fit beside what else is in the row, the action's is the one that changes."""
    assert context.scene and context.region
    action = playback.action_name(rig)
    text.use_widget_font(context)
    room = context.region.width - (text.MARGINS_PX + text.ICON_PX + beside_px) * text.ui_scale(context)
    title = both if text.width_of(both := f"{rig.name} > {action}") <= room else action.rpartition("|")[2]
    if len(workspace.characters(context.scene)) > 1:
        layout.menu(MOTION_QUALITY_MT_characters.__name__, text=title, icon="ARMATURE_DATA", translate=False)
    else:
        layout.label(text=title, icon="ARMATURE_DATA", translate=False)
