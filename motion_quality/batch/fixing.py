"""Fix All on a file that opens in Blender. Each call replaces the open scene."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path

import bpy

from ..blender import inspection, repairing
from ..blender.io import clips, importers
from ..blender.sampling import sampler
from ..core.config.selection import Selection
from ..core.config.settings import Settings, for_action
from ..core.data.errors import InputError
from ..core.data.report import ClipReport
from ..core.repair.draft import ArrayDraft
from ..core.repair.options import FixOptions
from ..core.repair.session import Session
from ..formats import output, transfer
from ..formats.fbx import document as fbx
from ..formats.gltf import document as gltf


def fix_file(path: Path, selection: Selection, settings: Settings, order: FixOptions) -> list[ClipReport]:
    scene = importers.load(path, selection.run_scripts)
    if path.suffix.lower() == ".blend":
        return fix_scene(scene, selection, settings, order)
    file = fbx.File(path) if path.suffix.lower() == ".fbx" else gltf.File(path)
    reports = []
    for take in clips.imported_takes(scene, selection):
        own = for_action(settings, inspection.action_of(take))
        clip = sampler.sample(scene, take.rig, take.track, own)
        session = Session(ArrayDraft(clip), own)
        repairs = order.carry_out(session)
        if session.kept:
            fixed = session.analysis.subject
            transfer.transfer(file, clip, fixed.clip, fixed.body.leg_length)
        reports.append(replace(session.analysis.report(), repairs=tuple(repairs)))

    is_changed = any(repair.status == "applied" for report in reports for repair in report.repairs)
    with output.drafting(order.output, path.suffix) as draft:
        if is_changed or path.suffix.lower() == ".gltf":
            file.write(draft)
        else:
            shutil.copyfile(path, draft)
        if not is_changed:
            return reports
        # The report is that of the file as written.
        written = inspection.check_file(draft, selection, settings)
        return [
            replace(new, armature=old.armature, action=old.action, repairs=old.repairs)
            for new, old in zip(written, reports, strict=True)
        ]


def fix_scene(scene: bpy.types.Scene, selection: Selection, settings: Settings, order: FixOptions) -> list[ClipReport]:
    """The result is saved as a copy, with the record of its fixes."""
    takes = clips.scene_takes(scene, selection)
    reports = [repairing.fix_take(scene, take, settings, order) for take in takes]
    # A later fix may have moved an earlier rig, through a shared action or a constraint.
    for at, take in enumerate(takes):
        if any(repair.status == "applied" for report in reports[at + 1 :] for repair in report.repairs):
            again = inspection.check_take(scene, take, settings)
            reports[at] = replace(again, repairs=reports[at].repairs, notes=reports[at].notes)
    if order.output is None:
        return reports
    with output.drafting(order.output, ".blend") as draft:
        try:
            bpy.ops.wm.save_as_mainfile(filepath=str(draft), copy=True, relative_remap=True, check_existing=False)
        except RuntimeError as error:
            raise InputError(f"The result cannot be written to {order.output}: {str(error).strip()}") from error
    if tuple(bpy.data.version)[:2] > tuple(bpy.app.version)[:2]:
        made = ".".join(map(str, tuple(bpy.data.version)[:2]))
        note = f"The file comes from Blender {made}; the copy lacks what Blender {bpy.app.version_string} cannot read"
        return [replace(report, notes=(*report.notes, note)) for report in reports]
    return reports
