"""The clip before the first of many fixes, so that their small harms cannot add up."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...math.arrays import flat, length
from ...subject import Subject
from . import acceleration, footing
from .model import Change, Defects, Harm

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

    def worsened(self, change: Change) -> Iterator[Harm]:
        """What the change and all before it do together."""
        defects = self.defects | change.defects
        if self.motion is not change.before:
            yield from acceleration.worsened(change.since(self.motion, defects))
        for subject in dict.fromkeys((self.travel, self.height)):
            if subject is not change.before:
                found = footing.worsened(change.since(subject, defects))
                yield from (each for each in found if subject is (self.travel if each.kind == "slide" else self.height))

    def moved(self, before: Subject, after: Subject) -> Origin:
        """The origin after a fix that was meant to move the body in all of the clip, or in all that follows."""
        hips = before.body.tree.members[0]
        shift = after.motion.positions[:, hips] - before.motion.positions[:, hips]
        return replace(
            self,
            travel=after if length(flat(shift - shift[0])).max() > DISPLACED_CM else self.travel,
            height=after if np.abs(shift[:, 2]).max() > DISPLACED_CM else self.height,
        )
