"""The anatomical tree: which bones make up the body, and what each really hangs from.

It differs from the bone tree. A control rig hangs deforming bones from its mechanism, and exporters
leave a root on the floor with IK targets, or the feet themselves, as its children.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math import kinematics
from ..math.arrays import Floats, length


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
    local_tips: Floats  # (B, 3) in each bone's own frame
    is_skinned: bool  # a mesh covers the body, so a rest pose that stands is how the character was modeled
    has_true_tips: bool  # measured on the skin or stated by a BVH file, and not an importer's guess

    @cached_property
    def children(self) -> list[list[int]]:
        """Each bone's children, without the loose ones."""
        return [[c for c in children if c not in self.loose] for children in kinematics.children_of(self.parents)]

    @cached_property
    def links(self) -> Floats:
        """(B,) each bone's usual distance from its parent."""
        distances = np.median(length(self.heads - self.heads[:, self.parents]), axis=0)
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
        return float(max(self.reach[self.members[0]], *(sum(sorted(each)[-2:]) for each in branches)))

    def lineage(self, bone: int) -> list[int]:
        return self._lineages[bone].copy() if bone >= 0 else []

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
