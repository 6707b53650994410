"""A stretch of the evaluated rig: its poses, and the channel values behind them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.math.arrays import Floats, length
from ...core.math.rigid import Poses, poses_of
from ..sampling.stage import Stage, world_matrices
from .channels import WIDTHS, Channel


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The evaluated matrices and channel values on some frames, with bones in the order of the clip's skeleton."""

    frames: Floats
    matrices: Floats  # (n, B, 4, 4) in the world
    properties: dict[str, Floats]  # (n, B, width)

    @cached_property
    def poses(self) -> Poses:
        return poses_of(self.matrices)

    def values(self, channel: Channel) -> Floats:
        return self.properties[channel.property][:, channel.bone]

    def unit_length(self, bone: int) -> float:
        """The length in the world of one unit of the bone's location."""
        scales = length(self.matrices[:, bone, :3, 1]) / np.maximum(np.abs(self.properties["scale"][:, bone, 1]), 1e-6)
        return float(np.median(scales)) or 1.0


def take(stage: Stage, frames: Floats, order: Sequence[int]) -> Snapshot:
    """Evaluates the rig on these frames. `order` gives each bone's place in `pose.bones`."""
    matrices = []
    flat = {name: np.empty((len(frames), len(order) * width), np.float32) for name, width in WIDTHS.items()}
    for row, frame in enumerate(frames):
        rig = stage.evaluated(frame)
        assert rig.pose
        matrices.append(world_matrices(rig))
        for name, values in flat.items():
            rig.pose.bones.foreach_get(name, values[row])
    properties = {
        name: values.reshape(len(frames), len(order), -1)[:, order].astype(float) for name, values in flat.items()
    }
    return Snapshot(frames, np.array(matrices)[:, order], properties)


def joined(parts: Sequence[Snapshot]) -> Snapshot:
    properties = {name: np.concatenate([part.properties[name] for part in parts]) for name in WIDTHS}
    frames, matrices = (np.concatenate([getattr(part, name) for part in parts]) for name in ("frames", "matrices"))
    return Snapshot(frames, matrices, properties)
