"""Finds the least and smoothest change of a body that meets a set of targets.

The unknowns are the root's shift and the joints' angles, about 30 times a second. The targets are strong terms of one
least-squares problem, and the change's size, speed and acceleration are weak ones. Each term ties only neighboring
rows, so every Gauss-Newton step solves a banded system.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..body.limbs import Limb
from ..math import signals, spans
from ..math.arrays import Floats, Mask, length
from ..subject import Subject
from .equations import Equations
from .linkage import Linkage
from .pose import Pose
from .supports import in_flight
from .targets import Hold, Stop, Target

RATE_HZ = 30.0  # a correction that is quicker than this would itself be a jolt
MOST_STEPS = 12  # of Gauss-Newton; errors of a few centimeters take three or four
SETTLED_CM = 0.3  # a step that moves nothing further is the last, since it leaves about a fifth of itself
MOST_TURN_RAD = 0.35  # in one step; over more, a joint's effect is far from linear
FIRM_S = 2.0  # a hold with more weight is meant to be met
BEND_LIMIT_CM = 1000.0  # what a radian beyond a knee's limits costs
STRETCH_ROWS = 600  # solved at once, which bounds the memory and the time between two chances to cancel
AHEAD_ROWS = 60  # at a stretch's end, solved again with the next; no correction is prepared for longer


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
LOCKED = Cost(0.0, 0.0, 0.0)
FLIGHT_STIFFNESS = 10.0  # times the cost of accelerating the root: in flight its correction is a straight line


@dataclass(frozen=True, eq=False, kw_only=True)
class Freedom:
    """What the solver may change."""

    limbs: Sequence[Limb] = ()
    idle: Sequence[Limb] = ()  # those of them that bear nothing, and stay as they are unless a target moves them
    bends_toes: bool = False
    turns_trunk: bool = False  # of a person
    travel: Cost  # of the root along the ground
    height: Cost  # of the root
    free: Mask  # (n,) the samples that may change
    trust: Mapping[Limb, Floats] = field(default_factory=dict)  # (n,) shares of the cost of leaving a limb's pose
    stops: Mapping[Limb, Stop] = field(default_factory=dict)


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


def stride_of(pose: Pose) -> int:
    """Returns how many samples lie between two of the solver's rows."""
    return max(min(round(pose.subject.motion.rate / RATE_HZ), (len(pose) - 1) // 2), 1)


def solve(pose: Pose, targets: Sequence[Target], freedom: Freedom) -> Solution:
    """Changes the pose."""
    return Problem(pose, targets, freedom).solved()


class Problem:
    """The same in steps, so that a window can stay responsive between them."""

    def __init__(self, pose: Pose, targets: Sequence[Target], freedom: Freedom) -> None:
        self._pose, self._freedom = pose, freedom
        self._stride = stride_of(pose)
        self._samples, self._rate = np.arange(0, len(pose), self._stride), pose.subject.motion.rate / self._stride
        self._targets = [target for target in targets if target.weights[self._samples].any()]
        self._linkage = Linkage(pose, freedom.limbs, freedom.stops, freedom.bends_toes, freedom.turns_trunk)
        self._levers = np.array(self._linkage.levers)
        costs = [freedom.travel, freedom.travel, freedom.height, *[JOINT] * (len(self._levers) - 3)]
        # A row stands for the samples around it, so it is fixed if any of them is.
        is_free = signals.moving_max(1.0 - freedom.free, self._stride - 1)[self._samples] == 0
        self._is_free = np.outer(is_free, [cost != LOCKED for cost in costs])
        self._costs = self._smoothness(costs)
        self._values = np.zeros(self._is_free.shape)
        self._least, self._most = np.full(self._values.shape, -np.inf), np.full(self._values.shape, np.inf)
        for knee in self._linkage.knees:
            self._least[:, knee.column] = knee.least[self._samples]
            self._most[:, knee.column] = knee.most[self._samples]
            if knee.limb in freedom.stops or knee.limb not in freedom.idle:
                self._values[:, knee.column] = knee.first[self._samples] * is_free

    def _smoothness(self, costs: list[Cost]) -> list[Floats]:
        """Returns the squared weights of the unknowns, and of the two differences that start on each row."""
        per_order = np.array([(c.size, c.speed * self._rate, c.acceleration * self._rate**2) for c in costs])
        weights = [np.tile(per_order[:, order] * self._levers, (len(self._samples), 1)) for order in range(3)]
        for limb, trust in self._freedom.trust.items():
            weights[0][:, self._linkage.columns[limb]] *= trust[self._samples, None]
        is_flying = in_flight(self._pose.subject)[self._pose.window][self._samples]
        weights[2][:-1][is_flying[1:], :3] *= FLIGHT_STIFFNESS
        return [weight**2 for weight in weights]

    def steps(self, most: int = MOST_STEPS) -> Iterator[float]:
        """Yields the share done."""
        count = len(self._samples)
        starts = range(0, max(count - AHEAD_ROWS, 1), STRETCH_ROWS - AHEAD_ROWS)
        for number, start in enumerate(starts):
            stop = min(start + STRETCH_ROWS, count)
            equations = self._equations(max(start - 2, 0), stop)
            for done in range(1, most + 1):
                is_settled = self._step(equations, start, stop)
                yield (number + done / most) / len(starts)
                if is_settled:
                    break
            # The next stretch starts from where this one has taken the body.
            self._values[stop:, :3] = self._values[stop - 1, :3] * self._is_free[stop:, :3]

    def _step(self, equations: Equations, start: int, stop: int) -> bool:
        """Takes one step on these rows, which join those before. Returns whether it was too small to matter."""
        rows = np.arange(max(start - 2, 0), stop)
        values = self._values[rows]
        beyond = values - np.clip(values, self._least[rows], self._most[rows])
        costs, is_free = [cost[rows] for cost in self._costs], self._is_free[rows] & (rows >= start)[:, None]
        step = equations.solved(values, costs, beyond, BEND_LIMIT_CM**2 * (beyond != 0), is_free)
        turns = np.abs(step[:, 3:]).max(axis=1, initial=0)
        scales = signals.smooth(signals.moving_max(np.maximum(turns / MOST_TURN_RAD, 1), 6), 2)[:, None]
        # A body that has strayed far must not be left behind where the step is cut short, so its speed is scaled.
        travel = np.diff(step[:, :2], axis=0, prepend=np.zeros((1, 2))) / scales
        step = step / scales
        if self._freedom.travel == FREE and is_free[2:, :2].all():
            step[:, :2] = np.cumsum(travel, axis=0)
        self._values[rows] += step
        return bool(max(np.abs(travel[1:]).max(initial=0), (np.abs(step) * self._levers)[:, 2:].max()) < SETTLED_CM)

    def _equations(self, start: int, stop: int) -> Equations:
        return Equations(self._linkage, self._targets, self._samples[start:stop], self._rate)

    def _slides(self) -> Iterator[tuple[slice, Floats]]:
        """Yields the steps of each firm hold's contacts, with the cm by which it has slid after each."""
        holds = [target for target in self._targets if isinstance(target, Hold)]
        slips = Equations(self._linkage, holds, self._samples, self._rate).slips(self._values)
        for misses, weights in zip(*slips, strict=True):
            for run in spans.runs(weights > FIRM_S * self._rate):
                yield run, length(np.cumsum(misses[run], axis=0))

    def pinned_slide(self) -> float:
        """Returns the most cm that a hold slides from one fixed row to another. Only a pivot can take any away."""
        is_fixed = ~self._is_free.any(axis=1)
        bound = (slid[is_fixed[1:][run]].max(initial=0) for run, slid in self._slides() if is_fixed[run.start])
        return float(max(bound, default=0))

    def solved(self) -> Solution:
        """Changes the pose."""
        for _ in self.steps():
            pass
        return self.apply()

    def apply(self) -> Solution:
        """Changes the pose."""
        pose, values = self._pose, self._values
        beyond = np.abs(values - np.clip(values, self._least, self._most)).max()
        slide = max((float(slid.max()) for _, slid in self._slides()), default=0.0)
        if self._stride > 1:
            values = signals.splined(values, np.arange(len(pose)) / self._stride) * self._freedom.free[:, None]
        self._linkage.turn(values)
        if values[:, :3].any():
            pose.shift_body(values[:, :3])
        return Solution(values[:, :3], slide, bool(beyond * BEND_LIMIT_CM > SETTLED_CM))
