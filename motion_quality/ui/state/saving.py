"""Carries the findings into a saved .blend and out again. docs/formats.md describes the text."""

from __future__ import annotations

import json
import logging
from typing import Any

import bpy

from ...blender.animation.actions import Track
from ...blender.storage import stored
from ...core.data.report import ClipReport
from ...formats.decoding import decoded
from ...formats.reports import report_json
from . import results, workspace

log = logging.getLogger(__name__)

FORMAT = 1


def store() -> None:
    scenes = [scene for scene in bpy.data.scenes if not scene.library]
    entries: dict[str, list[dict[str, Any]]] = {scene.name: [] for scene in scenes}
    for (rig_uid, action_uid, slot), result in results.latest().items():
        rig, action = workspace.by_uid(bpy.data.objects, rig_uid), workspace.by_uid(bpy.data.actions, action_uid)
        home = next((scene for scene in scenes if rig and scene in rig.users_scene), None)
        if home and (action or not action_uid):
            entry = {"armature": rig.name_full, "action": action and action.name_full, "slot": slot}
            entry |= {"fingerprint": result.fingerprint, "report": report_json.clip_to_dict(result.report)}
            entries[home.name].append(entry)
    for scene in scenes:
        # Text that this release cannot read stays, unless new findings take its place.
        if entries[scene.name] or _entries(scene):
            stored.of(scene).results = json.dumps({"format": FORMAT, "results": entries[scene.name]})


def restore() -> None:
    rigs = {obj.name_full: obj for obj in bpy.data.objects if obj.pose}
    named_actions = {action.name_full: action for action in bpy.data.actions}
    for entry in (entry for scene in bpy.data.scenes if not scene.library for entry in _entries(scene)):
        rig, action = rigs.get(entry["armature"]), named_actions.get(entry["action"])
        if rig and (action or entry["action"] is None):
            slots = getattr(action, "slots", ())
            # A file from before slots gets its one slot as it opens.
            slot = next(
                (candidate for candidate in slots if candidate.handle == entry["slot"]), next(iter(slots), None)
            )
            key = results.key_of(rig, Track(action, slot)) if action else (rig.session_uid, 0, 0)
            results.remember(rig, key, entry["report"], entry["fingerprint"])


def _entries(scene: bpy.types.Scene) -> list[dict[str, Any]]:
    try:
        data = json.loads(stored.of(scene).results or "{}")
        return [
            {name: entry[name] for name in ("armature", "action", "slot", "fingerprint")}
            | {"report": decoded(ClipReport, entry["report"])}
            for entry in (data["results"] if data.get("format") == FORMAT else ())
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        log.warning("The findings saved in the scene '%s' are damaged; analyze it again", scene.name)
        return []
