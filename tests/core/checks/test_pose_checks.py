"""Joints, twist, shoulders, rest pose and clipping: sound, borderline and defective, and each fix."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from example.gait import X, Y, Z, ease
from motion_quality import api
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.settings import Settings
from motion_quality.core.data import array_clip
from motion_quality.core.math import quaternion
from motion_quality.core.math.arrays import length, unit
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.repair.session import Session
from poses import across, at, bent, biased, clip_of, every_body, fixed, found, standing
from walks import check, kinds

ALONG_ARM = unit(gait.TAILS[gait.NAMES.index("Forearm.L")] - gait.HEADS[gait.NAMES.index("Forearm.L")])


def assert_kept(before, after, bone, size, within_cm):
    assert length(at(after, bone, size) - at(before, bone, size)).max() < within_cm
    own = before.skeleton.names.index(bone)
    assert np.degrees(quaternion.angle_between(before.rotations[:, own], after.rotations[:, own])).max() < 0.5


def lifted_leg(rate):
    """So that its knee can do anything without touching the ground."""
    return biased(standing(rate), "Thigh.L", -45 * X)


# The axis, the degrees that are allowed, the words, and what must stay.
JOINTS = {
    "Shin.L back": (-X, 10, "knee bends 35° backwards", "Foot.L"),
    "Shin.L side": (-Y, 22, "knee bends 47° sideways", "Foot.L"),
    "Forearm.R back": (X, 15, "elbow bends 40° backwards", "Hand.R"),
    "Head twist": (Z, 90, "neck twists 25° further", "Hand.L"),
    "Neck back": (-X, 85, "neck bends 25° further", "Hand.L"),
    "Spine side": (Y, 60, "spine bends 25° further", "Foot.L"),
}


@every_body
@pytest.mark.parametrize("name", JOINTS)
def test_a_joint_beyond_its_range(rate, size, name):
    bone, (axis, allowed, words, kept) = name.split()[0], JOINTS[name]
    assert found("joint_limit", bent(lifted_leg(rate), bone, axis * (allowed + 3)), size) == []
    wrong = bent(lifted_leg(rate), bone, axis * (allowed + 25))
    (finding,) = found("joint_limit", wrong, size)
    assert (finding.bone, finding.value, words in finding.message) == (bone, pytest.approx(25, abs=1), True)
    assert finding.frame_start / rate < 1.2 and finding.frame_end / rate > 1.8
    assert_kept(*fixed("joint_limit", wrong, size), kept, size, 0.5)


@pytest.mark.parametrize(("bone", "degrees"), [("Shin.L", 155 * X), ("Forearm.L", -150 * X), ("Spine", 95 * X)])
def test_a_deep_bend_the_right_way_is_sound(bone, degrees):
    assert found("joint_limit", bent(lifted_leg(60), bone, degrees)) == []


def test_a_bent_knee_may_point_aside_as_a_turned_hip_would_put_it():
    def pointing(degrees):
        return bent(biased(lifted_leg(60), "Shin.L", 90 * X), "Shin.L", degrees * Y)

    assert found("joint_limit", pointing(45)) == []
    assert "sideways" in found("joint_limit", pointing(75))[0].message


def rising(rate, overreach):
    """The hips rise this much further than the legs reach, as over an IK target that is too low."""
    still = standing(rate)
    wanted = 0.85 + overreach - 0.12 * (1 - np.sin(np.pi * np.clip((still.times - 1) / 0.7, 0, 1)))
    half = np.arccos(np.minimum(wanted / 0.85, 1))
    turns = still.turns.copy()
    for side in gait.SIDES:
        for name, times in (("Thigh", -1), ("Shin", 2), ("Foot", -1)):
            turns[:, gait.NAMES.index(f"{name}.{side}")] = gait.about(X, times * half)
    return replace(still, root=still.root + np.outer(wanted - 0.85, Z), turns=turns)


@every_body
def test_a_knee_that_snaps_straight(rate, size):
    assert found("joint_limit", rising(rate, -0.003), size) == []
    findings = found("joint_limit", rising(rate, 0.05), size)
    assert {(each.bone, "snaps straight" in each.message) for each in findings} == {("Shin.L", True), ("Shin.R", True)}
    assert_kept(*fixed("joint_limit", rising(rate, 0.05), size), "Foot.L", size, 0.8)


def test_joints_are_judged_from_places_alone_but_twist_is_not():
    walk = bent(biased(gait.walk(), "Thigh.L", -30 * X), "Shin.L", -90 * X)
    report = api.check_arrays(gait.PARENTS, rate=30, positions=walk.world()[0], names=gait.NAMES)
    assert ("joint_limit", "Shin.L") in kinds(report)
    assert report.checks["twist"].status == "skipped"


@every_body
@pytest.mark.parametrize(
    ("bone", "axis", "end"),
    [
        ("Hand.L", ALONG_ARM, "Hand.L"),
        ("Forearm.L", ALONG_ARM, "Hand.L"),
        ("UpperArm.L", ALONG_ARM, "Hand.L"),
        ("Thigh.L", Z, "Foot.L"),
    ],
)
def test_a_wrung_limb(rate, size, bone, axis, end):
    assert found("twist", bent(lifted_leg(rate), bone, 95 * axis), size) == []
    wrong = bent(lifted_leg(rate), bone, 140 * axis)
    (finding,) = found("twist", wrong, size)
    assert (finding.bone, finding.value) == (bone, pytest.approx(140, abs=2))
    assert_kept(*fixed("twist", wrong, size), end, size, 0.05)


def notes(check, walk):
    return [each.severity for each in analyze(clip_of(walk), Settings(only=[check])).findings]


def test_a_twist_that_a_performer_could_make_is_a_note():
    assert notes("twist", bent(standing(), "Hand.L", 115 * ALONG_ARM)) == ["info"]
    raised = biased(standing(), "UpperArm.L", -80 * Y)
    assert notes("twist", bent(raised, "UpperArm.L", 135 * ALONG_ARM)) == ["info"]
    assert notes("twist", bent(raised, "UpperArm.L", 170 * ALONG_ARM)) == ["error"]


def with_twist_bone(share, degrees):
    walk, forearm = bent(standing(), "Hand.L", degrees * ALONG_ARM), gait.NAMES.index("Forearm.L")
    own = quaternion.mixed(quaternion.IDENTITY, walk.turns[:, forearm + 1], share)
    offsets, turns = np.vstack([gait.OFFSETS, gait.OFFSETS[forearm + 1] / 2]), np.hstack([walk.turns, own[:, None]])
    return array_clip.from_arrays((*gait.PARENTS, forearm), 60, offsets, turns, walk.root, (*gait.NAMES, "Twist"))


def test_a_twist_bone_shares_the_twist_or_fails_to_follow():
    assert found("twist", with_twist_bone(0.5, 140)) == found("twist", with_twist_bone(0, 60)) == []
    (finding,) = found("twist", with_twist_bone(0, 90))
    assert "Twist does not follow" in finding.message and finding.limit < finding.value
    before, after = fixed("twist", with_twist_bone(0, 90))
    turned = np.degrees(quaternion.angle_between(before.rotations, after.rotations)).max(axis=0)
    assert {name: round(each) for name, each in zip(before.skeleton.names, turned, strict=True) if each > 1} == {
        "Twist": 45
    }


def reaching_up(rate, arm, lift=0):
    return bent(
        bent(biased(standing(rate), "Forearm.L", -20 * X), "UpperArm.L", -(arm - lift) * Y), "Shoulder.L", -lift * Y
    )


@every_body
def test_a_dead_collarbone(rate, size):
    assert (
        found("shoulder", reaching_up(rate, 160, lift=20), size)
        == found("shoulder", reaching_up(rate, 130), size)
        == []
    )
    (finding,) = found("shoulder", reaching_up(rate, 160), size)
    assert (finding.bone, finding.value) == ("Shoulder.L", pytest.approx(22, abs=1))
    before, after = fixed("shoulder", reaching_up(rate, 160), size)
    assert_kept(before, after, "Hand.L", size, 0.5)
    assert (at(after, "UpperArm.L", size) - at(before, "UpperArm.L", size))[:, 2].max() > 5


def test_a_collarbone_that_an_animator_leaves_down_is_a_note():
    report = analyze(clip_of(reaching_up(60, 170)), Settings(only=["shoulder"], profile="game"))
    assert [finding.severity for finding in report.findings] == ["info"]


def hunched(rate, degrees):
    walk = gait.walk(rate, 3)
    for side, sign in gait.SIDES.items():
        walk = biased(biased(walk, f"Shoulder.{side}", -sign * degrees * Y), f"UpperArm.{side}", sign * degrees * Y)
    return walk


@every_body
def test_shoulders_that_are_hunched_for_good(rate, size):
    assert (
        found("shoulder", hunched(rate, 14), size)
        == found("shoulder", bent(gait.walk(rate), "Shoulder.L", -30 * Y), size)
        == []
    )
    assert [(each.bone, round(each.value)) for each in found("shoulder", hunched(rate, 28), size)] == [
        ("Shoulder.L", 28),
        ("Shoulder.R", 28),
    ]
    assert_kept(*fixed("shoulder", hunched(rate, 28), size), "Hand.R", size, 0.5)


def bow_legged(rate, degrees):
    walk = gait.walk(rate, 4)
    for name, times in (("Thigh.L", -0.5), ("Shin.L", 1), ("Foot.L", -0.5)):
        walk = biased(walk, name, times * degrees * Y)
    return walk


def lopsided(rate, degrees):
    return biased(biased(gait.walk(rate, 4), "Shoulder.R", -(degrees + 5) * Y), "UpperArm.R", (degrees + 5) * Y)


BIASES = {
    "Shin.L": (bow_legged, "knee is bent"),
    "Foot.R": (lambda rate, degrees: biased(gait.walk(rate, 4), "Foot.R", degrees * Y), "onto its edge"),
    "Shoulder.R": (lopsided, "lower than the other"),
    "Head": (lambda rate, degrees: biased(gait.walk(rate, 4), "Head", (60 + degrees) * Z), "Never comes within"),
}


@every_body
@pytest.mark.parametrize("bone", BIASES)
def test_a_constant_bias(rate, size, bone):
    make, words = BIASES[bone]
    assert found("rest_pose", make(rate, 7), size) == []
    (finding,) = found("rest_pose", make(rate, 18), size)
    assert (finding.bone, finding.value, words in finding.message) == (bone, pytest.approx(18, abs=3), True)
    fixed("rest_pose", make(rate, 18), size)


@every_body
@pytest.mark.parametrize("end", [0, -1])
def test_a_stray_calibration_frame(rate, size, end):
    walk = gait.walk(rate, 3)
    turns = walk.turns.copy()
    turns[end] = quaternion.IDENTITY
    for side, sign in gait.SIDES.items():
        turns[end, gait.NAMES.index(f"UpperArm.{side}")] = gait.about(Y, np.array([-1.45 * sign]))
    (finding,) = found("rest_pose", replace(walk, turns=turns), size)
    assert finding.frame_start == finding.frame_end == (len(turns) if end else 1)
    _, after = fixed("rest_pose", replace(walk, turns=turns), size)
    assert length(after.positions - clip_of(walk, size).positions).max() * 100 / size < 5


def test_a_slight_bias_is_a_note_and_one_in_hand_made_motion_is_meant():
    assert notes("rest_pose", biased(gait.walk(30, 4), "Foot.R", 12 * Y)) == ["info"]
    tilted = biased(gait.walk(30, 4), "Foot.R", 20 * Y)
    assert (len(found("rest_pose", tilted)), found("rest_pose", tilted, profile="game")) == (1, [])


def test_feet_that_are_splayed_with_the_legs_in_the_rest_pose_stand_flat():
    clip = clip_of(gait.walk(30, 4))
    rest = clip.skeleton.rest.copy()
    for side, sign in gait.SIDES.items():
        thigh = clip.skeleton.names.index(f"Thigh.{side}")
        leg, splay = slice(thigh, thigh + 4), quaternion.from_rotation_vector(-sign * np.radians(20) * Y)
        rest[leg] = rest[thigh] + quaternion.rotate(splay, rest[leg] - rest[thigh])
        clip.rotations[:, leg] = quaternion.multiply(clip.rotations[:, leg], quaternion.inverse(splay))
    assert notes("rest_pose", replace(clip, skeleton=replace(clip.skeleton, rest=rest))) == []


def test_a_rest_pose_that_is_no_body_and_limbs_of_two_lengths():
    clip = clip_of(walk := gait.walk())
    thigh = clip.skeleton.names.index("Thigh.L")
    rest = clip.skeleton.rest.copy()
    leg = slice(thigh, thigh + 4)  # points up at rest
    rest[leg] = rest[thigh] + quaternion.rotate(np.eye(4)[1], rest[leg] - rest[thigh])
    clip.rotations[:, leg] = quaternion.multiply(clip.rotations[:, leg], np.eye(4)[1])
    (finding,) = analyze(
        replace(clip, skeleton=replace(clip.skeleton, rest=rest)), Settings(only=["rest_pose"])
    ).findings
    assert finding.severity == "info"  # a convention of the file
    assert ("no standing body" in finding.message, finding.fixes) == (True, ())
    offsets = gait.OFFSETS * np.where(np.isin(gait.NAMES, ["Forearm.R", "Hand.R"]), 0.88, 1)[:, None]
    uneven = array_clip.from_arrays(gait.PARENTS, 30, offsets, walk.turns, walk.root, gait.NAMES)
    (finding,) = analyze(uneven, Settings(only=["rest_pose"])).findings
    assert finding.severity == "info"
    assert (finding.bone, finding.message) == ("UpperArm.R", "This limb is 6.4 cm shorter than its twin")


@every_body
def test_an_arm_through_the_body(rate, size):
    assert found("self_penetration", across(rate, 25), size) == []
    (finding,) = found("self_penetration", across(rate, -10), size)
    assert finding.bone in ("Forearm.L", "Hand.L") and finding.value > 8
    assert finding.message.endswith(("Hips", "Chest"))
    before, after = fixed("self_penetration", across(rate, -10), size)
    assert 4 < length(at(after, "Hand.L", size) - at(before, "Hand.L", size)).max() < 16
    assert np.array_equal(at(after, "Hand.R"), at(before, "Hand.R"))


@every_body
def test_a_leg_that_swings_through_the_other(rate, size):
    def crossing(meters):
        middle = gait.strike("L", 2) - 0.25
        return gait.walk(
            rate,
            4,
            {
                "L": lambda t: np.outer(
                    ease(t, middle - 0.2, middle - 0.03) - ease(t, middle + 0.08, middle + 0.25), -meters * X
                )
            },
        )

    assert found("self_penetration", crossing(0.1), size) == []
    (finding,) = found("self_penetration", crossing(0.2), size)
    assert finding.bone.endswith(".L") and finding.message.endswith(".R")
    before, after = fixed("self_penetration", crossing(0.2), size)
    assert np.array_equal(at(after, "Foot.R"), at(before, "Foot.R"))


def test_crossed_arms_a_hand_on_a_hip_and_an_armpit_are_no_defect():
    crossed = bent(bent(bent(across(60, 35), "UpperArm.R", -35 * X), "UpperArm.R", 85 * Z), "Forearm.R", -90 * X)
    on_hip = bent(bent(bent(standing(), "UpperArm.L", -38 * Y), "UpperArm.L", -90 * Z), "Forearm.L", -95 * X)
    assert 12 < at(clip_of(on_hip), "Hand.L")[90, 0] < 20
    for each in (crossed, on_hip, bent(standing(), "UpperArm.L", 10 * Y)):
        assert found("self_penetration", each) == []


def test_a_hand_that_presses_on_a_thigh_is_no_finding():
    leaning = bent(bent(bent(standing(), "Thigh.L", -70 * X), "UpperArm.L", -35 * X + 14 * Y), "Spine", 20 * X)
    assert notes("self_penetration", leaning) == []


def test_fix_all_changes_the_performance_only_when_asked():
    clip = clip_of(defects.spiked(bent(standing(), "Hand.L", 140 * ALONG_ARM), "Head", 0.5, 15))
    for only, applied in ((None, ["remove_pop"]), (["twist", "pop"], ["remove_pop", "spread_twist"])):
        assert [
            each.fix for each in FixOptions().carry_out(Session(ArrayDraft(clip), api.Settings(only=only)))
        ] == applied


def test_a_body_without_legs_or_collarbones_skips_with_a_reason():
    report = analyze(clip_of(gait.walk()), api.Settings(feet=[]))
    skipped = {name for name, each in report.checks.items() if each.reason == "No legs were found"}
    assert skipped >= {"twist", "shoulder", "self_penetration", "ballistic", "balance"}
    assert check(gait.walk(), hands=[]).checks["shoulder"].reason == "No collarbones were found"


@pytest.mark.parametrize("moment", [1.5, 1.65, 1.8, 1.95, 2.1])
def test_lifting_a_sunken_body_is_kept_over_a_slide_and_snaps_no_knee(moment):
    sliding = gait.walk(30, 5, {"L": defects.slide("L", 1, 0.04)})
    session = Session(
        ArrayDraft(clip_of(defects.raised(sliding, moment, moment + 0.2, -0.075))),
        Settings(only=["ground_penetration"]),
    )
    assert [each.status for each in FixOptions().carry_out(session)] == ["applied"]
    after = session.analysis.subject.clip
    assert found("ground_penetration", after) == found("joint_limit", after) == []


@pytest.mark.parametrize(("degrees", "severity"), [(18, "info"), (25, "warning")])
def test_a_knee_as_supple_as_a_dancers_is_a_note(degrees, severity):
    report = analyze(clip_of(bent(lifted_leg(60), "Shin.L", -degrees * X)), Settings(only=["joint_limit"]))
    assert [each.severity for each in report.findings] == [severity]
