"""Makes a clip from plain arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..math import kinematics, quaternion
from ..math.arrays import TINY, Floats, length, unit
from .clip import Clip, Skeleton
from .curves import invalid
from .curves.model import Curves, Fault
from .errors import InputError


def from_arrays(
    parents: Sequence[int],
    rate: float,
    offsets: ArrayLike | None,
    rotations: ArrayLike | None,
    positions: ArrayLike | None,
    names: Sequence[str] | None,
) -> Clip:
    """See `api.check_arrays`."""
    count = len(parents)
    order = _parents_first(parents)
    tree = kinematics.reindexed([int(parent) for parent in parents], order)
    names = [f"bone{bone}" for bone in range(count)] if names is None else [str(name) for name in names]
    if len(names) != count or len(set(names)) != count:
        raise InputError(f"'names' must hold {count} different names, one for each parent")
    if not 0 < rate < math.inf:
        raise InputError(f"The rate must be a number above zero, not {rate}")
    rest_offsets = None if offsets is None else _shaped("offsets", offsets, (count, 3))[order]
    if rest_offsets is not None and not np.isfinite(rest_offsets).all():
        raise InputError("The offsets hold a value that is not finite")
    ordered = tuple(names[bone] for bone in order)

    if rotations is not None:
        if rest_offsets is None:
            raise InputError("'rotations' need the rest 'offsets' too")
        turns = _shaped("rotations", rotations, (None, count, 4))[:, order]
        if (length(turns) < TINY).all():
            raise InputError("'rotations' holds only quaternions of length zero")
        faults = _bridged("rotation_quaternion", turns, ordered, rate)
        local = np.tile(rest_offsets, (len(turns), 1, 1))
        if positions is not None:
            local[:, 0] = _shaped("positions, which beside rotations are the root's,", positions, (len(turns), 3))
            faults += _bridged("location", local[:, :1], ordered, rate)
        heads, world = kinematics.forward(tree, local, unit(turns))
    elif positions is not None:
        heads = _shaped("positions", positions, (None, count, 3))[:, order]
        faults = _bridged("location", heads, ordered, rate)
        world = kinematics.rotations_from_positions(tree, heads)
    else:
        raise InputError("Give 'rotations', 'positions' or both")

    rest = heads[0]
    if rest_offsets is not None:
        rest = kinematics.forward(tree, rest_offsets[None], np.tile(quaternion.IDENTITY, (1, count, 1)))[0][0]
    skeleton = Skeleton(ordered, tree, rest, np.zeros((count, 3)), (True,) * count, shows_twist=rotations is not None)
    frames = np.arange(1.0, len(heads) + 1)
    return Clip("arrays", "arrays", skeleton, float(rate), frames, heads, world, "Y", faults=tuple(faults))


def _bridged(channel: str, values: Floats, names: Sequence[str], rate: float) -> list[Fault]:
    """Interpolates in place across the invalid rows of (N, B, width) values."""
    faults, resting = [], np.zeros(values.shape[2]) if channel == "location" else np.eye(values.shape[2])[0]
    for bone, name in enumerate(names[: values.shape[1]]):
        curves = Curves(channel, np.arange(1.0, len(values) + 1), values[:, bone], rate)
        if found := invalid.find(name, curves):
            faults += found
            values[:, bone] = invalid.bridged(curves, resting)
    return faults


def _parents_first(parents: Sequence[int]) -> list[int]:
    if not all(parent == int(parent) and -1 <= parent < len(parents) for parent in parents):
        raise InputError("Each of 'parents' must be a bone's index, or -1 for a root")
    order = kinematics.parents_first([int(parent) for parent in parents])
    if not order or len(order) < len(parents):
        raise InputError("'parents' must be a tree: it has a cycle or no root")
    return order


def _shaped(name: str, values: ArrayLike, shape: tuple[int | None, ...]) -> Floats:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} are not an array of numbers") from error
    fits = array.ndim == len(shape) and all(want in (None, size) for want, size in zip(shape, array.shape, strict=True))
    if not fits or not array.size:
        wanted = ", ".join("frames" if size is None else str(size) for size in shape)
        raise InputError(f"The {name} must have the shape ({wanted}), not {array.shape}")
    if not np.isfinite(array).any():
        raise InputError(f"The {name} hold only values that are not finite")
    return array
