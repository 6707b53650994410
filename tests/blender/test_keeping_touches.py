"""Fixes keep the touches that they find, and a comparison gives back those that a step has lost."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import scenes
from blank import empty_scene
from example.gait import X, Y, Z
from holding import FRAMES, SWING, TIMES, both, bump, clapping, clip_of, fixed, palms, rig_of, staff
from keyed import heads, wander
from motion_quality import api
from motion_quality.batch.comparing import CompareJob, Source
from motion_quality.blender.animation import actions
from motion_quality.core import checks, fixes
from motion_quality.core.analysis.run import Analysis
from motion_quality.core.compare import contacts
from motion_quality.core.config.selection import Selection
from motion_quality.core.fixes.base import Request, Tuning
from motion_quality.core.math import kinematics, quaternion
from motion_quality.core.math.arrays import length
from motion_quality.core.repair import requests
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.session import Session
from motion_quality.core.repair.steps import finished
from motion_quality.core.subject import Subject

pytestmark = pytest.mark.usefixtures("scene")

CLAPS = FRAMES[10:-1:10]


def shake(rig, size=0.009):
    random = np.random.default_rng(2)
    for curve in actions.active_track(rig).curves:
        if curve.data_path.endswith("rotation_quaternion") and any(e in curve.data_path for e in ("rm.", "Hand")):
            for key in curve.keyframe_points:
                key.co.y += random.normal(0, size)
            curve.update()


def gaps_cm(rig, frames=CLAPS):
    """From the right palm to the left, along the line on which they close."""
    return np.subtract(*np.swapaxes(palms(rig, frames), 0, 1))[:, 0]


@pytest.mark.parametrize("repair", [api.fix_armature, api.clean_armature])
def test_smoothing_keeps_a_clap(repair):
    rig = rig_of(clapping())
    true = palms(rig)
    shake(rig)
    gap, error = np.median(gaps_cm(rig)), length(palms(rig) - true).mean()
    assert "applied" in [each.status for each in repair(rig).repairs]
    assert np.median(gaps_cm(rig)) == pytest.approx(gap, abs=0.6) and length(palms(rig) - true).mean() < error


def test_smoothing_does_not_put_the_noise_back_into_a_grip():
    rig = rig_of(clip_of(*both(0.05)))
    shake(rig)
    before = gaps_cm(rig, FRAMES)
    api.fix_armature(rig)
    after = gaps_cm(rig, FRAMES)
    assert after.mean() == pytest.approx(5, abs=0.5) and np.diff(after).std() < np.diff(before).std() / 2


def test_a_hand_stays_on_its_prop_while_the_body_is_lifted():
    rig = rig_of(clip_of(*both(0.3)))
    staff(rig, SWING)
    scenes.floor(0.06)
    before, hips = palms(rig), heads(rig, [60], ["Hips"])
    api.fix_armature(rig)
    assert (heads(rig, [60], ["Hips"]) - hips)[0, 0, 2] > 0.04 and length(palms(rig) - before).max() < 0.5


def turning_an_arm(clip):
    """Applies a fix that raises the right arm, and returns the repair and how the palms move, in cm."""
    arm, session = clip.skeleton.names.index("UpperArm.R"), Session(ArrayDraft(clip), api.Settings())

    def plan(subject, _request):
        pose = fixes.base.Pose(subject, slice(0, len(TIMES)))
        pose.turn(arm, quaternion.from_rotation_vector(np.outer(bump(1, 3, 0.6), -0.2 * X)))
        return pose

    hit = requests.chosen_range(session.analysis.subject, ["UpperArm.R"], (30, 90))
    fix = replace(fixes.FIXES["ease_joint"], plan=plan, second_plan=None)
    repair = finished(session.fixing(fix, checks.named("joint_limit"), Request(hit, Tuning(), is_flagged=False)))
    wrists = [clip.skeleton.names.index(f"Hand.{side}") for side in "LR"]
    before, after = (
        each.positions[:, wrists] + quaternion.rotate(each.rotations[:, wrists], clip.skeleton.tips[wrists] / 2)
        for each in (clip, session.analysis.subject.clip)
    )
    return repair, 100 * (after - before)


@pytest.mark.parametrize(("apart", "follows"), [(0.05, True), (0.4, False)])
def test_a_clasped_hand_follows_the_one_that_a_fix_moves(apart, follows):
    _, moves = turning_an_arm(clip_of(*both(apart, swing=0 * SWING)))
    assert length(moves[:, 1]).max() > 5
    assert length(moves[:, 0] - moves[:, 1] * follows).max() < (1.5 if follows else 1e-6)


def test_a_fix_says_so_if_it_cannot_keep_a_touch():
    clip = clip_of(*both(0.05, swing=0 * SWING))
    stiff = replace(clip.skeleton, unturnable=frozenset([clip.skeleton.names.index("Forearm.L")]))
    assert "off what it touches" in turning_an_arm(replace(clip, skeleton=stiff))[0].message


def retargeted(clip, shoulders):
    """The same rotations on a body with other shoulders."""
    skeleton = clip_of(*both(0.3), shoulders).skeleton
    parents = np.array(skeleton.parents)
    offsets = np.tile(skeleton.rest - skeleton.rest[parents], (len(TIMES), 1, 1))
    offsets[:, 0] = clip.positions[:, 0]
    own = quaternion.multiply(quaternion.inverse(clip.rotations[:, parents]), clip.rotations)
    own[:, 0] = clip.rotations[:, 0]
    return replace(clip, skeleton=skeleton, positions=kinematics.forward(skeleton.parents, offsets, own)[0])


def lost(source, rig):
    comparison = api.compare_armatures(source, rig, settings=api.Settings(only=["lost_contact"]))
    return [each for each in comparison.introduced if each.severity != "info"]


@pytest.mark.parametrize(("shoulders", "verbs"), [(0.75, {"Passes"}), (1.25, {"Misses"}), (0.97, set())])
def test_a_retarget_to_other_shoulders_loses_each_clap(shoulders, verbs):
    source, analysis = Subject(clapping(), api.Settings()), Analysis(retargeted(clapping(), shoulders), api.Settings())
    findings = contacts.lost(analysis, contacts.of_reference(source, analysis.subject))
    assert {each.message.split()[0] for each in findings} == verbs
    assert {each.frame_worst for each in findings} == (set(FRAMES[::10]) if verbs else set())


def test_claps_that_a_retarget_loses_are_restored(extension):
    short = slice(0, 35)
    source, rig = rig_of(clapping().part(short), "Source"), rig_of(retargeted(clapping(), 0.75).part(short))
    source.location.x = 3
    assert gaps_cm(rig, CLAPS[:3]).max() < -5
    with pytest.raises(RuntimeError, match="Compare the character"):
        extension.restore_contacts()
    extension.compare(armature="Source")
    extension.restore_contacts()
    assert gaps_cm(rig, CLAPS[:3]) == pytest.approx(4, abs=0.7)


@pytest.mark.parametrize(
    ("wrists", "shoulders", "other"),
    [(both(0.3), 1.25, "Hand.R"), (((0.16, 0.05, 1.0), (-0.3, 0, 0.95)), 1.5, "Hips")],
    ids=["two hands on one thing", "a hand on the hip"],
)
def test_a_lasting_touch_is_restored(wrists, shoulders, other):
    clip = clip_of(*wrists, hips=0 * SWING)
    source, rig = rig_of(clip, "Source"), rig_of(retargeted(clip, shoulders))
    source.location.x = 3
    assert [(each.bone, each.other) for each in lost(source, rig)] == [("Hand.L", other)]
    true = palms(source)[:, 0] - 300 * X
    before = length(palms(rig)[:, 0] - true).max()
    assert not fixed(rig, "lost_contact", reference=source).findings
    assert length(palms(rig)[:, 0] - true).max() < before / 3


@pytest.mark.usefixtures("warm_workers")
def test_toes_that_wander_after_fbx_simplify_are_restored_headless(tmp_path, run):
    sway = np.outer(0.03 * np.sin(np.pi * TIMES / 2), X) + np.outer(0.02 * np.cos(np.pi * TIMES / 2), Y) - 0.02 * Z
    rig_of(clip_of((0.26, 0, 0.95), (-0.26, 0, 0.95), hips=sway))
    bpy.context.scene.frame_end = len(TIMES)
    exact, thinned, out = (tmp_path / f"{name}.fbx" for name in ("exact", "thinned", "out"))
    for path, factor in ((exact, 0), (thinned, 10)):
        one_take = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False}
        bpy.ops.export_scene.fbx(filepath=str(path), bake_anim_simplify_factor=factor, **one_take)

    def wander_cm(path):
        empty_scene()
        bpy.ops.import_scene.fbx(filepath=str(path))
        return max(map(wander, np.swapaxes(heads(bpy.data.objects["Rig"], FRAMES, ["Toe.L", "Toe.R"]), 0, 1)))

    job = CompareJob(Source(str(exact), Selection()), Source(str(thinned), Selection()), api.Settings())
    assert {each.check for each in job.run().comparison.introduced} == {"lost_contact"}
    assert "would replace the input" in run("fix", thinned, "--reference", exact, "--output", exact)[2]
    assert "The reference 'none.fbx'" in run("fix", thinned, "--reference", tmp_path / "none.fbx", "--dry-run")[2]
    assert run("fix", thinned, "--reference", exact, "--output", out)[0] == 0
    assert wander_cm(out) < 0.3 < 1 < wander_cm(thinned)
