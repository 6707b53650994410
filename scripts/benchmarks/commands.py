"""The command line, as whole processes."""

from __future__ import annotations

import compileall
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from environment import ROOT

from .measuring import FRAMES, Figure, faster, seconds, take
from .scenes import imported

# Linux's own count of this process's peak, which unlike ru_maxrss leaves out the one that started it.
_MEASURED = """
import re, sys
from motion_quality.cli.main import main
status = main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1] if sys.platform == "linux" else "nan")
sys.exit(status)
"""


def check(folder: Path, *arguments: object) -> float:
    """The parent's peak memory in MB."""
    options = ["--format", "json", "--output", folder / "report.json", "--quiet"]
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, "check", *map(str, (*arguments, *options))], capture_output=True, text=True
    )
    assert done.returncode < 2 and not done.stderr, done.stderr
    return float(done.stdout) / 1024


def bvh(folder: Path) -> Iterator[Figure]:
    path = take(folder)
    compileall.compile_dir(ROOT / "motion_quality", quiet=1)  # as an installation does
    yield faster(
        "check of a BVH, against Blender's importer",
        seconds(lambda: imported(path), 1),
        seconds(lambda: check(folder, path)),
        5,
    )


def length(folder: Path) -> Iterator[Figure]:
    short, long, peaks = take(folder), take(folder, 10 * FRAMES), list[float]()
    once, tenfold = seconds(lambda: check(folder, short)), seconds(lambda: peaks.append(check(folder, long)), 1)
    yield Figure(
        "Time for ten times the frames", tenfold / once, 12, f"{tenfold:.1f} s against {once:.2f} s", is_most=True
    )
    yield Figure("Its memory in GiB", max(peaks) / 1024, 1, "", is_most=True)


def _copies(folder: Path, count: int, frames: int) -> Path:
    (copies := folder / f"{count} takes").mkdir()
    for at in range(count):
        os.link(take(folder, frames), copies / f"take{at:04}.bvh")
    return copies


def library(folder: Path) -> Iterator[Figure]:
    takes, cache = _copies(folder, 120, 1500), folder / "cache"
    one = seconds(lambda: check(folder, takes, "--jobs", 1), 1)
    two = seconds(lambda: check(folder, takes, "--jobs", 2, "--cache", cache), 1)
    yield faster("Two workers, against one", one, two, 1.7)
    yield faster("A cached run, against the first", two, seconds(lambda: check(folder, takes, "--cache", cache)), 10)


def growth(folder: Path) -> Iterator[Figure]:
    (few, small), (many, large) = (
        (check(folder, _copies(folder, count, 120)), (folder / "report.json").stat().st_size / 2**20)
        for count in (200, 2000)
    )
    detail = f"{many - few:.1f} MB against {large - small:.1f} MB of JSON"
    yield Figure(
        "Growth from 200 to 2,000 files, over the report's", (many - few) / (large - small), 1, detail, is_most=True
    )
