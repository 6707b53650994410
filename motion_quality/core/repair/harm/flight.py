"""A body in flight must not leave the arc that gravity gives it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...math import spans
from ...measures.flights import jumps, true_arc
from .model import Change, Harm

ARC_CM = 3.0  # that the center of mass may stray further from a free fall; twice the error of its estimate
ARC_TIMES = 1.1  # of how far it strayed before; a keyed dive that floats by a meter shows no few centimeters more


def worsened(change: Change) -> Iterator[Harm]:
    before, after = change.before, change.after.clip
    hips = before.body.tree.members[0]
    if hips not in change.bones or not before.body.legs or len(before.body.spine) < 2:
        return
    for span in (jump.span for jump in before.cached(jumps) if spans.shared(jump.span, change.span)):
        paths = before.motion.center[span], before.motion.posed(after.positions[span], after.rotations[span]).center
        old, new = (np.abs(path - true_arc(before.motion, path))[:, 2] for path in paths)
        if (excess := float(new.max() - ARC_TIMES * old.max()) - ARC_CM) > 0:
            yield Harm("flight", hips, span, span.start + int(new.argmax()), float(old.max()), float(new.max()), excess)
