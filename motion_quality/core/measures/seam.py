"""How the end of a clip meets its start, with the body's travel set aside."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..math import quaternion
from ..math.arrays import UP, Floats, flat, length
from ..subject import Subject

FEWEST_SAMPLES = 6
CLIMB_CM = 12.0  # a body that ends this much higher or lower, feet and all, climbs a stair
FRAME_RATE_HZ = 30.0  # speeds are compared as the way made in one frame at this rate
USUAL_TIMES = 1.5  # the clip's own sharpest change of speed, on that bone or its twin, may be this much at the seam
HELD_SHARE = 0.1  # a step that is less than this share of its neighbors is a doubled frame
LEAST_STEP_CM_S = 15.0  # among slower neighbors, a doubled frame is not seen


@dataclass(frozen=True, eq=False)
class Seam:
    turn: Floats  # (4,) and
    shift: Floats  # (3,) that take the body from the first sample to where the next lap starts
    lag: int  # samples from the last one to the next lap's first: 0 if it repeats that pose, else 1
    gaps: Floats  # (bones,) cm between the two poses, for each of `LocalMotion.bones`
    own_gaps: Floats  # the same for each bone's own channels
    kinks: Floats  # (bones,) cm a frame by which its speed changes more than anywhere else
    doubled: int | None  # a sample that only repeats its neighbor
    step: float  # cm that the fastest joint should have moved there


def find(subject: Subject) -> Seam:
    seams = [_with_lag(subject, lag) for lag in ((0,) if subject.clip.looping == "repeated" else (0, 1))]
    # Most bones show which it is, whatever gap a few of them have.
    seam = min(seams, key=lambda each: float(np.mean(np.sqrt(each.gaps))))
    # Where the next sample would lie is known only as well as the motion is smooth.
    doubt = length(np.diff(_ends(subject), 3, axis=0)).max(axis=0) / 2 * seam.lag
    return replace(seam, gaps=np.sqrt(np.maximum(seam.gaps**2 - doubt**2, 0)))


def _ends(subject: Subject) -> Floats:
    """(N, bones, 3) the far end of each bone."""
    motion, bones, tree = subject.motion, subject.local_motion.bones, subject.body.tree
    tips = motion.tips[bones] * np.array([[not tree.children[bone]] for bone in bones])
    return motion.positions[:, bones] + quaternion.rotate(motion.rotations[:, bones], tips)


def onward(values: Floats, lag: int) -> Floats:
    """The last of (N, ...) values, or the one that would follow it."""
    return values[-1] if lag == 0 else values[-1] + (values[-1] - values[-2] + values[1] - values[0]) / 2


def _with_lag(subject: Subject, lag: int) -> Seam:
    motion, channels, tree = subject.motion, subject.local_motion, subject.body.tree
    top, points = tree.members[0], _ends(subject)
    is_solid = np.isin(channels.bones, motion.solid_bones)

    turned = quaternion.multiply(motion.rotations[-1, top], quaternion.inverse(motion.rotations[0, top]))
    turn = quaternion.from_rotation_vector(UP * quaternion.swing_twist(turned, UP)[1] * (1 + lag / (len(motion) - 1)))
    hips = motion.positions[:, top]
    shift = onward(hips, lag) - quaternion.rotate(turn, hips[0])
    rise = onward(points[:, is_solid, 2].min(axis=1), lag) - points[0, is_solid, 2].min()
    is_climb = abs(shift[2]) > CLIMB_CM and abs(rise - shift[2]) < CLIMB_CM / 2 and length(flat(shift)) > abs(shift[2])
    shift = shift if is_climb else flat(shift)

    def gaps_with(turn: Floats, shift: Floats) -> Floats:
        first = quaternion.rotate(turn, points[:2]) + shift
        if lag == 0:
            return length(first[0] - points[-1]) * is_solid
        return length(first[0] - points[-1] - (points[-1] - points[-2] + first[1] - first[0]) / 2) * is_solid

    straight = onward(hips, lag) - hips[0]
    straight = straight if is_climb else flat(straight)
    if gaps_with(quaternion.IDENTITY, straight).mean() <= gaps_with(turn, shift).mean():
        turn, shift = quaternion.IDENTITY, straight
    if (stood := _standing_travel(subject)) is not None:
        turn, shift = quaternion.IDENTITY, stood
    gaps = gaps_with(turn, shift)
    own = quaternion.angle_between(motion.own_rotations[0], motion.own_rotations[-1])[channels.bones] * channels.levers
    own = np.abs(own - lag * length(channels.paths[-1, :, :3] - channels.paths[-2, :, :3]))
    own[: channels.bones.index(top)] = 0
    own[channels.bones.index(top)] = gaps[np.isin(channels.bones, [top, *tree.children[top]])].max() * 2

    sizes = length(np.diff(points[:, is_solid] - hips[:, None], axis=0)).max(axis=1)
    ring = np.concatenate(
        [sizes[-2:], [float(length(points[0] - hips[0] - points[-1] + hips[-1]).max())] * lag, sizes[:2]]
    )
    doubled, step = _doubled(ring, lag, len(motion), motion.rate)
    return Seam(turn, shift, lag, gaps, own * is_solid, _kinks(subject, lag) * is_solid, doubled, step)


def _standing_travel(subject: Subject) -> Floats | None:
    """The travel of a foot that is never lifted, which is then the body's. None if there is no such foot."""
    feet = [leg.foot for leg, down in zip(subject.body.legs, subject.feet_down.T, strict=True) if down.all()]
    if not feet or subject.ground.velocity.any():
        return None
    moves = flat(subject.motion.positions[-1, feet] - subject.motion.positions[0, feet])
    least = moves[np.argmin(length(moves))]
    return least if length(least) > CLIMB_CM else np.zeros(3)


def _doubled(ring: Floats, lag: int, count: int, rate: float) -> tuple[int | None, float]:
    """Finds a sample that repeats its neighbor, from the sizes of the steps around the seam."""
    for at, sample in ((1, count - 1), (2 + lag, 0)):
        around = float(min(ring[at - 1], ring[at + 1]))
        if ring[at] < HELD_SHARE * around and around * rate > LEAST_STEP_CM_S:
            return sample, around
    return None, 0.0


def _kinks(subject: Subject, lag: int) -> Floats:
    channels, rate = subject.local_motion, subject.motion.rate
    steps = np.diff(channels.paths, axis=0)
    # The body's travel turns with it; only its speed and its rise have to meet.
    top = channels.bones.index(subject.body.tree.members[0])
    travel = np.diff(subject.motion.positions[:, channels.bones[top]], axis=0)
    steps[:, top, 3:] = np.stack([length(flat(travel)), np.zeros(len(travel)), travel[:, 2]], axis=1)
    changes = length(np.diff(steps, axis=0)).max(axis=0)
    usual, limbs = changes.copy(), subject.body.limbs
    for first, second in zip(limbs[::2], limbs[1::2], strict=False):
        for twins in zip(first.bones, second.bones, strict=False):
            own = [channels.bones.index(bone) for bone in twins]
            usual[own] = changes[own].max()
    across = steps[0] - steps[-1]
    return np.maximum(length(across) - USUAL_TIMES * (1 + lag) * usual, 0) * rate / FRAME_RATE_HZ
