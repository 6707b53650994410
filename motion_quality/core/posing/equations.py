"""The normal equations of the Gauss-Newton steps on m of the solver's rows.

All targets of one type are worked on at once, and get derivatives only on the rows where they pull.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..math import banded
from ..math.arrays import TINY, UP, Floats, Ints, Mask, cross, dot, flat, length, unit
from .linkage import WORLD, Linkage, Posed
from .targets import Bound, Heading, Hold, Point, Shift, Target

STENCILS = ((1.0,), (-1.0, 1.0), (1.0, -2.0, 1.0))  # a value, its difference and its second difference
PINNED = 1e20  # on the diagonal, this keeps an unknown where it is
AGAINST = np.array([1.0, -1.0])  # the shares of a point and of the one that it is measured from


@dataclass(frozen=True, eq=False)
class _Pulls:
    """A weighted misses of r parts each. One starts on a row, reaches over R rows, and measures a sum of Q points."""

    rows: Ints  # (A,)
    points: Ints  # (A, Q)
    shares: Floats  # (Q,) or (A, Q)
    axes: Floats  # (A, R, r, 3) what a move of that sum on each row adds to the miss
    misses: Floats  # (A, r)


class Equations:
    def __init__(self, linkage: Linkage, targets: Sequence[Target], samples: Ints, rate: float) -> None:
        """`samples` are those of the rows, which follow each other at `rate`."""
        self._linkage, self._samples, self._rate = linkage, samples, rate
        self._points: dict[Point | None, int] = {None: 0}
        targets = [target for target in targets if target.weights[samples].any()]
        self._add_holds([target for target in targets if isinstance(target, Hold)])
        self._add_headings([target for target in targets if isinstance(target, Heading)])
        self._add_shifts([target for target in targets if isinstance(target, Shift)])
        bounds = [target for target in targets if isinstance(target, Bound)]
        self._bounds = {
            order: self._stacked_bounds(group)
            for order in (0, 2)
            if (group := [bound for bound in bounds if bound.is_acceleration == bool(order)])
        }
        self._carriers = np.array([linkage.carrier(point.bone) if point else WORLD for point in self._points])
        self._paths = np.stack(
            [point.path[samples] if point else np.zeros((len(samples), 3)) for point in self._points]
        )

    def _numbers(self, groups: Iterable[Sequence[Point | None]], count: int) -> Ints:
        """Returns the (T, count) numbers of each target's points. Those that it lacks are a point that never moves."""
        padded = ([*group, *[None] * (count - len(group))] for group in groups)
        numbers = [[self._points.setdefault(point, len(self._points)) for point in group] for group in padded]
        return np.array(numbers, int).reshape(-1, count)

    def _on_rows(self, tracks: Iterable[Floats], *shape: int) -> Floats:
        """Returns T tracks of shape (n, ...) as one (T, m, ...) array."""
        return np.array([track[self._samples] for track in tracks]).reshape(-1, len(self._samples), *shape)

    def _between_rows(self, targets: Sequence[Hold | Heading], *shape: int) -> tuple[Floats, Floats]:
        """Returns the targets' (T, m - 1) weights and their (T, m - 1, ...) steps, from each row to the next."""
        weights = self._on_rows(target.weights for target in targets) * self._rate
        ways = (np.cumsum(np.concatenate([np.zeros((1, *shape)), target.steps]), axis=0) for target in targets)
        return np.minimum(weights[:, :-1], weights[:, 1:]), np.diff(self._on_rows(ways, *shape), axis=1)

    def _add_holds(self, holds: Sequence[Hold]) -> None:
        count = max((len(hold.points) for hold in holds), default=1)
        shares = self._on_rows((hold.shares @ np.eye(len(hold.points), count) for hold in holds), count)
        points = self._numbers((hold.points for hold in holds), count)
        self._holds = points, (shares[:, :-1] + shares[:, 1:]) / 2, *self._between_rows(holds, 3)

    def _add_headings(self, headings: Sequence[Heading]) -> None:
        points = self._numbers(((heading.ball, heading.heel) for heading in headings), 2)
        lines = flat(self._on_rows((heading.ball.path - heading.heel.path for heading in headings), 3))
        self._headings = points, lines, *self._between_rows(headings)

    def _add_shifts(self, shifts: Sequence[Shift]) -> None:
        self._shifts = (
            self._numbers(((shift.point, shift.against) for shift in shifts), 2),
            self._on_rows((shift.axes for shift in shifts), 3),
            self._on_rows(shift.distances for shift in shifts),
            self._on_rows(shift.weights for shift in shifts),
            np.array([shift.is_least for shift in shifts], bool),
        )

    def _stacked_bounds(self, bounds: Sequence[Bound]) -> tuple[Ints, Floats, Floats, Floats]:
        return (
            self._numbers(((bound.point, bound.against) for bound in bounds), 2),
            self._on_rows((bound.vectors for bound in bounds), 3),
            self._on_rows(bound.most for bound in bounds),
            self._on_rows(bound.weights for bound in bounds),
        )

    def slips(self, values: Floats) -> tuple[Floats, Floats]:
        """Returns the holds' (T, m - 1, 2) misses from each row to the next, and their weights."""
        places = Posed(self._linkage, self._samples, values).places(self._carriers, self._paths)
        return self._slips(places - self._paths), self._holds[2]

    def _slips(self, moves: Floats) -> Floats:
        points, shares, _, steps = self._holds
        return (np.einsum("tmq,tqmi->tmi", shares, np.diff(moves, axis=1)[points]) - steps)[..., :2]

    def _hold_pulls(self, moves: Floats) -> _Pulls:
        points, shares, weights, _ = self._holds
        at, rows = cells = np.nonzero(weights)
        axes = weights[cells][:, None, None, None] * np.multiply.outer(STENCILS[1], np.eye(3)[:2])
        return _Pulls(rows, points[at], shares[cells], axes, self._slips(moves)[cells] * weights[cells][:, None])

    def _heading_pulls(self, moves: Floats) -> _Pulls:
        points, was, weights, steps = self._headings
        now = was + flat(_against(moves, points))
        misses = (np.diff(np.arctan2(cross(was, now)[..., 2], dot(was, now))) + np.pi) % (2 * np.pi) - np.pi - steps
        at, rows = cells = np.nonzero(weights)
        across = cross(UP, now) / np.maximum(dot(now, now), 1)[..., None]
        weights = weights[cells] * length(was[at, rows + 1])
        axes = np.stack([-across[cells], across[at, rows + 1]], axis=1) * weights[:, None, None]
        return _Pulls(rows, points[at], AGAINST, axes[:, :, None], (misses[cells] * weights)[:, None])

    def _shift_pulls(self, moves: Floats) -> _Pulls:
        points, axes, distances, weights, is_least = self._shifts
        misses = dot(axes, _against(moves, points)) - distances
        at, rows = cells = np.nonzero((weights > 0) & ((misses < 0) | ~is_least[:, None]))
        weights = weights[cells][:, None]
        return _Pulls(
            rows, points[at], AGAINST, (axes[cells] * weights)[:, None, None], misses[cells][:, None] * weights
        )

    def _bound_pulls(self, moves: Floats) -> Iterator[_Pulls]:
        for order, (points, vectors, most, weights) in self._bounds.items():
            vectors = np.diff(vectors + _against(moves, points), order, axis=1)
            middle = slice(order // 2, order // 2 + vectors.shape[1])
            sizes, most, weights = length(vectors), most[:, middle], weights[:, middle]
            at, rows = cells = np.nonzero((sizes > most) & (weights > 0))
            outward, excess, weights = unit(vectors[cells]), (sizes - most)[cells], weights[cells]
            # The bound is a sphere, so a miss also grows with a move across it, the more so the further out it lies.
            across = np.sqrt(excess / np.maximum(sizes[cells], TINY))[:, None, None]
            axes = (across * np.eye(3) + (1 - across) * outward[:, None] * outward[..., None]) * weights[:, None, None]
            axes = np.stack([factor * axes for factor in STENCILS[order]], axis=1)
            yield _Pulls(rows, points[at], AGAINST, axes, outward * (excess * weights)[:, None])

    def _slopes(self, pulls: _Pulls, posed: Posed, places: Floats) -> Floats:
        """Returns the (A r, R, K) derivatives of the misses."""
        count, reach, parts, _ = pulls.axes.shape
        used = np.flatnonzero(pulls.points.any(axis=0))
        points, rows = pulls.points[:, None, used], pulls.rows[:, None, None] + np.arange(reach)[:, None]
        axes = pulls.axes[:, :, :, None] * pulls.shares[..., None, None, used, None]
        wrenches = np.concatenate([axes, cross(places[points, rows][:, :, None], axes)], axis=4)
        jacobians = posed.jacobians[self._carriers[points], rows].reshape(count, reach, 6 * len(used), -1)
        slopes = np.ascontiguousarray(wrenches.reshape(count, reach, parts, -1)) @ jacobians
        return np.swapaxes(slopes, 1, 2).reshape(count * parts, reach, -1)

    def solved(self, values: Floats, costs: list[Floats], beyond: Floats, stops: Floats, is_free: Mask) -> Floats:
        """Returns the (m, K) step of the unknowns that are (m, K) free.

        `costs` are the squared weights of the values, of their differences and of their second differences. Values
        that lie `beyond` a limit are taken back with the squared weights `stops`.
        """
        posed = Posed(self._linkage, self._samples, values)
        moves = (places := posed.places(self._carriers, self._paths)) - self._paths
        every = self._shift_pulls(moves), self._hold_pulls(moves), self._heading_pulls(moves), *self._bound_pulls(moves)
        terms = [
            (np.repeat(pulls.rows, pulls.misses.shape[1]), self._slopes(pulls, posed, places), pulls.misses.ravel())
            for pulls in every
            if len(pulls.rows)
        ]
        # Leaving out the unknowns that nothing pulls on, such as those of a sound arm, saves most of the time.
        is_pulled = np.any([values.any(axis=0), *(slopes.any(axis=(0, 1)) for _, slopes, _ in terms)], axis=0)
        used, step = np.flatnonzero(is_pulled & is_free.any(axis=0)), np.zeros(values.shape)
        if not (width := len(used)):
            return step
        diagonals, right = _smoothness(values[:, used], [cost[:, used] for cost in costs])
        diagonals[0] += stops[:, used] + PINNED * ~is_free[:, used]
        right -= (stops * beyond)[:, used]
        bands, along = np.zeros((len(values), width, 3 * width)), np.arange(width)
        for band, diagonal in enumerate(diagonals):
            bands[:, along, band * width + along] = diagonal
        for reach in range(1, len(STENCILS) + 1):
            if group := [term for term in terms if term[1].shape[1] == reach]:
                rows, slopes, misses = (np.concatenate(parts) for parts in zip(*group, strict=True))
                _add_squares(bands, right, rows, slopes[..., used], misses)
        step[:, used] = banded.solve(bands, right * is_free[:, used])
        return step * is_free


def _against(moves: Floats, pairs: Ints) -> Floats:
    """Returns the (T, m, 3) moves of the first point of each pair, less those of the second."""
    return moves[pairs[:, 0]] - moves[pairs[:, 1]]


def _add_squares(bands: Floats, right: Floats, rows: Ints, slopes: Floats, misses: Floats) -> None:
    """Adds the squares of (A,) misses with (A, R, K) slopes, which start on these rows, to the normal equations."""
    order, (count, reach, width) = np.argsort(rows, kind="stable"), slopes.shape
    rows, firsts, groups = np.unique(rows[order], return_index=True, return_inverse=True)
    ranks = np.arange(count) - firsts[groups]
    by_row = np.zeros((len(rows), ranks.max() + 1, reach * width + 1))
    by_row[groups, ranks] = np.column_stack([slopes.reshape(count, -1), misses])[order]
    for at in range(reach):
        squares = np.swapaxes(by_row[..., at * width : (at + 1) * width], 1, 2) @ by_row[..., at * width :]
        to = slice(at, at + len(rows)) if rows[-1] == len(rows) - 1 else rows + at
        bands[to, :, : (reach - at) * width] += squares[..., :-1]
        right[to] -= squares[..., -1]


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
