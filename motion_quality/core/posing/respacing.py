"""Reshapes the way that a point takes between its poses, by changing the channels whose own motion has the flaw."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..body.limbs import Limb
from ..data.hit import Hit
from ..math import kinematics, quaternion, signals, spans
from ..math.arrays import TINY, Floats, length, percentile, unit
from ..measures import spacing, trails, visibility
from ..motion.blocking import HELD_CM
from ..subject import Subject
from . import limb_ik
from .pose import Pose

AT_FAULT_SHARE = 0.15  # of the largest change that any bone needs; one that needs less only moves along
SIMPLER_SHARE = 0.5  # of the unevenness of its joints, under which a limb's end leads them
BETWEEN_KEYS_PERCENT = 20  # of the frames lie clear of any key, even with a key on every fourth
WIDER_SHARE = 0.4  # of a hitch's length, on each side: its fastest steps lie halfway to the next keys
WORLD = -1

Reshape = Callable[[Floats], Floats]  # takes a path over the pose's window, and returns the new one


def smoothed(subject: Subject, hit: Hit, blend: float) -> Pose:
    """Returns the pose in which the note's point moves smoothly. Only a wobble's pose is changed."""
    points = trails.of(subject, hit.bone, hit.other is not None).points
    stride = visibility.frame_stride(subject.motion.rate)
    if hit.kind in spacing.BREAKS:
        window, reshape = _joining(points, hit, stride, subject.motion.samples(blend, 2 * stride))
    else:
        window, reshape = _bridging(points, hit)
    pose, body = Pose(subject, window), subject.body
    lines = {bone for end in hit.bones for bone in (*subject.motion.lineage(end), *body.tree.carriers)}
    spaces = {limb: space for limb in body.limbs if (space := _ik_space(pose, limb)) is not None}
    keyed = lines.intersection(subject.local_motion.bones) - {b for limb in spaces for b in limb.chain[: limb.end + 1]}
    ends = {limb: _end_path(pose, limb, space) for limb, space in spaces.items()}
    old: dict[int | Limb, Floats] = {bone: pose.path(bone) for bone in keyed}
    old.update((limb, path) for limb, path in ends.items() if not lines.isdisjoint(limb.chain[limb.middle :]))
    new = _at_fault(old, reshape)
    ankles = [limb_ik.end_of(pose, leg.limb) for leg in body.legs]
    for bone in keyed.intersection(new):
        pose.set_path(bone, new[bone])
    trunk = pose.edited  # and the joints of limbs on FK
    for limb, space in spaces.items():
        if limb in new or (space == WORLD and _is_carried(subject, limb, trunk)):
            _place_end(pose, limb, space, new.get(limb, ends[limb]))
    for foot, leg in enumerate(body.legs):
        weight = limb_ik.planted(pose, foot)[:, None]
        if spaces.get(leg.limb) != WORLD and weight.any() and _is_carried(subject, leg.limb, trunk):
            now = limb_ik.end_of(pose, leg.limb)
            limb_ik.reach(pose, leg.limb, now + weight * (ankles[foot] - now))
    pose.exact.update(hit.bones)
    pose.loose.update(set(body.tree.members) - trunk)
    return pose


def _at_fault(old: dict[int | Limb, Floats], reshape: Reshape) -> dict[int | Limb, Floats]:
    """Returns the new paths of those that change enough to matter."""
    new = {part: reshape(path) for part, path in old.items()}
    sizes = {part: float(length(new[part] - old[part]).max()) for part in old}
    return {part: new[part] for part in old if sizes[part] >= AT_FAULT_SHARE * max(sizes.values())}


def _is_carried(subject: Subject, limb: Limb, bones: set[int]) -> bool:
    return not bones.isdisjoint(kinematics.lineage(subject.effective_parents, limb.root)[1:])


def _ik_space(pose: Pose, limb: Limb) -> int | None:
    """Returns WORLD or the bone in whose frame the limb's end was keyed, or None if its joints were.

    A keyed channel is a cubic between its keys, and what follows from it is not.
    """
    subject = pose.subject
    joints = [bone for bone in (limb.root, limb.chain[limb.middle]) if bone in subject.local_motion.bones]
    if limb.is_straight or not joints or len(pose) < 5:
        return None
    spaces = [WORLD, *kinematics.lineage(subject.effective_parents, limb.root)[1:]]
    paths = [np.concatenate([pose.path(bone) for bone in joints], axis=1)]
    paths += [_end_path(pose, limb, space)[:, 4:] for space in spaces]
    is_moving = length(np.diff(paths[0], axis=0))[1:-2] > HELD_CM
    if not is_moving.any():
        return None
    of_joints, *of_end = (
        percentile(length(np.diff(path, 4, axis=0))[is_moving], BETWEEN_KEYS_PERCENT) for path in paths
    )
    best = next(at for at, size in enumerate(of_end) if size <= min(of_end) + HELD_CM)
    return spaces[best] if of_end[best] < SIMPLER_SHARE * of_joints else None


def _frame(pose: Pose, space: int) -> tuple[Floats, Floats]:
    return (np.zeros(3), quaternion.IDENTITY) if space == WORLD else pose.world(space)


def _end_path(pose: Pose, limb: Limb, space: int) -> Floats:
    """Returns the pose of the hand or foot in that space, as `Pose.path` gives a bone's own."""
    (origin, frame), channels = _frame(pose, space), pose.subject.local_motion
    lever = channels.levers[channels.bones.index(limb.end_bone)]
    rotation = quaternion.continuous(quaternion.relative(frame, pose.world(limb.end_bone)[1]))
    return np.concatenate([2 * lever * rotation, quaternion.unrotate(frame, limb_ik.end_of(pose, limb) - origin)], 1)


def _place_end(pose: Pose, limb: Limb, space: int, path: Floats) -> None:
    origin, frame = _frame(pose, space)
    goal, rotation = origin + quaternion.rotate(frame, path[:, 4:]), quaternion.multiply(frame, unit(path[:, :4]))
    limb_ik.place(pose, limb, goal, rotation)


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
