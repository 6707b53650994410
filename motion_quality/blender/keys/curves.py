"""Finds, makes and changes the curves of an action, so that every change can be taken back."""

from __future__ import annotations

from dataclasses import dataclass, field

import bpy
import numpy as np

from ...core.math.arrays import Floats, Mask
from ..animation import actions
from ..animation.actions import Track
from . import key_writer, own_keys, stepping
from . import keys as key_arrays
from .keys import NO_KEYS, Keys, frames
from .patches import Patch


@dataclass(frozen=True)
class Address:
    """Names an F-Curve, which need not exist yet."""

    track: Track
    path: str
    index: int

    def find(self) -> bpy.types.FCurve | None:
        curves = self.track.curve_collection
        return None if curves is None else curves.find(self.path, index=self.index)

    def make(self) -> bpy.types.FCurve:
        if curve := self.find():
            return curve
        curve = self.track.curve_collection.new(self.path, index=self.index)
        if target := actions.bone_channel(curve):
            groups = self.track.owner.groups
            curve.group = groups.get(target[0]) or groups.new(target[0])
        return curve

    def read(self) -> Keys:
        curve = self.find()
        return key_arrays.read(curve) if curve else NO_KEYS

    def write(self, keys: Keys, present: Keys | None = None) -> None:
        """Gives the curve exactly these keys. With none, it is removed."""
        if len(keys):
            key_arrays.write(self.make(), keys, present)
        elif curve := self.find():
            group = curve.group.name if curve.group else ""
            self.track.curve_collection.remove(curve)
            if (empty := self.track.owner.groups.get(group)) and not len(empty.channels):
                self.track.owner.groups.remove(empty)


@dataclass(frozen=True, eq=False)
class Change:
    address: Address
    patch: Patch
    held: float  # the channel's value while it has no curve
    was_edited: bool = False  # since the fix; Blender then worked out all automatic handles anew, and so must we
    tolerance: float | None = None  # with which it was keyed; None for one that has no strength, such as an unrolling
    whole: Patch | None = None  # as it was first made, while the patch is that at another strength


@dataclass
class _Edited:
    before: Keys
    after: Keys | None  # None while it is being written
    held: float
    changes: list[Floats] = field(default_factory=list)
    tolerance: float | None = None


class Edit:
    """The changes of one fix."""

    def __init__(self) -> None:
        self._curves: dict[Address, _Edited] = {}
        self.is_hand_keyed = False  # whether a curve that it changed has frames without a key there
        self.starts_curves = False

    def add(
        self,
        address: Address,
        times: Floats,
        change: Floats,
        tolerance: float,
        held: float,
        manner: own_keys.Manner | None = None,
    ) -> None:
        """Adds a change to a curve. With a `manner`, a hand-keyed one gets no keys but those that it names."""
        if manner and not manner.fit.starts_curves and not address.find():
            return
        if address not in self._curves:
            self._curves[address] = _Edited(before := address.read(), before, held)
        edited = self._curves[address]
        present, edited.after = edited.after, None
        assert present is not None
        self.starts_curves |= not len(present)
        if manner and not len(present):
            address.write(present := key_arrays.single(times[0], held))
        is_sparse = bool(tolerance and len(present)) and not key_writer.is_dense(frames(present), times)
        if is_sparse and manner and manner.fit.cuts:
            edited.after = stepping.corrected(
                address.make(), present, times, change, manner.added, manner.fit.is_stepped
            )
            made = np.stack([times, change], axis=1)
        elif is_sparse and manner:
            edited.after, made = own_keys.corrected(address.make(), present, times, change, tolerance, manner)
        else:
            edited.after = key_writer.corrected(address.make(), present, times, change, tolerance, held)
            made = np.stack([times, change], axis=1)
        if np.array_equal(edited.after, present):  # but for the signs of zeros, which no fix may change unrecorded
            address.write(present, edited.after)
            edited.after = present
        edited.changes.append(made)
        edited.tolerance = tolerance
        self.is_hand_keyed |= is_sparse
        address.track.action.update_tag()

    def put(self, address: Address, keys: Keys, is_loose: Mask, held: float) -> None:
        """Replaces a curve's keys on the same frames, or gives it its first. Loose ones get new automatic handles."""
        present = address.read()
        edited = self._curves.setdefault(address, _Edited(present, present, held))
        edited.after = None
        edited.after = key_arrays.settle(address.make(), keys, is_loose)
        change = np.nan_to_num(keys["co"][:, 1] - (present["co"][:, 1] if len(present) else held), posinf=0, neginf=0)
        edited.changes.append(np.stack([frames(keys), change], axis=1))
        address.track.action.update_tag()

    def replace(self, address: Address, keys: Keys, held: float) -> None:
        """Gives a curve exactly these keys, on whatever frames. `held` is the value of a channel that had no curve."""
        present = address.read()
        edited = self._curves.setdefault(address, _Edited(present, present, held))
        edited.after = None
        address.write(keys)
        edited.after = keys
        edited.changes.append(np.stack([frames(keys), np.zeros(len(keys))], axis=1))
        address.track.action.update_tag()

    def undo(self) -> None:
        self.is_hand_keyed = self.starts_curves = False
        while self._curves:
            address, edited = self._curves.popitem()
            address.write(edited.before, edited.after)
            address.track.action.update_tag()

    def changes(self) -> list[Change]:
        changes = []
        for address, edited in self._curves.items():
            assert edited.after is not None
            points = np.concatenate(edited.changes)
            patch = Patch.between(edited.before, edited.after, points[np.argsort(points[:, 0])])
            if len(patch.after):
                changes.append(Change(address, patch, edited.held, tolerance=edited.tolerance))
        return changes

    def reach(self) -> dict[Address, tuple[float, float]]:
        """Returns the range of frames on which each curve's values may have changed."""
        reach = {}
        for address, edited in self._curves.items():
            times = np.concatenate(edited.changes)[:, 0]
            at = frames(edited.before)
            first = max(at[at <= times.min()], default=times.min())
            last = min(at[at >= times.max()], default=times.max())
            # A curve holds the values of its first and last key for ever.
            assert edited.after is not None
            ends = (keys["co"][[0, -1], 1] if len(keys) else edited.held for keys in (edited.before, edited.after))
            is_first_moved, is_last_moved = np.not_equal(next(ends), next(ends))
            reach[address] = (-np.inf if is_first_moved else first, np.inf if is_last_moved else last)
        return reach
