"""No keys are fitted to a pose that lacks something which its file asks for."""

import bpy
import pytest

from example import character, defects, gait
from keyed import all_keys, as_bytes
from motion_quality import api

SPIKED = defects.spiked(gait.walk(30, 1.5), "Head", 0.7, 15)
POPS = api.Settings(only=["pop"])


def reopened(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
    return bpy.data.objects["Mannequin"]


def assert_refused(rig, reason):
    before = as_bytes(all_keys(rig))
    (repair,) = api.fix_armature(rig, settings=POPS).repairs
    assert repair.status == "refused" and reason in repair.message and as_bytes(all_keys(rig)) == before
    with pytest.raises(api.InputError, match=f"{reason}|is carried by"):
        api.root_motion_armature(rig, to="in_place", settings=POPS)


@pytest.mark.parametrize("driven", ["object", "bone", "parent", "hidden"])
def test_a_blocked_driver_that_moves_the_body(scene, tmp_path, driven):
    rig = character.rig(SPIKED)
    rig.parent, rig.hide_viewport = bpy.data.objects.new("Carrier", None), driven == "hidden"
    scene.collection.objects.link(rig.parent)
    holder = {"bone": rig.pose.bones["Spine"], "parent": rig.parent}.get(driven, rig)
    holder.driver_add("location", 2).driver.expression = "rise(frame)"
    assert_refused(reopened(tmp_path / "a.blend"), "--run-scripts")


def test_a_blocked_driver_of_the_display_and_one_that_blender_trusts_stop_nothing(scene, tmp_path):
    rig = character.rig(SPIKED)
    rig.pose.bones["Spine"].driver_add("custom_shape_scale_xyz", 0).driver.expression = "size(frame)"
    rig.driver_add("location", 0).driver.expression = "len([]) * 1.0"
    (repair,) = api.fix_armature(reopened(tmp_path / "a.blend"), settings=POPS).repairs
    assert bpy.app.autoexec_fail and repair.status == "applied"


def test_a_target_whose_library_is_gone(scene, tmp_path):
    bpy.data.libraries.write(str(library := tmp_path / "set.blend"), {made := bpy.data.objects.new("Lift", None)})
    bpy.data.objects.remove(made)
    with bpy.data.libraries.load(str(library), link=True) as (_, loaded):
        loaded.objects = ["Lift"]
    character.rig(SPIKED).constraints.new("COPY_LOCATION").target = loaded.objects[0]
    scene.collection.objects.link(loaded.objects[0])
    library.unlink()
    assert_refused(reopened(tmp_path / "a.blend"), "missing from its library")
