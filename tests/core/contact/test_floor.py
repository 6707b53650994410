"""The one floor of a character, bodies without legs, and the user's answer to what bears the body."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import motions
import scenes
import skeletons
from example import character, defects, gait
from example.gait import X, Z, ease
from motion_quality import api
from motion_quality.batch.edits import of_clip
from motion_quality.core.analysis.run import analyze
from motion_quality.core.contact.model import State
from motion_quality.core.data.clip import Character
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.subject import Subject
from motion_quality.ui.state import results
from motions import clock, in_a_scene, person, stand

GROUND = ["foot_slide", "ground_penetration", "floating", "floor_offset"]


def warnings(clip, **settings):
    findings = analyze(clip, api.Settings(only=GROUND, **settings)).findings
    return [(finding.check, round(finding.value)) for finding in findings if finding.severity != "info"]


def with_actions(heights):
    """One standing clip for each height, all of one character whose rest pose stands at zero."""
    times = clock(1)
    clips = [in_a_scene(person(times, *stand(times, height)), keying="splined") for height in heights]
    poses = {name: np.concatenate([getattr(clip, name)[:5] for clip in clips]) for name in ("positions", "rotations")}
    rows = {f"Action {at}": slice(5 * at, 5 * at + 5) for at in range(len(clips))}
    shared = Character(replace(clips[0], frames=np.arange(5.0 * len(clips)), **poses), rows)
    skeleton = replace(clips[0].skeleton, character=shared)
    return [replace(clip, action=name, skeleton=skeleton) for clip, name in zip(clips, rows, strict=True)]


def test_the_floor_is_where_most_actions_stand():
    *usual, at_rest, odd = with_actions([-0.2] * 5 + [0.0, -0.1])
    assert [warnings(clip) for clip in (*usual, at_rest)] == [[]] * 6
    assert warnings(odd) == [("floor_offset", 10)]
    assert "where the character's actions stand" in analyze(odd, api.Settings(only=GROUND)).notes[0]


@pytest.mark.parametrize("heights", [[0.0, -0.1], [-0.1, -0.1], [0.1, -0.1]])
def test_one_or_two_actions_do_not_move_the_floor(heights):
    assert warnings(with_actions(heights)[1]) == [("floor_offset", 10)]


def test_the_floor_goes_with_the_armature_object(scene):
    rig = character.rig(defects.raised(gait.walk(30, 4), 1.5, 1.7, -0.08))
    character.skin(rig)
    rig.location.z = 3
    report = api.check_armature(rig)
    assert scenes.warnings_in(report) == [("ground_penetration", None)]
    assert report.body.floor == pytest.approx(3, abs=0.02)


def test_a_clip_that_stands_a_story_higher_is_an_error_that_is_not_fixed_unasked():
    (finding,) = analyze(with_actions([0.0, 3.0])[1], api.Settings(only=GROUND)).findings
    assert (finding.severity, finding.fixes, "floor" in finding.answers) == ("error", (), True)


def test_a_skin_in_edit_mode_counts(scene):
    rig = character.rig(gait.walk(30, 1))
    body = character.skin(rig)
    before = api.check_armature(rig)
    bpy.context.view_layer.objects.active = body
    bpy.ops.object.mode_set(mode="EDIT")
    assert api.check_armature(rig).body == before.body and before.body.is_skinned


def test_a_jump_on_the_spot_lands_on_no_step_unless_the_user_says_so():
    times = clock(4)
    flown = np.clip(times - 2, 0, 0.6)
    clip = person(times, *stand(times, motions.GRAVITY * flown * (0.6 - flown) / 2 + 0.3 * flown / 0.6))
    assert [check for check, _ in warnings(clip)] == ["floating"]
    assert warnings(clip, footing="stairs") == []


def test_stairs_are_not_assumed_once_the_user_says_floor():
    clip = motions.walk([0, 0, 0, 0.17, 0.34, 0.51, 0.51])
    assert warnings(clip) == [] and warnings(clip, footing="floor")


def blob(heights, bottom=0.0):
    """A body of three bones without limbs, whose skin is modeled this far above its origin."""
    spans = {"Base": (0.15, 0.5), "Belly": (0.5, 0.9), "Top": (0.9, 1.2)}
    parents = dict(zip(spans, (None, *spans), strict=False))
    bones = {name: (parents[name], (low + bottom) * Z, (high + bottom) * Z) for name, (low, high) in spans.items()}
    times = clock((len(heights) - 1) / 30)
    clip = in_a_scene(motions.posed(bones, times, bones["Base"][1] + np.outer(heights, Z), {}), keying="splined")
    skin = clip.scenery.skin
    skin.rest[0, 2] = bottom
    return clip


def test_a_body_without_legs_sinks_and_floats():
    along = np.linspace(0, 1, 91)
    bump = ease(along, 0.1, 0.3) - ease(along, 0.7, 0.9)
    assert warnings(blob(0 * bump)) == []
    assert [check for check, _ in warnings(blob(-0.1 * bump))] == ["ground_penetration"]
    assert [check for check, _ in warnings(blob(0.2 * bump))] == ["floating"]


def test_a_body_without_legs_is_lifted():
    along = np.linspace(0, 1, 91)
    sunk = blob(-0.1 * (ease(along, 0.1, 0.3) - ease(along, 0.7, 0.9)))
    after = of_clip(sunk, api.Settings(only=GROUND, footing="floor"), FixOptions()).change.after
    assert after.positions == pytest.approx(blob(0 * along).positions, abs=0.03)


def test_a_body_without_legs_may_hover_or_have_no_floor():
    bobbing = 0.1 * np.sin(np.linspace(0, 6, 91))
    assert warnings(blob(bobbing, bottom=0.8)) == []
    fish = analyze(blob(bobbing, bottom=-0.6), api.Settings(only=GROUND))
    assert {result.status for result in fish.checks.values()} == {"skipped"}


@pytest.mark.parametrize(("speed", "expected"), [(0, []), (3, ["foot_slide"])])
def test_legs_of_one_bone_may_scissor_on_the_spot(speed, expected):
    times, bones = clock(2), skeletons.block_figure()
    clip = motions.posed(bones, times, bones["Body"][1] + np.outer(speed * times, gait.Y), {})
    for side, sign in gait.SIDES.items():
        clip.rotations[:, list(bones).index(f"Leg.{side}")] = gait.about(X, 0.4 * sign * np.sin(2 * np.pi * times))
    found = {check for check, _ in warnings(in_a_scene(clip, keying="splined"))}
    assert sorted(found & {"foot_slide"}) == expected


def test_the_decoder_labels_a_pivot_and_a_scoot():
    times = clock(4, 60)
    ball, turn = np.array([0, -0.14, -0.06]), gait.about(Z, 0.9 * ease(times, 1, 1.5))
    about_ball = ball - motions.quaternion.rotate(turn, ball)
    hips, ankles = stand(times, sides={"L": about_ball, "R": np.outer(0.07 * ease(times, 2.5, 2.62), X)})
    clip = person(times, hips - 0.05 * Z, ankles)
    foot, toe = (clip.skeleton.names.index(name) for name in ("Foot.L", "Toe.L"))
    clip.rotations[:, foot] = clip.rotations[:, toe] = turn
    clip.positions[:, toe] = clip.positions[0, toe]
    left, right = sorted(Subject(clip, api.Settings()).footfalls, key=lambda contact: contact.limb)
    assert [left.states[30], left.states[75]] == [State.PLANTED, State.PIVOT]
    assert [right.states[75], right.states[154]] == [State.PLANTED, State.SCOOT]
    assert warnings(clip) == []


def test_an_answer_is_saved_with_the_action_and_can_be_changed(extension, tmp_path):
    walk = gait.walk(30, 2)
    character.rig(replace(walk, root=walk.root + 0.4 * Z))
    extension.analyze()

    def shown():
        return [finding for finding in results.shown(bpy.context).report.findings if finding.check in GROUND]

    assert "carried" in shown()[0].answers
    extension.set_footing(footing="floor")
    assert (shown()[0].check, shown()[0].answers) == ("floor_offset", ())
    extension.set_footing(footing="carried")
    assert shown() == []
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "ride.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "ride.blend"))
    report = api.check_armature(bpy.context.object)
    assert scenes.warnings_in(report) == [] and "carries the body" in report.notes[0]
    extension.remove_mark(index=0)
    assert scenes.warnings_in(api.check_armature(bpy.context.object)) == [("floor_offset", None)]
