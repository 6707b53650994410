#!/usr/bin/env python3
"""Writes the pictures in docs/images from a real window. Needs BLENDER, Xvfb, ImageMagick and Chromium."""

import subprocess
import tempfile
from pathlib import Path

import build
import in_window
from environment import ROOT

EDITORS, VIEWPORT, LOWER = "1586x1030+0+26", "1586x650+0+26", "1586x305+0+675"
# Each picture's screenshots from top to bottom, and the part of them that it shows.
PICTURES = {
    "panel": (["panel"], EDITORS),
    "live": (["spike", "no spike"], LOWER),
    "slide": (["slide"], VIEWPORT),
    "pie": (["pie"], VIEWPORT),
    "fixed": (["fixed"], EDITORS),
    "review": (["review"], EDITORS),
    "review-page": (["page"], "1160x1365+20+0"),
    "compare": (["compare"], EDITORS),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        blender = in_window.Blender(build.build(folder), folder / "user")
        blender.play("pictures.walkthrough", ROOT / "examples" / "walk.blend", folder)
        in_window.browse(folder / "review.html", "--window-size=1200,1500", f"--screenshot={folder / 'page.png'}")
        for picture, (shots, crop) in PICTURES.items():
            sources, target = [folder / f"{shot}.png" for shot in shots], ROOT / "docs" / "images" / f"{picture}.png"
            steps = ["-crop", crop, "+repage", "-append", "-strip", "-define", "png:compression-level=9"]
            subprocess.run(["convert", *sources, *steps, target], check=True)
