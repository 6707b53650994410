"""How far the whole body is from the ground."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..math.arrays import Floats
from . import body_contact

if TYPE_CHECKING:
    from ..subject import Subject


def gap(subject: Subject) -> Floats:
    """(N,) from the ground to the lowest point of the whole body: people kneel, sit and lie down."""
    feet = np.stack([sole.height for sole in subject.soles], axis=1) - subject.ground.highest
    hands = [body_contact.hand_gap(subject.motion, subject.clearance, arm.end_bone) for arm in subject.body.arms]
    return np.min([*feet.T, *hands, *subject.clearance.gaps.T], axis=0)
