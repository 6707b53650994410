"""A collarbone that does not go with its arm."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy import clavicles
from ..anatomy.clavicles import hunch, missing_lift
from ..math import spans
from ..subject import Subject
from .base import Check, Hit, NotApplicable, need_person, stretches_over

DEAD_SHARE = 0.2  # of the lift that the arm asks for; a collarbone that makes less is dead
SHORTEST_S = 0.15  # an arm that only swings through is not looked at
HUNCH_S = 2.0  # a shorter clip may be one shrug, or one stride of a crouch


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_person(subject)
    if not (found := subject.cached(clavicles.find)):
        raise NotApplicable("No collarbones were found")
    motion, is_meant = subject.motion, subject.profile.is_keyframed
    for clavicle in found:
        bone = clavicle.bone
        if (size := hunch(clavicle)) > limit and len(motion) > motion.samples(HUNCH_S):
            message, worst = f"Stays hunched {size:.0f}° above its rest pose", int(np.argmin(clavicle.raised))
            yield Hit(bone, slice(0, len(motion)), worst, size, message, (bone,), is_note=is_meant, kind="hunched")
            continue
        missing = missing_lift(clavicle)
        for span, worst in stretches_over(subject, missing, limit):
            is_dead = clavicle.height[span].max() - clavicle.lowered < DEAD_SHARE * clavicle.wanted_lift[span].max()
            if is_dead and spans.size(span) >= motion.samples(SHORTEST_S):
                size, raised = float(missing[worst]), clavicle.raised[worst]
                message = f"Stays down while the arm rises to {raised:.0f}°, and lacks {size:.0f}° of lift"
                yield Hit(bone, span, worst, size, message, (bone,), is_note=is_meant, kind="dead")


def measure(subject: Subject, hit: Hit) -> float:
    found = (clavicle for clavicle in subject.cached(clavicles.find) if clavicle.bone in hit.bones)
    return max((max(hunch(one), float(missing_lift(one)[hit.span].max()), 0) for one in found), default=0.0)


CHECK = Check(
    id="shoulder",
    label="Shoulder",
    group="Pose",
    color=(0.72, 0.76, 1.0),
    finds="A collarbone that stays dead while the arm rises, or that is hunched for good",
    method=(
        "As an arm rises from 60 degrees to overhead, its collarbone should lift by 25. One that makes under a "
        "fifth of its lift is dead, and the value is what it lacks. One that stays above its rest pose even while "
        "the arm hangs is hunched, and the value is by how much; that needs a rest pose that stands. In hand-made "
        "motion both are notes."
    ),
    false_alarms="Armor and robots; a character who is meant to hunch; a rest pose with drooping shoulders.",
    advice="Add the lift. Many solvers and retargets leave the collarbones out, so look there first.",
    unit="°",
    limit=20.0,
    limit_reason="That is 6 cm at the shoulder, and an arm at 155 degrees asks for it.",
    error_at=40.0,
    detect=detect,
    measure=measure,
    describes_recording=True,
)
