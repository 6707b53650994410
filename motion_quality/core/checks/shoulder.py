"""A collarbone that does not go with its arm."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy import clavicles, humanoid
from ..anatomy.clavicles import hunch, missing_lift
from ..math import quaternion, spans
from ..subject import Subject
from .base import Check, Hit, NotApplicable, need_person, stretches_over

DEAD_SHARE = 0.2  # of the lift that the arm asks for; a collarbone that makes less is dead
SHORTEST_S = 0.15  # an arm that only swings through is not looked at
SLIGHT_LIMITS = 1.15  # a smaller lack is a note, since people's shoulders differ by this much
POSED_DEG = 5.0  # from the rest pose; a solver that leaves a collarbone out leaves it exactly there
HUNCH_S = 2.0  # a shorter clip may be one shrug, or one stride of a crouch


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_person(subject)
    if not (found := subject.cached(clavicles.find)):
        raise NotApplicable("No collarbones were found")
    motion = subject.motion
    for each in found:
        if (size := hunch(each)) > limit and len(motion) > motion.samples(HUNCH_S):
            message = f"Stays hunched {size:.0f}° above its rest pose"
            yield Hit(
                each.bone,
                slice(0, len(motion)),
                int(np.argmin(each.raised)),
                size,
                message,
                (each.bone,),
                kind="hunched",
            )
            continue
        missing = missing_lift(each)
        for span, worst in stretches_over(subject, missing, limit):
            is_dead = each.height[span].max() - each.lowered < DEAD_SHARE * each.wanted_lift[span].max()
            if is_dead and spans.size(span) >= motion.samples(SHORTEST_S):
                size = float(missing[worst])
                message = f"Stays down while the arm rises to {each.raised[worst]:.0f}°, and lacks {size:.0f}° of lift"
                is_note = size < SLIGHT_LIMITS * limit or _is_posed(subject, each.bone, worst)
                yield Hit(each.bone, span, worst, size, message, (each.bone,), is_note=is_note, kind="dead")


def _is_posed(subject: Subject, bone: int, sample: int) -> bool:
    """Whether an animator has turned the collarbone from its rest pose, and so chose where it is."""
    person = subject.cached(humanoid.find)
    if not (person and person.rest and subject.profile.is_keyframed):
        return False
    turn = quaternion.angle_between(subject.motion.own_rotations[sample, bone], person.neutral[bone])
    return bool(np.degrees(turn) > POSED_DEG)


def measure(subject: Subject, hit: Hit) -> float:
    own = (each for each in subject.cached(clavicles.find) if each.bone in hit.bones)
    return max((max(hunch(each), float(missing_lift(each)[hit.span].max()), 0) for each in own), default=0.0)


CHECK = Check(
    id="shoulder",
    label="Shoulder",
    group="Pose",
    color=(0.72, 0.76, 1.0),
    finds="A collarbone that stays dead while the arm rises, or that is hunched for good",
    method=(
        "As an arm rises from 60 degrees to overhead, its collarbone should lift by 25. One that makes under a "
        "fifth of its lift is dead, and the value is what it lacks; under 1.15 times the limit, that is a note, "
        "as is a collarbone that an animator has posed. "
        "One that stays above its rest pose even while "
        "the arm hangs is hunched, and the value is by how much; that needs a rest pose that stands."
    ),
    false_alarms="Armor and robots; a character who is meant to hunch; a rest pose with drooping shoulders.",
    advice="Add the lift. Many solvers and retargets leave the collarbones out, so look there first.",
    unit="°",
    limit=17.5,
    limit_reason="That is 5 cm at the shoulder, and an arm at 145 degrees asks for it.",
    error_at=40.0,
    detect=detect,
    measure=measure,
    describes_recording=True,
)
