"""A corner or a wobble in the path of a point that the eye follows."""

from __future__ import annotations

from ..drawing import illustration
from ..measures import spacing
from ..subject import Subject
from . import polish
from .base import Check, Hit


def detect(subject: Subject, limit: float, causes: list[Hit]) -> list[Hit]:
    messages: dict[spacing.Kind, str] = {
        "corner": "Turns a corner at speed, changing course by {cm} cm a frame",
        "wobble": "Wobbles {cm} cm off its arc",
    }
    return polish.notes(subject, limit, causes, (spacing.breaks, spacing.wobbles), messages)


CHECK = Check(
    id="broken_arc",
    label="Broken Arc",
    group="Polish",
    traits=("fixed_when_named",),
    color=(0.95, 0.55, 0.75),
    finds="A corner or a wobble in the path of a hand, a foot, the head, the hips or a prop's tip",
    method=(
        "A corner is a turn of 35 degrees or more within one frame, made without slowing down, that is 3 times any "
        "change of course beside it. Its value is the change of velocity in a frame. A wobble is a path that bends one "
        "way, back and the first way again within 0.8 s, while it keeps going. Its value is the distance from "
        "the arc. Contacts, hits and stepped holds do not count."
    ),
    false_alarms="Mechanical motion, a zigzag that is meant, and a bounce off something that is not in the file.",
    advice="Align the handles of the key at a corner; move a wobble's breakdown onto the arc.",
    unit="cm",
    limit=2.0,
    limit_reason="About the least change of course that shows in a full shot.",
    error_at=10.0,
    detect=detect,
    measure=polish.measure,
    illustrate=illustration.spacing,
    explained_by=polish.TRAILS_EXPLAINED_BY,
)
