"""What the lanes show: a bar for each finding, and for whatever else has frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import bpy

from ...core.checks import CHECKS, is_customary, lost_grip
from ...core.data.report import ClipReport, Finding
from ..state import applied, options, rows, workspace
from ..state.results import Result
from . import colors
from .colors import Color

HEIGHTS = {"error": 1.0, "warning": 0.65, "info": 0.3}  # of the lane, so that severity needs no color


@dataclass(frozen=True, slots=True)
class Bar:
    lane: str  # a check's id, or a key of LANES
    frame_start: float
    frame_end: float
    height: float = HEIGHTS["warning"]  # as a share of the lane
    label: str = ""  # written beside the bar, where there is room
    is_active: bool = False
    is_settled: bool = False  # it is done, and so painted faintly
    show: Callable[[bpy.types.Context], object] | None = None  # what a click on it does


# The name and the color of each lane that is no check's. They lie under those of the checks.
LANES: dict[str, tuple[str, Color]] = {
    "grip": ("Grip", lost_grip.CHECK.color),
    "ignored": ("Ignored", colors.IGNORED),
    "review_note": ("Review Note", colors.REVIEW_NOTE),
    "applied_fix": ("Applied Fix", colors.APPLIED_FIX),
}


def name_of(lane: str) -> str:
    return LANES[lane][0] if lane in LANES else rows.kind(lane)


def color_of(lane: str) -> Color:
    return LANES[lane][1] if lane in LANES else colors.of_kind(lane)


def is_painted(report: ClipReport, finding: Finding) -> bool:
    """Whether a finding gets a bar. A note on the whole clip does not, since it marks no place."""
    is_whole = (finding.frame_start, finding.frame_end) == (report.frame_start, report.frame_end)
    return finding.severity != "info" or not (is_whole or is_customary(finding))


def painted(result: Result, listing: rows.Listing) -> list[int]:
    return [at for at in rows.listed(result, listing) if is_painted(result.report, result.report.findings[at])]


def _call(name: str, _context: bpy.types.Context, **properties: object) -> None:
    operators: Any = bpy.ops
    getattr(operators.motion_quality, name)(**properties)


def _of_review(result: Result) -> Iterator[Bar]:
    for finding in (ignored for ignored in result.report.ignored if is_painted(result.report, ignored)):
        words = ": ".join(filter(None, [rows.kind(finding.check), finding.reason]))
        show = partial(_call, "show_place", frame=finding.frame_worst, bone=finding.control or "")
        yield Bar("ignored", finding.frame_start, finding.frame_end, label=words, show=show)
    for note in result.report.review_notes:
        show = partial(_call, "show_place", frame=note.frame_start, bone=note.bone or "")
        yield Bar("review_note", note.frame_start, note.frame_end, 1.0, note.text, is_settled=note.done, show=show)


def _of_grips(context: bpy.types.Context, result: Result) -> Iterator[Bar]:
    for grip in result.report.grips if options.of(context).show_contacts else ():
        show = partial(_call, "show_place", frame=grip.frame_start, bone=grip.bone)
        yield Bar("grip", grip.frame_start, grip.frame_end, label=f"{grip.bone} on {grip.other}", show=show)


def _of_fixes(context: bpy.types.Context, result: Result) -> Iterator[Bar]:
    rig = workspace.active_rig(context)
    if not rig or not context.scene or not (listed := applied.entries(rig)):
        return
    key = "applied_fix", *((entry.id, entry.frames) for entry in listed)
    if key not in result.drawings:
        result.drawings[key] = applied.places(context.scene, rig, listed)
    for entry in listed:
        show, is_active = partial(_call, "show_fix", number=entry.id), entry.id == applied.choice.number
        for place in result.drawings[key][entry.id]:
            ends = place.frame_start, place.frame_end
            yield Bar("applied_fix", *ends, is_active=is_active, is_settled=entry.strength == 0, show=show)


def of_others(context: bpy.types.Context, result: Result) -> list[Bar]:
    """The bars of LANES. It is called on every redraw."""
    return [*_of_grips(context, result), *_of_review(result), *_of_fixes(context, result)]


def of(context: bpy.types.Context, result: Result) -> list[Bar]:
    """Every bar, of the findings only those that pass the list's filter."""
    return of_others(context, result) + _of_findings(result, result.review, options.listing(context), result.active)


@lru_cache(maxsize=2)
def _of_findings(result: Result, _review: object, listing: rows.Listing, active: int | None) -> list[Bar]:
    return [
        Bar(
            (finding := result.report.findings[at]).check,
            finding.frame_start,
            finding.frame_end,
            HEIGHTS[finding.severity],
            is_active=at == active,
            is_settled=finding.done,
            show=partial(_call, "show_finding", index=at),
        )
        for at in painted(result, listing)
    ]


def lanes_in(context: bpy.types.Context, result: Result) -> list[str]:
    """The lanes from top to bottom. The filter does not change them, so that they keep their places."""
    present = {finding.check for finding in result.report.findings if is_painted(result.report, finding)}
    present |= {bar.lane for bar in of_others(context, result)}
    return [lane for lane in dict.fromkeys([*CHECKS, *sorted(present - set(LANES)), *LANES]) if lane in present]
