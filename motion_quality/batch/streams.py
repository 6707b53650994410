"""Keeps Blender's chatter out of our output."""

from __future__ import annotations

import logging
import os
import sys
from typing import TextIO


def claim_stdout(verbose: bool) -> TextIO:
    """Returns the real stdout. From then on, all other printing goes to stderr if verbose, or else nowhere.

    Importers print from C, and Blender adds a banner at exit, so this works on file descriptors.
    """
    sys.stdout.flush()
    own = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace")
    os.dup2(2 if verbose else os.open(os.devnull, os.O_WRONLY), 1)
    return own


def show_tracebacks() -> None:
    logger = logging.getLogger(__name__.rsplit(".", 2)[0])
    logger.setLevel(logging.DEBUG)
    logger.addHandler(logging.StreamHandler())
