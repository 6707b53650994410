"""A loop that is meant to go straight, and turns a little on each lap or travels off the character's facing."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..body import names
from ..drawing import illustration
from ..measures import course
from ..subject import Subject
from .base import Check, Hit

ASIDE_WORDS = frozenset(
    {"left", "right", "l", "r", "turn", "turning", "arc", "curve", "circle", "diagonal", "bank", "lean", "tilt"}
)


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    clip = subject.clip
    if any(names.suggests(name, ASIDE_WORDS) for name in (clip.action, clip.title)):
        return
    if not (way := subject.cached(course.find)) or (degrees := _degrees(way)) <= limit:
        return
    if abs(way.turn) > abs(way.off):
        message = f"Turns {degrees:.1f}° to the {_side(way.turn)} on each lap"
    else:
        message = f"{'Travels' if way.distance else 'Steps'} {degrees:.1f}° to the {_side(way.off)} of straight"
        message += f", which is {way.distance * abs(math.sin(way.off)):.1f} cm a lap" if way.distance else ""
    # A rig's only clip may be a shot, in which the character goes where it is meant to.
    is_note = not (way.distance and clip.skeleton.character) or degrees > course.SLIGHT_DEG
    is_posed = clip.scenery is not None and len(clip.scenery.origin.frames) < 2  # and the object holds still
    span, bones = slice(0, len(subject.motion)), subject.body.tree.members[:1]
    yield Hit(None, span, span.stop - 1, degrees, message, bones, 0, is_note=is_note, is_fixable=is_posed)


def _degrees(way: course.Course | None) -> float:
    return math.degrees(max(abs(way.off), abs(way.turn))) if way else 0.0


def _side(angle: float) -> str:
    return "left" if angle > 0 else "right"


CHECK = Check(
    id="veer",
    label="Veer",
    group="Clips",
    traits=("fixed_when_named",),
    color=(0.35, 0.65, 0.85),
    finds="A loop of a gait that turns a little on each lap, or travels off the character's facing",
    method=(
        "Compares a lap's travel with the forward of the rest pose, or with its back or sides if those are nearer. A "
        "turn or an angle of over 20 degrees is meant, unless the whole clip is turned by it, and so is any in a clip "
        "named for a side or a turn. In place, the feet must step 4 degrees off. It is a warning for root motion in a "
        "rig of several actions, and else a note."
    ),
    false_alarms="A stagger or a limp that is meant to drift.",
    advice="Straighten the loop. Where the armature object travels, correct that object's keys.",
    unit="°",
    limit=1.5,
    limit_reason="A character that a player steers straight ahead is then 26 cm off after 10 m.",
    error_at=180.0,
    detect=detect,
    measure=lambda subject, _hit: _degrees(subject.cached(course.find)),
    illustrate=illustration.trail,
    whole_body_curves="location",
    describes_recording=True,
    is_local_in_time=False,
)
