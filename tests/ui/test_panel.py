"""The operators and the state behind the panel. tests/program looks at the drawing."""

import json

import bpy
import numpy as np
import pytest

import motion_quality
from example import character, defects, gait
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.rig import bone_selection
from motion_quality.ui.panels import main_button
from motion_quality.ui.state import options, results, rows, watch
from walks import EXAMPLE, EXAMPLE_FINDINGS, FIRST, ROOT, STANDING_NOTES, defects_in, kinds

DAMAGED = defects.example()
SHORT = defects.spiked(gait.walk(30, 1.5), "Head", 0.5, 15)  # for where the kinds of findings do not matter


@pytest.fixture
def rig(extension):
    rig = character.rig(DAMAGED)
    assert extension.analyze() == {"FINISHED"}
    return rig


@pytest.fixture
def short_rig(extension):
    rig = character.rig(SHORT)
    assert extension.analyze() == {"FINISHED"}
    return rig


def shown():
    """As the panel shows it once Blender is idle. Timers do not run without a window."""
    bpy.context.view_layer.update()
    watch.recheck()
    return results.shown(bpy.context)


def listed():
    result = shown()
    each = rows.rows(result, options.listing(bpy.context))
    return [row.title if isinstance(row, rows.Group) else result.report.findings[row].check for row in each]


def move_key(rig):
    actions.active_track(rig).curves[5].keyframe_points[20].co.y += 0.1


def test_the_mesh_stands_for_its_rig(extension):
    bpy.context.view_layer.objects.active = character.skin(character.rig(DAMAGED))
    extension.analyze()
    assert kinds(shown().report) == EXAMPLE_FINDINGS
    extension.show_finding(index=FIRST)
    assert (bpy.context.object.name, bpy.context.mode) == ("Mannequin", "POSE")


def test_a_disabled_button_says_why(extension):
    with pytest.raises(RuntimeError, match="Select an armature"):
        extension.analyze()
    character.rig(DAMAGED)
    with pytest.raises(RuntimeError, match="Analyze the action first"):
        extension.step_finding()


def test_a_click_jumps_and_selects(rig, scene):
    options.of(bpy.context).active_row = 3
    assert (scene.frame_current, bone_selection.selected(rig), rig.data.bones.active.name) == (175, ["Head"], "Head")
    assert options.of(bpy.context).active_row == 3


def test_filter_sort_and_group(rig):
    chosen = options.of(bpy.context)
    assert listed() == [check for check, _ in EXAMPLE_FINDINGS]
    assert [finding.check for finding in shown().report.findings[:FIRST]] == list(STANDING_NOTES)
    chosen.worst_first, chosen.show_info = True, False
    assert listed()[:2] == ["ground_penetration", "freeze"]
    chosen.search = "FOOT .l"
    assert listed() == ["foot_slide"]
    chosen.search, chosen.show_warning, chosen.group = "", False, "BONE"
    assert listed() == ["Whole Body", "ground_penetration", "freeze"]
    chosen.active_row = 0
    assert listed() == ["Whole Body"]


def test_previous_and_next_walk_the_filtered_list_in_a_ring(rig, extension):
    options.of(bpy.context).show_warning = options.of(bpy.context).show_info = False
    visited = []
    for direction in ("NEXT", "NEXT", "NEXT", "PREVIOUS"):
        extension.step_finding(direction=direction)
        visited.append(shown().finding.check)
    assert visited == ["ground_penetration", "freeze", "ground_penetration", "freeze"]


@pytest.mark.parametrize("was_on", [False, True])
def test_the_loop_follows_the_finding_and_gives_the_preview_range_back(rig, extension, scene, was_on):
    scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end = True, 300, 310
    scene.use_preview_range = was_on
    extension.show_finding(index=FIRST)
    extension.loop_finding()
    extension.show_finding(index=FIRST + 3)
    assert (scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end) == (True, 163, 187)
    extension.loop_finding()
    assert (scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end) == (was_on, 300, 310)


EDITS = {
    "key": move_key,
    "muted curve": lambda rig: setattr(actions.active_track(rig).curves[5], "mute", True),
    "modifier": lambda rig: actions.active_track(rig).curves[5].modifiers.new("NOISE"),
    "unkeyed channel": lambda rig: setattr(rig.pose.bones["Head"], "location", (0, 1, 0)),
    "constraint": lambda rig: rig.pose.bones["Head"].constraints.new("LIMIT_ROTATION"),
    "object": lambda rig: setattr(rig, "location", (0, 0, 1)),
    "rate": lambda rig: setattr(bpy.context.scene.render, "fps", 60),
    "limit": lambda rig: setattr(bpy.context.scene.motion_quality, "limit_pop", 9),
    "override": lambda rig: bpy.ops.motion_quality.override(part="feet", action="SET"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_makes_results_out_of_date(short_rig, extension, edit):
    assert not shown().is_stale
    EDITS[edit](short_rig)
    assert shown().is_stale
    extension.analyze()
    assert not shown().is_stale


def test_looking_around_does_not(rig, extension, scene):
    extension.show_finding(index=FIRST + 1)
    scene.frame_set(99)
    actions.active_track(rig).curves[5].keyframe_points[3].select_control_point = True
    bpy.data.objects.new("Prop", None)
    assert not shown().is_stale


def test_results_belong_to_their_rig_and_action(rig):
    first, action = shown(), rig.animation_data.action
    rig.animation_data.action = action.copy()
    assert shown() is None
    rig.animation_data.action, action.name = action, "Renamed"
    assert shown() is first
    twin = rig.copy()
    bpy.context.scene.collection.objects.link(twin)
    bpy.context.view_layer.objects.active = twin
    assert shown() is None


def test_undo_brings_the_matching_results_back(short_rig, extension):
    first = shown()
    bpy.ops.ed.undo_push()
    move_key(short_rig)
    bpy.ops.ed.undo_push()
    extension.analyze()
    assert shown() is not first
    bpy.ops.ed.undo()
    assert results.shown(bpy.context) is first
    assert not first.is_stale


@pytest.mark.usefixtures("warm_workers")
def test_results_and_settings_survive_saving_and_headless_runs_honor_them(rig, extension, scene, tmp_path):
    scene.motion_quality.use_jitter, scene.motion_quality.limit_pop = False, 20
    extension.analyze()
    report, path = shown().report, str(tmp_path / "saved.blend")
    assert len(defects_in(report)) == 4
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.wm.open_mainfile(filepath=str(EXAMPLE))
    assert shown() is None
    bpy.ops.wm.open_mainfile(filepath=path)
    assert (shown().report, shown().is_stale) == (report, False)
    assert api.check(path)[0].clips[0].findings == report.findings


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 1, "results": [3]}', '{"format": 99}'])
def test_saved_text_that_cannot_be_read_is_passed_over_and_kept(extension, scene, tmp_path, text):
    character.rig(DAMAGED)
    scene.motion_quality.results = text
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    assert (shown(), bpy.context.scene.motion_quality.results) == (None, text)


def test_export(rig, extension, tmp_path):
    extension.export_report(filepath=str(tmp_path / "walk.blend"))
    assert len(json.loads((tmp_path / "walk.blend.json").read_text())["files"][0]["clips"][0]["findings"]) == FIRST + 6


def test_disabling_removes_everything(scene):
    def traces():
        lists = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
        types = [name for name in dir(bpy.types) if name.startswith("MOTION_QUALITY")]
        return [len(each) for each in lists if isinstance(each, list)], types, hasattr(scene, "motion_quality")

    before = traces()
    for _ in range(2):
        motion_quality.register()
        character.rig(SHORT)
        bpy.ops.motion_quality.analyze()
        shown()
        assert traces() != before
        motion_quality.unregister()
        assert traces() == before
        assert not bpy.app.timers.is_registered(watch.recheck)


@pytest.mark.usefixtures("warm_workers")
def test_the_bundled_example_is_what_the_script_makes(scene):
    made = api.check_armature(character.skin(character.rig(DAMAGED)).parent)
    assert api.check(ROOT / "examples")[0].clips[0].findings == made.findings


def test_the_main_button_names_what_it_leaves_and_fix_all_leaves_just_that(extension):
    walk = defects.spiked(gait.walk(30, 3), "Head", 0.5, 14)
    wrung = gait.ease(walk.times, 1, 1.5) - gait.ease(walk.times, 2, 2.5)
    character.rig(defects.turned(walk, "Hand.L", np.outer(wrung, 170 * gait.Z)))
    extension.analyze()
    plan = main_button.forecast_for(bpy.context, shown())
    assert [shown().report.findings[at].check for at in plan.tried] == ["pop"]
    assert main_button.left_in_words(shown(), plan) == ["Leaves 1 (Twist): a fix would change the performance"]
    extension.fix_all()
    assert [finding.check for finding in defects_in(shown().report)] == ["twist"]
