"""Rewrites an FBX file's takes as one layer of linear keys each, which is all that Blender's importers read."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from ...core.data.clip import Keying
from ...core.math import kinematics
from ...core.math.arrays import Floats
from .. import animated
from ..animated import Reading
from .curve import SAME_TIME_S, Curve
from .objects import Objects
from .records import Record
from .take import CHANNELS, Take

SAME_VALUE = 1e-4  # degrees, or the file's units; float32 keys differ by this much from the model's own values


def bake(objects: Objects, takes: list[Take]) -> list[Reading]:
    nodes, document = range(len(objects.models)), objects.document
    roots = [kinematics.lineage(objects.parents, node)[-1] for node in nodes]
    curves = [{node: [curve for *_, curve in take.keyed(node)] for node in nodes} for take in takes]
    animated_anywhere = {node for own in curves for node in nodes if own[node]}
    readings, baked = [], []
    for take, own in zip(takes, curves, strict=True):
        of_joints = [c for node in nodes if objects.is_joint(node) for c in own[node]]
        main = of_joints or [curve for each in own.values() for curve in each]
        times = animated.sample_times((curve.times for curve in main), objects.fps)
        readings.append(_reading(document.name_of(take.stack), main, objects.fps))
        playing = {roots[node] for node in nodes if own[node]}
        # Blender would leave a node that this take does not key as another take posed it.
        chosen = [n for n in nodes if roots[n] in playing and _is_misread(take, n, times, n in animated_anywhere)]
        baked.append((times, {node: take.plain(node, times) for node in chosen}))
    for at, (take, (times, channels)) in enumerate(zip(takes, baked, strict=True)):
        for node, own_channels in channels.items():
            for channel, values in own_channels.items():
                for axis, column in enumerate(values.T):
                    rows = slice(None) if (column != column[0]).any() else slice(1)
                    take.layers[0].put(node, channel, axis, Curve.linear(times[rows], column[rows]))
        for layer in take.layers[:1]:
            if document.name_of(layer.record) == readings[at].name:  # an importer then leaves it out of the name
                document.rename(layer.record, animated.tag(at), "AnimLayer")
        document.rename(take.stack, animated.tag(at), "AnimStack")
    unplayed = {each.record for take in takes for each in take.layers[1:]}
    unplayed |= {take.layers[0].record for take in takes if take.layers and not take.playing}
    objects.remove(unplayed | {group for take in takes for each in take.layers[1:] for group in each.groups})
    for node, model in enumerate(objects.models):
        if not model.all("Properties70"):
            model.children.append(Record("Properties70", [], raw=b""))
        model.first("Properties70").children.append(Record("P", [animated.NODE_PROPERTY, "int", "Integer", "U", node]))
    return readings


def _is_misread(take: Take, node: int, times: Floats, is_animated_anywhere: bool) -> bool:
    """Whether straight lines between the base layer's keys miss the node's pose at one of these times."""
    base, keyed = take.layers[0], list(take.keyed(node))
    if node in take.compensated or (is_animated_anywhere and not keyed):
        return True
    for channel in CHANNELS:
        if any(
            layer.group(node, channel)
            for layer in ([base] if base.is_muted else []) + [e for e in take.playing if e is not base]
        ):
            return True
        is_held = [curve is None for curve in base.curves(node, channel)]
        if (np.abs(base.held(node, channel) - take.vector(node, channel))[is_held] > SAME_VALUE).any():
            return True
    return any(_needs_keys(curve, times) for *_, curve in keyed)


def _needs_keys(curve: Curve, times: Floats) -> bool:
    """Whether the curve has a key between these times, or moves at one on which it has no key."""
    places = np.interp(curve.times, times, np.arange(len(times)))
    if (np.abs(places - places.round()) > animated.SAME_KEY_STEPS).any():
        return True
    nearest = np.interp(times, curve.times, np.arange(len(curve.times))).round().astype(int)
    between = np.abs(curve.times[nearest] - times) > SAME_TIME_S
    with np.errstate(invalid="ignore"):
        differences = curve.at(times[between]) - curve.values[nearest[between]]
        steps = np.diff(curve.values)[curve.is_stepped[:-1]] if between.any() else ()
    return bool((np.abs(np.append(differences, steps)) > SAME_VALUE).any())


def _reading(name: str, curves: list[Curve], fps: float) -> Reading:
    moving = [curve for curve in curves if (curve.values != curve.values[0]).any()]
    kinds = Counter[Keying]()
    for curve in (each for each in moving if animated.is_sparse(each.times, fps)):
        kinds[
            "stepped" if curve.is_stepped[:-1].mean() > 0.5 else "splined" if curve.is_cubic.mean() > 0.5 else "baked"
        ] += 1
    is_curved = sum(curve.is_cubic.mean() > 0.5 for curve in moving) > animated.CURVED_SHARE * len(moving)
    reading = Reading(name, "baked", bool(is_curved))
    if kinds["stepped"] + kinds["splined"] <= animated.CURVED_SHARE * len(moving):
        return reading
    return replace(reading, keying="stepped" if kinds["stepped"] > kinds["splined"] else "splined", is_curved=True)
