"""Whether a capture plays at the wrong speed, which shows in how fast the body falls."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math import signals, spans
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


@dataclass(frozen=True)
class CommonFall:
    """How the clip's flights fall, where they agree."""

    fall: float  # as a share of gravity
    doubt: float  # the true share may be this many times more or less
    count: int
    highest: int  # the sample at the top of the highest flight


def find(subject: Subject) -> CommonFall | None:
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
