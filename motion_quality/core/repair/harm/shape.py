"""An edit must not spoil a pose. Accelerations and footing say nothing of its shape, so the checks measure that."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ...analysis.run import Analysis
from ...checks import CHECKS, having
from ...checks.base import Check
from ...data.hit import Hit
from ...data.report import with_unit
from ...math import quaternion, spans
from ...math.arrays import Mask, length
from ...subject import Subject
from .model import Harm

CAUSED_SHARE = 0.5  # of the rise of a finding's value, that the pose must have changed by for the edit to be its cause
CLEAR_RISE = 20.0  # degrees or cm; a smaller rise counts if it is more than the check's limit


def worsened(before: Analysis, after: Analysis, bones: Collection[int], changed: Mask) -> Iterator[Harm]:
    """Yields the findings on these bones that an edit of the (N,) changed samples has clearly raised."""
    hips, rows = before.subject.body.tree.members[0], np.flatnonzero(changed).tolist()
    for check in (CHECKS[check_id] for check_id in having("pose_shape")):
        if _moved(check, before.subject, after.subject, rows) <= CAUSED_SHARE * _clear(check, after.subject):
            continue
        suspects = [hit for hit in after.suspected(check) if not set(bones).isdisjoint(hit.bones)]
        if (failure := after.failure(check)) and failure.status == "crashed" and not before.has_crashed(check):
            span = spans.hull(spans.runs(changed))
            yield Harm("unchecked", hips, span, span.start, 0.0, 0.0, 0.0, check.label)
        for hit in (hit for hit in suspects if changed[hit.span].any() and not hit.is_note):
            if _was_raised(check, hit, before, after.subject) and hit in after.open_hits(check):
                finding = f"{check.label} of {with_unit(f'{hit.value:.3g}', check.unit)}"
                yield Harm("shape", hips if hit.bone is None else hit.bone, hit.span, hit.worst, 0.0, 0.0, 0.0, finding)


def _was_raised(check: Check, hit: Hit, before: Analysis, after: Subject) -> bool:
    """Returns whether the hit's value rose clearly, and the pose changed by about as much.

    If the pose did not, only the check's estimate of the body has changed.
    """
    clear = _clear(check, after)
    earlier = max((old.value for old in before.suspected(check) if spans.shared(old.span, hit.span)), default=0.0)
    if hit.value - earlier <= clear or before.failure(check):
        return False
    rise = hit.value - check.measure(before.subject, hit)
    return rise > clear and _moved(check, before.subject, after, [hit.worst]) > CAUSED_SHARE * rise


def _clear(check: Check, subject: Subject) -> float:
    return min(check.limit_for(subject), CLEAR_RISE)


def _moved(check: Check, before: Subject, after: Subject, rows: Sequence[int]) -> float:
    """Returns the most by which a main bone has changed on these samples, in the check's unit."""
    old, new, cells = before.motion, after.motion, np.ix_(rows, list(after.body.main_bones))
    if check.unit == "°":
        return float(np.degrees(quaternion.angle_between(old.rotations[cells], new.rotations[cells])).max(initial=0))
    return float(length(new.positions[cells] - old.positions[cells]).max(initial=0))
