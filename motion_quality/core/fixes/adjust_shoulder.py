"""Lifts a dead collarbone, or lowers a hunched one."""

from __future__ import annotations

import numpy as np

from ..anatomy import clavicles, humanoid
from ..anatomy.humanoid import UPWARD
from ..math import quaternion, spans
from ..math.arrays import length, unit
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from .base import BLENDS_S, CannotFix, Fix, Request, blended

SMOOTHING_S = 0.04  # Gaussian sigma


def plan(subject: Subject, request: Request) -> Pose:
    person, hit, motion = subject.cached(humanoid.find), request.hit, subject.motion
    chosen = [
        clavicle
        for clavicle in subject.cached(clavicles.find)
        if {clavicle.bone, clavicle.arm.root}.intersection(hit.bones)
    ]
    if not person or not chosen:
        raise CannotFix("Select a collarbone or an upper arm")
    # A shoulder starts to lift well before the finding does, so the longest blend is used.
    margin = motion.samples(BLENDS_S[1] - request.tuning.blend, 0)
    window, fade = blended(subject, spans.clipped(spans.widened(hit.span, margin), len(motion)), request.tuning.blend)
    pose, strayed = Pose(subject, window), 0.0
    for clavicle in chosen:
        lift = motion.smooth(np.maximum(clavicles.missing_lift(clavicle), 0), SMOOTHING_S)[window]
        if hit.kind == "hunched":
            lift = np.full(len(pose), -clavicles.hunch(clavicle))
        (goal, kept), (root, arm) = pose.world(clavicle.arm.end_bone), pose.world(clavicle.arm.root)
        axis = unit(np.cross(root - pose.world(clavicle.bone)[0], person.axis(motion, person.chest, UPWARD)[window]))
        pose.turn(clavicle.bone, quaternion.from_rotation_vector(axis * np.radians(lift * fade)[:, None]))
        pose.set_world(clavicle.arm.root, pose.world(clavicle.arm.root)[0], arm)
        limb_ik.reach(pose, clavicle.arm, goal, kept)
        pose.exact.add(clavicle.bone)
        strayed = max(strayed, float(length(limb_ik.end_of(pose, clavicle.arm) - goal).max()))
    pose.remark = f"kept the hand within {strayed:.1f} cm"
    return pose


FIX = Fix(
    id="adjust_shoulder",
    label="Adjust Shoulder",
    does="Add the collarbone's missing lift, or lower a hunched one",
    method=(
        "Turns the collarbone up by what the arm's height asks for, or down to its rest pose. The arm follows by "
        "IK, so the hand keeps its place and rotation as far as the arm can reach."
    ),
    checks=("shoulder",),
    plan=plan,
    needs_bones=True,
    adds_up=False,
)
