"""Opens files in Blender at their true frame rate. Each call replaces the open scene."""

from __future__ import annotations

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np

from ...core.data.errors import InputError
from ...formats import registry
from ...formats.animated import File
from ...formats.playing import TAG, Reading, tag
from ..animation import actions

log = logging.getLogger(__name__)

FBX_FIRST_FRAME = 1.0  # where both FBX importers put the time zero
UNPARSED_NOTE = "The file's own curves could not be read, so cubic keys and layers count as Blender imports them"

# Old files hold shape keys of meshes that were deleted. Blender reports an error, drops them, and opens the file.
_STRAY_SHAPE_KEY = re.compile(r"invalid 'from' pointer")

Opener = Callable[[Path], File | None]


@dataclass(frozen=True)
class Opened:
    scene: bpy.types.Scene
    is_imported: bool = False
    first_frame: float = 0.0  # the frame of the file's time zero
    readings: Mapping[str, tuple[int, Reading]] = field(default_factory=dict)  # by action: its animation in the file
    notes: tuple[str, ...] = ()
    file: File | None = None  # its own curves
    resting: dict[Any, Any] = field(default_factory=dict)  # by object, its matrix from before a clip was assigned


def load(
    path: Path,
    run_scripts: bool = False,
    with_ui: bool = False,
    curves: Opener = registry.curves_of,
    only: Collection[int] | None = None,
) -> Opened:
    """A .blend that is saved again needs `with_ui`, or it loses its workspaces. `curves` opens an FBX or glTF.

    Of those, it imports `only` these animations, if any are given.
    """
    if (file_format := registry.of(path)) is registry.BLEND:
        with _reading(path):
            _open_blend(str(path.absolute()), with_ui, run_scripts)
        return Opened(_scene())
    clear()
    with TemporaryDirectory() as folder, in_a_window():
        if file_format is registry.USD:
            return _import_usd(path, Path(folder, f"{path.stem}.usdc"))
        is_fbx = file_format is registry.FBX
        readings = _prepared(curves(path), copy := Path(folder, path.name), only)
        source = path if readings is None else copy
        with _reading(source):
            if is_fbx:
                _import_fbx(str(source.absolute()))
            else:
                _import_gltf(str(source.absolute()), readings[0].fps if readings else None)
        if is_fbx and readings is not None:
            _edit_bones(_disconnect)
    if readings and len(readings) == 1:
        readings = [replace(readings[0], title=path.stem)]
    notes = (UNPARSED_NOTE,) if readings is None else ()
    file = curves(path) if readings else None
    # The FBX importers assign the first take, which is not to play under the others.
    resting = {target: target.matrix_basis.copy() for target in _scene().objects if readings and target.animation_data}
    return Opened(_scene(), True, FBX_FIRST_FRAME if is_fbx else 0.0, _named(readings or ()), notes, file, resting)


def _open_blend(filepath: str, with_ui: bool, run_scripts: bool) -> None:
    release_context()
    try:
        bpy.ops.wm.open_mainfile(filepath=filepath, load_ui=with_ui, use_scripts=run_scripts)
    except RuntimeError as error:
        if not all(map(_STRAY_SHAPE_KEY.search, str(error).splitlines())):
            raise


def action_count(path: Path) -> int:
    """Returns how many actions a .blend holds. It leaves the open scene as it is."""
    libraries: Any = bpy.data.libraries
    with libraries.load(str(path.absolute())) as (saved, _):
        return len(saved.actions)


def load_whole(path: Path, run_scripts: bool, rate: float | None) -> None:
    """Opens a file that is to be saved again, so with its materials. A glTF file has no frame rate, and gets this."""
    if (file_format := registry.of(path)) in (registry.BLEND, registry.USD):
        load(path, run_scripts, with_ui=True)
        return
    clear()
    with in_a_window(), _reading(path):
        if file_format is registry.FBX:
            _import_fbx(str(path.absolute()))
            _edit_bones(_disconnect)
        else:
            set_rate(_scene(), rate or _scene().render.fps)
            _finish(bpy.ops.import_scene.gltf(filepath=str(path.absolute())))


def _prepared(file: File | None, copy: Path, only: Collection[int] | None) -> list[Reading] | None:
    """Writes the copy that is imported. None for a file that only Blender reads, as FBX 6, or that it will refuse."""
    if file is None:
        return None
    try:
        return file.write_for_import(copy, only)
    except InputError:
        raise
    except registry.DAMAGE:
        log.debug("Reading the curves of %s failed", copy.name, exc_info=True)
        return None


def clear() -> None:
    """Opens an empty scene. Unlike factory settings, this keeps the user's preferences and this extension."""
    release_context()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)


def release_context() -> None:
    """Makes `bpy.context` forget the scene, which is about to be freed.

    In Blender 4.2 and 4.3, it holds on to the scene once a script has read its `tool_settings` or `layer_collection`,
    as Rigify does. The glTF importer then writes to freed memory. Reading either with no scene clears that.
    """
    if bpy.app.version < (4, 5):
        with bpy.context.temp_override(scene=None):
            _ = bpy.context.tool_settings


def set_rate(scene: bpy.types.Scene, rate: float) -> None:
    render = scene.render
    render.fps = max(round(rate), 1)
    render.fps_base = render.fps / rate


def _scene() -> bpy.types.Scene:
    assert bpy.context.scene
    return bpy.context.scene


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = _cause(error, str(path.absolute()))
        raise InputError(f"The file cannot be read as {registry.of(path).name}: {cause}") from error


def _named(readings: Sequence[Reading]) -> dict[str, tuple[int, Reading]]:
    """Gives the actions their animations' names in place of the tags, and returns which animation each one is."""
    tagged = [(int(match[1]), action) for action in bpy.data.actions if (match := TAG.search(action.name))]
    named, names, taken = {}, [], Counter[str]()
    for reading in readings:
        names.append(f"{reading.name}.{taken[reading.name]:03}" if taken[reading.name] else reading.name)
        taken[reading.name] += 1
    for at, action in sorted((pair for pair in tagged if pair[0] < len(readings)), key=lambda pair: pair[0]):
        action.name = action.name.replace(tag(at), names[at])
        named[action.name] = at, readings[at]
    return named


def libraries() -> list[str]:
    """The files that the open one links."""
    return [os.path.normpath(bpy.path.abspath(library.filepath)) for library in bpy.data.libraries]


def missing_libraries() -> str | None:
    """A sentence that names the linked files which the open one cannot find, if there are any."""
    names = [f"'{library.filepath}'" for library in bpy.data.libraries if library.is_missing]
    return f"Linked data is missing, since Blender cannot find {', '.join(names)}" if names else None


def _cause(error: RuntimeError, filepath: str) -> str:
    """The last error in an operator's message, which holds its whole log and at times a traceback."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith("Location:")] or ["no reason was given"]
    cause = re.sub(r"^((\w+\.)*\w*([Ee]rror|Exception): )+", "", lines[-1])
    return cause.replace(filepath, Path(filepath).name).rstrip(".")


def _finish(status: Any) -> None:
    if "FINISHED" not in status:
        raise RuntimeError("the importer gave up")


def _import_fbx(filepath: str) -> None:
    if "fbx_import" in dir(bpy.ops.wm):
        _finish(bpy.ops.wm.fbx_import(filepath=filepath))
    else:
        _finish(bpy.ops.import_scene.fbx(filepath=filepath))
        # This importer places the keys as if a rate such as 29.97 were a whole number.
        if (base := _scene().render.fps_base) != 1:
            _scale_keys(1 / base, FBX_FIRST_FRAME)


def _edit_bones(edit: Callable[[bpy.types.EditBone], None]) -> None:
    layer = bpy.context.view_layer
    assert layer
    for rig in layer.objects:
        if isinstance(rig.data, bpy.types.Armature):
            layer.objects.active, rig.hide_viewport = rig, False
            bpy.ops.object.mode_set(mode="EDIT")
            for bone in rig.data.edit_bones:
                edit(bone)
            bpy.ops.object.mode_set(mode="OBJECT")


def _disconnect(bone: bpy.types.EditBone) -> None:
    """A connected bone would ignore its location keys."""
    bone.use_connect = False


def _copy_parent_length(bone: bpy.types.EditBone) -> None:
    """No file says where a last bone ends. The other importers guess this length, which the core recognizes."""
    if bone.parent and not bone.children:
        bone.length = bone.parent.length


def _scale_keys(factor: float, pivot: float) -> None:
    tracks = (track for action in bpy.data.actions for track in actions.tracks_of(action))
    for curve in (curve for track in tracks for curve in track.curves):
        for attribute in ("co", "handle_left", "handle_right"):
            points = (actions.key_points(curve, attribute) - [pivot, 0]) * [factor, 1] + [pivot, 0]
            curve.keyframe_points.foreach_set(attribute, points.astype(np.float32).ravel())


def _unassign_actions(*_: object) -> None:
    """Keeps the first clip from overwriting the default pose, which holds where another clip has no keys."""
    for target in bpy.data.objects:
        if target.animation_data and target.animation_data.action:
            target.animation_data.action = None


def _import_gltf(filepath: str, fps: float | None) -> None:
    """`fps` is given for a copy, whose times are frames."""
    if fps:
        set_rate(_scene(), 1)
    bpy.app.handlers.depsgraph_update_pre.append(_unassign_actions)
    try:
        _finish(bpy.ops.import_scene.gltf(filepath=filepath, import_pack_images=False))
    finally:
        bpy.app.handlers.depsgraph_update_pre.remove(_unassign_actions)
    if fps:
        set_rate(_scene(), fps)


def usd_module() -> Any:
    """The module `formats.usd`, which can be imported only once Blender's own USD library is on the path."""
    if hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()
    if not bpy.app.build_options.usd or not find_spec("pxr"):
        raise InputError("This build of Blender cannot read USD; use one from blender.org, or bpy 4.4 or later")
    from ...formats import usd

    return usd


def usd_layers(path: Path) -> list[str]:
    """The other files that a USD stage is composed of, whether or not they exist."""
    found, missing = usd_module().layers(path)
    return [*found, *missing]


def _import_usd(path: Path, copy: Path) -> Opened:
    rate, notes = usd_module().write_for_import(path, copy)
    if missing := usd_module().layers(path)[1]:  # it may hold or override any of the animation
        raise InputError(f"The stage is incomplete, since its layer '{Path(missing[0]).name}' cannot be found")
    with _reading(copy):
        _finish(bpy.ops.wm.usd_import(filepath=str(copy), import_materials=False))
    for cache in bpy.data.cache_files:  # objects read their motion as they play, when the copy is gone
        cache.filepath = str(path.absolute())
    _edit_bones(_copy_parent_length)
    set_rate(_scene(), rate)
    return Opened(_scene(), is_imported=True, notes=notes)


def in_a_window() -> Any:
    """A context with a window, which an operator has lost once it has replaced the open file."""
    windows = [window for manager in bpy.data.window_managers for window in manager.windows]
    return nullcontext() if bpy.app.background or not windows else bpy.context.temp_override(window=windows[0])
