"""Which frames and bones an edit of keys reaches."""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.math.arrays import Floats, Mask
from ..animation import actions, layers, sources
from .fingerprint import Keys, State

ON_KEY_FRAMES = 1e-4  # this near a key, Blender takes the key's own value


class NotLocalError(Exception):
    """The edit may have changed any pose, or more than poses, so the whole clip has to be sampled again."""


@dataclass(frozen=True, eq=False)
class Edit:
    changed: Mask  # (N,) the samples whose poses may differ
    keyed: frozenset[str | None]  # the rig's bones whose curves differ; None for the rig's object, or another
    is_retimed: bool  # whether a key came, went or moved in time


def between(before: State, after: State, rig: bpy.types.Object, frames: Floats) -> Edit:
    """`after` must describe the scene as it is now. Raises NotLocalError."""
    if before.beside_keys != after.beside_keys or before.keys.keys() != after.keys.keys():
        raise NotLocalError
    changed, keyed, is_retimed = np.zeros(len(frames), bool), set[str | None](), False
    for mover in (owner for owner in sources.upstream(rig) if isinstance(owner, bpy.types.Object)):
        stack = layers.of(mover, None, frames)
        for track in dict.fromkeys(actions.playing_tracks(mover)):
            old, new = before.keys[track.key], after.keys[track.key]
            for curve, was, now in zip(track.curves, old, new, strict=True):
                if was.digest == now.digest:
                    continue
                reached, kept = _compared(curve, was, now)
                if not (playing := [layer for layer in stack if layer.track == track]):
                    raise NotLocalError
                for layer in playing:
                    times = layers.own_times(curve, layer)[0]
                    changed |= (layer.influence > 0) & _within(times, reached) & ~_within(times, kept)
                keyed.add((actions.bone_channel(curve) or (None,))[0] if mover == rig else None)
                is_retimed |= not np.array_equal(was.frames, now.frames)
    return Edit(changed, frozenset(keyed), is_retimed)


def _compared(curve: bpy.types.FCurve, was: Keys, now: Keys) -> tuple[Floats, Floats]:
    """Returns (K, 2) frame ranges that each edit may reach, and (M, 2) ranges around keys whose value is unchanged.

    The first edit of an imported curve may move all of its handles, which changes nothing on the keys themselves.
    """
    if any(not modifier.mute and modifier.type not in ("CYCLES", "NOISE", "LIMITS") for modifier in curve.modifiers):
        raise NotLocalError  # it may show any key at any time
    if not all(len(keys.frames) and (np.diff(keys.frames) > 0).all() for keys in (was, now)):
        raise NotLocalError
    common, old, new = np.intersect1d(was.frames, now.frames, assume_unique=True, return_indices=True)
    same = common[was.sums[old] == now.sums[new]]
    differing = np.setdiff1d(np.concatenate([was.frames, now.frames]), same)
    bounds, after = np.concatenate([[-np.inf], same, [np.inf]]), np.unique(np.searchsorted(same, differing))
    if len(curve.modifiers) and (0 in after or len(same) in after):
        raise NotLocalError  # its first and last keys set the length of a cycle, and its offset
    # A straight extrapolation goes through the two keys at that end.
    if curve.extrapolation != "CONSTANT":
        bounds[1], bounds[-2] = bounds[0 if 1 in after else 1], bounds[-1 if len(same) - 1 in after else -2]
    kept = common[was.points[old, 1] == now.points[new, 1]].astype(float)
    return np.column_stack([bounds[after], bounds[after + 1]]), kept[:, None] + [-ON_KEY_FRAMES, ON_KEY_FRAMES]


def _within(times: Floats, stretches: Floats) -> Mask:
    """Whether each time lies in one of the (K, 2) stretches, which are in order."""
    return np.searchsorted(stretches[:, 0], times, "right") > np.searchsorted(stretches[:, 1], times, "left")
