"""An empty scene in the real Blender."""

from functools import cache
from pathlib import Path

import bpy


@cache
def _saved():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=True)
    path = str(Path(bpy.app.tempdir, "empty.blend"))
    bpy.ops.wm.save_as_mainfile(filepath=path, copy=True, compress=False)
    return path


def empty_scene():
    """Reads a saved copy of the factory's empty file, which Blender takes many times as long to make anew."""
    bpy.ops.wm.read_homefile(filepath=_saved(), load_ui=True)
    return bpy.context.scene
