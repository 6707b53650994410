"""Runs Make Loop, Root Motion or Reduce Keys on a rig in the running Blender."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace

import bpy

from ...core.analysis.run import Analysis
from ...core.config.settings import Settings
from ...core.cycles import looping, ranges, root_motion
from ...core.cycles.options import Converting, LoopOptions, ReduceOptions
from ...core.data.report import ClipReport, LoopRange
from ...core.repair.steps import Steps, finished
from ...core.subject import Subject
from .. import inspection
from ..animation.actions import Track
from ..io.clips import Take
from ..storage import stored
from . import loop_action, new_action, reduced_action, root_bone, travel_action


def converted(
    scene: bpy.types.Scene, take: Take, before: Analysis, options: Converting
) -> Steps[tuple[Analysis, ClipReport]]:
    """Makes the new action, and returns its analysis. If this raises or is closed, nothing was changed."""
    new_action.require_own_motion(take)
    subject, settings = before.subject, before.subject.settings
    new_action.require_complete(scene, take, subject)
    with ExitStack() as unless_done:
        track: Track | None = None
        notes: tuple[str, ...] = ()
        if isinstance(options, LoopOptions):
            loop = looping.make(before, options)
            conversion = loop.report
            track, notes = yield from loop_action.written(scene, take, subject, loop)
        elif isinstance(options, ReduceOptions):
            track, conversion = yield from reduced_action.written(scene, take, subject, options)
        else:
            if is_rooted := root_bone.can_add(take.rig) and root_motion.needs_root(subject, options):
                options = replace(options, bone=unless_done.enter_context(root_bone.added(scene, take.rig)))
                subject = Subject(inspection.sampled(scene, take, settings), settings)
            travel = root_motion.convert(subject, options)
            conversion = root_motion.with_new_root(travel.report) if is_rooted else travel.report
            if travel.is_changed:
                track, notes = yield from travel_action.written(scene, take, subject, travel)
        if not track:
            return before, replace(inspection.reported(scene, take, before), conversion=conversion)
        unless_done.enter_context(new_action.drafted(track))
        after = inspection.analyzed(scene, Take(take.rig, track), settings)
        report = inspection.reported(scene, Take(take.rig, track), after)
    notes += new_action.play(take, subject, track)
    return after, replace(report, conversion=conversion, notes=(*report.notes, *notes))


def convert_take(scene: bpy.types.Scene, take: Take, given: Settings, options: Converting) -> ClipReport:
    with stored.readable():
        settings, _ = inspection.settings_for(scene, take, given)
        return finished(converted(scene, take, inspection.analyzed(scene, take, settings), options))[1]


def loops_in(scene: bpy.types.Scene, take: Take, given: Settings, options: LoopOptions) -> list[LoopRange]:
    settings, _ = inspection.settings_for(scene, take, given)
    analysis = inspection.analyzed(scene, take, settings)
    return [ranges.described(analysis.subject, found) for found in ranges.find(analysis, options)]
