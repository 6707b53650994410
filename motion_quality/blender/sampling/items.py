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
from . import company, meshes, stage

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
    every = (each for each in scene.objects if each.type == "MESH" and each not in shapes)
    return [each for each in every if meshes.may_move(each.find_armature() or each) and meshes.is_shown(scene, each)]


def marked(rig: bpy.types.Object) -> list[str]:
    """The names of what the rig's marked grips hold."""
    with suppress(InputError):  # the analysis says why
        return sorted({each.mark.other or "" for each in stored_marks.saved(rig) if each.mark.kind == "held"})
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
    things = [thing for each in candidates(scene) if (thing := _thing(each))]
    carriers = {thing: _carriers(thing.source, thing.bone, rig) for thing in things}
    loose = list(dict.fromkeys(each.source for each in things if not carriers[each])) if is_in_scene else []
    close = {each for each, _ in company.near(scene, loose, frames, positions)}
    things = [each for each in things if len(carriers[each]) == 1 or (not carriers[each] and each.source in close)]
    known = {(each.named.name, None) for each in things}
    for name, bone in dict.fromkeys((each.other, each.other_bone) for each in marks if each.kind == "held"):
        held = scene.objects.get(name or "")
        if held and (name, bone) not in known and (not bone or (held.pose and bone in held.pose.bones)):
            things.append(thing := _Thing(held, held, bone, has_shape=False))
            carriers[thing] = _carriers(held, bone, rig)
    fixed = [each for each in things if _is_fixed(each.source, rig) and carriers[each]]
    moving = [each for each in things if each not in fixed and is_in_scene]
    carrier = {each: min(carriers[each], default=None) for each in things}
    paths = _paths(scene, rig, fixed, carrier, frames[:1]) | _paths(scene, rig, moving, carrier, frames)
    shapes = _shapes(scene, [each for each in paths if each.has_shape], frames[0])
    return tuple(
        Item(
            each.named.name,
            None if each.has_shape else each.bone,
            path,
            None if (own := carrier[each]) is None else names.index(own),
            shapes.get(each),
        )
        for each, path in paths.items()
    )


def _thing(mesh: bpy.types.Object) -> _Thing | None:
    """None for a skin that bends."""
    if not (rig := mesh.find_armature()):
        return _Thing(mesh, mesh)
    vertices, groups = mesh.data.vertices, mesh.vertex_groups  # type: ignore[union-attr]
    read = [vertices[at].groups for at in range(0, len(vertices), len(vertices) // VERTICES_READ + 1)]
    strongest = Counter(max(each, key=lambda group: group.weight).group for each in read if len(each))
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


def _is_fixed(each: bpy.types.Object | None, rig: bpy.types.Object) -> bool:
    """Whether nothing of its own moves it against what it follows."""
    if each is None or each == rig:
        return True
    is_tied = all(
        c.type in ("CHILD_OF", "COPY_TRANSFORMS") and getattr(c, "target", None) == rig for c in each.constraints
    )
    return is_tied and not each.animation_data and _is_fixed(each.parent, rig)


def _frame_of(played: Any, bone: str | None) -> Floats:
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
    own, above = np.tile(np.eye(4), (2, len(things), len(frames), 1, 1))
    needed = dict.fromkeys([*(each.source for each in things), *(rig for each in things if carriers[each])])
    with stage.staged_alone(scene, *needed) as played:
        for row, frame in enumerate(frames):
            played.evaluated(frame)
            for at, each in enumerate(things):
                own[at, row] = _frame_of(played.current(each.source), each.bone)
                if carriers[each]:
                    above[at, row] = _frame_of(played.current(rig), carriers[each])
    relative = np.linalg.pinv(_unscaled(above)) @ _unscaled(own)
    return {each: Path.of(frames, matrices) for each, matrices in zip(things, relative, strict=True)}


def _shapes(scene: bpy.types.Scene, things: list[_Thing], frame: float) -> dict[_Thing, meshes.Mesh]:
    """Each mesh in its thing's own frame, in the shape that it has on this frame."""
    if not things:
        return {}
    shapes = {}
    with stage.staged_alone(scene, *dict.fromkeys(e for each in things for e in (each.named, each.source))) as played:
        played.evaluated(frame)
        for each in things:
            mesh: Any = played.current(each.named)
            frame_of = _unscaled(_frame_of(played.current(each.source), each.bone))
            matrix = np.linalg.pinv(frame_of) @ np.array(mesh.matrix_world, float)
            if len(mesh.data.polygons) and np.isfinite(matrix).all():
                depsgraph: Any = played.scene.view_layers[0].depsgraph
                shapes[each] = meshes.Mesh.of(each.named.name, Path(np.zeros(1), matrix[None]), each.named, depsgraph)
    return shapes
