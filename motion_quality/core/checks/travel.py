"""Whether a clip travels as it is declared to. A game that plays it at another speed slides on every step."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..contact.ground_speed import SLOWEST_CM_S
from ..math import spans
from ..math.arrays import flat, length
from ..subject import Subject
from .base import Hit

IN_PLACE_CM = 30.0  # from start to end; a lunge or a shift of weight stays within this


def against_declared(subject: Subject, limit: float) -> Iterator[Hit]:
    """The value is the slide of one footfall, were the clip played as declared."""
    settings, motion, body = subject.settings, subject.motion, subject.body
    if (settings.speed is None and settings.root_motion is None) or len(motion) < 2:
        return
    seconds, m_s = (len(motion) - 1) / motion.rate, body.unit / body.scale
    path = flat(motion.positions[:, body.tree.members[0]])
    belt, travelled = float(length(subject.ground.velocity)), float(length(path[-1] - path[0]))
    speed = belt or travelled / seconds
    footfall = float(np.median([spans.size(each.span) for each in subject.footfalls] or [len(motion)])) / motion.rate
    faults = []
    if settings.root_motion and belt:
        faults.append((belt, f"Is declared to have root motion, but stays in place at {belt * m_s:.2f} m/s"))
    if settings.root_motion is False and not belt and travelled > IN_PLACE_CM and speed > SLOWEST_CM_S:
        faults.append((speed, f"Is declared to stay in place, but travels {travelled * m_s:.2f} m"))
    if settings.speed is not None:
        message = f"Its feet imply {speed * m_s:.2f} m/s, but {settings.speed:.3g} m/s is declared"
        faults.append((abs(speed - settings.speed / m_s), message))
    feet = tuple(leg.foot for leg in body.legs)
    for slip, message in faults:
        if slip * footfall > limit:
            yield Hit(None, slice(0, len(motion)), len(motion) // 2, slip * footfall, message, feet, is_fixable=False)
