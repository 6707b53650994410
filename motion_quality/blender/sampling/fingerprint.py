"""A digest of all that moves a rig, to tell whether findings still hold. Playing and selecting leave it alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any
from weakref import WeakValueDictionary

import bpy
import numpy as np

from ...core.config.settings import Settings
from ...core.data.errors import InputError
from ...core.math.arrays import Floats, Ints
from ..animation import actions, carriers, playback
from ..animation.actions import Track
from ..storage import stored
from . import company, items, key_memory, meshes, skin

DECIMALS = 5  # a file's matrices are worked out anew when it opens, and may differ beyond this
MOST_VERTICES = 2_000_000  # read after each edit; this takes about 10 ms
TRANSFORMS = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")
KEPT_DIGESTS = 20_000  # of curves; a few megabytes
_digests: dict[tuple[int, ...] | None, bytes] = {}
_POINTS = ("co", "handle_left", "handle_right")
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with its bits well mixed
_ONLY_SHOWN = frozenset({"active", "select", "show_expanded", "lock", "name", "rna_type", "is_override_data"})
_PLAYBACK = ("use_nla", "use_tweak_mode", "action_influence", "action_blend_type", "action_extrapolation")


@dataclass(frozen=True, eq=False)
class Keys:
    """Enough of a curve's keys to tell later which of them changed."""

    digest: bytes
    points: Floats  # (K, 2) frames and values
    sums: Ints  # (K,) a checksum of each key, with its handles

    @property
    def frames(self) -> Floats:
        return self.points[:, 0]


@dataclass(frozen=True, eq=False)
class State:
    digest: str  # of everything
    beside_keys: str  # of everything but `keys`
    keys: dict[tuple[int, int], tuple[Keys, ...]]  # of each track that moves the rig, by `Track.key`


_keys: WeakValueDictionary[bytes, Keys] = WeakValueDictionary()


def keys_of(track: Track) -> tuple[Keys, ...]:
    """The keys of each curve. It is the costly part, which callers may keep until the action changes."""
    return tuple(map(_keys_of_curve, track.curves))


def _keys_of_curve(curve: bpy.types.FCurve) -> Keys:
    if (keys := _keys.get(digest := of_curve(curve))) is None:
        points = [actions.key_points(curve, each) for each in _POINTS]
        sums = np.zeros(len(curve.keyframe_points), np.uint64)
        for part in (*(each.view(np.uint64)[: len(sums), 0] for each in points), *_options(curve)):
            sums = (sums ^ part.astype(np.uint64)) * _MIXER
            sums ^= sums >> np.uint64(32)
        _keys[digest] = keys = Keys(digest, points[0][: len(sums)], sums.astype(np.uint32))
    return keys


def _options(curve: bpy.types.FCurve) -> Iterator[Ints]:
    return (actions.key_options(curve, each) for each in ("interpolation", "easing"))


def of_curve(curve: bpy.types.FCurve) -> bytes:
    """A digest of a curve's keys. For a long curve it is cached under a checksum of its memory."""
    keys = key_memory.view(curve)
    glance = None if keys is None else key_memory.checksum(keys)
    if not glance or glance not in _digests:
        if len(_digests) > KEPT_DIGESTS:
            _digests.clear()
        _digests[glance] = blake2b(b"".join(_read(curve)), digest_size=16).digest()
    return _digests[glance]


def _read(curve: bpy.types.FCurve) -> Iterator[bytes]:
    yield from (actions.key_points(curve, each).tobytes() for each in _POINTS)
    yield from (each.tobytes() for each in _options(curve))


def of(scene: bpy.types.Scene, rig: bpy.types.Object, settings: Settings) -> str:
    return state_of(scene, rig, settings).digest


def state_of(
    scene: bpy.types.Scene,
    rig: bpy.types.Object,
    settings: Settings,
    read: Callable[[Track], tuple[Keys, ...]] = keys_of,
) -> State:
    own: dict[tuple[int, int], tuple[Keys, ...]] = {}

    def keys(track: Track) -> str:
        return _joined(read(track))

    def own_keys(track: Track) -> str:
        own[track.key] = read(track)
        return _OwnDigest(_joined(own[track.key]))

    parts: list[object] = [playback.scene_fps(scene), scene.unit_settings.scale_length, _described(settings)]
    parts += [stored.of(holder).marks for holder in (rig, *(track.action for track in actions.playing_tracks(rig)))]
    for mover in movers(rig):
        parts += _animation(mover, own_keys)
        parts += _held_values(mover)
        parts += _path(mover, keys)
    parts += filter(None, [carriers.moving_frames(rig)])
    parts += _scenery(scene, rig, settings, keys)
    parts += _company(scene, rig, keys)
    others = [each[1:] if isinstance(each, tuple) and isinstance(each[0], _OwnDigest) else each for each in parts]
    digest, beside_keys = (blake2b(repr(each).encode(), digest_size=16).hexdigest() for each in (parts, others))
    return State(digest, beside_keys, own)


class _OwnDigest(str):
    """Marks the digest of a track that moves the rig. Its `repr` is that of any string."""

    __slots__ = ()


def _joined(keys: tuple[Keys, ...]) -> str:
    return blake2b(b"".join(each.digest for each in keys), digest_size=16).hexdigest()


def _described(settings: Settings) -> dict[str, object]:
    """The settings that are set, so that an option which a later release adds leaves saved findings current."""
    return {name: value for name, value in vars(settings).items() if value is not None}


def _scenery(
    scene: bpy.types.Scene, rig: bpy.types.Object, settings: Settings, keys: Callable[[Track], str]
) -> Iterator[object]:
    """The meshes that are worn, or may be ground. Vertices are summed only as far as that stays quick."""
    left = MOST_VERTICES
    try:
        ground = meshes.objects_for(scene, settings.ground) + meshes.named(scene, settings.props or (), "prop")
    except InputError:  # the analysis says why
        ground = []
    for each in ground:
        if meshes.may_move(each):
            yield [(*_animation(mover, keys), *_held_values(mover)) for mover in movers(each)]
        else:
            yield (np.round(np.array(each.matrix_world, float), DECIMALS - 1) + 0.0).tolist()
    for each in (*skin.meshes_of(scene, rig), *ground):
        if isinstance(mesh := each.data, bpy.types.Mesh):
            yield len(mesh.vertices), len(each.modifiers)
            if 0 < len(mesh.vertices) <= left:
                left -= len(mesh.vertices)
                yield float(skin.vertices_of(mesh).sum(dtype=float))


def _company(scene: bpy.types.Scene, rig: bpy.types.Object, keys: Callable[[Track], str]) -> Iterator[object]:
    """The other characters, and what the hands may hold. The rig itself is left out, though they may follow it."""
    worn = (each for each in items.candidates(scene) if not each.find_armature() and each.parent)
    marked = (scene.objects.get(name) for name in items.marked(rig))
    for each in (*company.other_rigs(scene, rig), *worn, *filter(None, marked)):
        yield each.name, [(*_animation(e, keys), *_held_values(e)) for e in movers(each) if e != rig]


def movers(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """The rig, and the objects that it follows as a child or by constraints."""
    found = [rig]
    for each in found:
        constraints = (constraint for owner in _owners(each) for constraint in owner.constraints)
        targets = [getattr(c, name, None) for c in constraints for name in ("target", "pole_target")]
        found += [other for other in dict.fromkeys([each.parent, *targets]) if other and other not in found]
    return found


def _path(mover: Any, keys: Callable[[Track], str]) -> Iterator[object]:
    """The shape and the timing of a curve that is followed."""
    if mover.type != "CURVE":
        return
    yield mover.data.path_duration, mover.data.twist_mode
    yield from _animation(mover.data, keys)
    for spline in list(mover.data.splines)[:1]:
        yield spline.use_cyclic_u, [(point.co[:], point.tilt) for point in (*spline.points, *spline.bezier_points)]
        yield [(point.handle_left[:], point.handle_right[:]) for point in spline.bezier_points]


def _owners(mover: bpy.types.Object) -> list[Any]:
    return [mover, *(mover.pose.bones if mover.pose else ())]


def _animation(mover: bpy.types.Object, keys: Callable[[Track], str]) -> Iterator[object]:
    if not (data := mover.animation_data):
        return
    yield [getattr(data, name) for name in _PLAYBACK]
    for track in actions.playing_tracks(mover):
        yield keys(track), track.action.use_frame_range and track.action.frame_range[:], track.action.use_cyclic
        for curve in track.curves:
            yield curve.data_path, curve.array_index, curve.extrapolation, curve.mute, curve.group and curve.group.mute
            yield [list(_plain_values(modifier)) for modifier in curve.modifiers]
    for strip, _ in actions.playing_strips(mover):
        yield list(_plain_values(strip, skip=("influence", "strip_time")))
    for strip, _ in actions.playing_fix_strips(mover):
        weight = strip.fcurves.find("influence")
        yield list(_plain_values(strip, skip=("influence", "strip_time")))
        yield of_curve(weight) if weight and len(weight.keyframe_points) else strip.influence
    if pushed := actions.pushed_strip(mover):
        yield list(_plain_values(pushed, skip=("influence", "strip_time")))
    yield [(curve.data_path, curve.mute, curve.driver and curve.driver.expression) for curve in data.drivers]


def _held_values(mover: bpy.types.Object) -> Iterator[object]:
    """What no key or driver overwrites: the rest pose, unkeyed channels, switches and constraints."""
    curves = [curve for track in actions.playing_tracks(mover) for curve in track.curves]
    curves += mover.animation_data.drivers if mover.animation_data else []
    moving = {(curve.data_path, curve.array_index) for curve in curves}
    moving_paths = {path for path, _ in moving}
    for owner in _owners(mover):
        path = "" if owner == mover else owner.path_from_id()
        yield path, owner.rotation_mode, owner.parent and owner.parent.name
        for name in TRANSFORMS:
            channel = f"{path}.{name}".lstrip(".")
            yield [round(v, DECIMALS) for at, v in enumerate(getattr(owner, name)) if (channel, at) not in moving]
        for name, value in owner.items():
            if isinstance(value, int | float) and f'{path}["{bpy.utils.escape_identifier(name)}"]' not in moving_paths:
                yield name, value
        for constraint in owner.constraints:
            own = constraint.path_from_id()
            yield [entry for entry in _plain_values(constraint) if f"{own}.{entry[0]}" not in moving_paths]
    if isinstance(mover.data, bpy.types.Armature):
        for bone in mover.data.bones:
            rest = (
                np.round(np.array([bone.head_local, bone.tail_local, bone.x_axis], float), DECIMALS) + 0.0
            )  # no negative zero
            yield rest.tolist(), bone.use_deform, bone.use_inherit_rotation, bone.inherit_scale


def _plain_values(struct: Any, skip: Iterable[str] = ()) -> Iterator[tuple[str, object]]:
    for field in struct.bl_rna.properties:
        if field.is_readonly or field.identifier in (*_ONLY_SHOWN, *skip) or field.type in ("POINTER", "COLLECTION"):
            continue
        value = getattr(struct, field.identifier)
        if getattr(field, "is_array", False):
            value = np.array(value, dtype=float).tolist()
        yield field.identifier, sorted(value) if isinstance(value, set) else value
