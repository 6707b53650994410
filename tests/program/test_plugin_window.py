"""The example plug-in in a real window, loaded from the preferences."""

import pytest

from walks import EXAMPLE

pytestmark = pytest.mark.program


def test_its_findings_are_listed_and_its_button_fixes_one(play):
    seen, _ = play("plugin.use", EXAMPLE)
    assert {"missing_bones", "root_offset"} <= set(seen["at first"])
    assert "root_offset" not in seen["at last"] and seen["root"] < 0.001
