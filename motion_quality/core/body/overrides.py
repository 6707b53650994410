"""The parts of the body that the user has named in the settings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..config.settings import Settings, unknown_name
from ..data.clip import Clip, Poses
from ..data.errors import InputError
from ..math.arrays import length
from . import hierarchy, limbs
from .limbs import SAME_PLACE, Limb
from .tree import Tree

PARTS = ("legs", "feet", "toes", "hands", "spine")


@dataclass(frozen=True)
class Overrides:
    """Each is None where the user has left it to be found."""

    legs: list[Limb] | None
    arms: list[Limb] | None
    toes: list[int] | None
    spine: list[int] | None  # its first and last bone


def tree_with(clip: Clip, poses: Poses, settings: Settings) -> tuple[Tree, Overrides]:
    """Any bone may be named. A control stands for the deforming bone in its place, or else joins the body itself."""
    names, tree = clip.skeleton.names, hierarchy.build(clip, poses)
    bones = {name: _bone_for(tree, names, name) for part in PARTS for name in getattr(settings, part) or ()}
    if outside := set(bones.values()) - set(tree.members):
        tree = hierarchy.build(clip, poses, outside)
    # A root that carries the body cannot be part of it, so it stands for the body's top.
    bones = {name: bone if bone in tree.members else tree.members[0] for name, bone in bones.items()}
    thighs, feet, toes, hands, spine = (
        None if (given := getattr(settings, part)) is None else [bones[name] for name in given] for part in PARTS
    )
    legs: list[Limb] | None
    if feet is not None:
        above = [next((bone for bone in tree.lineage(foot) if bone in (thighs or ())), None) for foot in feet]
        legs = [_limb_through(tree, names, thigh, foot) for thigh, foot in zip(above, feet, strict=True)]
    else:
        legs = None if thighs is None else [_limb_through(tree, names, upper=thigh) for thigh in thighs]
    arms = None if hands is None else [_limb_through(tree, names, end=hand) for hand in hands]
    return tree, Overrides(legs, arms, toes, spine)


def _bone_for(tree: Tree, names: Sequence[str], name: str) -> int:
    if name not in names:
        raise unknown_name("bone", name, names)
    if (bone := names.index(name)) in tree.members:
        return bone
    distances = np.median(length(tree.heads[:, tree.members] - tree.heads[:, [bone]]), axis=0)
    return tree.members[int(np.argmin(distances))] if distances.min() < SAME_PLACE * tree.span else bone


def _limb_through(tree: Tree, names: Sequence[str], upper: int | None = None, end: int | None = None) -> Limb:
    bone = upper if end is None else end
    assert bone is not None
    chain = tree.lineage(bone)[:0:-1] + limbs.chain_from(tree, names, bone)
    upper_at, end_at = (None if each is None else chain.index(each) for each in (upper, end))
    limb = limbs.fit(tree, names, chain, upper_at, end_at)
    if limb is None and bone != tree.members[0]:
        limb = limbs.straight(tree, chain, chain.index(bone))
    if limb is None:
        raise InputError(f"'{names[bone]}' is not part of a limb")
    return limb
