"""Finds neighboring keys that write nearly the same rotation in two ways, so that the curve takes a detour."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ...math import quaternion
from ...math.arrays import Floats, dot, length
from .model import Curves, Fault, Kind

JUMP_RAD = math.pi / 2  # a smaller change of an angle has no shorter way to be written
FASTEST_SPIN_RAD_S = math.radians(1800)  # an animator may key a slower turn the long way on purpose
WRAP_BAND_RAD = math.radians(45)  # unless both keys lie this near half a turn, on opposite sides
NEAR_QUATERNION_RAD = math.pi / 2  # no one keys three quarters of a turn with two quaternions
LEAST_TWITCH_RAD = math.radians(2)  # the detour that another way of writing saves
_BETWEEN = np.array([[0.25], [0.5], [0.75]])

Rewrite = tuple[Floats, Floats]  # signs and offsets that leave a rotation as it is


def find(bone: str | None, curves: Curves) -> list[Fault]:
    return [curves.fault(kind, bone, slice(at, at + 2), math.degrees(twitch)) for at, kind, twitch, _ in _flips(curves)]


def unrolled(curves: Curves) -> Rewrite:
    """Returns (K, width) signs and offsets, such that `signs * values + offsets` has no flip."""
    signs, offsets = np.ones(curves.values.shape), np.zeros(curves.values.shape)
    for at, _, _, (sign, offset) in _flips(curves):
        signs[at + 1 :], offsets[at + 1 :] = signs[at] * sign, signs[at] * offset + offsets[at]
    return signs, offsets


def _flips(curves: Curves) -> Iterator[tuple[int, Kind, float, Rewrite]]:
    if not curves.channel.startswith("rotation"):
        return
    values = np.asfortranarray(np.where(np.isfinite(curves.values), curves.values, np.nan))
    if curves.channel == "rotation_quaternion":
        is_suspect = dot(values[:-1], values[1:]) < 0
    else:
        is_suspect = np.abs(np.diff(values, axis=0)).max(axis=1, initial=0) > (JUMP_RAD if curves.order else 1)
    for at in np.flatnonzero(is_suspect if curves.is_held is None else is_suspect & ~curves.is_held[:-1]):
        start, end = values[at : at + 2]
        kind, (sign, offset) = nearest_rewrite(curves, start, end)
        twitch = _detour(curves, start, end)
        is_shorter = twitch - _detour(curves, start, sign * end + offset) > LEAST_TWITCH_RAD
        if is_shorter and not _may_be_meant(curves, start, end, np.diff(curves.frames[at : at + 2])[0] / curves.fps):
            yield int(at), kind, twitch, (sign, offset)


def nearest_rewrite(curves: Curves, start: Floats, end: Floats) -> tuple[Kind, Rewrite]:
    """Returns the way to write the rotation of the values `end` that lies nearest to the values `start`."""
    return min(_rewrites(curves, start, end), key=lambda way: np.abs(way[1][0] * end + way[1][1] - start).sum())


def _rewrites(curves: Curves, start: Floats, end: Floats) -> Iterator[tuple[Kind, Rewrite]]:
    if curves.channel == "rotation_quaternion":
        yield "sign_flip", (-np.ones(4), np.zeros(4))
        return
    is_angle = np.array([1, 1, 1] if curves.order else [1, 0, 0, 0])
    options: dict[Kind, Rewrite] = {"wrap": (np.ones(len(end)), np.zeros(len(end)))}
    if curves.order:
        options["gimbal"] = np.where(np.arange(3) == curves.order[1], -1.0, 1.0), np.full(3, math.pi)
    else:
        options["sign_flip"] = -np.ones(4), np.zeros(4)
    for kind, (sign, offset) in options.items():
        yield kind, (sign, offset + math.tau * np.round((start - sign * end - offset) / math.tau) * is_angle)


def _detour(curves: Curves, start: Floats, end: Floats) -> float:
    """How far the curve strays from the direct turn, in radians."""
    first, last = curves.rotations(np.array([start, end]))
    if curves.channel == "rotation_quaternion":  # the long way passes the opposite of the short way's middle
        return math.pi if start @ end < 0 else 0.0
    played, direct = curves.rotations(start + _BETWEEN * (end - start)), quaternion.mixed(first, last, _BETWEEN)
    return float(quaternion.angle_between(played, direct).max())


def _may_be_meant(curves: Curves, start: Floats, end: Floats, seconds: float) -> bool:
    if curves.channel == "rotation_quaternion":
        short = float(quaternion.angle_between(start / length(start), end / length(end)))
        return short > NEAR_QUATERNION_RAD and (math.tau - short) / seconds < FASTEST_SPIN_RAD_S
    if quaternion.angle_between(*curves.rotations(np.array([start, end]))) > JUMP_RAD * 2 / 3:
        return True  # the pose itself jumps, so no way between is right
    is_wrap = (np.abs(np.abs([start, end]) - math.pi) < WRAP_BAND_RAD).all(axis=0) & (start * end < 0)
    is_swap = np.count_nonzero(np.abs(end - start) > JUMP_RAD) > 1
    return bool(np.abs(end - start).max() / seconds < FASTEST_SPIN_RAD_S and not is_wrap.any() and not is_swap)
