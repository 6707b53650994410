"""A body in flight must not leave the arc that gravity gives it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...math import spans
from ...math.arrays import Floats
from ...measures.flights import jumps
from ...motion.motion import Motion
from .model import Change, Harm

ARC_CM = 3.0  # that the center of mass may stray further from a free fall; twice the error of its estimate


def worsened(change: Change) -> Iterator[Harm]:
    before, after = change.before, change.after
    hips = before.body.tree.members[0]
    if hips not in change.bones or not before.body.legs or len(before.body.spine) < 2:
        return
    for span in (jump.span for jump in before.cached(jumps) if spans.shared(jump.span, change.span)):
        positions, rotations = before.motion.from_clip_space(after.positions[span], after.rotations[span])
        moved = replace(before.motion, positions=positions, rotations=rotations)
        old, new = _off_arc(before.motion, before.motion.center[span, 2]), _off_arc(moved, moved.center[:, 2])
        if (excess := float(new.max() - old.max()) - ARC_CM) > 0:
            yield Harm("flight", hips, span, span.start + int(new.argmax()), float(old.max()), float(new.max()), excess)


def _off_arc(motion: Motion, heights: Floats) -> Floats:
    """Returns how far each height is from the free fall between the first one and the last, in cm."""
    times = np.arange(len(heights)) / motion.rate
    chord = np.linspace(heights[0], heights[-1], len(heights))
    return np.abs(heights - chord - motion.gravity * times * (times[-1] - times) / 2)
