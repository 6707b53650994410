"""Reads a rig's transform curves as they are stored, for the faults that its poses do not show."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...core import plugins
from ...core.data import timing
from ...core.data.clip import Looping
from ...core.data.curves import flips, invalid, rescaling, turns
from ...core.data.curves.model import Curves, Fault
from ...core.math import spans
from ...core.math.arrays import Floats
from ..animation import actions, layers, repeats
from ..animation.actions import Track
from ..animation.layers import Layer
from ..keys.keys import CONSTANT, LINEAR
from ..rig.channels import RESTING, WIDTHS, rotation_of
from . import switches, unplayed_keys

STRAIGHT_SHARE = 0.9  # of the keys; with fewer that are linear, Blender rounds the curves off itself


@dataclass(frozen=True, eq=False)
class Channel:
    bone: str | None  # None for the object itself
    curves: Curves  # the components that are not among the parts only stand in
    parts: dict[int, bpy.types.FCurve]  # by index
    resting: Floats


def channels(
    rig: bpy.types.Object, track: Track, fps: float, bones: Container[str | None] | None = None
) -> Iterator[Channel]:
    """The track's transform channels that play on the rig, or on these of its bones."""
    assert rig.pose
    grouped: dict[tuple[str | None, str], dict[int, bpy.types.FCurve]] = {}
    for curve in _playing(track):
        bone, name = actions.bone_channel(curve) or (None, curve.data_path)
        if bones is not None and bone not in bones:
            continue
        if name in WIDTHS and curve.array_index < WIDTHS[name] and (bone is None or bone in rig.pose.bones):
            grouped.setdefault((bone, name), {})[curve.array_index] = curve
    for (bone, name), parts in grouped.items():
        owner: Any = rig if bone is None else rig.pose.bones[bone]
        used = rotation_of(0, owner)
        if not name.startswith("rotation") or name == used.property:
            yield from _read(bone, name, parts, owner, used.order if name == used.property else (), fps)


def curves_for_plugins(
    rig: bpy.types.Object, tracks: list[Track], fps: float
) -> tuple[tuple[str | None, Curves], ...] | None:
    """Returns each keyed channel with its bone, or None while no plug-in is loaded that could read them."""
    if not plugins.loaded():
        return None
    return tuple((channel.bone, channel.curves) for track in tracks for channel in channels(rig, track, fps))


def _playing(track: Track) -> list[bpy.types.FCurve]:
    unmuted = (curve for curve in track.curves if not actions.is_muted(curve))
    return [curve for curve in unmuted if len(curve.keyframe_points) or len(curve.sampled_points)]


def _read(
    bone: str | None, name: str, parts: dict[int, bpy.types.FCurve], owner: Any, order: tuple[int, ...], fps: float
) -> Iterator[Channel]:
    """Yields a channel for each set of a property's curves that have their keys on the same frames."""
    points = {index: actions.key_points(curve) for index, curve in parts.items()}
    alike: dict[bytes, list[int]] = {}
    for index, own in points.items():
        alike.setdefault(own[:, 0].tobytes(), []).append(index)
    held = resting = np.array(RESTING[name], float)
    if (name == "rotation_quaternion" or order) and (len(alike) > 1 or len(parts) < len(resting)):
        held = np.where(np.isfinite(getattr(owner, name)), getattr(owner, name), resting)
    for indices in alike.values():
        frames = points[indices[0]][:, 0].astype(float)
        values = np.empty((len(frames), len(resting)), order="F")
        values[:] = held
        for index, own in points.items():
            if index in indices:
                values[:, index] = own[:, 1]
            elif name == "rotation_quaternion":  # whose components mean nothing alone
                values[:, index] = own[0, 1] if len(own) == 1 else [parts[index].evaluate(frame) for frame in frames]
        kinds = actions.key_options(parts[indices[0]], "interpolation")
        is_held = kinds == CONSTANT if len(kinds) else np.zeros(len(frames), bool)  # sampled points have none
        yield Channel(bone, Curves(name, frames, values, fps, order, is_held), {i: parts[i] for i in indices}, resting)


def faults(
    rig: bpy.types.Object, stack: list[Layer], frames: Floats, fps: float, bones: Container[str | None] | None = None
) -> tuple[Fault, ...]:
    """The faults of the stored curves, at each scene frame on which they play. `bones` limits the channels read."""
    found: list[Fault] = []
    for track in dict.fromkeys(layer.track for layer in stack if not layer.track.is_fix_layer):
        own = [layer for layer in stack if layer.track == track]
        for each in channels(rig, track, fps, bones):
            if _is_plainly_still(each.curves):
                continue
            for fault in (f for kind in (invalid, flips, rescaling, turns) for f in kind.find(each.bone, each.curves)):
                found += (f for layer in own for f in _in_scene(fault, each, layer, frames))
        for layer in own:
            found += _of_whole_action(rig, layer, frames, bones)
    return tuple(dict.fromkeys(found))


def _is_plainly_still(curves: Curves) -> bool:
    """Whether the channel holds one valid value, as most of an exported clip's do. It then has no fault."""
    first = curves.values[0].tolist()
    smallest = min(map(abs, first)) if curves.channel == "scale" else math.hypot(*first)
    is_valid = math.isfinite(sum(first)) and (curves.channel == "location" or smallest > invalid.ZERO_QUATERNION)
    return is_valid and bool((curves.values == first).all())


def _in_scene(fault: Fault, channel: Channel, layer: Layer, frames: Floats) -> Iterator[Fault]:
    times, _ = layers.own_times(next(iter(channel.parts.values())), layer)
    keys, start, end = channel.curves.frames, fault.frame_start, fault.frame_end
    if fault.kind == "not_finite":  # it spoils the way to each neighbor
        start = min(start, keys[keys < start].max(initial=-np.inf) + 2 * timing.SAME_KEY_FRAMES)
        end = max(end, keys[keys > end].min(initial=np.inf) - 2 * timing.SAME_KEY_FRAMES)
    elif (fault.kind != "rescaled" and start == end) or len(keys) == 1:  # a first or last key holds
        start, end = (-np.inf if start == keys[0] else start), (np.inf if end == keys[-1] else end)
    away = np.maximum(np.maximum(start - times, times - end), 0)
    step = float(np.median(np.abs(np.diff(times)))) if len(times) > 1 else 1.0
    shown = away < timing.SAME_KEY_FRAMES
    shown = (shown if shown.any() else away < step) & layer.plays_keys
    for run in spans.runs(shown):
        yield replace(fault, frame_start=float(frames[run.start]), frame_end=float(frames[run.stop - 1]))


def _of_whole_action(
    rig: bpy.types.Object, layer: Layer, frames: Floats, bones: Container[str | None] | None
) -> Iterator[Fault]:
    assert rig.pose
    if not len(played := frames[layer.plays_keys]):
        return
    first, last, curves = float(played[0]), float(played[-1]), _playing(layer.track)
    named = Counter(target[0] for curve in curves if (target := actions.bone_channel(curve)))
    yield from (
        Fault("orphan", bone, "", first, last, count) for bone, count in named.items() if bone not in rig.pose.bones
    )
    yield from unplayed_keys.faults(rig, curves, (first, last), bones)
    yield from switches.of_rig(rig, layer, curves, frames, bones)
    if len(frames) > 1 and frames[1] - frames[0] > 1 + timing.SAME_KEY_FRAMES:
        kinds = np.concatenate([np.zeros(0, int), *(actions.key_options(curve, "interpolation") for curve in curves)])
        if len(kinds) and np.mean(kinds == LINEAR) > STRAIGHT_SHARE:
            yield Fault("straight", None, "", first, last, len(kinds))


def looping(rig: bpy.types.Object, track: Track | None) -> Looping | None:
    """How an action that plays alone is set to loop; None if it is not, or if several play."""
    tracks = [track] if track else list(dict.fromkeys(actions.source_tracks(rig)))
    if len(tracks) != 1:
        return None
    if repeats.repeated_range(tracks[0]):
        return "repeated"
    return "marked" if tracks[0].action.use_cyclic else None
