#!/usr/bin/env python3
"""Writes the pictures in docs/images from a real window. Needs BLENDER, Xvfb, ImageMagick and Chromium.

Name `basics` or `jobs` to make only that scenario's pictures.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import build
import in_window
from environment import ROOT

IMAGES = ROOT / "docs" / "images"
# By scenario: the pictures that are one screenshot each, and those of the web pages that it writes.
PICTURES = {
    "basics": ("panel", "slide", "fixed", "pie", "review", "compare"),
    "jobs": ("polish", "polish-fixed", "capture", "capture-cleaned", "clips", "clips-exported", "library"),
}
PAGES = {"basics": {"review-page": "review.html"}, "jobs": {"library-page": "audit/index.html"}}
PAGE_PX = (1100, 1000)
POINTER = ((0, 0), (0, 19), (4, 15), (8, 22), (11, 21), (8, 14), (14, 14))  # a screenshot has none
SMALL = ("-strip", "+dither", "-colors", "255")


def cropped(folder: Path, seen: dict[str, Any], shot: str) -> list[object]:
    """Returns ImageMagick's arguments for the part of a screenshot that the scenario noted."""
    steps: list[object] = ["(", folder / f"{shot}.png", "-crop", seen[shot]["crop"], "+repage"]
    if tip := seen[shot].get("pointer"):
        corners = " ".join(f"{tip[0] + x},{tip[1] + y}" for x, y in POINTER)
        steps += ["-fill", "white", "-stroke", "black", "-draw", f"polygon {corners}"]
    return [*steps, ")"]


def convert(*arguments: object) -> None:
    subprocess.run(["convert", *map(str, arguments)], check=True)


def make(scenario: str, blender: in_window.Blender, folder: Path) -> None:
    seen = blender.play(f"pictures.{scenario}", ROOT / "examples" / "walk.blend", folder)
    if scenario == "jobs":
        blender("-b", "-c", "motion_quality", "audit", folder / "takes", "--output", folder / "audit")
    for name in PICTURES[scenario]:
        convert(*cropped(folder, seen, name), *SMALL, IMAGES / f"{name}.png")
    for name, page in PAGES[scenario].items():
        width, height = PAGE_PX
        in_window.browse(folder / page, f"--window-size={width},{height + 100}", f"--screenshot={folder / name}.png")
        convert(folder / f"{name}.png", "-crop", f"{width}x{height}+0+0", "+repage", *SMALL, IMAGES / f"{name}.png")
    if scenario == "basics":
        convert(
            *cropped(folder, seen, "spike"), *cropped(folder, seen, "no spike"), "-append", *SMALL, IMAGES / "live.png"
        )
        frames = []
        for shot, seconds in seen["animation"]:
            frames += ["-delay", round(100 * seconds), *cropped(folder, seen, shot)]
        convert("-loop", 0, *frames, "+dither", "+remap", "-layers", "OptimizeTransparency", IMAGES / "loop.gif")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        blender = in_window.Blender(build.build(folder), folder / "user")
        for scenario in sys.argv[1:] or PICTURES:
            make(scenario, blender, folder)
