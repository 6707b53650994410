"""Fixes what is in the running Blender, and keeps the record that takes it back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import bpy

from ..core import fixes
from ..core.analysis.excerpt import NotNearbyError
from ..core.analysis.run import Analysis
from ..core.analysis.window import Window
from ..core.config.settings import Settings
from ..core.data.report import ClipReport, Repair
from ..core.drawing.sketch import Figure
from ..core.fixes.base import CannotFix
from ..core.measures import strip_joins
from ..core.repair import ghosts
from ..core.repair.options import FixOptions
from ..core.repair.session import Session
from ..core.repair.steps import Steps, finished, within
from . import inspection
from .animation import actions
from .cycles import joined_channels
from .io.clips import Take
from .keys import fix_layer, journal, outside, unrolling
from .keys.curves import Change
from .scene_draft import SceneDraft
from .storage import stored


@dataclass(frozen=True, eq=False)
class Outcome:
    analysis: Analysis  # of what plays afterwards
    report: ClipReport  # of that, with the repairs
    shared: str | None  # names the other users of the actions that changed
    original: Figure | None  # the pose from before


Work = Callable[[Session], Steps[list[Repair]]]
ANALYSIS_SHARE = 0.3  # of the progress, if the take has to be analyzed first
WORK_SHARE = 0.9  # of the progress; the last analysis takes the rest


def writes_to_layer(rig: bpy.types.Object) -> bool:
    return bool(stored.of(rig).fix_into == "LAYER")


def repair(
    scene: bpy.types.Scene,
    take: Take,
    before: Analysis,
    work: Work,
    is_measured: bool = True,
    layer: bool | None = None,
    strength: float = 1.0,
) -> Steps[Outcome]:
    """Runs the work on the take's curves, and records its fixes. If it raises or is closed, the keys are as they were.

    `before` is the analysis of the take as it plays now. `layer` overrules the rig's own choice of where to write.
    `strength` is the work's own, which the record keeps so that it can be changed later.
    Between the steps, nothing else may change the rig or its animation.
    """
    on_layer = writes_to_layer(take.rig) if layer is None else layer
    owners = [take.rig, *outside.owners(take.rig)]
    earlier_layers = {actions.track_of(fix_layer.strip_of(owner)) for owner in owners}
    changed: list[actions.Track] = []
    baking_notes: list[str] = []

    def record(applied: list[list[Change]]) -> None:
        layers = {owner: actions.track_of(fix_layer.strip_of(owner)) for owner in owners}
        unasked = {owner: track for owner, track in layers.items() if track and track not in earlier_layers}
        # Strips in place at several speeds can be judged only as long as they are strips.
        is_baked = not on_layer and not before.subject.cached(strip_joins.at_own_paces)
        if is_baked and any(change.address.track in unasked.values() for changes in applied for change in changes):
            applied, notes = unrolling.baked(scene, take.rig, list(unasked), applied)
            baking_notes.extend(notes)
        journal.record(take.rig, list(zip(session.kept, applied, strict=True)), strength)
        changed.extend(change.address.track for changes in applied for change in changes)

    with SceneDraft(scene, take, before.subject.clip, on_layer, joined_channels.of) as draft:
        session = Session(draft, before.subject.settings, before)
        repairs = yield from within(work(session), 0, WORK_SHARE)
        for done in session.analysis.steps():
            yield WORK_SHARE + (1 - WORK_SHARE) * done
        analysis = session.analysis
        report = inspection.reported(scene, draft.take, analysis, is_measured)
        draft.keep(record)
    if baking_notes:
        analysis = inspection.analyzed(scene, replace(take, track=None), before.subject.settings)
        report = inspection.reported(scene, replace(take, track=None), analysis, is_measured)
    report = replace(report, repairs=tuple(repairs), notes=(*report.notes, *baking_notes))
    if layer and any(track.is_fix_layer for track in changed):
        stored.of(take.rig).fix_into = "LAYER"
    users = {user.name for track in set(changed) for user in actions.users(track) if user not in owners}
    shared = f"The action is shared, so this also changes {', '.join(map(repr, sorted(users)))}" if users else None
    return Outcome(analysis, report, shared, ghosts.original(session.analysis.subject, before.subject.clip))


def repair_nearby(
    scene: bpy.types.Scene, take: Take, window: Window, work: Work, layer: bool | None = None, strength: float = 1.0
) -> Steps[Outcome]:
    """As `repair`, but analyzes only a window. Raises NotNearbyError, with nothing changed, if that is unsafe."""
    curves = (curve for track in actions.playing_tracks(take.rig) for curve in track.curves)
    if actions.playing_strips(take.rig) or any(len(curve.modifiers) for curve in curves):
        raise NotNearbyError  # the same keys may play elsewhere

    def confirmed(session: Session) -> Steps[list[Repair]]:
        try:
            repairs = yield from work(session)
        except CannotFix as reason:
            raise NotNearbyError from reason
        if not all(fixes.FIXES[repair.fix].is_local for repair in repairs):
            raise NotNearbyError
        window.confirm(session.analysis)
        return repairs

    outcome = yield from repair(
        scene, take, window.analysis, confirmed, is_measured=False, layer=layer, strength=strength
    )
    analysis, report = window.spliced(outcome.analysis, partial(inspection.reported, scene, take, is_measured=False))
    return replace(outcome, analysis=analysis, report=replace(report, repairs=outcome.report.repairs))


def analyzing_and_repairing(
    scene: bpy.types.Scene, take: Take, given: Settings, work: Work, options: FixOptions
) -> Steps[Outcome]:
    """As `repair`, for a take that has no analysis yet. `options` say where and how strongly the work writes."""
    settings, notes = inspection.settings_for(scene, take, given)
    before = yield from within(inspection.analyzing(lambda: (scene, take.rig), take, settings), 0, ANALYSIS_SHARE)
    steps = repair(scene, take, before, work, layer=options.layer, strength=options.strength)
    outcome = yield from within(steps, ANALYSIS_SHARE, 1)
    notes = (*outcome.report.notes, *notes, *filter(None, [outcome.shared]))
    return replace(outcome, report=replace(outcome.report, notes=notes))


def fix_take(scene: bpy.types.Scene, take: Take, given: Settings, options: FixOptions) -> ClipReport:
    with stored.readable():
        return finished(analyzing_and_repairing(scene, take, given, options.steps, options)).report
