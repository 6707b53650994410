"""The normal equations of one Gauss-Newton step, on m of the solver's rows."""

from __future__ import annotations

import numpy as np

from ..math import banded
from ..math.arrays import TINY, UP, Floats, Ints, Mask, cross, dot, flat, length, unit
from .linkage import Posed
from .targets import Bound, Heading, Hold, Point, Shift, Target

STENCILS = ((1.0,), (-1.0, 1.0), (1.0, -2.0, 1.0))  # a value, its difference and its second difference
PINNED = 1e20  # on the diagonal, this keeps an unknown where it is


class Equations:
    def __init__(self, posed: Posed, samples: Ints, rate: float) -> None:
        """`samples` are those of the rows, which follow each other at `rate`."""
        self._posed, self._samples, self._rate = posed, samples, rate
        self._places: dict[Point, Floats] = {}
        # Weighted (rows, r, 1 or 2, K) derivatives with their (rows, r) misses, of terms that span one row or two.
        self._dense: tuple[list[tuple[Floats, Floats]], ...] = [], []
        self._sparse: list[tuple[Ints, Floats, Floats]] = []  # the same for terms on a few rows, after those rows

    def add(self, target: Target) -> None:
        if not (weights := target.weights[self._samples]).any():
            return
        if isinstance(target, Hold):
            self._add_hold(target)
        elif isinstance(target, Shift):
            self._add_shift(target, weights)
        elif isinstance(target, Heading):
            self._add_heading(target, weights)
        else:
            self._add_bound(target, weights)

    def _place(self, point: Point) -> Floats:
        if point not in self._places:
            self._places[point] = self._posed.places(point.bone, point.path)
        return self._places[point]

    def _moves(self, point: Point, against: Point | None = None) -> Floats:
        moves = self._place(point) - point.path[self._samples]
        return moves - self._moves(against) if against else moves

    def _slopes(self, point: Point, axes: Floats, against: Point | None = None) -> Floats:
        slopes = self._posed.slopes(point.bone, self._place(point), axes)
        return slopes - self._slopes(against, axes) if against else slopes

    def slips(self, hold: Hold) -> tuple[Floats, Floats, Floats]:
        """Returns the hold's (m - 1, 2) misses from each row to the next, with their weights and the points' shares."""
        weights, shares = hold.weights[self._samples], hold.shares[self._samples]
        weights, shares = np.minimum(weights[:-1], weights[1:]) * self._rate, (shares[:-1] + shares[1:]) / 2
        moves = np.stack([self._moves(point)[:, :2] for point in hold.points], axis=1)
        wanted = np.cumsum(np.concatenate([np.zeros((1, 2)), hold.steps[:, :2]]), axis=0)[self._samples]
        return np.einsum("mp,mpi->mi", shares, np.diff(moves, axis=0)) - np.diff(wanted, axis=0), weights, shares

    def _add_hold(self, hold: Hold) -> None:
        misses, weights, shares = self.slips(hold)
        along_ground = np.broadcast_to(np.eye(3)[:2], (len(self._samples), 2, 3))
        slopes = [self._slopes(point, along_ground) for point in hold.points]
        both = np.zeros((len(misses), 2, 2, slopes[0].shape[2]))
        for slope, share in zip(slopes, shares.T * weights, strict=True):
            both[:, :, 0] -= share[:, None, None] * slope[:-1]
            both[:, :, 1] += share[:, None, None] * slope[1:]
        self._dense[1].append((both, misses * weights[:, None]))

    def _add_shift(self, shift: Shift, weights: Floats) -> None:
        axes = shift.axes[self._samples]
        misses = dot(axes, self._moves(shift.point, shift.against)) - shift.distances[self._samples]
        if shift.is_least:
            weights = np.where(misses < 0, weights, 0)
        if weights.any():
            slopes = self._slopes(shift.point, (axes * weights[:, None])[:, None], shift.against)
            self._dense[0].append((slopes[:, :, None], (misses * weights)[:, None]))

    def _add_heading(self, heading: Heading, weights: Floats) -> None:
        was = flat(heading.ball.path - heading.heel.path)[self._samples]
        now = flat(self._place(heading.ball) - self._place(heading.heel))
        turned, wanted = np.arctan2(cross(was, now)[:, 2], dot(was, now)), np.cumsum(np.append(0, heading.steps))
        weights = np.minimum(weights[:-1], weights[1:]) * self._rate * length(was)[1:]
        across = cross(UP, now) / np.maximum(dot(now, now), 1)[:, None]
        slopes = self._slopes(heading.ball, across[:, None], heading.heel)
        both = np.stack([-slopes[:-1], slopes[1:]], axis=2) * weights[:, None, None, None]
        self._dense[1].append((both, (np.diff(np.unwrap(turned) - wanted[self._samples]) * weights)[:, None]))

    def _add_bound(self, bound: Bound, weights: Floats) -> None:
        order = 2 if bound.is_acceleration else 0
        vectors = np.diff(bound.vectors[self._samples] + self._moves(bound.point, bound.against), order, axis=0)
        middle = slice(order // 2, order // 2 + len(vectors))
        sizes, most, weights = length(vectors), bound.most[self._samples][middle], weights[middle]
        if not len(rows := np.flatnonzero((sizes > most) & (weights > 0))):
            return
        # The bound is a sphere, so a miss also grows with a move across it, the more so the further out it lies.
        outward, excess = unit(vectors[rows]), sizes[rows] - most[rows]
        across = np.sqrt(excess / np.maximum(sizes[rows], TINY))[:, None, None]
        axes = (across * np.eye(3) + (1 - across) * outward[:, None] * outward[..., None]) * weights[rows, None, None]
        slopes = self._slopes(bound.point, np.broadcast_to(np.eye(3), (len(self._samples), 3, 3)), bound.against)
        parts = [factor * axes @ slopes[rows + at] for at, factor in enumerate(STENCILS[order])]
        self._sparse.append((rows, np.stack(parts, axis=2), outward * (excess * weights[rows])[:, None]))

    def solved(self, values: Floats, costs: list[Floats], beyond: Floats, stops: Floats, is_free: Mask) -> Floats:
        """Returns the (m, K) step of the unknowns that are (m, K) free.

        `costs` are the squared weights of the values, of their differences and of their second differences. Values
        that lie `beyond` a limit are taken back with the squared weights `stops`.
        """
        terms: list[tuple[Ints, Floats, Floats]] = list(self._sparse)
        for group in filter(None, self._dense):
            slopes, misses = (np.concatenate(parts, axis=1) for parts in zip(*group, strict=True))
            if len(misses):  # a single pose has no step from one row to the next
                terms.append((np.arange(len(misses)), slopes, misses))
        # Leaving out the unknowns that nothing pulls on, such as those of a sound arm, saves most of the time.
        is_pulled = np.any([values.any(axis=0), *(slopes.any(axis=(0, 1, 2)) for _, slopes, _ in terms)], axis=0)
        used, step = np.flatnonzero(is_pulled & is_free.any(axis=0)), np.zeros(values.shape)
        if not (width := len(used)):
            return step
        diagonals, right = _smoothness(values[:, used], [cost[:, used] for cost in costs])
        diagonals[0] += stops[:, used] + PINNED * ~is_free[:, used]
        right -= (stops * beyond)[:, used]
        bands, along = np.zeros((len(values), width, 3 * width)), np.arange(width)
        for band, diagonal in enumerate(diagonals):
            bands[:, along, band * width + along] = diagonal
        for rows, slopes, misses in terms:
            reach, slopes = slopes.shape[2], slopes[..., used].reshape(*misses.shape, -1)
            for at in range(reach):
                first = np.swapaxes(slopes[..., at * width : (at + 1) * width], 1, 2)
                to = slice(at, at + len(rows)) if rows[-1] == len(rows) - 1 else rows + at
                bands[to, :, : (reach - at) * width] += first @ slopes[..., at * width :]
                right[to] -= (first @ misses[..., None])[..., 0]
        step[:, used] = banded.solve(bands, right * is_free[:, used])
        return step * is_free


def _smoothness(values: Floats, costs: list[Floats]) -> tuple[Floats, Floats]:
    """Returns the (3, m, K) diagonals of the three bands, and the (m, K) right-hand side."""
    diagonals, right = np.zeros((3, *values.shape)), np.zeros(values.shape)
    for order, stencil in enumerate(STENCILS):
        changes = np.diff(values, order, axis=0)
        rows, weights = len(changes), costs[order][: len(changes)]
        for at, factor in enumerate(stencil):
            right[at : at + rows] -= factor * weights * changes
            for band, other in enumerate(stencil[at:]):
                diagonals[band, at : at + rows] += factor * other * weights
    return diagonals, right
