"""Keys that were made for a T pose and play on a rig in an A pose, which turns each arm into the trunk."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ..body.limbs import Limb
from ..math import quaternion
from ..math.arrays import Floats, unit
from ..motion.motion import Motion
from ..subject import Subject
from .humanoid import FORWARD, LEFT, UPWARD, Humanoid

TRUNK_DEG = 10.0  # an upper arm that hangs further inwards is in the ribs
HANGING_SINE = 0.45  # an arm that points further forwards may cross the chest, as folded arms do
LEAST_SHARE = 0.3  # of the clip, that both arms must hang for
USUAL_DEG = 8.0  # a relaxed arm hangs this far outwards
LIKELY_DEG = (-5.0, 35.0)  # and between these in almost any take


def find(subject: Subject, person: Humanoid) -> Iterator[tuple[int, float, float, Floats]]:
    """For each arm: its first bone, the degrees that it lies in the trunk, and the turn out as degrees and as a
    quaternion in its parent's frame."""
    motion, arms = subject.motion, subject.body.arms
    if len(arms) != 2:
        return
    apart = quaternion.unrotate(
        motion.rotations[0, person.chest], np.diff(motion.positions[0, [a.root for a in arms]], axis=0)
    )
    first = -float(np.sign(apart[0] @ person.axes[person.chest][LEFT]))
    found = []
    for arm, side in zip(arms, (first, -first), strict=True):
        outwards, forwards = _direction(motion, person, arm, side)
        is_hanging = (np.abs(forwards) < HANGING_SINE) & (outwards < 45)
        if is_hanging.mean() < LEAST_SHARE or (usual := float(np.median(outwards[is_hanging]))) > -TRUNK_DEG:
            return  # one arm alone may be held across the body
        # If the rest pose is the cause, its arm hangs just this far below a T.
        droop = 90 - float(_direction(person.rest, person, arm, side)[0][0]) if person.rest else 0.0
        degrees = droop if LIKELY_DEG[0] < usual + droop < LIKELY_DEG[1] else USUAL_DEG - usual
        poses = person.rest or motion
        axis = quaternion.unrotate(
            poses.rotations[:, subject.body.tree.parents[arm.root]], person.axis(poses, person.chest, FORWARD)
        )
        turn = quaternion.from_rotation_vector(
            unit(np.median(axis, axis=0)) * _outwards(person, side) * math.radians(degrees)
        )
        found.append((arm.root, -usual - TRUNK_DEG, degrees, turn))
    yield from found


def _direction(poses: Motion, person: Humanoid, arm: Limb, side: float) -> tuple[Floats, Floats]:
    """(N,) the upper arm's degrees out from hanging, seen from the front, and the sine of its forward swing."""
    along = unit(poses.positions[:, arm.chain[arm.middle]] - poses.positions[:, arm.root])
    seen = quaternion.unrotate(poses.rotations[:, person.chest], along) @ person.axes[person.chest].T
    return np.degrees(np.arctan2(side * seen[:, LEFT], -seen[:, UPWARD])), seen[:, FORWARD]


def _outwards(person: Humanoid, side: float) -> float:
    """The sign of a turn about the forward axis that takes a hanging arm away from the body."""
    left, forward, up = person.axes[person.chest]
    return float(np.sign(np.cross(forward, -up) @ left) * side)
