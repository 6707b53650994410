"""Where a lap of a gait takes the body, against the way that the character faces."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..math import quaternion
from ..math.arrays import UP, Floats, flat, length
from ..motion.rest_pose import posed_at_rest
from ..subject import Subject
from . import facing, gait, seam

SLIGHT_DEG = 20.0  # a loop that goes or turns further aside is a diagonal, a strafe or an arc
IN_PLACE_DOUBT_DEG = 4.0  # the feet of sound loops in place imply a direction that is up to 2 degrees off
LOOP_CM = 6.0  # a clip whose ends are further apart is no loop


@dataclass(frozen=True, eq=False)
class Course:
    """Angles are radians to the left."""

    ahead: Floats  # (3,) where it should go: the character's forward, or for a strafe a quarter turn from that
    off: float  # from there to where it starts out
    turn: float  # in a lap
    body_off: float  # from the character's forward to where its pelvis faces, without that turn
    distance: float  # cm in a lap; zero in place


def find(subject: Subject) -> Course | None:
    """Returns None for a clip that is no loop of a gait, or that goes aside on purpose. Use it through `cached`."""
    motion, tree, clip = subject.motion, subject.body.tree, subject.clip
    is_loop = subject.cycle or clip.looping or subject.settings.loop
    if not is_loop or clip.lap or (forward := facing.forward(subject)) is None:
        return None
    if not (steps := subject.cached(gait.find)) or (lap := subject.cached(seam.find)).gaps.max() > LOOP_CM:
        return None
    if subject.is_off_the_floor or subject.ground.has_steps:
        return None
    rest, hips = posed_at_rest(clip, motion), tree.members[0]
    # An engine takes the travel in the root's own frame, so a root that is turned only places the character.
    roots = list(tree.carriers[:1])
    placed = float(yaw(motion.rotations[0, roots], rest.rotations[0, roots]).sum())
    forward, turn = quaternion.rotate(about_up(placed), forward), float(yaw(lap.turn, quaternion.IDENTITY))
    travel = flat(quaternion.rotate(lap.turn, motion.positions[0, hips]) + lap.shift - motion.positions[0, hips])
    shares = np.arange(len(motion)) / steps.period
    pelvis = yaw(motion.rotations[:, hips], rest.rotations[0, hips]) - placed - turn * shares
    body_off = float(np.angle(np.exp(1j * pelvis[: steps.period]).sum()))
    if length(travel) > 2 * gait.LEAST_SWING_CM:
        angle, distance = _angle(forward, travel) - turn / 2, float(length(travel))
    elif subject.ground.velocity.any():
        angle, distance, turn = _angle(forward, -subject.ground.velocity), 0.0, 0.0
    else:
        return None
    meant = round(angle / (math.pi / 2)) * math.pi / 2
    if math.degrees(abs(angle - meant)) > SLIGHT_DEG:
        if not distance or math.degrees(abs(math.remainder(angle - body_off, math.tau))) > SLIGHT_DEG / 2:
            return None
        meant = 0.0  # it walks straight ahead, but the whole clip is turned
    ahead, off = quaternion.rotate(about_up(meant), forward), angle - meant
    if not distance and min(abs(off), abs(_angle(ahead, steps.heading))) < math.radians(IN_PLACE_DOUBT_DEG):
        off = 0.0
    return Course(ahead, off, turn, body_off, distance) if math.degrees(abs(turn)) < SLIGHT_DEG else None


def about_up(angles: Floats | float) -> Floats:
    return quaternion.from_rotation_vector(np.multiply.outer(angles, UP))


def yaw(rotations: Floats, start: Floats) -> Floats:
    """Returns the radians by which the rotations are turned about the up axis from another."""
    return quaternion.twist(quaternion.multiply(rotations, quaternion.inverse(start)), UP)


def _angle(start: Floats, end: Floats) -> float:
    return math.atan2(np.cross(start, end)[2], flat(start) @ end)
