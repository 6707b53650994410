"""Finds the grid that rotations were rounded to. It shows through renormalizing, Euler angles and an import."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import reduce
from itertools import compress, permutations

import numpy as np

from ...data.clip import Clip
from ...math import euler, quaternion
from ...math.arrays import TINY, Floats, Mask, dot, length, stacked, unit
from ...subject import Subject

ON_GRID = 4e-6  # of a quaternion's component; float32 matrices and angles of four decimals stray less
SAMPLES_TRIED = 40  # spread over the clip
SAMPLES_GLIMPSED = 7  # of those; most grids fail on three of these already
FEWEST_VALUES = 12  # different rotations that a bone must show on the grid
ON_GRID_SHARE = 0.85  # of them; a few may have been edited since
MOST_CHANCE = 0.4  # that a rotation lies on the grid by luck; a finer grid proves nothing
COMMON_SHARE = 0.25  # of the moving bones must show the grid
LONE_CHANCE = 1e-3  # or one bone with no more chance than this, whose components may be tied to each other
ROUGH_SHARE = 0.25  # of the steps must differ from the one before; a straight line through round keys has none
NORM_STEPS = np.arange(-3, 3)  # how far renormalizing may have moved the largest component, in steps

HELD_RAD = 2e-5  # a rounded value repeats exactly, but for float32
FEWEST_STAIRS = 8  # holds that end in a step, on one bone
STAIR_BAND = (0.8, 1.15)  # times the least step: steps that are one unit of the grid
STAIR_SHARE = 0.25  # of a bone's steps
FEWEST_STAIR_BONES = 3
FINEST_TRAVEL_CM = 0.1  # a finer grid of places is not looked for


@dataclass(frozen=True)
class Grid:
    name: str  # completes "rounded to"
    step: float  # of a component, or radians of an angle. For a float, that of the values from a half to one
    is_float: bool = False
    order: tuple[int, ...] = ()  # of Euler angles
    is_known: bool = True  # False if only the size of its steps is

    @property
    def angle(self) -> float:
        """Radians of one step."""
        return self.step if self.order else 2 * self.step

    def steps(self, values: Floats) -> Floats:
        if not self.is_float:
            return np.full(values.shape, self.step)
        return np.ldexp(self.step, np.frexp(np.maximum(np.abs(values), TINY))[1])

    def values(self, rotations: Floats) -> Floats:
        """(n, 3) angles or (n, 4) components, as they were stored if they lie on the grid."""
        if self.order:
            return euler.from_quaternion(rotations, self.order, np.zeros((len(rotations), 3)))
        if not self.is_known:
            return rotations
        largest = np.abs(rotations).max(axis=1, keepdims=True)
        options = rotations[:, None] * ((np.round(largest / self.step) + NORM_STEPS) * self.step / largest)[..., None]
        # Rounding changes the length by up to half its slack either way, and cutting shortens it by up to all.
        changes = (length(options) - 1) / self.slack(rotations)[:, None]
        costs = np.maximum(self.misses(options), ON_GRID) + ON_GRID * np.abs(changes) / 10
        costs += (changes < -1.05) | (changes > 0.55)
        return options[np.arange(len(options)), costs.argmin(axis=1)]

    def slack(self, values: Floats) -> Floats:
        """(n,) by how much one step of every component changes a quaternion's length."""
        return dot(np.abs(values), self.steps(values))

    def misses(self, values: Floats) -> Floats:
        steps = self.steps(values) if self.is_float else self.step
        misses = np.abs(values - np.rint(values / steps) * steps)
        # numpy is slow to reduce along so short an axis.
        return reduce(np.maximum, misses.T).T / (2 if self.order else 1)


_DECIMALS = ("one decimal", "two decimals", "three decimals", "four decimals")
_ANGLES = {"whole degrees": 1.0, "half degrees": 0.5, "0.01 rad": math.degrees(0.01), "tenths of a degree": 0.1}
_FLOATS = {7: "a mantissa of 7 bits (bfloat16)", 10: "half floats"}
GRIDS = sorted(  # the coarsest first, since it is part of finer ones
    [
        *(Grid(name, 10.0**-at) for at, name in enumerate(_DECIMALS, 1)),
        *(Grid(f"{bits} bits", 1 / (2 ** (bits - 1) - odd)) for bits in (8, 9, 10, 11, 12) for odd in (0, 1)),
        *(Grid(_FLOATS.get(bits, f"a mantissa of {bits} bits"), 2.0 ** -(bits + 1), True) for bits in range(4, 12)),
        *(
            Grid(name, math.radians(step), order=order)
            for name, step in _ANGLES.items()
            for order in permutations((0, 1, 2))
        ),
        *(Grid("0.001 rad", 0.001, order=order) for order in permutations((0, 1, 2))),
    ],
    key=lambda grid: -grid.angle,
)


@dataclass(frozen=True, eq=False)
class Rounding:
    grid: Grid
    bones: tuple[int, ...]  # that lie on it
    before: Floats  # (B, 4) and
    after: Floats  # (B, 4) turn a bone's rotation on its parent into the one that was stored

    def stored(self, clip: Clip, bone: int) -> Floats:
        return _stored(clip, [bone], slice(None), self.before, self.after)[:, 0]


def find(subject: Subject) -> Rounding | None:
    clip = subject.clip
    if clip.keying != "baked" or len(clip.frames) < FEWEST_VALUES:
        return None
    main, everyone = list(subject.body.main_bones), subject.local_motion.bones
    rows, spaces = np.unique(np.linspace(0, len(clip.frames) - 1, SAMPLES_TRIED).astype(int)), _spaces(clip)
    best: tuple[int, Grid, tuple[Floats, Floats]] | None = None
    by_space = np.stack([_stored(clip, main, rows, *space) for space in spaces], axis=1)
    is_moving = quaternion.angle_between(by_space[:, 0], by_space[0, 0]).max(axis=0) > HELD_RAD
    by_space = by_space[:, :, is_moving]  # a bone that keeps still proves no grid
    for at, (space, grids) in enumerate(zip(spaces, _possible_grids(by_space), strict=True)):
        wholes: dict[object, Floats] = {}
        for grid in grids:
            if (key := grid.order or grid) not in wholes:
                wholes[key] = _values(grid, by_space[:, at])
            chances = _chances(grid, wholes[key])
            is_common = len(chances) >= max(COMMON_SHARE * is_moving.sum(), 2)
            if (is_common or min(chances, default=1) < LONE_CHANCE) and (count := len(chances)) > (
                best[0] if best else 0
            ):
                best = count, grid, space
    stairs = _staircase(subject, spaces[0])
    if best and (not stairs or best[0] >= COMMON_SHARE * len(main)):
        _, grid, space = best
        stored = _stored(clip, everyone, rows, *space)
        values = _values(grid, stored)
        is_on = ((grid.misses(values) < ON_GRID).mean(axis=0) >= ON_GRID_SHARE) & np.ptp(stored, axis=0).any(axis=1)
        bones = [bone for bone, on in zip(everyone, is_on, strict=True) if on]
        if bones := [bone for bone in bones if _is_rough(_stored(clip, [bone], slice(None), *space)[:, 0], grid)]:
            return Rounding(grid, tuple(bones), *space)
    return stairs


def _possible_grids(stored: Floats) -> list[list[Grid]]:
    """Returns for each space the grids that some bone mostly lies on, from a few of (samples, spaces, bones, 4)."""
    # A held pose is lucky only once, so each bone is glimpsed where it moves.
    moves = length(np.diff(stored[:-1, 0], axis=0)) > ON_GRID
    picked = np.arange(SAMPLES_GLIMPSED)
    glimpses = [
        stored[1 + np.flatnonzero(moved)[picked * count // SAMPLES_GLIMPSED], :, bone]
        for bone, (moved, count) in enumerate(zip(moves.T, moves.sum(axis=0), strict=True))
        if count >= FEWEST_VALUES - 2
    ]
    if not glimpses:
        return [[] for _ in range(stored.shape[1])]
    some = np.stack(glimpses, axis=2)
    angles = {order: _values(Grid("", 1, order=order), some) for order in permutations((0, 1, 2))}
    sizes = np.sort(np.abs(some), axis=-1)[..., None, ::-1]
    largest, ratios = sizes[..., :1], sizes / sizes[..., :1]

    def is_mostly_on(misses: Floats) -> Mask:
        return (misses < ON_GRID).sum(axis=0) >= SAMPLES_GLIMPSED - 2

    def lies_on(grid: Grid) -> Mask:
        if grid.order:
            return is_mostly_on(grid.misses(angles[grid.order])).any(axis=1)
        lengths = (np.rint(largest / grid.step) + NORM_STEPS[:, None]) * grid.step
        # The second largest component alone rules out nearly every bone.
        is_on = is_mostly_on(reduce(np.minimum, grid.misses(ratios[..., 1:2] * lengths).T).T)
        if is_on.any():
            is_on[is_on] = is_mostly_on(grid.misses(ratios[:, is_on] * lengths[:, is_on]).min(axis=-1))
        return is_on.any(axis=1)

    return [list(compress(GRIDS, of_space)) for of_space in np.transpose([lies_on(grid) for grid in GRIDS])]


def _values(grid: Grid, stored: Floats) -> Floats:
    return grid.values(stored.reshape(-1, 4)).reshape(*stored.shape[:-1], 3 if grid.order else 4)


def _spaces(clip: Clip) -> list[tuple[Floats, Floats]]:
    """The spaces that rotations may have been rounded in: a file's, Blender's channels, and an imported BVH's."""
    skeleton = clip.skeleton
    none = np.tile(quaternion.IDENTITY, (len(skeleton.names), 1))
    if (rest := skeleton.rest_rotations) is None:
        return [(none, none)]
    above = np.where((np.array(skeleton.parents) < 0)[:, None], quaternion.IDENTITY, rest[list(skeleton.parents)])
    return [
        (none, none),
        (quaternion.multiply(quaternion.inverse(rest), above), none),
        (above, quaternion.inverse(rest)),
    ]


def _stored(clip: Clip, bones: list[int], rows: slice | np.ndarray, before: Floats, after: Floats) -> Floats:
    parents, at = np.array(clip.skeleton.parents)[bones], rows if isinstance(rows, slice) else rows[:, None]
    frames = np.where((parents < 0)[:, None], quaternion.IDENTITY, quaternion.inverse(clip.rotations[at, parents]))
    own = quaternion.multiply(frames, clip.rotations[at, bones])
    return quaternion.multiply(quaternion.multiply(before[bones], own), after[bones])


def _chances(grid: Grid, values: Floats) -> list[float]:
    """For each bone whose (samples, bones, width) values lie on the grid, the chance that they do so by luck."""
    proving = []
    for at in np.flatnonzero((grid.misses(values) < ON_GRID).mean(axis=0) >= ON_GRID_SHARE):
        own = np.unique(np.round(np.abs(values[:, at]) / ON_GRID / 4), axis=0) * ON_GRID * 4
        chances = np.where(own > ON_GRID, np.minimum((4 if grid.order else 2) * ON_GRID / grid.steps(own), 1), 1)
        chances[:, np.ptp(own, axis=0) < grid.steps(own).max(axis=0) / 2] = 1  # a constant is lucky only once
        if not grid.order:  # the largest component only gives the length, of which a few are possible
            chances[np.arange(len(own)), own.argmax(axis=1)] = 1.5 * grid.slack(own) * own.max(axis=1) / grid.step
        if len(own) >= FEWEST_VALUES and (chance := np.minimum(chances.prod(axis=1), 1).mean()) < MOST_CHANCE:
            proving.append(float(chance))
    return proving


def _is_rough(rotations: Floats, grid: Grid) -> bool:
    values = grid.values(rotations) if grid.order else quaternion.continuous(rotations)
    steps = np.diff(values, axis=0)
    moves = np.count_nonzero(length(steps) > ON_GRID)
    return bool(moves and np.count_nonzero(length(np.diff(steps, axis=0)) > 4 * ON_GRID) > ROUGH_SHARE * moves)


def _staircase(subject: Subject, space: tuple[Floats, Floats]) -> Rounding | None:
    """Detects an unknown grid, on which a slow bone holds still and then always moves by the same step."""
    bones = subject.local_motion.bones
    steps, tree = stacked([length(subject.motion.own_steps[:, bone]) for bone in bones]), subject.body.tree
    for at, bone in enumerate(bones):  # the body may hang a bone from another than the file does
        if bone in (*tree.carriers, tree.members[0]) or tree.parents[bone] != subject.clip.skeleton.parents[bone]:
            steps[:, at] = length(quaternion.steps(_stored(subject.clip, [bone], slice(None), *space)[:, 0]))
    is_held = steps < HELD_RAD
    is_alone = is_held & ~is_held.all(axis=1, keepdims=True)  # all hold at once in animation on twos
    least = {}
    for at in np.flatnonzero((is_alone[:-1] & ~is_held[1:]).sum(axis=0) >= FEWEST_STAIRS):
        moves = steps[~is_held[:, at], at]
        step = float(np.percentile(moves, 10))
        if np.mean((moves > STAIR_BAND[0] * step) & (moves < STAIR_BAND[1] * step)) > STAIR_SHARE:
            least[bones[at]] = step
    if len(least) < FEWEST_STAIR_BONES:
        return None
    step = float(np.median(list(least.values())))
    moving = tuple(bone for bone, held in zip(bones, is_held.all(axis=0), strict=True) if not held)
    return Rounding(Grid(f"steps of {math.degrees(step):.2g}°", step / 2, is_known=False), moving, *space)


def travel_step(subject: Subject) -> tuple[int, float] | None:
    """The root whose place is rounded to a power of ten, and that step in the clip's unit."""
    clip, body = subject.clip, subject.body
    for bone in (*body.tree.carriers, body.tree.members[0]) if clip.keying == "baked" else ():
        moves = np.diff(clip.positions[:, bone], axis=0)
        is_rough = np.count_nonzero(length(np.diff(moves, axis=0)) * body.scale > FINEST_TRAVEL_CM / 2) > FEWEST_VALUES
        for power in range(1, math.floor(math.log10(FINEST_TRAVEL_CM / body.scale)), -1) if is_rough else ():
            counts = moves / 10.0**power
            if np.abs(counts).max() > 0.5 and np.abs(counts - counts.round()).max() < 0.02:
                return bone, 10.0**power
    return None


def cells(grid: Grid, rotations: Floats) -> tuple[Floats, Floats]:
    """(N, width) smooth curves through the middles of the cells that the true values lay in, and their widths."""
    if grid.order:
        values = euler.unrolled(grid.values(rotations), grid.order)
        return values, grid.steps(values)
    values = grid.values(quaternion.continuous(unit(rotations)))
    steps = grid.steps(values)
    # Cut digits leave every quaternion short, and rounded ones half of them.
    is_cut = np.mean(length(values) < 1) > ON_GRID_SHARE and grid.is_known
    return values + np.sign(values) * steps / 2 if is_cut else values, steps
