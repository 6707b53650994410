"""What bears the body. It is the floor, unless the user says otherwise or there is evidence for something else."""

from __future__ import annotations

import numpy as np

from ..body import names
from ..config.settings import FOOTINGS
from ..data.clip import Clip
from ..math.arrays import Floats, length
from ..motion.motion import Motion
from .floor import BEARING_HIP_CM
from .ground import Ground
from .ground_speed import keep_stepping
from .pedaling import is_pedaling
from .soles import BALL, Sole
from .stance import Feet
from .tolerances import REACH_CM

OFF_THE_FLOOR = ("air", "carried")  # the footings under which no part of the body stands on the floor
# A game plays these at any height. Legs that flail or paddle look like those of a walk in place.
AIR_WORDS = frozenset(
    {"air", "airborne", "midair", "flight", "ladder", "ledge", "flap", "swim", "swimming", "glide", "gliding"}
    | {
        verb + ending
        for verb in ("fall", "fly", "hover", "float", "jump", "hang", "climb", "drown")
        for ending in ("", "ing")
    }
)
SWING_TIMES = 3.0  # times as far as the body moves: how far its feet swing in a walk on the spot
DANGLING_SHARE = 0.8  # of the clip; a hand or a tail that only dips under the feet does so for less


def answer_in(clip: Clip) -> str | None:
    """Returns the footing that is marked on most of the clip. Of two marks on one frame, the later holds."""
    marked = np.full(len(clip.frames), "", object)
    for mark in clip.marks:
        if mark.kind in FOOTINGS:
            marked[clip.span(mark.frame_start, mark.frame_end)] = mark.kind
    return next((footing for footing in FOOTINGS if np.mean(marked == footing) > 0.5), None)


def is_named_for_the_air(*titles: str) -> bool:
    return any(names.suggests(title, AIR_WORDS) for title in titles)


def infer(feet: Feet, ground: Ground, gaps: Floats, is_resting: bool, is_named: bool) -> str:
    """Returns the footing that the clip shows, which is "floor" without evidence for another.

    `gaps` (N,) lie under the body's lowest point. With `is_resting`, the body stands still or lies on the floor itself.
    None of the evidence grows with a fault of height: a body that is moved up or down still stands or steps.
    """
    motion, soles = feet.motion, feet.soles
    if is_pedaling(motion):
        return "carried"
    if is_named and not is_resting:
        return "air"
    # Legs of one bone can neither hold a foot still nor lift one, so their gait never shows a speed.
    is_stiff = all(sole.leg.limb.is_straight for sole in soles)
    if _swing_under_the_body(motion, soles) and (is_stiff or (not ground.velocity.any() and keep_stepping(feet))):
        return "in_place"
    if ground.floor.is_known:
        stands = ground.floor.is_firm or ground.velocity.any()
        return "air" if not stands and gaps.min() > REACH_CM else "floor"
    return "air" if _legs_dangle(motion, soles) else "floor"


def _swing_under_the_body(motion: Motion, soles: list[Sole]) -> bool:
    swing = max(float(length(np.ptp(sole.points[:, BALL, :2], axis=0))) for sole in soles)
    return bool(swing > SWING_TIMES * max(float(length(np.ptp(motion.center[:, :2], axis=0))), REACH_CM))


def _legs_dangle(motion: Motion, soles: list[Sole]) -> bool:
    """Returns whether a tail or the like hangs below the feet throughout, as in a creature that flies or swims."""
    feet = np.min([sole.points[..., 2].min(axis=1) for sole in soles], axis=0)
    hips = motion.positions[:, soles[0].leg.hip, 2]
    lowest = motion.positions[:, motion.solid_bones, 2].min(axis=1)
    return bool(np.mean((lowest < feet - REACH_CM) & (hips > feet + BEARING_HIP_CM)) > DANGLING_SHARE)
