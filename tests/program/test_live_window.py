"""Live in a real window, with real input."""

import pytest

from walks import EXAMPLE

pytestmark = pytest.mark.program


def test_the_findings_follow_a_dragged_key_but_wait_for_the_drag_for_playback_and_for_the_switch(play):
    seen, _ = play("live.follow", EXAMPLE)
    assert seen["at first"] == [] and seen["while dragging"] == [True, []] and seen["after the drag"] == [40]
    assert seen["while playing"] == [True, [40]] and seen["after playing"] is False
    assert seen["switched off"] == [False, True] and seen["switched on"] == [40]
    assert seen["unkeyed pose"] == [0, 1, 0, 0] and seen["undone"] is False
