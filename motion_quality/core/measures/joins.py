"""The ends of a clip at which another action of its rig takes over. A game plays those actions back to back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math import quaternion
from ..math.arrays import UP, Floats, flat, length
from ..math.rigid import Poses
from ..subject import Subject

SHARED_SHARE = 0.005  # of the figure's height; poses that differ by less were copied from each other
SKIN_CM = 10.0  # a bone's turn counts as the distance that it moves skin this far away


@dataclass(frozen=True)
class Join:
    sample: int  # the clip's first or last
    action: str  # one that ends on that first pose, or starts on that last one
    is_in_place: bool  # if not, the poses match only once root motion has carried one to the other


def find(subject: Subject) -> list[Join]:
    """Returns at most one join for each end of the clip. Use it through `Subject.cached`."""
    if not (character := subject.clip.skeleton.character):
        return []
    poses = subject.motion.from_clip_space(character.poses.positions, character.poses.rotations)
    own = character.actions.get(subject.clip.action)
    tolerance = SHARED_SHARE * subject.body.height_cm

    def is_copy(rows: slice) -> bool:
        """A backup of an action, or the action itself, is not played after it."""
        return own is not None and gaps(subject, _at(poses, rows), _at(poses, own)).max() < tolerance

    others = {name: rows for name, rows in character.actions.items() if not is_copy(rows)}
    joins = []
    for sample in {0, len(subject.motion) - 1} if others else ():
        end = _at((subject.motion.positions, subject.motion.rotations), [sample] * len(others))
        theirs = _at(poses, [rows.start if sample else rows.stop - 1 for rows in others.values()])
        for is_in_place in (True, False):
            if (sizes := gaps(subject, end, theirs, is_in_place)).min() < tolerance:
                joins.append(Join(sample, list(others)[int(sizes.argmin())], is_in_place))
                break
    return joins


def gaps(subject: Subject, first: Poses, second: Poses, is_in_place: bool = True) -> Floats:
    """Returns the (P,) largest distances in cm between two lists of P poses, which are in the space of `Motion`.

    Unless they are compared in place, each second pose is first moved and turned along the ground onto the first.
    """
    bones = [bone for bone in subject.motion.parents if bone not in subject.body.tree.carriers]
    places, turns = first[0][:, bones], first[1][:, bones]
    other_places, other_turns = second[0][:, bones], second[1][:, bones]
    if not is_in_place:
        places, other_places = (joints - flat(joints[:, :1]) for joints in (places, other_places))
        _, heading = quaternion.swing_twist(quaternion.multiply(turns[:, 0], quaternion.inverse(other_turns[:, 0])), UP)
        onto = quaternion.from_rotation_vector(np.outer(heading, UP))[:, None]
        other_places, other_turns = quaternion.rotate(onto, other_places), quaternion.multiply(onto, other_turns)
    turned = SKIN_CM * quaternion.angle_between(turns, other_turns)
    return np.maximum(length(places - other_places), turned).max(axis=1)


def _at(poses: Poses, rows: slice | list[int]) -> Poses:
    return poses[0][rows], poses[1][rows]
