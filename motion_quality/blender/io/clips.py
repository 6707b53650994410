"""Lists the clips that a scene or an imported file holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ...core.config.selection import Selection
from ...core.config.settings import unknown_name
from ...core.data.errors import InputError, NotAnimatedError
from ...formats.animated import File
from ...formats.playing import NODE_PROPERTY, Reading
from ...formats.transfer import Origin
from ..animation import actions, playback
from ..animation.actions import Track
from ..sampling import character
from .importers import Opened, missing_libraries


@dataclass(frozen=True)
class Take:
    rig: bpy.types.Object
    track: Track | None  # None: as the rig plays in the scene
    origin: Origin | None = None  # for a clip that was imported from a file whose own curves we can read
    reading: Reading | None = None
    notes: tuple[str, ...] = ()  # on the file that it comes from
    file: File | None = None  # where there is an origin

    @property
    def tracks(self) -> list[Track]:
        return [self.track] if self.track else actions.playing_tracks(self.rig)


def take_of(rig: bpy.types.Object, action: bpy.types.Action | None) -> tuple[bpy.types.Scene, Take]:
    if getattr(rig, "type", None) != "ARMATURE":
        raise InputError(f"'{getattr(rig, 'name', rig)}' is not an armature object")
    character.forget()
    track = actions.fitting_track(rig, action) if action else None
    if action and not track:
        raise InputError(f"The action '{action.name}' does not key the bones of '{rig.name}'")
    return scene_of(rig), with_its_layer(rig, track)


def with_its_layer(rig: bpy.types.Object, track: Track | None) -> Take:
    """An action that plays with nothing but a fix layer is taken with that layer."""
    is_layered = actions.playing_fix_strips(rig) and actions.source_tracks(rig) == [track]
    return Take(rig, None if is_layered and actions.pushed_strip(rig) else track)


def scene_of(rig: bpy.types.Object) -> bpy.types.Scene:
    """The scene in which a rig plays: the active one if the rig is in it, or else the first that holds it."""
    current = bpy.context.scene
    assert current
    return current if current in rig.users_scene else next(iter(rig.users_scene), current)


def scene_takes(selection: Selection) -> list[Take]:
    """The clips of the open file. Each rig comes once, however many scenes hold it."""
    character.forget()
    missing = missing_libraries()
    try:
        return [replace(take, notes=(missing,) if missing else ()) for take in _scene_takes(selection)]
    except NotAnimatedError as error:
        if missing:  # it may hold the animation, so this is no sound file without one
            raise InputError(f"{missing}. {error}") from error
        raise


def _scene_takes(selection: Selection) -> list[Take]:
    rigs = _rigs(selection)
    if selection.all_actions or selection.action is not None:
        takes = [take for rig in rigs for take in _fitting_takes(rig)]
        if selection.action is None:
            takes = [take for take in takes if take.track and not actions.is_for_another_rig(take.rig, take.track)]
        return [with_its_layer(take.rig, take.track) for take in _chosen(takes, selection)]
    reasons = [playback.why_not_animated(rig) for rig in rigs]
    if all(reasons):
        raise NotAnimatedError(f"There is no animated armature: {reasons[0]}")
    return [Take(rig, None) for rig, reason in zip(rigs, reasons, strict=True) if reason is None]


def takes_in(opened: Opened, selection: Selection) -> Iterator[Take]:
    """The clips of a file that was just opened. Each must be sampled before the next is asked for."""
    for take in _imported_takes(opened, selection) if opened.is_imported else scene_takes(selection):
        yield replace(take, notes=(*take.notes, *opened.notes))


def _imported_takes(opened: Opened, selection: Selection) -> Iterator[Take]:
    """While a take is yielded, floors, props and the objects above its rig play the same animation of the file."""
    character.forget()
    every_rig = _rigs(Selection())
    takes = [
        take
        for rig in _rigs(selection)
        for take in _fitting_takes(rig)
        if take.track and _belongs_to(take.track, rig) >= max(_belongs_to(take.track, other) for other in every_rig)
    ]
    for take in _chosen(takes, selection):
        assert take.track and take.rig.pose
        animation, reading = opened.readings.get(take.track.action.name, (None, None))
        names = [name for name, (at, _) in opened.readings.items() if at == animation] or [take.track.action.name]
        tracks = [track for name in names for track in actions.tracks_of(bpy.data.actions[name])]
        for target in opened.scene.objects:
            if target.animation_data and (not target.pose or take.rig in target.children_recursive):
                _play(target, tracks, opened.resting)
        nodes = {
            bone.name: int(bone[NODE_PROPERTY]) for bone in take.rig.pose.bones if bone.get(NODE_PROPERTY) is not None
        }
        origin = None if animation is None else Origin(animation, nodes, opened.first_frame)
        yield replace(take, origin=origin, reading=reading, file=opened.file)


def _play(target: bpy.types.Object, tracks: list[Track], resting: dict[Any, Any]) -> None:
    """Assigns the object's own among these tracks. If it has none, it rests, wherever an earlier clip left it."""
    if track := next((track for track in tracks if _belongs_to(track, target)), None):
        resting.setdefault(target, target.matrix_basis.copy())
        actions.assign(target, track)
    elif target in resting and target.animation_data:
        target.animation_data.action, target.matrix_basis = None, resting[target]


def _belongs_to(track: Track, target: bpy.types.Object) -> bool:
    """Whether the importer made the track for this object. Twins in one file fit each other's actions."""
    nla_tracks: Any = target.animation_data.nla_tracks if target.animation_data else []
    stashed = (actions.track_of(strip) for nla_track in nla_tracks for strip in nla_track.strips)  # as from glTF
    if track == actions.active_track(target) or track in stashed:
        return True
    return track.slot.name_display == target.name if track.slot else track.action.name.startswith(f"{target.name}|")


def _rigs(selection: Selection) -> list[bpy.types.Object]:
    rigs = sorted(
        (rig for rig in bpy.data.objects if rig.type == "ARMATURE" and rig.users_scene), key=lambda rig: rig.name
    )
    if not rigs:
        raise NotAnimatedError("There is no armature in the file")
    named = [rig for rig in rigs if selection.armature in (None, rig.name)]
    if not named:
        raise unknown_name("armature", selection.armature or "", [rig.name for rig in rigs])
    return named


def _fitting_takes(rig: bpy.types.Object) -> list[Take]:
    active = actions.active_track(rig)
    tracks = (
        active if active and active.action == action and active.has_keys else actions.fitting_track(rig, action)
        for action in bpy.data.actions
    )
    return [Take(rig, track) for track in tracks if track]


def _chosen(takes: list[Take], selection: Selection) -> list[Take]:
    if not takes:
        raise NotAnimatedError("There is no animated armature: no action keys its bones")
    names = [take.track.action.name for take in takes if take.track]
    if selection.action is not None and selection.action not in names:
        raise unknown_name("fitting action", selection.action, names)
    named = [take for take, name in zip(takes, names, strict=True) if selection.action in (None, name)]
    share, shares = selection.share
    return named[len(named) * share // shares : len(named) * (share + 1) // shares]
