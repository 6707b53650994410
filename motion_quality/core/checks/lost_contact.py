"""A contact or a touch that the reference has, and this clip has lost."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..drawing import illustration
from ..subject import Subject
from ..touch import losses
from .base import Check, Hit, NotApplicable

NO_REFERENCE = "It needs a reference"


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if subject.clip.expected is None:
        raise NotApplicable(NO_REFERENCE)
    for loss in losses.find(subject):
        if loss.value > loss.times * limit:
            limb, expected = loss.limb, loss.expected
            yield Hit(
                limb.end_bone,
                loss.span,
                loss.span.start + int(np.argmax(loss.sizes)),
                loss.value,
                loss.message,
                limb.chain[limb.upper : limb.end + 1],
                max_effect_cm=float(np.linalg.norm(loss.shifts, axis=1).max()),
                kind=expected.kind,
                other=expected.other,
                other_bone=expected.other_bone,
            )


def measure(subject: Subject, hit: Hit) -> float:
    own = (each for each in losses.find(subject, hit.span) if each.limb.end_bone in hit.bones)
    return max((each.value for each in own), default=0.0)


CHECK = Check(
    id="lost_contact",
    label="Lost Contact",
    group="Contact",
    color=(0.62, 0.55, 0.9),
    finds="A planted foot, a clap, a grip or a resting hand that the reference of a comparison has, and this clip lost",
    method=(
        "Takes from the reference each time that a toe or a supporting hand is still, and each touch of a hand. A "
        "planted joint has lost its contact if it wanders further than there by the limit, and at least twice as far, "
        "or if it stands twice the limit higher or lower than the other footfalls do. A hand has if it misses or "
        "passes the other hand or its grip by 2.5 times the limit, or leaves the body by 4 times. Without a reference "
        "it is skipped."
    ),
    false_alarms="A contact that the step was meant to change.",
    advice="Restore the contacts from the reference, or repeat the step with less compression or with IK on the hands.",
    unit="cm",
    limit=1.0,
    limit_reason="A foot that was dead still shows a wander of a centimeter, far under the limit of Foot Slide.",
    error_at=10.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
)
