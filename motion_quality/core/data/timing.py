"""Chooses the frames to sample from the times of the keys."""

from __future__ import annotations

import numpy as np

from ..math.arrays import Floats

SAME_KEY_FRAMES = 0.01  # Blender's own tolerance for two keys on one frame
ON_GRID_STEPS = 0.1  # float32 key times stray from their grid by less than this share of a step
BAKED_SHARE = 0.9  # baked keys follow each other at one interval at least this often
MIN_BAKED_HZ = 10.0  # evenly spaced keys that are rarer than this are key poses, whose in-betweens matter
MIN_BAKED_KEYS = 8  # fewer can be evenly spaced by chance
COMMON_RATES_HZ = (24.0, 30.0, 25.0, 60.0, 50.0, 48.0, 120.0, 100.0, 90.0, 240.0)  # likeliest first
ROUNDING_SHARE = 2e-4  # a measured rate this near a whole number is that number; NTSC lies 1e-3 away


def distinct(times: Floats) -> Floats:
    ordered = np.unique(times)
    return ordered[np.diff(ordered, prepend=-np.inf) > SAME_KEY_FRAMES]


def baked_step(keys: Floats, fps: float) -> float | None:
    """The interval in frames at which sorted, distinct keys were baked; None for keys set by hand."""
    if len(keys) < MIN_BAKED_KEYS:
        return None
    gaps = np.diff(keys)
    typical = float(np.median(gaps))
    regular = np.abs(gaps / typical - 1) < ON_GRID_STEPS
    is_rare = fps / typical < MIN_BAKED_HZ * (1 - ROUNDING_SHARE)
    has_breakdowns = (gaps[1:-1] < (1 - ON_GRID_STEPS) * typical).any()  # samples on the other keys would miss them
    if typical > 1 + SAME_KEY_FRAMES and (regular.mean() < BAKED_SHARE or is_rare or has_breakdowns):
        return None
    rate = fps / float(gaps[regular].mean() if regular.any() else typical)
    whole = next((whole for whole in (fps, round(rate)) if abs(rate - whole) < ROUNDING_SHARE * rate), rate)
    return fps / whole


def sample_frames(keys: Floats, start: float, end: float, fps: float) -> Floats:
    """Even frames from start to end: on the keys if they are baked, else on whole frames."""
    keys = distinct(keys)
    step, origin = baked_step(keys, fps), 0.0
    if step is not None:
        origin = float(keys[len(keys) // 2])
        nearest_whole = round(origin / step) * step
        origin = nearest_whole if abs(origin - nearest_whole) < SAME_KEY_FRAMES / 2 else origin
    step = step or 1.0
    first = np.ceil((start - origin) / step - ON_GRID_STEPS)
    last = np.floor((end - origin) / step + ON_GRID_STEPS)
    return np.round(origin + np.arange(first, last + 1) * step, 6) if last >= first else np.array([start])


def authored_rate(keys: Floats, fps: float) -> float:
    """The frame rate at which keys were made, for formats that store only seconds."""
    keys = distinct(keys)
    if step := baked_step(keys, fps):
        rate = fps / step
        if rate > MIN_BAKED_HZ and _on_grid((keys - keys[0]) / step):
            return rate
    return next((rate for rate in COMMON_RATES_HZ if _on_grid(keys * rate / fps)), fps)


def replaced_rate(stated: float, given: float | None) -> tuple[str, ...]:
    """The note on a rate that the user has set to another than the file's."""
    if given in (None, stated):
        return ()
    return (f"The file says {stated:g} Hz, and is read at the given {given:g} Hz",)


def _on_grid(steps: Floats) -> bool:
    return len(steps) == 0 or bool(np.mean(np.abs(steps - np.round(steps)) < ON_GRID_STEPS) >= BAKED_SHARE)
