"""Opens a character's file whole, with its materials, and writes it again. Opening replaces the open scene."""

from __future__ import annotations

import base64
import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import bpy

from ...core.config.settings import Settings, unknown_name
from ...core.data.errors import InputError
from ...formats import registry
from ..sampling import skin
from . import clips, exporters, importers, motion_data

_OPTIONS: dict[str, dict[str, Any]] = {
    ".fbx": {
        "add_leaf_bones": False,
        "bake_anim_use_nla_strips": False,
        "bake_anim_simplify_factor": 0.0,  # the default makes planted feet slide
        "path_mode": "COPY",
        "embed_textures": True,
    },
    ".glb": {"export_anim_slide_to_zero": True, "use_active_scene": True},
}


def opened(
    path: Path, armature: str | None, run_scripts: bool, rate: float | None
) -> tuple[bpy.types.Scene, bpy.types.Object]:
    """Returns the named armature, or else the one that has a skin. A file without a frame rate gets this one."""
    if read := registry.of(path).read:
        importers.clear()
        for clip in read(path, Settings()).clips[:1]:
            motion_data.add(bpy.context, clip, Settings())
    else:
        importers.load_whole(path, run_scripts, rate)
    rigs = {rig.name: rig for rig in bpy.data.objects if rig.pose and rig.users_scene}
    if armature is not None and armature not in rigs:
        raise unknown_name("armature", armature, list(rigs))
    names = (
        [armature]
        if armature
        else [name for name, rig in rigs.items() if skin.meshes_of(clips.scene_of(rig), rig)] or list(rigs)
    )
    if len(names) != 1:
        several = f"It holds several characters ({', '.join(names)}); name one with --target-armature"
        raise InputError(several if names else "There is no armature in the file")
    return clips.scene_of(rigs[names[0]]), rigs[names[0]]


def needs(path: Path) -> list[str]:
    """Returns the other files that the open character was read with."""
    file = registry.curves_of(path)
    return [*importers.libraries(), *map(str, file.companions() if file else ())]


def show(scene: bpy.types.Scene, start: float, end: float) -> None:
    """Sets the scene's range to these frames."""
    scene.frame_start, scene.frame_end = math.floor(start), math.ceil(end)


def export(draft: Path) -> None:
    """Writes the open scene as FBX or glTF, with every action and with its textures inside."""
    if (suffix := draft.suffix.lower()) != ".gltf":
        exporters.run(draft, _OPTIONS[suffix])
        return
    with TemporaryDirectory() as folder:  # files beside the result might replace those of the character
        exporters.run(parts := Path(folder, "character.glb"), _OPTIONS[".glb"] | {"export_format": "GLTF_SEPARATE"})
        document = json.loads(parts.with_suffix(".gltf").read_bytes())
        for part in (*document.get("buffers", ()), *document.get("images", ())):
            content = base64.b64encode(Path(folder, unquote(part["uri"])).read_bytes()).decode()
            part["uri"] = f"data:{part.get('mimeType', 'application/octet-stream')};base64,{content}"
    draft.write_text(json.dumps(document), encoding="utf-8")
