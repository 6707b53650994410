"""The HTML report in Chromium."""

import html
import json
import re
from dataclasses import replace

import bpy
import pytest

from example import defects, gait
from in_window import browse
from motion_quality import api
from motion_quality.batch import auditing
from motion_quality.batch.run import Run
from motion_quality.core.audit.ranges import Cutting
from motion_quality.core.config.selection import Selection
from walks import EXAMPLE, write_bvh

pytestmark = pytest.mark.program
HOSTILE = '<img src=x onerror="document.title=1"></script>'

VISIT = """
const seen = {}, names = () => [...document.querySelectorAll(".clip")].map((row) => row.cells[0].firstChild.data);
const set = (id, value) => Object.assign(byId(id), { value }).dispatchEvent(new Event("input"));
const pixels = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
seen.first = [names().length, names()[0], byId("count").textContent];
document.querySelector(".clip").click();
const stage = document.querySelector(".player canvas"), figure = pixels(stage);
seen.figure = figure.filter((value, at) => at % 4 === 0 && value === 0xd8).length;
const alpha = pixels(document.querySelector(".clip canvas")).filter((_, at) => at % 4 === 3).slice(16 * 520, 17 * 520);
seen.strip = alpha.findIndex(Boolean) / 520;
byId("clips").querySelector("th button").click();
byId("next").click();
seen.sorted = names()[0];
set("check", "pop");
seen.filtered = [names(), document.querySelector(".clip .soft").textContent];
set("check", "");
set("search", "TAKE0123");
seen.searched = names().length;
seen.fetched = [performance.getEntriesByType("resource").length, document.images.length];
document.body.replaceChildren(JSON.stringify(seen));
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder, walk = tmp_path_factory.mktemp("page"), gait.walk(30, 4)
    paths = write_bvh(folder / "a.bvh", walk), write_bvh(folder / "b.bvh", defects.spiked(walk, "Head", 3, 10))
    sound, spiked = Run(selection=Selection(), settings=api.Settings()).check(paths, with_excerpts=True)
    files = [replace(sound, path=f"take{at:05}") for at in range(9999)]
    files.append(replace(spiked, path="worst", clips=(replace(spiked.clips[0], action=HOSTILE),)))
    return visited(api.to_html(files), VISIT, folder)


def visited(page, script, folder):
    """What the script leaves in the page's body."""
    (folder / "page.html").write_text(page.replace("</body>", f"<script>{script}</script></body>"))
    shown = browse(folder / "page.html", "--dump-dom")
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown, re.DOTALL)[1]))


def test_ten_thousand_clips_show_a_page_with_the_worst_first(seen):
    assert seen["first"] == [50, "worst", "1 to 50 of 10000"]


def test_the_strip_and_the_player_are_drawn(seen):
    assert seen["strip"] == pytest.approx(0.75, abs=0.02) and seen["figure"] > 2000


def test_sorting_paging_and_filtering(seen):
    assert (seen["sorted"], seen["filtered"][0], seen["searched"]) == ("take00050", ["worst"], 10)


def test_names_stay_text_and_nothing_is_fetched(seen):
    assert (seen["filtered"][1], seen["fetched"]) == (f"b > {HOSTILE}", [0, 0])


def test_an_audit_leads_with_the_time_lost_and_the_clips_that_lose_most(tmp_path):
    takes = tmp_path / "deep" / "takes"
    write_bvh(takes / "brief.bvh", defects.shaken(gait.walk(30, 1.2), "Forearm.R", 0, 1.2, 3))
    write_bvh(takes / "day" / "long.bvh", defects.shaken(gait.walk(30, 8), "Forearm.R", 2, 5, 3))
    (takes / "broken.bvh").write_text("nothing")
    auditing.write(tmp_path, api.check(takes, settings=api.Settings(only=["jitter"])), Cutting())
    read = """const texts = (rule) => [...document.querySelectorAll(rule)].map((each) => each.innerText.trim());
    const seen = [texts("h2"), texts(".clip td:first-child"), document.body.innerText];
    document.body.replaceChildren(JSON.stringify(seen));"""
    heads, clips, words = visited((tmp_path / "index.html").read_text(), read, tmp_path)
    assert (heads[0], heads[-1]) == ("Time lost", "Not inspected (1)")
    assert clips == ["long.bvh\nday", "brief.bvh"]
    assert "In takes" in words and str(takes.parent) not in words
    assert set(re.findall(r"\b[Jj]itter\b", words)) == {"Jitter"}


def test_a_reviews_card_plays_and_its_note_stays_text(extension, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(EXAMPLE))
    extension.analyze()
    extension.note(text=HOSTILE)
    extension.write_review(filepath=str(tmp_path / "review.html"))
    play = """document.querySelector(".play").click();
    const card = document.querySelector("article:has(.play)"), note = document.querySelector("article").lastChild;
    const shown = ["canvas", "svg"].map((tag) => card.querySelector(tag).checkVisibility());
    const fetched = performance.getEntriesByType("resource").length + document.images.length;
    document.body.replaceChildren(JSON.stringify([shown, note.innerText, fetched]));"""
    assert visited((tmp_path / "review.html").read_text(), play, tmp_path) == [[True, False], HOSTILE, 0]
