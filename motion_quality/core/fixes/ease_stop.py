"""Eases a dead stop or start."""

from __future__ import annotations

from ..posing import respacing
from .base import Fix

FIX = Fix(
    id="ease_stop",
    label="Ease Stop",
    does="Slow into the pose, or out of it, and keep the pose and its frame",
    method=(
        "Brings the bones at fault to rest on the frame of the stop, over the blend or since the key before. On "
        "hand-keyed curves, the segment becomes Bezier or a handle is flattened."
    ),
    checks=("dead_stop",),
    plan=lambda subject, request: respacing.smoothed(subject, request.hit, request.tuning.blend),
    keeps_poses=True,
    takes_range=False,
)
