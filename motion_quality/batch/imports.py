"""Fixes an FBX or glTF file, which Blender imports, in the file's own curves. Each call replaces the open scene."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ..blender import inspection
from ..blender.io import clips, importers
from ..core.analysis.run import Analysis
from ..core.config.selection import Selection
from ..core.config.settings import Settings, for_action
from ..core.data.clip import Clip
from ..core.data.errors import InputError
from ..core.data.report import ClipReport, Repair
from ..core.repair.draft import ArrayDraft
from ..core.repair.options import FixOptions
from ..core.repair.session import Session
from ..formats import animated, output, registry, transfer
from ..formats.companions import Destination
from . import outputs, verifying


@dataclass(frozen=True, eq=False)
class _Fix:
    origin: transfer.Origin | None
    original: Clip
    fixed: Clip
    leg_length: float
    settings: Settings


def fix_file(
    path: Path, selection: Selection, settings: Settings, options: FixOptions, destination: Destination | None
) -> list[ClipReport]:
    """A clip whose fixes cannot be written as they were planned stays as it is, and its report says why."""
    if registry.of(path).curves is None:
        return _copied(path, selection, settings, destination)
    opened, reports, fixes = importers.load(path), list[ClipReport](), dict[int, _Fix]()
    for take in clips.takes_in(opened, selection):
        own = for_action(settings, inspection.action_of(take))
        session = Session(ArrayDraft(clip := inspection.sampled(opened.scene, take, own)), own)
        repairs = options.carry_out(session)
        if session.kept:
            subject = session.analysis.subject
            fixes[len(reports)] = _Fix(
                take.origin,
                clip,
                subject.clip,
                subject.body.leg_length,
                replace(own, _expected=subject.settings._expected),
            )
        reports.append(replace(session.analysis.report(), repairs=tuple(repairs)))
    verifying.require_no_crash(reports, options.output)
    with output.drafting(options.output, path.suffix) as draft:
        destination = destination or Destination(draft, draft.parent)
        while fixes:
            failures = _write(path, fixes, draft, destination)
            written, failures = ({}, failures) if failures else _read_back(draft, selection, fixes)
            for at, reason in failures.items():
                fix, refused = fixes.pop(at), tuple(_refused(each, reason) for each in reports[at].repairs)
                reports[at] = replace(Analysis(fix.original, fix.settings).report(), repairs=refused)
            if not failures:
                return [replace(written[at], repairs=e.repairs) if at in written else e for at, e in enumerate(reports)]
        outputs.write_unchanged(path, draft, destination)
    return reports


def _copied(path: Path, selection: Selection, settings: Settings, destination: Destination | None) -> list[ClipReport]:
    """Checks a file of a format that cannot be written, and copies it."""
    reports = inspection.check_file(path, selection, settings)
    if destination:
        outputs.copy(path, destination)
    note = f"Nothing was fixed, since {registry.of(path).name} can only be checked; fix the scene that it came from"
    return [replace(report, notes=(*report.notes, note)) for report in reports]


def curves_of(path: Path) -> animated.File:
    opener = registry.of(path).curves
    assert opener
    try:
        return opener(path)
    except InputError:
        raise
    except registry.DAMAGE as error:
        raise InputError(f"The file is damaged, so its curves cannot be changed in place ({error})") from error


def _write(path: Path, fixes: dict[int, _Fix], draft: Path, destination: Destination) -> dict[int, str]:
    """Writes the draft, unless a fix cannot be carried into the file. Then it returns that clip with the reason."""
    file, changed = curves_of(path), set[tuple[int, int]]()
    original = file.digests()
    for at, fix in fixes.items():
        if fix.origin is None:
            return {at: "The clip cannot be told among the file's own curves"}
        try:
            nodes = transfer.transfer(file, fix.origin, fix.original, fix.fixed, fix.leg_length)
        except InputError as error:
            return {at: str(error)}
        changed.update((fix.origin.animation, node) for node in nodes)
    file.carry_companions(destination)
    file.write(draft)
    written = curves_of(draft).digests()
    verifying.require_curves(written, original, {name for name in (*written, *original) if name[:2] in changed})
    return {}


def _read_back(
    draft: Path, selection: Selection, fixes: dict[int, _Fix]
) -> tuple[dict[int, ClipReport], dict[int, str]]:
    """The reports of the fixed clips as the draft has them, and the reason for each that it has wrongly."""
    opened, reports = importers.load(draft), {}
    failures = dict.fromkeys(fixes, "As written, the file would lack this clip")
    for at, take in enumerate(clips.takes_in(opened, selection)):
        if (fix := fixes.get(at)) and take.origin == fix.origin:
            clip = inspection.sampled(opened.scene, take, fix.settings)
            try:
                verifying.require_poses(clip, fix.fixed, fix.original, fix.leg_length)
            except verifying.NotAsReportedError as error:
                failures[at] = str(error)
                continue
            del failures[at]
            reports[at] = Analysis(clip, fix.settings).report()
    return reports, failures


def _refused(repair: Repair, reason: str) -> Repair:
    if repair.status != "applied":
        return repair
    return replace(
        repair, status="refused", message=reason, before=None, after=None, unit=None, moved_bone=None, moved_cm=None
    )
