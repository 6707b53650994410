"""The poses on which several of a rig's actions start or end, such as its idle, and how near a clip comes to them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..data.clip import Character
from ..math.arrays import Floats, flat, length
from ..math.rigid import Poses
from ..subject import Subject
from . import joins

NEAR_SHARE = 0.07  # of the figure's height, on any bone; a pose that is further off was posed otherwise on purpose
STILL_CM = 1.0  # an action that moves less is a pose
TALLEST_CM = 350.0  # those shares stop growing here, or a long-necked creature's poses would all be near
IDLE_OUTVOTED = 3  # other actions; a loop that is calmer than fewer is itself the idle that they should match
ALIKE_SHARE = 0.015  # of that height, in the mean of the main bones


@dataclass(frozen=True, eq=False)
class Miss:
    """An end of a clip that is near a shared pose, and not on it."""

    sample: int  # the first or the last
    pose: Poses  # (1, B, 3) and (1, B, 4) where the clip is, in the terms of `Motion`
    actions: tuple[str, ...]  # the others that share it, the one that stays nearest to it first
    gaps: Floats  # (B,) cm
    steps: Floats  # (B,) cm that each bone moves between that end and the sample next to it
    returns: bool  # whether the clip's other end is on that pose


def misses(subject: Subject) -> list[Miss]:
    """Returns at most one for each end. Use it through `Subject.cached`."""
    character, motion, body = subject.clip.skeleton.character, subject.motion, subject.body
    if not character or len(motion) < 2:
        return []
    own = subject.character.cached(joins.originals, character).get(subject.clip.action)
    groups = subject.character.cached(ends, character)
    shared = {row: [name for name in names if name != own] for row, names in groups.items()}
    if not (rows := [row for row, names in shared.items() if names]):
        return []
    theirs = subject.character.motion.positions[rows], subject.character.motion.rotations[rows]
    fits = {sample: _fitted(subject, sample, theirs) for sample in (0, len(motion) - 1)}
    gaps = {sample: joins.bone_gaps(subject, _at(subject, sample), poses) for sample, poses in fits.items()}
    is_on = {sample: gap.max(axis=1) < joins.SHARED_SHARE * body.height_cm for sample, gap in gaps.items()}
    # A transition is meant to meet even a single loop, but two loops need not start alike.
    is_loop = is_round_trip(subject)
    is_common = [len(set(shared[row]) if is_loop else shared[row]) > 1 for row in rows]
    found, height = [], min(body.height_cm, TALLEST_CM)
    for sample, gap in gaps.items():
        returns = is_on[len(motion) - 1 - sample]
        is_near = (gap.max(axis=1) < NEAR_SHARE * height) & (returns | is_common)
        is_near &= gap[:, list(body.main_bones)].mean(axis=1) < ALIKE_SHARE * height
        if is_near.any() and not is_on[sample].any():
            at = int(np.argmin(np.where(is_near, gap.max(axis=1), np.inf)))
            pose, names = (fits[sample][0][[at]], fits[sample][1][[at]]), tuple(dict.fromkeys(shared[rows[at]]))
            if len(names) >= IDLE_OUTVOTED or not _is_idle(subject, character.actions[names[0]]):
                steps = joins.bone_gaps(subject, _at(subject, sample), _at(subject, abs(sample - 1)))[0]
                found.append(Miss(sample, pose, names, gap[at], steps, bool(returns[at])))
    return found


def is_round_trip(subject: Subject) -> bool:
    """Returns whether the clip ends on its own first pose."""
    gap = joins.gaps(subject, _at(subject, 0), _at(subject, -1), is_in_place=False)[0]
    return bool(gap < joins.SHARED_SHARE * subject.body.height_cm)


def ends(character: Subject, shared: Character) -> dict[int, list[str]]:
    """Groups the first and last poses of a character's actions, without copies of an action.

    Returns the actions by a sample of the character that shows their pose, the one that stays nearest to it first.
    An action with both ends there is listed twice.
    """
    spans, motion = shared.actions, character.motion
    names = dict.fromkeys(character.cached(joins.originals, shared).values())
    left = {row: name for name in names for row in (spans[name].start, spans[name].stop - 1)}
    ranges = {name: _range(character, spans[name]) for name in names}
    # A still pose is seldom the action that users know the pose by.
    order = sorted(names, key=lambda name: (ranges[name] < STILL_CM, ranges[name], name))
    groups, tolerance = {}, joins.SHARED_SHARE * character.body.height_cm
    while rows := list(left):
        gaps = joins.gaps(character, _at(character, rows[0]), (motion.positions[rows], motion.rotations[rows]), False)
        alike = [left.pop(row) for row, gap in zip(rows, gaps, strict=True) if gap < tolerance or row == rows[0]]
        groups[rows[0]] = sorted(alike, key=order.index)
    return groups


def _range(subject: Subject, rows: slice) -> float:
    """Returns how many cm the main bone moves that moves furthest."""
    return float(length(np.ptp(subject.motion.positions[rows][:, list(subject.body.main_bones)], axis=0)).max())


def _is_idle(subject: Subject, other: slice) -> bool:
    """Returns whether the clip is a loop that is calmer than the action with these samples of the character."""
    return subject.cycle is not None and _range(subject, slice(None)) < _range(subject.character, other)


def _at(subject: Subject, sample: int) -> Poses:
    return subject.motion.positions[[sample]], subject.motion.rotations[[sample]]


def _fitted(subject: Subject, sample: int, poses: Poses) -> Poses:
    """Returns the poses where they are, or carried to the clip's pose if root motion has taken that away."""
    own, height = _at(subject, sample), min(subject.body.height_cm, TALLEST_CM)
    carried = joins.carried(subject, poses, own)
    here, there = (joins.gaps(subject, own, fit) for fit in (poses, carried))
    is_away = (here > NEAR_SHARE * height) | (there < joins.SHARED_SHARE * height)
    if feet := [leg.foot for leg in subject.body.legs]:  # the hips sway, and the feet show where the body stands
        carried = carried[0] + flat(own[0][:, feet] - carried[0][:, feet]).mean(axis=1, keepdims=True), carried[1]
    is_away = is_away[:, None, None]
    return np.where(is_away, carried[0], poses[0]), np.where(is_away, carried[1], poses[1])
