"""The Clips list: its rows, playing and fixing its clips, and splitting a timeline into clips."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

from clip_sets import gesture, lap, path, play, rig_with, spiked
from example import defects, gait
from keyed import all_keys, as_bytes, curve, heads, thin_out
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.core.checks import CHECKS
from motion_quality.ui.state import clip_list, results


@pytest.fixture
def options(extension):
    chosen = clip_list.of(bpy.context)
    yield chosen
    chosen.search, chosen.order = "", "NAME"


def verdicts():
    return {row.name: row.verdict for row in clip_list.listed(bpy.context)}


def test_the_rows_are_measured_sorted_filtered_and_chosen(extension, options):
    rig = rig_with(Limp=spiked(48, 40), Nod=gesture("Head", 20, end=40), Walk=lap(36))
    bpy.data.actions.new("Camera")
    assert verdicts() == dict.fromkeys(["Limp", "Nod", "Walk"], "Not analyzed")
    extension.analyze_all()
    figures = [(row.seconds, row.summary.is_loop, row.summary.speed) for row in clip_list.listed(bpy.context)]
    expected = [(1.6, True, gait.STRIDE_M / 1.6), (1, False, 0), (1.2, True, gait.STRIDE_M / 1.2)]
    assert np.allclose(figures, expected, rtol=0.01)
    options.order = "SPEED"
    assert list(verdicts().items()) == [("Walk", "Clean"), ("Limp", "Pop"), ("Nod", "Clean")]
    extension.choose_clip(action="Nod")
    assert clip_list.chosen(bpy.context) == [bpy.data.actions["Nod"]]
    options.search, options.order = "loop", "WORST"
    assert [action.name for action in clip_list.chosen(bpy.context)] == ["Limp", "Walk"]

    curve(rig, "Head").keyframe_points[5].co.y += 0.3
    rig.animation_data.action.update_tag()
    bpy.context.view_layer.update()
    assert verdicts() == {"Limp": "Pop", "Walk": "Out of date"}


def test_a_clip_plays_alone_and_comes_back_with_its_fix_layer(extension, scene):
    rig = rig_with(Walk=lap(36), Limp=spiked(48, 40))
    walk = path(rig, "Walk")
    play(rig, "Limp")
    extension.fix_all(layer=True)
    fixed = heads(rig, range(1, 50))
    extension.play_clip(action="Walk")
    assert (scene.frame_preview_start, scene.frame_preview_end) == (1, 37)
    assert np.abs(100 * heads(rig, range(1, 38)) - walk).max() < 1e-3
    extension.play_clip(action="Limp")
    assert actions.playing_fix_strips(rig) and np.abs(heads(rig, range(1, 50)) - fixed).max() < 1e-6
    assert not results.shown(bpy.context).is_stale
    with pytest.raises(RuntimeError, match="Walk"):
        extension.play_clip(action="Wlak")


def test_the_ticked_clips_are_fixed_in_one_undo_step(extension):
    rig = rig_with(Limp=spiked(48, 40), Plod=spiked(44, 40), Hobble=spiked(40, 40))
    assert max(abs(key.co.y) for key in curve(rig, "Head").keyframe_points) > 0.2
    extension.analyze_all()
    bpy.ops.ed.undo_push()
    for name in ("Limp", "Hobble"):
        extension.choose_clip(action=name)
    extension.fix_clips("EXEC_DEFAULT", True)
    assert verdicts() == {"Hobble": "Clean", "Limp": "Clean", "Plod": "Pop"}
    assert max(abs(key.co.y) for key in curve(rig, "Head").keyframe_points) < 0.05
    bpy.ops.ed.undo()
    assert set(verdicts().values()) == {"Pop"}


def raised(walk, height):
    return replace(walk, root=walk.root + height * gait.Z)


def raised_set():
    """Three clips that lead into each other, 9 cm too high, and three others on the floor."""
    others = {f"Turn{degrees}": gesture("Spine", degrees) for degrees in (5, 15, 25)}
    hold = defects.turned(gesture("Head", 10), "UpperArm.L", np.tile([60.0, 0, 0], (31, 1)))
    lift = gesture("UpperArm.L", 0, end=60)
    drop = replace(lift, turns=lift.turns[::-1])
    return rig_with(**others, Lift=raised(lift, 0.09), Hold=raised(hold, 0.09), Drop=raised(drop, 0.09))


def assert_on_the_floor_and_joined(rig, names):
    floor, lift, hold, drop = (path(rig, name) for name in names)
    assert abs(hold[0, 0, 2] - floor[0, 0, 2]) < 1.5
    assert max(np.abs(a[-1] - b[0]).max() for a, b in ((lift, hold), (hold, drop), (drop, lift))) < 0.01


def test_clips_that_share_poses_go_to_the_floor_together_or_not_at_all(extension, scene):
    rig = raised_set()
    for check in set(CHECKS) - {"floor_offset"}:  # to save time
        setattr(scene.motion_quality, f"use_{check}", False)
    keys = as_bytes(all_keys(rig))
    for name in ("Drop", "Hold"):
        extension.choose_clip(action=name)
    extension.fix_clips(kind="floor_offset")
    assert as_bytes(all_keys(rig)) == keys
    extension.choose_clip(action="Lift")
    play(rig, "Lift")
    curve(rig, "Hips", "location", 1).lock = True
    play(rig, "Drop")
    extension.fix_clips(kind="floor_offset")
    assert as_bytes(all_keys(rig)) == keys
    play(rig, "Lift")
    curve(rig, "Hips", "location", 1).lock = False
    extension.fix_clips(kind="floor_offset")
    assert_on_the_floor_and_joined(rig, ["Turn5", "Lift", "Hold", "Drop"])


@pytest.mark.usefixtures("scene", "warm_workers")
@pytest.mark.usefixtures("warm_workers")
def test_so_do_those_of_a_gltf(tmp_path):
    raised_set()
    source, output = tmp_path / "set.glb", tmp_path / "fixed.glb"
    bpy.ops.export_scene.gltf(filepath=str(source), export_anim_slide_to_zero=True)
    (report,) = api.fix([source], output=output, settings=api.Settings(only=["floor_offset"]))
    assert [repair.status for clip in report.clips for repair in clip.repairs] == ["applied"] * 3
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(output))
    names = [next(a.name for a in bpy.data.actions if a.name.startswith(n)) for n in ("Turn5", "Lift", "Hold", "Drop")]
    assert_on_the_floor_and_joined(next(obj for obj in bpy.data.objects if obj.pose), names)


def timeline(*walks):
    return replace(
        walks[0], root=np.concatenate([w.root for w in walks]), turns=np.concatenate([w.turns for w in walks])
    )


def lengths():
    return {action.name: action.frame_range[1] for action in clip_list.chosen(bpy.context)}


def test_a_timeline_is_split_at_its_cuts_and_not_at_a_glitch(extension):
    glitch = lap(40)
    glitch.root[20] += 0.3 * gait.Z
    rig = rig_with(All=timeline(lap(36), gesture("UpperArm.L", 60), glitch))
    whole, keys = path(rig, "All"), as_bytes(all_keys(rig))
    extension.split_clips()
    assert lengths() == {"All 1": 37, "All 2": 31, "All 3": 41} and as_bytes(all_keys(rig)) == keys
    assert np.abs(np.concatenate([path(rig, name) for name in lengths()]) - whole).max() < 1e-3
    with pytest.raises(RuntimeError, match="no cut"):
        extension.split_clips()


def test_splined_keys_are_split_at_markers_and_keep_their_shape(extension, scene):
    walk = gait.walk(30 / gait.CYCLE_S, 3 * gait.CYCLE_S)
    rig = rig_with(All=replace(walk, rate=30))
    thin_out(rig, 6)
    noise = curve(rig, "Toe.L").modifiers.new("NOISE")
    noise.use_restricted_range, noise.frame_end, noise.frame_start = True, 80, 55
    noisy = curve(rig, "Toe.L").evaluate(60)
    for name, frame in {"Walk": 1, "Step Start": 31, "Step End": 45, "Rest": 52}.items():
        scene.timeline_markers.new(name, frame=frame)
    rig.animation_data.action.pose_markers.new("Footstep Foot.L").frame = 60
    whole = path(rig, "All", ["Hand.L", "Toe.R"], step=0.5)
    extension.split_clips()
    assert lengths() == {"Rest": 40, "Step": 15, "Walk": 31}
    for name, start in {"Walk": 1, "Step": 31, "Rest": 52}.items():
        part = path(rig, name, ["Hand.L", "Toe.R"], step=0.5)
        assert np.abs(part - whole[2 * start - 2 :][: len(part)]).max() < 0.02
    assert curve(rig, "Toe.L").evaluate(9) == pytest.approx(noisy, abs=1e-5)
    assert len(curve(rig, "Spine").keyframe_points) <= 8
    assert [marker.frame for marker in bpy.data.actions["Rest"].pose_markers] == [9]
