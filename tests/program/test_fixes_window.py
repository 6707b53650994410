"""Fixing, canceling, dialing and merging with real clicks."""

import numpy as np
import pytest

from motion_quality.ui.overlay import colors
from pixels import colored
from walks import EXAMPLE

pytestmark = pytest.mark.program


@pytest.fixture(scope="module")
def applied(play):
    return play("fixes.applied", EXAMPLE)


@pytest.fixture(scope="module")
def layered(play):
    return play("fixes.layer", EXAMPLE)[0]


def test_slow_and_next_go_on_after_a_fix_and_before_stays_under_the_mouse(applied):
    seen, _ = applied
    is_on, start, end = seen["loop"]
    assert is_on and start < 80 and 108 < end < 130
    assert seen["order"] == ["jitter", "ground_penetration"]
    first, second, selected = seen["switch"]
    assert (first, selected) == (second, "jitter")


def assert_canceled(seen, verb):
    activity, progress, is_half_written = seen["running"]
    assert (activity, is_half_written) == (verb, True) and 0 < progress < 1
    assert seen["after"] == [None, True, False, 1, 1, 0]


def test_fix_all_shows_progress_and_esc_takes_it_back(applied):
    assert_canceled(applied[0]["fixing"], "Fixing")


def test_esc_cancels_clean_up_while_it_writes_keys(layered):
    assert_canceled(layered["cleaning"], "Cleaning Up")


def test_the_list_groups_by_run_sorts_by_distance_and_jumps(applied):
    seen, _ = applied
    assert seen["runs"] == [2] * 5 + [1]
    heading = seen["rows"].index(None)
    moved = [cm for _, cm in seen["rows"][heading + 1 : heading + 6]]
    assert moved == sorted(moved, reverse=True) and len(seen["rows"]) == 7
    assert 45 < seen["jumped"][0] < 65 and seen["jumped"][1] == "Foot.L"


def test_a_drag_changes_the_strength_and_is_one_undo_step(applied):
    seen, _ = applied
    assert 0.1 < seen["strength"] < 0.55 and seen["found again"] == ["foot_slide"]
    assert seen["slides"] == pytest.approx([0, 6 * (1 - seen["strength"]), 0], abs=0.5)


def test_a_runs_heading_dials_all_of_its_fixes(applied):
    strengths, shown = applied[0]["run's strengths"]
    assert shown < 0.6 and strengths == pytest.approx([shown] * 5 + [1])
    assert applied[0]["run undone"] == [1] * 6


def test_fixes_have_a_lane_where_a_click_chooses_one_to_revert(applied):
    seen, _ = applied
    is_green, frames = colored(applied, "fixed", "TIMELINE", colors.APPLIED_FIX, 0.03)
    assert np.interp([50, 175, 20], frames, is_green.sum(axis=0) >= 3).tolist() == [1, 1, 0]
    assert seen["picked"] == ["remove_pop"] and len(seen["left"]) == 5 and "remove_pop" not in seen["left"]


def test_a_layer_leaves_the_action_has_a_weight_and_merges_down(layered):
    cleaned, weighted, merged = layered["slides"]
    assert layered["untouched"] and cleaned < 0.5 and 0.2 < layered["weight"] < 0.8
    assert weighted == pytest.approx(6 * (1 - layered["weight"]), abs=0.6) and merged == pytest.approx(
        weighted, abs=0.01
    )
    assert (layered["merged"], layered["undone"]) == ([True, 0, False], [2, True])
    assert layered["edited"] == ["Walk Fixes", True]


def test_a_click_makes_two_hand_set_keys_equal(layered):
    before, after = map(dict, layered["own keys"])
    assert before[51] != before[33] and after == before | {51: before[33]}
