"""Where the lanes lie in an animation editor."""

from __future__ import annotations

from dataclasses import dataclass

import bpy

from ...core.checks import CHECKS
from ...core.data.report import ClipReport, Finding
from .. import text
from ..state import rows
from ..state.results import Result

# Pixels at a UI scale of 1.
RULER_PX = 23
SCROLLBAR_PX = 15
MARKERS_PX = 42
LEGEND_PX = 16
LANE_PX = (6, 11)  # in a lower lane, a warning's thin bar would not show
SHARED_LANE_PX = 12
MOST_SHARE = 0.2  # of an editor's height; the lanes shrink towards it


@dataclass(frozen=True)
class Lanes:
    kinds: list[str]  # top to bottom
    bottom: int
    height: int  # of each
    is_shared: bool  # the editor is too low for a lane each, as the default Timeline is

    @property
    def top(self) -> int:
        return self.bottom + self.height * (1 if self.is_shared else len(self.kinds))

    def floor_of(self, kind: str) -> int:
        return self.bottom if self.is_shared else self.top - (self.kinds.index(kind) + 1) * self.height


def is_painted(report: ClipReport, finding: Finding) -> bool:
    """Whether a finding gets a bar. A note on the whole clip does not, since it marks no place."""
    return finding.severity != "info" or (finding.frame_start, finding.frame_end) != (
        report.frame_start,
        report.frame_end,
    )


def painted(result: Result, listing: rows.Listing) -> list[int]:
    return [at for at in rows.listed(result, listing) if is_painted(result.report, result.report.findings[at])]


def has_time(context: bpy.types.Context) -> bool:
    """Whether the editor's horizontal axis is time, which in the Drivers editor it is not."""
    return bool(context.area and context.area.ui_type in ("TIMELINE", "DOPESHEET", "FCURVES"))


def lanes_for(context: bpy.types.Context, report: ClipReport) -> Lanes:
    """Lays out a lane for each kind that was found, above the scrollbar and any markers."""
    assert context.region and context.scene
    present, scale = {each.check for each in report.findings if is_painted(report, each)}, text.ui_scale(context)
    kinds = [check for check in dict.fromkeys([*CHECKS, *sorted(present)]) if check in present]
    has_markers = getattr(context.space_data, "show_markers", False) and len(context.scene.timeline_markers)
    bottom = round((MARKERS_PX if has_markers else SCROLLBAR_PX) * scale)
    ceiling = round(context.region.height - RULER_PX * scale)
    height = int(
        min(max(MOST_SHARE * context.region.height / max(len(kinds), 1), LANE_PX[0] * scale), LANE_PX[1] * scale)
    )
    if bottom + len(kinds) * height + LEGEND_PX * scale <= ceiling:
        return Lanes(kinds, bottom, height, is_shared=False)
    height = round(SHARED_LANE_PX * scale)
    return Lanes(kinds, max(min(bottom, ceiling - height), 0), height, is_shared=True)
