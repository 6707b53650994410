"""Lift to Ground on keyed clips: falls, kneeling feet, loops, timelines and poses that several actions share."""

from dataclasses import replace

import numpy as np
import pytest

import cycling
from example import defects, gait
from example.gait import X, Z, ease
from motion_quality.batch.edits import of_clip
from motion_quality.core import fixes
from motion_quality.core.config.settings import Settings
from motion_quality.core.data.clip import Character
from motion_quality.core.data.hit import Hit
from motion_quality.core.repair import floor_shifts, harm, verify
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.subject import Subject
from motions import in_a_scene
from poses import at, clip_of, standing

GROUND = Settings(only=["ground_penetration"], floor=0.0, up="Z", footing="floor")


def keyed(walk, action="Clip"):
    clip = clip_of(walk)
    clip.skeleton.tips[[clip.skeleton.names.index(f"Toe.{side}") for side in gait.SIDES]] = -0.08 * gait.Y
    return replace(in_a_scene(clip, keying="splined"), action=action)


def falling(down, depth):
    """Tips over backwards about its feet by the (N,) share `down`, and ends with its spine this far under the floor."""
    walk = defects.turned(standing(30, len(down) / 30), "Hips", np.outer(down, -90 * X))
    height, angles = gait.HEADS[0][2], np.pi / 2 * down
    return replace(
        walk, root=np.outer(height * np.cos(angles) - depth * down, Z) + np.outer(height * np.sin(angles), gait.Y)
    )


def lifted(clip, settings=GROUND, shift=None):
    edit = of_clip(clip, settings, FixOptions(), shift)
    return edit.change.after if edit.change else clip, edit


def test_a_body_that_falls_through_the_floor_comes_to_lie_on_it():
    down = ease(np.arange(45) / 30, 0.4, 1.0)
    after, _ = lifted(before := keyed(falling(down, 0.3)))
    spine = np.array([at(after, bone)[-1, 2] for bone in ("Hips", "Chest", "Head")])
    # Skin may give by 6 cm, and this figure's lies on its bones.
    assert at(before, "Hips")[-1, 2] == pytest.approx(-30) and spine == pytest.approx(-2.5, abs=3.5)
    assert after.positions[:4] == pytest.approx(before.positions[:4], abs=1e-3)


@pytest.mark.parametrize(("is_keyed", "due_cm"), [(True, 3), (False, 0)])
def test_only_a_keyed_body_may_be_stopped_as_fast_as_it_sank_and_its_feet_stay_planted(is_keyed, due_cm):
    walk = standing(30, 2) if is_keyed else gait.walk(30, 2)
    walk = replace(walk, root=walk.root - np.outer(np.interp(np.arange(len(walk.root)), [20, 30], [0, 0.3]), Z))
    subject = Subject(keyed(walk) if is_keyed else clip_of(walk), GROUND)
    found = verify.defects_of(subject, fixes.FIXES["lift_to_ground"], Hit(None, slice(21, 60), 30, 30.0, "", ()))
    assert found.due[25] == pytest.approx(due_cm, abs=0.2) and not found.unsound.any()


@pytest.mark.parametrize(("degrees", "is_harm"), [(0, True), (80, False)])
def test_a_still_foot_may_rise_by_as_much_as_its_toe_is_in_the_floor(degrees, is_harm):
    walk = standing(30, 3)
    share = ease(walk.times, 2.2, 2.5)
    for side in gait.SIDES:
        walk = defects.turned(walk, f"Toe.{side}", np.outer(share, degrees * X))
    raised = keyed(replace(walk, root=walk.root + np.outer(share, 0.04 * Z)))
    harms = harm.find(Subject(keyed(walk), GROUND), raised, slice(60, 90))
    assert any(found.kind == "hovering" for found in harms) == is_harm


def test_a_loop_that_is_sunk_throughout_rises_no_further_at_its_seam():
    walk = defects.turned(standing(30, 1.1), "Head", np.outer(10 * np.sin(np.linspace(0, 2 * np.pi, 33)), X))
    after, _ = lifted(keyed(replace(walk, root=walk.root - 0.1 * Z)), replace(GROUND, loop=True))
    assert at(after, "Toe.L")[:, 2] == pytest.approx(at(keyed(walk), "Toe.L")[:, 2], abs=1.5)


def test_opening_a_loop_of_a_timeline_is_harm():
    lap = cycling.in_place(gait.walk(30, gait.CYCLE_S))
    rest = standing(30, 1)
    for bone in ("UpperArm.L", "UpperArm.R", "Chest"):
        rest = defects.turned(rest, bone, np.outer(np.linspace(50, 90, 30), X))
    walk, cut = (
        replace(lap, root=np.concatenate([lap.root, rest.root]), turns=np.concatenate([lap.turns, rest.turns])),
        len(lap.root),
    )
    turned = np.interp(np.arange(len(walk.root)), [10, cut - 1, cut], [0, 40, 0])
    harms = harm.find(
        Subject(keyed(walk), GROUND), keyed(defects.turned(walk, "Head", np.outer(turned, X))), slice(10, cut)
    )
    assert [found.worst for found in harms if found.kind == "opened"] == [cut]


def of_one_rig(*clips):
    ends = [np.concatenate([getattr(clip, part)[[0, -1]] for clip in clips]) for part in ("positions", "rotations")]
    poses = replace(clips[0], frames=np.arange(2 * len(clips)), positions=ends[0], rotations=ends[1])
    character = Character(poses, {clip.action: slice(2 * at, 2 * at + 2) for at, clip in enumerate(clips)})
    return [replace(clip, skeleton=replace(clip.skeleton, character=character)) for clip in clips]


def test_a_sunken_pose_is_lifted_alike_in_all_actions_that_share_it_or_in_none():
    times = np.arange(45) / 30
    downs = {"Fall": ease(times, 0.4, 1.0), "Lie": np.ones(1), "Rise": 1 - ease(times, 0.1, 1.2)}
    clips = of_one_rig(*(keyed(falling(down, 0.25), name) for name, down in downs.items()))
    edits = [lifted(clip)[1] for clip in clips]
    assert not any(edit.change for edit in edits) and "'Lie' shares is under" in edits[0].report.repairs[0].message
    standings = [edit.standing for edit in edits]
    assert floor_shifts.planned(standings[:2], FixOptions()) == []
    (lift,) = floor_shifts.planned(standings, FixOptions())
    (fall, lie, rise), edits = zip(*(lifted(clip, shift=lift) for clip in clips), strict=True)
    assert all([repair.status for repair in edit.repairs] == ["applied"] for edit in edits)
    assert all(floor_shifts.is_sound(edit.repairs) for edit in edits) and at(fall, "Hips")[-1, 2] == pytest.approx(
        -5, abs=4
    )
    for first, second in ((fall, lie), (lie, rise), (rise, fall)):
        assert first.positions[-1] == pytest.approx(second.positions[0], abs=1e-4)
