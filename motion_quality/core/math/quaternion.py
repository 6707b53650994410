"""Unit quaternions in wxyz order. Every function broadcasts over leading axes."""

from __future__ import annotations

import numpy as np

from .arrays import TINY, Floats, by_bone, components, cross, dot, length, stacked, unit

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
FEW_VALUES = 800  # with fewer, numpy's calls cost more than their arithmetic, so one product of matrices is quicker


@by_bone
def multiply(first: Floats, second: Floats) -> Floats:
    """The rotation that applies `second`, then `first`."""
    if first.size + second.size < FEW_VALUES:
        return (_table(first, _PRODUCTS, 4) @ second[..., None])[..., 0]
    return _multiply(first, second)


def _multiply(first: Floats, second: Floats) -> Floats:
    aw, ax, ay, az = (first[..., part] for part in range(4))
    bw, bx, by, bz = (second[..., part] for part in range(4))
    return stacked(
        [
            aw * bw - ax * bx - ay * by - az * bz,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
        ]
    )


@by_bone
def relative(parents: Floats, rotations: Floats) -> Floats:
    """The rotations as seen from their parents: the inverse of `parents` times `rotations`."""
    aw, ax, ay, az = (parents[..., part] for part in range(4))
    bw, bx, by, bz = (rotations[..., part] for part in range(4))
    return stacked(
        [
            aw * bw + ax * bx + ay * by + az * bz,
            aw * bx - ax * bw - ay * bz + az * by,
            aw * by + ax * bz - ay * bw - az * bx,
            aw * bz - ax * by + ay * bx - az * bw,
        ]
    )


def inverse(rotations: Floats) -> Floats:
    return rotations * np.array([1.0, -1.0, -1.0, -1.0])


@by_bone
def rotate(rotations: Floats, vectors: Floats) -> Floats:
    if rotations.size + vectors.size < FEW_VALUES:
        squares = (rotations[..., :, None] * rotations[..., None, :]).reshape(*rotations.shape[:-1], 16)
        return vectors + (_table(squares, _TURNS, 3) @ vectors[..., None])[..., 0]
    w, x, y, z = (rotations[..., part] for part in range(4))
    a, b, c = (vectors[..., part] for part in range(3))
    u, v, t = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return stacked([a + w * u + (y * t - z * v), b + w * v + (z * u - x * t), c + w * t + (x * v - y * u)])


@by_bone
def unrotate(rotations: Floats, vectors: Floats) -> Floats:
    return rotate(inverse(rotations), vectors)


def _table(values: Floats, table: Floats, size: int) -> Floats:
    """The (..., size, size) matrices that depend linearly on the values, as the table says."""
    return (values @ table).reshape(*values.shape[:-1], size, size)


_PRODUCTS = _multiply(np.eye(4)[:, None], np.eye(4)).swapaxes(1, 2).reshape(4, 16)
# A rotation adds 2 w (u x v) + 2 u x (u x v) to a vector v, which is linear in the products of its components.
_CROSSING = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2)
_FACTORS = np.array([np.eye(3), *_CROSSING])
_TURNS = 2 * np.concatenate([np.zeros((4, 1, 3, 3)), _FACTORS[:, None] @ _CROSSING], axis=1).reshape(16, 9)


def from_rotation_vector(vectors: Floats) -> Floats:
    """From axis times angle, in radians."""
    angle = length(vectors)
    share = np.sin(angle / 2) / np.maximum(angle, TINY)
    return stacked([np.cos(angle / 2), *(vectors[..., axis] * share for axis in range(3))])


def turned_about(rotations: Floats, axis: int, angles: Floats) -> Floats:
    """Rotates each quaternion by its angle in radians about its own X, Y or Z axis."""
    cosine, sine = np.cos(angles / 2), np.sin(angles / 2)
    w, parts = rotations[..., 0], [rotations[..., 1 + (axis + step) % 3] for step in range(3)]
    turned = [parts[0] * cosine + w * sine, parts[1] * cosine + parts[2] * sine, parts[2] * cosine - parts[1] * sine]
    return stacked([w * cosine - parts[0] * sine, *(turned[(each - axis) % 3] for each in range(3))])


@by_bone
def to_rotation_vector(rotations: Floats) -> Floats:
    """Axis times angle, the short way round."""
    sine, cosine = length(rotations[..., 1:]), rotations[..., 0]
    angle = 2 * np.arctan2(sine, np.abs(cosine)) * np.where(cosine < 0, -1.0, 1.0)
    return rotations[..., 1:] * (angle / np.maximum(sine, TINY))[..., None]


def steps(rotations: Floats) -> Floats:
    """(N, ..., 4) to (N - 1, ..., 3): each turn to the next sample, about the turning body's own axes."""
    return to_rotation_vector(relative(rotations[:-1], rotations[1:]))


def between(start: Floats, end: Floats) -> Floats:
    """The smallest rotation that turns one direction into the other; none if either is zero."""
    start, end = unit(start), unit(end)
    halfway = stacked([1 + dot(start, end), *components(cross(start, end))])
    if not (halfway[..., 0] < TINY).any():
        return unit(halfway)
    # Opposite directions leave the axis open: any perpendicular one serves.
    start = np.broadcast_to(start, halfway[..., 1:].shape)
    perpendicular = np.cross(start, np.eye(3)[np.argmin(np.abs(start), axis=-1)])
    half_turn = np.concatenate([np.zeros_like(halfway[..., :1]), perpendicular], axis=-1)
    return unit(np.where(halfway[..., :1] < TINY, half_turn, halfway))


def from_matrix(matrices: Floats) -> Floats:
    """From (..., 3, 3) matrices whose columns are the axes. Scale and mirroring are dropped."""
    return from_axes(matrices[..., :, 0], matrices[..., :, 1])


def from_axes(x: Floats, y: Floats) -> Floats:
    """Builds rotations from their X and Y axes. Y is kept exactly, and X is made perpendicular to it."""
    x, y = unit(x), unit(y)
    z = unit(cross(x, y))
    x = cross(y, z)
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = map(components, (x, y, z))
    # Each row is the quaternion times one of its own components; the largest is the most precise.
    squares = [1 + xx + yy + zz, 1 + xx - yy - zz, 1 - xx + yy - zz, 1 - xx - yy + zz]
    rows = [
        [squares[0], yz - zy, zx - xz, xy - yx],
        [yz - zy, squares[1], xy + yx, zx + xz],
        [zx - xz, xy + yx, squares[2], yz + zy],
        [xy - yx, zx + xz, yz + zy, squares[3]],
    ]
    is_second, is_fourth = squares[1] > squares[0], squares[3] > squares[2]
    is_later = np.maximum(squares[2], squares[3]) > np.maximum(squares[0], squares[1])
    return unit(
        stacked([np.where(is_later, np.where(is_fourth, d, c), np.where(is_second, b, a)) for a, b, c, d in rows])
    )


def to_matrix(rotations: Floats) -> Floats:
    """(..., 3, 3) with the axes as columns."""
    w, x, y, z = components(rotations)
    rows = [
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ]
    return (2 * np.array(rows)).transpose(*range(2, w.ndim + 2), 0, 1)


def continuous(rotations: Floats) -> Floats:
    """Chooses the signs of (N, 4) quaternions so that none flips against the one before."""
    signs = np.cumprod(np.where(dot(rotations[1:], rotations[:-1]) < 0, -1.0, 1.0))
    return rotations * np.concatenate([[1.0], signs])[:, None]


def mixed(start: Floats, end: Floats, share: Floats) -> Floats:
    """Interpolates the short way from one rotation to the other, by a (..., 1) share."""
    return multiply(start, from_rotation_vector(share * to_rotation_vector(multiply(inverse(start), end))))


def angle_between(first: Floats, second: Floats) -> Floats:
    """The angle between two rotations in radians, the short way round."""
    return length(to_rotation_vector(relative(first, second)))


def twist(rotations: Floats, axis: Floats) -> Floats:
    """The radians by which each rotation turns about the unit axis, before it swings that axis."""
    return (2 * np.arctan2(dot(rotations[..., 1:], axis), rotations[..., 0]) + np.pi) % (2 * np.pi) - np.pi


def swing_angle(rotations: Floats, axis: Floats) -> Floats:
    """The radians by which each rotation swings the unit axis."""
    return 2 * np.arccos(np.minimum(np.hypot(dot(rotations[..., 1:], axis), rotations[..., 0]), 1))


def swing_twist(rotations: Floats, axis: Floats) -> tuple[Floats, Floats]:
    """The rotation as a twist about the unit axis, then a swing of it: a (..., 3) rotation vector, and radians."""
    return to_rotation_vector(between(axis, rotate(rotations, axis))), twist(rotations, axis)


def usual(rotations: Floats) -> Floats:
    """The (4,) approximate median of (N, 4) rotations."""
    mean = np.linalg.eigh(rotations.T @ rotations)[1][:, -1]
    return multiply(mean, from_rotation_vector(np.median(to_rotation_vector(multiply(inverse(mean), rotations)), 0)))
