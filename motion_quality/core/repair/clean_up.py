"""Clean Up Take: bridges glitches, takes out noise, and then makes all contacts hold at once.

The stages work on a copy of the clip in memory, and the draft gets only their sum. So a rig is posed once, and the
user reverts one entry. That sum is held back wherever it would do harm.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..data.curves.model import INVALID
from ..data.errors import CannotFix
from ..data.report import Repair
from ..fixes.base import BLEND_S, Tuning
from ..math import quaternion, spans
from ..math.arrays import Floats, length
from ..measures import lost_limbs
from ..posing import sparing
from ..posing.pose import LEVER_CM, Goals, Pose
from ..subject import Subject
from . import clean_up_report, harm, planning
from .clean_up_stages import Stages
from .fix_all import Scope, fix_all
from .harm import Harm, shape
from .session import Session
from .steps import Steps, within
from .working_copy import WorkingCopy

PLANNING_SHARE = 0.7  # of the progress; writing the keys takes the rest
LEAST_CM = 0.2  # no one sees a smaller change, so it is not worth rewriting the keys
CURVE_CHECKS = (
    "invalid_value",
    "rotation_flip",
    "rotation_mode",
)  # their fixes mend the stored curves, which a copy does not have
FIRST_FADE_S = 0.15  # over which the correction gives way around a place where it does harm
FADE_GROWTH = 2.0  # from one try to the next, since a fade that is too quick does harm itself
MOST_TRIES = 7  # the last fades take ten seconds


def clean_up(session: Session, frames: Sequence[float] | None, strength: float, keep_path: bool) -> Steps[list[Repair]]:
    """Returns its one repair, or none for a take that needs no change.

    `frames` are the first and the last that may change. With `keep_path`, the root keeps its path along the ground.
    """
    before, already = session.analysis, len(session.kept)
    clip = before.subject.clip
    span = clip.span(*frames) if frames else slice(0, len(clip.frames))
    try:
        if spans.size(span) < 3:
            raise CannotFix("It takes at least three frames of the animation to clean up")
        if clip.faults:
            yield from within(fix_all(session, _curve_scope(before.subject, span), Tuning()), 0, 0)
        stages = Stages(session.analysis, span, strength, keep_path, lost_limbs.find(before.subject))
        yield from within(stages.run(), 0, PLANNING_SHARE)
        avoided = yield from within(_apply_harmless(session, stages.copy, strength), PLANNING_SHARE, 1)
    except CannotFix as reason:
        return [*session.kept[already:], clean_up_report.refused(before, frames, str(reason))]
    mends, is_posed = len(session.kept) - already, avoided is not None
    if not is_posed and not mends:
        return []
    repair = clean_up_report.written_up(before, session.analysis, stages, mends, avoided or [])
    session.kept[already:] = [repair] * (mends + is_posed)
    return [repair]


def _curve_scope(subject: Subject, span: slice) -> Scope:
    """Returns the faults of the stored curves that can be mended without changing a key outside the span.

    A channel's invalid keys are mended all at once, and unrolling a flip rewrites every later key.
    """
    clip = subject.clip
    if spans.size(span) == len(clip.frames):
        return Scope(checks=CURVE_CHECKS)
    first, last = clip.frames[span][[0, -1]]
    top = clip.skeleton.names[subject.body.tree.members[0]]
    invalid = (fault for fault in clip.faults if fault.kind in INVALID)
    outside = {fault.bone or top for fault in invalid if fault.frame_start < first or fault.frame_end > last}
    return Scope(checks=["invalid_value"], bones=set(clip.skeleton.names) - outside, frames=(first, last))


def _apply_harmless(session: Session, copy: WorkingCopy, strength: float) -> Steps[list[Harm] | None]:
    """Applies the copy's correction, except where it does harm. Raises CannotFix if that leaves nothing.

    Returns the harm that was avoided, or None if the take needs no change.
    """
    subject, span = session.analysis.subject, copy.span
    changes, unsound, avoided = copy.changes(), copy.in_clip(copy.unsound), list[Harm]()
    for tries in range(MOST_TRIES):
        if not (goals := _goals(subject, copy, changes, strength)):
            break
        planned, harms = session.analysis.updated(goals.posed(subject.clip)), []
        if not copy.is_rough:  # a take that is wrong throughout is no standard for its correction
            changed = spans.to_mask([goals.span], len(unsound)) & ~unsound
            harms = harm.find(subject, planned.subject.clip, span, unsound)
            harms = harms or list(shape.worsened(session.analysis, planned, goals.bones, changed))
        # A control rig may end in other poses than those asked for.
        standard = planned.subject if copy.is_rough else subject
        harms = harms or (yield from session.applying_unless_harmful(goals, standard, unsound))
        if not harms:
            return avoided
        avoided = avoided or harms
        changes = _held_back(subject, copy, changes, harms, FIRST_FADE_S * FADE_GROWTH**tries)
        yield 0.0
    if avoided:
        raise CannotFix(f"It would {avoided[0].described(subject)}")
    return None


def _held_back(
    subject: Subject, copy: WorkingCopy, changes: dict[int, Floats], harms: list[Harm], fade_s: float
) -> dict[int, Floats]:
    """Returns the changes with less of them around this harm."""

    def away_from(kinds: set[str]) -> Floats:
        return sparing.away_from(subject, [found.span for found in harms if found.kind in kinds], fade_s)

    every: set[str] = {found.kind for found in harms}
    if spans.size(copy.span) < len(subject.motion):  # the frames beside a range stay, so it can return to zero
        return {bone: change * away_from(every)[copy.span, None] for bone, change in changes.items()}
    if copy.strays:
        changes = sparing.without_travel(subject, changes, away_from({"slide"}))
    changes = sparing.calmed(subject, changes, away_from(every - {"shape"}), fade_s / 3)
    return sparing.without_posing(subject, changes, away_from({"shape"}))


def _goals(subject: Subject, copy: WorkingCopy, changes: dict[int, Floats], strength: float) -> Goals | None:
    """Returns the poses that these changes give, or None if no one would see the difference."""
    pose = Pose(subject, copy.span)
    pose.apply(changes)
    planning.hold_joins(pose, BLEND_S)
    planning.scale(pose, strength)
    pose.exact.update(subject.body.spine, copy.exact)
    if not (goals := pose.goals()):
        return None
    shift = length(goals.positions - subject.clip.positions[goals.span][:, goals.bones]).max() * subject.body.scale
    turn = quaternion.angle_between(goals.rotations, subject.clip.rotations[goals.span][:, goals.bones]).max()
    return goals if max(shift, turn * LEVER_CM) > LEAST_CM else None
