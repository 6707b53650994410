"""The contact fixes mend the cause."""

from dataclasses import replace

import numpy as np
import pytest

import motions
from example import defects, gait
from example.gait import X, Y, Z, ease
from keyed import wander
from motion_quality.core.config.settings import Settings
from motion_quality.core.math import quaternion
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.repair.session import Session
from poses import at, bent, clip_of, standing
from spoiled import heights, slides, toes_of

SOUND = gait.walk(30, 6)


def fixed(walk, **settings):
    """The clip before and after Fix All, and the fixes that it applied."""
    session = Session(ArrayDraft(before := clip_of(walk)), Settings(**settings))
    repairs = FixOptions().carry_out(session)
    return before, session.analysis.subject.clip, [each.fix for each in repairs if each.status == "applied"]


def knee_bend(clip):
    return np.degrees(
        quaternion.angle_between(*(clip.rotations[:, gait.NAMES.index(b)] for b in ("Thigh.L", "Shin.L")))
    )


def test_where_the_hips_stay_put_in_a_squat_the_body_comes_down_and_the_knees_stay_bent():
    walk = standing(30, 5)
    for side in gait.SIDES:
        for bone, degrees in (("Thigh", -35), ("Shin", 70), ("Foot", -35)):
            walk = bent(walk, f"{bone}.{side}", degrees * X, 2, 3)
    before, after, applied = fixed(walk)
    assert applied == ["drop_to_ground"] and np.ptp(at(before, "Toe.L")[:, 2]) > 14
    assert np.ptp(at(after, "Toe.L")[:, 2]) < 1.5
    assert knee_bend(after) == pytest.approx(knee_bend(before), abs=0.01)


def test_a_body_that_falls_into_the_floor_is_lifted_with_the_parts_that_it_lies_on():
    sound = motions.fall()
    sinking = 0.15 * ease((sound.frames - 1) / sound.fps, 1.4, 2.2)
    sunk = replace(sound, positions=sound.positions - sinking[:, None, None] * Z)
    session = Session(ArrayDraft(sunk), Settings(only=["ground_penetration"], floor=0.0))
    assert [repair.status for repair in FixOptions().carry_out(session)] == ["applied"]
    assert (session.analysis.subject.clip.positions[-30:, :, 2].min(axis=1) > -0.02).all()


def test_a_root_that_never_travels_gets_its_travel_from_the_feet():
    walk = gait.walk(30, 5.5)
    _, after, applied = fixed(replace(walk, root=walk.root * Z))
    assert applied[0] == "match_stride" and slides(toes_of(after), 30).max() < 1
    assert at(after, "Hips")[-1] @ Y == pytest.approx(100 * (walk.root[-1] - walk.root[0]) @ Y, rel=0.02)


def test_a_stride_is_matched_though_the_feet_skim_as_they_land():
    walk = gait.walk(30, 5.5)
    _, after, applied = fixed(replace(walk, root=walk.root * [1, 0.8, 1]))
    assert applied == ["match_stride"] and slides(toes_of(after), 30).max() < 0.5


def test_a_leaning_capture_is_leveled():
    turn, turns = gait.about(X, np.radians([-4.0]))[0], SOUND.turns.copy()
    turns[:, 0] = quaternion.multiply(turn, turns[:, 0])
    _, after, applied = fixed(replace(SOUND, root=quaternion.rotate(turn, SOUND.root), turns=turns), floor=0)
    assert applied == ["move_to_floor"] and np.ptp(heights(toes_of(after), 30)) < 0.5
    assert np.degrees(quaternion.angle_between(after.rotations, clip_of(SOUND).rotations)).max() < 0.3


def test_a_drift_of_the_height_is_taken_out_and_no_joint_turns():
    before, after, applied = fixed(replace(SOUND, root=SOUND.root + np.outer(SOUND.times, 0.03 * Z)))
    assert applied[0] == "move_to_floor" and np.ptp(heights(toes_of(after), 30)) < 1.2
    assert after.rotations == pytest.approx(before.rotations, abs=1e-6)


@pytest.mark.parametrize("lift", [0.011, 0.02])
def test_a_lock_ends_at_a_small_step(lift):
    still = standing(60, 5)
    times, hips = still.times, still.root - 0.04 * Z
    step = np.outer(ease(times, 2.5, 2.8), -0.08 * Y) + np.outer(
        np.sin(np.pi * np.clip((times - 2.5) / 0.3, 0, 1)), lift * Z
    )
    turns = still.turns.copy()
    for side, moves in (("L", np.outer(ease(times, 1, 1.5), 0.06 * X) + step), ("R", 0)):
        thigh, shin, foot = (gait.NAMES.index(f"{bone}.{side}") for bone in ("Thigh", "Shin", "Foot"))
        upper, lower = gait._leg(hips + gait.OFFSETS[thigh], gait.HEADS[foot] + moves + 0 * hips)
        turns[:, thigh], turns[:, foot] = upper, quaternion.inverse(lower)
        turns[:, shin] = quaternion.multiply(quaternion.inverse(upper), lower)
    before, after, applied = fixed(replace(still, root=hips, turns=turns))
    toe = toes_of(after)[:, 0]
    assert applied == ["lock_foot"] and max(wander(toe[:148]), wander(toe[172:])) < 0.5
    assert toe[175:] == pytest.approx(toes_of(before)[175:, 0], abs=0.002)


def test_a_foot_out_of_reach_gets_help_from_the_hips_and_no_knee_snaps():
    walk = gait.walk(30, 5)
    drift = np.outer(ease(walk.times, 1.35, 1.7), -0.12 * Y)
    before, after, _ = fixed(replace(walk, root=walk.root + drift), only=["foot_slide"])
    assert slides(toes_of(after), 30).max() < 1 and knee_bend(after).min() > knee_bend(before).min() / 2 - 0.5
    assert np.abs(np.diff(knee_bend(after), 2)).max() < 1.3 * np.abs(np.diff(knee_bend(before), 2)).max()


def test_a_body_that_sinks_is_lifted_straight_up():
    _, after, applied = fixed(defects.raised(SOUND, 2.6, 2.8, -0.07))
    errors = 100 * (after.positions - clip_of(SOUND).positions)
    assert applied == ["lift_to_ground"] and np.abs(errors[:, 0]).max() < 1.5
    assert slides(toes_of(after), 30).max() < 0.3
