"""Tries fixes on a rig's real curves, and sees what Blender makes of them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..core.body.up_and_scale import REFERENCE_LEG_CM
from ..core.data.clip import Clip
from ..core.data.curves.model import INVALID, Fault
from ..core.fixes.base import CannotFix
from ..core.math import quaternion, signals, spans
from ..core.math.arrays import TINY, Floats, Ints, Mask, length
from ..core.posing.pose import LEVER_CM, Goals
from .animation import layers
from .io.clips import Take
from .keys import curve_repair, stack_writer
from .keys.curves import Change, Edit
from .rig import ik_slack, probe_rig, probing, snapshot
from .rig.channels import Channel
from .rig.dependencies import Dependencies
from .rig.direct import Direct
from .rig.goal_error import GoalError
from .rig.snapshot import Snapshot
from .sampling import curve_reading, stage
from .sampling.fcurve_fk import NotPlainError, PlainPoses

KEY_TOLERANCE_CM = 0.1  # hand-keyed curves get keys until they are this near; no one sees less
REACHED_CM = 0.05  # a further round would change nothing that shows
NEAR_CM = 0.5  # keys on the bones themselves did the job; a rig's controls need not be tried
MOST_ROUNDS = 8  # of correcting what is left; plain bones need one
PROGRESS_SHARE = 0.85  # of the misfit; a round that leaves more is the last
CAUTIOUS_SHARE = 0.4  # of a step, on the samples where the last one overshot
ECHO_CM = 0.3  # a larger move outside the goals means that the changed keys play there too

Stepper = Callable[[Snapshot], dict[Channel, Floats]]
_Progress = tuple[Snapshot, dict[Channel, Floats]]  # the best pose so far, and the changes of the channels behind it


@dataclass(frozen=True, eq=False)
class _Step:
    edit: Edit
    rows: Ints
    positions: Floats  # of those rows before it
    rotations: Floats
    faults: tuple[Fault, ...]
    mends: Edit  # made before the edit


class SceneDraft:
    """The draft of a rig in a scene. It is a context manager that on exit undoes all that was not kept."""

    def __init__(self, scene: bpy.types.Scene, take: Take, clip: Clip) -> None:
        assert take.rig.pose
        self._scene, self._take = scene, take
        self._clip = clip.copy()
        self._order = [take.rig.pose.bones.find(name) for name in clip.skeleton.names]
        self._stack = layers.of(take.rig, take.track, clip.frames)
        self._tracks = [layer.track for layer in self._stack]
        self._dependencies = Dependencies(take.rig, self._tracks)
        self._steps: list[_Step] = []
        self._cleanup = ExitStack()
        self._probe_rig: probe_rig.ProbeRig | None = None

    def __enter__(self) -> SceneDraft:
        self._stage = self._cleanup.enter_context(stage.staged(self._scene, self._take.rig, self._take.track))
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            while self._steps:
                self.undo()

    def keep(self, record: Callable[[list[list[Change]]], None]) -> None:
        """Lets the changes stay, once `record` has taken those of each fix."""
        record([[*step.mends.changes(), *step.edit.changes()] for step in self._steps])
        self._steps.clear()

    def clip(self) -> Clip:
        return self._clip.copy()

    def undo(self) -> None:
        step = self._steps.pop()
        self._take_back(step.edit)
        self._take_back(step.mends)
        self._clip = replace(self._clip, faults=step.faults)
        self._clip.positions[step.rows], self._clip.rotations[step.rows] = step.positions, step.rotations

    def _take_back(self, edit: Edit) -> None:
        edit.undo()
        self._stage.rig.update_tag()  # a channel whose curve is gone would keep its last value

    def apply(self, goals: Goals, reach: float) -> Mask:
        rows = spans.clipped(spans.widened(goals.span, 1), len(self._clip.frames))
        mends, edit, clip = Edit(), Edit(), self._clip
        try:
            for fault in goals.mends:
                curve_repair.mend(mends, self._take.rig, self._stack, clip.frames, clip.fps, fault)
            now = self._snapshot(rows)
            if not goals.mends:
                if not np.isfinite(now.matrices).all():
                    raise CannotFix("The curves hold invalid values here; interpolate across them first")
                now = self._pose(edit, GoalError.of(goals, rows, now.poses, reach), rows, now)
            return self._note(mends, edit, goals, rows, now, reach)
        except BaseException:
            self._take_back(edit)
            self._take_back(mends)
            raise

    def _snapshot(self, rows: slice | Ints) -> Snapshot:
        with suppress(NotPlainError):
            poses = PlainPoses(self._take.rig, self._take.track, self._clip.frames[rows])
            return poses.snapshot(self._clip.skeleton.names, self._clip.skeleton.parents)
        return snapshot.take(self._stage, self._clip.frames[rows], self._order)

    def _pose(self, edit: Edit, error: GoalError, rows: slice, start: Snapshot) -> Snapshot:
        """Keys the bones themselves if that reaches the goals, and else the controls that move them."""
        direct = Direct(self._take.rig, self._clip.skeleton, self._dependencies, error)
        now = start
        if direct.applies(start):
            now, _ = self._approach(edit, direct.step, error, rows, start, (start, {}))
        if not self._dependencies.is_plain and (now is start or error.worst(now.poses) > NEAR_CM):
            self._take_back(edit)
            progress: _Progress = (start, {})
            if slack := ik_slack.taken_up(self._take.rig, self._clip.skeleton.names, error, start):
                progress = self._approach(edit, self._prober(slack, slack.bones, start), slack, rows, start, progress)
            now = progress[0]
            if not slack or error.worst(now.poses) > NEAR_CM:
                moved = [bone for bone in error.bones if bone in error.goals.bones]
                now, _ = self._approach(edit, self._prober(error, moved, now), error, rows, start, progress)
        if error.is_missed(start.poses, now.poses):
            raise CannotFix(direct.obstacle or self._obstacle(error, rows, now, list(direct.changed(start))))
        return now

    def _prober(self, error: GoalError, moved: list[int], now: Snapshot) -> Stepper:
        if not self._probe_rig:
            self._probe_rig = self._cleanup.enter_context(probe_rig.of(self._stage, self._tracks, self._order))
        among = probing.candidates(self._take.rig, self._dependencies, self._clip.skeleton.names, moved)
        return probing.Probing(self._probe_rig, self._clip, self._dependencies, error, now, among).step

    def _approach(
        self, edit: Edit, step: Stepper, error: GoalError, rows: slice, start: Snapshot, progress: _Progress
    ) -> _Progress:
        """Steps towards the goals. Each round writes the whole correction anew, so that no needless keys gather."""
        (best, changes), is_written = progress, True
        shares = spans.to_mask([error.inner], len(start.frames)).astype(float)
        for _ in range(MOST_ROUNDS):
            tried = dict(changes)
            for channel, values in step(best).items():
                tried[channel] = tried.get(channel, 0) + (values - best.values(channel)) * shares[:, None]
            self._write(edit, tried, error, rows, start)
            now = self._snapshot(rows)
            was, is_now = (np.linalg.norm(error.errors(each.poses), axis=(1, 2)) for each in (best, now))
            left = np.linalg.norm(is_now) / max(float(np.linalg.norm(was)), TINY)
            if is_written := bool(left < 1):
                best, changes = now, tried
            # Near a straight limb a control's effect is far from in proportion, and a full step overshoots.
            overshot = signals.moving_max((is_now > was + NEAR_CM).astype(float), 1)
            shares = shares * (1 - (1 - CAUTIOUS_SHARE) * overshot)
            if (left > PROGRESS_SHARE and not overshot.any()) or error.worst(best.poses) < REACHED_CM:
                break
        if not is_written:
            self._write(edit, changes, error, rows, start)
        return best, changes

    def _write(
        self, edit: Edit, changes: dict[Channel, Floats], error: GoalError, rows: slice, start: Snapshot
    ) -> None:
        self._take_back(edit)
        for channel, change in changes.items():
            levers = {"location": start.unit_length(channel.bone) * error.scale, "rotation_quaternion": 2 * LEVER_CM}
            tolerance = KEY_TOLERANCE_CM / levers.get(channel.property, LEVER_CM)
            correction = stack_writer.Correction(
                channel.path(), channel.label(), rows, start.values(channel), change, tolerance
            )
            stack_writer.write(edit, self._stack, correction)

    def _obstacle(self, error: GoalError, rows: slice, now: Snapshot, changed: list[int]) -> str:
        names, dependencies = self._clip.skeleton.names, self._dependencies
        own = [names[bone] for bone in changed]
        if driven := sorted(each for each in dependencies.driven if each[0] in own):
            return f"The {driven[0][1].partition('_')[0]} of '{driven[0][0]}' is driven"
        if followers := sorted(dependencies.upstream(own) & set(dependencies.outside)):
            followed = dependencies.outside[followers[0]]
            return f"'{followers[0]}' follows the object '{followed}'; fix that object's animation"
        playing = [layer for layer in self._stack if layer.influence[rows].any()]
        if any(layer.loop for layer in playing):
            return "The action repeats, and its repeats need different edits"
        if not playing or all(layer.is_held[rows].any() or not layer.influence[rows].all() for layer in playing):
            return "No one strip plays these frames; blend the strips in the NLA Editor"
        for curve in (curve for track in self._tracks for curve in track.curves):
            kinds = [each.type for each in curve.modifiers if not each.mute and each.type != "CYCLES"]
            if kinds and any(f'["{bpy.utils.escape_identifier(name)}"]' in curve.data_path for name in own):
                return f"A {kinds[0].title()} modifier overrides the keys of {curve.data_path}"
        worst = error.bones[int(np.argmax(length(error.errors(now.poses)).max(axis=0)))]
        return f"The target is out of reach: no unlocked control brings '{names[worst]}' there"

    def _note(self, mends: Edit, edit: Edit, goals: Goals, rows: slice, now: Snapshot, reach: float) -> Mask:
        """Brings the clip up to date, also where the changed keys play again."""
        clip = self._clip
        own = spans.to_mask([rows], len(clip.frames))
        shown = own.copy()
        for address, (first, last) in edit.reach().items():
            for layer in (layer for layer in self._stack if layer.track == address.track):
                times, _ = layers.own_times(address.find(), layer)
                shown |= (layer.influence > 0) & (times >= first) & (times <= last)
        step = _Step(edit, np.flatnonzero(shown), clip.positions[shown], clip.rotations[shown], clip.faults, mends)
        if goals.mends or clip.faults:
            clip = self._clip = replace(
                clip, faults=curve_reading.faults(self._take.rig, self._stack, clip.frames, clip.fps)
            )
        if (others := np.flatnonzero(shown & ~own)).size:
            clip.positions[others], clip.rotations[others] = self._snapshot(others).poses
        clip.positions[rows], clip.rotations[rows] = now.poses
        # Where values are still invalid, the poses stay as they were bridged.
        invalid = (clip.span_of(each) for each in clip.faults if each.kind in INVALID)
        is_void = ~np.isfinite(clip.positions[shown] + clip.rotations[shown][..., 1:]).all(axis=(1, 2))
        is_void |= spans.to_mask(invalid, len(shown))[shown] & bool(goals.mends)
        clip.positions[step.rows[is_void]], clip.rotations[step.rows[is_void]] = (
            step.positions[is_void],
            step.rotations[is_void],
        )
        self._steps.append(step)
        turns = quaternion.multiply(quaternion.inverse(step.rotations), clip.rotations[shown])[:, goals.body, 1:]
        shifts = (clip.positions[shown] - step.positions)[:, goals.body] * REFERENCE_LEG_CM / reach
        shown[shown] = np.maximum(length(shifts), length(turns) * LEVER_CM).max(axis=1) > ECHO_CM
        return shown | spans.to_mask([goals.span], len(clip.frames))
