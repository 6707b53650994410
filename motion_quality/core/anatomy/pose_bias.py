"""Finds joints that are off by the same angle on every frame, as after a wrong calibration."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..math import quaternion
from ..math.arrays import UP, Floats, dot, length, unit
from ..subject import Subject
from . import arm_bias, clavicles, hinges, humanoid
from .humanoid import FORWARD, LEFT, UPWARD, Bias, Humanoid

LEAST_S = 1.0  # a shorter clip may hold one pose on purpose
STEADY_PERCENTILE = 20  # a bias shows even in the fifth of the poses that show it least
STRAIGHT_DEG = 25.0  # a knee that is bent less shows whether the leg is bowed
BENDING_SINE = 0.3  # a knee whose bend varies by less does not show which way its hinge lies
LEAST_SHARE = 0.1  # of the clip must show a bias
TIPTOE_DEG = 30.0  # a foot may point down by this much more for good, as on a heel
FLAT_SHARE = 0.25  # of a foot's time on the ground: it lies flat at least this long
UNEVEN_DEG = 5.0  # a shoulder may be this much higher besides, as under a rifle
STANDING_HIP_CM = 55.0  # above the ankle; with less, the body sits, kneels or lies
OFF_REST_DEG = 60.0  # no one holds an ankle or the spine further from rest for a whole clip
WRIST_OFF_REST_DEG = 85.0  # a hand may lie on a hip or a table throughout


def find(subject: Subject) -> list[Bias]:
    person = subject.cached(humanoid.find)
    if not person or len(subject.motion) < subject.motion.samples(LEAST_S) or not subject.clip.skeleton.shows_twist:
        return []
    found = [*_knees(subject, person), *_shoulders(subject, person), *arm_bias.find(subject, person)]
    if person.rest:
        off_rest = list(_off_rest(subject, person))
        found += [*off_rest, *(each for each in _feet(subject, person) if all(each.bone != o.bone for o in off_rest))]
    return found


def _steady(values: Floats) -> float:
    """The offset from zero that four in five of the values share."""
    sign = np.sign(np.median(values))
    return float(sign * max(np.percentile(sign * values, STEADY_PERCENTILE), 0))


def _knees(subject: Subject, person: Humanoid) -> Iterator[Bias]:
    motion = subject.motion
    for foot, hinge in enumerate(each for each in subject.cached(hinges.find) if each.is_knee):
        is_straight = np.abs(np.degrees(hinge.bend)) < STRAIGHT_DEG
        if is_straight.mean() < LEAST_SHARE:
            continue
        # A bow misleads the search for the hinge, which then seems to lean as the knee bends.
        sides, sines = hinge.side, np.sin(hinge.bend)
        if np.ptp(np.percentile(sines, [5, 95])) > BENDING_SINE:
            sides = sides - np.polyfit(sines, sides, 1)[0] * sines
        side, usual = np.degrees(_steady(sides[is_straight])), np.median(sides[is_straight])
        outwards = motion.positions[:, hinge.limb.root] - motion.positions[:, subject.body.legs[1 - foot].limb.root]
        is_bowed = side * np.median(dot(hinge.axis, outwards)) < 0
        lower = hinge.lower(hinge.bend, hinge.side, slice(None))
        turn = quaternion.from_rotation_vector(
            humanoid.seen_from(motion, hinge.bone, np.cross(hinge.axis, lower)) * usual
        )
        message = f"The knee is bent {abs(np.degrees(usual)):.0f}° {'outwards' if is_bowed else 'inwards'} throughout"
        yield Bias(hinge.bone, abs(side), message, turn, is_own=True)


def _feet(subject: Subject, person: Humanoid) -> Iterator[Bias]:
    motion, rest = subject.motion, person.rest
    assert rest
    found, is_proven = [], []
    for at, leg in enumerate(subject.body.legs):
        is_under_hip = motion.positions[:, leg.limb.root, 2] - motion.positions[:, leg.foot, 2] > STANDING_HIP_CM
        down = subject.feet_down[:, at] & is_under_hip
        if down.mean() < LEAST_SHARE or subject.ground.has_steps or subject.terrain.is_shaped:
            continue
        left, forward, up = (
            humanoid.seen_from(rest, leg.foot, person.axis(rest, subject.body.spine[0], each))
            for each in (LEFT, FORWARD, UPWARD)
        )
        seen = quaternion.unrotate(motion.rotations[down, leg.foot], UP)
        roll, pitch = (np.degrees(np.arctan2(seen @ each, seen @ up)) for each in (left, forward))
        flattest = np.argsort(np.abs(pitch - np.median(pitch)))[: max(int(2 * FLAT_SHARE * len(pitch)), 1)]
        rolled, pitched = _steady(roll), _steady(pitch)
        # Some rest poses splay the legs, and the feet with them; those stand flat once the legs are upright.
        along_leg = humanoid.seen_from(rest, leg.foot, rest.positions[:, leg.limb.root] - rest.positions[:, leg.foot])
        splay = float(np.degrees(np.arctan2(along_leg @ left, along_leg @ up)))
        rolled -= float(np.clip(rolled, min(splay, 0), max(splay, 0)))
        size = max(abs(rolled), pitched, -pitched - TIPTOE_DEG)
        usual = unit(seen[flattest].mean(axis=0))
        way = "onto its edge" if size == abs(rolled) else "onto its heel" if pitched > 0 else "onto its toes"
        wanted = up if size != abs(rolled) else unit(usual - (usual @ left) * left)
        tilt = max(size, np.degrees(np.arccos(min(float(usual @ wanted), 1))))
        message = f"The foot stands tilted {tilt:.0f}° {way} throughout"
        found.append(Bias(leg.foot, size, message, quaternion.between(wanted, usual), is_own=True))
        is_proven.append(np.mean(~subject.feet_down[down, 1 - at]) > LEAST_SHARE)
    # One foot may rest on its heel or its edge, as long as the other carries the body.
    for bias, is_bearing in zip(found, is_proven, strict=True):
        yield bias if is_bearing else replace(bias, degrees=min(each.degrees for each in found) * (len(found) == 2))


def _shoulders(subject: Subject, person: Humanoid) -> Iterator[Bias]:
    found, motion = subject.cached(clavicles.find), subject.motion
    if len(found) != 2 or (alike := np.abs(found[0].raised - found[1].raised) < STRAIGHT_DEG).mean() < LEAST_SHARE:
        return
    difference = (found[0].height - found[1].height)[alike]
    # The one that lies further from its rest pose is at fault; without one, the higher.
    own = max(found, key=lambda each: each.lowered if each.at_rest is None else abs(each.lowered - each.at_rest))
    usual, arm = float(np.median(difference)) * (1 if own is found[0] else -1), own.arm.root
    axis = np.cross(motion.positions[:, arm] - motion.positions[:, own.bone], person.axis(motion, person.chest, UPWARD))
    turn = humanoid.seen_from(motion, subject.body.tree.parents[own.bone], axis) * -np.radians(usual)
    message = f"The shoulder is {abs(usual):.0f}° {'higher' if usual > 0 else 'lower'} than the other throughout"
    yield Bias(
        own.bone, abs(_steady(difference)) - UNEVEN_DEG, message, quaternion.from_rotation_vector(turn), is_own=False
    )


def _off_rest(subject: Subject, person: Humanoid) -> Iterator[Bias]:
    body, motion = subject.body, subject.motion
    for bone in (*(b for b in body.spine if body.tree.parents[b] >= 0), *(limb.end_bone for limb in body.limbs)):
        if any(lean.bone == bone and lean.part == "hand" for lean in subject.leans):
            continue
        changes = quaternion.multiply(quaternion.inverse(person.neutral[bone]), motion.own_rotations[:, bone])
        angles = np.degrees(length(quaternion.to_rotation_vector(changes)))
        most = OFF_REST_DEG
        if any(bone == arm.end_bone for arm in body.arms):  # its twist is left out, as a palm may face up throughout
            most = WRIST_OFF_REST_DEG
            forearm = motion.positions[:, bone] - motion.positions[:, body.tree.parents[bone]]
            axis = quaternion.unrotate(
                person.neutral[bone], humanoid.seen_from(motion, body.tree.parents[bone], forearm)
            )
            angles = np.degrees(quaternion.swing_angle(changes, axis))
        if (least := float(np.percentile(angles, STEADY_PERCENTILE / 4))) > most:
            message = f"Never comes within {least:.0f}° of its rest pose, which does not fit the motion"
            yield Bias(bone, least - most, message, quaternion.inverse(quaternion.usual(changes)), is_own=True)
