"""A thin lane for each kind of defect along the bottom of an editor."""

from __future__ import annotations

import bpy
import numpy as np

from .. import text
from ..state.results import Result
from . import colors, lane_layout, legend, paint
from .lane_layout import Lanes
from .paint import Box

LEAST_BAR_PX = 3  # a one-frame pop shows at any zoom
BAR_HEIGHTS = {"error": 1.0, "warning": 0.55, "info": 0.2}  # of the lane, so that severity needs no color
BAND_ALPHA = 0.06
STRIPE_ALPHA = 0.02  # every other lane is tinted, to lead the eye along it


def draw(context: bpy.types.Context, result: Result, listed: list[int], with_legend: bool) -> None:
    region, scale, findings = context.region, text.ui_scale(context), result.report.findings
    assert region
    lanes = lane_layout.lanes_for(context, result.report)
    bars = bars_of(context, result, listed, lanes)
    alpha = colors.STALE_ALPHA if result.is_stale else 1.0
    backing, ink = colors.backing_and_ink(context)

    active = bars.get(-1 if result.active is None else result.active)
    if active and result.finding:
        band = (active[0], lanes.top, active[2], region.height - lane_layout.RULER_PX * scale)
        paint.boxes([band], colors.of_kind(result.finding.check), BAND_ALPHA * alpha)
    paint.boxes([(0, lanes.bottom - 1, region.width, lanes.top + 1)], backing, paint.BACKING_ALPHA)
    stripes = range(lanes.bottom + lanes.height, lanes.top, 2 * lanes.height)
    paint.boxes([(0, y, region.width, y + lanes.height) for y in stripes], ink, STRIPE_ALPHA)
    by_kind = {kind: [bars[at] for at in listed if findings[at].check == kind] for kind in lanes.kinds}
    for kind, shapes in by_kind.items():
        paint.boxes(shapes, colors.of_kind(kind), alpha)
    if active:
        paint.outline(active, max(round(scale), 1), ink, alpha)
    if with_legend and lanes.is_shared:
        legend.draw_beside_bars(context, lanes, by_kind, result.is_stale)
    elif with_legend:
        legend.draw_above(context, lanes, result.is_stale)


def bars_of(context: bpy.types.Context, result: Result, listed: list[int], lanes: Lanes) -> dict[int, Box]:
    region, report = context.region, result.report
    assert region
    half_step = report.fps / report.sample_rate / 2  # a sample stands for this much on either side
    findings = [report.findings[at] for at in listed]
    edges = paint.frames_to_pixels(
        region, np.array([(f.frame_start - half_step, f.frame_end + half_step) for f in findings])
    )
    shortfall = np.maximum(LEAST_BAR_PX * text.ui_scale(context) - (edges[:, 1] - edges[:, 0]), 0) / 2
    edges = np.clip(edges + shortfall[:, None] * [-1, 1], -region.width, 2 * region.width)
    bars: dict[int, Box] = {}
    for at, finding, (left, right) in zip(listed, findings, edges, strict=True):
        tall = max(round(lanes.height * BAR_HEIGHTS[finding.severity]), 1)
        base = lanes.floor_of(finding.check) + (lanes.height - tall) // 2
        bars[at] = (left, base, right, base + tall)
    return bars
