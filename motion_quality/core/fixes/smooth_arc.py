"""Rounds a corner, or takes out a wobble."""

from __future__ import annotations

from ..posing import respacing
from .base import Fix

FIX = Fix(
    id="smooth_arc",
    label="Smooth Arc",
    does="Round a corner through its pose, or bring a wobble onto the arc",
    method=(
        "At a corner, gives the bones at fault one velocity on both sides of the pose, which on hand-keyed curves "
        "aligns the handles. A wobble is replaced by the smoothest curve between its ends, which may move its key."
    ),
    checks=("broken_arc",),
    plan=lambda subject, request: respacing.smoothed(subject, request.hit, request.tuning.blend),
    keeps_poses=True,
    takes_range=False,
)
