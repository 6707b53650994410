"""Turns a change of world poses into changes of each bone's own channels, whatever its axes and scale."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from . import quaternion
from .arrays import Floats, length

Poses = tuple[Floats, Floats]  # (N, B, 3) heads and (N, B, 4) rotations, or a move as shift and turn

UNCHANGED = 2e-6  # radians, and leg lengths; the rounding of a float32 channel
UNSHIFTED_LEGS = 2e-4  # less comes of a joint that lies a hair off its parent's axis


def own_changes(parents: Sequence[int], before: Poses, after: Poses) -> Poses:
    """Returns each bone's change of world pose, without the part that it inherits from its parent."""
    turns = quaternion.multiply(after[1], quaternion.inverse(before[1]))
    shifts = after[0] - quaternion.rotate(turns, before[0])
    is_root = (np.array(parents) < 0)[:, None]
    back = np.where(is_root, quaternion.IDENTITY, quaternion.inverse(turns[:, parents]))
    return quaternion.rotate(back, shifts - np.where(is_root, 0, shifts[:, parents])), quaternion.multiply(back, turns)


def changed(changes: Poses, heads: Floats, reach: float) -> dict[int, tuple[bool, bool]]:
    """Tells for each bone that moves whether it turns, and whether its head shifts. `reach` is a leg's length."""
    turns = 2 * length(changes[1][..., 1:]).max(axis=0) > UNCHANGED
    shifts = length(quaternion.rotate(changes[1], heads) + changes[0] - heads).max(axis=0) > UNSHIFTED_LEGS * reach
    return {int(bone): (bool(turns[bone]), bool(shifts[bone])) for bone in np.flatnonzero(turns | shifts)}


def matrices(shifts: Floats, turns: Floats, scales: Floats | None = None) -> Floats:
    """Builds (..., 4, 4) matrices that scale, then rotate, then translate."""
    result = np.zeros((*turns.shape[:-1], 4, 4))
    result[..., :3, :3] = quaternion.to_matrix(turns) * (1 if scales is None else scales[..., None, :])
    result[..., :3, 3], result[..., 3, 3] = shifts, 1
    return result


def poses_of(matrices: Floats) -> Poses:
    """Returns the positions and rotations of (..., 4, 4) matrices, ignoring their scale."""
    return matrices[..., :3, 3], quaternion.from_matrix(matrices[..., :3, :3])


def seen_in(frames: Floats, moves: Floats, places: Floats) -> Poses:
    """Converts (N, 4, 4) world moves to the shift and turn of channels that have these frames and current values."""
    local = np.linalg.pinv(frames) @ moves @ frames
    shifts = np.einsum("nij,nj->ni", local[:, :3, :3], places) + local[:, :3, 3] - places
    turns = quaternion.from_matrix(local[:, :3, :3])
    return shifts, turns * np.where(turns[:, :1] < 0, -1, 1)
