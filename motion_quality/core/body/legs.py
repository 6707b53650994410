"""Tells legs from other limbs, and finds the bone that each stands on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..math.arrays import Floats, Mask, length, unit
from . import limbs, names
from .limbs import Limb, Pair
from .tree import Tree

# In lengths of the first pair of legs.
NEAR_GROUND_LEGS = 0.22  # an ankle in high heels is this near the ground, and a dog's hock is not
RESTING_HAND_HEIGHT_LEGS = 0.7  # in the rest pose, even a hanging hand is this far above the feet
SHORTEST_FORELEG_LEGS = 0.75  # a dog's or a horse's is longer; a person's arm has 0.65
MIN_BALL_DISTANCE_LEGS = 0.03  # a joint nearer than this to the ankle is a helper, not the ball of the foot
LEVEL_FEET_LEGS = 0.03  # a rig that was mirrored by eye has its feet this level, and a frame of motion seldom
LEVEL_SOLES_LEGS = 0.12  # the soles of a modeled creature lie this near one floor; an ape's hanging hands do not
SHORTEST_LEG_LEGS = 0.3  # a kangaroo's forelegs are longer; what is shorter and on the ground is a fang or a flap

HEIGHT_COST = 8.0  # against a pair's length: an ape's arms are far longer than its legs, and hang nearly as low
SLOPE_SINE = 0.5  # a spider's legs point down by 30 degrees
LOW_FOOT_SHARE = 0.4  # of the height of the joint that a leg hangs from; a knee is higher, and an ankle is not
FLAT_SINE = 0.7  # a foot points down by less than 45 degrees
STANDING_TIME_SHARE = 0.3  # a galloping foreleg stands this often; an arm that picks things up does not


@dataclass(frozen=True)
class Leg:
    limb: Limb
    foot: int  # the bone that stands on the ground
    toe: int | None
    has_ankle: bool  # False for a leg that stands on its last bone's tip
    hip: int  # the bone at whose head the leg hangs; under a floating foot, one of the trunk


def rest_up(tree: Tree, leg: Limb) -> Floats:
    """The direction from foot to hip in the rest pose."""
    return unit(tree.rest[leg.root] - _at_rest(tree, leg)[leg.end])


def _at_rest(tree: Tree, limb: Limb) -> Floats:
    """(len(chain) + 1, 3) the chain's heads in the rest pose, then its tip."""
    return np.concatenate([tree.rest[list(limb.chain)], tree.rest_tips[limb.chain[-1], None]])


def _lowest(tree: Tree, limb: Limb, heights: Floats) -> Floats:
    """The least of (..., len(chain) + 1) heights from the limb's end on; a guessed tip counts only as that end."""
    return heights[..., limb.end : None if tree.has_true_tips or limb.end == len(limb.chain) else -1].min(axis=-1)


def _rest_height(tree: Tree, pair: Sequence[Limb], upward: Floats) -> float:
    """The height of the limbs' lowest point in the rest pose."""
    if tree.skin:
        is_on_limb = np.isin(tree.skin.bones[:, 0], np.flatnonzero(tree.below(*(limb.root for limb in pair))))
        if is_on_limb.any():
            return float((tree.skin.rest[is_on_limb] @ upward).min())
    return min(float(_lowest(tree, limb, _at_rest(tree, limb) @ upward)) for limb in pair)


def hind_pair(tree: Tree, bone_names: Sequence[str], pairs: Sequence[Pair], upward: Floats | None) -> Pair | None:
    """The likeliest legs: long, near the skeleton's root, and named so.

    A modeled character has an `upward`. Its legs are its lowest limbs, and unnamed ones must be seen to stand.
    """
    if not pairs:
        return None
    longest = max(pair[0].length for pair in pairs)

    def score(pair: Pair) -> float:
        result = pair[0].length - 2 * limbs.depth(tree, tree.fork(pair[0].root, pair[1].root))
        if upward is not None:
            result -= HEIGHT_COST * _rest_height(tree, pair, upward)
        return result / longest + _named_like_a_leg(pair[0], bone_names)

    best = max(pairs, key=score)
    if limbs.is_named(best[0], bone_names, names.ARM):  # first-person arms, or a fish's fins
        return None
    if upward is None or limbs.is_named(best[0], bone_names, names.LEG):
        return best
    band = NEAR_GROUND_LEGS * best[0].length
    return best if rest_stands(tree, best, upward) or stands_in_clips(tree, best, upward, band) else None


def _named_like_a_leg(limb: Limb, bone_names: Sequence[str]) -> int:
    """1 if the limb is named like a hind leg, -1 if like an arm or a foreleg, else 0."""
    if limbs.is_named(limb, bone_names, names.ARM | names.FRONT):
        return -1
    return int(limbs.is_named(limb, bone_names, names.LEG))


def rest_stands(tree: Tree, legs: Sequence[Limb], upward: Floats) -> bool:
    """Whether the rest pose has these legs level with each other, and the rest of the body above their ends."""
    heights, band = tree.rest @ upward, NEAR_GROUND_LEGS * legs[0].length
    lowest = _rest_height(tree, legs, upward)
    is_level = np.ptp(heights[[leg.end_bone for leg in legs[:2]]]) < LEVEL_FEET_LEGS * legs[0].length
    is_raised = heights[[tree.parents[legs[0].root], *legs[0].bones]].max() > lowest + band
    return bool(is_level and is_raised and lowest < heights[list(tree.members)].min() + band)


def stands_in_clips(tree: Tree, pair: Sequence[Limb], upward: Floats, band: float) -> bool:
    """Whether either limb often reaches down to within `band` of the body's lowest joint."""
    floor = (tree.heads[:, tree.members] @ upward).min(axis=1)
    ends = np.min([_lowest(tree, limb, limb.joints(tree) @ upward) for limb in pair], axis=0)
    tops = (tree.heads[:, pair[0].bones] @ upward).max(axis=1)
    return bool(np.mean((ends < floor + band) & (tops > ends + band)) > STANDING_TIME_SHARE)


def further_legs(
    tree: Tree, bone_names: Sequence[str], pairs: Sequence[Pair], hind: Sequence[Limb], upward: Floats, at_rest: bool
) -> list[Limb]:
    """The pairs that stand as the hind legs do: `at_rest` if that pose shows it, and else in the clips."""
    band, are_limbs_named = NEAR_GROUND_LEGS * hind[0].length, limbs.is_named(hind[0], bone_names, names.LEG)

    def is_leg(pair: Pair) -> bool:
        if are_limbs_named and not limbs.is_named(pair[0], bone_names, names.LEG | names.ARM | names.FRONT):
            return False  # such as a long coat
        if pair[0].length < SHORTEST_LEG_LEGS * hind[0].length or limbs.is_named(pair[0], bone_names, names.WING):
            return False
        if at_rest:
            rise = max(_rest_height(tree, [limb], upward) for limb in pair) - _rest_height(tree, hind, upward)
            return rise < (LEVEL_SOLES_LEGS * hind[0].length if tree.skin else band)
        is_named = limbs.is_named(pair[0], bone_names, names.LEG) and not limbs.is_named(pair[0], bone_names, names.ARM)
        if is_named and not stands_in_clips(tree, hind, upward, band):  # an insect that only flies
            return True
        # A person who crawls still has the arms of a person.
        above_feet = (tree.rest[pair[0].end_bone] - tree.rest[hind[0].end_bone]) @ rest_up(tree, hind[0])
        is_short = len(pairs) == 1 and pair[0].length < SHORTEST_FORELEG_LEGS * hind[0].length
        is_arm = is_short or above_feet > RESTING_HAND_HEIGHT_LEGS * hind[0].length
        return (is_named or not is_arm) and stands_in_clips(tree, pair, upward, band)

    return [limb for pair in pairs if is_leg(pair) for limb in pair]


def without_false_knee(tree: Tree, bone_names: Sequence[str], limb: Limb, upward: Floats) -> Limb:
    """A bone that lies flat on the ground in the modeled pose is a foot, also where it is a leg's first or second."""
    joints, floor = _at_rest(tree, limb), _rest_height(tree, [limb], upward)
    above = tree.parents[limb.root]

    def is_foot(at: int, hanging_from: Floats) -> bool:
        name, along = bone_names[limb.chain[at]], unit(joints[at + 1] - joints[at])
        is_flat = abs(along @ upward) < FLAT_SINE and names.limb_joint(name) is None
        is_low = joints[at] @ upward - floor < LOW_FOOT_SHARE * (hanging_from @ upward - floor)
        return bool(is_low and (is_flat or names.suggests(name, names.FOOT)))

    if limb.end >= len(limb.chain) - 1 and is_foot(limb.upper, tree.rest[above]):
        hanging = float(length(tree.shape[0, limb.root] - tree.shape[0, above]))
        return replace(limb, middle=limb.upper, end=limb.upper, segments=(0.0, hanging))
    if not limb.is_straight and is_foot(limb.middle, joints[limb.upper]):
        return replace(limb, middle=limb.upper, end=limb.middle, segments=(0.0, limb.segments[0]))
    return limb


def may_be_a_leg(tree: Tree, bone_names: Sequence[str], limb: Limb, upward: Floats) -> bool:
    """Any single bone is a straight limb. To be a leg, it needs the name of one, to point down, or to be a foot."""
    if not limb.is_straight or limbs.is_named(limb, bone_names, names.LEG):
        return True
    if not tree.skin:
        return False
    is_foot = without_false_knee(tree, bone_names, limb, upward).is_floating
    return is_foot or bool(rest_up(tree, limb) @ upward > SLOPE_SINE)


def with_foot(
    tree: Tree, limb: Limb, upward: Floats, at_rest: bool, known: int | None, toes: Sequence[int] | None
) -> Leg:
    """Unless its place in the chain is `known`, the foot is the first bone from the limb's end on near the ground."""
    heights = (_at_rest(tree, limb)[None] if at_rest else limb.joints(tree))[:, limb.end :] @ upward

    def is_low(floor: Floats) -> Mask:
        return np.percentile(heights - floor[:, None], 25, axis=0) < NEAR_GROUND_LEGS * limb.length

    is_open = tree.has_true_tips and known is None and not limb.is_straight
    stands_on_tip = is_open and not is_low(heights[:, -1])[:-1].any()
    hip = tree.parents[limb.root] if limb.is_floating else limb.root
    if limb.end == len(limb.chain) or stands_on_tip:
        return Leg(limb, limb.chain[-1], None, has_ankle=False, hip=hip)
    at = limb.end + int(np.argmax(is_low(heights[:, :-1].min(axis=1))[:-1])) if known is None else known
    foot = limb.chain[at]
    if toes is None:
        distances = np.median(length(tree.shape - tree.shape[:, [foot]]), axis=0)
        toes = [bone for bone in limb.chain[at + 1 :] if distances[bone] > MIN_BALL_DISTANCE_LEGS * limb.length]
    return Leg(limb, foot, next((toe for toe in toes if foot in tree.lineage(toe)[1:]), None), has_ankle=True, hip=hip)


def named_foot(limb: Limb, bone_names: Sequence[str]) -> int | None:
    """Returns the place in the chain of the foot, if the limb's end or the next bone alone is named so.

    A chibi's ankle is as high as a bird's hock, and the hock of a bird that sits is as low as an ankle.
    """
    named = [
        at
        for at, bone in enumerate(limb.chain[limb.end : limb.end + 2], limb.end)
        if names.suggests(bone_names[bone], names.FOOT) and not names.suggests(bone_names[bone], names.END)
    ]
    return named[0] if len(named) == 1 else None


def length_of(tree: Tree, leg: Leg) -> float:
    """From the hip to the joint or tip that the leg stands on, so a hind leg counts its third segment."""
    limb = leg.limb
    last = limb.chain.index(leg.foot) if leg.has_ankle else len(limb.chain)
    below = np.median(length(np.diff(limb.shape(tree)[:, limb.end : last + 1], axis=1)), axis=0)
    return limb.length + float(below.sum())
