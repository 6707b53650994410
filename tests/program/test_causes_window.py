"""A cause is fixed with its button in a real window, on Rigify, and the animator then keys over the fix."""

import bpy
import pytest

import flawed

pytestmark = pytest.mark.program

SHOTS = {  # the fix, the control that is then keyed and its frame, and the bone that shows it
    # Between the match and its fade into the last pose, which this shot shares with the others.
    flawed.to_fk: ("match_switch", "upper_arm_fk.L", 26, "DEF-hand.L"),
    flawed.kick: ("move_pole", "foot_ik.L", 20, "DEF-thigh.L.001"),
    flawed.sword: ("match_switch", "upper_arm_fk.R", 22, ""),
}


@pytest.mark.usefixtures("scene")
def test_a_cause_is_fixed_by_its_button_and_stays_fixed_under_new_keys(play, tmp_path):
    flawed.save_rigify(tmp_path / "rig.blend")
    first = bpy.context.scene
    for shot, (fix, control, frame, watched) in SHOTS.items():
        bpy.context.window.scene = first
        bpy.ops.scene.new(type="FULL_COPY")
        scene = bpy.context.scene
        scene.name = shot.__name__
        scene["fix"], scene["control"], scene["frame"], scene["watched"] = fix, control, frame, watched
        shot(bpy.context.view_layer.objects.active)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shots.blend"))
    seen, _ = play("causes.fix_and_animate", tmp_path / "shots.blend")
    for shot, (fix, *_) in SHOTS.items():
        result = seen[shot.__name__]
        assert result["repairs"] == [[fix, "applied"]] and result["left"] == result["left after the edit"] == [], shot
        assert result["moved"] > 1 and result["jolts"][1] < result["jolts"][0] + 2, shot
