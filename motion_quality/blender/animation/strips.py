"""The NLA strips whose joins can throw a rig back, or make it glide."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...core.data.strip import Strip
from ...core.math import spans
from ...core.math.arrays import TINY, Floats
from ..rig.dependencies import Dependencies
from . import actions, carriers, layers, sources
from .actions import Track
from .layers import Layer


def replacing(rig: bpy.types.Object, frames: Floats) -> list[Layer]:
    """Returns the layers that replace what lies under them, from the bottom up, but for those of fixes."""
    stack = (layer for layer in layers.of(rig, None, frames) if not layer.track.is_fix_layer)
    return [layer for layer in stack if layer.mode == "REPLACE" and layer.influence.any()]


def of(rig: bpy.types.Object, frames: Floats) -> tuple[Strip, ...]:
    """Returns a Strip for each of `replacing`; none if no strips meet, or if something else carries the rig."""
    stack = replacing(rig, frames) if actions.playing_strips(rig) else []
    if (len(stack) < 2 and not any(layer.loop for layer in stack)) or carriers.moving_frames(rig):
        return ()
    dependencies, followers = Dependencies(rig, ()), defaultdict[str, list[str]](list)
    for bone, leaders in dependencies.sources.items():
        for leader in leaders:
            followers[leader].append(bone)
    found: list[Strip] = []
    for layer in stack:
        strip = _strip(rig, layer, frames, sources.walk(layer.track.keyed_bones(), followers.__getitem__))
        found.append(replace(strip, negated=_negated(layer, strip, list(zip(stack, found, strict=False)))))
    return tuple(found)


def quaternion_curves(track: Track) -> dict[str, list[bpy.types.FCurve]]:
    """Returns the four curves of each bone that has them all."""
    curves = defaultdict(list)
    for curve in sorted(track.curves, key=lambda curve: curve.array_index):
        if (target := actions.bone_channel(curve)) and target[1] == "rotation_quaternion":
            curves[target[0]].append(curve)
    return {bone: four for bone, four in curves.items() if len(four) == 4}


def _negated(layer: Layer, strip: Strip, below: list[tuple[Layer, Strip]]) -> frozenset[str]:
    """The NLA mixes quaternions number by number, so two of opposite sign go the long way round."""
    fades = spans.runs((strip.influence > 0) & (strip.influence < 1))
    for row in ((fade.start + fade.stop) // 2 for fade in fades):
        for lower, lower_strip in (pair for pair in below[::-1] if pair[1].influence[row] > 0):
            ours, theirs = (
                {
                    bone: [curve.evaluate(side.times[row]) for curve in curves]
                    for bone, curves in quaternion_curves(side.track).items()
                }
                for side in (layer, lower)
            )
            shared = ours.keys() & theirs.keys()
            return frozenset({b for b in shared if np.dot(ours[b], theirs[b]) < 0} ^ (lower_strip.negated & shared))
    return frozenset()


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
