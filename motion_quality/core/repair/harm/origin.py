"""The clip before the first of many fixes, so that their small jolts cannot add up.

Small slides and depths that add up become findings, and are fixed in their turn.
"""

from __future__ import annotations

from dataclasses import dataclass

from ...math import spans
from ...subject import Subject
from . import acceleration
from .model import Change, Defects, Harm

UNCHANGED_CM = 0.1  # a harm that grows by less is no work of the last fix


@dataclass(frozen=True, eq=False)
class Origin:
    subject: Subject
    defects: Defects  # that the fixes so far have mended

    @classmethod
    def of(cls, subject: Subject) -> Origin:
        return cls(subject, Defects.none(len(subject.clip.frames)))

    def worsened(self, change: Change) -> list[Harm]:
        """Returns the harm that the change and all before it do together, unless it was there without the change."""
        defects = self.defects | change.defects
        if self.subject is change.before or not (harms := acceleration.worsened(change.since(self.subject, defects))):
            return []
        earlier = acceleration.worsened(change.undone().since(self.subject, defects))
        return [harm for harm in harms if not any(_accounts_for(old, harm) for old in earlier)]


def _accounts_for(old: Harm, new: Harm) -> bool:
    is_same = (old.kind, old.bone) == (new.kind, new.bone) and spans.shared(old.span, new.span) > 0
    return is_same and new.excess < old.excess + UNCHANGED_CM
