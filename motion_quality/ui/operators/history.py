"""The fixes that an action carries: their list, Before and After, and reverting."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty

from ...blender.animation import actions
from ...blender.keys import fix_layer, journal
from ...blender.keys.replay import CannotFollowError
from ...core.data.errors import InputError
from ...formats.reports.report_text import WHOLE_BODY, frame_range
from .. import text
from ..state import current, options
from . import fixing
from .editing import Editing

PAGE_ROWS = 6  # Fix All on a markerless take leaves hundreds


def entries(rig: bpy.types.Object) -> list[journal.Entry]:
    """The rig's fixes, the newest first. A fix that changed several actions is listed once."""
    every = {entry.id: entry for track in actions.playing_tracks(rig) for entry in journal.entries(track)}
    return [every[number] for number in sorted(every, reverse=True)]


def shows_before(rig: bpy.types.Object) -> bool:
    return any(journal.shows_before(track.action) for track in actions.playing_tracks(rig))


def _fixed_tracks(rig: bpy.types.Object) -> list[actions.Track]:
    tracks = [track for track in dict.fromkeys(actions.playing_tracks(rig)) if journal.entries(track)]
    if not tracks:
        reasons = (journal.why_closed(track.action) for track in actions.playing_tracks(rig))
        raise InputError(next(filter(None, reasons), "The action has no fixes"))
    return tracks


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except CannotFollowError as error:
        raise InputError(f"{error}, so nothing was changed. Undo that edit, or use Original as New Action") from error


class MOTION_QUALITY_OT_show_fixes(Editing):
    bl_idname = "motion_quality.show_fixes"
    bl_label = "Show Before or After"
    bl_description = "Play the keys without the fixes, or with them. Your own edits show in both"
    bl_options = {"UNDO"}

    state: EnumProperty(
        name="State", items=[("BEFORE", "Before", "Without the fixes"), ("AFTER", "After", "With them")]
    )

    def edit(self, context: bpy.types.Context) -> None:
        rig = current.target(context)[1]
        with _refusing():
            journal.show(rig, _fixed_tracks(rig), is_before=self.state == "BEFORE")
        current.refresh(context)


class MOTION_QUALITY_OT_revert(Editing):
    bl_idname = "motion_quality.revert"
    bl_label = "Revert Fix"
    bl_options = {"UNDO"}

    number: IntProperty(name="Number", description="Of the fix, as listed; 0 for all", min=0, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        return f"Take back {'this fix' if properties.number else 'every fix'}, and keep your own edits"

    def edit(self, context: bpy.types.Context) -> None:
        rig = current.target(context)[1]
        if self.number and self.number not in (entry.id for entry in entries(rig)):
            raise InputError(f"The action has no fix {self.number}")
        with _refusing():
            journal.revert(rig, _fixed_tracks(rig), self.number or None)
        if (layer := actions.track_of(fix_layer.strip_of(rig))) and not journal.entries(layer):
            fix_layer.tidy(rig)
        current.refresh(context)


class MOTION_QUALITY_OT_restore_original(Editing):
    bl_idname = "motion_quality.restore_original"
    bl_label = "Original as New Action"
    bl_description = "Make a new action with the keys from before the first fix. The present action stays as it is"
    bl_options = {"UNDO"}

    def edit(self, context: bpy.types.Context) -> None:
        rig = current.target(context)[1]
        names = ", ".join(f"'{journal.restore_original(rig, track).name}'" for track in _fixed_tracks(rig))
        self.report({"INFO"}, f"The original keys are in {names}")


CLASSES = (MOTION_QUALITY_OT_show_fixes, MOTION_QUALITY_OT_revert, MOTION_QUALITY_OT_restore_original)


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    if not (listed := entries(current.target(context)[1])):
        text.paragraph(layout, context, "Fixes are listed here, and saved with the action")
        return
    for entry in listed[options.page(layout, context, "fixes_page", len(listed), PAGE_ROWS)]:
        box = layout.box().column(align=True)
        row = box.row()
        row.label(
            text=f"{entry.id}. {entry.repair.bone or WHOLE_BODY}, {frame_range(entry.repair, 0)}", translate=False
        )
        row.operator("motion_quality.revert", text="", icon="LOOP_BACK", emboss=False).number = entry.id
        text.paragraph(box, context, fixing.described(entry.repair))
    layout.operator("motion_quality.revert", text="Revert All", icon="LOOP_BACK")
    layout.operator("motion_quality.restore_original", icon="DUPLICATE")
