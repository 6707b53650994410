"""How the body's travel disagrees with its feet, over the whole clip."""

from __future__ import annotations

import numpy as np

from ..math import signals
from ..math.arrays import TINY, Floats, dot, flat, length
from ..subject import Subject

LEAST_TRAVEL_CM = 5.0  # of the body during a footfall; with less, the footfall says nothing of the stride
LEAST_FOOTFALLS = 3  # fewer are slides like any other
STRIDE_ERROR = (0.05, 0.8)  # of the travel; good capture stays under half of the first, and beyond the second it glides
EXPLAINED_SHARE = 0.6  # of all sliding, that the wrong travel must account for
CYCLE_S = 2.0  # a shorter clip that steps in place is a cycle, even if its ends do not meet
PINNED_CM = 2.0  # hips that stay within this of one place were pinned there; a standing person sways by more
PINNED_SHARE = 0.25  # so were hips that cover less than this share of the ground that the feet imply


def shared_slip(subject: Subject) -> Floats:
    """Returns the (N, 3) slip of the stillest foot that bears weight, bridged where none does."""
    slips, bearing = subject.ground.slips, subject.feet_bearing
    if not len(known := np.flatnonzero(bearing.any(axis=1))):
        return np.zeros((len(slips), 3))
    stillest = np.where(bearing, length(slips), np.inf).argmin(axis=1)
    return signals.interpolated(np.arange(len(slips)), known, slips[known, stillest[known]])


def stride_error(subject: Subject) -> float | None:
    """Returns the share of the body's travel that its planted feet slide along, if the footfalls agree on it."""
    motion = subject.motion
    body = flat(motion.velocity(motion.positions[:, subject.body.tree.members[0]]))
    sums = [(each.loaded_slip.sum(axis=0), body[each.span][each.bearing].sum(axis=0)) for each in subject.footfalls]
    slides, travels = np.reshape(sums, (-1, 2, 3)).swapaxes(0, 1) / motion.rate
    if np.count_nonzero(is_telling := length(travels) > LEAST_TRAVEL_CM) < LEAST_FOOTFALLS:
        return None
    slides, travels = slides[is_telling], travels[is_telling]
    error = signals.weighted_median(dot(slides, travels) / dot(travels, travels), length(travels))
    explained = 1 - length(slides - error * travels).sum() / max(length(slides).sum(), TINY)
    return error if STRIDE_ERROR[0] < abs(error) and error < STRIDE_ERROR[1] and explained > EXPLAINED_SHARE else None


def missing_travel(subject: Subject) -> float | None:
    """Returns how far the feet would carry a body whose root never travels, in cm.

    A game's clip is meant to stay in place, and a steady cycle is judged against its ground speed.
    """
    motion = subject.motion
    is_cycle = subject.cycle is not None or len(motion) < CYCLE_S * motion.rate
    if subject.profile.is_keyframed or subject.footing == "in_place" or (subject.ground.velocity.any() and is_cycle):
        return None
    path = flat(motion.positions[:, subject.body.tree.members[0]])
    implied = path - np.cumsum(shared_slip(subject) + subject.ground.velocity, axis=0) / motion.rate
    covered, wanted = (float(length(np.ptp(each, axis=0))) for each in (path, implied))
    is_pinned = covered < PINNED_CM or (covered < PINNED_SHARE * wanted and not subject.ground.velocity.any())
    return wanted if is_pinned and wanted > PINNED_CM else None
