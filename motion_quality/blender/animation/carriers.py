"""What carries an armature object through the scene: its parents, its constraints' targets and their paths."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ...core.math.arrays import Floats
from . import actions, sources
from .sources import Part

PATH_TIME = "eval_time"
_MOVING = ("location", "rotation_", "delta_", "constraints[", "pose.bones[", PATH_TIME)


def of(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """The objects that may move the rig as a whole, the nearest first."""
    return sources.walk([rig], lambda holder: (part.owner for part in sources.placing(Part(holder))))[1:]


def animated(rig: bpy.types.Object) -> list[Any]:
    """The carriers, and the curve data of the paths among them, that have animation data."""
    objects = of(rig)
    paths = [carrier.data for carrier in objects if carrier.type == "CURVE"]
    return [owner for owner in (*objects, *paths) if owner and owner.animation_data]


def moving_frames(rig: bpy.types.Object) -> tuple[float, float] | None:
    """The first and the last frame between which a carrier moves; None if none does."""
    scene = bpy.context.scene if bpy.context.scene in rig.users_scene else next(iter(rig.users_scene), None)
    shown = np.arange(scene.frame_start, scene.frame_end + 1.0) if scene else np.zeros(0)
    ends = [float(frame) for owner in animated(rig) for frame in _ends(owner, shown)]
    return (min(ends), max(ends)) if ends and min(ends) < max(ends) else None


def _ends(owner: Any, shown: Floats) -> Iterator[float]:
    """Yields the first and last frames of the owner's motion. A modifier or a driver lasts for the scene's frames."""
    for strip, _ in actions.playing_strips(owner):
        yield from (strip.frame_start, strip.frame_end)
    if any(driver.data_path.startswith(_MOVING) and not driver.mute for driver in owner.animation_data.drivers):
        yield from (*shown[:1], *shown[-1:])
    active = actions.track_of(owner.animation_data)
    for curve in active.curves if active else ():
        if curve.mute or not curve.data_path.startswith(_MOVING):
            continue
        keys = actions.key_points(curve)
        if len(keys) and np.ptp(keys[:, 1]):
            yield from keys[[0, -1], 0]
        if curve.extrapolation != "CONSTANT" or any(not modifier.mute for modifier in curve.modifiers):
            values = np.array([curve.evaluate(frame) for frame in shown])
            if curve.data_path == PATH_TIME and stops_at_ends(owner):
                values = np.clip(values, 0, owner.path_duration)
            if len(moves := np.flatnonzero(np.diff(values))):
                yield from (shown[moves[0]], shown[moves[-1] + 1])


def stops_at_ends(path: Any) -> bool:
    """Whether what follows a path's curve data by its time waits at the ends. Otherwise it goes straight on."""
    return bool(path.use_path_clamp and not is_closed(path))


def is_closed(path: Any) -> bool:
    """Whether a path's curve data leads back into its start."""
    return bool(len(path.splines) and path.splines[0].use_cyclic_u)
