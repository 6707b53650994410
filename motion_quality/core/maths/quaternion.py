"""Unit quaternions in wxyz order. Every function broadcasts over leading axes."""

from __future__ import annotations

import numpy as np

from .arrays import TINY, Floats, cross, dot, length, unit

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])


def multiply(first: Floats, second: Floats) -> Floats:
    """The rotation that applies `second`, then `first`."""
    aw, ax, ay, az = (first[..., part] for part in range(4))
    bw, bx, by, bz = (second[..., part] for part in range(4))
    return np.stack(
        [
            aw * bw - ax * bx - ay * by - az * bz,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
        ],
        axis=-1,
    )


def inverse(rotations: Floats) -> Floats:
    return rotations * np.array([1.0, -1.0, -1.0, -1.0])


def rotate(rotations: Floats, vectors: Floats) -> Floats:
    twice = 2 * cross(rotations[..., 1:], vectors)
    return vectors + rotations[..., :1] * twice + cross(rotations[..., 1:], twice)


def unrotate(rotations: Floats, vectors: Floats) -> Floats:
    return rotate(inverse(rotations), vectors)


def from_rotation_vector(vectors: Floats) -> Floats:
    """From axis times angle, in radians."""
    half = length(vectors)[..., None] / 2
    return np.concatenate([np.cos(half), unit(vectors) * np.sin(half)], axis=-1)


def to_rotation_vector(rotations: Floats) -> Floats:
    """Axis times angle, the short way round."""
    sine, cosine = length(rotations[..., 1:]), rotations[..., 0]
    angle = 2 * np.arctan2(sine, np.abs(cosine)) * np.where(cosine < 0, -1.0, 1.0)
    return rotations[..., 1:] * (angle / np.maximum(sine, TINY))[..., None]


def steps(rotations: Floats) -> Floats:
    """(N, ..., 4) to (N - 1, ..., 3): each turn to the next sample, about the turning body's own axes."""
    return to_rotation_vector(multiply(inverse(rotations[:-1]), rotations[1:]))


def between(start: Floats, end: Floats) -> Floats:
    """The smallest rotation that turns one direction into the other; none if either is zero."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    halfway = np.concatenate([1 + dot(start, end)[..., None], np.cross(start, end)], axis=-1)
    # Opposite directions leave the axis open: any perpendicular one serves.
    perpendicular = np.cross(start, np.eye(3)[np.argmin(np.abs(start), axis=-1)])
    half_turn = np.concatenate([np.zeros_like(halfway[..., :1]), perpendicular], axis=-1)
    return unit(np.where(halfway[..., :1] < TINY, half_turn, halfway))


def from_matrix(matrices: Floats) -> Floats:
    """From (..., 3, 3) matrices whose columns are the axes. Scale and mirroring are dropped."""
    x, y = unit(matrices[..., :, 0]), unit(matrices[..., :, 1])
    z = unit(np.cross(x, y))
    x = np.cross(y, z)
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = (np.moveaxis(axis, -1, 0) for axis in (x, y, z))
    # Each row is the quaternion times one of its own components; the largest is the most precise.
    rows = np.array(
        [
            [1 + xx + yy + zz, yz - zy, zx - xz, xy - yx],
            [yz - zy, 1 + xx - yy - zz, xy + yx, zx + xz],
            [zx - xz, xy + yx, 1 - xx + yy - zz, yz + zy],
            [xy - yx, zx + xz, yz + zy, 1 - xx - yy + zz],
        ]
    )
    best = np.argmax(np.einsum("ii...->i...", rows), axis=0)
    return unit(np.moveaxis(np.take_along_axis(rows, best[None, None], axis=0)[0], 0, -1))


def to_matrix(rotations: Floats) -> Floats:
    """(..., 3, 3) with the axes as columns."""
    return np.swapaxes(rotate(rotations[..., None, :], np.eye(3)), -1, -2)


def continuous(rotations: Floats) -> Floats:
    """(N, 4) with each sign chosen to lie on the side of the one before."""
    signs = np.cumprod(np.where(dot(rotations[1:], rotations[:-1]) < 0, -1.0, 1.0))
    return rotations * np.concatenate([[1.0], signs])[:, None]


def mixed(start: Floats, end: Floats, share: Floats) -> Floats:
    """The given (..., 1) share of the short way from one rotation to the other."""
    return multiply(start, from_rotation_vector(share * to_rotation_vector(multiply(inverse(start), end))))


def angle_between(first: Floats, second: Floats) -> Floats:
    """In radians, the short way round."""
    return length(to_rotation_vector(multiply(inverse(first), second)))


def swing_twist(rotations: Floats, axis: Floats) -> tuple[Floats, Floats]:
    """The rotation as a twist about the unit axis, then a swing of it: a (..., 3) rotation vector, and radians."""
    twist = 2 * np.arctan2(dot(rotations[..., 1:], axis), rotations[..., 0])
    return to_rotation_vector(between(axis, rotate(rotations, axis))), (twist + np.pi) % (2 * np.pi) - np.pi


def usual(rotations: Floats) -> Floats:
    """(4,) of (N, 4): about their median."""
    mean = np.linalg.eigh(rotations.T @ rotations)[1][:, -1]
    return multiply(mean, from_rotation_vector(np.median(to_rotation_vector(multiply(inverse(mean), rotations)), 0)))
