"""The rest pose, where it shows how the character stands. A run or a jump alone does not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.clip import Clip
from ..math import quaternion
from ..math.arrays import UP, Floats, Ints, of_bones
from .motion import Motion

BATCH_SAMPLES = 2048  # of skin placed at once; bounds the memory


@dataclass(frozen=True, eq=False)
class RestPose:
    pose: Motion  # one sample
    origin: float  # the height of the armature object in that pose


def find_rest_pose(clip: Clip, motion: Motion) -> RestPose | None:
    if clip.scenery is None or not motion.body.rest_stands:
        return None
    origin = motion.from_clip_points(clip.scenery.origin.matrices[0, :3, 3])
    return RestPose(posed_at_rest(clip, motion), float(origin[2]))


def posed_at_rest(clip: Clip, motion: Motion) -> Motion:
    turns = clip.skeleton.rest_rotations
    turns = np.tile(quaternion.IDENTITY, (len(clip.skeleton.names), 1)) if turns is None else turns
    return motion.posed(clip.skeleton.rest[None], turns[None])


@dataclass(frozen=True, eq=False)
class SkinPoints:
    """The skin's points, Z up and in body-scaled cm."""

    motion: Motion
    rest: Floats  # (P, 3)
    bones: Ints  # (P, influences)
    weights: Floats
    local: Floats  # (P, influences, 3) in each of those bones' frames

    @classmethod
    def of(cls, clip: Clip, motion: Motion) -> SkinPoints | None:
        if not (skin := clip.scenery and clip.scenery.skin):
            return None
        pose, rest = posed_at_rest(clip, motion), motion.from_clip_points(skin.rest)
        local = quaternion.unrotate(pose.rotations[0, skin.bones], rest[:, None] - pose.positions[0, skin.bones])
        return cls(motion, rest, skin.bones, skin.weights, local * skin.scales[skin.bones, None])

    @cached_property
    def owners(self) -> Ints:
        return self.bones[:, 0]

    def restated(self, sample: int) -> tuple[RestPose, SkinPoints]:
        """Returns one pose of the clip and the skin in it, to stand in for a rest pose that does not stand."""
        pose = self.motion.part(np.array([sample]))
        placed = pose.positions[0, self.bones] + quaternion.rotate(pose.rotations[0, self.bones], self.local)
        return RestPose(pose, -np.inf), replace(self, rest=(placed * self.weights[..., None]).sum(axis=1))

    def lowest(self, groups: Sequence[Ints], is_placed: bool) -> Floats:
        """(N, groups, 3) the lowest of each group of points. Unless `is_placed`, only its height is worked out."""
        motion, result = self.motion, np.zeros((len(self.motion), len(groups), 3), order="F")
        # The points of one group follow only a few bones, so each is a small product of matrices.
        followed = [np.flatnonzero(self._blend[points].any(axis=(0, 2))) for points in groups]
        used = np.unique(np.concatenate(followed))
        for start in range(0, len(motion), BATCH_SAMPLES):
            rows = slice(start, start + BATCH_SAMPLES)
            places, turns = motion.positions[rows], motion.rotations[rows]
            rises = np.empty((places.shape[1], 4, len(places)))  # each bone's row of its matrix that gives heights
            rises[used, :3] = quaternion.unrotate(of_bones(turns, used.tolist()), UP).transpose(1, 2, 0)
            rises[used, 3] = places[:, used, 2].T
            for at, (points, bones) in enumerate(zip(groups, followed, strict=True)):
                blend = self._blend[points[:, None], bones].reshape(len(points), -1)
                heights = blend @ rises[bones].reshape(-1, len(places))
                if not is_placed:
                    result[rows, at, 2] = heights.min(axis=0)
                    continue
                lowest = points[heights.argmin(axis=0)]
                cells = np.arange(len(places))[:, None], self.bones[lowest]
                placed = places[cells] + quaternion.rotate(turns[cells], self.local[lowest])
                result[rows, at] = (placed * self.weights[lowest, :, None]).sum(axis=1)
        return result

    @cached_property
    def _blend(self) -> Floats:
        """(P, B, 4) each point's weights on the columns of each bone's matrix."""
        blend = np.zeros((len(self.rest), self.motion.positions.shape[1], 4))
        for bones, weights, local in zip(self.bones.T, self.weights.T, self.local.swapaxes(0, 1), strict=True):
            blend[np.arange(len(blend)), bones] += np.column_stack([local * weights[:, None], weights])
        return blend
