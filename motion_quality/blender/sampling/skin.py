"""The few vertices of a character's meshes that can touch the ground."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import bpy
import numpy as np

from ...core.data.scenery import Skin
from ...core.math.arrays import TINY, Floats, Ints, dot, unit

CELLS = 90  # along the body; of the vertices in one cell, 2 cm on an adult, one is enough
MOST_CANDIDATES = 3000  # of one mesh; finer than this, the lowest point changes by under a millimeter
FOOT_SHARE = 0.1  # of the mesh's height: below, each bone gets more directions, since the sole matters most
INFLUENCES = 4  # as in games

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


def vertices_of(mesh: Any) -> Floats:
    """(N, 3) in the mesh's own space. A mesh can have no positions at all, whatever count it states."""
    if (positions := mesh.attributes.get("position")) is None:
        return np.zeros((0, 3))
    places = np.empty(3 * len(positions.data), np.float32)
    positions.data.foreach_get("vector", places)
    return places.reshape(-1, 3)


def of(scene: bpy.types.Scene, rig: bpy.types.Object, names: Sequence[str], up: Floats) -> Skin | None:
    """Reads the rig's skin points; None if it has no meshes. The points and `up` are in the armature's space."""
    assert isinstance(rig.data, bpy.types.Armature)
    bones = [rig.data.bones[name] for name in names]
    deforming = {bone.name: at for at, bone in enumerate(bones) if bone.use_deform}
    heads = np.array([bones[at].head_local for at in deforming.values()], float)
    rest, indices, weights = [], [], []
    for each in meshes_of(scene, rig) if deforming else ():
        mesh: Any = each.data
        to_rig = _to_rig(each, rig)
        places = vertices_of(mesh) @ to_rig[:3, :3].T + to_rig[:3, 3]
        is_rigid = each.parent == rig and each.parent_type == "BONE" and each.find_armature() is None
        groups = [deforming.get(group.name) for group in each.vertex_groups]
        for vertex in _outermost(places, heads[:1] if is_rigid else heads, up):
            own = (
                [(1.0, deforming.get(each.parent_bone))]
                if is_rigid
                else [(g.weight, groups[g.group]) for g in mesh.vertices[vertex].groups if g.group < len(groups)]
            )
            strongest = sorted(
                ((weight, bone) for weight, bone in own if bone is not None and weight > 0), reverse=True
            )
            if strongest:
                strongest = [*strongest, *[(0.0, strongest[0][1])] * INFLUENCES][:INFLUENCES]
                rest.append(places[vertex])
                weights.append([weight for weight, _ in strongest])
                indices.append([bone for _, bone in strongest])
    if not rest:
        return None
    shares = np.array(weights) / np.sum(weights, axis=1, keepdims=True)
    return Skin(np.array(rest), np.array(indices), shares, np.ones(len(names)))


def _to_rig(mesh: bpy.types.Object, rig: bpy.types.Object) -> Floats:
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


def _outermost(places: Floats, heads: Floats, up: Floats) -> list[int]:
    """Around each joint, the vertices that stick out in some direction. Reading every vertex's weights is too slow."""
    if not len(places):
        return []
    heights = places @ up
    is_low = heights < heights.min() + FOOT_SHARE * np.ptp(heights)
    chosen: list[Ints] = []
    for part, directions in ((np.flatnonzero(is_low), _FOOT_DIRECTIONS), (np.flatnonzero(~is_low), _DIRECTIONS)):
        among = _thinned(places, part, heights)
        nearest = np.argmin(dot(heads, heads) - 2 * places[among] @ heads.T, axis=1)
        for joint in np.unique(nearest):
            own = among[nearest == joint]
            chosen.append(own[np.argmax(places[own] @ directions.T, axis=0)])
    return [int(each) for each in np.unique(np.concatenate([np.zeros(0, int), *chosen]))]


def _thinned(places: Floats, among: Ints, heights: Floats) -> Ints:
    """One vertex for each cell, so that a dense part does not crowd out a low-poly one."""
    if len(among) <= MOST_CANDIDATES:
        return among
    cells = ((places[among] - places[among].min(axis=0)) * (CELLS / max(float(np.ptp(heights)), TINY))).astype(np.int64)
    return among[np.unique(cells @ [1 << 40, 1 << 20, 1], return_index=True)[1]]
