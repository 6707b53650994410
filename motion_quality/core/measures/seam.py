"""How the end of a clip meets its start, with the body's travel set aside."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..math import quaternion
from ..math.arrays import TINY, UP, Floats, Mask, flat, length, median
from ..subject import Subject

FEWEST_SAMPLES = 6
CLOSED_CM = 1.0  # no one sees a smaller gap between the end and the start
CLIMB_CM = 12.0  # a body that ends this much higher or lower, feet and all, climbs a stair
FRAME_RATE_HZ = 30.0  # speeds are compared as the way made in one frame at this rate
USUAL_TIMES = 1.5  # the clip's own sharpest change of speed, on that bone or its twin, may be this much at the seam
HELD_SHARE = 0.1  # a step that is less than this share of its neighbors is a doubled frame
HELD_S = 0.2  # a pose that is held for longer is a pause, and no stutter
HITCH_S = 0.1  # before the end, where the checks for pops lack the motion that follows
HITCH_TIMES = 2.0  # a change of speed there may be this many times that bone's or its twin's sharpest elsewhere
HITCH_SHARE = 0.25  # of the whole body's sharpest, which hides a smaller one on a calm bone
MISSING_S = 0.3  # about a quarter of a stride; the motion of a longer gap cannot be told from its two sides
MISSING_SHARE = 0.6  # of the gap: what may be left of it once the motion has run on for the missing time
LEAST_STEP_CM_S = 15.0  # among slower neighbors, a doubled frame is not seen


@dataclass(frozen=True, eq=False)
class Seam:
    turn: Floats  # (4,) and
    shift: Floats  # (3,) that take the body from the first sample to where the next lap starts
    lag: int  # samples from the last one to the next lap's first: 0 if it repeats that pose, else 1
    gaps: Floats  # (bones,) cm between the two poses, for each of `LocalMotion.bones`
    own_gaps: Floats  # the same for each bone's own channels
    kinks: Floats  # (bones,) cm a frame by which its speed changes more than anywhere else
    held: slice | None  # the samples at one end that only repeat their neighbor
    step: float  # cm that the fastest joint should have moved there
    hitches: Floats  # (bones,) cm by which a jolt in the last samples passes those in the rest of the clip

    @property
    def is_closed(self) -> bool:
        return bool(self.gaps.max() < CLOSED_CM)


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
    turn = quaternion.from_rotation_vector(UP * quaternion.twist(turned, UP) * (1 + lag / (len(motion) - 1)))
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
    across = [float(length(points[0] - hips[0] - points[-1] + hips[-1]).max())] * lag
    held, step = _held(sizes, across, motion.samples(HELD_S, 2), motion.rate)
    kinks, hitches = _kinks(subject, lag, is_solid)
    return Seam(turn, shift, lag, gaps, own * is_solid, kinks, held, step, hitches)


def _standing_travel(subject: Subject) -> Floats | None:
    """The travel of a foot that is never lifted, which is then the body's. None if there is no such foot."""
    feet = [leg.foot for leg, down in zip(subject.body.legs, subject.feet_down.T, strict=True) if down.all()]
    if not feet or subject.ground.velocity.any():
        return None
    moves = flat(subject.motion.positions[-1, feet] - subject.motion.positions[0, feet])
    least = moves[np.argmin(length(moves))]
    return least if length(least) > CLIMB_CM else np.zeros(3)


def _held(sizes: Floats, across: list[float], most: int, rate: float) -> tuple[slice | None, float]:
    """Finds the samples at either end that repeat their neighbor, from the sizes of the steps."""
    usual = median(sizes)
    for own, is_last in ((sizes[::-1], True), (sizes, False)):
        beyond = across[0] if across else own[-1]
        for count in range(1, min(most, len(own) // 3) + 1):
            around = float(min(own[count], beyond, usual))  # a clip of holds has one more
            if own[:count].max() < HELD_SHARE * around and around * rate > LEAST_STEP_CM_S:
                return slice(len(own) + 1 - count, len(own) + 1) if is_last else slice(0, count), around * count
    return None, 0.0


def hitch_samples(subject: Subject) -> int:
    """How many of the last samples may hold a hitch."""
    return min(subject.motion.samples(HITCH_S, 3), (len(subject.motion) - 1) // 4)


def _kinks(subject: Subject, lag: int, is_solid: Mask) -> tuple[Floats, Floats]:
    """The kinks and the hitches. A hitch must not count as the clip's usual motion."""
    channels, rate = subject.local_motion, subject.motion.rate
    steps = np.diff(channels.paths, axis=0)
    # The body's travel turns with it; only its speed and its rise have to meet.
    top = channels.bones.index(subject.body.tree.members[0])
    travel = np.diff(subject.motion.positions[:, channels.bones[top]], axis=0)
    steps[:, top, 3:] = np.stack([length(flat(travel)), np.zeros(len(travel)), travel[:, 2]], axis=1)
    jolts, last = length(np.diff(steps, axis=0)) * is_solid, hitch_samples(subject)
    changes = jolts[:-last].max(axis=0)
    usual, limbs = changes.copy(), subject.body.limbs
    for first, second in zip(limbs[::2], limbs[1::2], strict=False):
        for twins in zip(first.bones, second.bones, strict=False):
            own = [channels.bones.index(bone) for bone in twins]
            usual[own] = changes[own].max()
    hitches = np.maximum(jolts[-last:] - HITCH_TIMES * np.maximum(usual, HITCH_SHARE * usual.max()), 0)
    kinks = length(steps[0] - steps[-1]) - USUAL_TIMES * (1 + lag) * np.maximum(usual, jolts[-last:].max(axis=0))
    return np.maximum(kinks, 0) * is_solid * rate / FRAME_RATE_HZ, hitches.max(axis=0)


def shortfall(subject: Subject, rows: slice) -> tuple[int, float]:
    """How many more samples these would need to reach their first pose, if they were cut just short of it; else zero.

    Also returns the cm by which the motion would miss that pose even then, as the root mean square over the joints.
    """
    motion, joints = subject.motion, list(subject.body.main_bones)
    points = motion.positions[rows][:, joints] - flat(motion.positions[rows][:, subject.body.tree.members[:1]])
    points, reach = points.reshape(len(points), -1), min(motion.samples(1 / FRAME_RATE_HZ), len(points) // 3)
    pace = (points[-1] - points[-1 - reach] + points[reach] - points[0]) / (2 * reach)
    gap, most = points[0] - points[-1], min(motion.samples(MISSING_S), len(points) // 3)
    count = round(float(gap @ pace / max(pace @ pace, TINY)))
    miss = float(length(gap - count * pace))
    return count if miss < MISSING_SHARE * length(gap) and 0 < count <= most else 0, miss / len(joints) ** 0.5
