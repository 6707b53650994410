"""Takes a spike out of a bone's motion, or spreads a step."""

from __future__ import annotations

import numpy as np

from ..math import bridging, signals, spans
from ..math.arrays import Floats, length
from ..posing import jumps
from ..posing.pose import UNMOVED_CM, Pose
from ..subject import Subject
from . import spread_jump
from .base import CannotFix, Fix, Request, blended

PART_SHARE = 0.2  # a step that departs by less than this share of the worst is no part of the pop
RETURNS_SHARE = 0.35  # a jump of which less remains is a spike
CUTOFF_HZ = 25.0  # the motion on either side is read up to this
END_S = 0.1  # so little of the clip beyond a step is what is wrong, as a first frame in T-pose is
SEARCH_S = 0.1  # in a range that the user chose, the longest spike that is looked for


def plan(subject: Subject, request: Request) -> Pose:
    motion, hit = subject.motion, request.hit
    if len(motion) < 4:
        raise CannotFix("The clip is too short to tell a pop from its motion")
    window, _ = blended(subject, hit.span, request.tuning.blend)
    pose = Pose(subject, spans.clipped(spans.widened(window, 2), len(motion)))
    for bone in hit.bones:
        path, span = pose.path(bone), spans.shifted(hit.span, -pose.window.start)
        if not request.is_flagged:
            span = _sharpest(path, span, motion.samples(SEARCH_S))
        pose.set_path(bone, _without_pop(pose, path, span, int(request.tuning.blend * motion.rate)))
    if request.is_flagged:
        jumps.hold_ends(pose, hit.span)
    pose.exact.update(hit.bones)
    return pose


def _sharpest(path: Floats, span: slice, reach: int) -> slice:
    sizes = length(signals.difference(np.pad(path, ((1, 1), (0, 0)), mode="edge"), 2))[1:-1][span]
    peak = int(np.argmax(sizes))
    near = np.flatnonzero((sizes > sizes[peak] / 2.5) & (np.abs(np.arange(len(sizes)) - peak) <= reach))
    return spans.shifted(slice(int(near[0]), int(near[-1]) + 1), span.start) if len(near) else span


def _departures(steps: Floats, suspect: slice) -> Floats:
    """(suspect, K) beyond the speed that the steps before and after lead to."""
    at = np.arange(len(steps))
    sound = np.delete(at, suspect)
    if not len(sound):
        return np.zeros_like(steps)
    return (steps - signals.interpolated(at, sound, steps[sound]))[suspect]


def _without_pop(pose: Pose, path: Floats, span: slice, blend: int) -> Floats:
    motion, steps = pose.subject.motion, np.diff(path, axis=0)
    suspect = slice(max(span.start - 1, 0), min(span.stop, len(steps)))
    sizes = length(_departures(steps, suspect))
    if sizes.max(initial=0) < UNMOVED_CM:
        return path
    parts = np.flatnonzero(sizes >= PART_SHARE * sizes.max()) + suspect.start
    first, last = int(parts[0]), int(parts[-1]) + 1  # the sound samples on either side
    departures = _departures(steps, slice(first, last))
    jump = departures.sum(axis=0)
    if length(jump) < RETURNS_SHARE * length(departures).max():
        jump = np.zeros_like(jump)

    at = np.arange(len(path))
    joined = path - np.outer(at >= last, jump)
    joined = bridging.bridged(joined, (at > first) & (at < last), CUTOFF_HZ / motion.rate)
    if pose.window.start + first < motion.samples(END_S):
        return joined + jump
    if pose.window.start + last >= len(motion) - motion.samples(END_S):
        return joined
    return joined + np.outer(signals.ease(at, first - blend + 1, last + blend - 1), jump)


FIX = Fix(
    id="remove_pop",
    label="Remove Pop",
    does="Take out a spike, or spread a step over the frames around it",
    method=(
        "Replaces the frames of a spike with the motion of least jerk between their neighbors, and changes no "
        "others. Of a step, spreads only what goes beyond the bone's own speed, across the blend. A step within "
        "0.1 s of the clip's end moves those last frames alone."
    ),
    checks=("pop",),
    plan=plan,
    second_plan=spread_jump.plan,
)
