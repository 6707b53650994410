"""Samples an armature's evaluated pose without touching the user's scene."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import bpy
import numpy as np

from ...core.config import size_limits
from ...core.config.settings import Settings, unknown_name
from ...core.data import timing
from ...core.data.clip import Clip
from ...core.data.curves import invalid
from ...core.data.curves.model import INVALID
from ...core.data.errors import InputError
from ...core.data.scenery import Path, Scenery
from ...core.math import kinematics, rigid
from ...core.math.arrays import TINY, Floats, median
from ...core.repair.steps import Steps, finished, within
from ..animation import actions, carriers, following, layers, playback, repeats, strips
from ..animation.actions import Track
from ..rig.dependencies import Dependencies
from ..storage import stored, stored_marks
from . import character, company, curve_reading, items, meshes, siblings, switches
from .pose_reader import PoseReader, bone_order
from .stage import staged_alone

GLITCH_SHARE = 0.25  # of the clip; a bone with a scale of zero for longer is hidden
BLOCKED_SCRIPTS_NOTE = "Blender blocked this file's scripts, so drivers that need them may pose it wrongly"
NO_SLOT_NOTE = "No slot of the action is assigned, so Blender does not play it; the one that fits was taken"


class Sampler:
    """Collects a clip in portions. It keeps no Blender data between them, so it can be dropped at any time."""

    def __init__(
        self, scene: bpy.types.Scene, rig: bpy.types.Object, track: Track | None = None, frames: Floats | None = None
    ) -> None:
        """Without a track, the rig is sampled as it plays in the scene. `frames` are taken instead of its own."""
        _, self._parents = bone_order(rig)
        self.fps = playback.scene_fps(scene)
        self.frames = playback.frames_to_sample(rig, self.fps, track) if frames is None else frames
        self._armature = rig.name
        self._action = track.action.name if track else playback.action_name(rig)
        self._is_in_scene = track is None or track == actions.active_track(rig)
        self._stated_unit = scene.unit_settings.scale_length
        with stored.readable():
            self._drifts = stored.of(rig).drifts
            self._marks = stored_marks.in_scene(rig, track, self.frames)

        size_limits.refuse_beyond(self._parents, len(self.frames))
        self.model = character.model_of(scene, rig, may_reuse=track is not None)
        self._names = self.model.names
        self._notes = [NO_SLOT_NOTE] if track is None and actions.lacks_slot(rig) else []
        if track is None and (note := playback.why_slot_is_empty(rig)):
            self._notes.append(note)
        self._laps_left = playback.why_laps_are_left(rig, track, self.frames)
        self._notes += filter(None, [self._laps_left])
        played = [track] if track else actions.playing_tracks(rig)

        self._keying = playback.keying(played)
        self._faults = curve_reading.faults(rig, layers.of(rig, track, self.frames), self.frames, self.fps)
        self._faults += switches.of_props(scene, rig, self.frames) if self._is_in_scene else ()
        self._curves = curve_reading.curves_for_plugins(rig, played, self.fps)
        self._unkeyed = siblings.unkeyed(rig, self.model.moved, played)
        self._looping = curve_reading.looping(rig, track)
        self._lap = repeats.first_lap(layers.of(rig, track, self.frames), self.frames)
        self._strips = () if track else strips.of(rig, self.frames)
        dependencies = Dependencies(rig, ())
        followed = [bpy.data.objects[name] for name in dependencies.outside.values()] + [rig] * (track is None)
        layered = (track for each in followed for _, track in actions.playing_fix_strips(each))
        paths = (curve.data_path for each in layered for curve in each.curves)
        self._laps_differ = any(not path.startswith("constraints") for path in paths)  # a path's timing changes no pose
        self._reader = PoseReader(rig, self.frames)

    @property
    def progress(self) -> float:
        return self._reader.progress

    def advance(
        self, scene: bpy.types.Scene, rig: bpy.types.Object, track: Track | None = None, seconds: float = math.inf
    ) -> None:
        """Samples for about this many seconds. Each call must pass the same scene, rig and track."""
        self._reader.advance(scene, rig, track, seconds)

    def _bridge_invalid(self) -> None:
        """Interpolates across poses that are not finite, so that the other checks can judge the rest of the clip."""
        read = self._reader
        broken = ~(np.isfinite(read.positions).all(axis=2) & np.isfinite(read.rotations).all(axis=2))
        for fault in (each for each in self._faults if each.kind in INVALID):
            rows = (self.frames >= fault.frame_start) & (self.frames <= fault.frame_end)
            is_glitch = rows.sum() < max(GLITCH_SHARE * len(rows), 2)
            if fault.kind != "zero_scale" or is_glitch:
                broken[rows, self._names.index(fault.bone) if fault.bone else slice(None)] = True
        if not broken.any():
            return
        is_placed = np.isfinite(read.origins).all(axis=(1, 2))
        read.origins[~is_placed] = read.origins[is_placed][0] if is_placed.any() else np.eye(4)
        rest = (read.origins[0] @ self.model.rest)[:, :3, 3]
        invalid.bridge_poses(self._parents, read.positions, read.rotations, broken, rest)
        for bone in range(len(self._names)):
            is_bad = broken[:, kinematics.lineage(self._parents, bone)].any(axis=1)
            read.scales[is_bad, bone] = 1 if is_bad.all() else np.median(read.scales[~is_bad, bone])

    def clip(self, scene: bpy.types.Scene, rig: bpy.types.Object, settings: Settings | None = None) -> Clip:
        assert self.progress == 1
        settings, read = settings or Settings(), self._reader
        self._bridge_invalid()
        # Animators hide a prop by scaling it to nothing, which leaves it no rotation to judge.
        hidden = (read.scales < TINY).any(axis=0)
        scales = np.array([median(of_bone) for of_bone in read.scales.T])
        skeleton, skin = self.model.placed(read.origins[0], scales, hidden)
        notes = [*self._notes, BLOCKED_SCRIPTS_NOTE] if bpy.app.autoexec_fail else list(self._notes)
        ground = meshes.objects_for(scene, settings.ground)
        # An action that is only tried on the rig has nothing to do with the furniture around it.
        props = meshes.props_for(scene, settings.props) if self._is_in_scene or settings.props else []
        near = meshes.read(scene, list(dict.fromkeys([*ground, *props])), self.frames, read.positions)
        scenery = Scenery(
            origin=Path.of(self.frames, read.origins),
            is_carried=bool(rig.parent or len(rig.constraints)),
            skin=skin,
            surfaces=meshes.among(near, ground),
            pacing=following.pacing(scene, rig, self.frames),
            is_ground_chosen=settings.ground is not None,
            props=tuple(mesh for mesh in meshes.among(near, props) if settings.props or mesh.is_closed),
            skin_mesh=self.model.scaled_mesh(read.origins[0], scales * ~hidden),
        )
        if hidden.any():
            notes.append("Not inspected, for a scale of zero: " + ", ".join(np.array(self._names)[hidden]))
        return Clip(
            armature=self._armature,
            action=self._action,
            skeleton=skeleton,
            fps=self.fps,
            frames=self.frames,
            positions=read.positions,
            rotations=read.rotations,
            usual_up="Z",
            stated_unit=self._stated_unit,
            notes=tuple(notes),
            marks=self._marks,
            keying=self._keying,
            scenery=scenery,
            faults=self._faults,
            curves=self._curves,
            looping=self._looping,
            unkeyed=self._unkeyed,
            drifts=self._drifts,
            has_more_laps=bool(self._laps_left),
            laps_differ=self._laps_differ,
            strips=self._strips,
            lap=self._lap if self._is_led(rig) else None,
        )

    def _is_led(self, rig: bpy.types.Object) -> bool:
        """Whether the armature object moves by something other than the keys of one lap."""
        is_longer = bool(self._lap and self._lap[1] - self._lap[0] < np.ptp(self.frames) - timing.SAME_KEY_FRAMES)
        return bool(np.ptp(self._reader.origins, axis=0).any() and (is_longer or carriers.moving_frames(rig)))


def sample(
    scene: bpy.types.Scene, rig: bpy.types.Object, track: Track | None = None, settings: Settings | None = None
) -> Clip:
    return finished(sampling(lambda: (scene, rig), track, settings))


def sampling(
    target: Callable[[], tuple[bpy.types.Scene, bpy.types.Object]],
    track: Track | None,
    settings: Settings | None,
    seconds: float = math.inf,
) -> Steps[Clip]:
    """Samples in steps of about `seconds`. Calls `target` again after each, since an undo invalidates its result."""
    sampler = Sampler(*target(), track)
    while sampler.progress < 1:
        sampler.advance(*target(), track, seconds)
        yield sampler.progress
    clip = sampler.clip(*target(), settings)
    return (yield from within(_accompanied(target, track, clip, sampler.model, seconds), 1, 1))


def _accompanied(
    target: Callable[[], tuple[bpy.types.Scene, bpy.types.Object]],
    track: Track | None,
    clip: Clip,
    model: character.Model,
    seconds: float,
) -> Steps[Clip]:
    """The clip with the characters and the props that come near it. `target` is asked anew after each step."""
    scene, rig = target()
    # An action that is only tried on the rig has nothing to do with what the others play.
    is_in_scene = track is None or track == actions.active_track(rig)
    near: list[tuple[str, Track | None, slice]]
    if track and not is_in_scene:
        near = [(name, own, slice(None)) for name, own in company.in_same_take(scene, rig, track)]
    else:
        others = company.near(scene, company.other_rigs(scene, rig), clip.frames, clip.positions)
        near = [(each.name, None, rows) for each, rows in others]
    partners, notes = [], list(clip.notes)
    for at, (name, own, rows) in enumerate(near):
        try:
            sampler = Sampler(*_named(target()[0], name), own, clip.frames[rows])
            while sampler.progress < 1:
                sampler.advance(*_named(target()[0], name), own, seconds)
                yield (at + sampler.progress) / len(near)
            partners.append(sampler.clip(*_named(target()[0], name), Settings(ground=(), props=())))
        except InputError as error:
            notes.append(f"Collisions with '{name}' were not checked: {error}")
    assert clip.scenery
    marked = tuple((mark.other, mark.other_bone) for mark in clip.marks if mark.kind == "held")
    if is_in_scene or marked not in model.items:
        held = items.read(*target(), clip.skeleton.names, clip.frames, clip.positions, clip.marks, is_in_scene)
        if not is_in_scene:
            model.items[marked] = held
    else:
        held = model.items[marked]
    return replace(clip, partners=tuple(partners), scenery=replace(clip.scenery, items=held), notes=tuple(notes))


def _named(scene: bpy.types.Scene, name: str) -> tuple[bpy.types.Scene, bpy.types.Object]:
    if not (found := scene.objects.get(name)):
        raise unknown_name("object", name, scene.objects.keys())
    return scene, found


def path_of(scene: bpy.types.Scene, name: str, bone: str, frames: Floats) -> tuple[Floats, Floats]:
    """The (N, 3) positions and (N, 4) rotations of an object in the world, or of its bone if one is named."""
    _, target = _named(scene, name)
    if bone and not (target.pose and bone in target.pose.bones):
        raise unknown_name("bone", bone, target.pose.bones.keys() if target.pose else [])
    with staged_alone(scene, target) as stage:
        return rigid.poses_of(np.array([items.frame_of(stage.evaluated(frame), bone) for frame in frames]))
