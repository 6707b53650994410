"""The example's walk with every frame a little wrong, and plain measures of its footfalls."""

from dataclasses import replace

import numpy as np

from example import defects, gait
from example.gait import X, Y, Z
from keyed import wander
from motion_quality.core.math import signals

TOES = [f"Toe.{side}" for side in gait.SIDES]


def wobble(walk, random, seconds):
    """(N, 3) of about unit size."""
    noise = signals.smooth(random.normal(size=(3 * len(walk.root), 3)), seconds * walk.rate)
    return noise[len(walk.root) : -len(walk.root)] / noise.std()


def from_video(walk, seed=0):
    """Every joint trembles and wavers, and the body swims."""
    random = np.random.default_rng(seed)
    for bone in gait.NAMES:
        walk = defects.turned(walk, bone, random.normal(0, 0.4, walk.root.shape) + 0.4 * wobble(walk, random, 0.15))
    return replace(walk, root=walk.root + wobble(walk, random, 0.3) * [0.02, 0.02, 0.01])


def drifting(walk, speed=0.06, height=0.03):
    """The root drifts along the floor and off it, as a sensor suit's does."""
    along = np.outer(walk.times, speed * (X + Y / 2))
    return replace(walk, root=walk.root + along + np.outer(np.sin(1.3 * walk.times), height * Z))


def footfalls(rate, count):
    """The foot's index and the samples, for each whole footfall of the walk, while its ball is down."""
    for foot, side in enumerate(gait.SIDES):
        for step in range(int(count / rate / gait.CYCLE_S) + 1):
            first, last = (gait.strike(side, step) + gait.CYCLE_S * share for share in (gait.FLAT, gait.TOE_OFF - 0.05))
            if last * rate < count - 1:
                yield foot, slice(int(np.ceil(first * rate)), int(last * rate) + 1)


def slides(toes, rate):
    """cm for each footfall, from the (N, 2, 3) balls of the feet in meters."""
    return np.array([wander(toes[rows, foot] * (X + Y)) for foot, rows in footfalls(rate, len(toes))])


def heights(toes, rate):
    """cm between the ball and its height at rest, for each footfall."""
    rest = gait.HEADS[gait.NAMES.index(TOES[0]), 2]
    return np.array([100 * (toes[rows, foot, 2].mean() - rest) for foot, rows in footfalls(rate, len(toes))])


def toes_of(clip):
    return clip.positions[:, [clip.skeleton.names.index(name) for name in TOES]]


def accelerations(points, rate):
    """Second differences at 30 Hz, in cm."""
    gap = max(round(rate / 30), 1)
    return 100 * np.linalg.norm(points[2 * gap :] - 2 * points[gap:-gap] + points[: -2 * gap], axis=-1)
