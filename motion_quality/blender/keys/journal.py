"""The fixes of an action, which are saved with it: recording them, taking them back and changing their strength."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import bpy

from ...core.data.errors import InputError
from ...core.data.report import Repair
from ..animation import actions, sources
from ..animation.actions import Track
from . import bone_names, journal_format, original, replay
from .curves import Address, Change
from .journal_format import FORMAT, Entry, Journal, SavedChange
from .replay import Replay, Step

GUIDES = 3  # the longest changes, which show how the keys were retimed where a fix has no witness


def _readable(action: bpy.types.Action) -> Journal:
    """Returns an empty journal in place of one that cannot be read, since drawing must not fail."""
    with suppress(InputError):
        return journal_format.read(action)
    return Journal()


def entries(track: Track) -> list[Entry]:
    """The track's fixes, the oldest first."""
    return _of_track(track, _readable(track.action).fixes)


def _of_track(track: Track, fixes: Sequence[Entry]) -> list[Entry]:
    slots = set(filter(track.is_slot, {entry.slot for entry in fixes}))
    return [entry for entry in fixes if entry.slot in slots]


def shows_before(action: bpy.types.Action) -> bool:
    return _readable(action).before


def why_closed(action: bpy.types.Action) -> str | None:
    """Why no fix can be added to the action."""
    if action.library or action.override_library:
        return f"The action '{action.name}' is linked from another file; write the fixes to a layer, or make it local"
    try:
        is_before = journal_format.read(action).before
    except InputError as error:
        return str(error)
    return f"'{action.name}' shows its keys from before the fixes; switch to After" if is_before else None


def record(rig: bpy.types.Object, fixes: Sequence[tuple[Repair, list[Change]]], strength: float = 1.0) -> None:
    """Adds fixes that one run just made on this rig, at this strength, to the journals of their actions.

    Steps that come with the same Repair object get one number, so they are listed and reverted as one fix.
    """
    number = max((entry.id for action in bpy.data.actions for entry in _readable(action).fixes), default=0)
    run, last = number + 1, None
    changed = {change.address for _, changes in fixes for change in changes}
    added: dict[Track, list[Entry]] = {}
    for repair, changes in fixes:
        if repair is not last:
            number, last = number + 1, repair
        for track in dict.fromkeys(change.address.track for change in changes):
            step = Step(number, [change for change in changes if change.address.track == track], [], {})
            entry = Entry(number, track.slot_handle, repair, run, made_at=min(strength, 1.0))
            added.setdefault(track, []).append(entry.holding(_witnessed(rig, step, changed)))
    for track, new in added.items():
        if not entries(track) and not track.is_fix_layer:
            _follow(unfixed := Replay(rig), track.action, new, is_backwards=True)
            original.keep(track, rig, unfixed.changed)
        journal = journal_format.read(track.action)
        _save(rig, track.action, replace(journal, fixes=(*journal.fixes, *new)))


def _witnessed(rig: bpy.types.Object, step: Step, changed: set[Address]) -> Step:
    """Returns the step with what finds it again later: a curve that no fix of its run changed, and its bones."""
    ends = [frame for change in step.changes for frame in change.patch.change[[0, -1], 0]]
    curve = replay.moving_curve(step.changes[0].address.track, changed, (min(ends), max(ends)))
    witnesses = [replay.witness(curve, curve.read(), step.changes)] if curve else []
    rests = bone_names.rests(rig, (change.address.path for change in step.changes + witnesses))
    return replace(step, witnesses=witnesses, rests=rests)


def migrate(rig: bpy.types.Object, action: bpy.types.Action) -> None:
    """Saves a journal of an earlier format in the present one. No key changes."""
    journal = _readable(action)
    if journal.format != FORMAT and not action.library:
        _save(rig, action, journal)


def _save(rig: bpy.types.Object, action: bpy.types.Action, journal: Journal) -> None:
    journal_format.write(action, journal if journal.format == FORMAT else _completed(rig, action, journal))


def _completed(rig: bpy.types.Object, action: bpy.types.Action, journal: Journal) -> Journal:
    """Adds what a journal of format 1 may lack.

    Release 0.2.0 saved only the keys that a fix replaced. Playing its fixes once gives them landmarks, and gives the
    original keys. If the keys were edited beyond following, the fixes stay listed, and refuse to be taken back.
    """
    updated: dict[Entry, Entry] = {}
    for track in actions.tracks_of(action):
        fixes = _of_track(track, journal.fixes)
        if all(entry.bones or entry.witnesses for entry in fixes):
            continue
        user = next((user for user in actions.users(track) if user.pose), rig)
        with suppress(InputError):
            played = _follow(keys := Replay(user), action, fixes, is_backwards=not journal.before)
            for old, entry in zip(fixes, played, strict=True):
                updated[old] = entry
                if entry.changes and not entry.witnesses:
                    updated[old] = entry.holding(_witnessed(user, entry.step(track), set(keys.changed)))
            if not original.is_kept(track) and not track.is_fix_layer:
                original.keep(track, user, {} if journal.before else keys.changed)
    return replace(journal, fixes=tuple(updated.get(entry, entry) for entry in journal.fixes))


def show(rig: bpy.types.Object, tracks: Sequence[Track], is_before: bool) -> None:
    """Switches all fixes of the tracks' actions off or on. Raises InputError, and then has changed nothing."""
    _rework(rig, tracks, lambda entry: entry, is_before)


def revert(rig: bpy.types.Object, tracks: Sequence[Track], chosen: Collection[int] | None) -> None:
    """Takes back some fixes by their ids, or all of the tracks', and keeps what was edited since.

    Raises InputError, and then has changed nothing.
    """
    _rework(rig, tracks, lambda entry: None if chosen is None or entry.id in chosen else entry)
    for track in (track for track in tracks if not entries(track)):
        original.forget(track)


def set_strength(rig: bpy.types.Object, tracks: Sequence[Track], chosen: Collection[int], strength: float) -> None:
    """Makes some fixes again at another strength. Raises InputError, and then has changed nothing."""
    _rework(rig, tracks, lambda entry: replace(entry, share=strength / entry.made_at) if entry.id in chosen else entry)


def _rework(
    rig: bpy.types.Object,
    tracks: Sequence[Track],
    wanted: Callable[[Entry], Entry | None],
    is_before: bool | None = None,
) -> None:
    """Takes fixes back, and applies the kept ones again. Works on copies of the keys until all has gone well.

    `wanted` returns a fix of the tracks as it is, a copy with another share, or None to drop it.
    """
    keys, journals = Replay(rig), {}
    for action in dict.fromkeys(track.action for track in tracks):
        if action.library:
            raise InputError(f"The action '{action.name}' is linked from another file")
        migrate(rig, action)
        journal = journal_format.read(action)
        offered = {entry for track in tracks if track.action == action for entry in _of_track(track, journal.fixes)}
        goals = [wanted(entry) if entry in offered else entry for entry in journal.fixes]
        journals[action] = _reworked(keys, action, journal, goals, journal.before if is_before is None else is_before)
    keys.write()
    for action, journal in journals.items():
        journal_format.write(action, journal)


def _reworked(
    keys: Replay, action: bpy.types.Action, journal: Journal, goals: list[Entry | None], is_before: bool
) -> Journal:
    """`goals` says what is to become of each of the journal's fixes."""
    fixes = list(journal.fixes)
    redone = _entangled(fixes, [at for at, goal in enumerate(goals) if goal is not fixes[at]])
    kept = {at: goal.share for at in redone if (goal := goals[at])}
    remaining = [at for at, goal in enumerate(goals) if goal]

    def follow(places: Sequence[int], is_backwards: bool) -> None:
        for at, entry in zip(places, _follow(keys, action, [fixes[at] for at in places], is_backwards), strict=True):
            fixes[at] = entry

    is_applied = not journal.before
    if journal.before and (kept or not is_before):
        follow(range(len(fixes)), is_backwards=False)
        is_applied = True
    if is_applied:
        follow(redone, is_backwards=True)
        for at, share in kept.items():
            entry = replace(fixes[at], share=share)
            track = actions.track_by_handle(action, entry.slot)
            assert track
            fixes[at] = entry.holding(keys.remake(entry.step(track)))
        if is_before:
            follow(remaining, is_backwards=True)
    return Journal(tuple(fixes[at] for at in remaining), is_before)


def _entangled(fixes: list[Entry], chosen: list[int]) -> list[int]:
    """Returns the places of the chosen fixes, and of the later ones that were made on top of them, in order."""
    changed = [_curve_names(entry, entry.changes) for entry in fixes]
    watched = [_curve_names(entry, entry.witnesses) for entry in fixes]

    def on_top(lower: int) -> list[int]:
        later = range(lower + 1, len(fixes))
        return [at for at in later if changed[lower] & (changed[at] | watched[at]) or watched[lower] & changed[at]]

    return sorted(sources.walk(chosen, on_top))


def _curve_names(entry: Entry, curves: Sequence[SavedChange]) -> set[tuple[object, ...]]:
    """Names each curve by its path, and also by its bone's rest pose, since the bone may have been renamed."""
    names: set[tuple[object, ...]] = {(entry.slot, curve.path, curve.index) for curve in curves}
    for curve in curves:
        if (target := actions.bone_of_path(curve.path)) and target[0] in entry.bones:
            names.add((entry.slot, *entry.bones[target[0]], target[1], curve.index))
    return names


def _follow(keys: Replay, action: bpy.types.Action, fixes: list[Entry], is_backwards: bool) -> list[Entry]:
    """Applies fixes, or takes them back, wherever their keys are now. Returns them as they were found.

    Those of a deleted slot are passed over. Raises CannotFollowError.
    """
    steps = {
        entry: entry.step(track)
        for entry in fixes
        if entry.changes and (track := actions.track_by_handle(action, entry.slot))
    }
    if is_backwards:
        steps = {entry: step.reversed() for entry, step in reversed(steps.items())}
    changes = sorted(
        (change for step in steps.values() for change in step.changes), key=lambda change: len(change.patch.before)
    )
    guides = [(change.patch, keys.keys(change.address)) for change in changes[-GUIDES:]]
    found = {}
    for entry, step in steps.items():
        played = keys.follow(step, guides)
        found[entry] = entry.holding(played.reversed() if is_backwards else played)
    return [found.get(entry, entry) for entry in fixes]


def restore_original(rig: bpy.types.Object, track: Track) -> bpy.types.Action:
    """Returns a new action with the track's keys from before its first fix. Raises InputError."""
    migrate(rig, track.action)
    if not original.is_kept(track):
        raise InputError(f"No original keys are saved with '{track.action.name}'")
    return original.restore(track, rig)
