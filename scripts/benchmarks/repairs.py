"""What `fix` and `clean` cost against a `check` of the same file, in one process and so without start-up."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from example import defects, gait
from example.bvh import bvh_text
from motion_quality.batch import native
from motion_quality.batch.jobs import Job
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.selection import Selection
from motion_quality.core.config.settings import Settings
from motion_quality.core.repair.options import FixOptions

from .measuring import Figure, seconds

MOST_CHECKS = 15
NOISE_DEG = 0.6  # on every bone, as video estimation leaves it


def cost(folder: Path, takes: Path | None = None) -> Iterator[Figure]:
    """For each BVH file in `takes`, or else for a generated take with noise on every bone."""
    for path in sorted(takes.glob("*.bvh")) if takes else [_noisy_take(folder)]:
        checking = seconds(partial(_check, path), clock=time.process_time)
        for command in ("fix", "clean"):
            options = FixOptions(output=str(folder / "repaired.bvh"), is_clean_up=command == "clean")
            own = seconds(Job(str(path), Selection(), Settings(), options).run, 1, time.process_time)
            detail = f"{own:.2f} s against {checking:.2f} s"
            yield Figure(f"{command} of {path.stem}, in checks", own / checking, MOST_CHECKS, detail, is_most=True)


def _check(path: Path) -> None:
    for clip in native.read(path, Settings()).clips:
        analyze(clip, Settings())


def _noisy_take(folder: Path) -> Path:
    walk = defects.example()
    for seed, bone in enumerate(gait.NAMES):
        walk = defects.shaken(walk, bone, 0, walk.times[-1], NOISE_DEG, seed)
    (path := folder / "noisy_walk.bvh").write_text(bvh_text(walk))
    return path
