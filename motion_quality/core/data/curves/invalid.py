"""Values that give no pose, and what to put in their place."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...math import bridging, quaternion, signals, spans
from ...math.arrays import Floats, Mask, length, unit
from .model import Curves, Fault, Kind

ZERO_SCALE = 1e-6  # exporters write zero as this or less
ZERO_QUATERNION = 1e-3  # its length; the direction of a shorter one is rounding
CUTOFF_HZ = 12.0  # the motion on either side is read up to this; a body's own lies below it
EVEN_SHARE = 0.1  # baked keys keep their interval this well


def masks(curves: Curves) -> dict[Kind, Mask]:
    """Returns for each kind of invalid value a (K,) mask of the keys that have it."""
    is_finite = np.isfinite(curves.values).all(axis=1)
    found: dict[Kind, Mask] = {"not_finite": ~is_finite}
    values = np.where(is_finite[:, None], curves.values, 1)
    if curves.channel == "scale":
        found["zero_scale"] = np.abs(values).min(axis=1) <= ZERO_SCALE
    if curves.channel == "rotation_quaternion":
        found["zero_quaternion"] = length(values) < ZERO_QUATERNION
    return found


def find(bone: str | None, curves: Curves) -> list[Fault]:
    return [
        curves.fault(kind, bone, run, spans.size(run))
        for kind, mask in masks(curves).items()
        for run in spans.runs(mask)
    ]


def bridged(curves: Curves, resting: Floats) -> Floats:
    """Replaces the invalid ones of (K, width) values. A curve with no valid value gets the `resting` one."""
    found, values = masks(curves), curves.values.copy()
    is_bad = ~np.isfinite(values)
    if curves.channel == "scale":
        is_bad |= np.abs(values) <= ZERO_SCALE
    if "zero_quaternion" in found:
        is_bad[:] = (found["not_finite"] | found["zero_quaternion"])[:, None]
        if not is_bad.all():
            values[~is_bad[:, 0]] = quaternion.continuous(values[~is_bad[:, 0]])
    for at, (column, missing) in enumerate(zip(values.T, is_bad.T, strict=True)):
        if missing.all():
            column[:] = resting[at]
        elif missing.any():
            column[~missing] = np.unwrap(column[~missing]) if curves.order else column[~missing]
            column[:] = _across(curves, column, missing)
    # Each gap goes on from the key before it, as that is written.
    before = np.maximum.accumulate(np.where(is_bad, 0, np.arange(len(values))[:, None]), axis=0)
    before = np.maximum(before, np.argmin(is_bad, axis=0))
    written, smooth = (np.take_along_axis(each, before, axis=0) for each in (np.nan_to_num(curves.values), values))
    if "zero_quaternion" in found:
        values = unit(values) * np.where((written * smooth).sum(axis=1, keepdims=True) < 0, -1, 1)
    elif curves.order:
        values += (written - smooth) * ~is_bad.all(axis=0)
    return np.where(is_bad, values, curves.values)


def _across(curves: Curves, column: Floats, missing: Mask) -> Floats:
    straight, gaps = np.interp(curves.frames, curves.frames[~missing], column[~missing]), np.diff(curves.frames)
    if curves.channel == "scale" or np.ptp(gaps) > EVEN_SHARE * gaps.min():
        return straight
    inner = spans.close_gaps(~missing, len(missing)) & missing
    return bridging.bridged(straight[:, None], inner, CUTOFF_HZ * gaps[0] / curves.fps)[:, 0]


def bridge_poses(parents: Sequence[int], positions: Floats, rotations: Floats, broken: Mask, rest: Floats) -> None:
    """Interpolates in place, in the parent's space, the (N, B) bones that have no pose. Children follow.

    One that never has a pose lies as in the (B, 3) rest pose.
    """
    broken, at = broken.copy(), np.arange(len(positions))
    for bone, parent in enumerate(parents):
        broken[:, bone] |= broken[:, parent] & (parent >= 0)
        if not (bad := broken[:, bone]).any():
            continue
        origin, frame = np.zeros((len(at), 3)), np.tile(quaternion.IDENTITY, (len(at), 1))
        if parent >= 0:
            origin, frame = positions[:, parent], rotations[:, parent]
        if bad.all():
            place, turn = rest[bone] - rest[parent] if parent >= 0 else rest[bone], quaternion.IDENTITY
        else:
            back = quaternion.inverse(frame[~bad])
            own = quaternion.rotate(back, positions[~bad, bone] - origin[~bad])
            place = signals.interpolated(at[bad], at[~bad], own)
            own = quaternion.continuous(quaternion.multiply(back, rotations[~bad, bone]))
            turn = unit(signals.interpolated(at[bad], at[~bad], own))
        positions[bad, bone] = origin[bad] + quaternion.rotate(frame[bad], place)
        rotations[bad, bone] = quaternion.multiply(frame[bad], turn)
