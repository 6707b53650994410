"""Writes up what a fix did, or why it was not made."""

from __future__ import annotations

import numpy as np

from ..analysis.run import Analysis
from ..checks.base import Check
from ..data.hit import Hit
from ..data.report import Repair, with_unit
from ..fixes.base import Fix
from ..math.arrays import length
from ..posing.pose import Goals
from ..subject import Subject
from .harm.model import Change
from .verify import Attempt, Verdict

TIE_SHARE = 0.999  # bones that move as one differ only by rounding
MAKE_LOOP_OFFER = "Make Loop, or the command loop, can give the clip the length that it needs"


def written_up(attempt: Attempt, verdict: Verdict, before: Analysis, is_kept: bool) -> Repair:
    parts = _achieved(attempt, verdict, before) if is_kept else _objections(attempt, verdict)
    if attempt.request.hit.tools and (verdict.harm or not is_kept):
        parts.append(MAKE_LOOP_OFFER)
    return Repair(
        **before.place(attempt.check, attempt.request.hit),
        fix=attempt.fix.id,
        status="applied" if is_kept else "dropped",
        before=round(verdict.before, 3),
        after=None if verdict.after is None else round(verdict.after, 3),
        unit=attempt.check.unit,
        moved_bone=before.subject.clip.skeleton.names[attempt.moved_bone],
        moved_cm=round(attempt.moved_cm, 3),
        inexact=is_kept and attempt.is_inexact,
        harmful=is_kept and bool(verdict.harm),
        message="; ".join(parts),
    )


def refused(analysis: Analysis, check: Check, hit: Hit, fix: Fix, reason: str) -> Repair:
    reason = f"{reason}; {MAKE_LOOP_OFFER}" if hit.tools else reason
    return Repair(**analysis.place(check, hit), fix=fix.id, status="refused", message=reason)


def doubted(analysis: Analysis, check: Check, hit: Hit, fix: Fix) -> Repair:
    reason = f"The confidence of this finding is low ({int(100 * hit.confidence)} %), so it is left to you"
    return refused(analysis, check, hit, fix, reason)


def most_moved(change: Change, check: Check, goals: Goals) -> tuple[int, float]:
    """Returns the bone that moved furthest, and the cm.

    A contact fix is there to move the feet, so they do not count.
    """
    body, (bones, was, now) = change.before.body, change.points
    feet = {leg.foot for leg in body.legs} if check.group == "Contact" else set()
    candidates = [at for at, bone in enumerate(bones) if bone in goals.bones and bone in body.tree.members]
    candidates = candidates or list(range(len(bones)))
    candidates = [at for at in candidates if feet.isdisjoint(body.tree.lineage(bones[at]))] or candidates
    distances = length(now[:, candidates] - was[:, candidates]).max(axis=0)
    first = int(np.argmax(distances >= TIE_SHARE * distances.max()))
    return bones[candidates[first]], float(distances[first])


def _achieved(attempt: Attempt, verdict: Verdict, before: Analysis) -> list[str]:
    parts = []
    # A pin to a prop is not measured by the ground's check, and no fix adds samples.
    if attempt.request.prop is None and not attempt.check.lower_is_worse:
        parts.append(_values(attempt.check, verdict))
        if verdict.remnant:
            first, last = before.frame(verdict.remnant.start), before.frame(verdict.remnant.stop - 1)
            parts[-1] += f", now only on frames {first:g}-{last:g}"
    if attempt.fix.is_local and (attempt.goals.is_posed or attempt.goals.cure) and attempt.moved_cm:
        parts.append(f"moved {_role(before.subject, attempt.moved_bone)} at most {attempt.moved_cm:.1f} cm")
    parts += filter(None, [attempt.goals.remark, attempt.keying])
    if verdict.harm:
        parts.append(f"but it does {verdict.harm}")
    return parts


def _objections(attempt: Attempt, verdict: Verdict) -> list[str]:
    reason = verdict.harm or f"not help enough: {_values(attempt.check, verdict)}"
    if attempt.echoes:
        return [f"It would {reason}", "the action repeats, and its repeats need different edits"]
    return [f"It would {reason}"]


def _values(check: Check, verdict: Verdict) -> str:
    decimals = 0
    if check.unit in ("cm", "mm", "s"):
        decimals = 2 if verdict.before < 1 else 1
    return " to ".join(with_unit(f"{value:.{decimals}f}", check.unit) for value in (verdict.before, verdict.after))


def _role(subject: Subject, bone: int) -> str:
    body = subject.body
    roles = {leg.limb.chain[leg.limb.middle]: "the knee" for leg in body.legs if not leg.limb.is_straight}
    roles |= {arm.chain[arm.middle]: "the elbow" for arm in body.arms} | {body.tree.members[0]: "the body"}
    return roles.get(bone, subject.clip.skeleton.names[bone])
