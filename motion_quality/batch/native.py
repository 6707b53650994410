"""Checks and fixes the formats that are read without Blender."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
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
from ..formats.research import plain
from ..formats.research.stored import LayoutError
from . import verifying


def read(path: Path, settings: Settings) -> registry.Document:
    reader = registry.of(path).read
    assert reader
    return reader(path, for_action(settings, path.stem))


def read_back(path: Path, document: registry.Document, draft: Path, settings: Settings) -> registry.Document:
    """Reads the draft of a changed file as the file itself was read."""
    reader = registry.of(path).read_back
    return reader(document, draft) if reader else read(draft, settings)


def selected(document: registry.Document, selection: Selection) -> list[Clip]:
    if not (clips := list(document.clips)):
        raise NotAnimatedError("The file holds no motion")
    for kind in ("armature", "action"):
        if (wanted := getattr(selection, kind)) is not None:
            if wanted not in (names := [getattr(clip, kind) for clip in clips]):
                raise unknown_name(kind, wanted, names)
            clips = [clip for clip in clips if getattr(clip, kind) == wanted]
    return clips


def fix_file(
    path: Path, document: registry.Document, selection: Selection, settings: Settings, options: FixOptions
) -> tuple[list[ClipReport], str | None]:
    """The reports, each of the clip as it was read back, and the file that was written."""
    file_format = registry.of(path)
    if (write := file_format.write) is None:
        raise InputError(f"{file_format.name} can be checked, but not written")
    sessions = {
        clip: Session(ArrayDraft(clip), for_action(settings, clip.action)) for clip in selected(document, selection)
    }
    repairs = {clip: tuple(options.carry_out(session)) for clip, session in sessions.items()}
    subjects = {clip: session.analysis.subject for clip, session in sessions.items()}
    # A clip that was not selected does not move, so any leg length serves.
    fixed = [(subjects[c].clip, subjects[c].body.leg_length) if c in subjects else (c, 1.0) for c in document.clips]

    def delivered(
        target: str | None, suffix: str, data: bytes, reader: Callable[[Path, Settings], registry.Document], *notes: str
    ) -> tuple[list[ClipReport], str | None]:
        reports = []
        with output.drafting(target, suffix) as draft:
            draft.write_bytes(data)
            for original, (clip, leg_length), written in zip(
                document.clips, fixed, reader(draft, settings).clips, strict=True
            ):
                verifying.require_poses(written, clip, original, leg_length)
                if session := sessions.get(original):
                    written = replace(written, armature=clip.armature, action=clip.action)
                    if notes:  # the plain layout says less of the body than the input's did
                        written = replace(written, skeleton=clip.skeleton, usual_up=clip.usual_up, notes=clip.notes)
                    own = analyze(written, subjects[original].settings) if session.kept else session.analysis.report()
                    reports.append(replace(own, repairs=repairs[original], notes=(*own.notes, *notes)))
            verifying.require_no_crash(reports, target)
        return reports, target

    try:
        return delivered(options.output, path.suffix, write(document, fixed), partial(read_back, path, document))
    except (LayoutError, verifying.NotAsReportedError) as error:
        if file_format is not registry.RESEARCH:
            raise
        cause = str(error) if isinstance(error, LayoutError) else "its numbers are too coarse, or share their storage"
    note = f"The result is written as a plain .npz. The file's own layout cannot hold it, since {cause}"
    target = options.output and plain_name(options.output)
    return delivered(target, ".npz", plain.write([clip for clip, _ in fixed]), read, note)


def plain_name(target: str) -> str:
    """Where a result goes that its input's layout cannot hold. The old suffix stays, so that no two names meet."""
    return target if target.lower().endswith(".npz") else f"{target}.npz"
