"""What an edit made worse, by plain measures in the world. Only `shape` depends on the checks."""

from __future__ import annotations

from dataclasses import replace

from ...data.clip import Clip
from ...math.arrays import Mask
from ...subject import Subject
from . import acceleration, flight, footing, joining
from .model import Change, Defects, Harm, worst_first

__all__ = ["Harm", "find"]


def find(before: Subject, after: Clip, span: slice, unsound: Mask | None = None) -> list[Harm]:
    """Returns the harm within a span that was edited, the worst first.

    `unsound` (N,) marks the samples whose old pose is known to be wrong, as in a glitch or a freeze. Their stillness is
    no footfall, and their stops are no impacts.
    """
    defects = Defects.none(len(after.frames))
    change = Change.of(before, after, span, defects if unsound is None else replace(defects, unsound=unsound))
    return worst_first(
        harm for measure in (acceleration, footing, flight, joining) for harm in measure.worsened(change)
    )
