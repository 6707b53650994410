"""A point that goes from full speed to rest in free air, or from rest to full speed."""

from __future__ import annotations

from ..drawing import illustration
from ..measures import spacing
from ..subject import Subject
from . import polish
from .base import Check, Hit


def detect(subject: Subject, limit: float, causes: list[Hit]) -> list[Hit]:
    messages: dict[spacing.Kind, str] = {
        "stop": "Stops dead in free air, from {cm} cm a frame",
        "start": "Starts at {cm} cm a frame, with no ease out of its hold",
    }
    return polish.notes(subject, limit, causes, (spacing.breaks,), messages)


CHECK = Check(
    id="dead_stop",
    label="Dead Stop",
    group="Polish",
    traits=("fixed_when_named",),
    color=(0.95, 0.45, 0.5),
    finds="A hand, a foot, the head, the hips or a prop's tip that stops or starts in free air with no ease",
    method=(
        "Finds a point that loses or gains four fifths of its speed within one frame, where that is 3 times any change "
        "of speed beside it. The value is the change of speed in a frame. It is no fault at the ground, a prop, a "
        "partner or the body itself, as the body lands or pushes off, or in stepped blocking. Nor is a blow: a move "
        "that gathers speed to its end, lasts three frames at over 5.4 m/s, or is in an action named for an "
        "attack or a hit."
    ),
    false_alarms="Mechanical motion, and a touch of something that is not in the file.",
    advice="Make the segment Bezier, and flatten the handle of the key at which it comes to rest.",
    unit="cm",
    limit=2.0,
    limit_reason="From less than 60 cm/s, a stop reads as settling.",
    error_at=8.0,
    detect=detect,
    measure=polish.measure,
    illustrate=illustration.spacing,
    explained_by=polish.TRAILS_EXPLAINED_BY,
)
