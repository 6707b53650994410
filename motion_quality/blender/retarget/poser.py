"""Works out the values of a rig's controls, for all frames at once, from where they leave the body's bones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.math import euler, quaternion, rigid
from ...core.math.arrays import Floats, length
from ...core.subject import Subject
from ..keys import baking
from ..rig.channels import Channel
from .controls import ALONG_BONE, Control

LEVER_CM = 40.0  # a turn counts as what it moves this far away: the length of a thigh

Matrices = Mapping[int, Floats]  # by bone, (N, 4, 4) in the world


class Poser:
    """Each step corrects the controls by what the body's bones still lack."""

    def __init__(
        self, rig: bpy.types.Object, rest: Subject, wanted: Clip, controls: Sequence[Control], at_rest: Floats
    ) -> None:
        """`at_rest` are the bones' (B, 4, 4) world matrices while no control is moved."""
        assert rig.pose
        self._bones, self._body, self._wanted, self._at_rest = rig.pose.bones, rest.body, wanted, at_rest
        self._turning = {control.channel.bone: control for control in controls if control.point is None}
        self._placing = {control.channel.bone: control for control in controls if control.point is not None}
        keyed, parents = {*self._turning, *self._placing}, wanted.skeleton.parents
        self._places = {bone: np.zeros((len(wanted.frames), 3)) for bone in keyed}
        self._turns = {bone: np.tile(quaternion.IDENTITY, (len(wanted.frames), 1)) for bone in keyed}
        self._is_first = True
        seeds = (control.channel.bone for control in controls if control.is_seed)
        self.watched = sorted({*keyed, *(control.bone for control in controls), *(parents[b] for b in seeds)} - {-1})

    def step(self, now: Matrices) -> float:
        """Takes the `watched` bones as the present values pose them. Returns the most cm that a control moves."""
        moves: dict[int, Floats] = {-1: np.eye(4)}  # what the new values do to each bone, if its parent carries it
        seeded: dict[int, Floats] = {}  # the IK chains' bones before they are solved
        most = 0.0
        for bone, parent in enumerate(self._wanted.skeleton.parents):
            moves[bone] = moves[parent]
            if bone not in self._turns:
                continue
            before = rigid.matrices(self._places[bone], self._turns[bone])
            is_seed = bone in self._turning and self._turning[bone].is_seed
            if is_seed:
                frame = self._seed_frame(bone, seeded.get(parent, moves[parent] @ now[parent]) if parent >= 0 else None)
            else:
                frame = moves[parent] @ now[bone] @ np.linalg.inv(before)
            self._set(bone, frame, now)
            after = rigid.matrices(self._places[bone], self._turns[bone])
            if is_seed:
                seeded[bone] = frame @ after
            else:
                moves[bone] = frame @ after @ np.linalg.inv(now[bone])
            change = (after - before)[:, :3]
            shift = np.einsum("nij,nj->ni", frame[:, :3, :3], change[..., 3]) * self._body.scale
            most = max(most, length(shift).max(), np.abs(change[..., :3]).max() * LEVER_CM)
        self._is_first = False
        return float(most)

    def _seed_frame(self, bone: int, above: Floats | None) -> Floats:
        """Returns where the bone would be without its own channels and without IK, if its parent is `above`."""
        if above is None:
            return np.tile(self._at_rest[bone], (len(self._wanted.frames), 1, 1))
        return above @ np.linalg.inv(self._matrix_of(self._wanted.skeleton.parents[bone])) @ self._matrix_of(bone)

    def _matrix_of(self, bone: int) -> Floats:
        return np.array(self._bones[self._wanted.skeleton.names[bone]].bone.matrix_local, float)

    def _lack(self, control: Control, now: Matrices) -> tuple[rigid.Poses, rigid.Poses, Floats]:
        """Returns the poses of the control and of its bone, now or else at rest, and the turn that the bone lacks."""
        handle, led = (
            rigid.poses_of(self._at_rest[bone] if control.is_carried else now[bone])
            for bone in (control.channel.bone, control.bone)
        )
        wanted = self._wanted.rotations[:, control.bone]
        if control.only_aims and not self._is_first:
            return handle, led, quaternion.between(*(quaternion.rotate(turn, ALONG_BONE) for turn in (led[1], wanted)))
        return handle, led, quaternion.multiply(wanted, quaternion.inverse(led[1]))

    def _set(self, bone: int, frame: Floats, now: Matrices) -> None:
        """Sets the control's values, which are relative to the (N, 4, 4) frame."""
        if turning := self._turning.get(bone):
            handle, _, lack = self._lack(turning, now)
            local = quaternion.relative(rigid.poses_of(frame)[1], quaternion.multiply(lack, handle[1]))
            if np.linalg.det(frame[0, :3, :3]) < 0:  # a rotation leaves a mirror in the third axis
                local = local * [1, -1, -1, 1]
            self._turns[bone] = _unlocked(turning.channel, local)
        if placing := self._placing.get(bone):
            way = self._place(placing, frame, now) - frame[:, :3, 3]
            local = np.linalg.solve(frame[:, :3, :3], way[..., None])[..., 0]
            self._places[bone] = local * ~np.array(placing.channel.locks)

    def _place(self, control: Control, frame: Floats, now: Matrices) -> Floats:
        """Returns (N, 3) where the control's head has to be."""
        assert control.point is not None
        at, turned, bone = self._wanted.positions, self._wanted.rotations, control.channel.bone
        goal = at[:, control.bone] + quaternion.rotate(turned[:, control.bone], control.point)
        if limb := control.pole_of:
            tip = self._wanted.skeleton.tips[limb.end_bone] * (limb.end == len(limb.chain))
            return (
                goal + (at[:, limb.end_bone] + quaternion.rotate(turned[:, limb.end_bone], tip) - at[:, limb.root]) / 2
            )
        if control.bone == self._body.spine[0]:  # the spine's controls swing the hips about this one
            handle, led, lack = self._lack(control, now)
            return goal + quaternion.rotate(lack, handle[0] - led[0])
        head, rotation = rigid.poses_of(self._at_rest[control.bone])
        carried = np.linalg.solve(self._at_rest[bone], [*(head + quaternion.rotate(rotation, control.point)), 1])[:3]
        return goal - (frame[:, :3, :3] @ quaternion.rotate(self._turns[bone], carried)[..., None])[..., 0]

    def channels(self) -> baking.Channels:
        values = {}
        for bone, control in self._turning.items():
            values[control.channel.path()] = _values(control.channel, self._turns[bone])
        for bone, control in self._placing.items():
            data = self._bones[control.channel.name].bone
            axes = np.eye(3) if data.use_local_location else np.array(data.matrix).T
            values[control.channel.path()] = self._places[bone] @ axes
        return values


def _unlocked(channel: Channel, rotations: Floats) -> Floats:
    """Returns the rotations without what a locked Euler axis would have to do."""
    if not (channel.order and any(channel.locks)):
        return rotations
    return channel.rotations(_values(channel, rotations) * ~np.array(channel.locks))


def _values(channel: Channel, rotations: Floats) -> Floats:
    """Returns (N, 4) rotations as the channel's curves hold them, without flips."""
    count = len(rotations)
    if channel.order and sum(channel.locks) == 2:  # a hinge; Euler angles might jump to their other solution
        axis = np.eye(3)[channel.locks.index(False)]
        return np.outer(np.unwrap(quaternion.twist(rotations, axis)), axis)
    if channel.order:
        return euler.unrolled(euler.from_quaternion(rotations, channel.order, np.zeros((count, 3))), channel.order)
    rotations = quaternion.continuous(rotations * (1 if rotations[0, 0] >= 0 else -1))
    if channel.property == "rotation_quaternion":
        return rotations
    return channel.turned(np.tile([0.0, *ALONG_BONE], (count, 1)), rotations)
