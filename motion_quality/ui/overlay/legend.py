"""Names the colors of the lanes."""

from __future__ import annotations

import blf
import bpy

from .. import text
from ..state import rows
from . import colors, lane_layout, paint
from .lane_layout import Lanes
from .paint import Box

# Pixels at a UI scale of 1.
SWATCH_PX = 8
PADDING_PX = 5
FONT_SHARE = 0.9  # of a button's text
BASELINE_PX = 3.5  # below the middle of a line
OUT_OF_DATE = "Out of Date"


def draw_above(context: bpy.types.Context, lanes: Lanes, is_stale: bool) -> None:
    """Draws the legend at the right, above the lanes and in their order. It wraps upwards in a narrow editor."""
    assert context.region
    scale, (backing, ink) = text.ui_scale(context), colors.backing_and_ink(context)
    swatch, padding, height = SWATCH_PX * scale, PADDING_PX * scale, round(lane_layout.LEGEND_PX * scale)
    text.use_widget_font(context, FONT_SHARE)
    entries: list[tuple[str, colors.Color | None]] = [(OUT_OF_DATE, None)] if is_stale else []
    entries += [(rows.kind(kind), colors.of_kind(kind)) for kind in lanes.kinds]
    right = x = context.region.width - lane_layout.SCROLLBAR_PX * scale
    bottom = lanes.top + 1
    for label, rgb in reversed(entries):
        indent = padding + (swatch + padding if rgb else 0)
        width = round(indent + blf.dimensions(0, label)[0] + padding)
        if x < min(width, right):
            x, bottom = right, bottom + height
        x -= width
        paint.boxes([(x, bottom, x + width, bottom + height)], backing, paint.BACKING_ALPHA)
        if rgb:
            low, alpha = bottom + (height - swatch) / 2, colors.STALE_ALPHA if is_stale else 1
            paint.boxes([(x + padding, low, x + padding + swatch, low + swatch)], rgb, alpha)
        paint.label(label, x + indent, bottom + height / 2 - BASELINE_PX * scale, ink)


def draw_beside_bars(context: bpy.types.Context, lanes: Lanes, bars: dict[str, list[Box]], is_stale: bool) -> None:
    """Draws each kind's name after the first of its bars that leaves room, for editors too low for a legend."""
    assert context.region
    scale, ink = text.ui_scale(context), colors.backing_and_ink(context)[1]
    padding, baseline = PADDING_PX * scale, lanes.bottom + lanes.height / 2 - BASELINE_PX * scale
    text.use_widget_font(context, FONT_SHARE)
    if is_stale:
        paint.label(OUT_OF_DATE, padding, baseline, ink)
        return
    taken = [(bar[0], bar[2]) for shapes in bars.values() for bar in shapes]
    for kind, shapes in bars.items():
        width = blf.dimensions(0, rows.kind(kind))[0]
        starts = (bar[2] + padding for bar in shapes if 0 < bar[2] < context.region.width - width - padding)
        free = (x for x in starts if all(right < x or x + width + padding < left for left, right in taken))
        if (x := next(free, None)) is not None:
            paint.label(rows.kind(kind), x, baseline, ink)
            taken.append((x, x + width))
