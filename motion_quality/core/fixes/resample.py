"""Fills in between a clip's original samples along smooth curves."""

from __future__ import annotations

import math

import numpy as np

from ..math import signals
from ..math.arrays import TINY, Floats
from ..measures.signal_quality import source_rate
from ..measures.signal_quality.source_rate import Source
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request

ROUNDS = 40  # of finding keys that lie between samples; each takes off a fifth of what is left, or more
STILL_CM = 1e-3  # a bone that moves less is left as it is


def plan(subject: Subject, _request: Request) -> Pose:
    pose = Pose(subject, slice(0, len(subject.motion)))
    pose.remark = "rounded off the corners, which brings back no lost detail"
    if not (source := subject.cached(source_rate.find)):
        pose.mends = tuple(fault for fault in subject.clip.faults if fault.kind == "straight")
        return pose
    if source.fill == "smooth":
        raise CannotFix("The motion is already filled in smoothly")
    places = (np.arange(len(pose)) - source.first) / source.period
    places -= math.floor(places[0] + 1e-6)
    for bone in subject.local_motion.bones:
        if np.ptp(path := pose.path(bone), axis=0).max() > STILL_CM:
            pose.set_path(bone, signals.splined(_keys(path, places, source), places))
    return pose


def _keys(path: Floats, places: Floats, source: Source) -> Floats:
    """Returns the (keys, K) original samples. `places` count each sample's time in keys."""
    low = np.floor(places + 1e-6).astype(int)
    if source.fill == "repeated":
        shown = path[np.minimum(np.searchsorted(low, np.arange(low[-1] + 1)), len(path) - 1)]
        return np.concatenate([shown, 2 * shown[-1:] - shown[-2:-1]])
    along, count = np.maximum(places - low, 0)[:, None], low[-1] + 2
    starts = np.searchsorted(low, np.arange(count - 1))

    def gathered(values: Floats) -> Floats:
        before, after = (np.add.reduceat(share * values, starts) for share in (1 - along, along))
        return np.pad(before, ((0, 1), (0, 0))) + np.pad(after, ((1, 0), (0, 0)))

    # Beyond the clip's ends, the lines go on.
    longer = np.concatenate(
        [[path[0] - (path[1] - path[0]) * source.period], path, [path[-1] + (path[-1] - path[-2]) * source.period]]
    )
    keys = signals.interpolated(np.arange(count), np.concatenate([[places[0] - 1], places, [places[-1] + 1]]), longer)
    weights = np.maximum(gathered(np.ones((len(path), 1))), TINY)
    for _ in range(0 if source.period.is_integer() else ROUNDS):
        keys = keys + gathered(path - (1 - along) * keys[low] - along * keys[low + 1]) / weights
    return keys


FIX = Fix(
    id="resample",
    label="Resample",
    does="Fill in between the original samples along smooth curves",
    method=(
        "Recovers the original samples, and passes a cubic spline through each bone's quaternions and places. "
        "Linear keys that lie further apart than frames become Bezier keys instead; an FBX gets a key on each frame."
    ),
    checks=("low_sample_rate",),
    plan=plan,
    can_skip=True,
    is_local=False,
    takes_range=False,
)
