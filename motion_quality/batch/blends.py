"""A .blend, or the open scene. It is edited through its rigs, and saved as a copy with the record of its fixes."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import bpy

from ..blender import comparing, fixing_clips, inspection
from ..blender.animation import actions
from ..blender.cycles import converting
from ..blender.io import clips, importers, unplayed
from ..blender.io.clips import Take
from ..blender.keys import journal
from ..blender.sampling import fingerprint, sampler
from ..blender.storage import stored
from ..core.config.selection import Selection
from ..core.config.settings import Settings
from ..core.data.clip import Clip
from ..core.data.errors import InputError, NotAnimatedError
from ..core.data.report import ClipReport
from ..core.repair.options import FixOptions
from ..core.repair.steps import finished
from ..core.subject import Subject
from ..formats.companions import Destination
from . import verifying
from .edits import Change, Edit, changes_of, refused
from .launching import LAUNCHER_VARIABLE
from .verifying import NotAsReportedError

if TYPE_CHECKING:
    from .documents import Finish

CurveName = tuple[str, int, str, int]  # action, slot, data path and index


class BlendFile:
    """What is open in Blender. After a rewrite, the copy may be open instead."""

    def __init__(self, selection: Selection, settings: Settings) -> None:
        self.path = Path(inspection.open_path()).with_suffix(".blend")
        self.needs: Sequence[str] = [*importers.libraries(), *_caches()]
        self._selection, self._settings = selection, settings
        self._curves: dict[CurveName, bytes] | None = None  # the digests from before a fix
        self._fixed: set[CurveName] = set()
        self._stages: dict[bpy.types.Scene, str] = {}
        self._results: dict[int, tuple[str, str | None]] = {}  # the armature and the action of each changed clip

    def subjects(self) -> list[Subject]:
        return [comparing.subject_of(clips.scene_of(take.rig), take, self._settings) for take in self._takes()]

    def check(self, finish: Finish) -> list[ClipReport]:
        return [self._checked(take, finish) for take in self._takes()]

    def edit(self, options: FixOptions) -> list[Edit]:
        takes = self._takes()
        if options.output and _is_from_newer_blender():
            made = ".".join(map(str, tuple(bpy.data.version)[:2]))
            raise InputError(
                f"The file comes from Blender {made}, and Blender {bpy.app.version_string} would drop what it cannot "
                f"read; set {LAUNCHER_VARIABLE} to a Blender that new"
            )
        return [self._converted(take, options) for take in takes] if options.conversion else self._fix(takes, options)

    def write(self, edits: Sequence[Edit], draft: Path, destination: Destination) -> None:
        bpy.data.batch_remove(list(self._stages))
        save_copy(draft, str(destination.path))

    def read_back(self, edits: Sequence[Edit], draft: Path) -> Iterator[tuple[int, Clip]]:
        if self._curves is None:
            return
        was_blocked = bpy.app.autoexec_fail
        importers.load(draft, self._selection.run_scripts)
        unplayed.stage_instances()
        verifying.require_curves(_curve_digests(self._curves), self._curves, self._fixed)
        for at, change in changes_of(edits).items():
            if bpy.app.autoexec_fail == was_blocked:
                yield at, _sampled(_take_named(*self._results[at]))
            else:  # an open scene may have run scripts, which the copy is opened without, so its poses prove nothing
                yield at, change.after

    def recover(self, edits: Sequence[Edit], error: NotAsReportedError) -> list[Edit]:
        raise error

    def _takes(self) -> list[Take]:
        """Lists the selected clips, with notes on what a reader of the report would not assume."""
        selection, self._stages = self._selection, unplayed.stage_instances()
        rigs = unplayed.rigs_in_scenes(selection.armature)
        takes_all = selection.all_actions or selection.action is not None
        unplayed.require_linked_data(rigs)
        try:
            takes = clips.scene_takes(selection)
        except NotAnimatedError as error:
            left_out = unplayed.actions_left_out(rigs, [])
            raise NotAnimatedError(f"{error}. {left_out}" if left_out else str(error)) from error
        for at, take in enumerate(takes):
            if instance := self._stages.get(clips.scene_of(take.rig)):
                note = f"It plays in the collection instance '{instance}', and was checked within that collection alone"
                takes[at] = replace(take, notes=(*take.notes, note))
        if not takes_all and (left_out := unplayed.actions_left_out(rigs, takes)):
            takes[0] = replace(takes[0], notes=(*takes[0].notes, left_out))
        return takes

    def _checked(self, take: Take, finish: Finish | None = None) -> ClipReport:
        return inspection.check_take(*fixing_clips.as_it_is_now(take), self._settings, finish)

    def _converted(self, take: Take, options: FixOptions) -> Edit:
        assert options.conversion
        try:
            report = converting.convert_take(clips.scene_of(take.rig), take, self._settings, options.conversion)
        except InputError as reason:
            return refused(self._checked(take), reason)
        return Edit(report=report)

    def _fix(self, takes: list[Take], options: FixOptions) -> list[Edit]:
        self._curves, earlier = _curve_digests(), _fixed_curves()
        fixed = dict[int, ClipReport]()
        with stored.readable():
            finished(fixing_clips.fixing(takes, self._settings, options, lambda at, _, new: fixed.update({at: new})))
        reports = list(fixed.values())
        self._fixed = {curve for _, curve in _fixed_curves() - earlier}
        edits = []
        for at, (take, report) in enumerate(zip(takes, reports, strict=True)):
            if _is_changed(report):  # it may have become another action
                self._results[at] = report.armature, report.action if take.track else None
                take = replace(take, track=_take_named(*self._results[at]).track)
            # A later fix of another rig may have moved this one, through a shared action or a constraint.
            if any(_is_changed(later) and later.armature != report.armature for later in reports[at + 1 :]):
                report = replace(self._checked(take), repairs=report.repairs, notes=report.notes)
            change = None
            if options.output and report.body and _is_changed(report):
                clip = _sampled(take)
                change = Change(clip, clip, report.body.leg_length, self._settings)
            edits.append(Edit(change, report))
        return edits


def write_copy(path: Path, draft: Path, destination: Destination) -> None:
    """Writes a .blend unfixed. It keeps its bytes, unless Blender has to rewrite its relative paths."""
    importers.load(path, with_ui=True)
    if any(linked.startswith("//") for linked in bpy.utils.blend_paths(local=True)) and not _is_from_newer_blender():
        save_copy(draft, str(destination.path))
    else:
        shutil.copyfile(path, draft)


def save_copy(draft: Path, target: str) -> None:
    # Saving drops what has no user, and a file can open with such actions.
    for action in bpy.data.actions:
        if not action.users and not action.library:
            action.use_fake_user = True
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(draft), copy=True, relative_remap=True, check_existing=False)
    except RuntimeError as error:
        raise InputError(f"The result cannot be written to {target}: {str(error).strip()}") from error


def _is_from_newer_blender() -> bool:
    return tuple(bpy.data.version)[:2] > tuple(bpy.app.version)[:2]


def _caches() -> list[str]:
    """Returns the Alembic and USD files that move objects or meshes of the open file."""
    return [bpy.path.abspath(cache.filepath, library=cache.library) for cache in bpy.data.cache_files]


def _take_named(armature: str, action: str | None) -> Take:
    """Finds a take by names, which outlast reopening the file. Without an action, it is what the rig plays."""
    return clips.take_of(bpy.data.objects[armature], bpy.data.actions[action] if action else None)[1]


def _is_changed(report: ClipReport) -> bool:
    return any(repair.status == "applied" for repair in report.repairs)


def _sampled(take: Take) -> Clip:
    return sampler.sample(clips.scene_of(take.rig), take.rig, take.track, Settings(ground=()))


def _local_tracks() -> list[actions.Track]:
    """Fix layers are left out: a fix makes them, and they are verified by the poses."""
    local = (track for action in bpy.data.actions if not action.library for track in actions.tracks_of(action))
    return [track for track in local if not track.is_fix_layer]


def _curve_digests(earlier: Collection[CurveName] | None = None) -> dict[CurveName, bytes]:
    """Returns a digest of each curve in the open file.

    Given the `earlier` curves, it leaves out what a fix may add: new actions, and single keys that pin a channel.
    """
    old_actions, digests = {name[0] for name in earlier or ()}, {}
    for track in _local_tracks():
        for curve in track.curves:
            name = track.action.name, track.slot_handle, curve.data_path, curve.array_index
            if earlier is None or name in earlier or (name[0] in old_actions and len(curve.keyframe_points) != 1):
                digests[name] = fingerprint.of_curve(curve)
    return digests


def _fixed_curves() -> set[tuple[int, CurveName]]:
    """The curves that the recorded fixes name, each with the number of its fix."""
    with stored.readable():
        return {
            (entry.id, (track.action.name, track.slot_handle, *curve))
            for track in _local_tracks()
            for entry in journal.entries(track)
            for curve in entry.curves
        }
