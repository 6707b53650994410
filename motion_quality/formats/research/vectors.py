"""The feature vectors of HumanML3D and KIT-ML, in which a row describes one frame as seen from the root."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.math import quaternion, signals
from ...core.math.arrays import Floats, Mask, dot
from . import skeletons
from .skeletons import Joints

_GROUND = np.array([1.0, 0.0, 1.0])
_AXES = dict(zip("XYZxyz", (*np.eye(3), *-np.eye(3)), strict=True))


@dataclass(frozen=True)
class Features:
    """Columns: the root's turn, its step along X and Z, and its height; then for the other joints three of place and
    six of rotation; three of velocity for every joint; and four foot contacts."""

    joints: Joints
    axes: str  # from which each bone's rotation is measured; a small letter is a negative axis
    chain_starts: tuple[int, ...]  # joints whose rotation is relative to the root's heading
    feet: tuple[int, ...]  # in the order of the contact columns
    still: float  # a foot whose squared step is less has contact

    @property
    def width(self) -> int:
        return 12 * len(self.joints.names) - 1


HUMAN_ML = Features(skeletons.BODY, "XxYyyYyyYZZYXxZyyyyyy", (1, 2, 3, 13, 14), (7, 10, 8, 11), 0.002)
KIT_ML = Features(skeletons.KIT, "YYYYXyyxyyXyyZZxyyZZ", (1, 5, 8, 11, 16), (19, 20, 14, 15), 0.05)
BY_WIDTH = {features.width: features for features in (HUMAN_ML, KIT_ML)}


def _root(rows: Floats) -> tuple[Floats, Floats]:
    """The (N, 4) rotations from the world into the root's heading, and its (N, 3) steps as seen from there."""
    at, is_valid = np.arange(len(rows)), np.isfinite(rows[:, :3]).all(axis=1)
    root = signals.interpolated(at, at[is_valid], rows[is_valid, :3]) if is_valid.any() else rows[:, :3]
    before = np.concatenate([np.zeros((1, 3)), root[:-1]])
    headings = quaternion.turned_about(quaternion.IDENTITY, 1, 2 * np.cumsum(before[:, 0]))
    return headings, before[:, [1, 0, 2]] * _GROUND


def decoded(features: Features, rows: Floats) -> Floats:
    """(N, J, 3) joints. A frame whose root has a value that is not finite has none."""
    count, (headings, steps) = len(features.joints.names), _root(rows)
    seen = np.concatenate([rows[:, 3:4] * (1 - _GROUND), rows[:, 4 : 3 * count + 1]], axis=1).reshape(-1, count, 3)
    joints = quaternion.unrotate(headings[:, None], seen)
    joints += np.cumsum(quaternion.unrotate(headings, steps), axis=0)[:, None]
    joints[~np.isfinite(rows[:, :3]).all(axis=1)] = np.nan
    return joints


def encoded(features: Features, rows: Floats, joints: Floats, is_moved: Mask) -> tuple[Floats, Mask]:
    """Encodes new joints with the old heading, from the origin. Returns the rows, and a mask of the changed ones."""
    count, (headings, _) = len(features.joints.names), _root(rows)
    steps = np.diff(joints, axis=0)
    steps = np.concatenate([steps, steps[-1:]])  # the frame after the last is not stored
    turns = np.diff(np.unwrap(2 * np.arctan2(headings[:, 2], headings[:, 0]))) / 2
    travel = quaternion.rotate(np.concatenate([headings[1:], headings[-1:]]), steps[:, 0])
    seen = quaternion.rotate(headings[:, None], joints - (joints[:, 0] * _GROUND)[:, None])

    parents = list(features.joints.parents[1:])
    aims = quaternion.between(np.array([_AXES[axis] for axis in features.axes]), joints[:, 1:] - joints[:, parents])
    frames = np.concatenate([headings[:, None], aims], axis=1)
    above = [0 if joint in features.chain_starts else parents[joint - 1] for joint in range(1, count)]
    matrices = quaternion.to_matrix(quaternion.multiply(quaternion.inverse(frames[:, above]), aims))

    feet = steps[:, list(features.feet)]
    parts = (
        np.append(turns, np.nan_to_num(rows[-1, 0])),
        travel[:, [0, 2]],
        joints[:, 0, 1],
        seen[:, 1:],
        matrices[..., :2].swapaxes(-1, -2),
        quaternion.rotate(headings[:, None], steps),
        dot(feet, feet) < features.still,
    )
    changes = is_moved | np.append(is_moved[1:], False)
    return np.concatenate([part.reshape(len(rows), -1) for part in parts], axis=1), changes
