"""Makes a clip from plain arrays, and arrays from a fixed clip."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..math import kinematics, quaternion
from ..math.arrays import TINY, Floats, Mask, dot, length, unit
from .clip import Clip, Skeleton
from .curves import invalid
from .curves.model import Curves, Fault
from .errors import InputError

JOINTS_NOTE = "There are only joint positions, so of the joints' limits only a knee that bends backwards is judged"
UNCHANGED = 1e-9  # radians, and shares of the skeleton's size; less is the rounding of a conversion


@dataclass(frozen=True, eq=False)
class Arrays:
    """A motion as plain arrays. The fields are the arguments of `check_arrays`."""

    parents: Sequence[int]
    _: KW_ONLY
    rate: float
    offsets: ArrayLike | None = None
    rotations: ArrayLike | None = None
    positions: ArrayLike | None = None
    names: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Changes:
    """A fixed clip in the form and the order of the arrays that it was made from, and where it differs from them."""

    positions: Floats  # (N, 3) of the root beside rotations, or else (N, B, 3)
    is_moved: Mask  # (N,) or (N, B)
    rotations: Floats | None  # (N, B, 4)
    is_turned: Mask  # (N, B)


def to_clip(arrays: Arrays) -> Clip:
    """A clip in which no fix shifts a bone that the arrays can only turn."""
    clip = from_arrays(arrays.parents, arrays.rate, arrays.offsets, arrays.rotations, arrays.positions, arrays.names)
    return rigid_below(clip, 1) if clip.skeleton.shows_twist else clip


def rigid_below(clip: Clip, first: int) -> Clip:
    """The clip with its bones from this one on fixed to their parents: 1 leaves only the root free, and 0 none."""
    return replace(clip, skeleton=replace(clip.skeleton, unshiftable=frozenset(range(first, len(clip.skeleton.names)))))


def from_arrays(
    parents: Sequence[int],
    rate: float,
    offsets: ArrayLike | None,
    rotations: ArrayLike | None,
    positions: ArrayLike | None,
    names: Sequence[str] | None,
) -> Clip:
    """See `api.check_arrays`."""
    count, order, tree = len(parents), order_of(parents), tree_of(parents)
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

    if rest_offsets is None:  # the first pose, with each bone's usual length, since generators let those vary
        links = _links(tree, heads)
        rest_offsets = np.where(
            np.array(tree)[:, None] < 0, links[0], unit(links[0]) * np.median(length(links), axis=0)[:, None]
        )
    rest = kinematics.forward(tree, rest_offsets[None], np.tile(quaternion.IDENTITY, (1, count, 1)))[0][0]
    skeleton = Skeleton(ordered, tree, rest, np.zeros((count, 3)), (True,) * count, shows_twist=rotations is not None)
    frames = np.arange(1.0, len(heads) + 1)
    notes = (JOINTS_NOTE,) if rotations is None else ()
    return Clip("arrays", "arrays", skeleton, float(rate), frames, heads, world, "Y", notes=notes, faults=tuple(faults))


def changes(parents: Sequence[int], original: Clip, fixed: Clip) -> Changes:
    """`parents` are those of the arrays. An invalid value that a fix has mended counts as changed."""
    is_moved = length(fixed.positions - original.positions) > UNCHANGED * np.ptp(original.skeleton.rest)
    turns = _own_rotations(fixed)
    is_turned = quaternion.angle_between(_own_rotations(original), turns) > UNCHANGED
    for fault in set(original.faults) - set(fixed.faults):
        bone = original.skeleton.names.index(fault.bone or "")
        (is_moved if fault.channel == "location" else is_turned)[original.span_of(fault), bone] = True
    back = np.argsort(order_of(parents))
    if original.skeleton.shows_twist:
        return Changes(np.array(fixed.positions[:, 0]), is_moved[:, 0], turns[:, back], is_turned[:, back])
    return Changes(fixed.positions[:, back], is_moved[:, back], None, is_turned[:, back])


def signed_like(rotations: Floats | None, old: ArrayLike | None) -> Floats:
    """The quaternions with the signs that bring them nearest to the old ones."""
    assert rotations is not None
    return rotations * np.where(dot(rotations, np.nan_to_num(np.asarray(old, float))) < 0, -1.0, 1.0)[..., None]


def _links(parents: Sequence[int], heads: Floats) -> Floats:
    """Each of the (..., B, 3) heads from its parent's."""
    return heads - np.where(np.array(parents)[:, None] < 0, 0, heads[..., list(parents), :])


def _own_rotations(clip: Clip) -> Floats:
    parents = list(clip.skeleton.parents)
    above = np.where(np.array(parents)[:, None] < 0, quaternion.IDENTITY, clip.rotations[:, parents])
    return quaternion.multiply(quaternion.inverse(above), clip.rotations)


def _bridged(channel: str, values: Floats, names: Sequence[str], rate: float) -> list[Fault]:
    """Interpolates in place across the invalid rows of (N, B, width) values."""
    faults, resting = [], np.zeros(values.shape[2]) if channel == "location" else np.eye(values.shape[2])[0]
    for bone, name in enumerate(names[: values.shape[1]]):
        curves = Curves(channel, np.arange(1.0, len(values) + 1), values[:, bone], rate)
        if found := invalid.find(name, curves):
            faults += found
            values[:, bone] = invalid.bridged(curves, resting)
    return faults


def indices(parents: Sequence[float]) -> list[int]:
    if not all(-1 <= parent < len(parents) and parent == int(parent) for parent in parents):
        raise InputError("Each of 'parents' must be a bone's index, or -1 for a root")
    return [int(parent) for parent in parents]


def tree_of(parents: Sequence[int]) -> tuple[int, ...]:
    """The parents in the clip's order."""
    return kinematics.reindexed(indices(parents), order_of(parents))


def order_of(parents: Sequence[int]) -> list[int]:
    """The bones in the clip's order, which puts parents first."""
    order = kinematics.parents_first(indices(parents))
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
