"""What each command does. Each returns its exit status."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from .. import api
from ..batch import auditing, machine, outputs, run, streams
from ..batch.comparing import CompareJob
from ..batch.projects import Projects
from ..batch.retargeting import RetargetJob
from ..batch.run import Run
from ..batch.worker import Worker
from ..core import checks
from ..core.audit.ranges import Cutting
from ..core.config.selection import Selection
from ..core.config.settings import Settings
from ..core.cycles.options import ExportOptions, LoopOptions, ReduceOptions, RootOptions
from ..core.data.errors import InputError
from ..core.data.report import FileReport
from ..core.repair.options import FixOptions
from ..formats import output, registry
from ..formats.reports import report_csv, report_junit, report_text, survey
from ..formats.reports.html import library
from . import arguments
from .progress import Meter


@dataclass(frozen=True)
class Command:
    options: argparse.Namespace
    stdout: TextIO
    in_blender: bool

    def explain(self) -> int:
        self._print([api.explain(self.options.check)])
        return run.CLEAN

    def check(self) -> int:
        options = self.options
        # A shard's report may be merged into a page.
        with_excerpts = options.format == "html" or (options.format == "json" and bool(options.shard))
        with self._running() as running:
            files = running.check(options.paths, with_excerpts) if options.paths else running.check_scene(with_excerpts)
        self._deliver(self._written(files, options.shard), options.output)
        return run.exit_status(files, options.fail_on)

    def fix(self) -> int:
        return self._repair(FixOptions(**self._given("frames", "strength", "blend", "exact", "layer", "reference")))

    def clean(self) -> int:
        return self._repair(FixOptions(**self._given("frames", "strength", "keep_path", "layer"), is_clean_up=True))

    def loop(self) -> int:
        loop = LoopOptions(**self._given("rank", "frames", "shortest", "longest", "keep_heading"))
        return self._repair(FixOptions(loop=loop))

    def root_motion(self) -> int:
        travel = RootOptions(to=self.options.to.replace("-", "_"), **self._given("bone", "turn"))
        return self._repair(FixOptions(root_motion=travel))

    def reduce(self) -> int:
        return self._repair(FixOptions(reduce=ReduceOptions(error=self.options.error)))

    def export(self) -> int:
        options, order = self.options, ExportOptions(clips=self.options.clips)
        if len(options.paths) > 1:
            raise InputError("An export takes one .blend")
        with self._running() as running:
            if options.paths:
                files: Sequence[FileReport] = running.export(options.paths[0], order, options.output)
            else:
                files = running.export_scene(order, options.output)
        self._print(self._written(files))
        return run.exit_status(files, options.fail_on)

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self.options, name) for name in names}

    def _repair(self, order: FixOptions) -> int:
        options = self.options
        if not options.output and not options.dry_run:
            raise InputError("Name the result with --output, or try the fixes with --dry-run")
        target = None if options.dry_run else options.output
        with self._running() as running:
            files = running.fix(options.paths, order, target) if options.paths else running.fix_scene(order, target)
        self._print(self._written(files, options.shard))
        return run.exit_status(files, options.fail_on, order.frames)

    def audit(self) -> int:
        options, folder = self.options, Path(self.options.output)
        cutting = Cutting(options.margin, options.min_length)
        if options.trim and not options.paths:
            raise InputError("--trim takes files; name the saved scene")
        with self._running() as running:
            auditing.prepare(folder)
            trimming = folder / auditing.TRIMMED, cutting if options.trim else None
            files = (
                running.audit(options.paths, *trimming) if options.paths else running.check_scene(with_excerpts=True)
            )
        self._write_audit(files, cutting, options.shard)
        return run.exit_status(files, options.fail_on)

    def merge(self) -> int:
        options, parts = self.options, [Path(path) for path in self.options.reports]
        outputs.require_apart(self._report_files(), map(auditing.report_in, parts))
        files = auditing.merged(parts)
        if options.format != "audit":
            self._deliver(self._written(files), options.output)
        elif options.output:
            self._write_audit(files, Cutting(options.margin, options.min_length))
        else:
            raise InputError("Name the audit's folder with --output")
        return run.exit_status(files, options.fail_on)

    def compare(self) -> int:
        options, projects = self.options, Projects(self.options.config, baseline="")
        reference = options.reference, Selection(options.reference_armature, options.reference_action)
        candidate = options.candidate, arguments.selection(options)
        with_curves = options.curves or options.format == "html"
        job = CompareJob.of_files(reference, candidate, projects, self._settings(), with_curves)
        outputs.require_apart(self._report_files(), projects.files())
        with closing(Worker(options.verbose)) as worker:
            comparison = worker.compare(job) if job.needs_blender and not self.in_blender else job.run().comparison
        write = {"text": api.to_text, "json": api.to_json, "html": api.to_html}[options.format]
        self._deliver([write(comparison)], options.output)
        return run.comparison_status(comparison, options.fail_on)

    def retarget(self) -> int:
        options, projects = self.options, Projects(self.options.config, baseline="")
        target, selection = (options.target, options.target_armature), arguments.selection(options)
        job = RetargetJob.of_files(
            options.paths, selection, target, options.output, projects, self._settings(), dict(options.pair)
        )
        with closing(Worker(options.verbose)) as worker:
            files = job.run() if self.in_blender else worker.retarget(job)
        self._print(self._written(files))
        return run.exit_status(files, options.fail_on)

    def _report_files(self) -> list[Path]:
        """Returns the reports that this command writes."""
        options = self.options
        if not options.output or options.command not in ("check", "audit", "merge", "compare"):
            return []
        if "audit" in (options.command, options.format):
            return [Path(options.output, name) for name in auditing.FILES]
        outputs.require_apart([options.output], options.plugin)
        if registry.find(options.output):
            raise InputError(f"--output names an animation file, which the report would replace: {options.output}")
        return [Path(options.output)]

    def _settings(self) -> Settings:
        settings = arguments.settings(self.options)
        if not (running := {check.id for check in checks.enabled(settings)}):
            raise InputError("--only and --skip leave no check to run")
        if left_out := [check for check in settings.require or () if check not in running]:
            raise InputError(f"--require names {', '.join(left_out)}, which --only or --skip leaves out")
        return settings

    @contextmanager
    def _running(self) -> Iterator[Run]:
        options, settings = self.options, self._settings()
        if not options.paths and not self.in_blender:
            raise InputError(f"Name at least one file or folder to {options.command}")
        # Our own readers end on any file, so a single such file needs no worker to watch it.
        paths = options.paths
        is_one_native = len(paths) == 1 and not registry.needs_blender(paths[0]) and os.path.isfile(paths[0])
        timeout = options.timeout if options.timeout is not None or is_one_native else arguments.TIMEOUT_S
        projects = Projects(options.config, options.baseline, options.accept)
        with closing(Meter(sys.stderr)) as meter:
            yield Run(
                selection=arguments.selection(options),
                settings=settings,
                projects=projects,
                jobs=machine.workers() if options.jobs is None else options.jobs,
                timeout=timeout or None,
                cache=options.cache,
                scheduler=options.scheduler,
                shard=options.shard or (1, 1),
                verbose=options.verbose,
                progress=(lambda _: None) if options.quiet else meter,
                report_files=self._report_files(),
            )
        for path in projects.save():
            streams.write(sys.stderr, [report_text.printable(f"Wrote the baseline {path}"), "\n"])

    def _written(self, files: Sequence[FileReport], shard: tuple[int, int] | None = None) -> Iterable[str]:
        writers: dict[str, Callable[[], Iterable[str]]] = {
            "text": lambda: report_text.chunks(files),
            "json": lambda: auditing.json_chunks(files, shard),
            "junit": lambda: report_junit.chunks(files, self.options.fail_on),
            "csv": lambda: report_csv.chunks(files),
            "html": lambda: library.chunks(files),
        }
        return writers[self.options.format]()

    def _write_audit(self, files: Sequence[FileReport], cutting: Cutting, shard: tuple[int, int] | None = None) -> None:
        folder = Path(self.options.output)
        seen = auditing.write(folder, files, cutting, shard)
        if self.options.format == "json":
            with (folder / "report.json").open(encoding="utf-8") as report:
                self._print(report)
            return
        unread = (f"{file.path} not inspected: {file.error}" for file in files if file.error)
        ending = *unread, report_text.totals(files), f"See {folder / 'index.html'}"
        self._print([*survey.lines(seen), *(f"{report_text.printable(line)}\n" for line in ending)])

    def _deliver(self, report: Iterable[str], target: str | None) -> None:
        if not target:
            self._print(report)
            return
        with output.writing("report", target):
            output.write_text(Path(target), report)

    def _print(self, text: Iterable[str]) -> None:
        try:
            streams.write(self.stdout, text)
        except OSError as error:
            raise InputError(f"The report cannot be printed: {error.strerror}") from error
