"""Renders a character's meshes as Solid shading shows them, without changing the user's frame or pose."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import gpu
import numpy as np
from mathutils import Matrix

from ...blender.sampling import skin
from ...blender.sampling.stage import Stage, staged_alone
from ...core.drawing.picture import Camera
from ..state import workspace

SIZE_PX = 560
QUALITY = 80
DEPTH = 4.0  # in the camera's radii, before and behind its center

Render = Callable[[Camera, float], bytes | None]


@contextmanager
def renderer(scene: bpy.types.Scene, rig: bpy.types.Object, others: Iterable[str]) -> Iterator[Render]:
    """Yields a function from a camera and a frame to a WebP. Without a mesh or a 3D Viewport it returns None.

    `others` names the props and characters to show with it. The rest of the scene could only hide it.
    """
    cast = [rig, *filter(None, map(scene.objects.get, others))]
    worn = (mesh for member in cast if member.pose for mesh in skin.meshes_of(scene, member))
    parts = {*cast, *worn, *(child for member in cast for child in member.children_recursive)}
    meshes = [part for part in parts if part.type == "MESH" and part.visible_get()]
    area = None if bpy.app.background else next((area for _, area in workspace.areas("VIEW_3D")), None)
    armature: Any = rig.data
    if not meshes or not area or rig.hide_viewport or armature.pose_position == "REST":
        yield lambda _camera, _frame: None
        return
    with staged_alone(scene, rig, *meshes) as stage:
        look: Any = stage.scene.view_settings
        look.view_transform = "Standard"  # as Solid shading has in a window
        yield lambda camera, frame: _encoded(_pixels(stage, area, camera, frame))


def _pixels(stage: Stage, area: bpy.types.Area, camera: Camera, frame: float) -> np.ndarray:
    stage.evaluated(frame)
    view = np.eye(4)
    view[:3, :3], view[:3, 3] = camera.axes, -camera.axes @ camera.center - [0, 0, DEPTH * camera.radius]
    projection = np.diag([1 / camera.radius, 1 / camera.radius, -1 / (DEPTH * camera.radius), 1])
    projection[2, 3] = -1
    space: Any = area.spaces.active
    region = next(region for region in area.regions if region.type == "WINDOW")
    graphics: Any = gpu  # its stubs are wrong
    canvas = graphics.types.GPUOffScreen(SIZE_PX, SIZE_PX)
    try:
        with _plain(space):
            matrices = Matrix(view.tolist()), Matrix(projection.tolist())
            layer = stage.scene.view_layers[0]
            canvas.draw_view3d(
                stage.scene, layer, space, region, *matrices, do_color_management=True, draw_background=False
            )
        with canvas.bind():
            pixels = graphics.state.active_framebuffer_get().read_color(0, 0, SIZE_PX, SIZE_PX, 4, 0, "FLOAT")
    finally:
        canvas.free()
    pixels.dimensions = SIZE_PX * SIZE_PX * 4
    return np.array(pixels, np.float32)


@contextmanager
def _plain(space: Any) -> Iterator[None]:
    """Solid shading, with no bones and no grid."""
    wanted = ((space.overlay, "show_overlays", False), (space.shading, "type", "SOLID"))
    changed = [
        (owner, name, getattr(owner, name), value) for owner, name, value in wanted if getattr(owner, name) != value
    ]
    try:
        for owner, name, _, value in changed:
            setattr(owner, name, value)
        yield
    finally:
        for owner, name, before, _ in changed:
            setattr(owner, name, before)


def _encoded(pixels: np.ndarray) -> bytes | None:
    """None for an empty picture, as Local View gives."""
    if not pixels[3::4].any():
        return None
    image: Any = bpy.data.images.new("Motion Quality Picture", SIZE_PX, SIZE_PX, alpha=True)
    try:
        image.pixels.foreach_set(pixels)
        image.file_format = "WEBP"
        with tempfile.TemporaryDirectory() as folder:
            image.save(filepath=str(path := Path(folder, "picture.webp")), quality=QUALITY)
            return path.read_bytes()
    finally:
        bpy.data.images.remove(image)
