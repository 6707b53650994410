"""The anatomical tree: which bones make up the body, and what each really hangs from.

It differs from the bone tree. A control rig hangs deforming bones from its mechanism, and exporters
leave a root on the floor with IK targets, or the feet themselves, as its children.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.clip import Clip, Skeleton
from ..math import kinematics, quaternion
from ..math.arrays import TINY, Floats, Mask, dot, length, unit
from . import names

POSES_STUDIED = 120  # spread over the clip; structure shows in far fewer
# The lengths below are shares of the body's extent, about its height.
LOOSE_WOBBLE = 0.08  # a joint that strays this far in its parent's frame is not fixed to it; noise is less
CARRIER_DISTANCE = 0.25  # no link of a spine is this long, so a root this far away is outside the body
NEAR_JOINT = 0.05  # an exported foot or twist bone starts this near the bone that it belongs to
NEAR_BODY = 0.2  # a control rig's hip or shoulder starts this near the spine
MAX_LEAF_LENGTH = 0.45  # importers guess a last bone's length, so it may really be as long as any shin
ALONG_LEAF_COSINE = 0.95  # within 18 degrees of a last bone's direction is its continuation
ALONG_REST_COSINE = 0.995  # within 6 degrees, where the rest pose alone has to show it
SIBLING_SHARE = 0.1  # of a bone's length
TWIN_SHARE = 0.05  # of their size: the two sides of a rig differ by less
MAX_CARRIERS = 4  # a longer chain before the first fork is a body itself: an arm, a snake
WOBBLE_WEIGHT = 5.0  # moving together is better evidence of a joint than lying near


@dataclass(frozen=True, eq=False)
class Tree:
    parents: tuple[int, ...]  # for every bone of the skeleton; -1 for the top and for bones outside the body
    members: tuple[int, ...]  # the body's bones, parents first
    carriers: tuple[int, ...]  # roots outside the body that move it, outermost first
    loose: frozenset[int]  # members that slide freely on their parent, such as props
    heads: Floats  # (poses, B, 3)
    tips: Floats  # (poses, B, 3)
    rest: Floats  # (B, 3)

    @cached_property
    def children(self) -> list[list[int]]:
        """Without the loose ones."""
        return [[c for c in children if c not in self.loose] for children in kinematics.children_of(self.parents)]

    @cached_property
    def links(self) -> Floats:
        """Each bone's distance from its parent."""
        distances = np.median(length(self.heads - self.heads[:, self.parents]), axis=0)
        return np.where(np.array(self.parents) < 0, 0.0, distances)

    @cached_property
    def reach(self) -> Floats:
        """The longest path from each bone's head to an end of the body."""
        reach = length(self.tips[0] - self.heads[0])
        for bone in reversed(self.members):
            if self.children[bone]:
                reach[bone] = max(self.links[child] + reach[child] for child in self.children[bone])
        return reach

    @cached_property
    def span(self) -> float:
        """The longest path between two ends of the body."""
        branches = ([self.links[c] + self.reach[c] for c in self.children[bone]] for bone in self.members)
        return float(max(self.reach[self.members[0]], *(sum(sorted(each)[-2:]) for each in branches)))

    def lineage(self, bone: int) -> list[int]:
        return kinematics.lineage(self.parents, bone)

    def fork(self, first: int, second: int) -> int:
        """The nearest bone that both hang from."""
        above = set(self.lineage(second))
        return next((bone for bone in self.lineage(first) if bone in above), self.members[0])

    def main_chain(self, bone: int) -> list[int]:
        """From the bone along the longest branch to an end."""
        chain = [bone]
        while children := self.children[chain[-1]]:
            chain.append(max(children, key=lambda child: self.links[child] + self.reach[child]))
        return chain


def build(clip: Clip) -> Tree:
    skeleton = clip.skeleton
    poses = np.unique(np.linspace(0, len(clip.frames) - 1, POSES_STUDIED).astype(int))
    heads, rotations = clip.positions[poses], clip.rotations[poses]
    bones = _body_candidates(skeleton)
    parents = [-1] * len(skeleton.names)
    for bone in bones:
        parents[bone] = next((b for b in kinematics.lineage(skeleton.parents, bone)[1:] if b in bones), -1)

    from_middle = length(heads[:, bones] - np.median(heads[:, bones], axis=1, keepdims=True))
    extent = max(2 * float(np.median(np.percentile(from_middle, 90, axis=1))), TINY)
    offsets, wobble = _seen_from(heads, heads[:, parents], rotations[:, parents], extent)
    is_loose = (wobble > LOOSE_WOBBLE) & (np.array(parents) >= 0)

    top, carriers = _find_top(parents, bones, skeleton.rest, is_loose | (length(offsets) > CARRIER_DISTANCE))
    strays = {bone: NEAR_JOINT for bone in bones if parents[bone] in carriers and bone not in (top, *carriers)}
    strays |= {bone: NEAR_BODY for bone in bones if parents[bone] < 0 and bone not in (top, *carriers)}
    for bone in (top, *carriers, *strays):
        parents[bone] = -1
    _adopt(parents, top, strays, heads, rotations, skeleton, extent)

    members = [bone for bone in kinematics.parents_first(parents) if kinematics.lineage(parents, bone)[-1] == top]
    limb_roots = {parents[parents[bone]] for bone in members if parents[bone] >= 0}
    return Tree(
        parents=tuple(parent if bone in members else -1 for bone, parent in enumerate(parents)),
        members=tuple(members),
        carriers=tuple(carriers),
        loose=frozenset(bone for bone in members[1:] if is_loose[bone] and bone not in (*strays, *limb_roots)),
        heads=heads,
        tips=heads + quaternion.rotate(rotations, skeleton.tips),
        rest=skeleton.rest,
    )


def _body_candidates(skeleton: Skeleton) -> list[int]:
    """Deforming bones, less the branches named as IK helpers: exports mark every bone as deforming."""
    is_wanted = [not names.suggests(name, names.HELPER) for name in skeleton.names]
    for bone, parent in reversed(list(enumerate(skeleton.parents))):
        if parent >= 0 and is_wanted[bone] and skeleton.deforms[bone]:
            is_wanted[parent] = True
    deforming = [bone for bone, deforms in enumerate(skeleton.deforms) if deforms]
    return [bone for bone in deforming if is_wanted[bone]] or deforming or list(range(len(skeleton.names)))


def _seen_from(heads: Floats, origins: Floats, frames: Floats, extent: float) -> tuple[Floats, Floats]:
    """Where the heads usually lie in other bones' frames, and how far they stray from there."""
    local = quaternion.unrotate(frames, heads - origins) / extent
    usual = np.median(local, axis=0)
    return usual, np.percentile(length(local - usual), 90, axis=0)


def _find_top(parents: list[int], bones: list[int], rest: Floats, is_far: Mask) -> tuple[int, list[int]]:
    """The body's first bone, and the roots above it that only carry it."""
    children = kinematics.children_of(parents)
    counts, sizes = np.ones(len(parents), int), np.zeros(len(parents))
    for bone in reversed(bones):
        if parents[bone] >= 0:
            counts[parents[bone]] += counts[bone]
            sizes[parents[bone]] += sizes[bone] + length(rest[bone] - rest[parents[bone]])
    roots = [bone for bone in bones if parents[bone] < 0]
    trunk = [max(roots, key=lambda bone: counts[bone])]
    if 2 * counts[trunk[0]] <= len(bones):
        # A control rig leaves the body in pieces. A hand has the most bones; the spine is the largest without a twin.
        single = (
            a
            for a in roots
            if sum(counts[a] == counts[b] and abs(sizes[a] - sizes[b]) <= TWIN_SHARE * sizes[a] for b in roots) == 1
        )
        trunk = [max(single, key=lambda bone: sizes[bone], default=trunk[0])]
    while children[trunk[-1]]:
        largest = max(children[trunk[-1]], key=lambda child: counts[child])
        others = [child for child in children[trunk[-1]] if child != largest]
        has_limbs = not is_far[largest] and sum(counts[child] > 1 and not is_far[child] for child in others) > 0
        if has_limbs or 2 * counts[largest] <= counts[trunk[0]]:
            break
        trunk.append(largest)
    is_body = len(children[trunk[-1]]) > 1 and len(trunk) <= MAX_CARRIERS + 1
    cut = len(trunk) - 1 if is_body else 0
    return trunk[cut], trunk[:cut]


def _adopt(
    parents: list[int],
    top: int,
    strays: dict[int, float],
    heads: Floats,
    rotations: Floats,
    skeleton: Skeleton,
    extent: float,
) -> None:
    """Hangs each stray bone from the body's bone that it moves with, the surest first."""
    is_leaf = np.array([not children for children in kinematics.children_of(parents)])
    costs, tips = {}, skeleton.tips / extent
    for stray, near in strays.items():
        offsets, wobble = _seen_from(heads[:, [stray]], heads, rotations, extent)
        along = np.clip(dot(offsets, tips) / np.maximum(dot(tips, tips), TINY), 0, 1)
        distance = length(offsets - along[:, None] * tips)
        continues = is_leaf & (dot(unit(offsets), unit(tips)) > ALONG_LEAF_COSINE) & (length(offsets) < MAX_LEAF_LENGTH)
        fits = (wobble < LOOSE_WOBBLE) & ((distance < near) | continues)
        if skeleton.rest_rotations is not None:
            # An IK foot leaves a leg that cannot reach it; at rest it still continues the shin.
            at_rest = quaternion.unrotate(skeleton.rest_rotations, skeleton.rest[stray] - skeleton.rest) / extent
            fits |= is_leaf & (dot(unit(at_rest), unit(tips)) > ALONG_REST_COSINE) & (length(at_rest) < MAX_LEAF_LENGTH)
        # One that starts at or behind another stray's head is its sibling, as two collarbones are.
        is_sibling = np.isin(np.arange(len(parents)), list(strays)) & (along < SIBLING_SHARE) & ~continues
        costs[stray] = np.where(fits, distance + WOBBLE_WEIGHT * wobble + is_sibling * NEAR_BODY, np.inf)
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
