"""How far a clip is from the contacts that it is expected to have."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..body.limbs import Limb
from ..data.expected import Expected
from ..math import quaternion, signals, spans
from ..math.arrays import UP, Floats, dot, flat, length, unit
from ..subject import Subject
from . import anchors, hands, touches

# A loss counts from this many times the check's limit on, which is that of a planted foot's wander.
HEIGHT_TIMES = 2.0  # a sole's height is known less well than its place
HAND_TIMES = 2.5  # so is a palm's place, the more so on another skeleton
BODY_TIMES = 4.0  # and capsules are rougher still
CLEARLY_TIMES = 2.0  # of the reference's own wander; a foot that shuffles there has no stillness to lose


@dataclass(frozen=True, eq=False)
class Loss:
    expected: Expected
    limb: Limb
    bone: int  # the joint or hand that is measured
    span: slice
    sizes: Floats  # (n,) cm
    value: float  # cm
    times: float  # of the limit, from which it counts
    message: str
    shifts: Floats  # (n, 3) that bring the joint or the palm back
    turns: Floats | None = None  # (n, 3) rotation vectors that bring a planted foot or hand back


def find(subject: Subject, within: slice | None = None) -> Iterator[Loss]:
    """The expected contacts of the clip, or those that reach into a span, however well they hold."""
    if not subject.clip.expected:
        return
    every, feet = subject.cached(_on_samples), {leg.limb for leg in subject.body.legs}
    # Another floor or a thicker sole raises all footfalls alike.
    rises = [
        subject.motion.positions[span.start, bone, 2] - places[0, 2]
        for _, limb, bone, span, places in every
        if limb in feet
    ]
    level = float(min(np.sort(rises)[(len(rises) - 1) // 2 : len(rises) // 2 + 1], key=abs)) if rises else 0.0
    for each, limb, bone, span, places in every:
        if within and not spans.shared(span, within):
            continue
        if each.kind == "planted":
            yield _of_plant(subject, each, limb, bone, span, places, level if each.is_level and limb in feet else None)
        elif loss := _of_touch(subject, each, limb, span, places):
            yield loss


def _on_samples(subject: Subject) -> list[tuple[Expected, Limb, int, slice, Floats]]:
    """Each expected contact with its limb, its bone, its span and its places on those samples."""
    clip, found = subject.clip, []
    for each in (each for each in subject.clip.expected or () if each.bone in clip.skeleton.names):
        span, bone = _span(subject, each), clip.skeleton.names.index(each.bone)
        if spans.size(span) and (limb := next((own for own in subject.body.limbs if bone in own.bones), None)):
            places = signals.interpolated(clip.frames[span], np.array(each.frames), np.array(each.places))
            found.append((each, limb, bone, span, places))
    return found


def _span(subject: Subject, expected: Expected) -> slice:
    """A clap between two samples takes the nearer one."""
    half = subject.clip.fps / subject.clip.sample_rate / 2 if len(expected.frames) == 1 else 0
    span = subject.clip.span(expected.frames[0] - half, expected.frames[-1] + half)
    return slice(span.start, min(span.stop, span.start + 1)) if half else span


def _of_plant(
    subject: Subject, expected: Expected, limb: Limb, bone: int, span: slice, places: Floats, level: float | None
) -> Loss:
    motion = subject.motion
    own, times = motion.positions[span, bone], np.arange(spans.size(span)) / motion.rate
    ground = np.outer(times, subject.ground.velocity)
    # In place, longer legs rightly run on a quicker ground.
    if ground.any() and len(own) > 1:
        rates = [np.polyfit(times, flat(each), 1)[0] for each in (places, own)]
        is_faster = length(rates[1] - subject.ground.velocity) < length(rates[1] - rates[0])
        ground = ground if is_faster else np.outer(times, rates[0])
        places = places - np.outer(times, rates[0]) + ground
    apart = places - own
    shifts, rise = apart - apart.mean(axis=0), 0.0 if level is None else -float(np.median(apart[:, 2])) - level
    was, now = (_wander(each - ground) for each in (places, own))
    wander = now - was if now > CLEARLY_TIMES * was else 0.0

    rotations = signals.interpolated(subject.clip.frames[span], np.array(expected.frames), np.array(expected.rotations))
    turns = quaternion.multiply(unit(rotations), quaternion.inverse(motion.rotations[span, limb.end_bone]))
    turns = quaternion.to_rotation_vector(quaternion.multiply(turns, quaternion.inverse(quaternion.usual(turns))))
    if abs(rise) / HEIGHT_TIMES > wander:
        words = f"Stands {abs(rise):.1f} cm {'higher' if rise > 0 else 'lower'} than in the reference"
        shifts = shifts - rise * UP
        return Loss(expected, limb, bone, span, length(shifts), abs(rise), HEIGHT_TIMES, words, shifts, turns)
    words = f"Wanders {now:.1f} cm where the reference holds it within {was:.1f} cm"
    return Loss(expected, limb, bone, span, length(shifts), wander, 1.0, words, shifts, turns)


def _wander(points: Floats) -> float:
    """About the greatest distance between any two of the points."""
    far = points[np.argmax(length(points - points.mean(axis=0)))]
    return float(length(points - far).max())


def _of_touch(subject: Subject, expected: Expected, arm: Limb, span: slice, places: Floats) -> Loss | None:
    """None if the clip lacks what is touched."""
    hand, times = arm.end_bone, HAND_TIMES
    if expected.kind == "body":
        anchor = next((each for each in subject.cached(touches.parts_of_body) if each.name == expected.other), None)
    else:
        anchor = anchors.named(subject, hand, expected.other, expected.other_bone)
    if not anchor:
        return None
    origin, frame = anchor.placed(anchors.world_of(subject.motion, span), span)
    own, verb = hands.palms(subject, hand)[span] - origin, "Misses"
    if expected.kind == "body":
        gaps, normals = (each[span] for each in touches.gaps_to_body(subject, hand, anchor.capsules))
        sizes, times = np.maximum(gaps - np.maximum(places[:, 0], 0), 0), BODY_TIMES
        shifts = -normals * sizes[:, None]
    elif expected.kind == "held":
        shifts = quaternion.rotate(frame, places) - own
        sizes = length(shifts)
    else:
        # Hands that meet a little further along each other still meet.
        line = _closing_line(subject, hand, anchor.carrier, span, places)
        parted, crossed = length(own) - length(places), dot(places - own, line)
        shifts, sizes = places - own, np.maximum(np.maximum(parted, crossed), 0)
        verb = "Passes" if crossed.max() > parted.max() else verb
    value = float(subject.motion.smooth(sizes).max())
    words = f"{verb} {anchor.label} by {value:.1f} cm, against its place in the reference"
    return Loss(expected, arm, hand, span, sizes, value, times, words, shifts)


def _closing_line(subject: Subject, hand: int, other: int | None, span: slice, places: Floats) -> Floats:
    """(n, 3) the side of the other palm on which this one belongs. For palms in one place, that is its arm's side."""
    roots = {arm.end_bone: subject.motion.positions[span, arm.root] for arm in subject.body.arms}
    return unit(places + (unit(roots[hand] - roots[other]) if other in roots else 0))
