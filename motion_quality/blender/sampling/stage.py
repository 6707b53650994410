"""A scene of our own in which a rig is evaluated, so that no mesh is deformed and the user's frame stays."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.data.scenery import Path
from ...core.math.arrays import Floats
from ..animation import actions, sources
from ..animation.actions import Track

NAME = "Motion Quality Stage"


@dataclass(frozen=True)
class Stage:
    scene: bpy.types.Scene
    rig: bpy.types.Object  # the user's, or a stand-in for it

    def evaluated(self, frame: float) -> bpy.types.Object:
        whole = math.floor(frame)
        self.scene.frame_set(whole, subframe=float(frame - whole))
        return self.current(self.rig)

    def current(self, each: bpy.types.Object) -> bpy.types.Object:
        """Any object of the stage, at the frame that was last evaluated."""
        depsgraph = self.scene.view_layers[0].depsgraph
        assert depsgraph
        return each.evaluated_get(depsgraph)


def world_matrices(rig: bpy.types.Object) -> Floats:
    """(B, 4, 4) the world matrices of an evaluated rig's bones, in the order of `pose.bones`."""
    assert rig.pose
    columns = np.empty(16 * len(rig.pose.bones), np.float32)
    rig.pose.bones.foreach_get("matrix", columns)
    return np.array(rig.matrix_world, dtype=float) @ columns.reshape(-1, 4, 4).transpose(0, 2, 1)


@contextmanager
def staged_alone(scene: bpy.types.Scene, *targets: bpy.types.Object) -> Iterator[Stage]:
    """A temporary scene with only these objects. Blender also evaluates whatever they follow."""
    readers = _scene_readers(scene, targets)
    stage = _emptied_copy(scene) if readers else bpy.data.scenes.new(NAME)
    named = [(reader, reader.id) for reader in readers if isinstance(reader.id, bpy.types.Scene)]
    try:
        stage.render.fps, stage.render.fps_base = scene.render.fps, scene.render.fps_base
        for target in targets:
            stage.collection.objects.link(target)
        for reader, _ in named:  # the user's scene stays on its frame
            reader.id = stage
        yield Stage(stage, targets[0])
    finally:
        for reader, earlier in named:
            reader.id = earlier
        # `scenes.remove` crashes Blender where the context has no window, as under `blender -b file -c`.
        bpy.data.batch_remove([stage])


def _scene_readers(scene: bpy.types.Scene, targets: Sequence[bpy.types.Object]) -> list[Any]:
    """Returns the driver targets, among all that moves these objects, that read the scene by name or as the context."""
    scenes = [other for other in bpy.data.scenes if other == scene or other.name.startswith(NAME)]  # stages may nest
    curves = (curve for owner in sources.upstream(*targets) if owner not in scenes for curve in sources.drivers(owner))
    variables = (variable for curve in curves for variable in curve.driver.variables)
    return [t for variable in variables for t in variable.targets if variable.type == "CONTEXT_PROP" or t.id in scenes]


def _emptied_copy(scene: bpy.types.Scene) -> bpy.types.Scene:
    """Returns a scene with the same settings, custom properties and animation, but no objects."""
    copy = scene.copy()
    copy.name = NAME
    for collection in list(copy.collection.children):
        copy.collection.children.unlink(collection)
    for member in list(copy.collection.objects):
        copy.collection.objects.unlink(member)
    return copy


def paths_of(scene: bpy.types.Scene, objects: list[bpy.types.Object], frames: Floats) -> dict[bpy.types.Object, Path]:
    if not objects:
        return {}
    matrices = np.empty((len(objects), len(frames), 4, 4))
    with staged_alone(scene, *objects) as stage:
        for row, frame in enumerate(frames):
            stage.evaluated(frame)
            matrices[:, row] = [stage.current(each).matrix_world for each in objects]
    return {each: Path.of(frames, own) for each, own in zip(objects, matrices, strict=True)}


@contextmanager
def staged(scene: bpy.types.Scene, rig: bpy.types.Object, track: Track | None = None) -> Iterator[Stage]:
    with ExitStack() as cleanup:
        if track or actions.lacks_slot(rig) or rig.hide_viewport or _is_unposed(rig):
            rig = stand_in(rig, track, cleanup, has_own_data=_is_unposed(rig))
        yield cleanup.enter_context(staged_alone(scene, rig))


def drivers_of(owner: Any) -> list[Any]:
    return list(owner.animation_data.drivers) if owner.animation_data else []


def targets_of(driver: Any) -> list[Any]:
    """What the variables of a driver's curve read."""
    return [target for variable in driver.driver.variables for target in variable.targets]


def _is_unposed(rig: bpy.types.Object) -> bool:
    """Blender does not pose a rig that is in Rest Position or in Edit Mode."""
    assert isinstance(rig.data, bpy.types.Armature)
    return rig.data.pose_position == "REST" or rig.data.is_editmode


def stand_in(rig: bpy.types.Object, track: Track | None, cleanup: ExitStack, has_own_data: bool) -> bpy.types.Object:
    """A copy that Blender poses, with the track alone if one is given."""
    copy = rig.copy()
    if has_own_data:
        assert isinstance(rig.data, bpy.types.Armature)
        copy.data = data = rig.data.copy()
        data.pose_position = "POSE"
        cleanup.callback(bpy.data.armatures.remove, data)
        for target in (target for owner in (copy, data) for curve in drivers_of(owner) for target in targets_of(curve)):
            if target.id in (rig, rig.data):
                target.id = copy if target.id == rig else data
    cleanup.callback(bpy.data.objects.remove, copy)
    copy.hide_viewport = False
    if track:
        assert copy.pose
        # What the other actions left on the bones is no part of this one.
        for name in {name for other in actions.playing_tracks(rig) for name in other.keyed_bones()}:
            if bone := copy.pose.bones.get(name):
                bone.matrix_basis = bone.matrix_basis.Identity(4)
        actions.assign(copy, track)
    elif actions.lacks_slot(rig) and copy.animation_data and (active := actions.active_track(rig)):
        copy.animation_data.action_slot = active.slot
    return copy
