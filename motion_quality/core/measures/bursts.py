"""Glitches that last several frames: a bone flips, rolls or tumbles, and the motion then goes on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..math import quaternion, signals, spans
from ..math.arrays import TINY, Floats, Mask, dot, length
from ..subject import Subject
from .visibility import PLAYBACK_HZ, RETURNS_SHARE, frame_stride

# Sizes are degrees of a bone's own turn, and a centimeter of its own travel counts as one degree.
LONGEST_S = 0.35  # ten frames at 30 Hz; a pose that is wrong for longer has a pop at each end
LONGEST_SAMPLES = 10  # and ten frames at any lower rate
CONTEXT_S = 0.2  # a burst is judged against the motion this near it
LEAST_DEG = 20.0  # that a burst takes its bone off course; smaller ones are found by their jumps
STANDS_OUT = 3.0  # times any change of speed nearby: a burst starts and ends abruptly, and a punch builds up
# Degrees in a thirtieth of a second, beyond the bone's usual speed there, that no body makes.
IMPOSSIBLE_TRUNK_DEG = 45.0  # a golfer's pelvis reaches 20, and a skater's spin builds up over several frames
IMPOSSIBLE_LIMB_DEG = 90.0  # the knee reaches 65 in a hard kick
IMPOSSIBLE_KEYED_DEG = 130.0  # animators spin a body or a weapon at will, but not half a turn in one frame
PART_SHARE = 0.15  # of an impossible turn: the steps beside it that are this large belong to it
RETURN_SHARE = 0.5  # and so does a turn this large within a burst's length, which takes the bone back


@dataclass(frozen=True)
class Burst:
    span: slice  # the wrong samples, with the sound one on each side
    worst: int  # the sample that the largest step leads to
    impossibility: float = 0.0  # its turn in the world over the most that a body makes; from 1 on, it is a glitch


def find(subject: Subject) -> dict[int, list[Burst]]:
    """By bone, for those that have any."""
    motion, channels, found = subject.motion, subject.local_motion, {}
    for channel, bone in enumerate(channels.bones if len(motion) > 3 else ()):
        steps = np.empty((len(motion) - 1, 6), order="F")
        steps[:, :3] = np.degrees(motion.own_steps[:, bone])
        steps[:, 3:] = np.diff(channels.paths[:, channel, 3:], axis=0)
        if length(steps).max() * frame_stride(motion.rate) < LEAST_DEG / 2:
            continue
        bursts = list(_abrupt(subject, bone, steps))
        for each in _impossible(subject, bone, steps):
            same = [other for other in bursts if spans.shared(other.span, each.span)]
            span = spans.hull(other.span for other in (each, *same))
            bursts = [*(other for other in bursts if other not in same), replace(each, span=span)]
        if bursts := [each for each in bursts if not subject.blocking[each.worst]]:
            found[bone] = sorted(bursts, key=lambda each: each.span.start)
    return found


def longest(subject: Subject) -> int:
    """The most wrong samples that make one burst."""
    return subject.motion.samples(LONGEST_S, LONGEST_SAMPLES)


def _abrupt(subject: Subject, bone: int, steps: Floats) -> Iterator[Burst]:
    """The bone leaves its course at once and comes back at once, out of motion that is far calmer."""
    motion, changes = subject.motion, np.pad(length(np.diff(steps, axis=0)), 1)  # at each sample
    context, taken = motion.samples(CONTEXT_S, 4), np.zeros(len(changes), bool)
    # A brisk move nearby may join the burst at a low threshold, and then only a higher one parts them.
    for least in LEAST_DEG * min(PLAYBACK_HZ / motion.rate, 1) * np.array([1, 2, 4]):
        for span in spans.runs(spans.close_gaps(changes > least, longest(subject))):
            is_inside = span.start > 2 and span.stop < len(changes) - 2
            if not (is_inside and 1 <= spans.size(span) - 2 <= longest(subject)) or taken[span].any():
                continue
            around = spans.widened(span, context)
            calm = np.delete(changes[around], spans.shifted(span, -around.start)).max(initial=0)
            is_abrupt = (
                min(changes[span.start], changes[span.stop - 1]) > STANDS_OUT * subject.profile.spike_contrast * calm
            )
            if is_abrupt and _goes_and_returns(subject, bone, steps, span):
                taken[span] = True
                sizes = length(steps[span.start : span.stop - 1])
                yield Burst(span, span.start + int(np.argmax(sizes)) + 1)


def _goes_and_returns(subject: Subject, bone: int, steps: Floats, span: slice) -> bool:
    usual, own = (steps[span.start - 1] + steps[span.stop - 1]) / 2, subject.motion.own_rotations[span, bone]
    course = np.outer(np.arange(spans.size(span)), usual)
    heading = quaternion.multiply(own[0], quaternion.from_rotation_vector(np.radians(course[:, :3])))
    travel = np.cumsum(np.pad(steps[span.start : span.stop - 1, 3:], ((1, 0), (0, 0))), axis=0)
    off = np.hypot(np.degrees(quaternion.angle_between(heading, own)), length(travel - course[:, 3:]))
    # Linear keys also start and stop at once, but an animator's pose does not jump out or back in one frame.
    inner = steps[span.start - 1 : span.stop]
    jump = np.minimum(length(inner[1:-1] - inner[:-2]), length(inner[1:-1] - inner[2:])).max()
    is_jump = jump * frame_stride(subject.motion.rate) > RETURNS_SHARE * off.max()
    return bool(off.max() > LEAST_DEG and off[-1] < RETURNS_SHARE * off.max() and is_jump)


def _impossible(subject: Subject, bone: int, steps: Floats) -> Iterator[Burst]:
    motion, body, frame = subject.motion, subject.body, frame_stride(subject.motion.rate)
    is_trunk = bone in (*body.tree.carriers, body.spine[0], *body.spine[:-2])  # a head whips in a fall
    most = IMPOSSIBLE_TRUNK_DEG if is_trunk else IMPOSSIBLE_LIMB_DEG
    if subject.profile.is_keyframed:
        most = IMPOSSIBLE_KEYED_DEG
    most *= max(PLAYBACK_HZ * frame / motion.rate, 1)
    if 2 * frame * length(steps).max() < most:
        return
    # Against the median speed, so that a steady spin is none.
    reach = longest(subject)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(steps, ((reach, reach), (0, 0)), "reflect"), 2 * reach + 1, 0
    )
    departures = steps - np.median(windows, axis=2)
    sizes = length(departures)
    sums = np.cumsum(np.pad(departures, ((frame, frame - 1), (0, 0))), axis=0)
    turns = np.lib.stride_tricks.sliding_window_view(length(sums[frame:] - sums[:-frame]), frame).max(axis=1)
    peaks = signals.moving_max(sizes, reach)
    is_seed = (turns > most) & (sizes > RETURN_SHARE * signals.moving_max(sizes, frame))
    if subject.profile.is_keyframed:  # a keyed spin builds up or lasts; a flip does neither
        is_seed &= _turns_alone(departures) & (length(steps) * frame > most)
    if not is_seed.any():
        return
    is_near = signals.moving_max(is_seed.astype(float), reach) > 0
    is_large = is_seed | (is_near & (sizes > RETURN_SHARE * peaks))
    roughness = np.median(length(windows.swapaxes(1, 2)[is_near] - (steps - departures)[is_near, None]), axis=1)
    is_part = is_large.copy()
    is_part[is_near] |= sizes[is_near] > np.maximum(PART_SHARE * peaks[is_near], STANDS_OUT * roughness)
    parts = spans.to_mask((run for run in spans.runs(is_part) if is_large[run].any()), len(steps))
    for run in spans.runs(spans.close_gaps(parts, reach)):
        worst = run.start + int(np.argmax(sizes[run]))
        span = slice(run.start, run.stop + 1)
        yield Burst(span, worst + 1, min(float(turns[run].max()), _largest_in_world(subject, bone, span)) / most)


def _largest_in_world(subject: Subject, bone: int, span: slice) -> float:
    """The most that the bone turns within a frame. One that only undoes its parent's turn does not."""
    motion, most = subject.motion, 0.0
    at, turned = motion.positions[span, bone], motion.rotations[span, bone]
    for gap in range(1, min(frame_stride(motion.rate) + 1, len(at))):
        turns = np.degrees(quaternion.angle_between(turned[gap:], turned[:-gap]))
        most = max(most, float(np.hypot(turns, length(at[gap:] - at[:-gap])).max()))
    return most


def _turns_alone(departures: Floats) -> Mask:
    """(N,) where neither neighboring step goes on the same way."""
    padded = np.pad(departures, ((1, 1), (0, 0)))
    onward = np.maximum(dot(departures, padded[:-2]), dot(departures, padded[2:]))
    return onward < PART_SHARE * np.maximum(dot(departures, departures), TINY)
