"""What is written in two places agrees."""

import re
import tomllib

import bpy

import make_schema
from motion_quality import __version__, api
from motion_quality.formats.reports import reference
from walks import ROOT

DOCS = ROOT / "docs"


def test_the_manifest_has_the_packages_version():
    assert tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"] == __version__


def test_the_reference_page_is_what_its_script_writes():
    assert (DOCS / "reference.md").read_text() == reference.markdown()


def test_the_schema_is_what_its_script_writes():
    assert make_schema.PATH.read_text() == make_schema.schema()


def test_the_scripting_page_names_all_that_is_public(extension):
    page = (DOCS / "scripting.md").read_text()
    assert [name for name in (*api.__all__, *dir(bpy.ops.motion_quality)) if f"`{name}" not in page] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *DOCS.glob("*.md")]
    links = [
        (page.parent / path if path else page, anchor)
        for page in pages
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text())
    ]
    assert links and [path for path, _ in links if not path.exists()] == []
    assert [(path.name, anchor) for path, anchor in links if anchor and anchor not in anchors(path)] == []
