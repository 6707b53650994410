"""Whether a finding is one that was seen before."""

from __future__ import annotations

from ..data.hit import Hit
from ..math import spans

SAME_TIME_SHARE = 0.5  # of a finding that must lie within the earlier one
CLEARLY_WORSE = 1.3  # times the earlier value; measuring again after an edit nearby changes it by less


def concerns_same_bones(first: Hit, second: Hit) -> bool:
    if first.bone is None or second.bone is None:
        return True
    return first.bone in (second.bone, *second.bones) or second.bone in first.bones


def is_known(hit: Hit, earlier: Hit, slack: int) -> bool:
    """For hits of one check. `slack` is how many samples their ends may have moved. A clearly worse one is new."""
    inside = spans.shared(hit.span, spans.widened(earlier.span, slack))
    return (
        concerns_same_bones(hit, earlier)
        and inside >= SAME_TIME_SHARE * spans.size(hit.span)
        and hit.value <= CLEARLY_WORSE * earlier.value
    )
