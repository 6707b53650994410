"""Reshapes the way that a point takes between its poses, by changing the bones whose own motion has the flaw."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..data.hit import Hit
from ..math import signals, spans
from ..math.arrays import TINY, Floats, length
from ..measures import spacing, trails, visibility
from ..subject import Subject
from . import limb_ik
from .pose import Pose

AT_FAULT_SHARE = 0.15  # of the largest change that any bone needs; one that needs less only moves along
WIDER_SHARE = 0.4  # of a hitch's length, on each side: its fastest steps lie halfway to the next keys

Reshape = Callable[[Floats], Floats]  # takes a path over the pose's window, and returns the new one


def smoothed(subject: Subject, hit: Hit, blend: float) -> Pose:
    """Returns the pose in which the note's point moves smoothly. Only a wobble's pose is changed."""
    points = trails.of(subject, hit.bone, hit.other is not None).points
    stride = visibility.frame_stride(subject.motion.rate)
    if hit.kind in spacing.BREAKS:
        window, reshape = _joining(points, hit, stride, subject.motion.samples(blend, 2 * stride))
    else:
        window, reshape = _bridging(points, hit)
    pose = Pose(subject, window)
    judged, tree = subject.local_motion.bones, subject.body.tree
    lines = {bone for end in hit.bones for bone in (*subject.motion.lineage(end), *tree.carriers) if bone in judged}
    paths = _at_fault(pose, lines, reshape)
    feet = [leg.limb for leg in subject.body.legs]
    moved_feet = [
        at for at, limb in enumerate(feet) if not set(paths).isdisjoint((*tree.carriers, *tree.lineage(limb.root)[1:]))
    ]
    if moved_feet and hit.kind in spacing.BREAKS:  # limbs on IK make up for the trunk's break with one of their own
        paths = _at_fault(pose, lines.union(subject.body.main_bones).intersection(judged), reshape)
    ankles = {foot: limb_ik.end_of(pose, feet[foot]) for foot in moved_feet}
    for bone, path in paths.items():
        pose.set_path(bone, path)
    for foot, ankle in ankles.items():
        now, weight = limb_ik.end_of(pose, feet[foot]), limb_ik.planted(pose, foot)[:, None]
        if weight.any():
            limb_ik.reach(pose, feet[foot], now + weight * (ankle - now))
    pose.exact.update(hit.bones)
    return pose


def _at_fault(pose: Pose, bones: set[int], reshape: Reshape) -> dict[int, Floats]:
    """Returns the new paths of those bones that change enough to matter."""
    old = {bone: pose.path(bone) for bone in bones}
    new = {bone: reshape(path) for bone, path in old.items()}
    sizes = {bone: float(length(new[bone] - old[bone]).max()) for bone in bones}
    return {bone: new[bone] for bone in bones if sizes[bone] >= AT_FAULT_SHARE * max(sizes.values())}


def _joining(points: Floats, hit: Hit, stride: int, reach: int) -> tuple[slice, Reshape]:
    """Gives a break one velocity on both of its sides, as aligned handles do. The pose on it stays."""
    first, last = hit.span.start + 1, hit.span.stop - 2
    key = first + (np.nan_to_num(spacing.share_before(points, first, stride), nan=0.5) if last > first else 0.0)
    speeds = length(np.array(spacing.velocities(points, first, last, stride)))
    # The slower side decides, so that a hold stays one.
    share = {"stop": 0.0, "start": 1.0}.get(hit.kind, float(speeds[1] / max(speeds.sum(), TINY)))
    start = first - _to_next_key(points[first::-1], stride, reach)
    end = last + _to_next_key(points[last:], stride, reach)
    at = np.arange(start, end + 1)[:, None]
    into, out = np.clip((at - start) / (key - start), 0, 1), np.clip((at - key) / (end - key), 0, 1)
    # The cubics that are zero on both keys, and have a slope of one at the break.
    turns = (key - start) * into**2 * (into - 1) * (1 - share) - (end - key) * out * (1 - out) ** 2 * share

    def reshape(path: Floats) -> Floats:
        arriving, leaving = spacing.velocities(path, first - start, last - start, stride)
        return path + turns * (leaving - arriving) / stride

    return slice(start, end + 1), reshape


def _to_next_key(points: Floats, stride: int, reach: int) -> int:
    """Returns the samples from a break at the path's start to its next key: a rest or another break."""
    points = points[: reach + 3 * stride + 2]
    speeds = length(np.diff(points, axis=0))
    moving = spans.leading(speeds > spacing.AT_REST_SHARE * speeds[0])
    others = (flaw.worst for flaw in spacing.breaks(points, stride, spacing.AT_REST_SHARE * speeds[0] * stride))
    return max(min(reach, moving, *others), 2 * stride)


def _bridging(points: Floats, hit: Hit) -> tuple[slice, Reshape]:
    """Replaces a stretch by the smoothest curve between its ends. That of a hitch still passes through its middle."""
    is_wobble = hit.kind == "wobble"
    margin = 0 if is_wobble else math.ceil(WIDER_SHARE * spans.size(hit.span))
    start = hit.span.start - min(margin, _onward(points[hit.span.start :: -1]))
    end = hit.span.stop - 1 + min(margin, _onward(points[hit.span.stop - 1 :]))
    window = spans.clipped(spans.widened(slice(start, end + 1), 1), len(points))
    keys = np.array([start, end]) - window.start
    if not is_wobble:
        along = np.diff(points[hit.span], axis=0) @ (points[hit.span.stop - 1] - points[hit.span.start])
        slowest = np.flatnonzero(along < along.min() + spacing.HITCH_SHARE * np.ptp(along))
        keys = np.insert(keys, 1, hit.span.start + round(slowest.mean() + 0.5) - window.start)

    def reshape(path: Floats) -> Floats:
        slopes, gaps, path = np.gradient(path, axis=0)[keys], np.diff(keys), path.copy()
        if not is_wobble:  # the slope with which the acceleration does not break
            chords = np.diff(path[keys], axis=0) / gaps[:, None]
            slopes[1] = gaps[::-1] @ (3 * chords - slopes[[0, 2]]) / (2 * gaps.sum())
        for at, gap in enumerate(gaps):
            ends, along = path[keys[at : at + 2]], np.linspace(0, 1, gap + 1)[:, None]
            path[keys[at] : keys[at + 1] + 1] = signals.hermite(
                ends[0], ends[1], gap * slopes[at], gap * slopes[at + 1], along
            )
        return path

    return window, reshape


def _onward(points: Floats) -> int:
    """Returns how many samples the path goes on the way that it starts."""
    steps = np.diff(points[: 2 * spacing.HITCH_FRAMES + 1], axis=0)
    return spans.leading(steps @ steps[0] > TINY) if len(steps) else 0
