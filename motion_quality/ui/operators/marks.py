"""The artist's last word: ignored findings, and contacts as they really are."""

from dataclasses import replace
from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty

from ...blender.animation import actions
from ...blender.storage import stored_marks
from ...core.analysis.run import Analysis
from ...core.config.settings import FOOTINGS, unknown_name
from ...core.data.annotations import Mark, MarkKind
from ...core.data.errors import InputError
from ...core.data.report import ClipReport
from ...core.subject import Subject
from ...formats.reports.report_text import WHOLE_BODY, frame_range
from .. import text
from ..state import current, options
from . import editing, project, prompt
from .editing import Editing, Ranged

PAGE_ROWS = 10
_EDITS = {
    "ADD": ("Add", "Plant the selected foot for the preview range"),
    "REMOVE": ("Remove", "Remove the selected foot's contact at the playhead"),
    "START": ("Start Here", "Let the selected foot's nearest contact start at the playhead"),
    "END": ("End Here", "Let the selected foot's nearest contact end at the playhead"),
}
ANSWERS = {
    "floor": ("On the Floor", "The body should stand on a still, flat floor. Judge and fix it against that"),
    "air": ("In the Air", "The body flies, falls, swims or hangs. Do not judge its height or its feet"),
    "stairs": ("On Stairs", "The feet stand on steps that are not in the file"),
    "carried": ("Carried", "The body sits or rides on something that is not in the file. Do not judge its feet"),
    "in_place": ("In Place", "A game moves or turns the body, so its planted feet may move together"),
}


class MOTION_QUALITY_OT_ignore(Editing):
    bl_idname = "motion_quality.ignore"
    bl_label = "Ignore Finding"
    bl_description = "Mark the finding as intended. Fixes and headless runs then leave it alone"
    bl_options = {"UNDO"}

    index: IntProperty(
        description="The finding's place in the report; -1 for the selected one",
        default=-1,
        min=-1,
        options={"SKIP_SAVE"},
    )

    reason: StringProperty(
        name="Reason",
        description="Why it is meant; the reports give it",
        maxlen=prompt.MOST_CHARACTERS,
        options={"SKIP_SAVE"},
    )

    def edit(self, context: bpy.types.Context) -> None:
        finding = editing.finding_at(context, self.index)
        same = {name: getattr(finding, name) for name in ("bone", "frame_start", "frame_end", "check", "value")}
        with current.remarking(context) as clip:
            mark = Mark(kind="ignore", reason=self.reason.strip() or None, **same)
            stored_marks.add(current.target(context)[1], clip.frames, mark)


class MOTION_QUALITY_OT_set_footing(Editing):
    bl_idname = "motion_quality.set_footing"
    bl_label = "Set Footing"
    bl_description = "Say what bears the body. The answer is saved with the action"
    bl_options = {"UNDO"}

    footing: EnumProperty(name="Footing", items=[(name, *texts) for name, texts in ANSWERS.items()])

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        return ANSWERS[properties.footing][1]

    def edit(self, context: bpy.types.Context) -> None:
        rig = current.target(context)[1]
        if len({track.action for track in actions.source_tracks(rig)}) > 1:
            raise InputError("Several actions play here. Play one alone to set its footing, or ignore the finding")
        with current.remarking(context) as clip:
            stored_marks.remove(*(saved for saved in stored_marks.saved(rig) if saved.mark.kind in FOOTINGS))
            start, end = clip.frames[[0, -1]].tolist()
            stored_marks.add(rig, clip.frames, Mark(kind=self.footing, bone=None, frame_start=start, frame_end=end))


class MOTION_QUALITY_OT_edit_contact(Editing, Ranged):
    bl_idname = "motion_quality.edit_contact"
    bl_label = "Edit Contact"

    action: EnumProperty(items=[(name, *texts) for name, texts in _EDITS.items()], options={"HIDDEN"})
    foot: StringProperty(description="The foot's bone; the selected one if empty", options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        return _EDITS[properties.action][1]

    def draw(self, _context: bpy.types.Context) -> None:
        assert self.layout
        self.layout.use_property_split = True
        for name in ("frame_start", "frame_end") if self.action == "ADD" else ():
            self.layout.prop(self, name)

    def edit(self, context: bpy.types.Context) -> None:
        scene, rig = current.target(context)
        with current.remarking(context) as clip:
            analysis = Analysis(clip, replace(project.settings(scene, rig), only=()))
            report, foot = analysis.report(), self._foot(context, analysis.subject)
            kind, start, end = self._change(context, report, foot)
            stored_marks.add(rig, clip.frames, Mark(kind=kind, bone=foot, frame_start=start, frame_end=end))

    def _foot(self, context: bpy.types.Context, subject: Subject) -> str:
        names, now = subject.clip.skeleton.names, current.target(context)[0].frame_current_final
        legs = {names[leg.foot]: leg.limb.bones for leg in subject.body.legs}
        if self.foot and self.foot not in legs:
            raise unknown_name("foot", self.foot, list(legs))
        chosen = {self.foot} if self.foot else current.selected_bones(context, subject, (now, now))
        selected = [foot for foot, chain in legs.items() if chosen.intersection(names[bone] for bone in chain)]
        if len(selected) != 1:
            raise InputError("Select one foot in Pose Mode")
        return selected[0]

    def _change(self, context: bpy.types.Context, report: ClipReport, foot: str) -> tuple[MarkKind, float, float]:
        scene = current.target(context)[0]
        if self.action == "ADD":
            if not current.chosen_frames(scene) and not self.properties.is_property_set("frame_start"):
                raise InputError("Set the preview range to the frames of the contact")
            return "planted", *self.frames(context)
        now, step = scene.frame_current_final, report.fps / report.sample_rate
        contacts = ((contact.frame_start, contact.frame_end) for contact in report.contacts if contact.bone == foot)
        start, end = min(contacts, key=lambda span: max(span[0] - now, now - span[1]), default=(1, 0))
        if start > end or (self.action == "REMOVE" and not start <= now <= end):
            raise InputError(f"'{foot}' has no contact at frame {now:g}")
        is_planted, start, end = trimmed("contact", self.action, (start, end), now, step)
        return "planted" if is_planted else "lifted", start, end


def trimmed(what: str, action: str, frames: tuple[float, float], now: float, step: float) -> tuple[bool, float, float]:
    """Whether frames are added to a contact or a grip, and which, to REMOVE it or to let it START or END now."""
    start, end = frames
    if action == "REMOVE":
        return False, start, end
    if now == (start if action == "START" else end):
        raise InputError(f"The {what} {action.lower()}s at frame {now:g} already")
    if action == "START":
        return (True, now, start) if now < start else (False, start, min(now - step, end))
    return (True, end, now) if now > end else (False, max(now + step, start), end)


class MOTION_QUALITY_OT_remove_mark(Editing):
    bl_idname = "motion_quality.remove_mark"
    bl_label = "Remove Mark"
    bl_description = "Remove this mark, so that the analysis judges these frames again"
    bl_options = {"UNDO"}

    index: IntProperty(description="The mark's place in the list", min=0)

    def edit(self, context: bpy.types.Context) -> None:
        listed = list(stored_marks.saved(current.target(context)[1]))
        if self.index >= len(listed):
            raise InputError(f"There is no mark {self.index}; the action has {len(listed)}")
        with current.remarking(context):
            stored_marks.remove(listed[self.index])


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    layout.prop(options.of(context), "show_contacts", text="Show Contacts")
    layout.operator_menu_enum("motion_quality.set_footing", "footing", text="What Bears the Body")
    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for action, (label, _) in _EDITS.items():
        grid.operator("motion_quality.edit_contact", text=label).action = action
    try:
        saved = enumerate(stored_marks.saved(current.target(context)[1]))
        listed = [(index, entry) for index, entry in saved if entry.mark.kind != "ignore"]  # those are under Review
    except InputError as error:
        text.paragraph(layout, context, str(error), "ERROR")
        return
    column = layout.column(align=True)
    for index, entry in listed[options.page(column, context, "marks_page", len(listed), PAGE_ROWS)]:
        mark, row = entry.mark, column.row()
        label = f"{mark.kind.title()}, {mark.bone or WHOLE_BODY}, {frame_range(mark, 0)}"
        label = ANSWERS[mark.kind][0] if mark.kind in ANSWERS else label
        row.label(text=label, icon="MOD_DYNAMICPAINT", translate=False)
        row.operator("motion_quality.remove_mark", text="", icon="X", emboss=False).index = index
