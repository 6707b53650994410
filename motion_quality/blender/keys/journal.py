"""The fixes of an action, saved with it. docs/formats.md describes the text."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ...core.data.errors import InputError
from ...core.data.report import Repair
from ..animation import actions
from ..animation.actions import Track
from ..storage import stored
from . import keys as key_arrays
from .curves import Address, Change
from .patches import Patch

FORMAT = 1
RENAMED_SHARE = 0.9  # a curve of another bone that holds this much of a fix's keys is that of a renamed bone


@dataclass(frozen=True)
class Entry:
    """One fix, or its part in one action."""

    id: int  # the same in each action that the fix changed
    repair: Repair
    track: Track
    curves: tuple[tuple[str, int], ...]  # the path and index of each that it changed


def entries(track: Track) -> list[Entry]:
    """The oldest first."""
    listed = _listing(stored.of(track.action).journal)[1]
    return [Entry(number, repair, track, curves) for number, repair, slot, curves in listed if track.is_slot(slot)]


def shows_before(action: bpy.types.Action) -> bool:
    return _listing(stored.of(action).journal)[0]


@lru_cache(maxsize=8)
def _listing(text: bytes) -> tuple[bool, list[tuple[int, Repair, int, Any]]]:
    """Drawing asks for this, and must not parse megabytes or fail."""
    try:
        data = stored.parsed(text, FORMAT, "fixes")
        return bool(data.get("before")), [
            (e["id"], Repair(**e["repair"]), e["slot"], tuple((c["path"], c["index"]) for c in e["curves"]))
            for e in data.get("fixes", ())
        ]
    except (InputError, KeyError, TypeError):
        return False, []


def _load(action: bpy.types.Action) -> dict[str, Any]:
    return {"before": False, "fixes": []} | stored.parsed(
        stored.of(action).journal, FORMAT, f"fixes of '{action.name}'"
    )


def _save(action: bpy.types.Action, data: dict[str, Any]) -> None:
    stored.of(action).journal = stored.serialized(data, FORMAT) if data["fixes"] else b""


def why_closed(action: bpy.types.Action) -> str | None:
    """Why no fix can be added to the action."""
    if action.library or action.override_library:
        return f"The action '{action.name}' is linked from another file; make it local, or fix it there"
    try:
        return (
            f"'{action.name}' shows its keys from before the fixes; switch to After"
            if _load(action)["before"]
            else None
        )
    except InputError as error:
        return str(error)


def record(fixes: Sequence[tuple[Repair, list[Change]]]) -> None:
    known = (number for action in bpy.data.actions for number, *_ in _listing(stored.of(action).journal)[1])
    journals: dict[bpy.types.Action, dict[str, Any]] = {}
    for number, (repair, changes) in enumerate(fixes, max(known, default=0) + 1):
        for track in dict.fromkeys(change.address.track for change in changes):
            if track.action not in journals:
                journals[track.action] = _load(track.action)
            curves = [_encoded(change) for change in changes if change.address.track == track]
            entry = {"id": number, "slot": track.slot_handle, "repair": asdict(repair), "curves": curves}
            journals[track.action]["fixes"].append(entry)
    for action, data in journals.items():
        _save(action, data)


def show(action: bpy.types.Action, is_before: bool) -> None:
    data = _load(action)
    if data["before"] != is_before:
        with _Replay(action) as replay:
            for entry in data["fixes"][:: -1 if is_before else 1]:
                replay.play(entry, is_backwards=is_before)
        _save(action, data | {"before": is_before})


def revert(track: Track, chosen: int | None) -> None:
    """Takes back one fix by its id, or all of the track's, and keeps what was edited since."""
    data = _load(track.action)
    is_gone = [track.is_slot(entry["slot"]) and chosen in (None, entry["id"]) for entry in data["fixes"]]
    if True in is_gone and not data["before"]:
        later = list(zip(data["fixes"], is_gone, strict=True))[is_gone.index(True) :]
        with _Replay(track.action) as replay:
            for entry, _ in later[::-1]:
                replay.play(entry, is_backwards=True)
            for entry in (entry for entry, gone in later if not gone):
                replay.play(entry, is_backwards=False)
    _save(track.action, data | {"fixes": [e for e, gone in zip(data["fixes"], is_gone, strict=True) if not gone]})


class _Replay:
    """Works on copies of the keys, and writes them only if all went well."""

    def __init__(self, action: bpy.types.Action) -> None:
        if action.library:
            raise InputError(f"The action '{action.name}' is linked from another file")
        self._action = action
        self._keys: dict[Address, key_arrays.Keys] = {}
        self._edited: dict[Address, list[float]] = {}
        self._held: dict[Address, float] = {}

    def __enter__(self) -> _Replay:
        return self

    def play(self, entry: dict[str, Any], is_backwards: bool) -> None:
        """Also brings the entry up to date with the keys that it meets."""
        track, kept = actions.track_by_handle(self._action, entry["slot"]), []
        for change in (_decoded(track, each) for each in entry["curves"]) if track else ():
            patch = change.patch.reversed() if is_backwards else change.patch
            if (address := self._located(change.address, patch)) is None:
                continue
            keys = self._keys[address] if address in self._keys else address.read()
            patch = patch.following(keys)
            self._keys[address], is_edited = patch.applied(keys)
            self._edited.setdefault(address, []).extend(key_arrays.frames(self._keys[address])[is_edited])
            self._held[address] = change.held
            patch = Patch.between(keys, self._keys[address], patch.change)
            kept.append(_encoded(replace(change, address=address, patch=patch.reversed() if is_backwards else patch)))
        entry["curves"] = kept

    def _located(self, address: Address, patch: Patch) -> Address | None:
        if address in self._keys or address.find() or not len(patch.before):
            return address
        channel = address.path.rpartition(".")[2]
        alike = (c for c in address.track.curves if c.array_index == address.index and c.data_path.endswith(channel))
        renamed = next((c for c in alike if patch.recognized(key_arrays.read(c)) >= RENAMED_SHARE), None)
        return replace(address, path=renamed.data_path) if renamed else None

    def __exit__(self, failure: object, *_: object) -> None:
        for address, keys in () if failure else self._keys.items():
            address.write(keys)
            if self._edited[address] and len(keys):
                is_edited = key_arrays.places(key_arrays.frames(keys), np.sort(self._edited[address])) >= 0
                key_arrays.settle(address.make(), keys, is_edited, keys)
            elif not len(keys):
                _put_back(address, self._held[address])
        self._action.update_tag()


def _put_back(address: Address, value: float) -> None:
    """A channel keeps the last value that its curve gave it."""
    for rig in actions.users(address.track):
        try:
            rig.path_resolve(address.path)[address.index] = value
        except ValueError:  # this user has no such bone
            continue


def _encoded(change: Change) -> dict[str, Any]:
    arrays = {"before": change.patch.before, "after": change.patch.after, "change": change.patch.change.astype("<f8")}
    packed = {name: base64.b64encode(zlib.compress(each.tobytes())).decode() for name, each in arrays.items()}
    return {"path": change.address.path, "index": change.address.index, "held": change.held, **packed}


def _decoded(track: Track, data: dict[str, Any]) -> Change:
    def unpacked(name: str, kind: Any) -> Any:
        return np.frombuffer(zlib.decompress(base64.b64decode(data[name])), kind)

    try:
        patch = Patch(unpacked("before", key_arrays.KEY), unpacked("after", key_arrays.KEY), unpacked("change", "<2f8"))
        return Change(Address(track, data["path"], data["index"]), patch, data["held"])
    except (KeyError, ValueError, zlib.error) as error:
        raise InputError(f"The saved fixes of '{track.action.name}' are damaged") from error
