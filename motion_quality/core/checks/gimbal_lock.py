"""Euler angles that take a limb off the direct turn between two poses."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..drawing import illustration
from ..measures import turns
from ..subject import Subject
from .base import Check, Hit

PLAIN_DEG = 25.0  # of a bow; a smaller one may be the arc that the animator saw and liked
DETOUR_SHARE = 0.5  # of the direct turn; a bow that is smaller only shapes a tumble or a swing


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    for fault in turns.suspects(subject, "bow"):
        if (bone := turns.turned_bone(subject, fault)) is not None:
            span, sizes = subject.clip.span_of(fault), turns.bow_cm(subject, fault, bone)
            if (size := float(sizes.max())) > limit:
                message = f"The Euler angles of '{fault.bone}' bow the path by {size:.1f} cm between two keys"
                worst = span.start + int(np.argmax(sizes))
                is_note = fault.size < max(PLAIN_DEG, DETOUR_SHARE * turns.direct_turn_deg(subject, fault))
                yield Hit(
                    bone,
                    span,
                    worst,
                    size,
                    message,
                    (bone,),
                    0,
                    is_note=is_note,
                    is_mild=True,
                    faults=(fault,),
                    control=subject.clip.skeleton.find(fault.bone),
                )


def measure(subject: Subject, hit: Hit) -> float:
    return max((float(turns.bow_cm(subject, fault, hit.bones[0]).max()) for fault in hit.faults), default=0.0)


CHECK = Check(
    id="gimbal_lock",
    label="Gimbal Lock",
    group="Time",
    traits=("fixed_when_named",),
    color=(0.28, 0.3, 0.68),
    finds="Euler angles that bow a path between two keys, as they do most near a gimbal lock",
    method=(
        "Looks at two keys of a bone between which several of its angles change so far that they leave the direct "
        "turn by over 5 degrees. The value is how far the end of the limb then is from that turn, as the curves "
        "really play. A control that is switched off is passed over. A bow of under 25 degrees, or of under "
        "half of the direct turn, is a note."
    ),
    false_alarms="An arc that the animator got this way and wants, as when a body turns while it leans.",
    advice="Set a breakdown on the direct turn, or choose a rotation order whose middle axis turns least.",
    unit="cm",
    limit=5.0,
    profile_limits={"stylized": 10.0},
    limit_reason="A smaller bow passes for a part of the arc.",
    error_at=30.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
)
