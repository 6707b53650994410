"""The body's parts and measures, as found or as the user set them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..config.settings import Settings, unknown_name
from ..data.clip import Clip
from ..data.errors import InputError
from ..math.arrays import TINY, Floats
from . import limbs, up_and_scale
from .limbs import Limb, Pair
from .names import FOOT, suggests
from .tree import Tree, build

FOOT_HEIGHT_LEGS = 0.22  # an ankle in high heels is lower than this; a dog's hock is higher, and no part of its paw
STANDING_BAND_LEGS = 0.2  # a limb that ends this near the lowest point, in leg lengths, may be standing
STANDING_RISE = 0.4  # a standing limb's root is above its end by this share of its length
STANDING_TIME_SHARE = 0.3  # a galloping foreleg stands this often; an arm that picks things up does not
RESTING_HAND_HEIGHT_LEGS = 0.7  # in the rest pose, even a hanging hand is this far above the feet
LEVEL_LEGS = 0.01  # a rest pose whose ankles differ more in height is a frame of the motion
MIN_BALL_DISTANCE_LEGS = 0.03  # a joint nearer than this to the ankle is a helper, not the ball of the foot


@dataclass(frozen=True)
class Leg:
    limb: Limb
    foot: int  # the bone that stands on the ground
    toe: int | None
    has_ankle: bool  # False for a leg that stands on its last bone's tip


@dataclass(frozen=True, eq=False)
class Body:
    tree: Tree
    legs: tuple[Leg, ...]
    arms: tuple[Limb, ...]
    spine: tuple[int, ...]  # pelvis to head
    up: str
    unit: float  # meters per unit of the clip
    leg_length: float  # in the clip's units
    rest_stands: bool  # whether the rest pose shows the character standing

    @property
    def scale(self) -> float:
        """Body-scaled centimeters per unit of the clip."""
        return up_and_scale.REFERENCE_LEG_CM / self.leg_length

    @property
    def is_humanoid(self) -> bool:
        """Whether it stands on two flat feet as a person does, so that it has heels, and human knees."""
        return len(self.legs) == 2 and all(leg.has_ankle and leg.foot == leg.limb.end_bone for leg in self.legs)

    @property
    def limbs(self) -> tuple[Limb, ...]:
        return (*(leg.limb for leg in self.legs), *self.arms)

    @cached_property
    def main_bones(self) -> tuple[int, ...]:
        """The spine, and each limb down to its hand or foot."""
        in_limbs = (bone for limb in self.limbs for bone in limb.chain[limb.upper : limb.end + 1])
        return tuple(dict.fromkeys((*self.spine, *in_limbs)))


def find_body(clip: Clip, settings: Settings) -> Body:
    tree = build(clip)
    names = clip.skeleton.names
    candidates = limbs.candidates(tree, names)
    pairs = limbs.pair_up(tree, candidates)

    legs = _chosen_legs(tree, names, settings)
    hands = _chosen(tree, names, settings.hands)
    arms = None if hands is None else [_limb_through(tree, names, end=hand) for hand in hands]
    pairs = _apart_from([*(legs or ()), *(arms or ())], pairs)
    is_automatic = legs is None
    if legs is None:
        unpaired = [limb for limb in candidates if limbs.hint(limb, names) > 0]
        legs = list(limbs.most_leglike(tree, names, pairs) or unpaired)
        if not unpaired and legs and limbs.hint(legs[0], names) < 0:
            legs = []  # first-person arms
    up = settings.up or up_and_scale.find_up(clip, tree, legs)
    upward = up_and_scale.axis_vector(up)
    pairs = _apart_from(legs, pairs)
    rest_stands = bool(legs) and clip.skeleton.rest_rotations is not None and _rest_stands(tree, legs, upward)
    if legs and is_automatic:
        legs += [limb for pair in pairs if _stands(tree, pair, legs[0], upward, rest_stands) for limb in pair]
    if arms is None:
        rest = _apart_from(legs, pairs)
        arms = list(max(rest, key=lambda pair: (-limbs.hint(pair[0], names), pair[0].length), default=()))

    by_span = tree.span * up_and_scale.REFERENCE_LEG_CM / up_and_scale.REFERENCE_SPAN_CM
    leg_length = settings.leg_length or (float(np.mean([leg.length for leg in legs[:2]])) if legs else by_span)
    if leg_length < TINY:
        leg_length = up_and_scale.REFERENCE_LEG_CM / 100 / (settings.unit or clip.stated_unit or 1.0)
    toes = _chosen(tree, names, settings.toes)
    return Body(
        tree=tree,
        legs=tuple(
            _with_foot(tree, leg, upward, rest_stands, bool(settings.feet) or _ends_in_foot(leg, names), toes)
            for leg in legs
        ),
        arms=tuple(arms),
        spine=_spine(tree, names, settings.spine, legs, arms),
        up=up,
        unit=settings.unit or up_and_scale.find_unit(leg_length, clip.stated_unit),
        leg_length=leg_length,
        rest_stands=rest_stands,
    )


def _chosen(tree: Tree, names: Sequence[str], chosen: Sequence[str] | None) -> list[int] | None:
    for name in chosen or ():
        if name not in names:
            raise unknown_name("bone", name, names)
        if names.index(name) not in tree.members:
            raise InputError(f"'{name}' is a control or helper; choose a deforming bone of the body")
    return None if chosen is None else [names.index(name) for name in chosen]


def _chosen_legs(tree: Tree, names: Sequence[str], settings: Settings) -> list[Limb] | None:
    thighs, feet = _chosen(tree, names, settings.legs), _chosen(tree, names, settings.feet)
    if feet is None:
        return None if thighs is None else [_limb_through(tree, names, upper=thigh) for thigh in thighs]
    above = [next((bone for bone in tree.lineage(foot) if bone in (thighs or ())), None) for foot in feet]
    return [_limb_through(tree, names, thigh, foot) for thigh, foot in zip(above, feet, strict=True)]


def _limb_through(tree: Tree, names: Sequence[str], upper: int | None = None, end: int | None = None) -> Limb:
    bone = upper if end is None else end
    assert bone is not None
    chain = tree.lineage(bone)[:0:-1] + tree.main_chain(bone)
    limb = limbs.fit(tree, names, chain, *(None if each is None else chain.index(each) for each in (upper, end)))
    if limb is None:
        raise InputError(f"'{names[bone]}' is not part of a limb with two segments")
    return limb


def _apart_from(taken: Sequence[Limb], pairs: list[Pair]) -> list[Pair]:
    bones = {bone for limb in taken for bone in limb.bones}
    return [pair for pair in pairs if not any(bones.intersection(limb.bones) for limb in pair)]


def _rest_stands(tree: Tree, legs: Sequence[Limb], upward: Floats) -> bool:
    heights = tree.rest @ upward
    lowest = min(heights[list(leg.chain)].min() for leg in legs)
    is_lowest = lowest < heights[list(tree.members)].min() + STANDING_BAND_LEGS * legs[0].length
    is_level = np.ptp(heights[[leg.end_bone for leg in legs[:2]]]) < LEVEL_LEGS * legs[0].length
    return bool(is_level and is_lowest and heights[legs[0].root] > lowest + STANDING_BAND_LEGS * legs[0].length)


def _stands(tree: Tree, pair: Pair, leg: Limb, upward: Floats, rest_stands: bool) -> bool:
    """Whether a further pair of limbs is legs too. A person who crawls still has arms in the rest pose."""
    if rest_stands:
        own, first = ((tree.rest[list(limb.chain)] @ upward).min() for limb in (pair[0], leg))
        if abs(own - first) < STANDING_BAND_LEGS * leg.length:
            return True
    above_foot = (tree.rest[pair[0].end_bone] - tree.rest[leg.end_bone]) @ up_and_scale.rest_up(tree, leg)
    if above_foot > RESTING_HAND_HEIGHT_LEGS * leg.length:
        return False
    lowest = (tree.heads[:, tree.members] @ upward).min(axis=1)
    standing = np.zeros(len(lowest), bool)
    for limb in pair:
        heights = limb.joints(tree) @ upward
        end = heights[:, limb.end :].min(axis=1)
        is_upright = heights[:, limb.upper] - end > STANDING_RISE * limb.length
        standing |= is_upright & (end < lowest + STANDING_BAND_LEGS * leg.length)
    return bool(standing.mean() > STANDING_TIME_SHARE)


def _ends_in_foot(limb: Limb, names: Sequence[str]) -> bool:
    """A chibi's ankle is as high as a dog's hock; only the name tells them apart."""
    return [suggests(names[bone], FOOT) for bone in limb.chain[limb.end :]][:2] == [True, False]


def _with_foot(
    tree: Tree, limb: Limb, upward: Floats, rest_stands: bool, is_chosen: bool, toes: list[int] | None
) -> Leg:
    if rest_stands and limb.end < len(limb.chain):  # the same for all of a character's clips
        heights = (tree.rest[[*limb.chain[limb.end :], limb.chain[-1]]] @ upward)[None]
    else:
        heights = limb.joints(tree)[:, limb.end :] @ upward
    usual = np.percentile(heights - heights[:, : max(heights.shape[1] - 1, 1)].min(axis=1, keepdims=True), 25, axis=0)
    at = limb.end + (0 if is_chosen else int(np.argmax(usual < FOOT_HEIGHT_LEGS * limb.length)))
    if at == len(limb.chain):
        return Leg(limb, limb.chain[-1], None, has_ankle=False)
    foot = limb.chain[at]
    if toes is None:
        far = MIN_BALL_DISTANCE_LEGS * limb.length
        toes = [b for b in limb.chain[at + 1 :] if np.linalg.norm(tree.heads[0, b] - tree.heads[0, foot]) > far]
    return Leg(limb, foot, next((toe for toe in toes if foot in tree.lineage(toe)[1:]), None), has_ankle=True)


def _spine(
    tree: Tree, names: Sequence[str], chosen: Sequence[str] | None, legs: Sequence[Limb], arms: Sequence[Limb]
) -> tuple[int, ...]:
    if ends := _chosen(tree, names, chosen):
        first, last = ends
    else:
        first = tree.fork(legs[0].root, legs[1].root) if len(legs) > 1 else tree.members[0]
        front = arms or legs[2:]
        last = tree.fork(front[0].root, front[1].root) if len(front) > 1 else first
        in_limbs = {bone for limb in (*legs, *arms) for bone in tree.lineage(limb.root)}
        onward = [child for child in tree.children[last] if child not in in_limbs]
        if onward:
            neck = tree.main_chain(max(onward, key=lambda child: tree.links[child] + tree.reach[child]))
            # Eyes, jaw and ears branch off at the head.
            last = next((bone for bone in neck if len(tree.children[bone]) != 1), neck[-1])
    fork = tree.fork(first, last)
    rising, falling = tree.lineage(first), tree.lineage(last)
    return (*rising[: rising.index(fork)], *falling[falling.index(fork) :: -1])
