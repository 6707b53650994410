"""Penetration, judged on the skin and on the meshes of the scene."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import scenes
from example import character, gait
from example.gait import X, Y
from holding import FRAMES, bump, clip_of, fixed, found, rig_of
from keyed import heads
from motion_quality import api
from motion_quality.core.math.arrays import length
from poses import bent, standing

pytestmark = pytest.mark.usefixtures("scene")

CHECK = "self_penetration"
HANGING = np.array([0.33, 0, 0.93]), np.array([-0.33, 0, 0.93])
FRONT = -0.16  # of the box that is the trunk


def blocks(rig):
    """A trunk of known size, and a cube of 6 cm at the left wrist."""
    wrist = np.array(rig.data.bones["Hand.L"].head_local)
    scenes.worn(rig, "Hand.L", wrist - 0.03, wrist + 0.03)
    return scenes.worn(rig, "Spine", (-0.18, FRONT, 0.9), (0.18, 0.2, 1.45))


def reaching(depth_cm):
    """The left hand's cube goes about this deep into the front of the trunk."""
    wrist = np.array([0, FRONT - 0.2, 1.2]) + np.outer(bump(1, 3, 0.5), (0.17 + depth_cm / 100) * Y)
    return rig_of(clip_of(wrist, HANGING[1]))


def sizes(rig, **settings):
    report = api.check_armature(rig, settings=api.Settings(only=[CHECK], **settings))
    assert report.checks[CHECK].reason is None
    return [(each.severity, each.value) for each in report.findings]


@pytest.mark.parametrize("profile", ["mocap", "stylized"])
def test_the_skin_gives_the_size_and_a_deeper_hand_is_never_less_severe(profile):
    severities = []
    for depth_cm in (3, 9, 12, 18):
        blocks(rig := reaching(depth_cm))
        seen = sizes(rig, profile=profile)
        assert [value for _, value in seen] == pytest.approx([depth_cm] * (depth_cm > 3), abs=1.5)
        severities += [severity for severity, _ in seen]
        bpy.data.batch_remove(list(bpy.data.objects))
    assert severities[0] == "warning" and severities[1] != "info" and severities[2] == "error"


def swollen_by_a_shape_key(trunk):
    trunk.shape_key_add()
    key = trunk.shape_key_add()
    for point in key.data:
        point.co.y -= 0.1 * (point.co.y < 0)
    key.value = 1


def swollen_by_a_modifier(trunk):
    modifier = trunk.modifiers.new("Copy", "ARRAY")
    modifier.use_relative_offset, modifier.use_constant_offset = False, True
    modifier.constant_offset_displace = 0, -0.1, 0


@pytest.mark.parametrize("swell", [swollen_by_a_shape_key, swollen_by_a_modifier])
def test_shape_keys_and_modifiers_count(swell):
    swell(blocks(rig := reaching(1)))
    objects = set(bpy.data.objects)
    assert [value for _, value in sizes(rig)] == pytest.approx([11], abs=1.5)
    assert set(bpy.data.objects) == objects and len(bpy.data.scenes) == 1


def test_an_open_skin_with_flipped_normals_on_a_mirrored_rig_has_an_inside():
    trunk = blocks(rig := reaching(11))
    corners = [vertex.co[:] for vertex in trunk.data.vertices]
    faces = [face.vertices[:][:: (-1) ** face.index] for face in trunk.data.polygons if face.normal.z > -0.5]
    trunk.data.clear_geometry()
    trunk.data.from_pydata(corners, [], faces)
    (trunk.vertex_groups.get("Spine") or trunk.vertex_groups.new(name="Spine")).add(range(8), 1, "REPLACE")
    for mesh in (each for each in bpy.data.objects if each != rig):
        mesh.parent = rig
    rig.scale = -2, 2, 2
    assert [value for _, value in sizes(rig)] == pytest.approx([11], abs=1.5)


def test_what_overlaps_at_rest_is_the_design():
    rig = character.rig(gait.walk(30, 2))
    character.skin(rig)
    scenes.worn(rig, "Hips", (-0.6, -0.6, 0.5), (0.6, 0.6, 1.1))  # a barrel, with the hands inside
    assert sizes(rig) == []


def with_sword(rig, is_constrained=False, name="Sword"):
    """The blade points backwards from the left hand, which passes in front of the chest."""
    bpy.context.scene.frame_set(1)
    hand = rig.pose.bones["Hand.L"]
    sword = scenes.box(name, np.subtract(hand.head, (0.01, 0, 0.02)), np.add(hand.head, (0.01, 0.8, 0.02)))
    if is_constrained:
        link = sword.constraints.new("CHILD_OF")
        link.target, link.subtarget, link.inverse_matrix = rig, hand.name, hand.matrix.inverted()
        link.set_inverse_pending = False
    else:
        sword.parent, sword.parent_type, sword.parent_bone = rig, "BONE", hand.name
        sword.matrix_parent_inverse = (hand.matrix @ Matrix.Translation((0, hand.length, 0))).inverted()
    return sword


def swinging():
    return rig_of(clip_of(np.array([0.36, -0.33, 1.25]) + np.outer(bump(1, 3, 0.5), -0.3 * X), HANGING[1]))


@pytest.mark.parametrize("is_constrained", [False, True])
@pytest.mark.parametrize("is_skinned", [False, True])
def test_a_blade_through_the_chest_is_named_and_pushed_out(is_constrained, is_skinned):
    rig = swinging()
    if is_skinned:
        blocks(rig)
    sword = with_sword(rig, is_constrained)

    def from_spine_cm():
        bpy.context.scene.frame_set(61)
        ends = np.array([sword.matrix_world @ vertex.co for vertex in sword.data.vertices])
        blade = np.linspace(ends[[0, 1, 4, 5]].mean(axis=0), ends[[2, 3, 6, 7]].mean(axis=0))
        return 100 * length(blade[:, :2]).min()

    (finding,), before = found(rig, CHECK), from_spine_cm()
    assert (finding.bone, finding.other) == ("Hand.L", "Sword") and finding.message.startswith("'Sword' goes")
    assert [each.status for each in fixed(rig, CHECK).repairs] == ["applied"]
    assert before < 8 and from_spine_cm() > (17 if is_skinned else 11)


def test_weapons_that_share_a_hand_are_left_out_with_a_note():
    blocks(rig := swinging())
    with_sword(rig)
    spare = with_sword(rig, name="Spare")
    report = api.check_armature(rig, settings=api.Settings(only=[CHECK]))
    assert report.findings == () and any(note.endswith(("Sword, Spare", "Spare, Sword")) for note in report.notes)
    spare.hide_set(True)
    assert [each.other for each in found(rig, CHECK)] == ["Sword"]


@pytest.mark.parametrize("is_skinned", [False, True])
@pytest.mark.parametrize("thickness", [0.5, 0.04])
def test_a_walk_through_a_cupboard_or_a_door_is_one_finding_and_lifts_nobody(is_skinned, thickness):
    rig = character.rig(gait.walk(30, 3))
    if is_skinned:
        character.skin(rig)
    scenes.floor()
    cupboard = scenes.box("Cupboard", (-0.6, -1.6 - thickness, 0), (0.6, -1.6, 1.4))
    before = heads(rig, FRAMES[:91], ["Hips"])
    (finding,) = (each for each in api.fix_armature(rig).findings if each.severity != "info")
    assert (finding.check, finding.other, finding.fixes) == (CHECK, "Cupboard", ())
    assert heads(rig, FRAMES[:91], ["Hips"]) == pytest.approx(before, abs=0.005)
    assert sizes(rig, props=[]) == []
    cupboard.location.x = 1.2
    assert sizes(rig) == []


@pytest.mark.parametrize(("top", "is_inside"), [(0.42, False), (0.52, True), (0.56, True), (0.65, True)])
def test_hips_inside_a_seat_are_found(top, is_inside):
    sitting = standing(30, 2)
    sitting.root[:, 2] -= 0.42
    for side in "LR":
        sitting = bent(bent(sitting, f"Thigh.{side}", -90 * X, -2, 9), f"Shin.{side}", 90 * X, -2, 9)
    character.skin(rig := character.rig(sitting))
    scenes.floor()
    scenes.box("Stool", (-0.17, -0.25, 0), (0.17, 0.2, top))
    report = api.check_armature(rig, settings=api.Settings(only=[CHECK, "ground_penetration"]))
    assert {each.other for each in report.findings if each.severity != "info"} == ({"Stool"} if is_inside else set())


def test_a_room_a_collider_a_button_and_a_hat_are_no_obstacles():
    character.skin(rig := character.rig(standing(30, 2)))
    scenes.box("Room", (-3, -3, 0), (3, 3, 3))
    scenes.box("Collider", (-0.3, -0.3, 0), (0.3, 0.3, 1.2)).display_type = "WIRE"
    scenes.box("Button", (-0.04, -0.08, 1.3), (0.04, 0, 1.38))
    link = scenes.box("Helmet", (-0.15, -0.15, 1.5), (0.15, 0.15, 1.9)).constraints.new("CHILD_OF")
    link.target, link.subtarget = rig, "Head"
    assert sizes(rig) == []


def test_an_action_that_is_only_tried_on_the_rig_meets_no_furniture():
    rig = character.rig(gait.walk(30, 3))
    scenes.box("Cupboard", (-0.6, -2, 0), (0.6, -1.6, 1.4))
    assert sizes(rig)
    assert api.check_armature(rig, action=rig.animation_data.action.copy()).checks[CHECK].status == "passed"


def test_the_skins_confirm_a_collision_and_give_its_size():
    first, second = rig_of(clip_of(*HANGING), "A"), rig_of(clip_of(*HANGING), "B", at=(0, -0.25, 0))
    for rig in (first, second):
        blocks(rig)
    for mesh in (each for each in bpy.data.objects if each.type == "MESH"):
        mesh.parent = mesh.find_armature()
    second.location.y = -0.22  # the fronts of the trunks overlap by 10 cm
    assert found(first, "collision") == []
    for rig in (first, second):
        rig.children[-1].data.transform(Matrix.Translation((0, -0.08, 0)))
    assert [each.value for each in found(first, "collision")] == pytest.approx([26 + 3], abs=2)  # both sway by 1.5 cm
