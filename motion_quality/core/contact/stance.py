"""When each foot bears on the ground. A slow foot is no condition: that would hide the worst slides."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math import spans
from ..math.arrays import Floats, Ints, Mask, length
from ..motion.motion import Motion
from .ground import Ground
from .soles import BALL, HEEL, Sole

NEAR_CM = 3.0  # a planted sole stays this near its level, capture error included
STILL_CM_S = 40.0  # a low foot slower than this is planted, whatever the others do
STILL_CLIMB_CM_S = 35.0  # unless it rises or falls faster than this
# A faster foot is planted if no other carries the body: it is about the slowest, and keeps its height.
SLOWEST_FACTOR = 1.3
LEVEL_CLIMB_CM_S = 15.0
# A foot that stays flat on the ground glides, even while another carries the body. A swing clears it by more.
GLIDE_CM = 0.8
GLIDE_S = 0.2
GAP_S = 0.07  # no step is this short; such a gap is noise
SHORTEST_S = 0.05  # a sprinter's contact lasts twice this
ARRIVAL_S = 0.12  # a foot skims the ground for up to this long before it lands and after it leaves
PART_DOWN_CM = 2.0  # heel or toe touches when it is this near the sole's lowest point


@dataclass(frozen=True)
class Contact:
    foot: int  # index into the soles
    span: slice  # first touch to lift-off
    heel: tuple[slice, ...]
    toe: tuple[slice, ...]


def find_contacts(motion: Motion, soles: list[Sole], ground: Ground, falling: Mask, marked: Ints) -> list[Contact]:
    """`marked` (N, feet) is 1 where the artist planted a foot and -1 where they lifted it."""
    heights = np.stack([sole.heights for sole in soles], axis=1) - ground.under[..., None]
    # When the whole body sinks, a swinging foot is under the floor too.
    sunk = np.minimum(heights.min(axis=2), 0)
    clearance = heights.min(axis=2) - sunk.min(axis=1, keepdims=True)
    speeds = length(ground.slips)
    climbs = np.abs(np.stack([sole.climb for sole in soles], axis=1))

    near = (clearance < NEAR_CM) | ((heights.min(axis=2) < NEAR_CM) & (speeds < STILL_CM_S))
    still = near & (speeds < STILL_CM_S) & (climbs < STILL_CLIMB_CM_S)
    level = near & (climbs < LEVEL_CLIMB_CM_S)
    slowest = np.where(level | still, speeds, np.inf).min(axis=1, keepdims=True)
    carrying = level & (speeds <= SLOWEST_FACTOR * slowest) & ~falling[:, None]
    is_flat = np.abs(heights[..., [HEEL, BALL]]).max(axis=2) < GLIDE_CM

    contacts = []
    for foot in range(len(soles)):
        gliding = spans.to_mask(spans.long_runs(is_flat[:, foot], motion.samples(GLIDE_S, 3)), len(motion))
        down = spans.close_gaps(still[:, foot] | carrying[:, foot] | gliding, int(GAP_S * motion.rate))
        found = (_without_skimming(run, speeds[:, foot], motion.samples(ARRIVAL_S)) for run in spans.runs(down))
        shortest = min(motion.samples(SHORTEST_S), len(motion))
        down = spans.to_mask((span for span in found if spans.size(span) >= shortest), len(motion))
        down = np.where(marked[:, foot] == 0, down, marked[:, foot] > 0)
        contacts += [_with_parts(motion, foot, span, heights[span, foot]) for span in spans.runs(down)]
    return sorted(contacts, key=lambda contact: (contact.span.start, contact.foot))


def _without_skimming(run: slice, speeds: Floats, most: int) -> slice:
    own = speeds[run]
    settled = np.flatnonzero(own <= max(STILL_CM_S, 2 * np.median(own)))
    return slice(run.start + min(int(settled[0]), most), run.stop - min(len(own) - 1 - int(settled[-1]), most))


def _with_parts(motion: Motion, foot: int, span: slice, heights: Floats) -> Contact:
    touches = heights < heights.min(axis=1, keepdims=True) + PART_DOWN_CM
    heel, toe = (
        tuple(spans.shifted(run, span.start) for run in spans.runs(spans.close_gaps(part, int(GAP_S * motion.rate))))
        for part in (touches[:, HEEL], touches[:, BALL:].any(axis=1))
    )
    return Contact(foot, span, heel, toe)
