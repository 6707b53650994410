"""A digest of all that moves a rig, to tell whether findings still hold. Playing and selecting leave it alone."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any
from weakref import WeakValueDictionary

import bpy
import numpy as np

from ... import __version__
from ...core import plugins
from ...core.config.settings import Settings
from ...core.data.errors import InputError
from ...core.math.arrays import Floats, Ints
from ..animation import actions, carriers, playback, sources
from ..animation.actions import Track
from ..keys import keys as key_arrays
from ..storage import stored
from . import company, items, key_memory, meshes, skin, stage
from .stored_values import StoredValues

KEPT_DIGESTS = 20_000  # of curves; a few megabytes
WEIGHTED_VERTICES = 1000  # spread over a mesh; weights cannot be read in bulk, and this many take about 3 ms
PROBED_FRAMES = 24  # spread over the clip; a full Rigify rig takes a quarter of a second for them
POSE_DECIMALS = 4  # a tenth of a millimeter; evaluating twice may differ beyond this
_digests: dict[tuple[int, ...] | None, bytes] = {}
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with its bits well mixed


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
        points = [actions.key_points(curve, name) for name in key_arrays.POINTS]
        sums = np.zeros(len(curve.keyframe_points), np.uint64)
        for part in (*(pairs.view(np.uint64)[: len(sums), 0] for pairs in points), *_options(curve)):
            sums = (sums ^ part.astype(np.uint64)) * _MIXER
            sums ^= sums >> np.uint64(32)
        _keys[digest] = keys = Keys(digest, points[0][: len(sums)], sums.astype(np.uint32))
    return keys


def _options(curve: bpy.types.FCurve) -> Iterator[Ints]:
    """Yields (K,) arrays of what shapes the curve besides its points."""
    yield (interpolation := actions.key_options(curve, "interpolation"))
    yield actions.key_options(curve, "easing")
    if (interpolation > key_arrays.BEZIER).any():
        yield from (key_arrays.field(curve, name).view(np.int32) for name in key_arrays.SHAPES)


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
    yield from (actions.key_points(curve, name).tobytes() for name in key_arrays.POINTS)
    yield from (option.tobytes() for option in _options(curve))


@dataclass
class Cache:
    """The costly parts of a state. Its holder drops them when Blender reports a change."""

    keys: dict[tuple[int, int], tuple[Keys, ...]] = field(default_factory=dict)  # by `Track.key`
    shapes: dict[int, int] = field(default_factory=dict)  # by the session UID of a mesh or of its shape keys
    poses: dict[str, bytes] = field(default_factory=dict)  # by the digest of all else

    def keys_of(self, track: Track) -> tuple[Keys, ...]:
        if track.key not in self.keys:
            self.keys[track.key] = keys_of(track)
        return self.keys[track.key]

    def shape_of(self, data: Any) -> int:
        if data.session_uid not in self.shapes:
            self.shapes[data.session_uid] = zlib.crc32(b"".join(_shape(data)))
        return self.shapes[data.session_uid]


def state_of(scene: bpy.types.Scene, rig: bpy.types.Object, settings: Settings, cache: Cache | None = None) -> State:
    cache = cache or Cache()
    movers, ground = sources.upstream(rig), sources.upstream(*_ground(scene, settings))
    others = sources.walk(_company(scene, rig), lambda owner: () if owner == rig else sources.read_by(owner))
    worn = [part for mesh in skin.meshes_of(scene, rig) for part in (mesh, mesh.data)]
    owners = list(dict.fromkeys([*movers, *ground, *others, *worn]))
    values = StoredValues(scene, owners)

    # Live follows an edit of the keys that move only the rig. Any other edit makes it start over.
    shared = {*ground, *(owner for owner in others if owner != rig)}
    followed = [owner for owner in movers if isinstance(owner, bpy.types.Object)]
    rig_keys = {track.key: cache.keys_of(track) for owner in followed for track in actions.playing_tracks(owner)}
    parts: list[object] = [__version__, playback.scene_fps(scene), scene.unit_settings.scale_length]
    parts += [vars(settings), carriers.moving_frames(rig), *plugins.loaded().values()]
    parts += [stored.of(holder).marks for holder in (rig, *(track.action for track in actions.playing_tracks(rig)))]
    for owner in owners:
        if not isinstance(owner, bpy.types.Scene):  # of a scene, only what a driver reads counts
            parts += values.of(owner)
        if isinstance(owner, bpy.types.Mesh | bpy.types.Key):
            parts.append(cache.shape_of(owner))
        for track in _tracks(owner):
            parts += values.of(track.action)
            for curve in track.curves:
                parts += [*values.of(curve), curve.group and curve.group.mute]
            if owner in shared or owner not in followed:
                parts += [keys.digest for keys in cache.keys_of(track)]
    beside_keys = _digest(parts)
    digest = _digest([beside_keys, *(keys.digest for track_keys in rig_keys.values() for keys in track_keys)])
    if any(sources.runs_python(curve) for owner in movers for curve in sources.drivers(owner)):
        if digest not in cache.poses:
            cache.poses = {digest: _probed_poses(scene, rig)}
        beside_keys = digest = _digest([digest, cache.poses[digest]])
    return State(digest, beside_keys, rig_keys)


def _digest(parts: list[Any]) -> str:
    return blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def _tracks(owner: Any) -> list[Track]:
    """Returns the tracks that play on a data-block, or all of an action that a constraint plays."""
    if isinstance(owner, bpy.types.Action):
        return actions.tracks_of(owner)
    return actions.playing_tracks(owner) if getattr(owner, "animation_data", None) else []


def _ground(scene: bpy.types.Scene, settings: Settings) -> list[bpy.types.Object]:
    try:
        return meshes.objects_for(scene, settings.ground) + meshes.props_for(scene, settings.props)
    except InputError:  # the analysis says why
        return []


def _company(scene: bpy.types.Scene, rig: bpy.types.Object) -> list[bpy.types.Object]:
    """Returns the other characters, and what the hands may hold."""
    carried = (mesh for mesh in items.candidates(scene) if not mesh.find_armature())
    marked = (scene.objects.get(name) for name in items.marked(rig))
    return [*company.other_rigs(scene, rig), *carried, *filter(None, marked)]


def _shape(data: Any) -> Iterator[bytes]:
    """Yields the points of shape keys, or a mesh's vertices, faces and some of its weights."""
    if isinstance(data, bpy.types.Key):
        yield from (_in_bulk(block.data, "co", np.float32, 3) for block in data.key_blocks)
    elif len(vertices := data.vertices):
        yield _in_bulk(vertices, "co", np.float32, 3)  # in Edit Mode, a mesh has no attribute "position"
        yield _in_bulk(data.loops, "vertex_index", np.int32, 1)
        spread = range(0, len(vertices), len(vertices) // WEIGHTED_VERTICES + 1)
        yield np.array([(entry.group, entry.weight) for at in spread for entry in vertices[at].groups]).tobytes()


def _in_bulk(collection: Any, name: str, kind: Any, width: int) -> bytes:
    values = np.empty(width * len(collection), kind)
    collection.foreach_get(name, values)
    return values.tobytes()


def _probed_poses(scene: bpy.types.Scene, rig: bpy.types.Object) -> bytes:
    """Evaluates some poses. Nothing that is stored tells what a Python driver does, or whether it may run."""
    frames = playback.frames_to_sample(rig, playback.scene_fps(scene))
    with stage.staged(scene, rig) as staged:
        poses = [stage.world_matrices(staged.evaluated(frame)) for frame in frames[:: len(frames) // PROBED_FRAMES + 1]]
    return blake2b((np.round(poses, POSE_DECIMALS) + 0.0).tobytes()).digest()
