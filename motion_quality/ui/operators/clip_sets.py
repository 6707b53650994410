"""The operators of the Clips list: play a clip, choose some, fix them, and split a timeline into clips."""

import math
from contextlib import closing
from dataclasses import replace
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from ...blender import fixing_clips, inspection, splitting
from ...blender.animation import actions, playback
from ...blender.animation.actions import Track
from ...blender.cycles import footstep_markers
from ...blender.io import clips
from ...blender.sampling import character
from ...core.config.settings import unknown_name
from ...core.data.errors import InputError
from ...core.data.report import ClipReport
from ...core.repair.options import FixOptions
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ...formats.reports.report_text import counted, repair_tally, tally
from ..state import clip_list, current, results, running, watch, workspace
from ..state.clip_list import Summary
from . import fixing, looping, markers, project
from .common import HIDDEN, reporting, unless
from .stepping import Stepping

PROMPT_FRAMES = 600  # a longer clip is not analyzed on a click, since that would hold up the window


def why_no_clips(context: bpy.types.Context) -> str | None:
    rig = workspace.active_rig(context)
    is_ready = rig and rig.mode != "EDIT" and not running.runs  # it need not play an action now
    return None if is_ready else running.why_not(context)


def play_alone(scene: bpy.types.Scene, rig: bpy.types.Object, track: Track) -> bool:
    """Plays the track over its own frames, with its fix layer if it has one. Returns whether the NLA went off."""
    data: Any = rig.animation_data_create()
    assert rig.pose
    if data.is_property_readonly("action") and not data.use_tweak_mode:
        raise InputError(f"'{rig.name}' is linked from another file; give it a library override")
    data.use_tweak_mode, used_nla = False, data.use_nla
    left = {name for playing in actions.playing_tracks(rig) if playing != track for name in playing.keyed_bones()}
    for bone in (bone for bone in rig.pose.bones if bone.name in left):  # as an analysis of the clip takes them
        bone.matrix_basis = bone.matrix_basis.Identity(4)
    if data.action and not data.action.library and data.action.users == 1:
        data.action.use_fake_user = True  # or saving would drop it
    data.action, data.use_nla = None, True
    if not actions.pushed_strip(rig) or actions.source_tracks(rig) != [track]:
        is_covered = bool(actions.playing_tracks(rig))
        actions.assign(rig, track)
        data.use_nla = used_nla and not is_covered
    start, end = track.action.frame_range[:]
    looping.end()
    scene.use_preview_range = True
    looping.set_preview(scene, math.floor(start), math.ceil(end))
    workspace.go_to(scene, start)
    return used_nla and not data.use_nla


def _show_repairs(context: bpy.types.Context, fixed: ClipReport) -> None:
    """Adds the last run's repairs to the playing clip's findings, so that those that are left say why."""
    if fixed.repairs and (shown := current.result(context)) and shown.report.repairs != fixed.repairs:
        current.publish(context, current.analysis(context), replace(shown.report, repairs=fixed.repairs))


class MOTION_QUALITY_OT_play_clip(bpy.types.Operator):
    bl_idname = "motion_quality.play_clip"
    bl_label = "Play Clip"
    bl_options = {"UNDO"}

    action: StringProperty(name="Action", options={"SKIP_SAVE"})
    uid: IntProperty(description="The action's session UID, since linked actions may share a name", **HIDDEN)

    poll = unless(why_no_clips)

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        summary = next((row.summary for row in clip_list.rows(context) if row.uid == properties.uid), None)
        found = [tally([summary.report]), summary.worst.message if summary.worst else ""] if summary else []
        return ".\n".join(filter(None, [*found, "Play this action alone, and set the preview range to its frames"]))

    @reporting
    def execute(self, context: bpy.types.Context) -> None:
        (scene, rig), rows = current.target(context), clip_list.rows(context)
        named = (row for row in rows if self.action == row.track.action.name or self.uid == row.uid)
        if not (row := next(named, None)):
            raise unknown_name("fitting action", self.action, [row.track.action.name for row in rows])
        if (earlier := results.shown(context)) and earlier.is_stale:  # the edit may have been one of the skin
            character.forget()
        if play_alone(scene, rig, row.track):
            self.report({"INFO"}, "The NLA was switched off, so that the clip plays alone")
        if row.summary and row.seconds * playback.scene_fps(scene) < PROMPT_FRAMES and not current.result(context):
            # An action by itself is analyzed with what was read of the rig's others, which is most of the work.
            take = clips.with_its_layer(rig, None if playback.carried_frames(rig, row.track) else row.track)
            current.publish(context, inspection.analyzed(scene, take, project.settings(scene, rig)))
        if row.summary and not row.is_stale:
            _show_repairs(context, row.summary.report)
        watch.recheck()
        workspace.redraw()
        screen = context.screen
        if clip_list.of(context).plays and not bpy.app.background and screen and not screen.is_animation_playing:
            bpy.ops.screen.animation_play()


class MOTION_QUALITY_OT_choose_clip(bpy.types.Operator):
    bl_idname = "motion_quality.choose_clip"
    bl_label = "Choose Clip"

    action: StringProperty(name="Action", description="Without one, all ticks are cleared", options={"SKIP_SAVE"})
    extend: BoolProperty(description="Also tick the rows up to the nearest ticked one", **HIDDEN)

    poll = unless(workspace.why_no_rig)

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        if properties.action:
            return "Tick the clip for fixing and export, or clear its tick. Shift ticks a range"
        return "Clear all ticks, so that all listed clips are chosen"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        self.extend = event.shift
        return self.execute(context)

    @reporting
    def execute(self, context: bpy.types.Context) -> None:
        rows = clip_list.listed(context)
        names, uids = [row.track.action.name_full for row in rows], [row.uid for row in rows]
        if not self.action:
            clip_list.ticked.clear()
        elif self.action not in names:
            raise unknown_name("listed action", self.action, names)
        elif self.extend and (others := [at for at, row in enumerate(rows) if row.is_ticked]):
            here = names.index(self.action)
            first, last = sorted((here, min(others, key=lambda at: abs(at - here))))
            clip_list.ticked.update(uids[first : last + 1])
        else:
            clip_list.ticked.symmetric_difference_update([uids[names.index(self.action)]])
        workspace.redraw()


class MOTION_QUALITY_OT_fix_clips(Stepping):
    bl_idname = "motion_quality.fix_clips"
    bl_label = "Fix Clips"
    bl_description = "Run Fix All on the ticked clips, or on all that are listed. One undo takes it all back"
    bl_options = {"UNDO"}

    kind: EnumProperty(name="Kind", items=fixing.KIND_ITEMS, options={"SKIP_SAVE"})

    poll = unless(why_no_clips)
    is_stopped = False

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        """Esc keeps the clips that are through. The operator must then finish, or undo would have no step for them."""
        if event.type == "ESC":
            self.is_stopped = True
            return {"RUNNING_MODAL"}
        return super().modal(context, event)

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        (scene, rig), reports = current.target(context), dict[int, ClipReport]()
        if not (tracks := [row.track for row in clip_list.chosen_rows(clip_list.listed(context))]):
            raise InputError("The list has no clip")

        def note(at: int, subject: Subject, report: ClipReport) -> None:
            reports[at] = report
            clip_list.remember(scene, rig, tracks[at], Summary.of(subject, report))

        character.forget()
        takes, stopped = [clips.with_its_layer(rig, track) for track in tracks], ""
        options = FixOptions(checks=None if self.kind == "ALL" else [self.kind])
        try:
            with closing(fixing_clips.fixing(takes, project.ruled(), options, note)) as work:
                for done in work:
                    yield done
                    if self.is_stopped:
                        stopped = f"Canceled with {len(tracks) - len(reports)} more to go. "
                        break
        except InputError as error:
            if not reports:
                raise
            stopped = f"Stopped at '{tracks[min(len(reports), len(tracks) - 1)].action.name}': {error}. "
        if any(repair.status == "applied" for report in reports.values() for repair in report.repairs):
            character.forget()
        if not playback.why_not_animated(rig):
            current.refresh(context)
            for at, report in reports.items():
                if actions.source_tracks(rig) == [tracks[at]]:
                    _show_repairs(context, report)
        repairs = [repair for report in reports.values() for repair in report.repairs]
        outcome = f"{counted(len(reports), 'clip')}: {repair_tally(repairs)}; left: {tally(list(reports.values()))}"
        is_smooth = not stopped and all(repair.status == "applied" for repair in repairs)
        self.report({"INFO" if is_smooth else "WARNING"}, stopped + outcome)
        return {"FINISHED"}


class MOTION_QUALITY_OT_split_clips(Stepping):
    bl_idname = "motion_quality.split_clips"
    bl_label = "Split into Clips"
    bl_description = "Make an action of each clip in the active action, which stays as it is"
    verb = "Splitting"

    at: EnumProperty(
        name="At",
        items=[
            ("AUTO", "Automatic", "At the markers if there are any, and else at the cuts"),
            ("MARKERS", "Markers", "The action's own markers, or else the timeline's. Each starts a clip and names it"),
            ("CUTS", "Cuts", "Wherever the whole body jumps to another pose"),
        ],
        options={"SKIP_SAVE"},
    )

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        scene, rig = current.target(context)
        if not (track := actions.active_track(rig)) or not track.has_keys:
            raise InputError("Assign the action that holds the clips; strips are actions already")
        if actions.playing_fix_strips(rig):
            raise InputError("Merge the fix layer first, or the clips would lack its fixes")
        take = clips.take_of(rig, track.action)[1]
        settings = inspection.settings_for(scene, take, project.ruled())[0]
        subject = Subject(inspection.sampled(scene, take, settings), settings)
        yield 0.5
        named = _markers(scene, track, subject.clip.frames[0], subject.clip.frames[-1])
        by_markers = self.at == "MARKERS" or (self.at == "AUTO" and named)
        parts = splitting.at_markers(subject, track, named) if by_markers else splitting.at_cuts(subject)
        made = list[Track]()
        try:
            for part in parts:
                made.append(splitting.split(track, part))
                yield 0.5 + 0.5 * len(made) / len(parts)
        except BaseException:
            bpy.data.batch_remove([new.action for new in made])
            raise
        clip_list.ticked.clear()
        clip_list.ticked.update(new.action.session_uid for new in made)
        workspace.redraw()
        self.report({"INFO"}, f"Made {counted(len(made), 'action')} at the {'markers' if by_markers else 'cuts'}")
        return {"FINISHED"}


def _markers(scene: bpy.types.Scene, track: Track, first: float, last: float) -> list[splitting.Marker]:
    """The action's markers, or else the scene's. Those of findings, footsteps and cameras start no clip."""
    for candidates in (track.action.pose_markers, scene.timeline_markers):
        named = (
            m for m in candidates if not m.name.startswith(footstep_markers.PREFIX) and m not in markers.ours(scene)
        )
        if inside := [(m.name, float(m.frame)) for m in named if first - 1 <= m.frame <= last + 1 and not m.camera]:
            return inside
    return []
