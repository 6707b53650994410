"""Rolls a person's limb bones about their length, back into the range of their joints. No joint changes its place.

A tracker sees where joints are, and guesses these rolls. A wrong guess wrings the skin, or turns a hinge sideways. It
is often half a turn off, from where no small step leads back, so the rolls are searched for before the solve.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..anatomy import hinges, limb_twist
from ..anatomy.hinges import Hinge
from ..anatomy.limb_twist import Segment
from ..math import quaternion, signals, spans, viterbi
from ..math.arrays import Floats, Ints, Mask, dot, unit
from .pose import Pose
from .solver import RATE_HZ

ANGLES_RAD = np.radians(np.arange(-170.0, 171.0, 10.0))  # that are tried; no twist leads through half a turn
# From a joint's usual twist, either way: its range, and the twist that is wrong even for a supple performer.
ARM_RAD, LEG_RAD = (math.radians(95), math.radians(115)), (math.radians(55), math.radians(100))
SUPPLE_RAD = math.radians(8)  # a hinge that leaves its range by more is wrong too
SIDEWAYS_RAD = math.radians(40)  # even if it is bent square
BACKWARDS_SHARE = 0.15  # of the cost of a sideways bend; the solver can straighten a joint instead
EXCESS_TIMES = 30.0  # the cost of leaving a range, against that of changing a roll
TURN_S = 0.12  # a roll is spread over about this time
NEAR_S = 0.3  # on each side of a wrong roll, the tracker is not trusted either

Excess = Callable[[Ints, Floats], Floats]  # from m samples and their (m, S) rolls to the radians beyond the ranges


def unwring(pose: Pose, may_bend: Callable[[int], Mask], may_twist: Callable[[int], Mask], limit: float) -> Mask:
    """Returns where it changed the pose, which covers the whole clip.

    The two functions give the (N,) samples on which a bone's hinge, and its twist, may be corrected. `limit` is the
    twist from the rest pose, in radians, that the skin can take.
    """
    subject, changed = pose.subject, np.zeros(len(pose), bool)
    segments = subject.cached(limb_twist.find) if subject.clip.skeleton.shows_twist else []
    for upper, lower in zip(segments[::2], segments[1::2], strict=True):
        limb = upper.limb
        middle = limb.chain[limb.middle]
        hinge = next((hinge for hinge in hinges.borne_out(subject) if hinge.bone == middle), None)
        if subject.clip.skeleton.unturnable.isdisjoint((limb.root, middle, limb.end_bone)):
            rolls = np.zeros(len(pose))
            if hinge:
                rolls = _roll_upper(pose, hinge, upper, lower, may_bend(middle), may_twist(limb.root))
            changed |= (rolls != 0) | _roll_lower(pose, lower, _wrapped(lower.total - rolls), limit, may_twist)
    return changed


def _roll_upper(pose: Pose, hinge: Hinge, upper: Segment, lower: Segment, may_bend: Mask, may_twist: Mask) -> Floats:
    """Turns the thigh or the upper arm so that its hinge faces the bend. Returns the (N,) radians."""
    limb, ahead = hinge.limb, np.sin(hinge.bend) * np.cos(hinge.side)
    aside, backwards = np.sin(hinge.side), math.radians(hinges.RANGES[hinge.kind][0])
    # A raised arm gains twist by the way that it took, so only a thigh's counts as a fault.
    twist = _twist(pose, pose.subject.effective_parents[limb.root], limb.root, hinge.upper)
    twist, (usual, wrung) = (twist, LEG_RAD) if hinge.is_knee else (upper.total, ARM_RAD)
    below = _wrapped(lower.total - _usual(lower.total))

    def bent(rows: Ints, rolls: Floats) -> tuple[Floats, Floats]:
        cosine, sine = np.cos(rolls), np.sin(rolls)
        side = np.arcsin(np.clip(aside[rows, None] * cosine - ahead[rows, None] * sine, -1, 1))
        back = -np.arcsin(np.clip(aside[rows, None] * sine + ahead[rows, None] * cosine, -1, 1))
        bend = np.clip(hinge.bend[rows, None] / (math.pi / 2), 0, 1)
        most = np.minimum(math.radians(hinge.sideways_deg) * (1 + bend), SIDEWAYS_RAD) - SUPPLE_RAD
        return np.abs(side) - most, (back - backwards) * (np.abs(hinge.bend[rows, None]) < math.radians(170))

    def excess(rows: Ints, rolls: Floats) -> Floats:
        side, back = (np.maximum(beyond, 0) for beyond in bent(rows, rolls))
        above = np.maximum(np.abs(_wrapped(twist[rows, None] + rolls)) - (usual if hinge.is_knee else wrung), 0)
        under = np.maximum(np.abs(_wrapped(below[rows, None] - rolls)) - usual, 0)
        return side + above / 2 + BACKWARDS_SHARE * (back + under)

    side, back = bent(np.arange(len(pose)), np.zeros((len(pose), 1)))
    is_wrong = ((side[:, 0] > 1.5 * SUPPLE_RAD) | (back[:, 0] > SUPPLE_RAD)) & may_bend
    is_wrong |= (np.abs(twist) > wrung) & may_twist & hinge.is_knee
    rolls = _searched(pose, twist, is_wrong, excess) * _inside(pose, may_bend | may_twist)
    _roll(pose, limb.root, hinge.upper, rolls, kept=hinge.bone)
    return rolls


def _roll_lower(pose: Pose, lower: Segment, total: Floats, limit: float, may_twist: Callable[[int], Mask]) -> Mask:
    """Turns the shin or the forearm, and then the foot or the hand. `total` is the twist of both from the rest pose."""
    limb, changed = lower.limb, np.zeros(len(pose), bool)
    middle, end = limb.chain[limb.middle], limb.end_bone
    line, usual = unit(pose.world(end)[0] - pose.world(middle)[0]), _usual(total)
    reach, wrung = ARM_RAD if limb in pose.subject.body.arms else LEG_RAD
    # A twist that is large throughout is one of the rest pose, and no tracker's slip.
    most = limit - SUPPLE_RAD if abs(usual) < limit - 2 * SUPPLE_RAD else math.pi
    for above, bone in ((limb.root, middle), (middle, end)):
        twist, is_allowed = _twist(pose, above, bone, line), may_twist(bone)

        def excess(rows: Ints, rolls: Floats, twist: Floats = twist, is_end: bool = bone == end) -> Floats:
            whole = np.maximum(np.abs(_wrapped(total[rows, None] + rolls)) - most, 0) * is_end
            return np.maximum(np.abs(_wrapped(twist[rows, None] + rolls)) - reach, 0) + whole

        is_wrong = np.abs(twist) > wrung
        is_wrong |= (np.abs(total) > most + 2 * SUPPLE_RAD) & (bone == end)
        rolls = _searched(pose, twist, is_wrong & is_allowed, excess) * _inside(pose, is_allowed)
        _roll(pose, bone, line, rolls, kept=end if bone == middle else None)
        changed |= rolls != 0
    return changed


def _searched(pose: Pose, twist: Floats, is_wrong: Mask, excess: Excess) -> Floats:
    """Returns the least (N,) rolls that give a smooth twist within the ranges, around the wrong samples."""
    motion, rolls = pose.subject.motion, np.zeros(len(twist))
    if not is_wrong.any():
        return rolls
    reach, stride = motion.samples(NEAR_S), motion.samples(1 / RATE_HZ)
    is_beyond = excess(np.arange(len(twist)), rolls[:, None])[:, 0] > 0
    changes = (TURN_S * motion.rate / stride * (ANGLES_RAD - ANGLES_RAD[:, None])) ** 2
    share = signals.faded(spans.dilated(spans.around(is_beyond | is_wrong, is_wrong), reach // 3), reach)
    for run in spans.runs(share > 0):
        at = np.arange(run.start, run.stop)
        rows = np.unique([*at[::stride], at[-1]])
        tried = _wrapped(ANGLES_RAD - twist[rows, None])
        # The search starts and ends in the twist that the take has there.
        costs = tried**2 / np.maximum(share[rows, None], 0.01) ** 2 + EXCESS_TIMES * excess(rows, tried) ** 2
        found = np.interp(at, rows, ANGLES_RAD[viterbi.cheapest(costs, changes)])
        rolls[run] = _wrapped(signals.smooth(found, TURN_S * motion.rate / 2) - twist[run]) * share[run]
    return rolls


def _inside(pose: Pose, is_allowed: Mask) -> Floats:
    return 1 - signals.faded(~is_allowed, pose.subject.motion.samples(NEAR_S))


def _roll(pose: Pose, bone: int, line: Floats, rolls: Floats, kept: int | None) -> None:
    """Turns the bone about the line. The bone that is `kept` stays as it is in the world."""
    if rolls.any():
        held = [(kept, *pose.world(kept))] if kept is not None else []
        pose.turn(bone, quaternion.from_rotation_vector(line * rolls[:, None]))
        for below in held:
            pose.set_world(*below)
        pose.exact.add(bone)


def _twist(pose: Pose, above: int, bone: int, line: Floats) -> Floats:
    """Returns the (N,) radians by which a bone is turned about a line from how it usually sits on another."""
    rotations = pose.world(bone)[1]
    turns = quaternion.relative(pose.world(above)[1], rotations)
    some = turns[:: len(turns) // 200 + 1]
    usual = some[(dot(some[:, None], some) ** 2).sum(axis=1).argmax()]
    axis = unit(quaternion.unrotate(rotations, line).mean(axis=0))
    return quaternion.twist(quaternion.multiply(quaternion.inverse(usual), turns), axis)


def _usual(angles: Floats) -> float:
    return math.atan2(np.sin(angles).sum(), np.cos(angles).sum())


def _wrapped(angles: Floats) -> Floats:
    return (angles + math.pi) % math.tau - math.pi
