"""Faults of the root's travel, which make the feet slide on every step."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..contact.tolerances import STILL_CM_S
from ..data.hit import Cause
from ..math import spans
from ..math.arrays import flat, length
from ..measures import route
from ..measures.travel_error import LEAST_FOOTFALLS, missing_travel, stride_error
from ..subject import Subject
from .base import Hit, asking

EVEN_SHARE = 0.1  # of the stride's speed; a path whose speed varies by less runs evenly
IN_PLACE_CM = 30.0  # from start to end; a lunge or a shift of weight stays within this


def causes(subject: Subject, slides: list[Hit], limit: float) -> Iterator[Hit]:
    """Yields the one fault that is behind many slides, if there is one. Its value is the usual slide."""
    if len(slides) < LEAST_FOOTFALLS:
        return
    body = subject.body
    if found := subject.cached(route.find):
        if found.pace_slide < limit:
            return
        least, most = (f"{each / found.stride_speed:.0%}" for each in np.percentile(found.speeds, [1, 99]))
        pace = most if np.ptp(found.speeds) < EVEN_SHARE * found.stride_speed else f"{least} to {most}"
        cause, message = "stride", f"The cycle is carried at {pace} of the speed of its feet"
    elif (missing := missing_travel(subject)) is not None:
        meters = missing * body.unit / body.scale
        cause, message = "root_motion", f"The root never travels, though the feet would carry it {meters:.1f} m"
    elif (error := stride_error(subject)) is not None:
        share = f"{abs(error) / (1 - error):.0%} too {'far' if error > 0 else 'little'}"
        cause, message = "stride", f"The root travels {share} for the stride"
    else:
        return
    hit = Hit(
        bone=None,
        span=spans.hull(each.span for each in slides),
        worst=max(slides, key=lambda each: each.value).worst,
        value=float(np.median([each.value for each in slides])),
        message=f"{message}, so the feet slide {len(slides)} times",
        bones=tuple(leg.foot for leg in body.legs),
        kind=cause,
        cause=Cause(cause, ("foot_slide",)),
    )
    yield asking(hit, ("in_place",)) if cause == "root_motion" and not subject.answer else hit


def against_declared(subject: Subject, limit: float) -> Iterator[Hit]:
    """Yields where the clip does not travel as declared. The value is the slide that each footfall would get."""
    settings, motion, body = subject.settings, subject.motion, subject.body
    if (settings.speed is None and settings.root_motion is None) or len(motion) < 2:
        return
    seconds, m_s = (len(motion) - 1) / motion.rate, body.unit / body.scale
    path = flat(motion.positions[:, body.tree.members[0]])
    ground_speed, traveled = float(length(subject.ground.velocity)), float(length(path[-1] - path[0]))
    speed = ground_speed or traveled / seconds
    footfall = float(np.median([spans.size(each.span) for each in subject.footfalls] or [len(motion)])) / motion.rate
    faults = []
    if settings.root_motion and ground_speed:
        faults.append(
            (ground_speed, f"Is declared to have root motion, but stays in place at {ground_speed * m_s:.2f} m/s")
        )
    if settings.root_motion is False and not ground_speed and traveled > IN_PLACE_CM and speed > STILL_CM_S:
        faults.append((speed, f"Is declared to stay in place, but travels {traveled * m_s:.2f} m"))
    if settings.speed is not None:
        message = f"Its feet imply {speed * m_s:.2f} m/s, but {settings.speed:.3g} m/s is declared"
        faults.append((abs(speed - settings.speed / m_s), message))
    feet = tuple(leg.foot for leg in body.legs)
    for slip, message in faults:
        if slip * footfall > limit:
            yield Hit(None, slice(0, len(motion)), len(motion) // 2, slip * footfall, message, feet, is_fixable=False)
