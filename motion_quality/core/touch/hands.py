"""Where a hand's palm is."""

from __future__ import annotations

import numpy as np

from ..body.limbs import Limb
from ..math import quaternion
from ..math.arrays import Floats, length, median, unit
from ..subject import Subject, cached

PALM_CM = 8.0  # from the wrist to the middle of what the hand closes around
SKIN_CM = 12.0  # from the wrist, within which half of the skin of an adult's hand lies
WORN_SHARE = 0.5  # of the arm; skin that is further from the wrist is a weapon
SHORTEST_CM = 2.0  # a joint that is nearer to the wrist shows no direction
POSES_READ = 50  # spread over the clip; fingers hardly move at their roots


def arms_of(subject: Subject) -> list[Limb]:
    """The arms that end in a hand."""
    return [arm for arm in subject.body.arms if arm.end < len(arm.chain)]


@cached
def palm_of(subject: Subject, hand: int) -> Floats:
    """(3,) the palm in the hand's own frame."""
    motion, tree = subject.motion, subject.body.tree
    rows = slice(None, None, len(motion) // POSES_READ + 1)

    def seen(bone: int) -> Floats:
        away = motion.positions[rows, bone] - motion.positions[rows, hand]
        return median(quaternion.unrotate(motion.rotations[rows, hand], away))

    fingers = [place for place in map(seen, tree.children[hand]) if length(place) > SHORTEST_CM]
    # A single child may be a thumb or a weapon's socket, so the bone's own tip goes first.
    if len(fingers) < 2 and length(motion.tips[hand]) > SHORTEST_CM:
        fingers = [motion.tips[hand]]
    if not fingers:
        arm = next(each for each in subject.body.arms if each.end_bone == hand)
        fingers = [-seen(arm.chain[arm.middle])]
    return PALM_CM * size_of(subject) * unit(np.sum(fingers, axis=0))


def palms(subject: Subject, hand: int) -> Floats:
    """(N, 3) the palm in the clip."""
    return subject.motion.place(hand, palm_of(subject, hand))


@cached
def size_of(subject: Subject) -> float:
    """How many times an adult's size the hands are, which only a skin shows. A cartoon's may be three times that."""
    skin, skeleton, sizes = subject.skin_points, subject.clip.skeleton, []
    for arm in arms_of(subject) if skin else ():
        assert skin
        wrist = subject.motion.from_clip_points(skeleton.rest[arm.end_bone])
        distances = length(skin.rest[subject.body.tree.below(arm.end_bone)[skin.owners]] - wrist)
        near = distances[distances < WORN_SHARE * arm.length * subject.body.scale]
        sizes.append(float(np.median(near)) / SKIN_CM if len(near) else 1.0)
    # What one hand carries makes it seem larger.
    return max(min(sizes, default=1.0), 1.0)
