"""Scripts that were written for a release still run."""

import runpy

import pytest

import surface
from example import defects, gait
from walks import EXAMPLE, ROOT, write_bvh

RELEASED = ROOT / "tests" / "released"
NEVER_DOCUMENTED = ("compare --jobs ", "compare --cache ", "api.Settings(_", "api.Settings._")


@pytest.mark.parametrize("listing", sorted(RELEASED.glob("*/surface.txt")), ids=lambda each: each.parent.name)
def test_every_name_argument_default_and_choice_is_still_there(extension, listing):
    lost = set(listing.read_text().splitlines()) - set(surface.lines())
    assert sorted(line for line in lost if not line.startswith(NEVER_DOCUMENTED)) == []


@pytest.mark.usefixtures("warm_workers")
def test_a_script_for_0_2_0(extension, tmp_path):
    take = write_bvh(tmp_path / "take.bvh", defects.spiked(gait.walk(30, 2), "Head", 1, 15))
    runpy.run_path(str(RELEASED / "0.2.0" / "script.py"))["main"](EXAMPLE, take, tmp_path)
