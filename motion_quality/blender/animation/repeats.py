"""Cycles that Blender itself repeats: by Cycles modifiers, or by a strip's Repeat."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from ...core.data.timing import SAME_KEY_FRAMES
from .actions import Track
from .layers import Layer

CYCLING_SHARE = 0.5  # of the curves that move; a Cycles modifier on fewer repeats a detail, and not the clip


def repeated_range(track: Track) -> tuple[float, float] | None:
    """The action's frames that its Cycles modifiers repeat; None if they do not."""
    moving = [curve for curve in track.curves if len(curve.keyframe_points) > 1 and not curve.mute]
    ranges = Counter((curve.range()[0], curve.range()[1]) for curve in moving if is_repeated(curve))
    return ranges.most_common(1)[0][0] if ranges.total() > CYCLING_SHARE * len(moving) else None


def is_repeated(curve: Any) -> bool:
    return any(
        modifier.type == "CYCLES" and not modifier.mute and modifier.mode_after.startswith("REPEAT")
        for modifier in curve.modifiers
    )


def first_lap(stack: list[Layer], frames: np.ndarray) -> tuple[float, float] | None:
    """The scene frames of one lap, if one cycle lays down the motion on all of these frames."""
    bases = [layer for layer in stack if layer.mode == "REPLACE"]
    if len(bases) != 1 or len(frames) < 2 or not (loop := bases[0].loop or repeated_range(bases[0].track)):
        return None
    times = bases[0].times
    pace = float(np.median(np.diff(times) / np.diff(frames)))
    if pace <= 0 or not len(starts := np.flatnonzero(np.abs(times - loop[0]) < SAME_KEY_FRAMES)):
        return None
    start = float(frames[starts[bases[0].plays_keys[starts].argmax()]])
    return start, start + (loop[1] - loop[0]) / pace
