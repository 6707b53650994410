"""Draws smooth curves through rounded values."""

from __future__ import annotations

import numpy as np

from ..math import denoise, euler, quaternion, signals
from ..math.arrays import TINY, Floats, unit
from ..measures.signal_quality import rounding
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request

SIGMAS = (1.0, 1.7, 3.0, 5.0, 9.0, 16.0)  # in samples; ever stronger smoothing, for as long as it stays in the cells
REACH = 4  # samples on each side over which the size of a change is taken
SLACK_STEPS = (0.55, 0.75)  # how far it may stray from their middles, fully and at all


def plan(subject: Subject, request: Request) -> Pose:
    clip, pose = subject.clip, Pose(subject, slice(0, len(subject.motion)))
    if (found := subject.cached(rounding.find)) and found.bones == request.hit.bones:
        for bone in found.bones:
            stored = found.stored(clip, bone)
            values = within_cells(*rounding.cells(found.grid, stored))
            smooth = euler.to_quaternion(values, found.grid.order) if found.grid.order else unit(values)
            # The same turn about the bone's own axes, whatever it hangs from in the body.
            turn = quaternion.multiply(quaternion.inverse(stored), smooth)
            turn = quaternion.multiply(
                quaternion.multiply(found.after[bone], turn), quaternion.inverse(found.after[bone])
            )
            position, rotation = pose.local(bone)
            pose.set_local(bone, position, quaternion.multiply(rotation, turn))
    elif travel := subject.cached(rounding.travel_step):
        bone, step = travel
        places = clip.positions[:, bone]
        change = within_cells(places, np.full(places.shape, step)) - places
        pose.shift(bone, subject.motion.from_clip_points(change))
    pose.remark = "stayed within the rounding error"
    return pose


def within_cells(middles: Floats, widths: Floats) -> Floats:
    """Returns (N, K) curves that round to these values and are nearly the smoothest that do."""
    # What smoothing takes beyond the rounding error, whose variance is known, was motion.
    taken = denoise.denoised(middles, np.ones(len(middles))) - middles
    share = widths**2 / 12 / np.maximum(signals.moving_mean(taken**2, REACH), TINY**2)
    result = middles + taken * np.minimum(share, 1)
    for sigma in SIGMAS:
        once = signals.smooth(middles, sigma)
        calm = once + signals.smooth(middles - once, sigma)  # the second pass restores the peaks of curves
        strays = np.stack(
            [signals.moving_max(column, round(2 * sigma)) for column in (np.abs(calm - middles) / widths).T], 1
        )
        result = result + (calm - result) * signals.smooth(1 - signals.ease(strays, *SLACK_STEPS), sigma / 2)
    return np.clip(result, middles - widths / 2, middles + widths / 2)


FIX = Fix(
    id="smooth_rounding",
    label="Smooth Rounding",
    does="Replace rounded values with a smooth curve that rounds to them",
    method=(
        "Smooths each stored value as strongly as it can while it stays within half a step of where it was. Values "
        "whose digits were cut, and not rounded, get half a step back."
    ),
    checks=("quantization",),
    plan=plan,
    can_skip=True,
    is_local=False,
    takes_range=False,
)
