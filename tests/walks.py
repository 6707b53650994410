"""The example's walk as arrays and as BVH, and short ways to ask about a report."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from example import defects, gait
from motion_quality import api
from motion_quality.core.maths import quaternion
from motion_quality.formats import report_json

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
TO_Y_UP = quaternion.from_rotation_vector(np.array([-np.pi / 2, 0, 0]))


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
    return kinds(report_json.clip_from_dict(clip))


def kinds(report):
    return [(finding.check, finding.bone) for finding in defects_in(report)]


def seconds(report, item):
    return (item.frame_start - 1) / report.fps, (item.frame_end - 1) / report.fps


def assert_same_findings(first, second, frames=1):
    assert kinds(first) == kinds(second)
    for a, b in zip(defects_in(first), defects_in(second), strict=True):
        assert np.allclose(seconds(first, a), seconds(second, b), atol=frames / first.sample_rate + 1e-3)
        assert np.isclose(a.value, b.value, rtol=0.03)


def bvh_text(walk):
    """Y up, in centimetres, with ZXY rotations."""

    def vector(values):
        return " ".join(f"{value:.4f}" for value in quaternion.rotate(TO_Y_UP, values) * 100)

    order = []

    def joint(bone, indent):
        order.append(bone)
        channels = "3" if bone else "6 Xposition Yposition Zposition"
        inner = [
            f"OFFSET {vector(gait.OFFSETS[bone] * bool(bone))}",
            f"CHANNELS {channels} Zrotation Xrotation Yrotation",
        ]
        children = [child for child, parent in enumerate(gait.PARENTS) if parent == bone]
        inner += [line for child in children for line in joint(child, indent)]
        if not children:
            inner += ["End Site", "{", f"{indent}OFFSET {vector(gait.TAILS[bone] - gait.HEADS[bone])}", "}"]
        return [f"{'JOINT' if bone else 'ROOT'} {gait.NAMES[bone]}", "{", *(indent + line for line in inner), "}"]

    lines = ["HIERARCHY", *joint(0, "  "), "MOTION", f"Frames: {len(walk.root)}", f"Frame Time: {1 / walk.rate:.7f}"]
    turns = quaternion.multiply(quaternion.multiply(TO_Y_UP, walk.turns[:, order]), quaternion.inverse(TO_Y_UP))
    x, y, z = (quaternion.rotate(turns, axis) for axis in np.eye(3))
    angles = np.stack([np.arctan2(-y[..., 0], y[..., 1]), np.arcsin(y[..., 2]), np.arctan2(-x[..., 2], z[..., 2])], -1)
    rows = np.degrees(angles).reshape(len(walk.root), -1)
    lines += [
        f"{vector(root)} {' '.join(f'{value:.4f}' for value in row)}" for root, row in zip(walk.root, rows, strict=True)
    ]
    return "\n".join(lines) + "\n"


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
