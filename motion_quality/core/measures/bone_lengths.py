"""How far each bone is from its true length."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..body.limbs import Limb
from ..data.clip import POSES_STUDIED
from ..math import quaternion
from ..math.arrays import TINY, Floats, length
from ..motion.motion import Motion
from ..motion.rest_pose import posed_at_rest
from ..subject import Subject

AT_REST_CM = 0.3  # a bone that comes this near its rest length has that for its true one
FOREIGN_SHARE = 0.03  # of a bone's length; two people's bones differ by more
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


def foreign_offsets(subject: Subject) -> dict[int, Floats]:
    """Returns how far each joint usually lies off its rest place, as (3,) cm in its parent's frame.

    It is empty unless both segments of two limbs never have their modeled length, as with another body's location keys.
    """
    return subject.motion.overall("foreign offsets", partial(_foreign_offsets, subject))


def _foreign_offsets(subject: Subject) -> dict[int, Floats]:
    body, skeleton = subject.body, subject.clip.skeleton
    if skeleton.scales is None:
        return {}
    rest, parents = posed_at_rest(subject.clip, subject.motion), body.tree.parents
    joints = [bone for bone in body.tree.members[1:] if parents[bone] == skeleton.parents[bone]]
    joints = [bone for bone in joints if skeleton.stretchy.isdisjoint((bone, parents[bone]))]

    def links(poses: Motion, bones: list[int]) -> Floats:
        above, some = [parents[bone] for bone in bones], poses.part(slice(None, None, len(poses) // POSES_STUDIED + 1))
        return quaternion.unrotate(some.rotations[:, above], some.positions[:, bones] - some.positions[:, above])

    modeled = dict(
        zip(joints, links(rest, joints)[0] * skeleton.scales[[parents[bone] for bone in joints], None], strict=True)
    )

    def shares_off(poses: Motion, limb: Limb) -> Floats:
        """Returns (n,) by what share of its length the less stretched of the limb's two segments is off."""
        ends = [limb.chain[limb.middle], limb.end_bone]
        return np.abs(length(links(poses, ends)) / length(np.array([modeled[bone] for bone in ends])) - 1).min(axis=1)

    limbs = [limb for limb in body.limbs if limb.upper < limb.middle < limb.end < len(limb.chain)]
    limbs = [
        limb
        for limb in limbs
        if all(length(modeled.get(limb.chain[at], np.zeros(3))) > TINY for at in (limb.middle, limb.end))
    ]
    limbs = [limb for limb in limbs if shares_off(subject.motion, limb).min() > FOREIGN_SHARE]
    if len(limbs) < 2:
        return {}
    offsets = np.median(links(subject.motion, joints), axis=0) - np.array(list(modeled.values()))
    return {bone: offset for bone, offset in zip(joints, offsets, strict=True) if length(offset) > TINY}
