"""Prints each figure beside its bar, and exits with 1 if one is missed."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from motion_quality.batch import streams

from . import actions, commands, keys, playback, releases, repairs, scenes
from .measuring import Figure

PARTS: dict[str, Callable[[Path], Iterator[Figure]]] = {
    "baked": scenes.baked,
    "rigify": scenes.rigify,
    "actions": actions.many_actions,
    "bvh": commands.bvh,
    "length": commands.length,
    "repairs": lambda folder: repairs.cost(folder, options.takes),
    "keys": lambda folder: keys.reduction(folder, options.takes),
    "library": commands.library,
    "growth": commands.growth,
    "release": lambda folder: releases.against(folder, options.against, options.character),
    "playback": playback.frame_rate,
}

parser = argparse.ArgumentParser(prog="benchmark.py")
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument(
    "--takes", type=Path, metavar="FOLDER", help="takes for `repairs` (BVH) and `keys`, not a generated one"
)
parser.add_argument("--against", default="96f9bd5", metavar="COMMIT", help="for `release`; the default is 0.3.0")
parser.add_argument("--character", type=Path, metavar="FILE", help="for `release`, not a generated one")
options: argparse.Namespace = parser.parse_args()
left_out = {"growth", "release"}  # these take minutes
if "BLENDER" not in os.environ:
    left_out.add("playback")
chosen = options.parts or [name for name in PARTS if name not in left_out]
if not set(chosen) <= set(PARTS):
    parser.error(f"the parts are {', '.join(PARTS)}")
stdout, has_missed = streams.claim_stdout(verbose=False), False
with tempfile.TemporaryDirectory() as folder:
    for figure in (figure for name in chosen for figure in PARTS[name](Path(folder))):
        print(figure, file=stdout, flush=True)
        has_missed |= not figure.holds
sys.stderr.flush()
os._exit(has_missed)  # the 4.x wheels can hang in an orderly exit
