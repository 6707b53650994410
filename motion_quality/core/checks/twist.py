"""A limb that is twisted so far that its skin would collapse."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy import humanoid, limb_twist
from ..anatomy.limb_twist import Segment
from ..subject import Subject
from .base import Check, Hit, NotApplicable, is_mechanical, need_person, stretches_over

IDLE_SHARE = 0.93  # of the whole twist; a twist bone that leaves this much to one joint does not follow
IDLE_LIMITS = 0.7  # times the limit; skin that is weighted to such a bone is twisted over a shorter stretch
ERROR_DEG = 150.0
# A limb that has swung further from rest gains twist by the path that it took (Codman's paradox).
RAISED_ARM_DEG, RAISED_LEG_DEG = 30.0, 60.0
NATURAL_DEG = 135.0  # without a mesh to show it, a smaller twist may be within the person's range


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_person(subject)
    if not subject.clip.skeleton.shows_twist:
        raise NotApplicable("The joints' places alone do not show twist")
    for segment in subject.cached(limb_twist.find):
        degrees = np.degrees(segment.largest)
        # Upper arms and thighs mostly go without working twist bones, which engines drive themselves.
        is_idle = segment.largest > IDLE_SHARE * np.abs(segment.total)
        is_idle &= bool(segment.twist_bones) and not segment.is_upper
        limits = np.where(is_idle, IDLE_LIMITS, 1) * limit
        for span, worst in stretches_over(subject, degrees - limits, 0):
            own = np.abs(np.diff(segment.twists[worst, : len(segment.bones)], prepend=0))
            bone, is_arm = segment.bones[int(np.argmax(own))], segment.limb in subject.body.arms
            parts = ("upper arm", "forearm", "wrist") if is_arm else ("thigh", "shin", "ankle")
            part, size = parts[0 if segment.is_upper else 2 if bone == segment.limb.end_bone else 1], degrees[worst]
            message = f"The {part} is twisted by {size:.0f}°"
            if is_mechanical(subject, bone) or not subject.body.tree.leads_skin(bone):  # it wrings no skin
                continue
            if is_idle[worst]:
                message += f", and {subject.clip.skeleton.names[segment.twist_bones[-1]]} does not follow"
            else:
                message += f", which leaves its skin {np.cos(np.radians(min(size, 180)) / 2):.0%} of its width"
            is_note = not is_idle[worst] and _may_be_natural(subject, segment, worst)
            bones, passed = (*segment.bones, *segment.helpers), round(float(limits[worst]), 2)
            yield Hit(bone, span, worst, float(size), message, bones, is_note=is_note, limit=passed)


def _may_be_natural(subject: Subject, segment: Segment, sample: int) -> bool:
    """Whether a performer could hold the limb so."""
    degrees = np.degrees(segment.largest[sample])
    person = subject.cached(humanoid.find)
    raised = RAISED_ARM_DEG if segment.limb in subject.body.arms else RAISED_LEG_DEG
    is_raised = segment.is_upper and np.degrees(segment.swing[sample]) > raised
    if is_raised or not (person and person.rest):  # without a rest pose, the twist is from a guessed neutral one
        return bool(degrees < ERROR_DEG)
    return not subject.body.tree.is_skinned and bool(degrees < NATURAL_DEG)


def measure(subject: Subject, hit: Hit) -> float:
    own = (each for each in subject.cached(limb_twist.find) if set(each.bones).intersection(hit.bones))
    return max((float(np.degrees(each.largest[hit.span].max())) for each in own), default=0.0)


CHECK = Check(
    id="twist",
    label="Twist",
    group="Pose",
    traits=("pose_shape",),
    color=(0.72, 0.15, 0.85),
    finds=(
        "A wrist, forearm, upper arm or leg twisted so far that skin would collapse, and twist bones that do not follow"
    ),
    method=(
        "Measures each bone's turn about its limb's length from the rest pose, or from its usual pose if the rest "
        "pose is no body. The value is the largest part of a limb's twist that falls between two of its bones, "
        "twist bones included. Where those of a forearm or shin take none of it, 70 % of the limit counts. It "
        "needs no mesh. It is a note where a performer could hold the limb so (a raised upper arm or thigh under 150 "
        "degrees, or under 135 without a mesh). The solid parts of a hand-made robot or doll may twist "
        "freely."
    ),
    false_alarms="Dual-quaternion skinning, and twist bones that the game engine drives.",
    advice="Spread the twist along the limb, or give the rig twist bones.",
    unit="°",
    limit=105.0,
    profile_limits={"game": 125.0, "stylized": 140.0},
    limit_reason="Linear skinning keeps the cosine of half the twist: 60 % of a limb's width here.",
    error_at=ERROR_DEG,
    detect=detect,
    measure=measure,
    explained_by=("rest_pose", "pop", "invalid_value", "rotation_flip"),
)
