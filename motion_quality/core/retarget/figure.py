"""A plain skin for any skeleton: tubes along its trunk and limbs. Lengths are body-scaled cm."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..math.arrays import TINY, UP, Floats, flat, length, unit
from ..subject import Subject
from . import build as builds
from .build import FORWARD, LEFT, Build

SIDES = 12  # of a tube
BLEND_CM = 5.0  # on each side of a joint, the skin follows both bones
# Each profile is a table of the place along a part, and the half width and half depth there of a slim adult.
TRUNK = (
    (-0.2, 9, 7),
    (0, 15, 10),
    (0.35, 12, 8.5),
    (0.7, 13.5, 10),
    (0.95, 14.5, 8),
    (1.08, 6, 5.5),
)  # hips to shoulders
NECK = ((0, 5, 5), (1, 4.5, 4.5))
HEAD = ((0, 4.5, 5.5), (0.25, 6.8, 8.3), (0.6, 7.6, 9.5), (0.85, 6.2, 7.6), (1, 2.5, 3))
LEG = ((0, 7, 7.5), (0.2, 6.8, 7.2), (0.5, 4.8, 5), (0.65, 5, 5.4), (1, 3, 3.2))
SHOULDER = ((0, 6, 5), (0.8, 5.2, 5.2), (1, 4.6, 4.6))
ARM = ((0, 4.8, 4.8), (0.2, 4.2, 4.2), (0.52, 3.3, 3.3), (0.65, 3.7, 3.5), (1, 2.7, 2))
HAND = ((0, 2.7, 2), (0.4, 4, 1.6), (1, 3.4, 1))
FOOT = ((0, 2.5, 2.5), (0.15, 3.3, 4), (0.4, 3.7, 3.6), (0.72, 4.4, 2), (1, 3, 1.2))
FINGER = ((0, 1, 1), (1, 0.7, 0.7))
PLAIN = ((0, 4, 4), (1, 2, 2))  # a tail, or whatever else has no role
HEAD_CM, JAW_CM = 23.0, 4.0  # from the chin to the crown, and to the head's joint
HAND_CM, FINGERTIP_CM = 17.0, 2.0
FOOT_CM = (6.0, 13.0, 6.0)  # from the ankle back to the heel and on to the ball, and from there to the toe tip
THIN_SHARE = 0.8  # of an adult's limbs, for a creature

Profile = Sequence[tuple[float, float, float]]


@dataclass(frozen=True, eq=False)
class Figure:
    points: list[Floats] = field(default_factory=list)
    faces: list[tuple[int, ...]] = field(default_factory=list)
    weights: list[dict[int, float]] = field(default_factory=list)  # of each point, by bone

    def tube(self, bones: Sequence[int], joints: Floats, profile: Profile, side: Floats, rests: bool = False) -> None:
        """Adds a closed tube along (bones + 1, 3) joints, with its width along `side`.

        If it `rests`, it lies on that line instead of around it.
        """
        reaches = np.append(0, np.cumsum(length(np.diff(joints, axis=0)) + TINY))
        table, first = np.array(profile, float), len(self.points)
        marks = table[:, 0] * reaches[-1]
        near_joints = np.add.outer(reaches[1:-1], [-BLEND_CM, 0, BLEND_CM]).ravel().clip(marks[0], marks[-1])
        places, angles = np.unique(np.append(marks, near_joints).round(1)), np.arange(SIDES) * 2 * np.pi / SIDES
        along = unit(joints[-1] - joints[0])
        deep = unit(np.cross(along, side)) if length(np.cross(along, side)) > 0.1 else unit(np.cross(along, UP))
        blend = min(BLEND_CM, reaches[-1] / (2 * len(bones)))
        for place in places:
            inside = np.clip(place, 0, reaches[-1])
            center = np.array([np.interp(inside, reaches, axis) for axis in joints.T]) + (place - inside) * along
            width, depth = (np.interp(place, marks, column) for column in table.T[1:])
            ring = np.outer(np.cos(angles), np.cross(deep, along) * width) + np.outer(np.sin(angles), deep * depth)
            self.points.extend(center + ring + UP * depth * rests)
            passed = np.array([1, *np.clip(0.5 + (place - reaches[1:-1]) / (2 * blend), 0, 1), 0])
            shares = np.bincount(bones, -np.diff(passed))
            self.weights.extend([{int(bone): float(shares[bone]) for bone in np.flatnonzero(shares > TINY)}] * SIDES)
        rings = first + np.arange(len(places) * SIDES).reshape(-1, SIDES)
        onward = np.roll(rings, -1, axis=1)
        quads = np.stack([rings[:-1], onward[:-1], onward[1:], rings[1:]], axis=-1).reshape(-1, 4)
        self.faces.extend(map(tuple, [*quads.tolist(), rings[0, ::-1].tolist(), rings[-1].tolist()]))


def around(subject: Subject, heads: Floats, tails: Floats) -> Figure:
    """Returns the skin of a body whose bones have these (B, 3) ends in its neutral pose, on a floor at height zero."""
    build, figure = builds.of(subject), Figure()
    if subject.body.is_humanoid and len(build.arms) == 2 and all(leg.has_ankle for leg in build.legs):
        _person(figure, build, heads)
        return figure
    body = subject.body
    parts: list[tuple[Sequence[int], Profile]] = [(body.spine, ((0, 11, 11), (0.6, 12, 12), (0.85, 7, 7), (1, 5, 5)))]
    parts += [(limb.bones, (np.array(LEG) * [1, THIN_SHARE, THIN_SHARE]).tolist()) for limb in body.limbs]
    for bones, profile in [*parts, (build.tail, PLAIN)]:
        if bones:
            figure.tube(bones, np.array([*heads[list(bones)], tails[bones[-1]]]), profile, LEFT)
    return figure


def _person(figure: Figure, build: Build, heads: Floats) -> None:
    spine = build.subject.body.spine
    back, head = spine[: spine.index(build.chest) + 1], spine[-1]
    hips = heads[[leg.limb.root for leg in build.legs]].mean(axis=0)
    top = flat(heads[build.chest]) + UP * heads[[arm.root for arm in build.arms], 2].mean()
    joints = np.array([hips, *heads[list(back[1:])], top])
    joints[:, 2] = np.clip(joints[:, 2], hips[2], top[2])
    figure.tube(back, joints, TRUNK, LEFT)
    chin = flat(heads[head]) + UP * max(heads[head, 2] - JAW_CM, top[2] + 2 * JAW_CM) + FORWARD
    neck = spine[len(back) - 1 :]
    figure.tube(neck, np.linspace(top, chin + UP * JAW_CM, len(neck) + 1), NECK, LEFT)
    figure.tube([head], np.array([chin, chin + UP * HEAD_CM]), HEAD, LEFT)
    nose = chin + UP * HEAD_CM * 0.4 + np.outer([7, 11], FORWARD)
    figure.tube([head], nose, ((0, 2, 3), (1, 0.6, 0.8)), LEFT)
    for leg in build.legs:
        bones = leg.limb.chain[leg.limb.upper : leg.limb.end + 1]
        under = flat(heads[leg.foot])
        figure.tube(bones, np.array([*heads[list(bones)], under + UP * FOOT[1][2]]), LEG, LEFT)
        ball = under + FORWARD * FOOT_CM[1] if leg.toe is None else flat(heads[leg.toe])
        sole = np.array([under - FORWARD * FOOT_CM[0], ball, ball + FORWARD * FOOT_CM[2]])
        figure.tube([leg.foot, leg.foot if leg.toe is None else leg.toe], sole, FOOT, LEFT, rests=True)
    for arm, fingers, side in zip(build.arms, build.fingers, (LEFT, -LEFT), strict=True):
        bones, wrist = arm.chain[arm.upper : arm.end + 1], heads[arm.end_bone]
        figure.tube(bones, np.array([*heads[list(bones)], wrist + side]), ARM, FORWARD)
        shoulder = np.array([top, heads[arm.root], heads[arm.root] + side * BLEND_CM])
        figure.tube([build.subject.body.tree.parents[arm.root], arm.root], shoulder, SHOULDER, FORWARD)
        has_fingers = len(fingers) > 2
        end = heads[[finger[0] for finger in fingers[1:]]].mean(axis=0) if has_fingers else wrist + side * HAND_CM
        figure.tube([arm.end_bone], np.array([wrist, end]), HAND, FORWARD)
        for finger in fingers if has_fingers else ():
            tip = heads[finger[-1]] + unit(heads[finger[-1]] - wrist) * FINGERTIP_CM
            figure.tube(finger, np.array([*heads[list(finger)], tip]), FINGER, UP)
        if not has_fingers:  # a thumb shows which way the hand is turned
            figure.tube([arm.end_bone], wrist + np.array([3 * side, 9 * side + 7 * FORWARD]), FINGER, UP)
