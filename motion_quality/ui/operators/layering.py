"""The fix layer: its weight, editing under it, merging it down, and exporting with it."""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy.props import EnumProperty

from ...blender import registration
from ...blender.animation import actions
from ...blender.io import exporters
from ...blender.keys import fix_layer, merging
from .. import text
from ..state import applied, current, results, workspace
from .editing import Editing

_FORMATS = {".fbx": "FBX", ".glb": "glTF"}


class MOTION_QUALITY_OT_merge_layer(Editing):
    bl_idname = "motion_quality.merge_layer"
    bl_label = "Merge Down"
    bl_description = "Put the fix layer into the action at its present weight. A linked action is copied first"
    bl_options = {"UNDO"}

    def edit(self, context: bpy.types.Context) -> None:
        was_analyzed = results.shown(context) is not None
        self.report({"INFO"}, merging.merge_down(*current.target(context)))
        applied.choose()
        if was_analyzed:  # it may be another action now
            current.updated(context)
        workspace.redraw()


class MOTION_QUALITY_OT_edit_keys(Editing):
    bl_idname = "motion_quality.edit_keys"
    bl_label = "Edit Keys"
    bl_options = {"UNDO"}

    which: EnumProperty(name="Keys", items=[("ACTION", "Action", ""), ("LAYER", "Layer", "")])

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        keys = (
            "the layer's offsets"
            if properties.which == "LAYER"
            else "the action under the layer, which rests meanwhile"
        )
        return f"Show and set the keys of {keys}. This is the NLA's Tweak Mode; click again to leave it"

    def edit(self, context: bpy.types.Context) -> None:
        rig = current.target(context)[1]
        fix_layer.tweak(rig, None if _tweaked(rig) == self.which else self.which == "LAYER")
        current.refresh(context)


def _tweaked(rig: bpy.types.Object) -> str | None:
    data = rig.animation_data
    if data and data.use_tweak_mode and (track := actions.track_of(data)):
        return "LAYER" if track.is_fix_layer else "ACTION"
    return None


def draw(layout: bpy.types.UILayout, context: bpy.types.Context, rig: bpy.types.Object) -> None:
    if not (strip := fix_layer.strip_of(rig)):
        return
    column = layout.column(align=True)
    row = column.row(align=True)
    row.prop(strip, "influence", text="Weight", slider=True)
    row.operator("motion_quality.merge_layer")
    row = column.row(align=True)
    for which in ("ACTION", "LAYER"):
        button = row.operator("motion_quality.edit_keys", text=f"Edit {which.title()}", depress=_tweaked(rig) == which)
        button.which = which
    _draw_exports(column.row(align=True), "Export {}")
    text.paragraph(layout, context, "Other exports leave the layer out until it is merged down", "INFO")


def _draw_exports(layout: bpy.types.UILayout, label: str) -> None:
    for suffix in filter(exporters.is_enabled, _FORMATS):
        button = layout.operator(exporters.operator_id(suffix), text=label.format(_FORMATS[suffix]))
        for option, value in exporters.WITH_LAYERS[suffix].items():
            setattr(button, option, value)


def _draw_in_menu(menu: Any, context: bpy.types.Context) -> None:
    if context.scene and any(map(actions.playing_fix_strips, context.scene.objects)):
        _draw_exports(menu.layout, "{} with Fix Layers")


def register(cleanup: ExitStack) -> None:
    registration.append(cleanup, bpy.types.TOPBAR_MT_file_export, _draw_in_menu)
