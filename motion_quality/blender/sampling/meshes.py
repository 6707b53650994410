"""The meshes of a scene that a character may stand on, or must keep out of."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ...core.config.settings import unknown_name
from ...core.data.errors import InputError
from ...core.data.scenery import Path
from ...core.math import voxels
from ...core.math.arrays import TINY, Floats, Ints, dot, length
from . import stage
from .skin import is_shown, vertices_of

NEAR_SHARE = 0.6  # of the body's size: a mesh further from all of its way is not read
PAST_SHARE = 1e-3  # of the headroom; a ray goes on this far past a face that it hit
OVERHEAD_SHARE = 0.35  # of the headroom; a point nearer under a slab has sunk through it
SIDEWAYS_COSINE = 0.5  # of a face's normal: steeper than 60 degrees, it is a wall
MOST_FACES_PASSED = 6  # on the way down through slabs overhead
MOST_CROSSINGS = 64  # of a ray out of a closed mesh
ASKEW = Vector((0.137, 0.291, 0.947)).freeze()  # that ray, which runs along no edge of a box
WELD_SHARE = 1e-5  # of a mesh's size: vertices this near are one, as those that glTF splits at a seam
POINTS_ALONG = 24  # of a held thing, so that a blade has one every 4 cm
MOST_REMEMBERED = 200_000  # points; Fix All asks for the same ones again and again


@dataclass(frozen=True, eq=False)
class Mesh:
    """A `Surface` or a `Prop`. It holds no Blender data, so it outlives undo."""

    name: str
    path: Path
    tree: BVHTree  # in the object's own space
    bounds: Floats  # (2, 3) likewise
    vertices: Floats  # (V, 3) likewise
    triangles: Ints  # (T, 3)
    _known: dict[bytes, float] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, path: Path, source: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Mesh:
        """Reads the object as the depsgraph has evaluated it."""
        builder: Any = BVHTree  # the stubs say that it returns nothing
        played = source.evaluated_get(depsgraph)
        corners = np.array(played.bound_box, float)
        bounds, shape = np.array([corners.min(axis=0), corners.max(axis=0)]), played.data
        return cls(name, path, builder.FromObject(source, depsgraph), bounds, vertices_of(shape), triangles_of(shape))

    @property
    def size(self) -> float:
        return float((length(self.path.matrices[0, :3, :3].T) * (self.bounds[1] - self.bounds[0])).max())

    @cached_property
    def _weld(self) -> float:
        return WELD_SHARE * max(float(length(self.bounds[1] - self.bounds[0])), TINY)

    @cached_property
    def is_closed(self) -> bool:
        """Whether it has an inside: each edge joins an even number of faces, once split vertices are merged."""
        cells = np.nan_to_num((self.vertices - self.bounds[0]) / self._weld).round().astype(np.int64)
        merged = np.unique(cells @ [1 << 40, 1 << 20, 1], return_inverse=True)[1][self.triangles]
        starts, ends = merged.ravel(), np.roll(merged, 1, axis=1).ravel()
        edges = (np.minimum(starts, ends) * len(cells) + np.maximum(starts, ends))[starts != ends]
        return not (np.unique(edges, return_counts=True)[1] % 2).any()

    @cached_property
    def points(self) -> Floats:
        corners = self.vertices[self.triangles] @ self.path.matrices[0, :3, :3].T + self.path.matrices[0, :3, 3]
        cell = max(float(length(np.ptp(corners, axis=(0, 1)))), TINY) / POINTS_ALONG
        points = voxels.scatter(corners, cell)[0]
        return points[np.unique(points // cell, axis=0, return_index=True)[1]]

    def _holds(self, point: Floats) -> bool:
        """Whether a point lies within a closed mesh, whichever way its normals face."""
        start, crossings = Vector(point.tolist()), 0
        step = ASKEW * self._weld
        while crossings < MOST_CROSSINGS and (hit := self.tree.ray_cast(start, ASKEW)[0]) is not None:
            start, crossings = hit + step, crossings + 1
        return crossings % 2 == 1

    def rises(self, frames: Floats, points: Floats, up: Floats, headroom: float) -> Floats:
        inverse = np.linalg.pinv(self.path.matrices if len(self.path.frames) == 1 else self.path.at(frames))
        local: Floats = points @ np.swapaxes(inverse[:, :3, :3], 1, 2) + inverse[:, None, :3, 3]
        upward: Floats = np.broadcast_to((inverse[:, :3, :3] @ up * headroom)[:, None], local.shape)
        rays, result = np.concatenate([local, upward], axis=2), np.full(points.shape[:2], np.nan)
        if len(self._known) > MOST_REMEMBERED:
            self._known.clear()
        is_near = self._may_hit(local + upward, -upward)
        found = []
        for ray in rays[is_near]:
            if (key := ray.tobytes()) not in self._known:
                self._known[key] = self._rise(ray[:3], ray[3:])
            found.append(self._known[key])
        result[is_near] = np.multiply(found, headroom)
        return result

    def _may_hit(self, starts: Floats, directions: Floats) -> np.ndarray:
        """Whether each ray meets the bounding box."""
        slack = 1e-5 * length(self.bounds[1] - self.bounds[0])
        steps = np.where(np.abs(directions) < 1e-12, 1e-12, directions)
        low, high = ((edge - starts) / steps for edge in (self.bounds[0] - slack, self.bounds[1] + slack))
        return np.maximum(np.minimum(low, high).max(axis=2), 0) <= np.maximum(low, high).min(axis=2)

    def _rise(self, point: Floats, upward: Floats) -> float:
        """The height of the surface above a point, as a share of the headroom; NaN if there is no surface."""
        size, down, rises = float(length(upward)), (-upward).tolist(), list[float]()
        start_point = point + upward
        if ((start_point > self.bounds[0]) & (start_point < self.bounds[1])).all() and self._is_wall(point, upward):
            return np.nan
        while len(rises) < MOST_FACES_PASSED and (not rises or rises[-1] > 0):
            start = rises[-1] - PAST_SHARE if rises else 1.0
            if (distance := self.tree.ray_cast((point + start * upward).tolist(), down)[3]) is None:
                break
            rises.append(start - distance / size)
        above = [each for each in rises if each > 0]
        if len(above) % 2 == 0 and (not above or above[-1] > OVERHEAD_SHARE):
            return rises[-1] if len(rises) > len(above) else np.nan
        top, (_, normal, _, distance) = above[(len(above) - 1) // 2 * 2], self.tree.find_nearest(point.tolist())
        # A toe in a stair's riser is only as deep as it is far from that face.
        is_beside = abs(np.array(normal) @ upward) < SIDEWAYS_COSINE * size
        return min(top, distance / size) if is_beside and distance is not None else top

    def _is_wall(self, point: Floats, upward: Floats) -> bool:
        """Whether the mesh is solid from a point up past the headroom, as a cupboard is. Nobody stands on that."""
        return self.is_closed and self._holds(point + upward) and self._holds(point + upward / 2)

    def depths(self, frames: Floats, points: Floats, reach: float) -> Floats:
        matrices = self.path.matrices if len(self.path.frames) == 1 else self.path.at(frames)
        inverse = np.linalg.pinv(matrices)
        local = points @ np.swapaxes(inverse[:, :3, :3], 1, 2) + inverse[:, None, :3, 3]
        margin = reach * length(inverse[:, None, :3, :3])
        is_near = ((local > self.bounds[0] - margin) & (local < self.bounds[1] + margin)).all(axis=2)
        hits: Iterable[Any] = map(self.tree.find_nearest, local[is_near].tolist())
        found = [(*hit[0][:], *hit[1][:]) for hit in hits]
        ways, normals = np.zeros(points.shape), np.zeros(points.shape)
        ways[is_near], normals[is_near] = np.swapaxes(np.reshape(found, (-1, 2, 3)), 0, 1)
        ways -= np.where(is_near[..., None], local, 0)
        sides = np.where(dot(ways, normals) > 0, 1.0, -1.0)
        if self.is_closed:
            is_boxed, sides[:] = ((local > self.bounds[0]) & (local < self.bounds[1])).all(axis=2), -1
            sides[is_boxed] = [1 if self._holds(point) else -1 for point in local[is_boxed]]
        ways = ways @ np.swapaxes(matrices[:, :3, :3], 1, 2)
        return np.where(is_near, sides * length(ways), -np.inf)


def triangles_of(mesh: Any) -> Ints:
    corners = np.empty(3 * len(mesh.loop_triangles), np.int32)
    mesh.loop_triangles.foreach_get("vertices", corners)
    return corners.reshape(-1, 3)


def props_for(scene: bpy.types.Scene, names: Sequence[str] | None) -> list[bpy.types.Object]:
    """The objects that the body may have to keep out of. `names` is the setting `props`."""
    if names is not None:
        return named(scene, names, "prop")
    return [each for each in _candidates(scene) if not each.hide_render and each.display_type not in ("WIRE", "BOUNDS")]


def objects_for(scene: bpy.types.Scene, names: Sequence[str] | None) -> list[bpy.types.Object]:
    """The objects that may be ground. `names` is the setting `ground`."""
    return _candidates(scene) if names is None else named(scene, names, "ground")


def _is_solid(each: bpy.types.Object) -> bool:
    return each.type == "MESH" or bool(each.instance_collection)


def _solids(among: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
    """Meshes and instanced collections that no armature deforms, and that are no bone's widget."""
    shapes = {bone.custom_shape for rig in bpy.data.objects if rig.pose for bone in rig.pose.bones}
    return [each for each in among if _is_solid(each) and each not in shapes and not each.find_armature()]


def _candidates(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """The solids that are shown, and that no character carries."""

    def is_scenery(each: bpy.types.Object | None) -> bool:
        return each is None or (each.type != "ARMATURE" and not each.find_armature() and is_scenery(each.parent))

    return [each for each in _solids(scene.objects) if is_scenery(each) and is_shown(scene, each)]


def named(scene: bpy.types.Scene, names: Sequence[str], role: str) -> list[bpy.types.Object]:
    """The objects of these names, and the meshes in the collections of these names, without characters."""
    found: list[bpy.types.Object] = []
    for name in names:
        if each := scene.objects.get(name):
            if not _is_solid(each):
                raise InputError(f"The {role} '{name}' is not a mesh")
            found.append(each)
        elif collection := bpy.data.collections.get(name):
            found += _solids(collection.all_objects)
        else:
            raise unknown_name("object or collection", name, [*scene.objects.keys(), *bpy.data.collections.keys()])
    return list(dict.fromkeys(found))


def may_move(each: bpy.types.Object | None) -> bool:
    return each is not None and bool(each.animation_data or len(each.constraints) or may_move(each.parent))


def read(
    scene: bpy.types.Scene, objects: list[bpy.types.Object], frames: Floats, positions: Floats
) -> tuple[Mesh, ...]:
    """Reads the meshes that are near the (N, B, 3) joints, each in the shape that it has on the first frame."""
    if not objects:
        return ()
    margin = NEAR_SHARE * float(length(np.ptp(positions[0], axis=0)))
    ways = np.array([positions.min(axis=1) - margin, positions.max(axis=1) + margin])
    paths = stage.paths_of(scene, [each for each in objects if may_move(each)], frames)
    meshes = []
    with stage.staged_alone(scene, *objects) as own:
        own.evaluated(frames[0])
        depsgraph: Any = own.scene.view_layers[0].depsgraph
        for owner, source, matrix in _parts(depsgraph, set(objects)):
            path = Path(frames[:1], matrix[None])
            if (moving := paths.get(owner)) and len(moving.frames) > 1:
                path = Path(frames, moving.matrices @ np.linalg.pinv(moving.matrices[0]) @ matrix)
            corners = np.array(source.evaluated_get(depsgraph).bound_box, float)
            placed = corners @ np.swapaxes(path.matrices[:, :3, :3], 1, 2) + path.matrices[:, None, :3, 3]
            if ((placed.max(axis=1) > ways[0]) & (placed.min(axis=1) < ways[1])).all(axis=1).any():
                meshes.append(Mesh.of(owner.name, path, source, depsgraph))
    return tuple(meshes)


def among(meshes: Iterable[Mesh], objects: Iterable[bpy.types.Object]) -> tuple[Mesh, ...]:
    names = {each.name for each in objects}
    return tuple(mesh for mesh in meshes if mesh.name in names)


def _parts(depsgraph: Any, objects: set[bpy.types.Object]) -> list[tuple[bpy.types.Object, bpy.types.Object, Floats]]:
    """Each mesh with the object that shows it. Scattered instances, such as grass, are left out."""
    parts = []
    for each in depsgraph.object_instances:
        owner, source = (each.parent if each.is_instance else each.object).original, each.object.original
        is_wanted = owner in objects and (owner.instance_collection or not each.is_instance)
        if is_wanted and source.type == each.object.type == "MESH" and len(each.object.data.polygons):
            parts.append((owner, source, np.array(each.matrix_world, float)))
    return parts
