"""Work that is closed at any step leaves the file as it was."""

import bpy
import pytest

from example import character, defects, gait
from keyed import all_keys, as_bytes
from motion_quality import api
from motion_quality.blender import inspection, repairing
from motion_quality.blender.io.clips import Take
from motion_quality.core.analysis.run import Analysis
from motion_quality.core.repair.options import FixOptions
from motion_quality.ui.operators import history

DAMAGED = defects.spiked(gait.walk(30, 2.5, {"L": defects.slide("L", 1, 0.06)}), "Head", 0.7, 15)


@pytest.mark.parametrize(("is_clean_up", "layer", "steps_on"), [(True, False, 2), (True, True, 6), (False, False, 25)])
def test_closing_while_keys_are_half_written_takes_them_back(extension, scene, is_clean_up, layer, steps_on):
    def state():
        counts = map(len, (bpy.data.actions, bpy.data.scenes, bpy.data.objects, rig.animation_data.nla_tracks))
        return *counts, rig.animation_data.action, history.entries(rig)

    take = Take(rig := character.rig(DAMAGED), None)
    analysis = Analysis(inspection.sampled(scene, take, api.Settings()), api.Settings())
    keys, before = as_bytes(all_keys(rig)), state()
    steps = repairing.repair(scene, take, analysis, FixOptions(is_clean_up=is_clean_up).steps, layer=layer)
    assert next(done for done in steps if as_bytes(all_keys(rig)) != keys) < 1
    for _ in range(steps_on):
        next(steps)
    steps.close()
    assert (as_bytes(all_keys(rig)), state()) == (keys, before)
