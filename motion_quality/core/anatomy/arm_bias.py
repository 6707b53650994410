"""Keys that were made for a T pose and play on a rig in an A pose, which turns each arm into the trunk."""

from __future__ import annotations

import math

import numpy as np

from ..body.limbs import Limb
from ..math import quaternion
from ..math.arrays import Floats, Mask, unit
from ..motion.motion import Motion
from ..subject import Subject
from .humanoid import FORWARD, LEFT, UPWARD, Bias, Humanoid, seen_from

TRUNK_DEG = 10.0  # an upper arm that hangs further inwards is in the ribs
RAISED_DEG = 45.0  # one that is further out does not hang
CROSSED_DEG = 75.0  # nor does one that is further in than any rest pose would put it, as in a handstand
HANGING_SINE = 0.45  # one that points further forwards may cross the chest, as folded arms do
LEAST_SHARE = 0.3  # of the clip, that both arms must hang for
USUAL_DEG = 8.0  # a relaxed arm hangs this far outwards
LIKELY_DEG = (-5.0, 35.0)  # and between these in almost any take
STEADIER_SHARE = 0.7  # of the sideways sway that the usual kind of turn leaves; the other kind must leave less


def find(subject: Subject, person: Humanoid) -> list[Bias]:
    """Both arms or none, since one alone may be held across the body."""
    arms = subject.body.arms
    if len(arms) != 2:
        return []
    first, second = (subject.motion.positions[:, arm.root] for arm in arms)
    side = float(np.sign(seen_from(subject.motion, person.chest, first - second) @ person.axes[person.chest][LEFT]))
    found = [each for arm, own in zip(arms, (side, -side), strict=True) if (each := _of_arm(subject, person, arm, own))]
    return found if len(found) == 2 else []


def _of_arm(subject: Subject, person: Humanoid, arm: Limb, side: float) -> Bias | None:
    """`side` is 1 for the left arm and -1 for the right."""
    motion, rest, parent = subject.motion, person.rest, subject.body.tree.parents[arm.root]
    outwards, forwards = _angles(motion, person, _direction(motion, arm), side)
    is_hanging = (np.abs(forwards) < HANGING_SINE) & (outwards < RAISED_DEG) & (outwards > -CROSSED_DEG)
    if is_hanging.mean() < LEAST_SHARE or (usual := float(np.median(outwards[is_hanging]))) > -TRUNK_DEG:
        return None
    # If the rest pose is the cause, its arm hangs just this far below a T.
    droop = 90 - float(_angles(rest, person, _direction(rest, arm), side)[0][0]) if rest else 0.0
    degrees = droop if LIKELY_DEG[0] < usual + droop < LIKELY_DEG[1] else USUAL_DEG - usual
    message = f"The arm hangs {degrees:.0f}° too far inwards throughout, as T-pose keys do on an A-pose rig"
    left, forward, up = person.axes[person.chest]
    raising = math.radians(degrees) * side * float(np.sign(np.cross(forward, -up) @ left))

    def bias(frame: int) -> Bias:
        poses = rest or motion
        turn = quaternion.from_rotation_vector(
            seen_from(poses, frame, person.axis(poses, person.chest, FORWARD)) * raising
        )
        return Bias(arm.root, -usual - TRUNK_DEG, message, turn, is_own=frame == arm.root)

    # Keys that count from the bone's rest pose, as Blender's do, err in the parent's frame, and a BVH's in the bone's.
    in_parent, in_own = bias(parent), bias(arm.root)
    sways = [_sway(motion, person, arm, each, is_hanging) for each in (in_parent, in_own)]
    return in_own if rest and sways[1] < STEADIER_SHARE * sways[0] else in_parent


def _direction(poses: Motion, arm: Limb) -> Floats:
    return unit(poses.positions[:, arm.chain[arm.middle]] - poses.positions[:, arm.root])


def _angles(poses: Motion, person: Humanoid, along: Floats, side: float) -> tuple[Floats, Floats]:
    """(N,) the upper arm's degrees out from hanging, seen from the front, and the sine of its forward swing."""
    seen = quaternion.unrotate(poses.rotations[:, person.chest], along) @ person.axes[person.chest].T
    return np.degrees(np.arctan2(side * seen[:, LEFT], -seen[:, UPWARD])), seen[:, FORWARD]


def _sway(motion: Motion, person: Humanoid, arm: Limb, bias: Bias, is_hanging: Mask) -> float:
    """How much the corrected arm moves sideways. A hanging arm swings back and forth."""
    frame = motion.rotations[:, arm.root if bias.is_own else motion.body.tree.parents[arm.root]]
    along = quaternion.rotate(frame, quaternion.rotate(bias.turn, quaternion.unrotate(frame, _direction(motion, arm))))
    return float(np.std(_angles(motion, person, along, 1)[0][is_hanging]))
