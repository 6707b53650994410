"""Writes each key's rotation the way that lies nearest to the key before."""

from __future__ import annotations

from functools import partial

from ..data.curves.model import FLIPS
from .base import Fix, mending

FIX = Fix(
    id="unroll",
    label="Unroll",
    does="Take the flips out of the bone's rotation curves",
    method=(
        "Changes the sign of a quaternion, or adds full turns to Euler angles or takes their other solution, from "
        "each flip of the bone on. Every key keeps its rotation, and its handles go with it."
    ),
    checks=("rotation_flip",),
    plan=partial(mending, kinds=FLIPS, remark="changed no keyed pose"),
    takes_range=False,
)
