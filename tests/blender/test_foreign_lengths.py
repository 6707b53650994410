"""A retarget made elsewhere, which has kept another body's location keys."""

from dataclasses import replace

import numpy as np
import pytest

import retargets
import scenes
from example import gait
from motion_quality import api
from motion_quality.core.math.arrays import length

ONLY = api.Settings(only=["bone_stretch"])
LEG, FRAMES = ["Thigh.L", "Shin.L", "Foot.L", "Toe.L"], range(1, 73)


def walk_of(size):
    """The rig plays the walk of a body of this size."""
    made = scenes.bones_of(gait.walk(30, 2.4))
    rig = scenes.build({name: replace(bone, positions=size * bone.positions) for name, bone in made.items()})
    for side in gait.SIDES:
        x, y, z = made[f"Foot.{side}"].head
        scenes.worn(rig, f"Foot.{side}", (x - 0.04, y - 0.18, 0), (x + 0.04, y + 0.05, z))
    return rig


@pytest.mark.parametrize(("size", "word"), [(1.25, "longer"), (0.8, "shorter")])
def test_they_are_found_and_taken_out_with_the_stride_matched(scene, size, word):
    sound = retargets.played(walk_of(1), LEG, FRAMES)
    rig = walk_of(size)
    (finding,) = api.check_armature(rig, settings=ONLY).findings
    assert finding.severity != "info" and word in finding.message and finding.fixes == ("restore_proportions",)
    assert not api.fix_armature(rig, settings=ONLY).findings
    fixed = retargets.played(rig, LEG, FRAMES)
    assert np.abs(length(np.diff(fixed, axis=1)) - length(np.diff(sound, axis=1))).max() < 0.05
    assert np.abs(fixed - sound)[..., :2].max() < 1 and np.abs(fixed - sound).max() < 3
    assert retargets.slide_cm(sound[:, 3], fixed[:, 3]) < 1


def test_a_body_that_is_scaled_as_a_whole_has_none(scene):
    rig = walk_of(1)
    scenes.key(rig, 'pose.bones["Hips"].scale', np.full((2, 3), 1.3))
    assert not api.check_armature(rig, settings=ONLY).findings
