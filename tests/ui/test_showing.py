"""What the panel draws, plays and marks. tests/program looks at the pixels."""

import bpy
import numpy as np
import pytest

from example import character, defects, gait
from motion_quality.core import checks
from motion_quality.core.analysis import derivatives
from motion_quality.core.analysis.run import Analysis
from motion_quality.core.config.settings import Settings
from motion_quality.core.data.report import FileReport
from motion_quality.core.repair import ghosts
from motion_quality.formats.reports import report_text
from motion_quality.ui.operators import comparing, looping
from motion_quality.ui.overlay import cache
from motion_quality.ui.state import options, results
from poses import across, clip_of, jumping, leaning
from walks import EXAMPLE_FINDINGS, FIRST, write_bvh

DAMAGED = defects.example()


@pytest.fixture
def rig(extension):
    rig = character.rig(DAMAGED)
    extension.analyze()
    return rig


def sketched(walk, check):
    analysis = Analysis(clip_of(walk), Settings())
    finding = next(each for each in analysis.report().findings if each.check == check)
    return finding, checks.illustrate(analysis.subject, finding)


def inked(sketch, ink):
    return [lines for lines, own in sketch.lines if own == ink]


def test_a_slide_is_drawn_on_the_floor_at_its_length():
    finding, sketch = sketched(DAMAGED, "foot_slide")
    (start,), (end, trail) = inked(sketch, "true"), inked(sketch, "defect")
    assert np.abs(np.concatenate([start, end, trail])[..., 2]).max() < 0.015
    assert np.linalg.norm(trail[-1, 1] - trail[0, 0]) == pytest.approx(0.06, abs=0.006)
    assert sketch.labels[0][1] == f"{finding.value:.1f} cm"


@pytest.mark.parametrize(("check", "height"), [("ground_penetration", -0.08), ("floating", 0.08)])
def test_a_depth_runs_from_the_lowest_point_to_the_floor(check, height):
    assert inked(sketched(DAMAGED, check)[1], "defect")[0][0, :, 2] == pytest.approx([height, 0], abs=0.015)


def test_a_limbs_depth_in_the_body():
    finding, sketch = sketched(across(60, -10), "self_penetration")
    points = inked(sketch, "plain")[0].reshape(-1, 3)
    assert 50 * np.ptp(points, axis=0).max() == pytest.approx(finding.value, rel=0.05)
    assert np.abs(points.mean(axis=0)[:2]).max() < 0.15 and 0.9 < points[:, 2].mean() < 1.5


def test_a_false_arc_is_drawn_beside_the_true_one():
    sketch = sketched(jumping(60, 1, [1, 0.5]), "ballistic")[1]
    false, true = (np.ptp(inked(sketch, ink)[0][..., 2]) for ink in ("defect", "true"))
    assert true > 1.6 * false


def test_the_center_of_mass_hangs_outside_its_support():
    sketch = sketched(leaning(60, 35), "balance")[1]
    assert sketch.labels[0][0][1] < inked(sketch, "true")[0][..., 1].min() - 0.1


def test_the_plots_show_the_bones_speed_and_a_limit():
    subject = Analysis(clip_of(gait.walk(60, 6)), Settings()).subject
    speed, acceleration = derivatives.plots(subject, 0, is_angular=False)
    true = 100 * np.linalg.norm(np.gradient(subject.clip.positions[:, 0], axis=0), axis=1) * 60
    assert np.median(speed.values) == pytest.approx(np.median(true), rel=0.03) and acceleration.limit


def test_the_ghost_is_the_pose_that_the_fix_gives_and_then_the_original(rig, extension):
    extension.show_finding(index=FIRST)
    result = results.shown(bpy.context)
    frame, keys = result.finding.frame_end, result.fingerprint
    assert cache.wanted(result, ghosts.fixed, result.finding) is None
    cache.work()
    ghost = cache.wanted(result, ghosts.fixed, result.finding).at(frame)
    assert not results.recheck(bpy.context.scene, rig) and result.fingerprint == keys

    def away(lines):
        bpy.context.scene.frame_set(frame)
        return np.linalg.norm(lines - (rig.matrix_world @ rig.pose.bones["Foot.L"].head)[:], axis=-1).min()

    assert away(ghost) > 0.02
    extension.fix(index=FIRST)
    assert away(ghost) < 0.002 and away(results.shown(bpy.context).original.at(frame)) > 0.02


def test_slow_motion_steps_between_frames_and_gives_everything_back(rig, extension, scene):
    def state():
        preview = scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end
        return preview, scene.render.fps, scene.render.fps_base, scene.render.frame_map_new, scene.frame_float

    extension.show_finding(index=FIRST)
    before, frames = state(), []
    extension.loop_finding(slow=True)
    options.of(bpy.context).slow_speed = 0.1
    for _ in range(3):
        looping._loops[0].ticked -= 0.1
        looping.tick()
        frames.append(scene.frame_float)
    assert len(set(frames)) == 3 and any(each % 1 for each in frames)
    assert all(scene.frame_preview_start <= each <= scene.frame_preview_end for each in frames)
    extension.loop_finding(slow=True)
    assert state() == before


def test_markers_come_and_go_and_touch_no_other(rig, extension, scene):
    scene.timeline_markers.new("Pop Head", frame=175)
    for _ in range(2):
        extension.add_markers()
        assert len(scene.timeline_markers) == 1 + len(EXAMPLE_FINDINGS)
    scene.timeline_markers[1].name = "Ask about this"
    extension.remove_markers()
    assert [each.name for each in scene.timeline_markers] == ["Pop Head", "Ask about this"]


@pytest.mark.usefixtures("warm_workers")
def test_the_panel_compares_with_an_action_an_armature_and_a_file(extension, tmp_path):
    sound = character.rig(gait.walk(30, 12), "Sound")
    character.rig(DAMAGED)
    path = write_bvh(tmp_path / "sound.bvh", gait.walk(30, 12))
    for reference in ({"action": sound.animation_data.action.name}, {"armature": "Sound"}, {"filepath": str(path)}):
        extension.compare(**reference)
        compared = comparing.shown(bpy.context)
        introduced = [(each.check, each.bone) for each in compared.comparison.introduced if each.severity != "info"]
        assert introduced == EXAMPLE_FINDINGS
        red, green = (each.at(10) for each in compared.figures)
        assert np.linalg.norm(green[:, None, 0] - red[:, 0], axis=-1).min(axis=1).max() < 0.2
    extension.export_report(filepath=str(tmp_path / "page.html"), format="COMPARISON")
    assert "<polyline" in (tmp_path / "page.html").read_text()
    with pytest.raises(RuntimeError, match="did you mean 'Sound'"):
        extension.compare(armature="Sounds")


@pytest.mark.usefixtures("warm_workers")
def test_check_export_takes_the_last_settings_and_leaves_the_file_as_it_was(extension, scene):
    def state():
        names = [[each.name for each in getattr(bpy.data, kind)] for kind in ("objects", "actions", "armatures")]
        return names, bpy.data.filepath, bpy.context.mode, scene.frame_current, rig.select_get()

    rig = character.rig(gait.walk(30, 3, {"L": defects.slide("L", 1, 0.06)}))
    extension.analyze()
    extension.show_finding(index=FIRST)
    before = state()
    bpy.context.window_manager.operator_properties_last("export_scene.fbx").bake_anim_step = 4
    extension.check_export(format="FBX")
    assert "low_sample_rate" in [each.check for each in comparing.shown(bpy.context).comparison.introduced]
    assert state() == before and not results.recheck(scene, rig)


@pytest.mark.parametrize(("bone", "joint"), [("Chest", "Neck"), ("UpperArm.R", "Forearm.R"), ("Thigh.L", "Shin.L")])
def test_a_pop_is_drawn_at_its_own_bone_and_not_at_the_end_of_the_limb(bone, joint):
    walk = defects.spiked(gait.walk(30, 2), bone, 1, 20)
    (finding, sketch), clip = sketched(walk, "pop"), clip_of(walk)
    assert finding.bone == bone
    assert sketch.labels[0][0] == pytest.approx(clip.positions[30, clip.skeleton.names.index(joint)], abs=1e-4)


def test_a_small_figures_lengths_say_that_they_are_scaled():
    clip = clip_of(defects.raised(gait.walk(30, 4), 1.5, 2.5, 0.1, blend=0.4))
    adult, small = (Analysis(clip, Settings(unit=unit, only=["floating"])).report() for unit in (1, 0.45))
    assert report_text.scale_note(adult) is None and report_text.true_length(adult, adult.findings[0]) is None
    assert float(report_text.true_length(small, small.findings[0]).split()[0]) == pytest.approx(4.5, abs=0.4)
    assert "note: Lengths are scaled by 2.2" in report_text.dumps([FileReport(path="", clips=(small,))])
