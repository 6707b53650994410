"""A body that neither touches anything nor falls."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..drawing import illustration
from ..math import spans
from ..math.arrays import Floats, Mask, length
from ..measures.height import gap, in_flight, is_airborne
from ..subject import Subject
from .base import Check, Hit, need_legs, need_samples

EDGE_SHARE = 0.6  # a finding reaches as far as the height stays above this share of the limit
SHORTEST_S = 0.3  # shorter hang time passes for a hop
TOP_SHARE = 0.8  # of its height: above, a jump hangs
GRIP_CM_S = 15.0  # a hand or seat that holds the body moves more slowly
GRIP_S = 0.15  # and for at least this long
GRIP_LEAD_CM_S = 10.0  # while the feet move faster than it by this much
SWING_SHARE = 0.5  # of the feet's speed, for a raised hand
GRIP_SHARE = 0.6  # of the time in which the feet move


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_legs(subject)
    motion = subject.motion
    need_samples(subject, motion.samples(SHORTEST_S, 3))
    gaps, flying = subject.cached(gap), in_flight(subject)
    for run in spans.runs(gaps > EDGE_SHARE * limit) if not is_airborne(subject) else ():
        hanging = (gaps[run] > limit) & ~flying[run] & ~subject.blocking[run]
        is_jump = subject.falling[run].mean() > 0.5 or _is_arc(subject, gaps[run])
        if hanging.sum() >= motion.samples(SHORTEST_S) and not is_jump and not _is_held(subject, run):
            worst = run.start + int(np.argmax(gaps[run] * hanging))
            height = float(gaps[worst])
            message = f"Floats {height:.1f} cm above the ground for {spans.size(run) / motion.rate:.1f} s"
            yield Hit(None, run, worst, height, message, subject.body.tree.members[:1])


def _is_arc(subject: Subject, gaps: Floats) -> bool:
    """An animator's jump: up and down again, with no longer near the top than the profile allows beyond a fall."""
    height, motion = float(gaps.max()), subject.motion
    near_top = np.count_nonzero(gaps > TOP_SHARE * height) / motion.rate
    falling = 2 * np.sqrt(2 * (1 - TOP_SHARE) * height / motion.gravity)
    return bool(subject.profile.is_keyframed and near_top < falling + subject.profile.hang_s)


def measure(subject: Subject, hit: Hit) -> float:
    return float((subject.cached(gap) * ~in_flight(subject))[hit.span].max(initial=0))


def _is_held(subject: Subject, run: slice) -> bool:
    """Whether a hand or the seat stays put, as on a bar or a chair, while the feet move."""
    motion, body = subject.motion, subject.body
    around = spans.widened(run, motion.samples(GRIP_S))
    holds = [*(arm.end_bone for arm in body.arms), body.legs[0].limb.root]
    speeds = length(motion.velocity(motion.positions[around][:, holds]))
    feet = np.min([length(sole.velocities[around]).min(axis=1) for sole in subject.soles], axis=0)
    held: Mask = np.zeros(len(feet), bool)
    for speed in () if subject.terrain.meshes else speeds.T:  # a seat would be among the meshes; a bar is not
        held |= spans.to_mask(spans.long_runs(speed < GRIP_CM_S, motion.samples(GRIP_S)), len(feet))
    for at, arm in enumerate(body.arms):  # a wrist swings about the bar that its hand hangs from
        is_raised = motion.positions[around, arm.end_bone, 2] > motion.positions[around, arm.root, 2]
        held |= is_raised & (speeds[:, at] < SWING_SHARE * feet)
    moving = feet > GRIP_LEAD_CM_S
    return bool(moving.any() and (held & (feet > speeds.min(axis=1) + GRIP_LEAD_CM_S / 2))[moving].mean() > GRIP_SHARE)


CHECK = Check(
    id="floating",
    label="Floating",
    group="Contact",
    color=(0.3, 0.68, 1.0),
    finds="A body that stays in the air without falling",
    method=(
        "Measures the gap under the lowest point of the whole body, allowing for flesh. A gap counts when it "
        "lasts 0.3 s, the body does not fall as in a jump, and no hand or seat holds it. A foot that steps up "
        "and rests stands on an unseen step; one that is carried up while planted does not."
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
