"""Reads what all the clips of a rig share: its bones, its skin, and a few poses of each action that fits it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache

import bpy
import numpy as np

from ...core.data.clip import Character, Clip, Lap, Pole, Skeleton
from ...core.data.scenery import Item, Path, Scenery, Skin
from ...core.data.skin_mesh import SkinMesh
from ...core.math import quaternion, rigid
from ...core.math.arrays import TINY, Floats, Mask, length, median, unit
from ..animation import playback
from ..animation.actions import Track
from ..rig.dependencies import Dependencies, poles_of
from ..storage import stored
from . import siblings, skin, skin_mesh
from .fcurve_fk import NotPlainError, PlainPoses
from .pose_reader import bone_order
from .stage import staged, world_matrices

# Setting up an action takes as long as some dozens of frames, so a rig with more bones has fewer of its actions read.
ACTION_COUNTS = (16, 128)
ACTIONS_TIMES_BONES = 10_000
POSE_COUNT = 64  # from all actions together
LEAST_POSES = 5  # of one action: both ends, and each quarter of a cycle


@dataclass(frozen=True, eq=False)
class Model:
    """A rig's bones, parents first, and its skin. Both are in the armature's space, and hold no Blender data."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    deforms: Mask  # (B,)
    lengths: Floats  # (B,)
    rest: Floats  # (B, 4, 4)
    stretchy: frozenset[int]
    shows_twist: bool
    skin: Skin | None
    mesh: SkinMesh | None
    poles: tuple[Pole, ...]
    character: Character | None = None
    moved: siblings.Moved = field(default_factory=dict)
    # What is fixed to its bones, by the things that a clip marks as held.
    items: dict[Hashable, tuple[Item, ...]] = field(default_factory=dict)

    def placed(self, origin: Floats, scales: Floats, hidden: Mask) -> tuple[Skeleton, Skin | None]:
        """Returns the skeleton and the skin under the object's (4, 4) matrix. `scales` are the bones' in the world."""
        rest = origin @ self.rest
        relative = scales / np.maximum(length(rest[:, :3, 1]), TINY)
        skeleton = Skeleton(
            self.names,
            self.parents,
            rest[:, :3, 3],
            np.outer(self.lengths * scales * self.shows_twist, np.eye(3)[1]),  # joints alone give no bone an end
            tuple((self.deforms & ~hidden).tolist()),
            rest_rotations=quaternion.from_matrix(rest[:, :3, :3]),
            scales=relative,
            stretchy=self.stretchy,
            shows_twist=self.shows_twist,
            character=self.character,
            poles=self.poles,
        )
        if self.skin is None:
            return skeleton, None
        points = self.skin.rest @ origin[:3, :3].T + origin[:3, 3]
        return skeleton, replace(self.skin, rest=points, scales=relative)

    def scaled_mesh(self, origin: Floats, scales: Floats) -> SkinMesh | None:
        """A rotation cannot mirror, so the third axis of each bone does under a mirrored object."""
        axes = [1, 1, np.sign(np.linalg.det(origin[:3, :3]))]
        return self.mesh and replace(self.mesh, scales=np.outer(scales, axes))


_kept: dict[int, tuple[Hashable, Model]] = {}  # by the rig's session_uid


def forget() -> None:
    """Starts a new run through the actions, since the user may have edited any of them, or the skin."""
    _kept.clear()


def model_of(scene: bpy.types.Scene, rig: bpy.types.Object, may_reuse: bool) -> Model:
    """With `may_reuse`, a run through a rig's actions reads the model once, and the run's fixes do not change it."""
    assert isinstance(rig.data, bpy.types.Armature)
    rest = np.array([rig.matrix_world, *(bone.matrix_local for bone in rig.data.bones)])
    key = rest.tobytes(), *rig.data.bones.keys(), *(action.session_uid for action in bpy.data.actions)
    if not may_reuse or rig.session_uid not in _kept or _kept[rig.session_uid][0] != key:
        _kept[rig.session_uid] = key, _read(scene, rig)
    return _kept[rig.session_uid][1]


def _read(scene: bpy.types.Scene, rig: bpy.types.Object) -> Model:
    order, parents = bone_order(rig)
    assert rig.pose
    unordered = list(rig.pose.bones)
    bones = [unordered[index].bone for index in order]
    names = tuple(bone.name for bone in bones)
    with stored.readable():
        shows_twist = not stored.of(rig).is_from_joints
    rest = np.array([bone.matrix_local for bone in bones], float)
    model = Model(
        names,
        parents,
        deforms=np.array([bone.use_deform for bone in bones]),
        lengths=np.array([bone.length for bone in bones]),
        rest=rest,
        stretchy=frozenset(map(names.index, Dependencies(rig, ()).stretchy())),
        shows_twist=shows_twist,
        skin=skin.of(scene, rig, names, unit(np.array(rig.matrix_world, float)[2, :3])),
        mesh=skin_mesh.of(scene, rig, names, rest),
        poles=poles_of(rig),
    )
    if len(bpy.data.actions) < 2 or len(tracks := siblings.tracks_of(rig)) < 2:
        return model
    shown = [names[bone] for bone in (np.unique(model.skin.bones) if model.skin else np.flatnonzero(model.deforms))]
    moved = siblings.moved_channels(rig, tracks, shown)
    return replace(model, character=_character(scene, rig, tracks, model, order), moved=moved)


def _character(
    scene: bpy.types.Scene, rig: bpy.types.Object, tracks: list[Track], model: Model, order: list[int]
) -> Character | None:
    """`order` lists the bones' places in `pose.bones`."""
    most = int(np.clip(ACTIONS_TIMES_BONES // len(order), *ACTION_COUNTS))
    tracks = [tracks[index] for index in np.unique(np.linspace(0, len(tracks) - 1, most).round().astype(int))]
    poses: list[Floats] = []
    rows, laps, fps = {}, {}, playback.scene_fps(scene)
    for track in tracks:
        start, end = np.array(track.action.frame_range, float)
        if not np.isfinite([start, end]).all():
            continue
        between = np.linspace(start, end, max(POSE_COUNT // len(tracks), LEAST_POSES))[1:-1].round().clip(start, end)
        with _playing(scene, rig, track, model, order) as matrices_at, np.errstate(invalid="ignore"):
            if not (read := _shown(matrices_at(np.array([start, *between, end])))):
                continue
            even = siblings.lap_frames(np.array(read)[:, :-1], start, end, fps)
            if len(even) and len(lap := _shown(matrices_at(even[1:-1]))) == len(even) - 2:
                evenly = np.array([read[0], *lap, read[-1]])[:, :-1]
                laps[track.action.name] = Lap(*rigid.poses_of(evenly), (end - start) / fps)
        rows[track.action.name] = slice(len(poses), len(poses) + len(read))
        poses += read
    if not rows:
        return None
    matrices, origins = np.array(poses)[:, :-1], np.array(poses)[:, -1]
    # Actions may key the object too. The rest pose is placed where most of them start.
    starts = origins[[span.start for span in rows.values()]]
    origin = starts[np.argmin(np.abs(starts - np.median(starts, axis=0))[:, :3, :3].sum(axis=(1, 2)))]
    scales = np.ma.median(np.ma.masked_less(length(matrices[..., :3, 1]), TINY), axis=0).filled(0)
    skeleton, placed_skin = model.placed(origin, scales, np.zeros(len(order), bool))
    frames = np.arange(len(poses), dtype=float)
    clip = Clip(
        rig.name,
        "",
        skeleton,
        fps,
        frames,
        *rigid.poses_of(matrices),
        usual_up="Z",
        stated_unit=scene.unit_settings.scale_length,
        scenery=Scenery(Path.of(frames, origins), bool(rig.parent or len(rig.constraints)), placed_skin),
    )
    active = playback.action_name(rig)
    return Character(clip, rows, active if active in rows else next(iter(rows)), laps)


@contextmanager
def _playing(
    scene: bpy.types.Scene, rig: bpy.types.Object, track: Track, model: Model, order: list[int]
) -> Iterator[Callable[[Floats], Floats]]:
    """Yields a function from frames to (N, B + 1, 4, 4) world matrices: the bones', then the object's."""
    with ExitStack() as cleanup:
        stage = cache(lambda: cleanup.enter_context(staged(scene, rig, track)))

        def matrices_at(frames: Floats) -> Floats:
            matrices = np.empty((len(frames), len(order) + 1, 4, 4))
            with suppress(NotPlainError):
                poses = PlainPoses(rig, track, frames)
                for bones, world in poses.matrices(model.names, model.parents):
                    matrices[:, bones] = world
                matrices[:, -1] = poses.origins()
                return matrices
            for row, played in enumerate(map(stage().evaluated, frames)):
                matrices[row, :-1], matrices[row, -1] = world_matrices(played)[order], played.matrix_world
            return matrices

        yield matrices_at


def _shown(poses: Floats) -> list[Floats]:
    """Leaves out the moments at which the body has no pose, as when it spawns from nothing or vanishes."""
    sizes = median(length(poses[:, :-1, :3, 1]).T)
    return list(poses[np.isfinite(poses).all(axis=(1, 2, 3)) & (sizes > TINY)])
