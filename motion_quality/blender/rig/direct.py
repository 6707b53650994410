"""Poses bones that only their own channels move, as in capture and game skeletons."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.body.up_and_scale import REFERENCE_LEG_CM
from ...core.data.clip import Skeleton
from ...core.fixes.base import CannotFix
from ...core.math import rigid
from ...core.math.arrays import Floats
from . import channels
from .channels import Channel
from .dependencies import Dependencies
from .goal_error import GoalError
from .snapshot import Snapshot

LOCK_SLACK_CM = 0.3  # a fix does without a locked axis that would move a limb's end by less


class Direct:
    def __init__(self, rig: bpy.types.Object, skeleton: Skeleton, dependencies: Dependencies, error: GoalError) -> None:
        assert rig.pose
        self._bones, self._skeleton, self._dependencies, self._error = rig.pose.bones, skeleton, dependencies, error
        self.obstacle: str | None = None  # a lock that was in the way

    def changed(self, now: Snapshot) -> dict[int, tuple[bool, bool]]:
        """The goals' bones whose own channels have to change: whether each turns, and whether it shifts."""
        return self._changed(now, self._moves(now))

    def _moves(self, now: Snapshot) -> rigid.Poses:
        return rigid.own_changes(self._skeleton.parents, now.poses, self._error.poses)

    def _changed(self, now: Snapshot, moves: rigid.Poses) -> dict[int, tuple[bool, bool]]:
        changed = rigid.changed(moves, now.poses[0], REFERENCE_LEG_CM / self._error.scale)
        return {bone: moves_by for bone, moves_by in changed.items() if bone in self._error.goals.bones}

    def applies(self, now: Snapshot) -> bool:
        names = self._skeleton.names
        return all(self._dependencies.is_free(names[bone]) for bone in self.changed(now) if bone in self._error.bones)

    def step(self, now: Snapshot) -> dict[Channel, Floats]:
        """The values that bring the pose to the goals."""
        moves = self._moves(now)
        result = {}
        for index, (turns, shifts) in self._changed(now, moves).items():
            bone = self._bones[self._skeleton.names[index]]
            if not self._dependencies.is_free(bone.name):
                continue
            location, rotation = channels.location_of(index, bone), channels.rotation_of(index, bone)
            places, angles = now.values(location), now.values(rotation)
            basis = rigid.matrices(places, rotation.rotations(angles), now.properties["scale"][:, index])
            frames = now.matrices[:, index] @ np.linalg.pinv(basis)
            shift, turn = rigid.seen_in(frames, rigid.matrices(moves[0][:, index], moves[1][:, index]), places)
            if turns:
                result[rotation] = self._unlocked(rotation, angles, rotation.turned(angles, turn), REFERENCE_LEG_CM)
            if shifts:
                if not bone.bone.use_local_location:
                    shift = shift @ np.array(bone.bone.matrix).T
                lever = now.unit_length(index) * self._error.scale
                result[location] = self._unlocked(location, places, places + shift, lever)
        return result

    def _unlocked(self, channel: Channel, values: Floats, wanted: Floats, lever: float) -> Floats:
        is_locked = np.array([all(channel.locks), *channel.locks][-values.shape[1] :])
        if np.abs(wanted - values)[:, is_locked].max(initial=0) * lever > LOCK_SLACK_CM:
            is_connected = channel.property == "location" and self._bones[channel.name].bone.use_connect
            self.obstacle = f"The {channel.label()} is {'tied to its parent' if is_connected else 'locked'}"
            if all(channel.locks) and not is_connected and self._dependencies.is_plain:
                raise CannotFix(self.obstacle)
        return np.where(is_locked, values, wanted)
