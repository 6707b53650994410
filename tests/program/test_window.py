"""What a real window shows."""

import numpy as np
import pytest

from motion_quality.core.math import spans
from motion_quality.ui.overlay import colors
from pixels import colored, painted, picture
from walks import EXAMPLE, EXAMPLE_FINDINGS, FIRST

pytestmark = pytest.mark.program
SLACK_PX = 3


@pytest.fixture(scope="module")
def inspected(play):
    return play("inspect", EXAMPLE)


def assert_painted_at_its_frames(played, shot, editor, check):
    ((start, end),) = [frames for kind, *frames in played[0]["findings"] if kind == check]
    is_painted, frames = painted(played, shot, editor, check)
    columns = frames[is_painted.sum(axis=0) >= 3]
    slack = SLACK_PX * (frames[1] - frames[0])
    assert (columns.min(), columns.max()) == pytest.approx((start - 0.5, end + 0.5), abs=slack)
    assert len(columns) * (frames[1] - frames[0]) > end - start - 2 * slack


@pytest.mark.parametrize("check", [check for check, _ in EXAMPLE_FINDINGS])
def test_analyze_paints_the_timeline(inspected, check):
    assert not painted(inspected, "before", "TIMELINE", check)[0].any()
    assert_painted_at_its_frames(inspected, "timeline", "TIMELINE", check)


@pytest.mark.parametrize("editor", ["TIMELINE", "DOPESHEET", "FCURVES"])
@pytest.mark.parametrize("check", ["ground_penetration", "pop", "freeze"])
def test_lanes_follow_zoom_and_pan(inspected, editor, check):
    assert_painted_at_its_frames(inspected, "zoomed", editor, check)


@pytest.mark.parametrize("check", ["foot_slide", "floating"])
def test_lanes_follow_the_scale_and_theme(inspected, check):
    assert_painted_at_its_frames(inspected, "light", "FCURVES", check)


def test_each_kind_has_its_own_lane(inspected):
    rows = [painted(inspected, "light", "FCURVES", check)[0].any(axis=1) for check, _ in EXAMPLE_FINDINGS]
    assert [len(spans.runs(each)) for each in rows] == [1] * 6
    assert np.sum(rows, axis=0).max() == 1


def test_the_offending_curves_are_highlighted(inspected):
    (plain, frames), (glowing, _) = (picture(inspected, shot, "FCURVES") for shot in ("plain curves", "curves"))
    changed = frames[(plain != glowing).any(axis=(0, 2))]
    assert (changed.min(), changed.max()) == pytest.approx((78, 110), abs=1)


def test_an_edit_dims_the_lanes(inspected):
    assert not painted(inspected, "stale", "FCURVES", "floating")[0].any()


def test_clicks_go_to_findings(inspected):
    frame, bone = inspected[0]["next"]
    assert (42 <= frame <= 52, bone) == (True, "Foot.L")
    assert inspected[0]["clicked row"] in (FIRST + 2, FIRST + 3)


def test_analyzing_keeps_an_unkeyed_pose(inspected):
    assert inspected[0]["unkeyed pose"] == [0, 1, 0, 0]


def test_a_click_fixes_strength_adjusts_and_ctrl_z_undoes(play):
    played = seen, _ = play("fix", EXAMPLE)
    every = [check for check, _ in EXAMPLE_FINDINGS]
    original, fixed, undone = seen["keys"]
    assert fixed != original == undone
    assert (seen["after fix"], seen["after undo"]) == (every[1:], [every, False, "POSE"])
    assert seen["adjusted"] == pytest.approx([0.6 * 6, 1], abs=0.3)
    assert [painted(played, shot, "TIMELINE", "foot_slide")[0].any() for shot in ("fixed", "undone")] == [False, True]


def test_a_long_clip_shows_progress_and_esc_cancels(play):
    seen, _ = play("cancel", EXAMPLE)
    assert 0 < seen["progress"] < 1
    assert seen["after"] == [None, None, 1]


@pytest.fixture(scope="module")
def viewed(play):
    return play("viewport", EXAMPLE)


@pytest.fixture(scope="module")
def edited(play):
    return play("editors", EXAMPLE)


def near_bone(played, shot, rgb, reach_px=260):
    """How many pixels of this color lie around the bone that the view is on."""
    places = np.argwhere(colored(played, shot, "VIEW_3D", rgb)[0])[:, ::-1]
    return int((np.linalg.norm(places - played[0][shot]["bone"], axis=1) < reach_px).sum())


@pytest.mark.parametrize("check", ["foot_slide", "ground_penetration", "jitter"])
def test_a_finding_is_drawn_at_its_bone_with_a_label(viewed, check):
    assert near_bone(viewed, f"bare {check}", colors.of_kind(check)) == 0
    assert near_bone(viewed, check, colors.of_kind(check)) > 100
    assert near_bone(viewed, check, colors.TRUE) > near_bone(viewed, f"bare {check}", colors.TRUE) + 15


def test_the_bone_is_tinted(viewed):
    bare, drawn = (picture(viewed, shot, "VIEW_3D")[0] for shot in ("bare jitter", "jitter"))
    is_pinker = (drawn - bare) @ [1, -1, 0] > 0.15
    assert (is_pinker & ~painted(viewed, "jitter", "VIEW_3D", "jitter")[0]).sum() > 2000


@pytest.mark.parametrize(
    ("shot", "rgb"), [("footprints", colors.PLAIN), ("ghost", colors.FIXED), ("original", colors.ORIGINAL)]
)
def test_footprints_and_ghosts(viewed, shot, rgb):
    assert near_bone(viewed, shot, rgb) > near_bone(viewed, "bare foot_slide", rgb) + 100


def test_the_slow_button_plays_between_frames_and_restores(viewed):
    first, second = viewed[0]["slow"]
    assert first != second and (first % 1 or second % 1) and viewed[0]["restored"]


@pytest.mark.parametrize("rgb", colors.PLOTS)
def test_the_plots_peak_at_the_pop(edited, rgb):
    assert colored(edited, "bare", "FCURVES", rgb)[0].sum() < 50 < colored(edited, "LINEAR", "FCURVES", rgb)[0].sum()
    is_line, frames = colored(edited, "ANGULAR", "FCURVES", rgb)
    assert frames[np.argwhere(is_line)[-1, 1]] == pytest.approx(175, abs=1.5)


def test_a_contact_lane_is_lit_while_a_heel_is_down(edited):
    (bare, frames), (drawn, _) = (picture(edited, shot, "FCURVES") for shot in ("bare", "contacts"))
    is_lit = ((drawn - bare).min(axis=2) > 0.15).sum(axis=0) >= 4
    is_down = np.any([(frames > start) & (frames < end) for start, end in edited[0]["heels"]], axis=0)
    assert is_lit[is_down].mean() > 0.9 and not is_lit.all()


def test_a_click_on_a_bar_selects_it_and_other_clicks_stay_blenders(edited):
    beside, ruler, bar = edited[0]["clicks"]
    assert (beside, ruler, bar[0]) == (["pop", 175], ["pop", 120], "freeze")


def test_a_comparison_shows_two_figures_and_its_lane(edited):
    red, green = (colored(edited, "compared", "VIEW_3D", rgb)[0] for rgb in (colors.REFERENCE, colors.CANDIDATE))
    assert min(red.sum(), green.sum()) > 300 and np.argwhere(red)[0, 0] < np.argwhere(green)[0, 0]
    is_line, frames = colored(edited, "recolored", "FCURVES", (0, 0, 1))
    assert frames[np.argwhere(is_line)[-1, 1]] == pytest.approx(138, abs=5)
    assert colored(edited, "recolored", "VIEW_3D", (0, 0, 1))[0].sum() > 300


def test_a_report_leads_to_its_files_and_check_export_runs_beside_the_window(play):
    seen, _ = play("library", EXAMPLE)
    assert seen["visits"] == [["", "pop", 175], ["walk.blend", "pop", 175]]
    assert 0 < seen["export"] < 2


def test_clean_up_shows_progress_is_canceled_by_esc_and_is_one_undo_step(play):
    seen, _ = play("clean_up", EXAMPLE)
    original, canceled, cleaned, undone = seen["keys"]
    assert seen["running"][0] == "Cleaning Up" and 0 < seen["running"][1] < 1
    assert (seen["canceled"], seen["result"]) == ([None, 0], [1, []])
    assert original == canceled == undone != cleaned
