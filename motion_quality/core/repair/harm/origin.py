"""The clip before the first of many fixes, so that their small harms cannot add up."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...math import spans
from ...math.arrays import flat, length
from ...subject import Subject
from . import acceleration, footing
from .model import Change, Defects, Harm

UNCHANGED_CM = 0.1  # a harm that grows by less is no work of the last fix
DISPLACED_CM = 1.0  # a body that was moved this far as a whole stands elsewhere than it did


@dataclass(frozen=True, eq=False)
class Origin:
    motion: Subject  # for accelerations
    travel: Subject  # for slides; a fix of the whole clip's travel replaces it
    height: Subject  # for the gap to the ground; a fix of the whole clip's height replaces it
    defects: Defects  # that the fixes so far have mended

    @classmethod
    def of(cls, subject: Subject) -> Origin:
        return cls(subject, subject, subject, Defects.none(len(subject.clip.frames)))

    def worsened(self, change: Change) -> list[Harm]:
        """Returns the harm that the change and all before it do together, unless it was there without the change."""
        if not (harms := list(self._since(change))):
            return []
        earlier = list(self._since(change.undone()))
        return [harm for harm in harms if not any(_accounts_for(old, harm) for old in earlier)]

    def _since(self, change: Change) -> Iterator[Harm]:
        defects = self.defects | change.defects
        if self.motion is not change.before:
            yield from acceleration.worsened(change.since(self.motion, defects))
        for subject in dict.fromkeys((self.travel, self.height)):
            if subject is not change.before:
                for harm in footing.worsened(change.since(subject, defects)):
                    if subject is (self.travel if harm.kind == "slide" else self.height):
                        yield harm

    def moved(self, before: Subject, after: Subject) -> Origin:
        """Returns the origin after a fix that was meant to move the body in all of the clip, or in all that follows."""
        hips = before.body.tree.members[0]
        shift = after.motion.positions[:, hips] - before.motion.positions[:, hips]
        return replace(
            self,
            travel=after if length(flat(shift - shift[0])).max() > DISPLACED_CM else self.travel,
            height=after if np.abs(shift[:, 2]).max() > DISPLACED_CM else self.height,
        )


def _accounts_for(old: Harm, new: Harm) -> bool:
    is_same = (old.kind, old.bone) == (new.kind, new.bone) and spans.shared(old.span, new.span) > 0
    return is_same and new.excess < old.excess + UNCHANGED_CM
