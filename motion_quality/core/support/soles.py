"""The sole of each foot. Skeletons have no heel, so it is placed from how the foot stands."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..body.model import Leg
from ..maths import quaternion, signals
from ..maths.arrays import TINY, UP, Floats, Mask, dot, flat, length, unit
from ..motion import Motion

HEEL, BALL, TOE = range(3)

STANDING_BAND_CM = 4.0  # a foot this near the lowest foot may be standing
STANDING_HIP_CM = 35.0  # with its hip lower than this above it, the body sits or lies
STANDING_CLIMB_CM_S = 12.0  # the ankle of a flat foot rises or falls more slowly
STANDING_TURN_DEG_S = 60.0  # and the foot turns more slowly
HEEL_DOWN_PERCENTILE = 60  # of standing samples by ankle height; the higher ones have the heel raised

HEEL_BEHIND_SHARE = 0.3  # of the distance from ankle to ball, as in an adult's foot
BALL_AHEAD_CM = (4.0, 45.0)  # a foot bone's tip outside this is an importer's guess
BALL_BELOW_CM = (-3.0, 25.0)
GUESSED_BALL_CM = (13.0, 5.0)  # ahead of and below an adult's ankle
TOE_AHEAD_CM = (2.0, 20.0)  # a toe bone's tip outside this is a guess too
GUESSED_TOE_CM = 5.0
KNEE_BEND_CM = 1.0  # a knee that is never this far off the leg's line shows no direction

HALF_WIDTH_CM = 2.5  # a foot pivots about any point of its width
THICKNESS_CM = 2.5  # flesh and shoe below the ball's joint; the foot rolls on their underside
TOUCH_BAND_CM = 2.0  # the part of a tilted sole this near its lowest point may be what touches
DESCENT_ROUNDS = 4  # of coordinate descent; the axes are nearly orthogonal, so few suffice


@dataclass(frozen=True, eq=False)
class Sole:
    leg: Leg
    points: Floats  # (N, 3, 3) heel, ball and toe tip, smoothed; level with each other when the foot is flat
    velocities: Floats  # (N, 3, 3) of those points
    spin: Floats  # (N, 3) the foot's angular velocity in rad/s
    toe_is_known: bool  # False where the toe tip is only a guess

    @property
    def heights(self) -> Floats:
        """(N, 3) A guessed toe may bend where the skeleton cannot, so it is never below the ball."""
        heights = self.points[..., 2].copy()
        if not self.toe_is_known:
            heights[:, TOE] = np.maximum(heights[:, TOE], heights[:, BALL])
        return heights

    @property
    def height(self) -> Floats:
        return self.heights.min(axis=1)

    @property
    def climb(self) -> Floats:
        """(N,) the vertical speed that all of the sole shares; zero while it rocks or rolls."""
        speeds = self.velocities[..., 2]
        return np.maximum(speeds.min(axis=1), 0) + np.minimum(speeds.max(axis=1), 0)

    def slip(self, ground_velocity: Floats) -> Floats:
        """(N, 3) velocity over the ground of the slowest touching point: zero for a roll or a pivot."""
        heights, velocities = self.heights, self.velocities - ground_velocity
        ceiling = heights.min(axis=1) + TOUCH_BAND_CM
        along = unit(self.points[:, BALL] - self.points[:, HEEL])
        sideways = np.cross(self.spin, unit(np.cross(along, UP))) * HALF_WIDTH_CM
        below = np.cross(self.spin, -UP) * THICKNESS_CM
        options = []
        for back, front in ((HEEL, BALL), (BALL, TOE)):
            rise = heights[:, front] - heights[:, back]
            crossing = np.clip((ceiling - heights[:, back]) / np.where(np.abs(rise) < TINY, TINY, rise), 0, 1)
            touching = np.where(rise > -TINY, 0, crossing), np.where(rise > -TINY, crossing, 1)
            axes = [(velocities[:, front] - velocities[:, back], *touching), (sideways, -1, 1), (below, 0, 1)]
            slowest = _least_in_box(flat(velocities[:, back]), [(flat(a), low, high) for a, low, high in axes])
            is_down = np.minimum(heights[:, back], heights[:, front]) <= ceiling
            options.append((slowest, np.where(is_down, length(slowest), np.inf)))
        return np.where((options[0][1] <= options[1][1])[:, None], options[0][0], options[1][0])


def _least_in_box(start: Floats, axes: list[tuple[Floats, Any, Any]]) -> Floats:
    """The shortest of start + sum(amount * axis), with each (axis, low, high) bounding its amount."""
    amounts = [np.zeros(len(start)) for _ in axes]
    result = start
    for _ in range(DESCENT_ROUNDS):
        for at, (axis, low, high) in enumerate(axes):
            rest = result - amounts[at][:, None] * axis
            amounts[at] = np.clip(-dot(rest, axis) / np.maximum(dot(axis, axis), TINY), low, high)
            result = rest + amounts[at][:, None] * axis
    return result


def find_soles(motion: Motion) -> list[Sole]:
    legs = motion.body.legs
    ends = [_lowest_joint(motion, leg) for leg in legs]
    lowest = np.min(ends, axis=0) if ends else np.zeros(0)
    return [_sole(motion, leg, end < lowest + STANDING_BAND_CM) for leg, end in zip(legs, ends, strict=True)]


def _lowest_joint(motion: Motion, leg: Leg) -> Floats:
    if not leg.has_ankle:
        return motion.place(leg.foot, motion.tips[leg.foot])[:, 2]
    return motion.positions[:, [leg.foot, leg.foot if leg.toe is None else leg.toe], 2].min(axis=1)


def _sole(motion: Motion, leg: Leg, is_low: Mask) -> Sole:
    rotations = motion.rotations[:, leg.foot]
    turned = np.cumsum(quaternion.rotate(rotations[:-1], quaternion.steps(rotations)), axis=0)
    spin = motion.velocity(np.concatenate([np.zeros((1, 3)), turned]))
    if leg.has_ankle:
        standing = _standing_samples(motion, leg, is_low, spin)
        heel, ball = _heel_and_ball(motion, leg, standing)
        toe, toe_is_known = _toe_tip(motion, leg, standing, unit(flat(ball - heel)), ball)
    else:
        heel = ball = toe = motion.place(leg.foot, motion.tips[leg.foot])
        toe_is_known = False
    points = motion.smooth(np.stack([heel, ball, toe], axis=1))
    return Sole(leg, points, signals.derivative(points, motion.rate), spin, toe_is_known)


def _standing_samples(motion: Motion, leg: Leg, is_low: Mask, spin: Floats) -> Mask:
    """Where the foot most likely stands flat. Its speed over the ground is no evidence: it may be sliding."""
    ankle = motion.positions[:, leg.foot, 2]
    standing = np.ones(len(motion), bool)
    for condition in (
        motion.positions[:, leg.limb.root, 2] - ankle > STANDING_HIP_CM,
        is_low,
        np.abs(motion.velocity(ankle)) < STANDING_CLIMB_CM_S,
        np.degrees(length(spin)) < STANDING_TURN_DEG_S,
    ):
        if (standing & condition).any():
            standing &= condition
    raised = ankle if leg.toe is None else ankle - motion.positions[:, leg.toe, 2]
    return standing & (raised <= np.percentile(raised[standing], HEEL_DOWN_PERCENTILE))


def _usual_in(motion: Motion, bone: int, standing: Mask, vectors: Floats) -> Floats:
    """World vectors as the bone usually sees them while the foot stands."""
    seen = quaternion.unrotate(motion.rotations[:, bone], vectors)
    return np.median(seen[standing], axis=0)


def _heel_and_ball(motion: Motion, leg: Leg, standing: Mask) -> tuple[Floats, Floats]:
    ankle = motion.positions[:, leg.foot]
    up = unit(_usual_in(motion, leg.foot, standing, UP))
    if leg.toe is not None:
        ball = _usual_in(motion, leg.foot, standing, motion.positions[:, leg.toe] - ankle)
    else:
        ball, knee = motion.tips[leg.foot], _knee_direction(motion, leg, up)
        ahead = ball - (ball @ up) * up
        is_credible = BALL_AHEAD_CM[0] < length(ahead) < BALL_AHEAD_CM[1] and ahead @ knee >= 0
        if not (is_credible and BALL_BELOW_CM[0] < -(ball @ up) < BALL_BELOW_CM[1]):
            ball = GUESSED_BALL_CM[0] * knee - GUESSED_BALL_CM[1] * up
    under_ankle = (ball @ up) * up
    heel = motion.place(leg.foot, under_ankle - HEEL_BEHIND_SHARE * (ball - under_ankle))
    return heel, motion.place(leg.foot, ball) if leg.toe is None else motion.positions[:, leg.toe]


def _knee_direction(motion: Motion, leg: Leg, up: Floats) -> Floats:
    """Where the knee points, in the foot's frame and along the ground; zero if it never bends."""
    hip, knee, ankle = (motion.positions[:, b] for b in (leg.limb.root, leg.limb.chain[leg.limb.middle], leg.foot))
    line = unit(ankle - hip)
    bend = knee - hip - dot(knee - hip, line)[:, None] * line
    if length(bend).max() < KNEE_BEND_CM:
        return np.zeros(3)
    ahead = quaternion.unrotate(motion.rotations[:, leg.foot], bend).mean(axis=0)
    return unit(ahead - (ahead @ up) * up)


def _toe_tip(motion: Motion, leg: Leg, standing: Mask, ahead: Floats, ball: Floats) -> tuple[Floats, bool]:
    if leg.toe is None:
        return ball + quaternion.rotate(
            motion.rotations[:, leg.foot], _usual_in(motion, leg.foot, standing, ahead) * GUESSED_TOE_CM
        ), False
    last = motion.body.tree.main_chain(leg.toe)[-1]
    tip = motion.place(last, motion.tips[last]) if last == leg.toe else motion.positions[:, last]
    reach = float(np.median(dot(tip - ball, ahead)[standing]))
    is_known = TOE_AHEAD_CM[0] < reach < TOE_AHEAD_CM[1]
    local = _usual_in(motion, leg.toe, standing, ahead) * (reach if is_known else GUESSED_TOE_CM)
    return motion.place(leg.toe, local), is_known
