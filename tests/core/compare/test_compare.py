"""Two takes side by side: what differs, and which step is to blame."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

from example import capture, character, defects, gait
from example.bvh import TO_Y_UP, bvh_text
from example.gait import X, ease
from motion_quality import api
from motion_quality.core.analysis.run import Analysis
from motion_quality.core.compare.compare import Side, compare
from motion_quality.core.data import array_clip
from motion_quality.core.math import quaternion, signals
from motion_quality.formats.bvh import reader as bvh
from motion_quality.formats.decoding import decoded
from poses import biased, clip_of, with_turns
from rigs import rigify
from walks import EXAMPLE, EXAMPLE_FINDINGS, write_bvh

SLIDING = gait.walk(60, 6, {"L": defects.slide("L", 1, 0.06)})


def compared(reference, candidate):
    analyses = (Analysis(clip_of(each), api.Settings()) for each in (reference, candidate))
    return compare(*(Side(each, each.report()) for each in analyses), with_curves=True).comparison


def of_files(folder, reference, candidate):
    return api.compare(write_bvh(folder / "before.bvh", reference), write_bvh(folder / "after.bvh", candidate))


def blamed(comparison):
    """The checks of the introduced, inherited and removed warnings."""
    origins = comparison.introduced, comparison.inherited, comparison.removed
    return tuple(sorted({each.check for each in own if each.severity != "info"}) for own in origins)


def refilled(walk, step):
    """Every so many samples, with straight lines between them."""
    rows = np.arange(len(walk.root))

    def filled(values):
        columns = values.reshape(len(rows), -1).T
        return np.stack([np.interp(rows, rows[::step], each[::step]) for each in columns], 1).reshape(values.shape)

    turns = filled(walk.turns)
    return replace(walk, root=filled(walk.root), turns=turns / np.linalg.norm(turns, axis=-1, keepdims=True))


def punching(walk):
    flick = ease(walk.times, 3.0, 3.12) - ease(walk.times, 3.12, 3.24)
    return defects.turned(walk, "Forearm.R", np.outer(flick, -50 * X))


@pytest.mark.usefixtures("warm_workers")
def test_a_clip_against_itself_gives_zero():
    comparison = api.compare(EXAMPLE, EXAMPLE)
    assert {each.max for each in comparison.differences.values()} == {0}
    assert blamed(comparison) == ([], sorted(check for check, _ in EXAMPLE_FINDINGS), [])
    assert (comparison.detail_lost, comparison.is_within_noise) == (None, False)


def test_60_hz_thinned_to_15_and_refilled(tmp_path):
    comparison = of_files(tmp_path, SLIDING, refilled(SLIDING, 4))
    assert blamed(comparison) == (["low_sample_rate"], ["foot_slide"], [])
    assert comparison.differences["position"].worst_bone.startswith(("Toe", "Foot"))
    assert any("180 Hz" in note for note in comparison.notes)


def test_quaternions_with_three_decimals():
    comparison = compared(SLIDING, with_turns(SLIDING, lambda turns: turns.round(3)))
    assert blamed(comparison) == (["quantization"], ["foot_slide"], [])
    assert comparison.differences["position"].max < 0.5 and comparison.differences["acceleration"].max > 300


def test_a_gaussian_filter_over_a_sharp_hand_movement(tmp_path):
    sharp = punching(SLIDING)
    turns, arm = sharp.turns.copy(), gait.NAMES.index("Forearm.R")
    turns[:, arm] = signals.smooth(turns[:, arm], 4)
    smoothed = replace(sharp, turns=turns / np.linalg.norm(turns, axis=-1, keepdims=True))
    comparison = of_files(tmp_path, sharp, smoothed)
    hand = gait.NAMES.index("Hand.R")
    true_cm = 100 * np.linalg.norm(sharp.world()[0] - smoothed.world()[0], axis=2)[:, hand].max()
    lost = comparison.detail_lost
    assert (lost.worst_bone, lost.worst_frame) == ("Hand.R", pytest.approx(3.12 * 60 + 1, abs=2))
    assert lost.max == pytest.approx(true_cm, rel=0.1)
    assert blamed(comparison)[:2] == ([], ["foot_slide"])
    assert of_files(tmp_path, smoothed, sharp).detail_lost is None


@pytest.mark.usefixtures("warm_workers")
def test_an_fbx_export_with_simplify(scene):
    rig = character.rig(SLIDING)
    exact, simplified = (api.check_export(rig, options={"bake_anim_simplify_factor": each}) for each in (0, 100))
    assert exact.differences["position"].max < 0.01 and blamed(exact) == ([], ["foot_slide"], [])
    assert simplified.differences["position"].max > 0.5
    # The slide that was there got clearly worse, and the right toe now dips 5 cm under its usual height.
    assert blamed(simplified) == (["foot_slide", "ground_penetration"], [], [])


@pytest.mark.usefixtures("warm_workers")
def test_an_export_is_judged_as_the_body_that_it_came_from(scene):
    character.skin(rig := character.rig(gait.walk(30, 3, {"L": defects.slide("L", 1, 0.06)})))
    for mesh in rig.children:  # an export applies this, and so has soles that are 6 cm thicker
        mesh.modifiers.new("Boots", "DISPLACE").strength = 0.12
    comparison = api.check_export(rig, options={"bake_anim_simplify_factor": 0, "global_scale": 2.0})
    assert blamed(comparison) == ([], ["foot_slide"], []) and "2 times the size" in comparison.notes[0]
    assert comparison.candidate.body.floor == pytest.approx(comparison.reference.body.floor, abs=1e-3)


@pytest.mark.usefixtures("warm_workers")
def test_a_gltf_export_and_a_wrong_option(scene):
    rig = character.rig(SLIDING)
    comparison = api.check_export(rig, format="GLTF", options={})
    assert comparison.differences["position"].max < 0.05 and blamed(comparison) == ([], ["foot_slide"], [])
    with pytest.raises(api.InputError, match="did you mean 'bake_anim_step'"):
        api.check_export(rig, options={"bake_anim_stepp": 2})


@pytest.mark.parametrize(
    ("before_cm", "after_cm", "origin"), [(0, 6, 0), (4, 10, 0), (6, 6.3, 1), (8, 5, 1), (2.3, 2.7, 1), (6, 0, 2)]
)
def test_a_slide_is_introduced_inherited_or_removed(before_cm, after_cm, origin):
    walks = (gait.walk(60, 6, {"L": defects.slide("L", 1, each / 100)}) for each in (before_cm, after_cm))
    assert blamed(compared(*walks)) == tuple(["foot_slide"] * (at == origin) for at in range(3))


def test_the_worst_bone_and_frame_are_named():
    comparison = compared(SLIDING, defects.spiked(SLIDING, "Head", 2, 12))
    turned = comparison.differences["rotation"]
    assert (turned.worst_bone, turned.worst_frame, turned.max) == ("Head", 121, pytest.approx(12, abs=0.01))
    (head,) = (each for each in comparison.bones if each.bone == "Head")
    assert np.flatnonzero(head.curves["rotation"]).tolist() == [120]


def test_rate_unit_up_axis_start_frame_and_names_do_not_count():
    other = gait.walk(120, 6, {"L": defects.slide("L", 1, 0.06)})
    turns = quaternion.multiply(quaternion.multiply(TO_Y_UP, other.turns), quaternion.inverse(TO_Y_UP))
    offsets, root = (100 * quaternion.rotate(TO_Y_UP, each) for each in (gait.OFFSETS, other.root))
    clip = array_clip.from_arrays(gait.PARENTS, 120, offsets, turns, root, None)
    comparison = compared(SLIDING, replace(clip, frames=clip.frames + 1000))
    assert comparison.differences["position"].max < 0.05 and comparison.differences["rotation"].max < 0.1
    assert blamed(comparison) == ([], ["foot_slide"], [])
    assert len(comparison.bones) > 12 and comparison.frames[0] == 1001


def test_what_one_skeleton_lacks_is_said():
    kept = [at for at, name in enumerate(gait.NAMES) if not name.startswith("Toe")]
    parents = [kept.index(gait.PARENTS[at]) if at else -1 for at in kept]
    names = [gait.NAMES[at] for at in kept]
    toeless = array_clip.from_arrays(parents, 60, gait.OFFSETS[kept], SLIDING.turns[:, kept], SLIDING.root, names)
    comparison = compared(SLIDING, toeless)
    assert {each.bone for each in comparison.bones} == set(names)
    assert any("Toe.L" in note for note in comparison.notes)


def test_a_difference_under_the_references_noise_is_said():
    noisy = defects.shaken(SLIDING, "Hips", 0, 6, 0.3)
    assert [compared(noisy, biased(noisy, "Spine", each * X)).is_within_noise for each in (0.02, 5)] == [True, False]


@pytest.mark.usefixtures("warm_workers")
def test_the_command_its_formats_and_exit_statuses(run, tmp_path):
    sound, sliding = write_bvh(tmp_path / "a.bvh", gait.walk(60, 6)), write_bvh(tmp_path / "<b>.bvh", SLIDING)
    status, out, _ = run("compare", sound, sliding, "--format", "json")
    assert status == 1
    document = json.loads(out)
    assert (document["schema"], document["error"]["max_cm"]) == (1, pytest.approx(6, abs=0.3))
    assert [each["check"] for each in document["introduced"]] == ["foot_slide"]
    assert decoded(api.Comparison, document) == api.compare(sound, sliding)
    status, page, _ = run("compare", sliding, sound, "--format", "html")
    assert status == 0
    assert "<polyline" in page and "&lt;b&gt;" in page and "<b>" not in page
    status, _, err = run("compare", sound, tmp_path / "gone.fbx")
    assert status == 2
    assert "The candidate 'gone.fbx': There is no such file" in err


def test_two_actions_of_one_armature(scene):
    sound, rig = character.rig(gait.walk(60, 6), "Sound"), character.rig(SLIDING)
    comparison = api.compare_armatures(rig, rig, reference_action=sound.animation_data.action)
    assert blamed(comparison) == (["foot_slide"], [], [])
    assert len(bpy.data.scenes) == 1


def test_a_finding_whose_bone_only_carries_the_fault_is_inherited():
    walk = capture.take(300)
    fingers = [at for at, name in enumerate(capture.BONES.names) if name.startswith(capture.FINGERS)]
    walk.turns[100:200, fingers] = walk.turns[100, fingers]
    clip = bvh.parse(bvh_text(walk, capture.BONES).encode(), "take").clip
    assert blamed(compared(clip, clip)) == ([], ["missing_motion", "pop"], [])  # they jump as they go on


@pytest.mark.parametrize("form", ["FBX", "GLTF"])
@pytest.mark.usefixtures("warm_workers")
def test_the_export_of_a_control_rig_is_judged_on_its_deforming_bones(scene, form):
    rig = rigify(gait.walk(30, 2.2, {"L": defects.slide("L", 1, 0.07)}))
    scene.frame_end = 67
    rig.animation_data.action.name = "rig|Walk"
    rig.animation_data.action.copy().use_fake_user = True
    comparison = api.check_export(rig, format=form, options={"bake_anim_simplify_factor": 0} if form == "FBX" else {})
    assert comparison.candidate.body.feet == comparison.reference.body.feet
    # The legs do move by 2 cm: no export can hold the shear of their stretch.
    kept = [
        each.differences["position"].max for each in comparison.bones if each.bone.startswith(("DEF-spine", "DEF-hand"))
    ]
    assert max(kept) < 0.1 and blamed(comparison)[1] == ["foot_slide"]
    assert blamed(comparison)[0] == []


def test_a_footfall_that_the_reference_had_wrong_is_no_lost_contact():
    assert blamed(compared(defects.example(), gait.walk(30, 12)))[0] == []
