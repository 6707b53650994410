"""Writes a file's clean ranges as BVH."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..core.audit import ranges
from ..core.data.report import ClipReport
from ..core.subject import Subject
from ..formats import output, registry
from ..formats.bvh import reader as bvh
from ..formats.bvh import trimming as bvh_spans
from .inputs import real

_OURS = re.compile(r".*_frames_-?[0-9.]+_-?[0-9.]+\.bvh")
LONGEST_NAME = 60  # characters of up to four bytes, where file systems allow 255


def is_range(path: Path, folder: Path) -> bool:
    """Whether an earlier audit wrote this file into its folder of clean ranges."""
    return bool(_OURS.fullmatch(path.name)) and real(folder) in real(path).parents


@dataclass(frozen=True)
class Trimming:
    folder: str  # of this file alone
    margin: float
    shortest: float

    def clear(self) -> None:
        """Removes the ranges of an earlier audit, since they may hold what is now a finding."""
        for path in Path(self.folder).glob("*.bvh"):
            if _OURS.fullmatch(path.name):
                path.unlink()

    def write(
        self, subject: Subject, report: ClipReport, document: registry.Document | None, taken: Collection[str]
    ) -> list[str]:
        name = re.sub(r"[^\w-]+", "_", report.action)[-LONGEST_NAME:]
        while any(Path(each).name.lower().startswith(f"{name}_frames_".lower()) for each in taken):
            name += "_"
        written = []
        for start, end in ranges.cut(report, ranges.Cutting(self.margin, self.shortest)).ranges:
            span = subject.clip.span(start, end)
            written.append(str(Path(self.folder, f"{name}_frames_{start}_{end}.bvh")))
            with output.drafting(written[-1], ".bvh") as draft:
                if isinstance(document, bvh.Document):
                    draft.write_bytes(bvh_spans.trimmed(document, span))
                else:
                    draft.write_bytes(bvh_spans.converted(subject, span))
        return written
