"""Which other characters and things of a scene come near a rig."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import bpy
import numpy as np

from ...core.math import spans
from ...core.math.arrays import Floats, length
from ..animation import actions, playback
from ..animation.actions import Track
from . import skin, stage

GLANCE_S = 0.25  # between the frames on which it is asked who is near
NEAR_SHARE = 0.75  # of the body's size; two runners close this gap between two of those frames


def other_rigs(scene: bpy.types.Scene, rig: bpy.types.Object) -> list[bpy.types.Object]:
    """The other animated armatures that are shown, by their bones or by their skin."""

    def is_seen(other: bpy.types.Object) -> bool:
        return any(skin.is_shown(scene, each) for each in (other, *skin.meshes_of(scene, other)))

    rigs = (each for each in scene.objects if each != rig and each.pose and len(each.pose.bones))
    return sorted((e for e in rigs if not playback.why_not_animated(e) and is_seen(e)), key=lambda each: each.name)


def in_same_take(scene: bpy.types.Scene, rig: bpy.types.Object, track: Track) -> Iterator[tuple[str, Track]]:
    """The other armatures that have a part in the take of a track which does not play, by name, each with its track.

    Importers give them a slot of the same action, or an action that is named "Armature|Take" alike.
    """
    owner, _, take = track.action.name.partition("|")
    for other in (each for each in scene.objects if each.pose and each != rig):
        alike = bpy.data.actions.get(f"{other.name}|{take}") if take and owner == rig.name else None
        slots = (
            e for e in actions.tracks_of(track.action) if e != track and e.slot and e.slot.name_display == other.name
        )
        if own := actions.fitting_track(other, alike) if alike else next(slots, None):
            yield other.name, own


def near(
    scene: bpy.types.Scene, objects: Sequence[bpy.types.Object], frames: Floats, positions: Floats
) -> Iterator[tuple[bpy.types.Object, slice]]:
    """Those that come near the (N, B, 3) joints, each with the samples from its first approach to its last."""
    if not objects:
        return
    rate = playback.scene_fps(scene) * (len(frames) - 1) / max(float(np.ptp(frames)), 1)
    step = max(round(GLANCE_S * rate), 1)
    rows = np.unique([*range(0, len(frames), step), len(frames) - 1])
    margin = NEAR_SHARE * float(length(np.ptp(positions[0], axis=0)))
    is_near = np.zeros((len(objects), len(frames)), bool)
    with stage.staged_alone(scene, *objects) as own:
        for row in rows:
            own.evaluated(frames[row])
            low, high = positions[row].min(axis=0) - margin, positions[row].max(axis=0) + margin
            for at, points in enumerate(_corners(own.current(each)) for each in objects):
                is_near[at, row] = ((points.max(axis=0) > low) & (points.min(axis=0) < high)).all()
    for each, own_rows in zip(objects, is_near, strict=True):
        if own_rows.any():
            yield each, spans.clipped(spans.widened(spans.hull(spans.runs(own_rows)), step), len(frames))


def _corners(played: bpy.types.Object) -> Floats:
    if played.pose:
        return stage.world_matrices(played)[:, :3, 3]
    matrix = np.array(played.matrix_world, float)
    return np.array(played.bound_box, float) @ matrix[:3, :3].T + matrix[:3, 3]
