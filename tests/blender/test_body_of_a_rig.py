"""A rig has one body, whichever of its actions is analyzed."""

import bpy
import numpy as np
import pytest

import rigs
import scenes
import skeletons
from example import gait
from motion_quality import api
from motion_quality.core.math import quaternion

NO_CHECKS = api.Settings(only=("foot_slide",))


def test_every_action_gets_the_same_body(scene):
    """The dog has no skin and rests on its side, so only its actions show that it stands on four legs."""
    lying = quaternion.from_rotation_vector(np.array([0, np.pi / 2, 0]))
    bones = {
        name: scenes.Bone(parent, *quaternion.rotate(lying, np.array([head, tail])))
        for name, (parent, head, tail) in skeletons.dog().items()
    }
    rig = scenes.build(bones)
    for name, pitch in (("Beg", -1.4), ("Stand", 0), ("Wait", 0)):
        rig.animation_data_clear()
        clip = skeletons.clip_of(skeletons.dog(), turns={"Spine": (pitch, 0, 0)})
        turns = quaternion.multiply(clip.rotations, quaternion.inverse(lying))
        moves = {
            own: scenes.move_of(scenes.Bone(None, bone.head, bone.tail, clip.positions[:, at], turns[:, at]))
            for at, (own, bone) in enumerate(bones.items())
        }
        for own, move in moves.items():
            scenes.key_move(rig, own, np.linalg.inv(moves.get(bones[own].parent, np.eye(4))) @ move)
        rig.animation_data.action.name, rig.animation_data.action.use_fake_user = name, True
    found = [api.check_armature(rig, action=action, settings=NO_CHECKS).body for action in (*bpy.data.actions, None)]
    assert {(body.up, body.feet, body.leg_length) for body in found} == {
        ("Z", ("Paw.L", "Paw.R", "Hand.L", "Hand.R"), found[0].leg_length)
    }


@pytest.mark.usefixtures("scene")
def test_a_chosen_control_stands_for_its_deforming_bone():
    rig = rigs.rigify(gait.walk(seconds=1))
    settings = api.Settings(only=("foot_slide",), feet=("foot_ik.L", "foot_ik.R"), hands=("hand_fk.L",))
    body = api.check_armature(rig, settings=settings).body
    assert (body.feet, body.hands) == (("DEF-foot.L", "DEF-foot.R"), ("DEF-hand.L",))
