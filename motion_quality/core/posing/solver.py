"""Finds the least and smoothest change of the root and the limbs that meets a set of targets.

The unknowns are the root's shift and the limbs' joint angles, about 30 times a second. The targets are strong terms of
one least-squares problem, and the change's size, speed and acceleration are weak ones. Each term ties only neighboring
rows, so every Gauss-Newton step solves a banded system.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..body.limbs import Limb
from ..math import banded, signals, spans
from ..math.arrays import Floats, Mask, length
from ..subject import Subject
from .chain import Chain, Moved
from .pose import Pose
from .supports import in_flight
from .targets import Hold, Point, Shift, Target

RATE_HZ = 30.0  # a correction that is quicker than this would itself be a jolt
MOST_STEPS = 10  # of Gauss-Newton; errors of a few centimeters take three or four
SETTLED_CM = 0.05  # a step that moves nothing further than this is the last
MOST_TURN_RAD = 0.35  # in one step; over more, a joint's effect is far from linear
FIXED = 1e5  # the weight that keeps an unknown at zero
FIRM_S = 2.0  # a hold with more weight is meant to be met
BEND_LIMIT_CM = 1000.0  # what a radian beyond a knee's limits costs


@dataclass(frozen=True)
class Cost:
    """The weights of a change, of its speed in seconds, and of its acceleration in seconds squared."""

    size: float
    speed: float
    acceleration: float


JOINT = Cost(1.0, 0.15, 0.015)  # a joint's correction comes and goes in about the time of a swing
FREE = Cost(0.002, 0.15, 0.06)  # for a root that may end up elsewhere
TETHERED = Cost(0.3, 0.2, 0.06)  # for a root that returns to its path within a step or two
EAGER = Cost(0.05, 0.03, 0.004)  # for a root that is known to be at fault, and takes the correction before the limbs do
RELUCTANT = Cost(3.0, 0.6, 0.12)  # for a root that moves only where the limbs cannot reach
LOCKED = Cost(FIXED, 0.0, 0.0)
FLIGHT_STIFFNESS = 10.0  # times the cost of accelerating the root: in flight its correction is a straight line


@dataclass(frozen=True, eq=False, kw_only=True)
class Freedom:
    """What the solver may change."""

    limbs: Sequence[Limb] = ()
    bends_toes: bool = False
    travel: Cost  # of the root along the ground
    height: Cost  # of the root
    free: Mask  # (n,) the samples that may change


@dataclass(frozen=True, eq=False)
class Solution:
    shift: Floats  # (n, 3) cm of the root
    slide: float  # cm: the most that a firm hold is missed by, over one contact
    is_at_limit: bool  # whether a knee or an elbow is as straight or as bent as it may get


def around(subject: Subject, span: slice) -> tuple[Pose, Mask]:
    """Returns a pose of the span and of enough samples beside it to join them smoothly, and which of these are free."""
    motion = subject.motion
    window = spans.clipped(spans.widened(span, 2 * motion.samples(1 / RATE_HZ)), len(motion))
    return Pose(subject, window), spans.to_mask([spans.shifted(span, -window.start)], spans.size(window))


def solve(pose: Pose, targets: Sequence[Target], freedom: Freedom) -> Solution:
    """Changes the pose."""
    problem = Problem(pose, targets, freedom)
    for _ in problem.steps():
        pass
    return problem.apply()


class Problem:
    """The same in steps, so that a window can stay responsive between them."""

    def __init__(self, pose: Pose, targets: Sequence[Target], freedom: Freedom) -> None:
        self._pose, self._freedom = pose, freedom
        self._stride = max(min(round(pose.subject.motion.rate / RATE_HZ), (len(pose) - 1) // 2), 1)
        self._rows, self._rate = slice(None, None, self._stride), pose.subject.motion.rate / self._stride
        self._targets = [target for target in targets if target.weights[self._rows].any()]
        self._chains: dict[Chain, slice] = {}
        levers, costs = [1.0] * 3, [freedom.travel, freedom.travel, freedom.height]
        for chain in (Chain(pose, limb, self._rows, freedom.bends_toes) for limb in freedom.limbs):
            self._chains[chain] = slice(len(levers), len(levers) + chain.width)
            levers += [joint.lever for joint in chain.joints for _ in range(joint.columns.start, joint.columns.stop)]
            costs += [JOINT] * chain.width
        self._levers = np.array(levers)
        # A row stands for the samples around it, so it is fixed if any of them is.
        self._is_fixed = signals.moving_max(1.0 - freedom.free, self._stride - 1)[self._rows] > 0
        self._slide, self._is_at_limit = 0.0, False
        self._weights = self._smoothness(costs)
        self._values = np.zeros((len(self._is_fixed), len(levers)))
        for chain, knee in self._knees():
            self._values[:, knee] = chain.first_bend * ~self._is_fixed

    def _smoothness(self, costs: list[Cost]) -> list[Floats]:
        """Returns the squared weights of the unknowns, of their differences and of their second differences."""
        count = len(self._is_fixed)
        per_order = np.array(
            [(cost.size, cost.speed * self._rate, cost.acceleration * self._rate**2) for cost in costs]
        )
        weights = [np.tile(per_order[:, order] * self._levers, (max(count - order, 0), 1)) for order in range(3)]
        weights[0][self._is_fixed] = FIXED * self._levers
        weights[2][in_flight(self._pose.subject)[self._pose.window][self._rows][1:-1], :3] *= FLIGHT_STIFFNESS
        return [weight**2 for weight in weights]

    def _knees(self) -> list[tuple[Chain, int]]:
        return [
            (chain, columns.start + chain.knee) for chain, columns in self._chains.items() if chain.knee is not None
        ]

    def steps(self) -> Iterator[float]:
        """Yields the share done."""
        for done in range(1, MOST_STEPS + 1):
            step = self._equations().solved()
            turns = np.abs(step[:, 3:]).max(axis=1, initial=0)
            step /= signals.smooth(signals.moving_max(np.maximum(turns / MOST_TURN_RAD, 1), 6), 2)[:, None]
            self._values += step
            if (np.abs(step) * self._levers).max() < SETTLED_CM:
                return
            yield done / MOST_STEPS

    def apply(self) -> Solution:
        """Changes the pose."""
        pose, values = self._pose, self._values * ~self._is_fixed[:, None]
        if self._stride > 1:
            values = signals.splined(values, np.arange(len(pose)) / self._stride) * self._freedom.free[:, None]
        for chain, columns in self._chains.items():
            chain.turn(values[:, columns])
        shift = values[:, :3] * [cost != LOCKED for cost in (*[self._freedom.travel] * 2, self._freedom.height)]
        if shift.any():
            pose.shift_body(shift)
        return Solution(shift, self._slide, self._is_at_limit)

    def _equations(self) -> _Equations:
        self._slide, self._is_at_limit = 0.0, False
        equations = _Equations(self._values, self._weights)
        for chain, knee in self._knees():
            bends = self._values[:, knee]
            beyond = bends - np.clip(bends, chain.least_bend, chain.most_bend)
            equations.own[:, knee, knee] += BEND_LIMIT_CM**2 * (beyond != 0)
            equations.right[:, knee] -= BEND_LIMIT_CM**2 * beyond
            self._is_at_limit |= bool(np.abs(beyond).max() * BEND_LIMIT_CM > SETTLED_CM)
        moved = {chain: chain.moved(self._values[:, columns]) for chain, columns in self._chains.items()}
        effects: dict[Point, _Effect] = {}
        for target in self._targets:
            points = target.points if isinstance(target, Hold) else (target.point,)
            effects |= {point: self._effect(point, moved) for point in points if point not in effects}
            if isinstance(target, Hold):
                self._add_hold(equations, target, [effects[point] for point in points])
            else:
                self._add_shift(equations, target, effects[target.point])
        equations.gather()
        return equations

    def _effect(self, point: Point, moved: dict[Chain, list[Moved]]) -> _Effect:
        shift, by_root = self._values[:, :3], np.broadcast_to(np.eye(3), (len(self._values), 3, 3))
        for chain, columns in self._chains.items():
            if carriers := chain.carriers(point.bone):
                moves, slopes = chain.effect(moved[chain], carriers, point.path[self._rows])
                return _Effect((columns.start, columns.stop), shift + moves, np.concatenate([by_root, slopes], axis=2))
        return _Effect((3, 3), shift, by_root)

    def _add_hold(self, equations: _Equations, hold: Hold, effects: list[_Effect]) -> None:
        weights, shares = hold.weights[self._rows], hold.shares[self._rows]
        weights, shares = np.minimum(weights[:-1], weights[1:]) * self._rate, (shares[:-1] + shares[1:]) / 2
        moves = np.stack([effect.moves[:, :2] for effect in effects], axis=1)
        slopes = np.stack([effect.slopes[:, :2] for effect in effects], axis=1)
        wanted = np.diff(np.cumsum(np.pad(hold.steps[:, :2], ((1, 0), (0, 0))), axis=0)[self._rows], axis=0)
        misses = np.einsum("mp,mpi->mi", shares, np.diff(moves, axis=0)) - wanted
        for run in spans.runs(weights > FIRM_S * self._rate):
            self._slide = max(self._slide, float(length(np.cumsum(misses[run], axis=0)).max()))
        now, then = (np.einsum("mp,mpik->mik", shares * weights[:, None], slope) for slope in (slopes[:-1], slopes[1:]))
        equations.add_step(effects[0].limb, -now, then, misses * weights[:, None])

    def _add_shift(self, equations: _Equations, shift: Shift, effect: _Effect) -> None:
        axes, weights = shift.axes[self._rows], shift.weights[self._rows]
        misses = np.einsum("mi,mi->m", axes, effect.moves) - shift.distances[self._rows]
        if shift.is_least:
            weights = np.where(misses < 0, weights, 0)
            if not weights.any():
                return
        slopes = np.einsum("mi,mik->mk", axes * weights[:, None], effect.slopes)
        equations.add_row(effect.limb, slopes[:, None], (misses * weights)[:, None])


@dataclass(frozen=True, eq=False)
class _Effect:
    """What the unknowns do to a point."""

    limb: tuple[int, int]  # the first column of the limb that carries it, and one past the last
    moves: Floats  # (m, 3)
    slopes: Floats  # (m, 3, 3 + the limb's columns)


class _Equations:
    """The normal equations of one Gauss-Newton step. They start with the terms of smoothness."""

    def __init__(self, values: Floats, weights: list[Floats]) -> None:
        count, width = values.shape
        bands, self.right = np.zeros((3, count, width)), np.zeros((count, width))
        for order, stencil in enumerate(((1,), (-1, 1), (1, -2, 1))):
            pulls, rows = weights[order] * np.diff(values, order, axis=0), len(weights[order])
            for at, factor in enumerate(stencil):
                self.right[at : at + rows] -= factor * pulls
                for band, other in enumerate(stencil[at:]):
                    bands[band, at : at + rows] += factor * other * weights[order]
        self.own, self._next = bands[0][..., None] * np.eye(width), bands[1, :-1, :, None] * np.eye(width)
        self._after = bands[2, :-2]
        # By limb, on the root's and that limb's columns alone, which is far less to add to for each term.
        self._parts: dict[tuple[int, int], tuple[Floats, Floats, Floats]] = {}

    def _part(self, limb: tuple[int, int]) -> tuple[Floats, Floats, Floats]:
        if limb not in self._parts:
            count, width = len(self.right), 3 + limb[1] - limb[0]
            self._parts[limb] = (
                np.zeros((count, width, width)),
                np.zeros((count - 1, width, width)),
                np.zeros((count, width)),
            )
        return self._parts[limb]

    def add_row(self, limb: tuple[int, int], slopes: Floats, misses: Floats, rows: slice = slice(None)) -> None:
        diagonal, _, right = self._part(limb)
        diagonal[rows] += np.swapaxes(slopes, 1, 2) @ slopes
        right[rows] -= np.einsum("mik,mi->mk", slopes, misses)

    def add_step(self, limb: tuple[int, int], now: Floats, then: Floats, misses: Floats) -> None:
        """Terms with slopes on one row and on the next."""
        self.add_row(limb, now, misses, slice(None, -1))
        self.add_row(limb, then, misses, slice(1, None))
        self._part(limb)[1][:] += np.swapaxes(now, 1, 2) @ then

    def gather(self) -> None:
        for limb, (diagonal, following, right) in self._parts.items():
            places = (slice(0, 3), slice(0, 3)), (slice(*limb), slice(3, None))
            for rows, part_rows in places:
                self.right[:, rows] += right[:, part_rows]
                for columns, part_columns in places:
                    self.own[:, rows, columns] += diagonal[:, part_rows, part_columns]
                    self._next[:, rows, columns] += following[:, part_rows, part_columns]

    def solved(self) -> Floats:
        return banded.solve(self.own, self._next, self._after, self.right)
