"""A held pose that would fall over."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..drawing import illustration
from ..math import spans
from ..math.arrays import length
from ..measures.height import gap, is_seated
from ..measures.support_polygon import overhang
from ..subject import Subject
from .base import Check, Hit, need_samples, need_trunk

HELD_CM_S = 12.0  # of the center of mass; a faster body may be catching itself
HELD_SMOOTHING_S = 0.08  # Gaussian sigma
SHORTEST_S = 0.6  # a person who leans too far is well on the way down by then
FLOATING_CM = 4.0  # a body that is further above the ground floats, and has no support to be judged on


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_trunk(subject)
    need_samples(subject, 3)
    motion = subject.motion
    if (
        subject.ground.velocity.any()
        or subject.terrain.is_ridden
        or subject.is_off_the_floor
        or subject.ground.has_steps
    ):
        return
    outside = subject.cached(overhang)
    is_held = length(motion.velocity(subject.motion.center, HELD_SMOOTHING_S)) < HELD_CM_S
    is_held &= subject.cached(gap) < FLOATING_CM
    if subject.is_hand_keyed:  # a pose on one foot is a step of a walk in place, or a run's key pose
        is_held &= subject.feet_down.sum(axis=1) > 1
    is_lying = spans.to_mask((each.span for each in subject.leans if each.part in ("seat", "back")), len(motion))
    for span in spans.long_runs(
        (outside > limit) & is_held & ~is_lying & ~is_seated(subject), motion.samples(SHORTEST_S)
    ):
        worst = span.start + int(np.argmax(outside[span]))
        seconds = spans.size(span) / motion.rate
        message = f"Holds its center of mass {outside[worst]:.0f} cm outside its support for {seconds:.1f} s"
        yield Hit(None, span, worst, float(outside[worst]), message, subject.body.tree.members[:1])


CHECK = Check(
    id="balance",
    label="Balance",
    group="Physics",
    color=(0.75, 0.35, 0.25),
    finds="A held pose whose center of mass lies well outside its support",
    method=(
        "Measures from the center of mass to the outline around the planted feet, and any hand or knee on the ground. "
        "It counts when the body keeps still there for 0.6 s. A body that lies, rides, climbs unseen steps, or sits "
        "with level thighs is not judged, nor is a hand-keyed one on one foot."
    ),
    false_alarms="Leaning on a wall, a table or a partner; pulling a rope; carrying a load; a storm.",
    advice="Move the hips over the feet, or widen the stance. Which is right depends on the pose, so there is no fix.",
    unit="cm",
    limit=10.0,
    profile_limits={"game": 15.0, "stylized": 25.0},
    limit_reason="An estimated center of mass is good to about 5 cm.",
    error_at=30.0,
    detect=detect,
    measure=lambda subject, hit: max(float(subject.cached(overhang)[hit.span].max()), 0.0),
    illustrate=illustration.support,
)
