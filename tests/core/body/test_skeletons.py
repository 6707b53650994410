"""People in each naming convention, and creatures, get the right body from any kind of file."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skeletons
from motion_quality.core.config.settings import Settings
from motion_quality.core.data.clip import Character
from motion_quality.core.subject import Subject
from skeletons import chain, clip_of, nameless, pair, person, with_skeleton

SOURCES = pytest.mark.parametrize("source", ["bvh", "scene", "skinned"])
DISGUISES = pytest.mark.parametrize("disguise", [lambda clip: clip, nameless], ids=["named", "nameless"])
CONVENTIONS = {
    "Mixamo": ("Hips Spine Spine1 Neck Head", "Shoulder Arm ForeArm Hand", "UpLeg Leg Foot ToeBase", "rig:{side}{}"),
    "Unreal": (
        "pelvis spine_01 spine_02 neck head",
        "clavicle upperarm lowerarm hand",
        "thigh calf foot ball",
        "{}_{l}",
    ),
    "Unity": (
        "Hips Spine Chest Neck Head",
        "Shoulder UpperArm LowerArm Hand",
        "UpperLeg LowerLeg Foot Toes",
        "{side}{}",
    ),
    "VRM": (
        "Hips Spine Chest Neck Head",
        "Shoulder UpperArm LowerArm Hand",
        "UpperLeg LowerLeg Foot ToeBase",
        "J_Bip_{s}_{}",
    ),
    "Rigify": (
        "spine spine.001 spine.002 spine.003 spine.004",
        "shoulder upper_arm forearm hand",
        "thigh shin foot toe",
        "DEF-{}.{s}",
    ),
    "Biped": (
        "Bip01 Pelvis,Bip01 Spine,Bip01 Spine1,Bip01 Neck,Bip01 Head",
        "Clavicle UpperArm Forearm Hand",
        "Thigh Calf Foot Toe0",
        "Bip01 {s} {}",
    ),
    "SMPL": ("pelvis spine1 spine2 neck head", "collar shoulder elbow wrist", "hip knee ankle foot", "{low}_{}"),
    "CMU": ("root lowerback thorax neck head", "clavicle humerus radius wrist", "femur tibia foot toes", "{l}{}"),
}


def body_of(clip, **chosen):
    return Subject(clip, Settings(**chosen)).body


def among(clip, others):
    """The clip on a rig whose actions have the poses of another clip."""
    return with_skeleton(clip, character=Character(others, {"others": slice(None)}))


def feet_of(clip, disguise=lambda clip: clip, **chosen):
    return sorted(clip.skeleton.names[leg.foot] for leg in body_of(disguise(clip), **chosen).legs)


def sided(*names):
    return sorted(f"{name}.{side}" for name in names for side in "LR")


@SOURCES
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_naming_conventions(convention, source):
    *parts, side = CONVENTIONS[convention]
    body = body_of(clip_of(person(*parts, side=side), source))
    assert [(leg.limb.root, leg.foot, leg.toe) for leg in body.legs] == [(13, 15, 16), (17, 19, 20)]
    assert [(arm.root, arm.end_bone) for arm in body.arms] == [(6, 8), (10, 12)]
    assert (body.spine, body.up, body.is_humanoid) == ((0, 1, 2, 3, 4), "Z", True)


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_names_find_the_ankle_of_a_chibi_with_long_feet(convention):
    trunk, arm, leg, side = CONVENTIONS[convention]
    bones = person(trunk, arm, leg, side=side)
    stubby = [(0.09, 0, 0.93), (0.09, -0.01, 0.8), (0.09, 0, 0.6), (0.09, -0.24, 0.52), (0.09, -0.3, 0.52)]
    body = body_of(clip_of(bones | pair(next(iter(bones)), leg.split(), stubby, side=side), "skinned"))
    assert [leg.limb.end_bone for leg in body.legs] == [15, 19]


def test_structure_overrules_a_shin_that_is_called_a_foot():
    bones = {name: bone for name, bone in person().items() if bone[1][2] > 0.95}
    bones |= pair("Hips", ["Hip", "Leg", "Foot"], [(0, 0, 0.98), (0.3, 0, 0.93), (0.3, -0.01, 0.48), (0.3, 0, 0)])
    body = body_of(clip_of(bones, "skinned"))
    assert [(list(bones)[leg.limb.root], leg.has_ankle) for leg in body.legs] == [("Leg.L", False), ("Leg.R", False)]


def test_a_curved_limb_keeps_its_named_segments():
    points = [(0.09, 0, 0.93), (0.09, 0, 0.72), (0.09, 0, 0.5), (0.09, 0, 0.3), (0.09, 0, 0.08), (0.09, -0.15, 0.02)]
    bones = {name: bone for name, bone in person().items() if bone[1][2] > 0.95}
    bones |= pair("Hips", ["thigh", "thigh.001", "shin", "shin.001", "foot"], points)
    assert body_of(clip_of(bones, sway=0.3)).leg_length == pytest.approx(0.85, abs=0.02)


@SOURCES
@DISGUISES
def test_a_dog_has_four_paws_and_no_arms(disguise, source):
    clip = clip_of(skeletons.dog(), source)
    assert feet_of(clip, disguise) == sided("Hand", "Paw")
    body = body_of(disguise(clip))
    assert (body.arms, body.is_humanoid, clip.skeleton.names[body.spine[-1]]) == ((), False, "Head")
    assert body.leg_length == pytest.approx(0.564, abs=0.01)  # all three segments


@SOURCES
@DISGUISES
def test_an_ant_stands_on_six_tips(disguise, source):
    clip = clip_of(skeletons.ant(), source, sway=0.1)
    assert feet_of(clip, disguise) == sided("FrontLeg2", "MiddleLeg2", "RearLeg2")
    body = body_of(disguise(clip))
    assert (body.up, body.arms, any(leg.has_ankle for leg in body.legs)) == ("Z", (), False)


@SOURCES
@DISGUISES
def test_a_bird_is_no_humanoid(disguise, source):
    clip = clip_of(skeletons.bird(), source)
    assert feet_of(clip, disguise) == sided("Foot")
    assert not body_of(disguise(clip)).is_humanoid


def test_a_bird_that_sits_on_its_hocks_still_stands_on_its_feet():
    legs = [(0.06, 0.1, 0.48), (0.07, -0.1, 0.3), (0.07, 0.1, 0.06), (0.07, -0.06, 0.03), (0.07, -0.14, 0.01)]
    clip = clip_of(skeletons.bird() | pair("Hips", ["Thigh", "Calf", "HorseLink", "Foot"], legs), "bvh")
    assert feet_of(clip, lambda clip: clip) == sided("Foot")
    assert not body_of(clip).is_humanoid


def test_legs_whose_feet_are_controls_hang_from_a_pelvis_that_lies_far_from_them():
    bones = {name: bone for name, bone in person().items() if not name.startswith("Toe")}
    bones["Hips"] = None, np.array([0, -0.7, 0.98]), bones["Hips"][2]
    bones |= {name: (None, *bones[name][1:]) for name in ("Foot.L", "Foot.R")}
    assert feet_of(clip_of(bones, "skinned", sway=0.02), lambda clip: clip) == sided("Foot")


@SOURCES
@DISGUISES
def test_a_person_who_bends_over_with_hands_on_the_floor_is_one(disguise, source):
    down = {"Spine": (1.9, 0, 0), "UpperArm.L": (0, 0, -1.5), "UpperArm.R": (0, 0, 1.5)}
    body = body_of(disguise(clip_of(person(), source, down)))
    assert (len(body.legs), len(body.arms), body.is_humanoid) == (2, 2, True)


@SOURCES
def test_a_tail_does_not_make_an_upright_person_a_creature(source):
    assert body_of(clip_of(person() | skeletons.tail("Hips", (0, 0.1, 0.95), (0, 0.2, -0.05)), source)).is_humanoid


@pytest.mark.parametrize("source", ["scene", "skinned"])
@pytest.mark.parametrize("factor", [0.01, 100])
@DISGUISES
def test_tails_at_the_wrong_scale_change_nothing(disguise, factor, source):
    clip = disguise(clip_of(person(), source))
    sound, body = body_of(clip), body_of(with_skeleton(clip, tips=clip.skeleton.tips * factor))
    assert len(body.legs) == 2
    assert (body.legs, body.arms, body.spine) == (sound.legs, sound.arms, sound.spine)
    assert np.linalg.norm(body.tree.local_tips, axis=1).max() < 0.5


def test_a_last_bone_does_not_get_its_parents_length():
    """Importers copy it, and where bones do not point along their Y axis, the direction means nothing either."""
    clip = clip_of(person(leg="Thigh Shin Foot"))
    tips = clip.skeleton.tips.copy()
    tips[15] = 0, -np.linalg.norm(tips[14]), 0
    assert 0.1 < np.linalg.norm(body_of(with_skeleton(clip, tips=tips)).tree.local_tips[15]) < 0.2
    assert not body_of(with_skeleton(clip, tips=np.roll(tips, 1, axis=1))).tree.local_tips[15].any()


def test_a_coat_that_reaches_the_floor_is_no_pair_of_legs():
    points = [(0.15, 0.1, 0.95), (0.2, 0.15, 0.5), (0.22, 0.18, 0.06), (0.22, 0.2, 0)]
    assert feet_of(clip_of(person() | pair("Hips", ["Coat1", "Coat2", "Coat3"], points), "skinned")) == sided("Foot")


def test_a_rig_in_pieces_whose_skin_misses_a_finger():
    """A control rig hangs each limb from its mechanism, and only some of the skin's points are read."""
    bones = person()
    for at, name in enumerate(("Index", "Middle", "Ring", "Pinky")):
        for side, sign in (("L", 1), ("R", -1)):
            points = [(sign * x, 0.02 * at, 1.43) for x in (0.8, 0.84, 0.87, 0.9)]
            bones |= chain(f"Hand.{side}", [f"{name}{joint}.{side}" for joint in range(3)], points)
    clip = clip_of(bones, "skinned")
    roots = [clip.skeleton.names.index(name) for name in sided("Shoulder", "Thigh")]
    clip = with_skeleton(clip, parents=tuple(-1 if at in roots else up for at, up in enumerate(clip.skeleton.parents)))
    clip.scenery.skin.bones[clip.scenery.skin.bones == len(bones) - 1] = 0
    body = body_of(clip)
    assert (body.tree.members[0], feet_of(clip), len(body.arms)) == (0, sided("Foot"), 2)


@DISGUISES
def test_bones_that_change_their_length_are_still_legs(disguise):
    clip, random = clip_of(person(), "bvh"), np.random.default_rng(0)
    positions = clip.positions.copy()
    positions[:, 13:] += random.normal(0, 0.07, positions[:, 13:].shape)
    body = body_of(disguise(replace(clip, positions=positions)))
    assert ([leg.foot for leg in body.legs], body.tree.loose) == ([15, 19], frozenset())


def with_ik_feet():
    """The feet hang from the root, as an exporter leaves them."""
    bones = {"Root": (None, np.zeros(3), np.array([0, 0.1, 0]))} | person(leg="Thigh Shin Target Toe")
    return bones | {name: ("Root", *bones[name][1:]) for name in ("Hips", "Target.L", "Target.R")}


def test_feet_that_leave_their_legs_stay_feet():
    clip = clip_of(with_ik_feet(), "skinned", {"Thigh.L": (0.8, 0, 0)})
    assert feet_of(clip) == sided("Target")


def test_the_poses_of_all_clips_decide():
    """Alone, a dog that begs for a whole clip has arms."""
    standing, begging = (clip_of(skeletons.dog(), "bvh", {"Spine": (pitch, 0, 0)}) for pitch in (0, -1.4))
    assert feet_of(begging) == sided("Paw")
    assert feet_of(among(begging, standing)) == sided("Hand", "Paw")


def test_a_clip_that_plays_at_another_size_keeps_its_own():
    clip = clip_of(person())
    large = among(replace(clip, positions=100 * clip.positions), clip)
    assert body_of(large).leg_length == pytest.approx(85, abs=0.1)


def test_a_prop_that_slides_is_loose():
    clip = clip_of(person() | chain("Hand.L", ["Sword"], [(0.8, 0, 1.43), (0.8, -0.7, 1.43)]), "skinned")
    clip.positions[:, -1, 1] -= np.linspace(0, 2, len(clip.frames))
    assert body_of(clip).tree.loose == {len(clip.skeleton.names) - 1}


@pytest.mark.parametrize("deforms", [True, False])
def test_any_bone_may_be_chosen(deforms):
    clip = clip_of(person(leg="IK_a IK_b IK_c IK_d"))
    clip = with_skeleton(clip, deforms=tuple(deforms or "IK" not in name for name in clip.skeleton.names))
    assert feet_of(clip) == []
    assert feet_of(clip, feet=("IK_c.L", "IK_c.R")) == sided("IK_c")
    assert feet_of(clip, legs=("IK_a.L", "IK_a.R")) == sided("IK_c")


def test_a_skin_on_the_upper_body_alone_does_not_hide_the_legs():
    clip = clip_of(person(), "skinned")
    skin = clip.scenery.skin
    kept = skin.rest[:, 2] > 1
    upper = replace(skin, rest=skin.rest[kept], bones=skin.bones[kept], weights=skin.weights[kept])
    assert feet_of(replace(clip, scenery=replace(clip.scenery, skin=upper)), lambda clip: clip) == sided("Foot")


def test_fingers_that_grow_from_the_forearm_start_at_the_wrist():
    bones = {name: bone for name, bone in person().items() if not name.startswith("Hand")}
    for side, sign in (("L", 1), ("R", -1)):
        places = [(sign * x, 0, 1.43) for x in (0.66, 0.76, 0.86)]
        bones |= chain(f"Forearm.{side}", [f"Middle1.{side}", f"Middle2.{side}"], places)
    clip = clip_of(bones, "skinned", sway=0.01)
    assert [clip.skeleton.names[arm.end_bone] for arm in body_of(clip).arms] == ["Middle1.L", "Middle1.R"]


@DISGUISES
def test_a_block_figure_stands_on_legs_of_one_bone(disguise):
    clip = clip_of(skeletons.block_figure(), "skinned")
    body = body_of(disguise(clip))
    assert feet_of(clip, disguise) == sided("Leg")
    assert all(leg.limb.is_straight and not leg.has_ankle for leg in body.legs)
    assert (body.leg_length, body.height_cm) == pytest.approx((0.8, 1.9 / 0.8 * 85))


@DISGUISES
def test_a_flat_second_bone_is_a_foot_and_no_shin(disguise):
    feet = pair("Body", ["Leg", "Foot"], [(0.14, 0, 0.8), (0.14, 0, 0.08), (0.14, -0.3, 0)])
    body = body_of(disguise(clip_of(skeletons.block_figure() | feet, "skinned")))
    assert [(leg.limb.is_straight, leg.has_ankle) for leg in body.legs] == [(True, True)] * 2


@DISGUISES
def test_feet_may_float_under_the_body(disguise):
    bones = {name: bone for name, bone in skeletons.block_figure().items() if "." not in name}
    clip = clip_of(bones | pair("Body", ["Foot"], [(0.2, 0, 0.08), (0.2, -0.3, 0)]), "skinned")
    body = body_of(disguise(clip))
    assert feet_of(clip, disguise) == sided("Foot")
    assert all(leg.limb.is_floating for leg in body.legs)
    assert body.leg_length == pytest.approx(0.75, abs=0.01)


@DISGUISES
def test_the_bones_of_a_blob_are_no_legs(disguise):
    bones = chain(None, ["Blob"], [(0, 0, 0.5), (0, 0, 1)]) | pair("Blob", ["Side"], [(0, 0, 0.5), (0.5, 0, 0.35)])
    assert feet_of(clip_of(bones, "skinned"), disguise) == []


def in_pieces(bones):
    """Each limb and each foot is a root of its own."""
    loose = ("Thigh", "Foot", "Shoulder", "UpperArm", "Leg", "Arm", "RearLeg1", "MiddleLeg1", "FrontLeg1")
    return {name: (None, *bone[1:]) if name.partition(".")[0] in loose else bone for name, bone in bones.items()}


@DISGUISES
@pytest.mark.parametrize("build", [person, skeletons.dog, skeletons.ant, skeletons.block_figure])
@settings(max_examples=5)
@given(seed=st.integers(0, 2**32), throw=st.sampled_from([0.0, 0.1, 3.0]), is_split=st.booleans())
def test_no_other_action_takes_a_leg_away(build, disguise, seed, throw, is_split):
    clip = clip_of(in_pieces(build()) if is_split else build(), "skinned")
    random = np.random.default_rng(seed)
    turned = clip_of(build(), "skinned", {name: random.normal(size=3) for name in build()})
    positions = turned.positions + random.normal(0, throw, turned.positions.shape)
    others = replace(clip, positions=positions, rotations=turned.rotations)
    legs = body_of(among(disguise(clip), disguise(others))).legs
    assert len(legs) == len(body_of(clip_of(build(), "skinned")).legs) > 0


@DISGUISES
def test_arms_alone_are_a_body_without_a_floor(disguise):
    bones = chain(None, ["Chest"], [(0, 0, 1.3), (0, 0, 1.43)])
    bones |= {name: bone for name, bone in person().items() if "." in name and bone[1][2] > 1}
    body = body_of(disguise(clip_of(bones, "skinned")))
    assert (body.legs, len(body.arms), body.is_arms_only) == ((), 2, True)
    bones |= chain("Chest", ["Head"], [(0, 0, 1.5), (0, 0, 1.8)])
    assert not body_of(disguise(clip_of(bones, "skinned"))).is_arms_only


def test_a_take_is_upside_down_unless_it_stands_on_its_hands():
    clip = clip_of(person(), "bvh", {"Hips": (np.pi, 0, 0)})
    assert body_of(replace(clip, positions=clip.positions - clip.positions[:, :1])).up == "-Z"
    assert body_of(replace(clip, positions=clip.positions - [0, 0, clip.positions[..., 2].min()])).up == "Z"
