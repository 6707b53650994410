"""The example's walk as arrays and as BVH, and short ways to ask about a report."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from example import defects, gait
from example.bvh import bvh_text
from motion_quality import api
from motion_quality.formats.decoding import decoded

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "walk.blend"
EXAMPLE_FINDINGS = [
    ("foot_slide", "Foot.L"),
    ("jitter", "Forearm.R"),
    ("ground_penetration", None),
    ("pop", "Head"),
    ("freeze", None),
    ("floating", None),
]
STANDING_NOTES = ("low_sample_rate", "missing_motion")
FIRST = len(STANDING_NOTES)  # the first defect's place in a report of the walk at 30 Hz


def check(walk, names=gait.NAMES, **settings):
    return api.check_arrays(
        gait.PARENTS,
        rate=walk.rate,
        offsets=gait.OFFSETS,
        rotations=walk.turns,
        positions=walk.root,
        names=names,
        settings=api.Settings(**settings),
    )


def defects_in(report):
    """Every finding but the notes that the walk has by nature: its rate, no fingers, and ends that nearly meet."""
    return [
        each for each in report.findings if each.severity != "info" or each.check not in (*STANDING_NOTES, "loop_seam")
    ]


def kinds_in_json(clip):
    return kinds(decoded(api.ClipReport, clip))


def kinds(report):
    return [(finding.check, finding.bone) for finding in defects_in(report)]


def seconds(report, item):
    return (item.frame_start - 1) / report.fps, (item.frame_end - 1) / report.fps


def assert_same_findings(first, second, frames=1):
    assert kinds(first) == kinds(second)
    for a, b in zip(defects_in(first), defects_in(second), strict=True):
        assert np.allclose(seconds(first, a), seconds(second, b), atol=frames / first.sample_rate + 1e-3)
        assert np.isclose(a.value, b.value, rtol=0.03)


def write_bvh(path, walk):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(bvh_text(walk))
    return path


def write_library(folder, count=4):
    """Short walks, of which every second has a pop."""
    walks = (defects.spiked(gait.walk(30, 2 + at / 10), "Head", 1, 10 * (at % 2)) for at in range(count))
    return [write_bvh(folder / f"take{at}.bvh", walk) for at, walk in enumerate(walks)]


def start(*arguments, **more):
    """The command line as a process of its own."""
    command = [sys.executable, "-m", "motion_quality", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | more
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value
