"""How far a limb falls short of its IK target, where the clip holds the rig's own bones."""

from __future__ import annotations

import numpy as np

from ..body.limbs import Limb
from ..math.arrays import Floats, length
from ..subject import Subject

BENT_SHARE = 0.99  # of its length: a limb that reaches less far is bent by over 16 degrees, and on its target
ON_TARGET_CM = 0.1  # an IK solver comes nearer than this
SAMPLES_TRIED = 30


def shortfall(subject: Subject, limb: Limb) -> Floats:
    """(N, 3) from the ankle or wrist to its target; zero without one.

    The target is a bone outside the body that the joint stays on whenever the limb is bent.
    """
    positions = subject.motion.positions
    root, middle, end = (positions[:, bone] for bone in (limb.root, limb.chain[limb.middle], limb.end_bone))
    bent = np.flatnonzero(length(end - root) < BENT_SHARE * (length(middle - root) + length(end - middle)))
    others = np.setdiff1d(np.arange(positions.shape[1]), subject.body.tree.members)
    rows = bent[:: len(bent) // SAMPLES_TRIED + 1]
    is_on = length(positions[rows][:, others] - end[rows, None]).max(axis=0, initial=0) < ON_TARGET_CM
    gaps = [positions[:, bone] - end for bone in others[is_on]] if len(rows) else []
    widest = max(gaps, key=lambda gap: float(length(gap).max()), default=np.zeros(end.shape))
    widest[bent] = 0
    return widest
