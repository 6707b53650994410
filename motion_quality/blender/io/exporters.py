"""Blender's own exporters, with the settings that the user last gave them."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

import bpy

from ...core.config.settings import unknown_name
from ...core.data.errors import InputError
from ..sampling import skin

SUFFIXES = {"FBX": ".fbx", "GLTF": ".glb"}
_OPERATORS = {".fbx": "fbx", ".glb": "gltf"}
# These say what goes where, and not how the motion is written.
_OVERRULED: dict[str, dict[str, Any]] = {
    "fbx": {
        "use_selection": True,
        "use_visible": False,
        "use_active_collection": False,
        "batch_mode": "OFF",
        "collection": "",
    },
    "gltf": {
        "use_selection": True,
        "use_visible": False,
        "use_renderable": False,
        "use_active_collection": False,
        "collection": "",
        "export_format": "GLB",
    },
}
# A copy that is only read back needs no looks.
_BARE: dict[str, dict[str, Any]] = {
    "fbx": {"path_mode": "STRIP", "embed_textures": False},
    "gltf": {"export_materials": "NONE"},
}
# Blender's exporters write each action or strip on its own, unless they are told to bake the scene.
WITH_LAYERS: dict[str, dict[str, Any]] = {
    ".fbx": {"bake_anim": True, "bake_anim_use_nla_strips": False, "bake_anim_use_all_actions": False},
    ".glb": {"export_animations": True, "export_animation_mode": "SCENE", "export_anim_scene_split_object": False},
}
_UNREAD = ("rna_type", "filepath", "filter_glob", "check_existing", "will_save_settings", "ui_tab")


def operator_id(suffix: str) -> str:
    return f"export_scene.{_OPERATORS[suffix]}"


def is_enabled(suffix: str) -> bool:
    return _OPERATORS[suffix] in dir(bpy.ops.export_scene)


def _operator(suffix: str) -> Any:
    if not is_enabled(suffix):
        raise InputError(f"Blender's {_OPERATORS[suffix].upper()} exporter is switched off in the preferences")
    return getattr(bpy.ops.export_scene, _OPERATORS[suffix])


def last_options(context: bpy.types.Context, suffix: str) -> dict[str, Any]:
    """The options of the last export as JSON values, on top of any that glTF remembers in the scene."""
    assert context.window_manager and context.scene
    fields = {field.identifier: field for field in _operator(suffix).get_rna_type().properties}
    last: Any = context.window_manager.operator_properties_last(operator_id(suffix))
    remembered = dict(context.scene.get("glTF2ExportSettings", {})) if suffix == ".glb" else {}
    given = remembered | {
        name: getattr(last, name) for name in fields if name not in _UNREAD and last.is_property_set(name)
    }
    plain = {
        name: sorted(value) if isinstance(value, set) else value for name, value in given.items() if name in fields
    }
    return {
        name: bool(value) if fields[name].type == "BOOLEAN" else value
        for name, value in plain.items()
        if isinstance(value, bool | int | float | str | list)
    }


def character(scene: bpy.types.Scene, rig: bpy.types.Object) -> set[Any]:
    """Returns the rig with its meshes, and the empties that hang from its bones as sockets, with what is on those."""
    sockets = [child for child in rig.children if child.type == "EMPTY" and child.parent_type == "BONE"]
    held = (obj for socket in sockets for obj in (socket, *socket.children_recursive) if not obj.hide_render)
    return {rig, *skin.meshes_of(scene, rig), *held}


def export(path: Path, armature: str, ground: Collection[str], options: dict[str, Any], is_kept: bool = False) -> None:
    """Exports one character of the open scene with what it stands on. This changes the scene."""
    context, suffix = bpy.context, path.suffix.lower()
    operator = _operator(suffix)
    assert context.scene and context.view_layer
    known = [field.identifier for field in operator.get_rna_type().properties]
    if wrong := [name for name in options if name not in known]:
        raise unknown_name("export option", wrong[0], known)
    rig = context.scene.objects[armature]
    if context.object and context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    chosen = character(context.scene, rig) | {obj for obj in context.scene.objects if obj.name in ground}
    # An object in a collection that is hidden or excluded cannot be selected.
    for obj in chosen - set(context.scene.collection.objects):
        context.scene.collection.objects.link(obj)
    context.view_layer.update()
    for obj in context.view_layer.objects:
        if obj in chosen:
            obj.hide_viewport = obj.hide_select = False
            obj.hide_set(False)
        obj.select_set(obj in chosen)
    context.view_layer.objects.active = rig
    given = {name: set(value) if isinstance(value, list) else value for name, value in options.items()}
    overruled = _OVERRULED[_OPERATORS[suffix]] | ({} if is_kept else _BARE[_OPERATORS[suffix]])
    given |= {name: value for name, value in overruled.items() if name in known}
    run(path, given)


def run(path: Path, options: dict[str, Any]) -> None:
    """Calls the exporter of the path's format. Raises InputError."""
    try:
        _operator(path.suffix.lower())(**options | {"filepath": str(path)})
    except (RuntimeError, TypeError) as error:
        raise InputError(f"The export failed: {str(error).strip().splitlines()[-1]}") from error
