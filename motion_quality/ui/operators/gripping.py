"""The Grips panel, and the operators that edit grips and restore contacts."""

from __future__ import annotations

from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ...blender.storage import stored_grips
from ...core.config.settings import unknown_name
from ...core.data.errors import InputError
from ...core.data.report import Grip, Repair
from ...core.fixes import pin_grip, restore_contacts
from ...core.repair.fix_all import Scope, fix_all
from ...core.repair.session import Session
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ...core.touch import hands
from ...formats.reports.report_text import frame_range
from .. import text
from ..state import current, options, results
from . import marks
from .common import HIDDEN
from .editing import Editing, Ranged
from .fixing import Fixing

MOST_LISTED = 8  # grips, those nearest to the playhead
_EDITS = {
    "ADD": ("Add", "Let the selected hand hold the chosen object, or else the other hand, for the preview range"),
    "REMOVE": ("Remove", "Remove the selected hand's grip at the playhead"),
    "START": ("Start Here", "Let the selected hand's nearest grip start at the playhead"),
    "END": ("End Here", "Let the selected hand's nearest grip end at the playhead"),
}


class MOTION_QUALITY_OT_edit_grip(Editing, Ranged):
    bl_idname = "motion_quality.edit_grip"
    bl_label = "Edit Grip"

    action: EnumProperty(items=[(name, *texts) for name, texts in _EDITS.items()], options={"HIDDEN"})
    hand: StringProperty(description="The hand's bone; the selected one if empty", **HIDDEN)
    prop: StringProperty(
        name="Holds", description="Object that is held; the other hand if empty", options={"SKIP_SAVE"}
    )
    prop_bone: StringProperty(name="Bone", description="Bone of that object", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        return _EDITS[properties.action][1]

    def draw(self, context: bpy.types.Context) -> None:
        assert self.layout
        self.layout.use_property_split = True
        if self.action == "ADD":
            _draw_held(self.layout, context, self)
            self.layout.prop(self, "frame_start")
            self.layout.prop(self, "frame_end")

    def edit(self, context: bpy.types.Context) -> None:
        (scene, rig), analysis = current.target(context), current.analysis(context)
        hand = self.hand or _selected_hand(context, analysis.subject)
        if self.action == "ADD":
            if not current.chosen_frames(scene) and not self.properties.is_property_set("frame_start"):
                raise InputError("Set the preview range to the frames of the grip")
            if self.prop and self.prop not in scene.objects:
                raise unknown_name("object", self.prop, scene.objects.keys())
            held = scene.objects.get(self.prop), self.prop_bone
            stored_grips.mark(rig, analysis.subject, hand, self.frames(context), held)
        else:
            report = (current.result(context) or current.publish(context, analysis)).report
            now = scene.frame_current_final
            grips = (
                grip for grip in report.grips if grip.bone == hand or (grip.other, grip.other_bone) == (hand, None)
            )
            grip = min(grips, key=lambda grip: _distance(grip, now), default=None)
            if not grip or (self.action == "REMOVE" and _distance(grip, now) > 0):
                raise InputError(f"'{hand}' has no grip at frame {now:g}")
            step = report.fps / report.sample_rate
            is_held, start, end = marks.trimmed("grip", self.action, (grip.frame_start, grip.frame_end), now, step)
            stored_grips.add(rig, analysis.subject, is_held, grip.bone, (grip.other, grip.other_bone), (start, end))
        current.publish(context, current.analysis(context))  # which samples what the hand holds now


def _selected_hand(context: bpy.types.Context, subject: Subject) -> str:
    names, now = subject.clip.skeleton.names, current.target(context)[0].frame_current_final
    chosen, arms = current.selected_bones(context, subject, (now, now)), hands.arms_of(subject)
    selected = [arm for arm in arms if chosen.intersection(names[bone] for bone in arm.bones)]
    if len(selected) != 1:
        raise InputError("Select one hand in Pose Mode" if arms else "No hands were found")
    return names[selected[0].end_bone]


def _distance(grip: Grip, frame: float) -> float:
    return max(grip.frame_start - frame, frame - grip.frame_end)


class MOTION_QUALITY_OT_restore_contacts(Fixing):
    bl_idname = "motion_quality.restore_contacts"
    bl_label = "Restore Contacts"
    bl_description = (
        "Take the contacts and touches that the active character has lost from the last comparison's reference"
    )

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        result = current.result(context)
        if not result or not result.compared:
            raise InputError("Compare the character with its reference first")
        if not (expected := result.compared.expected):
            raise InputError("The comparison found no lost contact on this character")

        def work(session: Session) -> Steps[list[Repair]]:
            session.expect(expected)
            return fix_all(session, Scope(checks=restore_contacts.FIX.checks), self.tuning)

        return (yield from self.carry_out(context, work))


def _draw_held(layout: bpy.types.UILayout, context: bpy.types.Context, owner: Any) -> dict[str, str]:
    """Draws the fields for what is held, and returns their values."""
    assert context.scene
    layout.prop_search(owner, "prop", context.scene, "objects", text="Holds")
    held = context.scene.objects.get(owner.prop)
    if held and held.pose:
        layout.prop_search(owner, "prop_bone", held.pose, "bones", text="Bone")
    return {"prop": owner.prop, "prop_bone": owner.prop_bone if held and held.pose else ""}


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    held = _draw_held(layout.column(align=True), context, options.of(context))
    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for action, (label, _) in _EDITS.items():
        button = grid.operator("motion_quality.edit_grip", text=label)
        button.action, button.prop, button.prop_bone = action, held["prop"], held["prop_bone"]
    if not (result := results.shown(context)):
        return
    now, every = current.target(context)[0].frame_current_final, result.report.grips
    nearest, column = sorted(every, key=lambda grip: _distance(grip, now))[:MOST_LISTED], layout.column(align=True)
    column.active = not result.is_stale
    for grip in (grip for grip in every if grip in nearest):
        row, other = column.row(), " ".join(filter(None, [grip.other, grip.other_bone]))
        row.label(text=f"{grip.bone.rpartition(':')[2]} on {other}, {frame_range(grip)}", translate=False)
        button = row.operator("motion_quality.fix_range", text="", icon="PINNED")
        button.fix, button.bone = pin_grip.FIX.id, grip.bone
        button.frame_start, button.frame_end = grip.frame_start, grip.frame_end
    if len(every) > len(nearest):
        text.paragraph(layout, context, f"The {len(nearest)} of {len(every)} grips that are nearest to the playhead")
    elif not every:
        text.paragraph(layout, context, "No grips were found")
