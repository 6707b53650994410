"""A bone that jumps: for one frame (a spike) or for good (a step)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..drawing import illustration
from ..math import spans
from ..math.arrays import TINY, Floats, dot, length
from ..subject import Subject
from .base import Check, Hit, need_samples
from .grouping import one_per_defect

NEIGHBOURHOOD_S = 0.2  # a pop is judged against the accelerations this near it
STANDS_OUT = 2.5  # times the greatest of them; a punch or a stamp builds up and rings out
CLUSTER_STANDS_OUT = 6.0  # where other pops lie near, each must stand this far above all that is left
END_STANDS_OUT = 3.0  # times the clip's briskest accelerations; on its first or last step an impact looks like a pop
REVERSAL_COSINE = -0.7  # a jump speeds up and at once slows down; an impact does only one of the two
MIN_ANGLE_RAD = math.radians(2.0)  # a smaller turn passes unseen, however long the lever
PARTNER_SHARE = 0.45  # a smaller jump right beside a pop is the motion's own, and no part of it
LESSER_SHARE = 0.25  # and one this much smaller than a pop nearby does not widen its finding
SPIKE_S = 0.1  # a jump that is undone within this time is one spike
FRAME_RATE_HZ = 30.0  # faster clips are also read at this rate: resampling spreads a pop over several samples
RESAMPLED_STANDS_OUT = 5.0  # stricter there, since the fine reading has already seen a smooth curve
THROW_MARGIN = 1.5  # a sole lies further out than the joints that the size is measured on
MAX_CLUSTER_SHARE = 0.5  # with more of the neighborhood jumping, it is jitter


@dataclass(frozen=True)
class _Jump:
    span: slice  # the samples before and after
    vector: Floats  # (6,) beyond the motion around it


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> list[Hit]:
    need_samples(subject, 6)
    channels, rate = subject.local_motion, subject.motion.rate
    stride = round(rate / FRAME_RATE_HZ)
    toes = {leg.toe for leg in subject.body.legs}  # they do flick straight within a frame of playback
    contrasts, hits = (subject.profile.step_contrast, subject.profile.spike_contrast), []
    for channel in range(len(channels.bones)):
        path = channels.paths[:, channel]
        if 2 * max(stride, 1) * channels.moves[:, channel].max() <= limit:
            continue  # too slow to jump, as most of a face is
        least = np.repeat([max(limit, MIN_ANGLE_RAD * channels.levers[channel]), limit], 3)
        longer, lead = _looped(path, subject)
        found = (
            replace(j, span=spans.shifted(j.span, -lead)) for j in _jumps(longer, least, rate, STANDS_OUT, contrasts)
        )
        jumps = [jump for jump in found if jump.span.start >= 0 and jump.span.stop <= len(path)]
        coarse = [
            _Jump(slice(phase + jump.span.start * stride, phase + (jump.span.stop - 1) * stride + 1), jump.vector)
            for phase in range(stride if stride > 1 and channels.bones[channel] not in toes else 0)
            for jump in _jumps(path[phase::stride], least, rate / stride, RESAMPLED_STANDS_OUT, contrasts)
        ]
        for jump in sorted(coarse, key=lambda each: -length(each.vector)):
            if not any(spans.shared(jump.span, other.span) > 1 for other in jumps):
                jumps.append(jump)
        hits += [hit for group in _grouped(jumps, rate) if (hit := _measured(subject, channel, group, limit))]
    return [*_blocking(subject), *one_per_defect(subject, [hit for hit in hits if not subject.blocking[hit.worst]])]


def _looped(path: Floats, subject: Subject) -> tuple[Floats, int]:
    """A cycle's ends are judged against the motion across its seam. Also returns the samples put before."""
    if not subject.cycle or subject.cycle.period != len(path) - 1:
        return path, 0
    lead, steps = min(subject.motion.samples(2 * NEIGHBOURHOOD_S), len(path) - 1), np.diff(path, axis=0)
    return np.cumsum(np.concatenate([path[:1], steps[-lead:], steps, steps[:lead]]), axis=0), lead


def _blocking(subject: Subject) -> Iterator[Hit]:
    """One note for it all."""
    if runs := spans.runs(subject.blocking):
        span, channels = spans.hull(runs), subject.local_motion
        jumps = length(np.diff(channels.paths, axis=0)).max(axis=1) * subject.blocking[1:] * subject.blocking[:-1]
        message = "Stepped blocking; pops, freezes and slides are not judged until it is splined"
        yield Hit(
            None, span, int(np.argmax(jumps)) + 1, float(jumps.max()), message, tuple(channels.bones), 0, is_note=True
        )


def measure(subject: Subject, hit: Hit) -> float:
    """The greatest jump: a change of speed that is undone at the next sample."""
    channels = subject.local_motion
    paths = channels.paths[spans.widened(hit.span, 2)][:, [channels.bones.index(bone) for bone in hit.bones]]
    changes = np.diff(paths, 2, axis=0)
    undone = -dot(changes[:-1], changes[1:]) / np.maximum(np.maximum(length(changes[:-1]), length(changes[1:])), TINY)
    return float(undone.max(initial=0))


def _jumps(
    path: Floats, least: Floats, rate: float, stands_out: float, contrasts: tuple[float, float]
) -> Iterator[_Jump]:
    """Steps between two samples that the motion before and after does not lead to."""
    if len(path) < 5:
        return
    # Beyond each end the motion is taken to go on as it did next to the end, so that the end can pop too.
    steps = np.diff(path, axis=0)
    changes = np.empty(path.shape, order="F")  # at each sample
    changes[0], changes[-1] = steps[0] - steps[2], steps[-3] - steps[-1]
    np.subtract(steps[1:], steps[:-1], out=changes[1:-1])
    if length(np.maximum(changes.max(axis=0), -changes.min(axis=0)) / least) <= 1:
        return
    sizes = length(changes)
    into, out_of = changes[:-1], changes[1:]
    vectors = np.where((sizes[:-1] < sizes[1:])[:, None], into, -out_of)
    is_jump = (length(vectors / least) > 1) & (dot(into, out_of) < REVERSAL_COSINE * sizes[:-1] * sizes[1:])
    reach = max(round(NEIGHBOURHOOD_S * rate), 4)
    leaps = length(vectors)
    for at in np.flatnonzero(is_jump):
        size = float(leaps[at])
        is_end = at in (0, len(steps) - 1)
        if is_end and min(size, float(length(steps[at]))) < END_STANDS_OUT * np.percentile(sizes[2:-2], 98):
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
        is_alone = spans.size(own) <= 4 and peak > contrast * stands_out * np.delete(around, np.s_[own]).max(initial=0)
        calm = around[~spans.to_mask(runs, len(around))]
        if is_alone or (
            calm.size > (1 - MAX_CLUSTER_SHARE) * len(around) and size > contrast * CLUSTER_STANDS_OUT * calm.max()
        ):
            yield _Jump(slice(int(at), int(at) + 2), vectors[at])


def _grouped(jumps: list[_Jump], rate: float) -> list[list[_Jump]]:
    groups: list[list[_Jump]] = []
    for jump in sorted(jumps, key=lambda each: each.span.start):
        if groups and jump.span.start - groups[-1][-1].span.start <= max(SPIKE_S * rate, 2):
            groups[-1].append(jump)
        else:
            groups.append([jump])
    return [_without_lesser(group) for group in groups]


def _without_lesser(group: list[_Jump]) -> list[_Jump]:
    largest = max(length(jump.vector) for jump in group)
    return [jump for jump in group if length(jump.vector) >= LESSER_SHARE * largest]


def _measured(subject: Subject, channel: int, jumps: list[_Jump], limit: float) -> Hit | None:
    largest = max(jumps, key=lambda jump: length(jump.vector))
    first, last = largest.span.start, largest.span.stop - 1
    around = spans.widened(largest.span, last - first)
    points = subject.local_motion.seen(channel, around)[(first - around.start) % (last - first) :: last - first]
    size = float(min(length(largest.vector), length(np.diff(points, 2, axis=0)).max(initial=0)))
    if size <= limit:
        return None
    bone, span = subject.local_motion.bones[channel], spans.hull(jump.span for jump in jumps)
    max_effect_cm = sum(float(length(jump.vector)) for jump in jumps) * THROW_MARGIN
    if len(jumps) > 1 and length(np.sum([jump.vector for jump in jumps], axis=0)) < length(largest.vector) / 2:
        off = slice(span.start + 1, span.stop - 1)
        return Hit(
            bone,
            off,
            jumps[0].span.stop - 1,
            size,
            f"Spikes by {size:.1f} cm and returns",
            (bone,),
            max_effect_cm,
            True,
        )
    return Hit(bone, span, last, size, f"Jumps {size:.1f} cm in one frame", (bone,), max_effect_cm, True)


CHECK = Check(
    id="pop",
    label="Pop",
    group="Time",
    color=(0.72, 0.85, 0.12),
    finds="A bone that jumps between two frames: a spike that returns, or a step that lasts",
    method=(
        "Looks in each bone's own motion for a sudden speeding up that is undone at the next sample, and "
        "that is 2.5 times any other acceleration within 0.2 s. An impact only slows down, so it does not "
        "count. The value is how far the jump throws the end of the bone's chain. Turns under 2 degrees "
        "are ignored. Stepped blocking gets one note instead."
    ),
    false_alarms="Cuts, teleports, and cartoon snaps of a single frame.",
    advice="Delete the stray key of a spike; spread a step over the frames around it.",
    unit="cm",
    limit=0.8,
    profile_limits={"game": 2.0, "stylized": 3.0, "dataset": 0.6},
    limit_reason="About the least jump of a hand or foot that catches the eye in a full shot.",
    error_at=6.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
    reach_s=0.5,
    explained_by=("freeze", "jitter", "invalid_value", "rotation_flip"),
)
