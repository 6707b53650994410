"""Reads the screenshots of a scenario in tests/program."""

import numpy as np
from PIL import Image

from motion_quality.ui.overlay import colors


def picture(played, shot, editor):
    """The editor's (rows, columns, 3) pixels, and the frame of each column."""
    seen, folder = played
    shown = seen[shot]["editors"][editor]
    x, y, width, height = shown["box"]
    pixels = np.array(Image.open(folder / f"{shot}.png").convert("RGB"))[::-1][y : y + height, x : x + width]
    return pixels / 255, np.linspace(*shown["frames"], width, endpoint=False)


def painted(played, shot, editor, check):
    return colored(played, shot, editor, colors.of_kind(check), 0.03)


def colored(played, shot, editor, rgb, within=0.06):
    pixels, frames = picture(played, shot, editor)
    return np.abs(pixels - rgb).max(axis=2) < within, frames
