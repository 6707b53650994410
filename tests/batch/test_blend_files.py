"""All that a .blend holds is checked or named, and a fix loses nothing of it."""

import bpy
import pytest

from blank import empty_scene
from example import character, defects, gait
from files import checked, fixed
from motion_quality import api
from motion_quality.batch.jobs import Job
from motion_quality.core.config.selection import Selection
from motion_quality.core.repair.options import FixOptions
from walks import kinds

pytestmark = pytest.mark.usefixtures("warm_workers")

SOUND = gait.walk(30, 2)
SPIKED = defects.spiked(SOUND, "Head", 1, 15)
POP = [("pop", "Head")]


def save(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path


def report_of(path, target=None, **selection):
    options = target and FixOptions(output=str(target))
    return Job(str(path), Selection(**selection), api.Settings(only=["pop"]), options).run().report


def instanced(collection, parent):
    instance = bpy.data.objects.new(f"{collection.name} Instance", None)
    instance.instance_type, instance.instance_collection, instance.location = "COLLECTION", collection, (5, 0, 2)
    parent.objects.link(instance)


def gathered(rig, name):
    collection = bpy.data.collections.new(name)
    rig.users_collection[0].objects.unlink(rig)
    collection.objects.link(rig)
    return collection


def test_a_rig_in_a_nested_instance_is_checked_and_fixed_and_no_scene_is_added(scene, tmp_path):
    character.rig(SOUND, "Hero")
    instanced(gathered(character.rig(SPIKED, "Extra"), "Walker"), crowd := bpy.data.collections.new("Crowd"))
    instanced(crowd, scene.collection)
    extra, hero = checked(source := save(tmp_path / "shot.blend"), only=["pop"])
    assert (kinds(extra), kinds(hero), extra.fps, "'Walker Instance'" in extra.notes[-1]) == (POP, [], 30, True)
    target, _ = fixed(source, "pop")
    assert [kinds(clip) for clip in checked(target, only=["pop"])] == [[], []]
    bpy.ops.wm.open_mainfile(filepath=str(target))
    assert (len(bpy.data.scenes), bpy.data.objects["Extra"].users_scene) == (1, ())


@pytest.fixture
def library(scene, tmp_path):
    """A file with a popped walk in the collection Walker. The open scene is then empty."""
    rig = character.rig(SPIKED)
    rig.animation_data.action.name, gathered(rig, "Walker").use_fake_user = "Walk", True
    path = save(tmp_path / "library.blend")
    empty_scene()
    return path


def test_a_linked_instance_is_checked_and_its_library_is_never_the_output(library, tmp_path):
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.collections = ["Walker"]
    instanced(linked.collections[0], bpy.context.scene.collection)
    character.rig(SPIKED, "Hero")
    shot, before = save(tmp_path / "shot.blend"), library.read_bytes()
    assert [kinds(clip) for clip in report_of(shot, tmp_path / "out.blend").clips] == [[], POP]
    assert "would replace the input" in report_of(shot, library).error and library.read_bytes() == before


def test_no_output_replaces_a_library_that_only_another_input_links(library, tmp_path):
    (folder := tmp_path / "in").mkdir()
    character.rig(SPIKED, "Hero")
    namesake = save(folder / library.name)
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.collections = ["Walker"]
    instanced(linked.collections[0], bpy.context.scene.collection)
    shot, before = save(folder / "shot.blend"), library.read_bytes()
    with pytest.raises(api.InputError, match="would replace the input"):
        api.fix([namesake, shot], output=library.parent)
    assert library.read_bytes() == before and not (library.parent / shot.name).exists()


def test_a_rig_in_an_instance_is_compared(scene, tmp_path):
    instanced(gathered(character.rig(SPIKED, "Extra"), "Walker"), scene.collection)
    shot = save(tmp_path / "shot.blend")
    comparison = api.compare(shot, shot, settings=api.Settings(only=["pop"]))
    assert (comparison.candidate.armature, [finding.check for finding in comparison.inherited]) == ("Extra", ["pop"])


def test_a_rig_whose_linked_action_is_missing_does_not_pass_for_static(library, tmp_path):
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.actions = ["Walk"]
    character.rig(SOUND, "Hero")
    character.rig(SOUND, "Extra").animation_data.action = linked.actions[0]
    shot = save(tmp_path / "shot.blend")
    library.unlink()
    assert "'Extra' needs 'Walk'" in report_of(shot).error
    assert report_of(shot, armature="Hero").error is None


def test_the_actions_that_were_left_out_are_named(scene, tmp_path):
    character.rig(SOUND, "Hero"), character.rig(SPIKED, "Twin")
    assert not any("left out" in note for clip in report_of(save(tmp_path / "a.blend")).clips for note in clip.notes)
    hero, twin = bpy.data.objects["Hero"], bpy.data.objects["Twin"]
    twin.animation_data.action.name, twin.animation_data.action.use_fake_user = "Stumble", True
    twin.animation_data.action = None
    path = save(tmp_path / "b.blend")
    hero.animation_data.action = None
    assert "left out: 'Stumble';" in report_of(save(tmp_path / "c.blend")).error
    assert "left out: 'Stumble';" in report_of(path).clips[0].notes[-1]
    assert not any("left out" in note for clip in report_of(path, all_actions=True).clips for note in clip.notes)


def test_a_file_from_a_newer_blender_is_checked_but_not_saved(scene, tmp_path):
    character.rig(SPIKED)
    bpy.ops.wm.save_as_mainfile(filepath=str(source := tmp_path / "a.blend"), compress=False)
    major, minor, _ = bpy.app.version
    source.write_bytes(source.read_bytes().replace(b"%d%02d" % (major, minor), b"%d%02d" % (major, minor + 1), 1))
    assert kinds(report_of(source).clips[0]) == POP
    assert f"comes from Blender {major}.{minor + 1}" in report_of(source, target := tmp_path / "b.blend").error
    assert target.read_bytes() == source.read_bytes()


def test_the_panels_switch_does_not_get_a_file_past_a_required_check(extension, scene, run, tmp_path):
    character.rig(SPIKED)
    scene.motion_quality.use_pop = False
    assert run("check", shot := save(tmp_path / "a.blend"))[0] == 0
    (tmp_path / "motion-quality.toml").write_text('require = ["pop"]')
    assert run("check", shot)[0] == 1
