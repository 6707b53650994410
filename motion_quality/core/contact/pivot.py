"""The point that a creature's foot stands on. A paw, a hoof or a claw has no heel to infer."""

from __future__ import annotations

import numpy as np

from ..body.model import Leg
from ..math import quaternion
from ..math.arrays import Floats, Mask, flat, length
from ..motion.motion import Motion
from .tolerances import IN_PLACE_SHARE

STANCE_PERCENTILE = 35  # of the foot's heights: it stands there, even in a gallop
HEIGHT_COST = 0.5  # cm/s for each cm of height: of points that are about as still, the lowest touches


def find_pivot(motion: Motion, leg: Leg) -> tuple[int, Floats]:
    """Returns a bone and a (3,) point in its frame: the one that is seen to be stillest while the foot is low."""
    chain = leg.limb.chain[leg.limb.chain.index(leg.foot) :]
    # Each joint is given in the frame of the bone above it, which rolls about it.
    points = [(chain[-1], motion.tips[chain[-1]])]
    for bone, child in zip(chain[-2::-1], chain[:0:-1], strict=True):
        offsets = motion.positions[:, child] - motion.positions[:, bone]
        points.append((bone, np.median(quaternion.unrotate(motion.rotations[:, bone], offsets), axis=0)))
    if leg.has_ankle:
        points.append((leg.foot, np.zeros(3)))
        reach = length(points[0][1])
        if reach > leg.limb.length * motion.body.scale / 2:  # an importer's guess of the last bone's length
            del points[0]
    paths = np.stack([motion.place(bone, local) for bone, local in points], axis=1)
    level = np.median(paths[..., 2], axis=1)
    is_low = level <= np.percentile(level, STANCE_PERCENTILE)
    speeds = length(_over_the_ground(motion, motion.velocity(paths), is_low))
    return points[int(np.argmin(np.median(speeds + HEIGHT_COST * paths[is_low, :, 2], axis=0)))]


def _over_the_ground(motion: Motion, velocities: Floats, is_low: Mask) -> Floats:
    """Returns the low samples of (N, points, 3) velocities, less the ground's if the body stays in place."""
    usual = flat(np.median(velocities[is_low], axis=(0, 1)))
    travel = length(flat(motion.center[-1] - motion.center[0])) * motion.rate / len(motion)
    return velocities[is_low] - (usual if travel < IN_PLACE_SHARE * length(usual) else 0)
