"""The spine, and whether the body carries it as a person does."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from ..math.arrays import Floats, Mask, dot, length, unit
from . import names
from .hierarchy import TWIN_SHARE
from .legs import Leg
from .limbs import Limb
from .tree import Tree

UPRIGHT_COSINE = 0.7  # a trunk within 45 degrees of the legs' line is upright; a bird's or a dinosaur's is not
HIP_DROP_THIGHS = 0.45  # a person's hip joints lie less far below the pelvis, in lengths of the thigh
TAIL_LEGS = 0.5  # a chain behind the hips that is this long, in leg lengths, is a tail


def find_spine(
    tree: Tree, bone_names: Sequence[str], legs: Sequence[Limb], arms: Sequence[Limb], ends: Sequence[int] | None
) -> tuple[int, ...]:
    """The bones from the pelvis to the head, or between the `ends` that the user chose."""
    if ends:
        first, last = ends
    else:
        first = tree.fork(legs[0].root, legs[1].root) if len(legs) > 1 else tree.members[0]
        last = _head(tree, bone_names, first, legs, arms)
    fork = tree.fork(first, last)
    rising, falling = tree.lineage(first), tree.lineage(last)
    return (*rising[: rising.index(fork)], *falling[falling.index(fork) :: -1])


def _head(tree: Tree, bone_names: Sequence[str], pelvis: int, legs: Sequence[Limb], arms: Sequence[Limb]) -> int:
    roots = {limb.root for limb in (*legs, *arms)}
    above_limbs = {bone for root in roots for bone in tree.lineage(root)}
    named = [bone for bone in tree.members if names.suggests(bone_names[bone], names.HEAD)]
    heads = [bone for bone in named if bone not in above_limbs and roots.isdisjoint(tree.lineage(bone))]
    if heads and heads[0] != pelvis:
        return heads[0]
    front = arms or legs[2:]
    chest = tree.fork(front[0].root, front[1].root) if len(front) > 1 else pelvis
    onward = [child for child in tree.children[chest] if child not in above_limbs]
    # What has a twin is a limb or an ear, and no neck.
    sizes = np.array([tree.links[child] + tree.reach[child] for child in onward])
    onward = [child for child, size in zip(onward, sizes, strict=True) if np.isclose(sizes, size, TWIN_SHARE).sum() < 2]
    if not onward:
        return chest
    neck = tree.main_chain(max(onward, key=lambda child: tree.links[child] + tree.reach[child]))
    # Eyes, jaw and ears branch off at the head. A jaw alone does not, so only its name tells it.
    neck = [neck[0], *takewhile(lambda bone: not names.suggests(bone_names[bone], names.FACE), neck[1:])]
    return next((bone for bone in neck if len(tree.children[bone]) != 1), neck[-1])


def is_arms_only(tree: Tree, bone_names: Sequence[str], spine: Sequence[int], arms: Sequence[Limb]) -> bool:
    """Whether a body without legs has one arm or two, and no head. Where the arms are named, a head would be too."""

    def has(words: frozenset[str]) -> bool:
        return any(names.suggests(bone_names[bone], words) for bone in tree.members if bone not in tree.unseen)

    if has(names.ARM):
        return not has(names.HEAD | names.WING | {"tail", "body"})
    return bool(arms) and spine[-1] in tree.lineage(arms[0].root)


def is_humanoid(tree: Tree, legs: Sequence[Leg], arms: Sequence[Limb], spine: Sequence[int], up: Floats | None) -> bool:
    """Whether the body has two legs of two segments and a foot, under an upright trunk.

    What a clip does with it does not matter: a person may bend over or crawl throughout. `up` is None
    unless the rest pose stands.
    """
    if len(legs) != 2 or any(leg.limb.is_straight for leg in legs):
        return False
    if not all(leg.has_ankle and leg.foot == leg.limb.end_bone for leg in legs):
        return False
    if _has_third_segment(tree, [leg.limb for leg in legs]):
        return False
    if tree.skin and up is not None:
        is_sprawling = unit(tree.rest[legs[0].limb.root] - tree.rest[legs[0].foot]) @ up < UPRIGHT_COSINE
        return not is_sprawling and bool(_is_upright(tree.rest[None], legs, spine)[0] and _has_human_knees(tree, legs))
    # Any other rest pose may be a frame of the motion, or no pose at all. A level trunk needs a tail to balance it.
    if not _has_tail(tree, legs, arms, spine):
        return True
    return bool(np.median(_is_upright(tree.heads, legs, spine)))


def _is_upright(heads: Floats, legs: Sequence[Leg], spine: Sequence[int]) -> Mask:
    """(poses,) where the trunk continues the legs."""
    hips = heads[:, [leg.limb.root for leg in legs]].mean(axis=1)
    along_legs = unit(hips - heads[:, [leg.foot for leg in legs]].mean(axis=1))
    return (dot(unit(heads[:, spine[-1]] - hips), along_legs) > UPRIGHT_COSINE) | (len(spine) < 2)


def _has_human_knees(tree: Tree, legs: Sequence[Leg]) -> bool:
    """Whether they are nearly straight in the rest pose, and not folded as a frog's or a walking machine's are."""
    joints = [[leg.limb.root, leg.limb.chain[leg.limb.middle], leg.foot] for leg in legs]
    segments = unit(np.diff(tree.rest[joints], axis=1))
    return bool(dot(segments[:, 0], segments[:, 1]).min() > UPRIGHT_COSINE)


def _has_third_segment(tree: Tree, legs: Sequence[Limb]) -> bool:
    """Whether the bones above the thighs are side by side and reach down, so that the "knees" are hocks."""
    above, hips, feet = (
        tree.heads[:, bones]
        for bones in zip(*((tree.parents[leg.root], leg.root, leg.end_bone) for leg in legs), strict=True)
    )
    is_apart = np.median(length(above[:, 0] - above[:, 1]) - length(hips[:, 0] - hips[:, 1]) / 2) > 0
    return bool(is_apart and np.median(dot(hips - above, unit(feet - above))) > HIP_DROP_THIGHS * legs[0].segments[0])


def _has_tail(tree: Tree, legs: Sequence[Leg], arms: Sequence[Limb], spine: Sequence[int]) -> bool:
    taken = {*spine, *(bone for limb in (*(leg.limb for leg in legs), *arms) for bone in tree.lineage(limb.root))}
    branches = (child for bone in tree.lineage(spine[0]) for child in tree.children[bone] if child not in taken)
    return any(tree.children[child] and tree.reach[child] > TAIL_LEGS * legs[0].limb.length for child in branches)
