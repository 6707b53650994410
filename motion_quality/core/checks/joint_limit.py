"""Joints that bend the wrong way, or further than they can."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..anatomy import hinges, trunk
from ..anatomy.hinges import Hinge
from ..math import quaternion, signals, spans
from ..math.arrays import Floats, Mask, length
from ..measures import ik_targets
from ..subject import Subject
from .base import Check, Hit, NotApplicable, is_mechanical, stretches_over

BENT_SIDEWAYS_DEG = 35.0  # more at a right angle, where a sideways bend looks like a turn of the hip or shoulder
ERROR_DEG = 30.0
SUPPLE_DEG = 10.0  # beyond the usual range; a dancer goes this far
KEYED_TRUNK_DEG = 40.0  # animators overshoot a trunk's range on purpose
STRAIGHT_DEG = 3.0  # a knee that stops within this of straight, or of its straightest, has run out of reach
STRAIGHTEST_DEG = 12.0  # a rig may end a knee's travel this early
SNAP_RATE_HZ = 30.0  # a snap is measured as the turn in one frame at this rate
SNAP_DEG = 13.0  # a live knee slows down before it is straight; this much in the last frame is allowed
SUDDEN_TIMES = 8.0  # the last bend before the lock; a knee that is left with less has eased in
QUICKENING = 1.15  # an IK knee turns ever faster towards its lock; a live one keeps its pace or slows
LOCKED_S = 0.1  # that it then stays straight; a kick or a sprinter's push rebounds sooner
MISSED_CM = 0.5  # a planted foot that falls this far short of its IK target was not straightened on purpose
MISSED_S = 0.06  # so the briefest lock counts there
WALK_CM = 150.0  # a lunge or a fall carries the hips less far
STRIDE_S = 1.2  # snaps that follow each other within this are one finding, as they have one cause
STILL_SHARE = 0.08  # of the snap: how much a locked knee moves in that time


def excess(hinge: Hinge) -> Floats:
    """(N, 2) the degrees by which the joint bends too far backwards, and too far sideways."""
    allowed = hinge.sideways_deg + BENT_SIDEWAYS_DEG * np.clip(np.degrees(hinge.bend) / 90, 0, 1)
    backwards, sideways = np.degrees(hinge.backwards), np.abs(np.degrees(hinge.side))
    return np.stack([backwards - hinge.backwards_deg, sideways - allowed], axis=1)


def snaps(subject: Subject, hinge: Hinge) -> Floats:
    """(N,) degrees beyond the allowed ones, where the knee comes to a dead stop at straight or leaves one."""
    motion, result = subject.motion, np.zeros(len(subject.motion))
    if not hinge.is_knee:
        return result
    bend = np.degrees(np.arccos(np.cos(hinge.bend) * np.cos(hinge.side)))
    stride, is_missed = motion.samples(1 / SNAP_RATE_HZ), _misses_target(subject, hinge)
    straightest = min(motion.overall(("straightest", hinge.bone), bend.min), bend.min(), STRAIGHTEST_DEG)
    is_straight = bend < straightest + STRAIGHT_DEG
    for run in spans.runs(is_straight):
        locked = motion.samples(MISSED_S if is_missed[run].any() else LOCKED_S, 2)
        if spans.size(run) <= locked:
            continue
        for edge, away in ((run.start, -1), (run.stop - 1, 1)):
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
    is_short = length(subject.cached(ik_targets.shortfall, hinge.limb)) > MISSED_CM
    if not is_short.any():
        return is_short
    is_down = subject.feet_down[:, subject.body.limbs.index(hinge.limb)]
    return is_short & (signals.moving_mean(is_down, subject.motion.samples(LOCKED_S)) > 0)


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    found, sections = subject.cached(hinges.find), subject.cached(trunk.find)
    if not found and not sections:
        raise NotApplicable("No knee, elbow or other hinge was found")
    fingers: dict[int, list[Hinge]] = {}
    for hinge in (hinge for hinge in found if subject.body.tree.leads_skin(hinge.bone)):
        if hinge.kind == "finger":
            fingers.setdefault(hinge.limb.chain[0], []).append(hinge)
        elif hinge.kind != "elbow" or not is_mechanical(subject, hinge.bone):
            yield from _of_hinge(subject, hinge, limit)
            yield from _of_snaps(subject, hinge, limit)
    for of_hand in fingers.values():
        yield from _of_fingers(subject, of_hand, limit)
    for section in sections:
        yield from _of_trunk(subject, section, limit)


def _of_hinge(subject: Subject, hinge: Hinge, limit: float) -> Iterator[Hit]:
    beyond = excess(hinge)
    for span, worst in _lasting(subject, beyond, limit):
        way, angle = ("backwards", hinge.backwards) if beyond[worst].argmax() == 0 else ("sideways", hinge.side)
        size = float(beyond[worst].max())
        message = f"The {hinge.kind} bends {abs(np.degrees(angle[worst])):.0f}° {way}, {size:.0f}° too far"
        yield Hit(hinge.bone, span, worst, size, message, (hinge.bone,), is_note=size < SUPPLE_DEG, kind="hinge")


def _of_fingers(subject: Subject, of_hand: list[Hinge], limit: float) -> Iterator[Hit]:
    """One finding for a hand. A knuckle bends far back as a hand presses on something, so the other joints tell."""
    outer = [hinge for hinge in of_hand if any(other.bone == hinge.limb.root for other in of_hand)] or of_hand
    beyond = np.stack([excess(hinge)[:, 0] for hinge in outer], axis=1)
    for span, worst in _lasting(subject, beyond, limit):
        hinge, size = outer[int(beyond[worst].argmax())], float(beyond[worst].max())
        bones = tuple(joint.bone for joint in of_hand if excess(joint)[span, 0].max() > 0)
        message = f"The finger bends {np.degrees(hinge.backwards[worst]):.0f}° backwards, {size:.0f}° too far"
        yield Hit(hinge.bone, span, worst, size, message, bones, is_mild=True, kind="hinge")


def _of_snaps(subject: Subject, hinge: Hinge, limit: float) -> Iterator[Hit]:
    sizes = snaps(subject, hinge)
    for span in spans.runs(spans.close_gaps(sizes > limit, subject.motion.samples(STRIDE_S))):
        worst = span.start + int(np.argmax(sizes[span]))
        message = f"The knee snaps straight by {sizes[worst] + SNAP_DEG:.0f}° in a frame, and locks"
        around = spans.widened(span, subject.motion.samples(2 * LOCKED_S))
        is_missed = bool(_misses_target(subject, hinge)[around].any())
        if is_missed:
            message += ": its IK target is out of reach"
        span = spans.clipped(spans.widened(span, 1), len(sizes))
        hit = Hit(hinge.bone, span, worst, float(sizes[worst]), message, (hinge.bone,), is_mild=True, kind="snap")
        # Animators straighten a leg for a blow or a leap, but not in step after step.
        yield replace(hit, is_note=subject.profile.is_keyframed and not (is_missed and _walks(subject)))


def _walks(subject: Subject) -> bool:
    """Returns whether the clip is a gait, in place or not."""
    hips = subject.motion.positions[:, subject.body.tree.members[0], :2]
    return bool(subject.ground.velocity.any() or length(hips[-1] - hips[0]) > WALK_CM)


def _of_trunk(subject: Subject, section: trunk.Section, limit: float) -> Iterator[Hit]:
    rotations = subject.motion.own_rotations[:, section.bones]
    beyond = section.excess(rotations)
    for span, worst in _lasting(subject, beyond, limit):
        bone = section.bones[int(np.argmax(quaternion.angle_between(rotations[worst], section.neutral)))]
        size, way = float(beyond[worst].max()), "bends" if beyond[worst].argmax() == 0 else "twists"
        message = f"The {section.name} {way} {size:.0f}° further than a person's can"
        is_note = size < (KEYED_TRUNK_DEG if subject.profile.is_keyframed else SUPPLE_DEG)
        if not is_mechanical(subject, bone):
            yield Hit(bone, span, worst, size, message, section.bones, is_note=is_note, kind="trunk")


def _lasting(subject: Subject, beyond: Floats, limit: float) -> list[tuple[slice, int]]:
    """The spans over the limit, with the worst sample of each. A single wrong sample is left to `pop`."""
    found = stretches_over(subject, beyond.max(axis=1), limit)
    return [(span, worst) for span, worst in found if spans.size(span) >= min(2, len(beyond))]


def measure(subject: Subject, hit: Hit) -> float:
    sizes = []
    for hinge in subject.cached(hinges.find):
        if hinge.bone in hit.bones:
            sizes += [excess(hinge).max(axis=1), snaps(subject, hinge)]
    for section in subject.cached(trunk.find):
        if set(section.bones).intersection(hit.bones):
            sizes.append(section.excess(subject.motion.own_rotations[:, section.bones]).max(axis=1))
    return max((float(values[hit.span].max(initial=0)) for values in sizes), default=0.0)


CHECK = Check(
    id="joint_limit",
    label="Joint Limit",
    group="Pose",
    traits=("pose_shape",),
    color=(0.95, 0.85, 0.62),
    finds=(
        "A knee, elbow, hock or finger bent the wrong way, a neck or spine beyond human range, a knee that snaps "
        "straight"
    ),
    method=(
        "Finds each hinge from how the joint bends in all of the rig's actions. Where that contradicts the rest pose, "
        "it takes three actions to overrule it. A person's knee may bend 10 degrees backwards and 22 sideways, an "
        "elbow 15 and 32, and both 35 more sideways when bent square. In hand-made motion a knee may bend 55 sideways, "
        "and an elbow 25 backwards while its arm hangs, and else freely. A finger may bend 25 backwards, and a "
        "creature's joint 35. A person's spine may bend 110 degrees forwards from the rest pose, 70 back and 60 aside, "
        "and twist 65; the neck 80, 85, 60 and 90. The elbows and trunk of a robot or doll of solid parts are free. A "
        "knee snaps if it turns over 13 degrees in its last thirtieth of a second before it locks straight. The value "
        "is the excess. Under 10 degrees is a note; so are, in hand-made motion, a trunk less than 40 degrees "
        "beyond its range, and a snap unless the planted foot misses its IK target in a gait."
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
