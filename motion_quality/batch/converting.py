"""Make Loop and Root Motion on files. A .blend gets a new action; in any other format the clip itself is replaced."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..core.analysis.run import Analysis, analyze
from ..core.config.selection import Selection
from ..core.config.settings import Settings, for_action
from ..core.cycles import looping, root_motion
from ..core.cycles.options import LoopOptions, RootOptions
from ..core.data.clip import Clip
from ..core.data.errors import InputError
from ..core.data.report import ClipReport, Conversion
from ..core.math.arrays import Ints
from ..formats import output, registry
from ..formats.bvh import reader as bvh
from ..formats.bvh import trimming
from . import native, verifying

Options = LoopOptions | RootOptions
Item = TypeVar("Item")
Made = TypeVar("Made")


@dataclass(frozen=True, eq=False)
class Plan:
    clip: Clip  # as it is to play
    rows: Ints | None  # of the source that its samples start from; None if they are the same
    leg_length: float
    settings: Settings
    conversion: Conversion

    def verified(self, written: Clip) -> ClipReport:
        """The report of the clip as it was read back. Raises NotAsReportedError."""
        wanted = replace(self.clip, frames=self.clip.frames - self.clip.frames[0] + written.frames[0], faults=())
        verifying.require_poses(written, wanted, wanted, self.leg_length)
        written = replace(written, armature=wanted.armature, action=wanted.action)
        settings = self.settings if self.rows is None else replace(self.settings, loop=True)
        return replace(analyze(written, settings), conversion=self.conversion)


def planned(clip: Clip, settings: Settings, options: Options) -> Plan:
    analysis = Analysis(clip, for_action(settings, clip.action))
    subject = analysis.subject
    if isinstance(options, LoopOptions):
        loop = looping.make(analysis, options)
        rows = np.minimum(loop.source.start + np.arange(len(loop.clip.frames)), loop.source.end)
        return Plan(loop.clip, rows, subject.body.leg_length, subject.settings, loop.report)
    if options.to == "object":
        raise InputError("Only a .blend has an object to take the travel; in this format, give it to the root bone")
    travel = root_motion.convert(subject, options)
    return Plan(travel.clip, None, subject.body.leg_length, subject.settings, travel.report)


def each_that_can(items: Sequence[Item], work: Callable[[Item], Made]) -> list[Made | InputError]:
    """A file of many clips has some that cannot be converted. Raises InputError only if none can."""
    results: list[Made | InputError] = []
    for item in items:
        try:
            results.append(work(item))
        except InputError as error:
            results.append(error)
    require_some(results)
    return results


def require_some(results: Sequence[object]) -> None:
    if len(errors := [each for each in results if isinstance(each, InputError)]) == len(results):
        raise errors[0]


def left_as_it_is(report: ClipReport, reason: InputError) -> ClipReport:
    return replace(report, notes=(*report.notes, f"It was left as it is: {reason}"))


def native_file(
    path: Path, selection: Selection, settings: Settings, options: Options, target: str | None
) -> list[ClipReport]:
    document, file_format = native.read(path, settings), registry.of(path)
    if file_format.write is None or (isinstance(options, LoopOptions) and not isinstance(document, bvh.Document)):
        raise unwritable(path)
    plans = {clip: planned(clip, settings, options) for clip in native.selected(document, selection)}
    clips = [(plans[c].clip, plans[c].leg_length) if c in plans else (c, 1.0) for c in document.clips]
    sources = document.clips
    if isinstance(document, bvh.Document) and (rows := plans[document.clip].rows) is not None:
        document = bvh.parse(trimming.of_rows(document, rows.tolist()), path.stem, document.clip.fps)
    with output.drafting(target, path.suffix) as draft:
        draft.write_bytes(file_format.write(document, clips))
        written = zip(sources, native.read_back(path, document, draft, settings).clips, strict=True)
        reports = [plans[source].verified(own) for source, own in written if source in plans]
        verifying.require_no_crash(reports, target)
    return reports


def unwritable(path: Path) -> InputError:
    return InputError(
        f"This cannot be written as {registry.of(path).name}; import the file into Blender, and do it there"
    )
