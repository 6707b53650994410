"""Takes the shaking out of a bone."""

from __future__ import annotations

import numpy as np

from ..math import denoise, signals, spans
from ..math.arrays import TINY, Floats, dot, length
from ..measures import shaking
from ..posing import compensation, limb_ik, planting
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request, blended

MARGIN_S = 0.035  # shaking starts and ends up to this long outside its finding
MOST_TRUST = 16  # samples outside count at most this many times less noisy; more would copy their own noise inwards
CUTOFFS_HZ = (np.inf, 14.0, 10.0, 7.5, 5.5, 4.0)  # tried in turn; noise that is not white hides from the estimate
CHOSEN_CUTOFF_HZ = 10.0  # for a range that the user chose, which should change even if it shows no noise
CALM_SHARE = 0.7  # of the limit: what may be left
STEADY_S = 0.06  # Gaussian sigma; what moves a planted foot for longer than this was not noise


def plan(subject: Subject, request: Request) -> Pose:
    motion, hit = subject.motion, request.hit
    noisy = spans.clipped(spans.widened(hit.span, motion.samples(MARGIN_S)), len(motion))
    window, fade = blended(subject, noisy, request.tuning.blend - MARGIN_S)
    pose, inside = Pose(subject, window), spans.shifted(noisy, -window.start)
    ankles = [limb_ik.end_of(pose, leg.limb) for leg in subject.body.legs]
    for bone in hit.bones:
        path = pose.path(bone)
        parts = [_calmed(subject, request, part, inside, fade) for part in (path[:, :4], path[:, 4:])]
        pose.set_path(bone, np.concatenate(parts, axis=1))
    compensation.release(pose, hit.bones)
    pose.exact.update(hit.bones)

    wanted = {
        foot: _steadiest(subject, was, limb_ik.end_of(pose, leg.limb))
        for foot, (leg, was) in enumerate(zip(subject.body.legs, ankles, strict=True))
    }
    planting.keep_planted(pose, wanted, {foot: limb_ik.planted(pose, foot) for foot in wanted}, fade)
    return pose


def _steadiest(subject: Subject, was: Floats, now: Floats) -> Floats:
    """Returns (n, 3) a planted ankle's old course, with the quick motion of whichever of its two paths has less."""
    motion = subject.motion
    old, new = (path - motion.smooth(path, STEADY_S) for path in (was, now))
    before, after = motion.smooth(np.stack([dot(old, old), dot(new, new)], axis=1), 2 * STEADY_S).T
    share = signals.ease(before / np.maximum(before + after, TINY), 0.2, 0.5)
    return was + share[:, None] * (new - old)


def _calmed(subject: Subject, request: Request, path: Floats, inside: slice, fade: Floats) -> Floats:
    rate, limit = subject.motion.rate, CALM_SHARE * request.limit
    wobble, is_inside = length(signals.difference(path, shaking.ORDER)), spans.to_mask([inside], len(path))
    if wobble.max() < limit / 10:
        return path
    around = wobble[~is_inside & (wobble > 0)]
    calmer = np.median(wobble[inside]) / max(np.median(around), TINY) if len(around) else 1.0
    trust = np.where(is_inside, 1.0, 2.0 ** np.round(np.log2(np.clip(calmer, 1, MOST_TRUST))))
    for cutoff in CUTOFFS_HZ:
        cutoff = cutoff if request.is_flagged else min(cutoff, CHOSEN_CUTOFF_HZ)
        calm = denoise.denoised(path, trust, cutoff / rate, max(request.tuning.strength, 1))
        if not shaking.shakes(calm, limit, rate)[inside].any():
            break
    return path + fade[:, None] * (calm - path)


FIX = Fix(
    id="smooth_range",
    label="Smooth Range",
    does="Smooth the bone at fault, as much as its noise calls for",
    method=(
        "Smooths the bone's quaternion and place for least jerk. The strength is the one under which the data "
        "is likeliest, found for each axis of the motion, and is raised only if the bone would still shake. An "
        "impact that stands out of the noise is smoothed less, and planted feet stay. A Strength above 1 "
        "divides the cutoff."
    ),
    checks=("jitter", "pop"),
    plan=plan,
    can_skip=True,
    rank=lambda _subject, check, _hit: 1 if check == "jitter" else 2,
    needs_bones=True,
)
