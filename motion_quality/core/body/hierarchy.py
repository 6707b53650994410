"""Builds the anatomical tree from a skeleton's bones, its skin and its poses."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.clip import Clip, Poses, Skeleton
from ..data.scenery import Skin
from ..math import kinematics, quaternion
from ..math.arrays import TINY, Floats, Mask, dot, length, median, percentile, unit
from . import names
from .tips import ALONG_COSINE, LONGEST_BONE, covers_body, find_tips
from .tree import Tree, extent_of

# The lengths below are shares of the body's extent, which is about its height.
LOOSE_WOBBLE = 0.08  # a joint that strays this far in its parent's frame is not fixed to it; noise is less
NEAR_JOINT = 0.05  # an exported foot or twist bone starts this near the bone that it belongs to
NEAR_BODY = 0.25  # no link of a trunk is longer, so a hip or shoulder starts this near, and a farther root is outside

SIBLING_SHARE = 0.1  # of a bone's length: what starts this near its head does not hang from it
TWIN_SHARE = 0.05  # of their size: the two sides of a modeled rig differ by less
MAX_CARRIERS = 4  # a longer chain before the first fork is a body itself: an arm, a snake
ON_FLOOR_SHARE = 0.2  # of the height of its child; a root that is lower lies on the floor
OFF_CENTER_COST = 1.0  # against a piece's length; an arm with a sword is as long as a spine, and has no twin
TWIN_COST = 1.0  # one leg hangs from the other only where there is no trunk at all
WOBBLE_WEIGHT = 5.0  # moving together is better evidence of a joint than lying near


def build(clip: Clip, poses: Poses, chosen: Collection[int] = ()) -> Tree:
    """The bones that the user has `chosen` become members, whatever they are."""
    skeleton, skin = clip.skeleton, clip.scenery.skin if clip.scenery else None
    skin = skin if skin and covers_body(skeleton, skin) else None
    bones = _body_candidates(skeleton, skin, chosen)
    parents, among = [-1] * len(skeleton.names), set(bones)
    for bone in bones:
        parents[bone] = next((b for b in kinematics.lineage(skeleton.parents, bone)[1:] if b in among), -1)

    # A skin was bound in the rest pose, so that shows the body's shape, whatever the actions do to it.
    size = float(np.median(skin.scales[np.unique(skin.bones)])) if skin else 1.0
    shape = _rest_of(skeleton, size) if skin else poses
    extent = extent_of(shape.positions[:, bones])
    offsets, _ = _seen_from(shape.positions, shape.positions[:, parents], shape.rotations[:, parents], extent)
    links = np.where(np.array(parents) < 0, 0.0, length(offsets))
    tips = find_tips(skeleton, skin, parents, links * extent, extent)
    rest = None if skeleton.rest_rotations is None else _rest_of(skeleton, size)
    pieces = _Pieces(skeleton, skin, poses, shape, rest, extent, bones, chosen, tuple(parents), links, tips / extent)

    top, carriers = pieces.top_and_carriers()
    strays = pieces.strays(top, carriers)
    for bone in bones:
        if bone in (top, *carriers, *strays) or parents[bone] in carriers:
            parents[bone] = -1
    _adopt(parents, top, {stray: pieces.costs(stray, strays, parents) for stray in strays})

    members = [bone for bone in kinematics.parents_first(parents) if kinematics.lineage(parents, bone)[-1] == top]
    tips = find_tips(skeleton, skin, parents, links * extent, extent)
    rest_rotations = quaternion.IDENTITY if skeleton.rest_rotations is None else skeleton.rest_rotations
    rest_scales = np.maximum(skin.scales, TINY)[:, None] if skin else 1.0
    rest_tips = skeleton.rest + quaternion.rotate(rest_rotations, tips / rest_scales)
    posed_tips = poses.positions + quaternion.rotate(poses.rotations, tips)
    return Tree(
        parents=tuple(parent if bone in members else -1 for bone, parent in enumerate(parents)),
        members=tuple(members),
        carriers=tuple(carriers),
        loose=frozenset(),
        heads=poses.positions,
        tips=posed_tips,
        rest=skeleton.rest,
        rest_tips=rest_tips,
        shape=shape.positions,
        shape_tips=rest_tips[None] * size if skin else posed_tips,
        local_tips=tips,
        skin=skin,
        has_true_tips=skin is not None or skeleton.rest_rotations is None,
    )


def with_loose(tree: Tree, poses: Poses, fixed: Collection[int]) -> Tree:
    """Marks the members that slide on their parent. Bones of the limbs and spine are `fixed`, though they stretch."""
    parents = list(tree.parents)
    _, wobble = _seen_from(tree.heads, tree.heads[:, parents], poses.rotations[:, parents], tree.extent)
    return replace(tree, loose=frozenset(b for b in tree.members[1:] if wobble[b] > LOOSE_WOBBLE and b not in fixed))


def _rest_of(skeleton: Skeleton, size: float) -> Poses:
    assert skeleton.rest_rotations is not None
    return Poses(skeleton.rest[None] * size, skeleton.rest_rotations[None])


def _body_candidates(skeleton: Skeleton, skin: Skin | None, chosen: Collection[int]) -> list[int]:
    """The deforming bones, less the branches that are named as IK helpers: exports mark every bone as deforming.

    A bone that only marks where its parent ends is left out too if there is a skin, which shows that better.
    """
    deforms = np.array(skeleton.deforms)
    if not deforms.any():
        deforms[:] = True
    is_skinned = np.isin(np.arange(len(deforms)), skin.bones if skin else [])
    is_end = np.array([names.suggests(name, names.END) for name in skeleton.names]) & ~is_skinned
    is_helper = np.array([names.suggests(name, names.HELPER) for name in skeleton.names])
    is_wanted = is_skinned | ~(is_helper | (is_end & bool(skin)))
    for bone, parent in reversed(list(enumerate(skeleton.parents))):
        if parent >= 0 and is_wanted[bone] and deforms[bone] and not is_end[bone]:
            is_wanted[parent] = True
    for bone, parent in enumerate(skeleton.parents):
        if parent >= 0 and is_end[bone] and not is_wanted[parent]:
            is_wanted[bone] = False
    is_wanted = is_wanted & deforms if (is_wanted & deforms).any() else deforms
    for bone in chosen:
        line = kinematics.lineage(skeleton.parents, bone)
        # With the bones that join it to the body, if any do, and below with those that hang from it.
        is_wanted[line[: next((at for at, above in enumerate(line) if is_wanted[above]), 1)]] = True
    if chosen:
        for bone in range(len(is_wanted)):
            is_wanted[bone] |= not set(chosen).isdisjoint(kinematics.lineage(skeleton.parents, bone))
    return [int(bone) for bone in np.flatnonzero(is_wanted)]


def _seen_from(heads: Floats, origins: Floats, frames: Floats, extent: float) -> tuple[Floats, Floats]:
    """Where the heads usually lie in other bones' frames, and how far they stray from there, in extents."""
    local = quaternion.unrotate(frames, heads - origins) / extent
    usual = median(local)
    return usual, percentile(length(local - usual), 90)


@dataclass(frozen=True, eq=False)
class _Pieces:
    """The body's bones as the file has parented them, which may be in several pieces. Lengths are in extents."""

    skeleton: Skeleton
    skin: Skin | None
    poses: Poses
    shape: Poses
    rest: Poses | None
    extent: float  # in the clip's units
    bones: list[int]
    chosen: Collection[int]
    parents: tuple[int, ...]
    links: Floats  # (B,) each bone's distance from its parent
    tips: Floats  # (B, 3) in each bone's frame

    @cached_property
    def children(self) -> list[list[int]]:
        return kinematics.children_of([parent if b in self.shown else -1 for b, parent in enumerate(self.parents)])

    @cached_property
    def shown(self) -> set[int]:
        """The bones above or below one that moves skin. Any other branch is a control, whatever its name."""
        if not self.skin:
            return set(self.bones)
        skinned = {*np.unique(self.skin.bones).tolist(), *self.chosen}
        above = {bone for start in skinned for bone in kinematics.lineage(self.parents, start)}
        return {b for b in self.bones if b in above or not skinned.isdisjoint(kinematics.lineage(self.parents, b))}

    @cached_property
    def counts(self) -> list[int]:
        """The number of bones in each bone's branch."""
        counts = [1] * len(self.parents)
        for bone in reversed(self.bones):
            counts[bone] += sum(counts[child] for child in self.children[bone])
        return counts

    @cached_property
    def reach(self) -> Floats:
        """(B,) the longest path from each bone to a joint of its branch."""
        reach = np.zeros(len(self.parents))
        for bone in reversed(self.bones):
            reach[bone] = max((reach[child] + self.links[child] for child in self.children[bone]), default=0.0)
        return reach

    def are_twins(self, first: int, second: int) -> bool:
        """Whether the two branches mirror each other in their names, or have the same build."""
        sizes = [self.reach[bone] or length(self.tips[bone]) for bone in (first, second)]
        is_alike = self.counts[first] == self.counts[second] and abs(sizes[0] - sizes[1]) <= TWIN_SHARE * sizes[0]
        is_named = names.are_mirrored(self.skeleton.names[first], self.skeleton.names[second])
        return first != second and bool(is_alike or is_named)

    def top_and_carriers(self) -> tuple[int, list[int]]:
        """Returns the body's first bone, and the roots above it that only carry it."""
        heads, parents, counts, bone_names = self.poses.positions, list(self.parents), self.counts, self.skeleton.names
        _, wobble = _seen_from(heads, heads[:, parents], self.poses.rotations[:, parents], self.extent)
        is_far = (wobble > LOOSE_WOBBLE) | (self.links > NEAR_BODY)

        def is_limb(bone: int) -> bool:
            is_named = counts[bone] > 1 and names.limb_joint(bone_names[bone]) == 0  # its foot may be an IK control
            return bool(is_named or (counts[bone] > 2 and self.reach[bone] > NEAR_BODY))

        trunk = [self._trunk_piece()]
        while self.children[trunk[-1]] and not self._has_flesh(trunk[-1]):
            largest = max(self.children[trunk[-1]], key=lambda child: counts[child])
            others = [child for child in self.children[trunk[-1]] if child != largest]
            is_joined = not is_far[largest] and any(counts[child] > 1 and not is_far[child] for child in others)
            if is_joined or sum(map(is_limb, others)) > 1 or 2 * counts[largest] <= counts[trunk[0]]:
                break
            trunk.append(largest)
        is_whole = 2 * counts[trunk[0]] > len(self.shown)
        is_body = len(self.children[trunk[-1]]) > 1 or (is_whole and self._has_flesh(trunk[-1]))
        cut = len(trunk) - 1 if is_body and len(trunk) <= MAX_CARRIERS + 1 else 0
        return trunk[cut], trunk[:cut]

    def _has_flesh(self, bone: int) -> bool:
        """Whether the bone has skin, and is no root on the floor to which automatic weights gave some of the feet."""
        if not self.skin or bone not in self.skin.bones[:, 0]:
            return False
        heights = self.skeleton.rest[[bone, *self.children[bone]], 2] - self.skin.rest[:, 2].min()
        return bool(heights[0] > ON_FLOOR_SHARE * heights.max())

    def _trunk_piece(self) -> int:
        """The piece with most of the bones, or else a long one amid the others that has no twin."""
        roots = [bone for bone in sorted(self.shown) if self.parents[bone] < 0]
        largest = max(roots, key=lambda bone: self.counts[bone])
        if 2 * self.counts[largest] > len(self.shown):
            return largest
        single = [root for root in roots if not any(self.are_twins(root, other) for other in roots)]
        heads = self.shape.positions / self.extent
        # Pieces count by their length, or the dozens of a face would put the center in the head.
        center = np.average(heads[:, roots], axis=1, weights=self.reach[roots] + TINY)
        off_center = median(length(heads - center[:, None]))
        return max(single, key=lambda root: self.reach[root] - off_center[root] * OFF_CENTER_COST, default=largest)

    def strays(self, top: int, carriers: Sequence[int]) -> dict[int, float]:
        """Returns the bones that need a parent in the body, each with the farthest that it may lie from it."""
        strays = {}
        for bone in (bone for bone in self.bones if bone not in (top, *carriers)):
            is_end = names.limb_joint(self.skeleton.names[bone]) == 2
            if bone not in self.shown and not is_end:
                continue
            if self.parents[bone] < 0:
                strays[bone] = NEAR_BODY
            elif self.parents[bone] in carriers or (self.parents[bone] == top and is_end and self.skin):
                strays[bone] = NEAR_JOINT
        needed = {above for bone in self.chosen for above in kinematics.lineage(self.parents, bone)}
        for bone in strays:
            # Whatever is seen belongs to the body, but for a prop: a single bone without a twin or a limb's name.
            is_named = names.suggests(self.skeleton.names[bone], names.LEG | names.ARM | names.TRUNK)
            is_part = is_named or self.counts[bone] > 1 or any(self.are_twins(bone, other) for other in strays)
            if bone in needed or (self.skin and bone in self.shown and is_part):
                strays[bone] = np.inf
        return strays

    def costs(self, stray: int, strays: dict[int, float], parents: Sequence[int]) -> Floats:
        """(B,) how badly each bone would do as the stray's parent; infinite where it cannot be."""
        is_leaf = np.array([not children for children in kinematics.children_of(parents)])
        distance, along, continues, wobble = self._fit(stray, self.poses, is_leaf)
        fits = (wobble < LOOSE_WOBBLE) & ((distance < strays[stray]) | continues)
        cost = distance + WOBBLE_WEIGHT * wobble
        if self.rest:
            # An IK foot leaves a leg that cannot reach it; at rest it still continues the shin.
            rest_distance, rest_along, rest_continues, _ = self._fit(stray, self.rest, is_leaf)
            is_branch = self.counts[stray] > 1 and self.parents[stray] < 0
            fits |= rest_continues | ((is_leaf | is_branch) & (rest_distance < NEAR_JOINT))
            if is_branch or np.isinf(strays[stray]):
                # Where the two touch at rest, the actions only break a tie, so that none can take a limb away.
                fits |= rest_distance < strays[stray]
                cost = rest_distance + np.minimum(WOBBLE_WEIGHT * wobble, LOOSE_WOBBLE + 2 * rest_distance)
                along, continues = rest_along, rest_continues
        fits |= np.isinf(strays[stray])
        # One that starts at or behind another stray's head is its sibling, as two collarbones are.
        is_sibling = np.isin(np.arange(len(parents)), list(strays)) & (along < SIBLING_SHARE) & ~continues
        if names.suggests(self.skeleton.names[stray], names.LEG) and not names.limb_joint(self.skeleton.names[stray]):
            is_sibling |= [names.suggests(name, names.ARM) for name in self.skeleton.names]  # a hand hangs by the hip
        twins = {other for other in strays if self.are_twins(stray, other)}
        is_on_twin = np.array([kinematics.lineage(parents, bone)[-1] in twins for bone in range(len(parents))])
        return np.where(fits, cost + NEAR_BODY * is_sibling + TWIN_COST * (is_on_twin & ~continues), np.inf)

    def _fit(self, stray: int, poses: Poses, is_leaf: Mask) -> tuple[Floats, Floats, Mask, Floats]:
        """(B,) how far the stray lies from each bone and along it, whether it continues a last bone, and its wobble."""
        heads, bones, tips = poses.positions, self.bones, self.tips
        # Most of a control rig is no candidate.
        offsets, wobble = np.full(tips.shape, 1 / TINY), np.full(len(tips), np.inf)
        offsets[bones], wobble[bones] = _seen_from(
            heads[:, [stray]], heads[:, bones], poses.rotations[:, bones], self.extent
        )
        along = np.clip(dot(offsets, tips) / np.maximum(dot(tips, tips), TINY), 0, 1)
        is_in_line = dot(unit(offsets), unit(self.skeleton.tips)) > ALONG_COSINE
        continues = is_leaf & is_in_line & (length(offsets) < LONGEST_BONE)
        return length(offsets - along[:, None] * tips), along, continues, wobble


def _adopt(parents: list[int], top: int, costs: dict[int, Floats]) -> None:
    """Hangs each stray bone from the body's bone that suits it best, the surest first."""
    roots = np.array([kinematics.lineage(parents, bone)[-1] for bone in range(len(parents))])
    in_body = roots == top
    while costs:
        offers = {stray: np.where(in_body, cost, np.inf) for stray, cost in costs.items()}
        stray = min(offers, key=lambda bone: offers[bone].min())
        if np.isinf(offers[stray].min()):
            return
        parents[stray] = int(np.argmin(offers[stray]))
        in_body |= roots == stray
        del costs[stray]
