"""Levels feet that a tracker tilts throughout a take, as a depth camera does that stands its performer on tiptoe."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..anatomy import humanoid
from ..contact.sole_shape import HEEL_BEHIND_SHARE, Shape
from ..contact.soles import BALL, HEEL, Sole
from ..math import quaternion, spans
from ..math.arrays import UP, Floats, cross, dot, length, unit
from ..motion.motion import Motion
from ..subject import Subject
from . import limb_ik
from .pose import Pose
from .targets import Point, Shift

FLAT_RAD = math.radians(30)  # from the ball up to the ankle of a flat foot, where no rest pose shows it
LOWEST_RAD = (math.radians(15), math.radians(25))  # the same at least, for the lowest rest pose and for any higher
UNEVEN_RAD = math.radians(4)  # how well a take shows the slope of a flat foot
WIDTH_CM = 15.0  # a foot's sideways tilt counts as a gap this far out, which weighs it as much as its pitch
TILT_RAD = math.radians(15)  # skeletons and shoes differ by less
FLATTEST_PERCENTILE = 15  # of the time for which a foot bears weight: even a dancer's heel is down for this long
STANDING_S = 0.5  # a runner or a hopping dancer stays on the ball, and leaves it sooner


def lower(pose: Pose, allowed: Floats) -> float:
    """Turns the feet of a take that stands on tiptoe throughout, by the (N,) share allowed. Returns the degrees."""
    subject, person = pose.subject, pose.subject.cached(humanoid.find)
    if not person or not subject.clip.skeleton.shows_twist or subject.terrain.is_shaped:
        return 0.0
    motion, tilts = subject.motion, []
    for sole, is_bearing in zip(subject.soles, subject.feet_bearing.T, strict=True):
        stands = spans.to_mask(spans.long_runs(is_bearing, motion.samples(STANDING_S)), len(motion))
        if not sole.leg.has_ankle or not stands.any() or sole.leg.foot in subject.clip.skeleton.unturnable:
            return 0.0
        tilts.append(float(np.percentile(_slopes(sole, motion)[stands], FLATTEST_PERCENTILE)) - _flat(subject, sole))
    if min(tilts) < TILT_RAD:  # one heel may stay up on purpose
        return 0.0
    for sole, tilt, is_bearing in zip(subject.soles, tilts, subject.feet_bearing.T, strict=True):
        foot, across = sole.leg.foot, cross(_line(sole, motion), UP)[is_bearing]
        axis = unit(quaternion.unrotate(motion.rotations[is_bearing, foot], across).mean(axis=0))
        position, rotation = pose.local(foot)
        turn = quaternion.from_rotation_vector(np.outer(tilt * allowed, axis))
        pose.set_local(foot, position, quaternion.multiply(rotation, turn))
        pose.exact.update(limb_ik.exact_bones(subject, sole.leg.limb))
    return math.degrees(max(tilts))


def matched(subject: Subject) -> list[Shape]:
    """Returns the shapes of the soles, with both heels about equally far under their ankles.

    A bare skeleton's soles are fitted to how its feet stand, so one that a take tilts gets its heel in the wrong place.
    """
    motion, soles, shapes = subject.motion, subject.soles, [sole.shape for sole in subject.soles]
    is_bare = all(sole.leg.has_ankle and not sole.is_skinned for sole in soles)
    if not is_bare or not subject.cached(humanoid.find):
        return shapes
    balls = np.array([_ball(sole, motion) for sole in soles])
    seen = quaternion.unrotate(motion.rotations[:, [sole.leg.foot for sole in soles]], UP)
    weights = subject.feet_bearing + 1 / len(motion)  # a foot whose heel is misplaced may never seem to bear
    ups, ahead = (seen * weights[..., None]).sum(axis=0), unit(balls)
    above = unit(ups - dot(ups, ahead)[:, None] * ahead)
    lines = unit(balls - [shape.local[HEEL] for shape in shapes])
    slopes = np.copysign(np.arccos(np.minimum(dot(lines, ahead), 1)), dot(lines, above))  # from the ball to the ankle
    plausible = np.maximum(slopes, np.clip([_flat(subject, sole) for sole in soles], *LOWEST_RAD))
    shared = np.average(plausible, weights=weights.sum(axis=0))
    for at, slope in enumerate(np.clip(plausible, shared - UNEVEN_RAD, shared + UNEVEN_RAD)):
        if abs(slope - slopes[at]) > UNEVEN_RAD:
            under = (math.sin(slope) * ahead[at] - math.cos(slope) * above[at]) * math.sin(slope) * length(balls[at])
            heel = under - HEEL_BEHIND_SHARE * (balls[at] - under)
            shapes[at] = replace(shapes[at], local=np.array([heel, *shapes[at].local[1:]]))
    return shapes


def upright(pose: Pose, sole: Sole, weights: Floats) -> list[Shift]:
    """Returns what takes a skinned foot off its edge, by the (n,) weights. A tracker tilts it with the shin."""
    rest, foot = pose.subject.rest_pose, sole.leg.foot
    if not rest or not sole.is_skinned or pose.subject.terrain.is_shaped:
        return []
    local = quaternion.unrotate(rest.pose.rotations[0, foot], unit(cross(_line(sole, rest.pose)[0], UP)))
    ankle, rotations = pose.world(foot)
    across, axes = WIDTH_CM * quaternion.rotate(rotations, local), np.tile(UP, (len(pose), 1))
    return [Shift(Point(foot, ankle + across), axes, -across[:, 2], weights, against=Point(foot, ankle))]


def _ball(sole: Sole, motion: Motion) -> Floats:
    """Returns the (3,) ball in the foot's frame."""
    first = motion.part(slice(0, 1))
    foot = sole.leg.foot
    return quaternion.unrotate(first.rotations[0, foot], sole.shape.placed(first)[0, BALL] - first.positions[0, foot])


def _flat(subject: Subject, sole: Sole) -> float:
    person = subject.cached(humanoid.find)
    return float(_slopes(sole, person.rest)[0]) if person and person.rest else FLAT_RAD


def _line(sole: Sole, poses: Motion) -> Floats:
    """Returns the (N, 3) direction from the ankle to the ball."""
    return unit(sole.shape.placed(poses)[:, BALL] - poses.positions[:, sole.leg.foot])


def _slopes(sole: Sole, poses: Motion) -> Floats:
    return -np.arcsin(_line(sole, poses)[:, 2])
