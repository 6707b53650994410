"""The panel's fixes hold a pose that another action of the rig starts on."""

import bpy
import numpy as np

from example import character, defects, gait
from keyed import heads
from motion_quality.blender.animation import actions


def test_fix_all_holds_the_pose_on_which_another_action_starts(extension):
    walk = defects.raised(gait.walk(30, 3.1), 2.6, 4, -0.06)
    rig, last = character.rig(walk), len(walk.root)
    walking = bpy.data.actions[0]
    rig.animation_data.action = walking.copy()
    for curve in actions.active_track(rig).curves:
        for key in curve.keyframe_points:
            key.co.x = last + 1 - key.co.x
        curve.update()
    rig.animation_data.action = walking
    before = heads(rig, [last - 11, last], gait.NAMES)
    extension.analyze()
    extension.fix_all()
    moved = 100 * np.linalg.norm(heads(rig, [last - 11, last], gait.NAMES) - before, axis=2).max(axis=1)
    assert moved[0] > 4 and moved[1] < 0.05
