"""A knee or an elbow that snaps straight, or snaps open again."""

from __future__ import annotations

from collections.abc import Iterator

from ..drawing import illustration
from ..measures import impacts, locks
from ..subject import Subject
from . import polish
from .base import Check, Hit

_DOES = {
    (True, True): "locks straight and snaps open",
    (True, False): "snaps straight",
    (False, True): "snaps open from straight",
}


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if not polish.is_judged(subject):
        return
    for limb in (limb for limb in subject.body.limbs if not limb.is_straight):
        joint, name = limb.chain[limb.middle], "elbow" if limb in subject.body.arms else "knee"
        for lock in locks.find(subject, limb, limit):
            size = locks.snap(subject, limb, lock.span)
            is_meant = subject.blocking[lock.span].any() or impacts.is_striking(subject, limb, lock.span)
            if size > limit and not is_meant and not impacts.is_down(subject, lock.span):
                message = (
                    f"The {name} {_DOES[lock.closes, lock.opens]}, by {polish.per_frame(subject, size):.1f} cm a frame"
                )
                yield Hit(joint, lock.span, lock.worst, size, message, (joint,), 0, is_note=True, kind="snap")


def measure(subject: Subject, hit: Hit) -> float:
    return locks.snap(subject, locks.limb_of(subject, hit.bones[0]), hit.span)


CHECK = Check(
    id="limb_pop",
    label="Limb Pop",
    group="Polish",
    traits=("fixed_when_named",),
    color=(1.0, 0.75, 0.7),
    finds="A knee or an elbow that snaps straight or open, as it does when an IK target passes out of reach",
    method=(
        "Follows how far the joint stands off the line from the hip or shoulder to the limb's end. It pops if it comes "
        "within 18 degrees of straight with no ease, or leaves so, and moves twice as far as the limb's reach "
        "changes. So a kick or a punch does not count. The value is the speed that the joint loses or gains."
    ),
    false_alarms="A leg that locks on purpose, as in a march or a jump.",
    advice="Lower the hips, or bring the hand or foot in, so that the limb keeps a slight bend.",
    unit="cm",
    limit=4.0,
    limit_reason="A live knee comes up to straight at no more than about this speed.",
    error_at=16.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.lock,
    explained_by=polish.EXPLAINED_BY,
)
