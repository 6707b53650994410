"""The white noise on each bone's own motion."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...math import quaternion, signals
from ...math.arrays import TINY, Floats, Ints, batches, dot, length, of_bones, unit
from ...subject import Subject

ORDER = 6  # of the difference; even at 30 Hz it leaves little of a calm body's motion
GAIN = math.sqrt(math.comb(2 * ORDER, ORDER))  # what that difference makes of white noise of size 1
FEWEST_SAMPLES = 30  # fewer cannot tell noise from a few impacts
REACH = 4  # samples on each side over which the noise's size is taken
CALM_PERCENTILE = 20  # of those sizes: noise goes on between the impacts
CALM_SHARE = 0.78  # what that percentile is of white noise's true size
TRAVEL_LEVER_CM = 60.0  # the body's travel is judged like a turn that moves something this far away
STILL_RAD = 1e-5  # an axis with less than this has no freedom, as in a hinge
LEAST_RAD = math.radians(0.08)  # about each axis; 0.001 on a quaternion is 0.115, and good capture has under 0.05
FINE_MM = 0.3  # a limit under this asks for what only a model would notice, so smaller angles count too
MEDIAN_OF_NORMAL = 0.6745


@dataclass(frozen=True, eq=False)
class Noise:
    """Noise in radians about each axis, with a column for each of `LocalMotion.bones` and one for the body's travel."""

    bones: tuple[int, ...]
    turns: Floats  # (N - 1, B, 3) from each sample to the next, for all of the skeleton's bones
    travel: Floats  # (N - 1, 3) likewise
    levers: Floats  # (columns,) mm at the end of the chain for each radian

    @cached_property
    def sizes(self) -> Floats:
        """(N, columns)"""
        return self._measured(lambda steps: sizes_of(wobbles_of(steps)))

    @cached_property
    def wobbles(self) -> Floats:
        """(N, columns, 3) as large as the noise, and next to nothing for smooth motion."""
        return self._measured(wobbles_of, 3)

    @cached_property
    def bends(self) -> Floats:
        """(N, columns) the size of the second difference, as white noise would need to be to give it."""
        return self._measured(lambda steps: sizes_of(_padded(np.diff(steps, axis=0), [0], [-1])) / math.sqrt(6))

    def _measured(self, measure: Callable[[Floats], Floats], *width: int) -> Floats:
        result = np.empty((len(self.turns) + 1, len(self.bones), *width), np.float32, order="F")
        for part in batches(len(self.bones) - 1, len(result)):
            result[:, part] = measure(of_bones(self.turns, self.bones[part]).astype(float))
        result[:, -1] = measure(self.travel)
        return result

    def levels(self, span: slice) -> Floats:
        return levels_of(self.sizes[span]).astype(float)

    def weakest(self, span: slice) -> Floats:
        """(columns,) the noise on the calmest axis that moves. Brisk motion has a direction, and noise has none."""
        wobbles = np.swapaxes(self.wobbles[span], 0, 1).astype(float)
        axes = np.linalg.eigh(np.swapaxes(unit(wobbles), 1, 2) @ unit(wobbles))[1]
        own = np.median(np.abs(wobbles @ axes), axis=1) / MEDIAN_OF_NORMAL
        return np.where(own > STILL_RAD, own, own.max(axis=1, keepdims=True)).min(axis=1)


def wobbles_of(steps: Floats) -> Floats:
    """High-pass filters the (N - 1, ...) steps of a motion to (N, ...), scaled so that white noise keeps its size."""
    inner = np.diff(steps, ORDER - 1, axis=0) / GAIN
    rows = np.pad(np.arange(len(inner)), ORDER // 2, mode="reflect")
    return _padded(inner, rows[: ORDER // 2], rows[-ORDER // 2 :])


def _padded(values: Floats, before: Sequence[int] | Ints, after: Sequence[int] | Ints) -> Floats:
    """The values with copies of these rows at their ends, in Fortran's order."""
    padded = np.empty((len(before) + len(values) + len(after), *values.shape[1:]), values.dtype, order="F")
    return np.concatenate([values[before], values, values[after]], out=padded)


def sizes_of(wobbles: Floats) -> Floats:
    return np.sqrt(np.maximum(signals.moving_mean(dot(wobbles, wobbles), REACH), 0) / 3)


def levels_of(sizes: Floats) -> Floats:
    return np.percentile(sizes, CALM_PERCENTILE, axis=0) / CALM_SHARE


def may_exceed(sizes: Floats, level: float) -> bool:
    """Whether any column's level can; counting is far quicker than a percentile."""
    return bool((np.count_nonzero(sizes <= level * CALM_SHARE, axis=0) < CALM_PERCENTILE / 100 * len(sizes) + 2).any())


def find(subject: Subject) -> Noise:
    """Measures the noise on every bone. The clip must have at least FEWEST_SAMPLES."""
    motion, channels, bones = subject.motion, subject.local_motion, subject.local_motion.bones
    places = channels.paths[:, : len(subject.body.tree.carriers) + 1, 3:]
    root = motion.overall("traveling bone", lambda: int(np.argmax(length(np.diff(places, ORDER, axis=0)).mean(axis=0))))
    # A turn moves the end of a chain about two axes, and travel moves it along three.
    levers = np.append(math.sqrt(2) * channels.levers, math.sqrt(3) * TRAVEL_LEVER_CM) * 10
    return Noise((*bones, bones[root]), motion.own_steps, np.diff(places[:, root], axis=0) / TRAVEL_LEVER_CM, levers)


def in_world(subject: Subject, bone: int, span: slice) -> float:
    """The noise on a bone's world rotation, in radians. A solver's noise on a joint is often undone by the next."""
    return float(levels_of(sizes_of(wobbles_of(quaternion.steps(subject.motion.rotations[span, bone])))))


def on_path(path: Floats) -> float:
    """The mm by which noise moves a point along its (n, 3) path in cm."""
    return 10 * math.sqrt(3) * float(levels_of(sizes_of(wobbles_of(np.diff(path, axis=0)))))


def at_worst_joint(subject: Subject, span: slice) -> tuple[int, float]:
    """The joint that all the noise together moves most, and by how many mm."""
    bones = list(subject.body.main_bones)
    sizes = length(wobbles_of(np.diff(subject.motion.positions[span][:, bones], axis=0)))
    typical = np.percentile(signals.moving_mean(sizes, REACH), CALM_PERCENTILE, axis=0) / CALM_SHARE
    return bones[int(np.argmax(typical))], max(10 * float(typical.max()), TINY)


def least_angle(limit: float) -> float:
    return LEAST_RAD * min(limit / FINE_MM, 1)
