"""Replaces invalid keys."""

from __future__ import annotations

from functools import partial

from ..data.curves.model import INVALID
from .base import Fix, mending

FIX = Fix(
    id="interpolate_across",
    label="Interpolate Across",
    does="Replace invalid keys with the motion that leads from before them to after",
    method=(
        "Bridges every invalid key of the bone's channel, with least jerk in baked curves and straight in others. "
        "At the clip's ends the nearest valid key holds, and a curve that has none gets its rest value. Curves "
        "for bones that do not exist are left, since they may only need renaming."
    ),
    checks=("invalid_value",),
    plan=partial(mending, kinds=INVALID, remark="changed no valid key"),
    rank=lambda _subject, _check, hit: 0 if hit.faults else None,
    takes_range=False,
)
