"""Knees and elbows: how far each bends about its hinge, and how far off it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..body.limbs import Limb
from ..math import quaternion
from ..math.arrays import Floats, dot, length, unit
from ..motion.motion import Motion
from ..subject import Subject
from . import humanoid
from .humanoid import FORWARD, LEFT, Humanoid

BENT_SINE = math.sin(math.radians(15))  # a straighter joint does not show its hinge
WELL_BENT_SINE = math.sin(math.radians(30))  # nor does a knee, whose own bow may be half of this
KNEE_COSINE = math.cos(math.radians(40))  # a knee's hinge lies this near to where the rest pose or the foot puts it
ELBOW_COSINE = -0.5  # an elbow whose hinge is further than this from the rest pose's bends backwards
BACKWARDS_COSINE = -0.6  # of joint positions alone; a knee that is less plainly reversed may be turned out or bowed
# Degrees backwards and sideways. Skeletons put a joint a little off its true axis, an elbow more than a knee.
KNEE_DEG, ELBOW_DEG = (10.0, 22.0), (15.0, 32.0)
REFINEMENTS = 3  # each leaves out the poses that lie far off the hinge


@dataclass(frozen=True, eq=False)
class Hinge:
    limb: Limb
    is_knee: bool
    axis: Floats  # (N, 3) in the world, square to the upper segment
    upper: Floats  # (N, 3) that segment's direction
    bend: Floats  # (N,) radians; negative is backwards
    side: Floats  # (N,) radians towards the axis

    @property
    def bone(self) -> int:
        return self.limb.chain[self.limb.middle]

    def lower(self, bend: Floats, side: Floats, rows: slice) -> Floats:
        """The lower segment's direction at these angles."""
        upper, axis = self.upper[rows], self.axis[rows]
        within = np.cos(bend)[:, None] * upper + np.sin(bend)[:, None] * np.cross(axis, upper)
        return np.cos(side)[:, None] * within + np.sin(side)[:, None] * axis


def find(subject: Subject) -> list[Hinge]:
    if not (person := subject.cached(humanoid.find)):
        return []
    limbs = [limb for limb in subject.body.limbs if limb.end < len(limb.chain)]
    return [_hinge(subject, person, limb, at if at < 2 else None) for at, limb in enumerate(limbs)]


def _segments(poses: Motion, limb: Limb) -> tuple[Floats, Floats]:
    """(N, 3) the directions of the upper and the lower segment."""
    root, middle, end = (poses.positions[:, limb.chain[at]] for at in (limb.upper, limb.middle, limb.end))
    return unit(middle - root), unit(end - middle)


def _own_axis(subject: Subject, person: Humanoid, limb: Limb, foot: int | None) -> Floats:
    """(3,) the hinge in the frame of the bone above it: how the joint usually bends, if the rest pose agrees."""
    poses, rest, above = person.poses, person.rest, limb.chain[limb.middle - 1]
    normals = quaternion.unrotate(poses.rotations[:, above], np.cross(*_segments(poses, limb)))
    if rest:
        ahead = person.axis(rest, person.chest if foot is None else subject.body.spine[0], FORWARD)
        along = rest.positions[:, limb.chain[limb.middle if foot is None else limb.end]] - rest.positions[:, limb.root]
        expected = humanoid.seen_from(rest, above, np.cross(along, ahead) if foot is None else np.cross(ahead, along))
    elif foot is None:
        expected = unit(normals.mean(axis=0))
    else:
        shown = humanoid.knee_axes(subject, foot, poses)
        expected = unit(quaternion.unrotate(poses.rotations[:, above], shown).mean(axis=0))
    if foot is not None:
        own = _commonest(normals[(length(normals) > WELL_BENT_SINE) & (unit(normals) @ expected > KNEE_COSINE)])
    elif (own := _commonest(normals[length(normals) > BENT_SINE])) is not None and own @ expected < ELBOW_COSINE:
        own = -own
    return expected if own is None else own


def _hinge(subject: Subject, person: Humanoid, limb: Limb, foot: int | None) -> Hinge:
    """`foot` is the leg's number, or None for an arm."""
    motion = subject.motion
    upper, lower = _segments(motion, limb)
    own = motion.overall(("hinge", limb.root), lambda: _own_axis(subject, person, limb, foot))
    axis = quaternion.rotate(motion.rotations[:, limb.chain[limb.middle - 1]], own)
    if not subject.clip.skeleton.shows_twist:  # the bone may be turned any way about its length
        planes = np.cross(upper, lower)
        if foot is not None:  # a knee bends backwards only where both the toes and the hips say so
            toes = np.cross(humanoid.toes_direction(subject, foot), lower)
            hips = person.axis(motion, subject.body.spine[0], LEFT)
            planes[np.maximum(dot(unit(planes), toes), dot(unit(planes), hips)) < BACKWARDS_COSINE] *= -1
        axis = np.where(length(planes)[:, None] > 1e-3, planes, axis)
    axis = unit(axis - dot(axis, upper)[:, None] * upper)
    bend = np.arctan2(dot(np.cross(axis, upper), lower), dot(upper, lower))
    # Folded all the way, a joint is past half a turn, and not backwards.
    bend = np.where(bend < -math.radians(150), bend + math.tau, bend)
    return Hinge(limb, foot is not None, axis, upper, bend, np.arcsin(np.clip(dot(axis, lower), -1, 1)))


def _commonest(normals: Floats) -> Floats | None:
    """The direction that most of these (N, 3) vectors share, or None if there are none."""
    if not len(normals):
        return None
    directions = unit(normals)
    some = directions[:: len(directions) // 60 + 1]
    axis = some[np.argmax((np.maximum(some @ directions.T, 0) ** 8).sum(axis=1))]
    for _ in range(REFINEMENTS):
        axis = unit((normals * length(normals)[:, None])[directions @ axis > KNEE_COSINE].sum(axis=0))
    return axis
