"""Leads a clip's ends onto the poses that its rig's other actions share."""

from __future__ import annotations

import numpy as np

from ..math import kinematics, quaternion, signals
from ..math.arrays import Floats, length
from ..measures import shared_poses
from ..measures.shared_poses import Miss
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request

BLEND_TIMES = 2.0  # of the usual blend, which is there for both sides of a fix; an end has only one
HELD_CM = 0.2  # a foot that the blend takes less far from where it should be is left there
LEAST_SWING_S = 0.1  # a foot that is off the ground for less cannot step to its new place


def plan(subject: Subject, request: Request) -> Pose:
    if not (misses := subject.cached(shared_poses.misses)):
        raise CannotFix("No end of the clip is near a pose that other actions share")
    count = len(subject.motion)
    pose, changes = Pose(subject, slice(0, count)), dict[int, Floats]()
    reach = min(subject.motion.samples(BLEND_TIMES * request.tuning.blend), count - 1)
    fades = [1 - signals.ease(np.abs(np.arange(count) - miss.sample), 0, reach, is_gentle=True) for miss in misses]
    for miss, fade in zip(misses, fades, strict=True):
        for bone, change in _onto(subject, miss).items():
            changes[bone] = changes.get(bone, 0.0) + np.outer(fade, change)
    pose.apply(changes)
    for foot in range(len(subject.body.legs)):
        _hold_foot(pose, foot, misses, fades)
    pose.exact.update([*subject.body.spine, *(limb.end_bone for limb in subject.body.limbs)])
    pose.remark = f"matched '{misses[0].actions[0]}'"
    return pose


def _onto(subject: Subject, miss: Miss) -> dict[int, Floats]:
    """Returns each bone's (1, 6) change from the clip's end to the shared pose."""
    end = Pose(subject, slice(miss.sample, miss.sample + 1))
    for bone in kinematics.parents_first(subject.effective_parents):
        if bone in subject.motion.parents and bone not in subject.body.tree.carriers:
            end.set_world(bone, miss.pose[0][:, bone], miss.pose[1][:, bone])
    return end.changes(1)


def _hold_foot(pose: Pose, foot: int, misses: list[Miss], fades: list[Floats]) -> None:
    """Has a foot take its new place while it swings, and not while it stands."""
    subject, limb = pose.subject, pose.subject.body.legs[foot].limb
    swinging = subject.motion.smooth((~subject.feet_down[:, foot]).astype(float))
    is_stepping = swinging.sum() >= subject.motion.samples(LEAST_SWING_S)
    if is_stepping or len(misses) == 2:
        done = np.cumsum(swinging) if is_stepping else np.arange(len(pose), dtype=float)
        done = (done - done[0]) / max(done[-1] - done[0], 1e-9)
        fades = [done if miss.sample else 1 - done for miss in misses]
    goal, turned = limb_ik.end_of(Pose(subject, pose.window), limb), subject.motion.rotations[:, limb.end_bone]
    shifts = limb_ik.end_of(pose, limb) - goal
    turns = quaternion.to_rotation_vector(quaternion.multiply(pose.world(limb.end_bone)[1], quaternion.inverse(turned)))
    for miss, fade in zip(misses, fades, strict=True):
        goal = goal + np.outer(fade, shifts[miss.sample])
        turned = quaternion.multiply(quaternion.from_rotation_vector(np.outer(fade, turns[miss.sample])), turned)
    if length(goal - limb_ik.end_of(pose, limb)).max() > HELD_CM:
        from_ends = np.minimum(np.arange(len(pose)), np.arange(len(pose))[::-1])
        limb_ik.reach_within(pose, limb, goal, signals.ease(from_ends, 0, 2))
        if limb.end < len(limb.chain):
            pose.set_world(limb.end_bone, pose.world(limb.end_bone)[0], turned)


FIX = Fix(
    id="match_pose",
    label="Match Pose",
    does="Lead the clip's start and end onto the pose that the other actions share",
    method=(
        "Adds each bone's difference to that end, and fades it out over twice the blend. A foot takes its new place "
        "while it swings. The other actions stay as they are."
    ),
    checks=("pose_match",),
    plan=plan,
    is_local=False,
    is_whole=True,
    keeps_touches=False,
    takes_range=False,
)
