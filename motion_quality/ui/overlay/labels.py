"""Text in the 3D Viewport: the selected finding's size, and what the review says of the current frame."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from ...core.data.report import ClipReport
from ...formats.reports.report_text import true_length
from .. import text
from ..state import options, results, rows, workspace
from . import cache, camera, colors, legend, paint, viewport
from .colors import Color

# Pixels at a UI scale of 1.
OFFSET_PX = 18
LINE_PX = 17
NOTE_WIDTH_PX = 220
MOST_LINES = 6  # at one bone; the panel has the rest


def draw() -> None:
    context = bpy.context
    result, rig, chosen = results.shown(context), workspace.active_rig(context), options.of(context)
    if not result or not rig or not rig.pose or not viewport.shows_overlays(context):
        return
    assert context.scene
    text.use_widget_font(context)
    with paint.blending():
        if chosen.show_sketch and result.finding and (sketch := cache.wanted(result, viewport.sketch, result.finding)):
            true = true_length(result.report, result.finding)
            for point, size in sketch.labels:
                words = f"{true} ({size} scaled)" if true else size
                if spacing := sketch.spacing:  # the label goes with the trail
                    point = camera.seen(context, result, spacing).points[spacing.nearest(point)]
                _draw_lines(context, Vector(point.tolist()), [(words, colors.TRUE)], is_above=True)
        said = defaultdict[str | None, list[tuple[str, Color]]](list)
        for bone, words, rgb in _said_at(result.report, context.scene.frame_float) if chosen.show_review else ():
            said[bone] += [(line, rgb) for line in text.wrapped(words, NOTE_WIDTH_PX * text.ui_scale(context))]
        for bone, lines in said.items():
            posed = rig.pose.bones.get(bone or (result.report.body.spine[0] if result.report.body else ""))
            head = rig.matrix_world @ (posed.head if posed else Vector())
            _draw_lines(context, head, lines[:MOST_LINES], is_above=False)


def _said_at(report: ClipReport, frame: float) -> Iterator[tuple[str | None, str, Color]]:
    for note in report.review_notes:
        if note.frame_start - 0.5 <= frame <= note.frame_end + 0.5:
            yield note.bone, f"Done: {note.text}" if note.done else note.text, colors.REVIEW_NOTE
    for finding in report.ignored:
        if finding.reason and finding.frame_start - 0.5 <= frame <= finding.frame_end + 0.5:
            yield finding.bone, f"{rows.kind(finding.check)} ignored: {finding.reason}", colors.PLAIN


def _draw_lines(context: bpy.types.Context, point: Vector, lines: list[tuple[str, Color]], is_above: bool) -> None:
    """Draws lines of text to the right of a point. Those under it get a line that leads there."""
    assert context.region and context.region_data
    if not lines or not (place := location_3d_to_region_2d(context.region, context.region_data, point)):
        return
    offset, step, padding = (pixels * text.ui_scale(context) for pixels in (OFFSET_PX, LINE_PX, legend.PADDING_PX))
    width, height = max(text.width_of(words) for words, _ in lines) + 2 * padding, step * len(lines) + padding
    left, top = place.x + offset, place.y + (offset + height if is_above else -offset)
    if not is_above:
        paint.line(context.region, [place[:], (left, top)], text.ui_scale(context), lines[0][1], 1)
    paint.boxes([(left, top - height, left + width, top)], (0, 0, 0), 0.85)
    for at, (words, rgb) in enumerate(lines, 1):
        paint.label(words, left + padding, top - at * step + padding / 2, rgb)
