"""Checks or fixes many files."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core import checks
from ..core.audit.ranges import Cutting
from ..core.compare.report import Comparison
from ..core.config.selection import Selection
from ..core.config.settings import Settings
from ..core.cycles.options import ExportOptions
from ..core.data.errors import InputError
from ..core.data.report import SEVERITIES, FileReport, Severity, has_crash, lacks_required
from ..core.repair.options import FixOptions
from ..formats import registry
from ..formats.companions import Destination
from . import documents, outputs, pool
from .cache import Cache
from .inputs import Input, Search, require_file
from .jobs import Job, Outcome, add_excerpts, guarded
from .projects import PathLike, Projects
from .reports import Reports
from .trimming import Trimming, is_range, remove_stale
from .worker import Worker

CLEAN, FOUND, FAILED = 0, 1, 2


@dataclass(frozen=True)
class Progress:
    report: FileReport  # the one that just finished
    done: int
    total: int
    share: float | None  # of the bytes that are to be analyzed; None for a report that took no work


@dataclass(frozen=True)
class Run:
    """What is asked of each file, and where the work is done."""

    selection: Selection
    settings: Settings
    projects: Projects = field(default_factory=Projects)
    jobs: int = 1
    timeout: float | None = None  # seconds for one file
    cache: PathLike | None = None
    scheduler: str | None = None
    shard: tuple[int, int] = (1, 1)
    verbose: bool = False
    progress: Callable[[Progress], None] = lambda _: None
    report_files: Sequence[Path] = ()  # that the caller is going to write

    def __post_init__(self) -> None:
        checks.enabled(self.settings)  # a misspelt check is the call's fault, not each file's
        if self.jobs < 1 or (self.timeout is not None and not 0 < self.timeout < 1e6):
            raise InputError("The jobs must be one or more, and the time limit above zero and under a million seconds")

    def check(self, paths: Iterable[PathLike], with_excerpts: bool = False) -> Reports:
        found = self._included(Search(paths))
        return self._carried_out([(source, self._job(source, with_excerpts=with_excerpts)) for source in found])

    def audit(self, paths: Iterable[PathLike], folder: Path, cutting: Cutting | None) -> Reports:
        """Checks the files. With a `cutting`, it also makes the folder hold their clean ranges, and no older ones."""
        found = [
            source for source in self._included(Search(paths)) if not (source.folder and is_range(source.path, folder))
        ]
        trimmings, taken = dict[str, Trimming](), set[str]()
        for source in found:
            if cutting and not source.problem:
                name = str(source.name.with_name(source.name.name.replace(".", "_")))
                while name.lower() in taken:
                    name += "_"
                taken.add(name.lower())
                trimmings[str(source.path)] = Trimming(str(folder / name), cutting)
        reports = self._carried_out(
            [
                (source, self._job(source, with_excerpts=True, trimming=trimmings.get(str(source.path))))
                for source in found
            ]
        )
        if cutting:
            current = [path for file in reports if file.clips for path in trimmings[file.path].paths(file.clips)]
            of_other_shards = [trimming.folder for path, trimming in trimmings.items() if not reports.has(path)]
            remove_stale(folder, {Path(path) for path in current + of_other_shards})
        return reports

    def fix(self, paths: Sequence[PathLike], options: FixOptions, target: PathLike | None) -> Reports:
        """Fixes the files and writes them to `target`, a file or a folder. With None, it writes nothing."""
        search = Search(paths)
        found = self._included(search)
        if options.reference is not None:
            require_file(Path(options.reference), "reference")
        if target is None:
            return self._carried_out([(source, self._job(source, options=options)) for source in found])
        folder, ledger = Path(target), None
        if outputs.names_a_file(paths, folder):
            targets, folder = [outputs.single(source.path, folder) for source in found], folder.parent
        else:
            ledger = outputs.Ledger(folder, search)
            found = [source for source in found if not (source.folder and ledger.is_ours(source.path))]
            if not found and self._included(search):
                raise InputError(f"There is nothing to fix but the earlier outputs in {folder}")
            targets = outputs.in_folder(found, folder, ledger)
        if options.reference:
            outputs.require_apart(targets, [options.reference])
        self._require_unlinked(targets, found)
        work = [
            (source, self._job(source, options=replace(options, output=str(path)), output_folder=str(folder)))
            for source, path in zip(found, targets, strict=True)
        ]
        return self._carried_out(work, ledger)

    def export(self, path: PathLike, options: ExportOptions, target: PathLike) -> Reports:
        """Exports the clips of one .blend to one file."""
        require_file(Path(path), "scene")
        order = FixOptions(export=options, output=str(outputs.for_export(target)))
        found = Search([path]).inputs
        return self._carried_out([(s, replace(self._job(s, options=order), requires_animation=True)) for s in found])

    def export_scene(self, options: ExportOptions, target: PathLike) -> Sequence[FileReport]:
        """Exports from the file that is open in this Blender. A worker does it, since the exporters need a window."""
        from ..blender import inspection
        from . import scene_comparing

        name, order = inspection.open_path(), FixOptions(export=options, output=str(outputs.for_export(target)))
        with scene_comparing.saved_copy() as copy, closing(Worker(self.verbose)) as worker:
            job = Job(str(copy), self.selection, self.projects.settings(Path(name), self.settings), order)
            return [replace(worker.run(job, self.timeout).report, path=name)]

    def _require_unlinked(self, targets: list[Path], found: list[Input]) -> None:
        """Raises InputError if an output would replace a library or a layer of any input. A job knows only its own."""
        linking = (registry.BLEND, registry.USD)
        existing = [path for path in targets if registry.find(path) in linking and os.path.exists(path)]
        if not existing or len(found) < 2:
            return
        linkers = [source for source in found if registry.find(source.path) in linking]
        needs: set[str] = set()
        unsharded = replace(self, shard=(1, 1), progress=lambda _: None)
        unsharded._carried_out([(source, self._job(source, only_opens=True)) for source in linkers], needs=needs)
        outputs.require_apart(existing, sorted(needs))

    def check_scene(self, with_excerpts: bool) -> Sequence[FileReport]:
        """Checks the file that is open in this Blender."""
        name, document = self._open_scene()
        outputs.require_apart(self.report_files, [*self.projects.files(), *document.needs])
        finish = add_excerpts if with_excerpts else lambda _, report: report
        return [self.projects.judged(guarded(name, lambda: document.check(finish)))]

    def fix_scene(self, options: FixOptions, target: str | None) -> Sequence[FileReport]:
        """Fixes the file that is open in this Blender, and saves it as `fix` does."""
        if options.reference is not None:
            raise InputError("--reference takes files; name the saved scene")
        (name, document), destination = self._open_scene(), None
        if target is not None:
            path = Path(target) if registry.find(target) else Path(target, document.path.name)
            outputs.require_apart([outputs.single(document.path, path)], document.needs)
            options, destination = replace(options, output=str(path)), Destination(path, path.parent)
        report = guarded(name, lambda: documents.rewrite(document, options, destination)[0])
        return [replace(report, output=None if report.error else options.output)]

    def _open_scene(self) -> tuple[str, documents.Document]:
        from ..blender import inspection
        from .blends import BlendFile

        name = inspection.open_path()
        return name, BlendFile(self.selection, self.projects.settings(Path(name), self.settings))

    def _included(self, search: Search) -> list[Input]:
        return [source for source in search.inputs if not self.projects.of(source.path).excludes(source.path)]

    def _job(self, source: Input, **more: Any) -> Job:
        settings, project = self.projects.settings(source.path, self.settings), self.projects.of(source.path)
        may_be_other = source.folder is not None and registry.of(source.path).is_general
        requires_animation = project.requires_animation(source.path) and not may_be_other
        return Job(str(source.path), self.selection, settings, requires_animation=requires_animation, **more)

    def _carried_out(
        self, work: list[tuple[Input, Job]], ledger: outputs.Ledger | None = None, needs: set[str] | None = None
    ) -> Reports:
        """Does the jobs of this shard. The other files that they read are added to `needs`."""
        outputs.require_apart(self.report_files, self.projects.files())
        work, reports = work[self.shard[0] - 1 :: self.shard[1]], Reports()
        cache, keys, sizes = Cache(Path(self.cache)) if self.cache else None, dict[int, str](), dict[int, int]()

        def deliver(at: int, outcome: Outcome, share: float | None = None) -> None:
            source, job = work[at]
            outputs.require_apart(self.report_files, outcome.needs or ())
            if needs is not None:
                needs.update(outcome.needs or ())
            if outcome.report.error and not outcome.report.output and not source.problem:  # its worker may have died
                outcome = job.with_copy(outcome, job.copy_without_blender)
            written = outcome.report.output and job.target
            if written and (suffix := Path(outcome.report.output or "").suffix) != Path(written).suffix:
                written += suffix  # the result has another format than the input
            report = replace(outcome.report, path=job.path, output=written)
            if ledger and report.output:
                ledger.add(Path(report.output))
            if cache and at in keys:
                cache.store(job, keys.pop(at), outcome)
            reports.add(report := self.projects.judged(report))
            self.progress(Progress(report, len(reports), len(work), share))

        for at, (source, job) in enumerate(work):
            key = cache.key(job) if cache and not source.problem else None
            if known := job.failed(source.problem) if source.problem else cache and key and cache.load(job, key):
                deliver(at, known)
            else:
                sizes[at] = _size(source.path)
                keys |= {at: key} if key else {}
        # The largest first, so that no worker ends on one alone.
        waiting = [(at, work[at][1]) for at in sorted(sizes, key=sizes.__getitem__, reverse=True)]
        done, total = 0, sum(sizes.values())
        if waiting:
            with closing(self._results(waiting)) as results:
                for at, outcome in results:
                    deliver(at, outcome, (done := done + sizes[at]) / total)
        return reports

    def _results(self, waiting: list[pool.Numbered]) -> pool.Results:
        if self.scheduler:
            from . import cluster  # only the pip package has it

            return cluster.results(waiting, self.scheduler, self.timeout, self.verbose)
        return pool.results(waiting, self.jobs, self.timeout, self.verbose)


def _size(path: Path) -> int:
    with suppress(OSError):
        return max(os.path.getsize(path), 1)
    return 1


def exit_status(files: Sequence[FileReport], fail_on: Severity, frames: Sequence[float] | None = None) -> int:
    """The exit status of a run. With `frames`, only findings that reach into them count."""
    failing, (start, end), status = SEVERITIES[SEVERITIES.index(fail_on) :], frames or (-math.inf, math.inf), CLEAN
    for file in files:
        if file.error or any(has_crash(clip) or lacks_required(clip) for clip in file.clips):
            return FAILED
        if any(clip.conversion and clip.conversion.is_damaged for clip in file.clips):
            status = FOUND
        findings = (finding for clip in file.clips for finding in clip.findings)
        if any(
            finding.severity in failing and finding.frame_end >= start and finding.frame_start <= end
            for finding in findings
        ):
            status = FOUND
    return status


def comparison_status(comparison: Comparison, fail_on: Severity) -> int:
    """The exit status of a comparison, for which only the findings that the candidate introduced count."""
    clips = replace(comparison.reference, findings=()), replace(comparison.candidate, findings=comparison.introduced)
    return exit_status([FileReport(path="", clips=clips)], fail_on)
