"""Which attempts a session keeps."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects
from motion_quality.core import checks, fixes
from motion_quality.core.config.settings import Settings
from motion_quality.core.fixes.base import Request, Tuning
from motion_quality.core.math import quaternion
from motion_quality.core.posing.pose import Pose
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.fix_all import Scope, fix_all
from motion_quality.core.repair.session import Session
from motion_quality.core.repair.steps import finished
from poses import clip_of, standing

POP = checks.named("pop")
TWO_SPIKES = defects.spiked(defects.spiked(standing(30, 5), "Head", 1, 20), "Forearm.R", 3, 25)


def weakened(share):
    """Remove Pop, making only this share of its change."""

    def plan(subject, request):
        pose = fixes.FIXES["remove_pop"].plan(subject, request)
        pose.apply(pose.changes(share))
        return pose

    return replace(fixes.FIXES["remove_pop"], plan=plan, second_plan=None)


def started(walk=TWO_SPIKES):
    session = Session(ArrayDraft(clip_of(walk)), Settings(only=["pop"]))
    return session, sorted(session.analysis.hits(POP), key=lambda hit: hit.worst)


def judged(session):
    return [repair.status for repair in finished(session.keeping_good()).values()]


@pytest.mark.parametrize(
    ("share", "strength", "status"),
    [(0.2, 1, "dropped"), (0.3, 1, "applied"), (1, 0.2, "applied"), (0.2, 0.2, "dropped")],
)
def test_a_fix_must_take_away_a_quarter_of_what_its_strength_asks_for(share, strength, status):
    session, hits = started()
    finished(session.attempting(weakened(share), POP, Request(hits[0], Tuning(strength=strength))))
    assert judged(session) == [status]


def test_a_failed_attempt_is_taken_back_and_a_later_one_stays():
    session, hits = started()
    before = session.analysis.subject.clip
    for share, hit in zip((0.1, 1), hits, strict=True):
        finished(session.attempting(weakened(share), POP, Request(hit, Tuning())))
    assert judged(session) == ["dropped", "applied"] and len(session.kept) == 1
    changed = np.flatnonzero((session.analysis.subject.clip.rotations != before.rotations).any(axis=(1, 2)))
    assert changed.tolist() == [hits[1].worst]


@pytest.mark.parametrize("scope", [Scope(frames=(1, 60)), Scope(bones=["Head"])])
def test_a_narrowed_run_leaves_the_other_findings(scope):
    session, _ = started()
    assert [repair.bone for repair in finished(fix_all(session, scope, Tuning()))] == ["Head"]
    assert [finding.bone for finding in session.analysis.report().findings] == ["Forearm.R"]


def test_a_weak_run_applies_its_share_once():
    session, hits = started()
    repairs = finished(fix_all(session, Scope(), Tuning(strength=0.4)))
    assert sorted(repair.after / repair.before for repair in repairs) == pytest.approx([0.6] * len(hits), abs=0.05)


def test_an_attempt_that_was_planned_on_top_of_a_failed_one_goes_with_it():
    def plan(subject, request):
        pose = Pose(subject, slice(0, len(subject.motion)))
        pose.turn(hits[1].bone, quaternion.from_rotation_vector(np.tile([0.01, 0, 0], (len(pose), 1))))
        return pose

    session, hits = started()
    before = session.analysis.subject.clip
    for fix, hit in zip((replace(weakened(0), plan=plan), weakened(1)), hits, strict=True):
        finished(session.attempting(fix, POP, Request(hit, Tuning())))
    assert judged(session) == ["dropped"]
    assert np.array_equal(session.analysis.subject.clip.rotations, before.rotations)


def test_a_finding_is_not_gone_because_its_check_crashed():
    session, hits = started()
    finished(session.attempting(weakened(1), replace(POP, detect=lambda *_: 1 / 0), Request(hits[0], Tuning())))
    assert judged(session) == ["dropped"]
