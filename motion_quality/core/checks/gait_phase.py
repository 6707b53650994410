"""A loop that is out of step with the other gaits of its set."""

from __future__ import annotations

from collections.abc import Iterator

from ..measures import gait_sets
from ..subject import Subject
from .base import Check, Hit

PLAIN_PERCENT = 25.0  # of a stride; from here on, a blend has one foot swinging while the other loop's stands


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if (lag := subject.cached(gait_sets.lag)) and (percent := 100 * abs(lag.strides)) > limit:
        more = f" and {lag.others} more" if lag.others else ""
        message = (
            f"Its feet are {percent:.0f} % of a stride {'behind' if lag.strides > 0 else 'ahead of'} those of "
            f"'{lag.leader}'{more}, so they glide in a blend"
        )
        is_note = percent < PLAIN_PERCENT or not lag.is_outvoted
        span, bones = slice(0, len(subject.motion)), subject.body.tree.members[:1]
        yield Hit(None, span, 0, percent, message, bones, 0, is_note=is_note)


def measure(subject: Subject, _hit: Hit) -> float:
    return 100 * abs(lag.strides) if (lag := subject.cached(gait_sets.lag)) else 0.0


CHECK = Check(
    id="gait_phase",
    label="Gait Phase",
    group="Clips",
    traits=("fixed_when_named",),
    color=(0.35, 0.35, 0.45),
    finds="A loop that is out of step with the rig's other gaits, such as a run that starts on the other foot",
    method=(
        "A set is the rig's loops of up to 4 s on the ground that take as many strides a lap, with the legs in the "
        "same order. Its leader is the loop that most others are in step with. The phase is that of each foot's swing, "
        "whichever way it goes. It is a warning from a quarter of a stride on, if loops of two paces that go the same "
        "way agree against the clip. Otherwise it is a note."
    ),
    false_alarms="Loops that the game never blends, or that it keeps in step by markers.",
    advice="Shift the phase. A loop whose ends do not meet needs Close Loop first.",
    unit="%",
    limit=15.0,
    limit_reason="Twice the most by which the forward loops of shipped sets were seen to differ while in step.",
    error_at=100.0,
    detect=detect,
    measure=measure,
    describes_recording=True,
    is_local_in_time=False,
)
