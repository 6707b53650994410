#!/usr/bin/env python3
"""Writes the pictures in docs/images from a real window. Needs BLENDER, Xvfb and ImageMagick."""

import subprocess
import tempfile
from pathlib import Path

import build
from environment import ROOT
from in_window import Blender

WHOLE, VIEWPORT = "1600x1000+0+0", "1312x850+0+26"
CROPS = {"panel": WHOLE, "slide": VIEWPORT, "ghost": VIEWPORT, "fixed": VIEWPORT, "compare": WHOLE}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        Blender(build.build(folder), folder / "user").play("pictures", ROOT / "examples" / "walk.blend", folder)
        for shot, crop in CROPS.items():
            source, target = folder / f"{shot}.png", ROOT / "docs" / "images" / f"{shot}.png"
            subprocess.run(
                ["convert", source, "-crop", crop, "+repage", "-strip", "-quality", "90", target], check=True
            )
