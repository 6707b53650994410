"""Each bone's own motion, as the centimeters that it moves the end of its chain.

Measured against its parent, a bone shows only its own faults, not those that it inherits.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..math import derived, quaternion
from ..math.arrays import Floats, batches, cross, length, median, of_bones, unit
from .motion import Motion

HELD_CM_S = 0.3  # slower than any live capture of a moving body, and faster than rounding
SHELL_CM = 6.0  # skin lies about this far from a limb's bone, so even a twist moves something
SHELL_REACH_SHARE = 0.5  # a finger is thinner: its skin lies within this share of its reach
MIN_SHELL_CM = 2.0
# What the arithmetic leaves on a bone that keeps its place on its parent: in cm, and in its numbers' smallest steps.
ROUNDING_CM, ROUNDING_STEPS = 1e-8, 16
FARTHEST_JOINTS = 3  # of a bone's descendants, these few show its motion best


@dataclass(frozen=True, eq=False)
class LocalMotion:
    motion: Motion
    bones: list[int]  # parents first
    paths: Floats  # (N, bones, 6) accumulated turn, then travel, both in cm
    levers: Floats  # (bones,) cm moved per radian
    shells: Floats  # (bones,)
    carried: list[list[int]]  # the far joints that each bone moves
    weights: Floats  # (bones, 3, 3) from a turn about the bone's own axes to cm

    def of(self, motion: Motion) -> LocalMotion:
        """Measures another motion of the same body with the same levers."""
        return replace(self, motion=motion, paths=_paths(motion, self.bones, self.weights))

    @cached_property
    def moves(self) -> Floats:
        """(N - 1, bones) cm from each sample to the next."""
        moves = np.empty((len(self.paths) - 1, len(self.bones)), derived.precision(self.paths), order="F")
        for part in batches(len(self.bones), len(self.paths)):
            moves[:, part] = length(np.diff(self.paths[:, part], axis=0))
        return moves

    @cached_property
    def sharpest(self) -> Floats:
        """(bones, 6) the greatest change from one step to the next, in cm. It rules most bones out at a glance."""
        sharpest = np.empty((len(self.bones), 6))
        for part in batches(len(self.bones), len(self.paths)):
            changes = np.diff(self.paths[:, part], 2, axis=0)
            sharpest[part] = np.abs(changes, out=changes).max(axis=0, initial=0)
        return sharpest

    def seen(self, channel: int, span: slice) -> Floats:
        """(samples, points, 3) world points on the bone's skin and at the far end of what it carries.

        A fault that the children cancel, as they do in solved capture, hardly moves these.
        """
        motion, bone = self.motion, self.bones[channel]
        bones = [bone] * 3 + self.carried[channel]
        local = np.concatenate([np.eye(3) * self.shells[channel], motion.tips[self.carried[channel]]])
        points = motion.positions[span][:, bones] + quaternion.rotate(motion.rotations[span][:, bones], local)
        # A carrier has no skin, and that of a bone whose twist is guessed turns as the guess does.
        return points[:, 3:] if bone in motion.body.tree.carriers or not motion.shows_twist else points


def find_local_motion(motion: Motion) -> LocalMotion:
    tree = motion.body.tree
    bones = list(motion.parents)
    below: dict[int, list[int]] = {bone: list(tree.members) for bone in tree.carriers}
    for member in tree.members:
        for bone in tree.lineage(member):
            below.setdefault(bone, []).append(member)
            if bone in tree.loose:
                break
    outside = bones[len(tree.carriers) + len(tree.members) :]
    for each in outside:
        for bone in set(motion.lineage(each)).intersection(outside):
            below.setdefault(bone, []).append(each)

    # One column for each pair of a bone and a joint that it carries.
    counts, joints = [len(below[bone]) for bone in bones], np.concatenate([below[bone] for bone in bones])
    owners, starts = np.repeat(np.arange(len(bones)), counts), np.cumsum(counts) - counts
    poses, heads = slice(None, None, max(len(motion) // 30, 1)), np.repeat(bones, counts)
    positions, rotations = motion.positions[poses], motion.rotations[poses]
    ends = positions + quaternion.rotate(rotations, motion.tips * [[not children] for children in tree.children])
    offsets = quaternion.unrotate(rotations[:, heads], ends[:, joints] - positions[:, heads])
    distances = median(length(offsets))
    order = np.lexsort((-distances, owners))
    carried = [joints[pairs[:FARTHEST_JOINTS]].tolist() for pairs in np.split(order, starts[1:])]
    reaches, axes = distances[order[starts]], unit(offsets[:, order[starts]].mean(axis=0))
    shells = np.clip(SHELL_REACH_SHARE * reaches, MIN_SHELL_CM, SHELL_CM)
    levers = np.maximum(reaches, shells)
    twist_levers = np.maximum(np.maximum.reduceat(median(length(cross(offsets, axes[owners]))), starts), shells)
    weights = np.eye(3) * levers[:, None, None] + np.einsum("bi,bj,b->bij", axes, axes, twist_levers - levers)
    return LocalMotion(motion, bones, _paths(motion, bones, weights), levers, shells, carried, weights)


def _paths(motion: Motion, bones: list[int], weights: Floats) -> Floats:
    paths = np.zeros((len(motion), len(bones), 6), order="F")
    for part in batches(len(bones), len(motion)):
        parents = np.array([motion.parents[bone] for bone in bones[part]])
        heads, above = of_bones(motion.positions, bones[part]), np.maximum(parents, 0).tolist()
        places = quaternion.unrotate(of_bones(motion.rotations, above), heads - of_bones(motion.positions, above))
        places[:, parents < 0] = heads[:, parents < 0]
        turns = weights[part] @ of_bones(motion.own_steps, bones[part]).transpose(1, 2, 0).astype(float)
        np.cumsum(turns.transpose(2, 0, 1), axis=0, out=paths[1:, part, :3])
        rounding = max(ROUNDING_CM, ROUNDING_STEPS * np.finfo(motion.rotations.dtype).eps * np.abs(places[0]).max())
        places -= places[0]
        # Most bones only turn. Memory that is never written takes no room.
        if np.abs(places).max() > rounding:
            paths[:, part, 3:] = places
    return paths
