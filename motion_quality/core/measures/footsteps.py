"""The moments at which a foot lands, for an engine's footstep events."""

from __future__ import annotations

import numpy as np

from ..contact.model import Contact
from ..data.hit import DOUBTFUL
from ..data.report import Footstep, plain_frame
from ..math.arrays import length
from ..motion.cycle import FEWEST_SAMPLES
from ..subject import Subject

LEAST_STEP_CM = 5.0  # a foot that moved less since it last touched only rocks or trembles
SAME_END_CM = 8.0  # between a foot's places against the hips on the first and the last sample of a lap


def find(subject: Subject) -> list[Contact]:
    """Returns the footfalls that start with a landing, in order of time. A lap has each of them once."""
    if not subject.body.legs:
        return []
    motion, down = subject.motion, subject.feet_down
    feet = motion.positions[:, [leg.foot for leg in subject.body.legs]]
    on_hips = feet[[0, -1]] - motion.positions[[0, -1]][:, subject.body.tree.members[:1]]
    is_lap = len(motion) >= FEWEST_SAMPLES and (
        subject.cycle or subject.clip.looping or length(on_hips[0] - on_hips[1]).max() < SAME_END_CM
    )
    period = subject.cycle.period if subject.cycle else len(motion) - bool(is_lap)
    ways = length(np.diff(feet, axis=0, prepend=feet[:1]) - subject.ground.velocity / motion.rate)
    found = []
    for contact in subject.footfalls:
        start, foot = contact.span.start, contact.limb
        # The samples before it, latest first; in a lap, those of the lap before too.
        before = (start - 1 - np.arange(period if is_lap else start)) % period
        swing = before[: np.argmax(np.append(down[before, foot], True))]
        is_repeated = start >= period and down[0, foot]
        is_step = len(swing) and ways[swing, foot].sum() + ways[start, foot] > LEAST_STEP_CM
        if is_step and not is_repeated and contact.confidence >= DOUBTFUL:
            found.append(contact)
    return found


def described(subject: Subject) -> tuple[Footstep, ...]:
    clip = subject.clip
    return tuple(
        Footstep(
            bone=clip.skeleton.names[contact.bone],
            frame=plain_frame(round(float(clip.frames[contact.span.start]), 3)),
            time=round(contact.span.start / clip.sample_rate, 4),
        )
        for contact in find(subject)
    )
