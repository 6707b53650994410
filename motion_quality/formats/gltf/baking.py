"""Turns a glTF file into the copy that Blender imports; see `formats.playing`."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from ...core.data import timing
from ...core.math.arrays import Floats, unit
from .. import playing
from ..playing import Reading
from .animation import CUBIC, DEFAULTS, Animation, Curve
from .container import Container

USUAL_FPS = 24.0  # Blender's, for keys that lie on no frame rate's frames
IDLE_SHARE = 1e-5  # of a node's place or scale; an exporter's float32 arithmetic changes them by less
_KEPT_EXTENSIONS = ("KHR_draco_mesh_compression", "KHR_mesh_quantization")  # the importer needs them for the skin
_SHAPE_ATTRIBUTES = ("POSITION", "JOINTS_", "WEIGHTS_")

Target = tuple[int, str]  # a node and its property


def bake(
    container: Container, parents: list[int], animations: list[Animation], only: Collection[int] | None
) -> list[Reading]:
    """The copy's times are frames, not seconds, since float32 seconds miss the frames of a long clip."""
    document = container.json
    nodes = document.get("nodes", ())
    for at, node in enumerate(nodes):
        node["extras"] = {playing.NODE_PROPERTY: at}
    # Only the nodes' transforms matter here, and importers differ in which pointers they follow.
    curves = [
        {
            (node, path): animation.curve(node, path)
            for node, path in animation.channels
            if node >= 0 and path in DEFAULTS
        }
        for animation in animations
    ]
    moved = {node for by_target in curves for node, _ in by_target}
    joints = {joint for skin in document.get("skins", ()) for joint in skin["joints"]}
    parts = {at for at, node in enumerate(nodes) if not node.get("children") and {"mesh", "camera"} & set(node)}
    if implied := playing.implied_joints(parents, joints, moved, parts):
        document.setdefault("skins", []).append({"joints": implied})
        joints.update(implied)
    if any(name.endswith("meshopt_compression") for name in document.get("extensionsRequired", ())):
        _unpack_meshes(container)
    _drop_textures(document)

    mains = [
        [c for (node, _), c in by_target.items() if node in joints] or [*by_target.values()] for by_target in curves
    ]
    keys = [np.unique(np.concatenate([np.zeros(0), *(curve.times for curve in main)])) for main in mains]
    fps = timing.authored_rate(max(keys, key=len, default=np.zeros(0)) * USUAL_FPS, USUAL_FPS)
    needed = _needed_channels(animations, curves)
    container.drop_animation_data()
    accessors: dict[tuple[int, bytes], int] = {}

    def stored(values: Floats) -> int:
        """Returns an accessor. Equal values share one, as most still channels do, since each slows the import."""
        if (key := (len(values), values.tobytes())) not in accessors:
            accessors[key] = container.add(values)
        return accessors[key]

    readings = []
    for at, animation in enumerate(animations):
        name = str(animation.data.get("name") or f"Anim_{at}")
        first_s = min((float(curve.times[0]) for curve in curves[at].values()), default=0)
        readings.append(Reading.of(name, mains[at], fps, lead_s=max(first_s, 0)))
        if only is not None and at not in only:
            document["animations"] = [data for data in document["animations"] if data is not animation.data]
            continue
        times, _ = playing.sample_times([keys[at]], fps)
        frames, channels = times[:, None] * fps, []
        samplers: list[dict[str, int]] = []
        for node, path in [target for target in curves[at] if target in needed] or curves[at]:
            values = _samples(curves[at][node, path], path, times)
            rows = playing.rows_to_key(values)
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append({"input": stored(frames[rows]), "output": stored(values[rows])})
        animation.data |= {"name": playing.tag(at), "channels": channels, "samplers": samplers}
    return readings


def _needed_channels(animations: list[Animation], curves: list[dict[Target, Curve]]) -> set[Target]:
    """Leaves out the places and scales that no animation changes, which are most of the work of an import."""
    needed: set[Target] = set()
    for animation, by_target in zip(animations, curves, strict=True):
        for (node, path), curve in by_target.items():
            if (node, path) not in needed:
                rest = animation.rest(node)[path]
                resting = np.outer([0, 1, 0], rest)
                is_idle = np.abs(curve.values - resting).max() <= IDLE_SHARE * max(map(abs, rest))
                if not is_idle or path == "rotation" or (node, "rotation") not in by_target:
                    needed.add((node, path))
    return needed


def _samples(curve: Curve, path: str, times: Floats) -> Floats:
    values = curve.at(times)
    if path == "rotation" and curve.interpolation == CUBIC:  # a spline leaves the unit sphere between its keys
        return np.where(np.isfinite(values), unit(np.nan_to_num(values)), values)
    return values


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
        for primitive in (primitive for mesh in document.get("meshes", ()) for primitive in mesh["primitives"]):
            primitive.pop("material", None)
            primitive.get("extensions", {}).pop("KHR_materials_variants", None)


def _unpack_meshes(container: Container) -> None:
    """The importer knows no meshopt. The meshes keep their shape and weights, and lose their looks."""
    document = container.json
    needed = [skin.get("inverseBindMatrices") for skin in document.get("skins", ())]
    for mesh in document.get("meshes", ()):
        mesh.pop("weights", None)
        for primitive in mesh["primitives"]:
            primitive.pop("targets", None)
            attributes = primitive["attributes"].items()
            primitive["attributes"] = {name: at for name, at in attributes if name.startswith(_SHAPE_ATTRIBUTES)}
            needed += [*primitive["attributes"].values(), primitive.get("indices")]
    for node in document.get("nodes", ()):
        node.pop("weights", None)
        node.pop("extensions", None)
    for accessor in needed:
        if accessor is not None:
            container.unpack(accessor)
