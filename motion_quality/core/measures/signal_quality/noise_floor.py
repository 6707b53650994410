"""The white noise on each bone's own motion."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...math import quaternion, signals
from ...math.arrays import TINY, Floats, dot, length, unit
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
VISIBLE_MM = 0.3  # less noise does not show even in a close shot
MEDIAN_OF_NORMAL = 0.6745


@dataclass(frozen=True, eq=False)
class Noise:
    """Noise in radians about each axis, with a column for each of `LocalMotion.bones` and one for the body's travel."""

    bones: tuple[int, ...]
    wobbles: Floats  # (N, columns, 3) as large as the noise, and next to nothing for smooth motion
    sizes: Floats  # (N, columns)
    bends: Floats  # (N, columns) the size of the second difference, as white noise would need to be to give it
    levers: Floats  # (columns,) mm at the end of the chain for each radian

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
    return np.pad(inner, [(ORDER // 2, ORDER // 2)] + [(0, 0)] * (steps.ndim - 1), mode="reflect")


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
    root = int(np.argmax(length(np.diff(places, ORDER, axis=0)).mean(axis=0)))
    columns = [*(motion.own_steps[:, bone] for bone in bones), np.diff(places[:, root], axis=0) / TRAVEL_LEVER_CM]
    wobbles = np.empty((len(motion), len(columns), 3), np.float32, order="F")
    sizes, bends = (np.empty(wobbles.shape[:2], np.float32, order="F") for _ in range(2))
    for at, steps in enumerate(columns):
        wobbles[:, at] = own = wobbles_of(steps := steps.astype(float))
        sizes[:, at] = sizes_of(own)
        bends[:, at] = sizes_of(
            np.concatenate([(own := np.diff(steps, axis=0).T)[:, :1], own, own[:, -1:]], 1).T
        ) / math.sqrt(6)
    # A turn moves the end of a chain about two axes, and travel moves it along three.
    levers = np.append(math.sqrt(2) * channels.levers, math.sqrt(3) * TRAVEL_LEVER_CM) * 10
    return Noise((*bones, bones[root]), wobbles, sizes, bends, levers)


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
    return LEAST_RAD * min(limit / VISIBLE_MM, 1)
