"""What a real window shows."""

import numpy as np
import pytest
from PIL import Image

from motion_quality.core.maths import spans
from motion_quality.ui import colors
from walks import EXAMPLE, EXAMPLE_FINDINGS, FIRST

pytestmark = pytest.mark.program
SLACK_PX = 3


@pytest.fixture(scope="module")
def inspected(play):
    return play("inspect", EXAMPLE)


def picture(played, shot, editor):
    """The editor's (rows, columns, 3) pixels, and the frame of each column."""
    seen, folder = played
    shown = seen[shot]["editors"][editor]
    x, y, width, height = shown["box"]
    pixels = np.array(Image.open(folder / f"{shot}.png").convert("RGB"))[::-1][y : y + height, x : x + width]
    return pixels / 255, np.linspace(*shown["frames"], width, endpoint=False)


def painted(played, shot, editor, check):
    pixels, frames = picture(played, shot, editor)
    return np.abs(pixels - colors.of_kind(check)).max(axis=2) < 0.03, frames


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
