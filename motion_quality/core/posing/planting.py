"""Puts feet in their places with the legs, while the body keeps its path."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..config.ignores import ignored_samples
from ..data.errors import CannotFix
from ..math import quaternion, signals, spans
from ..math.arrays import Floats, flat, length
from ..measures import route
from ..subject import Subject
from . import contact_targets, limb_ik, solver, supports
from .pose import Pose
from .supports import Support
from .targets import Point, Shift, Target

CARRIED_SLIDE_CM = 1.0  # a footfall on a path that slides by less gets no keys
BODY_CM = 0.3  # a smaller move of the hips is not worth a word
MOST_BODY_CM = 15.0  # hips that are moved further make another walk of it
MOST_DROP_CM = 8.0  # hips lowered by more are a crouch that was never performed
STRAY_CM = 0.8  # a planted foot that a fix moves by less shows no slide


def place_feet(pose: Pose, goals: dict[int, Floats], holds: dict[int, Floats], fade: Floats) -> None:
    """Moves the given feet's ankles, and leaves the others. The hips come down only if a held foot cannot reach."""
    limbs = [leg.limb for leg in pose.subject.body.legs]
    if any((holds[foot] * limb_ik.shortfall(pose, limbs[foot], goals[foot])).max() > BODY_CM for foot in holds):
        goals = {foot: limb_ik.end_of(pose, limb) for foot, limb in enumerate(limbs)} | goals
        targets: list[Target] = []
        for foot, goal in goals.items():
            ankle = Point(limbs[foot].end_bone, limb_ik.end_of(pose, limbs[foot]))
            weights = contact_targets.PLACE * holds.get(foot, np.zeros(len(pose)))
            for axis in np.eye(3):
                targets.append(Shift(ankle, np.tile(axis, (len(pose), 1)), (goal - ankle.path) @ axis, weights))
        freedom = solver.Freedom(limbs=limbs, travel=solver.LOCKED, height=solver.RELUCTANT, free=fade > 0)
        drop = float(length(solver.solve(pose, targets, freedom).shift).max())
        if drop > MOST_DROP_CM:
            raise CannotFix(f"The target is out of reach: the hips would have to come down {drop:.0f} cm")
        if drop > BODY_CM:
            pose.remark = f"lowered the hips by {drop:.1f} cm"
    # The solver leaves what is quicker than its rows.
    for foot, goal in goals.items():
        limb_ik.reach_within(pose, limbs[foot], goal, signals.ease(fade, 0, 0.05))


def keep_planted(pose: Pose, wanted: dict[int, Floats], weights: dict[int, Floats], fade: Floats) -> None:
    """Brings each ankle to its wanted path by its weight, unless it is near enough."""
    goals = {}
    for foot, path in wanted.items():
        ankle = limb_ik.end_of(pose, pose.subject.body.legs[foot].limb)
        change = (path - ankle) * (weights[foot] * fade)[:, None]
        if length(change).max() > STRAY_CM:
            goals[foot] = ankle + change
    place_feet(pose, goals, {}, fade)


def slides(foot: Support, slip: Floats, least_cm: float) -> Floats:
    """Returns the (N - 1, 3) slip within those of the foot's contacts in which it adds up to more than the least."""
    errors = np.zeros(slip.shape)
    for contact in spans.runs(foot.is_touching[:-1] & foot.is_touching[1:]):
        if length(np.ptp(np.cumsum(np.pad(slip[contact], ((1, 0), (0, 0))), axis=0), axis=0)) > least_cm:
            errors[contact] = slip[contact]
    return errors


def loaded_slip(foot: Support) -> Floats:
    return foot.slip * (foot.is_bearing[:-1] & foot.is_bearing[1:])[:, None]


def plant(pose: Pose, feet: Sequence[Support], errors: Sequence[Floats]) -> solver.Solution:
    """Takes each foot's (N - 1, 3) errors out of its steps, and a flat foot's swivel with them.

    A footfall ends up in the middle of its slide. The hips move only where a leg cannot reach.
    """
    subject, window, nothing = pose.subject, pose.window, np.zeros(len(pose))
    targets: list[Target] = []
    for foot, error in zip(feet, errors, strict=True):
        error, firmness = error[window.start : window.stop - 1], foot.is_touching[window].astype(float)
        targets += contact_targets.holding(subject, foot, window, error, error.any(axis=1).astype(float), firmness)
        targets += contact_targets.standing(foot, window, nothing, firmness)
        targets += contact_targets.above_ground(foot, window, nothing)
    others = [support for support in supports.find(subject) if support.part != "foot"]
    targets += [target for support in others for target in contact_targets.keeping(subject, support, window)]
    limbs, free = supports.limbs_of([*feet, *others], window), np.ones(len(pose), bool)
    freedom = solver.Freedom(limbs=limbs, travel=solver.RELUCTANT, height=solver.RELUCTANT, free=free)
    return solver.solve(pose, targets, freedom)


def on_route(subject: Subject, check_id: str) -> Pose:
    """Plants the feet of a cycle that is carried. Raises CannotFix.

    A foot that its carrier drags along hardly looks planted, so the contacts are those of the cycle by itself.
    Frames on which the user ignores the check are left alone.
    """
    found, pose = subject.cached(route.find), Pose(subject, slice(0, len(subject.motion)))
    assert found
    feet, errors = [], []
    for foot, in_cycle in zip(supports.feet(subject), supports.find(found.own), strict=False):
        states = {name: getattr(in_cycle, name) for name in ("shares", "flatness", "is_bearing", "is_touching")}
        slips = foot.slips + subject.ground.velocity / subject.motion.rate
        feet.append(foot := replace(foot, slips=slips, is_skid=in_cycle.is_touching, _windows={}, **states))
        # As it lands and lifts, a foot keeps the motion that the cycle gives it, and loses only the carrier's.
        landing = quaternion.rotate(
            found.turns[:-1], quaternion.unrotate(found.turns[0], in_cycle.slip - loaded_slip(in_cycle))
        )
        is_ignored = ignored_samples(subject.clip, subject.settings, check_id, foot.bone)[:-1, None]
        errors.append(slides(foot, np.where(is_ignored, 0, foot.slip - flat(landing)), CARRIED_SLIDE_CM))
    moved = float(length(plant(pose, feet, errors).shift).max())
    if moved > MOST_BODY_CM:
        raise CannotFix(f"The stride is out of reach: the hips would have to move {moved:.0f} cm; use Match Path")
    count = sum(len(spans.runs(error.any(axis=1))) for error in errors)
    pose.remark = f"planted {count} {'footfall' if count == 1 else 'footfalls'}"
    pose.remark += f", and moved the hips by {moved:.1f} cm" if moved > BODY_CM else ""
    return pose
