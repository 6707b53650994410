"""Fades a correction out around the samples that it has to leave alone."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..math import kinematics, quaternion, signals
from ..math.arrays import Floats
from ..subject import Subject


def away_from(subject: Subject, places: Iterable[slice], seconds: float) -> Floats:
    """Returns an (N,) weight that is 0 at these places and rises to 1 over this time, also across a seam."""
    at, reach = np.arange(len(subject.motion)), subject.motion.samples(seconds, 2)
    laps = (-subject.cycle.period, 0, subject.cycle.period) if subject.cycle else (0,)
    distance = np.full(len(at), np.inf)
    for place in places:
        for lap in laps:
            distance = np.minimum(distance, np.maximum(place.start + lap - at, at - (place.stop - 1 + lap)))
    return signals.ease(distance, 1, 1 + reach, is_gentle=True)


def calmed(subject: Subject, changes: dict[int, Floats], weight: Floats, seconds: float) -> dict[int, Floats]:
    """Returns changes of the whole clip, as in `Pose.changes`, that are smoothed where the (N,) weight is 0.

    They are not taken away there, since a body that went back to where it was would jolt and slide on its way.
    """
    calm = {bone: subject.motion.smooth(change, seconds) for bone, change in changes.items()}
    return {bone: calm[bone] + (change - calm[bone]) * weight[:, None] for bone, change in changes.items()}


def without_travel(subject: Subject, changes: dict[int, Floats], weight: Floats) -> dict[int, Floats]:
    """Returns changes of the whole clip that add no travel where the (N,) weight is 0. The body goes on from there."""
    result = dict(changes)
    for bone in kinematics.lineage(subject.effective_parents, subject.body.tree.members[0]):
        if bone in changes:
            parent = subject.effective_parents[bone]
            frame = subject.motion.rotations[:, parent] if parent >= 0 else quaternion.IDENTITY
            shift = quaternion.rotate(frame, changes[bone][:, 3:])
            shift[1:, :2] = shift[0, :2] + np.cumsum(np.diff(shift[:, :2], axis=0) * weight[1:, None], axis=0)
            result[bone] = np.concatenate([changes[bone][:, :3], quaternion.unrotate(frame, shift)], axis=1)
    return result


def without_posing(subject: Subject, changes: dict[int, Floats], weight: Floats) -> dict[int, Floats]:
    """Returns changes of the whole clip that only move the body as one where the (N,) weight is 0."""
    body = kinematics.lineage(subject.effective_parents, subject.body.tree.members[0])
    return {bone: change if bone in body else change * weight[:, None] for bone, change in changes.items()}
