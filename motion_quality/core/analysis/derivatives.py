"""A bone's speed and acceleration, to plot beside its keys."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..checks import foot_slide, pop
from ..math import quaternion, signals
from ..math.arrays import Floats, length
from ..measures.discontinuities import MIN_ANGLE_RAD
from ..subject import Subject


@dataclass(frozen=True, eq=False)
class Plot:
    title: str
    unit: str
    frames: Floats
    values: Floats
    limit: float | None = None
    limit_title: str = ""


def plots(subject: Subject, bone: int, is_angular: bool) -> tuple[Plot, Plot]:
    """Plots the world speed and acceleration of the bone's far end, which its own keys move."""
    motion, frames, rate = subject.motion, subject.clip.frames, subject.motion.rate
    jump, between = pop.CHECK.limit_for(subject), (frames[1:] + frames[:-1]) / 2
    if is_angular:
        rotations, channels = motion.rotations[:, bone], subject.local_motion
        steps = np.degrees(quaternion.rotate(rotations[:-1], quaternion.steps(rotations)))
        lever = channels.levers[channels.bones.index(bone)] if bone in channels.bones else np.inf
        jump, unit, kind = float(np.degrees(max(jump / lever, MIN_ANGLE_RAD))), "°", "Angular "
    else:
        steps, unit, kind = np.diff(motion.place(bone, motion.tips[bone]), axis=0), "cm", ""
    changes = signals.difference(np.cumsum(np.pad(steps, ((1, 0), (0, 0))), axis=0), 2)
    is_foot = not is_angular and any(bone in (leg.foot, leg.toe) for leg in subject.body.legs)
    slowest = (foot_slide.MOVING_CM_S, "planted") if is_foot else (None, "")
    return (
        Plot(f"{kind}Speed", f"{unit}/s", between, length(steps) * rate, *slowest),
        Plot(f"{kind}Acceleration", f"{unit}/s²", frames, length(changes) * rate**2, jump * rate**2, "least pop"),
    )
