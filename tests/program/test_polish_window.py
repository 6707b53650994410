"""Polish notes on Rigify, in a real window: drawn, fixed with one click, and animated over."""

import numpy as np
import pytest

from motion_quality.ui.overlay import colors
from pixels import colored
from walks import EXAMPLE

pytestmark = pytest.mark.program


@pytest.fixture(scope="module")
def played(play):
    return play("polish.fix_and_go_on", EXAMPLE)


def is_drawn(played, shot, check):
    return colored(played, shot, "VIEW_3D", colors.of_kind(check))[0].sum() > 100


@pytest.mark.parametrize(
    ("shot", "check", "control"),
    [
        ("wobble", "broken_arc", "hand_ik.L"),
        ("knee", "limb_pop", "torso"),
    ],
)
def test_a_click_fixes_the_note_with_the_keys_that_are_there(played, shot, check, control):
    seen = played[0][shot]
    assert seen["note"] == [check, control] and is_drawn(played, shot, check)
    assert (seen["left"], seen["changed"], seen["added"]) == ([], [control], 0)
    # A pose that is moved afterwards takes its in-betweens along, and leaves no spike.
    assert max(seen["moved"]) == pytest.approx(1, abs=0.2) and np.abs(np.diff(seen["moved"])).max() < 0.5
    assert seen["later"] == []


def test_the_trail_is_drawn_in_the_view_of_a_moving_camera(played):
    assert is_drawn(played, "camera", "broken_arc")
