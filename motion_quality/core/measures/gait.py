"""The rhythm of a loop's feet: how many strides it takes, when each foot swings, and which way it walks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..body.model import Leg
from ..math.arrays import TINY, Floats, flat, length, unit
from ..motion.motion import Motion
from ..subject import Subject
from . import facing, seam

LEAST_SWING_CM = 12.0  # to each side of a foot's middle; less is a shuffle, or a recoil
RHYTHM_SHARE = 0.8  # of the feet's motion along the ground lies in the stride's frequency; a walk has over 0.85
STRAIGHT_SHARE = 0.85  # of that lies along one line; in a spin, half does
EVEN_SHARE = 0.35  # each foot swings this much of the furthest one's way; in a lunge, one stays
SWAY_SHARE = 0.5  # of the feet's swing; hips that go to and fro by more take the feet along, as in a dodge
CLEAR_LIFT_SHARE = 0.04  # of its swing; a foot that goes back no higher than this is taken to walk forward
ALTERNATING_COSINE = -0.5  # between a biped's two legs; feet that go together jump or roll
SAME_PATTERN = 0.85  # of `Gait.likeness`; a walk and a trot have about 0.7


@dataclass(frozen=True, eq=False)
class Gait:
    period: int  # samples in a lap; one less than the clip has if the last repeats the first
    strides: int  # in a lap
    swings: NDArray[np.complex128]  # (legs,) of length 1; the angle is how far past mid-swing the leg starts
    heading: Floats  # (3,) of length 1, in the terms of `Motion`: where the feet take the body

    def lag_behind(self, other: Gait) -> float:
        """Returns the strides, from -0.5 to 0.5, by which its feet swing later than the other's."""
        return float(np.angle(np.vdot(self.swings, other.swings)) / (2 * np.pi))

    def likeness(self, other: Gait) -> float:
        """Returns 1 if the legs follow each other alike in both, whichever starts, and less the more they differ."""
        return float(abs(np.vdot(self.swings, other.swings))) / len(self.swings)

    def blends_with(self, other: Gait) -> bool:
        """Whether an engine can play both in step, by stretching them to one length."""
        return self.strides == other.strides and self.likeness(other) > SAME_PATTERN


def find(subject: Subject) -> Gait | None:
    """Returns the gait of a clip that is taken as one lap, or None if it has none. Use it through `Subject.cached`."""
    motion = subject.motion
    if not subject.body.legs or len(motion) < seam.FEWEST_SAMPLES:
        return None
    return of_lap(motion, facing.forward(subject), subject.cached(seam.find).lag)


def of_lap(motion: Motion, forward: Floats | None, lag: int = 0) -> Gait | None:
    """As `find`, for evenly spaced poses. `lag` is 0 if the last repeats the first, and 1 if it comes just before."""
    period, hips = len(motion) - 1 + lag, motion.positions[:, motion.body.tree.members[0]]
    travel = seam.onward(hips, lag) - hips[0]
    points = np.stack([hips, *(foot(motion, leg) for leg in motion.body.legs)], axis=1)[:period]
    points = points - np.outer(np.arange(period) / period, travel)[:, None]
    waves = np.fft.rfft(points, axis=0)[1:] * 2 / period
    power = (np.abs(waves[:, 1:, :2]) ** 2).sum(axis=(1, 2))
    strides = int(np.argmax(power)) + 1
    sway, steps, lifts = waves[strides - 1, 0, :2], waves[strides - 1, 1:, :2], waves[strides - 1, 1:, 2]
    spreads, axes = np.linalg.eigh((steps.conj().T @ steps).real)
    line = axes[:, 1]
    speeds = 1j * (steps @ line)  # a foot is quickest a quarter of a stride before it is furthest ahead
    sizes = np.abs(speeds)
    if (
        sizes.min() < max(LEAST_SWING_CM, EVEN_SHARE * sizes.max())
        or power.max() < RHYTHM_SHARE * power.sum()
        or spreads[1] < STRAIGHT_SHARE * spreads.sum()
        or abs(sway @ line) > SWAY_SHARE * sizes.mean()
        or (len(speeds) == 2 and np.cos(np.angle(speeds[0] / speeds[1])) > ALTERNATING_COSINE)
    ):
        return None
    # Ahead is where the body travels, or else where a foot goes while it is lifted.
    is_traveling = length(flat(travel)) > strides * sizes.mean()
    usual = CLEAR_LIFT_SHARE * np.sign((facing.USUAL_FORWARD if forward is None else forward)[:2] @ line + TINY)
    ahead = np.sign(travel[:2] @ line if is_traveling else np.vdot(lifts, speeds).real / (sizes @ sizes) + usual)
    return Gait(period, strides, ahead * speeds / sizes, unit(np.append(ahead * line, 0)))


def foot(motion: Motion, leg: Leg) -> Floats:
    """(N, 3) the ball of the foot, or what stands in for it."""
    if leg.toe is not None:
        return motion.positions[:, leg.toe]
    return motion.positions[:, leg.foot] if leg.has_ankle else motion.place(leg.foot, motion.tips[leg.foot])
