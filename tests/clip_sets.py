"""A rig with several actions, as a game's character has."""

from dataclasses import replace

import bpy
import numpy as np

import motions
from example import character, defects, gait
from keyed import heads
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.core.math import quaternion

SET_CHECKS = ["pose_match", "gait_phase", "unkeyed_channel", "veer"]


def lap(frames=36, late=0, samples=None):
    """One stride of the walk in this many frames at 30 fps, started `late` frames in."""
    walk = gait.walk(frames / gait.CYCLE_S, 2 * gait.CYCLE_S)
    rows = slice(late, late + (samples or frames + 1))
    return replace(walk, rate=30, root=walk.root[rows] - walk.root[late] * [0, 1, 0], turns=walk.turns[rows])


def gesture(bone, degrees, end=0.0):
    """A second of standing, in which a bone turns and comes back to within `end` degrees."""
    times = motions.clock(1)
    pose = gait.walk(30, 1)
    turns = np.tile(quaternion.IDENTITY, (len(times), len(gait.NAMES), 1))
    stand = replace(pose, root=np.tile(gait.BONES.heads[0], (len(times), 1)), turns=turns)
    angles = degrees * np.sin(np.pi * times) ** 2 + end * gait.ease(times, 0, 1)
    return defects.turned(stand, bone, np.outer(angles, gait.X))


def rig_with(**walks):
    """The last action is the one that plays."""
    rig = None
    for name, walk in walks.items():
        if rig is None:
            rig = character.rig(walk)
        else:
            rig.animation_data.action = None
            character.animate(rig, walk, 1.0 + np.arange(len(walk.root)))
        rig.animation_data.action.name, rig.animation_data.action.use_fake_user = name, True
    return rig


def play(rig, name):
    actions.set_track(rig.animation_data, actions.fitting_track(rig, bpy.data.actions[name]))


def path(rig, name, bones=None, step=1):
    """(frames, bones, 3) in cm, as Blender plays the action."""
    play(rig, name)
    first, last = bpy.data.actions[name].frame_range
    return 100 * heads(rig, np.arange(first, last + step / 2, step), bones)


def found(rig, name):
    report = api.check_armature(rig, action=bpy.data.actions[name], settings=api.Settings(only=SET_CHECKS))
    assert {check.status for check in report.checks.values()} <= {"passed", "found"}
    return [(finding.check, finding.severity) for finding in report.findings]


def fixed(rig, name, check):
    report = api.fix_armature(rig, action=bpy.data.actions[name], settings=api.Settings(only=[check]))
    return [(repair.status, repair.message) for repair in report.repairs]


def spiked(frames, degrees):
    """A lap whose head is off on one frame."""
    return defects.spiked(lap(frames), "Head", 0.5, degrees)
