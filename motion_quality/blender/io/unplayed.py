"""The animation of a .blend that no scene plays directly: rigs in collection instances, and unassigned actions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import bpy

from ...core.data.errors import InputError
from ..animation import actions
from .clips import Take

MOST_NAMED = 5  # of the actions that were left out


def stage_instances() -> dict[bpy.types.Scene, str]:
    """Makes a scene of each instanced collection that holds a rig which is in no scene. The caller removes them.

    Returns the name of the instance by the new scene. The scenes around an instance lie in another space.
    """
    stages = {}
    for host in list(bpy.data.scenes):
        for instance in _instances(host.objects, set()):
            collection = instance.instance_collection
            if any(member.type == "ARMATURE" and not member.users_scene for member in collection.all_objects):
                stage: Any = host.copy()  # for its rate, its unit and the panel's settings
                for members in (stage.collection.children, stage.collection.objects):
                    for member in list(members):
                        members.unlink(member)
                stage.collection.children.link(collection)
                stages[stage] = instance.name
    return stages


def _instances(objects: Iterable[Any], seen: set[bpy.types.Collection]) -> Iterator[Any]:
    for candidate in list(objects):
        collection = candidate.instance_collection if candidate.instance_type == "COLLECTION" else None
        if collection and collection not in seen:
            seen.add(collection)
            yield candidate
            yield from _instances(collection.all_objects, seen)


def rigs_in_scenes(armature: str | None) -> list[bpy.types.Object]:
    """Returns the armature objects of all scenes, or those of one name."""
    rigs = (rig for rig in bpy.data.objects if rig.type == "ARMATURE" and armature in (None, rig.name))
    return [rig for rig in rigs if rig.users_scene]


def actions_left_out(rigs: Sequence[bpy.types.Object], takes: Iterable[Take]) -> str | None:
    """Returns a sentence that names the actions which fit one of the rigs, and play in none of the takes."""
    played = {track.action for take in takes for track in actions.playing_tracks(take.rig)}
    names = [
        repr(action.name)
        for action in bpy.data.actions
        if action not in played and any(actions.fitting_track(rig, action) for rig in rigs)
    ]
    if not names:
        return None
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return f"Actions that do not play were left out: {', '.join(names[:MOST_NAMED])}{more}; --all-actions takes them"


def require_linked_data(rigs: Iterable[Any]) -> None:
    """Raises InputError if a rig's bones or animation lie in a library that is missing. It would pass for static."""
    for rig in rigs:
        strips = (strip for track in actions.playing_nla_tracks(rig) for strip in actions.action_strips(track.strips))
        players = [rig.animation_data, *(strip for strip in strips if not strip.mute)] if rig.animation_data else []
        for data in (rig.data, *(player.action for player in players)):
            if data and data.is_missing:
                raise InputError(
                    f"Linked data is missing: '{rig.name}' needs '{data.name}' from '{data.library.filepath}'"
                )
