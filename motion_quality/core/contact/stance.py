"""Decodes when each foot touches the ground, and whether it then swings, scoots or is planted.

A slow foot is no condition, since that would hide the worst slides. The nearer a foot is to the level that it rests
on, the faster it may move and still touch, and the foot that has to carry the body may move as fast as it does.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math import signals, spans
from ..math.arrays import Floats, Ints, Mask, length, median, percentile
from ..motion.motion import Motion
from .evidence import CERTAIN, below, confidence, decoded, of_mask
from .model import Contact, State
from .soles import BALL, HEEL, Sole
from .tolerances import CLIMB_CM_S, LEVEL_PERCENTILE, NEAR_CM, STILL_CM_S, TOUCH_CM

# Touching.
NOISE_TIMES = 2.0  # times the usual speed of the slowest foot: how much faster a resting sole may seem in a poor take
MOST_NOISE_CM_S = 30.0  # feet that are never slower than this slide; it is no longer the take's noise
SKID_CM_S = 55.0  # a sole that is right on its level still touches at this much more
LIFT_CM = 0.6  # people unweight a foot to shuffle it, and it rises by more than this
NOISE_S = 0.06  # times the noise's speed: how far a resting sole's height may stray
LOWEST_PERCENTILE = 5  # of the lowest sole's heights; passes over a glitch
CARRIER_TIMES = 1.5  # times the speed of the slowest foot: one that is no faster shares in carrying the body
CARRIED_CM_S = 70.0  # a fault lifts or lowers a standing body more slowly than a jump does
UNLOADED_SHARE = 0.6  # of the body's weight; animators float their jumps, and the center of mass is only estimated
GLIDE_CM = 0.8  # a foot whose heel and ball both stay this near the ground glides; a swing clears it by more
GLIDE_S = 0.2  # for this long
GLIDE_EVIDENCE = 0.3  # enough to count, and little enough to give a low confidence
IMPACT_S = 0.06  # a foot that ends a fall touches this long before it seems to, as the shoe gives and the sole slips
IMPACT_CM = 7.0  # and from this much higher

# Bearing.
SETTLING_S = 0.04  # the foot still settles this long after it touches, and peels off this long before it leaves
ARRIVAL_S = 0.12  # or for up to this long, while it keeps slowing down or speeding up
PLANTED_BAND_CM = 1.3  # higher than this above its footfall's level, the foot is arriving or leaving
FIRM_CM_S = 6.0  # another foot this still can carry the body
FIRM_SHARE = 0.4  # as can one with less than this share of the moving foot's speed
HOP_S = 0.12  # a dancer's foot scoots within this time of the moment at which the body is light
SCOOT_S = 0.3  # and is still again after this long
SCOOT_SHARE = 0.4  # of that move: how long the foot must be unweighted, which a step's double support is not
QUICK_S = 0.13  # at over half of its top speed; a fault drifts, and a performer's shift of the foot is quick
QUICK_TIMES = 16.0  # that speed is this many times the usual one of the footfall, which a rough take's never is
QUICK_CM = 12.0  # the furthest that a performer throws a foot so
KEYED_QUICK_CM = 5.0  # an animator lifts a foot that goes further
DRAG_CM = 4.0  # a foot whose heel goes this high and comes down again is dragged on its toe, with no weight on it
PART_GAP_S = 0.07  # a shorter lift of heel or toe is noise


@dataclass(frozen=True, eq=False)
class Feet:
    """What is measured of the feet, against a ground that moves at one velocity."""

    motion: Motion
    soles: list[Sole]
    slips: Floats  # (N, feet, 3) each sole's slowest velocity over the ground
    load: Floats  # (N,) the force on the body's supports, as a share of its weight
    is_relieved: Mask  # (N,) where a hand, a knee or the trunk may bear the body instead
    marks: Ints  # (N, feet) 1 where the artist planted a foot, -1 where they lifted it, and else 0
    is_keyed: bool

    @cached_property
    def heights(self) -> Floats:
        """(N, feet) the height of each sole's lowest point above the terrain."""
        return np.stack([sole.height for sole in self.soles], axis=1)

    @cached_property
    def speeds(self) -> Floats:
        return length(self.slips)

    @cached_property
    def climbs(self) -> Floats:
        """(N, feet) each sole's vertical speed. A footfall of two samples shows only in the step between them."""
        steps = np.pad(np.abs(np.diff(self.heights, axis=0)), ((1, 1), (0, 0)), constant_values=np.inf)
        climbs = np.abs(np.stack([sole.climb for sole in self.soles], axis=1))
        return np.minimum(climbs, np.minimum(steps[1:], steps[:-1]) * self.motion.rate)

    @cached_property
    def whole_speeds(self) -> Floats:
        """(N, feet) each sole's speed in any direction."""
        return np.hypot(self.speeds, self.climbs)

    @cached_property
    def must_carry(self) -> Mask:
        """(N,) where the body neither falls nor has any other support."""
        return (self.load > UNLOADED_SHARE) & ~self.is_relieved

    @cached_property
    def noise(self) -> float:
        """The usual speed of the slowest foot, in cm/s."""
        slowest = self.speeds.min(axis=1)[self.must_carry]
        return self.motion.overall(
            "noise of the feet", lambda: min(float(np.median(slowest)), MOST_NOISE_CM_S) if len(slowest) else 0.0
        )

    @property
    def still_speed(self) -> float:
        return STILL_CM_S + NOISE_TIMES * self.noise

    @property
    def height_noise(self) -> float:
        return NOISE_S * self.noise


def touch_evidence(feet: Feet, lifts: Floats, flat_lifts: Floats | None = None) -> Floats:
    """Returns (N, feet) evidence, from how far each sole is above the level that it would rest on.

    `flat_lifts` is the same for the higher of heel and ball. It is None while the ground is unknown, and then a foot
    that holds still touches at any height, unless it is at the top of a jump.
    """
    lifts, near = np.maximum(lifts, 0), NEAR_CM + feet.height_noise
    carrier = feet.whole_speeds.argmin(axis=1)[:, None]
    share = CARRIER_TIMES * np.exp(-((2 * lifts / near) ** 2)) * feet.must_carry[:, None]
    carried, lifted = (share * np.take_along_axis(each, carrier, axis=1) for each in (feet.speeds, feet.climbs))
    fastest = feet.still_speed + SKID_CM_S * np.exp(-lifts / (LIFT_CM + feet.height_noise)) + carried
    steepest = np.minimum(CLIMB_CM_S + feet.noise + lifted, CARRIED_CM_S)
    evidence = np.minimum(below(feet.speeds, fastest), below(feet.climbs, steepest))
    if flat_lifts is None:
        low = feet.motion.overall("low level", lambda: np.percentile(feet.heights.min(axis=1), LOWEST_PERCENTILE))
        is_low = below(feet.heights - low, near)
        return np.minimum(evidence, np.maximum(is_low, below(UNLOADED_SHARE, feet.load)[:, None]))
    evidence = np.minimum(evidence, below(lifts, near))
    for own, is_flat in zip(evidence.T, (flat_lifts < GLIDE_CM).T, strict=True):
        for glide in spans.long_runs(is_flat, feet.motion.samples(GLIDE_S, 3)):
            own[glide] = np.maximum(own[glide], GLIDE_EVIDENCE)
    return evidence


def touching(feet: Feet, evidence: Floats) -> Mask:
    """Returns the likeliest (N, feet) states. The artist's marks hold, whatever the evidence."""
    rate = feet.motion.rate
    evidence = np.where(feet.marks == 0, evidence, feet.marks * CERTAIN)
    down = np.stack([decoded(own, rate) for own in evidence.T], axis=1)
    # A body that stops falling has touched something, which is the foot that comes to rest next.
    is_unexplained = ~down.any(axis=1) & ~feet.is_relieved & (np.diff(feet.load, prepend=np.inf) > 0)
    for own, heights, speeds in zip(down.T, feet.heights.T, feet.speeds.T, strict=True):
        for run in spans.runs(own):
            skidding = spans.leading(speeds[run] > feet.still_speed + SKID_CM_S)
            before = slice(max(run.start - max(round(IMPACT_S * rate) - skidding, 0), 0), run.start)
            is_impact = is_unexplained[before] & (heights[before] < heights[run.start] + IMPACT_CM)
            own[run.start - spans.leading(is_impact[::-1]) : run.start] = True
    return np.where(feet.marks == 0, down, feet.marks > 0)


def settled(feet: Feet, foot: int, span: slice, is_cut: bool = True) -> slice:
    """Returns the span without its landing and lift-off. With `is_cut`, a foot may be planted at an end of the clip."""
    motion, speeds = feet.motion, feet.whole_speeds[span, foot]
    least, most = motion.samples(SETTLING_S), motion.samples(ARRIVAL_S)
    fast = max(FIRM_CM_S + NOISE_TIMES * feet.noise, 2 * float(median(speeds)))

    def trimmed(own: Floats, is_at_end: bool) -> int:
        skidding = spans.leading(own[:most] > fast)
        return 0 if is_at_end and is_cut and not skidding else skidding + least

    start = span.start + trimmed(speeds, span.start == 0)
    return slice(start, max(span.stop - trimmed(speeds[::-1], span.stop == len(motion)), start))


def footfalls(
    feet: Feet, evidence: Floats, down: Mask, carried: Floats, is_leaning: Mask, is_cut: bool
) -> list[Contact]:
    """Returns the contacts of the feet.

    `carried` (N,) is the rise or fall that the planted feet share, which lifts none of them. `is_leaning` (N, feet) is
    where the body sits, lies or kneels, and so may drag that foot.
    """
    motion, planted_speeds = feet.motion, np.where(down, feet.speeds, np.inf)
    is_light = below(-signals.moving_max(-feet.load, motion.samples(HOP_S)), UNLOADED_SHARE)
    contacts = []
    for foot, sole in enumerate(feet.soles):
        others = np.delete(planted_speeds, foot, axis=1).min(axis=1, initial=np.inf)
        is_relieved = below(others, np.maximum(FIRM_SHARE * feet.speeds[:, foot], FIRM_CM_S))
        heights, marks = sole.heights - carried[:, None], feet.marks[:, foot]
        for span in spans.runs(down[:, foot]):
            # A foot that is plainly lifted leaves the body to the other one, even if that slides.
            is_handed_over = of_mask(_is_lifted(feet, heights[span]) & np.isfinite(others[span]))
            relieved = np.maximum(is_relieved[span], is_handed_over)
            own = _bearing_evidence(feet, heights[span], feet.slips[span, foot], relieved, is_light[span])
            core = spans.to_mask([spans.shifted(settled(feet, foot, span, is_cut), -span.start)], spans.size(span))
            bearing = decoded(own, motion.rate) & core & ~is_leaning[span, foot] | (marks[span] > 0)
            sure = confidence(np.where(marks[span] > 0, np.inf, evidence[span, foot])[bearing | core | ~core.any()])
            heel, toe = _heel_and_toe(motion, span, heights[span])
            states = np.select([bearing, _between(bearing)], [State.PLANTED, State.SCOOT], State.SWING)
            contacts.append(Contact("foot", foot, sole.leg.foot, span, states, feet.slips[span, foot], sure, heel, toe))
    return contacts


def _is_lifted(feet: Feet, heights: Floats) -> Mask:
    """Returns where all of the sole is off its footfall's level, in a rise that is more than a wobble."""
    lowest = heights.min(axis=1)
    rises = lowest - median(lowest) - feet.height_noise
    return spans.around(rises > LIFT_CM, rises > PLANTED_BAND_CM)


def _bearing_evidence(feet: Feet, heights: Floats, slips: Floats, is_relieved: Floats, is_light: Floats) -> Floats:
    """A foot has to hold still unless it is lifted a little while something else carries the body, or nothing does."""
    lowest, speeds, noise = heights.min(axis=1), length(slips), feet.height_noise
    is_down = lowest < median(lowest) + PLANTED_BAND_CM + noise
    rises = heights - percentile(heights, LEVEL_PERCENTILE)
    shuffles = np.minimum(is_relieved, -below(rises[:, [HEEL, BALL]].max(axis=1), LIFT_CM + noise))
    # A dancer scoots on the ball, from one still plant to the next, in a moment in which the foot is unweighted.
    is_heel_up = np.maximum(rises[:, HEEL], heights[:, HEEL] - heights[:, BALL] - TOUCH_CM) > LIFT_CM + noise
    starts_scoot = is_heel_up & (np.maximum(is_relieved, is_light) > 0)
    starts_scoot |= (rises[:, HEEL] > DRAG_CM + noise) & _between(rises[:, HEEL] < LIFT_CM + noise)
    is_still = speeds < feet.still_speed
    for move in spans.runs(~is_still & _between(is_still)):
        is_unweighted = starts_scoot[move].mean() > SCOOT_SHARE
        if spans.size(move) < SCOOT_S * feet.motion.rate and (is_unweighted or _is_quick(feet, slips, move)):
            shuffles[spans.widened(move, feet.motion.samples(SETTLING_S))] = CERTAIN
    return np.minimum(-shuffles, of_mask(_between(is_down)))


def _is_quick(feet: Feet, slips: Floats, move: slice) -> bool:
    """Returns whether the foot is thrown a short way in one quick move, out of a footfall that is otherwise still."""
    speeds, rate = length(slips), feet.motion.rate
    top, distance = speeds[move].max(), length(slips[move].sum(axis=0)) / rate
    is_brief = np.count_nonzero(speeds[move] > top / 2) < QUICK_S * rate and top > QUICK_TIMES * median(speeds)
    return bool(is_brief and distance < (KEYED_QUICK_CM if feet.is_keyed else QUICK_CM))


def _between(mask: Mask) -> Mask:
    """Returns the samples from the first true one to the last."""
    return np.logical_or.accumulate(mask) & np.logical_or.accumulate(mask[::-1])[::-1]


def _heel_and_toe(motion: Motion, span: slice, heights: Floats) -> list[tuple[slice, ...]]:
    touches, gap = heights < heights.min(axis=1, keepdims=True) + TOUCH_CM, int(PART_GAP_S * motion.rate)
    return [
        tuple(spans.shifted(run, span.start) for run in spans.runs(spans.close_gaps(part, gap)))
        for part in (touches[:, HEEL], touches[:, BALL:].any(axis=1))
    ]
