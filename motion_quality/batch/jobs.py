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
from ..core.config.settings import Settings
from ..core.data.errors import InputError, NotAnimatedError
from ..core.data.report import ClipReport, FileReport, has_crash
from ..core.plugins import loaded
from ..core.repair.options import FixOptions
from ..core.repair.restoring import Restoring
from ..formats import output, registry
from ..formats.companions import Destination
from ..formats.reports import report_json
from . import documents, outputs
from .native import NativeFile
from .trimming import Trimming

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    report: FileReport
    needs: tuple[str, ...] | None = None  # the other files that it depends on; None if it must not be cached
    action_count: int = 0  # from a job that `only_counts`

    def to_dict(self) -> dict[str, Any]:
        return {"report": report_json.file_to_dict(self.report), "needs": self.needs, "action_count": self.action_count}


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
    only_opens: bool = False  # to learn which other files it needs
    only_counts: bool = False  # to learn whether its actions are worth sharing among workers
    plugins: dict[str, str] = field(default_factory=loaded)

    @property
    def needs_blender(self) -> bool:
        return any(registry.needs_blender(path) for path in (self.path, self.reference) if path)

    @property
    def is_divisible(self) -> bool:
        """Whether it only checks, and takes every action of a file that may hold many."""
        file_format = registry.find(self.path)
        if not file_format or self.selection.action or self.options or self.trimming or self.only_opens:
            return False
        return self.selection.all_actions if file_format is registry.BLEND else file_format.curves is not None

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
        if self.only_counts:
            with suppress(Exception):  # the job that opens the file names the cause
                return Outcome(FileReport(path=self.path), action_count=documents.action_count(Path(self.path)))
            return Outcome(FileReport(path=self.path))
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
            if report.output:
                needs += [report.output, *map(str, outputs.companions(Path(report.output)))]
            return Outcome(report, None if any(map(has_crash, report.clips)) else tuple(needs))
        except Exception as error:
            log.debug("Reading %s failed", self.path, exc_info=True)
            return self.with_copy(self.failed(cause_of(error)), self._copy)

    def with_copy(self, failure: Outcome, copy: Callable[[], None]) -> Outcome:
        """Copies the input of a failed job to its output, unless an earlier output is there.

        A copy would pass for a loop or for a converted clip, so those commands write none.
        """
        is_converting = self.options and (self.options.conversion or self.options.export)
        if self.target and not is_converting and not os.path.lexists(self.target):
            with suppress(Exception):  # the job's own error is the one to report
                copy()
                return Outcome(replace(failure.report, output=self.target))
        return failure

    def _copy(self) -> None:
        if self.destination and not (self.options and self.options.export):
            documents.copy(Path(self.path), self.destination)

    def copy_without_blender(self) -> None:
        if destination := self.destination:
            with output.drafting(self.target, Path(self.path).suffix) as draft:
                outputs.write_unchanged(Path(self.path), draft, destination)

    def _work(self, needs: list[str]) -> tuple[list[ClipReport], str | None]:
        """Returns the reports, and the file that a fix wrote. Other files that it touches go into `needs`."""
        options = self.options
        if options and (options.reduce or options.export) and registry.of(self.path) is not registry.BLEND:
            raise InputError("This takes a .blend; import the file into Blender first")
        if options and options.reference:
            options = self._with_reference(options, Path(options.reference), needs)
        document = documents.opened(Path(self.path), self.selection, self.settings, is_saved=bool(self.target))
        needs += document.needs
        outputs.require_apart([self.target] if self.target else [], needs)
        if self.only_opens:
            return [], None
        if options and options.export and self.target:
            from . import exporting

            return exporting.export(self.selection, self.settings, options.export, self.target), self.target
        if options:
            return documents.rewrite(document, options, self.destination)
        parsed = document.parsed if self.trimming and isinstance(document, NativeFile) else None

        def finish(analysis: Analysis, report: ClipReport) -> ClipReport:
            if self.trimming:
                needs.extend(self.trimming.write(analysis.subject, report, parsed, needs))
            return add_excerpts(analysis, report) if self.with_excerpts else report

        return document.check(finish), None

    def _with_reference(self, options: FixOptions, path: Path, needs: list[str]) -> Restoring:
        is_named = self.selection.action is not None
        every = Selection(all_actions=self.selection.all_actions or is_named, run_scripts=self.selection.run_scripts)
        try:
            document = documents.opened(path, every, self.settings)
            subjects = document.subjects()
        except InputError as error:
            raise InputError(f"The reference '{path.name}': {error}") from error
        needs += [str(path), *document.needs]
        is_single = is_named or not registry.needs_blender(self.path)
        return Restoring(**vars(options), references=subjects, is_single=is_single)


def add_excerpts(analysis: Analysis, report: ClipReport) -> ClipReport:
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
