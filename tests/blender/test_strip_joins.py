"""Joins between NLA strips, judged on the pose that Blender evaluates."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import cycling
import scenes
from cycling import LAP, added, shelved, strip
from example import defects, gait
from keyed import heads
from motion_quality import api
from motion_quality.blender.keys import keys

QUICK = api.Settings(only=["pop", "foot_slide"])
FEET = ["Toe.L", "Toe.R", "Foot.L", "Foot.R"]


def plain(walk):
    return scenes.build(scenes.bones_of(walk))


def steps(rig, frames, bones):
    return 100 * np.linalg.norm(np.diff(heads(rig, frames, bones), axis=0), axis=2)


def unheld(rig, frames):
    """The cm that the stillest point of the feet goes in all. A walk always has one, but as a heel rocks."""
    return steps(rig, frames, FEET).min(axis=1).sum()


def causes(rig):
    findings = api.check_armature(rig, settings=QUICK).findings
    return [finding for finding in findings if finding.cause == "strip" and finding.severity != "info"]


@pytest.mark.parametrize(("make", "layer"), [(plain, False), (cycling.ik_rig, True)])
def test_a_repeated_strip_walks_on(extension, make, layer):
    rig, frames = make(cycling.lap_from(0)), range(1, 3 * LAP + 2)
    strip(rig, shelved(rig, "Walk"), 1, 3)
    before, found = heads(rig, frames, gait.NAMES), causes(rig)
    assert [finding.frame_worst for finding in found] == [LAP + 1, 2 * LAP + 1]
    assert "repeat of the strip 'Walk'" in found[0].message and found[0].value == pytest.approx(115, rel=0.03)
    report = api.fix_armature(rig, settings=QUICK, layer=layer)
    assert [repair.fix for repair in report.repairs] == ["join_strips"] and rig.animation_data.use_nla == layer
    assert heads(rig, frames, ["Hips"])[:, 0] == pytest.approx(gait.walk(30, 3 * gait.CYCLE_S).root, abs=0.001)
    assert cycling.slides(rig).max() < 0.7 and not causes(rig)
    extension.revert()
    assert np.abs(heads(rig, frames, gait.NAMES) - before).max() < 1e-4


def test_a_repeated_turn_and_climb_go_on_too(scene):
    lap = cycling.curved(cycling.lap_from(0), 40)
    rig = plain(replace(lap, root=lap.root + np.outer(np.linspace(0, 0.3, LAP + 1), gait.Z)))
    strip(rig, shelved(rig, "Stairs"), 1, 3)
    api.fix_armature(rig, settings=api.Settings(only=["pop"]))
    wanted = cycling.curved(gait.walk(30, 3 * gait.CYCLE_S), 120).world()[0][-1] + 0.9 * gait.Z
    assert heads(rig, [3 * LAP + 1], gait.NAMES)[0] == pytest.approx(wanted, abs=0.003)


def test_a_blend_between_gaits_on_different_feet_is_put_in_step(scene):
    make, start = cycling.ik_rig, 2 * LAP + 1
    rig, blend = make(cycling.lap_from(0)), range(start, start + 16)
    strip(rig, shelved(rig, "Walk"), 1, 2)
    hurry = cycling.lap_from(0.5, 20)
    strip(rig, added(rig, make, hurry, "Hurry"), start, 2, blend_in=15)
    assert any("blend from the strip 'Walk' to 'Hurry'" in finding.message for finding in causes(rig))
    assert unheld(rig, blend) > 10
    assert [repair.fix for repair in api.fix_armature(rig, settings=QUICK).repairs] == ["join_strips"]
    frames = range(1, start + 48)
    onward = -np.diff(heads(rig, frames, ["Hips"])[:, 0, 1]) * 30
    assert 0.9 * cycling.SPEED < onward.min() < onward.max() < 1.6 * cycling.SPEED
    quickest = 100 * np.linalg.norm(np.diff(hurry.world()[0], axis=0), axis=2).max()
    assert unheld(rig, blend) < 1.5 and steps(rig, frames, FEET).max() < 1.03 * quickest
    assert not scenes.warnings_of(rig, only=["pop", "foot_slide"]) and "Joined" not in bpy.data.actions


def test_a_glide_is_named_where_the_travel_was_carried_on_by_hand(scene):
    rig, other = plain(gait.walk(30, 2 * gait.CYCLE_S)), cycling.lap_from(0.5)
    strip(rig, shelved(rig, "Walk"), 1)
    other = replace(other, root=other.root - gait.STRIDE_M * gait.Y)
    strip(rig, added(rig, plain, other, "Other"), LAP + 1, blend_in=24)
    assert [(finding.check, finding.fixes) for finding in causes(rig)] == [("foot_slide", ("join_strips",))]
    api.fix_armature(rig, settings=QUICK)
    assert unheld(rig, range(LAP, 2 * LAP)) < 4


def test_strips_that_fit_and_a_strip_for_the_arms_are_left_alone(scene):
    rig = plain(cycling.in_place(cycling.lap_from(0)))
    strip(rig, shelved(rig, "Walk"), 1, 3)
    arms = added(rig, plain, cycling.lap_from(0.5), "Arms")
    for curve in [curve for curve in arms.curves if "UpperArm" not in curve.data_path]:
        arms.curve_collection.remove(curve)
    strip(rig, arms, 20, blend_in=12, blend_out=12)
    assert not causes(rig)


@pytest.mark.parametrize("share", [0, 0.5])
def test_gaits_in_place_are_judged_at_their_own_speeds_and_put_in_step(scene, share):
    rig, blend = plain(cycling.in_place(cycling.lap_from(0))), range(LAP + 1, LAP + 14)
    strip(rig, shelved(rig, "Walk"), 1, 2)
    strip(rig, added(rig, plain, cycling.in_place(cycling.lap_from(share, 20)), "Hurry"), LAP + 1, 2, blend_in=12)
    found = api.check_armature(rig, settings=QUICK).findings
    assert ["on different feet" in finding.message for finding in found] == [True] * bool(share)
    if share:
        assert not api.fix_armature(rig, settings=QUICK).findings
        ahead = np.diff(heads(rig, blend, ["Foot.L", "Foot.R"])[..., 1], axis=1)[:, 0]
        assert ahead[0] > 0.3 and ahead[-1] < 0 and (np.diff(ahead[2:]) < 0).all()


def test_a_blend_between_quaternions_of_opposite_sign_goes_the_short_way(scene):
    rig, frames = plain(cycling.in_place(cycling.lap_from(0))), range(1, 2 * LAP)
    strip(rig, shelved(rig, "Walk"), 1, 2)
    raised = defects.turned(cycling.lap_from(0), "UpperArm.L", np.tile(-25 * gait.Y, (LAP + 1, 1)))
    other = added(rig, plain, cycling.in_place(raised), "Other")
    strip(rig, other, LAP + 1, blend_in=12)
    true = heads(rig, frames, gait.NAMES)
    for curve in (curve for curve in other.curves if 'UpperArm.L"].rotation' in curve.data_path):
        negated = keys.read(curve)
        negated["co"][:, 1] *= -1
        keys.write(curve, negated)
    other.action.update_tag()
    assert np.abs(heads(rig, frames, gait.NAMES) - true).max() > 0.2
    assert "to 'Other' turns 'UpperArm.L' the long way" in causes(rig)[0].message
    api.fix_armature(rig, settings=QUICK)
    assert np.abs(heads(rig, frames, gait.NAMES) - true).max() < 0.001 and len(bpy.data.actions) == 3
