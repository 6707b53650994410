"""A review: notes of one's own, done marks, and the reasons for ignoring."""

import math
from dataclasses import replace
from typing import Any

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from ...blender.rig import bone_selection
from ...blender.storage import stored_marks, stored_review
from ...core.analysis import review as reviewed
from ...core.config.settings import unknown_name
from ...core.data.annotations import ReviewMark
from ...core.data.errors import InputError
from ...core.data.report import ClipReport, ReviewNote
from ..state import current, results, review, rows, running, workspace
from . import editing, prompt
from .common import HIDDEN, unless
from .editing import Editing
from .prompt import MOST_CHARACTERS, Prompt

DIALOG_PX = 280


class _Reviewing(Editing):
    """An operator that changes the review. It needs findings to show it in, though not current ones."""

    bl_options = {"UNDO"}

    poll = unless(lambda context: running.why_not(context) or results.why_none(context))

    def edit(self, context: bpy.types.Context) -> None:
        rig, result = current.target(context)[1], results.required(context)
        self.change(context, rig, result.report)
        review.refresh(rig)
        workspace.redraw()

    def change(self, context: bpy.types.Context, rig: bpy.types.Object, report: ClipReport) -> None:
        raise NotImplementedError


def _note_with(report: ClipReport, note_id: str) -> ReviewNote:
    if not (note := next((note for note in report.review_notes if note.id == note_id), None)):
        raise InputError(f"The action has no note with the id '{note_id}'")
    return note


def _usual_frames(context: bpy.types.Context) -> tuple[int, int]:
    """The preview range, or else the selected finding's frames if the playhead is there, or else the playhead's."""
    scene, result = current.target(context)[0], results.shown(context)
    now, finding = scene.frame_current, result.finding if result else None
    span = (math.floor(finding.frame_start), math.ceil(finding.frame_end)) if finding else (now, now)
    return current.chosen_frames(scene) or (span if span[0] <= now <= span[1] else (now, now))


class MOTION_QUALITY_OT_note(_Reviewing):
    bl_idname = "motion_quality.note"
    bl_label = "Add Note"

    text: StringProperty(name="Note", maxlen=MOST_CHARACTERS, options={"SKIP_SAVE", "TEXTEDIT_UPDATE"})
    bone: StringProperty(name="Bone", description="Leave it empty for the whole body", options={"SKIP_SAVE"})
    frame_start: IntProperty(name="Start", description="First frame", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", description="Last frame", options={"SKIP_SAVE"})
    id: StringProperty(description="The note to change; a new one if empty", **HIDDEN)

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        if properties.id:
            return "Change the text of this note" if properties.text else "Move this note to another bone or frames"
        return "Write a note on the active bone, for the preview range, the selected finding or the current frame"

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        """Text is asked for on one line, which takes one Enter. A note's bone and frames have a dialog."""
        result, is_moving = results.required(context), bool(self.id and not self.text)
        try:
            self._fill_in(context, result.report)
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if bpy.app.background:
            return self.execute(context)
        if is_moving:
            assert context.window_manager
            return context.window_manager.invoke_props_dialog(
                self, width=DIALOG_PX, title="Move Note", confirm_text="Move"
            )
        place = {name: getattr(self, name) for name in ("id", "bone", "frame_start", "frame_end")}
        frames = (
            f"frame {self.frame_start}"
            if self.frame_start == self.frame_end
            else f"frames {self.frame_start}-{self.frame_end}"
        )
        title = f"Note on {rows.bone_name(self.bone)}, {frames}"
        return prompt.ask(Prompt(title, "note", "text", self.text if self.id else "", place, needs_text=True))

    def draw(self, context: bpy.types.Context) -> None:
        assert self.layout
        self.layout.prop_search(self, "bone", current.target(context)[1].pose, "bones", text="")
        row = self.layout.row(align=True)
        row.prop(self, "frame_start")
        row.prop(self, "frame_end")

    def _fill_in(self, context: bpy.types.Context, report: ClipReport) -> dict[str, object]:
        """Gives what was not set the note's own value, or else that of the selection and the playhead.

        Returns those values.
        """
        rig, active = current.target(context)[1], context.active_pose_bone
        if self.id:
            note = _note_with(report, self.id)
            usual = note.text, note.bone or "", math.floor(note.frame_start), math.ceil(note.frame_end)
        else:
            bone = active.name if active and active.name in bone_selection.selected(rig) else ""
            usual = "", bone, *_usual_frames(context)
        values: dict[str, object] = dict(zip(("text", "bone", "frame_start", "frame_end"), usual, strict=True))
        for name, value in values.items():
            if not self.properties.is_property_set(name):
                setattr(self, name, value)
        return values

    def change(self, context: bpy.types.Context, rig: bpy.types.Object, report: ClipReport) -> None:
        assert rig.pose
        before = self._fill_in(context, report)
        if not (words := self.text.strip()):
            raise InputError("The note has no text")
        if self.bone and self.bone != before["bone"] and self.bone not in rig.pose.bones:
            raise unknown_name("bone", self.bone, [bone.name for bone in rig.pose.bones])
        old = stored_review.with_id(rig, self.id)
        if old and (self.frame_start, self.frame_end) == (before["frame_start"], before["frame_end"]):
            for part in old:
                stored_review.RECORD.change(part, text=words, bone=self.bone or None)
            return
        start, end = sorted((self.frame_start, self.frame_end))
        mark = (
            old[0].mark
            if old
            else ReviewMark(id=stored_review.new_id(), kind="note", bone=None, frame_start=0, frame_end=0)
        )
        stored_review.add(
            rig, report, replace(mark, bone=self.bone or None, frame_start=start, frame_end=end, text=words)
        )
        stored_review.RECORD.remove(*old)


class MOTION_QUALITY_OT_remove_note(_Reviewing):
    bl_idname = "motion_quality.remove_note"
    bl_label = "Remove Note"
    bl_description = "Remove this note"

    id: StringProperty(description="The note's id, as in the report", **HIDDEN)

    def change(self, _context: bpy.types.Context, rig: bpy.types.Object, report: ClipReport) -> None:
        stored_review.RECORD.remove(*stored_review.with_id(rig, _note_with(report, self.id).id))


class MOTION_QUALITY_OT_mark_done(_Reviewing):
    bl_idname = "motion_quality.mark_done"
    bl_label = "Mark as Done"

    index: IntProperty(
        description="The finding's place in the report; -1 for the selected one", default=-1, min=-1, **HIDDEN
    )
    id: StringProperty(description="The id of a note, to mark in place of a finding", **HIDDEN)
    done: BoolProperty(name="Done", description="Off to open it again", default=True, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        if not properties.done:
            return "Take the done mark off"
        return "Mark this note as done" if properties.id else "Mark as dealt with. It still counts, but Next skips it"

    def change(self, context: bpy.types.Context, rig: bpy.types.Object, report: ClipReport) -> None:
        if self.id:
            for part in stored_review.with_id(rig, _note_with(report, self.id).id):
                stored_review.RECORD.change(part, done=self.done)
            return
        finding = editing.finding_at(context, self.index)
        marks = reviewed.done_marks(report, finding, stored_review.in_scene(rig, None, report))
        if not self.done:
            stored_review.RECORD.remove(*stored_review.with_id(rig, *(mark.id for mark in marks)))
        elif not marks:
            same = {name: getattr(finding, name) for name in ("bone", "frame_start", "frame_end", "check", "value")}
            stored_review.add(rig, report, ReviewMark(id=stored_review.new_id(), kind="done", **same))


class MOTION_QUALITY_OT_set_reason(Editing):
    bl_idname = "motion_quality.set_reason"
    bl_label = "Edit Reason"
    bl_description = "Say why this finding is ignored"
    bl_options = {"UNDO"}

    index: IntProperty(description="The mark's place in the list", min=0, **HIDDEN)
    reason: StringProperty(name="Reason", maxlen=MOST_CHARACTERS, options={"SKIP_SAVE", "TEXTEDIT_UPDATE"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        if bpy.app.background:
            return self.execute(context)
        return prompt.ask(Prompt("Why is it meant?", "set_reason", "reason", self.reason, {"index": self.index}))

    def edit(self, context: bpy.types.Context) -> None:
        listed = list(stored_marks.saved(current.target(context)[1]))
        if self.index >= len(listed) or listed[self.index].mark.kind != "ignore":
            raise InputError(f"The mark {self.index} is no ignored finding")
        ignored = listed[self.index].mark
        with current.remarking(context):
            # A finding across the seam of a repeat was saved in two parts.
            for part in listed:
                if (part.mark.check, part.mark.bone, part.mark.value) == (ignored.check, ignored.bone, ignored.value):
                    stored_marks.change(part, reason=self.reason.strip() or None)
