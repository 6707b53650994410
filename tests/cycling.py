"""The example's walk as a cycle, paths to carry it, and what its feet do in the pose that Blender evaluates."""

from dataclasses import replace

import bpy
import numpy as np

import scenes
from example import gait
from keyed import heads, wander
from motion_quality.blender.animation import actions
from motion_quality.core.math import quaternion

LAP = round(30 * gait.CYCLE_S)
SPEED = gait.STRIDE_M / gait.CYCLE_S


def in_place(walk):
    return replace(walk, root=walk.root * [1, 0, 1])


def repeated(target):
    for each in actions.active_track(target).curves:
        each.modifiers.new("CYCLES")
    target.animation_data.action.update_tag()
    return target


def cycle(walk=None):
    return repeated(scenes.build(scenes.bones_of(in_place(walk or gait.walk(30, gait.CYCLE_S)))))


def on_a_path(follower, laps=3, turn=0.0, pace=1.0, timing="keys", spare=1.5):
    """The path turns by these degrees in the second lap, and is `spare` times as long as the laps' strides."""
    scene, size = bpy.context.scene, spare * laps * gait.STRIDE_M
    along = np.linspace(0, size, 301)
    heading = np.radians(turn) * np.clip((along[:-1] / gait.STRIDE_M - 1) / 1.2, 0, 1)
    steps = np.stack([np.sin(heading), -np.cos(heading), 0 * heading], axis=1) * along[1]
    line = bpy.data.curves.new("Path", "CURVE")
    line.dimensions, line.twist_mode, line.use_path, line.path_duration = "3D", "Z_UP", True, round(spare * laps * LAP)
    points = line.splines.new("POLY").points
    points.add(len(steps))
    points.foreach_set("co", np.pad(np.cumsum(steps, axis=0), ((1, 0), (0, 1))).ravel())
    follow = follower.constraints.new("FOLLOW_PATH")
    follow.target, follow.use_curve_follow = bpy.data.objects.new("Path", line), True
    follow.forward_axis, follow.use_fixed_location = "TRACK_NEGATIVE_Y", timing == "factor"
    scene.collection.objects.link(follow.target)
    scene.frame_end = laps * LAP + 1
    owner, name, scale = (
        (follow, "offset_factor", 1 / line.path_duration) if timing == "factor" else (line, "eval_time", 1)
    )
    for frame in (1, scene.frame_end):
        setattr(owner, name, (frame - 1) * pace * scale)
        owner.keyframe_insert(name, frame=frame)
    curve = actions.track_of(owner.id_data.animation_data).curve_collection.find(owner.path_from_id(name))
    curve.keyframe_points[0].interpolation = "BEZIER" if timing == "eased" else "LINEAR"
    if timing == "modifier":  # as Animate Path makes it
        curve.keyframe_points.clear()
        curve.modifiers.new("GENERATOR").coefficients = -pace, pace
    return follower


def slides(rig, laps=3, first=1, belt=0.0):
    """In cm, how far each ball moves while it bears, or each ankle while the foot lies flat, whichever is more."""
    frames = first + np.arange(laps * LAP + 1)
    points = heads(rig, frames, ["Toe.L", "Toe.R", "Foot.L", "Foot.R"]) - np.outer(frames * belt / 30, gait.Y)[:, None]
    starts = np.arange(2 * laps - 1) * LAP // 2
    parts = (4, 21, 0), (4, 13, 2)
    return np.array(
        [max(wander(points[at + a : at + b, k + step % 2]) for a, b, k in parts) for step, at in enumerate(starts)]
    )


def with_root(walk):
    return {"Root": scenes.Bone(None, np.zeros(3), 0.3 * gait.Y, options={"use_deform": False})} | {
        name: replace(bone, parent=bone.parent or "Root") for name, bone in scenes.bones_of(walk).items()
    }


def ik_rig(walk, has_empties=False):
    """Its legs reach for two control bones under the root, or for two empties under the armature."""
    bones = with_root(walk)
    for side in gait.SIDES:
        foot = bones[f"Foot.{side}"]
        bones[f"Target.{side}"] = replace(foot, parent="Root", options={"use_deform": False})
    rig = scenes.build(bones)
    for side in gait.SIDES:
        target, name = rig, f"Target.{side}"
        if has_empties:
            target, moves = bpy.data.objects.new(name, None), scenes.move_of(bones[name])
            bpy.context.scene.collection.objects.link(target)
            matrices = moves @ np.array(rig.data.bones[name].matrix_local)
            target.parent, target.rotation_mode, name = rig, "QUATERNION", ""
            scenes.key(target, "location", matrices[:, :3, 3])
            scenes.key(
                target, "rotation_quaternion", quaternion.continuous(quaternion.from_matrix(matrices[:, :3, :3]))
            )
        chain, turn = (
            rig.pose.bones[f"{a}.{side}"].constraints.new(b) for a, b in (("Shin", "IK"), ("Foot", "COPY_ROTATION"))
        )
        chain.target, chain.subtarget, chain.chain_count, chain.use_stretch = target, name, 2, False
        turn.target, turn.subtarget = target, name
    return rig


def shelved(rig, name):
    """Names the active action, and leaves the rig without one."""
    track = actions.active_track(rig)
    track.action.name, track.action.use_fake_user, rig.animation_data.action = name, True, None
    return track


def added(rig, make, walk, name):
    """Another action for the rig, from a twin that `make` builds."""
    twin = make(walk)
    track = shelved(twin, name)
    bpy.data.objects.remove(twin)
    bpy.context.view_layer.objects.active = rig
    return track


def strip(rig, track, start, repeat=1, nla_track=None, **options):
    made = (nla_track or rig.animation_data.nla_tracks.new()).strips.new(track.action.name, start, track.action)
    actions.set_track(made, track)
    made.name, made.repeat, made.extrapolation = track.action.name, repeat, "HOLD_FORWARD"
    for name, value in options.items():
        setattr(made, name, value)
    return made


def lap_from(share, rate=30):
    """One lap that starts this share of a stride later, at the origin. A lower rate makes it quicker in the scene."""
    walk, count = gait.walk(rate, 2 * gait.CYCLE_S), round(rate * gait.CYCLE_S)
    rows = slice(first := round(share * count), first + count + 1)
    return replace(walk, root=walk.root[rows] - walk.root[first] * gait.Y, turns=walk.turns[rows])


def curved(walk, degrees):
    """The walk along an arc that turns by this much."""
    angles = np.radians(degrees) * np.linspace(0, 1, len(walk.root))
    turns, ahead = gait.about(gait.Z, angles), np.outer(walk.root[:, 1], gait.Y)
    steps = quaternion.rotate(gait.about(gait.Z, (angles[1:] + angles[:-1]) / 2), np.diff(ahead, axis=0))
    root = np.cumsum(np.pad(steps, ((1, 0), (0, 0))), axis=0) + quaternion.rotate(turns, walk.root - ahead)
    hips = quaternion.multiply(turns, walk.turns[:, 0])
    return replace(walk, root=root, turns=np.concatenate([hips[:, None], walk.turns[:, 1:]], axis=1))
