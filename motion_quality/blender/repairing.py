"""Fixes what is in the running Blender, and keeps the record that takes it back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import bpy

from ..core import fixes
from ..core.analysis import Analysis
from ..core.fixes.base import CannotFix
from ..core.repair import ghosts
from ..core.repair.nearby import NotNearbyError, Stretch
from ..core.repair.order import Order
from ..core.repair.workshop import Workshop
from ..core.report import ClipReport, Repair
from ..core.settings import Settings
from ..core.sketch import Figure
from . import actions, inspection, sampling, stored
from .clips import Take
from .editing import journal
from .editing.curves import Change
from .scene_draft import SceneDraft


@dataclass(frozen=True, eq=False)
class Outcome:
    analysis: Analysis  # of what plays afterwards
    report: ClipReport  # of that, with the repairs
    shared: str | None  # names the other users of the actions that changed
    original: Figure | None  # the pose from before


Work = Callable[[Workshop], list[Repair]]


def repair(scene: bpy.types.Scene, take: Take, before: Analysis, work: Work, is_measured: bool = True) -> Outcome:
    """`before` is of the take as it plays now. If `work` raises, the keys are as they were."""
    changed: list[actions.Track] = []

    def record(applied: list[list[Change]]) -> None:
        journal.record(list(zip(workshop.kept, applied, strict=True)))
        changed.extend(change.address.track for changes in applied for change in changes)

    with SceneDraft(scene, take, before.subject.clip) as draft:
        workshop = Workshop(draft, before.subject.settings, before)
        repairs = work(workshop)
        report = replace(inspection.reported(scene, take, workshop.analysis, is_measured), repairs=tuple(repairs))
        draft.keep(record)
    users = {each.name for track in set(changed) for each in actions.users(track) if each != take.rig}
    shared = f"The action is shared, so this also changes {', '.join(map(repr, sorted(users)))}" if users else None
    return Outcome(workshop.analysis, report, shared, ghosts.original(workshop.analysis.subject, before.subject.clip))


def repair_nearby(scene: bpy.types.Scene, take: Take, stretch: Stretch, work: Work) -> Outcome:
    """Raises NotNearbyError, and then has changed nothing."""
    curves = (curve for track in actions.playing_tracks(take.rig) for curve in track.curves)
    if actions.playing_strips(take.rig) or any(
        len(each.modifiers) for each in curves
    ):  # the same keys may play elsewhere
        raise NotNearbyError

    def confirmed(workshop: Workshop) -> list[Repair]:
        try:
            repairs = work(workshop)
        except CannotFix as reason:
            raise NotNearbyError from reason
        if not all(fixes.FIXES[each.fix].is_local for each in repairs):
            raise NotNearbyError
        stretch.confirm(workshop.analysis)
        return repairs

    outcome = repair(scene, take, stretch.analysis, confirmed, is_measured=False)
    analysis, report = stretch.spliced(outcome.analysis, outcome.report)
    return replace(outcome, analysis=analysis, report=report)


def fix_take(scene: bpy.types.Scene, take: Take, given: Settings, order: Order) -> ClipReport:
    with stored.readable():
        settings, notes = inspection.settings_for(scene, take, given)
        before = Analysis(sampling.sample(scene, take.rig, take.track, settings), settings)
        outcome = repair(scene, take, before, order.carry_out)
    return replace(outcome.report, notes=(*outcome.report.notes, *notes, *filter(None, [outcome.shared])))
