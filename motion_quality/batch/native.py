"""The formats that are read and written without Blender."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.analysis.run import Analysis
from ..core.config.selection import Selection
from ..core.config.settings import Settings, for_action, unknown_name
from ..core.data.clip import Clip
from ..core.data.errors import InputError, NotAnimatedError
from ..core.data.report import ClipReport
from ..core.math import derived
from ..core.repair.options import FixOptions
from ..core.subject import Subject
from ..formats import registry
from ..formats.bvh import reader as bvh
from ..formats.bvh import trimming
from ..formats.companions import Destination
from ..formats.research import document as research
from ..formats.research.stored import LayoutError
from . import verifying
from .edits import Edit, changes_of, of_clip
from .verifying import NotAsReportedError

if TYPE_CHECKING:
    from .documents import Finish

ANY_LEG_LENGTH = 1.0  # serves for a clip that does not move


def read(path: Path, settings: Settings) -> registry.Parsed:
    reader = registry.of(path).read
    assert reader
    return reader(path, for_action(settings, path.stem))


def selected(parsed: registry.Parsed, selection: Selection) -> list[Clip]:
    clips = list(parsed.clips)
    if not clips:
        raise NotAnimatedError("The file holds no motion")
    for kind, wanted in (("armature", selection.armature), ("action", selection.action)):
        names = [getattr(clip, kind) for clip in clips]
        if wanted is not None and wanted not in names:
            raise unknown_name(kind, wanted, names)
        clips = [clip for clip in clips if wanted in (None, getattr(clip, kind))]
    return clips


def unwritable(path: Path) -> InputError:
    name = registry.of(path).name
    return InputError(f"This cannot be written as {name}; import the file into Blender, and do it there")


class NativeFile:
    def __init__(self, path: Path, selection: Selection, settings: Settings) -> None:
        self.path, self._settings, self._format = path, settings, registry.of(path)
        self.parsed = read(path, settings)
        self.needs: Sequence[str] = [str(need) for need in self.parsed.needs]
        self._clips = selected(self.parsed, selection)
        self._npz: research.Document | None = None  # takes the result that a research file itself cannot hold

    def subjects(self) -> list[Subject]:
        return [Subject(clip, for_action(self._settings, clip.action)) for clip in self._clips]

    def check(self, finish: Finish) -> list[ClipReport]:
        del self.parsed  # a BVH's text and rows are a fifth of the memory
        reports = []
        for clip in self._clips:
            analysis = Analysis(clip, for_action(self._settings, clip.action))
            # Nothing edits the clip, so it need not be held both as it was read and as it is judged.
            if derived.is_worthwhile(clip.positions):
                with suppress(Exception):  # the analysis meets the same error, and reports it
                    analysis.subject.motion.absorb(clip)
            reports.append(finish(analysis, analysis.report()))
        return reports

    def edit(self, options: FixOptions) -> list[Edit]:
        if options.loop and self._format is not registry.BVH:
            raise unwritable(self.path)
        return [of_clip(clip, for_action(self._settings, clip.action), options) for clip in self._clips]

    def write(self, edits: Sequence[Edit], draft: Path, destination: Destination) -> None:
        parsed, changes = self.parsed, {change.before: change for change in changes_of(edits).values()}
        clips = [
            (changes[clip].after, changes[clip].leg_length) if clip in changes else (clip, ANY_LEG_LENGTH)
            for clip in parsed.clips
        ]
        if isinstance(parsed, bvh.Document) and changes and (rows := changes[parsed.clip].rows) is not None:
            parsed = bvh.parse(trimming.of_rows(parsed, rows.tolist()), self.path.stem, parsed.clip.fps)
        assert self._format.write
        try:
            data = self._format.write(self._npz or parsed, clips)
        except LayoutError as error:
            raise NotAsReportedError(str(error)) from error
        draft.write_bytes(data)

    def read_back(self, edits: Sequence[Edit], draft: Path) -> Iterator[tuple[int, Clip]]:
        reader = self._format.read_back
        written = reader(self._npz or self.parsed, draft) if reader else read(draft, self._settings)
        changed = {change.before: at for at, change in changes_of(edits).items()}
        for original, clip in zip(self.parsed.clips, written.clips, strict=True):
            if original not in changed:
                verifying.require_poses(clip, original, original, ANY_LEG_LENGTH)
                continue
            yield changed[original], replace(clip, action=original.action)

    def recover(self, edits: Sequence[Edit], error: NotAsReportedError) -> list[Edit]:
        if not isinstance(self.parsed, research.Document) or self._npz or any(edit.conversion for edit in edits):
            raise error
        self._npz = research.as_npz(self.parsed)
        if len(self._npz.clips) != len(self.parsed.clips):
            raise error
        cause = str(error) if isinstance(error.__cause__, LayoutError) else "its numbers are too coarse"
        if self.parsed.container.members is None:
            self.path = self.path.with_suffix(".npz")
            note = f"The result is an .npz with the same keys. The file itself cannot hold it, since {cause}"
        else:
            note = f"The result has its motion in 64-bit floats. The file's own cannot hold it, since {cause}"
        return [replace(edit, notes=(*edit.notes, note)) for edit in edits]
