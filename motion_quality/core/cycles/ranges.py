"""Finds the ranges of a take whose end is most like their start."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..analysis.run import Analysis
from ..checks import CHECKS, having
from ..data.errors import InputError
from ..data.report import LoopRange, plain_frame
from ..math import signals, spans
from ..math.arrays import Floats, Ints, Mask, flat, length
from ..measures import seam
from ..subject import Subject
from .options import LoopOptions

MOST_RANGES = 8  # that are offered
STARTS_HZ = 30.0  # starts are tried this often, and ends on every sample
BATCH_STARTS = 2000  # compared at once, which bounds the memory
SPEED_S = 0.1  # a difference of speed counts as the way that it makes in this time
CONTACT_CM = 2.0  # what a foot costs that is down at one end and up at the other
SPEED_REACH_S = 0.02  # on each side; the speed between two samples of fast capture is mostly noise
CONTACT_S = 0.07  # on each side; the moment of a landing is known no better
TURN_CM = 5.0  # what a radian of turning costs, since the loop has to be straightened
ADDED_CM_S = 10.0  # what a second of motion costs that has to be made up
RETURN_SHARE = 0.5  # of how far the pose gets from its start: an end that is nearer has come back to it
PACE_S = 0.35  # on each side, over which it is measured how busy the body is; this evens out a step
BUSY_PERCENTILE = 90  # of that: the take's own motion, as opposed to the standing before and after it
BUSY_SHARE = 0.6  # a range must be this busy against that, and its ends against the range
SAME_SHARE = 0.7  # of their joint span; ranges that share more are the same one
MOST_GAP_CM = 15.0  # ends that differ more, in the mean over the joints, are different poses


@dataclass(frozen=True)
class Range:
    start: int
    end: int  # the sample that is like the first, or the last one to keep
    added: int = 0  # samples that are made up after it


@dataclass(frozen=True, eq=False)
class Gaps:
    """Between the poses on n pairs of samples, once the second is turned to fit the first."""

    pose: Floats  # cm, as the root mean square over the main joints
    speed: Floats  # cm/s
    contacts: Floats  # feet that are down on one of them only
    turn: Floats  # radians about the up axis

    @property
    def error(self) -> Floats:
        return np.hypot(self.pose, self.speed * SPEED_S) + CONTACT_CM * self.contacts + TURN_CM * np.abs(self.turn)


class Poses:
    """The main joints' places against the hips, and their velocities. Along the ground they are complex numbers."""

    def __init__(self, subject: Subject) -> None:
        motion = subject.motion
        joints = motion.positions[:, list(subject.body.main_bones)]
        places = np.ascontiguousarray(joints - flat(motion.positions[:, subject.body.tree.members[:1]]))
        velocities = np.gradient(joints, axis=0, edge_order=2) * motion.rate
        velocities = np.ascontiguousarray(signals.moving_mean(velocities, int(SPEED_REACH_S * motion.rate)))
        self._parts = [(each[..., 0] + 1j * each[..., 1], each[..., 2].copy()) for each in (places, velocities)]
        self._down = signals.moving_mean(subject.feet_down, motion.samples(CONTACT_S))
        self._period = 0 if subject.cached(seam.find).kinks.any() else len(motion) - 1
        self.busyness = signals.moving_mean(length(motion.velocity(places)).mean(axis=1), motion.samples(PACE_S))

    def gaps(self, first: Ints, second: Ints) -> Gaps:
        fits = [np.einsum("nk,nk->n", level[first].conj(), level[second]) for level, _ in self._parts]
        turn = np.angle(fits[0] + SPEED_S**2 * fits[1])
        back = np.exp(-1j * turn)[:, None]
        pose, speed = (
            np.sqrt(np.mean(np.abs(level[second] * back - level[first]) ** 2 + (up[second] - up[first]) ** 2, axis=1))
            for level, up in self._parts
        )
        # The speeds and contacts at the very ends of a clip are seen from one side only.
        is_open = second - first != self._period
        return Gaps(pose, speed * is_open, np.abs(self._down[second] - self._down[first]).sum(axis=1) * is_open, turn)


def find(analysis: Analysis, options: LoopOptions) -> list[Range]:
    """The best ranges, the least seam error first. Raises InputError if the take has none."""
    subject = analysis.subject
    if len(subject.motion) < seam.FEWEST_SAMPLES:
        raise InputError("The clip is too short to loop")
    rows = np.concatenate([*_returns(subject, options), _cut_short(subject)])
    if not len(rows):
        raise InputError(
            f"The take never comes back to a pose within {options.shortest:g} to {options.longest:g} s, "
            "so it has no range to loop"
        )
    starts, ends, added = rows[:, :3].astype(int).T
    left = np.ones(len(rows), bool)
    for is_good in (_is_busy(subject, starts, ends), _is_sound(analysis, starts, ends)):
        left = left & is_good if (left & is_good).any() else left
    found: list[Range] = []
    while left.any() and len(found) < MOST_RANGES:
        best = int(np.argmin(np.where(left, rows[:, 3], np.inf)))
        found.append(Range(int(starts[best]), int(ends[best]), int(added[best])))
        shared = np.minimum(ends, ends[best]) - np.maximum(starts, starts[best])
        left &= shared < SAME_SHARE * (np.maximum(ends, ends[best]) - np.minimum(starts, starts[best]))
    return found


def chosen(analysis: Analysis, options: LoopOptions) -> tuple[Range, list[Range]]:
    """The range that the options ask for, and those that were found. Raises InputError."""
    subject = analysis.subject
    if options.frames is None:
        if options.rank > len(found := find(analysis, options)):
            raise InputError(f"There is no range of rank {options.rank}; the take has {len(found)}")
        return found[options.rank - 1], found
    (first, last), frames = options.frames, subject.clip.frames
    if first < frames[0] - 1 or last > frames[-1] + 1:
        raise InputError(f"The clip has frames {frames[0]:g} to {frames[-1]:g}, and not {first:g} to {last:g}")
    if spans.size(span := subject.clip.span(first, last)) < seam.FEWEST_SAMPLES:
        raise InputError(f"Frames {first:g} to {last:g} are too few to loop")
    own = Range(span.start, span.stop - 1)
    if (gap := described(subject, own).pose_cm) > MOST_GAP_CM:
        raise InputError(f"The poses on frames {first:g} and {last:g} differ by {gap:.0f} cm, too much for a loop")
    return own, []


def gaps_of(subject: Subject, own: Range) -> Gaps:
    if own.added:
        miss = seam.shortfall(subject, slice(own.start, own.end + 1))[1]
        return Gaps(np.array([miss]), np.zeros(1), np.zeros(1), np.zeros(1))
    return subject.cached(Poses).gaps(np.array([own.start]), np.array([own.end]))


def described(subject: Subject, own: Range) -> LoopRange:
    clip, gaps = subject.clip, gaps_of(subject, own)
    return LoopRange(
        frame_start=plain_frame(round(float(clip.frames[own.start]), 3)),
        frame_end=plain_frame(round(float(clip.frames[own.end]), 3)),
        added_frames=plain_frame(round(own.added * clip.fps / clip.sample_rate, 3)),
        seam_cm=round(_error(subject, own), 2),
        pose_cm=round(float(gaps.pose[0]), 2),
        speed_cm_s=round(float(gaps.speed[0]), 1),
        turn_deg=round(float(np.degrees(gaps.turn[0])), 1),
    )


def _error(subject: Subject, own: Range) -> float:
    return float(gaps_of(subject, own).error[0]) + ADDED_CM_S * own.added / subject.motion.rate


def _samples_a_frame(subject: Subject) -> int:
    """A loop lasts whole frames where keys lie evenly between them, or each lap would show other keys."""
    ratio = subject.clip.sample_rate / subject.clip.fps
    return round(ratio) if ratio > 1 and abs(ratio - round(ratio)) < 1e-3 else 1


def _returns(subject: Subject, options: LoopOptions) -> Iterator[Floats]:
    """Yields rows of start, end, zero and error, for each time that the pose comes back to that of a start."""
    motion, poses, step = subject.motion, subject.cached(Poses), _samples_a_frame(subject)
    lags = np.arange(step, min(motion.samples(options.longest) + 2 * step, len(motion)), step)
    is_allowed = (lags >= max(motion.samples(options.shortest), seam.FEWEST_SAMPLES - 1)) & (
        lags <= motion.samples(options.longest)
    )
    every = np.arange(0, len(motion), motion.samples(1 / STARTS_HZ))
    for starts in np.split(every, range(BATCH_STARTS, len(every), BATCH_STARTS)):
        errors, apart = np.full((len(starts), len(lags) + 2), np.inf), np.zeros((len(starts), len(lags)))
        for at, lag in enumerate(lags):
            own = starts[starts + lag < len(motion)]
            gaps = poses.gaps(own, own + lag)
            errors[: len(own), at + 1], apart[: len(own), at] = gaps.error, gaps.pose
        is_least = (errors[:, 1:-1] < errors[:, :-2]) & (errors[:, 1:-1] <= errors[:, 2:])
        is_back = apart < np.minimum(RETURN_SHARE * np.maximum.accumulate(apart, axis=1), MOST_GAP_CM)
        row, column = np.nonzero(is_least & is_back & is_allowed)
        yield np.stack([starts[row], starts[row] + lags[column], 0 * row, errors[row, column + 1]], axis=1)


def _cut_short(subject: Subject) -> Floats:
    """The same rows for the whole clip with the samples that it lacks, and without its last ones if they hitch."""
    rows, count, step = [], len(subject.motion), _samples_a_frame(subject)
    ends = subject.cached(seam.find)
    faulty = max(seam.hitch_samples(subject) * bool(ends.hitches.any()), spans.size(ends.held or slice(0, 0)))
    for end in range(count - 1 - faulty, count):
        if end >= seam.FEWEST_SAMPLES and (added := seam.shortfall(subject, slice(0, end + 1))[0]):
            own = Range(0, end, max(round((end + added) / step) * step - end, 1))
            rows.append([0, end, own.added, _error(subject, own)])
    return np.reshape(rows, (-1, 4))


def _is_busy(subject: Subject, starts: Ints, ends: Ints) -> Mask:
    """Standing still loops perfectly, but is not what a take of a walk was made for."""
    busyness = subject.cached(Poses).busyness
    sums = np.cumsum(busyness)
    means = (sums[ends] - sums[starts]) / (ends - starts)
    is_even = np.minimum(busyness[starts], busyness[ends]) > BUSY_SHARE * means
    return is_even & (means > BUSY_SHARE * np.percentile(busyness, BUSY_PERCENTILE))


def _is_sound(analysis: Analysis, starts: Ints, ends: Ints) -> Mask:
    """Returns which ranges hold no glitch, which a loop would show on every lap."""
    glitches = (CHECKS[check] for check in having("glitch") if not CHECKS[check].describes_recording)
    hits = (hit for check in glitches for hit in analysis.open_hits(check) if not hit.is_note)
    sums = np.cumsum(np.pad(spans.to_mask((hit.span for hit in hits), len(analysis.subject.motion)), (1, 0)))
    return sums[ends + 1] == sums[starts]
