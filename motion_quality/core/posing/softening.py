"""Keeps a limb short of its full reach, where its knee or elbow would snap."""

from __future__ import annotations

import math

import numpy as np

from ..body.limbs import Limb
from ..math import signals
from ..math.arrays import Floats, length, unit
from ..measures import ik_targets, locks
from . import body_targets, limb_ik, solver
from .pose import Pose
from .targets import Bound, Point

KEPT_BEND_RAD = math.radians(25)  # a straighter joint turns by degrees for each millimeter of reach, which is the snap
FREE_BEND_RAD = math.radians(100)  # the added bend fades out toward this one
BEND_S = 0.06  # Gaussian sigma of the bend; it spreads a snap over about five frames
LANDING_S = 0.05  # a leg is longest this long before it lands


def soften(pose: Pose, limb: Limb, fade: Floats, lowers_hips: bool = True) -> None:
    """Keeps a bend in the limb, by an (n,) weight: by lower hips while it stands, and else by drawing its end in."""
    subject, rows, motion = pose.subject, pose.window, pose.subject.motion
    legs, planted = [leg.limb for leg in subject.body.legs], np.zeros(len(pose))
    if limb in legs and lowers_hips:
        planted = signals.moving_max(limb_ik.planted(pose, legs.index(limb)), motion.samples(LANDING_S))
    limbs = legs if planted.any() else [limb]
    goals = {
        other: limb_ik.end_of(pose, other) + ik_targets.shortfall(subject, other)[rows] * fade[:, None]
        for other in limbs
    }

    _unstretch(pose, limb, fade)
    bends = locks.bends(*locks.joints(subject, limb))
    eased = motion.smooth(np.hypot(bends, KEPT_BEND_RAD * np.clip(1 - bends / FREE_BEND_RAD, 0, 1)), BEND_S)
    upper, lower = _segments(pose, limb)
    reach = np.sqrt(upper**2 + lower**2 + 2 * upper * lower * np.cos(bends[rows] + fade * (eased - bends)[rows]))

    line = pose.world(limb.root)[0] - goals[limb]
    if (planted * (length(line) > reach)).any():
        within = Bound(Point(limb.root, pose.world(limb.root)[0]), line, reach, body_targets.OVERREACH * planted)
        freedom = solver.Freedom(travel=solver.LOCKED, height=solver.TETHERED, free=fade > 0)
        pose.remark = f"lowered the hips by {length(solver.solve(pose, [within], freedom).shift).max():.1f} cm"
        pose.exact.add(subject.body.tree.members[0])
    line = pose.world(limb.root)[0] - goals[limb]
    excess = np.maximum(length(line) - reach, 0)
    goals[limb] = goals[limb] + unit(line) * (excess * (1 - planted))[:, None]
    for other in limbs:
        limb_ik.place(pose, other, goals[other], motion.rotations[rows, other.end_bone])
    pose.loose.update(subject.body.tree.members)  # a hand on IK need not come down with the hips


def _segments(pose: Pose, limb: Limb) -> tuple[Floats, Floats]:
    """Returns the (n,) lengths of the upper and the lower part."""
    root, middle, end = pose.world(limb.root)[0], pose.world(limb.chain[limb.middle])[0], limb_ik.end_of(pose, limb)
    return length(middle - root), length(end - middle)


def _unstretch(pose: Pose, limb: Limb, fade: Floats) -> None:
    """Gives a limb that its IK stretches its usual length, as the rig does once the target is in reach."""
    usual = limb.length * pose.subject.body.scale
    scales = 1 + fade * (np.minimum(usual / np.add(*_segments(pose, limb)), 1) - 1)
    for bone in limb.chain[limb.upper + 1 : limb.end + 1]:
        position, rotation = pose.local(bone)
        pose.set_local(bone, position * scales[:, None], rotation)
