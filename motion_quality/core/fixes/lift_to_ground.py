"""Brings what is under the ground up to it."""

from __future__ import annotations

import numpy as np

from ..body.limbs import Limb
from ..data.hit import Hit
from ..math import spans
from ..math.arrays import TINY, UP, Floats, Mask
from ..measures import joins
from ..measures.height import trunk_depths
from ..measures.visibility import PLAYBACK_HZ
from ..posing import contact_targets, solver, supports
from ..posing.pose import Pose
from ..posing.supports import Support
from ..posing.targets import Point, Shift, Target
from ..subject import Subject
from .base import CannotFix, Fix, Request, Tuning, blended, need_ground

BODY_SHARE = 0.4  # hips that move by this share of the fault have caused it
LONGEST_EVIDENCE_S = 2.0  # over longer, hips rise and fall for reasons of their own
FADE_SHARE = 0.5  # of the blend; a dip's flanks are lifted whole up to there
SHARED_CM = 7.0  # a body that sinks back further than this, into a pose that has to stay, is plainly seen to


def plan(subject: Subject, request: Request) -> Pose:
    body, hit = subject.body, request.hit
    need_ground(subject)
    for join in subject.cached(joins.find) if request.is_flagged and not request.ends else ():
        if hit.span.start <= join.sample < hit.span.stop and _depths(subject)[join.sample] > SHARED_CM:
            raise CannotFix(f"The pose that '{join.actions[0]}' shares is under the ground; fix the actions together")
    pose, free, share = _faded(subject, request)
    window = pose.window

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
    pose.is_last_resort = bool(trunk_depths(subject)[hit.span].max() <= 0)
    return pose


def plan_whole(subject: Subject, request: Request) -> Pose:
    """Raises the body until its trunk is out of the ground, and turns no joint."""
    pose, free, share = _faded(subject, request)
    top = subject.body.tree.members[0]
    depths = trunk_depths(subject)[pose.window] + contact_targets.FLESH_CM
    up, weights = np.tile(UP, (len(pose), 1)), np.full(len(pose), 2 * contact_targets.FLOOR)
    rise = Shift(Point(top, pose.world(top)[0]), up, np.minimum(depths, depths * share), weights, is_least=True)
    solver.solve(pose, [rise], solver.Freedom(travel=solver.LOCKED, height=solver.EAGER, free=free))
    pose.exact.update([*subject.body.spine, *(leg.foot for leg in subject.body.legs)])
    return pose


def changes_at(subject: Subject, hit: Hit, sample: int) -> dict[int, Floats]:
    """Returns the (6,) changes by bone that lift a shared pose. Its joints stay if that is enough."""
    trunk = trunk_depths(subject)[sample]
    is_enough = trunk > 0 and _depths(subject)[sample] - trunk < SHARED_CM
    pose = (plan_whole if is_enough else plan)(subject, Request(hit, Tuning(), ends={sample: {}}))
    return {bone: change[sample - pose.window.start] for bone, change in pose.changes(1).items()}


def _faded(subject: Subject, request: Request) -> tuple[Pose, Mask, Floats]:
    """Returns a pose of the finding and its blends, its free samples, and the share of the depth that each loses."""
    reached, fade = blended(subject, request.hit.span, request.tuning.blend)
    pose, free = solver.around(subject, reached)
    share = np.zeros(len(pose))
    share[free] = np.minimum(fade / FADE_SHARE, 1)
    return pose, free, share


def _depths(subject: Subject) -> Floats:
    """Returns (N,) how far the deepest part of the body is under the ground."""
    feet = [contact_targets.depths(foot, slice(None)) for foot in supports.feet(subject)]
    return np.concatenate([*feet, subject.clearance.depths], axis=1).max(axis=1, initial=0)


def _landing_cm(subject: Subject, hit: Hit) -> float:
    """Returns how far a keyed body sinks in a frame, which the ground has to stop. A captured one did land on it."""
    if not subject.is_hand_keyed:
        return 0.0
    steps = np.diff(_depths(subject)[spans.widened(hit.span, 1)])
    return float(np.abs(steps).max(initial=0)) * subject.motion.rate / PLAYBACK_HZ


def _sunken_joints(subject: Subject, window: slice) -> list[tuple[int, Floats]]:
    """Yields each bone outside the feet that comes too near the ground, with its (n,) depths."""
    depths = subject.clearance.depths[window] + contact_targets.FLESH_CM
    return [(bone, depth) for bone, depth in zip(subject.clearance.bones, depths.T, strict=True) if depth.max() > 0]


def _is_body_at_fault(subject: Subject, window: slice, feet: list[Support], chosen: list[Support]) -> bool:
    """Returns whether the whole body has sunk.

    It has not if another foot stands soundly meanwhile, or if the hips keep their height.
    """
    if not feet:
        return True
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
        "nothing slides. If the limbs of a lying body cannot stay without harm, they rise with it."
    ),
    checks=("ground_penetration",),
    plan=plan,
    second_plan=plan_whole,
    due_cm=_landing_cm,
    adds_up=False,
)
