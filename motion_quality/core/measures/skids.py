"""A flat, loaded foot that swivels while neither its heel nor its ball holds still, as in a turn of a path."""

from __future__ import annotations

import numpy as np

from ..contact.model import Contact
from ..contact.soles import BALL, HALF_WIDTH_CM, HEEL
from ..math import spans
from ..math.arrays import TINY, Floats, Mask, flat, length
from ..subject import Subject

FLAT_CM = 1.25  # heel and ball are both down while their heights differ by less
LEVEL_CM = 0.3  # a sole this near the level on which it bears is on the ground
SWIVEL_RAD_S = 0.15  # a planted foot in good capture turns more slowly
SWIVEL_CM = 2.0  # of the heel against the ball; less is a slide like any other
SWIVEL_SHARE = 0.25  # of the slide; a foot that turns less than this only sweeps along
SMOOTHING_S = 0.04  # Gaussian sigma; a foot that only trembles goes nowhere in this time
KEYED_PIVOT_CM = 1.0  # the point that an animator pivots a foot on moves by less
CAPTURED_PIVOT_CM = 3.0  # and a performer's by less than this, since a skeleton shows the sole only roughly


def find(subject: Subject, foot: int) -> Mask:
    """(N,) where the foot skids."""
    motion, sole = subject.motion, subject.soles[foot]
    if sole.shape.is_point:
        return np.zeros(len(motion), bool)
    velocities = motion.smooth(flat(sole.velocities - subject.ground.velocity), SMOOTHING_S)
    swivels = length(velocities[:, HEEL] - velocities[:, BALL])
    spins = swivels / np.maximum(length(sole.points[:, HEEL] - sole.points[:, BALL]), TINY)
    is_flat = subject.feet_down[:, foot] & (np.abs(sole.heights[:, HEEL] - sole.heights[:, BALL]) < FLAT_CM)
    # A foot may pivot about any point of its width, and pass from heel to ball as it does.
    pivots = np.maximum(length(velocities).min(axis=1) - HALF_WIDTH_CM * spins, 0)
    most = KEYED_PIVOT_CM if subject.profile.is_keyframed else CAPTURED_PIVOT_CM
    is_skid, heights = np.zeros(len(motion), bool), sole.height
    for run in spans.runs(is_flat & (spins > SWIVEL_RAD_S)):
        is_loaded = subject.feet_bearing[run, foot]
        swivel, slide = (each[run] @ is_loaded / motion.rate for each in (swivels, pivots))
        if swivel > max(SWIVEL_CM, SWIVEL_SHARE * slide) and slide > most:
            # A keyed foot that skids from its landing on only seems to be settling, as a performer's is.
            is_level = heights[run] < np.median(heights[run][is_loaded]) + LEVEL_CM
            is_skid[run] = is_loaded | (is_level & subject.profile.is_keyframed)
    return is_skid


def seen_slip(subject: Subject, contact: Contact) -> Floats:
    """A footfall's loaded slip. In a skid it is that of the heel or of the ball, whichever goes further."""
    slip, velocities = contact.loaded_slip, subject.soles[contact.limb].velocities[contact.span]
    for run in spans.runs(subject.cached(find, contact.limb)[contact.span]):
        own = flat(velocities[run][:, [HEEL, BALL]] - subject.ground.velocity)
        slip[run] = own[:, np.argmax(length(np.ptp(np.cumsum(own, axis=0), axis=0)))]
    return slip
