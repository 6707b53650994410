"""Turns a change of a channel as it plays into changes of the right actions' curves, in their own time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.data.clip import Keying
from ...core.data.timing import SAME_KEY_FRAMES
from ...core.fixes.base import CannotFix
from ...core.math import quaternion, spans
from ...core.math.arrays import TINY, Floats, Mask, dot
from ...core.posing.pose import OwnKeys
from ..animation import actions, layers
from ..animation.layers import Layer
from . import breakdowns, fix_layer, journal, key_writer, own_keys
from .curves import Address, Edit

LEAST_GAIN = 0.2  # a layer that shows less would need keys five times as far off as the fault
CULPRIT_COSINE = 0.7  # a layer whose kinks are this like those of the correction holds the fault
ROUNDING_SHARE = 1e-3  # of the tolerance; a smaller change is rounding, and leaves a key alone
UNTOUCHED_TOLERANCES = 10.0  # a smaller change, of 1 cm, is no reason to key a channel that the animator left alone
GAP_STEPS = 1.5  # samples further apart than this in the action belong to different stretches


@dataclass(frozen=True, eq=False)
class Correction:
    path: str
    label: str  # such as "rotation of 'Head'"
    rows: slice  # of the clip's samples
    values: Floats  # (n, k) as they play now
    change: Floats  # (n, k) zero on the first and last row, unless the clip ends there
    tolerance: float
    own_keys: OwnKeys | None = None

    @property
    def is_needed(self) -> Mask:
        return np.abs(self.change).max(axis=1) > ROUNDING_SHARE * self.tolerance


def write(edit: Edit, stack: list[Layer], correction: Correction) -> None:
    """Changes the actions of the stack, and none of its fix layers."""
    if (is_needed := correction.is_needed).any():
        for layer, change in _shares(stack, correction, is_needed):
            _write_change(edit, layer, correction, change, is_baked=False)


def write_offsets(
    edit: Edit, owner: bpy.types.Object, layer: Layer, correction: Correction, ends: Floats, keying: Keying
) -> None:
    """Changes the fix layer on top of the stack, with keys of the kind that the clip has.

    `ends` are the clip's first and last frame, in the layer's own time.
    """
    if correction.is_needed.any():
        fix_layer.prepare(owner, layer.track, correction.path, ends, keying)
        _write_change(edit, layer, correction, _in_layer(layer, correction, is_blended=True), keying != "splined")


def _write_change(edit: Edit, layer: Layer, correction: Correction, change: Floats, is_baked: bool) -> None:
    plays = layer.plays_keys[correction.rows]
    is_whole = correction.path.endswith("quaternion") and np.abs(change[plays]).max(initial=0) > correction.tolerance
    added = _breakdowns(layer, correction, change)
    if added is None:
        return
    for index, column in enumerate(change.T):
        address = Address(layer.track, correction.path, index)
        curve, column = address.find(), np.where(np.abs(column) > ROUNDING_SHARE * correction.tolerance, column, 0)
        size = np.abs(column[plays]).max(initial=0)
        has_keys = is_baked or (curve is not None and len(curve.keyframe_points) >= plays.sum())
        if size <= (0 if has_keys else correction.tolerance) and not (is_whole and curve is None):
            continue
        insist_on_editable(address, curve, correction.label)
        times, loop = layers.own_times(curve, layer)
        held, tolerance = float(_unkeyed(layer, correction)[index]), 0 if is_baked else correction.tolerance
        for stretch in _stretches(times[correction.rows][plays], column[plays], loop):
            edit.add(address, *stretch, tolerance, held, _manner(correction, times, added))


def _breakdowns(layer: Layer, correction: Correction, change: Floats) -> Floats | None:
    """Returns the frames on which all of the channel's curves get a key, or None if the channel is left alone."""
    if not (fitting := correction.own_keys) or not (fitting.breakdowns or fitting.cuts or fitting.unsteps):
        return np.zeros(0)
    curves = [curve for curve in _curves(layer, correction) if curve]
    if fitting.cuts or fitting.unsteps:  # a hold that eases over ends where the change starts
        start = correction.rows.start + max(int(np.argmax(correction.is_needed)) - 1, 0)
        cuts = [row for row in fitting.cuts or [start] if layer.plays_keys[row]]
        return layers.own_times(next(iter(curves), None), layer)[0][cuts]
    if not curves and np.abs(change).max() < UNTOUCHED_TOLERANCES * correction.tolerance:
        return None
    plays = layer.plays_keys[correction.rows]
    times, rows = np.unique(layers.own_times(next(iter(curves), None), layer)[0][correction.rows][plays], True)
    at = np.unique(np.concatenate([np.zeros(0), *(actions.key_points(curve)[:, 0] for curve in curves)]))
    if len(times) < 3 or key_writer.is_dense(at, times):
        return np.zeros(0)
    change = np.where(np.abs(change) > ROUNDING_SHARE * correction.tolerance, change, 0)[plays][rows]
    slack = own_keys.SLACK_TOLERANCES * correction.tolerance
    return breakdowns.chosen(at, layer.track.key_frames(), times, change, fitting.breakdowns, slack)


def _manner(correction: Correction, times: Floats, added: Floats) -> own_keys.Manner | None:
    if not (fitting := correction.own_keys):
        return None
    is_planted = spans.to_mask([fitting.planted] if fitting.planted else [], correction.rows.stop)[correction.rows]
    is_stilled = own_keys.stilled_rows(correction.values, correction.change / fitting.strength) & is_planted
    return own_keys.Manner(fitting, times[fitting.movable], np.sort(times[correction.rows][is_stilled]), added)


def insist_on_editable(address: Address, curve: bpy.types.FCurve | None, label: str) -> None:
    if reason := journal.why_closed(address.track.action):
        raise CannotFix(reason)
    if curve is None:
        return
    if curve.lock or (curve.group and curve.group.lock):
        raise CannotFix(f"An F-Curve of the {label} is locked")
    if actions.is_muted(curve):
        raise CannotFix(f"An F-Curve of the {label} is muted")
    if len(curve.sampled_points):
        raise CannotFix(f"An F-Curve of the {label} holds samples; convert them with Samples to Keys")


def _shares(stack: list[Layer], correction: Correction, is_needed: Mask) -> list[tuple[Layer, Floats]]:
    """Splits a correction among the layers.

    The layer that holds the fault gets all of it. If none stands out, the replacing layers share it.
    """
    rows = correction.rows
    playing = [layer for layer in stack if layer.influence[rows][is_needed].any()]
    is_under_offsets = any(layer.track.is_fix_layer and any(_curves(layer, correction)) for layer in playing)
    playing = [layer for layer in playing if not layer.track.is_fix_layer]
    keyed = [layer for layer in playing if any(_curves(layer, correction))]
    gains = _gains(keyed or playing, rows)
    gains = {layer: gain for layer, gain in gains.items() if gain[is_needed].any()}
    changes = {layer: _in_layer(layer, correction, is_under_offsets or len(gains) > 1) for layer in gains}
    if len(gains) > 1:
        likeness = {layer: _likeness(_values(layer, correction), changes[layer]) for layer in gains}
        culprit = max(likeness, key=likeness.__getitem__)
        if likeness[culprit] > CULPRIT_COSINE and gains[culprit][is_needed].min() >= LEAST_GAIN:
            gains = {culprit: gains[culprit]}
    gains = {layer: gain for layer, gain in gains.items() if layer.mode == "REPLACE"} or gains
    total = np.maximum(np.sum(list(gains.values()), axis=0), LEAST_GAIN)
    return [(layer, changes[layer] * np.where(gain > 0, 1 / total, 0)[:, None]) for layer, gain in gains.items()]


def _gains(stack: list[Layer], rows: slice) -> dict[Layer, Floats]:
    """Returns, by layer, the share of a change in it that reaches the pose on each sample."""
    gains, showing = {}, np.ones(rows.stop - rows.start)
    for layer in stack[::-1]:
        gains[layer] = layer.influence[rows] * showing
        if layer.mode == "REPLACE":
            showing = showing * (1 - layer.influence[rows])
    return gains


def _curves(layer: Layer, correction: Correction) -> list[bpy.types.FCurve | None]:
    return [Address(layer.track, correction.path, index).find() for index in range(correction.values.shape[1])]


def _unkeyed(layer: Layer, correction: Correction) -> Floats:
    """Returns the neutral values for a new curve in this layer."""
    if layer.mode == "REPLACE":
        return correction.values[0]
    if layer.mode == "COMBINE" and correction.path.endswith("quaternion"):
        return quaternion.IDENTITY
    return np.full(correction.values.shape[1], float(layer.mode == "MULTIPLY"))


def _values(layer: Layer, correction: Correction) -> Floats:
    times = layer.times[correction.rows]
    columns = zip(_curves(layer, correction), _unkeyed(layer, correction), strict=True)
    return np.array([[curve.evaluate(time) if curve else held for time in times] for curve, held in columns]).T


def _in_layer(layer: Layer, correction: Correction, is_blended: bool) -> Floats:
    if is_blended and correction.path.endswith("quaternion") and layer.mode in ("REPLACE", "COMBINE"):
        # Combine multiplies rotations: a lower layer's stands on the left, an upper one's on the right.
        keyed, shown = _values(layer, correction), correction.values
        back = quaternion.inverse(shown) / np.maximum(dot(shown, shown), TINY)[:, None]
        if layer.mode == "COMBINE":
            return quaternion.multiply(keyed, quaternion.multiply(back, correction.change))
        return quaternion.multiply(quaternion.multiply(correction.change, back), keyed)
    return -correction.change if layer.mode == "SUBTRACT" else correction.change


def _likeness(values: Floats, change: Floats) -> float:
    kinks, undone = (np.diff(series, 2, axis=0).ravel() for series in (values, -change))
    return float(kinks @ undone / max(np.linalg.norm(kinks) * np.linalg.norm(undone), TINY))


def _stretches(times: Floats, change: Floats, loop: tuple[float, float] | None) -> Iterator[tuple[Floats, Floats]]:
    """Yields the change as runs of rising action frames.

    A frame that plays several times gets the mean, and a loop's two ends move together, unless the change is
    that of exactly one lap, as in closing its seam.
    """
    step = float(np.median(np.abs(np.diff(times)))) if len(times) > 1 else 1.0
    is_one_lap = loop and len(times) > 2 and np.abs(times[[0, -2]] - loop).max() < SAME_KEY_FRAMES and not change[-1]
    if loop and (np.abs(np.diff(times[:-1] if is_one_lap else times)) > (loop[1] - loop[0]) / 2).any():
        at_seam = np.abs(times[:, None] - loop).min(axis=1) < SAME_KEY_FRAMES
        times, change = np.append(times, sum(loop) - times[at_seam]), np.append(change, change[at_seam])
    order = np.argsort(times)
    times, change = times[order], change[order]
    groups = np.cumsum(np.diff(times, prepend=-np.inf) > SAME_KEY_FRAMES) - 1
    times = np.bincount(groups, times) / np.bincount(groups)
    change = np.bincount(groups, change) / np.maximum(np.bincount(groups, change != 0), 1)
    cuts = np.flatnonzero(np.diff(times) > GAP_STEPS * max(step, SAME_KEY_FRAMES)) + 1
    for at, part in zip(np.split(times, cuts), np.split(change, cuts), strict=True):
        moving = np.flatnonzero(part) if part.any() else np.array([0, len(part) - 1])
        kept = slice(max(moving[0] - 1, 0), moving[-1] + 2)
        yield at[kept], part[kept]
