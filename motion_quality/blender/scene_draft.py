"""Tries fixes on a rig's real curves, and sees what Blender makes of them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache

import bpy
import numpy as np

from ..core.body.up_and_scale import REFERENCE_LEG_CM
from ..core.data.clip import Clip
from ..core.data.cures import Matching, PoleMove
from ..core.data.curves.model import INVALID, Fault
from ..core.data.scenery import Path, Scenery
from ..core.fixes.base import CannotFix
from ..core.math import quaternion, signals, spans
from ..core.math.arrays import TINY, Floats, Ints, Mask, length
from ..core.posing.pose import LEVER_CM, Goals, Joining, OwnKeys
from ..core.repair.steps import Steps, finished, within
from .animation import actions, layers, playback
from .animation.actions import Track
from .cures import closing, matching, poles, straightening
from .cures.bench import Bench
from .io.clips import Take
from .keys import curve_repair, fix_layer, offsets, outside, set_mending, stack_writer
from .keys.baking import Channels
from .keys.curves import Change, Edit
from .rig import completeness, ik_seeds, ik_slack, probe_rig, probing, snapshot
from .rig.channels import Channel
from .rig.dependencies import Dependencies
from .rig.direct import Direct
from .rig.goal_error import GoalError
from .rig.snapshot import Snapshot
from .sampling import curve_reading, items, stage, switches
from .sampling.fcurve_fk import NotPlainError, PlainPoses

KEY_TOLERANCE_CM = 0.1  # hand-keyed curves get keys until they are this near; no one sees less
REACHED_CM = 0.05  # a further round would change nothing that shows
NEAR_CM = 0.5  # keys on the bones themselves did the job; a rig's controls need not be tried
MOST_ROUNDS = 8  # of correcting what is left; plain bones need one
PROGRESS_SHARE = 0.85  # of the misfit; a round that leaves more is the last
CAUTIOUS_SHARE = 0.4  # of a step, on the samples where the last one overshot
ECHO_CM = 0.3  # a larger move outside the goals means that the changed keys play there too
PROBING_SHARE = 0.6  # of the progress on a control rig, for finding out what its controls do
PORTION_SAMPLES = 32  # posed in one step of the work; a full Rigify rig takes a third of a second for them

Stepper = Callable[[Snapshot], dict[Channel, Floats]]
Joiner = Callable[[bpy.types.Scene, bpy.types.Object, Joining], Steps[Channels]]
_Progress = tuple[Snapshot, dict[Channel, Floats]]  # the best pose so far, and the changes of the channels behind it


@dataclass(frozen=True, eq=False)
class _Step:
    edit: Edit
    rows: Ints
    positions: Floats  # of those rows before it
    rotations: Floats
    faults: tuple[Fault, ...]
    mends: Edit  # made before the edit, also on other objects
    scenery: Scenery | None
    laps_differed: bool
    is_joining: bool


@dataclass(frozen=True, eq=False)
class _Solved:
    """The channel changes that reach some goals, cached so that another way of keying them needs no new solve."""

    positions: Floats  # the goals' own array
    steps: list[_Step]  # those that were applied then
    changes: dict[Channel, Floats]
    keyed_changes: dict[Channel, Floats] | None = None  # the nearest that the animator's own controls come


class SceneDraft:
    """The draft of a rig in a scene. It is a context manager that on exit undoes all that was not kept."""

    def __init__(
        self, scene: bpy.types.Scene, take: Take, clip: Clip, on_layer: bool = False, joiner: Joiner | None = None
    ) -> None:
        assert take.rig.pose
        self._scene, self._on_layer, self._joiner = scene, on_layer, joiner
        self.take = take  # once it has a layer, it is the rig as it plays, and no single action
        self._layer: Track | None = None  # the fix layer, once goals have gone there
        self._clip = clip.copy()
        self._order = [take.rig.pose.bones.find(name) for name in clip.skeleton.names]
        self._steps: list[_Step] = []
        self._solved: _Solved | None = None
        self._incomplete: dict[tuple[int, ...], str | None] = {}
        self._cleanup, self._tidying = ExitStack(), ExitStack()

    def __enter__(self) -> SceneDraft:
        self._set_stage()
        return self

    def _set_stage(self) -> None:
        rig, track = self.take.rig, self.take.track
        self._stack = layers.of(rig, track, self._clip.frames)
        self._tracks = [layer.track for layer in self._stack] + ([self._layer] if self._layer else [])
        self._dependencies = Dependencies(rig, self._tracks)
        self._probe_rig: probe_rig.ProbeRig | None = None
        self._stage = self._cleanup.enter_context(stage.staged(self._scene, rig, track))

    def _open_layer(self) -> None:
        rig, track = self.take.rig, self.take.track
        if track and actions.source_tracks(rig) != [track]:
            raise CannotFix(f"A layer needs '{track.action.name}' to play on '{rig.name}', and nothing else")
        whole = np.union1d(playback.frames_to_sample(rig, self._clip.fps), self._clip.frames)  # that may be a window
        self._layer = fix_layer.opened(self._scene, rig, whole)
        self._tidying.callback(fix_layer.tidy, rig, fix_layer.paths(self._layer))
        self.take = replace(self.take, track=None)
        self._cleanup.close()  # a stand-in for the rig would lack the layer
        self._set_stage()
        self._stack = [layer for layer in self._stack if layer.track != self._layer]
        self._stack.append(layers.of_strip(fix_layer.strip_of(rig), self._clip.frames))
        self._layer_ends = layers.of_strip(fix_layer.strip_of(rig), whole[[0, -1]]).times

    def __exit__(self, *_: object) -> None:
        with self._tidying, self._cleanup:
            while self._steps:
                self.undo()

    def keep(self, record: Callable[[list[list[Change]]], None]) -> None:
        """Passes each fix's changes to `record`, and keeps them if that succeeds."""
        record([[*step.mends.changes(), *step.edit.changes()] for step in self._steps])
        self._steps.clear()

    def clip(self) -> Clip:
        mended = (address for step in self._steps for address in step.mends.reach()) if self._clip.unkeyed else ()
        return self._clip.copy().keyed({target for address in mended if (target := actions.bone_of_path(address.path))})

    @property
    def is_hand_keyed(self) -> bool:
        edits, keying = (self._steps[-1].edit, self._steps[-1].mends), self._clip.keying
        if keying == "stepped" or any(address.track.is_fix_layer for edit in edits for address in edit.reach()):
            return False
        return any(edit.is_hand_keyed or (edit.starts_curves and keying == "splined") for edit in edits)

    def undo(self) -> None:
        step = self._steps.pop()
        self._take_back(step.edit)
        self._take_back(step.mends)
        self._clip = replace(self._clip, faults=step.faults, scenery=step.scenery, laps_differ=step.laps_differed)
        self._clip.positions[step.rows], self._clip.rotations[step.rows] = step.positions, step.rotations

    def _take_back(self, edit: Edit) -> None:
        edit.undo()
        self._stage.rig.update_tag()  # a channel whose curve is gone would keep its last value

    def applying(self, goals: Goals, reach: float) -> Steps[Mask]:
        rows = spans.clipped(spans.widened(goals.span, 1), len(self._clip.frames))
        mends, edit, clip = Edit(), Edit(), self._clip
        if not goals.mends and (reason := self._why_incomplete(goals.body)):
            raise CannotFix(reason)
        if self._on_layer and goals.mends:
            raise CannotFix("This is a fault of the action's own keys, which no layer can mend; write to the action")
        if not goals.mends and any(step.is_joining for step in self._steps):  # the actions play at other times now
            goals = replace(goals, is_per_lap=True)
        is_offset = goals.travel is not None and outside.is_timed_on_layer(self.take.rig)
        if (self._on_layer or goals.is_per_lap or is_offset) and not self._layer:
            self._open_layer()
        try:
            for fault in goals.mends:
                if fault.kind in set_mending.KINDS:
                    set_mending.mend(mends, self.take.rig, self._stack, clip, fault)
                else:
                    curve_repair.mend(mends, self.take.rig, self._stack, clip.frames, clip.fps, fault)
            if goals.travel is not None:
                self._outside.retime(mends, goals.travel, REFERENCE_LEG_CM / reach)
            if goals.cure:
                yield from within(self._curing(mends, edit, goals, reach), 0, 0)
            if goals.joining:
                assert self._joiner
                wanted = yield from self._joiner(self._scene, self.take.rig, goals.joining)
                layer, strength = self._stack[-1], goals.joining.strength
                offsets.write(edit, self._scene, self.take.rig, layer, self._layer_ends, clip.frames, wanted, strength)
            now = yield from within(self._snapshot(rows), 0, 0.2)
            if not goals.mends and goals.travel is None and not goals.joining and not goals.cure:
                if not np.isfinite(now.matrices).all():
                    raise CannotFix("The curves hold invalid values here; interpolate across them first")
                error = GoalError.of(goals, rows, now.poses, reach)
                now = yield from within(self._reach(mends, edit, error, rows, now), 0.2, 1)
            return self._note(mends, edit, goals, rows, now, reach)
        except BaseException:
            self._take_back(edit)
            self._take_back(mends)
            raise

    def _curing(self, others: Edit, edit: Edit, goals: Goals, reach: float) -> Steps[None]:
        rig, clip, cure = self.take.rig, self._clip, goals.cure
        on_layer = self._on_layer or goals.is_per_lap

        def write(owner: bpy.types.Object, correction: stack_writer.Correction) -> None:
            if owner == rig:
                self._write_correction(edit, correction, on_layer)
            else:
                self._outside.write(others, owner, correction, on_layer)

        with ExitStack() as cleanup:

            @cache
            def stage_of(owner: bpy.types.Object) -> stage.Stage:
                return self._stage if owner == rig else cleanup.enter_context(stage.staged_alone(self._scene, owner))

            bench = Bench(
                self._scene,
                rig,
                self._stage,
                self._stack,
                clip,
                self._order,
                REFERENCE_LEG_CM / reach,
                self._dependencies,
                self._probe,
                stage_of,
                write,
            )
            if isinstance(cure, Matching):
                yield from matching.writing(bench, cure, goals)
            elif isinstance(cure, PoleMove):
                poles.write(bench, cure, goals)
            elif cure:
                if not on_layer:
                    curve_repair.mend(others, rig, self._stack, clip.frames, clip.fps, cure.bow)
                straightening.write(bench, cure.bow.bone or "", goals)

    def _why_incomplete(self, body: tuple[int, ...]) -> str | None:
        if body not in self._incomplete:
            names = [self._clip.skeleton.names[bone] for bone in body]
            self._incomplete[body] = completeness.why_incomplete(self._stage, names, self._clip.frames[0])
        return self._incomplete[body]

    def _snapshot(self, rows: slice | Ints) -> Steps[Snapshot]:
        frames, parts = self._clip.frames[rows], []
        with suppress(NotPlainError):
            poses = PlainPoses(self.take.rig, self.take.track, frames)
            return poses.snapshot(self._clip.skeleton.names, self._clip.skeleton.parents)
        for first in range(0, len(frames), PORTION_SAMPLES):
            parts.append(snapshot.take(self._stage, frames[first : first + PORTION_SAMPLES], self._order))
            yield first / len(frames)
        return snapshot.joined(parts)

    @property
    def _outside(self) -> outside.Writer:
        return outside.Writer(self._scene, self.take.rig, self._clip, self._tidying)

    def _reach(self, others: Edit, edit: Edit, error: GoalError, rows: slice, start: Snapshot) -> Steps[Snapshot]:
        """Moves the objects that the limbs reach for, and poses the rig for what is left."""
        on_layer = self._on_layer or error.goals.is_per_lap
        if not self._outside.move_targets(others, self._stage, error, rows, start, on_layer):
            return (yield from self._pose(edit, error, rows, start))
        now = yield from within(self._snapshot(rows), 0, 0.2)
        # What a target's own keys leave is no reason to key the rig, unless the exact fix did.
        if error.worst(now.poses) < NEAR_CM or (error.goals.own_keys and not self._known_changes(error.goals)):
            return now
        try:
            return (yield from self._pose(edit, error, rows, now))
        except CannotFix:
            if error.is_missed(start.poses, now.poses):
                raise
            self._take_back(edit)
            return now

    def _known_changes(self, goals: Goals) -> dict[Channel, Floats]:
        known = self._solved
        return known.changes if known and known.positions is goals.positions and known.steps == self._steps else {}

    def _pose(self, edit: Edit, error: GoalError, rows: slice, start: Snapshot) -> Steps[Snapshot]:
        goals = error.goals
        if goals.own_keys and goals.own_keys.closes:
            whole = slice(0, len(self._clip.frames))
            played = yield from self._snapshot(whole)
            changes = closing.changes(self.take.rig, self._clip.skeleton.names, played, goals.own_keys.strength)
            yield from self._write(edit, changes, error, whole, played, goals.own_keys, closing.TOLERANCE_CM)
            return (yield from self._snapshot(rows))
        if not (changes := self._known_changes(goals)):
            now, changes = yield from self._solve(edit, error, rows, start)
            self._solved = _Solved(goals.positions, list(self._steps), changes)
            if not goals.own_keys:
                return now
        if goals.own_keys and not (goals.own_keys.starts_curves or goals.own_keys.unsteps):
            changes = yield from self._keyed_changes(edit, error, rows, start)
        yield from self._write(edit, changes, error, rows, start, goals.own_keys)
        return (yield from self._snapshot(rows))

    def _keyed_changes(
        self, edit: Edit, error: GoalError, rows: slice, start: Snapshot
    ) -> Steps[dict[Channel, Floats]]:
        """Returns the solved changes, made anew with the keyed controls alone if they fell on others too."""
        solved, keyed = self._solved, self._dependencies.keyed
        assert solved
        if solved.keyed_changes is None:
            changes = {c: change for c, change in solved.changes.items() if (c.name, c.property) in keyed}
            if changes and len(changes) < len(solved.changes) and not self._dependencies.is_plain:
                yield from self._write(edit, changes, error, rows, start)
                now = yield from self._snapshot(rows)
                prober = probing.Probing(self._probe(), error, now)
                yield from within(prober.prepared(self._clip, self._dependencies, list(changes)), 0, 0)
                _, changes = yield from self._approach(edit, prober.step, error, rows, start, (now, changes))
            solved = self._solved = replace(solved, keyed_changes=changes)
        return solved.keyed_changes or {}

    def _solve(self, edit: Edit, error: GoalError, rows: slice, start: Snapshot) -> Steps[_Progress]:
        """Keys the bones themselves if that reaches the goals, and else the controls that move them."""
        direct = Direct(self.take.rig, self._clip.skeleton, self._dependencies, error)
        now, changes = start, dict[Channel, Floats]()
        if direct.applies(start):
            now, changes = yield from self._approach(edit, direct.step, error, rows, start, (start, {}))
        if not self._dependencies.is_plain and (now is start or error.worst(now.poses) > NEAR_CM):
            self._take_back(edit)
            progress: _Progress = (start, {})
            if slack := ik_slack.taken_up(self.take.rig, self._clip.skeleton.names, error, start):
                step = yield from self._prober(slack, slack.bones, start)
                progress = yield from within(self._approach(edit, step, slack, rows, start, progress), PROBING_SHARE, 1)
            now, changes = progress
            moved = [bone for bone in error.bones if bone in error.goals.bones]
            if not slack or error.worst(now.poses) > NEAR_CM:
                step = yield from self._prober(error, moved, now)
                now, changes = yield from within(
                    self._approach(edit, step, error, rows, start, progress), PROBING_SHARE, 1
                )
            if seeds := ik_seeds.changes(self.take.rig, self._clip.skeleton, error, start, now):
                yield from self._write(edit, seeds, error, rows, start)
                now = yield from self._snapshot(rows)
                step = yield from self._prober(error, moved, now)
                now, changes = yield from within(
                    self._approach(edit, step, error, rows, start, (now, seeds)), PROBING_SHARE, 1
                )
        if error.is_missed(start.poses, now.poses):
            raise CannotFix(direct.obstacle or self._obstacle(error, rows, now, list(direct.changed(start))))
        return now, changes

    def _probe(self) -> probe_rig.ProbeRig:
        if not self._probe_rig:
            self._probe_rig = self._cleanup.enter_context(
                probe_rig.of(self._stage, self._tracks, self._order, trims=True)
            )
        return self._probe_rig

    def _prober(self, error: GoalError, moved: list[int], now: Snapshot) -> Steps[Stepper]:
        among = probing.candidates(self.take.rig, self._dependencies, self._clip.skeleton.names, moved)
        prober = probing.Probing(self._probe(), error, now)
        yield from within(prober.prepared(self._clip, self._dependencies, among), 0, PROBING_SHARE)
        return prober.step

    def _approach(
        self, edit: Edit, step: Stepper, error: GoalError, rows: slice, start: Snapshot, progress: _Progress
    ) -> Steps[_Progress]:
        """Steps towards the goals. Each round writes the whole correction anew, so that no needless keys gather."""
        (best, changes), is_written = progress, True
        shares = spans.to_mask([error.inner], len(start.frames)).astype(float)
        for at in range(MOST_ROUNDS):
            tried, left_over = dict(changes), 0.5**at  # each round takes half of the progress that is left
            for channel, values in step(best).items():
                tried[channel] = tried.get(channel, 0) + (values - best.values(channel)) * shares[:, None]
            yield from within(self._write(edit, tried, error, rows, start), 1 - left_over, 1 - 0.75 * left_over)
            now = yield from within(self._snapshot(rows), 1 - 0.75 * left_over, 1 - 0.5 * left_over)
            was, is_now = (np.linalg.norm(error.errors(state.poses), axis=(1, 2)) for state in (best, now))
            left = np.linalg.norm(is_now) / max(float(np.linalg.norm(was)), TINY)
            if is_written := bool(left < 1):
                best, changes = now, tried
            # Near a straight limb a control's effect is far from in proportion, and a full step overshoots.
            overshot = signals.moving_max((is_now > was + NEAR_CM).astype(float), 1)
            shares = shares * (1 - (1 - CAUTIOUS_SHARE) * overshot)
            if (left > PROGRESS_SHARE and not overshot.any()) or error.worst(best.poses) < REACHED_CM:
                break
        if not is_written:
            yield from within(self._write(edit, changes, error, rows, start), 1, 1)
        return best, changes

    def _write(
        self,
        edit: Edit,
        changes: dict[Channel, Floats],
        error: GoalError,
        rows: slice,
        start: Snapshot,
        own_keys: OwnKeys | None = None,
        tolerance_cm: float = KEY_TOLERANCE_CM,
    ) -> Steps[None]:
        self._take_back(edit)
        for at, (channel, change) in enumerate(changes.items()):
            yield at / len(changes)
            levers = {"location": start.unit_length(channel.bone) * error.scale, "rotation_quaternion": 2 * LEVER_CM}
            tolerance = tolerance_cm / levers.get(channel.property, LEVER_CM)
            correction = stack_writer.Correction(
                channel.path(), channel.label(), rows, start.values(channel), change, tolerance, own_keys
            )
            self._write_correction(edit, correction, self._on_layer or error.goals.is_per_lap)

    def _write_correction(self, edit: Edit, correction: stack_writer.Correction, on_layer: bool) -> None:
        if on_layer:
            rig, keying = self.take.rig, self._clip.keying
            stack_writer.write_offsets(edit, rig, self._stack[-1], correction, self._layer_ends, keying)
        else:
            stack_writer.write(edit, self._stack, correction)

    def _obstacle(self, error: GoalError, rows: slice, now: Snapshot, changed: list[int]) -> str:
        names, dependencies = self._clip.skeleton.names, self._dependencies
        moved = [names[bone] for bone in changed]
        if driven := sorted(channel for channel in dependencies.driven if channel[0] in moved):
            return f"The {driven[0][1].partition('_')[0]} of '{driven[0][0]}' is driven"
        if followers := sorted(dependencies.upstream(moved) & set(dependencies.outside)):
            followed = dependencies.outside[followers[0]]
            return f"'{followers[0]}' follows the object '{followed}'; fix that object's animation"
        playing = [layer for layer in self._stack if layer.influence[rows].any() and not layer.track.is_fix_layer]
        if any(layer.loop for layer in playing):
            return "The action repeats, and its repeats need different edits"
        if not playing or all(layer.is_held[rows].any() or not layer.influence[rows].all() for layer in playing):
            return "No one strip plays these frames; blend the strips in the NLA Editor"
        for curve in (curve for track in self._tracks for curve in track.curves):
            kinds = [modifier.type for modifier in curve.modifiers if not modifier.mute and modifier.type != "CYCLES"]
            if kinds and any(f'["{bpy.utils.escape_identifier(name)}"]' in curve.data_path for name in moved):
                return f"A {kinds[0].title()} modifier overrides the keys of {curve.data_path}"
        worst = error.bones[int(np.argmax(length(error.errors(now.poses)).max(axis=0)))]
        return f"The target is out of reach: no unlocked control brings '{names[worst]}' there"

    def _note(self, mends: Edit, edit: Edit, goals: Goals, rows: slice, now: Snapshot, reach: float) -> Mask:
        """Brings the clip up to date, also where the changed keys play again."""
        clip = self._clip
        is_goal = spans.to_mask([rows], len(clip.frames))
        shown = is_goal | bool(goals.own_keys and mends.is_hand_keyed)  # a target's keys may be far apart
        shown |= bool(goals.cure and mends.reach())
        is_rerouted = any(fault.kind == "far_turn" for fault in goals.mends)  # which turns the next handles too
        for address, (first, last) in (mends if is_rerouted else edit).reach().items():
            for layer in (layer for layer in self._stack if layer.track == address.track):
                times, _ = layers.own_times(address.find(), layer)
                shown |= (layer.influence > 0) & (times >= first) & (times <= last)
        step = _Step(
            edit,
            np.flatnonzero(shown),
            clip.positions[shown],
            clip.rotations[shown],
            clip.faults,
            mends,
            clip.scenery,
            clip.laps_differ,
            bool(goals.joining),
        )
        if (goals.is_posed or goals.joining) and (self._on_layer or goals.is_per_lap):
            clip = self._clip = replace(clip, laps_differ=True)
        if goals.travel is not None and clip.scenery:
            origins = np.array([np.array(self._stage.evaluated(frame).matrix_world, float) for frame in clip.frames])
            clip = self._clip = replace(clip, scenery=replace(clip.scenery, origin=Path.of(clip.frames, origins)))
        if goals.mends or clip.faults:
            faults = curve_reading.faults(self.take.rig, self._stack, clip.frames, clip.fps)
            if any(fault.kind == "handover" for fault in clip.faults):
                faults += switches.of_props(self._scene, self.take.rig, clip.frames)
            clip = self._clip = replace(clip, faults=faults)
        if (others := np.flatnonzero(shown & ~is_goal)).size:
            clip.positions[others], clip.rotations[others] = finished(self._snapshot(others)).poses
        clip.positions[rows], clip.rotations[rows] = now.poses
        # Where values are still invalid, the poses stay as they were bridged.
        invalid = (clip.span_of(fault) for fault in clip.faults if fault.kind in INVALID)
        is_void = ~np.isfinite(clip.positions[shown] + clip.rotations[shown][..., 1:]).all(axis=(1, 2))
        is_void |= spans.to_mask(invalid, len(shown))[shown] & bool(goals.mends)
        clip.positions[step.rows[is_void]] = step.positions[is_void]
        clip.rotations[step.rows[is_void]] = step.rotations[is_void]
        if isinstance(goals.cure, Matching) and goals.cure.switches[0].kind == "handover" and clip.scenery:
            held = items.read(
                self._scene, self.take.rig, clip.skeleton.names, clip.frames, clip.positions, clip.marks, True
            )
            clip = self._clip = replace(clip, scenery=replace(clip.scenery, items=held))
        self._steps.append(step)
        turns = quaternion.multiply(quaternion.inverse(step.rotations), clip.rotations[shown])[:, goals.body, 1:]
        shifts = (clip.positions[shown] - step.positions)[:, goals.body] * REFERENCE_LEG_CM / reach
        shown[shown] = np.maximum(length(shifts), length(turns) * LEVER_CM).max(axis=1) > ECHO_CM
        return shown | spans.to_mask([goals.span], len(clip.frames))
