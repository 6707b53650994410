"""What a cure needs of the scene, and the controls that it keys: bones of the rig, or other objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.math import rigid
from ...core.math.arrays import Floats, Mask, length
from ...core.posing.pose import LEVER_CM, OwnKeys
from ..animation import actions, layers
from ..animation.layers import Layer
from ..keys.keys import places
from ..keys.outside import TOLERANCE_CM
from ..keys.stack_writer import Correction
from ..rig import channels
from ..rig.channels import Channel
from ..rig.dependencies import Dependencies
from ..rig.probe_rig import ProbeRig
from ..sampling import items
from ..sampling.stage import Stage


@dataclass(frozen=True)
class Control:
    owner: bpy.types.Object
    bone: str | None = None

    def holder(self, owner: Any) -> Any:
        """Returns what has the channels, in the owner or in an evaluated copy of it."""
        return owner.pose.bones[self.bone] if self.bone else owner

    @property
    def location(self) -> Channel:
        if self.bone:
            return channels.location_of(0, self.holder(self.owner))
        return Channel(0, self.owner.name, "location", locks=tuple(self.owner.lock_location))

    @property
    def rotation(self) -> Channel:
        return channels.rotation_of(0, self.holder(self.owner))

    @property
    def scale(self) -> Channel:
        """Its size, which changes along all axes alike and so has one that is free."""
        is_locked = any(self.holder(self.owner).lock_scale)
        return Channel(0, self.bone or self.owner.name, "scale", locks=(True, is_locked, True))

    def path(self, channel: Channel) -> str:
        return channel.path() if self.bone else channel.property


@dataclass(frozen=True, eq=False)
class Played:
    """A control on n frames."""

    control: Control
    worlds: Floats  # (n, 4, 4)
    bases: Floats  # (n, 4, 4) of its own channels
    values: dict[str, Floats]  # (n, width) by property

    @classmethod
    def of(cls, control: Control, owner: Any) -> Played:
        """Reads one frame from the evaluated owner."""
        holder = control.holder(owner)
        names = "location", control.rotation.property, "scale"
        values = {name: np.array([getattr(holder, name)], float) for name in names}
        return cls(control, items.frame_of(owner, control.bone)[None], np.array([holder.matrix_basis], float), values)

    @classmethod
    def joined(cls, rows: list[Played]) -> Played:
        values = {name: np.concatenate([row.values[name] for row in rows]) for name in rows[0].values}
        worlds, bases = np.concatenate([row.worlds for row in rows]), np.concatenate([row.bases for row in rows])
        return cls(rows[0].control, worlds, bases, values)

    @property
    def spaces(self) -> Floats:
        return self.worlds @ np.linalg.pinv(self.bases)

    def moved(self, moves: Floats) -> tuple[Floats, Floats]:
        """Returns the location and the rotation values that make (n, 4, 4) moves in the world. Locks are kept."""
        control, old = self.control, self.values["location"]
        location, rotation = control.location, control.rotation
        shift, turn = rigid.seen_in(self.spaces, moves, old)
        if control.bone and not (bone := control.holder(control.owner).bone).use_local_location:
            shift = shift @ np.array(bone.matrix).T
        angles = self.values[rotation.property]
        is_locked = rotation.locks if rotation.order else all(rotation.locks)
        return np.where(location.locks, old, old + shift), np.where(is_locked, angles, rotation.turned(angles, turn))


@dataclass(frozen=True, eq=False)
class Bench:
    scene: bpy.types.Scene
    rig: bpy.types.Object
    stage: Stage
    stack: list[Layer]
    clip: Clip
    order: list[int]  # each bone's place in `pose.bones`
    scale: float  # body-scaled cm per unit
    dependencies: Dependencies
    probe: Callable[[], ProbeRig]
    stage_of: Callable[[bpy.types.Object], Stage]
    writer: Callable[[bpy.types.Object, Correction], None]

    def evaluated(self, owner: bpy.types.Object, row: float) -> Any:
        """Returns the evaluated rig or object on a sample, or between two."""
        frame = np.interp(row, np.arange(len(self.clip.frames)), self.clip.frames)
        return self.stage_of(owner).evaluated(float(frame))

    def played(self, control: Control, rows: slice) -> Played:
        every = range(rows.start, rows.stop)
        return Played.joined([Played.of(control, self.evaluated(control.owner, row)) for row in every])

    def is_keyed(self, control: Control) -> Mask:
        """Returns an (N,) mask of the samples on which the control's location or rotation has a key."""
        stack = self.stack if control.owner == self.rig else layers.of(control.owner, None, self.clip.frames)
        paths = control.path(control.location), control.path(control.rotation)
        is_keyed = np.zeros(len(self.clip.frames), bool)
        for layer in (layer for layer in stack if not layer.track.is_fix_layer):
            for curve in (curve for curve in layer.track.curves if curve.data_path in paths):
                keys = actions.key_points(curve)[:, 0].astype(float)
                is_keyed |= layer.plays_keys & (places(layers.own_times(curve, layer)[0], keys) >= 0)
        return is_keyed

    def write(self, played: Played, channel: Channel, rows: slice, wanted: Floats, own_keys: OwnKeys | None) -> None:
        """Gives a channel that was `played` on these samples the wanted values."""
        values, unit_cm = played.values[channel.property], float(np.median(length(played.spaces[:, :3, 1])))
        levers = {"location": (unit_cm or 1.0) * self.scale, "rotation_quaternion": 2 * LEVER_CM}
        tolerance, path = TOLERANCE_CM / levers.get(channel.property, LEVER_CM), played.control.path(channel)
        self.writer(
            played.control.owner, Correction(path, channel.label(), rows, values, wanted - values, tolerance, own_keys)
        )
