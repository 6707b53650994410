"""Joints that do what a person's cannot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..anatomy import hinges, trunk
from ..anatomy.hinges import ELBOW_DEG, KNEE_DEG, Hinge
from ..math import quaternion, signals, spans
from ..math.arrays import Floats, Mask, length
from ..measures import ik_targets
from ..subject import Subject
from .base import Check, Hit, is_mechanical, need_person, stretches_over

BENT_SIDEWAYS_DEG = 35.0  # more at a right angle, where a sideways bend looks like a turn of the hip or shoulder
ERROR_DEG = 30.0
SUPPLE_DEG = 10.0  # beyond the usual range; a dancer goes this far, so in capture it is a note
STRAIGHT_DEG = 3.0  # a knee that stops within this of straight, or of its straightest, has run out of reach
STRAIGHTEST_DEG = 12.0  # a rig may end a knee's travel this early
SNAP_RATE_HZ = 30.0  # a snap is measured as the turn in one frame at this rate
SNAP_DEG = 13.0  # a live knee slows down before it is straight; this much in the last frame is allowed
SUDDEN_TIMES = 8.0  # the last bend before the lock; a knee that is left with less has eased in
QUICKENING = 1.15  # an IK knee turns ever faster towards its lock; a live one keeps its pace or slows
LOCKED_S = 0.1  # that it then stays straight; a kick or a sprinter's push rebounds sooner
MEANT_LOCK_S = 0.22  # animators straighten a leg for a few frames on purpose
MISSED_CM = 0.5  # a planted foot that falls this far short of its IK target was not straightened on purpose
MISSED_S = 0.06  # so the briefest lock counts there
STRIDE_S = 1.2  # snaps that follow each other within this are one finding, as they have one cause
STILL_SHARE = 0.08  # of the snap: how much a locked knee moves in that time


def excess(hinge: Hinge) -> Floats:
    """(N, 2) the degrees by which the joint bends too far backwards, and too far sideways."""
    backwards, sideways = KNEE_DEG if hinge.is_knee else ELBOW_DEG
    bend = np.degrees(hinge.bend)
    allowed = sideways + BENT_SIDEWAYS_DEG * np.clip(bend / 90, 0, 1)
    return np.stack([-bend - backwards, np.abs(np.degrees(hinge.side)) - allowed], axis=1)


def snaps(subject: Subject, hinge: Hinge) -> Floats:
    """(N,) degrees beyond the allowed ones, where the knee comes to a dead stop at straight or leaves one."""
    motion, result = subject.motion, np.zeros(len(subject.motion))
    bend = np.degrees(np.arccos(np.cos(hinge.bend) * np.cos(hinge.side)))
    stride, is_missed = motion.samples(1 / SNAP_RATE_HZ), _misses_target(subject, hinge)
    straightest = min(motion.overall(("straightest", hinge.bone), bend.min), bend.min(), STRAIGHTEST_DEG)
    is_straight = bend < straightest + STRAIGHT_DEG
    for run in spans.runs(is_straight) if hinge.is_knee else ():
        seconds = MEANT_LOCK_S if subject.profile.is_keyframed else LOCKED_S
        locked = motion.samples(MISSED_S if is_missed[run].any() else seconds, 2)
        for edge, away in ((run.start, -1), (run.stop - 1, 1)) if spans.size(run) > locked else ():
            if 0 <= edge + away * (2 * stride + 1) < len(bend):
                inner = bend[edge - away * np.arange(1, locked + 1)]
                # As a leg runs out of reach, the square of its bend falls evenly, wherever the samples lie.
                near, far, farther = np.maximum(bend[edge + away * (np.arange(3) * stride + 1)] - inner.min(), 0)
                turn = min(np.sqrt(max(far**2 - near**2, 0) * motion.rate / stride / SNAP_RATE_HZ), SUDDEN_TIMES * near)
                if far - near > QUICKENING * (farther - far) and np.ptp(inner) < STILL_SHARE * turn:
                    result[edge] = turn - SNAP_DEG
    return result * ~subject.blocking


def _misses_target(subject: Subject, hinge: Hinge) -> Mask:
    """(N,) where the foot is on the ground, or should be, and its IK target is out of reach."""
    if not hinge.is_knee:
        return np.zeros(len(subject.motion), bool)
    foot = [leg.limb for leg in subject.body.legs].index(hinge.limb)
    is_down = signals.moving_mean(subject.feet_down[:, foot], subject.motion.samples(LOCKED_S)) > 0
    return is_down & (length(subject.cached(ik_targets.shortfall, hinge.limb)) > MISSED_CM)


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_person(subject)
    for hinge in subject.cached(hinges.find):
        beyond, joint = excess(hinge), "knee" if hinge.is_knee else "elbow"
        for span, worst in _lasting(subject, beyond, limit):
            way, angle = ("backwards", hinge.bend) if beyond[worst].argmax() == 0 else ("sideways", hinge.side)
            size = float(beyond[worst].max())
            message = f"The {joint} bends {abs(np.degrees(angle[worst])):.0f}° {way}, {size:.0f}° too far"
            is_supple = not subject.profile.is_keyframed and size < SUPPLE_DEG
            is_note = is_supple or (not hinge.is_knee and is_mechanical(subject, hinge.bone))
            yield Hit(hinge.bone, span, worst, size, message, (hinge.bone,), is_note=is_note, kind="hinge")
        sizes = snaps(subject, hinge)
        for span in spans.runs(spans.close_gaps(sizes > limit, subject.motion.samples(STRIDE_S))):
            worst = span.start + int(np.argmax(sizes[span]))
            message = f"The knee snaps straight by {sizes[worst] + SNAP_DEG:.0f}° in a frame, and locks"
            is_missed = _misses_target(subject, hinge)[spans.widened(span, subject.motion.samples(MEANT_LOCK_S))].any()
            if is_missed:
                message += ": its IK target is out of reach"
            span = spans.clipped(spans.widened(span, 1), len(sizes))
            hit = Hit(hinge.bone, span, worst, float(sizes[worst]), message, (hinge.bone,), is_mild=True, kind="snap")
            yield replace(hit, is_note=subject.profile.is_keyframed and not is_missed)
    for section in subject.cached(trunk.find):
        own = subject.motion.own_rotations[:, section.bones]
        beyond = section.excess(own)
        for span, worst in _lasting(subject, beyond, limit):
            bone = section.bones[int(np.argmax(quaternion.angle_between(own[worst], section.neutral)))]
            size, way = float(beyond[worst].max()), "bends" if beyond[worst].argmax() == 0 else "twists"
            message = f"The {section.name} {way} {size:.0f}° further than a person's can"
            most = ERROR_DEG if subject.profile.is_keyframed else SUPPLE_DEG  # animators overshoot on purpose
            is_note = size < most or is_mechanical(subject, bone)
            yield Hit(bone, span, worst, size, message, section.bones, is_note=is_note, kind="trunk")


def _lasting(subject: Subject, beyond: Floats, limit: float) -> list[tuple[slice, int]]:
    """The spans over the limit, with the worst sample of each. A single wrong sample is left to `pop`."""
    found = stretches_over(subject, beyond.max(axis=1), limit)
    return [(span, worst) for span, worst in found if spans.size(span) >= min(2, len(beyond))]


def measure(subject: Subject, hit: Hit) -> float:
    own = [each for each in subject.cached(hinges.find) if each.bone in hit.bones]
    sizes = [*(excess(each).max(axis=1) for each in own), *(snaps(subject, each) for each in own)]
    sections = (each for each in subject.cached(trunk.find) if set(each.bones).intersection(hit.bones))
    sizes += [each.excess(subject.motion.own_rotations[:, each.bones]).max(axis=1) for each in sections]
    return max((float(each[hit.span].max(initial=0)) for each in sizes), default=0.0)


CHECK = Check(
    id="joint_limit",
    label="Joint Limit",
    group="Pose",
    traits=("pose_shape",),
    color=(0.95, 0.85, 0.62),
    finds="A knee or elbow bent backwards or sideways, a neck or spine beyond human range, a knee that snaps straight",
    method=(
        "Finds each hinge from how the joint usually bends; it must roughly agree with the rest pose. A knee may bend "
        "10 degrees backwards and 22 sideways, an elbow 15 and 32, and both 35 more sideways when bent square. "
        "From the rest pose, the spine may bend 110 degrees "
        "forwards, 70 back and 60 aside, and twist 65; the neck 80, 85, 60 and 90. A knee snaps if it turns over 13 "
        "degrees in its last thirtieth of a second before it locks straight. In hand-made motion that is a note, "
        "unless the planted foot also misses its IK target; so is a trunk less than 30 degrees beyond its range, "
        "and the elbow or trunk of a robot or doll of solid parts. In capture, under 10 degrees too far is a note. "
        "The value is the excess. Only bodies "
        "that are built like a person's are judged."
    ),
    false_alarms="Contortionists, owls, robots and cartoons; a skeleton whose upper arms do not twist with the elbow.",
    advice="Ease the joint back. If a knee snaps in every step, the IK target is out of reach: lower the hips.",
    unit="°",
    limit=5.0,
    profile_limits={"game": 12.0, "stylized": 30.0},
    limit_reason="Joint angles of capture are good to about this.",
    error_at=ERROR_DEG,
    detect=detect,
    measure=measure,
    explained_by=("rest_pose", "pop", "invalid_value", "rotation_flip"),
)
