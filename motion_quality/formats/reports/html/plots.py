"""Plots as SVG."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ....core.math import signals
from ....core.math.arrays import Floats
from .page import text

WIDTH, HEIGHT = 520, 190
LEFT, TOP, BOTTOM = 52, 26, 22  # margins
MAP_WIDTH, NAMES_WIDTH, ROW = 1060, 170, 14
MAP_COLUMNS = 180
FAINTEST_SHARE = 0.03  # of the largest value; a cell with less is left blank


def ticks(low: float, high: float, count: int = 4) -> Floats:
    """Round numbers within the range."""
    rough = (high - low) / count or 1
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    return np.array([factor * step for factor in range(math.ceil(low / step), math.floor(high / step) + 1)], float)


def lines(title: str, frames: Floats, curves: dict[str, Floats]) -> str:
    """An SVG line plot. Each curve's name is also its CSS class."""
    top = max(float(curve.max()) for curve in curves.values()) * 1.05 or 1
    xs = LEFT + (frames - frames[0]) / (np.ptp(frames) or 1) * (WIDTH - LEFT - 8)
    parts = [f'<text class="title" x="{LEFT}" y="14">{text(title)}</text>', *frame_axis(frames, xs, HEIGHT - 6)]

    def y(values: Floats) -> Floats:
        return np.interp(values, [0, top], [HEIGHT - BOTTOM, TOP])

    for value, at in zip(marks := ticks(0, top), y(marks), strict=True):
        parts.append(f'<line x1="{LEFT}" x2="{WIDTH - 8}" y1="{at:.1f}" y2="{at:.1f}"/>')
        parts.append(f'<text x="{LEFT - 6}" y="{at + 4:.1f}" text-anchor="end">{value:,.6g}</text>')
    for at, (name, values) in enumerate(curves.items()):
        places, peaks = signals.peaks(xs, values, WIDTH)
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(places, y(peaks), strict=True))
        parts += [
            f'<polyline class="{name}" points="{points}"/>',
            f'<text class="{name}" x="{WIDTH - 90 + 45 * at}" y="14">{name}</text>',
        ]
    return f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{text(title)}">{"".join(parts)}</svg>'


def heat_map(names: Sequence[str], frames: Floats, values: Floats) -> str:
    """A heat map of (names, frames) values, in which larger values have a stronger color."""
    xs = NAMES_WIDTH + (frames - frames[0]) / (np.ptp(frames) or 1) * (MAP_WIDTH - NAMES_WIDTH - 20)
    height, top = ROW * len(names) + BOTTOM, float(values.max()) or 1
    parts = list(frame_axis(frames, xs, height - 6))
    for row, (name, curve) in enumerate(zip(names, values, strict=True)):
        places, peaks = signals.peaks(xs, curve, MAP_COLUMNS)
        widths = np.diff(places, append=places[-1] + (np.ptp(xs) / len(places) or ROW))
        parts.append(f'<text x="{NAMES_WIDTH - 6}" y="{ROW * row + 11}" text-anchor="end">{text(name[-26:])}</text>')
        parts += [
            f'<rect x="{x:.1f}" y="{ROW * row}" width="{width:.1f}" height="{ROW - 1}" opacity="{share:.2f}"/>'
            for x, width, share in zip(places, widths, peaks / top, strict=True)
            if share > FAINTEST_SHARE
        ]
    return f'<svg viewBox="0 0 {MAP_WIDTH} {height}" role="img" shape-rendering="crispEdges">{"".join(parts)}</svg>'


def frame_axis(frames: Floats, xs: Floats, y: float) -> Iterator[str]:
    for frame in ticks(frames[0], frames[-1], 8):
        yield f'<text x="{np.interp(frame, frames, xs):.1f}" y="{y}" text-anchor="middle">{frame:g}</text>'
