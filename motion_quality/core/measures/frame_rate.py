"""Whether a capture plays at the wrong speed, which shows in how fast the body falls: in flight, or over a foot."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..contact.soles import BALL
from ..math import signals, spans
from ..math.arrays import TINY, flat, length
from ..subject import Subject

# Flights are told by their shape alone, since nothing that depends on time can be trusted here.
AIR_CM = 1.0  # under the lower foot
FLESH_CM = 15.0  # a wrist or a joint of the spine that is lower may bear the body
LIFT_CM = 2.0  # by which the lower foot rises and falls in a flight; a heel that is misjudged in a walk moves less
FEWEST_SAMPLES = 4  # one more than a parabola has terms
EDGE_SHARE = 0.08  # of a flight at each end, where the toes may still push
LEAST_RISE_CM = 0.7  # of the center of mass; a jogger's rises by about 1
LIFT_SHARE = 0.5  # and the share of the body's rise that it makes; in a walk the body rises over a planted foot
ARC_SHARE = 0.15  # of its rise: a path that strays further from every parabola is no flight
ALIKE_TIMES = 1.25  # falls that differ by less have one cause
ALIKE_SHARE = 0.75  # of the flights, weighted by their rise, must fall alike
CENTER_ERROR_CM = 1.5  # of an estimated center of mass; against a low hop's rise, that is a large error of its fall
# A single flight counts only if it is high, a clean parabola, and far from any that an animator or an athlete makes.
LONE_RISE_CM, LONE_ARC_SHARE, LONE_TIMES = 8.0, 0.06, 3.0
# On one foot, a walking body topples like an upside-down pendulum.
OVERHANG_CM = 14.0  # a center that is this far from the middle of its one foot is not balanced on it
TOPPLING_S = 1.5  # of such overhang show how fast the body topples
TOPPLE_SHARE = 0.5  # of a rigid pendulum's pace, in real walks; the pressure moves along the sole
TOPPLE_DOUBT = 4.0  # real walks differ from that by up to this factor, so only a rate that is off by half shows
TOPPLE_SMOOTHING_S = 0.08  # Gaussian sigma


@dataclass(frozen=True)
class CommonFall:
    """How the clip's flights fall, where they agree."""

    fall: float  # as a share of gravity
    doubt: float  # the true share may be this many times more or less
    count: int  # of the flights; zero for a walk
    highest: int  # the sample at the top of the highest flight


def find(subject: Subject) -> CommonFall | None:
    return _of_flights(subject) or _of_steps(subject)


def _of_steps(subject: Subject) -> CommonFall | None:
    """Returns how fast a person who walks topples over the standing foot, if that is far too slowly."""
    motion = subject.motion
    if not subject.body.is_humanoid or len(subject.soles) != 2:
        return None
    heights = np.stack([sole.height for sole in subject.soles], axis=1)
    rows, lower = np.arange(len(motion)), heights.argmin(axis=1)
    sole = np.stack([sole.points[:, : BALL + 1].mean(axis=1) for sole in subject.soles], axis=1)[rows, lower]
    lean = motion.center - sole
    is_alone = (subject.feet_down.sum(axis=1) == 1) & subject.feet_bearing[rows, lower]
    is_alone &= ~spans.to_mask((contact.span for contact in subject.leans), len(motion))
    # The body has to pass over a foot that stays, or it may sit or be held.
    velocity = flat(motion.velocity(motion.center, TOPPLE_SMOOTHING_S)) - subject.ground.velocity
    is_passing = length(velocity) > np.maximum(2 * length(subject.ground.slips[rows, lower]), OVERHANG_CM / TOPPLING_S)
    is_toppling = is_alone & is_passing & (length(flat(lean)) > OVERHANG_CM) & (lean[:, 2] > length(flat(lean)))
    if is_toppling.sum() < TOPPLING_S * motion.rate:
        return None
    expected = (flat(lean) * motion.gravity / np.maximum(lean[:, 2:], OVERHANG_CM))[is_toppling]
    seen = signals.derivative(velocity, motion.rate)[is_toppling]
    fall = float(np.median(length(seen) / length(expected))) / TOPPLE_SHARE
    return (
        CommonFall(max(fall, TINY), TOPPLE_DOUBT, 0, int(np.argmax(is_toppling))) if fall < 1 / TOPPLE_DOUBT else None
    )


def _of_flights(subject: Subject) -> CommonFall | None:
    if not (flights := _flights(subject)):
        return None
    falls, rises, strays, tops = np.array(flights).T
    fall = signals.weighted_median(falls, rises)
    is_alike = np.abs(np.log(falls / fall)) < np.log(ALIKE_TIMES)
    best = int(np.argmax(np.where(is_alike, rises, 0)))
    is_plain = rises[best] > LONE_RISE_CM and strays[best] < LONE_ARC_SHARE and max(fall, 1 / fall) > LONE_TIMES
    if rises[is_alike].sum() < ALIKE_SHARE * rises.sum() or (is_alike.sum() < 2 and not is_plain):
        return None
    return CommonFall(fall, 1 + CENTER_ERROR_CM / rises[best], int(is_alike.sum()), int(tops[best]))


def _flights(subject: Subject) -> list[tuple[float, float, float, int]]:
    """Of each: its fall as a share of gravity, its rise in cm, its misfit as a share of that, and its middle sample."""
    motion, found = subject.motion, []
    # Against one level floor: in slow motion, the ground's fit takes the top of a jump for an unseen step.
    lowest = np.min([sole.height for sole in subject.soles], axis=0) - np.median(subject.ground.under)
    legs = {bone for leg in subject.body.legs for bone in leg.limb.bones}
    others = motion.positions[:, [bone for bone in subject.body.main_bones if bone not in legs], 2]
    is_clear = others.min(axis=1, initial=np.inf) - np.median(subject.ground.under) > FLESH_CM
    for run in spans.long_runs((lowest > AIR_CM) & is_clear, FEWEST_SAMPLES):
        if run.start == 0 or run.stop == len(motion):
            continue
        heights = motion.center[spans.widened(run, -int(EDGE_SHARE * spans.size(run))), 2]
        times = (np.arange(len(heights)) - (len(heights) - 1) / 2) / motion.rate
        terms = np.polyfit(times, heights, 2)
        rise = float(-terms[0] * times[0] ** 2)
        misfit = float(np.abs(heights - np.polyval(terms, times)).max())
        feet = lowest[spans.widened(run, 1)]
        lift = (feet - np.linspace(feet[0], feet[-1], len(feet))).max()
        if rise > LEAST_RISE_CM and lift > max(LIFT_CM, LIFT_SHARE * rise) and misfit < ARC_SHARE * rise:
            found.append((-2 * float(terms[0]) / motion.gravity, rise, misfit / rise, (run.start + run.stop) // 2))
    return found
