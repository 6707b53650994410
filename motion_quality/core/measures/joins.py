"""The ends of a clip at which another action of its rig takes over. A game plays those actions back to back."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress

import numpy as np

from ..data.clip import Character
from ..math import quaternion
from ..math.arrays import UP, Floats, flat, length
from ..math.rigid import Poses
from ..subject import Subject

SHARED_SHARE = 0.005  # of the figure's height; poses that differ by less were copied from each other
SKIN_CM = 10.0  # a bone's turn counts as the distance that it moves skin this far away


@dataclass(frozen=True)
class Join:
    sample: int  # the clip's first or last
    actions: tuple[str, ...]  # those that end on that first pose, or start on that last one
    is_in_place: bool  # if not, the poses match only once root motion has carried one to the other
    is_last: bool  # which `sample` does not tell in a clip of one pose


def find(subject: Subject) -> list[Join]:
    """Returns at most one join for each end of the clip. Use it through `Subject.cached`."""
    if not (character := subject.clip.skeleton.character):
        return []
    poses = subject.motion.from_clip_space(character.poses.positions, character.poses.rotations)
    tolerance, copies = SHARED_SHARE * subject.body.height_cm, subject.character.cached(originals, character)
    others = {name: rows for name, rows in character.actions.items() if copies[name] != copies.get(subject.clip.action)}
    joins = []
    for sample, is_last in ((0, False), (len(subject.motion) - 1, True)) if others else ():
        end = _at((subject.motion.positions, subject.motion.rotations), [sample] * len(others))
        theirs = _at(poses, [rows.start if is_last else rows.stop - 1 for rows in others.values()])
        is_there, is_carried = (gaps(subject, end, theirs, is_in_place) < tolerance for is_in_place in (True, False))
        if names := tuple(compress(others, is_there | is_carried)):
            joins.append(Join(sample, names, bool(is_there.any()), is_last))
    return joins


def originals(character: Subject, shared: Character) -> dict[str, str]:
    """Returns for each action the first that has the same poses. A backup of an action is not played after it."""
    poses, tolerance = (character.motion.positions, character.motion.rotations), SHARED_SHARE * character.body.height_cm
    spans = shared.actions
    means = np.array([poses[0][rows].mean(axis=0) for rows in spans.values()])
    names, found = list(spans), dict[str, str]()
    for at, (name, rows) in enumerate(spans.items()):
        likely = (names[other] for other in np.flatnonzero(length(means[:at] - means[at]).max(axis=1) < tolerance))
        twins = (other for other in likely if len(poses[0][spans[other]]) == len(poses[0][rows]))
        same = (t for t in twins if gaps(character, _at(poses, spans[t]), _at(poses, rows)).max() < tolerance)
        found[name] = next((found[twin] for twin in same), name)
    return found


def gaps(subject: Subject, first: Poses, second: Poses, is_in_place: bool = True) -> Floats:
    """Returns the (P,) largest distances in cm between two lists of P poses, which are in the space of `Motion`.

    Unless they are compared in place, each second pose is first `carried` onto the first.
    """
    return bone_gaps(subject, first, second if is_in_place else carried(subject, second, first)).max(axis=1)


def bone_gaps(subject: Subject, first: Poses, second: Poses) -> Floats:
    """Returns (P, B) cm. A bone that only carries the body, or is no part of it, has none."""
    bones = [bone for bone in subject.motion.parents if bone not in subject.body.tree.carriers]
    turned = SKIN_CM * quaternion.angle_between(first[1][:, bones], second[1][:, bones])
    result = np.zeros((len(turned), first[0].shape[1]))
    result[:, bones] = np.maximum(length(first[0][:, bones] - second[0][:, bones]), turned)
    return result


def carried(subject: Subject, poses: Poses, onto: Poses) -> Poses:
    """Returns the poses moved and turned along the ground, until their hips are over those of the others."""
    hips = [subject.body.tree.members[0]]
    turns = quaternion.multiply(onto[1][:, hips], quaternion.inverse(poses[1][:, hips]))
    heading = quaternion.from_rotation_vector(quaternion.twist(turns, UP)[..., None] * UP)
    places = quaternion.rotate(heading, poses[0] - flat(poses[0][:, hips])) + flat(onto[0][:, hips])
    return places, quaternion.multiply(heading, poses[1])


def _at(poses: Poses, rows: slice | list[int]) -> Poses:
    return poses[0][rows], poses[1][rows]
