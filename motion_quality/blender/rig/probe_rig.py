"""A copy of the rig without its animation, on which single channels can be tried."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import bpy
import numpy as np

from ...core.math.arrays import Floats
from ...core.math.rigid import Poses, poses_of
from ..animation import actions
from ..sampling import stage, trimming
from ..sampling.stage import Stage
from .channels import WIDTHS, Channel


class ProbeRig:
    def __init__(self, source: Stage, copy: Stage, tracks: Iterable[actions.Track], order: Sequence[int]) -> None:
        self._source, self._own, self._order = source, copy, order
        curves = [curve for track in tracks for curve in track.curves]
        # Switches, influences and the object's own transform.
        self._paths = {
            curve.data_path for curve in curves if (actions.bone_channel(curve) or ("", ""))[1] not in WIDTHS
        }
        self._frame = 0.0

    def settings_at(self, frame: float) -> dict[str, Any]:
        """The animated values that are no bone's transform."""
        return self._settings(self._source.evaluated(frame)) if self._paths else {}

    def _settings(self, rig: bpy.types.Object) -> dict[str, Any]:
        settings = {}
        for path in self._paths:
            with suppress(ValueError):  # a curve of something that is gone
                value = rig.path_resolve(path)
                if isinstance(value, str) and (found := actions.property_at(rig, path))[2]:
                    value = found[0][found[1]]  # a custom property with a menu reads as a name, but takes a number
                settings[path] = value if isinstance(value, int | float | str) else tuple(value)
        return settings

    def pose_at(self, frame: float, settings: Mapping[str, Any] | None = None) -> Poses:
        """Poses the copy as the rig is on this frame, but for these settings, and returns that pose as one row."""
        played, rig = self._source.evaluated(frame), self._own.rig
        assert played.pose and rig.pose
        for name, width in WIDTHS.items():
            values = np.empty(width * len(self._order), np.float32)
            played.pose.bones.foreach_get(name, values)
            rig.pose.bones.foreach_set(name, values)
        for path, value in {**self._settings(played), **(settings or {})}.items():
            actions.set_value(rig, path, value)
        self._frame = frame
        return self.tried({})

    def values(self, channel: Channel) -> Floats:
        return np.array([self._own.rig.path_resolve(channel.path())], dtype=float)

    def tried(self, values: Mapping[Channel, Floats]) -> Poses:
        """The pose that these values give. The values are put back afterwards."""
        rig = self._own.rig
        assert rig.pose
        before = {channel: self.values(channel) for channel in values}
        for channel, row in values.items():
            setattr(rig.pose.bones[channel.name], channel.property, row[0])
        rig.update_tag()
        matrices = stage.world_matrices(self._own.evaluated(self._frame))[None, self._order]
        for channel, row in before.items():
            setattr(rig.pose.bones[channel.name], channel.property, row[0])
        return poses_of(matrices)


@contextmanager
def of(source: Stage, tracks: Iterable[actions.Track], order: Sequence[int], trims: bool = False) -> Iterator[ProbeRig]:
    """With `trims`, the copy takes longer to set up, and half as long for each try."""
    copy = source.rig.copy()
    try:
        if data := copy.animation_data:
            data.use_tweak_mode = data.use_nla = False
            data.action = None
        staging = trimming.staged if trims and trimming.is_possible(copy) else stage.staged
        with staging(source.scene, copy) as staged:
            yield ProbeRig(source, staged, tracks, order)
    finally:
        bpy.data.objects.remove(copy)
