"""A glow along the flagged stretch of each offending F-Curve."""

from __future__ import annotations

import bpy

from .. import text
from ..state import curves
from ..state.results import Result
from . import colors, paint

# Width in pixels at a UI scale of 1, and opacity. The curve and its keys show through.
GLOW = (7.0, 0.2)
ACTIVE_GLOW = (9.0, 0.4)
POINTS_PER_FRAME = 4  # follows a Bezier between whole frames
MOST_STRETCHES = 300  # more would slow a redraw, and hide the curves; the active finding is always drawn


def draw(context: bpy.types.Context, rig: bpy.types.Object, result: Result, listed: list[int]) -> None:
    region, report = context.region, result.report
    assert region
    first, last = (region.view2d.region_to_view(x, 0)[0] for x in (0, region.width))
    step = report.fps / report.sample_rate
    detail = max(min(step, 1 / POINTS_PER_FRAME), 2 * (last - first) / region.width)
    plots, drawn = curves.visible_plots(context, rig), 0
    for at in sorted(listed, key=lambda index: index != result.active):
        finding = report.findings[at]
        # A one-frame spike is the way there and back.
        reach = step if finding.frame_start == finding.frame_end else 0
        start, end = max(finding.frame_start - reach, first), min(finding.frame_end + reach, last)
        width, alpha = ACTIVE_GLOW if at == result.active else GLOW
        for plot in curves.offending(plots, finding) if start < end and drawn < MOST_STRETCHES else ():
            pixels = paint.to_pixels(region, plot.points(start, end, detail))
            dimming = colors.STALE_ALPHA if result.is_stale else 1
            paint.line(region, pixels, width * text.ui_scale(context), colors.of_kind(finding.check), alpha * dimming)
            drawn += 1
