"""Uneven spacing: a move that catches, steps back, or changes its speed at once."""

from __future__ import annotations

from ..drawing import illustration
from ..measures import spacing
from ..subject import Subject
from . import polish
from .base import Check, Hit


def detect(subject: Subject, limit: float, causes: list[Hit]) -> list[Hit]:
    messages: dict[spacing.Kind, str] = {
        "hitch": "Catches in mid-move, losing {cm} cm a frame, and goes on",
        "reversal": "Steps back in mid-move, losing {cm} cm a frame, and goes on",
        "jump": "Changes its speed by {cm} cm a frame at once",
    }
    return polish.notes(subject, limit, causes, (spacing.breaks, spacing.hitches), messages)


CHECK = Check(
    id="hitch",
    label="Hitch",
    group="Polish",
    traits=("fixed_when_named",),
    color=(0.8, 0.55, 0.95),
    finds="A hitch or a reversal in the spacing of a hand, a foot, the head, the hips or a prop's tip",
    method=(
        "Finds a move that falls under 40 % of its speed for at most five frames, or goes backward, and then goes on "
        "within 40 degrees of the way that it came. A speed that doubles or halves within one frame counts too. The "
        "value is the speed that is lost or gained, in a frame. Contacts, hits and stepped holds do not count."
    ),
    false_alarms="A hesitation or a stagger that is acted.",
    advice="Turn the flat handles of the key that the move passes through, or move a key that lies behind the last.",
    unit="cm",
    limit=2.0,
    limit_reason="A move of less than 60 cm/s may pause unnoticed.",
    error_at=10.0,
    detect=detect,
    measure=polish.measure,
    illustrate=illustration.spacing,
    explained_by=polish.TRAILS_EXPLAINED_BY,
)
