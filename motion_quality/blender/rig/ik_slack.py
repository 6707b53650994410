"""IK targets that lie beyond a limb's reach. The limb does not answer a nudge of one until it is brought in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import bpy
import numpy as np

from ...core.math import signals
from ...core.math.arrays import Floats, Mask, length
from .dependencies import ik_chains
from .goal_error import GoalError
from .snapshot import Snapshot

SLACK_CM = 0.3  # a target that is nearer to its limb's end counts as reached
STRAIGHT_SHARE = 0.995  # of a chain's length; a more bent one that misses its target is not following it
MOVED_CM = 0.2  # a target comes in fully where the fix moves its limb's end this far


def taken_up(rig: bpy.types.Object, names: Sequence[str], error: GoalError, now: Snapshot) -> GoalError | None:
    """Returns goals that move each unreachable target to its limb's wanted end, and the hips to their wanted place.

    Returns None if the fix moves no limb that falls short of its target.
    """
    positions, targets, hips = now.poses[0].copy(), [], error.goals.body[0]
    moved = [bone for bone in error.bones if bone in error.goals.bones]
    for target, end, is_straight in _chains(rig, names, now) if moved else ():
        apart = length(now.poses[0][:, moved] - end[:, None]) * error.scale
        nearest = int(np.argmin(apart.min(axis=0)))
        goal = error.poses[0][:, moved[nearest]]
        is_following = apart[:, nearest] < SLACK_CM
        is_short = is_following & is_straight & (length(end - positions[:, target]) * error.scale > SLACK_CM)
        # A fix may keep the foot and move the hips instead, which changes the reach just the same.
        moves = length(error.poses[0][:, moved] - now.poses[0][:, moved]).max(axis=1) * error.scale
        weight = np.where(is_following, signals.ease(moves, 0, MOVED_CM), 0)
        if weight[is_short].any():
            positions[:, target] += weight[:, None] * (goal - positions[:, target])
            targets.append(target)
    if not targets:
        return None
    rotations = now.poses[1].copy()
    positions[:, hips], rotations[:, hips] = (part[:, hips] for part in error.poses)
    return replace(error, poses=(positions, rotations), bones=[*targets, hips], weights=np.ones(len(targets) + 1))


def _chains(rig: bpy.types.Object, names: Sequence[str], now: Snapshot) -> Iterator[tuple[int, Floats, Mask]]:
    """For each IK chain with a target on this rig: that bone, the chain's (n, 3) end, and where it is straight."""
    for constraint, links in ik_chains(rig):
        if len(links) > 1 and constraint.target == rig and constraint.subtarget in names:  # one bone only aims
            tail = now.matrices[:, names.index(links[0].name), :3] @ [0, links[0].bone.length, 0, 1]
            joints = np.stack([tail, *(now.poses[0][:, names.index(link.name)] for link in links)], axis=1)
            full = length(np.diff(joints, axis=1)).sum(axis=1)
            yield names.index(constraint.subtarget), tail, length(tail - joints[:, -1]) > STRAIGHT_SHARE * full
