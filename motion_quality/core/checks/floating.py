"""A body that neither touches anything nor falls."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..drawing import illustration
from ..math import spans
from ..math.arrays import Floats
from ..measures.height import gap, in_flight
from ..subject import Subject
from .base import Check, Hit, asking, need_floor, need_samples

EDGE_SHARE = 0.6  # a finding reaches as far as the height stays above this share of the limit
SHORTEST_S = 0.3  # shorter hang time passes for a hop
TOP_SHARE = 0.8  # of its height: above, a jump hangs


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_floor(subject)
    motion = subject.motion
    need_samples(subject, motion.samples(SHORTEST_S, 3))
    if subject.is_off_the_floor or not (subject.body.legs or subject.ground.floor.is_firm):
        return
    gaps, flying = subject.cached(gap), in_flight(subject)
    is_held = spans.to_mask((each.span for each in subject.leans if not each.is_on_ground), len(motion))
    for run in spans.runs(gaps > EDGE_SHARE * limit):
        hanging = (gaps[run] > limit) & ~flying[run] & ~subject.blocking[run]
        is_jump = subject.falling[run].mean() > 0.5 or _is_arc(subject, gaps[run])
        if hanging.sum() >= motion.samples(SHORTEST_S) and not is_jump and not is_held[run].any():
            worst = run.start + int(np.argmax(gaps[run] * hanging))
            height = float(gaps[worst])
            message = f"Floats {height:.1f} cm above the ground for {spans.size(run) / motion.rate:.1f} s"
            hit = Hit(None, run, worst, height, message, subject.body.tree.members[:1])
            answers = ("air", "carried", "stairs")
            # A hand-made clip that stays up there may have sat down or climbed on something.
            stays_up = subject.profile.is_keyframed and (run.start == 0 or run.stop == len(motion))
            yield hit if subject.answer else asking(hit, answers, is_open=subject.is_footing_open or stays_up)


def _is_arc(subject: Subject, gaps: Floats) -> bool:
    """Returns whether this is an animator's jump, which hangs no longer than the profile allows beyond a fall."""
    height, motion = float(gaps.max()), subject.motion
    near_top = np.count_nonzero(gaps > TOP_SHARE * height) / motion.rate
    falling = 2 * np.sqrt(2 * (1 - TOP_SHARE) * height / motion.gravity)
    return bool(subject.profile.is_keyframed and near_top < falling + subject.profile.hang_s)


def measure(subject: Subject, hit: Hit) -> float:
    return float((subject.cached(gap) * ~in_flight(subject))[hit.span].max(initial=0))


CHECK = Check(
    id="floating",
    label="Floating",
    group="Contact",
    traits=("footing",),
    color=(0.3, 0.68, 1.0),
    finds="A body that stays in the air without falling",
    method=(
        "Measures the gap under the lowest point of the whole body, allowing for flesh. A gap counts when it lasts 0.3 "
        "s, the body does not fall as in a jump, and no hand or seat holds it. A foot that steps up and rests stands "
        "on an unseen step; one that is carried up while planted does not. A body that never stands and never comes "
        "near the floor is in the air, and is not judged."
    ),
    false_alarms="Flying, swimming, riding, being carried, slow motion, and jumps with exaggerated hang time.",
    advice="Lower the body for these frames, or set the floor if it was inferred wrongly.",
    unit="cm",
    limit=4.0,
    profile_limits={"game": 5.0, "stylized": 6.0, "dataset": 3.0},
    limit_reason="A smaller gap is within the error of a captured foot on tiptoe.",
    error_at=10.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.gap,
    whole_body_curves="location",
    explained_by=("freeze", "pop"),
)
