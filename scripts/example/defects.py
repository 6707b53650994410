"""Defects of known place and size to put into the walk. Times are seconds, and lengths meters."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from motion_quality.core.math import quaternion
from motion_quality.core.math.arrays import Floats

from . import gait
from .gait import Nudge, Walk, ease

SLIDE_S = (0.15, 0.5)  # after the heel strike
EXAMPLE_RATE = 30


def slide(side: str, step: int, distance: float) -> Nudge:
    """The planted foot drifts outwards, and returns in its next swing."""
    at = gait.strike(side, step)
    offset = gait.X * gait.SIDES[side] * distance
    return lambda t: np.outer(ease(t, at + SLIDE_S[0], at + SLIDE_S[1]) - ease(t, at + 0.85, at + 1.15), offset)


def raised(walk: Walk, start: float, end: float, height: float, blend: float = 0.25) -> Walk:
    """The whole body hovers, or sinks for a negative height."""
    weight = ease(walk.times, start - blend, start) - ease(walk.times, end, end + blend)
    return replace(walk, root=walk.root + np.outer(weight, gait.Z * height))


def turned(walk: Walk, bone: str, degrees: Floats) -> Walk:
    """By (N, 3) rotation vectors."""
    turns, at = walk.turns.copy(), walk.bones.names.index(bone)
    turns[:, at] = quaternion.multiply(turns[:, at], quaternion.from_rotation_vector(np.radians(degrees)))
    return replace(walk, turns=turns)


def shaken(walk: Walk, bone: str, start: float, end: float, degrees: float, seed: int = 0) -> Walk:
    noise = np.random.default_rng(seed).normal(0, degrees, walk.root.shape)
    return turned(walk, bone, noise * ((walk.times >= start) & (walk.times <= end))[:, None])


def spiked(walk: Walk, bone: str, at: float, degrees: float) -> Walk:
    return turned(walk, bone, np.outer(np.arange(len(walk.root)) == round(at * walk.rate), gait.X * degrees))


def stepped(walk: Walk, bone: str, at: float, degrees: float) -> Walk:
    """The bone jumps and stays."""
    return turned(walk, bone, np.outer(np.arange(len(walk.root)) >= round(at * walk.rate), gait.X * degrees))


def frozen(walk: Walk, start: float, end: float) -> Walk:
    shown = np.arange(len(walk.root))
    shown[round(start * walk.rate) : round(end * walk.rate)] = round(start * walk.rate) - 1
    return replace(walk, root=walk.root[shown], turns=walk.turns[shown])


def example() -> Walk:
    """One defect of each kind."""
    walk = gait.walk(EXAMPLE_RATE, 12, {"L": slide("L", 1, 0.06)})
    walk = shaken(walk, "Forearm.R", 2.6, 3.6, 1.5)
    walk = raised(walk, 4.45, 4.65, -0.08)
    walk = spiked(walk, "Head", 5.8, 14)
    walk = frozen(walk, 6.9, 7.07)
    return raised(walk, 8.9, 9.9, 0.08, blend=0.4)
