"""Which way the body faces."""

from __future__ import annotations

import numpy as np

from ..math import quaternion
from ..math.arrays import TINY, Floats, Planar, planar
from ..motion.rest_pose import posed_at_rest
from ..subject import Subject

CYCLE_TURN_DEG = 1.0  # a closed lap that turns by less goes straight
OPEN_TURN_DEG = 30.0  # the pelvis of any other clip swings by less without the body turning


def turns(subject: Subject, smoothing_s: float = 0.0) -> Floats:
    """Returns the (N,) radians about the up axis by which the pelvis is turned from the rest pose, unwrapped."""
    at_rest, across = _across(subject)
    parts = subject.motion.smooth(np.stack([across.real, across.imag], axis=1), smoothing_s + TINY)
    return np.unwrap(np.angle((parts @ [1, 1j]) * at_rest.conjugate()))


def sideways(subject: Subject) -> float:
    """Returns the direction, in radians, from one hip to the other in the rest pose."""
    return float(np.angle(_across(subject)[0]))


def _across(subject: Subject) -> tuple[complex, Planar]:
    """Returns the line across the pelvis at rest, and on each sample. A somersault leaves it as it is."""
    motion, rest = subject.motion, posed_at_rest(subject.clip, subject.motion)
    if len(subject.body.legs) > 1:
        first, second = (leg.limb.chain[leg.limb.upper] for leg in subject.body.legs[:2])
        at_rest = complex(planar(rest.positions[0, first] - rest.positions[0, second]))
        if abs(at_rest) > TINY:
            return at_rest, planar(motion.positions[:, first] - motion.positions[:, second])
    pelvis = subject.body.tree.members[0]
    axis = quaternion.unrotate(rest.rotations[0, pelvis], np.eye(3)[0])
    return 1 + 0j, planar(quaternion.rotate(motion.rotations[:, pelvis], axis))
