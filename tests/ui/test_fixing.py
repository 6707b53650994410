"""The fix operators on real curves: what they change, what they leave, and how it is taken back."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

from example import character, defects, gait
from keyed import all_keys, as_bytes, changed, changed_bones, curve, heads, select, thin_out, wander
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.core.math import quaternion
from motion_quality.core.posing.solver import Solution
from motion_quality.ui.operators import history
from motion_quality.ui.state import results
from walks import EXAMPLE_FINDINGS, FIRST, defects_in, kinds

DAMAGED = defects.example()
SOUND = gait.walk(30, 5)
SLIDING = gait.walk(30, 5, {"L": defects.slide("L", 1, 0.06)})
SPIKED = defects.spiked(SOUND, "Head", 1, 15)
TWO_DEFECTS = defects.spiked(gait.walk(30, 3, {"L": defects.slide("L", 1, 0.06)}), "Head", 2.5, 15)
TWO_FINDINGS = [("foot_slide", "Foot.L"), ("pop", "Head")]
PLANTED = range(42, 59)  # the ball of the sliding foot


def report():
    return results.shown(bpy.context).report


@pytest.fixture
def analyzed(extension):
    def make(walk, **options):
        rig = character.rig(walk, **options)
        extension.analyze()
        return rig

    return make


@pytest.mark.parametrize("index", range(6))
def test_a_fix_takes_its_finding_away_and_changes_no_key_further_than_half_a_second(analyzed, extension, index):
    rig = analyzed(DAMAGED)
    finding, before = defects_in(report())[index], all_keys(rig)
    extension.fix(index=FIRST + index)
    assert kinds(report()) == kinds(api.check_armature(rig)) == EXAMPLE_FINDINGS[:index] + EXAMPLE_FINDINGS[index + 1 :]
    (repair,) = report().repairs
    assert (repair.fix, repair.before) == (finding.fixes[0], finding.value) and repair.after < finding.limit / 2
    frames = np.concatenate(list(changed(before, after := all_keys(rig)).values()))
    last = PLANTED[-1] + 2 if finding.check == "foot_slide" else finding.frame_end
    assert finding.frame_start - 15 <= frames.min() <= frames.max() <= last + 15
    assert all(np.array_equal(each["co"][:, 0], after[address]["co"][:, 0]) for address, each in before.items())


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "ZXY", "YZX", "AXIS_ANGLE"])
def test_a_lock_is_written_in_the_actions_own_terms(analyzed, extension, mode):
    rig = analyzed(SLIDING, rotation_mode=mode)
    before = all_keys(rig)
    assert wander(heads(rig, PLANTED, ["Toe.L"])[:, 0]) > 5
    extension.fix(index=FIRST)
    assert all_keys(rig).keys() == before.keys()
    assert changed_bones(before, all_keys(rig)) <= {"Thigh.L", "Shin.L", "Foot.L"}
    # Between the frames too, where a flip would show.
    assert wander(heads(rig, np.arange(PLANTED[0], PLANTED[-1] - 3, 0.5), ["Toe.L"])[:, 0]) < 1


def test_a_rotated_and_scaled_object_with_keys_between_frames(analyzed, extension):
    rig = analyzed(defects.raised(gait.walk(120, 4), 2.0, 2.2, -0.06), key_step=0.2)
    rig.rotation_euler, rig.scale, rig.location = (0, 0, 2), (0.01,) * 3, (3, 1, 0)
    extension.fix_all()
    assert [repair.fix for repair in report().repairs] == ["lift_to_ground"]
    assert kinds(api.check_armature(rig)) == []


def test_hand_keyed_curves_get_few_keys(analyzed, extension):
    still = gait.Walk(30, np.tile(gait.HEADS[0] - [0, 0, 0.03], (121, 1)), np.tile(SOUND.turns[:1], (121, 1, 1)))
    rig = character.rig(defects.raised(replace(still, root=np.tile(SOUND.root[0], (121, 1))), 2, 2, -0.07, 0.4))
    thin_out(rig, 12)
    before = all_keys(rig)
    extension.fix_all()
    assert [repair.status for repair in report().repairs] == ["applied"]
    assert kinds(api.check_armature(rig)) == []
    assert max(len(each) for each in all_keys(rig).values()) <= max(map(len, before.values())) + 6


def test_fix_all_converges_and_a_second_run_changes_nothing(analyzed, extension):
    rig = analyzed(DAMAGED)
    extension.fix_all()
    once = as_bytes(all_keys(rig))
    assert (len(report().repairs), kinds(api.check_armature(rig))) == (6, [])
    extension.fix_all()
    assert (as_bytes(all_keys(rig)), report().repairs) == (once, ())


def test_fix_all_for_one_kind_or_the_selection(analyzed, extension):
    rig = analyzed(DAMAGED)
    extension.fix_all(kind="floating")
    select(rig, "Head", "Forearm.R")
    extension.fix_all(only_selected=True, frame_start=150, frame_end=200)
    assert [check for check, _ in kinds(report())] == ["foot_slide", "jitter", "ground_penetration", "freeze"]


def test_fix_and_next_walks_the_list(analyzed, extension):
    analyzed(DAMAGED)
    extension.show_finding(index=FIRST + 3)
    for following in ("freeze", "floating", "foot_slide"):
        extension.fix(go_on=True)
        assert results.shown(bpy.context).finding.check == following


def test_strength_applies_a_share(analyzed, extension):
    analyzed(SPIKED)
    size = defects_in(report())[0].value
    extension.fix(index=FIRST, strength=0.5)
    assert defects_in(report())[0].value == pytest.approx(size / 2, rel=0.05)


def test_a_fix_is_one_undo_step(analyzed, extension):
    before = as_bytes(all_keys(analyzed(TWO_DEFECTS)))
    bpy.ops.ed.undo_push()
    extension.fix_all("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert (as_bytes(all_keys(bpy.context.object)), history.entries(bpy.context.object)) == (before, [])
    assert (kinds(report()), results.shown(bpy.context).is_stale) == (TWO_FINDINGS, False)


def test_a_range_where_nothing_was_flagged(analyzed, extension):
    rig = analyzed(gait.walk(30, 5, {"L": defects.slide("L", 1, 0.02)}))
    assert kinds(report()) == []
    select(rig, "Foot.L")
    extension.fix_range(fix="lock_foot", frame_start=41, frame_end=55)
    assert wander(heads(rig, PLANTED[:-3], ["Toe.L"])[:, 0]) < 0.6


@pytest.mark.parametrize("fix", ["smooth_range", "remove_pop", "fill_gap"])
def test_a_range_fix_keeps_to_the_selected_bones(analyzed, extension, fix):
    rig = analyzed(defects.spiked(SOUND, "Hand.L", 2, 1.8))
    before = all_keys(rig)
    select(rig, "Hand.L")
    extension.fix_range(fix=fix, frame_start=58, frame_end=64)
    assert changed_bones(before, all_keys(rig)) == {"Hand.L"}
    values = [key.co.y for key in curve(rig, "Hand.L").keyframe_points[59:62]]
    assert abs(np.diff(values, 2)[0]) < np.radians(1.8) / 3


def test_a_hand_is_pinned_to_a_moving_prop(analyzed, extension, scene):
    rig, prop = analyzed(defects.stepped(SOUND, "Forearm.L", 0, -50)), bpy.data.objects.new("Cart", None)
    scene.collection.objects.link(prop)
    for frame, place in zip((1, 151), heads(rig, (1, 151), ["Hips"])[:, 0] * [0, 1, 0], strict=True):
        prop.location = place
        prop.keyframe_insert("location", frame=frame)
    for each in actions.active_track(prop).curves:
        each.keyframe_points[0].interpolation = "LINEAR"
    select(rig, "Hand.L")
    extension.fix_range(fix="lock_foot", prop="Cart", frame_start=55, frame_end=100)
    frames = np.arange(56, 100)
    on_cart = heads(rig, frames, ["Hand.L"])[:, 0] + np.outer(frames, gait.Y) * gait.STRIDE_M / gait.CYCLE_S / 30
    assert wander(on_cart) < 1
    with pytest.raises(RuntimeError, match="out of reach"):
        extension.fix_range(fix="lock_foot", frame_start=10, frame_end=100)


def test_match_stride_says_that_it_moves_the_end(analyzed, extension):
    rig = analyzed(replace(SOUND, root=SOUND.root * [1, 1.2, 1]))
    before = all_keys(rig)
    assert {finding.fixes[0] for finding in defects_in(report())} == {"match_stride"}
    extension.fix_all()
    assert "moves the end position by 9" in report().repairs[0].message
    assert (kinds(report()), changed_bones(before, all_keys(rig))) == ([], {"Hips"})


def drive(rig):
    for axis in range(4):
        rig.pose.bones["Head"].driver_add("rotation_quaternion", axis).driver.expression = (
            "1" if not axis else "0.2 * (frame == 31)"
        )


def link(rig, folder):
    path, action = str(folder / "library.blend"), rig.animation_data.action
    bpy.data.libraries.write(path, {action})
    with bpy.data.libraries.load(path, link=True) as (_, loaded):
        loaded.actions = [action.name]
    actions.assign(rig, actions.fitting_track(rig, loaded.actions[0]))


OBSTACLES = {
    "F-Curve of the rotation of 'Head' is locked": lambda rig, _: setattr(curve(rig, "Head"), "lock", True),
    "rotation of 'Head' is locked": lambda rig, _: setattr(rig.pose.bones["Head"], "lock_rotation", [True] * 3),
    "rotation of 'Head' is driven": lambda rig, _: drive(rig),
    "linked from another file": link,
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_a_refusal_names_its_cause_and_changes_nothing(extension, tmp_path, reason):
    rig = character.rig(SPIKED)
    OBSTACLES[reason](rig, tmp_path)
    extension.analyze()
    before = as_bytes(all_keys(rig))
    with pytest.raises(RuntimeError, match=reason):
        extension.fix(index=FIRST)
    extension.fix_all()
    assert [(repair.status, reason in repair.message) for repair in report().repairs] == [("refused", True)]
    assert (as_bytes(all_keys(rig)), len(bpy.data.scenes), len(bpy.data.objects)) == (before, 1, 1)


def test_a_crash_after_some_fixes_changes_nothing(analyzed, monkeypatch):
    rig = analyzed(DAMAGED)
    before = as_bytes(all_keys(rig))
    monkeypatch.setattr("motion_quality.core.fixes.lock_foot._hold", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        api.fix_armature(rig)
    assert (as_bytes(all_keys(rig)), history.entries(rig)) == (before, [])


def test_a_fix_that_makes_things_worse_is_dropped_and_said(analyzed, monkeypatch):
    def clumsy(problem):
        pose = problem._pose
        turn = np.outer(np.arange(len(pose)) == len(pose) // 2, gait.X)
        pose.turn(pose.subject.body.legs[0].limb.root, quaternion.from_rotation_vector(turn))
        return Solution(np.zeros((len(pose), 3)), slide=0.0, is_at_limit=False)

    rig = analyzed(SLIDING)
    before = as_bytes(all_keys(rig))
    monkeypatch.setattr("motion_quality.core.posing.solver.Problem.solved", clumsy)
    (repair,) = api.fix_armature(rig).repairs
    assert (repair.status, as_bytes(all_keys(rig))) == ("dropped", before)
    assert "It would jolt" in repair.message


def test_a_shared_action_names_its_other_users(analyzed):
    rig = analyzed(SPIKED)
    rig.copy().name = "Twin"
    assert "also changes 'Twin'" in api.fix_armature(rig).notes[-1]


def test_before_after_and_the_original_after_reopening(analyzed, extension, tmp_path):
    rig = analyzed(DAMAGED)
    original = as_bytes(all_keys(rig))
    extension.fix_all()
    fixed = as_bytes(all_keys(rig))
    extension.show_fixes(state="BEFORE")
    assert (as_bytes(all_keys(rig)), kinds(report())) == (original, EXAMPLE_FINDINGS)
    with pytest.raises(RuntimeError, match="switch to After"):
        extension.fix(index=FIRST)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    extension.show_fixes(state="AFTER")
    assert (as_bytes(all_keys(bpy.context.object)), kinds(report())) == (fixed, [])
    extension.revert()
    assert (as_bytes(all_keys(bpy.context.object)), len(bpy.data.actions)) == (original, 1)


def test_reverting_one_fix_keeps_the_others_and_later_hand_edits(analyzed, extension):
    rig = analyzed(DAMAGED)
    keys = curve(rig, "Forearm.R").keyframe_points
    original = np.array([key.co.y for key in keys])
    extension.fix_all()
    edits = np.isin(np.arange(len(keys)), (20, 90)) * 0.004
    for at in np.flatnonzero(edits):
        keys[at].co.y += edits[at]
    extension.revert(number=next(each.id for each in history.entries(rig) if each.repair.fix == "smooth_range"))
    assert [key.co.y for key in keys[:150]] == pytest.approx((original + edits)[:150], abs=1e-6)
    assert (kinds(report()), len(history.entries(rig))) == ([("jitter", "Forearm.R")], 5)


def test_overlapping_fixes_revert_in_any_order(analyzed, extension):
    rig = analyzed(defects.raised(SLIDING, 1.5, 1.7, -0.06))
    original = as_bytes(all_keys(rig))
    extension.fix_all()
    assert len(history.entries(rig)) == 2
    for entry in history.entries(rig)[::-1]:
        extension.revert(number=entry.id)
    assert as_bytes(all_keys(rig)) == original


def test_a_revert_follows_keys_that_were_moved_and_a_bone_that_was_renamed(analyzed, extension):
    rig = analyzed(defects.shaken(SOUND, "Head", 1, 2, 2))
    original = [key.co.y for key in curve(rig, "Head").keyframe_points]
    extension.fix_all()
    for each in actions.active_track(rig).curves:
        for key in each.keyframe_points:
            key.co.x += 7
    rig.data.bones["Head"].name = "Skull"
    extension.revert()
    assert [key.co.y for key in curve(rig, "Skull").keyframe_points] == original


def test_a_curve_that_a_fix_made_goes_with_it(analyzed, extension):
    rig = character.rig(SLIDING)
    track = actions.active_track(rig)
    for axis in range(4):
        track.curve_collection.remove(curve(rig, "Foot.L", index=axis))
    select(rig, "Foot.L")
    original, held = as_bytes(all_keys(rig)), rig.pose.bones["Foot.L"].rotation_quaternion[:]
    extension.fix_range(fix="lock_foot", frame_start=42, frame_end=52)
    assert curve(rig, "Foot.L").group.name == "Foot.L"
    heads(rig, [50])
    extension.revert()
    assert (as_bytes(all_keys(rig)), rig.pose.bones["Foot.L"].rotation_quaternion[:]) == (original, held)


def test_backups_stay_out_of_exports(analyzed, extension, tmp_path):
    character.skin(analyzed(TWO_DEFECTS), rings=6)
    extension.fix_all()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.gltf"), export_format="GLTF_SEPARATE", export_extras=True)
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "a.fbx"), use_custom_props=True)
    assert len(json.loads((tmp_path / "a.gltf").read_text())["animations"]) == 1
    assert not any(b"journal" in (tmp_path / name).read_bytes() for name in ("a.gltf", "a.fbx"))


@pytest.mark.parametrize(("text", "reason"), [(b"{", "damaged"), (b'{"format": 99}', "newer")])
def test_a_record_that_cannot_be_read_is_never_overwritten(analyzed, extension, text, reason):
    saved = analyzed(SPIKED).animation_data.action.motion_quality
    saved.journal = text
    with pytest.raises(RuntimeError, match=reason):
        extension.fix(index=FIRST)
    assert saved.journal == text


@pytest.mark.usefixtures("warm_workers")
def test_an_ignored_finding_is_left_alone_saved_and_listed(analyzed, extension, tmp_path):
    rig = analyzed(TWO_DEFECTS)
    extension.ignore(index=FIRST)
    assert kinds(report()) == TWO_FINDINGS[1:]
    extension.fix_all()
    assert wander(heads(rig, PLANTED, ["Toe.L"])[:, 0]) > 5
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    (clip,) = api.check(tmp_path)[0].clips
    assert (kinds(clip), [finding.check for finding in clip.ignored]) == ([], ["foot_slide"])
    extension.remove_mark(index=0)
    assert kinds(report()) == TWO_FINDINGS[:1]


def test_a_mark_follows_its_action_into_a_strip_and_can_be_undone(analyzed, extension):
    analyzed(SPIKED)
    bpy.ops.ed.undo_push()
    extension.ignore("EXEC_DEFAULT", True, index=FIRST)
    data = bpy.context.object.animation_data
    data.nla_tracks.new().strips.new("Walk", 101, data.action)
    data.action = None
    assert [finding.frame_start for finding in api.check_armature(bpy.context.object).ignored] == [131]
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo(), bpy.ops.ed.undo()
    assert kinds(api.check_armature(bpy.context.object)) == [("pop", "Head")]


def test_a_linked_actions_marks_are_kept_on_the_rig(extension, tmp_path):
    link(rig := character.rig(SPIKED), tmp_path)
    extension.analyze()
    extension.ignore(index=FIRST)
    assert kinds(api.check_armature(rig)) == []


def test_contacts_are_added_removed_and_trimmed(analyzed, extension, scene):
    def contact(frame):
        own = (each for each in report().contacts if each.bone == "Foot.L")
        return next(((c.frame_start, c.frame_end) for c in own if c.frame_start <= frame <= c.frame_end), None)

    def edit(action, frame):
        scene.frame_set(frame)
        extension.edit_contact(action=action)

    select(analyzed(SLIDING), "Toe.L")
    edit("END", 55), edit("START", 40)
    assert contact(45) == (40, 55)
    edit("REMOVE", 45)
    assert (contact(45), kinds(report())) == (None, [])
    extension.edit_contact(action="ADD", frame_start=39, frame_end=56)
    assert (contact(45), kinds(report())) == ((39, 56), [("foot_slide", "Foot.L")])
