"""Offers sticks where Blender's own bones hide the character, as those of a glTF under a scale of 0.01 do."""

from typing import Any

import bpy

from ...core.data.report import BodyReport
from .. import text
from ..operators.common import unless
from ..state import workspace

LONGEST_BONE = 3.0  # in leg lengths; a foot or a spine bone that is longer is an importer's mistake


def hides_character(rig: bpy.types.Object, body: BodyReport) -> bool:
    armature: Any = rig.data
    assert rig.pose
    for bone in (rig.pose.bones[name] for name in (*body.spine, *body.feet) if name in rig.pose.bones):
        has_shape = bone.custom_shape and armature.show_bone_custom_shapes
        is_solid = has_shape or armature.display_type not in ("STICK", "WIRE")
        if is_solid and (rig.matrix_world.to_3x3() @ bone.vector).length > LONGEST_BONE * body.leg_length:
            return True
    return False


def _why_not_editable(context: bpy.types.Context) -> str | None:
    rig = workspace.active_rig(context)
    return "The armature is linked" if rig and rig.data and rig.data.library else workspace.why_no_rig(context)


class MOTION_QUALITY_OT_show_sticks(bpy.types.Operator):
    bl_idname = "motion_quality.show_sticks"
    bl_label = "Show Bones as Sticks"
    bl_description = (
        "Set the armature's Viewport Display to Stick, without shapes. The rig and its keys stay as they are"
    )
    bl_options = {"UNDO", "INTERNAL"}

    poll = unless(_why_not_editable)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        rig: Any = workspace.active_rig(context)
        rig.data.display_type, rig.data.show_bone_custom_shapes = "STICK", False
        return {"FINISHED"}


def draw(layout: bpy.types.UILayout, context: bpy.types.Context, body: BodyReport | None) -> None:
    if body and (rig := workspace.active_rig(context)) and hides_character(rig, body):
        text.paragraph(layout, context, "The bones were imported far too long, and hide the character", "INFO")
        layout.operator("motion_quality.show_sticks")
