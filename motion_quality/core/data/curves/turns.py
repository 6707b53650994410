"""Finds neighboring keys between which a rotation may take a wrong way. Only the poses show whether it does."""

from __future__ import annotations

import math

import numpy as np

from ...math import euler, quaternion
from ...math.arrays import TINY, Floats, dot, unit
from . import flips
from .model import Curves, Fault, Kind

LEAST_FRAMES = 3.0  # between two keys; nearer ones leave no way between them to see
FAR_RAD = math.radians(135)  # the other way round a smaller turn is one that no animator would mean
LEAST_BOW_RAD = math.radians(5)  # moves a hand by 5 cm on a straight arm
WAY_STEPS = 32  # along a turn, so that its angles can be followed past a gimbal lock
_BETWEEN = np.linspace(0, 1, 9)[1:-1, None]


def find(bone: str | None, curves: Curves) -> list[Fault]:
    """Returns a `far_turn` for each turn of over `FAR_RAD`, and a `bow` where Euler angles leave the direct turn."""
    if bone is None or not (curves.order or curves.channel == "rotation_quaternion"):
        return []
    is_open = np.diff(curves.frames) >= LEAST_FRAMES
    if not is_open.any() or not np.isfinite(curves.values).all():
        return []
    is_open &= True if curves.is_held is None else ~curves.is_held[:-1]
    if not curves.order:
        rotations = unit(curves.values)
        turns = 2 * np.arccos(np.clip(dot(rotations[:-1], rotations[1:]), -1, 1))
        return [_fault(curves, "far_turn", bone, at, turns[at]) for at in np.flatnonzero(is_open & (turns > FAR_RAD))]
    changes = np.sort(np.abs(np.diff(curves.values, axis=0)), axis=1)
    turns = np.linalg.norm(changes, axis=1)
    found = [_fault(curves, "far_turn", bone, at, turns[at]) for at in np.flatnonzero(is_open & (turns > FAR_RAD))]
    # A bow is at most an eighth of the products of the changes, taken in pairs.
    bounds = (changes * np.roll(changes, 1, axis=1)).sum(axis=1) / 8
    for at in np.flatnonzero(is_open & (bounds > LEAST_BOW_RAD)):
        start, end = curves.values[at : at + 2]
        rotations = curves.rotations(np.array([start, *(start + _BETWEEN * (end - start)), end]))
        bow = quaternion.angle_between(rotations, on_direct_turn(rotations)).max()
        if rotations[0] @ rotations[-1] > 0 and bow > LEAST_BOW_RAD:
            found.append(_fault(curves, "bow", bone, at, bow))
    return found


def _fault(curves: Curves, kind: Kind, bone: str, key: int, radians: float) -> Fault:
    return curves.fault(kind, bone, slice(key, key + 2), math.degrees(radians))


def on_direct_turn(rotations: Floats) -> Floats:
    """Returns for each of (n, 4) rotations the nearest one on the direct turn from the first to the last."""
    start, end = rotations[0], rotations[-1]
    across = end - (end @ start) * start
    across = across / max(float(np.linalg.norm(across)), TINY)
    return unit((rotations @ start)[:, None] * start + (rotations @ across)[:, None] * across)


def rerouted(curves: Curves, key: int, is_other_way: bool) -> flips.Rewrite:
    """Returns (K, width) signs and offsets for the keys after this one, which leave each key's rotation as it is.

    The next key is then written as the direct turn reaches it, or as the turn the other way round does.
    """
    signs, offsets = np.ones(curves.values.shape), np.zeros(curves.values.shape)
    way = -1 if is_other_way else 1
    if not curves.order:
        signs[key + 1 :] = way
        return signs, offsets
    start, end = curves.rotations(curves.values[key : key + 2])
    reached = curves.values[[key]]
    for share in np.linspace(0, 1, WAY_STEPS + 1)[1:]:
        reached = euler.from_quaternion(unit(start + share * (way * end - start))[None], curves.order, reached)
    signs[key + 1 :], offsets[key + 1 :] = flips.nearest_rewrites(curves, reached, curves.values[[key + 1]])[1]
    return signs, offsets
