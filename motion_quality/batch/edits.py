"""What a fix, a clean-up, Make Loop or Root Motion makes of one clip, before it is written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.analysis.run import Analysis, analyze
from ..core.config.settings import Settings
from ..core.cycles import looping, root_motion
from ..core.data.clip import Clip
from ..core.data.errors import InputError
from ..core.data.report import ClipReport, Conversion, Repair
from ..core.math.arrays import Ints
from ..core.repair import floor_shifts
from ..core.repair.draft import ArrayDraft
from ..core.repair.floor_shifts import Lift, Shift, Standing
from ..core.repair.options import FixOptions
from ..core.repair.session import Session
from ..core.repair.steps import finished
from . import verifying


@dataclass(frozen=True, eq=False)
class Change:
    """The new poses of a clip, which the written file must show."""

    before: Clip
    after: Clip
    leg_length: float
    settings: Settings  # with which the result is judged
    rows: Ints | None = None  # for a loop, the sample of `before` that each sample of `after` starts from


@dataclass(frozen=True, eq=False)
class Edit:
    change: Change | None = None  # None if the clip stays as it is
    report: ClipReport | None = None  # None if it is to be made of the clip as it is read back
    repairs: tuple[Repair, ...] = ()
    conversion: Conversion | None = None
    notes: tuple[str, ...] = ()
    refusal: InputError | None = None  # why the clip could not be converted
    standing: Standing | None = None  # after a fix

    def verify(self, written: Clip) -> None:
        """Raises NotAsReportedError unless the clip that was read back has the new poses."""
        assert self.change
        before, after = self.change.before, self.change.after
        if self.conversion:  # it starts wherever the format's first frame is
            before = after = replace(after, frames=after.frames - after.frames[0] + written.frames[0], faults=())
        verifying.require_poses(written, after, before, self.change.leg_length)

    def reported(self, written: Clip | None = None) -> ClipReport:
        report = self.report
        if report is None:
            assert self.change and written
            named = replace(written, armature=self.change.after.armature, action=self.change.after.action)
            report = replace(
                analyze(replace(named, expected=self.change.after.expected), self.change.settings),
                repairs=self.repairs,
                conversion=self.conversion,
            )
        return replace(report, notes=(*report.notes, *self.notes))

    def withdrawn(self, reason: str) -> Edit:
        """Returns the clip unchanged, with its fixes refused for this reason."""
        assert self.change
        blank: dict[str, Any] = dict.fromkeys(("before", "after", "unit", "moved_bone", "moved_cm"))
        repairs = tuple(
            replace(repair, status="refused", message=reason, **blank) if repair.status == "applied" else repair
            for repair in self.repairs
        )
        return Edit(report=replace(analyze(self.change.before, self.change.settings), repairs=repairs))


def of_clip(clip: Clip, settings: Settings, options: FixOptions, shift: Shift | Lift | None = None) -> Edit:
    """Edits the poses of a clip that has no rig. `settings` are those of its action."""
    if options.conversion:
        analysis = Analysis(clip, settings)
        try:
            return _converted(analysis, options)
        except InputError as reason:
            return refused(analysis.report(), reason)
    session = Session(ArrayDraft(clip), settings)
    repairs = tuple(options.carry_out(session))
    if shift:
        repairs = floor_shifts.merged(repairs, finished(shift.steps(session)))
    subject = session.analysis.subject
    if not session.kept:
        report = replace(session.analysis.report(), repairs=repairs)
        return Edit(report=report, standing=Standing.of(session.analysis, repairs) if report.body else None)
    change = Change(clip, subject.clip, subject.body.leg_length, subject.settings)
    return Edit(change, repairs=repairs, standing=Standing.of(session.analysis, repairs))


def _converted(analysis: Analysis, options: FixOptions) -> Edit:
    subject = analysis.subject
    clip, leg_length = subject.clip, subject.body.leg_length
    if options.loop:
        loop = looping.make(analysis, options.loop)
        rows = np.minimum(loop.source.start + np.arange(len(loop.clip.frames)), loop.source.end)
        change = Change(clip, loop.clip, leg_length, replace(subject.settings, loop=True), rows)
        return Edit(change, conversion=loop.report)
    assert options.root_motion
    if options.root_motion.to == "object":
        raise InputError("Only a .blend has an object to take the travel; in this format, give it to the root bone")
    travel = root_motion.convert(subject, options.root_motion)
    return Edit(Change(clip, travel.clip, leg_length, subject.settings), conversion=travel.report)


def refused(report: ClipReport, reason: InputError) -> Edit:
    return Edit(report=report, notes=(f"It was left as it is: {reason}",), refusal=reason)


def changes_of(edits: Sequence[Edit]) -> dict[int, Change]:
    """Returns the changes by the index of their clip."""
    return {at: edit.change for at, edit in enumerate(edits) if edit.change}
