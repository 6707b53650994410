"""A pose on which one action ends and another starts stays as it is."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from example.gait import X, Z
from motion_quality.core import checks, fixes
from motion_quality.core.config.settings import Settings
from motion_quality.core.data.clip import Character
from motion_quality.core.fixes.base import Request, Tuning
from motion_quality.core.math import quaternion
from motion_quality.core.measures import joins
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.repair.session import Session
from motion_quality.core.repair.steps import finished
from motion_quality.core.subject import Subject
from poses import at, clip_of

# Its last half second is 6 cm under the floor.
SINKING = replace(clip_of(defects.raised(gait.walk(30, 3.1), 2.6, 4, -0.06)), action="Walk")


def among(clip, **others):
    """The clip as one action of a rig. Each other action is given as the two samples on which it starts and ends."""
    rows = {clip.action: [0, -1], **others}
    every = np.concatenate(list(rows.values()))
    poses = replace(
        clip, frames=np.arange(len(every)), positions=clip.positions[every], rotations=clip.rotations[every]
    )
    character = Character(poses, {name: slice(2 * index, 2 * index + 2) for index, name in enumerate(rows)})
    return replace(clip, skeleton=replace(clip.skeleton, character=character))


def moved_cm(before, session):
    return 100 * np.linalg.norm(session.analysis.subject.clip.positions - before.positions, axis=2).max(axis=1)


@pytest.mark.parametrize("is_clean_up", [False, True])
@pytest.mark.parametrize(("others", "is_held"), [({"Stop": [-1, 20]}, True), ({"Walk.001": [0, -1]}, False)])
def test_a_last_pose_is_held_if_another_action_starts_on_it(others, is_held, is_clean_up):
    session = Session(ArrayDraft(among(SINKING, **others)), Settings())
    FixOptions(is_clean_up=is_clean_up).carry_out(session)
    moved = moved_cm(SINKING, session)
    assert moved[-12] > 4
    assert moved[-1] < 0.01 if is_held else moved[-1] > 4


def test_a_pose_is_shared_wherever_root_motion_has_carried_it():
    clip = among(SINKING, Stop=[-1, 20])
    poses, turn = clip.skeleton.character.poses, gait.about(Z, np.array([1.0]))
    poses.positions[2] = quaternion.rotate(turn, poses.positions[2]) + X
    poses.rotations[2] = quaternion.multiply(turn, poses.rotations[2])
    assert joins.find(Subject(clip, Settings())) == [joins.Join(len(clip.frames) - 1, ("Stop",), False, is_last=True)]


def test_a_fix_of_the_whole_clip_is_dropped_by_fix_all_and_kept_with_a_warning_if_asked_for():
    walk = gait.walk(30, 3.1)
    raised = among(clip_of(replace(walk, root=walk.root + 0.15 * Z)), Start=[20, 0])
    session, check = Session(ArrayDraft(raised), Settings(only=["floor_offset"])), checks.named("floor_offset")
    request = Request(session.analysis.hits(check)[0], Tuning())
    failure = finished(session.attempting(fixes.FIXES["move_to_floor"], check, request))
    assert "the pose that 'Start' shares" in failure.repair.message and not moved_cm(raised, session).any()
    assert (
        "but it does move the pose that 'Start' shares"
        in finished(session.fixing(fixes.FIXES["move_to_floor"], check, request)).message
    )
    assert at(session.analysis.subject.clip, "Hips")[0, 2] < at(raised, "Hips")[0, 2] - 10
