"""The things of a scene that a character's hands may hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.data.annotations import Mark
from ...core.data.errors import InputError
from ...core.data.scenery import Item, Path
from ...core.math import rigid
from ...core.math.arrays import Floats
from ..animation import sources
from ..animation.sources import Part
from ..storage import stored_marks
from . import company, meshes, skin, stage

VERTICES_READ = 40  # spread over a skinned mesh, to tell whether one bone moves it
RIGID_SHARE = 0.8  # of those; a gun's trigger and magazine have bones of their own


@dataclass(frozen=True)
class _Thing:
    named: bpy.types.Object
    source: bpy.types.Object  # whose transform, or whose bone's, is the thing's own
    bone: str | None = None
    has_shape: bool = True


def candidates(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """The shown meshes that may move. One that never does is scenery, and is held only where a mark says so."""
    shapes = {bone.custom_shape for rig in scene.objects if rig.pose for bone in rig.pose.bones}
    every = (obj for obj in scene.objects if obj.type == "MESH" and obj not in shapes)
    return [mesh for mesh in every if meshes.may_move(mesh.find_armature() or mesh) and skin.is_shown(scene, mesh)]


def marked(rig: bpy.types.Object) -> list[str]:
    """The names of what the rig's marked grips hold."""
    with suppress(InputError):  # the analysis says why
        return sorted({saved.mark.other or "" for saved in stored_marks.saved(rig) if saved.mark.kind == "held"})
    return []


def read(
    scene: bpy.types.Scene,
    rig: bpy.types.Object,
    names: Sequence[str],
    frames: Floats,
    positions: Floats,
    marks: Iterable[Mark],
    is_in_scene: bool,
) -> tuple[Item, ...]:
    """Unless the rig plays its action `is_in_scene`, only what is fixed to its bones belongs to that action."""
    things = [thing for mesh in candidates(scene) if (thing := _thing(mesh))]
    carriers = {thing: _carriers(thing.source, thing.bone, rig) for thing in things}
    loose = list(dict.fromkeys(thing.source for thing in things if not carriers[thing])) if is_in_scene else []
    close = {source for source, _ in company.near(scene, loose, frames, positions)}
    things = [thing for thing in things if len(carriers[thing]) == 1 or (not carriers[thing] and thing.source in close)]
    known = {(thing.named.name, None) for thing in things}
    for name, bone in dict.fromkeys((mark.other, mark.other_bone) for mark in marks if mark.kind == "held"):
        held = scene.objects.get(name or "")
        if held and (name, bone) not in known and (not bone or (held.pose and bone in held.pose.bones)):
            things.append(thing := _Thing(held, held, bone, has_shape=False))
            carriers[thing] = _carriers(held, bone, rig)
    fixed = [thing for thing in things if _is_fixed(thing.source, rig) and carriers[thing]]
    moving = [thing for thing in things if thing not in fixed and is_in_scene]
    carrier = {thing: min(carriers[thing], default=None) for thing in things}
    paths = _paths(scene, rig, fixed, carrier, frames[:1]) | _paths(scene, rig, moving, carrier, frames)
    shapes = _shapes(scene, [thing for thing in paths if thing.has_shape], frames[0])
    return tuple(
        Item(
            thing.named.name,
            None if thing.has_shape else thing.bone,
            path,
            None if (holder := carrier[thing]) is None else names.index(holder),
            shapes.get(thing),
        )
        for thing, path in paths.items()
    )


def _thing(mesh: bpy.types.Object) -> _Thing | None:
    """None for a skin that bends."""
    if not (rig := mesh.find_armature()):
        return _Thing(mesh, mesh)
    vertices, groups = mesh.data.vertices, mesh.vertex_groups  # type: ignore[union-attr]
    read = [vertices[at].groups for at in range(0, len(vertices), len(vertices) // VERTICES_READ + 1)]
    strongest = Counter(max(weights, key=lambda group: group.weight).group for weights in read if len(weights))
    for group, count in strongest.most_common(1):
        if (
            count >= RIGID_SHARE * len(read)
            and group < len(groups)
            and rig.pose
            and groups[group].name in rig.pose.bones
        ):
            return _Thing(mesh, rig, groups[group].name)
    return None


def _carriers(start: bpy.types.Object, bone: str | None, rig: bpy.types.Object) -> set[str]:
    """The rig's bones that an object follows, as a child or by constraints."""
    assert rig.pose
    parts = sources.walk([Part(start, bone or "")], lambda part: () if part.owner == rig else sources.placing(part))
    return {part.bone for part in parts if part.owner == rig and part.bone in rig.pose.bones}


def _is_fixed(follower: bpy.types.Object | None, rig: bpy.types.Object) -> bool:
    """Whether nothing of its own moves it against what it follows."""
    if follower is None or follower == rig:
        return True
    is_tied = all(
        constraint.type in ("CHILD_OF", "COPY_TRANSFORMS") and getattr(constraint, "target", None) == rig
        for constraint in follower.constraints
    )
    return is_tied and not follower.animation_data and _is_fixed(follower.parent, rig)


def frame_of(played: Any, bone: str | None) -> Floats:
    """Returns the (4, 4) world matrix of an evaluated object, or of its bone if one is named."""
    return np.array(played.matrix_world @ played.pose.bones[bone].matrix if bone else played.matrix_world, float)


def _unscaled(matrices: Floats) -> Floats:
    return rigid.matrices(*rigid.poses_of(np.nan_to_num(matrices, posinf=0, neginf=0)))


def _paths(
    scene: bpy.types.Scene,
    rig: bpy.types.Object,
    things: list[_Thing],
    carriers: dict[_Thing, str | None],
    frames: Floats,
) -> dict[_Thing, Path]:
    if not things:
        return {}
    placed, above = np.tile(np.eye(4), (2, len(things), len(frames), 1, 1))
    needed = dict.fromkeys([*(thing.source for thing in things), *(rig for thing in things if carriers[thing])])
    with stage.staged_alone(scene, *needed) as played:
        for row, frame in enumerate(frames):
            played.evaluated(frame)
            for at, thing in enumerate(things):
                placed[at, row] = frame_of(played.current(thing.source), thing.bone)
                if carriers[thing]:
                    above[at, row] = frame_of(played.current(rig), carriers[thing])
    relative = np.linalg.pinv(_unscaled(above)) @ _unscaled(placed)
    return {thing: Path.of(frames, matrices) for thing, matrices in zip(things, relative, strict=True)}


def _shapes(scene: bpy.types.Scene, things: list[_Thing], frame: float) -> dict[_Thing, meshes.Mesh]:
    """Each mesh in its thing's own frame, in the shape that it has on this frame."""
    if not things:
        return {}
    shapes = {}
    with stage.staged_alone(
        scene, *dict.fromkeys(part for thing in things for part in (thing.named, thing.source))
    ) as played:
        played.evaluated(frame)
        for thing in things:
            mesh: Any = played.current(thing.named)
            placed = _unscaled(frame_of(played.current(thing.source), thing.bone))
            matrix = np.linalg.pinv(placed) @ np.array(mesh.matrix_world, float)
            if len(mesh.data.polygons) and np.isfinite(matrix).all():
                depsgraph: Any = played.scene.view_layers[0].depsgraph
                shapes[thing] = meshes.Mesh.of(
                    thing.named.name, Path(np.zeros(1), matrix[None]), thing.named, depsgraph
                )
    return shapes
