"""Analyzes what is in the running Blender, with the settings saved there."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import bpy

from ..core.analysis.run import Analysis
from ..core.config.settings import Settings, for_action, overlaid
from ..core.data.clip import Clip
from ..core.data.report import ClipReport
from ..core.repair.steps import Steps, finished, within
from ..formats import transfer
from .animation import playback
from .io.clips import Take
from .rig import attribution
from .sampling import sampler
from .storage import stored, stored_review

UNSAVED_SCENE = "(unsaved scene)"
SAMPLING_SHARE = 0.7  # of an analysis's progress; the checks take the rest
OWN_RATE_NOTE = "The given rate holds for research files and BVH; this clip plays at the rate of its scene"

Finish = Callable[[Analysis, ClipReport], ClipReport]  # what else is wanted of a clip while its poses are at hand


def action_of(take: Take) -> str:
    return take.track.action.name if take.track else playback.action_name(take.rig)


def settings_for(scene: bpy.types.Scene, take: Take, given: Settings) -> tuple[Settings, tuple[str, ...]]:
    """The settings for a take, and a note that names those which come from the file."""
    with stored.readable():
        saved = stored.settings(scene, take.rig)
    required = for_action(given, action_of(take)).require or ()  # a project's gate holds over the panel's switches
    saved = replace(saved, skip=[check for check in saved.skip if check not in required])
    settings, plain = overlaid(saved, given), overlaid(Settings(), given)
    used = [name for name, value in vars(settings).items() if value != getattr(plain, name)]
    notes = (f"Settings saved in the file apply: {', '.join(used)}",) if used else ()
    return for_action(settings, action_of(take)), notes


def sampled(scene: bpy.types.Scene, take: Take, settings: Settings) -> Clip:
    """The take's poses, with what its file says beyond the imported keys."""
    return _with_file_details(sampler.sample(scene, take.rig, take.track, settings), take, settings)


def _with_file_details(clip: Clip, take: Take, settings: Settings) -> Clip:
    if take.file and take.origin:
        transfer.require_same_poses(take.file, take.origin, clip)
    if reading := take.reading:
        faults = tuple(fault for fault in clip.faults if reading.is_linear or fault.kind != "straight")
        clip = replace(clip, keying=reading.keying, faults=faults, notes=(*clip.notes, *reading.notes))
        clip = replace(clip, lead_s=reading.lead_s, title=reading.title)
    return replace(clip, notes=(*clip.notes, *take.notes, *([OWN_RATE_NOTE] if settings.rate else [])))


def analyzing(
    target: Callable[[], tuple[bpy.types.Scene, bpy.types.Object]],
    take: Take,
    settings: Settings,
    seconds: float = math.inf,
) -> Steps[Analysis]:
    """Samples a take and runs the checks, in steps of about `seconds`. `target` is as for `sampler.sampling`."""
    clip = yield from within(sampler.sampling(target, take.track, settings, seconds), 0, SAMPLING_SHARE)
    analysis = Analysis(_with_file_details(clip, take, settings), settings)
    for done in analysis.steps():
        yield SAMPLING_SHARE + (1 - SAMPLING_SHARE) * done
    return analysis


def analyzed(scene: bpy.types.Scene, take: Take, settings: Settings) -> Analysis:
    return finished(analyzing(lambda: (scene, take.rig), take, settings))


def reported(scene: bpy.types.Scene, take: Take, analysis: Analysis, is_measured: bool = True) -> ClipReport:
    report = attribution.with_controls(scene, take, analysis.subject, analysis.report(is_measured))
    return stored_review.applied(take.rig, take.track, report)


def check_take(scene: bpy.types.Scene, take: Take, given: Settings, finish: Finish | None = None) -> ClipReport:
    settings, notes = settings_for(scene, take, given)
    analysis = analyzed(scene, take, settings)
    report = reported(scene, take, analysis)
    report = replace(report, notes=(*report.notes, *notes))
    return finish(analysis, report) if finish else report


def open_path() -> str:
    """The path of the open file, as a report gives it."""
    return bpy.data.filepath or UNSAVED_SCENE
