"""The body as the solver sees it: the joints that may move, and how their unknowns move what the bones carry."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..anatomy import humanoid
from ..body.limbs import Limb
from ..math import kinematics, quaternion
from ..math.arrays import TINY, UP, Floats, Ints, cross, dot, unit
from ..math.two_bone import KEPT_BEND_SHARE, MOST_BEND_RAD, SOFT_BEND_RAD
from . import limb_ik
from .pose import Pose
from .targets import Stop

# A turn costs as much as moving something this far from the joint, in cm.
TRUNK_LEVER_CM = 200.0  # the trunk carries the performance, so it gives way after the limbs
HEAD_LEVER_CM = 50.0
HIP_LEVER_CM = 70.0  # the foot moves with the whole leg, and the knee with half of it
KNEE_LEVER_CM = 30.0
ANKLE_LEVER_CM = 50.0  # more than a foot is long, since a tilted foot shows more than a shifted one
TOE_LEVER_CM = 4.0
SLIDE_CM = 85.0  # a sliding joint's unknown counts in this length, so that it is about as large as an angle
SOCKET_LEVER_CM = 200.0  # a leg without a knee swings before it leaves its socket
FIRST_BEND_RAD = math.radians(4)  # a straight limb cannot shorten to first order, so the search starts from this bend

WORLD, BODY = -2, -1  # in place of a joint: what never moves, and what only shifts with the body
_CROSSINGS = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)

Kind = Literal["ball", "hinge", "slide"]


@dataclass(frozen=True, eq=False)
class Joint:
    """A "ball" turns about the world's axes, and keeps its rotation when the joints above it turn, as an IK foot does.

    A "hinge" turns about its own axis. A "slide" shifts along the world's axes, and does for a leg without a knee what
    the knee would.
    """

    kind: Kind
    bone: int
    parent: int  # among the joints, or BODY
    shares: dict[int, float]  # the first column of each unknown that moves it; a spine's bone lies between two
    pivots: Floats  # (n, 3)
    rotations: Floats  # (n, 4) of the bone, as it is
    axes: Floats | None  # (n, 3) of a hinge


@dataclass(frozen=True, eq=False)
class Knee:
    """A knee or an elbow, with the (n,) radians by which it may bend further."""

    limb: Limb
    column: int
    least: Floats
    most: Floats
    first: Floats  # where the search starts


class Linkage:
    """The first three of its K unknowns shift the body. Arrays of n rows cover the pose's window."""

    def __init__(
        self, pose: Pose, limbs: Sequence[Limb], stops: Mapping[Limb, Stop], bends_toes: bool, turns_trunk: bool
    ) -> None:
        self.pose = pose
        self.joints: list[Joint] = []
        self.knees: list[Knee] = []
        self.levers = [1.0] * 3
        self.columns: dict[Limb, slice] = {}
        self._carriers: dict[int, int] = {}
        if turns_trunk and (person := pose.subject.cached(humanoid.find)):
            self._add_trunk(person.chest)
        for limb in limbs:
            first = len(self.levers)
            self._add_limb(limb, stops.get(limb), bends_toes)
            self.columns[limb] = slice(first, len(self.levers))

    def _add_trunk(self, chest: int) -> None:
        """The pelvis, the chest and the head each have a turn, and the bones between them share those evenly."""
        spine = self.pose.subject.body.spine
        stations = sorted({0, spine.index(chest) if chest in spine else 0, len(spine) - 1})
        columns = [len(self.levers) + 3 * at for at in range(len(stations))]
        for station in stations:
            self.levers += [HEAD_LEVER_CM if station > 0 and spine[station] != chest else TRUNK_LEVER_CM] * 3
        for at, bone in enumerate(spine):
            shares = [float(np.interp(at, stations, row)) for row in np.eye(len(stations))]
            if bone not in self.pose.subject.clip.skeleton.unturnable:
                self._append("ball", bone, {c: share for c, share in zip(columns, shares, strict=True) if share})

    def _add_limb(self, limb: Limb, stop: Stop | None, bends_toes: bool) -> None:
        pose, middle = self.pose, limb.chain[limb.middle]
        root, knee, end = pose.world(limb.root)[0], pose.world(middle)[0], limb_ik.end_of(pose, limb)
        if limb.is_straight:
            self._add("slide", limb.root, HIP_LEVER_CM if limb.is_floating else SOCKET_LEVER_CM)
        if not limb.is_floating:
            self._add("ball", limb.root, HIP_LEVER_CM)
        if not limb.is_straight:
            hinge = stop.axes if stop else unit(limb_ik.hinge_of(pose, limb))
            if self._add("hinge", middle, KNEE_LEVER_CM, hinge):
                self.knees.append(_knee(limb, len(self.levers) - 1, hinge, knee - root, end - knee, stop))
        if limb.end < len(limb.chain):
            self._add("ball", limb.end_bone, ANKLE_LEVER_CM)
        for sole in pose.subject.soles if bends_toes else ():
            if sole.leg.limb == limb and sole.shape.toe_is_known and (toe := sole.leg.toe) is not None:
                self._add("hinge", toe, TOE_LEVER_CM, _across(pose, sole.leg.foot, sole.shape.local, toe))

    def _add(self, kind: Kind, bone: int, lever: float, axes: Floats | None = None) -> bool:
        """Adds a joint with unknowns of its own, if the file can store its motion."""
        skeleton = self.pose.subject.clip.skeleton
        if bone in (skeleton.unshiftable if kind == "slide" else skeleton.unturnable):
            return False
        self._append(kind, bone, {len(self.levers): 1.0}, axes)
        self.levers += [lever] * (3 if axes is None else 1)
        return True

    def _append(self, kind: Kind, bone: int, shares: dict[int, float], axes: Floats | None = None) -> None:
        parent = self.carrier(bone)
        self._carriers[bone] = len(self.joints)
        self.joints.append(Joint(kind, bone, parent, shares, *self.pose.world(bone), axes))

    def carrier(self, bone: int) -> int:
        """Returns the last joint that moves the bone, or BODY."""
        line = kinematics.lineage(self.pose.subject.effective_parents, bone)
        return next((self._carriers[above] for above in line if above in self._carriers), BODY)

    def turn(self, values: Floats) -> None:
        """Moves the pose's joints by (n, K) unknowns. The body's shift is left to the caller."""
        pose, parents = self.pose, self.pose.subject.effective_parents
        frames = {joint.bone: pose.world(parents[joint.bone])[1] for joint in self.joints if parents[joint.bone] >= 0}
        turns = {BODY: np.tile(quaternion.IDENTITY, (len(pose), 1))}
        for at, joint in enumerate(self.joints):
            amounts = _amounts(joint, values)
            if joint.kind == "slide":
                turns[at] = turns[joint.parent]
                pose.shift(joint.bone, SLIDE_CM * amounts)
                continue
            turns[at] = quaternion.from_rotation_vector(amounts if joint.axes is None else joint.axes * amounts)
            if joint.axes is not None:
                turns[at] = quaternion.multiply(turns[joint.parent], turns[at])
            rotations = quaternion.multiply(turns[at], joint.rotations)
            if joint.bone in frames:
                frame = quaternion.multiply(turns[self.carrier(parents[joint.bone])], frames[joint.bone])
                rotations = quaternion.relative(frame, rotations)
            pose.set_local(joint.bone, pose.local(joint.bone)[0], rotations)
        for limb, columns in self.columns.items():
            if limb not in pose.subject.body.arms or values[:, columns].any():
                pose.exact.update(limb_ik.exact_bones(pose.subject, limb))


class Posed:
    """The linkage on m of its samples, moved by (m, K) unknowns.

    Its arrays start with the J joints, which are followed by the world and by the body's shift.
    """

    def __init__(self, linkage: Linkage, samples: Ints, values: Floats) -> None:
        self._joints, self._width = linkage.joints, values.shape[1]
        shape = (len(self._joints) + 2, len(values), 3)
        amounts, self._pivots, self._axes = np.zeros((3, *shape))
        for at, joint in enumerate(self._joints):
            amounts[at], self._pivots[at] = _amounts(joint, values), joint.pivots[samples]
            self._axes[at] = joint.kind == "ball" if joint.axes is None else joint.axes[samples]
        # What a joint carries goes from x to turns @ x + shifts.
        self._turns, self._rates = _rotations(amounts * self._axes)
        self._shifts = np.zeros(shape)
        self._shifts[BODY] = values[:, :3]
        for at, joint in enumerate(self._joints):
            now = _applied(self._turns[joint.parent], self._pivots[at]) + self._shifts[joint.parent]
            if joint.kind != "ball":
                self._turns[at] = self._turns[joint.parent] @ self._turns[at]
            if joint.kind == "slide":
                now += SLIDE_CM * amounts[at]
            self._shifts[at], self._pivots[at] = now - _applied(self._turns[at], self._pivots[at]), now

    def places(self, carriers: Ints, paths: Floats) -> Floats:
        """Returns (P, m, 3) where the points on these (P, m, 3) paths are now, by the joints that carry them."""
        return _applied(self._turns[carriers], paths) + self._shifts[carriers]

    @cached_property
    def jacobians(self) -> Floats:
        """The (J + 2, m, 6, K) spatial Jacobians: the velocity at the world's origin, then the spin."""
        result, crossing = np.zeros((*self._shifts.shape[:2], 6, self._width)), _crossing(self._pivots)
        result[BODY, :, :3, :3] = np.eye(3)
        for at, joint in enumerate(self._joints):
            slopes, above, first = result[at], result[joint.parent], next(iter(joint.shares))
            slopes[:, :3] = above[:, :3]
            if joint.kind == "ball":
                for column, share in joint.shares.items():
                    slopes[:, 3:, column : column + 3] = share * self._rates[at]
            elif joint.kind == "hinge":
                slopes[:, 3:] = above[:, 3:]
                slopes[:, 3:, first] = _applied(self._turns[at], self._axes[at])
            else:
                slopes[:, 3:] = above[:, 3:]
                slopes[:, :3, first : first + 3] += SLIDE_CM * np.eye(3)
            slopes[:, :3] += crossing[at] @ (slopes[:, 3:] - above[:, 3:])
        return result


def _amounts(joint: Joint, values: Floats) -> Any:
    width = 3 if joint.axes is None else 1
    return sum(share * values[:, column : column + width] for column, share in joint.shares.items())


def _knee(limb: Limb, column: int, hinge: Floats, upper: Floats, lower: Floats, stop: Stop | None) -> Knee:
    upper, lower = (segment - dot(segment, hinge)[:, None] * hinge for segment in (upper, lower))
    bend = np.arctan2(dot(hinge, cross(upper, lower)), dot(upper, lower))
    # Near straight, a millimeter of reach is degrees of bend, so a knee that may straighten fully snaps.
    least = np.minimum(KEPT_BEND_SHARE * np.minimum(bend, SOFT_BEND_RAD) - bend, 0)
    first = np.maximum(FIRST_BEND_RAD - np.abs(bend), 0)
    if stop:
        least, first = np.where(stop.lacking > 0, stop.lacking, least), np.maximum(first, stop.lacking)
    return Knee(limb, column, least, np.maximum(MOST_BEND_RAD - bend, first), first)


def _across(pose: Pose, foot: int, sole: Floats, toe: int) -> Floats:
    """Returns the (n, 3) axis about which the toes bend: level and across the foot, when that stands flat."""
    ankle, rotations = pose.world(foot)
    ball, heel = pose.world(toe)[0] - ankle, quaternion.rotate(rotations, sole[0])
    across = cross(heel, ball)
    return unit(np.where(dot(across, across)[:, None] > 1, across, cross(ball, UP)))


def _applied(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("...ij,...j->...i", matrices, vectors)


def _crossing(vectors: Floats) -> Floats:
    """Returns the (..., 3, 3) matrices that take the cross product with each vector."""
    return (vectors @ _CROSSINGS).reshape(*vectors.shape, 3)


def _rotations(vectors: Floats) -> tuple[Floats, Floats]:
    """Returns the (..., 3, 3) matrices of rotation vectors, by Rodrigues' formula, and their left Jacobians.

    Those give the turn in the world that a change of each vector makes.
    """
    angles, crossing = np.sqrt(dot(vectors, vectors) + TINY)[..., None, None], _crossing(vectors)
    sine, versine, twice = np.sin(angles) / angles, (1 - np.cos(angles)) / angles**2, crossing @ crossing
    return np.eye(3) + sine * crossing + versine * twice, np.eye(3) + versine * crossing + (
        1 - sine
    ) / angles**2 * twice
