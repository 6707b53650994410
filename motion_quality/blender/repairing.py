"""Fixes what is in the running Blender, and keeps the record that takes it back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import bpy

from ..core.analysis import Analysis
from ..core.repair.order import Order
from ..core.repair.workshop import Workshop
from ..core.report import ClipReport, Repair
from ..core.settings import Settings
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


def repair(scene: bpy.types.Scene, take: Take, before: Analysis, work: Callable[[Workshop], list[Repair]]) -> Outcome:
    """`before` is of the take as it plays now. If `work` raises, the keys are as they were."""
    changed: list[actions.Track] = []

    def record(fixes: list[list[Change]]) -> None:
        journal.record(list(zip(workshop.kept, fixes, strict=True)))
        changed.extend(change.address.track for changes in fixes for change in changes)

    with SceneDraft(scene, take, before.subject.clip) as draft:
        workshop = Workshop(draft, before.subject.settings, before)
        repairs = work(workshop)
        report = replace(inspection.reported(scene, take, workshop.analysis), repairs=tuple(repairs))
        draft.keep(record)
    users = {each.name for track in set(changed) for each in actions.users(track) if each != take.rig}
    shared = f"The action is shared, so this also changes {', '.join(map(repr, sorted(users)))}" if users else None
    return Outcome(workshop.analysis, report, shared)


def fix_take(scene: bpy.types.Scene, take: Take, given: Settings, order: Order) -> ClipReport:
    with stored.readable():
        settings, notes = inspection.settings_for(scene, take, given)
        before = Analysis(sampling.sample(scene, take.rig, take.track, settings), settings)
        outcome = repair(scene, take, before, order.carry_out)
    return replace(outcome.report, notes=(*outcome.report.notes, *notes, *filter(None, [outcome.shared])))
