"""One file's work. A job crosses to another process as JSON."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.analysis.run import Analysis
from ..core.audit import excerpts
from ..core.config.selection import Selection
from ..core.config.settings import Settings, for_action
from ..core.data.errors import InputError, NotAnimatedError
from ..core.data.report import ClipReport, FileReport, has_crash
from ..core.math import derived
from ..core.plugins import loaded
from ..core.repair.options import FixOptions
from ..formats import registry
from ..formats.companions import Destination
from ..formats.reports import report_json
from . import converting, native, outputs, references
from .trimming import Trimming

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    report: FileReport
    needs: tuple[str, ...] | None = None  # the other files that it holds for; None if a second try may end otherwise

    def to_dict(self) -> dict[str, Any]:
        return {"report": report_json.file_to_dict(self.report), "needs": self.needs}


@dataclass(frozen=True)
class Job:
    path: str
    selection: Selection
    settings: Settings
    options: FixOptions | None = None  # None to check only
    output_folder: str | None = None  # the one that takes all outputs of the run
    requires_animation: bool = True
    with_excerpts: bool = False
    trimming: Trimming | None = None
    plugins: dict[str, str] = field(default_factory=loaded)

    @property
    def needs_blender(self) -> bool:
        return any(registry.needs_blender(each) for each in (self.path, self.reference) if each)

    @property
    def reference(self) -> str | None:
        return self.options.reference if self.options else None

    @property
    def target(self) -> str | None:
        """The file that a fix writes."""
        return self.options.output if self.options else None

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=lambda value: value.tolist())  # numpy values in settings

    def absolute(self) -> Job:
        """The job with absolute paths, for a process with another working directory."""
        options = self.options and replace(self.options, output=self.target and os.path.abspath(self.target))
        options = options and replace(options, reference=self.reference and os.path.abspath(self.reference))
        trimming = self.trimming and replace(self.trimming, folder=os.path.abspath(self.trimming.folder))
        folder = self.output_folder and os.path.abspath(self.output_folder)
        return replace(self, path=os.path.abspath(self.path), options=options, trimming=trimming, output_folder=folder)

    def failed(self, cause: str) -> Outcome:
        return Outcome(FileReport(path=self.path, error=cause))

    @property
    def destination(self) -> Destination | None:
        if self.target is None:
            return None
        return Destination(Path(self.target), Path(self.output_folder or Path(self.target).parent))

    def run(self) -> Outcome:
        """Does the work in this process. A job that needs Blender replaces the open scene."""
        needs: list[str] = []
        try:
            try:
                clips, target = self._work(needs)
                report = FileReport(path=self.path, clips=tuple(clips), output=target)
            except NotAnimatedError as error:
                cause, note = (str(error), None) if self.requires_animation else (None, str(error))
                report = FileReport(path=self.path, error=cause, note=note)
                if registry.of(self.path) is registry.RESEARCH:  # it may be damaged, or lack a file beside it
                    return self.with_copy(Outcome(report), self._copy)
                self._copy()
                report = replace(report, output=self.target)
            needs += [report.output] if report.output else []
            return Outcome(report, None if any(map(has_crash, report.clips)) else (*self._linked(), *needs))
        except Exception as error:
            log.debug("Reading %s failed", self.path, exc_info=True)
            return self.with_copy(self.failed(cause_of(error)), self._copy)

    def with_copy(self, failure: Outcome, copy: Callable[[], None]) -> Outcome:
        """Every input is written, even one whose job failed, but that never replaces an earlier output.

        A copy would pass for a loop or for a converted clip, so those commands write none.
        """
        if self.target and not (self.options and self.options.conversion) and not os.path.lexists(self.target):
            with suppress(InputError):  # the job's own error is the one to report
                copy()
                return Outcome(replace(failure.report, output=self.target))
        return failure

    def _copy(self) -> None:
        if (destination := self.destination) and registry.of(self.path) is registry.BLEND:
            from . import blends

            blends.copy_blend(Path(self.path), destination)
        else:
            self.copy_without_blender()

    def copy_without_blender(self) -> None:
        if destination := self.destination:
            outputs.copy(Path(self.path), destination)

    def _linked(self) -> list[str]:
        if registry.of(self.path) is registry.BLEND:
            from ..blender.io import importers

            return importers.libraries()
        return [str(each) for path in (self.path, self.target) if path for each in outputs.companions(Path(path))]

    def _converted(self, path: Path, options: converting.Options) -> list[ClipReport]:
        if not self.needs_blender:
            return converting.native_file(path, self.selection, self.settings, options, self.target)
        from . import converting_in_blender

        if registry.of(path) is registry.BLEND:
            return converting_in_blender.blend_file(path, self.selection, self.settings, options, self.target)
        return converting_in_blender.imported_file(path, self.selection, self.settings, options, self.destination)

    def _work(self, needs: list[str]) -> tuple[list[ClipReport], str | None]:
        """The reports, and the file that a fix wrote. Other files that are read or written are added to `needs`."""
        if self.options and self.options.conversion:
            return self._converted(Path(self.path), self.options.conversion), self.target
        options, is_native = self.options, not registry.needs_blender(self.path)
        if options and options.reference:
            needs.append(options.reference)
            is_single = is_native or self.selection.action is not None
            options = references.restoring(options, self.selection, self.settings, is_single)
        if options and is_native:
            return native.fix_file(Path(self.path), self._read(needs), self.selection, self.settings, options)
        return self._clips(options, needs), self.target

    def _read(self, needs: list[str]) -> registry.Document:
        document = native.read(Path(self.path), self.settings)
        needs += map(str, document.needs)
        return document

    def _clips(self, options: FixOptions | None, written: list[str]) -> list[ClipReport]:
        path = Path(self.path)
        document = None if registry.needs_blender(path) else self._read(written)

        def finish(analysis: Analysis, report: ClipReport) -> ClipReport:
            if self.trimming:
                written.extend(self.trimming.write(analysis.subject, report, document, written))
            return with_excerpts(analysis, report) if self.with_excerpts else report

        if document is None:
            from ..blender import inspection
            from . import blends, imports

            if options and registry.of(path) is registry.BLEND:
                return blends.fix_file(path, self.selection, self.settings, options)
            if options:
                return imports.fix_file(path, self.selection, self.settings, options, self.destination)
            return inspection.check_file(path, self.selection, self.settings, finish)
        clips = native.selected(document, self.selection)
        if not self.trimming:
            document = None  # a BVH's text and rows are a fifth of the memory
        analyses = (Analysis(clip, for_action(self.settings, clip.action)) for clip in clips)
        return [finish(analysis, analysis.report()) for analysis in map(_lean, analyses)]


def _lean(analysis: Analysis) -> Analysis:
    """Nothing edits a clip that is only checked, so it need not be held both as it was read and as it is judged."""
    if derived.is_worthwhile((subject := analysis.subject).clip.positions):
        with suppress(Exception):  # the analysis meets the same error, and reports it
            subject.motion.absorb(subject.clip)
    return analysis


def with_excerpts(analysis: Analysis, report: ClipReport) -> ClipReport:
    return replace(report, excerpts=excerpts.of(analysis.subject, report))


def guarded(path: str, work: Callable[[], Iterable[ClipReport]]) -> FileReport:
    """Runs the work on one file, and turns any exception into that file's error."""
    try:
        return FileReport(path=path, clips=tuple(work()))
    except Exception as error:
        log.debug("Reading %s failed", path, exc_info=True)
        return FileReport(path=path, error=cause_of(error))


def cause_of(error: Exception) -> str:
    """The cause of a failure as one sentence on one line."""
    if isinstance(error, InputError):
        cause = str(error)
    elif isinstance(error, OSError):
        cause = f"The file cannot be read: {error.strerror or error}"
    elif isinstance(error, MemoryError):
        cause = "The file needs more memory than there is"
    else:
        cause = f"The work on this file crashed ({type(error).__name__}: {error}); --verbose shows where"
    return " ".join(cause.split("\n"))
