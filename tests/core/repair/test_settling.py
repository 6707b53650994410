"""Fix All comes to an end by itself, and a second run changes nothing."""

import numpy as np
import pytest

from example import defects, gait
from motion_quality.core import checks, fixes
from motion_quality.core.config.settings import Settings
from motion_quality.core.data.hit import Hit
from motion_quality.core.data.report import Repair
from motion_quality.core.math.arrays import unit
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.repair.session import Session
from motion_quality.core.repair.tried import Task, Tried
from poses import clip_of, standing
from spoiled import drifting, from_video

BONES = ("Hips", "Chest", "Head", "UpperArm.L", "Forearm.R", "Shin.R", "Thigh.L")


def fixed(clip, **settings):
    session = Session(ArrayDraft(clip), Settings(**settings))
    repairs = FixOptions().carry_out(session)
    return session.analysis.subject.clip, repairs


def spoiled_at_random(seed):
    """A walk with two slides and four other defects that may overlap; every third is also noisy or drifts."""
    random = np.random.default_rng(seed)
    slides = {side: defects.slide(side, random.integers(3), random.uniform(0.03, 0.12)) for side in gait.SIDES}
    walk = gait.walk(30, 4, slides)
    for kind in random.integers(4, size=4):
        bone, start = random.choice(BONES), random.uniform(0.3, 3)
        if kind == 0:
            walk = defects.spiked(walk, bone, start, random.uniform(8, 40))
        elif kind == 1:
            walk = defects.shaken(walk, bone, start, start + 0.7, random.uniform(1, 3), seed)
        elif kind == 2:
            walk = defects.frozen(walk, start, start + 0.15)
        else:
            walk = defects.raised(walk, start, start + 0.4, random.uniform(-0.08, 0.1))
    return clip_of([walk, from_video(walk, seed), drifting(walk)][seed % 3])


@pytest.mark.parametrize("seed", [*range(8), 16])  # in the last, a failed fix works after a later one
def test_a_second_run_changes_nothing(seed):
    once, repairs = fixed(spoiled_at_random(seed))
    twice, _ = fixed(once)
    assert any(repair.status == "applied" for repair in repairs)
    assert np.array_equal(twice.positions, once.positions) and np.array_equal(twice.rotations, once.rotations)


def test_a_wrist_that_turns_all_the_way_round_is_not_fixed_back_and_forth():
    walk = standing(30, 3)
    forearm = unit(gait.OFFSETS[gait.NAMES.index("Hand.L")])
    walk = defects.turned(walk, "Hand.L", np.outer(360 * gait.ease(walk.times, 1.2, 1.6), forearm))
    once, repairs = fixed(clip_of(walk), only=["twist"])
    assert [repair.status for repair in repairs] == ["applied", "dropped"] and "add Twist" in repairs[1].message
    assert np.array_equal(fixed(once, only=["twist"])[0].rotations, once.rotations)


def test_a_finding_that_is_back_twice_at_its_old_size_is_given_up():
    def task(value, start=40):
        return Task(
            checks.named("pop"), Hit(3, slice(start, start + 2), start, value, "", (3,)), fixes.FIXES["remove_pop"]
        )

    applied = Repair(
        fix="remove_pop", check="pop", bone="Head", frame_start=41, frame_end=42, status="applied", message=""
    )
    tried = Tried()
    tried.add(task(10), applied)
    assert not tried.keeps_returning(task(10))
    tried.add(task(10), applied)
    assert tried.keeps_returning(task(9))
    assert not tried.keeps_returning(task(5)) and not tried.keeps_returning(task(10, start=60))
