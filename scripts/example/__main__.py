"""Writes the example to the path given. scripts/make_example.py runs this on the oldest supported Blender."""

import os
import sys

import bpy
from mathutils import Euler, Vector

from . import character, defects

bpy.ops.wm.read_factory_settings(use_empty=True)
rig = character.rig(defects.example())
character.skin(rig)
rig.select_set(True)
for space in (space for screen in bpy.data.screens for area in screen.areas for space in area.spaces):
    if isinstance(space, bpy.types.SpaceFileBrowser) and space.params:
        space.params.directory = b"//"  # else it names the home folder of whoever ran this
    elif isinstance(space, bpy.types.SpaceView3D) and space.region_3d:
        space.region_3d.view_location, space.region_3d.view_distance = Vector((0, -5.5, 0.9)), 11
        space.region_3d.view_rotation = Euler((1.35, 0, 1.2)).to_quaternion()
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1], compress=True, copy=True)
sys.stdout.flush()
os._exit(0)  # the 4.x wheels can hang or crash in an orderly exit
