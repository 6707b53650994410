"""A limb that is wrung so far that its skin would collapse."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy import limb_twist
from ..anatomy.limb_twist import Segment
from ..math.arrays import Floats
from ..subject import Subject
from .base import Check, Hit, NotApplicable, need_person, stretches_over

IDLE_SHARE = 0.93  # of the whole twist; a twist bone that leaves this much to one joint does not follow
IDLE_LIMITS = 0.7  # times the limit; skin that is weighted to such a bone is wrung over a shorter stretch


def sizes(segment: Segment) -> tuple[Floats, Floats]:
    """(N,) degrees, and the share of the limit from which they count."""
    wring = np.degrees(segment.wring)
    is_idle = bool(segment.twist_bones) & (segment.wring > IDLE_SHARE * np.abs(segment.total))
    # Upper arms and thighs mostly go without working twist bones, which engines drive themselves.
    return wring, np.where(is_idle & (not segment.is_upper), IDLE_LIMITS, 1)


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_person(subject)
    if not subject.clip.skeleton.shows_twist:
        raise NotApplicable("The joints' places alone do not show twist")
    for segment in subject.cached(limb_twist.find):
        wring, share = sizes(segment)
        for span, worst in stretches_over(subject, wring - share * limit, 0):
            own = np.abs(np.diff(segment.twists[worst, : len(segment.bones)], prepend=0))
            bone, is_arm = segment.bones[int(np.argmax(own))], segment.limb in subject.body.arms
            parts = ("upper arm", "forearm", "wrist") if is_arm else ("thigh", "shin", "ankle")
            part = parts[0 if segment.is_upper else 2 if bone == segment.limb.end_bone else 1]
            message = f"The {part} is wrung by {wring[worst]:.0f}°"
            if share[worst] < 1:
                message += f", and {subject.clip.skeleton.names[segment.twist_bones[-1]]} does not follow"
            else:
                message += f", which leaves its skin {np.cos(np.radians(min(wring[worst], 180)) / 2):.0%} of its width"
            yield Hit(bone, span, worst, float(wring[worst]), message, (*segment.bones, *segment.helpers))


def measure(subject: Subject, hit: Hit) -> float:
    own = (each for each in subject.cached(limb_twist.find) if set(each.bones).intersection(hit.bones))
    return max((float(np.degrees(each.wring[hit.span].max())) for each in own), default=0.0)


CHECK = Check(
    id="twist",
    label="Twist",
    group="Pose",
    color=(0.72, 0.15, 0.85),
    finds=(
        "A wrist, forearm, upper arm or leg wrung so far that skin would collapse, and twist bones that do not follow"
    ),
    method=(
        "Measures each bone's turn about its limb's length from the rest pose, or from its usual pose if the rest "
        "pose is no body. The value is the largest part of a limb's twist that falls between two of its bones, "
        "twist bones included. Where those of a forearm or shin take none of it, 70 % of the limit counts. It "
        "needs no mesh."
    ),
    false_alarms="Dual-quaternion skinning, rigid parts, and twist bones that the game engine drives.",
    advice="Spread the twist along the limb, or give the rig twist bones.",
    unit="°",
    limit=105.0,
    limit_reason="Linear skinning keeps the cosine of half the twist: 60 % of a limb's width here.",
    error_at=150.0,
    detect=detect,
    measure=measure,
    explained_by=("rest_pose", "invalid_value", "rotation_flip"),
)
