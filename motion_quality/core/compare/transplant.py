"""Puts an export's motion on the character that it came from, so that both are judged as one body in one scene.

An export changes much that is not motion: it adds tips, marks controls as deforming, applies modifiers and drops marks.
Worked out from that, the body would have other legs and soles, and the export would be blamed for what follows.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..config.settings import Settings
from ..data.clip import Clip
from ..math import quaternion
from ..math.arrays import TINY, Floats, length
from ..subject import Subject
from .alignment import OTHER_SIZE_SHARE, offset_between
from .pairing import Pairing

SAME_REST_LEGS = 0.002  # the joints of one rest pose lie this near, after the rounding of a file
SAME_PLACE_LEGS = 0.1  # and most joints of one motion, however it was thinned out


def transplanted(original: Subject, exported: Clip) -> tuple[Clip, list[str]] | None:
    """Returns the original's clip with the poses of its export, and notes on what that leaves out.

    None if the export lacks part of the body, or lies elsewhere.
    """
    rig, leg = original.clip, original.body.leg_length
    places = {name: at for at, name in enumerate(exported.skeleton.names)}
    if not all(rig.skeleton.names[bone] in places for bone in original.body.tree.members):
        return None
    bones = [bone for bone, name in enumerate(rig.skeleton.names) if name in places]
    others = [places[rig.skeleton.names[bone]] for bone in bones]
    members = list(original.body.tree.members)
    pairing = Pairing(members, [places[rig.skeleton.names[bone]] for bone in members], ())
    size = _spread(exported.positions[:, pairing.candidate]) / _spread(rig.positions[:, members])
    size = 1.0 if abs(size - 1) < OTHER_SIZE_SHARE else size

    export = Subject(exported, Settings(up=original.body.up, leg_length=leg * size))
    start = rig.frames[0] + offset_between(original, export, pairing) * rig.fps

    def in_scene(frames: Floats) -> Floats:
        return np.round(start + (frames - exported.frames[0]) * rig.fps / exported.fps, 4)

    frames = in_scene(exported.frames)
    rows = np.interp(frames, rig.frames, np.arange(len(rig.frames))).round().astype(int)
    positions, rotations = rig.positions[rows], rig.rotations[rows]
    heads, turns = exported.positions[:, others] / size, exported.rotations[:, others]
    if np.median(length(heads - positions[:, bones]).mean(axis=1)) > SAME_PLACE_LEGS * leg:
        return None
    rests = rig.skeleton.rest_rotations, exported.skeleton.rest_rotations
    apart = length(exported.skeleton.rest[pairing.candidate] / size - rig.skeleton.rest[members])
    if rests[0] is not None and rests[1] is not None and apart.max() < SAME_REST_LEGS * leg:
        axes = quaternion.multiply(quaternion.inverse(rests[1][others]), rests[0][bones])
    else:  # a file without a skin may have no rest pose
        differences = quaternion.multiply(quaternion.inverse(turns), rotations[:, bones])
        axes = np.array([quaternion.usual(difference) for difference in np.swapaxes(differences, 0, 1)])
    # Controls that the export leaves out keep the original's poses.
    positions[:, bones], rotations[:, bones] = heads, quaternion.multiply(turns, axes)

    faults = tuple(
        replace(fault, frame_start=first, frame_end=last)
        for fault in exported.faults
        for first, last in [in_scene(np.array([fault.frame_start, fault.frame_end])).tolist()]
        if fault.bone in (None, *rig.skeleton.names)
    )
    is_aligned = len(frames) == len(rig.frames) and np.allclose(frames, rig.frames, atol=0.01)
    clip = replace(rig, frames=frames, positions=positions, rotations=rotations, faults=faults, keying=exported.keying)
    clip = replace(
        clip,
        armature=exported.armature,
        action=exported.action,
        notes=exported.notes,
        partners=rig.partners * is_aligned,
    )
    return clip, _notes(original, bones, size)


def _notes(original: Subject, bones: list[int], size: float) -> list[str]:
    skeleton = original.clip.skeleton
    notes = [f"The export is {size:.3g} times the size, which is not counted as a difference"] if size != 1 else []
    if lost := [name for bone, name in enumerate(skeleton.names) if skeleton.deforms[bone] and bone not in bones]:
        notes.append(f"Not compared, as the export lacks them: {', '.join(lost)}")
    return notes


def _spread(positions: Floats) -> float:
    """Returns the usual distance of the joints from their middle."""
    return max(float(np.median(length(positions - positions.mean(axis=1, keepdims=True)).mean(axis=1))), TINY)
