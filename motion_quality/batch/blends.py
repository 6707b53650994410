"""Fixes a .blend or the open scene, and saves the result as a copy. Each call replaces the open scene."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import bpy

from ..blender import inspection, repairing
from ..blender.animation import actions
from ..blender.io import clips, importers
from ..blender.io.clips import Take
from ..blender.keys import journal
from ..blender.sampling import fingerprint, sampler
from ..blender.storage import stored
from ..core.config.selection import Selection
from ..core.config.settings import Settings
from ..core.data.clip import Clip
from ..core.data.errors import InputError
from ..core.data.report import ClipReport
from ..core.repair.options import FixOptions
from ..formats import output
from ..formats.companions import Destination
from . import outputs, verifying


def fix_file(path: Path, selection: Selection, settings: Settings, options: FixOptions) -> list[ClipReport]:
    importers.load(path, selection.run_scripts, with_ui=True)
    return fix_scenes(selection, settings, options)


def fix_scenes(selection: Selection, settings: Settings, options: FixOptions) -> list[ClipReport]:
    """Fixes the open file, and saves the result as a copy with the record of its fixes. The copy is then open."""
    takes, curves, earlier = clips.scene_takes(selection), _curve_digests(), _fixed_curves()
    reports = [repairing.fix_take(clips.scene_of(take.rig), take, settings, options) for take in takes]
    # A later fix may have moved an earlier rig, through a shared action or a constraint.
    for at, take in enumerate(takes):
        if any(map(_is_changed, reports[at + 1 :])):
            again = inspection.check_take(clips.scene_of(take.rig), take, settings)
            reports[at] = replace(again, repairs=reports[at].repairs, notes=reports[at].notes)
    if options.output is None:
        return reports
    verifying.require_no_crash(reports, options.output)
    notes, was_blocked = version_notes(), bpy.app.autoexec_fail
    fixed = {at: _sampled(take) for at, take in enumerate(takes) if _is_changed(reports[at])}
    changed = {curve for _, curve in _fixed_curves() - earlier}
    with output.drafting(options.output, ".blend") as draft:
        save_copy(draft, options.output)
        importers.load(draft, selection.run_scripts)
        verifying.require_curves(_curve_digests(), curves, changed)
        written = clips.scene_takes(selection)
        for at, clip in fixed.items():
            read_back, body = _sampled(written[at]), reports[at].body
            # An open scene may have run scripts, which the copy is opened without.
            if body and bpy.app.autoexec_fail == was_blocked:
                verifying.require_poses(read_back, clip, clip, body.leg_length)
    return [replace(report, notes=(*report.notes, *notes)) for report in reports]


def copy_blend(path: Path, destination: Destination) -> None:
    """Writes a .blend unfixed. It keeps its bytes, unless Blender has to rewrite its relative paths."""
    importers.load(path, with_ui=True)
    if any(each.startswith("//") for each in bpy.utils.blend_paths(local=True)) and not version_notes():
        with output.drafting(str(destination.path), ".blend") as draft:
            save_copy(draft, str(destination.path))
    else:
        outputs.copy(path, destination)


def save_copy(draft: Path, target: str) -> None:
    # Saving drops what has no user, and a file can open with such actions.
    for action in bpy.data.actions:
        if not action.users and not action.library:
            action.use_fake_user = True
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(draft), copy=True, relative_remap=True, check_existing=False)
    except RuntimeError as error:
        raise InputError(f"The result cannot be written to {target}: {str(error).strip()}") from error


def version_notes() -> list[str]:
    if tuple(bpy.data.version)[:2] <= tuple(bpy.app.version)[:2]:
        return []
    made = ".".join(map(str, tuple(bpy.data.version)[:2]))
    return [f"The file comes from Blender {made}; the copy lacks what Blender {bpy.app.version_string} cannot read"]


def _is_changed(report: ClipReport) -> bool:
    return any(repair.status == "applied" for repair in report.repairs)


def _sampled(take: Take) -> Clip:
    return sampler.sample(clips.scene_of(take.rig), take.rig, take.track, Settings(ground=()))


def _local_tracks() -> list[actions.Track]:
    """Fix layers are left out: a fix makes them, and they are verified by the poses."""
    local = (track for action in bpy.data.actions if not action.library for track in actions.tracks_of(action))
    return [track for track in local if not track.is_fix_layer]


def _curve_digests() -> dict[tuple[str, int, str, int], bytes]:
    """A digest of each curve in the open file, by its action, slot, path and index."""
    return {
        (track.action.name, track.slot_handle, curve.data_path, curve.array_index): fingerprint.of_curve(curve)
        for track in _local_tracks()
        for curve in track.curves
    }


def _fixed_curves() -> set[tuple[int, tuple[str, int, str, int]]]:
    """The curves that the recorded fixes name, each with the number of its fix."""
    with stored.readable():
        return {
            (entry.id, (track.action.name, track.slot_handle, *curve))
            for track in _local_tracks()
            for entry in journal.entries(track)
            for curve in entry.curves
        }
