"""A trail as the scene's camera sees it. An arc that is smooth in the world may hook on the screen, and the reverse."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...blender.animation import actions, sources
from ...blender.sampling import fingerprint, stage
from ...core.analysis.run import Analysis
from ...core.drawing.sketch import Spacing
from ...core.math.arrays import Floats
from ..state.results import Result
from . import cache


def seen(context: bpy.types.Context, result: Result, spacing: Spacing) -> Spacing:
    """Returns the trail for this viewport. In a camera view, each bead is where the screen shows it on its frame."""
    assert context.scene and context.region_data
    camera = context.scene.camera
    if context.region_data.view_perspective != "CAMERA" or not camera or camera.type != "CAMERA":
        return spacing
    if (points := cache.wanted(result, in_camera_space, spacing, camera.name, _state(camera))) is None:
        return spacing
    return replace(spacing, points=in_world(points, camera))


def in_world(points: Floats, camera: Any) -> Floats:
    """Returns (n, 3) where (n, 4) points of the camera's space are on the current frame."""
    return (points @ np.linalg.pinv(_view(camera)).T)[:, :3]


def in_camera_space(_analysis: Analysis, spacing: Spacing, name: str, _state: Hashable) -> Floats:
    """Returns (n, 4) each point in the space of the camera as it is on that point's frame."""
    assert bpy.context.scene
    with stage.staged_alone(bpy.context.scene, bpy.context.scene.objects[name]) as played:
        views = np.array([_view(played.evaluated(frame)) for frame in spacing.frames])
    return np.einsum("nij,nj->ni", views, np.pad(spacing.points, ((0, 0), (0, 1)), constant_values=1))


def _view(camera: Any) -> Floats:
    """Returns the (4, 4) matrix from the world to the camera's space, widened by its zoom."""
    zoom = 1 / camera.data.ortho_scale if camera.data.type == "ORTHO" else camera.data.lens
    return np.diag([zoom, zoom, 1, 1]) @ np.array(camera.matrix_world.normalized().inverted_safe(), float)


def _state(camera: Any) -> Hashable:
    """Returns a value that changes when the camera's move is edited. Such an edit leaves the findings current."""
    movers: list[Any] = [
        owner for owner in sources.upstream(camera) if isinstance(owner, bpy.types.Object | bpy.types.Camera)
    ]
    tracks = {owner: actions.playing_tracks(owner) for owner in movers}
    placed = (
        owner.matrix_basis.copy().freeze()
        for owner in movers
        if not tracks[owner] and isinstance(owner, bpy.types.Object)
    )
    keys = (fingerprint.of_curve(curve) for played in tracks.values() for track in played for curve in track.curves)
    return *placed, *keys, None if tracks[camera.data] else (camera.data.lens, camera.data.ortho_scale)
