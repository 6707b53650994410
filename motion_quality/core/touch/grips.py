"""Finds when a hand holds something, and how far it strays from the place that it took.

A grip starts where a palm settles on something, and lasts while it follows that. A brief stray belongs to the grip if
the hand comes back, or goes on following from nearby. Anything else is letting go.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..math import quaternion, signals, spans
from ..math.arrays import TINY, Floats, Mask, dot, length
from ..subject import Subject, cached
from . import anchors, hands
from .anchors import Anchor

SMOOTHING_S = 0.03  # Gaussian sigma; it takes a capture's noise out of the palm's place
SETTLED_S = 0.4  # a hand that stays for less only passes, taps or claps
FIRM_CM = 1.5  # in that time, a hand that holds on moves less against what it holds
FOLLOWING_SHARE = 0.35  # or less than this share of the way that the thing moves against the chest
LYING_CM = 0.1  # a prop that moves less in that time lies on something
IN_PLACE_CM = 2.0  # a palm this near to the place that it took is still there
ON_PROP_CM = 5.0  # from the palm's middle to the surface of what it holds
ON_HAND_CM = 11.0  # between the middles of two palms that hold each other, be it by the fingers
WIDEST_CM = 70.0  # between two hands that carry something which is not in the file
CARRIED_CM = 15.0  # a thing that goes this far with the hand is held, and not only touched
MOST_STRAY_CM = 20.0  # a hand that goes further has let go
LONGEST_STRAY_S = 1.5  # and so has one that is away for longer without following
LEAST_HELD_SHARE = 0.3  # of a grip, in place; a hand that is there less works on the thing, as on a guitar
BLAME_S = 0.06  # Gaussian sigma of the quick changes of pace that tell which of two hands strays


@dataclass(frozen=True, eq=False)
class Grip:
    hand: int
    anchor: Anchor
    span: slice
    place: Floats  # (3,) of the palm, in the anchor's frame
    is_marked: bool = False  # by the user


@cached
def find(subject: Subject) -> list[Grip]:
    """The grips in order of time, as the motion shows them and as the user has corrected them."""
    found: list[Grip] = []
    for hand in (arm.end_bone for arm in hands.arms_of(subject)):
        for anchor in anchors.of_hand(subject, hand):
            found += _with_marks(subject, hand, anchor, list(_Search(subject, hand, anchor).grips()))

    def rank(grip: Grip) -> tuple[bool, bool, bool, float]:
        is_bare = grip.anchor.kind == "hand"
        # Two bare hands each find a grip on the other, of which the one that strays is kept.
        return not grip.is_marked, is_bare, grip.anchor.kind != "prop", -is_bare * round(own_share(subject, grip), 1)

    kept, count, least = list[Grip](), len(subject.motion), subject.motion.samples(SETTLED_S)
    for grip in sorted(found, key=rank):
        is_bare = grip.anchor.kind == "hand"
        own = (grip.hand, grip.anchor.carrier) if is_bare else (grip.hand,)
        is_busy = spans.to_mask((each.span for each in kept if each.hand in own), count)
        if grip.is_marked or not is_busy[grip.span].any():
            kept.append(grip)
        elif not is_bare:  # hands that hold a prop only seem to hold each other
            free = spans.long_runs(spans.to_mask([grip.span], count) & ~is_busy, least)
            kept += [replace(grip, span=run) for run in free]
    return sorted(kept, key=lambda grip: (grip.span.start, grip.hand))


def misses(subject: Subject, grip: Grip) -> Floats:
    """(n, 3) the way from the palm to its place in the world, over the grip's samples."""
    world = anchors.world_of(subject.motion, grip.span)
    origin, frame = grip.anchor.placed(world, grip.span)
    return origin + quaternion.rotate(frame, grip.place) - anchors.palm_in(subject, grip.hand, world)


def slips(subject: Subject, grip: Grip) -> Floats:
    """(n,) cm that the hand is off its place. A bare hand that only turns in or beside another has not slipped."""
    motion, away = subject.motion, misses(subject, grip)
    sizes = length(motion.smooth(away, SMOOTHING_S))
    if grip.anchor.kind == "prop" or not (is_in_place := sizes < IN_PLACE_CM).any():
        return sizes
    world = anchors.world_of(motion, grip.span)
    between = grip.anchor.placed(world, grip.span)[0] - anchors.palm_in(subject, grip.hand, world)
    seen = motion.smooth(quaternion.unrotate(motion.rotations[grip.span, grip.hand], between), SMOOTHING_S)
    return np.minimum(sizes, length(seen - np.median(seen[is_in_place], axis=0)))


def own_share(subject: Subject, grip: Grip) -> float:
    """About 1 if the slips come of this hand's own motion, and about 0 if they come of what it holds."""
    motion, away = subject.motion, misses(subject, grip)
    if length(away).max() < IN_PLACE_CM:
        return 0.5
    # A high difference keeps the start and the end of a slip, and little of the swing that both hands share.
    palm, slip = (
        signals.difference(motion.smooth(each, BLAME_S), 4, motion.samples(BLAME_S))
        for each in (hands.palms(subject, grip.hand)[grip.span], -away)
    )
    return float(dot(palm, slip).sum() / max(dot(slip, slip).sum(), TINY))


def unknown_marks(subject: Subject) -> list[str]:
    """The names of the things that marked grips hold, and that are not there."""
    names = subject.clip.skeleton.names
    own = {names[arm.end_bone]: arm.end_bone for arm in hands.arms_of(subject)}
    held = (mark for mark in subject.clip.marks if mark.kind == "held" and mark.bone in own)
    lost = (mark for mark in held if not anchors.named(subject, own[mark.bone or ""], mark.other, mark.other_bone))
    return sorted({mark.other or "" for mark in lost})


def _with_marks(subject: Subject, hand: int, anchor: Anchor, found: list[Grip]) -> list[Grip]:
    clip, count = subject.clip, len(subject.motion)
    own = clip.skeleton.names[hand], anchor.name, anchor.name_of_bone
    is_held, is_marked, is_edited = spans.to_mask((each.span for each in found), count), np.zeros(count, bool), False
    for mark in (each for each in clip.marks if each.kind in ("held", "released")):
        is_own = (mark.bone, mark.other, mark.other_bone) == own
        # Either of two hands that lets go of anything does not hold the other instead.
        if is_own or (anchor.kind == "hand" and mark.kind == "released" and mark.bone in own[:2]):
            span, is_edited = clip.span(mark.frame_start, mark.frame_end), True
            is_held[span] = is_marked[span] = mark.kind == "held"
    if not is_edited:
        return found
    grips = []
    for run in spans.runs(is_held & spans.to_mask([anchor.span], count)):
        seen = anchors.seen_from(subject, hand, anchor, run)
        # Hands that were captured apart belong where they come nearest. On anything else, the first frame counts.
        taken = seen[np.argmin(length(seen)) if anchor.kind == "partner" else 0]
        place = next((each.place for each in found if spans.shared(each.span, run)), taken)
        grips.append(Grip(hand, anchor, run, place, bool(is_marked[run].any())))
    return grips


@cached
def _on_chest(subject: Subject, hand: int) -> Floats:
    """(N, 3) the palm in the frame of the bone that the arms hang from."""
    motion, body = subject.motion, subject.body
    chest = body.tree.fork(body.arms[0].root, body.arms[-1].root)
    chest = chest if chest in body.spine else body.spine[0]
    away = hands.palms(subject, hand) - motion.positions[:, chest]
    return motion.smooth(quaternion.unrotate(motion.rotations[:, chest], away), SMOOTHING_S)


@cached
def _allowed_wobble(subject: Subject, hand: int) -> Floats:
    """(N,) the cm that the palm may move against a thing that it holds, in the time that it takes to settle."""
    ranges = signals.moving_range(_on_chest(subject, hand), subject.motion.samples(SETTLED_S / 2))
    return np.maximum(FIRM_CM, FOLLOWING_SHARE * ranges)


class _Search:
    """The grips of one hand on one thing."""

    def __init__(self, subject: Subject, hand: int, anchor: Anchor) -> None:
        self._subject, self._hand, self._anchor = subject, hand, anchor
        self._reach = subject.motion.samples(SETTLED_S / 2)
        self._seen = subject.motion.smooth(anchors.seen_from(subject, hand, anchor, slice(None)), SMOOTHING_S)
        self._is_bare = anchor.kind == "hand"

    def grips(self) -> Iterator[Grip]:
        subject, anchor = self._subject, self._anchor
        is_worn = anchor.carrier in subject.body.main_bones and anchors.carrying_hand(subject, anchor) is None
        if is_worn or len(self._seen) <= 2 * self._reach or not self._may_touch.any():
            return
        free = 0
        for run in spans.runs(self._is_calm & self._may_touch):
            start = max(run.start, free)
            while start < run.stop and (grip := self._from(slice(start, run.stop))):
                if self._is_held(grip):
                    yield replace(grip, span=self._padded(grip, free))
                start = free = grip.span.stop + 2 * self._reach

    @cached_property
    def _may_touch(self) -> Mask:
        anchor, is_near, size = self._anchor, np.zeros(len(self._seen), bool), hands.size_of(self._subject)
        if anchor.kind != "prop":
            is_near[anchor.span] = length(self._seen[anchor.span]) < (WIDEST_CM if self._is_bare else ON_HAND_CM * size)
        elif anchor.item and anchor.item.shape:
            # A mesh is asked point by point, so only for a few of the samples on which the hand is calm.
            scale, rows = self._subject.body.scale, np.flatnonzero(self._is_calm)
            asked, frames = rows[:: self._reach], self._subject.clip.frames
            if len(asked):
                reach = ON_PROP_CM * size / scale
                depths = anchor.item.shape.depths(frames[asked], self._seen[asked, None] / scale, reach)[:, 0]
                # An open mesh has no inside, so a point that seems to lie deep in it is far from it.
                is_near[rows] = np.repeat((depths > -reach) & (depths < 2 * reach), self._reach)[: len(rows)]
        return is_near

    @cached_property
    def _wobble(self) -> Floats:
        return signals.moving_range(self._seen, self._reach)

    @cached_property
    def _is_calm(self) -> Mask:
        """(N,) where the hand stays on the thing, or follows it."""
        allowed = _allowed_wobble(self._subject, self._hand)
        return (self._wobble < allowed) & spans.to_mask([self._anchor.span], len(allowed))

    def _from(self, seed: slice) -> Grip | None:
        """The grip that starts within a run of calm samples."""
        seen, is_firm = self._seen, self._wobble[seed] < FIRM_CM
        # Only a mesh proves that a hand which never comes to rest is on something.
        if not is_firm.any() and (self._anchor.kind != "prop" or spans.size(seed) < 2 * self._reach):
            return None
        first = seed.start + int(np.argmax(is_firm))
        settled = slice(first, min(first + self._reach, seed.stop)) if is_firm.any() else seed
        middle = np.median(seen[settled], axis=0)
        place = seen[settled][np.argmin(length(seen[settled] - middle))]
        start = seed.start + int(np.argmax(length(seen[seed] - place) < IN_PLACE_CM))
        return Grip(self._hand, self._anchor, slice(start, self._end(start, place)), place)

    def _end(self, start: int, place: Floats) -> int:
        """One past the last sample of the grip."""
        longest, stop = self._subject.motion.samples(LONGEST_STRAY_S), start + 1
        away = length(self._seen[start : self._anchor.span.stop] - place)
        away = away[: spans.leading(away < MOST_STRAY_CM)]
        is_calm, reached, has_moved = self._is_calm[start : start + len(away)], start, False
        for run in spans.runs(is_calm):
            rows = spans.shifted(run, start)
            if rows.start > reached and (
                rows.start - reached > longest + 2 * self._reach or self._rests(reached, rows)
            ):
                break
            back = np.flatnonzero(away[run] < IN_PLACE_CM)
            if len(back) and has_moved and rows.start + back[0] - stop > longest:
                break
            if len(back):
                stop, has_moved = rows.start + int(back[-1]) + 1, False
            else:
                has_moved |= self._is_regrip(rows)
            astray, is_leaving = slice(max(stop, rows.start), rows.stop), rows.stop == start + len(away)
            if not has_moved and self._follows(astray) and not (is_leaving and rows.stop < self._anchor.span.stop):
                stop = rows.stop
            reached = rows.stop
        return stop

    def _is_regrip(self, rows: slice) -> bool:
        """Whether the hand holds firmly at another place on a prop. That is a new grip, unless it soon comes back."""
        return self._anchor.kind == "prop" and bool((self._may_touch & (self._wobble < FIRM_CM))[rows].mean() > 0.5)

    def _rests(self, since: int, until: slice) -> bool:
        """Whether a loose prop lies still between two calm runs, so that it needs no hand."""
        anchor = self._anchor
        is_loose = anchor.kind == "prop" and anchor.carrier is None
        return is_loose and signals.moving_range(anchor.positions, self._reach)[since : until.start].min() < LYING_CM

    def _follows(self, rows: slice) -> bool:
        """Whether a hand that is off its place goes on moving with the thing."""
        return spans.size(rows) >= 2 * self._reach and self._way(rows) > max(
            CARRIED_CM, _extent(self._seen[rows]) / FOLLOWING_SHARE
        )

    def _way(self, rows: slice | Mask) -> float:
        """How far the hand moves. Two bare hands also travel together when they hold nothing, so that is left out."""
        places = _on_chest if self._is_bare else hands.palms
        return _extent(places(self._subject, self._hand)[rows])

    def _is_held(self, grip: Grip) -> bool:
        is_there = spans.to_mask([grip.span], len(self._seen))
        is_there[grip.span] = length(self._seen[grip.span] - grip.place) < IN_PLACE_CM
        is_on = is_there | (spans.to_mask([grip.span], len(is_there)) & self._is_calm & (not self._is_bare))
        if is_on.sum() < max(LEAST_HELD_SHARE * spans.size(grip.span), self._reach):
            return False
        if self._is_bare:
            return any(self._way(run) > CARRIED_CM for run in spans.runs(is_there & (self._wobble < FIRM_CM)))
        is_loose = self._anchor.kind == "prop" and anchors.carrying_hand(self._subject, self._anchor) is None
        return not is_loose or self._way(is_on) > CARRIED_CM

    def _padded(self, grip: Grip, earliest: int) -> slice:
        """A sample is calm only once the hand has been there for a while, so the grip reaches further."""
        around = spans.clipped(spans.widened(grip.span, self._reach), self._anchor.span.stop)
        first = max(around.start, earliest - self._reach, self._anchor.span.start)
        before, after = (
            spans.leading(length(each - self._seen[end]) < FIRM_CM / 2)
            for each, end in (
                (self._seen[first : grip.span.start][::-1], grip.span.start),
                (self._seen[grip.span.stop : around.stop], grip.span.stop - 1),
            )
        )
        return slice(grip.span.start - before, grip.span.stop + after)


def _extent(points: Floats) -> float:
    return float(length(np.ptp(points, axis=0))) if len(points) else 0.0
