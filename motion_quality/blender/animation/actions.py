"""Actions, slots and NLA strips, alike on every supported Blender."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import Floats, Ints
from ..sampling import key_memory

LAYER_PROPERTY = "motion_quality_layer"  # marks the action of a fix layer; docs/formats.md describes it
KEPT_PATHS = 20_000  # every pass over the curves asks for the same ones
_LAST_STEP = re.compile(r'(?P<holder>.*?)(?:\.?(?P<name>\w+)|\["(?P<custom>(?:[^"\\]|\\.)*)"\])(?:\[\d+\]|\.[wxyz])*')
_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]\.?(.*)')


@dataclass(frozen=True)
class Track:
    """The curves of one action for one object. Blender before 4.4 has no slots."""

    action: bpy.types.Action
    slot: Any = None

    @property
    def owner(self) -> Any:
        """The channel bag, or before slots the action, that holds the curves; None if there is none."""
        if not hasattr(self.action, "slots"):
            return self.action
        strips: list[Any] = [strip for layer in self.action.layers for strip in layer.strips]
        return next((bag for strip in strips if self.slot and (bag := strip.channelbag(self.slot))), None)

    @property
    def curve_collection(self) -> Any:
        """Blender's own collection, which can add and remove curves; None if there is none."""
        return owner.fcurves if (owner := self.owner) else None

    @property
    def slot_handle(self) -> int:
        return int(self.slot.handle) if self.slot else 0

    @property
    def key(self) -> tuple[int, int]:
        """Names the track across undo."""
        return self.action.session_uid, self.slot_handle

    def is_slot(self, handle: int) -> bool:
        """Whether a saved handle means this track."""
        return track_by_handle(self.action, handle) == self

    def in_copy(self, action: bpy.types.Action) -> Track:
        """Returns the same slot's track in a copy of the action."""
        track = track_by_handle(action, self.slot_handle)
        assert track
        return track

    @property
    def curves(self) -> list[bpy.types.FCurve]:
        return list(self.curve_collection or ())

    @property
    def is_fix_layer(self) -> bool:
        """Whether it holds the offsets of fixes, and is no animation by itself."""
        return self.action.get(LAYER_PROPERTY) is not None

    @property
    def has_keys(self) -> bool:
        return any(len(curve.keyframe_points) or len(curve.sampled_points) for curve in self.curves)

    def key_frames(self) -> Floats:
        """The frames on which any curve has a key, in the action's own time."""
        distinct = {(frames := key_points(curve)[:, 0]).tobytes(): frames for curve in self.curves}
        return np.unique(np.concatenate([np.zeros(0), *distinct.values()]))

    def keyed_bones(self) -> set[str]:
        return {target[0] for curve in self.curves if (target := bone_channel(curve))}


def key_points(curve: bpy.types.FCurve, attribute: str = "co") -> Floats:
    """(keys, 2) frames and values of the keys, or of one of their handles."""
    if (keys := key_memory.view(curve)) is not None:
        # As one number each, the pairs copy several times as fast.
        return np.array(keys[attribute].view(np.uint64)).view(np.float32)
    points: Any = curve.keyframe_points
    if attribute == "co" and not len(points):
        points = curve.sampled_points
    values = np.empty(2 * len(points), np.float32)
    points.foreach_get(attribute, values)
    return values.reshape(-1, 2)


def key_options(curve: bpy.types.FCurve, attribute: str) -> Ints:
    """(keys,) an enum of the keys, such as their interpolation, by its numbers."""
    if attribute in key_memory.ATTRIBUTES and (keys := key_memory.view(curve)) is not None:
        return keys[attribute].astype(np.int32)
    values = np.empty(len(curve.keyframe_points), np.int32)
    curve.keyframe_points.foreach_get(attribute, values)
    return values


def is_muted(curve: bpy.types.FCurve) -> bool:
    return bool(curve.mute or (curve.group and curve.group.mute))


def cycles_modifier(curve: bpy.types.FCurve | None) -> Any:
    """Returns the curve's first Cycles modifier that plays, or None."""
    modifiers = curve.modifiers if curve else ()
    return next((modifier for modifier in modifiers if modifier.type == "CYCLES" and not modifier.mute), None)


def bone_channel(curve: bpy.types.FCurve) -> tuple[str, str] | None:
    """The bone and the property that a curve animates."""
    return bone_of_path(curve.data_path)


@lru_cache(KEPT_PATHS)
def bone_of_path(path: str) -> tuple[str, str] | None:
    match = _BONE_PATH.fullmatch(path)
    return (bpy.utils.unescape_identifier(match[1]), match[2]) if match else None


def property_at(owner: Any, path: str) -> tuple[Any, str, bool]:
    """Returns the struct with the property at a data path, its name, and whether it is a custom one.

    Raises ValueError if the path leads nowhere.
    """
    if not (match := _LAST_STEP.fullmatch(path)):
        raise ValueError(path)
    holder = owner.path_resolve(match["holder"]) if match["holder"] else owner
    return holder, match["name"] or bpy.utils.unescape_identifier(match["custom"]), not match["name"]


def set_value(owner: Any, path: str, value: Any, index: int | None = None) -> None:
    """Sets the property at a data path, or one component if it is an array. Raises ValueError."""
    holder, name, is_custom = property_at(owner, path)
    present = owner.path_resolve(path)
    if index is not None and not isinstance(present, int | float | str):
        present[index] = value
    elif is_custom:
        holder[name] = value
    else:
        setattr(holder, name, value)


def track_of(user: Any) -> Track | None:
    """What an object's animation data, or an NLA strip, has assigned."""
    return Track(user.action, getattr(user, "action_slot", None)) if user and user.action else None


def new_track(name: str, user: str) -> Track:
    """A new, empty action for the object of this name."""
    action: Any = bpy.data.actions.new(name)
    if not hasattr(action, "slots"):
        return Track(action)
    slot = action.slots.new("OBJECT", user)
    action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True)
    return Track(action, slot)


def tracks_of(action: bpy.types.Action) -> list[Track]:
    return [Track(action, slot) for slot in getattr(action, "slots", [None])]


def track_by_handle(action: bpy.types.Action, handle: int) -> Track | None:
    """The track of a saved slot handle. Files from before slots saved 0, which means the first slot."""
    return next((track for track in tracks_of(action) if track.slot is None or handle in (0, track.slot.handle)), None)


def users(track: Track) -> list[bpy.types.Object]:
    """The objects that have the track assigned, or in a strip."""

    def assigned(data: bpy.types.AnimData) -> list[Track | None]:
        strips = (strip for nla_track in data.nla_tracks for strip in action_strips(nla_track.strips))
        return [track_of(user) for user in (data, *strips)]

    return [obj for obj in bpy.data.objects if obj.animation_data and track in assigned(obj.animation_data)]


def active_track(rig: bpy.types.Object) -> Track | None:
    """The track of the active action, also while that is pushed down under a fix layer.

    If no slot is assigned, the one that fits the rig is taken.
    """
    track = track_of(pushed_strip(rig)) or track_of(rig.animation_data)
    return (_best_fit(rig, track.action, None) or track) if track and lacks_slot(rig) else track


def fix_strips(rig: bpy.types.Object) -> list[bpy.types.NlaStrip]:
    """The strips of the fix layers, from the bottom up, whether they play or not."""
    nla_tracks: Any = rig.animation_data.nla_tracks if rig.animation_data else ()
    return [
        strip
        for nla_track in nla_tracks
        for strip in nla_track.strips
        if strip.action and LAYER_PROPERTY in strip.action
    ]


def pushed_strip(rig: bpy.types.Object) -> bpy.types.NlaStrip | None:
    """Returns the strip that a fix layer pushed the active action into, unless it was retimed or covered since."""
    data, layers = rig.animation_data, fix_strips(rig)
    top: Any = layers[-1].action if layers else None
    is_covered = data and data.action and not (data.use_tweak_mode and data.action == top)
    if is_covered or not top or not top[LAYER_PROPERTY].get("pushed_down"):
        return None
    others = (list(nla_track.strips) for nla_track in playing_nla_tracks(rig)[::-1])
    strips = next((row for row in others if row and row[0] not in layers), [])
    if len(strips) != 1 or (strip := strips[0]).mute or not strip.action:
        return None
    is_retimed = abs(strip.frame_start - strip.action_frame_start) > SAME_KEY_FRAMES or strip.use_animated_time
    return None if is_retimed or strip.use_reverse or (strip.scale, strip.repeat) != (1, 1) else strip


def lacks_slot(rig: bpy.types.Object) -> bool:
    track = track_of(rig.animation_data)
    return bool(getattr(rig, "pose", None) and track and track.slot is None and len(getattr(track.action, "slots", ())))


def playing_nla_tracks(rig: bpy.types.Object) -> list[bpy.types.NlaTrack]:
    """The NLA tracks that play, from the bottom up. In tweak mode, those above the tweaked strip do not."""
    data = rig.animation_data
    if not data or not data.use_nla:
        return []
    nla_tracks = list(data.nla_tracks)
    if data.use_tweak_mode:
        # A script cannot make a strip active; Blender then tweaks the selected one.
        tweakable = [
            (at, strip)
            for at, nla_track in enumerate(nla_tracks)
            for strip in nla_track.strips
            if strip.action == data.action
        ]
        tweaked = [at for at, strip in tweakable if strip.active] or [at for at, strip in tweakable if strip.select]
        nla_tracks = nla_tracks[: tweaked[0] + 1] if tweaked else nla_tracks
    return [nla_track for nla_track in nla_tracks if nla_track.is_solo] or [
        nla_track for nla_track in nla_tracks if not nla_track.mute
    ]


def is_stacked(rig: bpy.types.Object) -> bool:
    """Whether the NLA blends the active action by its influence and mode. Any strip does that, even a muted one."""
    return any(len(nla_track.strips) for nla_track in playing_nla_tracks(rig))


def active_is_on_top(rig: bpy.types.Object) -> bool:
    """Whether the active action plays over the strips, in scene time. In tweak mode it is a strip's."""
    data = rig.animation_data
    return bool(
        data and not data.use_tweak_mode and not any(nla_track.is_solo for nla_track in playing_nla_tracks(rig))
    )


def playing_strips(rig: bpy.types.Object) -> list[tuple[bpy.types.NlaStrip, Track]]:
    """The unmuted strips that have keys, but for fix layers and the active action that they pushed down."""
    pushed = pushed_strip(rig)
    return [(strip, track) for strip, track in _unmuted(rig) if strip != pushed and not track.is_fix_layer]


def playing_fix_strips(rig: bpy.types.Object) -> list[tuple[bpy.types.NlaStrip, Track]]:
    return [(strip, track) for strip, track in _unmuted(rig) if track.is_fix_layer]


def _unmuted(rig: bpy.types.Object) -> list[tuple[bpy.types.NlaStrip, Track]]:
    strips = (strip for nla_track in playing_nla_tracks(rig) for strip in action_strips(nla_track.strips))
    return [(strip, track) for strip in strips if (track := track_of(strip)) and track.has_keys]


def action_strips(strips: Any) -> Iterator[bpy.types.NlaStrip]:
    for strip in strips:
        if not strip.mute:
            yield from action_strips(strip.strips) if strip.type == "META" else [strip]


def playing_tracks(rig: bpy.types.Object) -> list[Track]:
    """Every track that moves the rig in the scene, the active one first and the fix layers last."""
    return source_tracks(rig) + [track for _, track in playing_fix_strips(rig)]


def source_tracks(rig: bpy.types.Object) -> list[Track]:
    """The tracks that move the rig in the scene, without the fix layers."""
    active = active_track(rig)
    first = [active] if active and active.has_keys and not active.is_fix_layer else []
    return first + [track for _, track in playing_strips(rig)]


def fitting_track(rig: bpy.types.Object, action: bpy.types.Action) -> Track | None:
    """The action's curves for this rig, if most of the bones that they key are the rig's."""
    return None if Track(action).is_fix_layer else _best_fit(rig, action, active_track(rig))


def is_for_another_rig(rig: bpy.types.Object, track: Track) -> bool:
    """Whether the track's action is active on another rig that has more of its bones, and not on this one."""
    others = [other for other in bpy.data.objects if other.pose and other.users_scene and other != rig]
    players = [other for other in others if other.animation_data and other.animation_data.action == track.action]
    if not players or track == active_track(rig):
        return False
    keyed = track.keyed_bones()
    counts = [len(keyed.intersection(holder.pose.bones.keys())) for holder in (rig, *players) if holder.pose]
    return max(counts) > counts[0]


def _best_fit(rig: bpy.types.Object, action: bpy.types.Action, assigned: Track | None) -> Track | None:
    assert rig.pose
    bones = set(rig.pose.bones.keys())
    ranked = []
    for track in tracks_of(action):
        keyed = track.keyed_bones()
        if track.has_keys and 2 * len(keyed & bones) > len(keyed):
            is_named = track.slot is not None and track.slot.name_display == rig.name
            ranked.append((track == assigned, is_named, len(keyed & bones), track))
    return max(ranked, key=lambda entry: entry[:3])[3] if ranked else None


def set_track(user: Any, track: Track) -> None:
    """Assigns the track's action and slot to an object's animation data, or to an NLA strip."""
    user.action = track.action
    if track.slot is not None:
        user.action_slot = track.slot


def assign(target: bpy.types.Object, track: Track) -> None:
    """Makes the track the only animation that plays on the object."""
    data = target.animation_data_create()
    assert data
    data.use_tweak_mode = False
    data.use_nla = False
    data.action_influence, data.action_blend_type = 1.0, "REPLACE"
    set_track(data, track)
