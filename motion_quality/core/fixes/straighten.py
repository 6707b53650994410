"""Makes a loop go straight along the character's facing."""

from __future__ import annotations

import numpy as np

from ..math import periodic, quaternion
from ..math.arrays import TINY, UP, Floats, flat, length
from ..measures import course, gait
from ..measures.course import Course, about_up
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request

HELD_CM = 0.1  # a foot that the body's own turn brings this near needs no leg to reach


def plan(subject: Subject, _request: Request) -> Pose:
    way, steps = subject.cached(course.find), subject.cached(gait.find)
    assert way and steps
    motion, tree = subject.motion, subject.body.tree
    pose, hips = Pose(subject, slice(0, len(motion))), tree.members[0]
    roots = [bone for bone in tree.carriers if length(np.ptp(motion.positions[:, bone], axis=0)) > way.distance / 2 > 0]
    start = motion.positions[0, [*roots, hips][0]]
    ankles = [limb_ik.end_of(pose, leg.limb) for leg in subject.body.legs]
    body_turn = -float(np.clip(way.body_off, min(way.off, 0), max(way.off, 0)))  # a body that faces ahead stays so
    for bone in (*roots, hips):
        places, unbending = _straightened(way, start, motion.positions[:, bone])
        turn = float(course.yaw(motion.rotations[-1, bone], motion.rotations[0, bone]))
        turns = unbending + body_turn if bone == hips else unbending * (abs(turn) > abs(way.turn) / 2)
        pose.set_world(bone, places, quaternion.multiply(about_up(turns), motion.rotations[:, bone]))
    turned = pose.changes(1)
    bent = [_straightened(way, start, ankle) for ankle in ankles]
    carried = [limb_ik.end_of(pose, leg.limb) for leg in subject.body.legs]
    # Where only the root drifted, the feet slid along with it, and the legs' poses are right as they are.
    is_root_at_fault = way.distance and _drift(subject, way, carried) <= _drift(subject, way, [g for g, _ in bent])
    for leg, (goal, unbending) in zip(subject.body.legs, bent, strict=True):
        if not is_root_at_fault and length(goal - limb_ik.end_of(pose, leg.limb)).max() > HELD_CM:
            rotation = quaternion.multiply(about_up(unbending + body_turn), motion.rotations[:, leg.limb.end_bone])
            limb_ik.reach(pose, leg.limb, goal, rotation)
    if steps.period < len(motion):  # the knees' smoothing must not open the seam
        legs = {bone: periodic.closed(change, np.zeros(6)) for bone, change in pose.changes(1).items()}
        pose.apply(legs | turned)
    pose.exact.update([*subject.body.spine, *(limb.end_bone for limb in subject.body.limbs)])
    pose.remark = "changed only the travel" if is_root_at_fault else "kept the planted feet"
    return pose


def _drift(subject: Subject, way: Course, ankles: list[Floats]) -> float:
    """Returns the cm that these (N, 3) paths of the ankles go sideways while their feet are down."""
    aside = np.diff(np.stack(ankles, axis=1), axis=0) @ np.cross(UP, way.ahead)
    return float(np.abs((aside * (subject.feet_down[1:] & subject.feet_down[:-1])).sum(axis=0)).sum())


def _straightened(way: Course, start: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Bends the ground so that the course lies straight ahead, which leaves a planted foot planted.

    Returns where the (N, 3) points go, and the (N,) radians by which the course's own turn is undone there.
    """
    heading = quaternion.rotate(about_up(way.off), way.ahead)
    along, aside = (points - start) @ heading, (points - start) @ np.cross(UP, heading)
    bend = 2 * np.sin(way.turn / 2) / max(way.distance, TINY)  # per cm
    angles = np.arctan2(bend * along, 1 - bend * aside)
    if abs(bend) > TINY:
        along, aside = angles / bend, (1 - np.hypot(bend * along, 1 - bend * aside)) / bend
    return flat(start) + np.outer(along, way.ahead) + np.outer(aside, np.cross(UP, way.ahead)) + points * UP, -angles


FIX = Fix(
    id="straighten",
    label="Straighten",
    does="Make the loop go straight along the character's facing",
    method=(
        "Turns and unbends the path of the root, the hips and each foot as one, so that planted feet stay planted and "
        "the speed stays. If the feet slid along with the root, only the travel changes. "
        "The body turns only as far as it faced aside itself."
    ),
    checks=("veer",),
    plan=plan,
    is_local=False,
    takes_range=False,
)
