"""A row for each foot under the ruler: its heel's contacts above, its toe's below."""

from __future__ import annotations

import bpy
import numpy as np

from .. import text
from ..state.results import Result
from . import colors, lane_layout, legend, paint

BAR_ALPHA = 0.45


def draw(context: bpy.types.Context, result: Result, strips: lane_layout.Strips) -> None:
    region, report, scale = context.region, result.report, text.ui_scale(context)
    assert region
    feet, (backing, ink) = report.body.feet if report.body else (), colors.backing_and_ink(context)
    height, top, start = strips.foot_height, strips.top, lane_layout.text_start(context)
    alpha, half_step = BAR_ALPHA * (colors.STALE_ALPHA if result.is_stale else 1), report.fps / report.sample_rate / 2
    text.use_widget_font(context, legend.FONT_SHARE)
    for foot in feet[: strips.feet]:
        bottom = top = top - height
        paint.boxes([(0, bottom, region.width, bottom + height)], backing, paint.BACKING_ALPHA)
        for part, low in (("toe", bottom + 1), ("heel", bottom + height // 2)):
            ranges = [span for contact in report.contacts if contact.bone == foot for span in getattr(contact, part)]
            frames = np.reshape(
                [(span.frame_start - half_step, span.frame_end + half_step) for span in ranges], (-1, 2)
            )
            edges = np.clip(paint.frames_to_pixels(region, frames), 0, region.width)
            paint.boxes([(left, low, right, low + height // 2 - 1) for left, right in edges], ink, alpha)
        name, padding = foot.rpartition(":")[2], legend.PADDING_PX * scale
        paint.boxes([(start, bottom, start + text.width_of(name) + 2 * padding, bottom + height)], backing, 1)
        paint.label(name, start + padding, bottom + height / 2 - legend.BASELINE_PX * scale, ink)
