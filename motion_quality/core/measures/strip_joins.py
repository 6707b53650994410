"""Where the NLA goes from one strip to another, or starts one again, and what that does to the body."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.strip import Strip
from ..math import signals, spans
from ..math.arrays import TINY, Floats, dot, flat, length, planar
from ..motion.cycle import FEWEST_SAMPLES
from ..subject import Subject

THROWN_CM = 10.0  # hips that miss by less are a seam or a shift of weight, and no travel
DRAGGED_CM = 30.0  # over a blend, in which a lunge may go as far
SAME_POSE_CM = 6.0  # between the two sides of a cut, in the mean over the joints and beyond their own motion
PACE_S = 0.25  # on each side of a blend, over which the body's speed is taken
TURN_CM = 50.0  # a turn counts as the way of a hand or a foot this far from the hips
SAME_PACE_SHARE = 0.15  # of the ground's speed; two takes of one walk differ by less
SAME_SHARE = 1e-4  # of the pose; a strip's share that changes by less is rounding


@dataclass(frozen=True)
class Join:
    span: slice  # from the last sample before it to the first one after it
    outgoing: int  # index into the clip's strips
    incoming: int  # the same for a repeat

    @property
    def is_repeat(self) -> bool:
        return self.outgoing == self.incoming

    @property
    def is_blend(self) -> bool:
        return spans.size(self.span) > 2


def shares(subject: Subject) -> Floats:
    """Returns the (N, strips) shares of the legs' pose. They add up to 1 wherever a strip plays."""
    clip, body = subject.clip, subject.body
    bearing = {clip.skeleton.names[bone] for bone in [leg.foot for leg in body.legs] or body.tree.members[:1]}
    result, showing = np.zeros((len(clip.frames), len(clip.strips))), np.ones(len(clip.frames))
    for at, strip in reversed(list(enumerate(clip.strips))):
        if bearing <= strip.bones:
            result[:, at] = showing * np.interp(clip.frames, strip.frames, strip.influence)
            showing = showing - result[:, at]
    return result / np.maximum(result.sum(axis=1, keepdims=True), TINY)


def find(subject: Subject) -> list[Join]:
    """Returns the joins in order of time. Use it through `Subject.cached`."""
    clip = subject.clip
    if not clip.strips:
        return []
    weights = shares(subject)
    leads, plays = weights.argmax(axis=1), weights.any(axis=1)
    is_changing = (np.abs(np.diff(weights, axis=0)).max(axis=1) > SAME_SHARE) & plays[:-1] & plays[1:]
    joins = []
    for run in spans.runs(is_changing):
        change = weights[run.stop] - weights[run.start]
        if change.max() < SAME_SHARE:  # a strip that fades in, and at once out again
            peak = run.start + int(np.argmin(weights[run, leads[run.start]]))
            other = int(np.argmax(weights[peak] - weights[run.start]))
            joins.append(Join(slice(run.start, peak + 1), int(leads[run.start]), other))
            joins.append(Join(slice(peak, run.stop + 1), other, int(leads[run.start])))
        else:
            joins.append(Join(slice(run.start, run.stop + 1), int(change.argmin()), int(change.argmax())))
    for at, strip in enumerate(clip.strips):
        is_restart = np.diff(np.interp(clip.frames, strip.frames, strip.laps).round()) != 0
        steps = np.flatnonzero(is_restart & ~is_changing & (weights[1:, at] > 0)).tolist()
        joins += (Join(slice(step, step + 2), at, at) for step in steps)
    return sorted(joins, key=lambda join: join.span.start)


def throw_cm(subject: Subject, join: Join) -> float:
    """Returns how far the join moves or turns the body as a whole, beyond its own motion."""
    if not join.is_blend:
        return _cut(subject, join)[0]
    hips = flat(subject.motion.positions[:, subject.body.tree.members[0]])
    first, last, reach = join.span.start, join.span.stop - 1, subject.motion.samples(PACE_S)
    # A strip may start again beside the blend, which the median passes over.
    sides = hips[max(first - reach, 0) : first + 1], hips[last : last + reach + 1]
    ways = [np.median(np.diff(side, axis=0), axis=0) * (last - first) for side in sides if len(side) > 1]
    if not ways:
        return 0.0
    return max(float(length(hips[last] - hips[first] - np.mean(ways, axis=0)) - length(ways[0] - ways[-1]) / 2), 0.0)


def is_thrown(subject: Subject, join: Join) -> bool:
    """Whether the join undoes the body's travel. A repeat whose ends are other poses has a seam instead."""
    if join.is_blend:
        return throw_cm(subject, join) > DRAGGED_CM
    throw, gap = _cut(subject, join)
    return throw > max(THROWN_CM, 2 * gap * join.is_repeat)


def is_meant_to_join(subject: Subject, join: Join) -> bool:
    """False for a cut between two poses, as on a timeline that only lists a character's clips."""
    return join.is_blend or join.is_repeat or _cut(subject, join)[1] < SAME_POSE_CM


def _cut(subject: Subject, join: Join) -> tuple[float, float]:
    """Returns how far a cut throws the body, and the gap in pose that is left beside that, both in cm."""
    motion, before, after = subject.motion, join.span.start, join.span.stop - 1
    bones = [subject.body.tree.members[0], *subject.body.main_bones]
    earlier, last, shown = (motion.positions[row, bones] for row in (max(before - 1, 0), before, after))
    due = 2 * last - earlier
    shift, due, shown = shown[0] - due[0], due - due[0], shown - shown[0]
    turn = np.angle(np.vdot(planar(due), planar(shown)))
    gap, unturned = (
        float(np.hypot(np.abs(planar(shown) - planar(due) * np.exp(1j * angle)), shown[:, 2] - due[:, 2]).mean())
        for angle in (turn, 0)
    )
    way = float(length(shift if gap < SAME_POSE_CM else flat(shift)))
    return max(way, float(abs(turn)) * TURN_CM if 2 * gap < unturned else 0.0), gap


def described(strips: Sequence[Strip], join: Join) -> str:
    outgoing, incoming = strips[join.outgoing].name, strips[join.incoming].name
    if join.is_repeat:
        return f"The repeat of the strip '{incoming}'"
    return f"The {'blend' if join.is_blend else 'cut'} from the strip '{outgoing}' to '{incoming}'"


def at_own_paces(subject: Subject) -> list[tuple[slice, Subject]]:
    """Returns the stretches between strips, if they play in place at several speeds, which no one ground can fit.

    Use it through `Subject.cached`.
    """
    joins = [join for join in subject.cached(find) if not join.is_repeat]
    if not joins or not subject.body.legs or subject.settings.speed:
        return []
    starts, stops = [0, *(join.span.stop - 1 for join in joins)], [*(join.span.start + 1 for join in joins), None]
    rows = (
        slice(*slice(start, stop).indices(len(subject.motion))[:2]) for start, stop in zip(starts, stops, strict=True)
    )
    parts = [
        (span, subject.edited(replace(subject.clip.part(span), strips=())))
        for span in rows
        if spans.size(span) >= subject.motion.samples(PACE_S, FEWEST_SAMPLES)
    ]
    belt = subject.ground.velocity
    is_other = (length(part.ground.velocity - belt) > SAME_PACE_SHARE * length(belt) for _, part in parts)
    return parts if any(is_other) else []


def out_of_step_cm(subject: Subject, join: Join) -> float:
    """Returns how much of the stride a blend cancels, as its strips have the feet on other sides of each other.

    Each strip's feet are taken from where it plays alone.
    """
    if not join.is_blend or len(subject.body.legs) < 2:
        return 0.0
    weights, (first, second) = shares(subject), (leg.foot for leg in subject.body.legs[:2])
    apart, strides = flat(subject.motion.positions[:, first] - subject.motion.positions[:, second]), []
    for at in (join.outgoing, join.incoming):
        strip, alone = subject.clip.strips[at], np.flatnonzero(weights[:, at] > 1 - SAME_SHARE)
        times = strip.times[np.searchsorted(strip.frames, subject.clip.frames).clip(0, len(strip.times) - 1)]
        if not len(alone) or np.ptp(times[alone]) < np.ptp(strip.action_range) / 2:
            return 0.0
        alone = alone[np.unique(times[alone], return_index=True)[1]]
        strides.append(signals.interpolated(times[join.span], times[alone], apart[alone] - apart[alone].mean(axis=0)))
    mixed = weights[join.span, join.outgoing] * weights[join.span, join.incoming]
    agreement = float(mixed @ dot(strides[0], strides[1])) / max(float(mixed.sum()), TINY)
    return float(max(-agreement, 0.0) ** 0.5)
