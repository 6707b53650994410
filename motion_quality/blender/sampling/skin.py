"""The few vertices of a character's meshes that can touch the ground."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product
from typing import Any

import bpy
import numpy as np

from ...core.data.scenery import Skin
from ...core.math.arrays import TINY, Floats, Ints, dot, unit
from . import stage

CELLS = 90  # along the body; of the vertices in one cell, 2 cm on an adult, one is enough
MOST_CANDIDATES = 3000  # of one mesh; finer than this, the lowest point changes by under a millimeter
FOOT_SHARE = 0.1  # of the mesh's height: below, each bone gets more directions, since the sole matters most
INFLUENCES = 4  # as in games
POSING_MODIFIERS = ("ARMATURE", "HOOK", "MESH_DEFORM", "SURFACE_DEFORM", "CORRECTIVE_SMOOTH", "SOFT_BODY", "CLOTH")
SUBDIVISIONS = 1  # further levels move the surface by millimeters

_CUBE = np.array([each for each in product((-1, 0, 1), repeat=3) if any(each)], float)
_DIRECTIONS = unit(_CUBE[np.abs(_CUBE).sum(axis=1) != 2])
_FOOT_DIRECTIONS = unit(np.concatenate([_CUBE, *(_CUBE * (1 + 3 * axis) for axis in np.eye(3))]))


def meshes_of(scene: bpy.types.Scene, rig: bpy.types.Object) -> list[bpy.types.Object]:
    """The meshes that the rig deforms or carries. One that is hidden in renders is a helper, and is left out."""

    def is_worn(each: Any) -> bool:
        is_deformed = any(m.type == "ARMATURE" and m.object == rig for m in each.modifiers)
        return is_deformed or (each.parent == rig and each.parent_type in ("BONE", "ARMATURE"))

    shapes = {bone.custom_shape for bone in rig.pose.bones} if rig.pose else set()
    return [e for e in scene.objects if e.type == "MESH" and not e.hide_render and e not in shapes and is_worn(e)]


def is_shown(scene: bpy.types.Scene, target: bpy.types.Object) -> bool:
    layer = bpy.context.view_layer if scene == bpy.context.scene else None
    return target.visible_get(view_layer=layer or scene.view_layers[0])


def vertices_of(mesh: Any) -> Floats:
    """(N, 3) in the mesh's own space. A mesh can have no positions at all, whatever count it states."""
    if mesh.is_editmode:  # which hides the attribute
        places = np.empty(3 * len(mesh.vertices), np.float32)
        mesh.vertices.foreach_get("co", places)
        return places.reshape(-1, 3)
    if (positions := mesh.attributes.get("position")) is None:
        return np.zeros((0, 3))
    places = np.empty(3 * len(positions.data), np.float32)
    positions.data.foreach_get("vector", places)
    return places.reshape(-1, 3)


def of(scene: bpy.types.Scene, rig: bpy.types.Object, names: Sequence[str], up: Floats) -> Skin | None:
    """Reads the rig's skin points; None if it has no meshes. The points and `up` are in the armature's space."""
    assert isinstance(rig.data, bpy.types.Armature)
    deforms = np.array([rig.data.bones[name].use_deform for name in names])
    heads = np.array([rig.data.bones[name].head_local for name in names], float)[deforms]
    worn, parts = meshes_of(scene, rig) if deforms.any() else [], []
    with ExitStack() as cleanup:
        for original, mesh in zip(worn, unposed(scene, worn, cleanup), strict=True):
            to_rig = matrix_to_rig(original, rig)
            places = vertices_of(mesh) @ to_rig[:3, :3].T + to_rig[:3, 3]
            order = np.lexsort(places.round(5).T)  # so that the choice among equals is the same in any vertex order
            read = order[_candidates(places[order], heads, up)]
            bones, weights = weights_of(original, mesh, read, rig, names)
            is_moved = (weights[:, 0] > 0) & deforms[bones[:, 0]]
            is_seen = np.full(is_moved.sum(), is_shown(scene, original))
            parts.append((places[read][is_moved], bones[is_moved], weights[is_moved], is_seen))
    if not any(len(part[0]) for part in parts):
        return None
    places, bones, weights, is_seen = map(np.concatenate, zip(*parts, strict=True))
    # A hidden mesh is another outfit where a shown one covers its bones, and elsewhere is only hidden for speed.
    is_seen |= ~np.isin(bones[:, 0], bones[is_seen, 0])
    places, bones, weights = places[is_seen], bones[is_seen], weights[is_seen]
    # A bone that leads no vertex, such as a twist bone, still needs a point to count as moving skin.
    followed = np.unique(bones, return_index=True)[1] // INFLUENCES
    kept = np.union1d(_outermost(places, bones[:, 0], up), followed)
    return Skin(places[kept], bones[kept], weights[kept], np.ones(len(names)))


def unposed(scene: bpy.types.Scene, objects: list[bpy.types.Object], cleanup: ExitStack) -> list[Any]:
    """Returns each object's mesh data with its shape keys, and with the modifiers that do not follow the pose."""
    copies: dict[bpy.types.Object, bpy.types.Object] = {}
    for original in objects:
        data: Any = original.data
        if data.shape_keys or any(modifier.type not in POSING_MODIFIERS for modifier in original.modifiers):
            copies[original] = copy = original.copy()
            cleanup.callback(bpy.data.objects.remove, copy)
            copy.hide_viewport = False
            modifiers: Any = copy.modifiers
            for modifier in modifiers:
                if modifier.type in POSING_MODIFIERS:
                    modifier.show_viewport = False
                elif modifier.type in ("SUBSURF", "MULTIRES"):
                    modifier.levels = min(modifier.levels, SUBDIVISIONS)
    if not copies:
        return [original.data for original in objects]
    staged = cleanup.enter_context(stage.staged_alone(scene, *copies.values()))
    staged.evaluated(scene.frame_start)
    return [(staged.current(copies[original]) if original in copies else original).data for original in objects]


def weights_of(
    owner: bpy.types.Object, mesh: Any, vertices: Ints, rig: bpy.types.Object, names: Sequence[str]
) -> tuple[Ints, Floats]:
    """Returns the bones and weights of these vertices. The weights are zero where no bone moves one."""
    bones, weights = np.zeros((len(vertices), INFLUENCES), int), np.zeros((len(vertices), INFLUENCES))
    if owner.find_armature() is None:
        if owner.parent_bone in names:
            bones[:], weights[:, 0] = names.index(owner.parent_bone), 1
        return bones, weights
    assert isinstance(rig.data, bpy.types.Armature)
    deforming = {name: bone for bone, name in enumerate(names) if rig.data.bones[name].use_deform}
    of_group = {group.index: deforming[group.name] for group in owner.vertex_groups if group.name in deforming}
    for row, vertex in enumerate(vertices.tolist()):
        groups = [(entry.weight, entry.group) for entry in mesh.vertices[vertex].groups if entry.group in of_group]
        for column, (weight, group) in enumerate(sorted(groups, reverse=True)[:INFLUENCES]):
            bones[row, column], weights[row, column] = of_group[group], weight
    bones = np.where(weights > 0, bones, bones[:, :1])
    return bones, weights / np.maximum(weights.sum(axis=1, keepdims=True), TINY)


def matrix_to_rig(mesh: bpy.types.Object, rig: bpy.types.Object) -> Floats:
    """(4, 4) from the mesh's own space to the rig's, in the rest pose."""
    if mesh.parent != rig:
        return np.linalg.pinv(np.array(rig.matrix_world, float)) @ np.array(mesh.matrix_world, float)
    own = np.array(mesh.matrix_parent_inverse @ mesh.matrix_basis, float)
    assert isinstance(rig.data, bpy.types.Armature)
    if mesh.parent_type != "BONE" or not (bone := rig.data.bones.get(mesh.parent_bone)) or bone.use_relative_parent:
        return own
    at_tail = np.array(bone.matrix_local, float)
    at_tail[:3, 3] = bone.tail_local
    return at_tail @ own


def _candidates(places: Floats, heads: Floats, up: Floats) -> Ints:
    """The vertices whose weights are read, which is slow: of a dense mesh, those that stick out around each joint."""
    valid = np.flatnonzero(np.isfinite(places).all(axis=1))
    if len(valid) <= MOST_CANDIDATES:
        return valid
    heights = places[valid] @ up
    is_low = heights < heights.min() + FOOT_SHARE * np.ptp(heights)
    cell = max(float(np.ptp(places[valid], axis=0).max()), TINY) / CELLS
    among = np.concatenate([_thinned(places, part, cell) for part in (valid[is_low], valid[~is_low])])
    nearest = np.argmin(dot(heads, heads) - 2 * places[among] @ heads.T, axis=1)
    spread = among[:: len(among) // MOST_CANDIDATES + 1]  # so that no bone is missed whose joint lies beside another's
    return np.union1d(among[_outermost(places[among], nearest, up)], spread)


def _outermost(places: Floats, groups: Ints, up: Floats) -> Ints:
    """Of each group of points, those that stick out in some direction."""
    heights = places @ up
    is_low = heights < heights.min() + FOOT_SHARE * np.ptp(heights)
    chosen = []
    for is_in_part, directions in ((is_low, _FOOT_DIRECTIONS), (~is_low, _DIRECTIONS)):
        for group in np.unique(groups[is_in_part]):
            members = np.flatnonzero(is_in_part & (groups == group))
            chosen.append(members[np.argmax(places[members] @ directions.T, axis=0)])
    return np.unique(np.concatenate(chosen))


def _thinned(places: Floats, among: Ints, cell: float) -> Ints:
    """One vertex for each cell, so that a dense part does not crowd out a low-poly one."""
    if len(among) <= MOST_CANDIDATES:
        return among
    cells = ((places[among] - places[among].min(axis=0)) / cell).astype(np.int64)
    return among[np.unique(cells @ [1 << 40, 1 << 20, 1], return_index=True)[1]]
