"""Makes the body travel as far as its feet carry it."""

from __future__ import annotations

import numpy as np

from ..config.ignores import ignored_samples
from ..data.hit import Hit
from ..math import signals, spans
from ..math.arrays import TINY, Floats, dot, flat, length
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request, need_ground
from .lock_foot import planted_point_slip

MIDDLE_SHARE = 0.6  # of a footfall; its landing and lift-off move in any take
LEAST_TRAVEL_CM = 5.0  # of the body during a footfall; with less, the footfall says nothing of the stride
LEAST_FOOTFALLS = 2  # one alone is a slide like any other
LEAST_ERROR = 0.05  # of the travel; good capture stays under half of this
MOST_ERROR = 0.8  # with more, the feet take no steps to match
AGREEING_SHARE = 0.7  # of the travel that must be off by at least half as much
ALONG_SHARE = 0.7  # of the slides that the wrong travel must account for
TOGETHER_SHARE = 0.7  # of a slide that the body shares, for the body to be what drifts


def stride_error(subject: Subject, within: slice) -> float | None:
    """The share of the body's travel that its planted feet slide along, if all footfalls agree on it."""
    motion, slides, travels = subject.motion, [], []
    body = flat(motion.velocity(motion.positions[:, subject.body.tree.members[0]]))
    slips = [planted_point_slip(subject, foot) for foot in range(len(subject.soles))]
    for contact in subject.footfalls:
        edge = round(spans.size(contact.span) * (1 - MIDDLE_SHARE) / 2)
        middle = slice(contact.span.start + edge, contact.span.stop - edge)
        is_meant = ignored_samples(subject.clip, subject.settings, "foot_slide", subject.body.legs[contact.limb].foot)[
            middle
        ].any()
        if spans.shared(middle, within) and not is_meant:
            slides.append(slips[contact.limb][middle].sum(axis=0) / motion.rate)
            travels.append(body[middle].sum(axis=0) / motion.rate)
    slide, travel = np.reshape(slides, (-1, 3)), np.reshape(travels, (-1, 3))
    telling = length(travel) > LEAST_TRAVEL_CM
    if telling.sum() < LEAST_FOOTFALLS:
        return None
    slide, travel = slide[telling], travel[telling]
    shares, weights = dot(slide, travel) / dot(travel, travel), length(travel)
    error = signals.weighted_median(shares, weights)
    if not abs(error) > LEAST_ERROR or error > MOST_ERROR:
        return None
    agreeing = np.abs(shares / error - 1) < 0.5
    explained = 1 - length(slide - error * travel)[agreeing].sum() / max(length(slide)[agreeing].sum(), TINY)
    if (
        agreeing.sum() < LEAST_FOOTFALLS
        or weights[agreeing].sum() < AGREEING_SHARE * weights.sum()
        or explained < ALONG_SHARE
    ):
        return None
    return float(dot(slide, travel)[agreeing].sum() / dot(travel, travel)[agreeing].sum())


def rank(subject: Subject, _check: str, hit: Hit) -> int | None:
    if hit.bone not in [leg.foot for leg in subject.body.legs] or subject.terrain.is_shaped:
        return None
    if subject.cached(_whole_clip_error) is not None:
        return 0
    return 2 if _drift(subject, hit.span).any() else None


def _whole_clip_error(subject: Subject) -> float | None:
    return stride_error(subject, slice(0, len(subject.motion)))


def _drift(subject: Subject, span: slice) -> Floats:
    """(samples, 3) the velocity that the planted feet share; zero if one of them stays put."""
    down = subject.feet_down[span]
    slips = subject.ground.slips[span] * down[..., None]
    least = np.where(down, length(slips), np.inf).argmin(axis=1)
    shared = slips[np.arange(len(slips)), least]
    most = length(slips.sum(axis=0)).max(initial=0)
    return shared * (length(shared.sum(axis=0)) > TOGETHER_SHARE * most)


def plan(subject: Subject, request: Request) -> Pose:
    need_ground(subject)
    motion, span, tree = subject.motion, request.hit.span, subject.body.tree
    whole = slice(0, len(motion))
    error = subject.cached(_whole_clip_error) if request.is_flagged else stride_error(subject, span)
    steps = np.zeros((len(motion), 3))
    if error is None:
        steps[span] = -_drift(subject, span) / motion.rate
        steps = motion.smooth(steps)
    else:
        weight = spans.to_mask([whole if request.is_flagged else span], len(motion))
        weight &= ~np.any(
            [ignored_samples(subject.clip, subject.settings, "foot_slide", leg.foot) for leg in subject.body.legs],
            axis=0,
        )
        eased = motion.smooth(weight.astype(float), request.tuning.blend / 3)
        steps[1:] = (
            -error * np.diff(flat(motion.smooth(motion.positions[:, tree.members[0]])), axis=0) * eased[1:, None]
        )
    if not steps.any():
        raise CannotFix("The feet do not slide along with the body here; use Lock Foot")

    # The root that carries the travel gets the correction, so that root motion stays true.
    travels = {
        bone: length(np.ptp(flat(motion.positions[:, bone]), axis=0)) for bone in (*tree.carriers, tree.members[0])
    }
    root = next(bone for bone, travel in travels.items() if travel >= travels[tree.members[0]] / 2)
    pose, offsets = Pose(subject, whole), np.cumsum(steps, axis=0)
    pose.shift(root, offsets - offsets[0])
    pose.exact.update(leg.foot for leg in subject.body.legs)
    scaled = "" if error is None else f"scaled the travel to {1 - error:.0%}, which "
    pose.remark = f"{scaled}moves the end position by {length(offsets[-1]) * min(request.tuning.strength, 1):.0f} cm"
    return pose


FIX = Fix(
    id="match_stride",
    label="Match Stride",
    does="Correct the body's travel to fit its steps. This moves the end position",
    method=(
        "Where the footfalls all slide by the same share of the body's travel, as after a retarget, scales the "
        "travel over the whole clip. Otherwise takes the drift that the planted feet share out of the root. "
        "No joint turns."
    ),
    checks=("foot_slide",),
    plan=plan,
    rank=rank,
    is_local=False,
)
