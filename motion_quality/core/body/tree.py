"""The anatomical tree: which bones make up the body, and what each really hangs from.

It differs from the bone tree. A control rig hangs deforming bones from its mechanism, and exporters
leave a root on the floor with IK targets, or the feet themselves, as its children.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.scenery import Skin
from ..math import kinematics
from ..math.arrays import TINY, Floats, Mask, length


def extent_of(heads: Floats) -> float:
    """The usual diameter of (poses, bones, 3) joints, which a few far ones do not change."""
    from_middle = length(heads - np.median(heads, axis=1, keepdims=True))
    return max(2 * float(np.median(np.percentile(from_middle, 90, axis=1))), TINY)


@dataclass(frozen=True, eq=False)
class Tree:
    """Positions are in the clip's space and unit."""

    parents: tuple[int, ...]  # for every bone of the skeleton; -1 for the top and for bones outside the body
    members: tuple[int, ...]  # the body's bones, parents first
    carriers: tuple[int, ...]  # roots outside the body that move it, outermost first
    loose: frozenset[int]  # members that slide freely on their parent, such as props
    heads: Floats  # (poses, B, 3) in poses from all of the skeleton's clips
    tips: Floats  # (poses, B, 3)
    rest: Floats  # (B, 3) heads in the rest pose
    rest_tips: Floats  # (B, 3)
    shape: Floats  # (S, B, 3) the heads that show the body's proportions: at rest if it has a skin, else in the poses
    shape_tips: Floats  # (S, B, 3)
    local_tips: Floats  # (B, 3) in each bone's own frame
    skin: Skin | None  # if it covers the body; a rest pose that stands is then how the character was modeled
    has_true_tips: bool  # measured on the skin or stated by a BVH file, and not an importer's guess

    @cached_property
    def extent(self) -> float:
        return extent_of(self.shape[:, self.members])

    @property
    def is_skinned(self) -> bool:
        return self.skin is not None

    @cached_property
    def unseen(self) -> frozenset[int]:
        """The members that move no vertex of the skin, and carry no bone that does."""
        if not self.skin:
            return frozenset()
        seen = {bone for skinned in np.unique(self.skin.bones) for bone in self.lineage(int(skinned))}
        return frozenset(self.members) - seen

    @cached_property
    def children(self) -> list[list[int]]:
        """Each bone's children, without the loose ones."""
        return [[c for c in children if c not in self.loose] for children in kinematics.children_of(self.parents)]

    @cached_property
    def links(self) -> Floats:
        """(B,) each bone's usual distance from its parent."""
        distances = np.median(length(self.shape - self.shape[:, self.parents]), axis=0)
        return np.where(np.array(self.parents) < 0, 0.0, distances)

    @cached_property
    def reach(self) -> Floats:
        """(B,) the longest path from each bone's head to an end of the body."""
        reach = length(self.local_tips)
        for bone in reversed(self.members):
            if self.children[bone]:
                reach[bone] = max(self.links[child] + reach[child] for child in self.children[bone])
        return reach

    @cached_property
    def span(self) -> float:
        """The longest path between two ends of the body."""
        branches = ([self.links[c] + self.reach[c] for c in self.children[bone]] for bone in self.members)
        return float(max(self.reach[self.members[0]], *(sum(sorted(paths)[-2:]) for paths in branches)))

    def leads_skin(self, bone: int) -> bool:
        """Whether some vertex follows this bone more than any other. Without a skin, any bone may."""
        return not self.skin or bone in self.skin.bones[:, 0]

    def lineage(self, bone: int) -> list[int]:
        return self._lineages[bone].copy() if bone >= 0 else []

    def below(self, *tops: int) -> Mask:
        """Returns (B,) which members are one of these bones, or hang from one."""
        is_below = np.zeros(len(self.parents), bool)
        is_below[[bone for bone in self.members if not set(tops).isdisjoint(self._lineages[bone])]] = True
        return is_below

    @cached_property
    def _lineages(self) -> list[list[int]]:
        return [kinematics.lineage(self.parents, bone) for bone in range(len(self.parents))]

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
