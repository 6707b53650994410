"""The selected finding, the footprints and the ghosts in the 3D Viewport."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector

from ...core import checks
from ...core.analysis import excerpt
from ...core.analysis.run import Analysis
from ...core.data.report import Finding
from ...core.drawing import illustration
from ...core.drawing.sketch import Figure, Sketch
from ...core.math.arrays import Floats
from ...core.repair import ghosts
from .. import text
from ..state import options, results
from ..state.results import Result
from . import cache, camera, colors, paint
from .colors import Color

# Pixels at a UI scale of 1.
LINE_PX, GHOST_PX, FOOTPRINT_PX = 2.5, 3.5, 1.5
TINT_ALPHA, FOOTPRINT_ALPHA = 0.55, 0.45
FOOTPRINTS_S = 3.0  # before and after the current frame; all of a long clip's would carpet the floor

# A bone of length 1, as Blender draws it.
_WAIST = [(0.13, 0.12, 0.13), (0.13, 0.12, -0.13), (-0.13, 0.12, -0.13), (-0.13, 0.12, 0.13)]
_BONE = np.array([(end, _WAIST[at - 1], _WAIST[at]) for at in range(4) for end in ((0, 0, 0), (0, 1, 0))])


def sketch(analysis: Analysis, finding: Finding) -> Sketch:
    return checks.illustrate(excerpt.subject_of(analysis, finding), finding)


def _bone(analysis: Analysis, name: str | None) -> Figure | None:
    return illustration.bone(analysis.subject, name)


def shows_overlays(context: bpy.types.Context) -> bool:
    return isinstance(space := context.space_data, bpy.types.SpaceView3D) and space.overlay.show_overlays


def draw() -> None:
    context = bpy.context
    if not (result := results.shown(context)) or result.is_stale or not shows_overlays(context):
        return
    chosen, finding = options.of(context), result.finding
    with paint.blending():
        # Footprints alone are not worth sampling a file that was just opened.
        if chosen.show_footprints and result.analysis and (prints := cache.wanted(result, excerpt.footprints)):
            _draw_footprints(context, *prints, result.report.fps)
        if chosen.show_comparison and result.compared:
            reference, candidate = result.compared.figures
            _draw_figure(context, candidate, chosen.candidate_color[:], 2 * GHOST_PX)
            _draw_figure(context, reference, chosen.reference_color[:], GHOST_PX)
        if chosen.show_sketch and finding:
            _tint(context, result, finding)
        if chosen.show_ghost:
            _draw_figure(context, result.original, colors.ORIGINAL, GHOST_PX)
        if chosen.show_ghost and finding and finding.fixes:
            _draw_figure(context, cache.wanted(result, ghosts.fixed, finding), colors.FIXED, GHOST_PX)
        if chosen.show_sketch and finding and (drawn := cache.wanted(result, sketch, finding)):
            inks = {"defect": colors.of_kind(finding.check), "true": colors.TRUE, "plain": colors.PLAIN}
            spacing = drawn.spacing and camera.seen(context, result, drawn.spacing)
            for lines, ink in (*drawn.lines, *(spacing.lines if spacing else ())):
                _draw_lines(context, lines, inks[ink], LINE_PX)
            for figure, ink in drawn.figures:
                _draw_figure(context, figure, inks[ink], LINE_PX)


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


def _tint(context: bpy.types.Context, result: Result, finding: Finding) -> None:
    assert context.scene
    figure = cache.wanted(result, _bone, finding.bone or finding.control)
    for head, end in () if not figure or (lines := figure.at(context.scene.frame_float)) is None else lines:
        along = Vector((end - head).tolist())
        axes = np.array(along.to_track_quat("Y", "Z").to_matrix()) * along.length
        paint.faces_in_space(_BONE @ axes.T + head, colors.of_kind(finding.check), TINT_ALPHA)
