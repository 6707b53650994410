"""One file's work. A job crosses to another process as JSON."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..core.analysis.run import Analysis, analyze
from ..core.audit import excerpts
from ..core.config.selection import Selection
from ..core.config.settings import Settings, for_action, unknown_name
from ..core.data.errors import InputError, NotAnimatedError
from ..core.data.report import ClipReport, FileReport, has_crash
from ..core.repair.draft import ArrayDraft
from ..core.repair.options import FixOptions
from ..core.repair.session import Session
from ..formats import output
from ..formats.bvh import reader as bvh
from ..formats.bvh import writer as bvh_writer
from ..formats.gltf import container as gltf_container
from ..formats.reports import report_json
from . import inputs
from .trimming import Trimming

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    report: FileReport
    needs: tuple[str, ...] | None = None  # the other files that it holds for; None if a second try may end otherwise

    def to_dict(self) -> dict[str, Any]:
        return {"report": report_json.file_to_dict(self.report), "needs": self.needs}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Outcome:
        return cls(report_json.file_from_dict(data["report"]), None if data["needs"] is None else tuple(data["needs"]))


@dataclass(frozen=True)
class Job:
    path: str
    selection: Selection
    settings: Settings
    order: FixOptions | None = None  # None to check only
    requires_animation: bool = True
    with_excerpts: bool = False
    trimming: Trimming | None = None

    @property
    def needs_blender(self) -> bool:
        return inputs.needs_blender(self.path)

    @property
    def target(self) -> str | None:
        """The file that a fix writes."""
        return self.order.output if self.order else None

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=lambda value: value.tolist())  # numpy values in settings

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Job:
        kinds: dict[str, Any] = {
            "selection": Selection,
            "settings": Settings,
            "order": FixOptions,
            "trimming": Trimming,
        }
        return cls(**data | {name: kind(**data[name]) for name, kind in kinds.items() if data[name]})

    def absolute(self) -> Job:
        """For a process with another working directory."""
        order = self.order and replace(self.order, output=self.target and os.path.abspath(self.target))
        trimming = self.trimming and replace(self.trimming, folder=os.path.abspath(self.trimming.folder))
        return replace(self, path=os.path.abspath(self.path), order=order, trimming=trimming)

    def failed(self, cause: str) -> Outcome:
        return Outcome(FileReport(path=self.path, error=cause))

    def run(self) -> Outcome:
        """In this process. A job that needs Blender replaces the open scene."""
        written: list[str] = [self.target] if self.target else []
        try:
            report = FileReport(path=self.path, clips=tuple(self._clips(written)))
        except NotAnimatedError as error:
            report = FileReport(path=self.path, error=str(error) if self.requires_animation else None)
        except Exception as error:
            log.debug("Reading %s failed", self.path, exc_info=True)
            return self.failed(cause_of(error))
        return Outcome(report, None if any(map(has_crash, report.clips)) else (*self._linked(), *written))

    def _linked(self) -> list[str]:
        if self.path.lower().endswith(".blend"):
            from ..blender.io import importers

            return importers.libraries()
        is_gltf = self.path.lower().endswith((".gltf", ".glb", ".vrm"))
        paths = [Path(each) for each in (self.path, self.target) if each and is_gltf]
        return [buffer for path in paths for buffer in gltf_container.buffers_beside(path)]

    def _clips(self, written: list[str]) -> list[ClipReport]:
        path = Path(self.path)
        document = None if self.needs_blender else bvh.read(path)
        if self.trimming:
            self.trimming.clear()

        def finish(analysis: Analysis, report: ClipReport) -> ClipReport:
            if self.trimming:
                written.extend(self.trimming.write(analysis.subject, report, document, written))
            return with_excerpts(analysis, report) if self.with_excerpts else report

        if document is None:
            from ..blender import inspection
            from . import fixing

            if self.order:
                return fixing.fix_file(path, self.selection, self.settings, self.order)
            return inspection.check_file(path, self.selection, self.settings, finish)
        for kind in ("armature", "action"):
            if (wanted := getattr(self.selection, kind)) not in (None, path.stem):
                raise unknown_name(kind, wanted, [path.stem])
        settings = for_action(self.settings, path.stem)
        if self.order:
            return [_fixed_bvh(document, settings, self.order)]
        analysis = Analysis(document.clip, settings)
        document = document if self.trimming else None  # its text and rows are a fifth of the memory
        return [finish(analysis, analysis.report())]


def with_excerpts(analysis: Analysis, report: ClipReport) -> ClipReport:
    return replace(report, excerpts=excerpts.of(analysis.subject, report))


def _fixed_bvh(document: bvh.Document, settings: Settings, order: FixOptions) -> ClipReport:
    session = Session(ArrayDraft(document.clip), settings)
    repairs = order.carry_out(session)
    data = bvh_writer.patched(document, session.analysis.subject.clip, session.analysis.subject.body.leg_length)
    # The report is that of the file as written.
    result = (
        analyze(bvh.parse(data, document.clip.action).clip, settings) if session.kept else session.analysis.report()
    )
    with output.drafting(order.output, ".bvh") as draft:
        draft.write_bytes(data)
    return replace(result, repairs=tuple(repairs))


def guarded(path: str, work: Callable[[], Iterable[ClipReport]]) -> FileReport:
    """Whatever goes wrong becomes the file's error."""
    try:
        return FileReport(path=path, clips=tuple(work()))
    except Exception as error:
        log.debug("Reading %s failed", path, exc_info=True)
        return FileReport(path=path, error=cause_of(error))


def cause_of(error: Exception) -> str:
    """One sentence on one line."""
    if isinstance(error, InputError):
        cause = str(error)
    elif isinstance(error, OSError):
        cause = f"The file cannot be read: {error.strerror or error}"
    elif isinstance(error, MemoryError):
        cause = "The file needs more memory than there is"
    else:
        cause = f"Reading the file crashed ({type(error).__name__}: {error}); --verbose shows where"
    return " ".join(cause.split("\n"))
