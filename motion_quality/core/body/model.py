"""The body's parts and measures, worked out for a skeleton or set by the user."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..config.settings import Settings
from ..data.clip import Clip, Poses
from ..math.arrays import TINY
from . import hierarchy, limbs, names, overrides, tips, trunk, up_and_scale
from . import legs as leg_parts
from .legs import Leg
from .limbs import Limb, Pair
from .tree import Tree

__all__ = ["Body", "Leg", "find_body"]


@dataclass(frozen=True, eq=False)
class Body:
    tree: Tree
    legs: tuple[Leg, ...]  # in pairs, the hind legs first
    arms: tuple[Limb, ...]
    spine: tuple[int, ...]  # pelvis to head
    up: str
    unit: float  # meters per unit of the clip
    leg_length: float  # in the clip's units
    height_cm: float  # the figure's, body-scaled: about 180 for an adult, and several times that for a chibi
    rest_stands: bool  # whether the rest pose shows the character standing
    is_arms_only: bool  # a pair of first-person arms, which has no floor
    is_humanoid: bool  # built like a person, so it has heels and a person's joints

    @property
    def scale(self) -> float:
        """Body-scaled centimeters per unit of the clip."""
        return up_and_scale.REFERENCE_LEG_CM / self.leg_length

    @property
    def limbs(self) -> tuple[Limb, ...]:
        return (*(leg.limb for leg in self.legs), *self.arms)

    @cached_property
    def main_bones(self) -> tuple[int, ...]:
        """The spine, and each limb down to its hand or foot."""
        in_limbs = (bone for limb in self.limbs for bone in limb.chain[limb.upper : limb.end + 1])
        return tuple(dict.fromkeys((*self.spine, *in_limbs)))


def find_body(clip: Clip, settings: Settings) -> Body:
    """Works the body out from the clip's skeleton, skin and poses. `Subject.body` passes the poses of all actions."""
    poses, bone_names = Poses.of(clip), clip.skeleton.names
    tree, chosen = overrides.tree_with(clip, poses, settings)
    usual_up = up_and_scale.axis_vector(clip.usual_up)
    found = limbs.candidates(tree, bone_names)
    candidates = [limb for limb in found if leg_parts.may_be_a_leg(tree, bone_names, limb, usual_up)]
    pairs = _apart_from([*(chosen.legs or ()), *(chosen.arms or ())], limbs.pair_up(tree, bone_names, candidates))

    standing = _hind_legs(clip, tree, pairs, candidates) if chosen.legs is None else chosen.legs
    pairs = _apart_from(standing, pairs)
    named = [limb for pair in pairs if limbs.is_named(pair[0], bone_names, names.LEG) for limb in pair]
    # With arms and legs and little else, the hind legs show which way is up. A spider needs all of its limbs.
    others = named or [limb for pair in pairs for limb in pair if len(pairs) > 2]
    up = settings.up or up_and_scale.find_up(clip, tree, standing and [*standing, *others])
    upward = up_and_scale.axis_vector(up)
    # A rig that was made from joint positions rests in a frame of its motion, whose feet need not be flat.
    is_modeled = clip.skeleton.rest_rotations is not None and clip.skeleton.shows_twist
    at_rest = bool(standing) and is_modeled and leg_parts.rest_stands(tree, standing, upward)
    if standing and chosen.legs is None:
        standing = [*standing, *leg_parts.further_legs(tree, bone_names, pairs, standing, upward, at_rest)]
    arms = _arms(bone_names, _apart_from(standing, pairs), len(standing)) if chosen.arms is None else chosen.arms
    if at_rest and tree.skin and not settings.feet:
        standing = [leg_parts.without_false_knee(tree, bone_names, limb, upward) for limb in standing]

    def foot_of(limb: Limb) -> int | None:
        return limb.end if settings.feet else leg_parts.named_foot(limb, bone_names) if len(standing) <= 2 else None

    legs = tuple(leg_parts.with_foot(tree, limb, upward, at_rest, foot_of(limb), chosen.toes) for limb in standing)
    spine = trunk.find_spine(tree, bone_names, standing, arms, chosen.spine)
    ends = [*spine, *(arm.end_bone for arm in arms), *(leg.limb.chain[-1] for leg in legs)]
    tree = hierarchy.with_loose(tree, poses, {bone for end in ends for bone in tree.lineage(end)})
    on_tips = {limb.end_bone for limb in (*standing, *arms) if limb.end == len(limb.chain)}
    tree = replace(tree, local_tips=tips.without_guesses(tree, on_tips))
    leg_length = _leg_length(clip, settings, tree, legs)
    return Body(
        tree=tree,
        legs=legs,
        arms=tuple(arms),
        spine=spine,
        up=up,
        unit=settings.unit or up_and_scale.find_unit(leg_length, clip.stated_unit),
        leg_length=leg_length,
        height_cm=up_and_scale.find_height(tree, upward, at_rest) * up_and_scale.REFERENCE_LEG_CM / leg_length,
        rest_stands=at_rest,
        is_arms_only=not legs and trunk.is_arms_only(tree, bone_names, spine, arms),
        is_humanoid=trunk.is_humanoid(tree, legs, arms, spine, upward if at_rest else None),
    )


def _hind_legs(clip: Clip, tree: Tree, pairs: Sequence[Pair], candidates: Sequence[Limb]) -> list[Limb]:
    """The likeliest pair, or else single limbs that are named as legs."""
    bone_names = clip.skeleton.names
    modeled_up = up_and_scale.axis_vector(clip.usual_up) if tree.skin else None
    if pair := leg_parts.hind_pair(tree, bone_names, pairs, modeled_up):
        return list(pair)
    named = [
        limb
        for limb in candidates
        if limbs.is_named(limb, bone_names, names.LEG) and not limbs.is_named(limb, bone_names, names.ARM)
    ]
    roots = {limb.root for limb in named}
    return [limb for limb in named if roots.isdisjoint(tree.lineage(limb.root)[1:])]


def _arms(bone_names: Sequence[str], pairs: Sequence[Pair], leg_count: int) -> list[Limb]:
    """The longest pair, one that is named so first. On four legs, an unnamed pair is ears, horns or feelers."""

    def rank(pair: Pair) -> tuple[bool, bool, float]:
        limb = pair[0]
        return limbs.is_named(limb, bone_names, names.HAND), limbs.is_named(limb, bone_names, names.ARM), limb.length

    pairs = [pair for pair in pairs if not any(limb.is_straight for limb in pair)]
    possible = [pair for pair in pairs if leg_count <= 2 or limbs.is_named(pair[0], bone_names, names.ARM)]
    return list(max(possible, key=rank, default=()))


def _leg_length(clip: Clip, settings: Settings, tree: Tree, legs: Sequence[Leg]) -> float:
    """A body without legs gets those of an adult of its span."""
    if settings.leg_length:
        return settings.leg_length
    if legs:
        return float(np.mean([leg_parts.length_of(tree, leg) for leg in legs[:2]]))
    if (span := max(tree.span, float(np.max(up_and_scale.skin_size(tree))))) > TINY:
        return span * up_and_scale.REFERENCE_LEG_CM / up_and_scale.REFERENCE_SPAN_CM
    return up_and_scale.REFERENCE_LEG_CM / 100 / (settings.unit or clip.stated_unit or 1.0)


def _apart_from(taken: Sequence[Limb], pairs: Sequence[Pair]) -> list[Pair]:
    bones = {bone for limb in taken for bone in limb.bones}
    return [pair for pair in pairs if not any(bones.intersection(limb.bones) for limb in pair)]
