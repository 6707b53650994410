"""Names the colors of the lanes, and writes the bars' own labels."""

from __future__ import annotations

import bpy
import numpy as np

from .. import text
from . import bars, colors, lane_layout, paint
from .bars import Bar
from .lane_layout import Lanes
from .paint import Box

# Pixels at a UI scale of 1.
SWATCH_PX = 8
PADDING_PX = 5
FONT_SHARE = 0.9  # of a button's text
BASELINE_PX = 3.5  # below the middle of a line
LEGIBLE_LANE_PX = 9  # the text of a lower lane would cover its neighbors
LEAST_LABEL_PX = 40  # less of a label says nothing
MOST_LABELS = 60  # of the bars in view; more leave no room for any
OUT_OF_DATE = "Out of Date"


def draw(context: bpy.types.Context, lanes: Lanes, placed: list[tuple[Bar, Box]], is_stale: bool) -> None:
    """On the ruler there is no room for text. The list's dots and the viewport's labels stand in for it there."""
    if lanes.is_on_ruler:
        return
    text.use_widget_font(context, FONT_SHARE)
    if not lanes.is_shared:
        _draw_above(context, lanes, is_stale)
    if lanes.is_shared and is_stale:
        _write(context, lanes, lanes.kinds[0], OUT_OF_DATE, lane_layout.text_start(context))
    elif lanes.height >= LEGIBLE_LANE_PX * text.ui_scale(context):
        _draw_beside_bars(context, lanes, placed)


def _draw_above(context: bpy.types.Context, lanes: Lanes, is_stale: bool) -> None:
    """Draws the legend at the right, above the lanes and in their order. It wraps upwards in a narrow editor."""
    assert context.region
    scale, (backing, ink) = text.ui_scale(context), colors.backing_and_ink(context)
    swatch, padding, height = SWATCH_PX * scale, PADDING_PX * scale, round(lane_layout.LEGEND_PX * scale)
    entries: list[tuple[str, colors.Color | None]] = [(OUT_OF_DATE, None)] if is_stale else []
    entries += [(bars.name_of(kind), bars.color_of(kind)) for kind in lanes.kinds]
    right = x = context.region.width - lane_layout.SCROLLBAR_PX * scale
    bottom = lanes.top + 1
    for label, rgb in reversed(entries):
        indent = padding + (swatch + padding if rgb else 0)
        width = round(indent + text.width_of(label) + padding)
        if x < min(width + lane_layout.text_start(context), right):
            x, bottom = right, bottom + height
        x -= width
        paint.boxes([(x, bottom, x + width, bottom + height)], backing, paint.BACKING_ALPHA)
        if rgb:
            low, alpha = bottom + (height - swatch) / 2, colors.STALE_ALPHA if is_stale else 1
            paint.boxes([(x + padding, low, x + padding + swatch, low + swatch)], rgb, alpha)
        paint.label(label, x + indent, bottom + height / 2 - BASELINE_PX * scale, ink)


def _draw_beside_bars(context: bpy.types.Context, lanes: Lanes, placed: list[tuple[Bar, Box]]) -> None:
    """Writes each label after its bar, as far as the next bar. A shared lane also names each kind, once."""
    assert context.region
    scale, named = text.ui_scale(context), set[str]()
    edges = np.reshape([(shape[0], shape[2]) for _, shape in placed], (-1, 2))
    owners = np.array([bar.lane for bar, _ in placed])
    wanting = [entry for entry in placed if entry[0].label or lanes.is_shared]
    for bar, (_, _, end, _) in wanting[:MOST_LABELS]:
        if not bar.label and bar.lane in named:
            continue
        later = edges[(edges[:, 1] > end) & (lanes.is_shared | (owners == bar.lane)), 0]
        room = later.min(initial=context.region.width) - end - 2 * PADDING_PX * scale
        words = bar.label or bars.name_of(bar.lane)
        is_fitting = text.width_of(words) <= room or (bar.label and room >= LEAST_LABEL_PX * scale)
        if is_fitting and end >= lane_layout.text_start(context):
            _write(context, lanes, bar.lane, text.elided(words, room), end)
            named.add(bar.lane)
            edges[(edges[:, 1] == end) & (lanes.is_shared | (owners == bar.lane)), 1] += 1  # or two would overlap


def _write(context: bpy.types.Context, lanes: Lanes, lane: str, words: str, x: float) -> None:
    scale = text.ui_scale(context)
    baseline = lanes.floor_of(lane) + lanes.height / 2 - BASELINE_PX * scale
    paint.label(words, x + PADDING_PX * scale, baseline, colors.backing_and_ink(context)[1])
