"""Which actions play at each scene frame, in their own time and how strongly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import TINY, Floats, Mask
from . import actions
from .actions import Track


@dataclass(frozen=True, eq=False)
class Layer:
    track: Track
    times: Floats  # (N,) in the action
    influence: Floats  # (N,) zero where it does not play
    is_held: Mask  # (N,) outside its strip, where it holds a pose
    mode: str = "REPLACE"
    loop: tuple[float, float] | None = None  # the action's frames, if the strip repeats them
    strip: Any = None  # None for the active action

    @property
    def plays_keys(self) -> Mask:
        return (self.influence > 0) & ~self.is_held


def of(rig: bpy.types.Object, track: Track | None, frames: Floats) -> list[Layer]:
    """The layers that play on the rig, from the bottom of the stack up. With a track, only that one plays."""
    data, never = rig.animation_data, np.zeros(len(frames), bool)
    is_alone = track is not None or not actions.is_stacked(rig)
    track = track or actions.active_track(rig)
    if is_alone or not (actions.playing_strips(rig) or actions.playing_fix_strips(rig) or (data and data.action)):
        return [Layer(track, frames, np.ones(len(frames)), never)] if track and track.has_keys else []
    assert data
    layers = [
        layer
        for nla_track in actions.playing_nla_tracks(rig)
        for layer in _of_strips(list(nla_track.strips), frames, ~never, never)
    ]
    if track and track.has_keys and data.action and actions.active_is_on_top(rig):
        first, last = track.key_frames()[[0, -1]]  # over strips, Blender ignores the manual range
        plays = {"NOTHING": (frames >= first) & (frames <= last), "HOLD_FORWARD": frames >= first}
        influence = data.action_influence * plays.get(data.action_extrapolation, ~never)
        layers.append(Layer(track, frames, influence, never, data.action_blend_type))
    return layers


def _of_strips(strips: Sequence[bpy.types.NlaStrip], frames: Floats, shows: Mask, is_held: Mask) -> list[Layer]:
    """The layers of an NLA track, or of a meta strip, which `shows` and `is_held` on some of its own frames.

    A muted strip plays nothing, but keeps its place: no neighbor holds its pose through or beyond it.
    """
    layers = []
    for at, strip in enumerate(strips):
        start, end = strip.frame_start - SAME_KEY_FRAMES, strip.frame_end + SAME_KEY_FRAMES
        # Where two strips meet, the earlier one plays.
        start = max(start, strips[at - 1].frame_end + SAME_KEY_FRAMES) if at else start
        following = strips[at + 1].frame_start - SAME_KEY_FRAMES if at + 1 < len(strips) else np.inf
        holds = (frames > end) & (frames < following) & (strip.extrapolation != "NOTHING")
        holds |= (frames < start) & (at == 0 and strip.extrapolation == "HOLD")
        within = np.clip(frames, strip.frame_start, strip.frame_end)
        influence = np.where(shows & (((frames >= start) & (frames <= end)) | holds), _influence(strip, within), 0)
        if strip.mute:
            continue
        if strip.type == "META":  # its influence only switches its strips on and off
            layers += _of_strips(list(strip.strips), _meta_times(strip, within), influence > 0, is_held | holds)
        elif (track := actions.track_of(strip)) and track.has_keys:
            loop = (strip.action_frame_start, strip.action_frame_end) if strip.repeat > 1 else None
            times = _times(strip, within)
            layers.append(Layer(track, times, influence, is_held | holds, strip.blend_type, loop, strip))
    return layers


def of_strip(strip: Any, frames: Floats) -> Layer:
    """The layer of a strip that is alone in its NLA track, even while it has no keys."""
    within, track = np.clip(frames, strip.frame_start, strip.frame_end), actions.track_of(strip)
    assert track
    is_held = np.abs(within - frames) > SAME_KEY_FRAMES
    return Layer(track, _times(strip, within), _influence(strip, within), is_held, strip.blend_type)


def _meta_times(strip: bpy.types.NlaStrip, frames: Floats) -> Floats:
    """The frames that a meta strip shows of the strips within it. Its animated time is a share of its length."""
    if strip.use_animated_time:
        return strip.frame_start + _times(strip, frames) * (strip.frame_end - strip.frame_start)
    return strip.frame_start + strip.frame_end - frames if strip.use_reverse else frames


def _own_curve(strip: Any, name: str, frames: Floats) -> Floats:
    curve = strip.fcurves.find(name)
    if curve and len(curve.keyframe_points) and not curve.mute:
        return np.array([curve.evaluate(frame) for frame in frames])
    return np.full(len(frames), getattr(strip, name))


def _influence(strip: bpy.types.NlaStrip, frames: Floats) -> Floats:
    if strip.use_animated_influence:
        return np.clip(_own_curve(strip, "influence", frames), 0, 1)
    rising = (frames - strip.frame_start) / strip.blend_in if strip.blend_in else np.ones(len(frames))
    falling = (strip.frame_end - frames) / strip.blend_out if strip.blend_out else 1
    return np.clip(np.minimum(rising, falling), 0, 1)


def _times(strip: bpy.types.NlaStrip, frames: Floats) -> Floats:
    first, last = strip.action_frame_start, strip.action_frame_end
    length = max(last - first, TINY)
    if strip.use_animated_time:
        times = _own_curve(strip, "strip_time", frames)
        # Blender does not add the first frame again after wrapping.
        return np.fmod(times - first, length) if strip.use_animated_time_cyclic else times
    played = (frames - strip.frame_start) / strip.scale
    laps = np.minimum(np.floor((played + SAME_KEY_FRAMES) / length), np.ceil(strip.repeat) - 1)
    along = np.maximum(played - laps * length, 0)
    return last - along if strip.use_reverse else first + along


def own_times(curve: bpy.types.FCurve | None, layer: Layer) -> tuple[Floats, tuple[float, float] | None]:
    """The frame of the curve's keys that each sample shows, and the loop that they go round in, if any."""
    cycles = actions.cycles_modifier(curve)
    first, last = curve.range()[:] if curve and cycles else (0, 0)
    if last - first < SAME_KEY_FRAMES:
        return layer.times, layer.loop
    laps, along = np.divmod(layer.times - first, last - first)
    times = layer.times
    for mode, outside in (
        (cycles.mode_before, layer.times < first - SAME_KEY_FRAMES),
        (cycles.mode_after, layer.times > last + SAME_KEY_FRAMES),
    ):
        if mode != "NONE":
            times = np.where(
                outside, np.where((mode == "MIRROR") & (laps % 2 == 1), last - along, first + along), times
            )
    return times, None if cycles.mode_after == "MIRROR" else (first, last)
