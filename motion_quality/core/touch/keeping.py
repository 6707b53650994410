"""How far an edit has taken each hand from what it touched."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from ..math import quaternion, signals, spans
from ..math.arrays import TINY, Floats, Mask, dot, length, unit
from ..subject import Subject
from . import anchors, touches
from .anchors import World
from .touches import Touch

FADE_S = 0.15  # a correction comes and goes in this time, before and after a touch
CLAP_FADE_S = 0.08  # smoothing rounds a clap off over about this time on each side


@dataclass(frozen=True, eq=False)
class Intent:
    """What an edit is meant to do, which tells what it must leave of the touches."""

    unsound: Mask  # (N,) where the old poses are known to be wrong, and so show no touch
    keeps_claps: bool = True  # even there, since their sharp turn is what passes for a glitch
    smooths: bool = False  # it takes out shaking, which must not come back
    leads: Collection[int] = ()  # the hands that it moves on purpose; they may leave the body, and others follow them
    closes_loop: bool = False  # its first and last pose have to stay as it makes them


def strays(before: Subject, rows: slice, world: World, intent: Intent) -> Iterator[tuple[Touch, Floats]]:
    """Each touch on these samples, with the (n, 3) way from the palm to where it belongs in the poses of `world`."""
    for touch in touches.find(before):
        span = spans.shifted(touch.span, -rows.start)
        span = spans.clipped(span, spans.size(rows))
        if spans.size(span) <= 0 or _is_given_up(before, touch, intent):
            continue
        old, new = (anchors.seen_from(before, touch.hand, touch.anchor, rows, each) for each in (None, world))
        is_sound = spans.to_mask([span], len(old)) & (~intent.unsound[rows] | (touch.is_clap and intent.keeps_claps))
        if is_sound.any():
            frame = touch.anchor.placed(world, rows)[1]
            way = (_of_clap if touch.is_clap else _of_rest)(before, old, new, span, is_sound, intent)
            yield touch, quaternion.rotate(frame, way)


def _is_given_up(subject: Subject, touch: Touch, intent: Intent) -> bool:
    if intent.closes_loop:
        return spans.size(touch.span) < len(subject.motion)
    return touch.anchor.kind == "body" and touch.hand in intent.leads


def _of_clap(subject: Subject, old: Floats, new: Floats, span: slice, _is_sound: Mask, _intent: Intent) -> Floats:
    """Along the line on which the hands close, the old motion returns around the clap, with its sharp turn."""
    at, reach = span.start, subject.motion.samples(CLAP_FADE_S, 2)
    line = unit(old[[max(at - reach, 0), min(at + reach, len(old) - 1)]].mean(axis=0) - old[at])
    weights = 1 - signals.ease(np.abs(np.arange(len(old)) - at), 0, reach + 1, is_gentle=True)
    across = old[at] - new[at] - dot(old[at] - new[at], line) * line
    # Across that line, a miss of a finger's width still claps, and may be the noise that was taken out.
    across *= signals.ease(length(across), touches.RESTING_CM / 2, touches.RESTING_CM)
    return weights[:, None] * (np.outer(dot(old - new, line), line) + across)


def _of_rest(subject: Subject, old: Floats, new: Floats, span: slice, is_sound: Mask, intent: Intent) -> Floats:
    motion, at = subject.motion, np.arange(len(old))
    way = signals.interpolated(at, at[is_sound], (old - new)[is_sound])
    if intent.smooths:
        was, now = (length(each - motion.smooth(each, touches.STEADY_S))[span].mean() for each in (old, new))
        # Hands that shake as one have a steadier touch than they have once each is smoothed on its own.
        way = way if was <= now + TINY else motion.smooth(way, touches.STEADY_S)
    if intent.closes_loop:
        way = way - np.linspace(way[0], way[-1], len(way))
    outside = np.maximum(span.start - at, at - span.stop + 1)
    return way * (1 - signals.ease(outside, 0, motion.samples(FADE_S)))[:, None]
