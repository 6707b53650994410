"""How far each bone is from its true length."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..math.arrays import Floats, length
from ..subject import Subject

AT_REST_CM = 0.3  # a bone that comes this near its rest length has that for its true one
AT_REST_SHARE = 0.02  # of the clip


def errors(subject: Subject) -> dict[int, Floats]:
    """For each joint, (N,) cm by which it is too far from its parent. Bones that are made to stretch are left out."""
    motion, body, skeleton, tree = subject.motion, subject.body, subject.clip.skeleton, subject.body.tree
    found = {}
    joints = {each for main in body.main_bones for each in tree.lineage(main)[:-1]}
    if subject.profile.is_keyframed:  # animators shift hips, shoulders and heads to pose them
        joints = {bone for limb in body.limbs for bone in limb.chain[limb.upper + 1 : limb.end + 1]}
    sliding = {limb.root for limb in body.limbs if limb.is_straight}  # a leg without a knee slides to lift its foot
    for bone in joints - tree.unseen - sliding:
        parent = tree.parents[bone]
        # A foot that an exporter hung elsewhere keeps no distance from its shin.
        if parent == skeleton.parents[bone] and skeleton.stretchy.isdisjoint((bone, parent)):
            lengths = length(motion.positions[:, bone] - motion.positions[:, parent])
            rest = float(length(skeleton.rest[bone] - skeleton.rest[parent])) * body.scale
            found[bone] = lengths - motion.overall(("length", bone), partial(_true_length, lengths, rest))
    return dict(sorted(found.items()))


def _true_length(lengths: Floats, rest: float) -> float:
    return rest if np.mean(np.abs(lengths - rest) < AT_REST_CM) > AT_REST_SHARE else float(np.median(lengths))
