"""What Clean Up Take does to poses, jolts and lost limbs, measured against the walk that was spoiled."""

from dataclasses import replace

import numpy as np
import pytest

import motions
from example import defects, gait
from example.gait import X, Y, Z
from motion_quality.core.config.settings import Settings
from motion_quality.core.data import array_clip
from motion_quality.core.data.scenery import Path, Scenery, Skin
from motion_quality.core.math import quaternion
from motion_quality.core.posing import footwork
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.repair.session import Session
from motion_quality.core.subject import Subject
from motion_quality.formats.reports.report_text import figure_cells
from poses import at, clip_of, standing
from spoiled import accelerations, drifting, slides, toes_of

WALK = gait.walk(30, 4)
TRUE = clip_of(WALK)


def cleaned(walk, settings=None):
    before = clip_of(walk)
    session = Session(ArrayDraft(before), settings or Settings(profile="mocap"))
    repairs = FixOptions(is_clean_up=True).carry_out(session)
    return before, session.analysis.subject.clip, repairs[-1] if repairs else None


def during(walk, start, end, blend=0.3):
    return gait.ease(walk.times, start - blend, start) - gait.ease(walk.times, end, end + blend)


def direction(clip, start, end):
    line = at(clip, end) - at(clip, start)
    return line / np.linalg.norm(line, axis=1, keepdims=True)


def rotations(clip, bone):
    return clip.rotations[:, clip.skeleton.names.index(bone)]


def along(bone):
    """The bone's direction in its own frame."""
    line = (gait.TAILS - gait.HEADS)[gait.NAMES.index(bone)]
    return line / np.linalg.norm(line)


def with_turn(walk, bone, degrees):
    """Turns the bone about its own axes."""
    turns, index = walk.turns.copy(), gait.NAMES.index(bone)
    turns[:, index] = quaternion.multiply(turns[:, index], quaternion.from_rotation_vector(np.radians(degrees)))
    return replace(walk, turns=turns)


def frozen(walk, bones, start, end):
    turns, rows = walk.turns.copy(), slice(round(start * walk.rate), round(end * walk.rate))
    for bone in bones:
        turns[rows, gait.NAMES.index(bone)] = turns[rows.start, gait.NAMES.index(bone)]
    return replace(walk, turns=turns)


def test_a_wrung_wrist_is_rolled_back_without_moving_a_joint_unless_twist_is_skipped():
    wrung = with_turn(WALK, "Hand.L", np.outer(175 * during(WALK, 1.6, 2.2), along("Hand.L")))
    before, after, _ = cleaned(wrung)
    off = [
        np.degrees(quaternion.angle_between(rotations(c, "Hand.L"), rotations(TRUE, "Hand.L"))) for c in (before, after)
    ]
    assert off[0].max() > 170 and off[1].max() < 105
    assert np.abs(at(after, "Hand.L") - at(before, "Hand.L")).max() < 1
    kept = cleaned(wrung, Settings(profile="mocap", skip=["twist"]))[1]
    assert rotations(kept, "Hand.L") == pytest.approx(rotations(before, "Hand.L"), abs=0.02)


def test_a_knee_that_bends_backwards_is_straightened():
    turns, shin = WALK.turns.copy(), gait.NAMES.index("Shin.L")
    swing = np.argmax(quaternion.to_rotation_vector(turns[:, shin])[30:90, 0]) / 30 + 1
    share = during(WALK, swing - 0.05, swing + 0.05, 0.25)[:, None]
    turns[:, shin] = quaternion.mixed(turns[:, shin], gait.about(X, np.radians([-36.0])), share)

    def bends(clip):
        normals = np.cross(direction(clip, "Thigh.L", "Shin.L"), direction(clip, "Shin.L", "Foot.L"))
        return np.degrees(np.arcsin(quaternion.unrotate(rotations(clip, "Thigh.L"), normals) @ X))

    before, after, _ = cleaned(replace(WALK, turns=turns))
    assert bends(before).min() < -34 and bends(after).min() > -14


def test_a_hand_in_the_trunk_comes_out():
    walk = drifting(standing(30, 4))
    clip, forearm = clip_of(walk), direction(clip_of(walk), "Forearm.L", "Hand.L")
    inward = quaternion.to_rotation_vector(quaternion.between(forearm, np.array([-1, -0.15, 0.0])))
    own = np.degrees(quaternion.unrotate(rotations(clip, "Forearm.L"), inward))
    before, after, _ = cleaned(with_turn(walk, "Forearm.L", own * during(walk, 1.5, 2.5, 0.6)[:, None]))
    gaps = [np.linalg.norm((at(c, "Hand.L") - at(c, "Spine"))[:, :2], axis=1).min() for c in (before, after)]
    assert gaps[0] < 5.5 and gaps[1] > 8


def test_planted_feet_of_a_rough_take_keep_their_heading_but_pivot_where_they_turn_far():
    walk = drifting(standing(30, 6))
    wobble, pivot = 6 * np.sin(5 * walk.times), 60 * gait.ease(walk.times, 2.5, 3.2)
    walk = defects.turned(defects.turned(walk, "Foot.L", np.outer(wobble, Z)), "Foot.R", np.outer(-pivot, Z))
    after = cleaned(walk)[1]
    left, right = (np.ptp(headings(after, side)) for side in "LR")
    assert left < 1.5 and right == pytest.approx(60, abs=6)


def headings(clip, side):
    line = direction(clip, f"Foot.{side}", f"Toe.{side}")
    return np.degrees(np.arctan2(line[:, 0], -line[:, 1]))


def test_a_planted_foot_of_a_rough_take_stops_rocking_from_edge_to_edge():
    walk = drifting(standing(30, 3))
    before, after, _ = cleaned(defects.turned(walk, "Foot.L", np.outer(12 * np.sin(9 * walk.times), Y)))
    assert np.ptp(headings(before, "L")) > 8 and np.ptp(headings(after, "L")) < 1


def test_a_small_pivot_in_a_rough_take_is_kept_whole():
    walk = drifting(standing(30, 3))
    after = cleaned(defects.turned(walk, "Foot.R", np.outer(-34 * gait.ease(walk.times, 1.2, 1.7), Z)))[1]
    assert np.ptp(headings(after, "R")) == pytest.approx(34, abs=3)


def with_toe_tips(walk):
    parents = [*gait.PARENTS, *(gait.NAMES.index(f"Toe.{side}") for side in "LR")]
    turns = np.concatenate([walk.turns, np.tile(quaternion.IDENTITY, (len(walk.root), 2, 1))], axis=1)
    offsets, names = np.vstack([gait.OFFSETS, -0.07 * Y, -0.07 * Y]), [*gait.NAMES, "ToeEnd.L", "ToeEnd.R"]
    return array_clip.from_arrays(parents, walk.rate, offsets, turns, walk.root, names)


def test_a_foot_that_bears_a_rough_take_stands_on_its_ball_and_not_on_the_tips_of_its_toes():
    walk = drifting(standing(30, 4), height=0)
    share = during(walk, 1.7, 2.3, 0.5)
    for bone in ("Foot.L", "Foot.R"):
        walk = defects.turned(walk, bone, np.outer(40 * share, X))
    before, after, _ = cleaned(with_toe_tips(replace(walk, root=walk.root + np.outer(0.12 * share, Z))))
    rises = [np.ptp(at(clip, "Toe.L")[:, 2]) for clip in (before, after)]
    assert rises[0] > 4 and rises[1] < 1.5


@pytest.mark.parametrize(("sides", "is_rough"), [("L", False), ("LR", True)])
def test_a_take_is_rough_if_most_footfalls_slide_however_quickly(sides, is_rough):
    times, starts = motions.clock(3), {"L": 0.8, "R": 1.8}
    slips = {side: np.outer(0.1 * np.clip((times - starts[side]) / 0.25, 0, 1), Y) for side in sides}
    clip = motions.person(times, *motions.stand(times, sides=slips))
    assert footwork.is_rough(Subject(clip, Settings())) == is_rough


def test_a_body_that_falls_as_its_height_drifts_is_not_lifted_off_the_floor():
    fall, lead = motions.fall(), 210
    rows = np.maximum(np.arange(-lead, len(fall.frames)), 0)
    true = replace(
        fall, frames=np.arange(len(rows)) + 1.0, positions=fall.positions[rows], rotations=fall.rotations[rows]
    )
    corners = [1, 1.5, 2, 2.5, 4, 4.5, 5, 5.5, 7, 7.5, 8.2, 8.8]
    drift = np.interp(np.arange(len(rows)) / 30, corners, [0, -0.07, -0.07, 0] * 3)
    session = Session(ArrayDraft(motions.raised(true, drift)), Settings(profile="mocap", only=["floor_offset"]))
    assert [repair.status for repair in FixOptions().carry_out(session)] == ["applied"]
    assert at(session.analysis.subject.clip, "Hips")[-20:, 2] == pytest.approx(at(true, "Hips")[-20:, 2], abs=1)


def test_a_take_on_tiptoe_gets_its_heels_down():
    walk = drifting(standing(30, 4))
    for side in "LR":
        walk = defects.turned(walk, f"Foot.{side}", np.outer(np.full(len(walk.times), 30), X))
    before, after, _ = cleaned(walk)
    flat = direction(clip_of(standing(30, 4)), "Foot.L", "Toe.L")[0, 2]
    slopes = [np.degrees(np.arcsin(flat) - np.arcsin(direction(c, "Foot.L", "Toe.L")[:, 2])) for c in (before, after)]
    assert slopes[0].min() > 29 and np.abs(slopes[1]).max() < 3


@pytest.mark.parametrize("rate", [30, 120])
def test_a_body_that_is_jolted_is_calmed_and_its_feet_hold(rate):
    walk = drifting(gait.walk(rate, 4))
    kicks = sum(0.09 * np.exp(-(((walk.times - start) / 0.03) ** 2)) for start in (1.0, 2.1, 2.9))
    before, after, _ = cleaned(replace(walk, root=walk.root + np.outer(kicks, X)))
    peaks = [accelerations(at(clip, "Head") / 100, rate).max() for clip in (before, after)]
    assert peaks[0] > 10 and peaks[1] < 4
    assert slides(toes_of(after), rate).max() < 0.7


def test_a_limb_that_is_lost_for_a_second_is_filled_from_the_rest_of_the_take():
    true = gait.walk(30, 6)
    before, after, repair = cleaned(frozen(true, ["Thigh.L", "Shin.L", "Foot.L", "Toe.L"], 2.1, 3.4))
    errors = [
        np.linalg.norm(at(clip, "Foot.L") - at(clip_of(true), "Foot.L"), axis=1).max() for clip in (before, after)
    ]
    assert errors[0] > 40 and errors[1] < 4
    assert "filled in the lost Thigh.L" in repair.message and not repair.left


def test_a_longer_loss_is_named_and_not_invented():
    walk = frozen(drifting(gait.walk(30, 8)), ["UpperArm.L", "Forearm.L", "Hand.L"], 2.1, 5.1)
    before, after, repair = cleaned(walk)
    assert np.abs((at(after, "Hand.L") - at(after, "Chest")) - (at(before, "Hand.L") - at(before, "Chest"))).max() < 2
    assert repair.left[0] == "Cut frames 65-153 or shoot them again, since the capture lost UpperArm.L"


def test_stairs_stay_stairs_in_a_take_that_drifts_along_them():
    clip = motions.walk([0, 0, 0.17, 0.34, 0.51, 0.68, 0.68])
    clip.positions[..., 0] += 0.08 * np.arange(len(clip.frames))[:, None] / clip.sample_rate
    before, after, _ = cleaned(clip)
    assert np.ptp(at(after, "Foot.L")[:, 2]) == pytest.approx(np.ptp(at(before, "Foot.L")[:, 2]), abs=3)


def test_the_report_is_a_table_that_ends_with_what_is_left():
    walk = defects.spiked(drifting(WALK), "Head", 2, 20)
    repair = cleaned(walk)[2]
    rows = {cells[0]: cells[1:] for cells in map(figure_cells, repair.table)}
    assert rows["Time findings"] == ("1", "0") and repair.left == ()
    assert rows["Slide of a footfall"] == (f"{round(repair.before, 1):g} cm", f"{round(repair.after, 1):g} cm")
    bent = defects.turned(drifting(WALK), "Neck", np.outer(130 * during(WALK, 1.5, 2.5, 0.8), Y))
    assert "Joint Limit (1)" in cleaned(bent)[2].left[-1]


def soled(clip):
    """The clip in a scene, with a skin of four corners under each foot."""
    feet, heads = [clip.skeleton.names.index(f"Foot.{side}") for side in "LR"], clip.skeleton.rest
    heads = heads - Z * (heads[feet[0], 2] - gait.HEADS[gait.NAMES.index("Foot.L"), 2])
    corners = [(x, y, 0) for x in (-0.04, 0.04) for y in (-0.19, 0.06)]
    owners = np.repeat(feet, len(corners))[:, None]
    points = heads[owners[:, 0]] * (X + Y) + 2 * corners
    skin, origin = Skin(points, owners, np.ones(owners.shape), np.ones(len(heads))), np.eye(4)[None]
    skeleton = replace(clip.skeleton, rest=heads, rest_rotations=np.tile(quaternion.IDENTITY, (len(heads), 1)))
    return replace(clip, skeleton=skeleton, scenery=Scenery(Path(clip.frames[:1], origin), skin=skin))


def test_a_skinned_foot_that_a_tracker_tilts_comes_off_its_edge():
    walk = drifting(standing(30, 3))
    walk = defects.turned(walk, "Foot.L", np.outer(20 * during(walk, 1, 2, 0.6), Y))
    before, after, _ = cleaned(soled(clip_of(walk)))
    tilts = [np.degrees(np.arcsin(quaternion.rotate(rotations(clip, "Foot.L"), X)[:, 2])) for clip in (before, after)]
    assert np.abs(tilts[0]).max() > 19 and np.abs(tilts[1]).max() < 4


def test_a_foot_that_a_take_holds_toes_up_comes_down_without_sinking_its_ankle():
    walk = drifting(standing(30, 3))
    before, after, _ = cleaned(defects.turned(walk, "Foot.L", np.outer(np.full(len(walk.times), -40), X)))
    assert (at(before, "Toe.L") - at(before, "Foot.L"))[:, 2].min() > 1
    for bone in ("Foot", "Toe"):
        assert at(after, f"{bone}.L")[:, 2] == pytest.approx(at(after, f"{bone}.R")[:, 2], abs=2)


def test_a_flat_foot_holds_its_heading_although_it_goes_on_to_turn_far_on_its_toes():
    walk = drifting(standing(30, 4))
    heading, pitch = np.interp(walk.times, [1, 1.8, 2.3], [0, 14, 70]), 45 * gait.ease(walk.times, 1.55, 1.8)
    walk = defects.turned(defects.turned(walk, "Foot.L", np.outer(heading, Z)), "Foot.L", np.outer(pitch, X))
    assert np.ptp(headings(cleaned(walk)[1], "L")[:45]) < 2


def test_one_glitch_on_two_limbs_counts_once():
    walk = defects.spiked(defects.spiked(drifting(WALK), "Head", 2, 20), "Forearm.L", 2, 30)
    assert "mended 1 glitch" in cleaned(walk)[2].message
