"""Makes a recorded fix again on other keys, or at another strength."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np

from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import Floats
from ..animation import actions
from . import key_writer
from . import keys as key_arrays
from .curves import Address, Change
from .keys import GENERATED, Keys, frames, in_order, places
from .patches import Patch, is_among


def remade(change: Change, keys: Keys, share: float) -> tuple[Keys, Change]:
    """The keys with this share of the change as it was first made, and the change that leads to them."""
    if change.tolerance is None:  # it is all or nothing
        result = change.patch.applied(keys)
        return result, replace(change, patch=Patch.between(keys, result, change.patch.change))
    whole = change.whole or change.patch
    result = full = whole.applied(keys) if _fits(whole, keys) else _keyed_anew(change, keys, whole.change)
    part = whole.change * [1, share]
    if share == 0:
        result = keys
    elif share != 1:
        added = full[places(frames(full), frames(keys)) < 0]
        if (added["type"] == GENERATED).any():
            result = _keyed_anew(change, keys, part)
        else:  # the animator's kind of fix keeps its few keys at any strength
            result = key_arrays.mixed(_with_keys(change, keys, frames(added)), full, share)
    whole = Patch.between(keys, full, whole.change)
    return result, replace(change, patch=Patch.between(keys, result, part), whole=None if share == 1 else whole)


def _fits(patch: Patch, keys: Keys) -> bool:
    """Whether the recorded keys can be reused. Added keys fit only between the same neighbors."""
    at, times = frames(keys), patch.change[:, 0]
    if not len(keys):
        return not len(patch.before) and not len(patch.landmarks)
    adds_keys = len(patch.after) != len(patch.before)
    if not adds_keys and key_writer.is_dense(at, times):
        return True
    first, last = np.searchsorted(at, [times[0] + SAME_KEY_FRAMES, times[-1] - SAME_KEY_FRAMES])
    near, known = keys[max(first - 1, 0) : last + 1], in_order(patch.before, patch.landmarks)
    is_known = is_among(near, known) if adds_keys else places(frames(near), frames(known)) >= 0
    return bool(is_known.all() and (places(frames(patch.before), at) >= 0).all())


def _keyed_anew(change: Change, keys: Keys, points: Floats) -> Keys:
    """Returns the keys with these (n, 2) frames and amounts added, fitted on a scratch curve."""
    assert change.tolerance is not None
    times, groups = np.unique(points[:, 0], return_inverse=True)
    amounts = np.bincount(groups, points[:, 1]).astype(float)
    cuts = np.flatnonzero(np.diff(times) > key_writer.DENSE_STEPS * key_writer.step_of(times)) + 1
    with _scratch_curve(change, keys) as curve:
        for stretch in zip(np.split(times, cuts), np.split(amounts, cuts), strict=True):
            keys = key_writer.corrected(curve, keys, *stretch, change.tolerance, change.held)
    return keys


def _with_keys(change: Change, keys: Keys, added: Floats) -> Keys:
    """Returns the keys with more on these frames, which leave the curve's shape as it is."""
    if not len(added):
        return keys
    keys = keys if len(keys) else key_arrays.single(added[0], change.held)
    with _scratch_curve(change, keys) as curve:
        for frame in added:
            key_arrays.write(curve, keys := key_arrays.with_key(curve, keys, frame))
    return keys


@contextmanager
def _scratch_curve(change: Change, keys: Keys) -> Iterator[bpy.types.FCurve]:
    scratch = Address(actions.new_track("Motion Quality Scratch", "Scratch"), "location", 0)
    try:
        curve = scratch.make()
        key_arrays.write(curve, keys)
        if played := change.address.find():
            curve.extrapolation = played.extrapolation
        yield curve
    finally:
        bpy.data.actions.remove(scratch.track.action)
