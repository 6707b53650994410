"""The Pose checks on creatures and fingers, and what they say once for a rig."""

from dataclasses import replace

import numpy as np
import pytest

import skeletons
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.settings import Settings
from motion_quality.core.data.clip import Character
from motion_quality.core.math import quaternion
from poses import fixed
from skeletons import chain, clip_of, person, with_skeleton


def findings(clip, check, **settings):
    report = analyze(clip, Settings(only=[check], **settings))
    assert report.checks[check].status in ("passed", "found")
    return report.findings


def joined(*clips):
    """The first clip, on a rig that has all of them as its actions."""
    poses = {name: np.concatenate([getattr(clip, name) for clip in clips]) for name in ("positions", "rotations")}
    shared = replace(clips[0], frames=np.arange(float(len(poses["positions"]))), **poses)
    rows = {str(at): slice(at * skeletons.FRAMES, (at + 1) * skeletons.FRAMES) for at in range(len(clips))}
    return with_skeleton(clips[0], character=Character(shared, rows, "0"))


def dog(stifle):
    return clip_of(skeletons.dog(), "skinned", {"Calf.L": (stifle, 0, 0)}, sway=0.05)


def test_a_dogs_stifle_bends_only_the_way_that_it_rests():
    assert findings(dog(0.8), "joint_limit") == ()
    (finding,) = findings(dog(-2.3), "joint_limit")
    assert (finding.bone, "backwards" in finding.message, finding.severity != "info") == ("Calf.L", True, True)


def test_a_joint_that_most_actions_bend_against_its_rest_pose_is_made_so():
    assert findings(joined(dog(-2.3), dog(-2.2), dog(-2.0)), "joint_limit") == ()
    assert len(findings(joined(dog(-2.3), dog(0.2), dog(0.5)), "joint_limit")) == 1


def test_a_joint_that_several_actions_bend_each_way_is_no_hinge():
    assert findings(joined(dog(-2.3), dog(-2.2), dog(0.2), dog(0.5)), "joint_limit") == ()


def test_a_joint_that_leads_no_skin_shows_no_bend():
    clip = dog(-2.3)
    bones, names = clip.scenery.skin.bones, clip.skeleton.names
    bones[bones == names.index("Calf.L")] = names.index("Thigh.L")
    assert findings(clip, "joint_limit") == ()


def hands(left_curl):
    """The fingers rest slightly curled towards the palm, which faces down. The right hand is a fist."""
    bones, turns = person(), {}
    for side, sign, curl in (("L", 1, left_curl), ("R", -1, 1.0)):
        for row, finger in enumerate(("Index", "Middle", "Ring")):
            names = [f"{finger}{joint}.{side}" for joint in range(3)]
            points = [(sign * (0.8 + 0.03 * at), 0.02 * row, 1.43 - 0.002 * at * at) for at in range(4)]
            bones |= chain(f"Hand.{side}", names, points)
            turns |= dict.fromkeys(names, (0, sign * curl, 0))
    return clip_of(bones, "skinned", turns, sway=0.02)


def test_fingers_that_curl_backwards_are_one_finding_and_are_curled_forwards():
    assert findings(hands(1.0), "joint_limit") == findings(hands(-0.3), "joint_limit") == ()
    (finding,) = findings(hands(-1.1), "joint_limit")
    assert (len(finding.bones), finding.bone[-2:], finding.severity) == (9, ".L", "warning")
    _, after = fixed("joint_limit", hands(-1.1))
    tip, hand = (after.skeleton.names.index(name) for name in ("Middle2.L", "Hand.L"))
    assert (after.positions[:, tip, 2] < after.positions[:, hand, 2]).all()


@pytest.mark.parametrize("build", [person, skeletons.dog, skeletons.block_figure])
@pytest.mark.parametrize("count", [8, skeletons.FRAMES])
def test_a_rest_pose_on_the_first_frame_is_a_warning_on_any_body(build, count):
    clip = clip_of(build(), "skinned", {name: (0.6, 0, 0.8) for name in build() if "." in name}).part(slice(count))
    assert all(found.bone for found in findings(clip, "rest_pose"))
    clip.positions[0], clip.rotations[0] = clip.skeleton.rest, quaternion.IDENTITY
    (finding,) = (found for found in findings(clip, "rest_pose") if found.bone is None)
    assert (finding.severity, finding.frame_start, finding.frame_end) == ("warning", 1, 1)


def test_an_upside_down_take_is_named_unless_its_up_axis_is_given():
    clip = clip_of(person(), "bvh", {"Hips": (np.pi, 0, 0)})
    clip = replace(clip, positions=clip.positions - clip.positions[:, :1])
    (finding,) = findings(clip, "rest_pose")
    assert (finding.severity, finding.fixes, "upside down" in finding.message) == ("warning", (), True)
    assert findings(clip, "rest_pose", up="-Z") == ()


def test_a_fact_about_the_rig_is_reported_on_one_action():
    bones = person()
    for name in ("Shin.R", "Foot.R", "Toe.R"):
        bones[name] = (bones[name][0], *(np.array(bones[name][1:]) + np.array([0, 0, 0.1])))
    clip = joined(*[clip_of(bones, "skinned", sway=0.02)] * 2)
    messages = [[found.message for found in findings(replace(clip, action=name), "rest_pose")] for name in "01"]
    assert ["shorter than its twin" in "".join(of_action) for of_action in messages] == [True, False]


@pytest.mark.parametrize("is_skinned", [True, False])
def test_a_bone_that_moves_no_vertex_has_no_visible_pop(is_skinned):
    clip = clip_of(person() | chain("Head", ["Hat", "Feather"], [(0, 0, 1.8), (0, 0, 2.1), (0, 0, 2.4)]), "skinned")
    bones, hat = clip.scenery.skin.bones, clip.skeleton.names.index("Hat")
    bones[bones >= hat + 2 * is_skinned] = clip.skeleton.names.index("Head")
    tipped = quaternion.from_rotation_vector(np.array([1.2, 0, 0]))
    clip.rotations[20, hat:] = tipped
    clip.positions[20, hat + 1] = clip.positions[20, hat] + quaternion.rotate(tipped, np.array([0, 0, 0.3]))
    assert [found.bone for found in findings(clip, "pop")] == ["Hat"] * is_skinned


@pytest.mark.parametrize("top", [0.8, 0.08], ids=["straight", "floating"])
def test_no_check_crashes_on_a_leg_without_a_knee(top):
    names, points = ["Leg", "Foot"], [(0.14, 0, 0.8), (0.14, 0, 0.08), (0.14, -0.3, 0)]
    trunk = {name: bone for name, bone in skeletons.block_figure().items() if "." not in name}
    first = int(top < 0.8)
    report = analyze(clip_of(trunk | skeletons.pair("Body", names[first:], points[first:]), "skinned"), Settings())
    assert report.body.feet == ("Foot.L", "Foot.R")
    assert [result.reason for result in report.checks.values() if result.status == "crashed"] == []
