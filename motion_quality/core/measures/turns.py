"""What the way between two rotation keys does to the body."""

from __future__ import annotations

import math

import numpy as np

from ..anatomy import humanoid
from ..data.curves.model import FLIPS, Fault, Kind
from ..data.curves.turns import on_direct_turn
from ..math import quaternion, spans
from ..math.arrays import Floats, length, unit
from ..motion.motion import Motion
from ..motion.rest_pose import posed_at_rest
from ..subject import Subject

LEAST_SAMPLES = 4  # of a turn, with its two keys
FOLLOWING_SHARE = 0.6  # of a control's turn; a bone that lags less is turned by it, as a twist bone is
CONTROL_CM = 25.0  # a control lies this near to its joint, even at the heel or the toe
REACHED_RAD = math.radians(120)  # from the middle of its range; a joint that is keyed further is contorted on purpose
ARM_MIDDLE = (0.5, 0.8, -0.2)  # outwards, forwards and up: an upper arm reaches about equally far on each side of it


def suspects(subject: Subject, kind: Kind) -> list[Fault]:
    """Returns the clip's faults of this kind that can be judged. Those on a flip of the curves are that flip."""
    clip = subject.clip
    flipped = {(fault.bone, fault.frame_start) for fault in clip.faults if fault.kind in FLIPS}
    return [
        fault
        for fault in clip.faults
        if fault.kind == kind
        and (fault.bone, fault.frame_start) not in flipped
        and spans.size(clip.span_of(fault)) >= LEAST_SAMPLES
    ]


def _control(subject: Subject, fault: Fault) -> tuple[int, Floats, Floats]:
    """Returns the keyed bone, its (n, 4) rotations on its parent over the fault's span, and the parent's own."""
    skeleton, rotations = subject.clip.skeleton, subject.motion.rotations[subject.clip.span_of(fault)]
    bone = skeleton.names.index(fault.bone or "")
    parent = skeleton.parents[bone]
    above = rotations[:, parent] if parent >= 0 else np.tile(quaternion.IDENTITY, (len(rotations), 1))
    return bone, quaternion.relative(above, rotations[:, bone]), above


def turned_bone(subject: Subject, fault: Fault) -> int | None:
    """Returns the bone of the body that the keyed one turns: itself, or else the joint that it is the control of.

    A control that is switched off has none.
    """
    motion, span = subject.motion, subject.clip.span_of(fault)
    control, turns, _ = _control(subject, fault)
    if control in motion.parents:
        return control
    bones = list(motion.parents)
    held = quaternion.relative(motion.rotations[span][:, [control]], motion.rotations[span][:, bones])
    lags = quaternion.angle_between(held[:1], held).max(axis=0)
    is_following = lags < FOLLOWING_SHARE * quaternion.angle_between(turns[:1], turns).max()
    # A rig may keep the twist off a joint's first bone, so it is enough that a bone below it follows.
    joints = list(dict.fromkeys(joint for at in np.flatnonzero(is_following) for joint in motion.lineage(bones[at])))
    distances = length(motion.positions[span][:, joints] - motion.positions[span][:, [control]]).mean(axis=0)
    return joints[int(np.argmin(distances))] if distances.min(initial=np.inf) < CONTROL_CM else None


def bow_cm(subject: Subject, fault: Fault, bone: int) -> Floats:
    """Returns (n,) how far the end of the bone's chain is from where the direct turn would have it."""
    motion, span, channels = subject.motion, subject.clip.span_of(fault), subject.local_motion
    control, turns, above = _control(subject, fault)
    wanted = quaternion.multiply(above, on_direct_turn(turns))
    back = quaternion.multiply(wanted, quaternion.inverse(motion.rotations[span, control]))
    arms = channels.seen(channels.bones.index(bone), span) - motion.positions[span, control][:, None]
    return length(quaternion.rotate(back[:, None], arms) - arms).max(axis=1)


def direct_turn_deg(subject: Subject, fault: Fault) -> float:
    """Returns the angle between the poses of the fault's two keys."""
    return math.degrees(quaternion.angle_between(*_control(subject, fault)[1][[0, -1]]))


def passes_through(subject: Subject, fault: Fault, bone: int) -> int | None:
    """Returns the sample on which the keyed bone takes this joint half a turn from the middle of its range, or None.

    There are two ways between two poses. One that starts and ends within a joint's range and passes there is the
    wrong one, whichever is shorter.
    """
    motion, span, rest = subject.motion, subject.clip.span_of(fault), posed_at_rest(subject.clip, subject.motion)
    control, above = subject.clip.skeleton.names.index(fault.bone or ""), _joint_above(subject, bone)
    turns = quaternion.continuous(quaternion.relative(motion.rotations[span, above], motion.rotations[span, control]))
    middle = quaternion.multiply(_to_middle_of_range(subject, rest, bone), rest.rotations[0, control])
    cosines = turns @ quaternion.relative(rest.rotations[0, above], middle)
    is_wrong = cosines[0] * cosines[-1] < 0 and np.abs(cosines[[0, -1]]).min() > math.cos(REACHED_RAD / 2)
    if len(bones := list(twisted_bones(subject, bone))) > 1:  # a neck and a head may be curled by over half a turn
        bends = quaternion.angle_between(rest.own_rotations[:, bones], motion.own_rotations[span, bones][[0, -1]])
        is_wrong &= bends.sum(axis=1).max() < math.pi
    return span.start + int(np.argmin(np.abs(cosines))) if is_wrong else None


def _joint_above(subject: Subject, bone: int) -> int:
    """Returns the bone that this one turns against, passing over those that share its twist, as a neck does."""
    body, above = subject.body, subject.motion.lineage(bone)[1:]
    for limb in (limb for limb in body.limbs if bone in limb.bones):
        joints = (limb.chain[limb.middle], limb.root)
        return next((joint for joint in above if joint in joints), above[0])
    forks = {body.tree.fork(limb.root, body.spine[-1]) for limb in body.limbs} | {body.tree.members[0]}
    return next(joint for joint in above if joint in forks)


def twisted_bones(subject: Subject, bone: int) -> tuple[int, ...]:
    """Returns the bone and those above it that share its twist. They flip over as it passes half a turn."""
    line = subject.motion.lineage(bone)
    return tuple(line[: line.index(_joint_above(subject, bone))])


def _to_middle_of_range(subject: Subject, rest: Motion, bone: int) -> Floats:
    """Returns the (4,) turn in the world from the rest pose: for a person's upper arm, that to a reach ahead."""
    person, arm = subject.cached(humanoid.find), next((arm for arm in subject.body.arms if arm.root == bone), None)
    if not (arm and person):
        return quaternion.IDENTITY
    axes, joints = quaternion.rotate(rest.rotations[0, person.chest], person.axes[person.chest]), rest.positions[0]
    side = np.sign((joints[bone] - joints[person.chest]) @ axes[humanoid.LEFT])
    ahead = unit((np.array(ARM_MIDDLE) * [side, 1, 1]) @ axes)
    return quaternion.between(joints[arm.chain[arm.middle]] - joints[bone], ahead)
