"""Where bones end. Only a .blend or a BVH file states that; for other formats the importer guesses."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from ..data.clip import Skeleton
from ..data.scenery import Skin
from ..math import kinematics, quaternion
from ..math.arrays import Floats, length, unit
from . import names
from .tree import Tree, extent_of

SKINNED_SHARE = 0.4  # of the skeleton's extent; a mesh on less of it is a prop or a garment, and does not show the body
FAR_SKIN_SHARE = 0.9  # of the distance to a bone's farthest skin; the points beyond make its tip
GUESSED_BONE = 0.1  # of the body's extent; about a hand's, a foot's or a head's length
ALONG_COSINE = 0.95  # a tail within 18 degrees of a joint points at it
SHORTEST_BONE = 0.005  # of the body's extent, under a centimeter; such a stub stands in for a BVH's empty End Site
LONGEST_BONE = 0.45  # of the body's extent; no shin is longer, so such a tail is an importer's mistake


def covers_body(skeleton: Skeleton, skin: Skin) -> bool:
    """Whether the skin shows the body, and is not just a prop or a garment on it."""
    is_skinned = np.isin(np.arange(len(skeleton.names)), skin.bones)
    is_solid = np.array(skeleton.deforms) & [not names.suggests(name, names.END) for name in skeleton.names]
    covered, whole = (extent_of(skeleton.rest[None, bones]) for bones in (is_skinned, is_solid | is_skinned))
    has_legs = any(names.suggests(name, names.THIGH | names.SHIN) for name in skeleton.names)
    covers_legs = any(names.suggests(skeleton.names[bone], names.LEG) for bone in np.unique(skin.bones))
    return covered > SKINNED_SHARE * whole and (covers_legs or not has_legs)


def find_tips(skeleton: Skeleton, skin: Skin | None, parents: Sequence[int], links: Floats, extent: float) -> Floats:
    """(B, 3) each bone's far end in its own frame. A last bone ends where its skin does.

    `links` are the bones' distances from their parents, and stand in for the length of an absurd tail.
    """
    tips, is_stub = skeleton.tips.copy(), length(skeleton.tips) < SHORTEST_BONE * extent
    for bone, children in enumerate(kinematics.children_of(parents)):
        if skin and not children:
            tips[bone] = _end_of_skin(skeleton, skin, bone)
        elif not children and (is_stub[bone] or names.suggests(skeleton.names[bone], names.END)):
            tips[bone] = 0
        elif length(tips[bone]) > LONGEST_BONE * extent:
            tips[bone] = unit(tips[bone]) * min(links[children or [bone]].max(), length(tips[bone]))
    return tips


def without_guesses(tree: Tree, standing: Collection[int]) -> Floats:
    """(B, 3) the tree's tips, less what an importer made up for last bones by copying the parent's length.

    The bones in `standing` end a limb at their tip, so a copy of the thigh's length is the best there is.
    """
    tips, sizes = tree.local_tips.copy(), length(tree.local_tips)
    most = GUESSED_BONE * tree.extent
    for bone in () if tree.has_true_tips else tree.members[1:]:
        parent = tree.parents[bone]
        if tree.children[bone] or bone in standing or not np.isclose(sizes[bone], sizes[parent], rtol=0.01):
            continue
        along = unit(tree.rest[[bone, *tree.children[parent]]] - tree.rest[parent]) @ unit(
            tree.rest_tips[parent] - tree.rest[parent]
        )
        if along.max() < ALONG_COSINE:  # this file's bones point along another axis, or none
            tips[bone] = 0
        elif sizes[bone] > most:
            tips[bone] *= most / sizes[bone]
    return tips


def _end_of_skin(skeleton: Skeleton, skin: Skin, bone: int) -> Floats:
    assert skeleton.rest_rotations is not None
    points = skin.rest[skin.bones[:, 0] == bone] - skeleton.rest[bone]
    if not len(points):
        return np.zeros(3)
    farthest = points[length(points) >= FAR_SKIN_SHARE * length(points).max()].mean(axis=0)
    return quaternion.unrotate(skeleton.rest_rotations[bone], farthest) * skin.scales[bone]
