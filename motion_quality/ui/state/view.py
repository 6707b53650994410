"""Turns the 3D Viewports to a bone."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...core.data.report import BodyReport
from . import workspace

AROUND_BONE = 1.0  # leg lengths that show on each side of a bone: its limb, and the floor under a foot
AROUND_BODY = 0.6  # leg lengths around the ends of the limbs and the spine
SENSOR_MM = 72.0  # across the longer side of a viewport


def frame(scene: bpy.types.Scene, rig: bpy.types.Object, body: BodyReport, bone: str | None) -> None:
    """Centers the views on a bone, or on the whole body, and keeps their direction.

    It goes by the joints, since Frame Selected goes by tails, which an importer can make a hundred times too long.
    A view through a camera is left alone.
    """
    assert rig.pose
    names = [bone] if bone else [*body.spine, *body.feet, *body.hands]
    heads = np.array([rig.matrix_world @ rig.pose.bones[name].head for name in names if name in rig.pose.bones])
    if not len(heads) or not np.isfinite(heads).all():
        return
    center = (heads.min(axis=0) + heads.max(axis=0)) / 2
    radius = np.linalg.norm(heads - center, axis=1).max() + body.leg_length * (AROUND_BONE if bone else AROUND_BODY)
    for window, area in workspace.areas("VIEW_3D"):
        space: Any = area.spaces.active
        if window.scene == scene and space.region_3d.view_perspective != "CAMERA":
            _center(area, space, Vector(center.tolist()), float(radius))


def _center(area: bpy.types.Area, space: Any, center: Vector, radius: float) -> None:
    """Fits a sphere into the part of the view that the sidebar leaves free."""
    regions, view = {region.type: region for region in area.regions}, space.region_3d
    width, height = regions["WINDOW"].width, regions["WINDOW"].height
    covered = regions["UI"].width if regions["UI"].x < regions["WINDOW"].x + width else 0
    per_pixel = 2 * radius / max(min(width - covered, height), 1)
    view.view_distance = per_pixel * max(width, height) * space.lens / SENSOR_MM
    view.view_location = center + view.view_rotation @ Vector((per_pixel * covered / 2, 0, 0))
