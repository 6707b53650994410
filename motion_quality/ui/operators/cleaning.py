"""The Clean Up Take button."""

import time
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty

from ...blender import repairing
from ...blender.io.clips import Take
from ...core.data.errors import InputError
from ...core.fixes.base import MOST_STRENGTH
from ...core.repair.clean_up import CleanOptions, Plan, clean_up
from ..state import current, results, workspace
from . import analyze, fixing
from .editing import Editing, Ranged

ANALYSIS_SHARE = 0.3  # of the progress bar, if the take has to be analyzed first
KEYING_SHARE = 0.1  # of the progress bar, for writing the keys


class _Run:
    """One clean-up, planned in portions. Nothing is changed before `finish`."""

    verb = "Cleaning Up"

    def __init__(self, context: bpy.types.Context, options: CleanOptions) -> None:
        self._options, self._steps = options, self._work()
        self._analyzing = None if current.result(context) else analyze.Run(*current.target(context))
        self._key, self._context = results.key_of(current.target(context)[1]), context
        self._plan: Plan | None = None
        self.progress, self.is_planned = 0.0, False

    def advance(self, context: bpy.types.Context, seconds: float) -> None:
        rig = workspace.active_rig(context)
        if rig is None or rig.mode == "EDIT" or results.key_of(rig) != self._key:
            raise InputError("The armature or its action changed during the clean-up")
        deadline, self._context = time.perf_counter() + seconds, context
        while not self.is_planned and time.perf_counter() < deadline:
            self.progress = next(self._steps)

    def _work(self) -> Iterator[float]:
        start = ANALYSIS_SHARE if self._analyzing else 0.0
        while self._analyzing and self._analyzing.report is None:
            self._analyzing.advance(analyze.PORTION_S)
            yield start * self._analyzing.progress
        self._plan = Plan(current.analysis(self._context), self._options)
        for done in self._plan.steps():
            yield start + (1 - start - KEYING_SHARE) * done
        self.is_planned = True
        yield 1 - KEYING_SHARE

    def finish(self, context: bpy.types.Context) -> repairing.Outcome:
        (scene, rig), plan, known = current.target(context), self._plan, current.result(context)
        assert plan
        if not known or (known.analysis and known.analysis is not plan.before):
            raise InputError("The animation changed during the clean-up")
        return repairing.repair(scene, Take(rig, None), plan.before, lambda own: clean_up(own, self._options, plan))


class MOTION_QUALITY_OT_clean_up(Editing, Ranged):
    bl_idname = "motion_quality.clean_up"
    bl_label = "Clean Up Take"
    bl_description = (
        "Bridge glitches, take out noise, and make every contact hold, over the preview range or the whole take. "
        "For capture in which every frame is a little wrong"
    )

    strength: FloatProperty(
        name="Strength",
        description="Share of the correction to apply. Above 1, only smoothing gets stronger",
        default=1.0,
        min=0.0,
        max=MOST_STRENGTH,
        soft_max=1.0,
        subtype="FACTOR",
        options={"SKIP_SAVE"},
    )
    keep_path: BoolProperty(
        name="Keep Root Path",
        description="Leave the root's path along the ground as it is, so that the limbs alone hold the contacts",
    )

    def _start(self, context: bpy.types.Context) -> _Run:
        options = CleanOptions(frames=self.frames(context), strength=self.strength, keep_path=self.keep_path)
        return _Run(context, options)

    def edit(self, context: bpy.types.Context) -> set[Any]:
        run = self._start(context)
        run.advance(context, float("inf"))
        return self._finish(context, run)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        try:
            self._run = self._start(context)
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        analyze.begin(context, self, self._run)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if event.type not in ("TIMER", "ESC"):
            return {"PASS_THROUGH"}
        status = {"CANCELLED"}
        try:
            if event.type == "ESC":
                self.report({"INFO"}, "Clean-up canceled; nothing was changed")
            elif self._run.is_planned:
                status = self._finish(context, self._run)
            else:
                self._run.advance(context, analyze.PORTION_S)
                status = {"RUNNING_MODAL"}
        except InputError as error:
            self.report({"ERROR"}, str(error))
        finally:
            if "RUNNING_MODAL" not in status:
                analyze.stop()
        workspace.redraw()
        return status

    def cancel(self, _context: bpy.types.Context) -> None:
        analyze.stop()

    def _finish(self, context: bpy.types.Context, run: _Run) -> set[Any]:
        run.advance(context, 0)
        outcome = run.finish(context)
        result = current.publish(context, outcome.analysis, outcome.report)
        result.shared, result.original = outcome.shared, outcome.original
        if not (repairs := outcome.report.repairs):
            self.report({"INFO"}, "The take needs no clean-up")
            return {"FINISHED"}
        if not any(each.status == "applied" for each in repairs):
            raise InputError(repairs[-1].message)
        is_smooth = repairs[-1].status == "applied" and not outcome.shared
        summary = ". ".join(filter(None, [fixing.described(repairs[-1]), outcome.shared]))
        self.report({"INFO" if is_smooth else "WARNING"}, summary)
        return {"FINISHED"}


CLASSES = (MOTION_QUALITY_OT_clean_up,)
