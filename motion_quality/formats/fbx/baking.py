"""Turns an FBX file into the copy that Blender imports; see `formats.playing`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from itertools import product

import numpy as np

from ...core.math import kinematics
from ...core.math.arrays import Floats
from .. import playing
from ..playing import Reading
from .curve import Curve
from .layers import Layer
from .objects import SCALING, TRANSLATION, Objects, matrix_of, set_property
from .records import Record
from .take import CHANNELS, PLAIN_INHERITANCE, Take

PELVIS_BRANCHES = 3  # two legs and a spine
SIZE_SAMPLES = 9  # of each take, to find the usual scale of a joint that has no skin


def bake(objects: Objects, takes: list[Take], only: Collection[int] | None) -> list[Reading]:
    nodes, parents = range(len(objects.models)), objects.parents
    curves = [{node: [curve for *_, curve in take.keyed(node)] for node in nodes} for take in takes]
    keyed = {node for by_node in curves for node in nodes if by_node[node]}
    implied = _implied_joints(objects, keyed)
    bones = _bones(objects, implied)
    readings, times = [], []
    for take, by_node in zip(takes, curves, strict=True):
        main = [c for node in bones for c in by_node[node]] or [c for node in nodes for c in by_node[node]]
        extrapolates = any(curve.extrapolates for curve in main)
        seconds, notes = playing.sample_times((curve.times for curve in main), objects.fps, take.span, extrapolates)
        readings.append(Reading.of(objects.document.name_of(take.stack), main, objects.fps, notes))
        times.append(seconds)

    # All is evaluated before anything is changed.
    rest = Take(objects, Record("AnimationStack", [None]))
    binds, sizes = _bind_matrices(objects, bones, rest, list(zip(takes, times, strict=True)))
    roots = [kinematics.lineage(parents, node)[-1] for node in nodes]
    samples = {}
    for at in range(len(takes)) if only is None else sorted(only):
        take, by_node, seconds = takes[at], curves[at], times[at]
        moving_roots = {roots[node] for node in nodes if by_node[node]}
        # Blender would leave a node that this take does not key as another take posed it.
        chosen = keyed | bones | take.compensated | {node for node in nodes if take.sets(node)}
        samples[at] = {n: take.plain(n, seconds, sizes) for n in sorted(chosen) if roots[n] in moving_roots}
    resting = [rest.plain(node, np.zeros(1), sizes) for node in nodes]

    objects.remove({a for node in implied for a in objects.linked(objects.models[node], "NodeAttribute")})
    for node in implied:
        objects.declare_joint(objects.models[node])
    _put_binds(objects, bones, binds)
    for node, (model, channels) in enumerate(zip(objects.models, resting, strict=True)):
        scale = np.where(channels[SCALING] < 0, -1.0, 1.0) if node in bones else channels[SCALING]
        set_property(model, TRANSLATION, TRANSLATION, "", "A", *channels[TRANSLATION][0].tolist())
        set_property(model, SCALING, SCALING, "", "A", *scale[0].tolist())
        set_property(model, "InheritType", "enum", "", "", PLAIN_INHERITANCE)
        set_property(model, playing.NODE_PROPERTY, "int", "Integer", "U", node)
    objects.remove({*objects.all("AnimationLayer"), *objects.all("AnimationCurveNode"), *objects.all("AnimationCurve")})
    objects.remove({take.stack for at, take in enumerate(takes) if at not in samples})
    for at, by_channel in samples.items():
        _put_samples(objects, takes[at], playing.tag(at), times[at], by_channel)
    return readings


def _put_samples(objects: Objects, take: Take, tag: str, times: Floats, samples: dict[int, dict[str, Floats]]) -> None:
    """Gives the take one layer with these samples, and the tag as its name."""
    document = objects.document
    # Blender before 4.5 names an action after the layer too, unless that has the take's name.
    name = next((document.name_of(layer.record) for layer in take.layers), tag)
    label = document.label(tag if name == document.name_of(take.stack) else name, "AnimLayer")
    layer = Layer(objects, objects.add("AnimationLayer", label, [], (take.stack, "")), is_base=True)
    document.rename(take.stack, tag, "AnimStack")
    for node, channel, axis in product(samples, CHANNELS, range(3)):
        values = samples[node][channel][:, axis]
        rows = playing.rows_to_key(values)
        layer.put(node, channel, axis, Curve.linear(times[rows], values[rows]))


def _implied_joints(objects: Objects, keyed: set[int]) -> set[int]:
    """The nodes that act as joints though their type is another, such as Null."""
    kinds, parents = [model.values[2] for model in objects.models], objects.parents
    found = {node for node, cluster in objects.clusters if len(cluster.first("Indexes").array())}
    if not found and not any(map(objects.is_joint, range(len(kinds)))):
        parts = {node for node, kind in enumerate(kinds) if kind != "Null" and node not in parents}
        found = set(playing.implied_joints(parents, (), keyed, parts))
    # Importers make the armature object of a Root. One that the limbs branch from is a pelvis.
    limbs = Counter(parent for node, parent in enumerate(parents) if objects.is_joint(node))
    found |= {node for node in keyed if kinds[node] == "Root" and limbs[node] >= PELVIS_BRANCHES}
    candidates = {node for node, kind in enumerate(kinds) if kind in ("Null", "Root")}
    return {node for node in candidates if (found & candidates).intersection(kinematics.lineage(parents, node))}


def _bones(objects: Objects, implied: set[int]) -> set[int]:
    """The nodes that Blender makes bones of: the joints, and whatever lies between two of them."""
    joints = implied | {node for node, model in enumerate(objects.models) if model.values[2] in ("LimbNode", "Limb")}
    bones = set[int]()
    for joint in joints:
        lineage = kinematics.lineage(objects.parents, joint)
        bones.update(lineage[: 1 + max(at for at, node in enumerate(lineage) if node in joints)])
    return bones


def _bind_matrices(
    objects: Objects, bones: set[int], rest: Take, played: list[tuple[Take, Floats]]
) -> tuple[Floats, Floats]:
    """Returns each node's (4, 4) bind matrix in the world without a bone's own scale, and that scale.

    The scale is the one that the skin was bound with, or else the one that the bone usually plays with.
    Both arrays have an extra last entry, which stands for the parent of a root.
    """
    binds, sizes = np.tile(np.eye(4), (len(objects.models) + 1, 1, 1)), np.ones(len(objects.models) + 1)
    stated = objects.bind_poses | {n: matrix_of(c.first("TransformLink")) for n, c in objects.clusters if n in bones}
    played = [(take, times[:: len(times) // SIZE_SAMPLES + 1]) for take, times in played if len(times)]
    for node in kinematics.parents_first(objects.parents):
        parent = objects.parents[node]
        armature_size = playing.size_of(binds[None, parent])
        local = np.diag([*[sizes[parent]] * 3, 1]) @ rest.local(node, np.zeros(1))[0]
        binds[node] = stated.get(node, binds[parent] @ local)
        if node not in bones:
            continue
        if node in objects.bound_sizes:
            sizes[node] = objects.bound_sizes[node] / armature_size
        elif played:
            poses = np.concatenate([take.local(node, times) for take, times in played])
            sizes[node] = sizes[parent] * playing.size_of(poses)
        binds[node] = playing.unscaled(binds[node]) @ np.diag([*[armature_size] * 3, 1])
    return binds, sizes


def _put_binds(objects: Objects, bones: set[int], binds: Floats) -> None:
    """States these bind matrices for all bones and their armatures, and leaves the skin where it was."""
    for node, cluster in objects.clusters:
        if node in bones:
            mesh = matrix_of(cluster.first("TransformLink")) @ matrix_of(cluster.first("Transform"))
            cluster.put("Transform", (np.linalg.pinv(binds[node]) @ mesh).T.ravel())
            cluster.put("TransformLink", binds[node].T.ravel())
    entries = [Record("Type", ["BindPose"])]
    for node in sorted({*objects.bind_poses, *bones, *(objects.parents[bone] for bone in bones)} - {-1}):
        fields = [Record("Node", [np.int64(objects.models[node].values[0])]), Record("Matrix", [binds[node].T.ravel()])]
        entries.append(Record("PoseNode", [], fields, b""))
    objects.remove(set(objects.all("Pose")))
    objects.add("Pose", objects.document.label("", "Pose"), entries).values[2] = "BindPose"
