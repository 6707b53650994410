"""Reduce Keys against Blender's Decimate and the FBX exporter's Simplify, each at the worst error of the other."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from example import capture
from example.bvh import bvh_text
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.io import importers
from motion_quality.core.cycles.options import LEAST_ERROR_CM, MOST_ERROR_CM
from motion_quality.core.math.arrays import Floats
from motion_quality.formats import registry
from motion_quality.formats.fbx import document as fbx

from .measuring import Figure

MOST_FRAMES = 240  # of each take
DECIMATE_ERRORS = (0.002, 0.01)  # its Max Error Margin, in each curve's own unit
SIMPLIFY_FACTORS = (1.0, 10.0)  # the exporter's default, and the most that its slider offers
QUICK = api.Settings(only=["freeze"])


def reduction(folder: Path, takes: Path | None) -> Iterator[Figure]:
    if not takes:
        (folder / "capture.bvh").write_text(bvh_text(capture.take(MOST_FRAMES), capture.BONES))
    for path in sorted(path for path in (takes or folder).iterdir() if takes or path.name == "capture.bvh"):
        rig, frames = _opened(path)
        source, true = actions.active_track(rig), _joints(rig, frames)
        body = api.check_armature(rig, settings=QUICK).body
        assert source and body
        names, rivals, scale = rig.pose.bones.keys(), {}, 85 / body.leg_length
        for margin in DECIMATE_ERRORS:
            actions.assign(rig, copy := source.in_copy(source.action.copy()))
            _decimate(margin)
            rivals[f"Decimate {margin:g}"] = _count(copy), _joints(rig, frames)
        actions.assign(rig, source)
        for factor in SIMPLIFY_FACTORS:
            rivals[f"Simplify {factor:g}"] = _simplified(folder / "simplified.fbx", factor, frames, names)
        for name, (count, joints) in rivals.items():
            worst = float(np.linalg.norm(joints - true, axis=2).max()) * scale
            actions.assign(rig, source)
            api.reduce_keys_armature(rig, error=float(np.clip(worst, LEAST_ERROR_CM, MOST_ERROR_CM)), settings=QUICK)
            ours = _count(actions.active_track(rig))
            error = float(np.linalg.norm(_joints(rig, frames) - true, axis=2).max()) * scale
            detail = f"of {_count(source)} keys, {count} at {worst:.2f} cm against {ours} at {error:.2f} cm"
            yield Figure(f"{path.stem[:20]}: {name}, over ours", count / ours * (error <= worst), 1, detail)


def _opened(path: Path) -> tuple[Any, range]:
    """Opens a take with one key on each frame."""
    if path.suffix == ".bvh":
        importers.clear()
        bpy.ops.import_anim.bvh(filepath=str(path), update_scene_fps=True)
    else:
        importers.load(path)
    scene: Any = bpy.context.scene
    rig = next(obj for obj in scene.objects if obj.pose)
    track = max(filter(None, (actions.fitting_track(rig, action) for action in bpy.data.actions)), key=_count)
    actions.assign(rig, track)
    first, last = map(round, track.key_frames()[[0, -1]])
    scene.frame_start, scene.frame_end = first, min(last, first + MOST_FRAMES - 1)
    for curve in track.curves:
        while len(curve.keyframe_points) > 1 and curve.keyframe_points[-1].co[0] > scene.frame_end:
            curve.keyframe_points.remove(curve.keyframe_points[-1], fast=True)
    bpy.data.batch_remove([obj for obj in scene.objects if obj.type == "MESH"])
    bpy.context.view_layer.objects.active = rig  # type: ignore[union-attr]
    rig.select_set(True)
    return rig, range(scene.frame_start, scene.frame_end + 1)


def _count(track: Any) -> int:
    """A curve that does not move counts as one key for every method."""
    return sum(len(keys) if np.ptp(keys[:, 1]) > 1e-6 else 1 for keys in map(actions.key_points, track.curves))


def _joints(rig: Any, frames: range, names: list[str] | None = None) -> Floats:
    rows = []
    for frame in frames:
        rig.users_scene[0].frame_set(frame)
        rows.append([rig.matrix_world @ rig.pose.bones[name].head for name in names or rig.pose.bones.keys()])
    return np.array(rows)


def _decimate(margin: float) -> None:
    window = bpy.data.window_managers[0].windows[0]
    area: Any = window.screen.areas[0]
    area.type = "GRAPH_EDITOR"
    region = next(region for region in area.regions if region.type == "WINDOW")
    with bpy.context.temp_override(window=window, area=area, region=region):
        area.spaces.active.dopesheet.show_only_selected = False
        bpy.ops.graph.select_all(action="SELECT")
        bpy.ops.graph.interpolation_type(type="BEZIER")  # it fits handles, which straight lines would not use
        bpy.ops.graph.decimate(mode="ERROR", remove_error_margin=margin)


def _simplified(path: Path, factor: float, frames: range, names: list[str]) -> tuple[int, Floats]:
    options = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False, "add_leaf_bones": False}
    bpy.ops.export_scene.fbx(filepath=str(path), bake_anim_simplify_factor=factor, **options)  # type: ignore[arg-type]
    scene: Any = bpy.context.scene
    known, rate = set(scene.objects), (scene.render.fps, scene.render.fps_base)
    bpy.ops.wm.fbx_import(filepath=str(path), anim_offset=0)
    rig = next(obj for obj in scene.objects if obj not in known and obj.pose)
    curves = registry.curves_of(path)
    assert isinstance(curves, fbx.File)
    keyed = (curve for node in range(len(curves.parents)) for *_, curve in curves.animations()[0].keyed(node))
    result = sum(len(c.times) if np.ptp(c.values) > 1e-6 else 1 for c in keyed), _joints(rig, frames, names)
    bpy.data.batch_remove([*(set(scene.objects) - known), rig.animation_data.action])
    scene.render.fps, scene.render.fps_base = rate
    return result
