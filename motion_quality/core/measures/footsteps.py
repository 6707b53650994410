"""The moments at which a foot lands, for an engine's footstep events."""

from __future__ import annotations

import numpy as np

from ..data.hit import DOUBTFUL
from ..data.report import Footstep, plain_frame
from ..math.arrays import length
from ..motion.cycle import FEWEST_SAMPLES
from ..subject import Subject
from . import gait

LEAST_STEP_CM = 5.0  # a foot that moved less since it last touched only rocks or trembles
SAME_END_CM = 8.0  # between a foot's places against the hips at a lap's two ends, beyond its way in one sample
DOWN_CM = 3.0  # above its lowest place, a foot that never reaches the floor has landed


def find(subject: Subject) -> tuple[Footstep, ...]:
    """Returns the landings in order of time. A lap has each of them once."""
    clip, legs = subject.clip, subject.body.legs
    is_lap = bool(legs) and _is_lap(subject)
    rhythm = subject.cached(gait.find) if is_lap and not subject.is_off_the_floor else None
    steps = []
    for at, leg in enumerate(legs):
        samples = _landings(subject, at, is_lap)
        if rhythm and len(samples) != rhythm.strides and not subject.marked_contacts[:, at].any():
            samples = _one_a_stride(subject, at, rhythm, samples)
        steps += [(sample, clip.skeleton.names[leg.foot]) for sample in samples]
    return tuple(
        Footstep(bone=bone, frame=plain_frame(round(float(clip.frames[at]), 3)), time=round(at / clip.sample_rate, 4))
        for at, bone in sorted(steps)
    )


def _is_lap(subject: Subject) -> bool:
    if len(subject.motion) < FEWEST_SAMPLES:
        return False
    ends = subject.motion.positions[[0, 1, -2, -1]]
    feet = ends[:, [leg.foot for leg in subject.body.legs]] - ends[:, subject.body.tree.members[:1]]
    gap, way = length(feet[0] - feet[-1]).max(), length(feet[::2] - feet[1::2]).max()
    return bool(subject.clip.looping or gap < SAME_END_CM + way)


def _landings(subject: Subject, leg: int, is_lap: bool) -> list[int]:
    """Returns the first sample of each of the leg's footfalls that follows a swing."""
    motion, is_down = subject.motion, subject.feet_down[:, leg]
    period, foot = len(motion) - is_lap, motion.positions[:, subject.body.legs[leg].foot]
    ways = length(np.diff(foot, axis=0, prepend=foot[:1]) - subject.ground.velocity / motion.rate)
    found = []
    for start in (c.span.start for c in subject.footfalls if c.limb == leg and c.confidence >= DOUBTFUL):
        # The samples before it, the latest first; in a lap, those of the lap before too.
        before = (start - 1 - np.arange(period if is_lap else start)) % period
        swing = before[: np.argmax(np.append(is_down[before], True))]
        is_repeated = start == period and is_down[0]
        if len(swing) and ways[swing].sum() + ways[start] > LEAST_STEP_CM and not is_repeated:
            found.append(start)
    return found


def _one_a_stride(subject: Subject, leg: int, rhythm: gait.Gait, landings: list[int]) -> list[int]:
    """Returns a sample for each stride, for a keyed foot that hovers over the floor or scuffs it in its swing."""
    period, stride = rhythm.period, rhythm.period / rhythm.strides
    heights, found = gait.foot(subject.motion, subject.body.legs[leg])[:, 2], []
    for count in range(rhythm.strides):
        # The foot goes back for half a stride, which starts a quarter of one after the middle of its swing.
        start = stride * (count + 0.25 - np.angle(rhythm.swings[leg]) / (2 * np.pi))
        delays = np.abs((np.array(landings) - start + period / 2) % period - period / 2)
        if delays.min(initial=np.inf) < stride / 2:
            found.append(landings[delays.argmin()])
        else:
            back = np.arange(round(start), round(start + stride / 2) + 1) % period
            found.append(int(back[np.argmax(heights[back] < heights[back].min() + DOWN_CM)]))
    return found
