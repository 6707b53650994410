"""Live: brings findings that are out of date up to date, in slices from a timer, while the user's hands are still."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import bpy

from ..blender import inspection, registration
from ..blender.animation import playback
from ..blender.io.clips import Take
from ..blender.sampling import edits
from ..blender.sampling.edits import NotLocalError
from ..blender.sampling.fingerprint import State
from ..blender.sampling.resampler import Resampler
from ..blender.storage import stored_review
from ..core import checks
from ..core.analysis import excerpt
from ..core.analysis.excerpt import NotNearbyError
from ..core.analysis.run import Analysis
from ..core.config.settings import Settings
from ..core.data.errors import InputError
from ..core.data.report import ClipReport
from ..core.repair.steps import Steps
from .operators import looping
from .state import current, options, results, running, watch, workspace

log = logging.getLogger(__name__)

SLICE_S = 0.03  # of work between two chances for input; a click still feels prompt
BETWEEN_SLICES_S = 0.005
WAITING_S = 0.1  # between looks at whether a drag or playback has ended
MOST_ADDED_FRAMES = 10_000  # a key that is thrown far out by mistake must not start minutes of work
# Operators that run while the mouse drags. Another add-on's may run all day, so any modal one will not do.
DRAGS = ("TRANSFORM", "POSE", "POSELIB", "GRAPH", "ACTION", "NLA", "ANIM", "MARKER", "GIZMOGROUP", "VIEW2D", "VIEW3D")


@dataclass(eq=False)
class _Update:
    """An analysis in progress for one state of the scene. It holds no Blender data between its steps."""

    key: results.Key
    digest: str
    steps: Iterator[float] | None  # None once it has failed, so that it is not tried again


_updates: list[_Update] = []  # at most one


def wake() -> None:
    if _wanted(bpy.context) and not bpy.app.timers.is_registered(tick):
        bpy.app.timers.register(tick)


def tick() -> float | None:
    """Does one slice of the work. Returns the seconds until the next, or None if there is nothing to do."""
    context = bpy.context
    if not (state := _wanted(context)):
        _updates[:] = [update for update in _updates if not update.steps]
        return None
    # While a comparison is due, the scene may no longer be what `state` says.
    if _is_busy(context) or bpy.app.timers.is_registered(watch.recheck):
        return WAITING_S
    key = results.key_of(current.target(context)[1])
    if not _updates or (_updates[0].key, _updates[0].digest) != (key, state.digest):
        _updates[:] = [_Update(key, state.digest, _steps(state))]
    update, deadline = _updates[0], time.perf_counter() + SLICE_S
    try:
        for _ in update.steps or ():
            if time.perf_counter() > deadline:
                return BETWEEN_SLICES_S
        _updates.clear()
    except Exception as error:  # the findings stay out of date, and Analyze Action says why
        log.log(logging.DEBUG if isinstance(error, InputError) else logging.ERROR, "Live failed", exc_info=True)
        update.steps = None
    workspace.redraw()
    return None


def _wanted(context: bpy.types.Context) -> State | None:
    """Returns the scene's state if Live should analyze it, or else None."""
    rig, shown = workspace.active_rig(context), results.shown(context)
    if not (rig and shown and shown.is_stale and options.of(context).live and (state := results.scene_state(rig))):
        return None
    return None if any(update.digest == state.digest and not update.steps for update in _updates) else state


def _is_busy(context: bpy.types.Context) -> bool:
    windows = context.window_manager.windows if context.window_manager else ()
    modal = (operator.bl_idname for window in windows for operator in window.modal_operators)
    return (
        any(name.partition("_OT_")[0] in DRAGS for name in modal)
        or any(window.screen.is_animation_playing or window.screen.is_scrubbing for window in windows)
        or looping.is_on(context, slow=True)
        or bpy.app.is_job_running("RENDER")
        or running.why_not(context) is not None
    )


def _target() -> tuple[bpy.types.Scene, bpy.types.Object]:
    return current.target(bpy.context)


def _reported(analysis: Analysis) -> ClipReport:
    scene, rig = _target()
    return inspection.reported(scene, Take(rig, None), analysis, is_measured=False)


def _steps(state: State) -> Iterator[float]:
    """Samples what the edit reaches and analyzes that, or as much more as it takes to find what Analyze would."""
    settings, earlier = current.settings_to_check(*_target()), results.last_analyzed(_target()[1])
    try:
        if not (earlier and earlier.analysis and earlier.state) or checks.need_whole_clip(settings):
            raise NotLocalError
        known, old = earlier.analysis, excerpt.clip_of(earlier.analysis)
        edit = edits.between(earlier.state, state, _target()[1], old.base.frames)
        sampler = Resampler(*_target(), old, edit)
        while sampler.progress < 1:
            yield sampler.progress
            sampler.advance(*_target(), seconds=SLICE_S)
        patched = sampler.clip()
        yield 1
        with suppress(NotNearbyError):
            _publish(state, *excerpt.updated(known, earlier.report, patched, edit.changed, _reported))
            return
        analysis = Analysis(patched.whole(), settings)
        yield from analysis.steps()
    except NotLocalError:
        analysis = yield from _whole_analysis(settings)
    _publish(state, analysis, _reported(analysis))


def _whole_analysis(settings: Settings) -> Steps[Analysis]:
    (scene, rig), shown = _target(), results.required(bpy.context)
    frames = playback.frames_to_sample(rig, playback.scene_fps(scene))
    if frames[-1] - frames[0] > shown.report.frame_end - shown.report.frame_start + MOST_ADDED_FRAMES:
        raise InputError("The action has grown too much to be analyzed unasked")
    return (yield from inspection.analyzing(_target, Take(rig, None), settings, SLICE_S))


def _publish(state: State, analysis: Analysis, report: ClipReport) -> None:
    rig, before = _target()[1], results.shown(bpy.context)
    result = results.remember(
        rig, results.key_of(rig), stored_review.applied(rig, None, report), state.digest, analysis
    )
    result.state = state
    if before:
        result.collapsed = set(before.collapsed)
    options.make_room()


def is_updating(context: bpy.types.Context) -> bool:
    """Whether the findings on show are out of date, and are going to be replaced."""
    return _wanted(context) is not None


def register(cleanup: ExitStack) -> None:
    cleanup.callback(workspace.cancel, tick)
    cleanup.callback(_updates.clear)
    registration.append(cleanup, watch.listeners, wake)
    registration.append(cleanup, options.live_listeners, wake)
