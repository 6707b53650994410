"""Analyses in Blender, against the loop with which any add-on would have to read the poses."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import motion_quality
from example import capture, gait
from motion_quality.blender.animation import actions
from motion_quality.core.math import quaternion
from motion_quality.ui import live
from motion_quality.ui.state import results, watch

from .measuring import FRAMES, Figure, faster, seconds, take

VERTICES = 50_000
SLOW_LOOP_FRAMES = 500  # of a loop that takes minutes, the rest is extrapolated
EDIT = 0.05  # radians or meters
_blender: Any = bpy


def imported(path: Path) -> Any:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_anim.bvh(filepath=str(path), global_scale=0.01, update_scene_fps=True)
    return bpy.context.object


def loop_seconds(rig: Any, frames: int = FRAMES, tries: int = 2) -> float:
    """The time for all frames, from so many that are spread over the clip."""
    poses = np.empty((frames, 16 * len(rig.pose.bones)), np.float32)

    def step() -> None:
        for row in range(frames):
            _blender.context.scene.frame_set(row * FRAMES // frames + 1)
            rig.pose.bones.foreach_get("matrix", poses[row])

    return seconds(step, tries) * FRAMES / frames


def add_skin(rig: Any) -> None:
    """Points around each bone, weighted to it and to its parent."""
    bones, random = list(rig.data.bones), np.random.default_rng(0)
    owners = random.choice(
        len(bones), VERTICES, p=(lengths := np.array([each.length for each in bones])) / lengths.sum()
    )
    owners.sort()  # so that a triangle joins points of one bone, and does not cut across the body
    heads, tails = (np.array([getattr(each, end) for each in bones])[owners] for end in ("head_local", "tail_local"))
    around = random.uniform(-1, 1, heads.shape) * np.minimum(lengths[owners, None] / 6, 0.05)
    mesh = bpy.data.meshes.new("Skin")
    mesh.from_pydata(
        (heads + (tails - heads) * random.random((VERTICES, 1)) + around).tolist(),
        [],
        np.arange(VERTICES - 2).reshape(-1, 3).tolist(),
    )
    skin: Any = bpy.data.objects.new("Skin", mesh)
    groups = {each.name: skin.vertex_groups.new(name=each.name) for each in bones}
    for at, bone in enumerate(bones):
        for each, weight in ((bone, 0.9), (bone.parent or bone, 0.1)):
            groups[each.name].add(np.flatnonzero(owners == at).tolist(), weight, "ADD")
    skin.modifiers.new("Armature", "ARMATURE").object = skin.parent = rig
    _blender.context.scene.collection.objects.link(skin)


def edit_seconds(rig: Any, bone: str, name: str) -> float:
    """What Live takes from noticing that one key has moved until the findings are on show: the median of five keys."""
    track, taken = actions.active_track(rig), []
    assert track
    curve = track.curve_collection.find(rig.pose.bones[bone].path_from_id(name), index=0)

    def update() -> None:
        watch.recheck()
        while live.tick() is not None:
            pass

    for at in np.linspace(0, FRAMES, 7, dtype=int)[1:-1].tolist():
        curve.keyframe_points[at].co_ui.y += EDIT
        _blender.context.view_layer.update()
        bpy.app.timers.unregister(watch.recheck)  # timers do not run here
        taken.append(seconds(update, 1))
        result = results.shown(bpy.context)
        assert result and not result.is_stale
    return statistics.median(taken)


def baked(folder: Path) -> Iterator[Figure]:
    rig, operators = imported(take(folder)), _blender.ops.motion_quality
    loop = loop_seconds(rig)
    start = seconds(motion_quality.register, 1)
    yield Figure("Playback with the add-on on, over off", loop / loop_seconds(rig), 0.9, f"enabled in {start:.2f} s")
    whole = seconds(operators.analyze)
    yield faster("Analysis of a baked action", loop, whole, 3)
    yield faster("One edit, against that analysis", whole, edit_seconds(rig, "Foot.L", "rotation_euler"), 8)
    operators.analyze()

    def fix(check: str) -> float:
        result = results.shown(bpy.context)
        assert result
        at = [at for at, each in enumerate(result.report.findings) if each.check == check][2]
        return seconds(lambda: operators.fix(index=at), 1)

    slowest = max(min(fix(check) for _ in range(2)) for check in ("foot_slide", "pop", "jitter"))
    yield faster("One fix, against that analysis", whole, slowest, 3)
    add_skin(rig)
    yield faster("Analysis with a skin", loop_seconds(rig, SLOW_LOOP_FRAMES), seconds(operators.analyze), 20)
    motion_quality.unregister()


def _key(rig: Any, bone: str, name: str, values: np.ndarray) -> None:
    rig.pose.bones[bone].keyframe_insert(name, frame=1)
    track = actions.active_track(rig)
    assert track
    for index, column in enumerate(values.T):
        curve = track.curve_collection.find(rig.pose.bones[bone].path_from_id(name), index=index)
        curve.keyframe_points.add(len(column) - 1)
        curve.keyframe_points.foreach_set(
            "co", np.column_stack([np.arange(len(column)) + 1, column]).astype(np.float32).ravel()
        )
        curve.update()


def rigify(_folder: Path) -> Iterator[Figure]:
    """The full human, with its feet on IK."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.preferences.addon_enable(module="rigify")
    _blender.ops.object.armature_human_metarig_add()
    _blender.ops.pose.rigify_generate()
    rig, walk = _blender.context.object, capture.take(FRAMES)
    _blender.context.scene.render.fps = capture.RATE
    positions, turns = gait.Walk(walk.rate, walk.root, walk.turns[:, : len(gait.NAMES)]).world()
    controls = {"torso": "Hips", "head": "Head", **{f"foot_ik.{side}": f"Foot.{side}" for side in gait.SIDES}}
    for control, name in (controls | {f"hand_ik.{side}": f"Hand.{side}" for side in gait.SIDES}).items():
        at, rest = gait.NAMES.index(name), rig.data.bones[control].matrix_local
        axes, home = np.array(rest.to_quaternion()), rest.translation if "hand" in control else gait.HEADS[at]
        _key(
            rig,
            control,
            "rotation_quaternion",
            np.column_stack([turns[:, at, 0], quaternion.unrotate(axes, turns[:, at, 1:])]),
        )
        if control != "head":
            if not (bone := rig.data.bones[control]).use_local_location:
                axes = np.array(bone.parent.matrix_local.to_quaternion())
            _key(rig, control, "location", quaternion.unrotate(axes, positions[:, at] - np.array(home)))
    motion_quality.register()
    # On both sides, since a shared machine's speed drifts meanwhile.
    before, own = loop_seconds(rig, FRAMES // 10, 1), seconds(_blender.ops.motion_quality.analyze, 1)
    after = loop_seconds(rig, FRAMES // 10, 1)
    yield faster("Analysis of a Rigify rig", (before + after) / 2, own, 1.5)
    yield faster("One edit, against that analysis", own, edit_seconds(rig, "foot_ik.L", "location"), 8)
    motion_quality.unregister()
