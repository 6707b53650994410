"""Short labels for a skeleton and its rest pose, by which an audit finds the odd ones in a library."""

from __future__ import annotations

from hashlib import blake2b

import numpy as np

from ..data.clip import Skeleton
from ..math.arrays import unit
from .legs import rest_up
from .model import Body

ARM_POSES = {"T pose": 20.0, "A pose": 65.0, "arms down": 180.0}  # the most degrees by which the arms hang
NO_BIPED = "no biped"
LEGS_APART_DEG = 20.0  # between them; a stance as wide as the shoulders has 12
LEGLIKE_COSINE = 0.5  # between the trunk and the way up the legs; less, and the bones are laid out along an axis


def skeleton_of(skeleton: Skeleton) -> str:
    """The bone count and a hash of the hierarchy, which ignores the bones' order and namespace."""
    names = [name.rpartition(":")[2] for name in skeleton.names]
    links = sorted((name, names[at] if at >= 0 else "") for name, at in zip(names, skeleton.parents, strict=True))
    return f"{len(names)} bones {blake2b(repr(links).encode(), digest_size=3).hexdigest()}"


def rest_pose_of(skeleton: Skeleton, body: Body) -> str:
    """The kind of rest pose, such as "A pose, legs apart"."""
    rest = skeleton.rest
    if len(body.legs) != 2 or not body.arms:
        return NO_BIPED
    if not skeleton.shows_twist:
        return "joints only"
    legs = [rest_up(body.tree, leg.limb) for leg in body.legs]
    up = unit(legs[0] + legs[1])
    arms = np.array([unit(rest[arm.end_bone] - rest[arm.chain[arm.upper]]) for arm in body.arms])
    if unit(rest[body.spine[-1]] - rest[body.spine[0]]) @ up < LEGLIKE_COSINE:
        return "along an axis"
    hang = np.degrees(np.arcsin(np.clip(-(arms @ up).mean(), -1, 1)))
    is_apart = legs[0] @ legs[1] < np.cos(np.radians(LEGS_APART_DEG))
    pose = next(name for name, most in ARM_POSES.items() if hang <= most)
    return f"{pose}, legs apart" if is_apart else pose
