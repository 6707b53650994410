"""The center of mass, from the shares that de Leva (1996) gives for a man's segments."""

from __future__ import annotations

import numpy as np

from ..body.model import Body
from ..math import quaternion
from ..math.arrays import TINY, Floats, length, unit

HEAD_SHARE, TRUNK_SHARE = 0.069, 0.435
# Of the upper segment, the lower one, and the hand or foot: its share, and how far along it its center lies.
LEG = ((0.142, 0.41), (0.043, 0.45), (0.014, 0.0))
ARM = ((0.027, 0.58), (0.016, 0.46), (0.006, 0.0))
HEAD_RISE_CM = 8.0  # from the head's joint to its middle


def center_of_mass(body: Body, positions: Floats, rotations: Floats, tips: Floats) -> Floats:
    """Returns the (N, 3) center of mass of poses in the space of `Motion`."""
    at, parts = positions, []
    for limb in body.limbs:
        joints = [at[:, limb.root], at[:, limb.chain[limb.middle]], at[:, limb.end_bone]]
        if limb.end == len(limb.chain):
            joints[2] = joints[2] + quaternion.rotate(rotations[:, limb.end_bone], tips[limb.end_bone])
        for (share, along), start, end in zip(
            ARM if limb in body.arms else LEG, joints, [*joints[1:], joints[2]], strict=True
        ):
            parts.append((share, start + along * (end - start)))
    hips = at[:, [leg.limb.root for leg in body.legs[:2]] or [body.spine[0]]].mean(axis=1)
    front = [limb.root for limb in body.limbs[2:4]] or [body.spine[-1]]
    chest = body.tree.fork(front[0], front[-1])
    inner = [bone for bone in body.spine[1:] if bone in body.tree.lineage(chest)]
    line = np.stack([hips, *(at[:, bone] for bone in inner), at[:, front].mean(axis=1)], axis=1)
    weights = length(np.diff(line, axis=1)).mean(axis=0) + TINY
    along_spine = np.average((line[:, 1:] + line[:, :-1]) / 2, axis=1, weights=weights)
    # The flesh lies between a bent spine and its chord.
    parts.append((TRUNK_SHARE, (along_spine + (line[:, 0] + line[:, -1]) / 2) / 2))
    head, neck = at[:, body.spine[-1]], at[:, body.spine[max(len(body.spine) - 3, 0)]]
    parts.append((HEAD_SHARE, head + HEAD_RISE_CM * unit(head - neck)))
    return np.average([place for _, place in parts], axis=0, weights=[share for share, _ in parts])
