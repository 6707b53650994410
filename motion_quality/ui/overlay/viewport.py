"""The selected finding, the footprints and the ghosts in the 3D Viewport."""

from __future__ import annotations

import blf
import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from ...core import checks
from ...core.analysis.run import Analysis
from ...core.data.report import Finding
from ...core.drawing import illustration
from ...core.drawing.sketch import Figure, Sketch
from ...core.math.arrays import Floats
from ...core.repair import ghosts
from .. import text
from ..state import options, results, workspace
from ..state.results import Result
from . import cache, colors, legend, paint
from .colors import Color

# Pixels at a UI scale of 1.
LINE_PX, GHOST_PX, FOOTPRINT_PX = 2.5, 3.5, 1.5
LABEL_OFFSET_PX = 18
TINT_ALPHA, FOOTPRINT_ALPHA = 0.55, 0.45
FOOTPRINTS_S = 3.0  # before and after the current frame; all of a long clip's would carpet the floor

# A bone of length 1, as Blender draws it.
_WAIST = [(0.13, 0.12, 0.13), (0.13, 0.12, -0.13), (-0.13, 0.12, -0.13), (-0.13, 0.12, 0.13)]
_BONE = np.array([(end, _WAIST[at - 1], _WAIST[at]) for at in range(4) for end in ((0, 0, 0), (0, 1, 0))])


def _sketch(analysis: Analysis, finding: Finding) -> Sketch:
    return checks.illustrate(analysis.subject, finding)


def _footprints(analysis: Analysis) -> tuple[Floats, Floats]:
    return illustration.footprints(analysis.subject)


def _shown(context: bpy.types.Context) -> Result | None:
    result, space = results.shown(context), context.space_data
    is_on = isinstance(space, bpy.types.SpaceView3D) and space.overlay.show_overlays
    return result if is_on and result and not result.is_stale else None


def draw() -> None:
    context = bpy.context
    if not (result := _shown(context)):
        return
    chosen, finding = options.of(context), result.finding
    with paint.blending():
        # Footprints alone are not worth sampling a file that was just opened.
        if chosen.show_footprints and result.analysis and (prints := cache.wanted(result, _footprints)):
            _draw_footprints(context, *prints, result.report.fps)
        if chosen.show_comparison and result.compared:
            reference, candidate = result.compared.figures
            _draw_figure(context, candidate, chosen.candidate_color[:], 2 * GHOST_PX)
            _draw_figure(context, reference, chosen.reference_color[:], GHOST_PX)
        if chosen.show_sketch and finding:
            _tint(context, finding)
        if chosen.show_ghost:
            _draw_figure(context, result.original, colors.ORIGINAL, GHOST_PX)
        if chosen.show_ghost and finding and finding.fixes:
            _draw_figure(context, cache.wanted(result, ghosts.fixed, finding), colors.FIXED, GHOST_PX)
        if chosen.show_sketch and finding and (sketch := cache.wanted(result, _sketch, finding)):
            inks = {"defect": colors.of_kind(finding.check), "true": colors.TRUE, "plain": colors.PLAIN}
            for lines, ink in sketch.lines:
                _draw_lines(context, lines, inks[ink], LINE_PX)
            for figure, ink in sketch.figures:
                _draw_figure(context, figure, inks[ink], LINE_PX)


def draw_labels() -> None:
    context = bpy.context
    result = _shown(context)
    if not result or not result.finding or not options.of(context).show_sketch:
        return
    assert context.region and context.region_data
    sketch, scale = cache.wanted(result, _sketch, result.finding), text.ui_scale(context)
    text.use_widget_font(context)
    for point, words in sketch.labels if sketch else ():
        if place := location_3d_to_region_2d(context.region, context.region_data, Vector(point.tolist())):
            (width, height), padding = blf.dimensions(0, words), legend.PADDING_PX * scale
            x, y = place.x + LABEL_OFFSET_PX * scale, place.y + LABEL_OFFSET_PX * scale
            with paint.blending():
                paint.boxes([(x - padding, y - padding, x + width + padding, y + height + padding)], (0, 0, 0), 0.75)
                paint.label(words, x, y, colors.TRUE)


def _draw_lines(context: bpy.types.Context, lines: Floats, rgb: Color, width: float, alpha: float = 1) -> None:
    assert context.region
    paint.lines_in_space(context.region, lines, width * text.ui_scale(context), rgb, alpha)


def _draw_figure(context: bpy.types.Context, figure: Figure | None, rgb: Color, width: float) -> None:
    assert context.scene
    if figure and (lines := figure.at(context.scene.frame_float)) is not None:
        _draw_lines(context, lines, rgb, width)


def _draw_footprints(context: bpy.types.Context, frames: Floats, prints: Floats, fps: float) -> None:
    """Draws the footprints, those of planted feet brighter."""
    assert context.scene
    away = np.maximum(frames[:, 0] - context.scene.frame_float, context.scene.frame_float - frames[:, 1])
    for is_shown, alpha in (((away > 0) & (away < FOOTPRINTS_S * fps), FOOTPRINT_ALPHA), (away <= 0, 1)):
        _draw_lines(context, prints[is_shown].reshape(-1, 2, 3), colors.PLAIN, FOOTPRINT_PX, alpha)


def _tint(context: bpy.types.Context, finding: Finding) -> None:
    rig = workspace.active_rig(context)
    if rig and rig.pose and (bone := rig.pose.bones.get(finding.bone or finding.control or "")):
        matrix = np.array(rig.matrix_world @ bone.matrix)
        corners = _BONE * bone.bone.length @ matrix[:3, :3].T + matrix[:3, 3]
        paint.faces_in_space(corners, colors.of_kind(finding.check), TINT_ALPHA)
