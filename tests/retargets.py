"""Characters to put takes on, and plain measures of what Blender then plays. Meters, Z up, facing -Y."""

import bpy
import numpy as np

import scenes
import skeletons
from example import gait
from example.gait import X, Y, Z
from motion_quality.core.math import quaternion
from motion_quality.core.math.arrays import length, unit

TRUNK, ARM, LEG = "pelvis belly ribs neck skull", "collar humerus ulna palm", "femur tibia foot ball"
FINGERS = ("thumb", "index", "middle", "ring", "little")


def bones(legs=1.0, arms_down=0.0, shoulders=0.0, fingers=False, leg=LEG):
    """A person whose legs are this many times as long, and whose arms hang by these radians."""
    made = skeletons.person(TRUNK, ARM, LEG)
    for at, finger in enumerate(FINGERS if fingers else ()):
        start, step = ((0.81, 0.02 * at - 0.05, 1.43), 0.03 * X) if at else ((0.75, -0.03, 1.42), 0.02 * (X - Y))
        made |= skeletons.pair("palm", [f"{finger}{n}" for n in "123"], start + np.outer(range(4), step))
    lowered = quaternion.from_rotation_vector(arms_down * Y)

    def placed(name, point):
        sign, point = np.sign(point[0]) or 1, np.array([abs(point[0]), *point[1:]])
        if point[0] > 0.18:
            point = quaternion.rotate(lowered, point - (0.19, 0, 1.43)) + np.array([0.19 + shoulders, 0, 1.43])
        shortening = 0.85 if name.split(".")[0] not in LEG.split() else np.clip(point[2] - 0.08, 0, 0.85)
        return (point + (legs - 1) * shortening * Z) * (sign, 1, 1)

    left_out = set(LEG.split()) - set(leg.split())
    return {
        name: (parent, placed(name, head), placed(name, tail))
        for name, (parent, head, tail) in made.items()
        if name.split(".")[0] not in left_out
    }


def character(made=None, name="Hero", space=None):
    """Each bone has another roll."""
    rolls = np.random.default_rng(1).uniform(-3, 3, 200)
    parts = zip((made or bones()).items(), rolls, strict=False)
    return scenes.build({n: scenes.Bone(*bone, options={"roll": roll}) for (n, bone), roll in parts}, name, space)


def walker(seconds=2.4):
    return scenes.build(scenes.bones_of(gait.walk(30, seconds)), "Walker")


def played(rig, names, frames):
    """(frames, names, 3) cm. A name that ends in > is the bone's tail."""
    rows = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame), subframe=float(frame % 1))
        pose = rig.pose.bones
        rows.append(
            [rig.matrix_world @ (pose[name[:-1]].tail if name[-1] == ">" else pose[name].head) for name in names]
        )
    return 100 * np.array(rows)


def degrees_between(first, second):
    """Of the segments of two (frames, joints, 3) chains."""
    cosines = (unit(np.diff(first, axis=1)) * unit(np.diff(second, axis=1))).sum(axis=2)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


def slide_cm(model, path):
    """How far a point travels in all, while its model stands still."""
    is_still = length(np.diff(model, axis=0)) < 0.02
    assert is_still.sum() > 10
    return length(np.diff(path[:, :2], axis=0))[is_still].sum()
