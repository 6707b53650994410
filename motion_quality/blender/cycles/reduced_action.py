"""Writes a clip with few keys as a new action."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...core.cycles import reducing, root_motion
from ...core.cycles.options import ReduceOptions
from ...core.cycles.reducing import Channel, Keyed
from ...core.data.errors import InputError
from ...core.data.report import Conversion
from ...core.math import euler, quaternion
from ...core.math.arrays import Floats, length
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ..animation import actions
from ..animation.actions import Track
from ..io.clips import Take
from ..keys import keys as key_arrays
from ..keys.keys import Keys
from ..rig.channels import WIDTHS, rotation_of
from ..rig.dependencies import Dependencies
from ..sampling import stage
from . import movers, new_action

FEWEST_SAMPLES = 3


def written(
    scene: bpy.types.Scene, take: Take, subject: Subject, options: ReduceOptions
) -> Steps[tuple[Track | None, Conversion]]:
    """Returns the new action, or None if no key can go. If this raises or is closed, there is none."""
    clip, rig = subject.clip, take.rig
    assert rig.pose
    if len(clip.frames) < FEWEST_SAMPLES:
        raise InputError("The clip is too short to lose any keys")
    if any(not np.isfinite(actions.key_points(curve)).all() for track in take.tracks for curve in track.curves):
        raise InputError("The curves hold invalid values; interpolate across them first")
    order = [rig.pose.bones.find(name) for name in clip.skeleton.names]
    with new_action.drafted(new_action.copied(scene, take, clip.frames, f"{clip.action} Reduced")) as track:
        groups, before = _transforms(rig, track), _key_count(track)
        originals = [[key_arrays.read(curve) for curve in curves] for curves in groups.values()]
        dependencies = Dependencies(rig, [track])

        def posed(keyed: Sequence[list[Keyed] | None]) -> Floats:
            for curves, old, new in zip(groups.values(), originals, keyed, strict=True):
                for at, curve in enumerate(curves):
                    key_arrays.write(curve, _bezier(clip.frames, *new[at]) if new else old[at])
            track.action.update_tag()
            with stage.staged(scene, rig, track) as staged:
                return np.array([stage.world_matrices(staged.evaluated(frame))[order, :3] for frame in clip.frames])

        if not groups:
            raise InputError("The action has no location, rotation or scale curves that can be reduced")
        channels = _channels(scene, Take(rig, track), subject, dependencies, groups)
        # A mechanism's bone may swing freely, as long as what it drives does not.
        is_judged = np.array(clip.skeleton.deforms) | ~np.isin(clip.skeleton.names, list(dependencies.constrained))
        is_judged[list(subject.body.tree.members)] = True
        reduced = yield from reducing.reduce(subject, channels, posed, is_judged, options.error)
        for curve in track.curves:
            if curve.data_path not in groups:
                _drop_holds(curve)
    after = _key_count(track)
    report = Conversion(
        kind="reduce", source=clip.action, message="", keys_before=before, keys_after=after, **root_motion.pace(subject)
    )
    if after == before:
        bpy.data.actions.remove(track.action)
        return None, replace(report, message=f"Its {before:,} keys are as few as {options.error:g} cm allows")
    message = f"{before:,} keys became {after:,}, and nothing moved by more than {reduced.error_cm:.2f} cm"
    if reduced.held_error_cm is not None:
        message += f"; contacts and grips by {reduced.held_error_cm:.2f} cm"
    return track, replace(report, message=message, error_cm=round(reduced.error_cm, 3))


def _key_count(track: Track) -> int:
    return sum(len(actions.key_points(curve)) for curve in track.curves)


def _transforms(rig: bpy.types.Object, track: Track) -> dict[str, list[bpy.types.FCurve]]:
    """Returns the curves of the rig's transforms by path, but for those that play anything else than their keys."""
    assert rig.pose
    groups: dict[str, list[bpy.types.FCurve]] = {}
    for curve in sorted(track.curves, key=lambda curve: curve.array_index):
        bone, name = actions.bone_channel(curve) or (None, curve.data_path)
        is_plain = not actions.is_muted(curve) and all(modifier.type == "CYCLES" for modifier in curve.modifiers)
        if name in WIDTHS and (bone is None or bone in rig.pose.bones) and is_plain and len(curve.keyframe_points):
            groups.setdefault(curve.data_path, []).append(curve)
    return groups


def _channels(
    scene: bpy.types.Scene,
    take: Take,
    subject: Subject,
    dependencies: Dependencies,
    groups: dict[str, list[bpy.types.FCurve]],
) -> list[Channel]:
    clip, names, channels = subject.clip, subject.clip.skeleton.names, []
    assert clip.scenery
    upstream = [dependencies.upstream([name]) for name in names]
    units = {
        mover.path: float(length(mover.axes[0].T).max()) for mover in movers.of(scene, take, clip.frames[:1], groups)
    }
    for path, curves in groups.items():
        bone, name = actions.bone_of_path(path) or (None, path)
        values = np.array([[curve.evaluate(frame) for frame in clip.frames.tolist()] for curve in curves]).T
        if len(curves) == WIDTHS[name] and name == "rotation_quaternion":
            values = quaternion.continuous(values)
        elif len(curves) == WIDTHS[name] and name == "rotation_euler":
            order = rotation_of(0, actions.property_at(take.rig, path)[0]).order
            values = euler.unrolled(values, order) if order else values
        pivots = clip.positions[:, names.index(bone)] if bone else clip.scenery.origin.at(clip.frames)[:, :3, 3]
        moved = np.array([bone is None or bone in sources for sources in upstream])
        count = sum(len(curve.keyframe_points) for curve in curves)
        channels.append(Channel(name, values, count, pivots, units.get(path, 0.0), moved))
    return channels


def _bezier(frames: Floats, rows: np.ndarray, hermite: Floats) -> Keys:
    """Returns keys with aligned handles, each a third of the way to its neighbor."""
    keys = np.repeat(key_arrays.single(frames[0], hermite[0, 0]), len(rows))
    if len(rows) == 1:
        return keys
    keys["co"] = np.stack([frames[rows], hermite[:, 0]], axis=1)
    steps = np.stack([np.full(len(rows), frames[1] - frames[0]), hermite[:, 1]], axis=1)
    thirds = np.pad(np.diff(rows), 1, "edge")[:, None] / 3
    keys["handle_left"], keys["handle_right"] = keys["co"] - steps * thirds[:-1], keys["co"] + steps * thirds[1:]
    keys["handle_left_type"] = keys["handle_right_type"] = key_arrays.ALIGNED
    return keys


def _drop_holds(curve: Any) -> None:
    """Drops the keys within a hold from a curve whose effect is unknown, such as a switch. Its values stay."""
    keys = key_arrays.read(curve)
    values = keys["co"][:, 1]
    is_flat = (keys["interpolation"] != key_arrays.BEZIER) | (
        (keys["handle_left"][:, 1] == values) & (keys["handle_right"][:, 1] == values)
    )
    is_hold = (values[:-1] == values[1:]) & is_flat[:-1] & is_flat[1:]
    if (is_spare := is_hold[:-1] & is_hold[1:]).any():
        key_arrays.write(curve, keys[~np.pad(is_spare, 1)])
