"""Puts a whole clip on its ground: one that lies above or below it, leans, or drifts in height."""

from __future__ import annotations

import numpy as np

from ..config.ignores import ignored_samples
from ..contact.sole_shape import THICKNESS_CM
from ..contact.soles import BALL
from ..math import quaternion
from ..math.arrays import UP, length
from ..measures.height import floor_offset
from ..posing import contact_targets, solver, supports
from ..posing.pose import Pose
from ..posing.targets import Target
from ..subject import Subject
from .base import Fix, Request, need_ground

DRIFT_FIRMNESS = 0.5  # half a standing foot's usual weight, so that the body follows the drift and not the foot's roll


def plan(subject: Subject, request: Request) -> Pose:
    need_ground(subject)
    body, pose = subject.body, Pose(subject, slice(0, len(subject.motion)))
    if request.hit.kind == "lean" and subject.ground.slope is not None:
        _level(pose)
    elif request.hit.kind == "height_drift":
        _without_drift(pose)
    else:
        return lowered(subject, floor_offset(subject)[0])
    pose.exact.update([*body.spine, *(leg.foot for leg in body.legs)])
    return pose


def lowered(subject: Subject, height: float) -> Pose:
    """Returns the whole clip moved down by these cm."""
    body, pose = subject.body, Pose(subject, slice(0, len(subject.motion)))
    pose.shift_body(np.tile(-height * UP, (len(pose), 1)))
    pose.exact.update([*body.spine, *(leg.foot for leg in body.legs)])
    pose.remark = f"{'lowered' if height > 0 else 'raised'} the whole clip"
    return pose


def _level(pose: Pose) -> None:
    """Turns the whole motion about the middle of its footfalls, and puts that on the ground."""
    subject, hips = pose.subject, pose.subject.body.tree.members[0]
    slope, is_down = subject.ground.slope, subject.feet_down
    assert slope is not None
    turn = quaternion.between(np.array([-slope[0], -slope[1], 1.0]), UP)
    middle = np.stack([sole.points[:, BALL] for sole in subject.soles], axis=1)[is_down].mean(axis=0)
    height = float(np.average(subject.ground.drift, weights=is_down.sum(axis=1)))
    # Leaning footfalls show no one level, and a joint lies at least its flesh above the ground.
    height -= max(THICKNESS_CM - subject.ground.floor.thickness, 0)
    path = pose.world(hips)[0]
    pose.shift_body(middle - height * UP + quaternion.rotate(turn, path - middle) - path)
    pose.turn(hips, turn)
    pose.remark = f"leveled the whole clip by {np.degrees(np.arctan(length(slope))):.1f}°"


def _without_drift(pose: Pose) -> None:
    subject = pose.subject
    targets: list[Target] = []
    for support in supports.feet(subject):
        meant = (
            ignored_samples(subject.clip, subject.settings, e, support.bone) for e in ("floating", "ground_penetration")
        )
        share = 1.0 - np.any(list(meant), axis=0)
        targets += contact_targets.standing(support, pose.window, share, DRIFT_FIRMNESS * support.is_bearing)
    # The feet of a body that sits or lies show no drift, and that from before must not lift it off the ground.
    for support in supports.find(subject)[len(subject.soles) :]:
        targets.append(contact_targets.staying_down(support, pose.window))
        targets += contact_targets.above_ground(support, pose.window, np.zeros(len(pose)))
    solver.solve(pose, targets, solver.Freedom(travel=solver.LOCKED, height=solver.FREE, free=np.ones(len(pose), bool)))
    pose.remark = "took the drift out of the body's height"


FIX = Fix(
    id="move_to_floor",
    label="Move to Floor",
    does="Put the whole clip on its ground: raise or lower it, level it, or take out a drift of its height",
    method=(
        "Moves the body by one distance on every frame. A capture that leans is turned as a whole until its "
        "footfalls are level. Where the height drifts, the body gets the smoothest rise and fall that keeps its "
        "planted feet on the ground, and jumps keep their arcs. No joint bends, and the armature object stays. "
        "Clips that share poses are moved by one distance, if they are fixed in one run."
    ),
    checks=("floor_offset",),
    plan=plan,
    is_local=False,
)
