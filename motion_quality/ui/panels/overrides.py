"""The Rig & Ground panel's content: what was detected, and the user's own values."""

from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ...blender.storage import stored
from ...core.body import up_and_scale
from ...core.data.report import BodyReport
from .. import text
from ..operators.common import unless
from ..state import results, watch, workspace

MEASURE_LABELS = {"unit": "Unit", "leg_length": "Leg Length", "floor": "Floor"}


def _why_not_editable(context: bpy.types.Context) -> str | None:
    rig = workspace.active_rig(context)
    return "The armature is linked" if rig and rig.library else workspace.why_no_rig(context)


class MOTION_QUALITY_OT_override(bpy.types.Operator):
    bl_idname = "motion_quality.override"
    bl_label = "Override"
    bl_options = {"UNDO", "INTERNAL"}

    part: EnumProperty(items=[(part, part, "") for part in (*stored.MEASURES, *stored.ROLES)])
    action: EnumProperty(items=[(action, action, "") for action in ("SET", "ADD", "RESET")])

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        texts = {"SET": "Set this yourself", "ADD": "Add a bone", "RESET": "Work this out from the motion again"}
        return texts[properties.action]

    poll = unless(_why_not_editable)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        rig, result = workspace.active_rig(context), results.shown(context)
        assert rig
        saved = stored.of(rig)
        detected = getattr(result.report.body, self.part, None) if result and self.action == "SET" else None
        if self.part in stored.MEASURES:
            setattr(saved, f"use_{self.part}", self.action == "SET")
            if detected is not None:
                setattr(saved, self.part, detected)
        elif self.action == "RESET":
            getattr(saved, self.part).clear()
        else:
            for name in detected or [""] * (2 if self.part == "spine" else 1):
                getattr(saved, self.part).add().name = name
        watch.recheck_soon()
        return {"FINISHED"}


class MOTION_QUALITY_OT_reset_limit(bpy.types.Operator):
    bl_idname = "motion_quality.reset_limit"
    bl_label = "Reset Limit"
    bl_description = "Let the profile set this limit again"
    bl_options = {"UNDO", "INTERNAL"}

    check: StringProperty()

    def execute(self, context: bpy.types.Context) -> set[Any]:
        assert context.scene
        stored.of(context.scene).property_unset(f"limit_{self.check}")
        watch.recheck_soon()
        return {"FINISHED"}


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    rig, result = workspace.active_rig(context), results.shown(context)
    assert rig
    saved, body = stored.of(rig), result.report.body if result else None
    up = _labelled(layout, "Up Axis").row(align=True)
    if body and saved.up == "AUTO":
        up = up.split(factor=0.2)
        up.label(text=body.up)
    up.prop(saved, "up", text="")
    ground = _labelled(layout, "Ground").column(align=True)
    ground.prop(saved, "ground", text="")
    if saved.ground in ("OBJECT", "COLLECTION"):
        ground.prop(saved, f"ground_{saved.ground.lower()}", text="")
    elif body and saved.ground == "AUTO":
        ground.label(text=", ".join(body.ground) or "No mesh found", translate=False)
    _labelled(layout, "Props").prop(saved, "props", text="")
    _labelled(layout, "Loop").prop(saved, "loop", text="")
    if body and body.feet:
        _labelled(layout, "Soles").label(text="From the mesh" if body.is_skinned else "From the bones")
    for part, label in MEASURE_LABELS.items():
        row, is_set = _labelled(layout, label).row(align=True), getattr(saved, f"use_{part}")
        if is_set:
            row.prop(saved, part, text="")
        else:
            row.label(text=_detected_measure(body, part))
        _button(row, part, "RESET" if is_set else "SET")
    for part, label in stored.ROLES.items():
        row = _labelled(layout, label).row(align=True)
        names, buttons, chosen = row.column(align=True), row.column(align=True), getattr(saved, part)
        for item in chosen:
            names.prop_search(item, "name", rig.data, "bones", text="")
        for name in () if chosen else (getattr(body, part) or ["None found"]) if body else ["Automatic"]:
            names.label(text=name, translate=False)
        _button(buttons, part, "RESET" if chosen else "SET")
        if chosen and part != "spine":
            _button(buttons, part, "ADD")
    if body and body.ground_speed:
        text.paragraph(layout, context, f"In place, at a ground speed of {body.ground_speed:.2f} m/s")


def _detected_measure(body: BodyReport | None, part: str) -> str:
    if body is None or (value := getattr(body, part)) is None:
        return "None found" if body else "Automatic"
    return up_and_scale.unit_name(value) if part == "unit" else f"{value * body.unit * 100:.1f} cm"


def _labelled(layout: bpy.types.UILayout, label: str) -> bpy.types.UILayout:
    split = layout.split(factor=0.35)
    left = split.row()
    left.alignment = "RIGHT"
    left.label(text=label)
    return split


def _button(layout: bpy.types.UILayout, part: str, action: str) -> None:
    icon: Any = {"SET": "GREASEPENCIL", "ADD": "ADD", "RESET": "LOOP_BACK"}[action]
    button = layout.operator(MOTION_QUALITY_OT_override.bl_idname, text="", icon=icon)
    button.part, button.action = part, action
