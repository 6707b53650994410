"""The ways in which pipelines round rotations."""

import numpy as np

from motion_quality.core.math import euler


def cut(values):
    return (values.astype(np.float32).view(np.uint32) & np.uint32(0xFFFF0000)).view(np.float32).astype(float)


def tenths(turns):
    angles = euler.from_quaternion(turns.reshape(-1, 4), (2, 0, 1), np.zeros((turns.size // 4, 3)))
    return euler.to_quaternion(np.radians(np.degrees(angles).round(1)), (2, 0, 1)).reshape(turns.shape)


ROUNDINGS = {
    "three decimals": lambda q: q.round(3),
    "half floats": lambda q: q.astype(np.float16).astype(float),
    "a mantissa of 7 bits": cut,
    "tenths of a degree": tenths,
}
