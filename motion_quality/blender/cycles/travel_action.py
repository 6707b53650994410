"""Writes a clip with its travel taken out or added as a new action. One that was keyed by hand keeps its keys."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.body.up_and_scale import axis_vector
from ...core.cycles.root_motion import Travel
from ...core.data.errors import InputError
from ...core.math import kinematics
from ...core.math.arrays import Floats, length
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ..animation import layers, repeats
from ..animation.actions import Track
from ..io.clips import Take
from ..keys import stack_writer
from ..keys.curves import Edit
from ..rig.dependencies import Dependencies
from . import movers, new_action
from .movers import Mover

TOLERANCE_CM = 0.03  # of the travel between sparse keys; a rig's controls each miss it their own way


def written(
    scene: bpy.types.Scene, take: Take, subject: Subject, travel: Travel
) -> Steps[tuple[Track, tuple[str, ...]]]:
    """The new action, with notes for the user. If this raises or is closed, there is none."""
    clip, rig = subject.clip, take.rig
    name = f"{clip.action} {'In Place' if travel.report.kind == 'in_place' else 'Root Motion'}"
    with new_action.drafted(new_action.copied(scene, take, clip.frames, name)) as track:
        new_take = Take(rig, track)
        roots = {clip.skeleton.names[bone] for bone in kinematics.lineage(clip.skeleton.parents, travel.root)}
        roots -= {clip.skeleton.names[bone] for bone in subject.body.tree.members}
        is_repeated, up = bool(repeats.repeated_range(track)), axis_vector(subject.body.up)
        keyed = {curve.data_path for curve in track.curves}
        for mover in movers.of(scene, new_take, clip.frames, keyed) if travel.removed.any() else ():
            if mover.bone is None or mover.bone in roots:
                _shift(new_take, subject, mover, np.outer(mover.moves @ up, up) - mover.moves)
            elif mover.carries(travel.removed):
                _shift(new_take, subject, mover, -travel.removed)
        carrying = _carrying(new_take, subject, travel) if travel.added.any() else []
        for mover in movers.of(scene, new_take, clip.frames, carrying):
            _shift(new_take, subject, mover, travel.added)
        if travel.is_turned:
            movers.place(scene, new_take, subject, travel.clip)
        notes = yield from new_action.posed(scene, new_take, subject, travel.clip)
        if is_repeated and not (travel.is_turned and travel.report.kind == "root"):  # no modifier carries a turn on
            new_action.repeat(track, carrying)
    return track, notes


def _carrying(take: Take, subject: Subject, travel: Travel) -> list[str]:
    """The paths that get the travel: the object's, or the root's and those of the controls that hang from nothing."""
    if travel.report.kind == "object":
        return [movers.OBJECT]
    assert take.rig.pose
    root = subject.clip.skeleton.names[travel.root]
    free = movers.top_bones(take, subject, root)
    if Dependencies(take.rig, take.tracks).upstream([root]).isdisjoint(free):
        raise InputError(f"'{root}' is connected or constrained, so it cannot travel; choose another root bone")
    return [take.rig.pose.bones[name].path_from_id("location") for name in free]


def _shift(take: Take, subject: Subject, mover: Mover, shifts: Floats) -> None:
    frames, unit = subject.clip.frames, float(np.median(length(mover.axes[..., 0]))) * subject.body.scale
    label = f"location of '{mover.bone or take.rig.name}'"
    correction = stack_writer.Correction(
        mover.path, label, slice(0, len(frames)), mover.values, mover.change(shifts), TOLERANCE_CM / unit
    )
    stack_writer.write(Edit(), layers.of(take.rig, take.track, frames), correction)
