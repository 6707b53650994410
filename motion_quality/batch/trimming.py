"""Writes a file's clean ranges as BVH, and removes those that an earlier audit wrote and that no longer hold."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..core.audit import ranges
from ..core.data.errors import InputError
from ..core.data.report import ClipReport
from ..core.subject import Subject
from ..formats import output, registry
from ..formats.bvh import reader as bvh
from ..formats.bvh import trimming as bvh_spans
from .inputs import real

RANGE_NAME = re.compile(r".*_frames_-?[0-9.]+_-?[0-9.]+\.bvh")
LONGEST_NAME = 60  # characters of up to four bytes, where file systems allow 255
LEDGER = ".motion-quality-ranges"  # in each take's folder: a SHA-256 and a file name on each line


def is_range(path: Path, folder: Path) -> bool:
    """Whether a file is named and placed as a clean range in this folder."""
    return bool(RANGE_NAME.fullmatch(path.name)) and real(folder) in real(path).parents


@dataclass(frozen=True)
class Trimming:
    folder: str  # of this file alone
    cutting: ranges.Cutting

    def write(
        self, subject: Subject, report: ClipReport, parsed: registry.Parsed | None, taken: Collection[str]
    ) -> list[str]:
        """Writes a clip's ranges under other names than the `taken` ones, and returns their paths."""
        planned = self._planned(report, taken)
        for path, frames in planned.items():
            span = subject.clip.span(*frames)
            if isinstance(parsed, bvh.Document):
                data = bvh_spans.of_rows(parsed, range(len(parsed.rows))[span])
            else:
                data = bvh_spans.converted(subject, span)
            with output.drafting(path, ".bvh") as draft:
                draft.write_bytes(data)
                with Path(self.folder, LEDGER).open("a", encoding="utf-8") as ledger:
                    ledger.write(f"{hashlib.sha256(data).hexdigest()} {Path(path).name}\n")
        return list(planned)

    def paths(self, clips: Iterable[ClipReport]) -> list[str]:
        """Returns the files that `write` makes of these clips."""
        paths: list[str] = []
        for clip in clips:
            paths += self._planned(clip, paths)
        return paths

    def _planned(self, report: ClipReport, taken: Collection[str]) -> dict[str, tuple[float, float]]:
        name = re.sub(r"[^\w-]+", "_", report.action)[-LONGEST_NAME:]
        while any(Path(path).name.lower().startswith(f"{name}_frames_".lower()) for path in taken):
            name += "_"
        kept = ranges.cut(report, self.cutting).ranges
        return {str(Path(self.folder, f"{name}_frames_{start}_{end}.bvh")): (start, end) for start, end in kept}


def remove_stale(folder: Path, current: Collection[Path]) -> None:
    """Removes the ranges that an audit wrote and nobody has edited, except the `current` files and takes' folders."""
    for ledger in [ledger for ledger in folder.rglob(LEDGER) if ledger.parent not in current]:
        try:
            lines, kept = set(ledger.read_text(encoding="utf-8", errors="replace").splitlines()), []
            for path in sorted(ledger.parent.glob("*.bvh")):
                line = f"{output.digest(path)} {path.name}"
                if line in lines and path in current:
                    kept.append(f"{line}\n")
                elif line in lines:
                    path.unlink()
            if kept:
                output.write_text(ledger, kept)
                continue
            ledger.unlink()
        except OSError as error:
            raise InputError(f"The earlier ranges in {ledger.parent} cannot be removed: {error.strerror}") from error
        with suppress(OSError):
            os.rmdir(ledger.parent)
