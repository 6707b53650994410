"""Join Strips: the timing at which strips meet on the same foot, and the travel that they make together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..body.up_and_scale import axis_vector
from ..data.strip import Strip
from ..math import quaternion, rigid, signals
from ..math.arrays import Floats, Planar, from_planar, planar
from ..measures import gait, heading, strip_joins
from ..measures.strip_joins import THROWN_CM, Join
from ..subject import Subject

BETTER_SHARE = 0.7  # of the feet's mismatch: another phase must leave less, or the strip keeps its own
MOST_HASTE = 0.2  # of its pace, by which a gait may hurry or wait to end on the right foot
LEAD_SAMPLES = 2  # before a join that are compared too, so that a foot's direction counts


@dataclass(frozen=True, eq=False)
class Source:
    """A strip, with the subject of its action's range played alone."""

    strip: Strip
    alone: Subject

    @property
    def length(self) -> float:
        return self.strip.action_range[1] - self.strip.action_range[0]

    @property
    def elapsed(self) -> Floats:
        """(N,) the frames of the action, counted on from lap to lap."""
        return self.strip.times + self.strip.laps * self.length * np.sign(self.strip.pace or 1)

    @cached_property
    def stride(self) -> float | None:
        """The frames of the action in one stride; None unless it is a gait whose timing can be changed."""
        found = self.alone.cached(gait.find) if self.strip.pace else None
        is_cycle = self.alone.cycle or self.alone.clip.looping or self.strip.laps.any()
        return self.length / found.strides if found and is_cycle else None

    def retimed(self, elapsed: Floats) -> Source:
        laps, along = np.divmod(elapsed - self.strip.action_range[0], self.length)
        times = self.strip.action_range[0] + along
        return Source(replace(self.strip, times=times, laps=laps * np.sign(self.strip.pace)), self.alone)

    def feet_at(self, elapsed: Floats) -> Floats:
        """Returns (n, 3 * legs) places of the feet against the hips, as if the body faced one way."""
        first, motion, body = self.strip.action_range[0], self.alone.motion, self.alone.body
        times = first + (elapsed - first) % self.length if self.stride else elapsed
        feet = motion.positions[:, [leg.foot for leg in body.legs]] - motion.positions[:, body.tree.members[:1]]
        level = planar(feet) * np.exp(-1j * self.headings)[:, None]
        return signals.interpolated(times, self.alone.clip.frames, np.hstack([level.real, level.imag, feet[..., 2]]))

    @cached_property
    def headings(self) -> Floats:
        return heading.turns(self.alone)

    @cached_property
    def hips(self) -> Floats:
        return self.alone.motion.positions[:, self.alone.body.tree.members[0]]

    @cached_property
    def gain(self) -> Floats:
        """The radians that one lap turns the body by, and the cm that it climbs."""
        turn, climb = self.headings[-1] - self.headings[0], self.hips[-1, 2] - self.hips[0, 2]
        is_closed = bool(self.alone.cycle and self.alone.cycle.period < len(self.hips))
        turns = abs(np.degrees(turn)) > (heading.CYCLE_TURN_DEG if is_closed else heading.OPEN_TURN_DEG)
        return np.array([turn if turns else 0, climb if is_closed and abs(climb) > THROWN_CM else 0])

    def bearing(self) -> tuple[Floats, Floats]:
        """Returns the (N, 2) heading and height as the strip plays them, and what its earlier laps add to those."""
        values = np.stack([self.headings, self.hips[:, 2]], axis=1)
        laps = self.strip.laps * np.sign(self.strip.pace or 1)
        return signals.interpolated(self.strip.times, self.alone.clip.frames, values), np.outer(laps, self.gain)

    def path(self) -> Planar:
        """Returns the (N,) places of the hips, with each lap going on from the one before."""
        start, end = planar(self.hips[[0, -1]])
        places = planar(signals.interpolated(self.strip.times, self.alone.clip.frames, self.hips))
        laps, turn = self.strip.laps * np.sign(self.strip.pace or 1), np.exp(1j * self.gain[0])
        if np.isclose(turn, 1):
            return places + laps * (end - start) * (abs(end - start) > THROWN_CM)
        center = (end - turn * start) / (1 - turn)
        return center + (places - center) * np.exp(1j * self.gain[0] * laps)


def in_step(subject: Subject, joins: Sequence[Join], sources: Mapping[int, Source]) -> dict[int, Source]:
    """Returns the sources, retimed so that the feet of two strips agree wherever they meet."""
    sources, weights, free_from = dict(sources), strip_joins.shares(subject), 0
    for join in (join for join in joins if not join.is_repeat):
        outgoing, incoming = sources[join.outgoing], sources[join.incoming]
        rows = slice(max(join.span.start - LEAD_SAMPLES, 0), join.span.stop - (not join.is_blend))
        if join.is_blend:
            outgoing, incoming = _at_one_cadence(outgoing, incoming, join, weights[:, join.incoming])
        if incoming.stride:
            elapsed, last = incoming.elapsed, join.span.stop - 1
            # Before it starts, the strip holds its first pose. It is compared as if it had been playing.
            known = join.span.start if join.is_blend else last
            frames = subject.clip.frames
            elapsed[:known] = elapsed[known] + (frames[:known] - frames[known]) * incoming.strip.pace
            if shift := _best_shift(incoming, elapsed[rows], outgoing.feet_at(outgoing.elapsed[rows]), np.inf):
                incoming = incoming.retimed(incoming.elapsed + shift * (np.arange(len(elapsed)) >= join.span.start))
        elif outgoing.stride:
            elapsed = outgoing.elapsed
            room = MOST_HASTE * abs(elapsed[rows.start] - elapsed[min(free_from, rows.start)])
            if shift := _best_shift(outgoing, elapsed[rows], incoming.feet_at(incoming.elapsed[rows]), room):
                ramp = np.interp(np.arange(len(elapsed)), [free_from, rows.start], [0, shift])
                outgoing = outgoing.retimed(elapsed + ramp)
        sources |= {join.outgoing: outgoing, join.incoming: incoming}
        free_from = join.span.stop - 1
    return sources


def _at_one_cadence(outgoing: Source, incoming: Source, join: Join, share: Floats) -> tuple[Source, Source]:
    """Keeps each gait going through the blend, even where its strip is held. Two gaits share their cadence."""
    steps = slice(join.span.start, join.span.stop - 1)
    share, frames = (share[steps] + share[1:][steps]) / 2, np.diff(outgoing.strip.frames)[steps]
    paces: list[Any] = [outgoing.strip.pace, incoming.strip.pace]
    if outgoing.stride and incoming.stride:
        cadence = (1 - share) * abs(paces[0]) / outgoing.stride + share * abs(paces[1]) / incoming.stride
        paces = [np.sign(paces[0]) * cadence * outgoing.stride, np.sign(paces[1]) * cadence * incoming.stride]

    def paced(source: Source, pace: Floats | float) -> Source:
        advances = np.diff(source.elapsed)
        if not source.stride or np.allclose(advances[steps], pace * frames):
            return source
        advances[steps] = pace * frames
        return source.retimed(source.elapsed[0] + np.cumsum(np.pad(advances, (1, 0))))

    return paced(outgoing, paces[0]), paced(incoming, paces[1])


def _best_shift(source: Source, elapsed: Floats, wanted: Floats, most: float) -> float:
    """Returns the frames by which a gait has to run ahead for its feet to match the wanted ones; 0 if they do."""
    step = source.length / (len(source.hips) - 1)
    reach = int(min(most, source.length / 2) / step)
    shifts = np.arange(-reach, reach + 1) * step
    feet = source.feet_at((shifts[:, None] + elapsed).ravel()).reshape(len(shifts), *wanted.shape)
    misses = np.linalg.norm(feet - wanted, axis=(1, 2))
    return float(shifts[misses.argmin()]) if misses.min() < BETTER_SHARE * misses[reach] else 0.0


def carrying(subject: Subject, joins: Sequence[Join], sources: Mapping[int, Source]) -> Floats:
    """Returns the (N, 4, 4) moves, in the clip's space, that let the body go on through the joins.

    The subject has the poses of the retimed sources.
    """
    weights, hips = strip_joins.shares(subject), subject.motion.positions[:, subject.body.tree.members[0]]
    bearings = {at: source.bearing() for at, source in sources.items()}
    bases = {at: np.zeros((len(hips), 2)) for at in sources}  # the turn and the climb that a strip starts with
    for join in (join for join in joins if not join.is_repeat):
        row, source = join.span.start, sources[join.outgoing]
        (shown, lapped), (entering, entering_lapped) = bearings[join.outgoing], bearings[join.incoming]
        gained = (shown[row] - [source.headings[0], source.hips[0, 2]]) * (source.gain != 0)
        gap = shown[row] - entering[row]
        gap[0] = (gap[0] - gained[0] + np.pi) % (2 * np.pi) - np.pi + gained[0]
        # A strip that was made to follow a turn starts turned already.
        carried = gained * (np.abs(gap - gained) < np.abs(gap))
        bases[join.incoming][row:] = bases[join.outgoing][row] + lapped[row] + carried - entering_lapped[row]
    turns, climbs = np.sum([weights[:, [at]] * (bases[at] + bearings[at][1]) for at in sources], axis=0).T

    played = np.diff(planar(hips)) * np.exp(1j * turns[1:])
    middles = (weights[:-1] + weights[1:]) / 2
    strides = {at: np.diff(source.path()) * np.exp(1j * bases[at][1:, 0]) for at, source in sources.items()}
    blended = np.sum([middles[:, at] * strides[at] for at in sources], axis=0)
    is_repeat = np.any([(np.diff(sources[at].strip.laps) != 0) & (middles[:, at] > 0) for at in sources], axis=0)
    is_left = np.zeros(len(played), bool)
    for join in subject.cached(strip_joins.find):
        is_left[join.span.start : join.span.stop - 1] = join not in joins
    steps = np.where(is_repeat & ~is_left, blended, played)
    for join in (join for join in joins if not join.is_repeat):
        rows = slice(join.span.start, join.span.stop - 1)
        wanted = blended[rows]
        if not join.is_blend:  # only one of the two plays between these samples
            wanted = max(strides[join.outgoing][rows], strides[join.incoming][rows], key=lambda step: abs(step[0]))
        if np.abs(np.cumsum(wanted - played[rows])).max() > THROWN_CM or np.ptp(turns[join.span]):
            steps[rows] = wanted
    places = planar(hips[0]) + np.cumsum(np.pad(steps, (1, 0)))
    shifts = from_planar(places - planar(hips) * np.exp(1j * turns))
    shifts[:, 2] = climbs
    rotations = quaternion.from_rotation_vector(np.outer(turns, axis_vector(subject.body.up)))
    return rigid.matrices(subject.motion.to_clip_points(shifts), rotations)
