"""Fix All on several clips of the running Blender, as one run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import bpy

from ..core.config.settings import Settings
from ..core.data.errors import CannotFix
from ..core.data.report import ClipReport
from ..core.repair import floor_shifts
from ..core.repair.floor_shifts import Lift, Shift, Standing
from ..core.repair.options import FixOptions
from ..core.repair.session import Session
from ..core.repair.steps import Steps, finished, within
from ..core.subject import Subject
from . import inspection, repairing
from .io import clips
from .io.clips import Take
from .scene_draft import SceneDraft

Listener = Callable[[int, Subject, ClipReport], None]  # is told a clip's place in the list, and what it is now


def fixing(takes: Sequence[Take], given: Settings, options: FixOptions, listener: Listener) -> Steps[None]:
    """Fixes one clip after another. If it raises or is closed, the clips that were finished stay fixed."""
    reports, standings = list[ClipReport](), list[Standing | None]()
    for at, take in enumerate(takes):
        work = _repaired(take, given, options.steps, options)
        outcome = yield from within(work, at / len(takes), (at + 1) / len(takes))
        report = outcome.report
        reports.append(report)
        standings.append(Standing.of(outcome.analysis, report.repairs) if report.body else None)
        listener(at, outcome.analysis.subject, report)
    for shift in floor_shifts.planned(standings, options):
        if all(_can_shift(takes[at], given, options, shift) for at in shift.members):
            for at in shift.members:  # without a yield, so that none is left behind
                outcome = finished(_repaired(takes[at], given, shift.steps, options))
                repairs = floor_shifts.merged(reports[at].repairs, outcome.report.repairs)
                listener(at, outcome.analysis.subject, replace(outcome.report, repairs=repairs))


def as_it_is_now(take: Take) -> tuple[bpy.types.Scene, Take]:
    """Returns the take with the fix layer that its action may have got since it was listed."""
    if take.track:
        take = replace(take, track=clips.with_its_layer(take.rig, take.track).track)
    return clips.scene_of(take.rig), take


def _repaired(take: Take, given: Settings, work: repairing.Work, options: FixOptions) -> Steps[repairing.Outcome]:
    return repairing.analyzing_and_repairing(*as_it_is_now(take), given, work, options)


def _can_shift(take: Take, given: Settings, options: FixOptions, shift: Shift | Lift) -> bool:
    """Tries the shift and takes it back. An action may be linked, or its curves locked, or the move may do harm."""
    scene, take = as_it_is_now(take)
    settings = inspection.settings_for(scene, take, given)[0]
    clip = inspection.sampled(scene, take, settings)
    on_layer = repairing.writes_to_layer(take.rig) if options.layer is None else options.layer
    with SceneDraft(scene, take, clip, on_layer) as draft:
        try:
            return floor_shifts.is_sound(finished(shift.steps(Session(draft, settings))))
        except CannotFix:
            return False
