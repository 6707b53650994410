"""A planted foot that moves over the ground."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..contact.model import Contact
from ..contact.tolerances import SMOOTHING_S
from ..drawing import illustration
from ..math import spans
from ..math.arrays import Floats, flat, length, unit
from ..measures import route, strip_joins
from ..measures.travel_error import stride_error
from ..motion.motion import Motion
from ..subject import Subject
from . import strips, travel
from .base import JOLT_S, Check, Hit, asking, need_legs, need_samples, reaches

MOVING_CM_S = 4.0  # a planted foot in good capture wanders more slowly
CREEPING_CM_S = 0.5  # a slower drift is not seen, however far it goes
CREEPING_SMOOTHING_S = 0.25  # long enough for wandering to cancel out
CREEP_LIMITS = 1.8  # a slow creep shows only once it is this many times the limit
EASING_SHARE = 0.4  # of either speed: a finding reaches out for as long as the foot goes on this fast
EASING_S = 0.1  # and at most this far
PAUSE_S = 0.15  # a shorter pause does not end a slide
SHORTEST_S = 0.07  # quicker than this is a jolt of the landing, or a pop
HAND_LIMITS = 1.6  # times the limit; a skeleton shows a palm less well than a sole
STRIDE_CM = 15.0  # feet that move together by less are no part of a stride
TOGETHER_SHARE = 0.35  # of their way: how much such feet may differ, and how far the body may go along
LEAP_CM = 25.0  # of the center's height; a gallop rises less, and a cartoon's run does it on every step
CYCLE_CM = 4.9  # a slide against an inferred ground speed is as likely as not from this size on
AIR_CM = 4.0  # a viewer sees a higher foot as off the ground, even if the body has no other support
HEADINGS = 16  # directions in which a path's width is measured; the error is under 0.5 %


def detect(subject: Subject, limit: float, causes: list[Hit]) -> Iterator[Hit]:
    need_legs(subject)
    need_samples(subject, 3)
    if parts := subject.cached(strip_joins.at_own_paces):
        yield from (strips.in_strip(hit, span) for span, part in parts for hit in detect(part, limit, []))
        yield from strips.out_of_step(subject)
        return
    motion, jolts = subject.motion, [hit for hit in causes if hit.is_sudden and hit.max_effect_cm > limit]
    hits: list[Hit] = []
    for contact in subject.contacts:
        if contact.part not in ("foot", "hand") or not contact.is_on_ground:
            continue
        slip = _judged_slip(subject, contact)
        for jolt in jolts:
            around = spans.widened(jolt.span, motion.samples(JOLT_S))
            if spans.shared(around, contact.span) and reaches(subject, jolt, [contact.bone]):
                slip[spans.clipped(spans.shifted(around, -contact.span.start), len(slip))] = 0
        hits += _hits(subject, contact, slip, limit)
    if subject.footing == "in_place":
        kept = (hit for hit in hits if not _may_be_carried_along(subject, hit))
        hits = [replace(hit, is_mild=hit.is_mild or subject.answer is None) for hit in kept]
    elif subject.answer is None and subject.profile.is_keyframed and not subject.terrain.meshes:
        # Steps that all slide by one share of the body's travel are a walk on the floor, though no foot holds still.
        is_open = subject.is_footing_open and stride_error(subject) is None
        doubtful = [hit for hit in hits if is_open or _may_be_carried_along(subject, hit)]
        hits = [hit for hit in hits if hit not in doubtful]
        if any(hit.value > STRIDE_CM or subject.ground.velocity.any() for hit in doubtful):
            yield _question(doubtful)
            hits = [replace(hit, is_mild=True) for hit in hits]  # their sizes depend on the answer
        else:
            hits += (replace(hit, is_mild=True) for hit in doubtful)
    yield from hits
    yield from strips.glides(subject, hits)
    yield from travel.causes(subject, hits, limit)
    yield from travel.against_declared(subject, limit)


def _hits(subject: Subject, contact: Contact, slip: Floats, limit: float) -> Iterator[Hit]:
    motion, is_foot = subject.motion, contact.part == "foot"
    if length(slip).sum() < limit * motion.rate:
        return
    limb = subject.body.legs[contact.limb].limb if is_foot else subject.body.arms[contact.limb]
    slides = list(_slides(motion, slip, MOVING_CM_S, SMOOTHING_S, limit if is_foot else HAND_LIMITS * limit))
    if is_foot and not slides:
        slides = list(_slides(motion, slip, CREEPING_CM_S, CREEPING_SMOOTHING_S, CREEP_LIMITS * limit))
    for run, distance in slides:
        span = spans.shifted(run, contact.span.start)
        worst = span.start + int(np.argmax(length(slip[run])))
        message = f"Slides {distance:.1f} cm while {'planted' if is_foot else 'it bears the body'}"
        if any(spans.shared(skid, span) for skid in contact.skids):
            message = f"Skids {distance:.1f} cm while planted, as the flat foot swivels"
        bones = limb.chain[limb.upper : limb.chain.index(contact.bone) + 1]
        # The ground speed of a keyed cycle is only inferred, and a game may blend it with others.
        is_mild = subject.profile.is_keyframed and bool(subject.ground.velocity.any())
        sure = min(contact.confidence, distance / (2 * CYCLE_CM * CHECK.figure_scale(subject)) if is_mild else 1)
        yield Hit(contact.bone, span, worst, distance, message, bones, is_mild=is_mild, confidence=sure)


def _question(slides: list[Hit]) -> Hit:
    """Returns one finding for all the slides that a game could undo by moving the body."""
    worst = max(slides, key=lambda hit: hit.value)
    hit = replace(
        worst,
        bone=None,
        span=spans.hull(hit.span for hit in slides),
        bones=tuple(dict.fromkeys(bone for hit in slides for bone in hit.bones)),
        message=f"The planted feet slide {worst.value:.1f} cm from under the body",
        confidence=max(hit.confidence for hit in slides),
    )
    return asking(hit, ("in_place",), is_open=True)


def _may_be_carried_along(subject: Subject, slide: Hit) -> bool:
    """Returns whether a game could move the body so that the foot holds, as in a start, a turn or a landing.

    Only a steady gait shows how fast the ground goes by. Otherwise, a slide is sure where the planted feet disagree.
    """
    motion, span, is_gait = subject.motion, slide.span, subject.ground.velocity.any()
    if (is_gait and _is_leap(motion)) or (subject.footing == "in_place" and subject.body.legs[0].limb.is_straight):
        return True
    is_planted = subject.feet_bearing[span]
    if np.median(is_planted.sum(axis=1)) < (2 if is_gait else 1):
        return False
    slips = subject.ground.slips[span] * is_planted[..., None]
    shared = slips.sum(axis=1, keepdims=True) / np.maximum(is_planted.sum(axis=1), 1)[:, None, None]
    apart = length(((slips - shared) * is_planted[..., None]).sum(axis=0)).max() / motion.rate
    hips = flat(motion.positions[span, subject.body.tree.members[0]])
    return bool(max(apart, length(hips[-1] - hips[0])) < TOGETHER_SHARE * slide.value)


def _is_leap(motion: Motion) -> bool:
    """Returns whether the body goes far up or down just once, as in a jump or a roll, which has no steady speed."""
    heights = motion.center[:, 2]
    is_high = heights > heights.max() - np.ptp(heights) / 3
    return bool(np.ptp(heights) > LEAP_CM and np.count_nonzero(np.diff(is_high)) <= 2)


def _judged_slip(subject: Subject, contact: Contact) -> Floats:
    """Returns the slip where the part has to hold still. Stepped blocking does not slide, nor does a floating foot."""
    is_exempt, slip = subject.blocking[contact.span], contact.loaded_slip
    if contact.part == "foot":
        heights = subject.soles[contact.limb].heights[contact.span].min(axis=1)
        is_exempt = is_exempt | (heights - subject.ground.highest[contact.span, contact.limb] > AIR_CM)
    return np.where(is_exempt[:, None], 0, slip)


def slide_of(subject: Subject, contact: Contact) -> float:
    """Returns how far the part slides in one contact, in cm."""
    return _distance(subject.motion, _judged_slip(subject, contact))


def measure(subject: Subject, hit: Hit) -> float:
    if hit.kind == "stride" and (found := subject.cached(route.find)):
        return found.pace_slide  # the skids in its turns are findings of their own
    if subject.cached(strip_joins.at_own_paces) and (join := strips.join_at(subject, hit)):
        return strip_joins.out_of_step_cm(subject, join)
    distances = [0.0]
    for contact in subject.contacts:
        if contact.part in ("foot", "hand") and spans.shared(contact.span, hit.span):
            limb = subject.body.legs[contact.limb].limb if contact.part == "foot" else subject.body.arms[contact.limb]
            if not set(hit.bones).isdisjoint(limb.bones):
                within = spans.clipped(spans.shifted(hit.span, -contact.span.start), spans.size(contact.span))
                distances.append(_distance(subject.motion, _judged_slip(subject, contact)[within]))
    return max(distances)


def _distance(motion: Motion, slip: Floats) -> float:
    return _width(np.cumsum(np.concatenate([np.zeros((1, 2)), slip[:, :2]]), axis=0) / motion.rate)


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
    """Returns the run widened by the slow start and end of its slide."""
    onward = slip @ unit(slip[run].sum(axis=0)) > speed
    sides = onward[: run.start][::-1], onward[run.stop :]
    before, after = (int(np.logical_and.accumulate(side[:most]).sum()) for side in sides)
    return slice(run.start - before, run.stop + after)


def _width(path: Floats) -> float:
    """The greatest distance between two points of a (samples, 2) path."""
    angles = np.arange(HEADINGS) * np.pi / HEADINGS
    return float(np.ptp(path @ np.stack([np.cos(angles), np.sin(angles)]), axis=0).max())


CHECK = Check(
    id="foot_slide",
    label="Foot Slide",
    group="Contact",
    traits=("footing",),
    color=(1.0, 0.5, 0.1),
    finds="A foot that moves over the ground while it is planted",
    method=(
        "Follows the slowest point of the part of the sole that touches, so a roll or a pivot on heel or ball measures "
        "zero. A flat, loaded foot that swivels while neither heel nor ball holds still skids, and is measured at the "
        "one that goes further. "
        "Landing, lift-off and a dancer's scoot are left out. The value is the greatest distance across that point's "
        "path. An in-place cycle is measured against the ground speed that its feet imply. A hand that bears the body "
        "is judged alike, at 1.6 times the limit; the feet of a body that sits, lies or kneels are not. A declared "
        "`speed` or `root_motion` that the clip does not have is one finding, with the slide that each footfall would "
        "get. A root that never travels, or travels too far or too little for the stride, is one finding that leads "
        "the slides it causes. In a hand-made start, turn or jump, the slides that a game could undo by moving the "
        "body are one finding, which asks whether the clip plays in place. A keyed gait that shows no steady speed "
        "plays in place without asking."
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
