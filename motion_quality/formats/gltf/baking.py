"""Rewrites a glTF file so that Blender's importer takes it, and finds the motion as the format defines it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.data import timing
from ...core.math import kinematics
from ...core.math.arrays import unit
from .. import animated
from ..animated import Reading
from .animation import CUBIC, DEFAULTS, Animation, Curve
from .container import Container

USUAL_FPS = 24.0  # Blender's, for keys that lie on no frame rate's frames
LEAST_NESTED = 3  # moving nodes, one inside the other, make a skeleton; a door or a wheeled cart has fewer
_KEPT_EXTENSIONS = ("KHR_draco_mesh_compression", "KHR_mesh_quantization")  # the importer needs them for the skin
NO_MESH_NOTE = "The meshes are compressed with meshopt and were left out, so the soles are judged from the bones"


def bake(container: Container, parents: list[int], animations: list[Animation]) -> list[Reading]:
    document = container.json
    for at, node in enumerate(document.get("nodes", ())):
        node["extras"] = {animated.NODE_PROPERTY: at}
    moved = {node for each in animations for node, path in each.channels if path in DEFAULTS and node >= 0}
    joints = [joint for skin in document.get("skins", ()) for joint in skin["joints"]]
    if unskinned := _unskinned_joints(document, parents, moved.difference(joints), joints):
        document.setdefault("skins", []).append({"joints": unskinned})
        joints += unskinned
    is_compressed = any(name.endswith("meshopt_compression") for name in document.get("extensionsRequired", ()))
    notes = (NO_MESH_NOTE,) if is_compressed and document.get("meshes") else ()
    _drop_textures(document)
    if is_compressed:
        _drop_meshes(document)
    readings = []
    for at, animation in enumerate(animations):
        curves = {
            target: animation.curve(*target)
            for target in animation.channels
            if target[0] in moved and target[1] in DEFAULTS
        }
        lead_s = max(min((float(curve.times[0]) for curve in curves.values() if len(curve.times)), default=0), 0)
        is_curved, is_splined = _bake(animation, curves, set(joints), is_compressed)
        name = str(animation.data.get("name") or f"Anim_{at}")
        readings.append(Reading(name, "splined" if is_splined else None, is_curved, notes, lead_s))
        # Only the nodes' transforms matter here, and importers differ in which pointers they follow.
        for node, path in curves:
            animation.channels[node, path]["target"] = {"node": node, "path": path}
        animation.data |= {"name": animated.tag(at), "channels": [animation.channels[each] for each in curves]}
    return readings


def _bake(
    animation: Animation, curves: dict[tuple[int, str], Curve], joints: set[int], is_compressed: bool
) -> tuple[bool, bool]:
    """Samples the cubic curves, whose tangents the importer drops. Returns whether most are cubic, and sparse too."""
    main = [curve for (node, _), curve in curves.items() if node in joints] or list(curves.values())
    keys = np.unique(np.concatenate([np.zeros(0), *(curve.times for curve in main)]))
    fps = timing.authored_rate(keys * USUAL_FPS, USUAL_FPS)
    times = animated.sample_times([keys], fps)
    for (node, path), curve in curves.items():
        if curve.interpolation == CUBIC:
            values = curve.at(times)
            if path == "rotation":
                values = np.where(np.isfinite(values), unit(np.nan_to_num(values)), values)
            animation.store(node, path, Curve(times, np.repeat(values[:, None], 3, axis=1), "LINEAR"))
        elif is_compressed:
            animation.store(node, path, curve)
    moving = [curve for curve in main if (curve.values[:, 1] != curve.values[0, 1]).any()]
    cubic = [curve for curve in moving if curve.interpolation == CUBIC]
    sparse = [curve for curve in cubic if animated.is_sparse(curve.times, fps)]
    return len(cubic) > animated.CURVED_SHARE * len(moving), len(sparse) > animated.CURVED_SHARE * len(moving)


def _unskinned_joints(document: dict[str, Any], parents: list[int], moved: set[int], skinned: list[int]) -> list[int]:
    """The nodes of each tree that moves as a skeleton does, but for its rigid parts.

    A file of animation alone has no skin, or one for the face only. Beside a skin, any other tree is a prop.
    """
    moving_above = [[e for e in kinematics.lineage(parents, node) if e in moved] for node in range(len(parents))]
    tops = {above[-1] for above in moving_above if len(above) >= LEAST_NESTED}
    if skinned:
        tops &= {node for joint in skinned for node in moving_above[joint]}
    return [
        at
        for at, (node, above) in enumerate(zip(document.get("nodes", ()), moving_above, strict=True))
        if above and above[-1] in tops and (at in moved or node.get("children") or not {"mesh", "camera"} & set(node))
    ]


def _drop_textures(document: dict[str, Any]) -> None:
    """The importer refuses a file that requires an extension which it lacks. Those concern the looks, so both go."""
    required = document.get("extensionsRequired", [])
    if kept := [name for name in required if name in _KEPT_EXTENSIONS]:
        document["extensionsRequired"] = kept
    else:
        document.pop("extensionsRequired", None)
    if len(kept) < len(required):
        for part in ("materials", "textures", "images", "samplers"):
            document.pop(part, None)
        for primitive in (each for mesh in document.get("meshes", ()) for each in mesh["primitives"]):
            primitive.pop("material", None)
            primitive.get("extensions", {}).pop("KHR_materials_variants", None)


def _drop_meshes(document: dict[str, Any]) -> None:
    document.pop("meshes", None)
    for node in document.get("nodes", ()):
        for part in ("mesh", "skin", "weights", "extensions"):
            node.pop(part, None)
    for skin in document.get("skins", ()):
        skin.pop("inverseBindMatrices", None)
