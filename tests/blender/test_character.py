"""The clips of one rig share one character."""

import bpy
import numpy as np
import pytest

from example import character, gait
from motion_quality import api
from motion_quality.batch.blends import BlendFile
from motion_quality.blender import comparing
from motion_quality.blender.io import clips
from motion_quality.core.config.selection import Selection


@pytest.fixture
def rig(scene):
    """A skinned mannequin with three walks."""
    rigs = [character.rig(gait.walk(30, seconds)) for seconds in (1, 1.5, 2)]
    bpy.data.batch_remove(rigs[1:])
    character.skin(rigs[0])
    return rigs[0]


def subjects(scene):
    takes = clips.scene_takes(Selection(all_actions=True))
    return [comparing.subject_of(scene, take, api.Settings()) for take in takes]


def test_all_actions_get_the_same_body(scene, rig):
    first, *others = subjects(scene)
    assert all(other.character is first.character and other.body is first.body for other in others)
    assert first.body.height_cm == pytest.approx(180, abs=8)


def test_the_character_holds_both_ends_of_each_action(scene, rig):
    for subject in subjects(scene):
        shared = subject.clip.skeleton.character
        poses = shared.poses.positions[shared.actions[subject.clip.action]]
        assert np.allclose(poses[[0, -1]], subject.clip.positions[[0, -1]], atol=1e-5)


def test_the_next_run_sees_an_edit_of_the_skin(scene, rig):
    before = subjects(scene)[0].body.height_cm
    for vertex in rig.children[0].data.vertices:
        vertex.co.z += 0.2 * (vertex.co.z > 1.7)
    assert subjects(scene)[0].body.height_cm == pytest.approx(before + 20, abs=1)


def test_a_mirror_modifier_gives_the_other_side_its_skin(scene, rig):
    import bmesh  # only after bpy

    whole, mesh = subjects(scene)[0].body, bmesh.new()
    mesh.from_mesh(rig.children[0].data)
    bmesh.ops.delete(mesh, geom=[vertex for vertex in mesh.verts if vertex.co.x < -1e-4])
    mesh.to_mesh(rig.children[0].data)
    rig.children[0].modifiers.new("Mirror", "MIRROR")
    rig.children[0].modifiers.move(1, 0)
    mirrored = subjects(scene)[0].body
    assert [leg.foot for leg in mirrored.legs] == [leg.foot for leg in whole.legs]
    assert (len(mirrored.legs), mirrored.tree.unseen) == (2, frozenset())


def test_a_run_through_a_blend_files_actions_shares_one_character(rig):
    characters = []
    BlendFile(Selection(all_actions=True), api.Settings(only=["pop"])).check(
        lambda analysis, report: characters.append(analysis.subject.character) or report
    )
    assert len(characters) == 3 and len(set(map(id, characters))) == 1


def test_a_hidden_outfit_is_no_skin_but_a_body_that_is_hidden_for_speed_is(scene, rig):
    def bottom():
        return subjects(scene)[0].clip.scenery.skin.rest[:, 2].min()

    body, barefoot = rig.children[0], bottom()
    stilts = body.copy()
    stilts.data = body.data.copy()
    scene.collection.objects.link(stilts)
    for vertex in stilts.data.vertices:
        vertex.co.z -= 0.2
    assert bottom() == pytest.approx(barefoot - 0.2, abs=1e-3)
    stilts.hide_viewport = True
    assert bottom() == pytest.approx(barefoot, abs=1e-3)
    bpy.data.objects.remove(stilts)
    body.hide_viewport = True
    assert bottom() == pytest.approx(barefoot, abs=1e-3)


def test_an_action_that_a_better_fitting_rig_plays_is_tried_on_this_one_only_by_name(scene, rig):
    other = character.rig(gait.walk(30, 1))
    other.data.bones["Head"].name = "Skull"
    name = other.animation_data.action.name

    def players(**selection):
        return {take.rig for take in clips.scene_takes(Selection(**selection)) if take.track.action.name == name}

    assert (players(all_actions=True), players(action=name)) == ({other}, {rig, other})
