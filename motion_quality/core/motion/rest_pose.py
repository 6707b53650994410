"""The rest pose, where it shows how the character stands. A run or a jump alone does not."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..data.clip import Clip
from ..math import quaternion
from ..math.arrays import Floats, Ints
from .motion import Motion

BATCH_SAMPLES = 2048  # of skin placed at once; bounds the memory


@dataclass(frozen=True, eq=False)
class RestPose:
    pose: Motion  # one sample
    origin: float  # the height of the armature object in that pose


def find_rest_pose(clip: Clip, motion: Motion) -> RestPose | None:
    if clip.scenery is None or not motion.body.rest_stands:
        return None
    origin, _ = motion.from_clip_space(clip.scenery.origin.matrices[0, :3, 3], quaternion.IDENTITY)
    return RestPose(posed_at_rest(clip, motion), float(origin[2]))


def posed_at_rest(clip: Clip, motion: Motion) -> Motion:
    assert clip.skeleton.rest_rotations is not None
    positions, rotations = motion.from_clip_space(clip.skeleton.rest[None], clip.skeleton.rest_rotations[None])
    return replace(motion, positions=positions, rotations=rotations)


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
        pose, (rest, _) = posed_at_rest(clip, motion), motion.from_clip_space(skin.rest, quaternion.IDENTITY)
        local = quaternion.unrotate(pose.rotations[0, skin.bones], rest[:, None] - pose.positions[0, skin.bones])
        return cls(motion, rest, skin.bones, skin.weights, local * skin.scales[skin.bones, None])

    @cached_property
    def owners(self) -> Ints:
        return self.bones[:, 0]

    def restated(self, sample: int) -> tuple[RestPose, SkinPoints]:
        """Returns one pose of the clip and the skin in it, to stand in for a rest pose that does not stand."""
        pose = replace(
            self.motion, positions=self.motion.positions[[sample]], rotations=self.motion.rotations[[sample]]
        )
        placed = pose.positions[0, self.bones] + quaternion.rotate(pose.rotations[0, self.bones], self.local)
        return RestPose(pose, -np.inf), replace(self, rest=(placed * self.weights[..., None]).sum(axis=1))

    def lowest(self, groups: list[Ints], is_placed: bool) -> Floats:
        """(N, groups, 3) the lowest of each group of points. Unless `is_placed`, only its height is worked out."""
        chosen, motion = np.concatenate(groups), self.motion
        used, places = np.unique(self.bones[chosen], return_inverse=True)
        blend = np.zeros((len(used), 4, len(chosen)))
        weighted = (
            np.concatenate([self.local[chosen], np.ones((*self.bones[chosen].shape, 1))], 2)
            * self.weights[chosen, :, None]
        )
        for bones, shares in zip(places.reshape(len(chosen), -1).T, np.swapaxes(weighted, 0, 1), strict=True):
            blend[bones, :, np.arange(len(chosen))] += shares
        blend, ends = blend.reshape(-1, len(chosen)), np.cumsum([0, *map(len, groups)])
        result = np.zeros((len(motion), len(groups), 3))
        for start in range(0, len(motion), BATCH_SAMPLES):
            rows = slice(start, start + BATCH_SAMPLES)
            for axis in (2, 1, 0) if is_placed else (2,):
                along = quaternion.unrotate(motion.rotations[rows][:, used], np.eye(3)[axis])
                values = (
                    np.concatenate([along, motion.positions[rows][:, used, axis, None]], 2).reshape(len(along), -1)
                    @ blend
                )
                if axis == 2:
                    picks = np.stack([a + values[:, a:b].argmin(axis=1) for a, b in pairwise(ends)], axis=1)
                result[rows, :, axis] = np.take_along_axis(values, picks, axis=1)
        return result
