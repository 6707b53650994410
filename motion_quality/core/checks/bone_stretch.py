"""Bones that do not keep their length."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..data.hit import Cause
from ..math import quaternion, spans
from ..math.arrays import Floats, length
from ..measures import ik_targets
from ..measures.bone_lengths import errors, foreign_offsets
from ..subject import Subject
from .base import Check, Hit, NotApplicable
from .grouping import one_per_defect

EDGE_SHARE = 0.3  # a finding reaches as far as the error stays above this share of the limit
PAUSE_S = 0.3  # a shorter break does not end a finding
SMEAR_S = 1.0  # animators stretch a limb for a stride or a blow; that is a note
LEAST_WANDERING = 4  # bones, and findings; fewer are faults of their own
OUT_OF_REACH_CM = 20.0  # along the ground; a hurried animator leaves a few centimeters, and a jump lifts the feet
WIDEST_STEP_CM = 130.0  # one and a half legs; feet that trail behind a leap stay together
ERROR_TIMES = 2.0  # a sole lies further out than the joint


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> list[Hit]:
    if scaled := list(_out_of_reach(subject)):
        return scaled
    if not (found := subject.cached(errors)):
        raise NotApplicable(
            "The rig is made to stretch" if subject.clip.skeleton.stretchy else "No bone has a length to keep"
        )
    hits = one_per_defect(subject, [hit for bone, own in found.items() for hit in _of_joint(subject, bone, own, limit)])
    return [
        *_of_another_body(subject, limit),
        *_cause(subject, [hit for hit in hits if not hit.is_note and not hit.faults]),
        *hits,
    ]


def _out_of_reach(subject: Subject) -> Iterator[Hit]:
    """Yields one finding if all legs are too short for the strides of their IK targets."""
    legs = [leg.limb for leg in subject.body.legs if leg.has_ankle and not leg.limb.is_straight]
    gaps = []
    for limb in legs:
        gaps.append(subject.cached(ik_targets.shortfall, limb)[:, :2])
        if length(gaps[-1]).max() < OUT_OF_REACH_CM:
            return
    targets = [subject.motion.positions[:, limb.end_bone, :2] + gap for limb, gap in zip(legs, gaps, strict=True)]
    if len(legs) < 2 or length(targets[0] - targets[1]).max() < WIDEST_STEP_CM:
        return
    widest = length(np.array(gaps)).max(axis=0)
    size, bones = float(widest.max()), tuple(bone for limb in legs for bone in limb.bones)
    message = f"The motion's scale is too large for the rig: the feet miss their IK targets by {size:.0f} cm"
    cause = Cause("motion_scale", ("foot_slide", "floating", "ground_penetration", "joint_limit", "balance"))
    yield Hit(None, slice(0, len(widest)), int(widest.argmax()), size, message, bones, is_fixable=False, cause=cause)


def _of_another_body(subject: Subject, limit: float) -> Iterator[Hit]:
    """Yields one finding if the limbs have other lengths than at rest, all the time. Without a skin it is a note."""
    if not (offsets := subject.cached(foreign_offsets)):
        return
    motion, parents, changes = subject.motion, subject.body.tree.parents, {}
    for bone, offset in offsets.items():
        link = quaternion.unrotate(
            motion.rotations[0, parents[bone]], motion.positions[0, bone] - motion.positions[0, parents[bone]]
        )
        changes[bone] = float(length(link) - length(link - offset))
    limbs = (limb.chain[limb.upper + 1 : limb.end + 1] for limb in subject.body.limbs)
    change = max((sum(changes.get(bone, 0.0) for bone in joints) for joints in limbs), key=abs)
    if abs(change) > limit:
        way = "longer" if change > 0 else "shorter"
        message = f"Another body's location keys make the limbs up to {abs(change):.1f} cm {way} than they are modeled"
        yield Hit(
            None,
            slice(0, len(motion)),
            0,
            abs(change),
            message,
            tuple(offsets),
            kind="proportions",
            is_note=not subject.skin_points,
        )


def _cause(subject: Subject, hits: list[Hit]) -> Iterator[Hit]:
    """Yields one finding for a skeleton whose joints were placed one by one, as by a depth camera or a network."""
    bones = tuple(sorted({bone for hit in hits for bone in hit.bones}))
    if min(len(hits), len(bones)) >= LEAST_WANDERING and not subject.profile.is_keyframed:
        worst = max(hits, key=lambda hit: hit.value)
        message = f"The lengths of {len(bones)} bones wander, by up to {worst.value:.1f} cm"
        span, cause = spans.hull(hit.span for hit in hits), Cause("varying_lengths", ("bone_stretch",))
        yield replace(worst, bone=None, span=span, message=message, bones=bones, cause=cause)


def _of_joint(subject: Subject, joint: int, error: Floats, limit: float) -> Iterator[Hit]:
    clip, tree = subject.clip, subject.body.tree
    above = [clip.skeleton.names[bone] for bone in tree.lineage(joint)[1:]]
    for span in spans.runs(spans.close_gaps(np.abs(error) > EDGE_SHARE * limit, subject.motion.samples(PAUSE_S))):
        worst = span.start + int(np.argmax(np.abs(error[span])))
        if (size := abs(float(error[worst]))) <= limit:
            continue
        scales = (f for f in clip.faults if f.kind == "rescaled" and f.bone in above)
        faults = tuple(f for f in scales if spans.shared(clip.span_of(f), slice(worst, worst + 1)))
        change = f"{size:.1f} cm {'longer' if error[worst] > 0 else 'shorter'} than usual"
        bone, message = joint, f"{above[0]} is {change}"
        if faults:
            bone = clip.skeleton.names.index(max(faults, key=lambda fault: fault.size).bone or "")
            message = f"{above[0]} is {change}, because of this bone's scale"
        is_brief = np.count_nonzero(np.abs(error[span]) > limit) <= subject.motion.samples(SMEAR_S)
        bones = (joint,) if bone == joint else (bone, joint)
        is_smear = subject.profile.is_keyframed and is_brief
        yield Hit(bone, span, worst, size, message, bones, ERROR_TIMES * size, is_note=is_smear, faults=faults)


def measure(subject: Subject, hit: Hit) -> float:
    if hit.kind == "proportions":
        return max((found.value for found in _of_another_body(subject, 0)), default=0.0)
    if hit.cause and hit.cause.id == "motion_scale":
        return max((found.value for found in _out_of_reach(subject)), default=0.0)
    own = (error for bone, error in subject.cached(errors).items() if bone in hit.bones)
    return max((float(np.abs(error[hit.span]).max()) for error in own), default=0.0)


CHECK = Check(
    id="bone_stretch",
    label="Bone Stretch",
    group="Data",
    traits=("pose_shape", "fixed_when_named"),
    color=(0.62, 0.18, 0.3),
    finds="A bone of the spine or a limb whose length drifts or jumps, and a motion too large for its rig",
    method=(
        "Compares each joint's distance from its parent with that of the rest pose, or with its usual one if it "
        "never has that. The finding names the bone whose place or scale does it. Bones that a constraint or "
        "driver may stretch are left out, as are all but the limbs in hand-made motion. There, a stretch of up to "
        "1 s is a note. Many bones that wander in a capture are one finding. So are legs that all fall 20 cm short "
        "of the strides of their IK targets, which then were keyed at another scale. And so are a rig's limbs that "
        "never have their modeled length, as when a retarget has kept another body's location keys; without a "
        "skin, that is a note."
    ),
    false_alarms="Squash and stretch that was baked into the keys; the game and stylized profiles allow for it.",
    advice="Restore the length, or solve the capture again on a skeleton of fixed proportions.",
    unit="cm",
    limit=1.5,
    profile_limits={"game": 12.0, "stylized": 20.0},
    limit_reason="Joints that are placed from markers wander by about a centimeter.",
    error_at=8.0,
    detect=detect,
    measure=measure,
    explained_by=("invalid_value",),
)
