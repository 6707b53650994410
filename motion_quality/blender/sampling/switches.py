"""Finds where keys switch a constraint from one frame to the next: on the rig's bones, and on the things it holds."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from typing import Any

import bpy
import numpy as np

from ...core.data.curves.model import Fault
from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math import spans
from ...core.math.arrays import TINY, Floats, length
from ..animation import actions, layers, sources
from ..animation.layers import Layer
from ..rig.dependencies import Dependencies
from . import stage

LONGEST_FRAMES = 2.0  # a longer change is a blend, which hides what does not match
LEAST_CHANGE = 0.5  # of an influence, or of a property that chooses among several
_CONSTRAINT = re.compile(r'constraints\["((?:[^"\\]|\\.)*)"\]\.(?:influence|enabled|mute|targets\[\d+\]\.weight)$')


def _steps(curve: bpy.types.FCurve, layer: Layer, frames: Floats) -> Iterator[slice]:
    """Yields the samples of each quick change of the curve, from the last before it to the first after it."""
    if not np.ptp(actions.key_points(curve)[:, 1]) >= LEAST_CHANGE:
        return
    values = np.array(list(map(curve.evaluate, layer.times.tolist())))
    for run in spans.runs((np.diff(values) != 0) & layer.plays_keys[:-1] & layer.plays_keys[1:]):
        is_quick = frames[run.stop] - frames[run.start] < LONGEST_FRAMES + SAME_KEY_FRAMES
        if is_quick and abs(values[run.stop] - values[run.start]) >= LEAST_CHANGE:
            yield slice(run.start, run.stop + 1)


def of_rig(
    rig: Any, layer: Layer, curves: list[bpy.types.FCurve], frames: Floats, bones: Container[str | None] | None
) -> Iterator[Fault]:
    """Yields a fault for each switch among these curves that acts on a constraint of a bone, matched or not."""
    dependencies = None
    for curve in curves:
        if not (path := curve.data_path).endswith(('"]', "influence", "enabled", "mute", "weight")):
            continue
        bone = (actions.bone_of_path(path) or (None,))[0]
        if (bones is not None and bone not in bones) or not (steps := list(_steps(curve, layer, frames))):
            continue
        if holders := _switched_bones(rig, path):
            dependencies = dependencies or Dependencies(rig, ())
            chains = {link.name for name in holders for link in _chain(rig.pose.bones[name])}
            moves, name = frozenset(dependencies.downstream(chains)), _name_of(path, bone)
            for step in steps:
                first, last = frames[step][[0, -1]].tolist()
                yield Fault("switch", bone, path, first, last, 0.0, other=name, moves=moves)


def _switched_bones(rig: Any, path: str) -> set[str]:
    """Returns the bones with a constraint that the property switches, itself or through drivers."""
    try:
        rig.path_resolve(path)
    except ValueError:  # a curve of something that is gone
        return set()
    readers: dict[str, list[str]] = {}
    for curve in (curve for curve in stage.drivers_of(rig) if not curve.mute):
        for target in (target for target in stage.targets_of(curve) if target.id == rig):
            readers.setdefault(target.data_path.replace("'", '"'), []).append(curve.data_path)
    reached = map(actions.bone_of_path, sources.walk([path], lambda read: readers.get(read, ())))
    return {target[0] for target in reached if target and _CONSTRAINT.match(target[1]) and target[0] in rig.pose.bones}


def _chain(bone: Any) -> list[Any]:
    """Returns the bone, and those above it that its IK turns, even while that is switched off."""
    counts = [constraint.chain_count or None for constraint in bone.constraints if constraint.type == "IK"]
    return [bone, *bone.parent_recursive][: counts[0] if counts else 1]


def _name_of(path: str, bone: str | None) -> str:
    owner = f" of '{bone}'" if bone else ""
    if constraint := _CONSTRAINT.search(path):
        return f"the constraint '{bpy.utils.unescape_identifier(constraint[1])}'{owner}"
    return f"'{bpy.utils.unescape_identifier(path.rpartition(chr(91))[2][1:-2])}'{owner}"


def props_of(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """Returns the animated objects that a constraint of theirs ties to the rig. Another armature is no prop."""
    return [
        prop
        for prop in bpy.data.objects
        if prop.animation_data and not prop.pose and any(_held_by(constraint, rig) for constraint in prop.constraints)
    ]


def _held_by(constraint: Any, rig: bpy.types.Object) -> list[str]:
    """Returns the rig's bones that the constraint follows, also by way of an object that hangs from one."""
    targets = [part for part in sources.targets(constraint) if isinstance(part.owner, bpy.types.Object)]
    parts = sources.walk(targets, lambda part: () if part.owner == rig else sources.placing(part))
    return [part.bone for part in parts if part.owner == rig]


def of_props(scene: bpy.types.Scene, rig: Any, frames: Floats) -> tuple[Fault, ...]:
    """Returns a fault for each switch of a prop's constraints. Its size is the prop's jump, in the scene's unit."""
    found = []
    for prop in (prop for prop in props_of(rig) if prop.name in scene.objects):
        steps: dict[tuple[int, int], str] = {}
        for layer in layers.of(prop, None, frames):
            for curve in layer.track.curves:
                named = _CONSTRAINT.match(curve.data_path)
                if (
                    named
                    and bpy.utils.unescape_identifier(named[1]) in prop.constraints
                    and not actions.is_muted(curve)
                ):
                    steps |= {(step.start, step.stop - 1): curve.data_path for step in _steps(curve, layer, frames)}
        holders = [name for constraint in prop.constraints for name in _held_by(constraint, rig)]
        for (before, after), path in steps.items():
            switched = prop.constraints[bpy.utils.unescape_identifier(_CONSTRAINT.findall(path)[0])]
            bone = next((name for name in (*_held_by(switched, rig), *holders) if name in rig.pose.bones), None)
            around = frames[np.clip([before - 1, before, after, after + 1], 0, len(frames) - 1)]
            size = _jump(scene, prop, around, after - before)
            found.append(Fault("handover", bone, path, float(around[1]), float(around[2]), size, other=prop.name))
    return tuple(found)


def _jump(scene: bpy.types.Scene, prop: Any, frames: Floats, samples: int) -> float:
    """Returns how far the prop's corners go between the middle two of four frames, beyond their speed around it."""
    parts, corners = [part for part in (prop, *prop.children_recursive) if part.type == "MESH"] or [prop], []
    with stage.staged_alone(scene, prop, *(part for part in parts if part != prop)) as played:
        for frame in frames:
            played.evaluated(frame)
            shown: list[Any] = [played.current(part) for part in parts]
            if all(part.hide_render or max(map(abs, part.matrix_world.to_scale())) < TINY for part in shown):
                return 0.0  # props are put back while they are hidden
            matrices = [np.array(part.matrix_world, float) for part in shown]
            boxes = [np.array(part.bound_box) * (part.type == "MESH") for part in shown]
            corners.append(
                np.concatenate([box @ m[:3, :3].T + m[:3, 3] for box, m in zip(boxes, matrices, strict=True)])
            )
    arriving, step, leaving = np.nan_to_num(np.diff(corners, axis=0))
    speeds = (arriving, leaving, (arriving + leaving) / 2)
    return min(float(length(step - samples * speed).max()) for speed in speeds)
