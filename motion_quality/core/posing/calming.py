"""Smooths a take around its jolts, and nowhere else."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ..math import kinematics, quaternion, signals, spans
from ..math.arrays import UP, Floats, Mask, flat, unit
from ..measures import jolts
from ..measures.visibility import PLAYBACK_HZ
from .pose import Pose

SIGMAS_S = (0.03, 0.045, 0.065)  # of the smoothing; a jolt that outlasts one gets the next
SAME_JOLT_S = 0.1  # a body rings for this long
FLIGHT_S = 0.2  # a body that is light for less may only have been jolted
LOSING_S = 1.0  # what looks like a blow is none, this near to another jolt of its limb
STILL_RAD = 1e-3
REACH_SIGMAS = 2.5  # on each side of a jolt; the smoothing then fades out over as long


def jolted(pose: Pose) -> Iterator[tuple[int, Mask]]:
    """Yields the joints of the limbs and the head, each with its (n,) jolts. A blow of a hand or foot is none."""
    body, motion = pose.subject.body, pose.subject.motion
    stride, legs = motion.samples(1 / PLAYBACK_HZ), [leg.limb for leg in body.legs]
    is_landing = _leaps(pose)

    def find(path: Floats) -> Mask:
        found = jolts.find(path, motion.rate)
        return found & (~is_landing | jolts.find(flat(path), motion.rate)) if (found & is_landing).any() else found

    yield body.spine[-1], find(pose.world(body.spine[-1])[0])
    for limb in body.limbs:
        bones = limb.root, limb.chain[limb.middle], limb.end_bone
        paths = [pose.world(bone)[0] for bone in bones]
        root, middle, end = map(find, paths)
        is_blow = jolts.impacts(paths[2], stride)
        # A blow stops once. A tracker that loses a limb throws it about, or shakes the trunk with it.
        events, is_error = spans.dilated(middle | end, 2 * stride), root.copy()
        for run in spans.runs(events):
            is_error[run] |= not is_blow[run].any() or spans.size(run) > 6 * stride
        is_error = spans.dilated(is_error, motion.samples(LOSING_S))
        if limb in legs:  # a foot on the ground is the solver's to calm, which keeps it planted
            is_error &= ~spans.dilated(pose.subject.feet_down[pose.window, legs.index(limb)], 2 * stride)
        yield from zip(bones, (root, middle & is_error, end & is_error), strict=True)


def _leaps(pose: Pose) -> Mask:
    """Returns the (n,) flights with their take-offs and landings, which do throw a body up and down."""
    motion = pose.subject.motion
    flights = spans.to_mask(spans.long_runs(pose.subject.falling, motion.samples(FLIGHT_S)), len(motion))
    return spans.dilated(flights, motion.samples(SAME_JOLT_S))[pose.window]


def count(pose: Pose) -> int:
    """Returns how often any of those joints jolts."""
    is_jolted = np.any([mask for _, mask in jolted(pose)], axis=0)
    return len(spans.runs(spans.dilated(is_jolted, pose.subject.motion.samples(SAME_JOLT_S))))


def calm(pose: Pose, allowed: Floats, find: Callable[[Pose], Iterable[tuple[int, Mask]]]) -> Mask:
    """Smooths each limb that jolts, or else the whole body, by the (n,) share allowed. Returns where it did."""
    subject, calmed = pose.subject, np.zeros(len(pose), bool)
    lines = {bone: kinematics.lineage(subject.effective_parents, bone) for bone in subject.local_motion.bones}
    hips = pose.world(subject.body.tree.members[0])[0]
    for sigma in SIGMAS_S:
        # By a limb's root, or by -1 for the body. A trunk that was smoothed alone would shake the limbs instead.
        causes: dict[int, Mask] = {}
        for bone, mask in [(bone, mask) for bone, mask in find(pose) if allowed[mask].any()]:
            above = kinematics.lineage(subject.effective_parents, bone)[1:]
            top = next((limb.root for limb in subject.body.limbs if limb.root in above), -1)
            causes[top] = causes.get(top, mask) | mask
            calmed |= mask
        if not causes:
            break
        reach = round(REACH_SIGMAS * sigma * subject.motion.rate)
        weights = {top: signals.faded(spans.dilated(mask, reach), reach) * allowed for top, mask in causes.items()}
        shares = {
            bone: np.max(found, axis=0)
            for bone, line in lines.items()
            if (found := [weights[top] for top in (*line, -1) if top in weights])
        }
        _smooth(pose, shares, sigma * subject.motion.rate)
    if (lost := (hips - pose.world(subject.body.tree.members[0])[0]) * UP).any():
        pose.shift_body(lost * signals.faded(_leaps(pose), subject.motion.samples(SAME_JOLT_S))[:, None])
    return calmed


def _smooth(pose: Pose, shares: dict[int, Floats], sigma: float) -> None:
    """Takes the bones' (n,) shares, parents first. Rotations are smoothed in the world, which places the joints."""
    skeleton, parents = pose.subject.clip.skeleton, pose.subject.effective_parents
    old: dict[int, Floats] = {}
    new: dict[int, Floats] = {}
    for bone, share in shares.items():
        (position, rotation), parent = pose.local(bone), parents[bone]
        if parent not in old:
            old[parent] = new[parent] = pose.world(parent)[1] if parent >= 0 else quaternion.IDENTITY
        old[bone] = quaternion.continuous(quaternion.multiply(old[parent], rotation))
        if bone not in skeleton.unshiftable:
            position = position + share[:, None] * (_low_passed(position, sigma) - position)
        # A joint that was never tracked, such as a finger's, stays as it is.
        if bone not in skeleton.unturnable and quaternion.angle_between(rotation, rotation[0]).max() > STILL_RAD:
            smooth = quaternion.mixed(old[bone], unit(_low_passed(old[bone], sigma)), share[:, None])
            rotation = quaternion.multiply(quaternion.inverse(new[parent]), smooth)
        new[bone] = quaternion.multiply(new[parent], rotation)
        pose.set_local(bone, position, rotation)


def _low_passed(values: Floats, sigma: float) -> Floats:
    """A blur that gives back what it takes of a parabola, so that a jump keeps its height."""
    blurred = signals.smooth(values, sigma)
    return blurred + signals.smooth(values - blurred, sigma)
