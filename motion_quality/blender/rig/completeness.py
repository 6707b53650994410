"""Tells whether a rig's pose lacks something that its file asks for, so that keys fitted to it would be wrong."""

from __future__ import annotations

from collections.abc import Iterable

import bpy

from ..animation import actions, sources
from ..sampling.stage import Stage
from .dependencies import Dependencies


def why_incomplete(stage: Stage, bones: Iterable[str], frame: float) -> str | None:
    """Names a blocked driver, a missing linked object or a simulation that would move these bones."""
    rig, owners = stage.rig, sources.upstream(stage.rig)
    for owner in owners:
        if owner.is_missing and isinstance(owner, bpy.types.Object):
            return f"The pose depends on '{owner.name}', which is missing from its library; relink it first"
        if (body := getattr(owner, "rigid_body", None)) and body.type == "ACTIVE" and not body.kinematic:
            return f"The pose depends on the rigid body '{owner.name}'; bake its simulation to keyframes first"
    scripted = [owner for owner in owners if any(map(sources.runs_python, sources.drivers(owner)))]
    if not scripted:
        return None
    stage.evaluated(frame)  # Blender marks a driver as invalid only once it has tried it
    moving = Dependencies(rig, ()).upstream(bones)
    for owner in scripted if bpy.app.autoexec_fail else ():
        for curve in sources.drivers(stage.current(owner)):
            target = actions.bone_channel(curve) if owner == rig else None
            is_blocked = sources.runs_python(curve) and not curve.mute and not curve.driver.is_valid
            if is_blocked and (target is None or target[0] in moving):
                return (
                    f"Blender blocked the Python driver of {curve.data_path}, so this is not the true pose; "
                    "if you trust the file, allow its scripts, or use --run-scripts"
                )
    return None
