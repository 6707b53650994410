"""A planted foot that moves over the ground."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..contact.soles import BALL, HEEL
from ..contact.stance import Contact
from ..drawing import illustration
from ..math import spans
from ..math.arrays import Floats, Mask, length, unit
from ..measures.loading import EDGE_S, LEVEL_PERCENTILE, PLANTED_BAND_CM, UNLIFTED_CM, loaded_hand_slip, own_heights
from ..motion.motion import Motion
from ..subject import Subject
from . import travel
from .base import Check, Hit, need_legs, need_samples, reaches

MOVING_CM_S = 4.0  # a planted foot in good capture wanders more slowly
MOVING_SMOOTHING_S = 0.04  # Gaussian sigma; a foot that only trembles goes nowhere in this time
CREEPING_CM_S = 0.5  # a slower drift is not seen, however far it goes
CREEPING_SMOOTHING_S = 0.25  # long enough for wandering to cancel out
CREEP_LIMITS = 1.8  # a slow creep shows only once it is this many times the limit
EASING_SHARE = 0.4  # of either speed: a finding reaches out for as long as the foot goes on this fast
EASING_S = 0.1  # and at most this far
PAUSE_S = 0.15  # a shorter pause does not end a slide
SHORTEST_S = 0.07  # quicker than this is a jolt of the landing, or a pop
JOLT_S = 0.05  # the smoothed sole still moves this long around a pop or a freeze, which is no slide
STEPPING_CM = 2.0  # a foot whose heel is up and whose ball is this high steps, however the other moves
HAND_LIMITS = 1.6  # times the limit; a skeleton shows a palm less well than a sole
LEANING_S = 0.15  # before and after a seat or knee touches, the foot is already light
FIRM_CM_S = 6.0  # another foot this still can carry the body
FIRM_SHARE = 0.4  # as can one with less than this share of the moving foot's speed
HEADINGS = 16  # directions in which a path's width is measured; the error is under 0.5 %


def detect(subject: Subject, limit: float, causes: list[Hit]) -> Iterator[Hit]:
    need_legs(subject)
    need_samples(subject, 3)
    motion, slips = subject.motion, subject.ground.slips.copy()
    loaded = subject.cached(_loaded)
    for foot, sole in enumerate(subject.soles):
        jolts = [
            hit.span
            for hit in causes
            if hit.is_sudden and hit.max_effect_cm > limit and reaches(subject, hit, [sole.leg.foot])
        ]
        slips[spans.to_mask((spans.widened(jolt, motion.samples(JOLT_S)) for jolt in jolts), len(motion)), foot] = 0
    for contact in subject.contacts:
        leg = subject.soles[contact.foot].leg
        slip = slips[contact.span, contact.foot] * loaded[contact.span, contact.foot, None]
        slides = list(_slides(motion, slip, MOVING_CM_S, MOVING_SMOOTHING_S, limit))
        creeps = _slides(motion, slip, CREEPING_CM_S, CREEPING_SMOOTHING_S, CREEP_LIMITS * limit)
        for run, distance in slides or creeps:
            span = spans.shifted(run, contact.span.start)
            worst = span.start + int(np.argmax(length(slip[run])))
            bones = leg.limb.chain[leg.limb.upper : leg.limb.chain.index(leg.foot) + 1]
            yield Hit(leg.foot, span, worst, distance, f"Slides {distance:.1f} cm while planted", bones)
    yield from travel.against_declared(subject, limit)
    for lean in (each for each in subject.leans if each.part == "hand"):
        arm = subject.body.arms[lean.limb]
        for run, distance in _slides(
            motion, loaded_hand_slip(subject, lean)[lean.span], MOVING_CM_S, MOVING_SMOOTHING_S, HAND_LIMITS * limit
        ):
            span, message = spans.shifted(run, lean.span.start), f"Slides {distance:.1f} cm while it bears the body"
            yield Hit(
                lean.bone, span, (span.start + span.stop) // 2, distance, message, arm.chain[arm.upper : arm.end + 1]
            )


def measure(subject: Subject, hit: Hit) -> float:
    legs = subject.body.legs
    feet = [foot for foot, leg in enumerate(legs) if set(hit.bones).intersection(leg.limb.bones)]
    paths = [subject.ground.slips[hit.span, foot] * subject.cached(_loaded)[hit.span, foot, None] for foot in feet]
    paths = paths or [subject.motion.velocity(subject.motion.positions[:, bone])[hit.span] for bone in hit.bones[-1:]]
    return max(_distance(subject.motion, slip) for slip in paths)


def _loaded(subject: Subject) -> Mask:
    """(N, feet)"""
    planted_speeds = np.where(subject.feet_down, length(subject.ground.slips), np.inf)
    loaded = np.zeros(subject.feet_down.shape, bool)
    for contact in subject.contacts:
        heights = subject.cached(own_heights)[contact.span, contact.foot]
        loaded[contact.span, contact.foot] |= _is_loaded(subject, contact, heights, planted_speeds[contact.span])
    # A body that sits, lies or kneels may drag its feet.
    for lean in subject.leans:
        if lean.part != "hand":
            loaded[
                spans.widened(lean.span, subject.motion.samples(LEANING_S)),
                lean.limb if lean.part == "knee" else slice(None),
            ] = False
    return (loaded | (subject.marked_contacts > 0)) & ~subject.blocking[:, None]


def _distance(motion: Motion, slip: Floats) -> float:
    return _width(np.cumsum(np.pad(slip[:, :2], ((1, 0), (0, 0))), axis=0) / motion.rate)


def _slides(
    motion: Motion, slip: Floats, speed: float, smoothing: float, limit: float
) -> Iterator[tuple[slice, float]]:
    moving = length(motion.smooth(slip, smoothing)) > speed
    for run in spans.runs(spans.close_gaps(moving, motion.samples(PAUSE_S))):
        distance = _distance(motion, slip[run])
        if distance > limit and np.count_nonzero(length(slip[run]) > speed) >= motion.samples(SHORTEST_S, 3):
            run = _with_easing(slip, run, motion.samples(EASING_S), EASING_SHARE * speed)
            yield run, _distance(motion, slip[run])


def _with_easing(slip: Floats, run: slice, most: int, speed: float) -> slice:
    """A slide starts and ends more slowly than it takes to be noticed."""
    onward = slip @ unit(slip[run].sum(axis=0)) > speed
    sides = onward[: run.start][::-1], onward[run.stop :]
    before, after = (int(np.logical_and.accumulate(side[:most]).sum()) for side in sides)
    return slice(run.start - before, run.stop + after)


def _is_loaded(subject: Subject, contact: Contact, heights: Floats, planted_speeds: Floats) -> Mask:
    """Where in the contact the foot has to hold still: it carries the body, or it has not been lifted at all."""
    lowest = heights.min(axis=1)
    is_down = lowest < np.median(lowest) + PLANTED_BAND_CM
    arrived, staying = np.logical_or.accumulate(is_down), np.logical_or.accumulate(is_down[::-1])[::-1]
    settled = arrived & staying & (is_down | ~subject.falling[contact.span])
    edge = subject.motion.samples(EDGE_S)
    if contact.span.start > 0 or subject.ground.velocity.any():  # a cycle may start with a landing
        settled[:edge] = False
    if contact.span.stop < len(subject.motion) or subject.ground.velocity.any():
        settled[-edge:] = False

    others = np.delete(planted_speeds, contact.foot, axis=1).min(axis=1, initial=np.inf)
    is_relieved = others < np.maximum(FIRM_SHARE * planted_speeds[:, contact.foot], FIRM_CM_S)
    rises = (heights - np.percentile(heights, LEVEL_PERCENTILE, axis=0))[:, [HEEL, BALL]]
    is_relieved |= np.isfinite(others) & (rises.min(axis=1) > UNLIFTED_CM) & (rises[:, BALL] > STEPPING_CM)
    return settled & (~is_relieved | (rises.max(axis=1) < UNLIFTED_CM))


def _width(path: Floats) -> float:
    """The greatest distance between two points of a (samples, 2) path."""
    angles = np.arange(HEADINGS) * np.pi / HEADINGS
    return float(np.ptp(path @ np.stack([np.cos(angles), np.sin(angles)]), axis=0).max())


CHECK = Check(
    id="foot_slide",
    label="Foot Slide",
    group="Contact",
    color=(0.05, 0.8, 0.62),
    finds="A foot that moves over the ground while it is planted",
    method=(
        "Follows the slowest point of the part of the sole that touches, so a roll or a pivot on heel or ball "
        "measures zero. Landing and lift-off are left out, as is a foot that is unweighted and shuffled while "
        "another carries the body. The value is the greatest distance across that point's path. An in-place "
        "cycle is measured against the ground speed that its feet imply. A hand that bears the body is judged "
        "alike, at 1.6 times the limit; the feet of a body that sits, lies or kneels are not. A declared `speed` or "
        "`root_motion` that the clip does not have is one finding, with the slide that each footfall would get."
    ),
    false_alarms="Slides that are meant: a moonwalk, skating, a skid, a ride on something that is not in the scene.",
    advice="Pin the foot for the footfall. If every footfall slides alike, the root's travel does not fit the stride.",
    unit="cm",
    limit=2.5,
    profile_limits={"game": 3.5, "stylized": 4.2, "dataset": 2.0},
    limit_reason="Planted feet in good optical capture wander by up to 1.5 cm.",
    error_at=8.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.slide,
    explained_by=("freeze", "pop", "jitter", "floating"),
)
