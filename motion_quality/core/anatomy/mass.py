"""The center of mass, from the shares that de Leva (1996) gives for a man's segments."""

from __future__ import annotations

import numpy as np

from ..math.arrays import TINY, Floats, length, unit
from ..subject import Subject

HEAD_SHARE, TRUNK_SHARE = 0.069, 0.435
# Of the upper segment, the lower one, and the hand or foot: its share, and how far along it its center lies.
LEG = ((0.142, 0.41), (0.043, 0.45), (0.014, 0.0))
ARM = ((0.027, 0.58), (0.016, 0.46), (0.006, 0.0))
HEAD_RISE_CM = 8.0  # from the head's joint to its middle


def center(subject: Subject) -> Floats:
    """(N, 3) closer to the truth than `Motion.center`, which only tells falling from standing."""
    body, motion = subject.body, subject.motion
    at, parts = motion.positions, []
    for limb in body.limbs:
        joints = [at[:, limb.root], at[:, limb.chain[limb.middle]], at[:, limb.end_bone]]
        if limb.end == len(limb.chain):
            joints[2] = motion.place(limb.end_bone, motion.tips[limb.end_bone])
        for (share, along), start, end in zip(
            ARM if limb in body.arms else LEG, joints, [*joints[1:], joints[2]], strict=True
        ):
            parts.append((share, start + along * (end - start)))
    hips = at[:, [leg.limb.root for leg in body.legs[:2]]].mean(axis=1)
    front = [limb.root for limb in body.limbs[2:4]] or [body.spine[-1]]
    chest = body.tree.fork(front[0], front[-1])
    inner = [bone for bone in body.spine[1:] if bone in body.tree.lineage(chest)]
    line = np.stack([hips, *(at[:, bone] for bone in inner), at[:, front].mean(axis=1)], axis=1)
    weights = length(np.diff(line, axis=1)).mean(axis=0) + TINY
    along_spine = np.average((line[:, 1:] + line[:, :-1]) / 2, axis=1, weights=weights)
    # The flesh lies between a bent spine and its chord.
    parts.append((TRUNK_SHARE, (along_spine + (line[:, 0] + line[:, -1]) / 2) / 2))
    parts.append((HEAD_SHARE, head_middle(subject, at)))
    return np.average([place for _, place in parts], axis=0, weights=[share for share, _ in parts])


def head_middle(subject: Subject, positions: Floats) -> Floats:
    spine = subject.body.spine
    return positions[:, spine[-1]] + HEAD_RISE_CM * unit(
        positions[:, spine[-1]] - positions[:, spine[max(len(spine) - 3, 0)]]
    )
