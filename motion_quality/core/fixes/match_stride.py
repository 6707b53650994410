"""Makes the body travel as far as its feet carry it."""

from __future__ import annotations

import numpy as np

from ..config.ignores import ignored_samples
from ..data.hit import Hit
from ..math import signals, spans
from ..math.arrays import TINY, Floats, Mask, dot, flat, length
from ..measures import route
from ..measures.travel_error import missing_travel, shared_slip, stride_error
from ..posing import footwork, planting, solver, supports
from ..posing.pose import Pose
from ..posing.targets import Hold
from ..subject import Subject
from .base import CannotFix, Fix, Request, need_ground

TOGETHER_SHARE = 0.7  # of a slide that the body shares, for the body to be what drifts
MARGIN_S = 0.1  # the root's speed changes over this time before and after a drift
LEAST_CM = 0.5  # a smaller change of the travel is no fix
HOLD_S = 3.0  # the weight of a planted foot; with more, the root would take on the feet's trembling
GENTLE_S = 0.15  # Gaussian sigma; a body's travel changes no faster
STILL_TIMES = 4.0  # of that, for a foot that is still already: it takes no share of the other one's slide


def rank(subject: Subject, _check: str, hit: Hit) -> int | None:
    if subject.cached(route.find):
        return 1 if hit.kind == "stride" else None
    if subject.terrain.is_shaped or _repeats_in_place(subject) or subject.settings.root_motion is False:
        return None
    if hit.kind in ("stride", "root_motion"):
        return 0
    if hit.bone not in [leg.foot for leg in subject.body.legs]:
        return None
    if subject.cached(stride_error) is not None:
        return 0
    shared = length(subject.cached(shared_slip)[hit.span].sum(axis=0))
    return 2 if shared > TOGETHER_SHARE * hit.value * subject.motion.rate else None


def _repeats_in_place(subject: Subject) -> bool:
    """Returns whether travel that is added to the action would be lost, with a jump, at the end of each lap."""
    return bool(subject.clip.lap or (subject.clip.looping == "repeated" and subject.ground.velocity.any()))


def plan(subject: Subject, request: Request) -> Pose:
    need_ground(subject)
    if subject.cached(route.find):
        return planting.on_route(subject, FIX.checks[0])
    if _repeats_in_place(subject):
        raise CannotFix("The cycle repeats in place, so its body would jump back on every lap; use Root Motion")
    motion, hit, whole = subject.motion, request.hit, slice(0, len(subject.motion))
    is_missing = (hit.kind == "root_motion" or not request.is_flagged) and missing_travel(subject) is not None
    error = None if is_missing else subject.cached(stride_error)
    is_wrong = spans.to_mask([whole if request.is_flagged and (is_missing or error) else hit.span], len(motion))
    for leg in subject.body.legs:
        is_wrong &= ~ignored_samples(subject.clip, subject.settings, "foot_slide", leg.foot)
    if error is None:
        treadmill = subject.ground.velocity / motion.rate if is_missing else np.zeros(3)
        offsets = travel_from_feet(subject, is_wrong, np.tile(treadmill, (len(motion) - 1, 1)))
        done = "rebuilt the travel from the feet, which " if is_missing else ""
    else:
        error = _fitted_error(subject)
        eased = motion.smooth(is_wrong.astype(float), request.tuning.blend / 3)
        path = flat(motion.smooth(motion.positions[:, subject.body.tree.members[0]]))
        offsets = -error * np.cumsum(np.diff(path, axis=0, prepend=path[:1]) * eased[:, None], axis=0)
        offsets = offsets + travel_from_feet(subject, is_wrong, np.diff(offsets, axis=0))
        done = f"scaled the travel to {1 - error:.0%}, which "
    if length(offsets).max() < LEAST_CM:
        raise CannotFix("The feet do not slide along with the body here; use Lock Foot")

    pose = Pose(subject, whole)
    pose.shift(supports.traveling_root(subject), offsets)
    pose.exact.update(leg.foot for leg in subject.body.legs)
    pose.remark = f"{done}moves the end position by {length(offsets[-1]) * min(request.tuning.strength, 1):.0f} cm"
    return pose


def gently(subject: Subject, request: Request) -> Pose:
    """Returns the same without what would jolt the hips, which is left for the legs to do."""
    if subject.cached(route.find):
        raise CannotFix("A cycle on a path has no travel of its own")
    pose = plan(subject, request)
    pose.apply({bone: subject.motion.smooth(change, GENTLE_S) for bone, change in pose.changes(1).items()})
    return pose


def _fitted_error(subject: Subject) -> float:
    """Returns the share of the travel that the planted points slide along.

    The checks allow for a roll, and so see less.
    """
    path, slides, travels = flat(subject.motion.positions[:, subject.body.tree.members[0]]), [], []
    for foot in supports.feet(subject):
        slides += [foot.slip[stance.start : stance.stop - 1].sum(axis=0) for stance in foot.stances]
        travels += [path[stance.stop - 1] - path[stance.start] for stance in foot.stances]
    slide, travel = np.array(slides), np.array(travels)
    return signals.weighted_median(dot(slide, travel) / np.maximum(dot(travel, travel), TINY), length(travel))


def travel_from_feet(subject: Subject, is_wrong: Mask, added: Floats) -> Floats:
    """Returns the (N, 3) shift of the body that holds its planted feet still where it is wrong.

    Later frames keep the last. `added` (N - 1, 3) counts as slip too: the steps of a treadmill that is to stop, or of a
    correction made already.
    """
    motion, offsets = subject.motion, np.zeros((len(subject.motion), 3))
    if is_wrong.sum() < 2:
        return offsets
    window = spans.clipped(spans.widened(spans.hull(spans.runs(is_wrong)), motion.samples(MARGIN_S)), len(motion))
    pose, steps = Pose(subject, window), slice(window.start, window.stop - 1)
    targets: list[Hold] = []
    feet = supports.feet(subject)
    slips = np.stack([foot.slip + added for foot in feet], axis=1)
    for at, (foot, resting) in enumerate(zip(feet, footwork.at_rest(subject, feet, slips)[1].T, strict=True)):
        errors, weights = slips[steps, at] * is_wrong[steps, None], np.maximum(foot.is_bearing, STILL_TIMES * resting)
        targets.append(Hold(foot.points_in(window), foot.shares[window], -errors, HOLD_S * weights[window]))
    freedom = solver.Freedom(travel=solver.FREE, height=solver.LOCKED, free=np.ones(len(pose), bool))
    shift = solver.solve(pose, targets, freedom).shift
    offsets[window], offsets[window.stop :] = shift - shift[0], shift[-1] - shift[0]
    return offsets


FIX = Fix(
    id="match_stride",
    label="Match Stride",
    does="Correct the body's travel to fit its steps, which moves the end position. On a path, fit the steps",
    method=(
        "Where the footfalls all slide by the same share of the body's travel, as after a retarget, scales the "
        "travel over the whole clip and takes out what drift is left. "
        "Where the root never travels, rebuilds its travel from the planted feet. "
        "Otherwise takes the drift that the planted feet share out of the root. No joint turns, and a foot that is "
        "still already stays so. "
        "A cycle on a path keeps that path, and gets a longer or shorter stride, as in Plant Feet."
    ),
    checks=("foot_slide",),
    plan=plan,
    second_plan=gently,
    rank=rank,
    is_local=False,
)
