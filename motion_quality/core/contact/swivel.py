"""Tells a flat, loaded foot that turns about a point of its sole from one that skids, as in a turn of a path."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..math import spans
from ..math.arrays import TINY, Floats, flat, length
from ..motion.motion import Motion
from .model import Contact, State
from .soles import BALL, HALF_WIDTH_CM, HEEL, Sole
from .tolerances import NEAR_CM, SMOOTHING_S

FLAT_CM = 1.25  # heel and ball are both down while their heights differ by less
DOWN_CM = 0.3  # a sole this near the level on which it bears is on the ground
SWIVEL_RAD_S = 0.15  # a planted foot in good capture turns more slowly
SWIVEL_CM = 2.0  # of the heel against the ball; a foot that turns less only wobbles
SWIVEL_SHARE = 0.25  # of the slide; a foot that turns less than this only sweeps along
KEYED_PIVOT_CM = 1.0  # the point that an animator pivots a foot on moves by less


def with_swivels(
    motion: Motion, sole: Sole, footfalls: list[Contact], ground_velocity: Floats, is_keyed: bool
) -> list[Contact]:
    """Labels the pivots in one foot's contacts. A skid stays planted, and slips as its heel or ball does."""
    if sole.shape.is_point:
        return footfalls
    moves = flat(sole.velocities - ground_velocity)
    velocities = motion.smooth(moves, SMOOTHING_S)
    swivels = length(velocities[:, HEEL] - velocities[:, BALL])
    spins = swivels / np.maximum(length(sole.points[:, HEEL] - sole.points[:, BALL]), TINY)
    is_turning = (np.abs(sole.heights[:, HEEL] - sole.heights[:, BALL]) < FLAT_CM) & (spins > SWIVEL_RAD_S)
    # A foot may pivot about any point of its width, and pass from heel to ball as it does.
    pivots = np.maximum(length(velocities).min(axis=1) - HALF_WIDTH_CM * spins, 0)
    heights, labeled = sole.height, []
    for contact in footfalls:
        states, slip, skids = contact.states.copy(), contact.slip.copy(), []
        for run in spans.runs(is_turning[contact.span]):
            rows, is_loaded = spans.shifted(run, contact.span.start), contact.bearing[run]
            swivel, slide = (speeds[rows] @ is_loaded / motion.rate for speeds in (swivels, pivots))
            if swivel <= max(SWIVEL_CM, SWIVEL_SHARE * slide):
                continue
            if slide <= (KEYED_PIVOT_CM if is_keyed else NEAR_CM):
                states[run][is_loaded] = State.PIVOT
                continue
            # A keyed foot that skids from its landing on only seems to be settling, as a performer's is.
            is_level = heights[rows] < np.median(heights[rows][is_loaded]) + DOWN_CM
            for part in spans.runs(is_loaded | (is_level & is_keyed)):
                skids.append(spans.shifted(part, rows.start))
                ends = moves[skids[-1]][:, [HEEL, BALL]]
                slip[run][part] = ends[:, np.argmax(length(np.ptp(np.cumsum(ends, axis=0), axis=0)))]
                states[run][part] = State.PLANTED
        labeled.append(replace(contact, states=states, slip=slip, skids=tuple(skids)))
    return labeled
