"""The plain measures that every fix must pass, and what Fix All does with a fix that fails them."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from example.gait import X, Z, ease
from motion_quality.core import checks, fixes
from motion_quality.core.config.settings import Settings
from motion_quality.core.fixes.base import Request, Tuning
from motion_quality.core.math import quaternion
from motion_quality.core.posing.pose import Pose
from motion_quality.core.repair import harm
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.repair.session import Failure, Session
from motion_quality.core.repair.steps import finished
from motion_quality.core.subject import Subject
from poses import bent, clip_of, every_body, jumping, standing

NAMES = clip_of(standing(30, 1)).skeleton.names
SPIKED = defects.spiked(standing(30, 4), "Head", 2, 20)


def harms(before, after, size=1, unsound=None):
    subject = Subject(clip_of(before, size), Settings())
    found = harm.find(subject, clip_of(after, size), slice(0, len(before.root)), unsound)
    return {(each.kind, subject.clip.skeleton.names[each.bone]) for each in found}


def shifted(walk, meters):
    return replace(walk, root=walk.root + np.outer(ease(walk.times, 1, 1.4) - ease(walk.times, 1.5, 1.9), meters))


@every_body
def test_each_measure_sees_its_own_harm_and_a_gentle_edit_passes(rate, size):
    still = standing(rate, 6)
    assert (
        harms(still, bent(still, "Forearm.L", -40 * X), size) == harms(still, shifted(still, 0.008 * X), size) == set()
    )
    assert harms(still, defects.spiked(still, "Forearm.L", 1, 8), size) == {("jolt", "Hand.L")}
    assert harms(still, shifted(still, 0.03 * X), size) == {("slide", "Foot.L"), ("slide", "Foot.R")}
    assert {kind for kind, _ in harms(still, shifted(still, 0.04 * Z), size)} == {"hovering"}
    assert {kind for kind, _ in harms(still, shifted(still, -0.04 * Z), size)} == {"sinking"}


def test_a_whole_clip_may_be_moved_with_its_ground():
    walk = gait.walk(30, 3)
    assert harms(walk, replace(walk, root=walk.root - 0.1 * Z)) == set()


def test_an_impact_must_stay_sharp_unless_it_was_the_defect():
    still = standing(30)
    sharp = np.clip(still.times - 1, 0, 0.3) * -330
    soft = np.convolve(np.pad(sharp, 3, "edge"), np.ones(7) / 7, "valid")
    before, after = (defects.turned(still, "UpperArm.L", np.outer(each, X)) for each in (sharp, soft))
    assert harms(before, after) == {("softened", "Hand.L")}
    assert harms(before, after, unsound=np.abs(still.times - 1.3) < 0.05) == set()


@pytest.mark.parametrize("seed", range(8))
def test_the_first_kick_of_a_shaking_is_no_impact(seed):
    walk = gait.walk(120, 3)
    assert "softened" not in {kind for kind, _ in harms(defects.shaken(walk, "Spine", 1, 1.8, 2, seed), walk)}


def test_a_jump_must_keep_its_arc():
    sound, floaty = jumping(60, 1, [1]), jumping(60, 1, [0.7])
    assert ("flight", "Hips") in harms(sound, floaty)
    assert "flight" not in {kind for kind, _ in harms(floaty, sound)}


def mending_also(side_effect):
    """Remove Pop, which then does this to its pose."""

    def plan(subject, request):
        pose = Pose(subject, slice(30, 90))
        head = NAMES.index("Head")
        pose.set_local(head, pose.local(head)[0], np.tile(quaternion.IDENTITY, (60, 1)))
        side_effect(pose, np.sin(np.linspace(0, np.pi, 60)) ** 2)
        return pose

    return replace(fixes.FIXES["remove_pop"], plan=plan, second_plan=None)


def session_and_request(walk=SPIKED):
    session = Session(ArrayDraft(clip_of(walk)), Settings())
    return session, Request(session.analysis.hits(checks.named("pop"))[0], Tuning())


def test_a_harmful_fix_is_dropped_unless_it_is_asked_for_and_then_says_so():
    fix = mending_also(lambda pose, bump: pose.shift_body(np.outer(bump, 3 * X)))
    session, request = session_and_request()
    failure = finished(session.attempting(fix, checks.named("pop"), request))
    assert (failure.repair.status, session.pending) == ("dropped", [])
    assert failure.repair.message.startswith("It would slide the planted Foot")
    repair = finished(session.fixing(fix, checks.named("pop"), request))
    assert repair.status == "applied" and "but it does slide the planted Foot" in repair.message
    assert repair.harmful and not failure.repair.harmful
    assert session.analysis.hits(checks.named("pop")) == []


def test_a_fix_may_not_move_the_pose_much_further_than_its_defect():
    arm = NAMES.index("UpperArm.L")
    fix = mending_also(lambda pose, bump: pose.turn(arm, quaternion.from_rotation_vector(np.outer(bump, -1.5 * X))))
    session, request = session_and_request(defects.spiked(standing(30, 4), "Head", 2, 10))
    assert finished(session.attempting(fix, checks.named("pop"), request)).harms[0].kind == "distance"


def test_a_fix_may_not_bend_a_joint_beyond_its_range():
    elbow = NAMES.index("Forearm.L")
    walk = defects.spiked(bent(standing(30, 6), "Forearm.L", -60 * X, 4.2, 5), "Head", 2, 60)
    fix = mending_also(lambda pose, bump: pose.turn(elbow, quaternion.from_rotation_vector(np.outer(bump, 0.7 * X))))
    session, request = session_and_request(walk)
    finished(session.attempting(fix, checks.named("pop"), request))
    (repair,) = finished(session.keeping_good()).values()
    assert repair.message.startswith("It would add Joint Limit") and session.kept == []


def test_small_jolts_do_not_add_up():
    fix = mending_also(lambda pose, bump: pose.shift(NAMES.index("Hand.L"), np.outer(np.arange(60) == 10, 0.6 * X)))
    session, request = session_and_request()
    finished(session.attempting(fix, checks.named("pop"), request))
    assert [each.status for each in finished(session.keeping_good()).values()] == ["applied"]
    second = finished(session.attempting(fix, checks.named("pop"), request))
    assert isinstance(second, Failure) and second.harms[0].kind == "jolt"


def test_smoothing_leaves_out_the_frames_where_it_would_do_harm():
    def plan(subject, request):
        pose = fixes.FIXES["smooth_range"].plan(subject, request)
        arm, at = NAMES.index("UpperArm.R"), np.arange(len(pose))
        pose.turn(arm, quaternion.from_rotation_vector(np.outer(at == len(pose) // 2, 0.3 * X)))
        return pose

    before = clip_of(defects.shaken(standing(30, 6), "Head", 1, 5, 1.5))
    session, jitter = Session(ArrayDraft(before), Settings()), checks.named("jitter")
    request = Request(session.analysis.hits(jitter)[0], Tuning())
    repair = finished(session.fixing(replace(fixes.FIXES["smooth_range"], plan=plan), jitter, request))
    assert repair.message.endswith("left out the frames where it would do harm")
    # Only the frames that were left out still shake, and the result says so.
    (left,) = session.analysis.hits(jitter)
    assert left.span.stop - left.span.start < 30 and repair.after == pytest.approx(left.value, abs=0.01)
    head = NAMES.index("Head")
    was, now = (
        np.abs(np.diff(clip.rotations[:, head], 2, axis=0)).sum(axis=1)[np.r_[35:75, 105:145]].mean()
        for clip in (before, session.analysis.subject.clip)
    )
    assert now < was / 3
    hand = NAMES.index("Hand.R")
    assert session.analysis.subject.clip.positions[:, hand] == pytest.approx(before.positions[:, hand], abs=1e-6)


def test_fix_all_leaves_a_doubtful_finding_and_says_so():
    session, request = session_and_request()
    before = session.analysis.subject.clip
    doubting = Session(ArrayDraft(before), Settings(limits={"pop": request.hit.value / 1.02}))
    (repair,) = FixOptions().carry_out(doubting)
    assert (repair.status, repair.fix, doubting.kept) == ("refused", "remove_pop", [])
    assert "confidence of this finding is low" in repair.message


def test_a_fix_that_only_blurs_a_jump_until_its_check_misses_it_is_dropped():
    def plan(subject, request):
        pose = Pose(subject, slice(50, 70))
        shares = np.pad([0.19, -0.19], 9)  # three fifths of the jump stay in one frame
        pose.turn(NAMES.index("Head"), quaternion.from_rotation_vector(np.outer(shares, np.radians(20) * X)))
        return pose

    before, pop = clip_of(defects.stepped(standing(30, 4), "Head", 2, 20)), checks.named("pop")
    blurring = replace(fixes.FIXES["smooth_range"], plan=plan)
    forced, session = (Session(ArrayDraft(before), Settings(only=["pop"])) for _ in range(2))
    request = Request(session.analysis.hits(pop)[0], Tuning())
    finished(forced.fixing(blurring, pop, request))
    assert not forced.analysis.hits(pop)

    finished(session.attempting(blurring, pop, request))
    (repair,) = finished(session.keeping_good()).values()
    assert repair.status == "dropped" and repair.message.startswith("It would not help enough")
    assert len(session.analysis.hits(pop)) == 1
