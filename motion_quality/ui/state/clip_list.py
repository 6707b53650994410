"""The Clips list: a row for each action that fits the active rig, and what was last found in it."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.props import BoolProperty, EnumProperty, IntProperty, PointerProperty, StringProperty

from ...blender import registration
from ...blender.animation import actions, playback
from ...blender.animation.actions import Track
from ...blender.storage import stored
from ...core.audit.excerpts import badness
from ...core.checks import CHECKS, label_of
from ...core.config.settings import overlaid
from ...core.cycles import editing
from ...core.data.errors import InputError
from ...core.data.report import ClipReport, Finding, has_crash
from ...core.math.arrays import flat, length
from ...core.measures import seam
from ...core.subject import Subject
from ...formats.reports import report_text
from ...formats.reports.report_text import SEVERITY_NOUNS, skipped_contact_checks
from ..operators import project
from . import results, watch, workspace

KEPT_SUMMARIES = 4  # of one action, so that undo finds the one that fits again
LONGEST_CYCLE_S = 20.0  # a longer take is not searched whole for its gait and its seam again after each edit
LEAST_TRAVEL_CM = 40.0  # less than a step is a sway or a lunge, and no speed


@dataclass(frozen=True)
class Summary:
    """What an analysis says of a clip as a whole."""

    report: ClipReport
    is_loop: bool = False
    speed: float = 0.0  # m/s over the ground, from its first frame to its last

    @classmethod
    def of(cls, subject: Subject, report: ClipReport) -> Summary:
        if not report.body or len(subject.motion) < seam.FEWEST_SAMPLES:
            return cls(report)
        hips = subject.motion.positions[:, subject.body.tree.members[0]]
        seconds = (len(hips) - 1) / subject.motion.rate
        is_short = seconds <= LONGEST_CYCLE_S
        in_place = subject.ground.velocity * seconds if is_short and subject.body.legs else 0
        travel = float(length(flat(hips[-1] - hips[0]) - in_place))
        is_closed = subject.cached(seam.find).is_closed if is_short else subject.cycle
        is_loop = bool(subject.clip.looping or is_closed) and subject.settings.loop is not False
        return cls(report, is_loop, editing.meters(subject, travel) / seconds if travel > LEAST_TRAVEL_CM else 0.0)

    @property
    def worst(self) -> Finding | None:
        """Notes count only if they are about the set, since most clips have some other."""
        return max(filter(_is_listed, self.report.findings), key=badness, default=None)

    @property
    def is_whole(self) -> bool:
        return not has_crash(self.report) and not skipped_contact_checks(self.report)


def _is_listed(finding: Finding) -> bool:
    return finding.severity != "info" or (finding.check in CHECKS and CHECKS[finding.check].group == "Clips")


@dataclass(frozen=True)
class Row:
    """It holds Blender's data, so it must not outlive a redraw or an operator."""

    track: Track
    name: str  # without what an importer adds to all names
    seconds: float
    summary: Summary | None
    is_stale: bool

    @property
    def uid(self) -> int:
        return self.track.action.session_uid

    @property
    def is_ticked(self) -> bool:
        return self.uid in ticked

    @property
    def verdict(self) -> str:
        if not self.summary:
            return "Not analyzed"
        if self.is_stale:
            return "Out of date"
        if worst := self.summary.worst:
            return label_of(worst.check)
        if not self.summary.is_whole:
            return "Partly checked"
        return "Only notes" if report_text.listed(self.summary.report) else "Clean"

    @property
    def words(self) -> str:
        """What the filter looks in."""
        findings = filter(_is_listed, self.summary.report.findings if self.summary else ())
        found = (f"{SEVERITY_NOUNS[finding.severity]}s {label_of(finding.check)}" for finding in findings)
        kind = "loops" if self.summary and self.summary.is_loop else ""
        return " ".join([self.name, self.verdict, *found, kind]).lower()


_ORDERS: dict[str, Callable[[Row], Any]] = {  # the greatest comes first
    "WORST": lambda row: badness(row.summary.worst) if row.summary and row.summary.worst else (-1, 0),
    "LENGTH": lambda row: row.seconds,
    "SPEED": lambda row: row.summary.speed if row.summary else 0,
}

_summaries: dict[results.Key, dict[Hashable, Summary]] = {}  # by the stamp of the action; the last is the newest
_fits: dict[tuple[int, int], tuple[Hashable, int | None]] = {}  # by rig and action: its shape, and the slot's handle
_key_sums: dict[int, int] = {}  # by action
_clicked: list[int] = []  # a setter may not run operators, so it leaves the action for the update
ticked: set[int] = set()  # the actions' session UIDs


def tracks(rig: bpy.types.Object) -> list[Track]:
    """The actions that fit the rig. Reading all their curves on each redraw would take too long."""
    assert rig.pose
    found, bones, playing = [], hash(tuple(rig.pose.bones.keys())), actions.active_track(rig)
    elsewhere = {other.animation_data.action for other in bpy.data.objects if other.pose and other.animation_data}
    for action in bpy.data.actions:
        key = rig.session_uid, action.session_uid
        shape = bones, *(len(track.curve_collection or ()) for track in actions.tracks_of(action))
        if playing and playing.action == action:
            shape = (*shape, playing.slot_handle)
        if key not in _fits or _fits[key][0] != shape:
            fitting = actions.fitting_track(rig, action)
            _fits[key] = shape, fitting.slot_handle if fitting else None
        track = None if (handle := _fits[key][1]) is None else actions.track_by_handle(action, handle)
        if track and not (action in elsewhere and actions.is_for_another_rig(rig, track)):
            found.append(track)
    return found


def _scene_stamp(scene: bpy.types.Scene, rig: bpy.types.Object) -> Hashable:
    try:
        return playback.scene_fps(scene), repr(overlaid(stored.settings(scene, rig), project.ruled()))
    except InputError:  # the settings file is broken, which the next analysis says
        return None


def _stamp(scene_stamp: Hashable, track: Track) -> Hashable:
    """Changes with the action's keys, fixes and marks, and with the settings. It is cheaper than a fingerprint."""
    action, saved = track.action, stored.of(track.action)
    if action.session_uid not in _key_sums:
        curves = (curve for slot in actions.tracks_of(action) for curve in slot.curves if not curve.mute)
        _key_sums[action.session_uid] = zlib.crc32(b"".join(actions.key_points(curve).tobytes() for curve in curves))
    saved_sum = hash((saved.journal, saved.marks))
    return scene_stamp, _key_sums[action.session_uid], saved_sum, *action.frame_range[:], action.use_cyclic


def remember(scene: bpy.types.Scene, rig: bpy.types.Object, track: Track, summary: Summary) -> None:
    _key_sums.pop(track.action.session_uid, None)
    key, stamp = results.key_of(rig, track), _stamp(_scene_stamp(scene, rig), track)
    earlier = [pair for pair in _summaries.get(key, {}).items() if pair[0] != stamp]
    _summaries[key] = dict([*earlier, (stamp, summary)][-KEPT_SUMMARIES:])


def _shortened(names: list[str], rig: str) -> list[str]:
    """Takes "Armature|" and "_Armature" off the names, if all have it."""
    if len({name[: name.find("|") + 1] for name in names}) == 1:
        names = [name[name.find("|") + 1 :] for name in names]
    suffix = re.compile(rf"_{re.escape(rig)}(?= |$)")  # a new action's name goes on after it, as in "Walk_Rig Loop"
    return [suffix.sub("", name) for name in names] if all(map(suffix.search, names)) else names


def rows(context: bpy.types.Context) -> list[Row]:
    """All rows of the active rig, by name."""
    scene, rig = context.scene, workspace.active_rig(context)
    if not scene or not rig:
        return []
    every, scene_stamp, fps = tracks(rig), _scene_stamp(scene, rig), playback.scene_fps(scene)
    names = _shortened([track.action.name for track in every], rig.name)
    shown, found = results.of(rig), []
    edited = actions.active_track(rig) if shown and shown.is_stale else None
    for track, name in zip(every, names, strict=True):
        known, action = _summaries.get(results.key_of(rig, track), {}), track.action
        fitting = known.get(_stamp(scene_stamp, track)) if known else None
        summary, (start, end) = fitting or next(reversed(known.values()), None), action.frame_range[:]
        is_stale = bool(summary) and (not fitting or track == edited)
        found.append(Row(track, name, (end - start) / fps, summary, is_stale))
    return sorted(found, key=lambda row: row.name.lower())


def listed(context: bpy.types.Context, every: list[Row] | None = None) -> list[Row]:
    """The rows that pass the filter, in the list's order."""
    words, order = of(context).search.lower().split(), _ORDERS.get(of(context).order)
    passing = [row for row in every or rows(context) if all(word in row.words for word in words)]
    return sorted(passing, key=order, reverse=True) if order else passing


def chosen_rows(shown: list[Row]) -> list[Row]:
    """The listed rows that are ticked, or all of them if none is. A row that the filter hides is never chosen."""
    return [row for row in shown if row.is_ticked] or shown


def chosen(context: bpy.types.Context) -> list[bpy.types.Action]:
    return [row.track.action for row in chosen_rows(listed(context))]


def playing_uid(context: bpy.types.Context) -> int | None:
    """Returns the session UID of the active rig's action."""
    rig = workspace.active_rig(context)
    track = actions.active_track(rig) if rig else None
    return track.action.session_uid if track else None


def _playing_index(_options: object) -> int:
    uid = playing_uid(bpy.context)
    return next((at for at, action in enumerate(bpy.data.actions) if action.session_uid == uid), -1)


def _click(_options: object, at: int) -> None:
    _clicked[:] = [at] if 0 <= at < len(bpy.data.actions) else []


def _play_clicked(_options: object, _context: bpy.types.Context) -> None:
    operators: Any = bpy.ops
    if _clicked and operators.motion_quality.play_clip.poll():
        operators.motion_quality.play_clip("EXEC_DEFAULT", True, uid=bpy.data.actions[_clicked.pop()].session_uid)


class MotionQualityClips(bpy.types.PropertyGroup):
    playing: IntProperty(
        name="Clip", description="Play this clip", get=_playing_index, set=_click, update=_play_clicked
    )
    search: StringProperty(
        name="Filter",
        description='List only the clips with these words in their name or findings, such as "walk", "error" or "loop"',
        options={"TEXTEDIT_UPDATE"},
        update=workspace.redraw_on_update,
    )
    order: EnumProperty(
        name="Sort By",
        items=[
            ("NAME", "Name", "Sort by name", "SORTALPHA", 0),
            ("WORST", "Worst Finding", "List the worst clips first", "ERROR", 1),
            ("LENGTH", "Length", "List the longest clips first", "TIME", 2),
            ("SPEED", "Speed", "List the fastest clips first", "FORCE_WIND", 3),
        ],
        update=workspace.redraw_on_update,
    )
    plays: BoolProperty(name="Play on Click", description="Start playback when you click a clip", default=True)


def of(context: bpy.types.Context) -> Any:
    manager: Any = context.window_manager
    return manager.motion_quality_clips


def _follow_panel() -> None:
    """Gives the playing clip's row the findings on show, if nothing else plays with it."""
    scene, rig = bpy.context.scene, workspace.active_rig(bpy.context)
    result, track = results.of(rig), actions.active_track(rig) if rig else None
    if scene and rig and track and result and result.analysis and not result.is_stale:
        newest = next(reversed(_summaries.get(results.key_of(rig), {}).values()), None)
        if actions.source_tracks(rig) == [track] and not (newest and newest.report is result.report):
            remember(scene, rig, track, Summary.of(result.analysis.subject, result.report))


@persistent
def _updated(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if _key_sums and depsgraph.id_type_updated("ACTION"):
        named = [update.id.original for update in depsgraph.updates if isinstance(update.id, bpy.types.Action)]
        for uid in [action.session_uid for action in named if action] or list(_key_sums):
            _key_sums.pop(uid, None)


@persistent
def _undone(*_: object) -> None:
    _key_sums.clear()


@persistent
def forget(*_: object) -> None:
    for known in (_summaries, _fits, _key_sums, ticked):
        known.clear()


def register(cleanup: ExitStack) -> None:
    definition = PointerProperty(type=MotionQualityClips)
    registration.add_property(cleanup, bpy.types.WindowManager, "motion_quality_clips", definition)
    handlers = {"depsgraph_update_post": _updated, "undo_post": _undone, "redo_post": _undone, "load_post": forget}
    for name, handler in handlers.items():
        registration.append(cleanup, getattr(bpy.app.handlers, name), handler)
    registration.append(cleanup, watch.listeners, _follow_panel)
    cleanup.callback(forget)
