"""Clean Up Take: bridges glitches, takes out noise, and then makes all contacts hold at once.

The stages work on a copy of the clip in memory, and the draft gets only their sum. So a rig is posed once, and the
user reverts one entry.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis.run import Analysis
from ..checks import having
from ..data.errors import CannotFix
from ..data.report import Repair
from ..fixes.base import Tuning
from ..math import quaternion, spans
from ..math.arrays import length
from ..posing.pose import LEVER_CM, Goals, Pose
from . import clean_up_report, planning
from .clean_up_stages import Stages
from .fix_all import Scope, fix_all
from .session import Session
from .steps import Steps, within

PLANNING_SHARE = 0.7  # of the progress; writing the keys takes the rest
LEAST_CM = 0.2  # no one sees a smaller change, so it is not worth rewriting the keys


@dataclass(frozen=True, kw_only=True)
class CleanOptions:
    frames: Sequence[float] | None = None  # the first and the last that may change
    strength: float = 1.0
    keep_path: bool = False  # the root keeps its path along the ground


class Plan:
    """Works out a clean-up in steps, so that a window can stay responsive between them. It changes nothing."""

    def __init__(self, analysis: Analysis, options: CleanOptions) -> None:
        """Raises CannotFix."""
        clip = analysis.subject.clip
        self.before, self.options = analysis, options
        self.goals: Goals | None = None
        self.span = clip.span(*options.frames) if options.frames else slice(0, len(clip.frames))
        if spans.size(self.span) < 3:
            raise CannotFix("It takes at least three frames of the animation to clean up")
        self.stages = Stages(analysis, self.span, options.strength, options.keep_path)

    def steps(self) -> Steps[None]:
        """Yields the share done."""
        yield from self.stages.run()
        self.goals = self._goals()

    def _goals(self) -> Goals | None:
        subject = self.before.subject
        pose = Pose(subject, self.span)
        pose.apply(self.stages.changes())
        planning.scale(pose, self.options.strength)
        pose.exact.update(subject.body.spine, self.stages.exact)
        if not (goals := pose.goals()):
            return None
        positions, rotations = (
            each[goals.span][:, goals.bones] for each in (subject.clip.positions, subject.clip.rotations)
        )
        shift = length(goals.positions - positions).max() * subject.body.scale
        turn = quaternion.angle_between(goals.rotations, rotations).max()
        return goals if max(shift, turn * LEVER_CM) > LEAST_CM else None


def clean_up(session: Session, options: CleanOptions) -> Steps[list[Repair]]:
    """Returns its one repair, or none for a take that needs no change."""
    before, already = session.analysis, len(session.kept)
    try:
        if before.subject.clip.faults:  # they lie in the stored curves, which the stages' copy does not have
            frames = (options.frames[0], options.frames[1]) if options.frames else None
            yield from within(fix_all(session, Scope(checks=having("curve_fault"), frames=frames), Tuning()), 0, 0)
        plan = Plan(session.analysis, options)
        yield from within(plan.steps(), 0, PLANNING_SHARE)
        if plan.goals:
            yield from within(session.applying(plan.goals), PLANNING_SHARE, 1)
    except CannotFix as reason:
        return [*session.kept[already:], clean_up_report.refused(before, options.frames, str(reason))]
    mends = len(session.kept) - already
    if not plan.goals and not mends:
        return []
    repair = clean_up_report.written_up(before, session.analysis, plan.stages, mends)
    session.kept[already:] = [repair] * (mends + bool(plan.goals))
    return [repair]
