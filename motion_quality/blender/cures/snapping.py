"""Finds the controls that a switch hands the pose to, and their values for the pose from before it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.data.cures import Matching
from ...core.math import quaternion, rigid, sparse_fit
from ...core.math.arrays import Floats, length
from ...core.math.rigid import Poses
from ...core.repair.steps import Steps
from ..rig import probing, snapshot
from ..rig.channels import Channel
from ..rig.goal_error import LEVER_CM
from .bench import Bench, Control, Played

MATCHED_CM = 0.05  # a further round would change nothing that shows
IDLE_CM = 0.15  # a channel that brings the pose no nearer than this is not worth a key
STRETCHED_CM = 1.0  # of all bones together; less is not worth a key on a scale
LEFT_SHARE = 0.3  # of the jump; controls that leave more have no say over the pose
WOKEN_TIMES = 2.0  # a control with this many times its effect from before the switch was brought into play by it
LEAST_EFFECT = 0.1  # cm for each cm of a control
MOST_ROUNDS = 16  # an arm that is turned half round takes about eight
MOST_STEP_CM = 15.0  # in one round, which is 45 degrees; further, an effect is no longer in proportion

Values = dict[Channel, Floats]


@dataclass(frozen=True, eq=False)
class Snap:
    values: dict[Control, dict[str, Floats]]  # (1, width) by property
    woken: frozenset[Control] = frozenset()  # those that had no say before the switch


def of_object(bench: Bench, control: Control, earlier: int, before: int, after: int, later: int) -> Snap | None:
    """Returns the object's values on the sample `after` the switch; None if a constraint overrules them there."""
    rows = [Played.of(control, bench.evaluated(control.owner, row)) for row in (earlier, before, later, after)]
    for constraint in bench.evaluated(control.owner, after).constraints:
        is_placing = constraint.type == "COPY_LOCATION" and not constraint.use_offset
        is_placing |= constraint.type == "COPY_TRANSFORMS" and constraint.mix_mode == "REPLACE"
        if is_placing and constraint.enabled and constraint.influence > 1 - LEFT_SHARE:
            return None
    places, turns = rigid.poses_of(Played.joined(rows).worlds)
    # It keeps the speed that it had, unless it then comes to rest.
    speeds = length(places[[1, 2]] - places[[0, 3]]) * bench.scale
    share = 1 + abs(after - before) * min(speeds[1] / max(speeds[0], MATCHED_CM), 1)
    wanted = places[0] + share * (places[1] - places[0]), quaternion.mixed(turns[0], turns[1], np.array([share]))
    location, rotation = rows[3].moved(
        (rigid.matrices(*wanted) @ np.linalg.inv(rigid.matrices(places[3], turns[3])))[None]
    )
    return Snap({control: {"location": location, control.rotation.property: rotation}})


def of_rig(bench: Bench, matching: Matching, earlier: int, before: int, after: int) -> Steps[Snap | None]:
    """Returns the controls' values on the sample `after` the switch; None if none of them can keep the pose there."""
    return _Snapper(bench, matching, earlier, before, after).snap()


class _Snapper:
    def __init__(self, bench: Bench, matching: Matching, earlier: int, before: int, after: int) -> None:
        self._bench, self._probe, self._bones = bench, bench.probe(), list(matching.bones)
        frames, names = bench.clip.frames, bench.clip.skeleton.names
        self._around = snapshot.take(bench.stage, frames[[earlier, before, after]], bench.order)
        self._frame, self._reach = float(frames[after]), 1 + abs(after - before)
        settings = self._probe.settings_at(float(frames[before]))
        self._settings = {fault.channel: settings[fault.channel] for fault in matching.switches}
        trunk = bench.dependencies.upstream(names[bone] for bone in matching.still)
        among = probing.candidates(bench.rig, bench.dependencies, names, self._bones)
        self._start = {channel: self._around.values(channel)[[2]] for channel in among if channel.name not in trunk}

    def snap(self) -> Steps[Snap | None]:
        channels = list(self._start)
        unswitched = self._probe.pose_at(self._frame, self._settings)
        # The controls may have been keyed for the other side of the switch, so their own way up to it is continued.
        ways = {channel: self._around.values(channel) for channel in channels}
        self._wanted = self._probe.tried({c: way[[0]] + self._reach * (way[[1]] - way[[0]]) for c, way in ways.items()})
        old = yield from self._effects({}, channels)
        switched = self._probe.pose_at(self._frame)
        new = yield from self._effects({}, channels)
        sizes = {channel: [np.linalg.norm(effects[channel], axis=0) for effects in (old, new)] for channel in channels}
        woken = [c for c, (was, now) in sizes.items() if (now > WOKEN_TIMES * was + LEAST_EFFECT).any()]
        shifted = [
            channel
            for channel in channels
            if sizes[channel][1].max() > LEAST_EFFECT
            and length(self._gaps(unswitched, switched, [channel.bone])) > IDLE_CM
        ]
        leaders = self._topmost([*woken, *shifted])
        # To shift a control within a chain would pull a joint apart.
        turning = [channel for channel in woken if channel.property != "location"]
        usable = list(
            dict.fromkeys([*turning, *(channel for channel in (*woken, *shifted) if channel.name in leaders)])
        )
        jump = self._misfit({})
        values = yield from self._solved(self._seeds(usable, leaders, woken), usable)
        if self._misfit(values) > STRETCHED_CM:  # IK may have stretched the limb, which only a scale can match
            scales = [replace(Control(self._bench.rig, c.name).scale, bone=c.bone) for c in values if c in turning]
            scales = [channel for channel in scales if not all(channel.locks)]
            self._start |= {channel: self._around.values(channel)[[2]] for channel in scales}
            stretched = yield from self._solved(values, [*values, *scales])
            values = stretched if self._misfit(stretched) < self._misfit(values) / 2 else values
        for channel in sorted(values, key=lambda channel: channel.name in leaders):
            others = {other: value for other, value in values.items() if other != channel}
            if self._misfit(others) < self._misfit(values) + IDLE_CM:
                values = others
        if self._misfit(values) > max(LEFT_SHARE * jump, IDLE_CM):
            return None
        result: dict[Control, dict[str, Floats]] = {}
        for channel, value in values.items():
            result.setdefault(Control(self._bench.rig, channel.name), {})[channel.property] = value
        return Snap(result, frozenset(Control(self._bench.rig, channel.name) for channel in woken))

    def _topmost(self, channels: list[Channel]) -> set[str]:
        """Returns the controls among these that none of the others moves."""
        above = {channel.name: self._bench.dependencies.upstream([channel.name]) for channel in channels}
        return {name for name in above if not any(other in above[name] and name not in above[other] for other in above)}

    def _seeds(self, usable: list[Channel], leaders: set[str], woken: list[Channel]) -> Values:
        """Returns first values for the topmost controls, since a limb does not answer a target that is out of reach.

        One that changes its space stays where it was. One that wakes lies by the nearest bone as in the rest pose.
        """
        skeleton, seeds = self._bench.clip.skeleton, Values()
        assert skeleton.rest_rotations is not None
        rest, wanted = rigid.matrices(skeleton.rest, skeleton.rest_rotations), rigid.matrices(*self._wanted)[0]
        for name in leaders:
            bone, control = skeleton.names.index(name), Control(self._bench.rig, name)
            guide = bone
            if any(channel.name == name for channel in woken):
                guide = self._bones[int(np.argmin(length(skeleton.rest[self._bones] - skeleton.rest[bone])))]
            played = Played.of(control, self._bench.stage.evaluated(self._frame))
            now = rigid.matrices(*rigid.poses_of(played.worlds))
            place, angles = played.moved(wanted[guide] @ np.linalg.inv(rest[guide]) @ rest[bone] @ np.linalg.inv(now))
            seeds |= {c: place if c.property == "location" else angles for c in usable if c.name == name}
        return seeds if self._misfit(seeds) < self._misfit({}) else {}

    def _solved(self, values: Values, usable: list[Channel]) -> Steps[Values]:
        """Steps toward the wanted pose, with as few of the channels as will do."""
        costs = [1.0] * len(usable)
        for _ in range(MOST_ROUNDS if usable else 0):
            errors = self._errors(values)
            if np.linalg.norm(errors) < MATCHED_CM:
                break
            effects = yield from self._effects(values, usable)
            fewest, _ = sparse_fit.fewest([effect[None] for effect in effects.values()], errors[None], costs)
            chosen = [channel for at, channel in enumerate(usable) if at in fewest or channel in values]
            if not chosen:
                break
            matrix = np.concatenate([effects[channel] for channel in chosen], axis=1)
            normal = matrix.T @ matrix + probing.DAMPING**2 * np.eye(matrix.shape[1])
            amounts = np.linalg.solve(normal, matrix.T @ errors).reshape(-1, 3)
            amounts /= max(np.abs(amounts).max() / MOST_STEP_CM, 1)
            steps = (
                {c: self._nudged(values, c, share * by) for c, by in zip(chosen, amounts, strict=True)}
                for share in (1, 0.5, 0.2)
            )
            if not (
                nearer := next((s for s in steps if self._misfit(s) < np.linalg.norm(errors) - MATCHED_CM / 5), None)
            ):
                break
            values = nearer
        return values

    def _nudged(self, values: Values, channel: Channel, cm: Floats) -> Floats:
        unit = probing.unit_of(channel, self._around, self._bench.scale)
        start = values.get(channel, self._start[channel])
        return start * (1 + cm[1] * unit) if channel.property == "scale" else channel.nudged(start, cm[None] * unit)

    def _effects(self, values: Values, channels: list[Channel]) -> Steps[dict[Channel, Floats]]:
        """Returns by channel the (errors, 3) change of the pose for each cm along each axis."""
        pose, effects = self._probe.tried(values), {}
        for channel in channels:
            yield 0.0
            effects[channel] = np.zeros((6 * len(self._bones), 3))
            for axis in np.flatnonzero(np.logical_not(channel.locks)):
                nudged = values | {channel: self._nudged(values, channel, np.eye(3)[axis] * probing.NUDGE_CM)}
                effects[channel][:, axis] = self._gaps(pose, self._probe.tried(nudged), self._bones) / probing.NUDGE_CM
        return effects

    def _gaps(self, start: Poses, end: Poses, bones: list[int]) -> Floats:
        """Returns the (6 * bones,) cm by which these bones shift and turn from one pose to the other."""
        turns = quaternion.multiply(end[1][0, bones], quaternion.inverse(start[1][0, bones]))
        shifts = (end[0][0, bones] - start[0][0, bones]) * self._bench.scale
        return np.concatenate([shifts, quaternion.to_rotation_vector(turns) * LEVER_CM], axis=1).ravel()

    def _errors(self, values: Values) -> Floats:
        return self._gaps(self._probe.tried(values), self._wanted, self._bones)

    def _misfit(self, values: Values) -> float:
        return float(np.linalg.norm(self._errors(values)))
