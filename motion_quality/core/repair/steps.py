"""Long work as a generator, so that a window can redraw between its steps, and cancel it by closing it."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Steps: TypeAlias = Generator[float, None, T]  # yields the share done, and returns the result


def finished(steps: Steps[T]) -> T:
    """Does all of the work at once."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def within(steps: Steps[T], start: float, end: float) -> Steps[T]:
    """Runs the steps as part of a larger job, mapping their progress to the range from `start` to `end`."""
    with closing(steps):
        while True:
            try:
                done = next(steps)
            except StopIteration as stop:
                return stop.value
            yield start + (end - start) * done
