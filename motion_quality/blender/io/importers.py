"""Opens files in Blender at their true frame rate. Each call replaces the open scene."""

from __future__ import annotations

import os
import re
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.data import timing
from ...core.data.errors import InputError
from ..animation import actions, playback

FORMAT_NAMES = {".blend": "a Blender file", ".fbx": "FBX", ".glb": "glTF", ".gltf": "glTF", ".vrm": "VRM"}


def load(path: Path, run_scripts: bool = False, with_ui: bool = False) -> bpy.types.Scene:
    """A .blend that is saved again needs `with_ui`, or it loses its workspaces."""
    suffix = path.suffix.lower()
    filepath = str(path.absolute())
    try:
        if suffix == ".blend":
            bpy.ops.wm.open_mainfile(filepath=filepath, load_ui=with_ui, use_scripts=run_scripts)
        else:
            # Unlike factory settings, this keeps the user's preferences and this extension.
            bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
            with in_a_window():
                (_import_fbx if suffix == ".fbx" else _import_gltf)(filepath)
    except RuntimeError as error:
        raise InputError(f"The file cannot be read as {FORMAT_NAMES[suffix]}: {_cause(error, filepath)}") from error
    assert bpy.context.scene
    return bpy.context.scene


def libraries() -> list[str]:
    """The files that the open one links."""
    return [os.path.normpath(bpy.path.abspath(each.filepath)) for each in bpy.data.libraries]


def _cause(error: RuntimeError, filepath: str) -> str:
    """Operators raise their whole log, at times with a traceback; the last error in it is the cause."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith("Location:")] or ["no reason was given"]
    cause = re.sub(r"^((\w+\.)*\w*([Ee]rror|Exception): )+", "", lines[-1])
    return cause.replace(filepath, Path(filepath).name).rstrip(".")


def _finish(status: Any) -> None:
    if "FINISHED" not in status:
        raise RuntimeError("the importer gave up")


def _import_fbx(filepath: str) -> None:
    if "fbx_import" in dir(bpy.ops.wm):
        _finish(bpy.ops.wm.fbx_import(filepath=filepath))
    else:
        _finish(bpy.ops.import_scene.fbx(filepath=filepath))


def _unassign_actions(*_: object) -> None:
    """Evaluating the first clip would overwrite the default pose, which holds where another clip has no keys."""
    for each in bpy.data.objects:
        if each.animation_data and each.animation_data.action:
            each.animation_data.action = None


def _import_gltf(filepath: str) -> None:
    """glTF stores seconds, so the rate is read off the keys, which are then put on its frames."""
    bpy.app.handlers.depsgraph_update_pre.append(_unassign_actions)
    try:
        _finish(bpy.ops.import_scene.gltf(filepath=filepath, import_pack_images=False))
    finally:
        bpy.app.handlers.depsgraph_update_pre.remove(_unassign_actions)
    scene = bpy.context.scene
    assert scene
    slots = ((action, slot) for action in bpy.data.actions for slot in getattr(action, "slots", [None]))
    tracks = [actions.Track(action, slot) for action, slot in slots]
    fps = playback.scene_fps(scene)
    rate = timing.authored_rate(max((track.key_frames() for track in tracks), key=len, default=np.zeros(0)), fps)
    if rate == fps:
        return
    scene.render.fps = max(round(rate), 1)
    scene.render.fps_base = scene.render.fps / rate
    for curve in (curve for track in tracks for curve in track.curves):
        for attribute in ("co", "handle_left", "handle_right"):
            points = actions.key_points(curve, attribute) * np.array([rate / fps, 1])
            curve.keyframe_points.foreach_set(attribute, points.astype(np.float32).ravel())


def load_bvh(path: Path, up: str, unit: float) -> bpy.types.Scene:
    """To look at. Checks use our own reader, which takes far more files."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    axes: dict[str, Any] = {"axis_up": up, "axis_forward": "Y" if up.endswith("Z") else "-Z"}
    try:
        with in_a_window():
            _finish(bpy.ops.import_anim.bvh(filepath=str(path), global_scale=unit, update_scene_fps=True, **axes))
    except RuntimeError as error:
        raise InputError(f"Blender cannot import this BVH: {_cause(error, str(path))}") from error
    assert bpy.context.scene
    return bpy.context.scene


def in_a_window() -> Any:
    """Replacing the file leaves an operator without its window."""
    windows = [window for manager in bpy.data.window_managers for window in manager.windows]
    return nullcontext() if bpy.app.background or not windows else bpy.context.temp_override(window=windows[0])
