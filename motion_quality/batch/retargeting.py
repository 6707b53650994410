"""Puts the takes of some files on the character of another. The job crosses to another process as JSON."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..core.config.selection import Selection
from ..core.config.settings import Settings
from ..core.data.errors import InputError, NotAnimatedError
from ..core.data.report import ClipReport, FileReport
from ..core.plugins import loaded
from ..core.subject import Subject
from ..formats import output, registry
from ..formats.reports import report_json
from . import documents, outputs
from .inputs import Search, real, require_file
from .jobs import cause_of, guarded
from .projects import PathLike, Projects

log = logging.getLogger(__name__)

SUFFIXES = (".blend", ".fbx", ".glb", ".gltf")


@dataclass(frozen=True)
class Source:
    path: str
    settings: Settings
    problem: str | None = None  # why there is nothing to read here
    may_be_other: bool = False  # it was found in a folder, and its kind often holds no motion


@dataclass(frozen=True)
class RetargetJob:
    sources: tuple[Source, ...]
    selection: Selection  # of the sources' clips
    target: str
    armature: str | None  # of the target
    settings: Settings  # of the target
    pairs: dict[str, str]
    output: str
    plugins: dict[str, str] = field(default_factory=loaded)

    needs_blender = True

    @classmethod
    def of_files(
        cls,
        paths: Iterable[PathLike],
        selection: Selection,
        target: tuple[PathLike, str | None],
        result: PathLike,
        projects: Projects,
        settings: Settings,
        pairs: Mapping[str, str],
    ) -> RetargetJob:
        """Raises InputError for a wrong call. Only the checks' settings hold for the character too."""
        character, result = Path(target[0]), Path(result)
        require_file(character, "character")
        if result.suffix.lower() not in SUFFIXES:
            raise InputError(f"The output must end in one of {', '.join(SUFFIXES)}")
        found = [source for source in Search(paths).inputs if not projects.of(source.path).excludes(source.path)]
        found = [source for source in found if not (source.folder and real(source.path) == real(character))]
        outputs.require_apart([result], [character, *(source.path for source in found)])
        sources = tuple(
            Source(
                str(source.path),
                projects.settings(source.path, settings),
                source.problem,
                bool(source.folder and not source.problem and registry.of(source.path).is_general),
            )
            for source in found
        )
        checks = Settings(only=settings.only, skip=settings.skip, limits=settings.limits, require=settings.require)
        return cls(
            sources,
            selection,
            str(character),
            target[1],
            projects.settings(character, checks),
            dict(pairs),
            os.fspath(result),
        )

    def to_json(self) -> str:
        return json.dumps({"retarget": asdict(self)}, default=lambda value: value.tolist())

    def run(self) -> list[FileReport]:
        """Works in this process, and replaces the open scene. Raises InputError if the character cannot be used."""
        from ..blender.io import characters
        from ..blender.retarget import retargeting
        from ..core.repair.steps import finished
        from . import blends

        read = [self._read(source) for source in self.sources]
        rate = next((subjects[0].motion.rate for subjects in read if isinstance(subjects, list) and subjects), None)
        try:
            scene, rig = characters.opened(Path(self.target), self.armature, self.selection.run_scripts, rate)
        except (InputError, OSError) as error:
            raise InputError(f"The character '{Path(self.target).name}': {cause_of(error)}") from error
        outputs.require_apart([self.output], characters.needs(Path(self.target)))
        settings = self.settings if self.settings.floor is not None else replace(self.settings, floor=0.0)
        retargeter, reports = retargeting.Retargeter(scene, rig, settings, self.pairs), []

        def clips_of(subjects: list[Subject]) -> list[ClipReport]:
            return finished(retargeter.retargeted(subjects))[1]

        for source, subjects in zip(self.sources, read, strict=True):
            if isinstance(subjects, FileReport):
                reports.append(subjects)
            else:
                reports.append(guarded(source.path, partial(clips_of, subjects)))
        if made := [clip for report in reports for clip in report.clips]:
            characters.show(scene, made[-1].frame_start, made[-1].frame_end)
            with output.drafting(self.output, Path(self.output).suffix) as draft:
                if draft.suffix.lower() == ".blend":
                    blends.save_copy(draft, self.output)
                else:
                    characters.export(draft)
        return [replace(report, output=self.output) if report.clips else report for report in reports]

    def _read(self, source: Source) -> list[Subject] | FileReport:
        """Returns a source's clips, or else its report."""
        if source.problem:
            return FileReport(path=source.path, error=source.problem)
        try:
            document = documents.opened(Path(source.path), self.selection, source.settings)
            outputs.require_apart([self.output], document.needs)
            return document.subjects()
        except Exception as error:
            log.debug("Reading %s failed", source.path, exc_info=True)
            if source.may_be_other and isinstance(error, NotAnimatedError):
                return FileReport(path=source.path, note=str(error))
            return FileReport(path=source.path, error=cause_of(error))

    def reply(self) -> dict[str, Any]:
        try:
            return {"files": [report_json.file_to_dict(report) for report in self.run()]}
        except Exception as error:
            log.debug("Retargeting failed", exc_info=True)
            return {"failure": cause_of(error)}
