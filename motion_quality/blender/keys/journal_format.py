"""The saved form of an action's fixes. docs/formats.md describes the text."""

from __future__ import annotations

import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ...core.data.errors import InputError
from ...core.data.report import Repair
from ...formats.decoding import decoded
from ..animation.actions import Track
from ..storage import stored
from .curves import Address, Change
from .keys import KEY
from .patches import Patch
from .replay import Step

FORMAT = 2


@dataclass(frozen=True)
class SavedPatch:
    before: str
    after: str
    change: str
    landmarks: str = stored.packed(b"")

    @classmethod
    def of(cls, patch: Patch) -> SavedPatch:
        arrays = patch.before, patch.after, patch.change.astype("<f8"), patch.landmarks
        return cls(*(stored.packed(array.tobytes()) for array in arrays))

    def unpacked(self) -> Patch:
        before, after, landmarks = (
            np.frombuffer(stored.unpacked(text), KEY) for text in (self.before, self.after, self.landmarks)
        )
        return Patch(before, after, np.frombuffer(stored.unpacked(self.change), "<2f8"), landmarks)


@dataclass(frozen=True)
class SavedChange:
    path: str
    index: int
    patch: SavedPatch
    held: float
    edited: bool = False
    tolerance: float | None = None
    whole: SavedPatch | None = None

    @classmethod
    def of(cls, change: Change) -> SavedChange:
        path, index, patch = change.address.path, change.address.index, SavedPatch.of(change.patch)
        whole = SavedPatch.of(change.whole) if change.whole else None
        return cls(path, index, patch, change.held, change.was_edited, change.tolerance, whole)

    def unpacked(self, track: Track) -> Change:
        address, whole = Address(track, self.path, self.index), self.whole.unpacked() if self.whole else None
        return Change(address, self.patch.unpacked(), self.held, self.edited, self.tolerance, whole)


@dataclass(frozen=True, eq=False)
class Entry:
    """One fix, or its part in one slot of one action."""

    id: int  # the same in each action that the fix changed
    slot: int
    repair: Repair
    run: int  # the id of the first fix that the same click made
    made_at: float = 1.0  # the strength that it was made with
    share: float = 1.0  # that plays of the fix as it was made, which its `repair` describes
    changes: tuple[SavedChange, ...] = ()
    witnesses: tuple[SavedChange, ...] = ()
    bones: dict[str, list[float]] = field(default_factory=dict)
    frames: tuple[float, float, float] | None = None  # in the action: its first, its last, and its largest change

    @property
    def curves(self) -> list[tuple[str, int]]:
        """The path and the index of each curve that it changed."""
        return [(change.path, change.index) for change in self.changes]

    @property
    def strength(self) -> float | None:
        """None for a fix that is all or nothing."""
        return self.share * self.made_at if any(change.tolerance is not None for change in self.changes) else None

    def step(self, track: Track) -> Step:
        try:
            changes = [change.unpacked(track) for change in self.changes]
            witnesses = [witness.unpacked(track) for witness in self.witnesses]
            return Step(self.id, changes, witnesses, self.bones, self.share)
        except (ValueError, TypeError, zlib.error) as error:
            raise InputError(f"The saved fixes of '{track.action.name}' are damaged") from error

    def holding(self, step: Step) -> Entry:
        """Returns the entry with the keys of this step."""
        points = np.concatenate([np.zeros((0, 2)), *((change.whole or change.patch).change for change in step.changes)])
        frames, amounts = points[points[:, 1] != 0].T
        return replace(
            self,
            changes=tuple(map(SavedChange.of, step.changes)),
            witnesses=tuple(map(SavedChange.of, step.witnesses)),
            bones=dict(step.rests),
            frames=(frames.min(), frames.max(), frames[np.abs(amounts).argmax()]) if len(frames) else None,
        )


@dataclass(frozen=True)
class Journal:
    fixes: tuple[Entry, ...] = ()  # the oldest first
    before: bool = False  # whether the action shows its keys without them
    format: int = FORMAT  # that it was saved in


def read(action: bpy.types.Action) -> Journal:
    """Raises InputError for a text that is damaged or newer."""
    return _parsed(stored.of(action).journal, action.name)


def write(action: bpy.types.Action, journal: Journal) -> None:
    stored.of(action).journal = stored.serialized(asdict(journal), FORMAT) if journal.fixes else b""


@lru_cache(maxsize=8)  # the panel asks on every redraw
def _parsed(text: bytes, action: str) -> Journal:
    if not text:
        return Journal()
    data = stored.parsed(text, FORMAT, f"fixes of '{action}'")
    try:
        if data["format"] == 1:
            data["fixes"] = list(map(_from_format_1, data["fixes"]))
        return decoded(Journal, data)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"The saved fixes of '{action}' are damaged") from error


def _from_format_1(entry: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept a curve's patch among the curve's other keys, and at first had no runs."""
    changes = [curve | {"patch": curve} for curve in entry["curves"]]
    witnesses = [curve | {"patch": curve} for curve in entry.get("witnesses", ())]
    return {"run": entry["id"]} | entry | {"changes": changes, "witnesses": witnesses}
