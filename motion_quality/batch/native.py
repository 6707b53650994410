"""Checks and fixes the formats that are read without Blender."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..core.analysis.run import analyze
from ..core.config.selection import Selection
from ..core.config.settings import Settings, for_action, unknown_name
from ..core.data.clip import Clip
from ..core.data.errors import InputError, NotAnimatedError
from ..core.data.report import ClipReport
from ..core.repair.draft import ArrayDraft
from ..core.repair.options import FixOptions
from ..core.repair.session import Session
from ..formats import output, registry
from . import verifying


def read(path: Path) -> registry.Document:
    reader = registry.of(path).read
    assert reader
    return reader(path)


def selected(document: registry.Document, selection: Selection) -> list[Clip]:
    if not (clips := list(document.clips)):
        raise NotAnimatedError("The file holds no motion")
    for kind in ("armature", "action"):
        if (wanted := getattr(selection, kind)) is not None:
            if wanted not in (names := [getattr(clip, kind) for clip in clips]):
                raise unknown_name(kind, wanted, names)
            clips = [clip for clip in clips if getattr(clip, kind) == wanted]
    return clips


def fix_file(path: Path, selection: Selection, settings: Settings, options: FixOptions) -> list[ClipReport]:
    """Each report is that of the clip as it was read back from the written file."""
    document, file_format = read(path), registry.of(path)
    if file_format.write is None:
        raise InputError(f"{file_format.name} can be checked, but not written")
    sessions = {
        clip: Session(ArrayDraft(clip), for_action(settings, clip.action)) for clip in selected(document, selection)
    }
    repairs = {clip: tuple(options.carry_out(session)) for clip, session in sessions.items()}
    subjects = {clip: session.analysis.subject for clip, session in sessions.items()}
    # A clip that was not selected does not move, so any leg length serves.
    fixed = [(subjects[c].clip, subjects[c].body.leg_length) if c in subjects else (c, 1.0) for c in document.clips]
    reports = []
    with output.drafting(options.output, path.suffix) as draft:
        draft.write_bytes(file_format.write(document, fixed))
        for original, (clip, leg_length), written in zip(document.clips, fixed, read(draft).clips, strict=True):
            verifying.require_poses(written, clip, original, leg_length)
            if session := sessions.get(original):
                written = replace(written, armature=clip.armature, action=clip.action)
                report = analyze(written, subjects[original].settings) if session.kept else session.analysis.report()
                reports.append(replace(report, repairs=repairs[original]))
        verifying.require_no_crash(reports, options.output)
    return reports
