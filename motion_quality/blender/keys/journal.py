"""The fixes of an action, saved with it. docs/formats.md describes the text."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ...core.data.errors import InputError
from ...core.data.report import Repair
from ..animation import actions
from ..animation.actions import Track
from ..storage import stored
from . import bone_names, original, replay
from .curves import Address, Change
from .keys import KEY, NO_KEYS, Keys
from .patches import Patch
from .replay import CannotFollowError, Replay, Step

FORMAT = 1
GUIDES = 3  # curves that stand in for the witnesses of an entry from 0.2.0


@dataclass(frozen=True)
class Entry:
    """One fix, or its part in one action."""

    id: int  # the same in each action that the fix changed
    repair: Repair
    track: Track
    curves: tuple[tuple[str, int], ...]  # the path and index of each that it changed
    run: int  # the same for the fixes that one click made; 0 for those of 0.2.0
    strength: float | None  # None if it cannot be changed
    share: float  # of the fix as it was first made, which its `repair` describes
    frames: tuple[float, float, float] | None  # of the action: its first, its last, and that of its largest change


def entries(track: Track) -> list[Entry]:
    """The track's fixes, the oldest first."""
    listed = _listing(stored.of(track.action).journal)[1]
    slots = {slot: track.is_slot(slot) for slot in {slot for slot, _ in listed}}
    return [Entry(track=track, **fields) for slot, fields in listed if slots[slot]]


def shows_before(action: bpy.types.Action) -> bool:
    return _listing(stored.of(action).journal)[0]


@lru_cache(maxsize=8)
def _listing(text: bytes) -> tuple[bool, list[tuple[int, dict[str, Any]]]]:
    """Whether Before shows, and each fix's slot and fields. Drawing asks for this, so it is cached and never fails."""

    def fields(entry: dict[str, Any]) -> dict[str, Any]:
        has_strength, share = any("tolerance" in each for each in entry["curves"]), entry.get("share", 1.0)
        return {
            "id": entry["id"],
            "repair": Repair(**entry["repair"]),
            "curves": tuple((each["path"], each["index"]) for each in entry["curves"]),
            "run": entry.get("run", 0),
            "strength": share * entry.get("made_at", 1.0) if has_strength else None,
            "share": share,
            "frames": tuple(entry["frames"]) if entry.get("frames") else None,
        }

    try:
        data = stored.parsed(text, FORMAT, "fixes")
        return bool(data.get("before")), [(entry["slot"], fields(entry)) for entry in data.get("fixes", ())]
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
        return f"The action '{action.name}' is linked from another file; write the fixes to a layer, or make it local"
    try:
        return (
            f"'{action.name}' shows its keys from before the fixes; switch to After"
            if _load(action)["before"]
            else None
        )
    except InputError as error:
        return str(error)


def record(rig: bpy.types.Object, fixes: Sequence[tuple[Repair, list[Change]]], strength: float = 1.0) -> None:
    """Adds fixes that one run just made on this rig, at this strength, to the journals of their actions.

    Steps that come with the same Repair object get one number, so they are listed and reverted as one fix.
    """
    known = (fields["id"] for action in bpy.data.actions for _, fields in _listing(stored.of(action).journal)[1])
    changed = {change.address for _, changes in fixes for change in changes}
    tracks = list(dict.fromkeys(change.address.track for _, changes in fixes for change in changes))
    journals = {track.action: _load(track.action) for track in tracks}
    unsaved = [e for e in tracks if not e.is_fix_layer and (not entries(e) or not original.is_kept(e))]
    number, last = max(known, default=0), None
    common = {"run": number + 1, "made_at": min(strength, 1.0)}
    for repair, changes in fixes:
        if repair is not last:
            number, last = number + 1, repair
        for track in tracks:
            if own := [change for change in changes if change.address.track == track]:
                ends = [frame for change in own for frame in change.patch.change[[0, -1], 0]]
                shown = replay.moving_curve(track, changed, (min(ends), max(ends)))
                witnesses = [replay.witness(shown, shown.read(), own)] if shown else []
                step = Step(number, own, witnesses, bone_names.rests(rig, (e.address.path for e in own + witnesses)))
                entry = {"id": number, "slot": track.slot_handle, "repair": asdict(repair)}
                journals[track.action]["fixes"].append(entry | common | _encoded(step))
    for track in unsaved:
        with suppress(CannotFollowError):  # a journal of 0.2.0, whose keys were edited beyond following
            original.keep(track, rig, _without_fixes(rig, track, journals[track.action]))
    for action, data in journals.items():
        _save(action, data)


def show(rig: bpy.types.Object, tracks: Sequence[Track], is_before: bool) -> None:
    """Switches all fixes of the tracks' actions off or on. Raises InputError, and then has changed nothing."""
    session = _Session(rig, tracks)
    for action, data in session.journals.items():
        if data["before"] != is_before:
            session.follow(action, data["fixes"], is_backwards=is_before)
            data["before"] = is_before
    session.write()


def revert(rig: bpy.types.Object, tracks: Sequence[Track], chosen: Collection[int] | None) -> None:
    """Takes back some fixes by their ids, or all of the tracks', and keeps what was edited since.

    Raises InputError, and then has changed nothing.
    """
    _rework(rig, tracks, chosen, strength=None)
    for track in (track for track in tracks if not entries(track)):
        original.forget(track)


def set_strength(rig: bpy.types.Object, tracks: Sequence[Track], chosen: Collection[int], strength: float) -> None:
    """Makes some fixes again at another strength. Raises InputError, and then has changed nothing."""
    _rework(rig, tracks, chosen, strength)


def _rework(
    rig: bpy.types.Object, tracks: Sequence[Track], ids: Collection[int] | None, strength: float | None
) -> None:
    """Gives fixes a strength, or with None removes them. Later ones were made on top of them, and are made again."""
    session = _Session(rig, tracks)
    for track in tracks:
        action, data = track.action, session.journals[track.action]
        own = [entry for entry in data["fixes"] if track.is_slot(entry["slot"])]
        is_chosen = [ids is None or entry["id"] in ids for entry in own]
        if not any(is_chosen):
            continue
        first = is_chosen.index(True)
        chosen = [entry for entry, is_own in zip(own, is_chosen, strict=True) if is_own]
        gone = {id(entry) for entry in chosen if strength is None}
        kept = [entry for entry in own[first:] if id(entry) not in gone]
        for entry in chosen if strength is not None else ():
            entry["share"] = strength / entry.get("made_at", 1.0)
        if data["before"] and kept:
            session.follow(action, own, is_backwards=False)
            session.take_back(action, own[first:])
            session.remake(action, kept)
            session.take_back(action, own[:first] + kept)
        elif not data["before"] and not session.redo_curves_of(chosen, action, own[first:], gone):
            session.follow(action, own[first:], is_backwards=True)
            session.remake(action, kept)
        data["fixes"] = [entry for entry in data["fixes"] if id(entry) not in gone]
    session.write()


def restore_original(rig: bpy.types.Object, track: Track) -> bpy.types.Action:
    """A new action with the track's keys from before its first fix. Raises InputError."""
    if not original.is_kept(track):  # 0.2.0 saved only the keys that its fixes replaced
        try:
            original.keep(track, rig, _without_fixes(rig, track, _load(track.action)))
        except CannotFollowError as error:
            raise InputError(f"{error}. That fix is from version 0.2.0, which kept no whole original") from error
    return original.restore(track, rig)


def _without_fixes(rig: bpy.types.Object, track: Track, data: dict[str, Any]) -> dict[Address, Keys]:
    """The keys that the changed curves would have if every fix were reverted."""
    session = _Session(rig, [])
    if not data["before"]:
        own = [dict(entry) for entry in data["fixes"] if track.is_slot(entry["slot"])]
        session.follow(track.action, own, is_backwards=True)
    return session.replay.changed


class _Session:
    """Works on copies of the journals and the keys. Each entry that is played is brought up to date."""

    def __init__(self, rig: bpy.types.Object, tracks: Sequence[Track]) -> None:
        if linked := next((track.action for track in tracks if track.action.library), None):
            raise InputError(f"The action '{linked.name}' is linked from another file")
        self.journals, self.replay = {track.action: _load(track.action) for track in tracks}, Replay(rig)

    def follow(self, action: bpy.types.Action, fixes: list[dict[str, Any]], is_backwards: bool) -> None:
        steps = _steps(action, fixes, is_backwards)
        # An entry of 0.2.0 has no witness, and may be a single key. The longest changes show how all were retimed.
        longest = sorted(
            (change for _, step in steps for change in step.changes), key=lambda change: len(change.patch.before)
        )[-GUIDES:]
        guides = [(change.patch, self.replay.keys(change.address)) for change in longest]
        for entry, step in steps:
            played = self.replay.follow(step, guides)
            entry |= _encoded(played.reversed() if is_backwards else played)

    def take_back(self, action: bpy.types.Action, fixes: list[dict[str, Any]]) -> None:
        for entry, step in _steps(action, fixes, is_backwards=True):
            entry |= _encoded(self.replay.play(step).reversed())

    def remake(self, action: bpy.types.Action, fixes: list[dict[str, Any]]) -> None:
        for entry, step in _steps(action, fixes, is_backwards=False):
            entry |= _encoded(self.replay.remake(step))

    def redo_curves_of(
        self, chosen: list[dict[str, Any]], action: bpy.types.Action, fixes: list[dict[str, Any]], gone: set[int]
    ) -> bool:
        """A short cut among many fixes: takes them back and makes them again only on the curves of the chosen ones.

        Returns False, having done nothing, unless those curves are as the fixes left them.
        """

        def is_own(curve: dict[str, Any]) -> bool:
            return (curve["path"], curve["index"]) in own

        own = {(curve["path"], curve["index"]) for entry in chosen for curve in entry["curves"]}
        if any(is_own(curve) for entry in fixes for curve in entry.get("witnesses", ())):
            return False
        parts = [entry | {"curves": list(filter(is_own, entry["curves"])), "witnesses": []} for entry in fixes]
        replay, self.replay = self.replay, self.replay.copy()
        with suppress(CannotFollowError):
            self.follow(action, parts, is_backwards=True)
            if self.replay.is_untouched and all(is_own(curve) for part in parts for curve in part["curves"]):
                self.remake(action, [part for entry, part in zip(fixes, parts, strict=True) if id(entry) not in gone])
                for entry, part in zip(fixes, parts, strict=True):
                    entry["curves"] = [curve for curve in entry["curves"] if not is_own(curve)] + part["curves"]
                return True
        self.replay = replay
        return False

    def write(self) -> None:
        self.replay.write()
        for action, data in self.journals.items():
            _save(action, data)


def _steps(
    action: bpy.types.Action, fixes: list[dict[str, Any]], is_backwards: bool
) -> list[tuple[dict[str, Any], Step]]:
    """Each entry with its step, in the order and direction of playing. Those of a deleted slot are left out."""
    steps = [(e, _decoded(track, e)) for e in fixes if (track := actions.track_by_handle(action, e["slot"]))]
    steps = [(entry, step) for entry, step in steps if step.changes]
    return [(entry, step.reversed()) for entry, step in steps[::-1]] if is_backwards else steps


def _encoded(step: Step) -> dict[str, Any]:
    def packed(patch: Patch) -> dict[str, str]:
        arrays = vars(patch) | {"change": patch.change.astype("<f8")}
        return {name: stored.packed(each.tobytes()) for name, each in arrays.items()}

    def curve(change: Change) -> dict[str, Any]:
        own = {"path": change.address.path, "index": change.address.index, "held": change.held}
        more = {"tolerance": change.tolerance, "whole": change.whole and packed(change.whole)}
        more = {name: value for name, value in more.items() if value is not None}
        return own | {"edited": change.was_edited} | packed(change.patch) | more

    points = np.concatenate([np.zeros((0, 2)), *((each.whole or each.patch).change for each in step.changes)])
    changed = points[points[:, 1] != 0, 0]
    return {
        "curves": list(map(curve, step.changes)),
        "witnesses": list(map(curve, step.witnesses)),
        "bones": step.rests,
        "frames": [changed.min(), changed.max(), points[np.abs(points[:, 1]).argmax(), 0]] if len(changed) else None,
    }


def _decoded(track: Track, entry: dict[str, Any]) -> Step:
    def patch(data: dict[str, Any]) -> Patch:
        before, after = (np.frombuffer(stored.unpacked(data[name]), KEY) for name in ("before", "after"))
        landmarks = np.frombuffer(stored.unpacked(data["landmarks"]), KEY) if "landmarks" in data else NO_KEYS
        return Patch(before, after, np.frombuffer(stored.unpacked(data["change"]), "<2f8"), landmarks)

    def change(data: dict[str, Any]) -> Change:
        address, whole = Address(track, data["path"], data["index"]), patch(data["whole"]) if "whole" in data else None
        return Change(address, patch(data), data["held"], data.get("edited", False), data.get("tolerance"), whole)

    try:
        changes, witnesses = list(map(change, entry["curves"])), list(map(change, entry.get("witnesses", ())))
        return Step(entry["id"], changes, witnesses, entry.get("bones", {}), entry.get("share", 1.0))
    except (KeyError, ValueError, TypeError, zlib.error) as error:
        raise InputError(f"The saved fixes of '{track.action.name}' are damaged") from error
