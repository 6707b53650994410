"""The body as capsules, fitted to its skin or else to an adult's proportions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..body.limbs import Limb
from ..math import quaternion
from ..math.arrays import TINY, Floats, dot, length, unit
from ..motion.motion import Motion
from ..motion.rest_pose import posed_at_rest
from ..subject import Subject
from . import humanoid
from .humanoid import LEFT

# Radii in cm of a slim adult; a heavier one only touches sooner.
TRUNK_CM, HEAD_CM = 8.5, 8.0
LEG_CM, ARM_CM = (6.0, 5.0, 4.0), (3.8, 3.2, 2.0)
HIP_WIDTH_CM = 13.0  # from the middle to either side
CHEST_WIDTH_SHARE = 0.72  # of the shoulder joints' distance
CHEST_TOP_CM = 10.0  # below the shoulder joints; the capsule's round end reaches up to them
SKULL_CM = 8.0  # from the head's joint to its middle
HAND_CM, FOOT_CM = 8.0, 13.0  # to the knuckles and the ball, where the skeleton has no joint there
FREE_SHARE = 0.55  # of an upper arm or thigh is left out from its root, as an armpit and a crotch always touch
FEWEST_POINTS = 6  # of skin; fewer do not show a part's size
WORN_CM = 35.0  # skin further from a part's line is a weapon or a cape
SKIN_SHARE = 0.9  # of the skin's half width; a capsule has no waist

Line = tuple[Floats, Floats]  # (N, 3) a capsule's two ends


@dataclass(frozen=True, eq=False)
class Capsule:
    bone: int  # the bone that a finding names
    limb: Limb | None
    part: int  # 0 to 2 along a limb; for the trunk 0 the belly, 1 the chest, 2 the head
    radius: float
    offset: Floats  # (3,) from its line, in the bone's frame
    owners: tuple[int, ...]  # the bones whose skin it fits


@dataclass(frozen=True, eq=False)
class PartnerCapsule:
    """A capsule of another character, in the terms of this one's `Motion`."""

    name: str  # of that character
    bone: str
    kind: Literal["trunk", "arm", "leg"]
    radius: float
    frames: Floats  # (M,)
    line: Line  # on those frames

    def line_at(self, frames: Floats) -> Line:
        rows = np.interp(frames, self.frames, np.arange(len(self.frames))).round().astype(int)
        return self.line[0][rows], self.line[1][rows]


def of_body(subject: Subject) -> list[Capsule]:
    """The capsules of the limbs, and those of a person's trunk and head."""
    return subject.character.cached(_of_body)


def _of_body(subject: Subject) -> list[Capsule]:
    limbs = (limb for limb in subject.body.limbs if limb.end < len(limb.chain))
    plain = [each for limb in limbs for each in _of_limb(subject, limb)]
    plain += _of_trunk(subject) if subject.cached(humanoid.find) else []
    return [each for capsule in plain for each in _fitted(subject, capsule)]


def _of_limb(subject: Subject, limb: Limb) -> list[Capsule]:
    radii = ARM_CM if limb in subject.body.arms else LEG_CM
    bones = limb.chain[limb.upper : limb.middle], limb.chain[limb.middle : limb.end], limb.chain[limb.end :][:1]
    return [Capsule(own[0], limb, at, radii[at], np.zeros(3), own) for at, own in enumerate(bones) if own]


def _of_trunk(subject: Subject) -> list[Capsule]:
    body, person = subject.body, subject.cached(humanoid.find)
    assert person
    if len(body.arms) != 2:
        return []
    lower = [bone for bone in body.spine if bone in body.tree.lineage(person.chest)]
    half = (len(lower) + 1) // 2
    parts = [
        (body.spine[0], lower[:half] or body.spine[:1]),
        (person.chest, lower[half:] or [person.chest]),
        (body.spine[-1], body.spine[-1:]),
    ]
    if body.spine[-1] == person.chest:  # it has no head
        parts.pop()
    return [
        Capsule(b, None, at, TRUNK_CM if at < 2 else HEAD_CM, np.zeros(3), tuple(o)) for at, (b, o) in enumerate(parts)
    ]


def _fitted(subject: Subject, capsule: Capsule) -> list[Capsule]:
    """The capsule at the size of its skin. The trunk is wider than deep, so it becomes two side by side."""
    skin_points, body, side, width = subject.skin_points, subject.body, np.zeros(3), 0.0
    if is_wide := capsule.limb is None and capsule.part < 2:
        person = subject.cached(humanoid.find)
        assert person
        shoulders = np.median(length(np.diff(subject.motion.positions[:, [arm.root for arm in body.arms]], axis=1)))
        side, width = person.axes[capsule.bone][LEFT], CHEST_WIDTH_SHARE * float(shoulders) / 2
        width = width if capsule.part else min(HIP_WIDTH_CM, 1.1 * width)
    if skin_points:
        rest = posed_at_rest(subject.clip, subject.motion)
        start, end = (each[0] for each in line_of(subject, capsule, rest))
        frame = rest.rotations[0, capsule.bone]
        points = quaternion.unrotate(frame, skin_points.rest[np.isin(skin_points.owners, capsule.owners)] - start)
        along = quaternion.unrotate(frame, unit(end - start))
        across = points - np.outer(points @ along, along)
        across = across[length(across) < WORN_CM * (1 if capsule.limb else 2)]
        if len(across) >= FEWEST_POINTS:
            axes = np.linalg.eigh(across.T @ across)[1].T[int(along.any()) :]
            axes = np.array([side, unit(np.cross(along, side))]) if is_wide else axes
            low, high = (across @ axes.T).min(axis=0), (across @ axes.T).max(axis=0)
            halves = SKIN_SHARE * (high - low) / 2
            capsule, width = replace(capsule, radius=float(halves.min()), offset=(low + high) / 2 @ axes), halves[0]
    spread = side * max(width - capsule.radius, 0)
    return [replace(capsule, offset=capsule.offset + sign * spread) for sign in ((1, -1) if is_wide else (0,))]


def line_of(subject: Subject, capsule: Capsule, poses: Motion) -> Line:
    """The two ends of the capsule's axis in these poses."""
    body, at, limb = subject.body, poses.positions, capsule.limb
    if limb and capsule.part < 2:
        joints = (limb.upper, limb.middle, limb.end)[capsule.part :]
        start, end = at[:, limb.chain[joints[0]]], at[:, limb.chain[joints[1]]]
        if capsule.part == 0:
            start = start + FREE_SHARE * (end - start)
    elif limb or capsule.part == 2:
        start, end = at[:, capsule.bone], poses.place(capsule.bone, subject.character.cached(_reach, capsule.bone))
        start = start if limb else end
    else:
        hips, shoulders = (at[:, [each.root for each in pair]].mean(axis=1) for pair in (body.limbs[:2], body.arms))
        waist = (at[:, subject.character.cached(_waist)] + (hips + shoulders) / 2) / 2
        rise = np.minimum(CHEST_TOP_CM / np.maximum(length(shoulders - waist), TINY), 1)[:, None]
        start, end = (hips, waist) if capsule.part == 0 else (waist, shoulders + rise * (waist - shoulders))
    shift = quaternion.rotate(poses.rotations[:, capsule.bone], capsule.offset) if capsule.offset.any() else 0
    return start + shift, end + shift


def _waist(subject: Subject) -> int:
    body, pose = subject.body, subject.motion.positions[0]
    middle = pose[[limb.root for limb in (*body.limbs[:2], *body.arms)]].mean(axis=0)
    return body.spine[int(np.argmin(length(pose[list(body.spine)] - middle)))]


def _reach(subject: Subject, bone: int) -> Floats:
    """(3,) where the capsule of a hand, foot or head ends, in that bone's frame."""
    motion, body = subject.motion, subject.body
    if sole := next((each for each in subject.soles if each.leg.foot == bone), None):
        return FOOT_CM * humanoid.seen_from(motion, bone, sole.points[:, 1] - motion.positions[:, bone])
    onward = [] if bone == body.spine[-1] else body.tree.main_chain(bone)[1:2]
    above = (b for b in body.tree.lineage(bone) if length(motion.positions[0, b] - motion.positions[0, bone]) > 1)
    start, end = (bone, onward[0]) if onward else (next(above, bone), bone)
    direction = humanoid.seen_from(motion, bone, motion.positions[:, end] - motion.positions[:, start])
    return direction * (SKULL_CM if bone == body.spine[-1] else HAND_CM)


def nearest(first: Line, second: Line) -> Line:
    """The point of each line segment that is nearest to the other segment."""
    a, b, apart = first[1] - first[0], second[1] - second[0], first[0] - second[0]
    aa, bb, ab = np.maximum(dot(a, a), TINY), np.maximum(dot(b, b), TINY), dot(a, b)
    along_a = np.clip((ab * dot(b, apart) - bb * dot(a, apart)) / np.maximum(aa * bb - ab**2, TINY), 0, 1)
    along_b = np.clip((ab * along_a + dot(b, apart)) / bb, 0, 1)
    along_a = np.clip((ab * along_b - dot(a, apart)) / aa, 0, 1)
    return first[0] + along_a[..., None] * a, second[0] + along_b[..., None] * b
