"""Poses of a bone tree. Parents come before their children; a root's parent is -1."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from . import quaternion
from .arrays import Floats, length, unit

# Sine of the least angle between two child offsets that fixes their parent's twist.
MIN_SPREAD_SINE = 0.2
COINCIDENT_SHARE = 0.01  # of the longest bone; the direction of a shorter one is lost in rounding


def children_of(parents: Sequence[int]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for bone, parent in enumerate(parents):
        if parent >= 0:
            children[parent].append(bone)
    return children


def parents_first(parents: Sequence[int]) -> list[int]:
    """Orders the bones under each root depth first. Unlike elsewhere, a child may be given before its parent."""
    children = children_of(parents)
    pending = [bone for bone, parent in enumerate(parents) if parent < 0][::-1]
    order = []
    while pending:
        order.append(pending.pop())
        pending += children[order[-1]][::-1]
    return order


def reindexed(parents: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
    """Returns the parents of the bones in `order`, as indices into `order`."""
    place = {bone: at for at, bone in enumerate(order)}
    return tuple(place.get(parents[bone], -1) for bone in order)


def lineage(parents: Sequence[int], bone: int) -> list[int]:
    """The bone, then its ancestors up to the root."""
    line = []
    while bone >= 0:
        line.append(bone)
        bone = parents[bone]
    return line


def forward(
    parents: Sequence[int], offsets: Floats, rotations: Floats, in_place: bool = False
) -> tuple[Floats, Floats]:
    """World positions and rotations from (N, B, 3) offsets and (N, B, 4) rotations in the parent's frame."""
    positions, world = (each if in_place else np.array(each, float, order="F") for each in (offsets, rotations))
    for bone, parent in enumerate(parents):
        if parent >= 0:
            positions[:, bone] = positions[:, parent] + quaternion.rotate(world[:, parent], offsets[:, bone])
            world[:, bone] = quaternion.multiply(world[:, parent], rotations[:, bone])
    return positions, world


def _joints_beyond(parents: Sequence[int], positions: Floats) -> list[list[int]]:
    """Each bone's children. One that starts at its parent's head shows no direction, and gives way to its own."""
    sizes = length(positions - positions[:, list(parents)]).mean(axis=0)
    beyond: list[list[int]] = [[] for _ in parents]
    for bone, parent in reversed(list(enumerate(parents))):
        if parent >= 0:
            beyond[parent][:0] = [bone] if sizes[bone] > COINCIDENT_SHARE * sizes[1:].max() else beyond[bone]
    return beyond


def rotations_from_positions(parents: Sequence[int], positions: Floats) -> Floats:
    """(N, B, 4) world rotations that aim each bone at its children. Unseen twist follows the parent."""
    world = np.tile(quaternion.IDENTITY, (*positions.shape[:2], 1))
    for bone, children in enumerate(_joints_beyond(parents, positions)):
        if parents[bone] >= 0:
            world[:, bone] = world[:, parents[bone]]
        if not children:
            continue
        offsets = positions[:, children] - positions[:, [bone]]
        aim = offsets[:, np.argmax(length(offsets).mean(axis=0))]
        spread = length(np.cross(unit(aim)[:, None], unit(offsets))).min(axis=0)
        if spread.max() > MIN_SPREAD_SINE:
            side = offsets[:, np.argmax(spread)]
            world[:, bone] = quaternion.from_matrix(np.stack([side, aim, np.cross(side, aim)], axis=-1))
        else:
            local = quaternion.unrotate(world[:, bone], aim)
            swing = quaternion.between(unit(local).mean(axis=0), local)
            world[:, bone] = quaternion.multiply(world[:, bone], swing)
    return world
