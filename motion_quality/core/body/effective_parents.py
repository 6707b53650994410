"""What each bone moves with when a fix poses the body."""

from __future__ import annotations

import numpy as np

from ..data.clip import Skeleton
from ..math import kinematics
from ..math.arrays import length
from .model import Body

MARKER_LEGS = 0.02  # a helper that stays this near a hand or foot, in leg lengths, marks it for a game's IK


def find_effective_parents(skeleton: Skeleton, body: Body) -> tuple[int, ...]:
    """A parent for every bone of the skeleton, -1 for none. Unlike in a skeleton, it may come after its child."""
    tree, effective_parents = body.tree, list(skeleton.parents)
    ends = [*(leg.foot for leg in body.legs), *(arm.end_bone for arm in body.arms)]
    above = {bone for root in (*tree.carriers, tree.members[0]) for bone in kinematics.lineage(effective_parents, root)}
    for bone in set(range(len(effective_parents))) - above - set(tree.members) if ends else ():
        distances = length(tree.heads[:, ends] - tree.heads[:, [bone]]).max(axis=0)
        if distances.min() < MARKER_LEGS * body.leg_length:
            effective_parents[bone] = ends[np.argmin(distances)]
    for bone in tree.members:
        effective_parents[bone] = tree.parents[bone]
    for parent, bone in zip((-1, *tree.carriers), (*tree.carriers, tree.members[0]), strict=True):
        effective_parents[bone] = parent
    return tuple(effective_parents)
