"""Strips under the ruler: a comparison's difference, and the active bone's speed and acceleration."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.analysis import derivatives
from ...core.analysis.derivatives import Plot
from ...core.analysis.run import Analysis
from ...core.math import signals
from ...formats.reports.comparison_text import amount
from .. import text
from ..state import options
from ..state.results import Result
from . import cache, colors, lane_layout, legend, paint
from .colors import Color

GRAPH_BACKING_ALPHA = 0.25  # a curve that runs under a plot stays in sight; rows of keys would drown the plot
HEADROOM = 1.15
LIMIT_REACH = 8.0  # times the largest value; the plot would be flat under a limit further up
LINE_PX = 1.5


def _of_bone(analysis: Analysis, name: str, is_angular: bool) -> tuple[Plot, ...]:
    names = analysis.subject.clip.skeleton.names
    if name not in names or len(analysis.subject.clip.frames) < 2:
        return ()
    return derivatives.plots(analysis.subject, names.index(name), is_angular)


def draw(context: bpy.types.Context, rig: bpy.types.Object, result: Result, band: lane_layout.Strips) -> None:
    chosen, strips = options.of(context), list[tuple[str, Plot, Color]]()
    if chosen.show_comparison and result.compared and not result.is_stale:
        frames, values = result.compared.figures[0].frames, result.compared.comparison.curves["position"]
        strips.append(("", Plot("Difference", "cm", frames, np.array(values)), chosen.reference_color[:]))
    assert isinstance(rig.data, bpy.types.Armature)
    if chosen.plots != "NONE" and (bone := rig.data.bones.active):
        plots = cache.wanted(result, _of_bone, bone.name, chosen.plots == "ANGULAR") or ()
        strips += [(f"{bone.name.rpartition(':')[2]} ", *pair) for pair in zip(plots, colors.PLOTS, strict=False)]
    for at, (owner, plot, rgb) in enumerate(strips[: band.plots], 1):
        _draw_strip(context, owner, plot, rgb, band.plots_top - at * band.plot_height, band.plot_height)


def _draw_strip(context: bpy.types.Context, owner: str, plot: Plot, rgb: Color, bottom: int, height: int) -> None:
    """Draws one plot, scaled to the values that are in view."""
    region, scale, (backing, ink) = context.region, text.ui_scale(context), colors.backing_and_ink(context)
    assert region
    first, last = np.searchsorted(plot.frames, [region.view2d.region_to_view(x, 0)[0] for x in (0, region.width)])
    rows = slice(max(first - 1, 0), last + 1)
    frames, values = signals.peaks(plot.frames[rows], plot.values[rows], region.width)
    most = float(values.max())
    limit = plot.limit if plot.limit and plot.limit < LIMIT_REACH * most else None
    per_unit = (height - 2) / (HEADROOM * max(most, limit or 0) or 1)
    alpha = GRAPH_BACKING_ALPHA if lane_layout.is_graph(context) else paint.BACKING_ALPHA
    paint.boxes([(0, bottom, region.width, bottom + height - 1)], backing, alpha)
    points = np.stack([paint.frames_to_pixels(region, frames), bottom + 1 + values * per_unit], axis=1)
    paint.line(region, points, LINE_PX * scale, rgb, 1)
    if limit:
        level = bottom + 1 + limit * per_unit
        paint.boxes([(x, level, x + 4, level + 1) for x in range(0, region.width, 8)], ink, 0.7)

    title = f"{owner}{plot.title}: up to {amount(most, plot.unit)}"
    title += f"; {plot.limit_title} {amount(plot.limit, plot.unit)}" if plot.limit else ""
    text.use_widget_font(context, legend.FONT_SHARE)
    padding, low = legend.PADDING_PX * scale, bottom + height - lane_layout.PLOT_PX[0] * scale
    start = lane_layout.text_start(context)
    paint.boxes([(start, low, start + text.width_of(title) + 2 * padding, bottom + height - 1)], backing, 0.7)
    paint.label(title, start + padding, low + legend.BASELINE_PX * scale, ink)
