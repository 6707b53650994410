"""What a fix achieved, and what harm it did."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..analysis import matching
from ..analysis.matching import Occurrence
from ..analysis.run import Analysis
from ..checks import CHECKS
from ..checks.base import Check, Hit
from ..data.report import Repair, with_unit
from ..fixes.base import Fix, Request
from ..math import quaternion, spans
from ..math.arrays import Mask, flat, length
from ..posing.pose import Goals
from ..subject import Subject

BETTER_SHARE = 0.75  # of a defect, by size and length: what a fix may leave and still be worth its change
NEAR_S = 0.1  # a check reads this far around a frame
UNCOVERED_S = 0.5  # a cause's symptoms may lie this far from it once it is spread out
MARGINAL = 1.25  # times the limit: so slight a finding was all but there before, and any edit can tip it
REVEALED = 1.6  # times the limit: mending a whole clip's data shows slight defects that its roughness hid
SAME_EDGE_S = 0.15  # how far the ends of a finding move when it is measured again after an edit nearby


@dataclass(frozen=True, eq=False)
class Attempt:
    fix: Fix
    check: Check
    request: Request
    goals: Goals
    changed: Mask  # the samples; more than the goals' span where an action repeats

    @property
    def echoes(self) -> bool:
        return bool(np.delete(self.changed, self.goals.span).any())


@dataclass(frozen=True)
class Verdict:
    before: float
    after: float
    is_better: bool
    harm: str | None  # the worst finding that the fix brought about

    @property
    def is_good(self) -> bool:
        return self.is_better and self.harm is None


def judge(attempt: Attempt, before: Analysis, after: Analysis) -> Verdict:
    check, hit = attempt.check, attempt.request.hit

    def own(analysis: Analysis) -> list[Hit]:
        same = (each for each in analysis.open_hits(check) if matching.concerns_same_bones(each, hit))
        return [
            each
            for each in same
            if spans.shared(each.span, hit.span) and (each.is_note, each.kind) == (hit.is_note, hit.kind)
        ]

    def badness(hits: list[Hit]) -> float:
        return sum(each.value * np.sqrt(spans.shared(each.span, hit.span)) for each in hits)

    left = own(after)
    return Verdict(
        before=hit.value if attempt.request.is_flagged else check.measure(before.subject, hit),
        after=max(each.value for each in left) if left else check.measure(after.subject, hit),
        is_better=badness(left)
        <= (1 - (1 - BETTER_SHARE) * min(attempt.request.tuning.strength, 1)) * badness(own(before)),
        harm=None if attempt.fix.is_rigid else _harm(attempt, before, after),
    )


def _harm(attempt: Attempt, before: Analysis, after: Analysis) -> str | None:
    subject = after.subject
    near, moved = subject.motion.samples(NEAR_S), set(attempt.goals.bones)
    moves_feet = any(leg.foot in moved for leg in subject.body.legs)
    harms = []
    for check in CHECKS.values():
        if after.has_crashed(check) and not before.has_crashed(check):
            return f"{check.label} could not be checked afterwards"
        for hit in (each for each in after.open_hits(check) if not each.is_note):
            is_reached = moved.intersection(hit.bones) or (moves_feet and check.group == "Contact")
            if (
                is_reached
                and attempt.changed[spans.widened(hit.span, near)].any()
                and _is_new(attempt, check, hit, before)
            ):
                harms.append((check.severity_ratio(hit.value), check, hit))
    if not harms:
        return None
    _, check, hit = max(harms, key=lambda each: each[0])
    bone = "the whole body" if hit.bone is None else subject.clip.skeleton.names[hit.bone]
    return f"{check.label} of {with_unit(f'{hit.value:.3g}', check.unit)} on {bone} at frame {after.frame(hit.worst):g}"


def _is_new(attempt: Attempt, check: Check, hit: Hit, before: Analysis) -> bool:
    subject, cause = before.subject, attempt.request.hit
    slack = subject.motion.samples(SAME_EDGE_S)
    if matching.is_known(check, Occurrence.of(hit), map(Occurrence.of, before.detected(check)), slack):
        return False
    if not check.lower_is_worse and hit.value < MARGINAL * check.limit_for(subject) and before.detected(check):
        return False
    # What the defect hid, or did to the feet, is still there to be fixed in its turn.
    is_near = spans.shared(spans.widened(cause.span, subject.motion.samples(UNCOVERED_S)), hit.span) > 0
    if attempt.check.id in check.explained_by and is_near:
        return hit.value > max(
            cause.max_effect_cm * (check.group == "Contact"), matching.CLEARLY_WORSE * check.measure(subject, hit)
        )
    if (attempt.check.id, check.id) == ("ground_penetration", "foot_slide") and _slid_before(attempt, hit, subject):
        return False
    if attempt.check.group == "Data" and check.group != "Data" and _was_hidden(attempt, check, hit, subject):
        return False
    is_sudden = check.group == "Time" and attempt.check.group != "Data"
    return is_sudden or check.severity_ratio(
        check.measure(subject, hit)
    ) * matching.CLEARLY_WORSE < check.severity_ratio(hit.value)


def _slid_before(attempt: Attempt, hit: Hit, before: Subject) -> bool:
    """A foot under the ground may not count as planted. Lifting it straight up only shows how it moves."""
    goals = attempt.goals
    after, _ = goals.over(before.clip.positions[goals.span], before.clip.rotations[goals.span])
    moves = (
        before.motion.from_clip_space(after[:, hit.bone], quaternion.IDENTITY)[0]
        - before.motion.positions[goals.span, hit.bone]
    )
    return bool(length(flat(moves)).max() < (1 - BETTER_SHARE) * hit.value)


def _was_hidden(attempt: Attempt, check: Check, hit: Hit, before: Subject) -> bool:
    """Rough data hides other defects. One that is slight, or larger than the fix's change, was there already."""
    goals = attempt.goals
    start = max(hit.span.start, goals.span.start)
    rows = slice(start, start + spans.shared(hit.span, goals.span))
    moves = goals.positions[spans.shifted(rows, -goals.span.start)] - before.clip.positions[rows][:, goals.bones]
    is_larger = check.unit == "cm" and hit.value > 2 * length(moves).max(initial=0) * before.body.scale
    return bool(is_larger or hit.value < REVEALED * check.limit_for(before))


def written_up(attempt: Attempt, verdict: Verdict, before: Analysis, after: Analysis, is_kept: bool) -> Repair:
    bone, distance = _most_moved(attempt, before, after)
    unit, decimals = attempt.check.unit, 2 if verdict.before < 1 else 1
    decimals *= unit in ("cm", "mm", "s")
    parts = [
        f"{with_unit(f'{verdict.before:.{decimals}f}', unit)} to {with_unit(f'{verdict.after:.{decimals}f}', unit)}"
    ]
    if not is_kept:
        parts = [f"It would add {verdict.harm}" if verdict.harm else f"It would not help enough: {parts[0]}"]
        parts += ["the action repeats, and its repeats need different edits"] * attempt.echoes
    else:
        parts *= attempt.request.prop is None  # the check measures against the ground
        parts *= not attempt.check.lower_is_worse  # no fix adds samples
        parts += [f"moved {_described(before, bone)} at most {distance:.1f} cm"] * (
            attempt.fix.is_local and attempt.goals.is_posed
        )
        parts += [attempt.goals.remark] * bool(attempt.goals.remark)
        parts += [f"but added {verdict.harm}"] * bool(verdict.harm)
    return Repair(
        **before.place(attempt.check, attempt.request.hit),
        fix=attempt.fix.id,
        status="applied" if is_kept else "dropped",
        before=round(verdict.before, 3),
        after=round(verdict.after, 3),
        unit=unit,
        moved_bone=before.subject.clip.skeleton.names[bone],
        moved_cm=round(distance, 3),
        message="; ".join(parts),
    )


def _most_moved(attempt: Attempt, before: Analysis, after: Analysis) -> tuple[int, float]:
    """Beside the feet that a contact fix is there to move."""
    body, span = before.subject.body, attempt.goals.span
    bones = [bone for bone in attempt.goals.bones if bone in body.tree.members] or list(attempt.goals.bones)
    if attempt.check.group == "Contact":
        feet = {leg.foot for leg in body.legs}
        bones = [bone for bone in bones if not feet.intersection(body.tree.lineage(bone))] or bones
    is_end = np.array([not body.tree.children[bone] for bone in bones])[:, None]
    was, now = (
        motion.positions[span][:, bones]
        + quaternion.rotate(motion.rotations[span][:, bones], motion.tips[bones] * is_end)
        for motion in (before.subject.motion, after.subject.motion)
    )
    distances = length(now - was).max(axis=0)
    # Of bones that move as one, the first leads the others.
    at = int(np.argmax(distances > distances.max() * 0.999))
    return bones[at], float(distances[at])


def _described(analysis: Analysis, bone: int) -> str:
    body = analysis.subject.body
    roles = {leg.limb.chain[leg.limb.middle]: "the knee" for leg in body.legs}
    roles |= {arm.chain[arm.middle]: "the elbow" for arm in body.arms} | {body.tree.members[0]: "the body"}
    return roles.get(bone, analysis.subject.clip.skeleton.names[bone])
