"""The ground, inferred from where the feet come to rest: a floor, unseen steps on it, and its speed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..math import spans
from ..math.arrays import Floats, Ints, Mask
from ..motion.motion import Motion
from ..motion.rest_pose import RestPose
from .clearance import terrain_under
from .floor import Floor, find_floor
from .rests import Rest, find_rests
from .stance import Feet
from .steps import Levels, find_levels
from .terrain import Terrain
from .tolerances import FAR_CM, NEAR_CM, SMOOTHING_S, TOUCH_CM

PAW_BIAS_CM = 8.0  # a creature's feet may stand this differently on one floor, as their skeletons end at other joints
STEADY_CM_S = 10.0  # a sole that shows the floor rises or falls more slowly; the feet of a flier bob with it
UNEVEN_RESTS = 2  # with this many well off the floor, the ground between rests is uncertain
UNEVEN_S = 1.5  # about two steps
STAIR_CM = 20.0  # how far such ground may rise or fall in a step


@dataclass(frozen=True, eq=False)
class Ground:
    """Heights are those of a standing sole's points, which lie the floor's `thickness` above the surface."""

    floor: Floor
    velocity: Floats  # (3,) of the surface; not zero under an in-place cycle or on a treadmill
    under: Floats  # (N, feet) the level that each foot stands on, or last or next does
    lowest: Floats  # (N, feet) between footfalls the level is unknown, but not below this
    highest: Floats  # (N, feet) nor above this
    slips: Floats  # (N, feet, 3) each sole's slowest velocity over the surface
    steps: Floats  # the levels of the unseen steps, from the floor
    terrain: Floats  # (N,) the height of the ground mesh under the feet
    drift: Floats  # (N,) how far the planted feet are above their level, bridged between footfalls
    slope: Floats | None  # (2,) rise per cm along X and Y, if the whole capture leans; the drift includes it
    resting: Floats  # (N, feet) the height that each sole would have if it rested now, faults included
    carried: Floats  # (N,) how far planted feet have risen since the clip began

    @property
    def has_steps(self) -> bool:
        return bool(np.abs(self.steps).max(initial=0) > 2 * TOUCH_CM)


@dataclass(frozen=True, eq=False)
class Site:
    """What is known of the ground before any contact is."""

    terrain: Terrain
    surface: float | None  # the floor's height over the terrain; None where only a convention puts it at zero
    is_given: bool  # the user set that height
    answer: str | None  # the footing that the user chose
    is_named_for_air: bool  # the name of a hand-made clip says that it is played off the floor


def level_ground(floor: Floor, samples: int) -> Ground:
    """Returns a flat, still ground for a body without feet. Its arrays by foot have one column."""
    level, zero = np.full((samples, 1), floor.level), np.zeros(samples)
    slips = np.zeros((samples, 0, 3))
    return Ground(floor, np.zeros(3), level, level, level, slips, np.zeros(0), zero, zero, None, level, zero)


def fit_ground(
    feet: Feet, down: Mask, is_held: Mask, velocity: Floats, site: Site, rest_pose: RestPose | None
) -> Ground:
    """Fits the ground to the (N, feet) contacts. No steps are inferred on a given floor, or on a ground mesh."""
    motion, soles = feet.motion, feet.soles
    rests, carried = find_rests(feet, down, is_held)
    resting, still = np.zeros((2, *down.shape), bool)
    for rest in rests:
        resting[rest.span, rest.foot], still[rest.span, rest.foot] = True, rest.is_still
    if not velocity.any():
        still &= feet.climbs < STEADY_CM_S + feet.noise
    most_bias = NEAR_CM if motion.body.is_humanoid else PAW_BIAS_CM
    # A foot that is held up says nothing of the floor.
    lowest = resting & (feet.heights < feet.heights.min(axis=1, keepdims=True) + most_bias)
    known = site.surface, site.is_given, bool(velocity.any())
    floor = motion.overall("floor", lambda: find_floor(motion, soles, rest_pose, lowest, still, *known))
    under_hip = [rest for rest in rests if rest.is_under_hip]
    floor_levels = floor.level + motion.overall("side biases", lambda: _biases(feet, under_hip, floor.level, most_bias))
    has_steps = site.answer == "stairs" if site.answer or site.is_given else None
    # An animator works on the character's floor, and may well have sunk the body through it one foot at a time.
    levels = find_levels(feet, rests, floor_levels, has_steps, may_descend=not (floor.is_known and feet.is_keyed))
    under, least, most = _bounds(motion, levels, len(soles))
    return Ground(
        floor=floor,
        velocity=velocity,
        under=under + floor_levels,
        lowest=least + floor_levels,
        highest=most + floor_levels,
        slips=feet.slips,
        steps=levels.surfaces[levels.surfaces != 0],
        terrain=terrain_under(soles) if site.terrain.surfaces else np.zeros(len(motion)),
        drift=_drift(feet, levels, floor_levels),
        slope=levels.slope,
        resting=np.stack([_resting(levels.rests, at, carried, level) for at, level in enumerate(floor_levels)], axis=1),
        carried=carried,
    )


def unknown_while_hanging(ground: Ground, is_held: Mask, down: Mask) -> Ground:
    """Returns the ground with an unknown level under each foot whose time in the air includes a hold."""
    reach = np.zeros(down.shape)
    for foot, own in enumerate(down.T):
        for run in spans.runs(~own):
            reach[run, foot] = FAR_CM if is_held[run].any() else 0
    return replace(ground, lowest=ground.lowest - reach, highest=ground.highest + reach)


def _biases(feet: Feet, rests: list[Rest], level: float, most: float) -> Floats:
    """Returns how much higher than the floor's level each foot stands. A skin shows each sole as it is."""
    biases = np.zeros(len(feet.soles))
    for foot, sole in enumerate(feet.soles):
        resting = spans.to_mask((rest.span for rest in rests if rest.foot == foot), len(feet.motion))
        heights = feet.heights[resting, foot] - level
        if not sole.is_skinned and len(near := heights[np.abs(heights) < most]):
            biases[foot] = np.median(near)
    return biases


def _drift(feet: Feet, levels: Levels, floor_levels: Floats) -> Floats:
    sums, counts = np.zeros((2, len(feet.motion)))
    for rest, surface in zip(levels.rests, levels.surfaces, strict=True):
        sums[rest.span] += feet.heights[rest.span, rest.foot] - floor_levels[rest.foot] - surface
        counts[rest.span] += 1
    if not len(known := np.flatnonzero(counts)):
        return sums
    return feet.motion.smooth(np.interp(np.arange(len(sums)), known, sums[known] / counts[known]), SMOOTHING_S)


def _resting(rests: list[Rest], foot: int, carried: Floats, floor_level: float) -> Floats:
    """Follows the foot's own rests: a straight line between like ones, and the nearer of two on different levels."""
    if not (own := [rest for rest in rests if rest.foot == foot]):
        return np.full(len(carried), floor_level)
    at, levels = np.arange(len(carried)), np.array([rest.level for rest in own])
    ends = np.array([(rest.span.start, rest.span.stop - 1) for rest in own])
    between, nearest = np.interp(at, ends.ravel(), levels.repeat(2)), levels[_nearest(own, len(carried))[0]]
    return carried + np.clip(between, nearest - TOUCH_CM / 2, nearest + TOUCH_CM / 2)


def _nearest(rests: list[Rest], count: int) -> tuple[Ints, Ints, Ints]:
    """Returns for each sample one foot's nearest, last and next rest."""
    starts, stops = np.array([(rest.span.start, rest.span.stop) for rest in rests]).T
    at = np.arange(count)
    last = np.maximum(np.searchsorted(starts, at, side="right") - 1, 0)
    following = np.minimum(np.searchsorted(stops, at, side="right"), len(rests) - 1)
    nearest = np.where(at - stops[last] < starts[following] - at, last, following)
    return nearest, last, following


def _bounds(motion: Motion, levels: Levels, feet: int) -> tuple[Floats, Floats, Floats]:
    """Returns the (N, feet) likeliest, lowest and highest level of the ground above the floor."""
    under, lowest = np.zeros((2, len(motion), feet))
    for foot in range(feet) if levels.surfaces.any() else ():
        if own := [at for at, rest in enumerate(levels.rests) if rest.foot == foot]:
            surfaces = levels.surfaces[own]
            nearest, last, following = _nearest([levels.rests[at] for at in own], len(motion))
            under[:, foot] = surfaces[nearest]
            lowest[:, foot] = np.minimum(surfaces[last], surfaces[following])
    lowest, highest = lowest.min(axis=1, keepdims=True), under.copy()
    if np.count_nonzero(np.abs(levels.surfaces) > 2 * TOUCH_CM) < UNEVEN_RESTS:
        return under, lowest, highest
    # A foot may be on any level that was stood on lately, and on any other before the first rest and after the last.
    for rest, surface in zip(levels.rests, levels.surfaces, strict=True):
        around = spans.widened(rest.span, motion.samples(UNEVEN_S))
        highest[around] = np.maximum(highest[around], surface)
    unknown = np.full(under.shape, STAIR_CM)
    for foot in {rest.foot for rest in levels.rests}:
        unknown[spans.hull(rest.span for rest in levels.rests if rest.foot == foot), foot] = 0
    return under, lowest - unknown, highest + unknown
