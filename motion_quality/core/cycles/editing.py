"""What Make Loop and Root Motion both do to a clip."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..data.clip import Clip
from ..math import kinematics, periodic, quaternion
from ..math.arrays import UP, Floats, Mask, length
from ..math.rigid import Poses
from ..motion.cycle import Cycle
from ..posing import planting, supports
from ..posing.pose import LEVER_CM, Pose
from ..subject import Subject

STILL_CM = 0.01  # a bone that moves less in the whole take is not animated
SETTLING_S = 1.5  # of laps before and after the one that is planted; the solver's ends reach no further


def moving_bones(subject: Subject) -> Mask:
    """(B,) the bones that go with the body. A root that lies still on the floor does not."""
    motion = subject.motion
    turns = quaternion.angle_between(motion.rotations, motion.rotations[:1]).max(axis=0)
    is_moving = np.maximum(length(np.ptp(motion.positions, axis=0)), turns * LEVER_CM) > STILL_CM
    is_moving[list(subject.body.tree.members)] = True
    return is_moving


def turned(subject: Subject, poses: Poses, angles: Floats, pivots: Floats) -> Poses:
    """Turns the whole rig about the up axis through (N, 3) pivots, but for a root that lies still."""
    is_turned = moving_bones(subject)
    is_turned |= ~np.isin(np.arange(len(is_turned)), above_body(subject))
    turns, pivots = quaternion.from_rotation_vector(np.outer(angles, UP))[:, None], pivots[:, None]
    positions, rotations = poses[0].copy(), poses[1].copy()
    positions[:, is_turned] = pivots + quaternion.rotate(turns, positions[:, is_turned] - pivots)
    rotations[:, is_turned] = quaternion.multiply(turns, rotations[:, is_turned])
    return positions, rotations


def above_body(subject: Subject) -> list[int]:
    """Returns the bones that the body hangs from, and that are no part of it."""
    members = subject.body.tree.members
    return [bone for bone in kinematics.lineage(subject.clip.skeleton.parents, members[0]) if bone not in members]


def with_poses(subject: Subject, positions: Floats, rotations: Floats, frames: Floats | None = None) -> Subject:
    """The same body in other poses, given in the terms of `Motion`, and away from any ground mesh."""
    clip, (places, turns) = subject.clip, subject.motion.to_clip_space(positions, rotations)
    scenery = clip.scenery and replace(clip.scenery, surfaces=(), props=(), is_ground_chosen=False, is_carried=False)
    clip = replace(clip, positions=places, rotations=turns, scenery=scenery)
    if frames is not None:
        clip = replace(clip, frames=frames, marks=(), faults=(), strips=(), lead_s=0.0)
    return subject.edited(clip)


def planted(subject: Subject, cycle: Cycle | None, least_cm: float, within: Mask | None = None) -> Clip:
    """The clip with each footfall held that slides by more than the least `within` these samples. A cycle stays one."""
    if not subject.body.legs:
        return subject.clip
    count = len(subject.motion)
    longer, offset = subject.unrolled(cycle, SETTLING_S) if cycle else (subject, 0)
    solved = Pose(longer, slice(0, len(longer.motion)))
    feet = supports.feet(longer)
    counted = 1 if within is None else within[1:, None]
    errors = [planting.slides(foot, planting.loaded_slip(foot) * counted, least_cm) for foot in feet]
    if not any(each.any() for each in errors):
        return subject.clip
    planting.plant(solved, feet, errors)
    changes, pose = solved.changes(1), Pose(subject, slice(0, count))
    if cycle:
        lap = slice(offset, offset + cycle.period + 1)
        changes = {bone: periodic.closed(each[lap], np.zeros(6))[:count] for bone, each in changes.items()}
    pose.apply(changes)
    return pose.as_clip()


def meters(subject: Subject, cm: float) -> float:
    return cm * subject.body.unit / subject.body.scale
