"""The frame rate of a real window with 5,000 findings on show."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from pathlib import Path

import build
from environment import ROOT
from in_window import Blender

from .measuring import Figure


def frame_rate(folder: Path) -> Iterator[Figure]:
    seen = Blender(build.build(folder), folder / "user").play("playback", ROOT / "examples" / "walk.blend", folder)
    on, off = (statistics.median(seen[state]) for state in ("on", "off"))
    yield Figure(
        "Frame rate with the overlays on, over off",
        off / on,
        0.9,
        f"{1000 * on:.1f} ms a frame against {1000 * off:.1f}",
    )
