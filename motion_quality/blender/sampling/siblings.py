"""What the checks between clips need to know of a rig's other actions."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.data.clip import Unkeyed
from ...core.math.arrays import Floats, length
from ..animation import actions
from ..animation.actions import Track
from ..rig.channels import RESTING, WIDTHS, rotation_of
from ..rig.dependencies import Dependencies

LAP_S = (0.2, 4.0)  # a loop for an engine's blend lasts this long
LAP_RATE_HZ = 8.0  # four poses to a sprinter's stride
LEAST_LAP_STEPS = 8
CLOSED_SHARE = 0.4  # of how far a lap's pose gets from its first; one that omits the repeated frame ends within this
LEAST_MOVE = 0.02  # in radians, as a scale, or as a share of the rig's size; less does not show
_GAINS = {"rotation_quaternion": 2.0}  # a quaternion changes by half the angle

Component = tuple[str, int]  # a curve's data path and index


@dataclass(frozen=True)
class Reach:
    """The values that a rig's actions give one component."""

    low: float
    high: float
    mover: str  # the action that takes it furthest from its default
    least_move: float  # that shows, in the component's own unit


Moved = dict[Component, Reach]


def tracks_of(rig: bpy.types.Object) -> list[Track]:
    fitting = (actions.fitting_track(rig, action) for action in bpy.data.actions)
    return [track for track in fitting if track and not actions.is_for_another_rig(rig, track)]


def lap_frames(poses: Floats, start: float, end: float, fps: float) -> Floats:
    """Returns even frames that show the action's gait, or none if by its (P, B, 4, 4) poses it is no loop."""
    joints = poses[..., :3, 3] - np.median(poses[..., :3, 3], axis=1, keepdims=True)
    gaps = length(joints - joints[0]).mean(axis=1)
    seconds = (end - start) / fps
    if not LAP_S[0] <= seconds <= LAP_S[1] or gaps[-1] > CLOSED_SHARE * gaps.max() + 1e-4 * np.ptp(joints):
        return np.zeros(0)
    return np.linspace(start, end, max(math.ceil(seconds * LAP_RATE_HZ), LEAST_LAP_STEPS) + 1)


def _curves(track: Track) -> dict[Component, bpy.types.FCurve]:
    return {(curve.data_path, curve.array_index): curve for curve in track.curves if not curve.is_empty}


def moved_channels(rig: bpy.types.Object, tracks: Sequence[Track], shown: Iterable[str]) -> Moved:
    """Returns the bones' components that only some of the tracks key. `shown` are the bones that move the skin."""
    assert rig.pose
    curves = {track.action.name: _curves(track) for track in tracks}
    counts = Counter(component for keyed in curves.values() for component in keyed)
    if not (partial := [component for component, count in counts.items() if count < len(tracks)]):
        return {}
    carriers = (child.parent_bone for child in rig.children if child.parent_bone in rig.pose.bones)
    effective = Dependencies(rig, ()).upstream([*shown, *carriers])
    size = float(length(np.ptp([bone.bone.head_local[:] for bone in rig.pose.bones], axis=0)))
    moved: Moved = {}
    for path, index in partial:
        name, channel = actions.bone_of_path(path) or ("", "")
        bone = rig.pose.bones.get(name)
        is_switch = channel not in WIDTHS  # such as between IK and FK, on a bone that moves nothing itself
        if not bone or not (is_switch or name in effective) or _present(rig, path, index) is None:
            continue
        if channel.startswith("rotation") and channel in WIDTHS and channel != rotation_of(0, bone).property:
            continue
        if channel == "location" and bone.bone.use_connect:
            continue
        played = {action: keyed[path, index] for action, keyed in curves.items() if (path, index) in keyed}
        values = {action: actions.key_points(curve)[:, 1] for action, curve in played.items() if not curve.mute}
        values = {action: keys for action, keys in values.items() if len(keys) and np.isfinite(keys).all()}
        if values:
            default, every = _default(channel, index) or 0.0, np.concatenate(list(values.values()))
            mover = max(values, key=lambda action: np.abs(values[action] - default).max())
            least = LEAST_MOVE * (size if channel == "location" else 1) / _GAINS.get(channel, 1)
            # A quaternion and its negative are one rotation, and any real turn shows in the other components.
            is_sign = (channel, index) == ("rotation_quaternion", 0)
            moved[path, index] = Reach(float(every.min()), float(every.max()), mover, math.inf if is_sign else least)
    return moved


def unkeyed(rig: bpy.types.Object, moved: Moved, played: Sequence[Track]) -> tuple[Unkeyed, ...]:
    """Returns the channels that keep the last action's pose while this one plays. Strips that mix have none."""
    sources = {track for track in played if not track.is_fix_layer}
    if not moved or len(sources) != 1 or not rig.pose:
        return ()
    keyed, missing = _curves(sources.pop()), dict[str, dict[int, Reach]]()
    for (path, index), reach in moved.items():
        if (path, index) not in keyed:
            missing.setdefault(path, {})[index] = reach
    found = []
    for path, reaches in missing.items():
        name, channel = actions.bone_of_path(path) or ("", "")
        present = {index: _present(rig, path, index) or 0.0 for index in reaches}
        spreads = {i: (max(r.high, present[i]) - min(r.low, present[i])) / r.least_move for i, r in reaches.items()}
        if spreads[widest := max(spreads, key=spreads.__getitem__)] < 1:
            continue
        # A value that another action could have left behind is not this one's. Any other was posed on purpose.
        is_left_over = all(r.low - r.least_move <= present[i] <= r.high + r.least_move for i, r in reaches.items())
        defaults = {index: _default(channel, index) for index in reaches}
        values = present | {index: value for index, value in defaults.items() if is_left_over and value is not None}
        found.append(Unkeyed(name, channel, reaches[widest].mover, tuple(values.items())))
    return tuple(found)


def _present(rig: bpy.types.Object, path: str, index: int) -> float | None:
    """Returns the component's value now, or None if the path leads to no number."""
    try:
        return float(np.ravel(rig.path_resolve(path))[index])
    except (ValueError, TypeError, IndexError):
        return None


def _default(channel: str, index: int) -> float | None:
    """Returns a transform's value at rest. Other properties have none that can be trusted."""
    return float(RESTING[channel][index]) if channel in WIDTHS else None
