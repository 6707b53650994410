"""Where heel, ball and toe lie on a foot: from the skin, or else from how the foot stands."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..body.model import Leg
from ..math import quaternion
from ..math.arrays import UP, Floats, Ints, Mask, dot, flat, length, median, percentile, unit
from ..motion.motion import Motion
from ..motion.rest_pose import RestPose, SkinPoints
from .pivot import find_pivot
from .tolerances import HIP_CM

THICKNESS_CM = 2.5  # flesh and shoe below the ball's joint; the foot rolls on their underside

STANDING_CLIMB_CM_S = 12.0  # the ankle of a flat foot rises or falls more slowly
STANDING_TURN_DEG_S = 60.0  # and the foot turns more slowly
HEEL_DOWN_PERCENTILE = 60  # of standing samples by ankle height; the higher ones have the heel raised
LEAST_STANDING_S = 0.5  # a clip with less says too little against a rest pose that stands

HEEL_BEHIND_SHARE = 0.3  # of the distance from ankle to ball, as in an adult's foot
BALL_AHEAD_CM = (4.0, 45.0)  # a foot bone's tip outside this is an importer's guess
BALL_BELOW_CM = (-3.0, 25.0)
GUESSED_BALL_CM = (13.0, 5.0)  # ahead of and below an adult's ankle
TOE_AHEAD_CM = (2.0, 20.0)  # a toe bone's tip outside this is a guess too
GUESSED_TOE_CM = 5.0
KNEE_BEND_CM = 1.0  # a knee that is never this far off the leg's line shows no direction

UNDERSIDE_CM = 4.0  # skin this near the lowest of the foot is its sole, toe spring included
TIP_CM = 12.0  # skin this near it belongs to the foot, though it is weighted to the shin
PARTS_SHARES = (0.35, 0.85)  # of the sole's length: where the heel ends and the toe begins
BALL_SHARE = 0.7  # of the sole's length


@dataclass(frozen=True, eq=False)
class Shape:
    """A sole's heel, ball and toe tip, which are level with each other when the foot is flat."""

    bones: tuple[int, int, int]
    local: Floats  # (3, 3) in those bones' frames
    toe_is_known: bool = False  # False where the toe tip is only a guess
    skin: list[Ints] | None = None  # the points of heel, ball and toe
    rest_bottom: float = 0.0  # the height of the lowest of them in the rest pose

    @property
    def is_point(self) -> bool:
        """Whether the foot is a paw, hoof or claw, of which the skeleton shows one point."""
        return self.skin is None and len(set(self.bones)) == 1 and not np.ptp(self.local, axis=0).any()

    def placed(self, motion: Motion) -> Floats:
        """Returns the (N, 3, 3) world positions of heel, ball and toe tip."""
        return np.stack([motion.place(bone, local) for bone, local in zip(self.bones, self.local, strict=True)], axis=1)


def find_shape(
    motion: Motion,
    leg: Leg,
    is_low: Mask,
    spin: Floats,
    rest_pose: RestPose | None,
    skin_points: SkinPoints | None,
    is_level: bool,
) -> Shape:
    """Returns the shape of one sole. Unless `is_level`, the clip cannot show how a flat foot stands."""
    standing, seconds = _standing_samples(motion, leg, is_low, spin)
    shape = _of_skeleton(
        motion, leg, standing, rest_pose, is_shown=is_level and not skin_points and seconds >= LEAST_STANDING_S
    )
    if skin_points and not rest_pose:
        rest_pose, skin_points = skin_points.restated(int(np.flatnonzero(standing)[standing.sum() // 2]))
    if rest_pose and skin_points:
        shape = _from_skin(shape, leg, rest_pose, skin_points)
    if shape.skin is None and not motion.body.is_humanoid:
        bone, point = find_pivot(motion, leg)
        return Shape((bone,) * 3, np.tile(point, (3, 1)))
    return shape


def _of_skeleton(motion: Motion, leg: Leg, standing: Mask, rest_pose: RestPose | None, is_shown: bool) -> Shape:
    if not leg.has_ankle:
        return Shape((leg.foot,) * 3, np.tile(motion.tips[leg.foot], (3, 1)))
    if rest_pose and not is_shown:
        return _from_bones(rest_pose.pose, motion, leg, np.ones(1, bool))
    return _from_bones(motion, motion, leg, standing)


def _from_skin(shape: Shape, leg: Leg, rest_pose: RestPose, skin_points: SkinPoints) -> Shape:
    """Returns the shape fitted to the underside of the foot's skin, or the given one if the foot has no skin."""
    pose, tree = rest_pose.pose, rest_pose.pose.body.tree
    in_leg, in_foot = (tree.below(top)[skin_points.owners] for top in (leg.limb.root, leg.foot))
    if not in_leg.any():
        return shape
    bottom, guessed = skin_points.rest[in_leg, 2].min(), shape.placed(pose)[0]
    if bottom > guessed[1, 2] + TIP_CM:
        return shape
    own = np.flatnonzero(in_foot | (in_leg & (skin_points.rest[:, 2] < bottom + TIP_CM) & ~in_foot.any()))
    # One part of the sole may hang lower, as a heel does; the other must count too.
    lows = own[skin_points.rest[own, 2] < max(bottom, min(guessed[1, 2], rest_pose.origin)) + UNDERSIDE_CM]
    lows = lows if len(lows) else own
    ahead, middle = unit(flat(guessed[1] - guessed[0])), skin_points.rest[lows].mean(axis=0)
    if not leg.has_ankle:  # no bone lies along the sole, so it runs where its skin is longest, away from the leg
        ahead = np.linalg.svd(flat(skin_points.rest[lows] - middle), full_matrices=False)[2][0]
        ahead *= np.copysign(1, ahead @ (middle - pose.positions[0, leg.foot]))
    along = (skin_points.rest - middle) @ ahead
    back, reach = along[lows].min(), np.ptp(along[lows])
    parts = np.digitize(along[own], back + reach * np.array(PARTS_SHARES))
    points = flat(middle) + np.outer(back + reach * np.array([0, BALL_SHARE, 1]), ahead)
    points[:, 2] = np.median(skin_points.rest[lows, 2]) + THICKNESS_CM
    local = quaternion.unrotate(pose.rotations[0, shape.bones], points - pose.positions[0, shape.bones])
    # A low-poly sole has no vertex at its ball; it runs straight from heel to toe.
    low_parts = parts[np.searchsorted(own, lows)]
    groups = [own[(parts == part) & (part in low_parts)] for part in range(3)]
    return Shape(shape.bones, local, True, groups, float(bottom))


def _standing_samples(motion: Motion, leg: Leg, is_low: Mask, spin: Floats) -> tuple[Mask, float]:
    """Returns where the foot most likely stands flat, sliding or not, and for how many seconds it surely does."""
    ankle = motion.positions[:, leg.foot, 2]
    standing, conditions = (
        np.ones(len(motion), bool),
        (
            motion.positions[:, leg.hip, 2] - ankle > HIP_CM,
            is_low,
            np.abs(motion.velocity(ankle)) < STANDING_CLIMB_CM_S,
            np.degrees(length(spin)) < STANDING_TURN_DEG_S,
        ),
    )
    for condition in conditions:
        if (standing & condition).any():
            standing &= condition
    raised = ankle if leg.toe is None else ankle - motion.positions[:, leg.toe, 2]
    seconds = np.all(conditions, axis=0).sum() / motion.rate
    return standing & (raised <= percentile(raised[standing], HEEL_DOWN_PERCENTILE)), float(seconds)


def _usual_in(motion: Motion, bone: int, standing: Mask, vectors: Floats) -> Floats:
    """Returns the median of the world vectors in the bone's frame, over the samples in which the foot stands."""
    seen = quaternion.unrotate(motion.rotations[:, bone], vectors)
    return median(seen[standing])


def _from_bones(poses: Motion, motion: Motion, leg: Leg, standing: Mask) -> Shape:
    """Returns a shape inferred from the joints in the `standing` samples of `poses`, the motion or its rest pose."""
    up = unit(_usual_in(poses, leg.foot, standing, UP))
    if leg.toe is not None:
        ball = _usual_in(poses, leg.foot, standing, poses.positions[:, leg.toe] - poses.positions[:, leg.foot])
    else:
        ball, knee = motion.tips[leg.foot], _knee_direction(motion, leg, up)
        ahead = ball - (ball @ up) * up
        is_credible = BALL_AHEAD_CM[0] < length(ahead) < BALL_AHEAD_CM[1] and ahead @ knee >= 0
        if not (is_credible and BALL_BELOW_CM[0] < -(ball @ up) < BALL_BELOW_CM[1]):
            ball = GUESSED_BALL_CM[0] * knee - GUESSED_BALL_CM[1] * up
    under_ankle = (ball @ up) * up
    heel, ahead = under_ankle - HEEL_BEHIND_SHARE * (ball - under_ankle), unit(ball - under_ankle)
    if leg.toe is None:
        return Shape((leg.foot,) * 3, np.array([heel, ball, ball + GUESSED_TOE_CM * ahead]))

    onward, last = (
        unit(flat(quaternion.rotate(poses.rotations[:, leg.foot], ahead))),
        poses.body.tree.main_chain(leg.toe)[-1],
    )
    tip = poses.place(last, poses.tips[last]) if last == leg.toe else poses.positions[:, last]
    reach = float(np.median(dot(tip - poses.positions[:, leg.toe], onward)[standing]))
    is_known = TOE_AHEAD_CM[0] < reach < TOE_AHEAD_CM[1]
    toe = _usual_in(poses, leg.toe, standing, onward) * (reach if is_known else GUESSED_TOE_CM)
    return Shape((leg.foot, leg.toe, leg.toe), np.array([heel, np.zeros(3), toe]), is_known)


def _knee_direction(motion: Motion, leg: Leg, up: Floats) -> Floats:
    """Returns where the knee points, in the foot's frame and along the ground; zero if it never bends."""
    hip, knee, ankle = (motion.positions[:, b] for b in (leg.limb.root, leg.limb.chain[leg.limb.middle], leg.foot))
    line = unit(ankle - hip)
    bend = knee - hip - dot(knee - hip, line)[:, None] * line
    if length(bend).max() < KNEE_BEND_CM:
        return np.zeros(3)
    ahead = quaternion.unrotate(motion.rotations[:, leg.foot], bend).mean(axis=0)
    return unit(ahead - (ahead @ up) * up)
