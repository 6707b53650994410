"""Writes a loop as a new action. Every keyed channel is closed, those of a control rig and its switches too."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.body.up_and_scale import axis_vector
from ...core.cycles.looping import Loop, closed_channel, whole_turn, with_margins
from ...core.cycles.ranges import Range
from ...core.data.clip import Clip
from ...core.math import euler, periodic, quaternion
from ...core.math.arrays import Floats
from ...core.posing.pose import Goals
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ..animation import actions
from ..animation.actions import Track
from ..io.clips import Take
from ..keys import baking
from ..keys.baking import Channels
from ..rig import snapshot
from ..rig.channels import WIDTHS, rotation_of
from ..rig.dependencies import Dependencies
from ..rig.direct import Direct
from ..rig.goal_error import GoalError
from ..sampling import stage
from . import movers, new_action


def written(scene: bpy.types.Scene, take: Take, subject: Subject, loop: Loop) -> Steps[tuple[Track, tuple[str, ...]]]:
    """The new action, with notes for the user. If this raises or is closed, there is none."""
    rig, source, frames = take.rig, loop.source, loop.clip.frames
    taken = subject.clip.frames[source.start : source.end + 1]
    rows, lap_range = with_margins(subject, source)
    channels = new_action.played(scene, take, subject.clip.frames[rows])
    travels = {path: np.zeros(values.shape[1]) for path, values in channels.items()}
    unturned = quaternion.rotate(
        quaternion.from_rotation_vector(-loop.turn * axis_vector(subject.body.up)), loop.travel
    )
    carrying, swerves = [], {}
    for mover in movers.of(scene, take, np.array([subject.clip.frames[0], taken[0], taken[-1]]), channels):
        if mover.part(slice(1, 3)).carries(np.outer([0, 1], unturned)):
            carrying.append(mover.path)
            travels[mover.path], swerves[mover.path] = (
                mover.change(unturned, 1),
                mover.change(loop.travel - unturned, 1),
            )
        if mover.part(slice(0, 2)).carries(np.outer([0, -1], loop.offset)):
            channels[mover.path] += mover.change(loop.offset, 1)
    closed: Channels = {}
    for path, values in channels.items():
        if path.rpartition(".")[2] in WIDTHS:
            values, turns = _unwound(rig, path, values, lap_range)
            travels[path] += turns
            closed[path] = closed_channel(values, lap_range, travels[path], subject.motion.rate)
            closed[path] += np.linspace(0, 1, len(frames))[:, None] * swerves.get(path, 0)
        else:  # a switch is not blended; it takes its first value again on the last frame
            lap = np.pad(values[lap_range.start : lap_range.end + 1], ((0, lap_range.added), (0, 0)), "edge")
            closed[path] = np.concatenate([lap[:-1], lap[:1]])

    with new_action.drafted(actions.new_track(f"{subject.clip.action} Loop", rig.name)) as track:
        baking.write(track, rig, frames, closed)
        if loop.turn:
            movers.place(scene, Take(rig, track), subject, loop.clip)
            travels |= {
                m.path: m.change(loop.travel, 0) for m in movers.of(scene, Take(rig, track), frames[:1], carrying)
            }
        else:
            baking.write(track, rig, frames, _aimed(scene, Take(rig, track), subject, loop.clip))
        notes = yield from new_action.posed(scene, Take(rig, track), subject, loop.clip)
        # A control rig meets its goals only nearly, and the least gap would add up from lap to lap.
        channels = new_action.played(scene, Take(rig, track), frames)
        travels |= {
            path: whole_turn(values, Range(0, len(frames) - 1, 0))
            for path, values in channels.items()
            if path.endswith("quaternion")
        }
        closed = {path: periodic.closed(values, travels.get(path, 0 * values[0])) for path, values in channels.items()}
        baking.write(track, rig, frames, closed)
        new_action.repeat(
            track, [path for path, travel in travels.items() if travel.any() and "quaternion" not in path]
        )
    return track, notes


def _aimed(scene: bpy.types.Scene, take: Take, subject: Subject, wanted: Clip) -> Channels:
    """Returns a control rig's keyed channels with each control placed as in the straightened loop."""
    assert take.rig.pose and take.track
    dependencies = Dependencies(take.rig, [take.track])
    names = wanted.skeleton.names
    rows = slice(0, len(wanted.frames))
    if dependencies.is_plain:
        return {}
    with stage.staged(scene, take.rig, take.track) as staged:
        now = snapshot.take(staged, wanted.frames, [take.rig.pose.bones.find(name) for name in names])
    every = tuple(range(len(names)))
    goals = Goals(rows, every, wanted.positions, wanted.rotations, frozenset(), subject.body.tree.members)
    error = GoalError.of(goals, rows, now.poses, subject.body.leg_length)
    values = Direct(take.rig, wanted.skeleton, dependencies, error).step(now)
    return {
        channel.path(): aimed
        for channel, aimed in values.items()
        if (channel.name, channel.property) in dependencies.keyed
    }


def _unwound(rig: bpy.types.Object, path: str, values: Floats, lap: Range) -> tuple[Floats, Floats]:
    """A transform's values without flips, and the whole turns that they make between their ends."""
    if path.endswith("quaternion"):
        return values, whole_turn(values, lap)
    owner = actions.property_at(rig, path)[0]
    if path.endswith("euler") and (order := rotation_of(0, owner).order):
        values = euler.unrolled(values, order)
        return values, 2 * np.pi * np.round((values[lap.end] - values[lap.start]) / (2 * np.pi))
    return values, 0 * values[0]
