"""No keys are fitted to a pose that lacks something which its file asks for."""

import bpy
import numpy as np
import pytest

import scenes
from example import character, defects, gait
from keyed import all_keys, as_bytes, heads
from motion_quality import api
from motion_quality.blender.sampling import sampler, stage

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


def test_a_simulated_carrier(scene):
    carrier = scenes.box("Cart", (-1, -1, -1), (1, 1, 0))
    bpy.context.view_layer.objects.active = carrier
    bpy.ops.rigidbody.object_add()
    (rig := character.rig(SPIKED)).parent = carrier
    assert_refused(rig, "bake its simulation")


@pytest.mark.parametrize("is_context", [False, True])
@pytest.mark.parametrize("path", ["frame_current", '["lift"]', "render.resolution_percentage"])
def test_a_driver_that_reads_the_scene_is_sampled_as_it_plays(scene, path, is_context):
    rig, scene.render.resolution_percentage = character.rig(SPIKED), 30
    for frame, scene["lift"] in ((1, 20.0), (30, 0.0)):
        scene.keyframe_insert('["lift"]', frame=frame)
    driver = rig.driver_add("location", 2).driver
    driver.expression, variable = "var / 100", driver.variables.new()
    if is_context:
        variable.type = "CONTEXT_PROP"
    else:
        variable.targets[0].id_type, variable.targets[0].id = "SCENE", scene
    variable.targets[0].data_path, counts = path, (len(bpy.data.scenes), len(bpy.data.actions))
    clip = sampler.sample(scene, rig)
    assert (len(bpy.data.scenes), len(bpy.data.actions)) == counts and scene.frame_current == 1
    assert clip.positions[:, 0] == pytest.approx(heads(rig, clip.frames, ["Hips"])[:, 0], abs=1e-5)
    assert clip.positions[:, 0, 2].max() > 1.1
    with stage.staged(scene, rig):  # as while a fix is being tried
        assert np.array_equal(sampler.sample(scene, rig).positions, clip.positions)
