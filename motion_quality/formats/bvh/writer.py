"""Writes a fixed clip back into its BVH file. Only the values that changed differ from the file's own bytes."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ...core.data.clip import Clip
from ...core.data.curves import flips
from ...core.data.curves.model import FLIPS, INVALID, Fault
from ...core.math import euler, quaternion, rigid, signals, spans
from ...core.math.arrays import Floats, Mask
from .reader import LINE_END, Document, channels_of, local_poses, stretches

DECIMALS = 6  # a micrometer in a file of meters
_WORD = re.compile(r"([!-~]+)")


def write(document: Document, clips: Sequence[tuple[Clip, float]]) -> bytes:
    """The file with the poses of its one fixed clip, which comes with its leg length."""
    ((fixed, reach),) = clips
    rows = _rows(document, fixed, reach)
    is_mended = _mend(document, rows, set(document.clip.faults) - set(fixed.faults))
    is_changed = is_mended | (np.abs(rows - document.rows) > 10.0**-DECIMALS)
    lines = LINE_END.split(document.text)
    for row in np.flatnonzero(is_changed.any(axis=1)):
        at = 2 * (document.row_lines[row] - 1)
        parts = _WORD.split(lines[at])  # every second one is a value
        point = "," if "," in lines[at] else "."
        columns = np.flatnonzero(is_changed[row])
        for column, value in zip(columns.tolist(), rows[row, columns].tolist(), strict=True):
            parts[2 * column + 1] = f"{value:.{DECIMALS}f}".replace(".", point)
        lines[at] = "".join(parts)
    return "".join(lines).encode(document.encoding)


def _mend(document: Document, rows: Floats, faults: set[Fault]) -> Mask:
    """Unrolls the rows in place. Returns the cells whose interpolated value is to be written."""
    is_mended, names = np.zeros(rows.shape, bool), document.clip.skeleton.names
    for bone, axes, columns, curves in channels_of(document.joints, rows, document.clip.fps) if faults else ():
        kinds = {fault.kind for fault in faults if (fault.bone, fault.channel) == (names[bone], curves.channel)}
        if kinds.intersection(INVALID):
            is_mended[:, columns] = document.is_invalid[:, columns]
        if kinds.intersection(FLIPS):
            signs, offsets = flips.unrolled(curves)
            rows[:, columns] = signs[:, axes] * rows[:, columns] + np.degrees(offsets[:, axes])
    return is_mended


def _rows(document: Document, fixed: Clip, reach: float) -> Floats:
    clip, rows = document.clip, document.rows.copy()
    is_moved = ((fixed.positions != clip.positions).any(2) | (fixed.rotations != clip.rotations).any(2)).any(1)
    # With a row that stays on each side, the angles of a stretch can follow on from those around it.
    runs = spans.runs(signals.moving_max(is_moved.astype(float), 1) > 0)
    if not runs:
        return rows
    moved = np.concatenate([np.arange(run.start, run.stop) for run in runs])
    cuts = np.cumsum([spans.size(run) for run in runs])[:-1]
    before, after = ((version.positions[moved], version.rotations[moved]) for version in (clip, fixed))
    changes = rigid.own_changes(clip.skeleton.parents, before, after)
    offsets, turns = local_poses(document.joints, rows[moved])
    scalings = stretches(document.joints, rows[moved], turns)
    starts = np.cumsum([0, *(len(joint.channels) for joint in document.joints)])
    for bone, (is_turned, is_shifted) in rigid.changed(changes, before[0], reach).items():
        joint = document.joints[bone]
        frames = (
            rigid.matrices(before[0][:, joint.parent], before[1][:, joint.parent]) if joint.parent >= 0 else np.eye(4)
        )
        scaling = scalings.get(bone, np.eye(3))
        places = (scaling @ offsets[:, bone, :, None])[..., 0]
        shift, turn = rigid.seen_in(frames, rigid.matrices(changes[0][:, bone], changes[1][:, bone]), places)
        shift = (np.linalg.pinv(scaling) @ shift[..., None])[..., 0]

        def cells(kind: str, bone: int = bone) -> tuple[np.ndarray, ...]:
            channels = document.joints[bone].channels
            return np.ix_(moved, [starts[bone] + channels.index((kind, axis)) for axis in range(3)])

        if is_shifted and bone not in clip.skeleton.unshiftable:
            rows[cells("position")] += np.where(np.abs(shift).max(axis=1, keepdims=True) > 1e-9 * reach, shift, 0)
        if is_turned and bone not in clip.skeleton.unturnable:
            old_angles = rows[cells("rotation")]
            parts = (
                np.split(values, cuts) for values in (quaternion.multiply(turn, turns[:, bone]), np.radians(old_angles))
            )
            order = joint.axes("rotation")[::-1]
            angles = np.concatenate([euler.following(new, order, old) for new, old in zip(*parts, strict=True)])
            turns_here = np.abs(turn[:, 1:]).max(axis=1, keepdims=True) > 1e-9
            if len(moved) == len(rows) and turns_here.all():  # no old row is left that the new ones have to meet
                angles = euler.unrolled(angles, order)
            else:
                angles = _wrapped_like(angles, np.radians(rows[:, cells("rotation")[1][0]]))
            rows[cells("rotation")] = np.where(turns_here, np.degrees(angles), old_angles)
    return rows


def _wrapped_like(angles: Floats, old: Floats) -> Floats:
    """Keeps the (n, 3) radians within one turn where the file does so, since a wrap anywhere else reads as a flip."""
    lowest = np.where(old.min(axis=0) < 0, -np.pi, 0)
    wraps = (np.abs(np.diff(old, axis=0)) > np.pi).any(axis=0) & (np.abs(old - lowest - np.pi) <= np.pi).all(axis=0)
    return np.where(wraps, (angles - lowest) % (2 * np.pi) + lowest, angles)
