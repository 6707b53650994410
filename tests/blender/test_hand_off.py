"""Footsteps, Reduce Keys and Export Clips."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

import cycling
import files
import holding
import scenes
from cycling import LAP
from example import character, gait
from keyed import all_keys, as_bytes, heads
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.keys import keys
from walks import write_bvh

QUICK = api.Settings(only=["freeze"])


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_lap_has_each_footstep_once(scene, share):
    rig = character.rig(cycling.in_place(cycling.lap_from(share)))
    markers = rig.animation_data.action.pose_markers
    markers.new("Footstep dust").frame = 5
    for _ in range(2):
        steps = api.mark_footsteps(rig)
    assert [marker.name for marker in markers] == ["Footstep dust", *(f"Footstep {step.bone}" for step in steps)]
    late = [(marker.frame - 1 + LAP * (share - marker.name.endswith("R") / 2) + 5) % LAP - 5 for marker in markers[1:]]
    assert late == pytest.approx([0, 0], abs=2) and steps[0].bone != steps[1].bone


def test_keyed_feet_that_never_reach_the_floor_step_all_the_same(scene):
    walk = cycling.in_place(cycling.lap_from(0.25))
    rig = character.rig(replace(walk, root=walk.root + 0.2 * gait.Z))
    report = api.check_armature(rig, settings=replace(QUICK, floor=0.0))
    assert not report.contacts and [step.bone for step in report.footsteps] == ["Foot.R", "Foot.L"]
    assert [step.frame for step in report.footsteps] == pytest.approx([LAP / 4 + 1, 3 * LAP / 4 + 1], abs=4)


def test_feet_that_stand_at_the_start_make_no_footstep(tmp_path, run):
    walk, rows = gait.walk(30, 1.6), np.maximum(np.arange(-15, 49), 3)
    path = write_bvh(tmp_path / "a.bvh", replace(walk, root=walk.root[rows], turns=walk.turns[rows]))
    steps = json.loads(run("check", path, "--only", "freeze", "--format", "json")[1])["files"][0]["clips"][0][
        "footsteps"
    ]
    assert [(step["bone"], step["time"]) for step in steps] == [
        ("Foot.R", pytest.approx(1.1, abs=0.07)),
        ("Foot.L", pytest.approx(1.7, abs=0.07)),
    ]


def centimeter_rig(walk):
    return scenes.build(scenes.bones_of(walk), space=np.diag([0.01, 0.01, 0.01, 1]))


@pytest.mark.parametrize("make", [centimeter_rig, cycling.ik_rig, lambda walk: character.rig(walk, "Rig", "ZXY")])
def test_few_keys_keep_the_body_within_the_error_and_the_feet_planted(extension, make):
    rig, frames = cycling.repeated(make(gait.walk(30, gait.CYCLE_S))), np.arange(1, 2 * LAP + 2, 0.5)
    source, old, before = actions.active_track(rig), all_keys(rig), heads(rig, frames, gait.NAMES)
    assert extension.reduce_keys(error=1.0) == {"FINISHED"}
    new, apart = all_keys(rig), 100 * np.linalg.norm(heads(rig, frames, gait.NAMES) - before, axis=2)
    assert 0.1 < apart[::2].max() < 1 and apart.max() < 1.5
    assert apart[8:40:2, gait.NAMES.index("Toe.L")].max() < 0.2
    assert sum(map(len, new.values())) < sum(map(len, old.values())) / 6
    hips = [curve for (_, path, _), curve in new.items() if "Hips" in path and "location" in path]
    assert len({curve["co"][:, 0].tobytes() for curve in hips}) == 1 and (hips[0]["interpolation"] == keys.BEZIER).all()
    actions.assign(rig, source)
    assert as_bytes(all_keys(rig)) == as_bytes(old)


def test_hands_that_hold_a_prop_stay_on_it(scene):
    rig = holding.rig_of(holding.clip_of(*holding.both(0.3)))
    holding.staff(rig)
    before = holding.palms(rig)
    made = api.reduce_keys_armature(rig, error=4, settings=QUICK).conversion
    assert np.linalg.norm(holding.palms(rig) - before, axis=2).max() < 0.2
    assert made.keys_after < made.keys_before / 10


def test_two_keys_cannot_be_fewer_and_a_wrong_error_is_refused(scene):
    rig = character.rig(gait.walk(30, 0.5))
    for curve in actions.active_track(rig).curves:
        keys.write(curve, keys.read(curve)[[0, -1] if np.ptp(keys.read(curve)["co"][:, 1]) > 1e-3 else [0]])
    assert "are as few as" in api.reduce_keys_armature(rig, settings=QUICK).conversion.message
    with pytest.raises(api.InputError, match="must lie between"):
        api.reduce_keys_armature(rig, error=float("nan"))
    assert len(bpy.data.actions) == 1


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_the_chosen_clips_are_written_whole(scene, warm_workers, tmp_path, suffix):
    rig = character.rig(cycling.lap_from(0), key_step=0.8)  # 30 keys a second in a scene of 24 frames
    character.skin(rig)
    walk = cycling.shelved(rig, "Walk")
    other, unwanted = (cycling.added(rig, centimeter_rig, cycling.lap_from(0.5, 10), name) for name in ("Other", "No"))
    for curve in [curve for curve in other.curves if "location" in curve.data_path]:
        other.curve_collection.remove(curve)
    scene.render.fps = 24
    actions.assign(rig, walk)
    true = 100 * heads(rig, 1 + 0.8 * np.arange(LAP + 1), gait.NAMES)
    actions.assign(rig, unwanted)
    other.action.use_fake_user = False  # so nothing uses it
    file = api.export_clips(rig, output=tmp_path / f"a{suffix}", actions=[walk.action, other.action], settings=QUICK)
    assert [(clip.action, clip.conversion.is_damaged) for clip in file.clips] == [("Other", False), ("Walk", False)]
    assert rig.animation_data.action == unwanted.action and not rig.animation_data.nla_tracks and scene.render.fps == 24
    written = files.sampled(tmp_path / f"a{suffix}")
    (clip,) = (clip for clip in written if "Walk" in clip.action)
    places = 100 * clip.positions[:, [clip.skeleton.names.index(name) for name in gait.NAMES]]
    assert (len(written), clip.sample_rate, clip.lead_s) == (2, 120, 0) and np.abs(places[::4] - true).max() < 0.01


def test_the_command_tells_of_damage_and_keeps_an_earlier_file_on_failure(scene, warm_workers, tmp_path, run):
    rig, target = character.rig(cycling.lap_from(0)), tmp_path / "a.fbx"
    character.skin(rig)
    file = api.export_clips(rig, output=target, options={"bake_anim_step": 6.0}, settings=QUICK)
    assert file.clips[0].conversion.is_damaged and "cm off at frame" in file.clips[0].conversion.message
    bpy.ops.wm.save_as_mainfile(filepath=str(source := tmp_path / "a.blend"))
    earlier = target.read_bytes()
    status, out, _ = run("export", source, "--clip", "Nothing", "--output", target)
    assert (status, "Nothing" in out, target.read_bytes()) == (2, True, earlier)
    assert run("export", source, "--output", source)[0] == 2
    status, out, _ = run("export", source, "--output", target, "--only", "freeze")
    assert (status, "Written within 0.00 cm" in out) == (0, True)
