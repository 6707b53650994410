"""Brings a clip up to date after an edit of keys, by sampling only the frames that the edit reaches."""

from __future__ import annotations

import math
from dataclasses import replace

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.data.curves.model import INVALID, Fault
from ...core.data.patched import Patch, PatchedClip
from ...core.data.scenery import Path
from ...core.math.arrays import TINY, length
from ..animation import actions, layers, playback, sources
from . import company, curve_reading, meshes
from .edits import Edit, NotLocalError
from .pose_reader import PoseReader

MOST_SHARE = 0.5  # of the clip; a wider edit may change a bone's usual size, and is sampled whole as quickly
STRAY_SHARE = meshes.NEAR_SHARE / 2  # of the body's size: a joint that moves further may meet a mesh that was not read


class Resampler:
    """Works in portions, as a `Sampler` does. Each method may raise NotLocalError."""

    def __init__(self, scene: bpy.types.Scene, rig: bpy.types.Object, earlier: PatchedClip, edit: Edit) -> None:
        clip, self._patches = earlier.base, earlier.patches
        if edit.changed.mean() > MOST_SHARE or edit.changed[0]:  # the scenery is placed by the first frame
            raise NotLocalError
        if clip.lap or (clip.looping and None in edit.keyed):  # the edit may start or stop its being carried
            raise NotLocalError
        if _moves_others(scene, rig, clip, edit):
            raise NotLocalError
        if playback.keying(actions.playing_tracks(rig)) != clip.keying:
            raise NotLocalError
        if edit.is_retimed and not np.array_equal(playback.frames_to_sample(rig, clip.fps), clip.frames):
            raise NotLocalError
        self._clip, self._faults, self._looping = clip, _faults(rig, clip, edit), curve_reading.looping(rig, None)
        if any(fault.kind in INVALID for fault in (*clip.faults, *self._faults)):
            raise NotLocalError  # poses are bridged across those, from frames that the edit does not reach
        self._rows = np.flatnonzero(edit.changed)
        posed = None if None in edit.keyed else set(filter(None, edit.keyed))
        self._poses = PoseReader(rig, clip.frames[self._rows], posed, len(clip.frames))

    @property
    def progress(self) -> float:
        return self._poses.progress if len(self._rows) else 1.0

    def advance(self, scene: bpy.types.Scene, rig: bpy.types.Object, seconds: float = math.inf) -> None:
        self._poses.advance(scene, rig, seconds=seconds)

    def clip(self) -> PatchedClip:
        old, poses, bones = self._clip, self._poses, self._poses.bones
        assert self.progress == 1 and old.scenery
        cells, positions = (self._rows[:, None], bones), poses.positions[:, bones]
        is_near = length(positions - old.positions[cells]) < STRAY_SHARE * length(np.ptp(old.positions[0], axis=0))
        is_valid = (poses.scales[:, bones] >= TINY) & np.isfinite(poses.rotations[:, bones]).all(axis=2)
        if not (is_near & is_valid).all():
            raise NotLocalError
        scenery = old.scenery
        if not np.array_equal(poses.origins, scenery.origin.at(poses.frames)):
            origins = scenery.origin.at(old.frames)
            origins[self._rows] = poses.origins
            scenery = replace(scenery, origin=Path.of(old.frames, origins))
        base = replace(old, scenery=scenery, faults=self._faults, looping=self._looping)
        return PatchedClip(base, (*self._patches, Patch(self._rows, bones, positions, poses.rotations[:, bones])))


def _moves_others(scene: bpy.types.Scene, rig: bpy.types.Object, clip: Clip, edit: Edit) -> bool:
    """Whether the edit may move a partner, or a thing that is not fixed to one of the rig's bones."""
    if any(fault.kind == "handover" for fault in clip.faults):
        return True
    held = clip.scenery.items if clip.scenery else ()
    if any(None in edit.keyed if item.carrier is None else len(item.path.frames) > 1 for item in held):
        return True
    return rig in sources.upstream(*company.other_rigs(scene, rig))


def _faults(rig: bpy.types.Object, clip: Clip, edit: Edit) -> tuple[Fault, ...]:
    """The clip's faults, with those of the edited bones' curves found anew."""
    found = curve_reading.faults(rig, layers.of(rig, None, clip.frames), clip.frames, clip.fps, edit.keyed)
    kept = (fault for fault in clip.faults if fault.channel and fault.bone not in edit.keyed)
    return (*kept, *found)
