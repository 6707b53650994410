"""Builds the anatomical tree from a skeleton's bones, its skin and its poses."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..data.clip import Clip, Poses, Skeleton
from ..math import kinematics, quaternion
from ..math.arrays import TINY, Floats, Mask, dot, length, median, percentile, unit
from . import names
from .tips import ALONG_COSINE, LONGEST_BONE, extent_of, find_tips, skinned_bones
from .tree import Tree

# The lengths below are shares of the body's extent, which is about its height.
LOOSE_WOBBLE = 0.08  # a joint that strays this far in its parent's frame is not fixed to it; noise is less
NEAR_JOINT = 0.05  # an exported foot or twist bone starts this near the bone that it belongs to
NEAR_BODY = 0.25  # no link of a trunk is longer, so a hip or shoulder starts this near, and a farther root is outside

SIBLING_SHARE = 0.1  # of a bone's length: what starts this near its head does not hang from it
TWIN_SHARE = 0.05  # of their size: the two sides of a modeled rig differ by less
MAX_CARRIERS = 4  # a longer chain before the first fork is a body itself: an arm, a snake
WOBBLE_WEIGHT = 5.0  # moving together is better evidence of a joint than lying near


def build(clip: Clip, poses: Poses, chosen: Collection[int] = ()) -> Tree:
    """The bones that the user has `chosen` become members, whatever they are."""
    skeleton, heads, rotations = clip.skeleton, poses.positions, poses.rotations
    skin = clip.scenery.skin if clip.scenery else None
    is_skinned = skinned_bones(skeleton, skin)
    skin = None if is_skinned is None else skin
    bones = _body_candidates(skeleton, is_skinned, chosen)
    parents, among = [-1] * len(skeleton.names), set(bones)
    for bone in bones:
        parents[bone] = next((b for b in kinematics.lineage(skeleton.parents, bone)[1:] if b in among), -1)

    extent = extent_of(heads[:, bones])
    offsets, wobble = _seen_from(heads, heads[:, parents], rotations[:, parents], extent)
    links = np.where(np.array(parents) < 0, 0.0, length(offsets))
    is_loose = (wobble > LOOSE_WOBBLE) & (np.array(parents) >= 0)
    tips = find_tips(skeleton, skin, parents, links * extent, extent)

    shown = (
        set(bones) if is_skinned is None else _shown(parents, bones, {*np.flatnonzero(is_skinned).tolist(), *chosen})
    )
    is_far = is_loose | (links > NEAR_BODY)
    shown_parents = [parent if bone in shown else -1 for bone, parent in enumerate(parents)]
    top, carriers = _find_top(shown_parents, sorted(shown), links, is_far, skeleton.names)
    strays = {bone: NEAR_JOINT for bone in bones if parents[bone] in carriers and bone not in (top, *carriers)}
    strays |= {bone: NEAR_BODY for bone in bones if parents[bone] < 0 and bone not in (top, *carriers)}
    for bone in (top, *carriers, *strays):
        parents[bone] = -1
    needed = {kinematics.lineage(parents, bone)[-1] for bone in chosen} - {top}
    strays = {b: near for b, near in strays.items() if b in shown or names.limb_joint(skeleton.names[b]) == 2}
    strays |= dict.fromkeys(sorted(needed - set(carriers)), np.inf)
    costs = {bone: _costs(bone, strays, bones, parents, poses, skeleton, tips, extent) for bone in strays}
    _adopt(parents, top, costs)

    members = [bone for bone in kinematics.parents_first(parents) if kinematics.lineage(parents, bone)[-1] == top]
    tips = find_tips(skeleton, skin, parents, links * extent, extent)
    rest_rotations = quaternion.IDENTITY if skeleton.rest_rotations is None else skeleton.rest_rotations
    rest_scales = np.maximum(skin.scales, TINY)[:, None] if skin else 1.0
    return Tree(
        parents=tuple(parent if bone in members else -1 for bone, parent in enumerate(parents)),
        members=tuple(members),
        carriers=tuple(carriers),
        loose=frozenset(),
        heads=heads,
        tips=heads + quaternion.rotate(rotations, tips),
        rest=skeleton.rest,
        rest_tips=skeleton.rest + quaternion.rotate(rest_rotations, tips / rest_scales),
        local_tips=tips,
        is_skinned=skin is not None,
        has_true_tips=skin is not None or skeleton.rest_rotations is None,
    )


def with_loose(tree: Tree, poses: Poses, fixed: Collection[int]) -> Tree:
    """Marks the members that slide on their parent. Bones of the limbs and spine are `fixed`, though they stretch."""
    parents = list(tree.parents)
    _, wobble = _seen_from(
        tree.heads, tree.heads[:, parents], poses.rotations[:, parents], extent_of(tree.heads[:, tree.members])
    )
    return replace(tree, loose=frozenset(b for b in tree.members[1:] if wobble[b] > LOOSE_WOBBLE and b not in fixed))


def _body_candidates(skeleton: Skeleton, is_skinned: Mask | None, chosen: Collection[int]) -> list[int]:
    """The deforming bones, less the branches that are named as IK helpers: exports mark every bone as deforming."""
    deforms = np.array(skeleton.deforms)
    if not deforms.any():
        deforms[:] = True
    is_wanted = np.array([not names.suggests(name, names.HELPER) for name in skeleton.names])
    if is_skinned is not None:
        is_wanted |= is_skinned
    for bone, parent in reversed(list(enumerate(skeleton.parents))):
        if parent >= 0 and is_wanted[bone] and deforms[bone] and not names.suggests(skeleton.names[bone], names.END):
            is_wanted[parent] = True
    for bone, parent in enumerate(skeleton.parents):
        if parent >= 0 and names.suggests(skeleton.names[bone], names.END) and not is_wanted[parent]:
            is_wanted[bone] = False
    is_wanted = is_wanted & deforms if (is_wanted & deforms).any() else deforms
    for bone in chosen:
        line = kinematics.lineage(skeleton.parents, bone)
        # With the bones that join it to the body, if any do, and below with those that hang from it.
        is_wanted[line[: next((at for at, above in enumerate(line) if is_wanted[above]), 1)]] = True
    for bone in range(len(is_wanted)) if chosen else ():
        is_wanted[bone] |= not set(chosen).isdisjoint(kinematics.lineage(skeleton.parents, bone))
    return [int(bone) for bone in np.flatnonzero(is_wanted)]


def _shown(parents: list[int], bones: list[int], skinned: set[int]) -> set[int]:
    """The bones above or below one that moves skin. Any other branch is a control, whatever its name."""
    above = {bone for each in skinned for bone in kinematics.lineage(parents, each)}
    return {bone for bone in bones if bone in above or not skinned.isdisjoint(kinematics.lineage(parents, bone))}


def _seen_from(heads: Floats, origins: Floats, frames: Floats, extent: float) -> tuple[Floats, Floats]:
    """Where the heads usually lie in other bones' frames, and how far they stray from there, in extents."""
    local = quaternion.unrotate(frames, heads - origins) / extent
    usual = median(local)
    return usual, percentile(length(local - usual), 90)


def _find_top(
    parents: list[int], bones: list[int], links: Floats, is_far: Mask, bone_names: Sequence[str]
) -> tuple[int, list[int]]:
    """The body's first bone, and the roots above it that only carry it."""
    children = kinematics.children_of(parents)
    counts, sizes, reach = np.ones(len(parents), int), np.zeros(len(parents)), np.zeros(len(parents))
    for bone in reversed(bones):
        if parents[bone] >= 0:
            counts[parents[bone]] += counts[bone]
            sizes[parents[bone]] += sizes[bone] + links[bone]
            reach[parents[bone]] = max(reach[parents[bone]], reach[bone] + links[bone])

    def has_twin(bone: int, among: list[int]) -> bool:
        alike = (b for b in among if counts[b] == counts[bone] and abs(sizes[b] - sizes[bone]) <= TWIN_SHARE * sizes[b])
        return any(other != bone for other in alike)

    def is_limb(bone: int) -> bool:
        is_named = counts[bone] > 1 and names.limb_joint(bone_names[bone]) == 0  # its foot may be an IK control
        return bool(is_named or (counts[bone] > 2 and reach[bone] > NEAR_BODY))

    roots = [bone for bone in bones if parents[bone] < 0]
    trunk = [max(roots, key=lambda bone: counts[bone])]
    if 2 * counts[trunk[0]] <= len(bones):
        # A control rig leaves the body in pieces. A hand has the most bones; the spine is the largest without a twin.
        trunk = [max((b for b in roots if not has_twin(b, roots)), key=lambda bone: sizes[bone], default=trunk[0])]
    while children[trunk[-1]]:
        largest = max(children[trunk[-1]], key=lambda child: counts[child])
        others = [child for child in children[trunk[-1]] if child != largest]
        is_joined = not is_far[largest] and any(counts[child] > 1 and not is_far[child] for child in others)
        has_limbs = sum(map(is_limb, others)) > 1
        if is_joined or has_limbs or 2 * counts[largest] <= counts[trunk[0]]:
            break
        trunk.append(largest)
    is_body = len(children[trunk[-1]]) > 1 and len(trunk) <= MAX_CARRIERS + 1
    cut = len(trunk) - 1 if is_body else 0
    return trunk[cut], trunk[:cut]


def _costs(
    stray: int,
    strays: dict[int, float],
    bones: list[int],
    parents: list[int],
    poses: Poses,
    skeleton: Skeleton,
    tips: Floats,
    extent: float,
) -> Floats:
    """(B,) how badly each bone would do as the stray's parent; infinite where it cannot be."""
    is_leaf = np.array([not children for children in kinematics.children_of(parents)])
    tips, heads = tips / extent, poses.positions

    def fit(offsets: Floats) -> tuple[Floats, Floats, Mask]:
        """How far the stray lies from each bone and along it, and whether it continues a last bone."""
        along = np.clip(dot(offsets, tips) / np.maximum(dot(tips, tips), TINY), 0, 1)
        is_in_line = dot(unit(offsets), unit(skeleton.tips)) > ALONG_COSINE
        return length(offsets - along[:, None] * tips), along, is_leaf & is_in_line & (length(offsets) < LONGEST_BONE)

    offsets, wobble = np.zeros(tips.shape), np.full(len(tips), np.inf)  # most of a control rig is no candidate
    offsets[bones], wobble[bones] = _seen_from(heads[:, [stray]], heads[:, bones], poses.rotations[:, bones], extent)
    distance, along, continues = fit(offsets)
    fits = (wobble < LOOSE_WOBBLE) & ((distance < strays[stray]) | continues)
    if skeleton.rest_rotations is not None:
        # An IK foot leaves a leg that cannot reach it; at rest it still continues the shin.
        at_rest = quaternion.unrotate(skeleton.rest_rotations, skeleton.rest[stray] - skeleton.rest) / extent
        rest_distance, _, rest_continues = fit(at_rest)
        fits |= rest_continues | (is_leaf & (rest_distance < NEAR_JOINT))
    if np.isinf(strays[stray]):
        fits[:] = True
    # One that starts at or behind another stray's head is its sibling, as two collarbones are.
    is_sibling = np.isin(np.arange(len(parents)), list(strays)) & (along < SIBLING_SHARE) & ~continues
    return np.where(fits, distance + WOBBLE_WEIGHT * wobble + np.where(is_sibling, NEAR_BODY, 0), np.inf)


def _adopt(parents: list[int], top: int, costs: dict[int, Floats]) -> None:
    """Hangs each stray bone from the body's bone that it moves with, the surest first."""
    roots = np.array([kinematics.lineage(parents, bone)[-1] for bone in range(len(parents))])
    in_body = roots == top
    while costs:
        offers = {stray: np.where(in_body, cost, np.inf) for stray, cost in costs.items()}
        stray = min(offers, key=lambda each: offers[each].min())
        if np.isinf(offers[stray].min()):
            return
        parents[stray] = int(np.argmin(offers[stray]))
        in_body |= roots == stray
        del costs[stray]
