"""People who hold, clap and meet, in a scene. Meters, Z up, facing -Y."""

import bpy
import numpy as np
from mathutils import Matrix

import motions
import scenes
from example import gait
from example.gait import X, Y, Z, ease
from motion_quality import api
from motion_quality.core.math.arrays import length

TIMES = motions.clock(4)
FRAMES = np.arange(1, len(TIMES) + 1)
SWING = np.outer(0.1 * np.sin(3 * TIMES), X) + np.outer(0.08 * np.sin(4.1 * TIMES), Z)


def bump(start, end, edge=0.3):
    return ease(TIMES, start, start + edge) - ease(TIMES, end - edge, end)


def clip_of(left, right, shoulders=1.0, hips=None):
    """Stands and sways, with the wrists at these places and the hands pointing forward."""
    own, ankles = motions.stand(TIMES)
    own = own + np.outer(0.015 * np.sin(1.3 * TIMES), X + Y) if hips is None else own + hips
    bones = {
        name: (parent, *(np.array(ends) - np.sign(ends[0][0]) * 0.19 * (1 - shoulders) * X * (ends[0][0] ** 2 > 0.03)))
        for name, (parent, *ends) in motions.PERSON.items()
    }
    limbs = {}
    for (side, sign), wrist in zip(gait.SIDES.items(), (left, right), strict=True):
        forward = gait.about(Z, np.full(len(TIMES), -sign * np.pi / 2))
        limbs[f"Thigh.{side}", f"Shin.{side}", f"Foot.{side}"] = ankles[side], -Y, None
        limbs[f"UpperArm.{side}", f"Forearm.{side}", f"Hand.{side}"] = wrist + 0 * own, sign * X - Z + Y / 2, forward
    return motions.posed(bones, TIMES, own, limbs)


def rig_of(clip, name="Rig", at=None):
    """With `at`, it stands there and faces the other way."""
    skeleton = clip.skeleton
    bones = {
        own: scenes.Bone(
            skeleton.names[parent] if parent >= 0 else None,
            skeleton.rest[bone],
            skeleton.rest[bone] + skeleton.tips[bone],
            clip.positions[:, bone],
            clip.rotations[:, bone],
        )
        for bone, (own, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True))
    }
    rig = scenes.build(bones, name)
    if at is not None:
        rig.matrix_world = Matrix.Translation(at) @ Matrix.Rotation(np.pi, 4, "Z")
    return rig


def both(apart, off=0.0, swing=SWING):
    """The two wrists this far apart as they move together, and the left one `off` its place."""
    middle = np.array([0, -0.25, 1.2]) + swing
    return middle + apart / 2 * X + off, middle - apart / 2 * X


def clapping(shoulders=1.0):
    """The wrists come within 4 cm of each other on every tenth frame from the first."""
    return clip_of(*both(np.outer(0.04 + 0.26 * np.abs(np.sin(3 * np.pi * TIMES)), np.ones(3)), swing=0 * SWING))


def staff(rig, path=None):
    """A bar through both palms, which the right hand carries, or which has this path of its own."""
    bar = scenes.box("Staff", (-0.4, -0.02, -0.02), (0.4, 0.02, 0.02))
    if path is not None:
        scenes.key(bar, "location", path + np.array([0, -0.33, 1.2]))
        return bar
    bpy.context.scene.frame_set(1)
    bar.parent, bar.parent_type, bar.parent_bone = rig, "BONE", "Hand.R"
    bpy.context.view_layer.update()
    bar.matrix_world = Matrix.Translation((0, -0.33, 1.2))
    return bar


def palms(rig, frames=FRAMES):
    """(frames, 2, 3) cm, as Blender poses them."""
    rows = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame))
        rows.append([rig.matrix_world @ rig.pose.bones[f"Hand.{side}"].center for side in "LR"])
    return 100 * np.array(rows)


def slip_cm(first, second):
    """How far two points move against each other at most."""
    return length(first - second - (first - second)[0]).max()


def found(rig, check, with_notes=False):
    report = api.check_armature(rig, settings=api.Settings(only=[check]))
    assert report.checks[check].status in ("passed", "found"), report.checks
    return [each for each in report.findings if with_notes or each.severity != "info"]


def fixed(rig, check, **more):
    return api.fix_armature(rig, settings=api.Settings(only=[check]), **more)
