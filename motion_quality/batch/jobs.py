"""One file's work. A job crosses to another process as JSON."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..core.analysis import analyze
from ..core.errors import InputError
from ..core.repair.draft import ArrayDraft
from ..core.repair.order import Order
from ..core.repair.workshop import Workshop
from ..core.report import ClipReport, FileReport
from ..core.selection import Selection
from ..core.settings import Settings, unknown_name
from ..formats import bvh, bvh_writer, output

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    path: str
    selection: Selection
    settings: Settings
    order: Order | None = None  # None to check only

    @property
    def needs_blender(self) -> bool:
        return not self.path.lower().endswith(".bvh")

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=lambda value: value.tolist())  # numpy values in settings

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Job:
        order = data["order"] and Order(**data["order"])
        return cls(data["path"], Selection(**data["selection"]), Settings(**data["settings"]), order)

    def run(self) -> FileReport:
        """In this process. A job that needs Blender replaces the open scene."""
        return guarded(self.path, self._clips)

    def _clips(self) -> list[ClipReport]:
        path = Path(self.path)
        if self.needs_blender:
            return self._clips_in_blender(path)
        document = bvh.parse(path.read_bytes(), path.stem)
        for kind in ("armature", "action"):
            if (wanted := getattr(self.selection, kind)) not in (None, path.stem):
                raise unknown_name(kind, wanted, [path.stem])
        return [self._fixed_bvh(document, self.order) if self.order else analyze(document.clip, self.settings)]

    def _clips_in_blender(self, path: Path) -> list[ClipReport]:
        if self.order:
            from . import fixing

            return fixing.fix_file(path, self.selection, self.settings, self.order)
        from ..blender import inspection

        return inspection.check_file(path, self.selection, self.settings)

    def _fixed_bvh(self, document: bvh.Document, order: Order) -> ClipReport:
        workshop = Workshop(ArrayDraft(document.clip), self.settings)
        repairs = order.carry_out(workshop)
        data = bvh_writer.patched(document, workshop.analysis.subject.clip, workshop.analysis.subject.body.leg_length)
        # The report is that of the file as written.
        result = (
            analyze(bvh.parse(data, document.clip.action).clip, self.settings)
            if workshop.kept
            else workshop.analysis.report()
        )
        with output.drafting(order.output, ".bvh") as draft:
            draft.write_bytes(data)
        return replace(result, repairs=tuple(repairs))


def guarded(path: str, work: Callable[[], Iterable[ClipReport]]) -> FileReport:
    """Whatever goes wrong with one file becomes its error, so that the others still run."""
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
