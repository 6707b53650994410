"""The touches that an edit has to keep: grips, claps, and hands that rest on each other or on the body."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..anatomy import capsules
from ..anatomy.capsules import Capsule
from ..body.limbs import Limb
from ..math import signals, spans
from ..math.arrays import Floats, Mask, length, unit
from ..subject import Subject, cached
from . import anchors, grips, hands
from .anchors import Anchor

STEADY_S = 0.08  # Gaussian sigma; a hand that only shakes on its place is steady after it
RESTING_CM = 3.0  # a hand that rests on something moves less against it, in the time that it takes to settle
ON_BODY_CM = 4.0  # from the palm's middle to the skin
HANGING_SHARE = 0.85  # of an arm's length; a hand this far below its shoulder hangs, and is beside a thigh by chance
CLAP_S = 0.1  # on each side of a clap, the hands close and part for this long
CLAP_CM = 5.0  # and by at least this much
SPIKE_SHARE = 0.75  # of that way, no single step of a clap goes further


@dataclass(frozen=True, eq=False)
class Touch:
    hand: int
    anchor: Anchor
    span: slice  # a single sample for a clap
    is_clap: bool = False
    is_grip: bool = False


@cached
def find(subject: Subject) -> list[Touch]:
    found, count = [Touch(e.hand, e.anchor, e.span, is_grip=True) for e in grips.find(subject)], len(subject.motion)
    arms = hands.arms_of(subject)

    def add(hand: int, anchor: Anchor, is_near: Mask) -> None:
        """Each hand has one lasting touch at a time."""
        own = {hand, anchors.carrying_hand(subject, anchor)} - {None}
        busy = (each.span for each in found if own & {each.hand, anchors.carrying_hand(subject, each.anchor)})
        is_near = is_near & ~spans.to_mask(busy, count) & spans.to_mask([anchor.span], count)
        if is_near.any():  # a hand that bears weight belongs to the ground
            is_near &= ~spans.to_mask((each.span for each in subject.leans if each.bone in own), count)
        found.extend(Touch(hand, anchor, run) for run in _rests(subject, hand, anchor, is_near))

    claps = []
    for arm in arms:
        hand = arm.end_bone
        for anchor in anchors.of_hand(subject, hand):
            if anchor.kind == "partner" or (anchor.kind != "prop" and arm == arms[0]):
                ways = hands.palms(subject, hand) - anchor.placed(anchors.world_of(subject.motion), slice(None))[0]
                add(hand, anchor, subject.motion.smooth(length(ways)) < grips.ON_HAND_CM * hands.size_of(subject))
                claps += [Touch(hand, anchor, slice(at, at + 1), True) for at in _claps(subject, anchor, ways)]
    for arm in arms if subject.body.is_humanoid else ():
        is_raised = ~_hangs(subject, arm)
        for anchor in subject.cached(parts_of_body) if is_raised.any() else ():
            gaps, _ = gaps_to_body(subject, arm.end_bone, anchor.capsules)
            add(arm.end_bone, anchor, is_raised & (gaps < ON_BODY_CM * hands.size_of(subject)))
    return [*found, *claps]


def gaps_to_body(subject: Subject, hand: int, parts: tuple[Capsule, ...]) -> tuple[Floats, Floats]:
    """(N,) cm from the palm to the skin of these capsules, and the (N, 3) direction away from it."""
    palm, motion = hands.palms(subject, hand), subject.motion
    ways = np.array([palm - capsules.nearest((palm, palm), capsules.line_of(subject, e, motion))[1] for e in parts])
    gaps = length(ways) - np.array([each.radius for each in parts])[:, None]
    return gaps.min(axis=0), unit(ways[gaps.argmin(axis=0), np.arange(len(palm))])


def parts_of_body(subject: Subject) -> list[Anchor]:
    """What a hand may rest on: the trunk, the head and the thighs."""
    legs = [leg.limb for leg in subject.body.legs]
    every = [e for e in subject.cached(capsules.of_body) if e.limb is None or (e.limb in legs and e.part == 0)]
    return [
        anchors.on_bone(subject, "body", bone, np.zeros(3), tuple(each for each in every if each.bone == bone))
        for bone in dict.fromkeys(each.bone for each in every)
    ]


def _hangs(subject: Subject, arm: Limb) -> Mask:
    heights = subject.motion.positions[..., 2]
    return heights[:, arm.root] - heights[:, arm.end_bone] > HANGING_SHARE * arm.length * subject.body.scale


def _rests(subject: Subject, hand: int, anchor: Anchor, is_near: Mask) -> list[slice]:
    motion = subject.motion
    reach = motion.samples(grips.SETTLED_S / 2)
    if not spans.long_runs(is_near, 2 * reach):
        return []
    seen = motion.smooth(anchors.seen_from(subject, hand, anchor, slice(None)), STEADY_S)
    is_steady = signals.moving_max((signals.moving_range(seen, reach) < RESTING_CM).astype(float), reach) > 0
    return spans.long_runs(is_near & is_steady, 2 * reach)


def _claps(subject: Subject, anchor: Anchor, ways: Floats) -> Iterator[int]:
    """The samples on which two hands are nearest, between closing and parting again on the same side."""
    reach, step, gaps = subject.motion.samples(CLAP_S, 2), subject.motion.samples(CLAP_S / 3), length(ways)
    is_nearest = (gaps <= -signals.moving_max(-gaps, reach)) & (gaps < grips.ON_HAND_CM * hands.size_of(subject))
    for at in (run.start for run in spans.runs(is_nearest & spans.to_mask([anchor.span], len(gaps)))):
        sides = [side[: reach // step + 1] for side in (ways[at::-step], ways[at::step]) if len(side) > reach // step]
        rises = [np.diff(length(side)) for side in sides]
        # A spike that throws one hand at the other comes within one step.
        is_brisk = all(
            e.sum() > CLAP_CM and e.min() > -grips.FIRM_CM and e.max() < SPIKE_SHARE * e.sum() for e in rises
        )
        if sides and is_brisk and (sides[0][-1] - ways[at]) @ (sides[-1][-1] - ways[at]) > 0:
            yield at
