"""A fix must not move the pose much further than its defect was large."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ...data.clip import Clip
from ...math import quaternion, spans
from ...math.arrays import Floats, Mask, length
from ...motion.motion import Motion
from ...subject import Subject
from .model import Change, Defects, Harm

MOVED_TIMES = 2.0  # of the defect's size; a blend and a limb's leverage add to the correction itself
MOVED_CM = 3.0  # on top of that; so small a change of pose passes unseen


def between(subject: Subject, other: Clip, changed: Mask) -> float:
    """Returns the most cm by which a joint or a tip lies elsewhere in the other clip, on the (N,) changed samples."""
    _, here, there = Change.of(subject, other, spans.hull(spans.runs(changed)), Defects.none(len(changed))).points
    return float(length(there - here).max())


def worsened(change: Change, bones: Collection[int], defect_cm: float, is_against_hips: bool) -> list[Harm]:
    """Returns where the trunk, a hand or a foot among these bones was moved too far.

    Knees and elbows are left out, since a nearly straight limb moves them far for a small change of reach. A fix of the
    whole clip's travel or height is measured against the hips.
    """
    body = change.before.body
    ends = [bone for bone in (*body.spine, *(limb.end_bone for limb in body.limbs)) if bone in bones]
    hips = [body.tree.members[0]]

    def places(motion: Motion) -> Floats:
        if is_against_hips:
            return quaternion.unrotate(motion.rotations[:, hips], motion.positions[:, ends] - motion.positions[:, hips])
        return motion.positions[:, ends]

    moves = length(places(change.new) - places(change.old))
    size = np.full(moves.shape, defect_cm)
    return list(change.over("distance", ends, size, moves, MOVED_TIMES * size + MOVED_CM))
