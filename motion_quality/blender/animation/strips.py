"""The NLA strips whose joins can throw a rig back, or make it glide."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ...core.data.strip import Strip
from ...core.math.arrays import TINY, Floats
from ..rig.dependencies import Dependencies
from . import actions, carriers, layers, sources
from .layers import Layer


def replacing(rig: bpy.types.Object, frames: Floats) -> list[Layer]:
    """Returns the layers that replace what lies under them, from the bottom up."""
    return [layer for layer in layers.of(rig, None, frames) if layer.mode == "REPLACE" and layer.influence.any()]


def of(rig: bpy.types.Object, frames: Floats) -> tuple[Strip, ...]:
    """Returns a Strip for each of `replacing`; none if no strips meet, or if something else carries the rig."""
    stack = replacing(rig, frames) if actions.playing_strips(rig) else []
    if (len(stack) < 2 and not any(layer.loop for layer in stack)) or carriers.moving_frames(rig):
        return ()
    dependencies, followers = Dependencies(rig, ()), defaultdict[str, list[str]](list)
    for bone, leaders in dependencies.sources.items():
        for leader in leaders:
            followers[leader].append(bone)
    return tuple(
        _strip(rig, layer, frames, sources.walk(layer.track.keyed_bones(), followers.__getitem__)) for layer in stack
    )


def _strip(rig: bpy.types.Object, layer: Layer, frames: Floats, bones: Iterable[str]) -> Strip:
    strip, influence, laps = layer.strip, layer.influence, np.zeros(len(frames))
    if not strip:  # the active action
        first, last = layer.track.key_frames()[[0, -1]]
        return Strip(layer.track.action.name, frozenset(bones), frames, layer.times, laps, influence, (first, last), 0)
    first, last = strip.action_frame_start, strip.action_frame_end
    if layer.loop:
        laps = np.abs(np.unwrap(layer.times, period=max(last - first, TINY)) - layer.times) / max(last - first, TINY)
    pace = 0 if strip.use_animated_time else (-1 if strip.use_reverse else 1) / strip.scale
    before, after = _transitions(rig, strip)
    if before:  # it fades from the last pose of one strip to the first pose of the next
        fade = (frames - before.frame_start) / max(before.frame_end - before.frame_start, TINY)
        influence = np.where((fade > 0) & (fade <= 1), fade, influence)
    if after:
        influence = np.where((frames > after.frame_start) & (frames < after.frame_end), 1, influence)
    pace *= not (before or after)
    return Strip(strip.name, frozenset(bones), frames, layer.times, laps.round(), influence, (first, last), pace)


def _transitions(rig: bpy.types.Object, strip: bpy.types.NlaStrip) -> tuple[Any, Any]:
    """Returns the Transition strips right before and right after a strip, or None for each."""
    for row in ([None, *nla_track.strips, None] for nla_track in actions.playing_nla_tracks(rig)):
        if strip in row:
            at = row.index(strip)
            before, after = (
                other if other and other.type == "TRANSITION" and not other.mute else None
                for other in (row[at - 1], row[at + 1])
            )
            return before, after
    return None, None
