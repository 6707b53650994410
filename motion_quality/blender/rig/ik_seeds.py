"""IK chains without a pole. They start from their bones' own rotations, so those decide where a knee points.

Started from a straight rest pose, such a knee can swing sideways by a right angle for a centimeter of its target.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.data.clip import Skeleton
from ...core.math import quaternion, spans
from ...core.math.arrays import Floats, length
from . import channels
from .channels import Channel
from .dependencies import ik_chains
from .goal_error import GoalError
from .snapshot import Snapshot

ASTRAY_CM = 4.0  # a knee further from where a fix wants it has swung out, and is not just placed the rig's own way


def changes(rig: Any, skeleton: Skeleton, error: GoalError, start: Snapshot, now: Snapshot) -> dict[Channel, Floats]:
    """Returns rotations, as changes from `start`, that steer each chain whose knee has swung out to the goals."""
    assert skeleton.rest_rotations is not None
    rest, wanted, result = skeleton.rest_rotations, error.poses[1], {}
    is_inside = spans.to_mask([error.inner], len(now.frames))[:, None]
    misses = length(now.poses[0] - error.poses[0]).max(axis=0) * error.scale
    for chain in (chain for constraint, chain in ik_chains(rig) if not constraint.pole_target):
        links = [skeleton.names.index(link.name) for link in chain]
        if not set(links) <= set(error.goals.body) or misses[links].max() < ASTRAY_CM:
            continue
        for at, bone in zip(links, chain, strict=True):
            if (parent := skeleton.parents[at]) >= 0 and not any(bone.lock_rotation):
                above = quaternion.multiply(wanted[:, parent], quaternion.inverse(rest[parent]))
                local = quaternion.multiply(quaternion.inverse(quaternion.multiply(above, rest[at])), wanted[:, at])
                values = start.values(channel := channels.rotation_of(at, bone))
                turns = quaternion.multiply(local, quaternion.inverse(channel.rotations(values)))
                result[channel] = (channel.turned(values, turns * np.sign(turns[:, :1])) - values) * is_inside
    return result
