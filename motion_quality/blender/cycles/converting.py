"""Runs Make Loop or Root Motion on a rig in the running Blender."""

from __future__ import annotations

from dataclasses import replace

import bpy

from ...core.analysis.run import Analysis
from ...core.config.settings import Settings
from ...core.cycles import looping, ranges, root_motion
from ...core.cycles.options import LoopOptions, RootOptions
from ...core.data.errors import InputError
from ...core.data.report import ClipReport, LoopRange
from ...core.repair.steps import Steps, finished
from .. import inspection
from ..io.clips import Take
from ..rig import completeness
from ..sampling import stage
from ..storage import stored
from . import loop_action, new_action, travel_action


def converted(
    scene: bpy.types.Scene, take: Take, before: Analysis, options: LoopOptions | RootOptions
) -> Steps[tuple[Analysis, ClipReport]]:
    """Makes the new action, and returns its analysis. If this raises or is closed, nothing was changed."""
    new_action.require_own_motion(take)
    subject, settings = before.subject, before.subject.settings
    with stage.staged(scene, take.rig, take.track) as staged:
        body = [subject.clip.skeleton.names[bone] for bone in subject.body.tree.members]
        if reason := completeness.why_incomplete(staged, body, subject.clip.frames[0]):
            raise InputError(reason)
    if isinstance(options, LoopOptions):
        loop = looping.make(before, options)
        conversion, writing = loop.report, loop_action.written(scene, take, subject, loop)
    else:
        travel = root_motion.convert(subject, options)
        if not travel.is_changed:
            return before, replace(inspection.reported(scene, take, before), conversion=travel.report)
        conversion, writing = travel.report, travel_action.written(scene, take, subject, travel)
    track, notes = yield from writing
    with new_action.drafted(track):
        after = inspection.analyzed(scene, Take(take.rig, track), settings)
        report = inspection.reported(scene, Take(take.rig, track), after)
    notes += new_action.play(take, track)
    return after, replace(report, conversion=conversion, notes=(*report.notes, *notes))


def convert_take(scene: bpy.types.Scene, take: Take, given: Settings, options: LoopOptions | RootOptions) -> ClipReport:
    with stored.readable():
        settings, _ = inspection.settings_for(scene, take, given)
        return finished(converted(scene, take, inspection.analyzed(scene, take, settings), options))[1]


def loops_in(scene: bpy.types.Scene, take: Take, given: Settings, options: LoopOptions) -> list[LoopRange]:
    settings, _ = inspection.settings_for(scene, take, given)
    analysis = inspection.analyzed(scene, take, settings)
    return [ranges.described(analysis.subject, found) for found in ranges.find(analysis, options)]
