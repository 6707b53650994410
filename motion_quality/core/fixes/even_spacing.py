"""Takes a hitch out of a move."""

from __future__ import annotations

from ..posing import respacing
from .base import Fix

FIX = Fix(
    id="even_spacing",
    label="Even Spacing",
    does="Pass through the pose at the speed of the move",
    method=(
        "Replaces a hitch by the smoothest curve through the pose in its middle, which on hand-keyed curves turns the "
        "handles. The keys of a reversal may move. A jump in speed gets one velocity on both sides of its pose."
    ),
    checks=("hitch",),
    plan=lambda subject, request: respacing.smoothed(subject, request.hit, request.tuning.blend),
    keeps_poses=True,
    takes_range=False,
)
