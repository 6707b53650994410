"""Finds neighboring keys that write nearly the same rotation in two ways, so that the curve takes a detour."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ...math import quaternion
from ...math.arrays import Floats, Mask, dot
from .model import Curves, Fault, Kind

JUMP_RAD = math.pi / 2  # a smaller change of an angle has no shorter way to be written
FASTEST_SPIN_RAD_S = math.radians(1800)  # an animator may key a slower turn the long way on purpose
WRAP_BAND_RAD = math.radians(45)  # unless both keys lie this near half a turn, on opposite sides
NEAR_QUATERNION_RAD = math.pi / 2  # no one keys three quarters of a turn with two quaternions
LEAST_TWITCH_RAD = math.radians(2)  # the detour that another way of writing saves
_BETWEEN = np.array([0.25, 0.5, 0.75])[:, None, None]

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
    if not len(keys := np.flatnonzero(is_suspect if curves.is_held is None else is_suspect & ~curves.is_held[:-1])):
        return
    starts, ends, seconds = values[keys], values[keys + 1], np.diff(curves.frames)[keys] / curves.fps
    kinds, (signs, offsets) = nearest_rewrites(curves, starts, ends)
    twitches = _detours(curves, starts, ends)
    is_shorter = twitches - _detours(curves, starts, signs * ends + offsets) > LEAST_TWITCH_RAD
    for at in np.flatnonzero(is_shorter & ~_may_be_meant(curves, starts, ends, seconds)):
        yield int(keys[at]), kinds[at], float(twitches[at]), (signs[at], offsets[at])


def nearest_rewrites(curves: Curves, starts: Floats, ends: Floats) -> tuple[list[Kind], Rewrite]:
    """Returns for each of the (n, width) `ends` the way to write its rotation that lies nearest to its start."""
    if curves.channel == "rotation_quaternion":
        return ["sign_flip"] * len(ends), (-np.ones(ends.shape), np.zeros(ends.shape))
    other: Kind = "gimbal" if curves.order else "sign_flip"
    other_sign = np.where(np.arange(3) == curves.order[1], -1.0, 1.0) if curves.order else -np.ones(4)
    signs = np.array([np.ones_like(other_sign), other_sign])[:, None]
    offsets = np.array([0, math.pi if curves.order else 0])[:, None, None]
    is_angle = np.array([1, 1, 1] if curves.order else [1, 0, 0, 0])
    offsets = offsets + math.tau * np.round((starts - signs * ends - offsets) / math.tau) * is_angle
    chosen = np.abs(signs * ends + offsets - starts).sum(axis=2).argmin(axis=0)
    kinds: list[Kind] = [other if is_other else "wrap" for is_other in chosen]
    return kinds, (signs[chosen, 0], offsets[chosen, np.arange(len(ends))])


def _detours(curves: Curves, starts: Floats, ends: Floats) -> Floats:
    """Returns (n,) how far the curve strays from each direct turn, in radians."""
    if curves.channel == "rotation_quaternion":  # the long way passes the opposite of the short way's middle
        return math.pi * (dot(starts, ends) < 0)
    played = curves.rotations(np.concatenate(starts + _BETWEEN * (ends - starts))).reshape(len(_BETWEEN), -1, 4)
    direct = quaternion.mixed(curves.rotations(starts), curves.rotations(ends), _BETWEEN)
    return quaternion.angle_between(played, direct).max(axis=0)


def _may_be_meant(curves: Curves, starts: Floats, ends: Floats, seconds: Floats) -> Mask:
    short = quaternion.angle_between(curves.rotations(starts), curves.rotations(ends))
    if curves.channel == "rotation_quaternion":
        return (short > NEAR_QUATERNION_RAD) & (math.tau - short < FASTEST_SPIN_RAD_S * seconds)
    changes = np.abs(ends - starts)
    is_wrap = (np.abs(np.abs([starts, ends]) - math.pi) < WRAP_BAND_RAD).all(axis=0) & (starts * ends < 0)
    is_swap = (changes > JUMP_RAD).sum(axis=1) > 1
    is_slow_spin = (changes.max(axis=1) < FASTEST_SPIN_RAD_S * seconds) & ~is_wrap.any(axis=1) & ~is_swap
    return is_slow_spin | (short > JUMP_RAD * 2 / 3)  # where the pose itself jumps, no way between is right
