"""The Grips panel and Restore Contacts in a real window."""

import bpy
import numpy as np
import pytest

from example.gait import X, Z
from holding import both, bump, clip_of, rig_of, staff

pytestmark = pytest.mark.program


@pytest.mark.usefixtures("scene")
def test_the_buttons_restore_and_pin_a_grip(play, tmp_path):
    rig_of(clip_of(*both(0.3)), "Source").location.x = 3
    staff(rig_of(clip_of(*both(0.3, np.outer(bump(1.5, 2.5), 0.08 * X - 0.04 * Z)))))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "staff.blend"))
    seen, _ = play("touch.pin", tmp_path / "staff.blend")
    assert seen["at first"] == ["lost_grip"] and seen["at last"] == []
    assert seen["restored"] == [["restore_contacts", "applied"]] and seen["pinned"] == [["pin_grip", "applied"]]
