"""The path that an armature follows, and the values that say how far along it the armature is."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.data.scenery import Pacing
from ...core.math.arrays import Floats
from ..sampling.stage import staged_alone
from . import actions, carriers
from .actions import Track
from .carriers import PATH_TIME


@dataclass(frozen=True)
class Following:
    follower: Any  # the armature, or an object above it
    path: Any
    constraint: Any  # None for a child of the path

    @property
    def is_fixed(self) -> bool:
        """Whether the constraint's own factor places the follower, and not the path's time."""
        return bool(self.constraint and self.constraint.use_fixed_location)

    @property
    def length(self) -> float:
        return float(self.path.data.splines[0].calc_length() * self.path.matrix_world.median_scale)

    @property
    def own_time(self) -> Track | None:
        """The track that keys the path's time, if changing its keys would retime this follower and nothing else."""
        data, users = self.path.data, (obj for obj in bpy.data.objects if _followed_data(obj) == self.path.data)
        if (
            self.is_fixed
            or not data.animation_data
            or len(data.animation_data.drivers)
            or list(users) != [self.follower]
        ):
            return None
        track = actions.track_of(data.animation_data)
        curve = track and not actions.playing_strips(data) and track.has_keys and track.curve_collection.find(PATH_TIME)
        return track if curve and len(curve.keyframe_points) and not len(curve.modifiers) else None

    def timing(self, scene: bpy.types.Scene, frames: Floats) -> tuple[Floats, Floats]:
        """(N,) the path's time, and the constraint's offset or factor."""
        rows = []
        with staged_alone(scene, self.follower, self.path) as stage:
            for frame in frames:
                follower: Any = stage.evaluated(frame)
                path: Any = stage.current(self.path)
                constraint = follower.constraints[self.constraint.name] if self.constraint else None
                offset = 0 if constraint is None else constraint.offset_factor if self.is_fixed else constraint.offset
                rows.append((path.data.eval_time, offset))
        times, offsets = np.array(rows, float).T
        return times, offsets

    def shares(self, times: Floats, offsets: Floats) -> Floats:
        """How far along the path these values place the follower, from 0 to 1 within it."""
        return offsets if self.is_fixed else (times - offsets) / self.path.data.path_duration


def of(rig: bpy.types.Object) -> Following | None:
    """The nearest path that the rig, or a parent of it, follows."""
    follower: Any = rig
    while follower and not (found := _own(follower)):
        follower = follower.parent
    return found if follower else None


def _own(follower: Any) -> Following | None:
    paths = [
        (constraint.target, constraint)
        for constraint in follower.constraints
        if constraint.type == "FOLLOW_PATH" and constraint.enabled and constraint.target
    ]
    if (
        (parent := follower.parent)
        and parent.type == "CURVE"
        and parent.data.use_path
        and follower.parent_type == "OBJECT"
    ):
        paths.append((parent, None))
    return next((Following(follower, path, constraint) for path, constraint in paths if len(path.data.splines)), None)


def _followed_data(follower: bpy.types.Object) -> Any:
    return found.path.data if (found := _own(follower)) and not found.is_fixed else None


def pacing(scene: bpy.types.Scene, rig: bpy.types.Object, frames: Floats) -> Pacing | None:
    """None unless the rig moves along a path whose timing a fix can change."""
    if not (found := of(rig)) or not (found.constraint or found.own_time):
        return None
    first, last = found.shares(*found.timing(scene, frames[[0, -1]]))
    if first == last:
        return None
    start = min(max(first, 0), 1)
    left = math.inf if carriers.is_closed(found.path.data) else 1 - start if last > first else start
    return Pacing(room=float(left * found.length))
