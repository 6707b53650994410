"""Finds the least change of an animator's own keys that does the work of an exact fix."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from ..analysis import matching
from ..analysis.run import Analysis
from ..data.cures import Matching
from ..math import kinematics, quaternion
from ..math.arrays import length
from ..measures import seam
from ..posing.pose import LEVER_CM, Goals, OwnKeys
from ..subject import Subject
from . import verify
from .draft import Draft
from .harm import Harm, distance
from .steps import Steps
from .verify import Attempt

TRACE_SHARE = 0.4  # of a check's limit; to take so little away is not worth a further change of the keys
LITTLE_SHARE = 0.5  # of a defect: what the animator's keys may leave of it, if it is then no finding
SLIGHT_SHARE = 0.15  # of a defect: what they may leave although that is more than the check's limit
BENDING_TIMES = 2.0  # of the acceleration that another joint may have; a nearly straight limb doubles its end's
NO_SAMPLES, LAST_SAMPLE, ALL_SAMPLES = slice(0, 0), slice(-1, None), slice(None)
CLOSED_REMARK = "the last keys now repeat the first"
INEXACT_REMARK = "your own keys leave that much, which an exact fix takes away"
BAKED_REMARK = "baked it, since your own keys and two more cannot hold it"


def applies(exact: Attempt) -> bool:
    """Returns False if the user asked for an exact fix, or if no check measures whether another one worked."""
    request = exact.request
    is_measured = request.prop is None and not exact.check.lower_is_worse
    is_keyed = isinstance(exact.goals.cure, Matching)  # it sets the animator's keys from the start
    return is_measured and not is_keyed and exact.goals.travel is None and not request.tuning.is_exact


def instead_of(
    exact: Attempt, draft: Draft, before: Analysis, applying: Callable[[Goals], Steps[Attempt]]
) -> Steps[Attempt]:
    """Replaces the applied attempt by the first way of keying its goals that leaves only a trace of the defect.

    If none does, takes the one that leaves least, provided that this is little. Otherwise the exact one stays.
    """
    hit, is_hand_keyed = exact.request.hit, before.subject.is_hand_keyed
    size = hit.value if exact.request.is_flagged else exact.check.measure(before.subject, hit)
    spared = (1 - min(exact.request.tuning.strength, 1)) * size
    trace = TRACE_SHARE * min(exact.check.limit_for(before.subject), size)
    baked = before.updated(draft.clip())
    # What the exact fix leaves too is no reason to bake it.
    unavoidable = cache(lambda: (verify.progress(exact, before, baked).after or 0.0) - spared)
    draft.undo()
    unfixed = draft.clip()
    tried, nearest, least = [unfixed.positions, unfixed.rotations], None, np.inf
    # Keys may do less than the exact fix, but not something else, which no check would see if it is smooth.
    farthest = distance.between(baked.subject, unfixed, exact.changed) + distance.MOVED_CM
    little = min(LITTLE_SHARE * (size - spared), max(exact.check.limit_for(before.subject), SLIGHT_SHARE * size))
    for fit, is_last_resort in _fits(exact, before.subject):
        if nearest and is_last_resort:
            break
        remark = CLOSED_REMARK if fit.closes else exact.goals.remark
        attempt = yield from applying(replace(exact.goals, own_keys=fit, remark=remark))
        harms = [harm for harm in attempt.harms if not _is_bending(before.subject, harm)]
        attempt = replace(attempt, harms=harms, echoes=exact.echoes)  # a moved key reaches further without repeating
        clip = draft.clip()
        is_new = not all(map(np.array_equal, tried, (clip.positions, clip.rotations)))
        tried = [clip.positions, clip.rotations]
        # A step that eases over stays between two of the animator's poses.
        has_strayed = (
            not fit.unsteps and distance.between(baked.subject, clip, exact.changed | attempt.changed) > farthest
        )
        if is_new and not has_strayed and _excess(attempt) <= _excess(exact):
            after = before.updated(clip)
            verdict = verify.progress(attempt, before, after)
            assert verdict.after is not None
            left = verdict.after - spared
            is_little = is_hand_keyed and left <= little and not (verdict.is_found and not spared)
            is_done = left <= trace or left <= unavoidable() + trace / 2
            is_nearer = verdict.is_better and (is_done or (is_little and left < least - trace))
            if (
                is_nearer
                and not _leaves_others(exact, baked, after)
                and not verify.judge(attempt, before, after).spoiled
            ):
                if is_done:
                    return attempt
                nearest, least = attempt, left
        draft.undo()
    yield from draft.applying((nearest or exact).goals, before.subject.body.leg_length)
    if nearest:
        return replace(nearest, keying=INEXACT_REMARK, is_inexact=exact.request.is_flagged)
    return replace(exact, keying=BAKED_REMARK) if is_hand_keyed else exact


def _leaves_others(exact: Attempt, baked: Analysis, after: Analysis) -> bool:
    """Returns whether the keys leave or make a further finding of the same check, which the exact fix does not."""
    hits = (hit for hit in after.open_hits(exact.check) if not hit.is_note)
    others = (hit for hit in hits if not matching.overlaps(hit, exact.request.hit))
    return any(not any(matching.overlaps(hit, left) for left in baked.detected(exact.check)) for hit in others)


def _is_bending(subject: Subject, harm: Harm) -> bool:
    """Returns whether the harm is only a knee or an elbow that bends a little more briskly, as it does out of a hold.

    The animator's spline brings that about wherever they key a hold. A snap is a finding of Joint Limit.
    """
    above = kinematics.lineage(subject.effective_parents, harm.bone)
    is_midway = any(limb.root in above and limb.end_bone not in above for limb in subject.body.limbs)
    return harm.kind == "jolt" and is_midway and harm.after < BENDING_TIMES * (harm.after - harm.excess)


def _excess(attempt: Attempt) -> float:
    return sum(harm.excess for harm in attempt.harms)


def _fits(exact: Attempt, subject: Subject) -> Iterator[tuple[OwnKeys, bool]]:
    """Yields the ways to key the goals, the smallest change first, each with whether it is a last resort.

    Those move poses outside the finding, or key a channel that the animator left alone.
    """
    fits = list(_modest_fits(exact, subject.is_hand_keyed))
    if "seam" in exact.check.traits and subject.is_hand_keyed and _stays_in_place(subject, exact.request.hit.value):
        yield OwnKeys(LAST_SAMPLE, strength=fits[0].strength, closes=True), False
    yield from ((fit, False) for fit in fits)
    if subject.is_hand_keyed:
        yield replace(fits[-1], movable=ALL_SAMPLES, breakdowns=0), True
        yield replace(fits[-1], movable=ALL_SAMPLES), True
        yield replace(fits[-1], movable=ALL_SAMPLES, starts_curves=True), True


def _stays_in_place(loop: Subject, gap_cm: float) -> bool:
    """Returns whether a lap travels and turns by less than its seam's gap. More is meant, and must be kept."""
    lap = loop.cached(seam.find)
    return bool(length(lap.shift) + LEVER_CM * quaternion.angle_between(lap.turn, quaternion.IDENTITY) < gap_cm)


def _modest_fits(exact: Attempt, is_hand_keyed: bool) -> Iterator[OwnKeys]:
    hit, goals = exact.request.hit, exact.goals
    fit = OwnKeys(
        NO_SAMPLES,
        planted=hit.span if exact.check.group == "Contact" else None,
        strength=min(exact.request.tuning.strength, 1) if goals.is_posed or goals.cure else 1.0,
        splines=exact.fix.keeps_poses,
    )
    if hit.is_sudden and is_hand_keyed and not goals.cure:
        yield replace(fit, unsteps=True)
    if fit.planted or fit.splines:
        yield fit
    if fit.splines:
        yield replace(fit, turns_handles=True)
    elif is_hand_keyed and not hit.is_sudden:  # a stray handle may be all that is wrong
        yield replace(fit, splines=True)
    # Capture that was thinned out has no poses to keep.
    keeps_others = is_hand_keyed and exact.fix.is_local
    yield (fit := replace(fit, movable=hit.span if keeps_others else ALL_SAMPLES))
    yield (fit := replace(fit, turns_handles=True))
    if is_hand_keyed:
        yield replace(fit, breakdowns=1)
        yield replace(fit, breakdowns=2)
