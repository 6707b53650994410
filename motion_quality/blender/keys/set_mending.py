"""The changes of keys that fit a clip to its rig's other actions: another phase, and keys for bare channels."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.data.curves.model import Fault
from ...core.data.errors import CannotFix
from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math import periodic
from ..animation import actions
from ..animation.actions import Track
from ..animation.layers import Layer
from . import cutting, key_writer
from . import keys as key_arrays
from .curves import Address, Edit
from .keys import Keys, frames
from .stack_writer import insist_on_editable

KINDS = ("phase", "unkeyed")  # of the faults that `mend` takes


def mend(edit: Edit, rig: bpy.types.Object, stack: list[Layer], clip: Clip, fault: Fault) -> None:
    if fault.kind == "unkeyed":
        _key(edit, rig, next(layer.track for layer in stack if not layer.track.is_fix_layer), clip, fault)
        return
    if len(stack) != 1 or not np.allclose(stack[0].times, clip.frames):
        raise CannotFix("The action plays with other strips or a fix layer, which would not move with it")
    track = stack[0].track
    if len(track.action.pose_markers):
        raise CannotFix("The action's markers would no longer fit its frames; remove them first")
    for curve in track.curves:
        if len(curve.sampled_points) or len(curve.keyframe_points) > 1:
            address = Address(track, curve.data_path, curve.array_index)
            if len(curve.sampled_points) or np.ptp([actions.key_points(curve, n)[:, 1] for n in key_arrays.POINTS]):
                insist_on_editable(address, curve, f"action '{track.action.name}'")
                edit.replace(address, _shifted(track, curve, clip, fault), 0.0)


def _key(edit: Edit, rig: bpy.types.Object, track: Track, clip: Clip, fault: Fault) -> None:
    path = f'pose.bones["{bpy.utils.escape_identifier(fault.bone or "")}"]'
    path += fault.channel if fault.channel.startswith("[") else f".{fault.channel}"
    values = next(found.values for found in clip.unkeyed if (found.bone, found.channel) == (fault.bone, fault.channel))
    for index, value in values:
        address, key = Address(track, path, index), key_arrays.single(track.action.frame_range[0], value)
        insist_on_editable(address, None, "")
        edit.replace(address, key, float(np.ravel(rig.path_resolve(path))[index]))


def _shifted(track: Track, curve: bpy.types.FCurve, clip: Clip, fault: Fault) -> Keys:
    """Returns the curve's keys with the lap started `fault.size` frames in."""
    start, end, last, shift = fault.frame_start, fault.frame_end, float(clip.frames[-1]), fault.size
    path, keys = curve.data_path, key_arrays.read(curve)
    travel, sign = 0.0, 1.0
    if path.endswith(("location", "rotation_euler")):
        values = np.array([[curve.evaluate(frame)] for frame in clip.frames])
        travel = float(periodic.travel(values, len(values) - (end - last < SAME_KEY_FRAMES))[0])
    elif path.endswith("quaternion"):
        parts = filter(None, (Address(track, path, index).find() for index in range(4)))
        sign = -1.0 if sum(part.evaluate(start) * part.evaluate(last) for part in parts) < 0 else 1.0
    back = -travel * shift / (end - start) if path.endswith("location") else 0.0  # root motion starts where it did
    if actions.cycles_modifier(curve) and not np.allclose(curve.range()[:], (start, last), atol=SAME_KEY_FRAMES):
        return cutting.moved(keys, -shift, back)  # it repeats over frames of its own
    with key_writer.muted(curve.modifiers):
        tail = cutting.moved(cutting.part(curve, start + shift, last), -shift, back)
        head = cutting.part(curve, start, start + shift - (end - last))
    head = cutting.moved(head, end - start - shift, back + travel, sign)
    lap = cutting.joined(tail, head) if end - last < SAME_KEY_FRAMES else np.concatenate([tail, head])
    is_outside = (frames(keys) < start - SAME_KEY_FRAMES) | (frames(keys) > last + SAME_KEY_FRAMES)
    return key_arrays.in_order(keys[is_outside], lap)
