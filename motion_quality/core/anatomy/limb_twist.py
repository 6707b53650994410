"""How far the skin of each half of a limb is twisted between one bone and the next."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.limbs import Limb
from ..math import quaternion, signals
from ..math.arrays import Floats, length
from ..subject import Subject
from . import humanoid
from .humanoid import Humanoid

ON_AXIS_SHARE = 0.12  # of a segment's length: a twist bone starts this near its line
SWINGS_RAD = (math.radians(115), math.radians(145))  # from the neutral pose; beyond, twist has no meaning
GUESSED_SWINGS_RAD = (math.radians(60), math.radians(90))  # from a usual pose, which the skin was not bound in
HELPER_SHARES = (0.3, 0.7)  # a twist bone takes this much of the twist at least and at most


@dataclass(frozen=True, eq=False)
class Segment:
    limb: Limb
    is_upper: bool
    bones: tuple[int, ...]  # in the chain; a lower segment ends with the hand or foot
    helpers: dict[int, float]  # twist bones beside the chain, and the share of the twist that each should take
    twists: Floats  # (N, bones + helpers) radians, all against the bone above the segment
    swing: Floats  # (N,) radians by which the segment's first bone has swung from its neutral pose

    @property
    def total(self) -> Floats:
        """(N,) the twist over the whole segment, in radians."""
        return self.twists[:, len(self.bones) - 1]

    @cached_property
    def largest(self) -> Floats:
        """(N,) the largest twist between neighboring bones, in radians."""
        start = np.zeros((len(self.twists), 1))
        around = np.hstack([start, np.sort(self.twists % math.tau, axis=1), start + math.tau])
        # Around the circle, the widest gap is the side that the twist does not pass, so the next widest counts.
        return np.sort(around[:, 1:] - around[:, :-1], axis=1)[:, -2]

    @property
    def twist_bones(self) -> tuple[int, ...]:
        """The bones that are there to share the twist, in the chain or beside it."""
        in_chain = self.bones[:-1] if self.is_upper else self.bones[1:-1]
        return (*in_chain, *self.helpers)


def find(subject: Subject) -> list[Segment]:
    if not (person := subject.cached(humanoid.find)):
        return []
    limbs = [limb for limb in subject.body.limbs if limb.end < len(limb.chain)]
    return [_segment(subject, person, limb, is_upper) for limb in limbs for is_upper in (True, False)]


def _segment(subject: Subject, person: Humanoid, limb: Limb, is_upper: bool) -> Segment:
    motion, tree = subject.motion, subject.body.tree
    first, last = (limb.upper, limb.middle) if is_upper else (limb.middle, limb.end)
    own, start = limb.chain[first:last], motion.positions[:, limb.chain[first]]
    line = motion.positions[:, limb.chain[last]] - start

    swings = {}

    def twist(bone: int) -> Floats:
        """(N,) the bone's turn about the segment's line. A hand or a helper sees that line as in its neutral pose."""
        change = quaternion.multiply(quaternion.inverse(person.neutral[bone]), motion.own_rotations[:, bone])
        axis = humanoid.seen_from(motion, bone, line)
        if bone not in own:
            axis = quaternion.unrotate(person.neutral[bone], humanoid.seen_from(motion, tree.parents[bone], line))
        swings[bone] = quaternion.swing_angle(change, axis)
        meaning = 1 - signals.ease(swings[bone], *(SWINGS_RAD if person.rest else GUESSED_SWINGS_RAD))
        return quaternion.twist(change, axis) * meaning

    bones = own if is_upper else (*own, limb.chain[last])
    twists = dict(zip(bones, np.cumsum([twist(bone) for bone in bones], axis=0), strict=True))
    helpers = {}
    for helper in (
        child for bone in own for child in tree.children[bone] if child not in limb.chain and not tree.children[child]
    ):
        offset, size = motion.positions[0, helper] - start[0], float(length(line[0]))
        along = float(offset @ line[0]) / size**2
        if -ON_AXIS_SHARE < along < 1 + ON_AXIS_SHARE and length(offset - along * line[0]) < ON_AXIS_SHARE * size:
            helpers[helper] = float(np.clip(along, *HELPER_SHARES))
            twists[helper] = twists[tree.parents[helper]] + twist(helper)
    return Segment(limb, is_upper, bones, helpers, np.stack(list(twists.values()), axis=1), swings[own[0]])
