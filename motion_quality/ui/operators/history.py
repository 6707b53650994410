"""The operators on applied fixes: Before and After, strength, and reverting."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty

from ...blender.animation import actions
from ...blender.keys import fix_layer, journal, outside
from ...blender.keys.journal_format import Entry
from ...blender.keys.replay import CannotFollowError
from ...core.data.errors import InputError
from ..state import applied, current, running, workspace
from ..state.applied import entries as entries
from . import navigate
from .common import unless
from .editing import Editing


def shows_before(rig: bpy.types.Object) -> bool:
    return any(journal.shows_before(track.action) for track in applied.tracks(rig))


def _fixed_tracks(rig: bpy.types.Object) -> list[actions.Track]:
    tracks = [track for track in applied.tracks(rig) if journal.entries(track)]
    if not tracks:
        reasons = (journal.why_closed(track.action) for track in applied.tracks(rig))
        raise InputError(next(filter(None, reasons), "The action has no fixes"))
    return tracks


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except CannotFollowError as error:
        way_out = "mute the layer" if error.is_on_layer else "use Original as New Action"
        raise InputError(f"{error}, so nothing was changed. Undo that edit, or {way_out}") from error


def _show(context: bpy.types.Context, is_before: bool) -> None:
    rig = current.target(context)[1]
    with _refusing():
        journal.show(rig, _fixed_tracks(rig), is_before)
    current.refresh(context)


def _why_no_fixes(context: bpy.types.Context) -> str | None:
    return running.why_not(context) or (None if entries(current.target(context)[1]) else "The action has no fixes")


class MOTION_QUALITY_OT_show_fixes(Editing):
    bl_idname = "motion_quality.show_fixes"
    bl_label = "Show Before or After"
    bl_description = "Play the keys without the fixes, or with them. Your own edits show in both"
    bl_options = {"UNDO"}

    state: EnumProperty(
        name="State", items=[("BEFORE", "Before", "Without the fixes"), ("AFTER", "After", "With them")]
    )

    def edit(self, context: bpy.types.Context) -> None:
        _show(context, is_before=self.state == "BEFORE")


class MOTION_QUALITY_OT_before_after(Editing):
    bl_idname = "motion_quality.before_after"
    bl_label = "Switch Before and After"
    bl_description = "Switch between the keys without the fixes and those with them"
    bl_options = {"UNDO"}

    poll = unless(_why_no_fixes)

    def edit(self, context: bpy.types.Context) -> None:
        is_before = not shows_before(current.target(context)[1])
        _show(context, is_before)
        self.report({"INFO"}, "Before the fixes" if is_before else "After the fixes")


class _OnFixes(Editing):
    bl_options = {"UNDO"}

    number: IntProperty(name="Number", description="Of the fix, as listed; 0 for all", min=0, options={"SKIP_SAVE"})
    run: IntProperty(
        name="Run", description="Of the run, as listed; -1 for all", default=-1, min=-1, options={"SKIP_SAVE"}
    )

    def named(self, rig: bpy.types.Object) -> list[Entry]:
        matching = [entry for entry in entries(rig) if self.number in (0, entry.id) and self.run in (-1, entry.run)]
        if not matching and (self.number or self.run >= 0):
            raise InputError(
                f"The action has no fix {self.number}" if self.number else f"The action has no run {self.run}"
            )
        return matching


def revert(rig: bpy.types.Object, numbers: set[int]) -> None:
    """Raises InputError, and then has changed nothing."""
    with _refusing():
        journal.revert(rig, _fixed_tracks(rig), numbers)


class MOTION_QUALITY_OT_revert(_OnFixes):
    bl_idname = "motion_quality.revert"
    bl_label = "Revert Fix"

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        which = "this fix" if properties.number else "the fixes of this run" if properties.run >= 0 else "every fix"
        return f"Take back {which}, and keep your own edits"

    def edit(self, context: bpy.types.Context) -> None:
        rig = current.target(context)[1]
        revert(rig, {entry.id for entry in self.named(rig)})
        for owner in (rig, *outside.owners(rig)):
            if (layer := actions.track_of(fix_layer.strip_of(owner))) and not journal.entries(layer):
                fix_layer.tidy(owner)
        current.refresh(context)


def why_no_strength(chosen: list[Entry]) -> str | None:
    if any(entry.strength is not None for entry in chosen):
        return None
    return "This fix is all or nothing, so it has no strength"


def set_strength(rig: bpy.types.Object, chosen: list[Entry], strength: float) -> None:
    """Raises InputError, and then has changed nothing."""
    tracks = _fixed_tracks(rig)
    if reason := why_no_strength(chosen):
        raise InputError(reason)
    with _refusing():
        journal.set_strength(rig, tracks, {entry.id for entry in chosen if entry.strength is not None}, strength)


class MOTION_QUALITY_OT_set_strength(_OnFixes):
    bl_idname = "motion_quality.set_strength"
    bl_label = "Set Strength of Fix"
    bl_description = "Change how much of an applied fix plays"

    strength: FloatProperty(name="Strength", default=1.0, min=0.0, max=1.0, subtype="FACTOR", options={"SKIP_SAVE"})

    def edit(self, context: bpy.types.Context) -> None:
        rig = current.target(context)[1]
        set_strength(rig, self.named(rig), self.strength)
        current.refresh(context)


class MOTION_QUALITY_OT_show_fix(_OnFixes):
    bl_idname = "motion_quality.show_fix"
    bl_label = "Show Fix"
    bl_description = "Jump to where a fix changed most, and select a bone that it keyed"

    def edit(self, context: bpy.types.Context) -> None:
        scene, rig = current.target(context)
        if not (first := self.named(rig)[:1]):
            raise InputError("The action has no fixes")
        applied.choose(number=first[0].id)
        # Of a strip's repeats, the one that is nearest to the playhead.
        peaks = (round(place.frame_peak) for place in applied.places(scene, rig, first)[first[0].id])
        frame = min(peaks, key=lambda peak: abs(peak - scene.frame_current), default=scene.frame_current)
        navigate.go(context, frame, applied.control(first[0]), first[0].repair.bone)
        workspace.redraw()


class MOTION_QUALITY_OT_restore_original(Editing):
    bl_idname = "motion_quality.restore_original"
    bl_label = "Original as New Action"
    bl_description = "Make a new action with the keys from before the first fix. The present action stays as it is"
    bl_options = {"UNDO"}

    def edit(self, context: bpy.types.Context) -> None:
        rig = current.target(context)[1]
        if not (tracks := [track for track in _fixed_tracks(rig) if not track.is_fix_layer]):
            raise InputError("The fixes are on a layer, so the action itself is the original")
        names = ", ".join(f"'{journal.restore_original(rig, track).name}'" for track in tracks)
        self.report({"INFO"}, f"The original keys are in {names}")
