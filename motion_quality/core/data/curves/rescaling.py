"""Stretches in which a bone's keyed scale leaves its usual value."""

from __future__ import annotations

import numpy as np

from ...math import spans
from ...math.arrays import Floats
from .invalid import ZERO_SCALE
from .model import Curves, Fault

SAME_SHARE = 0.002  # exporters leave this much of noise on a scale of one
CHANGED_SHARE = 0.02  # less changes no limb by a centimeter


def find(bone: str | None, curves: Curves) -> list[Fault]:
    if curves.channel != "scale":
        return []
    changes = _changes(curves)
    return [
        curves.fault("rescaled", bone, spans.widened(run, 1), changes[run].max())
        for run in spans.runs(changes > SAME_SHARE)
        if changes[run].max() > CHANGED_SHARE
    ]


def restored(curves: Curves, within: tuple[float, float]) -> Floats:
    """Returns (K, 3) scales, with the usual one on the keys between these frames that depart from it."""
    is_chosen = (curves.frames >= within[0]) & (curves.frames <= within[1])
    runs = (run for run in spans.runs(_changes(curves) > SAME_SHARE) if is_chosen[run].any())
    return np.where(spans.to_mask(runs, len(is_chosen))[:, None], _usual(curves), curves.values)


def _is_valid(curves: Curves) -> np.ndarray:
    return (np.isfinite(curves.values) & (np.abs(curves.values) > ZERO_SCALE)).all(axis=1)


def _usual(curves: Curves) -> Floats:
    valid = curves.values[_is_valid(curves)]
    if not len(valid) or (np.abs(valid - 1).max(axis=1) < SAME_SHARE).any():
        return np.ones(3)
    return valid[np.argsort(valid[:, 1])[len(valid) // 2]]


def _changes(curves: Curves) -> Floats:
    return np.where(_is_valid(curves), np.abs(curves.values / _usual(curves) - 1).max(axis=1), 0)
