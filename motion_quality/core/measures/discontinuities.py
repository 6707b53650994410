"""Steps in a bone's own motion that the motion before and after does not lead to."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..math import spans
from ..math.arrays import TINY, Floats, Ints, dot, length, percentile
from ..subject import Subject
from .visibility import frame_stride

NEIGHBORHOOD_S = 0.2  # a pop is judged against the accelerations this near it
STANDS_OUT = 2.5  # times the greatest of them; a punch or a stamp builds up and rings out
CLUSTER_STANDS_OUT = 6.0  # where other pops lie near, each must stand this far above all that is left
END_STANDS_OUT = 3.0  # times the clip's briskest accelerations; on its first or last step an impact looks like a pop
REVERSAL_COSINE = -0.7  # a jump speeds up and at once slows down; an impact does only one of the two
MIN_ANGLE_RAD = math.radians(2.0)  # a smaller turn passes unseen, however long the lever
PARTNER_SHARE = 0.45  # a smaller jump right beside a pop is the motion's own, and no part of it
RESAMPLED_STANDS_OUT = 5.0  # at the rate of playback, where the fine reading has already seen a smooth curve
SNAP_CM = 18.0  # a smaller move that takes two frames is within what a body does
MOST_OWN_SAMPLES = 4  # that one pop disturbs
MAX_CLUSTER_SHARE = 0.5  # with more of the neighborhood jumping, it is jitter


@dataclass(frozen=True)
class Jump:
    span: slice  # the samples before and after
    vector: Floats  # (6,) beyond the motion around it
    standing_out: float = 0.0  # times the greatest acceleration near it, if it was seen at the clip's own rate


def find(subject: Subject, channel: int, limit: float) -> list[Jump]:
    """The jumps of one channel of `LocalMotion` that are larger than `limit` cm, in order."""
    channels, rate = subject.local_motion, subject.motion.rate
    path, stride = channels.paths[:, channel], frame_stride(rate)
    if 2 * stride * channels.moves[:, channel].max() <= limit:
        return []  # too slow to jump, as most of a face is
    contrasts = subject.profile.step_contrast, subject.profile.spike_contrast
    least = np.repeat([max(limit, MIN_ANGLE_RAD * channels.levers[channel]), limit], 3)
    if not subject.cycle and length(2 * stride**2 * channels.sharpest[channel] / least) <= 1:
        return []  # too smooth to jump, at either rate and at its ends
    longer, lead = _looped(path, subject)
    found = (replace(j, span=spans.shifted(j.span, -lead)) for j in _jumps(longer, least, rate, STANDS_OUT, contrasts))
    jumps = [jump for jump in found if jump.span.start >= 0 and jump.span.stop <= len(path)]
    # Resampling spreads a jump over several samples, so faster clips are also read at the rate of playback.
    # Capture is read at half of that too, for a snap that takes two frames.
    is_toe = any(leg.toe == channels.bones[channel] for leg in subject.body.legs)  # those flick within one frame
    readings = [(stride, least)]
    if not subject.profile.is_keyframed:  # an animator snaps so on purpose
        readings.append((2 * stride, np.maximum(least, SNAP_CM)))
    coarse = [
        Jump(slice(phase + jump.span.start * step, phase + (jump.span.stop - 1) * step + 1), jump.vector)
        for step, size in readings
        if step > 1 and not is_toe and step * channels.moves[:, channel].max() > size.min()
        for phase in range(step)
        for jump in _jumps(path[phase::step], size, rate / step, RESAMPLED_STANDS_OUT, contrasts)
    ]
    for jump in sorted(coarse, key=lambda each: -length(each.vector)):
        if not any(spans.shared(jump.span, other.span) > 1 for other in jumps):
            jumps.append(jump)
    return sorted(jumps, key=lambda each: each.span.start)


def _looped(path: Floats, subject: Subject) -> tuple[Floats, int]:
    """A cycle's ends are judged against the motion across its seam. Also returns the samples put before."""
    if not subject.cycle or subject.cycle.period != len(path) - 1:
        return path, 0
    lead, steps = min(subject.motion.samples(2 * NEIGHBORHOOD_S), len(path) - 1), np.diff(path, axis=0)
    return np.cumsum(np.concatenate([path[:1], steps[-lead:], steps, steps[:lead]]), axis=0), lead


def speed_changes(steps: Floats) -> Floats:
    """Returns the change of speed at each sample, from the three or more steps between them.

    Beyond each end the motion is taken to go on as it did next to the end, so that the end can pop too.
    """
    changes = np.empty((len(steps) + 1, *steps.shape[1:]), order="F")
    changes[0], changes[-1] = steps[0] - steps[2], steps[-3] - steps[-1]
    np.subtract(steps[1:], steps[:-1], out=changes[1:-1])
    return changes


def _jumps(
    path: Floats, least: Floats, rate: float, stands_out: float, contrasts: tuple[float, float]
) -> Iterator[Jump]:
    """Steps between two samples that the motion before and after does not lead to."""
    if len(path) < 5:
        return
    changes = speed_changes(steps := np.diff(path, axis=0))
    if length(np.maximum(changes.max(axis=0), -changes.min(axis=0)) / least) <= 1:
        return
    sizes = length(changes)
    into, out_of = changes[:-1], changes[1:]
    vectors = np.where((sizes[:-1] < sizes[1:])[:, None], into, -out_of)
    is_jump = (length(vectors / least) > 1) & (dot(into, out_of) < REVERSAL_COSINE * sizes[:-1] * sizes[1:])
    reach = max(round(NEIGHBORHOOD_S * rate), 4)
    leaps = length(vectors)
    for at in _likely(np.flatnonzero(is_jump), sizes, leaps, reach, stands_out, min(contrasts)):
        size = float(leaps[at])
        is_end = at in (0, len(steps) - 1)
        if is_end and min(size, float(length(steps[at]))) < END_STANDS_OUT * percentile(sizes[2:-2], 98):
            continue
        near = slice(max(at - reach, 0), at + 2 + reach)
        peers = is_jump[near] & (leaps[near] >= size / CLUSTER_STANDS_OUT)
        runs = [slice(run.start, run.stop + 1) for run in spans.runs(peers)]
        partners = peers & (leaps[near] >= PARTNER_SHARE * size)
        own = next(slice(r.start, r.stop + 1) for r in spans.runs(partners) if r.start <= at - near.start < r.stop)
        around = sizes[near]
        # There and straight back is so unlike a body that the turn in the middle, twice the jump, may count.
        returns = any(is_jump[k] and leaps[k] > size / 2 for k in (at - 1, at + 1) if 0 <= k < len(steps))
        peak = around[own].max() if returns else size
        contrast = contrasts[returns]
        others = float(np.delete(around, np.s_[own]).max(initial=0))
        is_alone = spans.size(own) <= MOST_OWN_SAMPLES and peak > contrast * stands_out * others
        calm = around[~spans.to_mask(runs, len(around))]
        if is_alone or (
            calm.size > (1 - MAX_CLUSTER_SHARE) * len(around) and size > contrast * CLUSTER_STANDS_OUT * calm.max()
        ):
            yield Jump(slice(int(at), int(at) + 2), vectors[at], size / max(others, TINY) if is_alone else 0.0)


def _likely(found: Ints, sizes: Floats, leaps: Floats, reach: int, stands_out: float, contrast: float) -> Ints:
    """Leaves out, all at once, the candidates that cannot stand out however their neighbors are grouped."""
    rows = found[:, None] + np.arange(-reach, reach + 2)
    ordered = np.sort(sizes[np.clip(rows, 0, len(sizes) - 1)], axis=1)
    may_be_alone = ordered[:, -1] > contrast * stands_out * ordered[:, -1 - MOST_OWN_SAMPLES]
    calm = ordered[:, int((1 - MAX_CLUSTER_SHARE) * rows.shape[1])]
    is_near_end = (rows[:, 0] < 0) | (rows[:, -1] >= len(sizes))
    return found[may_be_alone | (leaps[found] > contrast * CLUSTER_STANDS_OUT * calm) | is_near_end]
