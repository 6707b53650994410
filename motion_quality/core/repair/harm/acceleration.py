"""Accelerations must not grow into jolts, and those of impacts must not shrink."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...math import signals, spans
from ...math.arrays import Floats, length
from ...measures.jolts import impacts
from ...measures.visibility import PLAYBACK_HZ
from .model import NEAR_S, Change, Harm

# Accelerations are second differences at the rate of playback, in cm.
JOLT_TIMES = 1.3  # of the joint's earlier peak, which an edit may move a little or add to
JOLT_CM = 1.5  # on top of that; a limb passes this, 1.4 g, in any brisk step
KINK_CM = 0.8  # the same between the samples of a faster clip: the least jump that catches the eye
IMPACT_TIMES = 4.0  # the stop against the joint's usual acceleration; noise stands out less
KEPT_SHARPNESS = 0.5  # a stop that is spread over twice the time reads as soft


def worsened(change: Change) -> list[Harm]:
    return [*jolted(change), *_softened(change, change.old.samples(1 / PLAYBACK_HZ))]


def jolted(change: Change) -> list[Harm]:
    stride = change.old.samples(1 / PLAYBACK_HZ)
    kinks = _jolts(change, 1, KINK_CM) if stride > 1 else ()
    return [*_jolts(change, stride, JOLT_CM), *kinks]


def largest(change: Change) -> float:
    """Returns the largest acceleration that any joint had before the edit, in cm."""
    return float(_sizes(change.points[1], change.old.samples(1 / PLAYBACK_HZ)).max(initial=0))


def _sizes(paths: Floats, stride: int) -> Floats:
    return length(signals.difference(paths, 2, stride))


def _jolts(change: Change, stride: int, slack: float) -> Iterator[Harm]:
    bones, *paths = change.points
    old, new = (_sizes(path, stride) for path in paths)
    if len(suspects := np.flatnonzero((new > JOLT_TIMES * old + slack).any(axis=0))):
        reach, due = int(NEAR_S * change.old.rate), change.defects.due[change.rows]
        peaks = np.stack([signals.moving_max(np.maximum(old[:, at], due), reach) for at in suspects], axis=1)
        yield from change.over(
            "jolt", [bones[at] for at in suspects], peaks, new[:, suspects], JOLT_TIMES * peaks + slack
        )


def _softened(change: Change, stride: int) -> Iterator[Harm]:
    bones = [limb.end_bone for limb in change.before.body.limbs if limb.end_bone in change.bones]
    if len(change.old) <= 4 * stride or not bones:
        return
    is_sound = signals.moving_mean(change.defects.unsound[change.rows], 3 * stride) == 0
    for bone in bones:
        old, new = change.old.positions[:, bone], change.new.positions[:, bone]
        if not (is_impact := impacts(old, stride) & is_sound).any():
            continue
        was, now = _sizes(old, stride), signals.moving_max(_sizes(new, stride), 2 * stride)
        for run in spans.runs(is_impact & (now < KEPT_SHARPNESS * was)):
            at = run.start + int(np.argmax(was[run]))
            around = spans.clipped(spans.widened(slice(at, at + 1), 2 * stride), len(old))
            # An edit that slows the approach makes the stop smaller, but no softer.
            speeds = [float(length(path[at - stride] - path[at - 2 * stride])) for path in (old, new)]
            least, left = KEPT_SHARPNESS * float(was[at]) * min(speeds[1] / speeds[0], 1), float(now[at])
            # The first kick of a shaking looks like a stop, but stands out on one side only.
            near = spans.widened(around, change.old.samples(NEAR_S))
            usual = max(np.median(was[near.start : at + 1]), np.median(was[at : near.stop]))
            if left < least and was[at] > IMPACT_TIMES * usual:
                span, worst = spans.shifted(around, change.rows.start), change.rows.start + at
                yield Harm("softened", bone, span, worst, float(was[at]), left, least - left)
