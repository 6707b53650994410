"""A planted limb must not travel further, and nothing may sink into the ground or be lifted off it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...contact.soles import BALL, HEEL
from ...math import quaternion, signals, spans
from ...math.arrays import Floats, Mask, length
from ...subject import Subject
from .model import NEAR_S, Change, Harm

STILL_CM_S = 15.0  # a planted point of good capture wanders more slowly
STILL_S = 0.2  # a briefer pause is the turn of a swing, or part of a roll
LOW_CM = 4.0  # a sole this near the ground may stand on it, whatever the contacts say
LOW_WRIST_CM = 14.0  # and so may a hand whose wrist is this near
TRAVEL_CM = 1.3  # that a planted point may travel further: about what it does in good capture
SLIDING_TIMES = 1.2  # a foot that slid already may go this much further besides
GAP_CM = 2.0  # into the ground or off it; a sole's height is not known better
SOLE_CM = 2.0  # the points of a standing sole lie this far above the surface
WHOLE_SHARE = 0.8  # an edit of this much of the clip may move the ground that is inferred from it

_HEADINGS = np.stack([np.cos(np.arange(8) * np.pi / 8), np.sin(np.arange(8) * np.pi / 8)])


@dataclass(frozen=True, eq=False)
class _Footing:
    """Of the heel and the ball of each foot, and then of each wrist. These are the P points."""

    paths: Floats  # (N, P, 2) over the ground, which may move
    gaps: Floats  # (N, P) above the level that the limb stands on
    depths: Floats  # (N, P) below the lowest level that the ground may have there
    level: Floats  # (N,) the height of the surface at that lowest level
    is_still: Mask  # (N, P)


def _footing(subject: Subject) -> _Footing:
    """This is all that the measures read of the soles and the ground."""
    motion, ground, parts = subject.motion, subject.ground, [HEEL, BALL]
    heights = np.stack([sole.heights[:, parts] for sole in subject.soles], axis=1)
    places = np.stack([sole.points[:, parts, 2] for sole in subject.soles], axis=1)
    depths = (ground.lowest[..., None] - heights).reshape(len(motion), -1)
    gaps = (heights - ground.under[..., None]).reshape(len(motion), -1)
    level = (places.reshape(len(motion), -1) + depths).min(axis=1) - SOLE_CM
    wrists = motion.smooth(motion.positions[:, [arm.end_bone for arm in subject.body.arms]])
    velocities = [*(sole.velocities[:, parts] for sole in subject.soles), signals.derivative(wrists, motion.rate)]
    over_ground = np.concatenate(velocities, axis=1) - ground.velocity
    above = wrists[..., 2] - level[:, None]
    is_low = np.concatenate([(gaps < LOW_CM) | np.repeat(subject.feet_down, 2, axis=1), above < LOW_WRIST_CM], axis=1)
    return _Footing(
        (np.cumsum(over_ground, axis=0) - over_ground / 2)[..., :2] / motion.rate,
        np.concatenate([gaps, above], axis=1),
        np.concatenate([depths, -above], axis=1),
        level,
        is_low & (length(over_ground) < STILL_CM_S),
    )


def worsened(change: Change) -> list[Harm]:
    before, rows = change.before, change.rows
    if not before.body.legs:
        return []
    old, moves = before.cached(_footing), _moves(change)
    rise = moves[..., 2]
    paths, gaps, depths = old.paths[rows] + moves[..., :2], old.gaps[rows] + rise, old.depths[rows] - rise
    harms = list(_compared(change, old, _Footing(paths, gaps, depths, old.level[rows], old.is_still[rows])))
    if harms and spans.size(rows) > WHOLE_SHARE * len(before.motion):
        own = _footing(Subject(change.after, before.pinned_settings, before.body))
        again = _compared(change, old, _Footing(*(each[rows] for each in vars(own).values())))
        return min(harms, list(again), key=lambda found: sum(each.excess for each in found))
    return harms


def _bones(subject: Subject) -> list[int]:
    return [*(leg.foot for leg in subject.body.legs for _ in (HEEL, BALL)), *(a.end_bone for a in subject.body.arms)]


def _moves(change: Change) -> Floats:
    """(n, P, 3) how far the edit moves each point."""
    old, new, bones = change.old, change.new, _bones(change.before)
    soles = [sole.points[change.rows][:, [HEEL, BALL]] for sole in change.before.soles]
    offsets = np.zeros((len(old), len(bones), 3))
    offsets[:, : 2 * len(soles)] = np.concatenate(soles, axis=1) - old.smooth(old.positions[:, bones[: 2 * len(soles)]])
    turns = quaternion.multiply(new.rotations[:, bones], quaternion.inverse(old.rotations[:, bones]))
    return old.smooth(new.positions[:, bones] - old.positions[:, bones] + quaternion.rotate(turns, offsets) - offsets)


def _compared(change: Change, old: _Footing, new: _Footing) -> Iterator[Harm]:
    """`old` covers the whole clip, and `new` the rows of the change."""
    rows, bones, least = change.rows, _bones(change.before), change.old.samples(STILL_S, 3)
    is_planted = np.zeros(new.gaps.shape, bool)
    for point, bone in enumerate(bones):
        for run in spans.long_runs(old.is_still[:, point] & ~change.defects.unsound, least):
            if spans.shared(run, rows):
                is_planted[max(run.start - rows.start, 0) : run.stop - rows.start, point] = True
                yield from _slide(change, bone, run, old.paths[:, [point]], new.paths[:, [point]], 1.0)
    for foot, leg in enumerate(change.before.body.legs):
        own = slice(2 * foot, 2 * foot + 2)
        for run in spans.long_runs(change.before.feet_down[:, foot] & ~change.defects.unsound, least):
            if spans.shared(run, rows):
                yield from _slide(change, leg.foot, run, old.paths[:, own], new.paths[:, own], SLIDING_TIMES)
    yield from _hovering(change, old.gaps[rows], new.gaps, is_planted)

    others = [bone for bone in change.before.motion.solid_bones if bone in change.before.body.main_bones]
    was = np.concatenate([old.depths[rows], old.level[rows, None] - change.old.positions[:, others, 2]], axis=1)
    now = np.concatenate([new.depths, new.level[:, None] - change.new.positions[:, others, 2]], axis=1)
    if len(suspects := np.flatnonzero((now > np.maximum(was, 0) + GAP_CM).any(axis=0))):
        reach = change.old.samples(NEAR_S)
        deepest = np.stack([signals.moving_max(np.maximum(was[:, at], 0), reach) for at in suspects], axis=1)
        named = [(bones + others)[at] for at in suspects]
        yield from change.over("sinking", named, deepest, now[:, suspects], deepest + GAP_CM)


def _slide(change: Change, bone: int, run: slice, old: Floats, new: Floats, times: float) -> Iterator[Harm]:
    """Compares the travel of the stillest of some points, over the whole run and over the part near the edit."""
    rows = change.rows
    inside = slice(max(run.start, rows.start), min(run.stop, rows.stop))
    was, now = old[inside], new[spans.shifted(inside, -rows.start)]
    pairs = [(was, now)]
    if inside != run:
        pairs.append((old[run], np.concatenate([old[run.start : inside.start], now, old[inside.stop : run.stop]])))
    for pair in pairs:
        before, after = (float(np.ptp(each @ _HEADINGS, axis=0).max(axis=1).min()) for each in pair)
        if (excess := after - times * before - TRAVEL_CM) > 0:
            moves = length(now - was - np.median(now - was, axis=0)).max(axis=1)
            yield Harm("slide", bone, inside, inside.start + int(np.argmax(moves)), before, after, excess)
            return


def _hovering(change: Change, old: Floats, new: Floats, is_planted: Mask) -> Iterator[Harm]:
    """A foot is as far off the ground as the lower of its heel and its ball."""
    feet = [leg.foot for leg in change.before.body.legs]
    was, now = (each[:, : 2 * len(feet)].reshape(len(each), -1, 2).min(axis=2) for each in (old, new))
    is_standing = is_planted[:, : 2 * len(feet)].reshape(len(old), -1, 2).any(axis=2)
    yield from change.over("hovering", feet, was, now, np.where(is_standing, np.maximum(was, 0) + GAP_CM, np.inf))
