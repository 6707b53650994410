"""Keeps what was sound in the world sound while a fix changes a bone's own motion.

A solver that gets one bone wrong often turns the next ones to make up for it, so that the hand or the head stays
right. Mending only that bone would leave their counter-turn behind as a new jolt.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ..math import quaternion, signals
from ..math.arrays import TINY, Floats, dot, length
from ..math.rigid import Poses
from .pose import Pose

AROUND_S = 0.15  # Gaussian sigma over which a bone is taken to make up for the same share of a fault
CHANCE_SHARES = (0.15, 0.35)  # a bone's own motion matches this much of a change by chance
LEAST_TURN_RAD = 0.002  # a change that is smoother than this, as a second difference, jolts nothing


def release(pose: Pose, mended: Collection[int]) -> None:
    """Turns the bones under the mended ones back by the share of the change that they had been making up for."""
    subject, rows = pose.subject, pose.window
    body, parents, sigma = subject.body, subject.effective_parents, AROUND_S * subject.motion.rate
    main = {bone for main_bone in body.main_bones for bone in body.tree.lineage(main_bone)}
    world: dict[int, Poses] = {}
    for bone in body.tree.members if len(pose) > 3 else ():
        if bone not in main or not (bone in mended or parents[bone] in world):
            continue
        if parents[bone] not in world:
            world[bone] = pose.world(bone)
            continue
        (origin, frame), (position, rotation) = world[parents[bone]], pose.local(bone)
        old, new = subject.motion.rotations[rows, bone], quaternion.multiply(frame, rotation)
        left = _accelerations(new)
        added = left - _accelerations(old)
        if length(added).max() > LEAST_TURN_RAD:
            matched, total = signals.smooth(np.stack([dot(left, added), dot(added, added)], axis=1), sigma).T
            share = np.clip(matched / np.maximum(total, TINY), 0, 1)
            share = signals.smooth(share * signals.ease(share, *CHANCE_SHARES), sigma / 2)
            if share.max() > CHANCE_SHARES[0]:
                new = quaternion.mixed(new, old, np.clip(share, 0, 1)[:, None])
                pose.set_local(bone, position, quaternion.multiply(quaternion.inverse(frame), new))
        world[bone] = origin + quaternion.rotate(frame, position), new


def _accelerations(rotations: Floats) -> Floats:
    """Returns the (n, 3) change of the turn between samples, about the world's axes; zero at the ends."""
    turns = quaternion.to_rotation_vector(quaternion.multiply(rotations[1:], quaternion.inverse(rotations[:-1])))
    return np.pad(np.diff(turns, axis=0), ((1, 1), (0, 0)))
