"""The one pose in which two bodies are alike, whatever their rest poses and bone axes.

People stand in a T, with straight limbs, palms down and feet forward. Creatures stand as they usually do.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.humanoid import SHORTEST_LINK_CM, seen_from
from ..body.limbs import Limb
from ..body.model import Leg
from ..contact.soles import BALL, HEEL
from ..math import kinematics, quaternion
from ..math.arrays import TINY, UP, Floats, flat, length, unit
from ..math.rigid import Poses
from ..motion.motion import Motion
from ..posing import supports
from ..subject import Subject
from .build import FORWARD, LEFT, Build, Finger, snapped
from .build import of as build_of

MODELED_HINGE = 0.02  # the weight of how a limb would bend by convention; as much as a bend of 8 degrees
BACKWARDS_COSINE = -0.5  # to the conventional hinge; an elbow may be modeled a quarter turn off it
FLAT_S = 0.2  # a foot that lies flat for this long shows its sole better than a capture's rest pose does
KNUCKLES = 3  # fingers besides the thumb; fewer do not show the plane of the palm


@dataclass(frozen=True, eq=False)
class Straight:
    """A person's limb in the neutral pose."""

    limb: Limb
    axis: Floats  # (3,) from its root to its end
    hinge: Floats  # (3,) about which it bends


def straight_limbs(build: Build) -> list[Straight]:
    """Returns the arms, and the legs that have no hock."""
    legs = [Straight(leg.limb, -UP, LEFT) for leg in build.legs if leg.foot == leg.limb.end_bone]
    arms = [Straight(arm, side * LEFT, -side * UP) for arm, side in zip(build.arms, (1, -1), strict=False)]
    return [straight for straight in (*legs, *arms) if not straight.limb.is_floating]


def joints_of(poses: Motion, limb: Limb) -> tuple[Floats, Floats, Floats]:
    """Returns the (N, 3) root, middle and end of a limb."""
    is_tip = limb.end == len(limb.chain)
    end = poses.place(limb.end_bone, poses.tips[limb.end_bone]) if is_tip else poses.positions[:, limb.end_bone]
    return poses.positions[:, limb.root], poses.positions[:, limb.chain[limb.middle]], end


def rotations(build: Build, as_person: bool) -> Floats:
    """Returns the (B, 4) world rotations of the neutral pose."""
    neutral = _Neutral(build)
    if as_person:
        if not build.has_rest:
            neutral.raise_spine()
        for straight in straight_limbs(build):
            neutral.straighten(straight)
        for leg in build.legs:
            if leg.has_ankle and leg.foot == leg.limb.end_bone:
                neutral.level_foot(leg)
        for arm, fingers, side in zip(build.arms, build.fingers, (1, -1), strict=False):
            if arm.end < len(arm.chain):
                neutral.open_hand(arm, fingers, side * LEFT)
    return neutral.rotations


def pose(subject: Subject) -> Poses:
    """Returns the (B, 3) heads and (B, 4) rotations of the neutral pose, in the terms of `Motion`."""
    build, parents = build_of(subject), subject.effective_parents
    turned, standing = rotations(build, build.is_upright), build.standing
    poses, heads = standing if build.has_rest else subject.motion, standing.positions[0].copy()
    for bone in kinematics.parents_first(parents):
        if (parent := parents[bone]) >= 0 and parent not in subject.body.tree.carriers:
            link = quaternion.unrotate(
                poses.rotations[:, parent], poses.positions[:, bone] - poses.positions[:, parent]
            )
            heads[bone] = heads[parent] + quaternion.rotate(turned[parent], np.median(link, axis=0))
    return heads, turned


class _Neutral:
    def __init__(self, build: Build) -> None:
        self._build, self._subject, self._standing = build, build.subject, build.standing
        self._poses = build.standing if build.has_rest else build.subject.character.motion
        self.rotations = build.standing.rotations[0].copy()
        parents = build.subject.effective_parents
        self._lineages = [kinematics.lineage(parents, bone) for bone in range(len(parents))]

    def _set(self, bone: int, rotation: Floats) -> None:
        """The bone carries its descendants."""
        carried = [bone in line for line in self._lineages]
        turn = quaternion.multiply(rotation, quaternion.inverse(self.rotations[bone]))
        self.rotations[carried] = quaternion.multiply(turn, self.rotations[carried])

    def _orient(self, bone: int, along: tuple[Floats, Floats], side: tuple[Floats, Floats]) -> None:
        """Each pair is a direction in the bone's frame and where it is to point. `along` is met exactly."""
        local, world = (quaternion.from_axes(x, y) for x, y in zip(side, along, strict=True))
        self._set(bone, quaternion.multiply(world, quaternion.inverse(local)))

    def _aim(self, bone: int, local: Floats, direction: Floats) -> None:
        swing = quaternion.between(quaternion.rotate(self.rotations[bone], local), direction)
        self._set(bone, quaternion.multiply(swing, self.rotations[bone]))

    def _seen(self, bone: int, vectors: Floats) -> Floats:
        return seen_from(self._poses, bone, vectors)

    def _guessed(self, bone: int, vectors: Floats) -> Floats:
        """A skeleton that rests along its axes has those for its anatomy, while a take has the actor's habits."""
        seen = self._seen(bone, vectors)
        return snapped(seen) if self._poses.shows_twist else seen

    def raise_spine(self) -> None:
        build, at, spine = self._build, self._poses.positions, self._subject.body.spine
        hips = at[:, build.legs[0].limb.root] - at[:, build.legs[1].limb.root]
        shoulders = at[:, build.arms[0].root] - at[:, build.arms[1].root] if len(build.arms) == 2 else hips
        for index, bone in enumerate(spine):
            links = [at[:, above] - at[:, bone] for above in spine[index + 1 :]]
            links += [at[:, bone] - at[:, below] for below in spine[:index][::-1]]
            up = next((link for link in links if length(link[0]) > SHORTEST_LINK_CM), UP)
            side = shoulders if 2 * index > spine.index(build.chest) else hips
            self._orient(bone, (self._guessed(bone, up), UP), (self._guessed(bone, side), LEFT))

    def straighten(self, straight: Straight) -> None:
        limb, (root, middle, end) = straight.limb, joints_of(self._poses, straight.limb)
        along = self._seen(limb.root, (end if limb.is_straight else middle) - root)
        self._orient(limb.root, (along, straight.axis), (self._hinge(straight, along), straight.hinge))
        if not limb.is_straight:
            self._aim(limb.chain[limb.middle], self._seen(limb.chain[limb.middle], end - middle), straight.axis)

    def _hinge(self, straight: Straight, along: Floats) -> Floats:
        """Returns the axis of bending in the upper bone's frame: as the poses show it, or else by convention."""
        limb, resting = straight.limb, self._standing.rotations[0, straight.limb.root]
        lowered = quaternion.between(straight.axis, quaternion.rotate(resting, along))
        modeled = quaternion.unrotate(resting, quaternion.rotate(lowered, straight.hinge))
        hinge = MODELED_HINGE * modeled
        for poses in (self._standing, self._subject.character.motion):
            root, middle, end = joints_of(poses, limb)
            normals = np.cross(unit(middle - root), unit(end - middle))
            normals = quaternion.unrotate(poses.rotations[:, limb.root], normals)
            if self._build.has_rest and poses.shows_twist:  # a joint that bends backwards shows no other hinge
                normals = normals * (unit(normals) @ modeled > BACKWARDS_COSINE)[:, None]
            hinge = hinge + (normals * length(normals)[:, None]).mean(axis=0)
        return hinge

    def level_foot(self, leg: Leg) -> None:
        subject, foot, poses = self._subject, self._subject.body.legs.index(leg), self._standing
        sole = subject.soles[foot]
        if not (sole.is_skinned and self._build.has_rest):
            support = supports.feet(subject)[foot]
            is_flat = support.is_bearing & (support.flatness > 0.5)
            if is_flat.sum() >= subject.motion.samples(FLAT_S):
                poses = subject.motion.part(np.flatnonzero(is_flat))
        points = sole.shape.placed(poses)
        ahead = flat(points[:, BALL] - points[:, HEEL])
        if leg.toe is not None:
            ahead = flat(poses.positions[:, leg.toe] - poses.positions[:, leg.foot])
        ahead = ahead if length(ahead).min() > TINY else FORWARD
        for bone in (leg.foot, leg.toe):
            if bone is not None:
                self._orient(bone, (seen_from(poses, bone, UP), UP), (seen_from(poses, bone, ahead), FORWARD))

    def open_hand(self, arm: Limb, fingers: list[Finger], axis: Floats) -> None:
        hand, at, (root, elbow, wrist) = arm.end_bone, self._poses.positions, joints_of(self._poses, arm)
        if len(fingers) > KNUCKLES:
            knuckles = at[:, [finger[0] for finger in fingers[1:]]]
            along, side = knuckles.mean(axis=1) - wrist, knuckles[:, 0] - knuckles[:, -1]
            self._orient(hand, (self._seen(hand, along), axis), (self._seen(hand, side), FORWARD))
        elif self._build.has_rest:  # a T, an A and hanging arms all have the thumb forward
            self._set(hand, self._standing.rotations[0, hand])
            self._aim(hand, self._seen(hand, wrist - elbow), axis)
        else:  # a relaxed thumb points the way that the elbow bends
            side = np.cross(np.cross(elbow - root, wrist - elbow), wrist - elbow)
            self._orient(hand, (self._guessed(hand, wrist - elbow), axis), (self._guessed(hand, side), FORWARD))
        for index, finger in enumerate(fingers):
            for bone in finger:
                self._aim(bone, self._phalanx(bone), axis if index else unit(axis + FORWARD - UP / 2))

    def _phalanx(self, bone: int) -> Floats:
        """Returns a finger bone's direction in its own frame. A last one without a known end continues its parent."""
        tree, at = self._subject.body.tree, self._poses.positions
        if tree.children[bone]:
            return self._seen(bone, at[:, tree.children[bone][0]] - at[:, bone])
        if tree.has_true_tips and not tree.is_skinned and length(self._poses.tips[bone]) > TINY:
            return self._poses.tips[bone]
        parent = tree.parents[bone]
        return self._seen(bone if self._build.has_rest else parent, at[:, bone] - at[:, parent])
