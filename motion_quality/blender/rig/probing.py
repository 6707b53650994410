"""Poses a control rig: finds the controls by what a nudge of each does to the evaluated pose."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.math import sparse_fit
from ...core.math.arrays import Floats, Ints, length
from ...core.repair.steps import Steps, within
from . import channels
from .channels import Channel
from .dependencies import Dependencies
from .goal_error import LEVER_CM, GoalError
from .probe_rig import ProbeRig
from .snapshot import Snapshot

NUDGE_CM = 0.2  # small enough to act in proportion, and far above float32 rounding
PROBE_S = 0.12  # between probes; a control's effect changes little in this time
MOST_PROBES = 40  # along a long range; a switch gets its own besides
CHOOSING_PROBES = 4  # poses on which every candidate is tried
ENOUGH_SHARE = 0.2  # of the misfit: if the keyed controls leave no more, unkeyed ones are left alone
UNKEYED_COST = 3.0  # against a keyed channel, when several could do the job
DAMPING = 0.03  # a control with less effect than this, in cm per cm, is hardly moved
MOST_STEP_CM = 25.0  # in one round; further, an effect is no longer in proportion


def candidates(
    rig: bpy.types.Object, dependencies: Dependencies, names: Sequence[str], moved: Iterable[int]
) -> list[Channel]:
    """The channels that an animator may key, and that may move these bones."""
    assert rig.pose
    upstream, found = dependencies.upstream([names[bone] for bone in moved]), []
    for index, name in enumerate(names):
        if name in upstream and dependencies.is_control(name):
            found += [
                channel_of(index, rig.pose.bones[name]) for channel_of in (channels.location_of, channels.rotation_of)
            ]
    return [
        channel
        for channel in found
        if not all(channel.locks) and (channel.name, channel.property) not in dependencies.driven
    ]


def unit_of(channel: Channel, now: Snapshot, scale: float) -> float:
    """The amount of the channel that makes one cm. `scale` is the cm of one unit of the world."""
    return 1 / (now.unit_length(channel.bone) * scale if channel.property == "location" else LEVER_CM)


class Probing:
    def __init__(self, probe: ProbeRig, error: GoalError, now: Snapshot) -> None:
        self._probe_rig, self._error, self._start = probe, error, now

    def prepared(self, clip: Clip, dependencies: Dependencies, among: list[Channel]) -> Steps[None]:
        """Chooses among these channels, and measures what each of the chosen does. It must come before `step`."""
        now = self._start
        errors = self._error.errors(now.poses).reshape(len(now.frames), -1)
        switches = yield from within(self._switches(), 0, 0.1)
        rows = _telling_rows(length(errors), switches)
        keyed = [channel for channel in among if (channel.name, channel.property) in dependencies.keyed]
        effects: dict[Channel, Floats] = {}
        self._channels: list[Channel] = []
        for tried in (keyed, [channel for channel in among if channel not in keyed]):
            effects |= yield from within(self._effects(tried, rows), 0.1, 0.3)
            costs = [1.0 if channel in keyed else UNKEYED_COST for channel in effects]
            chosen, left = sparse_fit.fewest(list(effects.values()), errors[rows], costs)
            self._channels = [list(effects)[at] for at in chosen]
            if left < ENOUGH_SHARE:
                break

        stride = max(round(PROBE_S * clip.sample_rate), len(errors) // MOST_PROBES, 1)
        self._rows = np.unique([*range(0, len(errors), stride), len(errors) - 1, *switches]).astype(int)
        probed = yield from within(self._effects(self._channels, self._rows), 0.3, 1)
        self._probed = list(probed.values())

    def _switches(self) -> Steps[Ints]:
        """The rows on either side of a change of a switch, such as that from IK to FK."""
        settings: list[dict[str, object]] = []
        for frame in self._start.frames:
            yield len(settings) / len(self._start.frames)
            every = self._probe_rig.settings_at(frame)
            settings.append({path: value for path, value in every.items() if path.startswith("pose.")})
        changes = np.flatnonzero([a != b for a, b in pairwise(settings)])
        changes = changes[:: len(changes) // MOST_PROBES + 1]
        return np.union1d(changes, changes + 1)

    def _unit(self, channel: Channel) -> float:
        return unit_of(channel, self._start, self._error.scale)

    def _effects(self, tried: list[Channel], rows: Ints) -> Steps[dict[Channel, Floats]]:
        """By channel, (rows, errors, 3): the change of the pose for each cm along each axis."""
        effects = {channel: np.zeros((len(rows), 6 * len(self._error.bones), 3)) for channel in tried}
        for at, row in enumerate(rows if tried else ()):
            pose = self._probe_rig.pose_at(self._start.frames[row])
            for channel, axis in ((channel, axis) for channel in tried for axis in range(3) if not channel.locks[axis]):
                yield at / len(rows)
                nudge = np.eye(3)[[axis]] * NUDGE_CM * self._unit(channel)
                nudged = self._probe_rig.tried({channel: channel.nudged(self._probe_rig.values(channel), nudge)})
                effects[channel][at, :, axis] = self._error.difference(pose, nudged).ravel() / NUDGE_CM
        return effects

    def step(self, now: Snapshot) -> dict[Channel, Floats]:
        """Values that bring the pose nearer to the goals."""
        if not self._channels:
            return {}
        errors = self._error.errors(now.poses).reshape(len(now.frames), -1)
        probed = np.concatenate(self._probed, axis=2)
        places = np.interp(np.arange(len(errors)), self._rows, np.arange(len(self._rows)))
        amounts = np.zeros((len(errors), probed.shape[2]))
        for row, place in enumerate(places):
            low, share = int(place), place % 1
            effects = probed[low] + share * (probed[min(low + 1, len(probed) - 1)] - probed[low])
            normal = effects.T @ effects + DAMPING**2 * np.eye(effects.shape[1])
            amounts[row] = np.linalg.solve(normal, effects.T @ errors[row])
        amounts /= np.maximum(np.abs(amounts).max(axis=1, keepdims=True) / MOST_STEP_CM, 1)
        parts = zip(self._channels, np.split(amounts, len(self._channels), axis=1), strict=True)
        return {channel: channel.nudged(now.values(channel), part * self._unit(channel)) for channel, part in parts}


def _telling_rows(sizes: Floats, switches: Ints) -> Ints:
    """The worst row in each part of the range, and on each side of its first and last switch."""
    moving = np.flatnonzero(sizes > sizes.max() / 10)
    parts = np.array_split(moving, CHOOSING_PROBES)
    if len(switches):
        parts += [moving[moving <= switches[0]], moving[moving >= switches[-1]]]
    return np.unique([part[np.argmax(sizes[part])] for part in parts if len(part)])
