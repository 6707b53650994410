"""How high each collarbone is, and how far it should lift as its arm rises."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..body.limbs import Limb
from ..math import signals
from ..math.arrays import Floats, dot, length, unit
from ..motion.motion import Motion
from ..subject import Subject
from . import humanoid
from .humanoid import UPWARD, Humanoid

SHORTEST_CM = 5.0  # a shorter bone between the chest and the arm lifts nothing
LOW_ARM_DEG = 60.0  # from hanging; up to here the collarbone hardly rises
OVERHEAD_LIFT_DEG = 25.0  # with the arm straight up; in a rig, the collarbone does the shoulder blade's work too
LOW_SHARE = 0.1  # of the clip; if the arm is low for less, the rest pose shows the collarbone's low position
HUNCH_PERCENTILE = 10  # of its heights while the arm is low: a shrug comes down again


@dataclass(frozen=True, eq=False)
class Clavicle:
    arm: Limb
    bone: int
    raised: Floats  # (N,) degrees of the upper arm from hanging
    height: Floats  # (N,) degrees above the level of the chest
    at_rest: float | None  # that height in the rest pose, if it stands
    lowered: float  # its usual height while the arm is low

    @property
    def wanted_lift(self) -> Floats:
        """(N,) the degrees by which a person's collarbone rises with the arm this high."""
        share = np.maximum(self.raised - LOW_ARM_DEG, 0) / (180 - LOW_ARM_DEG)
        return OVERHEAD_LIFT_DEG * share * signals.ease(share, 0, 0.25, is_gentle=True)


def find(subject: Subject) -> list[Clavicle]:
    person, tree, motion = subject.cached(humanoid.find), subject.body.tree, subject.motion
    found = []
    for arm in subject.body.arms if person and len(subject.body.arms) == 2 else ():
        assert person
        line = tree.lineage(arm.root)
        between = line[1 : line.index(person.chest)]
        far = (b for b in between if length(motion.positions[0, b] - motion.positions[0, arm.root]) > SHORTEST_CM)
        if (bone := next(far, None)) is not None:
            raised = 90 + _height(person, motion, arm.root, arm.chain[arm.middle])
            height, is_low = _height(person, motion, bone, arm.root), raised < LOW_ARM_DEG
            at_rest = float(_height(person, person.rest, bone, arm.root)[0]) if person.rest else None
            lowered = float(np.median(height[is_low])) if is_low.mean() > LOW_SHARE else at_rest
            lowered = motion.overall(("collarbone", bone), partial(float, height.min() if lowered is None else lowered))
            found.append(Clavicle(arm, bone, raised, height, at_rest, lowered))
    return found


def _height(person: Humanoid, poses: Motion, start: int, end: int) -> Floats:
    along = unit(poses.positions[:, end] - poses.positions[:, start])
    return np.degrees(np.arcsin(np.clip(dot(along, person.axis(poses, person.chest, UPWARD)), -1, 1)))


def missing_lift(clavicle: Clavicle) -> Floats:
    """(N,) the degrees by which the collarbone rises less than it should."""
    return clavicle.wanted_lift - np.maximum(clavicle.height - clavicle.lowered, 0)


def hunch(clavicle: Clavicle) -> float:
    """The degrees by which the collarbone stays above its rest pose even while the arm is low."""
    is_low = clavicle.raised < LOW_ARM_DEG
    if clavicle.at_rest is None:
        return 0.0
    heights = clavicle.height[is_low] if is_low.mean() > LOW_SHARE else clavicle.height - clavicle.wanted_lift
    return float(np.percentile(heights, HUNCH_PERCENTILE)) - clavicle.at_rest
