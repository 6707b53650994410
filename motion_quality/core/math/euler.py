"""Euler angles. An order lists the axes (0 to 2) as their rotations are applied, as Blender's "XYZ" does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from . import quaternion
from .arrays import Floats

GIMBAL_COSINE = 1e-7  # of the middle angle; below it, only the sum of the outer two is defined
LONGEST_FLIP = 48  # rows; a glitch lasts less at 120 Hz, and a later flip back is another event
FLIP_RAD = np.pi / 2  # no joint turns this far between two samples


def to_quaternion(angles: Floats, order: Sequence[int]) -> Floats:
    """Converts (N, 3) radians about X, Y and Z to (N, 4) quaternions."""
    result: Floats = np.broadcast_to(quaternion.IDENTITY, (len(angles), 4))
    for axis in reversed(order):
        result = quaternion.turned_about(result, axis, angles[:, axis].astype(float, copy=False))
    return result


def from_quaternion(rotations: Floats, order: Sequence[int], near: Floats) -> Floats:
    """Returns (N, 3) radians: of all the angles that give each rotation, those nearest to `near`."""
    i, j, k = order
    sign = 1.0 if (j - i) % 3 == 1 else -1.0
    m = quaternion.to_matrix(rotations)
    cosine = np.hypot(m[:, i, i], m[:, j, i])
    first = np.where(cosine < GIMBAL_COSINE, near[:, i], np.arctan2(sign * m[:, k, j], m[:, k, k]))
    # The last angle follows from the first, so that the pair is right however uncertain each is.
    axis = m[:, :, j] * np.cos(first)[:, None] - sign * m[:, :, k] * np.sin(first)[:, None]
    angles = np.empty((len(m), 3))
    angles[:, i], angles[:, j] = first, np.arctan2(-sign * m[:, k, i], cosine)
    angles[:, k] = np.arctan2(-sign * axis[:, i], axis[:, j])
    mirrored = np.pi + angles * np.where(np.arange(3) == j, -1, 1)
    options = [(each - near + np.pi) % (2 * np.pi) - np.pi for each in (angles, mirrored)]
    is_first = np.abs(options[0]).sum(axis=1) <= np.abs(options[1]).sum(axis=1)
    return near + np.where(is_first[:, None], *options)


def following(rotations: Floats, order: Sequence[int], old: Floats) -> Floats:
    """Returns angles near the old ones, without following a flip that the old ones make and undo at a spike."""
    near = from_quaternion(rotations, order, old)
    is_flip = np.abs(np.diff(near, axis=0)).max(axis=1, initial=0) >= FLIP_RAD
    if not is_flip.any():
        return near
    straight, result = unrolled(near, order), near.copy()
    starts, at = np.append(0, np.flatnonzero(is_flip) + 1), 0  # of the stretches between the flips
    while at < len(starts) - 2:
        onward = _continued(straight, near[starts[at]], int(starts[at]), order)
        later = starts[at + 1 :][starts[at + 1 :] <= starts[at + 1] + LONGEST_FLIP]
        rejoined = np.flatnonzero(np.abs(onward[later] - near[later]).max(axis=1) < 1e-6)
        resumed = at + 1 + (int(rejoined[0]) if len(rejoined) else 0)
        if len(rejoined):
            result[starts[at] : starts[resumed]] = onward[starts[at] : starts[resumed]]
        at = resumed
    return result


def _continued(straight: Floats, angles: Floats, row: int, order: Sequence[int]) -> Floats:
    """The (N, 3) curves without flips, rewritten so that they pass through these equivalent angles on this row."""
    options = straight, np.pi + straight * np.where(np.arange(3) == order[1], -1, 1)
    shifted = [each + 2 * np.pi * np.round((angles - each[row]) / (2 * np.pi)) for each in options]
    return min(shifted, key=lambda each: float(np.abs(each[row] - angles).sum()))


def unrolled(angles: Floats, order: Sequence[int]) -> Floats:
    """Returns (N, 3) angles for the same rotations, with each row as near as possible to the one before."""
    mirror, result = np.where(np.arange(3) == order[1], -1, 1), np.unwrap(angles, axis=0)
    for row in np.flatnonzero(np.abs(np.diff(result, axis=0)).max(axis=1, initial=0) > FLIP_RAD) + 1:
        other = np.unwrap(np.concatenate([result[[row - 1]], np.pi + result[row:] * mirror]), axis=0)
        if np.abs(other[1] - other[0]).sum() < np.abs(result[row] - result[row - 1]).sum():
            result[row:] = other[1:]
    return result
