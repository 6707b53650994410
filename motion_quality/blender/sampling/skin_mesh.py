"""Reads the whole surface of a character, for the checks that ask what is inside it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...core.data.skin_mesh import SkinMesh
from ...core.math.arrays import TINY, Floats, Ints
from . import meshes, skin

CELLS = 70  # along a mesh; the vertices in one cell are merged, since reading a vertex's weights is slow
MOST_VERTICES = 4000  # of a mesh that is read whole


def of(scene: bpy.types.Scene, rig: bpy.types.Object, names: Sequence[str], rest: Floats) -> SkinMesh | None:
    """Returns None for a rig without meshes. `rest` holds the (B, 4, 4) rest matrices of the named bones."""
    # Cloth finds its own way around the body. Hidden meshes are other outfits, unless all are hidden for speed.
    worn = [mesh for mesh in skin.meshes_of(scene, rig) if all(modifier.type != "CLOTH" for modifier in mesh.modifiers)]
    worn = [mesh for mesh in worn if skin.is_shown(scene, mesh)] or worn
    parts, count = [], 0
    with ExitStack() as cleanup:
        for source, (original, mesh) in enumerate(zip(worn, skin.unposed(scene, worn, cleanup), strict=True)):
            vertices, triangles, kept = _simplified(mesh)
            bones, weights = skin.weights_of(original, mesh, kept, rig, names)
            triangles = triangles[(weights[triangles, 0] > 0).all(axis=1)]
            to_rig = skin.matrix_to_rig(original, rig)
            vertices = vertices @ to_rig[:3, :3].T + to_rig[:3, 3]
            triangles = triangles[np.isfinite(vertices[triangles]).all(axis=(1, 2))]
            parts.append((vertices, triangles + count, bones, weights, np.full(len(kept), source)))
            count += len(kept)
    if not any(len(part[1]) for part in parts):
        return None
    vertices, triangles, bones, weights, sources = map(np.concatenate, zip(*parts, strict=True))
    labels = tuple(mesh.name for mesh in worn)
    return SkinMesh(vertices, triangles, bones, weights, sources, labels, rest, np.ones((len(names), 3)))


def _simplified(mesh: Any) -> tuple[Floats, Ints, Ints]:
    """Returns the vertices and triangles, and each vertex's index in the mesh."""
    vertices = skin.vertices_of(mesh).astype(float)
    triangles = meshes.triangles_of(mesh) if len(vertices) else np.zeros((0, 3), int)
    if len(vertices) <= MOST_VERTICES:
        return vertices, triangles, np.arange(len(vertices))
    offsets = np.nan_to_num(vertices - np.nanmin(vertices, axis=0), posinf=0, neginf=0)
    cells = (offsets * (CELLS / max(offsets.max(), TINY))).astype(np.int64) @ [1 << 40, 1 << 20, 1]
    _, kept, merged = np.unique(cells, return_index=True, return_inverse=True)
    triangles = merged[triangles]
    # A triangle that has shrunk to a line stays, since a blade may be thinner than a cell.
    return vertices[kept], triangles[np.ptp(triangles, axis=1) > 0], kept
