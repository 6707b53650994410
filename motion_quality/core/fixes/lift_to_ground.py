"""Brings what is under the ground up to it."""

from __future__ import annotations

import numpy as np

from ..body.limbs import Limb
from ..math.arrays import UP, Floats, length
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from . import vertical
from .base import Fix, Request, blended, need_ground

CLEARANCE_CM = 1.0  # a joint lies inside flesh, so it is lifted this far above the surface
SLACK_SHARE = 0.9  # of what a leg lacks to be straight; the rest keeps a bend in its knee
PLANTED_SLACK_CM = 1.0  # a planted foot may rise this far with the body before its leg makes up for it


def plan(subject: Subject, request: Request) -> Pose:
    body, hit = subject.body, request.hit
    need_ground(subject)
    window, fade = blended(subject, hit.span, request.tuning.blend)
    pose = Pose(subject, window)
    feet = np.maximum(vertical.foot_depths(subject, subject.ground.lowest)[window], 0)
    bones, depths = subject.clearance.bones, subject.clearance.depths
    joints = np.maximum(depths[window] + CLEARANCE_CM, 0)

    def lift(needed: Floats) -> Floats:
        return vertical.covering(subject, needed) * fade

    def is_chosen(limb: Limb) -> bool:
        return hit.bone is None or any(limb.root in body.tree.lineage(bone) for bone in hit.bones)

    in_hand = {arm: np.array([arm.end_bone in body.tree.lineage(bone) for bone in bones]) for arm in body.arms}
    hands = [(arm, joints[:, own].max(axis=1, initial=0)) for arm, own in in_hand.items() if is_chosen(arm)]
    chosen = [foot for foot, leg in enumerate(body.legs) if is_chosen(leg.limb)]

    trunk = joints[:, ~np.any([np.zeros(len(bones), bool), *in_hand.values()], axis=0)].max(axis=1, initial=0)
    deepest = feet[:, chosen].max(axis=1, initial=0)
    raised = lift(np.maximum(trunk, deepest * _is_body_at_fault(subject, window, feet, chosen)))
    if raised.any():
        pose.shift_body(raised[:, None] * UP)
        pose.exact.update(body.spine)

    goals, slack = {}, vertical.LEFT_CM * bool(raised.any())
    for foot, leg in enumerate(body.legs):
        left = feet[:, foot] - raised
        hovering = vertical.beyond(subject.motion.smooth(np.maximum(-left, 0), vertical.SMOOTHING_S), PLANTED_SLACK_CM)
        hovering = np.minimum(hovering, _slack(pose, leg.limb))
        under = lift(vertical.beyond(np.maximum(left, 0), slack)) * (foot in chosen)
        if (change := under - hovering * limb_ik.planted(pose, foot) * fade).any():
            goals[foot] = limb_ik.end_of(pose, leg.limb) + change[:, None] * UP
    limb_ik.place_feet(pose, goals, {}, fade)
    for arm, depth in hands:
        if (change := lift(np.maximum(depth - raised, 0))).any():
            limb_ik.reach(pose, arm, limb_ik.end_of(pose, arm) + change[:, None] * UP)
    return pose


def _slack(pose: Pose, limb: Limb) -> Floats:
    """The cm by which a leg can still stretch. Pulled further, its knee would snap straight."""
    motion = pose.subject.motion
    root, middle, end = (motion.positions[pose.window, limb.chain[at]] for at in (limb.upper, limb.middle, limb.end))
    spare = length(middle - root) + length(end - middle) - length(end - root)
    return motion.smooth(SLACK_SHARE * spare, vertical.SMOOTHING_S)


def _is_body_at_fault(subject: Subject, window: slice, depths: Floats, chosen: list[int]) -> bool:
    """Not if another foot stands soundly meanwhile, nor if the hips keep their height."""
    deepest = depths[:, chosen].max(axis=1, initial=0)
    shallowest = np.where(subject.feet_down[window], depths, np.inf).min(axis=1)
    shared = np.minimum(shallowest, deepest) @ deepest
    return bool(shared > deepest @ deepest / 2) and vertical.hips_follow(subject, window, -deepest)


FIX = Fix(
    id="lift_to_ground",
    label="Lift to Ground",
    does="Raise the limb or the whole body, whichever is at fault, out of the ground",
    method=(
        "Raises the whole body where the hips sink with the feet, or the trunk is under the ground; feet that "
        "stood soundly stay down. Otherwise raises the foot or hand by IK. All moves straight up, so nothing slides."
    ),
    checks=("ground_penetration",),
    plan=plan,
)
