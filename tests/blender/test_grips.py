"""Grips are found from the motion, lost ones are reported and pinned, and hands that hold nothing are left alone."""

import bpy
import numpy as np
import pytest

import scenes
from example.gait import X, Y, Z, ease
from holding import FRAMES, SWING, TIMES, both, bump, clapping, clip_of, fixed, found, palms, rig_of, slip_cm, staff
from keyed import all_keys, changed_bones, heads, select
from motion_quality import api
from motion_quality.core.analysis.run import analyze
from motion_quality.ui.state import results

pytestmark = pytest.mark.usefixtures("scene")

LEFT_ARM = {"UpperArm.L", "Forearm.L", "Hand.L"}
STRAYS = {
    "comes off and back": np.outer(bump(1.5, 2.5), -0.07 * Z),
    "slips along and back": np.outer(bump(1.5, 2.5), 0.08 * X),
    "creeps along": np.outer(ease(TIMES, 1, 3.6), 0.07 * X),
    "comes off for good": np.outer(ease(TIMES, 1.5, 1.8), -0.09 * Z),
}


def holder(kind, off):
    rig = rig_of(clip_of(*both(0.05 if kind == "clasp" else 0.3, off)))
    if kind in ("weapon", "prop"):
        staff(rig, SWING if kind == "prop" else None)
    return rig


def report_of(rig):
    return api.check_armature(rig, settings=api.Settings(only=["lost_grip"]))


def grips_of(report):
    return [(each.bone, each.other, each.frame_start, each.frame_end) for each in report.grips]


@pytest.mark.parametrize(
    ("kind", "held"),
    [
        ("weapon", [("Hand.L", "Staff")]),
        ("prop", [("Hand.L", "Staff"), ("Hand.R", "Staff")]),
        ("clasp", [("Hand.L", "Hand.R")]),
        ("unseen", [("Hand.L", "Hand.R")]),
    ],
)
def test_a_sound_grip_is_listed_and_passes(kind, held):
    report = report_of(holder(kind, 0))
    assert (grips_of(report), report.findings) == ([(*each, 1, 121) for each in held], ())


@pytest.mark.parametrize(
    ("kind", "stray"),
    [*(("weapon", each) for each in STRAYS), *((each, "comes off and back") for each in ("prop", "clasp", "unseen"))],
)
def test_a_lost_grip_is_found_and_pinned(kind, stray):
    rig = holder(kind, STRAYS[stray])
    (finding,) = found(rig, "lost_grip")
    assert (finding.bone, finding.other) == ("Hand.L", "Staff" if kind in ("weapon", "prop") else "Hand.R")
    before, keys = palms(rig), all_keys(rig)
    assert finding.value == pytest.approx(slip_cm(before[:, 0], before[:, 1]), abs=0.7)
    assert not fixed(rig, "lost_grip").findings
    after = palms(rig)
    assert slip_cm(after[:, 0], after[:, 1]) < 1 and changed_bones(keys, all_keys(rig)) <= LEFT_ARM


@pytest.mark.parametrize("way", [-0.07 * Z, -0.07 * X])
def test_the_hand_that_strays_is_the_one_at_fault(way):
    left, right = both(0.05)
    (finding,) = analyze(
        clip_of(left, right + np.outer(bump(1.5, 2.5), way)), api.Settings(only=["lost_grip"])
    ).findings
    assert (finding.bone, finding.other) == ("Hand.R", "Hand.L")


@pytest.mark.parametrize(
    "clip",
    [
        clapping(),
        clip_of(*both(0.06, np.outer(bump(1.5, 2.5), 0.1 * X), 0 * SWING)),
        clip_of(*both(0.06, np.outer(0.15 * np.sin(4 * TIMES), Z), 0 * SWING)),
        clip_of(*both(0.05, np.outer(ease(TIMES, 2, 2.6), 0.2 * X - 0.25 * Z + 0.15 * Y))),
        clip_of(*both(np.outer(0.3 + 0.14 * bump(1.5, 2.5), np.ones(3)))),
    ],
    ids=["clap", "rest near each other and gesture", "pass", "let go", "swing alike and spread"],
)
def test_hands_that_hold_nothing_lose_no_grip(clip):
    assert analyze(clip, api.Settings(only=["lost_grip"])).findings == ()


@pytest.mark.parametrize(
    ("off", "count"),
    [
        (np.outer(bump(1.5, 2.7, 0.4), 0.15 * Y - 0.25 * Z), 2),
        (np.outer(ease(TIMES, 2, 2.2), 0.12 * X), 2),
    ],
    ids=["reload", "regrip"],
)
def test_letting_go_of_a_weapon_and_taking_it_again_are_two_grips(off, count):
    report = report_of(holder("weapon", off))
    assert (len(report.grips), report.findings) == (count, ())


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_partner_that_lets_its_hand_drift_is_the_one_to_pin(is_lost):
    sway, off = np.outer(0.05 * np.sin(3 * TIMES), Z), STRAYS["comes off and back"] * is_lost
    first = rig_of(clip_of(np.array([0.2, -0.3, 1.2]) + sway + off, (-0.3, 0, 0.95)), "A")
    second = rig_of(clip_of((0.3, 0, 0.95), np.array([-0.2, -0.3, 1.2]) + sway), "B", at=(0.03, -0.76, 0))
    assert [(e.bone, e.other, e.other_bone) for e in found(first, "lost_grip")] == [("Hand.L", "B", "Hand.R")] * is_lost
    assert [each.severity for each in found(second, "lost_grip", with_notes=True)] == ["info"] * is_lost
    fixed(first, "lost_grip")
    assert slip_cm(palms(first)[:, 0], palms(second)[:, 1]) < 1


def test_a_grip_out_of_reach_is_refused(extension):
    rig = rig_of(clip_of(*both(0.3)))
    scenes.key(scenes.box("Kite", (0, 0, 0), (0.1, 0.1, 0.1)), "location", np.outer(TIMES, -Y))
    extension.edit_grip(action="ADD", hand="Hand.L", prop="Kite", frame_start=1, frame_end=60)
    keys = all_keys(rig)
    with pytest.raises(RuntimeError, match="out of reach"):
        extension.fix_range(fix="pin_grip", bone="Hand.L")
    assert not changed_bones(keys, all_keys(rig))


def test_a_grip_is_added_trimmed_pinned_and_removed(extension, tmp_path):
    rig, scene = rig_of(clip_of(np.array([0.2, -0.25, 1.2]) + SWING / 2, (-0.3, 0, 0.95))), bpy.context.scene
    scene.collection.objects.link(bpy.data.objects.new("Handle", None))
    select(rig, "Hand.L")
    for wrong, words in (({"prop": "Handel"}, "did you mean 'Handle'"), ({"hand": "Head"}, "no hand 'Head'")):
        with pytest.raises(RuntimeError, match=words):
            extension.edit_grip(action="ADD", frame_start=20, frame_end=100, **wrong)
    extension.edit_grip(action="ADD", prop="Handle", frame_start=20, frame_end=100)
    for action, frame in (("START", 30), ("END", 80)):
        scene.frame_set(frame)
        extension.edit_grip(action=action)
    assert grips_of(results.shown(bpy.context).report) == [("Hand.L", "Handle", 30, 80)]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "held.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "held.blend"))
    rig, scene = bpy.data.objects["Rig"], bpy.context.scene
    assert [each.other for each in found(rig, "lost_grip")] == ["Handle"]

    before = palms(rig)[:, 0]
    extension.fix_range(fix="pin_grip", bone="Hand.L", frame_start=30, frame_end=80)
    after = palms(rig)[:, 0]
    assert slip_cm(after[29:80], before[29]) < 0.3 < 5 < slip_cm(before[29:80], before[29])
    assert after[(FRAMES < 20) | (FRAMES > 90)] == pytest.approx(before[(FRAMES < 20) | (FRAMES > 90)], abs=0.01)

    bpy.data.objects["Handle"].name = "Knob"
    assert any("'Handle' is not there" in note for note in report_of(rig).notes)
    bpy.data.objects["Knob"].name = "Handle"
    scene.frame_set(50)
    extension.edit_grip(action="REMOVE")
    assert results.shown(bpy.context).report.grips == ()


def test_a_script_marks_two_hands_that_hold_still_and_releases_them():
    rig = rig_of(clip_of(*both(0.3, STRAYS["comes off and back"], 0 * SWING)))
    assert found(rig, "lost_grip") == []
    api.mark_grip(rig, "Hand.L", frames=(1, 121))
    assert [(each.bone, each.other) for each in found(rig, "lost_grip")] == [("Hand.L", "Hand.R")]
    api.mark_grip(rig, "Hand.R", frames=(40, 121), held=False)
    assert grips_of(report_of(rig)) == [("Hand.L", "Hand.R", 1, 39)]


def skinned(rig):
    return scenes.worn(rig, "Hand.R", (-1.02, -0.4, 1.41), (-0.78, 0.4, 1.45))


def constrained(rig):
    bar = staff(rig, 0 * SWING)
    bpy.context.scene.frame_set(1)
    bar.animation_data_clear()
    tie = bar.constraints.new("CHILD_OF")
    tie.target, tie.subtarget, tie.inverse_matrix = rig, "Hand.R", rig.pose.bones["Hand.R"].matrix.inverted()
    return bar


def with_a_rig_of_its_own(_rig):
    gun = scenes.build({"Body": scenes.moved(scenes.Bone(None, 0 * X, X), SWING)}, "Gun")
    return scenes.worn(gun, "Body", (-0.4, -0.35, 1.18), (0.4, -0.31, 1.22))


@pytest.mark.parametrize("attach", [skinned, constrained, with_a_rig_of_its_own])
def test_a_weapon_is_held_however_it_is_attached(attach):
    rig = holder("unseen", STRAYS["comes off and back"])
    name = attach(rig).name
    assert [(each.bone, each.other) for each in found(rig, "lost_grip")] == [("Hand.L", name)]


def test_a_grip_is_pinned_by_the_control_of_an_ik_arm():
    rig = holder("weapon", STRAYS["comes off and back"])
    before = palms(rig)
    wrists = heads(rig, FRAMES, ["Hand.L"])[:, 0]
    bpy.ops.object.mode_set(mode="EDIT")
    control = rig.data.edit_bones.new("IK.L")
    control.head, control.tail, control.use_deform = (0, 0, 0), (0, 0.1, 0), False
    bpy.ops.object.mode_set(mode="OBJECT")
    scenes.key(rig, 'pose.bones["IK.L"].location', wrists)
    chain = rig.pose.bones["Forearm.L"].constraints.new("IK")
    chain.target, chain.subtarget, chain.chain_count = rig, "IK.L", 2
    keys = all_keys(rig)
    fixed(rig, "lost_grip")
    assert "IK.L" in changed_bones(keys, all_keys(rig))
    after = palms(rig)
    assert slip_cm(after[:, 0], after[:, 1]) < 1 < 6 < slip_cm(before[:, 0], before[:, 1])


def test_a_removed_grip_on_a_weapon_does_not_return_as_one_on_the_other_hand():
    rig = holder("weapon", STRAYS["slips along and back"])
    api.mark_grip(rig, "Hand.L", frames=(1, 121), prop=bpy.data.objects["Staff"], held=False)
    assert report_of(rig).grips == ()
