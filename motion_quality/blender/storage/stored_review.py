"""Review notes and done marks. They change no finding, so they are saved apart from the marks that do."""

from __future__ import annotations

import uuid
from dataclasses import replace

import bpy
import numpy as np

from ...core.analysis import review
from ...core.data.annotations import ReviewMark
from ...core.data.errors import InputError
from ...core.data.report import ClipReport
from ...core.math.arrays import Floats
from ..animation.actions import Track
from . import stored
from .stored_ranges import Record, Saved

FORMAT = 1
RECORD = Record("review", FORMAT, "review notes", ReviewMark)


def new_id() -> str:
    """An id that stays unique when actions from different files come to play on one rig."""
    return uuid.uuid4().hex[:8]


def _frames(report: ClipReport) -> Floats:
    """The clip's samples, on which findings lie, and its whole frames, on which notes do."""
    start, end = report.frame_start, report.frame_end
    samples = np.linspace(start, end, round((end - start) / report.fps * report.sample_rate) + 1)
    return np.union1d(samples.round(3), np.arange(np.floor(start), np.ceil(end) + 1))


def in_scene(rig: bpy.types.Object, track: Track | None, report: ClipReport) -> tuple[ReviewMark, ...]:
    return RECORD.in_scene(rig, track, _frames(report))


def applied(rig: bpy.types.Object, track: Track | None, report: ClipReport) -> ClipReport:
    """The report with the saved review. One that cannot be read costs no findings, and is named in the notes."""
    try:
        with stored.readable():
            return review.applied(report, in_scene(rig, track, report))
    except InputError as error:
        return replace(report, notes=tuple(dict.fromkeys((*report.notes, str(error)))))


def add(rig: bpy.types.Object, report: ClipReport, mark: ReviewMark) -> None:
    RECORD.add(rig, _frames(report), mark)


def with_id(rig: bpy.types.Object, *ids: str) -> list[Saved[ReviewMark]]:
    """The saved parts of these marks. A mark has several where it spans strips or the seam of a repeat."""
    return [saved for saved in RECORD.saved(rig) if saved.mark.id in ids]
