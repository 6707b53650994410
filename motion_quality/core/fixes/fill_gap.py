"""Puts motion back where frames were dropped."""

from __future__ import annotations

import numpy as np

from ..math import bridging, signals, spans
from ..math.arrays import TINY, Floats, Mask, length
from ..motion.local_motion import HELD_CM_S
from ..posing import limb_ik, planting
from ..posing.pose import Pose
from ..subject import Subject
from .base import BLENDS_S, CannotFix, Fix, Request, blended

CUTOFF_HZ = 12.0  # the motion on either side is read up to this; a body's own lies below it
STALL_SHARE = 0.35  # if the pose makes up less of the lost time, the clip stalled and lost nothing
PLANTED_CM = 4.0  # a foot that is down before and after, and this near its place, stayed there


def plan(subject: Subject, request: Request) -> Pose:
    motion, hit = subject.motion, request.hit
    window, _ = blended(subject, hit.span, BLENDS_S[1])
    pose = Pose(subject, window)
    paths = np.concatenate([pose.path(bone) for bone in hit.bones], axis=1)
    missing = spans.to_mask([spans.shifted(hit.span, -window.start)], len(pose))
    if request.is_flagged:
        speeds = length(np.diff(paths, axis=0, prepend=np.inf).reshape(len(pose), -1, 7)) * motion.rate
        repeated = missing & (np.median(speeds, axis=1) < 2 * HELD_CM_S)
        missing = repeated if repeated.any() else missing
    if missing.all():
        raise CannotFix("The range covers the whole clip, which leaves no motion to fill it from")

    ankles = [limb_ik.end_of(pose, leg.limb) for leg in subject.body.legs]
    is_stall = request.is_flagged and _is_stall(paths, missing)
    if is_stall:
        paths = _retimed(paths, missing, motion.samples(request.tuning.blend))
    else:
        paths = bridging.bridged(paths, missing, CUTOFF_HZ / motion.rate)
    for bone, path in zip(hit.bones, np.split(paths, len(hit.bones), axis=1), strict=True):
        pose.set_path(bone, path)
    pose.exact.update(hit.bones)
    if not is_stall:
        wanted = {foot: bridging.bridged(ankle, missing, CUTOFF_HZ / motion.rate) for foot, ankle in enumerate(ankles)}
        stayed = {foot: _stayed(pose, foot, ankle, missing) for foot, ankle in enumerate(ankles)}
        planting.keep_planted(pose, wanted, stayed, missing.astype(float))
    return pose


def _is_stall(paths: Floats, missing: Mask) -> bool:
    """Returns whether the motion goes on from where it stopped, instead of jumping ahead by the lost time."""
    skipped = lost = 0.0
    for gap in spans.runs(missing):
        if gap.start >= 2 and gap.stop + 1 < len(paths):
            before, after = paths[gap.start - 1] - paths[gap.start - 2], paths[gap.stop + 1] - paths[gap.stop]
            step = max(float(length(before) + length(after)) / 2, TINY)
            skipped += float(length(paths[gap.stop] - paths[gap.start - 1])) / step - 1
            if length(after - before) < step:
                lost += spans.size(gap)
    return lost > 0 and skipped < STALL_SHARE * lost


def _retimed(paths: Floats, missing: Mask, blend: int) -> Floats:
    """Slows the motion around a stall so that it fills the time."""
    kept, at = np.flatnonzero(~missing), np.arange(len(paths))
    first, last = np.flatnonzero(missing)[[0, -1]]
    shown = at - missing.sum() * signals.ease(at, max(first - blend, 0), min(last + blend, at[-1]), is_gentle=True)
    shown = np.maximum.accumulate(shown)
    return signals.resampled(paths[kept], shown)


def _stayed(pose: Pose, foot: int, ankle: Floats, missing: Mask) -> Floats:
    down = pose.subject.feet_down[pose.window, foot]
    gaps = [gap for gap in spans.runs(missing) if gap.start > 0 and gap.stop < len(pose)]
    planted = (gap for gap in gaps if down[gap.start - 1] and down[min(gap.stop + 2, len(pose) - 1)])
    stayed = (gap for gap in planted if length(ankle[gap.stop] - ankle[gap.start - 1]) < PLANTED_CM)
    return spans.to_mask(stayed, len(pose)).astype(float)


FIX = Fix(
    id="fill_gap",
    label="Fill Gap",
    does="Replace frozen frames with the motion that leads from before them to after",
    method=(
        "Bridges the repeated frames with least jerk, from the speed and acceleration on both sides; a foot "
        "that is planted before and after stays planted. Where the clip only stalled and goes on as it "
        "stopped, the motion around is slowed to fill the time instead."
    ),
    checks=("freeze",),
    plan=plan,
)
