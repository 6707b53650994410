"""A hand that slips on what it holds, or comes off it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..data.hit import DOUBTFUL
from ..drawing.illustration import MARK_CM, Pen
from ..drawing.sketch import ball, joined
from ..math import spans
from ..math.arrays import length
from ..subject import Subject
from ..touch import anchors, grips, hands
from ..touch.grips import Grip
from .base import Check, Hit, stretches_over

EVEN_SHARE = 0.2  # of a slip; two hands whose parts in it are this near to a half each part on purpose
ALONG_SHARE = 0.7  # of a slip, by which the distance between two hands changes as they open or close
BLAMELESS_SHARE = 0.25  # of a slip; a hand with less part in it is left behind by its partner's
BLAMELESS_CONFIDENCE = 0.8 * DOUBTFUL  # that makes it a note, since the partner has the warning


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    for grip in (each for each in grips.find(subject) if not _is_gesture(subject, each)):
        slips, anchor = grips.slips(subject, grip), grip.anchor
        arm = next(each for each in subject.body.arms if each.end_bone == grip.hand)
        for span, worst in stretches_over(subject, slips, min(grips.IN_PLACE_CM, limit)):
            if (slip := float(slips[worst])) <= limit:
                continue
            is_left = _is_left_behind(subject, grip)
            yield Hit(
                grip.hand,
                spans.shifted(span, grip.span.start),
                grip.span.start + worst,
                slip,
                f"Is left {slip:.1f} cm behind by {anchor.label}"
                if is_left
                else f"Strays {slip:.1f} cm from its grip on {anchor.label}",
                arm.chain[arm.upper : arm.end + 1],
                confidence=BLAMELESS_CONFIDENCE if is_left else 1.0,
                other=anchor.name,
                other_bone=anchor.name_of_bone,
            )


def _is_gesture(subject: Subject, grip: Grip) -> bool:
    """Two empty hands that swing alike seem to hold something. They part evenly, where a hand that slips goes alone."""
    if grip.anchor.kind != "hand" or grip.is_marked:
        return False
    spread = np.ptp(length(anchors.seen_from(subject, grip.hand, grip.anchor, grip.span)))
    is_along = spread > ALONG_SHARE * grips.slips(subject, grip).max()
    return bool(is_along and abs(grips.own_share(subject, grip) - 0.5) < EVEN_SHARE)


def _is_left_behind(subject: Subject, grip: Grip) -> bool:
    is_found = grip.anchor.kind == "partner" and not grip.is_marked
    return is_found and abs(grips.own_share(subject, grip)) < BLAMELESS_SHARE


def measure(subject: Subject, hit: Hit) -> float:
    slips = np.zeros(len(subject.motion))
    for grip in (each for each in grips.find(subject) if each.hand in hit.bones):
        slips[grip.span] = np.maximum(slips[grip.span], grips.slips(subject, grip))
    return float(slips[hit.span].max(initial=0))


def illustrate(pen: Pen) -> None:
    for grip in grips.find(pen.subject):
        if grip.hand == pen.bone and grip.span.start <= pen.worst < grip.span.stop:
            palms = hands.palms(pen.subject, grip.hand)[grip.span]
            places = palms + grips.misses(pen.subject, grip)
            pen.move(grip.span, ball(places, MARK_CM / 2), "true")
            pen.move(grip.span, joined(np.stack([palms, places], axis=1)), "defect")
            pen.label(palms[pen.worst - grip.span.start])


CHECK = Check(
    id="lost_grip",
    label="Lost Grip",
    group="Contact",
    traits=("grip",),
    color=(1.0, 0.72, 0.85),
    finds="A hand that slips on what it holds, or comes off it: a prop, the other hand or a partner's hand",
    method=(
        "A grip starts where a palm stays on something for 0.4 s: on a mesh that moves or that the other hand "
        "carries, on a partner's hand, or at one place beside the other hand while both move 15 cm against the chest. "
        "It goes on through a stray of up to 20 cm if the hand comes back within 1.5 s, or keeps following the thing. "
        "The value is how far the palm is from the place that it took, in the frame of what it holds. Two empty "
        "hands that part evenly make a gesture. You can add, "
        "trim and remove grips."
    ),
    false_alarms="A hand that is meant to slide, as along an axe's handle or on a pump gun. Remove or trim that grip.",
    advice="Pin the grip. If the hand cannot reach, move the prop or the partner nearer.",
    unit="cm",
    limit=3.5,
    profile_limits={"stylized": 5.0},
    limit_reason="A palm rolls by up to 2 cm on what it holds, and a gap of two fingers shows.",
    error_at=10.0,
    detect=detect,
    measure=measure,
    illustrate=illustrate,
    explained_by=("pop", "jitter", "freeze", "invalid_value", "rotation_flip"),
)
