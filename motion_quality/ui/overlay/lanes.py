"""A thin lane for each kind of defect along the bottom of an editor."""

from __future__ import annotations

from collections import defaultdict

import bpy
import numpy as np

from ...core.math import spans
from .. import text
from ..state.results import Result
from . import bars, colors, lane_layout, legend, paint
from .bars import Bar
from .lane_layout import Lanes
from .paint import Box

LEAST_BAR_PX = 6  # a one-frame pop can be seen and hit at any zoom
RULER_ALPHA = 0.16  # of the tint above a bar on the ruler; the numbers show through
BAND_ALPHA = 0.04
STRIPE_ALPHA = 0.01  # every other lane is tinted, to lead the eye along it
SETTLED_ALPHA = 0.12  # of the inside of a bar that is done; its outline keeps the color


def draw(context: bpy.types.Context, result: Result, lanes: Lanes, with_legend: bool) -> None:
    region, scale = context.region, text.ui_scale(context)
    assert region
    placed, alpha = in_view(context, result, lanes), colors.STALE_ALPHA if result.is_stale else 1.0
    backing, ink = colors.backing_and_ink(context)
    active, line = [entry for entry in placed if entry[0].is_active], max(round(scale), 1)

    for bar, (left, _, right, _) in active:
        low, high = (0, lanes.bottom) if lanes.is_on_ruler else (lanes.top, lane_layout.under_ruler(context))
        paint.boxes([(left, low, right, high)], bars.color_of(bar.lane), BAND_ALPHA * alpha)
    if not lanes.is_on_ruler:
        paint.boxes([(0, lanes.bottom - 1, region.width, lanes.top + 1)], backing, paint.BACKING_ALPHA)
        stripes = range(lanes.bottom + lanes.height, lanes.top, 2 * lanes.height)
        paint.boxes([(0, y, region.width, y + lanes.height) for y in stripes], ink, STRIPE_ALPHA)
    else:
        _tint_ruler(region, lanes, placed, alpha)
    alike = defaultdict[tuple[str, bool], list[Box]](list)
    for bar, shape in placed:
        alike[bar.lane, bar.is_settled].append(shape)
    # In a shared lane, a bar over the whole clip must not hide the short ones, nor a note or a fix a defect.
    longest = {group: max(right - left for left, _, right, _ in shapes) for group, shapes in alike.items()}
    for lane, is_settled in sorted(alike, key=lambda group: (group[0] not in bars.LANES, -longest[group])):
        shapes = alike[lane, is_settled]
        paint.boxes(shapes, bars.color_of(lane), alpha * (SETTLED_ALPHA if is_settled else 1))
        if is_settled:
            paint.outlines(np.add(shapes, [line, line, -line, -line]), line, bars.color_of(lane), alpha)
    paint.outlines([shape for _, shape in active], line, ink, alpha)
    if with_legend:
        legend.draw(context, lanes, placed, result.is_stale)


def _tint_ruler(region: bpy.types.Region, lanes: Lanes, placed: list[tuple[Bar, Box]], alpha: float) -> None:
    """Carries each open defect's color up through the ruler, since its bar alone is easy to overlook."""
    owners = np.full(region.width, -1)  # one color a pixel, or overlaps would hide the numbers
    for bar, (left, _, right, _) in sorted(placed, key=lambda entry: entry[1][0] - entry[1][2]):
        if bar.lane not in bars.LANES and not bar.is_settled and bar.height >= bars.HEIGHTS["warning"]:
            owners[max(round(left), 0) : round(right)] = lanes.kinds.index(bar.lane)
    for at, lane in enumerate(lanes.kinds):
        columns = [(run.start, lanes.top, run.stop, region.height) for run in spans.runs(owners == at)]
        paint.boxes(columns, bars.color_of(lane), RULER_ALPHA * alpha)


def in_view(context: bpy.types.Context, result: Result, lanes: Lanes) -> list[tuple[Bar, Box]]:
    """The bars that show in the editor, with their places."""
    region, report, every = context.region, result.report, bars.of(context, result)
    assert region
    half_step = report.fps / report.sample_rate / 2  # a sample stands for this much on either side
    frames = np.reshape([(bar.frame_start - half_step, bar.frame_end + half_step) for bar in every], (-1, 2))
    edges = paint.frames_to_pixels(region, frames)
    shortfall = np.maximum(LEAST_BAR_PX * text.ui_scale(context) - (edges[:, 1] - edges[:, 0]), 0) / 2
    edges = np.clip(edges + shortfall[:, None] * [-1, 1], -region.width, 2 * region.width)
    floors, placed = {kind: lanes.floor_of(kind) for kind in lanes.kinds}, list[tuple[Bar, Box]]()
    for bar, (left, right) in zip(every, edges.tolist(), strict=True):
        if right >= 0 and left <= region.width:
            tall = max(round(lanes.height * bar.height), 1)
            base = floors[bar.lane] + (lanes.height - tall) // (1 if lanes.is_on_ruler else 2)
            placed.append((bar, (left, base, right, base + tall)))
    return placed
