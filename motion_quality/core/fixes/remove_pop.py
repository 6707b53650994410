"""Takes a spike or a burst out of a bone's motion, or spreads a step."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..data.hit import Hit
from ..math import bridging, quaternion, signals, spans
from ..math.arrays import Floats, length, unit
from ..measures import bursts, visibility
from ..measures.bursts import Burst
from ..posing import jumps
from ..posing.pose import UNMOVED_CM, Pose
from ..subject import Subject
from . import spread_jump
from .base import CannotFix, Fix, Request, blended

PART_SHARE = 0.2  # a step that departs by less than this share of the worst is no part of the pop
RETURNS_SHARE = 0.35  # a jump of which less remains is a spike
CUTOFF_HZ = 25.0  # the motion on either side is read up to this
END_S = 0.1  # so little of the clip beyond a step is what is wrong, as a first frame in T-pose is
JOINS_TIMES = 1.5  # a bone's other changes of speed nearby; one that jumps by more with a burst is part of it
LEAST_HELD_SAMPLES = 4  # a shorter gap has no detail that a bridge would lose
HELD_SHARE = 0.2  # of a wrong turn: how much it may change and still count as fixed
FLIGHT_S = 0.1  # a body that falls freely for this long is in the air
MOST_GRAVITIES = 6.0  # the hips' acceleration in a hard landing
SEARCH_S = 0.1  # in a range that the user chose, the longest spike that is looked for


def plan(subject: Subject, request: Request) -> Pose:
    motion, hit = subject.motion, request.hit
    if len(motion) < 4:
        raise CannotFix("The clip is too short to tell a pop from its motion")
    window, _ = blended(subject, hit.span, request.tuning.blend)
    pose = Pose(subject, spans.clipped(spans.widened(window, 2), len(motion)))
    blend = int(request.tuning.blend * motion.rate)
    glitches = _glitches(subject, hit)
    for bone, of_bone in glitches.items():
        path = pose.path(bone)
        for burst in of_bone:
            path = _without_burst(pose, path, burst, blend)
        pose.set_path(bone, path)
    for bone in (bone for bone in hit.bones if bone not in glitches):
        path, span = pose.path(bone), spans.shifted(hit.span, -pose.window.start)
        if not request.is_flagged:
            span = _sharpest(path, span, motion.samples(SEARCH_S))
        pose.set_path(bone, _without_pop(pose, path, span, blend))
    if request.is_flagged:
        jumps.hold_ends(pose, hit.span)
    pose.exact.update(hit.bones)
    return pose


def _glitches(subject: Subject, hit: Hit) -> dict[int, list[Burst]]:
    """Returns the bursts in a finding, by bone.

    A limb is lost as a whole, so its other bones join in if they jump then too.
    """
    channels, every = subject.local_motion, subject.cached(bursts.find)
    found = {bone: [burst for burst in every.get(bone, ()) if spans.shared(burst.span, hit.span)] for bone in hit.bones}
    if not (found := {bone: of_bone for bone, of_bone in found.items() if of_bone}):
        return {}
    joined = [burst for of_bone in found.values() for burst in of_bone]
    event = spans.hull(burst.span for burst in joined)
    around = spans.widened(event, subject.motion.samples(bursts.CONTEXT_S, 4))
    limbs = (limb.chain for limb in subject.body.limbs if set(limb.chain).intersection(hit.bones))
    for bone in sorted({*hit.bones, *(bone for chain in limbs for bone in chain)} - set(found)):
        changes = length(signals.difference(channels.paths[around, channels.bones.index(bone)], 2))
        inside = spans.shifted(event, -around.start)
        calm = np.delete(changes, inside).max(initial=0)
        if bone in hit.bones or changes[inside].max() > JOINS_TIMES * calm + UNMOVED_CM:
            found[bone] = [replace(max(joined, key=lambda burst: burst.impossibility), span=event)]
    return found


def _sharpest(path: Floats, span: slice, reach: int) -> slice:
    sizes = length(signals.difference(np.pad(path, ((1, 1), (0, 0)), mode="edge"), 2))[1:-1][span]
    peak = int(np.argmax(sizes))
    near = np.flatnonzero((sizes > sizes[peak] / 2.5) & (np.abs(np.arange(len(sizes)) - peak) <= reach))
    return spans.shifted(slice(int(near[0]), int(near[-1]) + 1), span.start) if len(near) else span


def _without_pop(pose: Pose, path: Floats, span: slice, blend: int) -> Floats:
    steps = np.diff(path, axis=0)
    suspect = slice(max(span.start - 1, 0), min(span.stop, len(steps)))
    sizes = length(jumps.departures(steps, suspect))
    if sizes.max(initial=0) < UNMOVED_CM:
        return path
    parts = np.flatnonzero(sizes >= PART_SHARE * sizes.max()) + suspect.start
    first, last = int(parts[0]), int(parts[-1]) + 1  # the sound samples on either side
    departures = jumps.departures(steps, slice(first, last))
    jump = departures.sum(axis=0)
    if length(jump) < RETURNS_SHARE * length(departures).max():
        jump = np.zeros_like(jump)
    return _joined(pose, path, first, last, jump, blend)


def _without_burst(pose: Pose, path: Floats, burst: Burst, blend: int) -> Floats:
    span = spans.clipped(spans.shifted(burst.span, -pose.window.start), len(path))
    first, last, path = span.start, span.stop - 1, path.copy()
    _refuse_flight(pose.subject, burst)
    if path[first, :4] @ path[last, :4] < 0:  # the bone has tumbled all the way round, which changes the sign
        path[last:, :4] *= -1
    steps = np.diff(path, axis=0)
    jump = jumps.departures(steps, slice(first, last)).sum(axis=0)
    # Only a turn that is too fast for a body may be one that lasts.
    if not burst.impossibility or length(jump) < visibility.RETURNS_SHARE * length(path[span] - path[first]).max():
        jump = np.zeros_like(jump)
    joined = _joined(pose, path, first, last, jump, blend)
    if _travels_soundly(pose.subject, path[:, 4:], span):
        joined[:, 4:] = path[:, 4:]
    return joined


def _refuse_flight(subject: Subject, burst: Burst) -> None:
    """Raises CannotFix for a chain of glitches around a jump. What lies between them is performance."""
    is_chain = spans.size(burst.span) - 2 > bursts.longest(subject)
    if is_chain and spans.long_runs(subject.falling[burst.span], subject.motion.samples(FLIGHT_S)):
        raise CannotFix("The body is in the air between these glitches, and bridging them would erase its jump")


def _travels_soundly(subject: Subject, places: Floats, span: slice) -> bool:
    """Returns whether a body could take this (n, 3) path through the span, however wrongly it is turned there."""
    stride = visibility.frame_stride(subject.motion.rate)
    changes = length(signals.difference(places, 2, stride))[span] * (subject.motion.rate / stride) ** 2
    return bool(changes.max() < MOST_GRAVITIES * subject.motion.gravity)


def _with_held_detail(path: Floats, bridged: Floats, inside: slice) -> Floats:
    """Returns the bridged path, or the original turned back if it is off by one fixed turn.

    Such a bone still shows its true motion, which is better than any bridge.
    """
    if spans.size(inside) < LEAST_HELD_SAMPLES:
        return bridged
    wrong, size = unit(path[inside, :4]), length(path[0, :4])
    offsets = quaternion.multiply(quaternion.inverse(unit(bridged[inside, :4])), wrong)
    tolerance = HELD_SHARE * quaternion.angle_between(quaternion.IDENTITY, offsets[0])
    if quaternion.angle_between(offsets[1:], offsets[:-1]).max() > tolerance / 2 or (
        quaternion.angle_between(offsets[0], offsets[-1]) > tolerance
    ):
        return bridged
    even = quaternion.mixed(offsets[0], offsets[-1], np.linspace(0, 1, len(offsets))[:, None])
    result = bridged.copy()
    result[inside, :4] = quaternion.multiply(wrong, quaternion.inverse(even)) * size
    return result


def _joined(pose: Pose, path: Floats, first: int, last: int, jump: Floats, blend: int) -> Floats:
    """Bridges the samples between `first` and `last`, and spreads the `jump` that remains across the blend."""
    motion = pose.subject.motion
    at = np.arange(len(path))
    joined = path - np.outer(at >= last, jump)
    joined = bridging.bridged(joined, (at > first) & (at < last), CUTOFF_HZ / motion.rate)
    if not jump.any():
        return _with_held_detail(path, joined, slice(first + 1, last))
    if pose.window.start + first < motion.samples(END_S):
        return joined + jump
    if pose.window.start + last >= len(motion) - motion.samples(END_S):
        return joined
    return joined + np.outer(signals.ease(at, first - blend + 1, last + blend - 1), jump)


FIX = Fix(
    id="remove_pop",
    label="Remove Pop",
    does="Take out a spike or a glitch, or spread a step over the frames around it",
    method=(
        "Replaces the frames of a spike or a glitch with the motion of least jerk between their neighbors, and "
        "changes no others. A body that only turns wrongly keeps its travel, and a jump is never bridged. "
        "A bone that is off by one fixed turn is turned back, and keeps its motion. Of a step, "
        "spreads only what goes beyond the bone's own speed, across the blend. A step within 0.1 s of the clip's end "
        "moves those last frames alone."
    ),
    checks=("pop",),
    plan=plan,
    second_plan=spread_jump.plan,
)
