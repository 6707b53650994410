"""A planted limb must not travel further, and nothing may sink into the ground or be lifted off it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...contact.soles import BALL, HEEL
from ...math import quaternion, signals, spans
from ...math.arrays import Floats, Mask, length
from ...measures.height import trunk_depths
from ...subject import Subject
from .model import NEAR_S, Change, Harm

STILL_CM_S = 13.0  # a planted point of good capture wanders more slowly
STILL_S = 0.22  # a briefer pause is the turn of a swing, or part of a roll
GLITCH_S = 0.25  # no step fits into so short a break of a contact
LOW_CM = 4.0  # a sole this near the ground may stand on it, whatever the contacts say
LOW_WRIST_CM = 14.0  # and so may a hand whose wrist is this near
TRAVEL_CM = 1.3  # that a planted point may travel further: about what it does in good capture
SLIDING_TIMES = 1.2  # a foot that slid already may go this much further besides
GAP_CM = 2.0  # into the ground or off it; a sole's height is not known better
SOLE_CM = 2.0  # the points of a standing sole lie this far above the surface
LONGEST_STAND_S = 10.0  # read on each side of an edit; no one compares a foot with where it stood earlier
WHOLE_SHARE = 0.3  # of the clip; feet that are moved for less of it leave the inferred ground where it was

_HEADINGS = np.stack([np.cos(np.arange(8) * np.pi / 8), np.sin(np.arange(8) * np.pi / 8)])


@dataclass(frozen=True, eq=False)
class _Footing:
    """Of the heel and the ball of each foot, and then of each wrist. These are the P points."""

    paths: Floats  # (N, P, 2) over the ground, which may move
    gaps: Floats  # (N, P) above the level that the limb stands on
    depths: Floats  # (N, P) below the lowest level that the ground may have there
    level: Floats  # (N,) the height of the surface at that lowest level
    is_still: Mask  # (N, P)
    rows: slice  # the N samples of the clip that these cover

    def own(self, span: slice) -> slice:
        return spans.shifted(span, -self.rows.start)


@dataclass(frozen=True)
class _Stand:
    """A time for which one point is still on the ground, or for which a foot is down, however it slides."""

    bone: int
    points: slice
    span: slice
    is_still: bool


def _footing(subject: Subject) -> _Footing:
    """Returns the heels, balls and wrists against the ground. The measures read nothing else of the contacts."""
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
        slice(0, len(motion)),
    )


def still_feet(subject: Subject) -> Mask:
    """Returns an (N, feet) mask of where a foot's ball stands still, so that moving it would be harm."""
    balls, motion = subject.cached(_footing).is_still[:, BALL : 2 * len(subject.soles) : 2], subject.motion
    runs = (spans.long_runs(ball, motion.samples(STILL_S, 3)) for ball in balls.T)
    return np.stack([spans.to_mask(found, len(motion)) for found in runs], axis=1)


def worsened(change: Change) -> list[Harm]:
    before = change.before
    if not before.body.legs or not set(change.bones).intersection(before.body.main_bones):
        return []
    old = before.cached(_footing)
    stands = list(_stands(change, old))
    farthest = spans.widened(change.rows, before.motion.samples(LONGEST_STAND_S))
    rows = spans.hull([change.rows, *(_within(stand.span, farthest) for stand in stands)])
    harms = list(_compared(change, stands, old, _moved(change, old, rows)))
    if harms and _may_move_ground(change):
        refitted = change.after.cached(_footing)
        return min(
            harms, list(_compared(change, stands, old, refitted)), key=lambda found: sum(e.excess for e in found)
        )
    return harms


def _may_move_ground(change: Change) -> bool:
    """Returns whether the edit moves all feet for so much of the clip that the inferred ground moves too."""
    feet = [leg.foot for leg in change.before.body.legs]
    moves = length(change.new.positions[:, feet] - change.old.positions[:, feet]).min(axis=1)
    return bool(np.count_nonzero(moves > TRAVEL_CM) > WHOLE_SHARE * len(change.before.motion))


def _bones(subject: Subject) -> list[int]:
    """Returns the bone of each point."""
    return [*(leg.foot for leg in subject.body.legs for _ in (HEEL, BALL)), *(a.end_bone for a in subject.body.arms)]


def _within(span: slice, bounds: slice) -> slice:
    return slice(max(span.start, bounds.start), min(span.stop, bounds.stop))


def _stands(change: Change, old: _Footing) -> Iterator[_Stand]:
    """Yields the stands that overlap the edit."""
    least, is_sound = change.old.samples(STILL_S, 3), ~change.defects.unsound
    is_borne = change.before.cached(trunk_depths) <= 0  # the limbs of a body that lies in the ground bear nothing
    for point, bone in enumerate(_bones(change.before)):
        if bone in change.bones:
            kinds = [(old.is_still[:, point] & is_sound, slice(point, point + 1), True)]
            if point < 2 * len(change.before.body.legs) and point % 2 == 0:
                kinds.append((_footfalls(change, point // 2), slice(point, point + 2), False))
            for mask, points, is_still in kinds:
                runs = spans.long_runs(mask & is_borne, least)
                yield from (_Stand(bone, points, run, is_still) for run in runs if spans.shared(run, change.span))


def _footfalls(change: Change, foot: int) -> Mask:
    """Returns an (N,) mask of where the foot bears weight. A glitch does not end a footfall."""
    unsound = change.defects.unsound
    down = change.before.feet_bearing[:, foot] & ~unsound
    closed = spans.close_gaps(down, change.old.samples(GLITCH_S))
    return down | spans.to_mask((gap for gap in spans.runs(closed & ~down) if unsound[gap].any()), len(down))


def _moved(change: Change, old: _Footing, rows: slice) -> _Footing:
    """Returns the old footing on these rows, with each point moved as the edit moves its bone."""
    motion, bones = change.before.motion, _bones(change.before)
    soles = np.concatenate([sole.points[rows][:, [HEEL, BALL]] for sole in change.before.soles], axis=1)
    was, feet = motion.positions[rows][:, bones], soles.shape[1]
    clip = change.after.clip
    now, turned = motion.from_clip_space(clip.positions[rows][:, bones], clip.rotations[rows][:, bones])
    offsets = np.zeros(was.shape)
    offsets[:, :feet] = soles - motion.smooth(was[:, :feet])
    turns = quaternion.multiply(turned, quaternion.inverse(motion.rotations[rows][:, bones]))
    moves = motion.smooth(now - was + quaternion.rotate(turns, offsets) - offsets)
    paths, rise = old.paths[rows] + moves[..., :2], moves[..., 2]
    return _Footing(paths, old.gaps[rows] + rise, old.depths[rows] - rise, old.level[rows], old.is_still[rows], rows)


def _compared(change: Change, stands: list[_Stand], old: _Footing, new: _Footing) -> Iterator[Harm]:
    for stand in stands:
        yield from _slide(change, stand, old, new)
    yield from _hovering(change, stands, old, new)
    yield from _sinking(change, old, new)


def _slide(change: Change, stand: _Stand, old: _Footing, new: _Footing) -> Iterator[Harm]:
    """Compares the travel of the stand's stillest point, near the edit and over all of the stand."""
    near = _within(stand.span, change.rows)
    for span in [near] if near == stand.span else [near, _within(stand.span, new.rows)]:
        was, now = old.paths[span, stand.points], new.paths[new.own(span), stand.points]
        before, after = (float(np.ptp(paths @ _HEADINGS, axis=0).max(axis=1).min()) for paths in (was, now))
        if (excess := after - before * (1 if stand.is_still else SLIDING_TIMES) - TRAVEL_CM) > 0:
            moves = length(now - was - np.median(now - was, axis=0)).max(axis=1)
            strayed = spans.shifted(spans.hull(spans.runs(moves >= min(TRAVEL_CM, moves.max()) / 2)), span.start)
            yield Harm("slide", stand.bone, strayed, span.start + int(np.argmax(moves)), before, after, excess)
            return


def _hovering(change: Change, stands: list[_Stand], old: _Footing, new: _Footing) -> Iterator[Harm]:
    """Yields where a still foot rose further than out of the ground. Its height is that of its heel or its ball."""
    feet, rows = [leg.foot for leg in change.before.body.legs], change.rows
    was, now = (
        gaps[:, : 2 * len(feet)].reshape(len(gaps), -1, 2).min(axis=2)
        for gaps in (old.gaps[rows], new.gaps[new.own(rows)])
    )
    lowest = np.stack([sole.height[rows] for sole in change.before.soles], axis=1) - change.before.ground.under[rows]
    allowed = np.full(was.shape, np.inf)
    for stand in (stand for stand in stands if stand.is_still and stand.bone in feet):
        cells = spans.shifted(_within(stand.span, rows), -rows.start), feet.index(stand.bone)
        allowed[cells] = was[cells] - np.minimum(lowest[cells], 0) + GAP_CM
    yield from change.over("hovering", feet, was, now, allowed)


def _sinking(change: Change, old: _Footing, new: _Footing) -> Iterator[Harm]:
    rows, joints = change.rows, list(change.before.body.main_bones)
    bones = _bones(change.before) + joints
    was, now = (
        np.concatenate(
            [footing.depths[local_rows], footing.level[local_rows, None] - motion.positions[:, joints, 2]], axis=1
        )
        for footing, local_rows, motion in ((old, rows, change.old), (new, new.own(rows), change.new))
    )
    is_deeper = (now > np.maximum(was, 0) + GAP_CM).any(axis=0)
    if suspects := [at for at in np.flatnonzero(is_deeper).tolist() if bones[at] in change.bones]:
        reach = change.old.samples(NEAR_S)
        deepest = np.stack([signals.moving_max(np.maximum(was[:, at], 0), reach) for at in suspects], axis=1)
        yield from change.over("sinking", [bones[at] for at in suspects], deepest, now[:, suspects], deepest + GAP_CM)
