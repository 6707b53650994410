"""Finds the control that an animator would use for each bone of a body, by nudging the controls."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.body.limbs import Limb
from ...core.math import quaternion
from ...core.math.arrays import TINY, Floats, length, unit
from ...core.math.rigid import Poses
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ..rig import channels, probing
from ..rig.channels import Channel
from ..rig.dependencies import Dependencies, ik_chains
from ..rig.probe_rig import ProbeRig

NUDGE_RAD, NUDGE_CM = 0.1, 1.0
NUDGE = unit(np.array([[0.5, 0.6, 0.8]]))  # along no axis of a rig
SLACK_SHARE = 0.2  # of a nudge: a bone that gets less is not moved, and one that lacks less follows wholly
BENDS_RAD = 1e-4  # a limb that turns by more is moved by IK; less is rounding
ROOT_CM = 60.0  # a control that moves the hips from further away is the root on the floor
SAME_JOINT_CM = 2.0  # a bone of the mechanism that starts this near a joint stands for it
ALONG_BONE = np.array([0.0, 1.0, 0.0])
ONLY_TWISTS = (True, False, True)  # the locks of a tweak bone

Rank = tuple[float, ...]  # of rival controls, the greatest is used


@dataclass(frozen=True, eq=False)
class Control:
    """A channel, and what it is to be keyed for."""

    channel: Channel
    bone: int  # whose rotation or place it sets
    point: Floats | None = None  # (3,) for a location: what has to arrive, in that bone's frame and the clip's units
    is_carried: bool = False  # it goes with the bone and is not corrected: the torso, or the start of an IK solve
    is_seed: bool = False  # IK overrules its rotation
    pole_of: Limb | None = None  # for a pole, `point` is the way to it from the middle of this limb
    only_aims: bool = False  # the rig spreads the twist by itself, as along a spine


@dataclass(frozen=True)
class _Pole:
    movers: set[str]  # the bones that may move it
    start: int  # the first bone of its chain
    angle: float


def _poles(rig: bpy.types.Object, dependencies: Dependencies, names: Sequence[str]) -> Iterator[_Pole]:
    for constraint, chain in ik_chains(rig):
        if constraint.pole_target == rig and constraint.pole_subtarget in names and chain:
            movers = dependencies.upstream([constraint.pole_subtarget])
            yield _Pole(movers, names.index(chain[-1].name), constraint.pole_angle)


def finding(
    rig: bpy.types.Object, probe: ProbeRig, dependencies: Dependencies, subject: Subject, posed: Collection[int]
) -> Steps[list[Control]]:
    """Returns the controls for these bones of a character at rest, and for the place of its hips, hands and feet."""
    assert rig.pose
    names, nudger = subject.clip.skeleton.names, _Nudger(probe, subject)
    seeds = _seeds(rig, subject, dependencies)
    poles = list(_poles(rig, dependencies, names))
    seeded = {seed.channel.bone for seed in seeds}
    among = [channel for channel in probing.candidates(rig, dependencies, names, posed) if channel.bone not in seeded]
    among.sort(key=lambda channel: channel.property != "location")
    best: dict[tuple[int, bool, bool], tuple[Rank, Control]] = {}
    for at, channel in enumerate(among):
        yield at / len(among)
        placed = [rival for _, rival in best.values() if rival.channel.bone == channel.bone and not rival.pole_of]
        if channel.property == "location":
            found = nudger.placing(channel, [pole for pole in poles if channel.name in pole.movers])
        else:
            found = nudger.turning(channel, posed, bool(placed))
        if found:
            rank, control = found
            role = control.bone, control.point is None, control.is_carried or bool(control.pole_of)
            rank = (*rank, (channel.name, channel.property) in dependencies.keyed)
            if role not in best or rank > best[role][0]:
                best[role] = rank, control
    return [*seeds, *(control for _, control in best.values())]


class _Nudger:
    def __init__(self, probe: ProbeRig, subject: Subject) -> None:
        self._probe, self._body, self._tips = probe, subject.body, subject.clip.skeleton.tips
        positions, rotations = probe.pose_at(1.0)
        self._positions, self._rotations = positions[0], rotations[0]

    def _nudged(self, channel: Channel, amount: float) -> Poses:
        """Returns each bone's (B, 3) shift and (B, 3) turn."""
        nudge = NUDGE * ~np.array(channel.locks) * amount
        positions, rotations = self._probe.tried({channel: channel.nudged(self._probe.values(channel), nudge)})
        turns = quaternion.multiply(rotations[0], quaternion.inverse(self._rotations))
        return positions[0] - self._positions, quaternion.to_rotation_vector(turns)

    def _is_root(self, channel: Channel) -> bool:
        away = self._positions[channel.bone] - self._positions[self._body.spine[0]]
        return bool(length(away) * self._body.scale > ROOT_CM)

    def turning(self, channel: Channel, posed: Collection[int], is_placed: bool) -> tuple[Rank, Control] | None:
        """Returns the control of the bone that turns with the channel. `is_placed` says that its location is used."""
        spine, tree = self._body.spine, self._body.tree
        is_member = channel.bone in tree.members
        if channel.bone not in posed if is_member else channel.locks == ONLY_TWISTS:
            return None
        turns = self._nudged(channel, NUDGE_RAD)[1]
        shares = turns @ turns[channel.bone] / max(float(length(turns[channel.bone])) ** 2, TINY)
        at_joint = length(self._positions - self._positions[channel.bone]) * self._body.scale < SAME_JOINT_CM
        lacks = turns[channel.bone] - turns
        # A rig may keep the twist from a bone at the control, as from a finger's first.
        swings = length(np.cross(lacks, quaternion.rotate(self._rotations, ALONG_BONE))) < SLACK_SHARE * length(turns)
        follows = np.abs(shares - 1) < SLACK_SHARE
        followers = [
            bone for bone in tree.members if bone in posed and (follows[bone] or (at_joint[bone] and swings[bone]))
        ]
        if not followers:
            return None
        bone, in_spine = followers[0], [bone for bone in spine if bone in followers]
        if spine[0] in followers and not is_member:
            if self._is_root(channel):
                return None
            if is_placed:  # the torso, which the controls of the spine refine
                return (), Control(channel, spine[0], is_carried=True)
            if 2 * len(in_spine) <= len(spine):  # hips that swing from the waist
                bone = in_spine[-1]
        dragged = sum(SLACK_SHARE < shares[other] < 1 - SLACK_SHARE for other in posed)
        only_aims = not follows[bone] or (not is_member and bone in spine[1:-1] and len(tree.children[bone]) == 1)
        return (is_placed, channel.bone == bone, bool(at_joint[bone]), -dragged, len(followers)), Control(
            channel, bone, only_aims=only_aims
        )

    def placing(self, channel: Channel, poles: list[_Pole]) -> tuple[Rank, Control] | None:
        """Returns the control if the channel moves the hips, or is the IK target or the pole of a limb."""
        body = self._body
        unit_cm = float(length(self._nudged(channel, 1.0)[0][channel.bone])) * body.scale
        for sign in (1, -1) if unit_cm else ():  # a straight limb follows its target only one way
            shifts, turns = self._nudged(channel, sign * NUDGE_CM / unit_cm)
            slack = SLACK_SHARE * length(shifts[channel.bone])
            follows = length(shifts - shifts[channel.bone]) < slack
            count = int(follows[list(body.tree.members)].sum())
            if follows[body.spine[0]]:
                return (not self._is_root(channel), count), Control(channel, body.spine[0], np.zeros(3))
            for limb in body.limbs:
                if length(shifts[limb.root]) > slack or length(turns[limb.root]) < BENDS_RAD:
                    continue
                for bone in limb.chain[min(limb.end, len(limb.chain) - 1) :]:
                    for point in (np.zeros(3), self._tips[bone]):
                        swing = np.cross(turns[bone], quaternion.rotate(self._rotations[bone], point))
                        if length(shifts[bone] + swing - shifts[channel.bone]) < slack:
                            return (count,), Control(channel, bone, point)
                if sign < 0 and poles and (limb.end == len(limb.chain) or length(shifts[limb.end_bone]) < slack):
                    return (), self._pole(channel, limb, poles)
        return None

    def _pole(self, channel: Channel, limb: Limb, poles: list[_Pole]) -> Control:
        """Blender turns a chain until one axis of its first bone faces the pole."""
        at, turned = self._positions, self._rotations
        pole = min(poles, key=lambda pole: float(length(at[pole.start] - at[limb.root])))
        axis = quaternion.rotate(turned[pole.start], np.array([np.cos(pole.angle), 0, np.sin(pole.angle)]))
        return Control(channel, limb.root, quaternion.unrotate(turned[limb.root], axis) * limb.length, pole_of=limb)


def _seeds(rig: bpy.types.Object, subject: Subject, dependencies: Dependencies) -> list[Control]:
    """Returns the bones of the IK chains that can be keyed. Without a pole, they say where a knee points."""
    skeleton, body, found = subject.clip.skeleton, subject.body, {}
    joints = [bone for limb in body.limbs for bone in limb.chain] + list(body.spine)
    for link in (link for constraint, chain in ik_chains(rig) if constraint.influence for link in chain):
        index = skeleton.names.index(link.name)
        distances = length(skeleton.rest[joints] - skeleton.rest[index]) * body.scale
        is_member = index in body.tree.members
        if is_member or (dependencies.is_control(link.name) and distances.min() < SAME_JOINT_CM):
            bone = index if is_member else joints[np.argmin(distances)]
            found[index] = Control(channels.rotation_of(index, link), bone, is_carried=True, is_seed=True)
    return list(found.values())
