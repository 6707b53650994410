"""What the parts share."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from example import capture
from example.bvh import bvh_text

FRAMES = 10_000


@dataclass(frozen=True)
class Figure:
    title: str
    value: float
    bar: float
    detail: str
    is_most: bool = False

    @property
    def holds(self) -> bool:
        return self.value <= self.bar if self.is_most else self.value >= self.bar

    def __str__(self) -> str:
        bar = f"{'at most' if self.is_most else 'at least'} {self.bar:g}"
        return f"{'ok  ' if self.holds else 'MISS'} {self.title:<46}{self.value:7.2f}  {bar:<14}{self.detail}"


def faster(title: str, baseline: float, own: float, bar: float) -> Figure:
    return Figure(title, baseline / own, bar, f"{baseline:.2f} s against {own:.2f} s")


def seconds(work: Callable[[], object], tries: int = 3, clock: Callable[[], float] = time.perf_counter) -> float:
    """The least, since other work on the machine only ever adds."""
    taken = []
    for _ in range(tries):
        start = clock()
        work()
        taken.append(clock() - start)
    return min(taken)


def take(folder: Path, frames: int = FRAMES) -> Path:
    if not (path := folder / f"take{frames}.bvh").exists():
        path.write_text(bvh_text(capture.take(frames), capture.BONES))
    return path
