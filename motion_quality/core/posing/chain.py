"""A limb as the solver sees it: the joints that may turn, and how their turns move a point on the limb."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..body.limbs import Limb
from ..math import kinematics, quaternion
from ..math.arrays import UP, Floats, cross, dot, unit
from ..math.two_bone import KEPT_BEND_SHARE, MOST_BEND_RAD, SOFT_BEND_RAD
from . import limb_ik
from .pose import Pose

# A turn costs as much as moving something this far from the joint, in cm.
HIP_LEVER_CM = 70.0  # the foot moves with the whole leg, and the knee with half of it
KNEE_LEVER_CM = 30.0
ANKLE_LEVER_CM = 50.0  # more than a foot is long, since a tilted foot shows more than a shifted one
TOE_LEVER_CM = 4.0
SLIDE_CM = 85.0  # a sliding joint's unknown counts in this length, so that it is about as large as an angle
SOCKET_LEVER_CM = 200.0  # a leg without a knee swings before it leaves its socket
FIRST_BEND_RAD = math.radians(4)  # a straight limb cannot shorten to first order, so the search starts from this bend

Kind = Literal["ball", "hinge", "end", "slide"]


@dataclass(frozen=True, eq=False)
class Joint:
    """A "ball" turns about the world's axes, a "hinge" about its own. An "end" is a ball that keeps its rotation in
    the world when the joints above it turn, as the foot of an IK leg does. A "slide" shifts along the world's
    axes, and does for a leg without a knee what the knee would."""

    kind: Kind
    bone: int
    lever: float  # cm
    columns: slice  # among the limb's unknowns
    pivots: Floats  # (n, 3)
    axes: Floats | None = None  # (n, 3) of a hinge


@dataclass(frozen=True, eq=False)
class Moved:
    """Where the turns have taken one joint."""

    pivots: Floats  # (m, 3)
    turns: Floats  # (m, 3, 3) of all that the joint carries, in the world
    axes: Floats  # (m, 3, columns)


class Chain:
    """Arrays of n rows cover the pose's window. Those of m rows cover the `rows` of it on which the solver works."""

    def __init__(self, pose: Pose, limb: Limb, rows: slice, bends_toes: bool) -> None:
        self.limb, self._pose, self._rows = limb, pose, rows
        self.joints: list[Joint] = []
        subject, middle = pose.subject, limb.chain[limb.middle]
        hinge = unit(limb_ik.hinge_of(pose, limb))
        if limb.is_straight:
            self._add("slide", limb.root, HIP_LEVER_CM if limb.is_floating else SOCKET_LEVER_CM)
        if not limb.is_floating:
            self._add("ball", limb.root, HIP_LEVER_CM)
        if not limb.is_straight:
            self._add("hinge", middle, KNEE_LEVER_CM, hinge)
        if limb.end < len(limb.chain):
            self._add("end", limb.end_bone, ANKLE_LEVER_CM)
        for sole in (sole for sole in subject.soles if sole.leg.limb == limb and sole.shape.toe_is_known):
            if bends_toes and (toe := sole.leg.toe) is not None:
                self._add("hinge", toe, TOE_LEVER_CM, _across(pose, sole.leg.foot, sole.shape.local, toe))

        root, knee, end = pose.world(limb.root)[0], pose.world(middle)[0], limb_ik.end_of(pose, limb)
        upper, lower = (segment - dot(segment, hinge)[:, None] * hinge for segment in (knee - root, end - knee))
        bend = np.arctan2(dot(hinge, cross(upper, lower)), dot(upper, lower))[rows]
        knees = (joint for joint in self.joints if joint.bone == middle and joint.kind == "hinge")
        self.knee = next((joint.columns.start for joint in knees), None)
        # Near straight, a millimeter of reach is degrees of bend, so a knee that may straighten fully snaps.
        self.least_bend = np.minimum(KEPT_BEND_SHARE * np.minimum(bend, SOFT_BEND_RAD) - bend, 0)
        self.most_bend = np.maximum(MOST_BEND_RAD - bend, 0)
        self.first_bend = np.maximum(FIRST_BEND_RAD - np.abs(bend), 0)

    def _add(self, kind: Kind, bone: int, lever: float, axes: Floats | None = None) -> None:
        skeleton = self._pose.subject.clip.skeleton
        if bone not in (skeleton.unshiftable if kind == "slide" else skeleton.unturnable):
            columns = slice(self.width, self.width + (1 if kind == "hinge" else 3))
            self.joints.append(Joint(kind, bone, lever, columns, self._pose.world(bone)[0], axes))

    @property
    def width(self) -> int:
        return self.joints[-1].columns.stop if self.joints else 0

    def carriers(self, bone: int) -> int:
        """Returns how many of the joints, from the first on, move the bone."""
        above = kinematics.lineage(self._pose.subject.effective_parents, bone)
        return sum(joint.bone in above for joint in self.joints)

    def moved(self, angles: Floats) -> list[Moved]:
        """Returns the joints as turned by (m, width) radians, with the body in its place."""
        world_axes = np.broadcast_to(np.eye(3), (len(angles), 3, 3))
        result: list[Moved] = []
        for at, joint in enumerate(self.joints):
            pivots, above = joint.pivots[self._rows], result[-1].turns if result else world_axes
            if result:
                pivots = self._carried(at - 1, result[-1], pivots)
            if joint.kind == "slide":
                pivots, turns, axes = pivots + SLIDE_CM * angles[:, joint.columns], above, SLIDE_CM * world_axes
            elif joint.axes is None:
                turns, axes = _matrices(angles[:, joint.columns]), world_axes
            else:
                axes = above @ joint.axes[self._rows, :, None]
                turns = _matrices(axes[..., 0] * angles[:, joint.columns]) @ above
            result.append(Moved(pivots, turns, axes))
        return result

    def _carried(self, at: int, moved: Moved, points: Floats) -> Floats:
        return moved.pivots + np.einsum("mij,mj->mi", moved.turns, points - self.joints[at].pivots[self._rows])

    def effect(self, moved: list[Moved], carriers: int, points: Floats) -> tuple[Floats, Floats]:
        """Returns how far the (m, 3) points have moved, and the (m, 3, width) derivatives of that by the angles."""
        places = swung = self._carried(carriers - 1, moved[carriers - 1], points)
        slopes = np.zeros((len(points), 3, self.width))
        for joint, now in zip(self.joints[carriers - 1 :: -1], moved[carriers - 1 :: -1], strict=True):
            slopes[..., joint.columns] = now.axes if joint.kind == "slide" else _crossing(now.pivots - swung) @ now.axes
            if joint.kind == "end":
                swung = now.pivots
        return places - points, slopes

    def turn(self, angles: Floats) -> None:
        """Turns the pose's joints by (n, width) radians."""
        pose = self._pose
        before = [pose.world(joint.bone)[1] for joint in self.joints]
        turns = np.tile(quaternion.IDENTITY, (len(angles), 1))
        for joint, rotations in zip(self.joints, before, strict=True):
            if joint.kind == "slide":
                pose.shift(joint.bone, SLIDE_CM * angles[:, joint.columns])
                continue
            if joint.axes is None:
                turns = quaternion.from_rotation_vector(angles[:, joint.columns])
            else:
                bend = quaternion.from_rotation_vector(joint.axes * angles[:, joint.columns])
                turns = quaternion.multiply(turns, bend)
            pose.set_world(joint.bone, pose.world(joint.bone)[0], quaternion.multiply(turns, rotations))
        # A rig may bend a hock its own way.
        last = next((leg.foot for leg in pose.subject.body.legs if leg.limb == self.limb), self.limb.end_bone)
        pose.exact.update(self.limb.chain[self.limb.chain.index(last) :])


def _across(pose: Pose, foot: int, sole: Floats, toe: int) -> Floats:
    """Returns the (n, 3) axis about which the toes bend: level and across the foot, when that stands flat."""
    ankle, rotations = pose.world(foot)
    ball, heel = pose.world(toe)[0] - ankle, quaternion.rotate(rotations, sole[0])
    across = cross(heel, ball)
    return unit(np.where(dot(across, across)[:, None] > 1, across, cross(ball, UP)))


def _crossing(vectors: Floats) -> Floats:
    """Returns the (m, 3, 3) matrices that take the cross product with each vector."""
    matrices = np.zeros((len(vectors), 3, 3))
    matrices[:, (2, 0, 1), (1, 2, 0)], matrices[:, (1, 2, 0), (2, 0, 1)] = vectors, -vectors
    return matrices


def _matrices(vectors: Floats) -> Floats:
    """Returns (m, 3, 3) from rotation vectors, by Rodrigues' formula."""
    half_turns, crossing = np.sqrt(dot(vectors, vectors))[:, None, None] / np.pi, _crossing(vectors)
    return np.eye(3) + np.sinc(half_turns) * crossing + np.sinc(half_turns / 2) ** 2 / 2 * (crossing @ crossing)
