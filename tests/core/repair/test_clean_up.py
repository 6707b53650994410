"""Clean Up Take on arrays, measured against the walk that was spoiled."""

from dataclasses import replace

import numpy as np
import pytest

import motions
from example import defects, gait
from example.gait import X, Y, Z
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.settings import Settings
from motion_quality.core.contact.pedaling import is_pedaling
from motion_quality.core.data.annotations import Mark
from motion_quality.core.data.clip import Skeleton
from motion_quality.core.data.curves.model import Fault
from motion_quality.core.math import quaternion
from motion_quality.core.repair import harm
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.repair.session import Session
from motion_quality.core.repair.working_copy import WorkingCopy
from motion_quality.core.subject import Subject
from poses import at, clip_of, jumping, standing
from spoiled import accelerations, drifting, from_video, heights, slides, toes_of

SOUND = gait.walk(30, 6)
SLIPPING = gait.walk(30, 6, {"L": defects.slide("L", 3, 0.06)})
KNEES = [gait.NAMES.index(f"Shin.{side}") for side in gait.SIDES]


def cleaned(walk, settings=None, **options):
    """The clip before and after, and the repairs."""
    before = clip_of(walk)
    session = Session(ArrayDraft(before), settings or Settings())
    repairs = FixOptions(is_clean_up=True, **options).carry_out(session)
    return before, session.analysis.subject.clip, repairs


def pose_error(clip, true):
    poses = [each.positions - each.positions[:, :1] for each in (clip, true)]
    return np.sqrt(((poses[0] - poses[1]) ** 2).sum(axis=2).mean())


@pytest.mark.parametrize("rate", [24, 60, 120])
def test_a_video_take_holds_its_contacts_and_comes_nearer_to_the_truth(rate):
    true = gait.walk(rate, 6)
    before, after, (repair,) = cleaned(from_video(true))
    assert slides(toes_of(after), rate).max() < 0.7 < 2 < np.median(slides(toes_of(before), rate))
    assert np.ptp(heights(toes_of(after), rate)) < 1
    assert pose_error(after, clip_of(true)) < 0.85 * pose_error(before, clip_of(true))
    kicks = [accelerations(clip.positions[:, KNEES], rate).max() for clip in (clip_of(true), after)]
    assert kicks[1] < 1.3 * kicks[0]
    assert (repair.fix, repair.status) == ("clean_up", "applied")
    assert repair.noise_after_mm < repair.noise_before_mm / 5 and repair.after < repair.before / 5


def test_a_drifting_root_is_corrected_and_the_report_gives_the_true_figures():
    before, after, (repair,) = cleaned(drifting(SOUND))
    assert slides(toes_of(after), 30).max() < 0.3 and np.ptp(heights(toes_of(after), 30)) < 1
    strays = [np.abs(at(each, "Hips") - at(clip_of(SOUND), "Hips"))[:, :2].max() for each in (before, after)]
    assert strays[1] < strays[0] / 3  # the least change leaves the legs a share of the drift
    assert repair.before == pytest.approx(slides(toes_of(before), 30).mean(), rel=0.25)
    assert repair.root_moved_cm == pytest.approx(
        np.linalg.norm(at(after, "Hips") - at(before, "Hips"), axis=1).max(), rel=0.02
    )
    assert repair.mean_moved_cm < 0.5


def test_a_sound_take_is_left_alone():
    before, after, _ = cleaned(gait.walk(60, 6))
    assert 100 * np.abs(after.positions - before.positions).max() < 0.2


def test_a_slide_under_the_limit_is_taken_out_too():
    before, after, _ = cleaned(gait.walk(30, 6, {"L": defects.slide("L", 1, 0.022)}))
    assert slides(toes_of(after), 30).max() < 0.5 < 2 < slides(toes_of(before), 30).max()


def test_glitches_are_bridged():
    _, after, (repair,) = cleaned(defects.spiked(drifting(SOUND), "Head", 2, 20))
    assert accelerations(after.rotations[:, gait.NAMES.index("Head")], 30).max() < 1
    assert "mended 1 glitch" in repair.message


def test_keep_path_leaves_the_root_where_it_was_along_the_ground():
    before, after, _ = cleaned(drifting(SOUND), keep_path=True)
    assert at(after, "Hips")[:, :2] == pytest.approx(at(before, "Hips")[:, :2], abs=1e-6)
    assert slides(toes_of(after), 30).max() < 0.5


def test_a_limb_is_not_torn_from_the_body_to_keep_a_path():
    before, after, (repair,) = cleaned(drifting(standing(30, 6), speed=0.15, height=0), keep_path=True)
    assert np.linalg.norm(at(after, "Foot.L") - at(before, "Foot.L"), axis=1).max() < 22
    assert repair.after > 10


def test_no_frame_outside_a_range_changes():
    before, after, (repair,) = cleaned(from_video(SOUND), frames=(31, 140))
    outside = np.r_[:30, 140 : len(SOUND.root)]
    assert np.array_equal(after.positions[outside], before.positions[outside])
    assert slides(toes_of(after), 30)[[1, 2, 6, 7]].max() < 0.7
    assert (repair.frame_start, repair.frame_end) == (31, 140)


def test_strength_applies_a_share():
    walk = drifting(SOUND)
    before, half, _ = cleaned(walk, strength=0.5)
    assert slides(toes_of(half), 30) == pytest.approx(slides(toes_of(before), 30) / 2, abs=0.3)
    assert cleaned(walk, strength=0)[2] == []


def test_a_jump_keeps_its_arc_and_its_landing():
    true = jumping(60, 1)
    _, after, _ = cleaned(drifting(true, height=0.015))
    flight = slice(64, 90)
    falls = [np.diff(at(clip, "Hips")[flight], 2, axis=0) for clip in (after, clip_of(true))]
    assert falls[0] == pytest.approx(falls[1], abs=0.01)
    landings = [accelerations(clip.positions[88:100, 0], 60).max() for clip in (after, clip_of(true))]
    assert landings[0] > 0.9 * landings[1]


def test_an_ignored_slide_and_a_check_that_is_skipped_are_left():
    walk = gait.walk(30, 6, {"L": lambda t: defects.slide("L", 1, 0.06)(t) + defects.slide("L", 3, 0.06)(t)})
    clip = replace(
        clip_of(walk), marks=(Mark(kind="ignore", check="foot_slide", bone="Foot.L", frame_start=37, frame_end=58),)
    )
    left = slides(toes_of(cleaned(clip)[1]), 30)
    assert left[1] == pytest.approx(6, abs=0.3) and left[3] < 0.3
    assert slides(toes_of(cleaned(walk, Settings(skip=["foot_slide"]))[1]), 30)[[1, 3]] == pytest.approx(6, abs=0.3)


def test_a_foot_that_is_marked_as_lifted_is_not_held():
    walk = gait.walk(30, 6, {"L": defects.slide("L", 1, 0.06)})
    clip = replace(clip_of(walk), marks=(Mark(kind="lifted", bone="Foot.L", frame_start=35, frame_end=62),))
    assert slides(toes_of(cleaned(clip)[1]), 30)[1] > 5.5


def test_a_foot_that_is_too_fast_to_stop_is_still_lifted_out_of_the_ground():
    strike = gait.strike("L", 2)
    early = Mark(kind="planted", bone="Foot.L", frame_start=30 * strike - 5, frame_end=30 * strike + 18)
    sunk = replace(clip_of(defects.raised(SOUND, strike - 0.4, strike + 0.2, -0.07)), marks=(early,))
    before, after, _ = cleaned(sunk)
    depths = [100 * (toes_of(clip_of(SOUND))[..., 2].min() - toes_of(each)[..., 2].min()) for each in (before, after)]
    assert depths[0] > 6.9 and depths[1] < 3
    assert accelerations(toes_of(after), 30).max() < 1.3 * accelerations(toes_of(before), 30).max()


def test_feet_are_planted_where_the_rebuilt_travel_starts_abruptly():
    walk = standing(30, 6)
    sway = 9 * (gait.ease(walk.times, 2, 2.1) - gait.ease(walk.times, 4, 4.1)) + 4 * np.sin(2 * walk.times)
    for side, degrees in (("L", sway + 2 * np.sin(3 * walk.times)), ("R", sway)):
        walk = defects.turned(walk, f"Thigh.{side}", np.outer(degrees, Y))
        walk = defects.turned(walk, f"Foot.{side}", np.outer(-degrees, Y))
    before, after, (repair,) = cleaned(walk)
    travels = [100 * np.ptp(toes_of(each)[..., :2], axis=0).max() for each in (before, after)]
    assert "rebuilt the travel" in repair.message
    assert travels[0] > 20 and travels[1] < 0.3


def test_a_cycle_in_place_stays_a_cycle_in_place():
    walk = gait.walk(30, 2 * gait.CYCLE_S, {"L": defects.slide("L", 1, 0.05)})
    travel = np.outer(walk.times, -Y * gait.STRIDE_M / gait.CYCLE_S)
    _, after, _ = cleaned(replace(walk, root=walk.root - travel))
    assert after.positions[-1] == pytest.approx(after.positions[0], abs=1e-5)
    assert slides(toes_of(after) + travel[:, None], 30).max() < 0.7


def test_a_leaning_take_off_its_floor_is_stood_upright():
    turn, turns = gait.about(X, np.radians([5.0]))[0], SOUND.turns.copy()
    turns[:, 0] = quaternion.multiply(turn, turns[:, 0])
    _, after, (repair,) = cleaned(
        replace(SOUND, root=quaternion.rotate(turn, SOUND.root), turns=turns), Settings(floor=0)
    )
    trunk = (at(after, "Head") - at(after, "Hips") - at(clip_of(SOUND), "Head") + at(clip_of(SOUND), "Hips")).mean(
        axis=0
    )
    assert abs(trunk @ Y) < 1 and np.ptp(heights(toes_of(after), 30)) < 1 and abs(trunk @ Z) < 0.2
    assert "leveled the whole clip by 5.0°" in repair.message


@pytest.mark.parametrize("count", [3, 4, 12])
def test_a_very_short_take_comes_out_whole(count):
    walk = from_video(SOUND)
    before, after, _ = cleaned(replace(walk, root=walk.root[:count], turns=walk.turns[:count]))
    assert 100 * np.abs(after.positions - before.positions).max() < 15


def test_a_range_without_frames_is_refused():
    before, after, (repair,) = cleaned(from_video(SOUND), frames=(900, 950))
    assert (repair.status, "three frames" in repair.message) == ("refused", True)
    assert np.array_equal(after.positions, before.positions)


def test_bones_whose_length_wanders_get_one_length():
    before, (elbow, wrist) = clip_of(SOUND), (gait.NAMES.index(name) for name in ("Forearm.L", "Hand.L"))
    forearm = before.positions[:, wrist] - before.positions[:, elbow]
    before.positions[:, wrist] += forearm * 0.15 * np.sin(2 * SOUND.times)[:, None]
    session = Session(ArrayDraft(before), Settings())
    (repair,) = FixOptions(is_clean_up=True).carry_out(session)
    after = session.analysis.subject.clip.positions
    lengths = np.linalg.norm(after[:, wrist] - after[:, elbow], axis=1)
    assert lengths == pytest.approx(np.linalg.norm(forearm, axis=1), rel=0.005)
    assert "gave 1 bone its length back" in repair.message


def tumbling(walk, *seconds):
    """The pelvis snaps by 70 degrees for three frames at each of these times."""
    degrees = sum(70.0 * ((walk.times >= start) & (walk.times < start + 3 / walk.rate)) for start in seconds)
    return defects.turned(walk, "Hips", np.outer(degrees, X))


@pytest.mark.parametrize("seconds", [(0.95, 1.25, 1.55), (1.12, 1.37)])
@pytest.mark.parametrize("is_clean_up", [True, False])
def test_a_jump_among_glitches_keeps_its_height(seconds, is_clean_up):
    session = Session(ArrayDraft(before := clip_of(tumbling(jumping(60, 1), *seconds))), Settings())
    assert "pop" in [finding.check for finding in analyze(before, Settings()).findings]
    FixOptions(is_clean_up=is_clean_up).carry_out(session)
    assert at(session.analysis.subject.clip, "Hips")[:, 2] == pytest.approx(at(before, "Hips")[:, 2], abs=1.5)


def test_the_report_counts_how_far_a_glitch_was_moved():
    root = SOUND.root.copy()
    root[60] += 0.4 * X
    before, after, (repair,) = cleaned(replace(SOUND, root=root))
    moved = np.linalg.norm(at(after, "Hips") - at(before, "Hips"), axis=1).max()
    assert repair.root_moved_cm == pytest.approx(moved, rel=0.02) and moved > 35


def test_pedaling_stays_on_the_spot_and_on_its_pedals():
    before, after, _ = cleaned(motions.pedal(6.4))
    assert 100 * np.abs(after.positions - before.positions).max() < 0.5


@pytest.mark.parametrize("clip", [motions.run(), motions.in_place(motions.run()), motions.walk([0, 0.2, 0.4, 0.6])])
def test_no_gait_is_taken_for_pedaling(clip):
    assert not is_pedaling(Subject(clip, Settings()).motion)


@pytest.mark.parametrize("frames", [None, (20, 160)])
def test_a_correction_is_held_back_where_it_would_do_harm(frames, monkeypatch):
    """No stage is known to do harm on a sound take, so their sum is given a kick."""
    planned = WorkingCopy.changes

    def kicked(copy):
        changes = planned(copy)
        changes[0][70, 3] += 6
        return changes

    monkeypatch.setattr(WorkingCopy, "changes", kicked)
    before, after, (repair,) = cleaned(SLIPPING, frames=frames)
    assert not harm.find(Subject(before, Settings()), after, slice(0, len(after.frames)))
    assert accelerations(at(after, "Hips") / 100, 30).max() < accelerations(at(before, "Hips") / 100, 30).max() + 2
    assert "held back where it would jolt" in repair.left[0] and repair.after < 0.6 * repair.before


def test_a_range_mends_no_key_outside_it():
    def fault(bone, frame):
        return Fault("not_finite", bone, "rotation_euler", frame, frame, 1)

    faults = fault("Head", 50), fault("Head", 150), fault("Chest", 60)
    _, after, _ = cleaned(replace(clip_of(SOUND), faults=faults), frames=(31, 90))
    assert after.faults == faults[:2]


def test_a_correction_is_held_back_where_it_would_spoil_a_pose(monkeypatch):
    planned = WorkingCopy.changes

    def overbent(copy):
        elbow, times = clip_of(SOUND).skeleton.names.index("Forearm.L"), SOUND.times
        turn = np.outer(1.6 * (gait.ease(times, 2, 3) - gait.ease(times, 3, 4)), np.r_[X, 0, 0, 0])
        return planned(copy) | {elbow: turn}

    monkeypatch.setattr(WorkingCopy, "changes", overbent)
    _, after, (repair,) = cleaned(SLIPPING)
    assert not analyze(after, Settings(only=["joint_limit"])).findings
    assert "held back where it would add Joint Limit" in repair.left[0] and repair.after < repair.before / 4


@pytest.mark.parametrize("is_clean_up", [True, False])
def test_a_take_that_is_declared_to_stay_in_place_is_given_no_travel(is_clean_up):
    travels = []
    for root_motion in (None, False):
        session = Session(ArrayDraft(motions.in_place(motions.walk([0] * 9), 0.2)), Settings(root_motion=root_motion))
        FixOptions(is_clean_up=is_clean_up).carry_out(session)
        travels.append(np.ptp(at(session.analysis.subject.clip, "Hips")[:, 1]))
    assert travels[0] > 250 and travels[1] < 100


def test_the_hips_stay_over_a_root_that_carries_the_travel():
    clip = clip_of(gait.walk(30, 6))
    skeleton, drift = clip.skeleton, np.outer(0.15 * np.sin(0.6 * SOUND.times) ** 3, X)[:, None]
    rooted = replace(
        clip,
        skeleton=Skeleton(
            ("Root", *skeleton.names),
            (-1, *(parent + 1 for parent in skeleton.parents)),
            np.pad(skeleton.rest, ((1, 0), (0, 0))),
            np.pad(skeleton.tips, ((1, 0), (0, 0))),
            (True, *skeleton.deforms),
        ),
        positions=np.concatenate([clip.positions[:, :1] * Y, clip.positions], axis=1) + 3 * drift,
        rotations=np.concatenate([np.tile(quaternion.IDENTITY, (len(drift), 1, 1)), clip.rotations], axis=1),
    )
    before, after, _ = cleaned(rooted)
    offsets = [at(version, "Hips") - at(version, "Root") for version in (before, after)]
    assert np.abs(offsets[1] - offsets[0]).max() < 10
