"""What the solver is asked for. Each target is a change from the pose as it is, over the pose's n samples.

A weight says how many centimeters of change to the pose a centimeter of miss is worth. Zero asks for nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..math.arrays import Floats


@dataclass(frozen=True, eq=False)
class Point:
    """A point that a bone carries."""

    bone: int
    path: Floats  # (n, 3)


@dataclass(frozen=True, eq=False)
class Hold:
    """Changes how a place between some points travels along the ground. Where that place lies is left open."""

    points: tuple[Point, ...]
    shares: Floats  # (n, points) that add up to 1; they shift as a foot rolls from heel to toe
    steps: Floats  # (n - 1, 3) cm to add to its step from each sample to the next
    weights: Floats  # (n,) in seconds, since the miss is a speed


@dataclass(frozen=True, eq=False)
class Shift:
    """Moves a point along an axis, and leaves it free across that."""

    point: Point
    axes: Floats  # (n, 3); for a height above a slope, what a centimeter along X, Y and Z adds to it
    distances: Floats  # (n,) cm
    weights: Floats  # (n,)
    is_least: bool = False  # the point may also move further
    against: Point | None = None  # the move is measured from this point's


@dataclass(frozen=True, eq=False)
class Heading:
    """Changes how the line from a heel to a ball turns over the ground."""

    heel: Point
    ball: Point
    steps: Floats  # (n - 1,) radians to add to its turn from each sample to the next
    weights: Floats  # (n,) in seconds, for the speed of the heel against the ball


@dataclass(frozen=True, eq=False)
class Bound:
    """Limits the length of a vector that a point's move adds to, or that of its second difference."""

    point: Point
    vectors: Floats  # (n, 3) as they are
    most: Floats  # (n,) cm
    weights: Floats  # (n,)
    is_acceleration: bool = False  # between the solver's rows
    against: Point | None = None


@dataclass(frozen=True, eq=False)
class Stop:
    """Brings a knee or an elbow back from bending the wrong way."""

    axes: Floats  # (n, 3) about which it bends
    lacking: Floats  # (n,) radians by which it has to bend further


Target = Hold | Heading | Shift | Bound
