"""Finds a fix's keys again in curves that were edited since, or says why that cannot be done with certainty."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math import signals, spans
from ...core.math.arrays import Mask
from .keys import Keys, frames, in_order, places
from .patches import NEIGHBORS, ROUNDING, UNMOVED, Patch, Retiming, is_among, is_raised_by

FOUND_SHARE = 0.5  # of the keys in and beside a fix; with fewer in their place, it is not the same motion
TELLING_VALUES = 3  # distinct values that fit; any two fit some offset and direction by chance
DISTINCT = 20 * ROUNDING  # values that differ by less could be one another's rounding
LONGEST_HAND_EDIT = 3  # keys in a row with different changes; more come of a tool, whose effect on others is unknown


class LostError(Exception):
    """The message says what happened to the keys of the curve with this index."""

    def __init__(self, curve: int, reason: str) -> None:
        super().__init__(reason)
        self.curve = curve


class Match:
    """How well a curve holds the keys that a patch starts from, if they were retimed in one way."""

    def __init__(self, patch: Patch, keys: Keys, retiming: Retiming) -> None:
        self.patch, self.keys, self.retiming = patch.retimed(retiming), keys, retiming
        self._known = known = in_order(self.patch.before, self.patch.landmarks)
        self._is_own = places(frames(known), frames(self.patch.before)) >= 0
        self._at = places(frames(known), frames(keys))
        self._is_found, self._now = self._at >= 0, keys[self._at] if len(keys) else known
        touched = np.searchsorted(frames(known), frames(self.patch.after) - SAME_KEY_FRAMES)
        is_touched = self._is_own | np.isin(np.arange(len(known)), np.minimum(touched, len(known) - 1))
        self._is_near = signals.moving_max(is_touched.astype(float), NEIGHBORS) > 0 if is_touched.any() else ~is_touched
        with np.errstate(invalid="ignore"):
            self._edits = self._now["co"][:, 1].astype(float) - known["co"][:, 1]
        edits = np.sort(self._edits[self._is_found & self._is_near & np.isfinite(self._edits)])
        offset = float(edits[len(edits) // 2]) if len(edits) else 0.0
        self.offset = offset if abs(offset) > ROUNDING else 0.0  # by which most keys were raised
        self._fits = self._is_found & is_raised_by(self._now, known, self.offset)

    @property
    def score(self) -> tuple[int, int]:
        return int((self._fits & self._is_near).sum()), int(self._fits.sum())

    @property
    def is_possible(self) -> bool:
        if not len(self._known):  # the patch makes the curve
            return not len(self.keys)
        if self.offset and not len(self.patch.landmarks) and not self.is_telling:  # then any keys would fit
            return False
        return bool(self.score[0] >= FOUND_SHARE * self._is_near.sum())

    @cached_property
    def is_untouched(self) -> bool:
        return self.is_possible and self.retiming == UNMOVED and bool(is_among(self._known, self.keys).all())

    @property
    def is_telling(self) -> bool:
        """Whether enough distinct values match to rule out a coincidence."""
        values = self._known["co"][self._fits & self._is_near, 1]
        values = np.sort(values[np.isfinite(values)])
        if (np.diff(values) > DISTINCT * np.maximum(np.abs(values[1:]), 1)).sum() + 1 >= TELLING_VALUES:
            return True
        return not self.offset and any((self.keys["co"][:, 1] == value).sum() == 1 for value in np.unique(values))

    @property
    def has_its_ends(self) -> bool:
        """Whether the curve's first and last key are still the recorded ones."""
        return bool(len(self.patch.landmarks) and self._at[0] == 0 and self._at[-1] == len(self.keys) - 1)

    def conflict(self) -> str | None:
        """Describes an edit among the patch's keys that makes the result ambiguous, if there is one."""
        is_edited = self._is_found & ~self._fits
        if (is_missing := self._is_own & ~self._is_found).any() and self._were_moved(is_missing, is_edited):
            return "were moved in time apart from their neighbors"
        first, last = self.patch.change[[0, -1], 0]
        others = frames(np.delete(self.keys, self._at[self._is_found]))
        # Keys among those of the patch count as set since, which they need not be if their neighbors are gone.
        if (self._is_near & ~self._is_found).any() and np.interp(
            others[(others > first) & (others < last)], *self.patch.change.T
        ).any():
            return "were moved in time apart from their neighbors"
        for run in spans.runs(is_edited):
            edits = np.nan_to_num(self._edits[run], posinf=0, neginf=0)
            if len(edits) > LONGEST_HAND_EDIT and self._is_own[run].any() and np.ptp(edits) > DISTINCT:
                return "were replaced, scaled or moved in part"
        before, after = frames(self.patch.before), frames(self.patch.after)
        is_altered = is_edited | (self._now["interpolation"] != self._known["interpolation"])
        if (is_edited & self._is_own & (places(frames(self._known), after) < 0)).any():
            return "were edited where the fix added one"
        # A key can be added only between the very keys that it lay between.
        if len(self._known) and len(added := after[places(after, before) < 0]):
            later = np.searchsorted(frames(self._known), added)
            sides = np.clip([later - 1, later], 0, len(self._known) - 1)
            if (is_altered | ~self._is_found)[sides].any() or self._has_others(sides).any():
                return "were edited where the fix adds one"
        return None

    def _has_others(self, sides: np.ndarray) -> Mask:
        """For (2, N) known keys, whether the curve has a key between each pair that the patch does not know."""
        is_known = np.isin(np.arange(len(self.keys)), self._at)
        others = np.cumsum(~is_known)
        return others[self._at[sides[1]]] > others[self._at[sides[0]]]

    def _were_moved(self, is_missing: Mask, is_edited: Mask) -> bool:
        """Whether keys that are gone from their frames may be elsewhere, and not just deleted."""
        found, missing = np.flatnonzero(self._is_found), np.flatnonzero(is_missing)
        later = np.searchsorted(found, missing)
        if (is_edited & self._is_near).any() or self._has_others(
            found[np.clip([later - 1, later], 0, len(found) - 1)]
        ).any():
            return True
        others = np.sort(np.delete(self.keys["co"][:, 1], self._at[found])).astype(float)
        wanted = self._known["co"][missing, 1].astype(float) + self.offset
        slack = ROUNDING * np.maximum(np.abs(wanted), 1) if self.offset else 0
        is_elsewhere = np.searchsorted(others, wanted + slack, "right") > np.searchsorted(others, wanted - slack)
        return bool(is_elsewhere.mean() >= FOUND_SHARE)


def find(curves: Sequence[tuple[Patch, Keys]], witnesses: Sequence[tuple[Patch, Keys]] = ()) -> list[Match]:
    """Where each patch of one fix now lies in its curve. Raises LostError.

    A curve that is flat or not there does not show how it was retimed. The fix's other curves and the witnesses do.
    """
    every = [*curves, *witnesses]
    unmoved = [Match(*curve, UNMOVED) for curve in every]
    if all(match.is_untouched for match in unmoved):
        return unmoved[: len(curves)]
    retimings = _distinct([UNMOVED, *(retiming for curve in every for retiming in _retimings(*curve))], every)
    tried = ([Match(*curve, retiming) for retiming in retimings] for curve in every)
    possible = [[match for match in candidates if match.is_possible] for candidates in tried]
    best = [_best(candidates) for candidates in possible]
    votes = {candidates[0].retiming for candidates in best if len(candidates) == 1}
    matches = []
    for at in range(len(curves)):
        chosen = best[at] or possible[at]
        if len(best[at]) != 1 and votes:
            chosen = [match for match in chosen if match.retiming in votes]
        elif len(best[at]) != 1:
            chosen = [
                match
                for match in chosen
                if match.is_untouched and all(other.has_its_ends for other in unmoved if len(other.patch.landmarks))
            ]
        if len(chosen) != 1:
            raise LostError(at, "were changed too much to be found again")
        if conflict := chosen[0].conflict():
            raise LostError(at, conflict)
        matches.append(chosen[0])
    return matches


def is_in(patch: Patch, keys: Keys) -> bool:
    """Whether the keys' values prove that the patch was made on this curve, whatever its bone is called now."""
    matches = (Match(patch, keys, retiming) for retiming in (UNMOVED, *_retimings(patch, keys)))
    return any(match.is_possible and match.is_telling for match in matches)


def _best(possible: list[Match]) -> list[Match]:
    """Returns the best-scoring matches that this curve can confirm alone, or [] for a flat curve."""
    sure = [match for match in possible if match.is_telling] or [match for match in possible if match.has_its_ends]
    return [match for match in sure if match.score == max(other.score for other in sure)]


def _retimings(patch: Patch, keys: Keys) -> Iterator[Retiming]:
    """Yields candidate retimings, estimated from the curve's ends and from keys with unique values."""
    known = in_order(patch.before, patch.landmarks)
    if len(known) < 2 or len(keys) < 2:
        return
    was, now = frames(known), frames(keys)
    if len(patch.landmarks):
        for first, last in (now[[0, -1]], now[[-1, 0]]):
            scale = (last - first) / max(was[-1] - was[0], SAME_KEY_FRAMES)
            yield Retiming(scale, first - scale * was[0])
    values, firsts, counts = np.unique(keys["co"][:, 1], return_index=True, return_counts=True)
    at = np.minimum(np.searchsorted(values, known["co"][:, 1]), len(values) - 1)
    is_found = (values[at] == known["co"][:, 1]) & (counts[at] == 1) & (np.diff(was, prepend=-np.inf) > 0)
    if is_found.sum() > 1:
        was, now = was[is_found], now[firsts[at[is_found]]]
        scale = np.sort(np.diff(now) / np.diff(was))[(len(was) - 1) // 2]
        shifts = now - scale * was
        # Neighbors give the scale too roughly for a long curve, so the keys that agree with it refine it.
        agree = np.abs(shifts - np.sort(shifts)[len(shifts) // 2]) < 10 * SAME_KEY_FRAMES
        if agree.sum() > 1 and (scale := np.ptp(now[agree]) / np.ptp(was[agree]) * np.sign(scale)):
            yield Retiming(float(scale), float(np.median((now - scale * was)[agree])))


def _distinct(retimings: list[Retiming], curves: Sequence[tuple[Patch, Keys]]) -> list[Retiming]:
    """Drops each retiming that puts the fix on the same frames as an earlier one."""
    first = min(patch.change[0, 0] for patch, _ in curves)
    ends = np.array([first, max(first + 1, *(patch.change[-1, 0] for patch, _ in curves))])
    kept: list[Retiming] = []
    for retiming in retimings:
        if all(
            np.abs(ends * (retiming.scale - other.scale) + retiming.shift - other.shift).max() > 2 * SAME_KEY_FRAMES
            for other in kept
        ):
            kept.append(retiming)
    return kept
