"""An NLA layer that takes fixes as offsets, so that the actions under it stay as they are.

Blender plays the active action over all strips, so that action is pushed down while the layer is there.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import bpy
import numpy as np

from ...core.data.clip import Keying
from ...core.data.errors import CannotFix, InputError
from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import Floats
from ..animation import actions
from ..animation.actions import LAYER_PROPERTY, Track
from . import journal
from . import keys as key_arrays
from .curves import Address
from .keys import BEZIER

FORMAT = 1
_INTERPOLATIONS: dict[Keying, Any] = {"baked": "LINEAR", "splined": "BEZIER", "stepped": "CONSTANT"}
_SWITCHED_OFF = "switched_off"  # names the NLA tracks that were muted because the whole NLA was off


def strip_of(owner: bpy.types.Object) -> bpy.types.NlaStrip | None:
    """The strip of the object's topmost fix layer, whether it plays or not."""
    strips = [strip for strip in actions.fix_strips(owner) if not _record(strip).get("is_held")]
    return strips[-1] if strips else None


def _record(strip: Any) -> Any:
    return strip.action[LAYER_PROPERTY]


def _nla_track_of(owner: Any, strip: bpy.types.NlaStrip) -> Any:
    return next(nla_track for nla_track in owner.animation_data.nla_tracks if strip in list(nla_track.strips))


def is_on_top(owner: Any, strip: bpy.types.NlaStrip) -> bool:
    """Whether nothing plays over the strip."""
    nla_tracks = list(owner.animation_data.nla_tracks)
    above = nla_tracks[nla_tracks.index(_nla_track_of(owner, strip)) + 1 :]
    active = actions.track_of(owner.animation_data)
    return not (active and active.has_keys) and all(nla_track.mute or not len(nla_track.strips) for nla_track in above)


def why_closed(owner: bpy.types.Object, needs_full_weight: bool = True) -> str | None:
    """Why no fix can be written to a layer of the object."""
    data, strip = owner.animation_data, strip_of(owner)
    if owner.library:
        return f"'{owner.name}' is linked from another file; give it a library override, which can hold a layer"
    if data and data.use_tweak_mode:
        return "Leave the NLA's Tweak Mode first, which Edit Action and Edit Layer switch"
    if data and data.use_nla and any(nla_track.is_solo for nla_track in data.nla_tracks):
        return "An NLA track is soloed, so a layer would not play"
    if shown := next((track for track in actions.playing_tracks(owner) if journal.shows_before(track.action)), None):
        return f"'{shown.action.name}' shows its keys from before the fixes; switch to After"
    if not data or not strip or not is_on_top(owner, strip):
        return None
    if _record(strip).get("format", FORMAT) > FORMAT:
        return f"The layer '{strip.name}' was made by a newer Motion Quality; update the extension"
    if strip.mute or _nla_track_of(owner, strip).mute or not data.use_nla:
        return f"The layer '{strip.name}' is muted"
    weight = strip.fcurves.find("influence")
    is_partial = strip.influence < 1 or (weight and len(weight.keyframe_points)) or strip.blend_type != "COMBINE"
    if is_partial and needs_full_weight:
        return f"The layer '{strip.name}' does not play in full; set its weight to 1, or merge it down"
    return None


def opened(scene: bpy.types.Scene, owner: bpy.types.Object, frames: Floats) -> Track:
    """The layer on top of all that the object plays, which is made if there is none. Raises CannotFix.

    `frames` are the scene frames that it has to cover. Call `tidy` afterwards, in case it stays empty.
    """
    if reason := why_closed(owner):
        raise CannotFix(reason)
    strip = strip_of(owner)
    if not strip or not is_on_top(owner, strip):
        strip = _added(scene, owner, frames)
    is_in_scene_time = abs(strip.frame_start - strip.action_frame_start) < SAME_KEY_FRAMES
    if is_in_scene_time and strip.scale == strip.repeat == 1:
        _cover(strip, min(frames[0], strip.frame_start), max(frames[-1], strip.frame_end))
    track = actions.track_of(strip)
    assert track
    return track


def _added(scene: bpy.types.Scene, owner: bpy.types.Object, frames: Floats) -> bpy.types.NlaStrip:
    source, is_alone = actions.active_track(owner), not actions.is_stacked(owner)
    name = f"{source.action.name if source else owner.name} Fixes"
    data: Any = owner.animation_data_create()
    record: dict[str, Any] = {"format": FORMAT}
    if not data.use_nla:
        record[_SWITCHED_OFF] = {nla_track.name: True for nla_track in data.nla_tracks if not nla_track.mute}
        for nla_track in data.nla_tracks:
            nla_track.mute = True
        data.use_nla = True
    first, last = float(frames[0]), float(frames[-1])
    if data.action and source and source.has_keys:
        record["pushed_down"] = True
        pushed = _push_down(scene, data, source, (first, last), is_alone)
        if any(len(curve.modifiers) for curve in source.curves):  # the layer may have to repeat with it
            first, last = min(first, pushed.frame_start), max(last, pushed.frame_end)
    track = actions.new_track(name, owner.name)
    track.action[LAYER_PROPERTY] = record
    strip = _new_strip(data.nla_tracks.new(prev=data.nla_tracks[-1] if len(data.nla_tracks) else None), track)
    _cover(strip, first, last)
    strip.blend_type = "COMBINE"
    _set_weight(strip, 1.0)
    # In the NLA, a rotation with only some components keyed loses the others.
    for path in paths(source) if source else ():
        if path.endswith("quaternion"):
            _hold(owner, path)
    return strip


def _push_down(
    scene: bpy.types.Scene, data: Any, source: Track, frames: tuple[float, float], is_alone: bool
) -> bpy.types.NlaStrip:
    """Puts the active action into a strip that plays just as it did."""
    strip = _new_strip(data.nla_tracks.new(prev=data.nla_tracks[-1] if len(data.nla_tracks) else None), source)
    ends = list(source.key_frames()[[0, -1]])
    goes_on = any(len(curve.modifiers) or curve.extrapolation != "CONSTANT" for curve in source.curves)
    if goes_on and (is_alone or data.action_extrapolation == "HOLD"):
        ends += [*frames, scene.frame_start, scene.frame_end]
    _cover(strip, min(ends), max(ends))
    strip.use_sync_length = not goes_on and not source.action.use_frame_range
    if not is_alone:  # alone, Blender ignores these settings
        strip.blend_type, strip.extrapolation = data.action_blend_type, data.action_extrapolation
        if data.action_influence < 1:
            _set_weight(strip, data.action_influence)
    data.action = None
    return strip


def _new_strip(nla_track: Any, track: Track) -> Any:
    nla_track.name = track.action.name
    strip = nla_track.strips.new(track.action.name, 0, track.action)
    if track.slot:
        strip.action_slot = track.slot
    strip.name, strip.extrapolation, strip.use_sync_length = track.action.name, "HOLD", False
    return strip


def _cover(strip: Any, first: float, last: float) -> None:
    """Makes the strip play these frames of its action on the same frames of the scene."""
    last = max(last, first + 1)
    strip.action_frame_end = max(last, strip.action_frame_end)  # each end is clamped to the other as it is set
    strip.action_frame_start, strip.action_frame_end = first, last
    strip.frame_start_ui = first


def _set_weight(strip: Any, weight: float) -> None:
    """Sets a strip's influence, and removes the key that Blender adds, which would override the slider."""
    strip.use_animated_influence = True
    strip.fcurves.find("influence").keyframe_points.clear()
    strip.influence = weight


def tweak(owner: Any, is_layer: bool | None) -> None:
    """Enters Tweak Mode on the layer, or on the action that it pushed down, or with None leaves it."""
    data = owner.animation_data
    if data:
        data.use_tweak_mode = False
    if is_layer is None:
        return
    if not (strip := strip_of(owner) if is_layer else actions.pushed_strip(owner)):
        raise InputError("No one action lies under a fix layer; choose a strip in the NLA Editor, and press Tab")
    for other in (strip for nla_track in data.nla_tracks for strip in nla_track.strips):
        other.select = other == strip
    data.nla_tracks.active = _nla_track_of(owner, strip)
    data.use_tweak_mode = True
    owner.update_tag(refresh={"TIME"})


def neutral(owner: bpy.types.Object, path: str) -> Floats:
    """Returns the neutral values of a transform channel on a Combine layer."""
    holder, name, _ = actions.property_at(owner, path)
    field = holder.bl_rna.properties[name]
    defaults = np.array(field.default_array if field.is_array else [field.default], float)
    return 0 * defaults if name == "rotation_axis_angle" else defaults  # which the NLA adds up from zero


def _source_curves(owner: bpy.types.Object, path: str) -> dict[int, bpy.types.FCurve]:
    """By index, the curves that play the channel under the layer."""
    found = (Address(track, path, index).find() for track in actions.source_tracks(owner) for index in range(4))
    return {curve.array_index: curve for curve in found if curve and not actions.is_muted(curve)}


def prepare(owner: bpy.types.Object, track: Track, path: str, ends: Floats, keying: Keying) -> None:
    """Gives the layer neutral curves for a channel, with keys on the clip's `ends` in the layer's own time.

    They outlast the fixes, so the channel never keeps a value from a curve that is gone.
    """
    values = neutral(owner, path)
    if all(Address(track, path, index).find() for index in range(len(values))):
        return
    _hold(owner, path)
    below = _source_curves(owner, path)
    for index, value in enumerate(values):
        if not (address := Address(track, path, index)).find():
            curve, source = address.make(), below.get(index) or _longest_curve(owner)
            # Offsets cancel a spike also between the frames only if they are interpolated as it is.
            is_rounded = keying == "baked" and source and BEZIER in actions.key_options(source, "interpolation")
            interpolation = _INTERPOLATIONS["splined" if is_rounded else keying]
            for frame in ends:
                curve.keyframe_points.insert(frame, value).interpolation = interpolation
            _repeat_with(curve, source)


def _longest_curve(owner: bpy.types.Object) -> bpy.types.FCurve | None:
    curves = (curve for track in actions.source_tracks(owner) for curve in track.curves)
    return max(curves, key=lambda curve: len(curve.keyframe_points), default=None)


def _repeat_with(curve: Any, source: Any) -> None:
    """Where the clip is one lap of a curve with a Cycles modifier, the layer's curve repeats as that does."""
    cycles = actions.cycles_modifier(source)
    if cycles and np.abs(np.subtract(curve.range(), source.range())).max() < SAME_KEY_FRAMES:
        added = curve.modifiers.new("CYCLES")
        for name in ("mode_before", "mode_after", "cycles_before", "cycles_after"):
            setattr(added, name, getattr(cycles, name))


def _held_strip(owner: bpy.types.Object) -> Any:
    return next((strip for strip in actions.fix_strips(owner) if _record(strip).get("is_held")), None)


def _hold(owner: Any, path: str) -> None:
    """Keeps the value of a channel that is posed but not keyed, which the NLA would reset, in a strip of its own."""
    try:
        values, keyed = np.atleast_1d(owner.path_resolve(path)), _source_curves(owner, path)
    except ValueError:  # a curve of a bone that is gone
        return
    for index in (int(at) for at in np.flatnonzero(values != neutral(owner, path)) if at not in keyed):
        track = actions.track_of(strip := _held_strip(owner) or _new_held_strip(owner))
        assert track
        if not (address := Address(track, path, index)).find():
            address.make().keyframe_points.insert(strip.frame_start, values[index])


def _new_held_strip(owner: Any) -> Any:
    """Adds the strip under the action, so that later keys win. Blender cannot insert it at the bottom directly."""
    layer, pushed, nla_tracks = strip_of(owner), actions.pushed_strip(owner), owner.animation_data.nla_tracks
    assert layer
    made = actions.new_track(f"{layer.name} Unkeyed Pose", owner.name)
    made.action[LAYER_PROPERTY] = {"format": FORMAT, "is_held": True}
    below = (
        _nla_track_of(owner, pushed) if pushed else nla_tracks[list(nla_tracks).index(_nla_track_of(owner, layer)) - 1]
    )
    strip = _new_strip(held_track := nla_tracks.new(prev=below), made)
    _cover(strip, layer.frame_start, layer.frame_end)
    if pushed and (source := actions.track_of(pushed)):
        again = _new_strip(raised := nla_tracks.new(prev=held_track), source)
        _cover(again, pushed.frame_start, pushed.frame_end)
        for name in ("blend_type", "extrapolation", "use_sync_length"):
            setattr(again, name, getattr(pushed, name))
        if pushed.use_animated_influence:
            _set_weight(again, pushed.influence)
        nla_tracks.remove(below)
        raised.name = again.name = source.action.name
    return strip


def needless_holds(owner: bpy.types.Object) -> list[bpy.types.FCurve]:
    """Returns the held values of channels that are keyed by now. They could override those keys."""
    held = actions.track_of(_held_strip(owner))
    curves = held.curves if held else ()
    return [curve for curve in curves if curve.array_index in _source_curves(owner, curve.data_path)]


def paths(track: Track) -> set[str]:
    return {curve.data_path for curve in track.curves}


def tidy(owner: bpy.types.Object, kept: Collection[str] = ()) -> None:
    """Removes the layer's channels that change nothing, but for the `kept` paths, and then the layer if it is empty."""
    strip, data = strip_of(owner), owner.animation_data
    track = actions.track_of(strip)
    if not track or not data or data.use_tweak_mode or track.action.library:
        return
    needless = [path for path in paths(track) - set(kept) if _is_neutral(owner, track, path)]
    if len(needless) == len(paths(track)) and not journal.entries(track):
        remove(owner)
    else:
        _release(owner, track, needless)


def _is_neutral(owner: bpy.types.Object, track: Track, path: str) -> bool:
    try:
        values = neutral(owner, path).astype(np.float32)
    except (ValueError, KeyError, AttributeError):  # the animator keyed something else on the layer
        return False
    curves = (curve for curve in track.curves if curve.data_path == path)
    return all((actions.key_points(curve)[:, 1] == values[curve.array_index]).all() for curve in curves)


def _release(owner: Any, track: Track, gone: Collection[str]) -> None:
    """Removes channels from the layer. One that no other curve plays gets the value back that it had before."""
    held = actions.track_of(_held_strip(owner))
    for curve in [curve for curve in track.curves if curve.data_path in gone]:
        path, index = curve.data_path, curve.array_index
        Address(track, path, index).write(key_arrays.NO_KEYS)
        held_curve, keyed = Address(held, path, index).find() if held else None, _source_curves(owner, path)
        if index not in keyed:
            try:
                actions.set_value(
                    owner, path, held_curve.evaluate(0) if held_curve else neutral(owner, path)[index], index
                )
            except (ValueError, KeyError, AttributeError, TypeError):  # not a transform, or its bone is gone
                continue
        if held and held_curve and not keyed:
            Address(held, path, index).write(key_arrays.NO_KEYS)
    track.action.update_tag()


def remove(owner: Any) -> None:
    """Deletes the topmost layer with its action, and makes the action that it pushed down active again."""
    strip, data, pushed = strip_of(owner), owner.animation_data, actions.pushed_strip(owner)
    track = actions.track_of(strip)
    assert strip and track
    record, source = _record(strip).to_dict(), actions.track_of(pushed)
    _release(owner, track, paths(track))
    if pushed:
        data.nla_tracks.remove(_nla_track_of(owner, pushed))
    _delete(owner, strip_of(owner))
    if not strip_of(owner) and (held := _held_strip(owner)):
        _delete(owner, held)
    if source:
        actions.set_track(data, source)
        if _SWITCHED_OFF in record:
            data.use_nla = False
            for nla_track in data.nla_tracks:
                nla_track.mute = nla_track.mute and nla_track.name not in record[_SWITCHED_OFF]
    owner.update_tag()


def _delete(owner: Any, strip: Any) -> None:
    action, nla_track = strip.action, _nla_track_of(owner, strip)
    if len(nla_track.strips) > 1:
        nla_track.strips.remove(strip)
    else:
        owner.animation_data.nla_tracks.remove(nla_track)
    if not action.users:
        bpy.data.actions.remove(action)
