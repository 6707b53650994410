"""What a review looks like in a real window, in the Layout and the Animation workspaces."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

from motion_quality.ui.overlay import colors
from pixels import colored, painted, picture
from walks import EXAMPLE

pytestmark = pytest.mark.program


@pytest.fixture(scope="module")
def noted(play):
    return play("review.notes", EXAMPLE)


@pytest.fixture(scope="module")
def cast(play):
    return play("review.characters", EXAMPLE)


def test_a_finding_is_framed_beside_the_sidebar_only_when_asked(noted):
    seen = noted[0]
    _, _, width, height = seen["framed"]["editors"]["VIEW_3D"]["box"]
    assert seen["unframed"] == [20, 20, 0]
    assert seen["framed"]["bone"] == pytest.approx([width / 2, height / 2], abs=5)


def test_done_a_reason_and_a_note_are_clicked_and_typed(noted):
    seen = noted[0]
    assert (seen["done"], seen["ignored"]) == (["jitter"], [["ground_penetration", "soft sand"]])
    assert [(each["bone"], each["frame_start"], each["text"]) for each in seen["notes"]] == [
        ("Head", 175, "too sudden")
    ]
    assert (seen["note clicked"], seen["note done"]) == ([175, "Head"], [True, False])
    assert seen["note edited"] == [["Head", 175, "softer"]]  # with one Enter


def test_they_are_painted(noted):
    is_ignored, frames = colored(noted, "lanes", "FCURVES", colors.IGNORED, 0.02)
    assert (is_ignored.sum(axis=0) >= 6)[(frames > 130) & (frames < 145)].all()
    assert (colored(noted, "lanes", "FCURVES", colors.REVIEW_NOTE, 0.02)[0].sum(axis=0) >= 10)[
        abs(frames - 175) < 0.5
    ].any()
    outline = painted(noted, "lanes", "FCURVES", "jitter")[0].sum(axis=0)[(frames > 85) & (frames < 105)]
    assert (outline == 2).all()
    shown, bare = (colored(noted, shot, "VIEW_3D", colors.REVIEW_NOTE)[0].sum() for shot in ("low", "low bare"))
    assert shown > bare + 20


def test_shortcuts_work_once_the_preferences_switch_them_on_and_skip_what_is_done(noted):
    assert noted[0]["keys"] == ["floating", "freeze", "pop", "foot_slide", "pop"]


def test_the_pie_walks_fixes_switches_and_ignores(noted):
    fixed, before = [None, 1, False], ["foot_slide", 1, True]
    walked = [["pop", 1, False], ["freeze", 1, False]]
    assert noted[0]["pie"] == [["foot_slide", 0, False], fixed, before, fixed, *walked, fixed]
    assert noted[0]["ignored by the pie"][-1] == ["freeze", None]


def test_the_default_timeline_keeps_its_keys_and_markers_and_still_scrubs(noted):
    (drawn, frames), (bare, _) = (picture(noted, shot, "TIMELINE") for shot in ("low", "low bare"))
    changed = np.flatnonzero((drawn != bare)[:, abs(frames - 175) > 2].any(axis=(1, 2)))
    assert len(changed) and len(drawn) - changed.min() <= 28  # down to the top of the keys
    assert noted[0]["bar on the ruler"] == ["floating", "floating", 47]


def test_the_lanes_cover_no_channel_of_the_dope_sheet(noted):
    bottom, height = noted[0]["dope sheet"]
    assert height - bottom <= 24  # the ruler's height


def test_one_click_writes_a_page_with_the_character_in_each_picture(noted):
    (path,) = noted[1].glob("*.html")
    page = path.read_text()
    renders = [Image.open(io.BytesIO(base64.b64decode(each))) for each in re.findall(r'webp;base64,([^"]+)', page)]
    assert len(renders) == page.count("<article") == 6
    assert all(0.03 < (np.array(each)[..., 3] > 0).mean() < 0.6 for each in renders)
    assert "too sudden" in page and "soft sand" in page
    assert noted[0]["after writing"] == [1, 1, 1, 0, True]  # the frame, the unkeyed pose, and nothing left behind


def test_one_click_analyzes_every_character_and_a_menu_leads_to_each(cast):
    assert cast[0]["scene"] == [8, 8] and cast[0]["active"] == ["Twin", ["Twin"]]


def test_a_click_lands_on_a_whole_frame_until_subframes_are_shown(cast):
    assert cast[0]["subframe"] == pytest.approx([142.4, 142, 142.4, True])


def test_the_dope_sheets_sidebar_shows_the_fix_button(cast):
    assert cast[0]["fixed in the dope sheet"] == ["applied"]


def test_enormous_tails_do_not_flood_the_viewport(cast):
    pixels = picture(cast, "tails", "VIEW_3D")[0]
    is_tinted, is_ghost = pixels @ [1, 0, -1] > 0.45, colored(cast, "tails", "VIEW_3D", colors.FIXED)[0]
    assert cast[0]["bones"] == "STICK"
    assert 0 < is_tinted.mean() < 0.01 and 0 < is_ghost.mean() < 0.01


def test_the_plots_make_room_for_the_curves_and_the_axis(cast):
    count, lowest_plot, highest_curve = cast[0]["graph"]
    assert count == 2 and highest_curve < lowest_plot
    pixels = picture(cast, "plots", "FCURVES")[0][lowest_plot:-24]
    is_text = (pixels.min(axis=2) > 0.7).any(axis=0)
    assert not is_text[40:52].any() and is_text[52:120].any()


def test_a_second_characters_markers_join_the_firsts(cast):
    first, both = cast[0]["markers"]
    assert first and set(first) < set(both) and "Pop Head (Twin)" in both


@pytest.mark.parametrize("work", ["all actions", "whole scene"])
def test_many_clips_show_progress_and_esc_keeps_those_that_are_through(cast, work):
    progress, after, summary = cast[0][work]
    assert 0.5 < progress < 1 and after is None
    assert "in 1 clip" in summary and summary.endswith("canceled with 1 more to go")
