"""Keys a change that starts from one frame to the next, as a match at a switch does."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.math.arrays import Floats
from . import key_writer
from . import keys as key_arrays
from .keys import CONSTANT, KEYFRAME, LINEAR, POINTS, Keys, frames, places


def corrected(
    curve: bpy.types.FCurve, keys: Keys, times: Floats, change: Floats, cuts: Floats, is_stepped: bool
) -> Keys:
    """Sets a key on each of the frames `cuts`, moves the keys by the change, and returns those that the curve holds.

    The curve keeps its shape up to the first cut, also when Blender next works out its automatic handles.
    """
    old = frames(keys)
    with key_writer.muted(curve.modifiers):
        for frame in cuts:
            key_arrays.write(curve, keys := key_arrays.with_key(curve, keys, frame))
    keys, at = keys.copy(), frames(keys)
    is_new, is_cut = places(at, old) < 0, places(at, np.sort(cuts)) >= 0
    keys["type"][is_new] = KEYFRAME
    moves = key_writer.change_at(at, times, change)
    for name in POINTS:
        keys[name][:, 1] += moves
    is_jump = is_cut[:-1] & is_cut[1:] & (np.diff(at) < key_writer.DENSE_STEPS * key_writer.step_of(times))
    keys["interpolation"][:-1][is_jump] = CONSTANT if is_stepped else LINEAR
    # An automatic handle would turn toward a new key, or toward the jump once the animator keys the next pose.
    is_sloped = (np.diff(keys["co"][:, 1]) != 0) & ~is_jump
    is_reshaped = is_sloped & (is_new[:-1] | is_new[1:])
    is_by_jump = np.append(is_jump, False) | np.append(False, is_jump)
    is_manual = is_by_jump | np.append(is_reshaped, False) | np.append(False, is_reshaped)
    for key in np.flatnonzero(is_manual):
        key_arrays.take_over(keys, int(key))
    return key_arrays.settle(curve, keys, is_new | (moves != 0))
