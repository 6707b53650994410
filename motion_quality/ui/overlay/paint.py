"""Shapes in a region's pixels, or in the 3D Viewport's space."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from numpy.typing import ArrayLike

from ...core.math.arrays import Floats
from .colors import Color

Box = tuple[float, float, float, float]  # left, bottom, right, top

BACKING_ALPHA = 0.9  # keys behind a lane must not pass for findings


@contextmanager
def blending() -> Iterator[None]:
    before: Any = gpu.state.blend_get()
    gpu.state.blend_set("ALPHA")
    try:
        yield
    finally:
        gpu.state.blend_set(before)


def to_pixels(region: bpy.types.Region, points: Floats) -> Floats:
    """(..., 2) view coordinates to pixels. Blender's own conversion rounds, and takes one point a call."""
    size = np.array([region.width, region.height], dtype=float)
    low, high = (np.array(region.view2d.region_to_view(*corner)) for corner in ((0, 0), size))
    return (points - low) / np.where(high == low, 1, high - low) * size


def frames_to_pixels(region: bpy.types.Region, frames: Floats) -> Floats:
    return to_pixels(region, np.stack([frames, np.zeros_like(frames)], axis=-1))[..., 0]


def boxes(shapes: Sequence[Box] | Floats, rgb: Color, alpha: float) -> None:
    if not len(shapes):
        return
    corners = np.round(np.array(shapes, dtype=np.float32))[:, [0, 1, 2, 1, 2, 3, 0, 1, 2, 3, 0, 3]]
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", (*rgb[:3], alpha))
    batch_for_shader(shader, "TRIS", {"pos": _vertices(corners.reshape(-1, 2))}).draw(shader)


def outlines(shapes: Sequence[Box] | Floats, width: float, rgb: Color, alpha: float) -> None:
    """Draws a line just outside each box."""
    edges: list[Box] = []
    for left, bottom, right, top in shapes:
        edges += [(left - width, bottom, left, top), (right, bottom, right + width, top)]
        edges += [(left - width, edge, right + width, edge + width) for edge in (bottom - width, top)]
    boxes(edges, rgb, alpha)


def label(text: str, x: float, y: float, rgb: Color) -> None:
    blf.color(0, rgb[0], rgb[1], rgb[2], 1)
    blf.position(0, round(x), round(y), 0)
    blf.draw(0, text)
    gpu.state.blend_set("ALPHA")  # drawing text switches it off


def line(region: bpy.types.Region, points: ArrayLike, width: float, rgb: Color, alpha: float) -> None:
    _stroke(region, "LINE_STRIP", np.pad(points, ((0, 0), (0, 1))), width, (*rgb[:3], alpha))


def lines_in_space(region: bpy.types.Region, lines: Floats, width: float, rgb: Color, alpha: float) -> None:
    """Draws (lines, 2, 3) segments in the 3D Viewport."""
    if len(lines):
        _stroke(region, "LINES", lines.reshape(-1, 3), width, (*rgb[:3], alpha))


def faces_in_space(corners: Floats, rgb: Color, alpha: float) -> None:
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", (*rgb[:3], alpha))
    batch_for_shader(shader, "TRIS", {"pos": _vertices(corners.reshape(-1, 3))}).draw(shader)


def _stroke(region: bpy.types.Region, kind: Any, points: Floats, width: float, color: Color) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", (region.width, region.height))
    shader.uniform_float("lineWidth", width)
    shader.uniform_float("color", color)
    batch_for_shader(shader, kind, {"pos": _vertices(points)}).draw(shader)


def _vertices(points: Floats) -> Any:
    return np.ascontiguousarray(points, np.float32)
