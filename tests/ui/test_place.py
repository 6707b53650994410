"""The user's place in the list outlasts a fix, Ignore, and Before and After."""

import bpy
import pytest

from example import character, defects, gait
from motion_quality.ui.state import results

SPIKES = (("Head", 0.5, 12), ("Hand.L", 1.0, 50), ("Hand.R", 1.5, 25))


def shown():
    return results.shown(bpy.context)


@pytest.mark.parametrize(("remove", "worst_first"), [("fix", False), ("ignore", False), ("fix", True)])
def test_next_previous_and_loop_go_on_from_a_finding_that_is_gone(extension, scene, remove, worst_first):
    walk = gait.walk(30, 2)
    for spike in SPIKES:
        walk = defects.spiked(walk, *spike)
    character.rig(walk)
    bpy.context.window_manager.motion_quality.worst_first = worst_first
    bpy.context.window_manager.motion_quality.show_info = False
    extension.analyze()
    order = [extension.step_finding() and shown().finding for _ in SPIKES]
    assert len({each.bone for each in order}) == 3
    extension.step_finding(direction="PREVIOUS")
    getattr(extension, remove)()
    assert shown().finding is None
    extension.loop_finding()
    assert scene.frame_preview_start < order[1].frame_worst < scene.frame_preview_end
    extension.loop_finding()
    if remove == "fix":
        extension.show_fixes(state="BEFORE")
        assert shown().finding == order[1]
        extension.show_fixes(state="AFTER")
    extension.step_finding(direction="PREVIOUS" if worst_first else "NEXT")
    assert shown().finding.bone == order[0 if worst_first else 2].bone
