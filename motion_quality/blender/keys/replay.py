"""Plays recorded fixes forwards and backwards on copies of the keys, which are written only if all went well."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.data.errors import InputError
from ..animation import actions
from ..animation.actions import Track
from . import bone_names, recognition, remaking
from .bone_names import Rests
from .curves import Address, Change
from .keys import Keys
from .patches import Patch
from .recognition import LostError, Match

MOVING = 1e-3  # a millimeter, or a tenth of a degree; far more than the rounding of a key

Curves = list[tuple[Patch, Keys]]


class CannotFollowError(InputError):
    """The keys were edited so that a fix can no longer be applied or taken back with certainty."""

    def __init__(self, message: str, is_on_layer: bool) -> None:
        super().__init__(message)
        self.is_on_layer = is_on_layer


@dataclass(frozen=True, eq=False)
class Step:
    """One fix's part in one track."""

    number: int
    changes: list[Change]
    witnesses: list[Change]  # curves that it did not change, which show how the action was retimed
    rests: Rests
    share: float = 1.0  # of the fix as it was first made

    def reversed(self) -> Step:
        return replace(self, changes=[replace(change, patch=change.patch.reversed()) for change in self.changes])


class Replay:
    def __init__(self, rig: bpy.types.Object) -> None:
        self._rig = rig
        self._keys: dict[Address, Keys] = {}
        self._held: dict[Address, float] = {}  # of the curves that changed
        self._edited: set[Address] = set()

    def keys(self, address: Address) -> Keys:
        if address not in self._keys:
            self._keys[address] = address.read()
        return self._keys[address]

    @property
    def changed(self) -> dict[Address, Keys]:
        return {address: self._keys[address] for address in self._held}

    def follow(self, step: Step, guides: Curves) -> Step:
        """Plays a step wherever its keys are now, and returns it as it was played. Raises CannotFollowError.

        The guides stand in for witnesses where the step has none.
        """
        try:
            return self._followed(step, bone_names.renamed(self._rig, step.rests), guides)
        except CannotFollowError:
            return self._followed(step, self._recognized(step), guides)

    def _followed(self, step: Step, names: dict[str, str], guides: Curves) -> Step:
        changes, witnesses = ([_renamed(change, names) for change in group] for group in (step.changes, step.witnesses))
        curves, shown = (
            [(change.patch, self.keys(change.address)) for change in group] for group in (changes, witnesses)
        )
        try:
            for at, (patch, keys) in enumerate(curves):
                if not len(keys) and (
                    len(patch.before) or len(patch.landmarks) or not self._exists(changes[at].address)
                ):
                    raise LostError(at, "are gone, or their bone has a name that could not be followed")
            matches = recognition.find(curves, shown or guides)
        except LostError as error:
            bone, channel = actions.bone_of_path(path := changes[error.curve].address.path) or (None, path)
            label = f"{channel.partition('_')[0]} keys of " + (f"'{bone}'" if bone else "the object")
            is_on_layer = changes[error.curve].address.track.is_fix_layer
            raise CannotFollowError(f"The {label} {error} since fix {step.number}", is_on_layer) from error
        return self._played(replace(step, changes=changes, witnesses=witnesses), matches)

    def _exists(self, address: Address) -> bool:
        """Whether the rig has the bone that a curve would be made for."""
        assert self._rig.pose
        return not (target := actions.bone_of_path(address.path)) or target[0] in self._rig.pose.bones

    def _recognized(self, step: Step) -> dict[str, str]:
        """Maps old bone names to new ones, where a bone's keys turn up under exactly one other name."""
        found: dict[str, set[str]] = {}
        for change in step.changes:
            address, channel = change.address, actions.bone_of_path(change.address.path)
            if channel and not recognition.is_in(change.patch, self.keys(address)):
                for curve in (curve for curve in address.track.curves if curve.array_index == address.index):
                    other, target = replace(address, path=curve.data_path), actions.bone_channel(curve)
                    if target and target[1] == channel[1] and recognition.is_in(change.patch, self.keys(other)):
                        found.setdefault(channel[0], set()).add(target[0])
        return {name: others.pop() for name, others in found.items() if len(others) == 1}

    def remake(self, step: Step) -> Step:
        """Makes a step at its share, after it was taken back; other fixes may have changed its keys meanwhile."""
        changes = []
        for change in step.changes:
            self._keys[change.address], remade = remaking.remade(change, self.keys(change.address), step.share)
            self._held[change.address] = change.held
            changes.append(remade)
        return self._recorded(step, changes)

    def _played(self, step: Step, matches: Sequence[Match]) -> Step:
        changes = []
        for change, match in zip(step.changes, matches, strict=True):
            address, keys = change.address, self.keys(change.address)
            self._keys[address], self._held[address] = match.patch.applied(keys, match.offset), change.held
            # Without landmarks, an edit of the keys beside the patch would not show.
            has_unknown_keys = not len(match.patch.landmarks) and len(keys) > len(match.patch.before)
            if change.was_edited or not match.is_untouched or has_unknown_keys:
                self._edited.add(address)
            patch = Patch.between(keys, self._keys[address], match.patch.change)
            changes.append(replace(change, patch=patch, whole=change.whole and change.whole.retimed(match.retiming)))
        return self._recorded(step, changes)

    def _recorded(self, step: Step, played: list[Change]) -> Step:
        """The step with these changes, and with its witnesses and bones as they are now."""
        changes = [
            replace(change, was_edited=change.address in self._edited)
            for change in played
            if change.whole or not change.patch.is_empty
        ]
        witnesses = [witness(old.address, self.keys(old.address), changes) for old in step.witnesses if changes]
        rests = bone_names.rests(self._rig, (change.address.path for change in (*changes, *witnesses)))
        return replace(
            step, changes=changes, witnesses=[found for found in witnesses if len(found.patch.landmarks)], rests=rests
        )

    def write(self) -> None:
        for address, keys in self.changed.items():
            address.write(keys)
            if not len(keys):
                _put_back(address, self._held[address])
            elif address in self._edited:
                address.make().update()
            address.track.action.update_tag()


def witness(address: Address, keys: Keys, changes: Sequence[Change]) -> Change:
    """An unchanged curve, with its keys around the frames of the changes."""
    longest = max((change.patch.change for change in changes), key=len)
    return Change(address, Patch.between(keys, keys, longest[[0, -1]] * [1, 0]), 0.0)


def moving_curve(track: Track, excluded: set[Address], frames: tuple[float, float]) -> Address | None:
    """Finds a witness: a curve that moves around these frames, and is not symmetric in time."""
    probes = np.array([frames[0] - 2, frames[0], frames[1] + 1, frames[1] + 2])
    for curve in (curve for curve in track.curves if len(curve.keyframe_points) > 2):
        if (address := Address(track, curve.data_path, curve.array_index)) not in excluded:
            values, mirrored = (
                np.array(list(map(curve.evaluate, times))) for times in (probes, sum(curve.range()[:]) - probes)
            )
            if (
                np.isfinite([values, mirrored]).all()
                and min(np.diff(np.sort(values)).min(), np.ptp(values - mirrored)) > MOVING
            ):
                return address
    return None


def _renamed(change: Change, names: dict[str, str]) -> Change:
    return replace(change, address=replace(change.address, path=bone_names.path_with(change.address.path, names)))


def _put_back(address: Address, value: float) -> None:
    """Resets a channel whose curve was removed. Blender would leave it at that curve's last value."""
    for rig in actions.users(address.track):
        with suppress(ValueError):  # this user has no such bone
            actions.set_value(rig, address.path, value, address.index)
