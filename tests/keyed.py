"""Short ways to look at a rig's keys and at the pose that Blender evaluates."""

import bpy
import numpy as np

from motion_quality.blender.animation import actions
from motion_quality.blender.keys import keys


def all_keys(rig):
    """By action, path and index."""
    tracks = actions.playing_tracks(rig)
    return {(t.action.name, c.data_path, c.array_index): keys.read(c) for t in tracks for c in t.curves}


def as_bytes(curves):
    return {address: each.tobytes() for address, each in curves.items()}


def changed(before, after):
    """By curve, the frames of the keys that are new or differ in anything."""
    result = {}
    for address, own in after.items():
        known = {key.tobytes() for key in before.get(address, ())}
        if frames := [float(key["co"][0]) for key in own if key.tobytes() not in known]:
            result[address] = frames
    return result


def changed_bones(before, after):
    return {actions.bone_of_path(path)[0] for _, path, _ in changed(before, after)}


def heads(rig, frames, bones=None):
    """(frames, bones, 3) in the world, in the user's own scene."""
    scene, rows = bpy.context.scene, []
    for frame in frames:
        scene.frame_set(int(frame // 1), subframe=float(frame % 1))
        played = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
        rows.append([played.matrix_world @ played.pose.bones[name].head for name in bones or rig.pose.bones.keys()])
    return np.array(rows)


def wander(points):
    """In cm, the greatest distance between any two of (frames, 3) meters."""
    return 100 * np.linalg.norm(points[:, None] - points, axis=2).max()


def curve(rig, bone, channel="rotation_quaternion", index=1):
    return actions.playing_tracks(rig)[0].curve_collection.find(f'pose.bones["{bone}"].{channel}', index=index)


def select(rig, *names):
    for bone in rig.pose.bones:
        (bone if hasattr(bone, "select") else bone.bone).select = bone.name in names


def thin_out(rig, every):
    """Leaves every so many keys, with automatic handles, as if set by hand."""
    for each in actions.active_track(rig).curves:
        keys.write(each, keys.read(each)[::every])
        each.update()
