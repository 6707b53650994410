"""Brings what is under the ground up to it."""

from __future__ import annotations

import numpy as np

from ..body.limbs import Limb
from ..math import spans
from ..math.arrays import TINY, UP, Floats
from ..posing import contact_targets, solver, supports
from ..posing.pose import Pose
from ..posing.supports import Support
from ..posing.targets import Point, Shift, Target
from ..subject import Subject
from .base import Fix, Request, blended, need_ground

BODY_SHARE = 0.4  # hips that move by this share of the fault have caused it
LONGEST_EVIDENCE_S = 2.0  # over longer, hips rise and fall for reasons of their own
FADE_SHARE = 0.5  # of the blend; a dip's flanks are lifted whole up to there


def plan(subject: Subject, request: Request) -> Pose:
    body, hit = subject.body, request.hit
    need_ground(subject)
    reached, fade = blended(subject, hit.span, request.tuning.blend)
    pose, free = solver.around(subject, reached)
    window, share = pose.window, np.zeros(len(pose))
    share[free] = np.minimum(fade / FADE_SHARE, 1)

    def is_chosen(limb: Limb) -> bool:
        return hit.bone is None or any(limb.root in body.tree.lineage(bone) for bone in hit.bones)

    every = supports.find(subject)
    feet = supports.feet(subject)
    chosen = [foot for foot in feet if foot.limb and is_chosen(foot.limb)]
    targets: list[Target] = []
    limbs = [foot.limb for foot in chosen if foot.limb]
    is_body = _is_body_at_fault(subject, window, feet, chosen)
    for bone, depths in _sunken_joints(subject, window):
        arm = next((arm for arm in body.arms if arm.end_bone in body.tree.lineage(bone)), None)
        if arm is None or is_chosen(arm):
            point, weights = Point(bone, pose.world(bone)[0]), np.full(len(pose), contact_targets.FLOOR)
            rises = np.minimum(depths, depths * share)
            targets.append(Shift(point, np.tile(UP, (len(pose), 1)), rises, weights, is_least=True))
            limbs += [arm] if arm else []
            is_body |= arm is None
    if is_body:
        limbs += supports.limbs_of(every, window)
        pose.exact.update(body.spine)
    for support in (support for support in every if is_body or support.limb in limbs):
        lifted = share if support in chosen or is_body else None
        targets += contact_targets.keeping(subject, support, window, lifted)
    height = solver.EAGER if is_body else solver.LOCKED
    solver.solve(
        pose, targets, solver.Freedom(limbs=list(dict.fromkeys(limbs)), travel=solver.LOCKED, height=height, free=free)
    )
    return pose


def _sunken_joints(subject: Subject, window: slice) -> list[tuple[int, Floats]]:
    """Yields each bone outside the feet that comes too near the ground, with its (n,) depths."""
    depths = subject.clearance.depths[window] + contact_targets.FLESH_CM
    return [(bone, depth) for bone, depth in zip(subject.clearance.bones, depths.T, strict=True) if depth.max() > 0]


def _is_body_at_fault(subject: Subject, window: slice, feet: list[Support], chosen: list[Support]) -> bool:
    """Returns whether the whole body has sunk.

    It has not if another foot stands soundly meanwhile, or if the hips keep their height.
    """
    depths = {foot: np.maximum(contact_targets.depths(foot, window).max(axis=1), 0) for foot in feet}
    deepest = np.max([np.zeros(spans.size(window)), *(depths[foot] for foot in chosen)], axis=0)
    shallowest = np.min([np.where(foot.is_touching[window], depths[foot], np.inf) for foot in feet], axis=0)
    shared = np.minimum(shallowest, deepest) @ deepest
    return bool(shared > deepest @ deepest / 2) and _hips_follow(subject, window, -deepest)


def _hips_follow(subject: Subject, window: slice, fault: Floats) -> bool:
    """Returns whether the hips rise and fall with the fault, a height over the window."""
    motion = subject.motion
    if len(fault) > LONGEST_EVIDENCE_S * motion.rate or np.ptp(fault) < np.abs(fault).max() / 2:
        return True
    trend = np.stack([np.ones(len(fault)), np.arange(len(fault))], axis=1)
    residual = fault - trend @ np.linalg.lstsq(trend, fault, rcond=None)[0]
    hips = motion.positions[window, subject.body.tree.members[0], 2]
    return float(residual @ hips) > BODY_SHARE * max(float(residual @ residual), TINY)


FIX = Fix(
    id="lift_to_ground",
    label="Lift to Ground",
    does="Raise the limb or the whole body, whichever is at fault, out of the ground",
    method=(
        "Raises the whole body where the hips sink with the feet, or the trunk is under the ground; feet that "
        "stood soundly stay down. Otherwise raises the foot or hand by turning its limb. All moves straight up, so "
        "nothing slides."
    ),
    checks=("ground_penetration",),
    plan=plan,
)
