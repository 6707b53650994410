"""How far the spine and the neck bend and twist, against what a person's can."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..math import quaternion
from ..math.arrays import TINY, Floats, length
from ..subject import Subject
from . import humanoid
from .humanoid import FORWARD, LEFT, UPWARD

# Degrees forwards, backwards, sideways and of twist: a dancer's, and well beyond the usual clinical ranges.
RANGES = {"spine": (110.0, 70.0, 60.0, 65.0), "neck": (80.0, 85.0, 60.0, 90.0)}


@dataclass(frozen=True, eq=False)
class Section:
    name: str
    bones: tuple[int, ...]  # the bones whose own rotations add up to the section's
    neutral: Floats  # (bones, 4)
    axes: Floats  # (3, 3) in the frame of the bone below them

    def excess(self, rotations: Floats) -> Floats:
        """(N, 2) degrees beyond the range of bending and of twisting, from (N, bones, 4) own rotations."""
        posed = reduce(quaternion.multiply, np.swapaxes(rotations, 0, 1), quaternion.IDENTITY)
        neutral = reduce(quaternion.multiply, self.neutral, quaternion.IDENTITY)
        change = quaternion.multiply(posed, quaternion.inverse(neutral))
        swing, twist = (np.degrees(each) for each in quaternion.swing_twist(change, self.axes[UPWARD]))
        forwards, backwards, sideways, most_twist = RANGES[self.name]
        leaning = np.cross(swing, self.axes[UPWARD])
        ahead = leaning @ self.axes[FORWARD]
        used = np.hypot(ahead / np.where(ahead > 0, forwards, backwards), leaning @ self.axes[LEFT] / sideways)
        bending = np.where(used > TINY, length(swing) * (1 - 1 / np.maximum(used, TINY)), -sideways)
        return np.stack([bending, np.abs(twist) - most_twist], axis=1)


def find(subject: Subject) -> list[Section]:
    person, tree, spine = subject.cached(humanoid.find), subject.body.tree, subject.body.spine
    if not person or not subject.clip.skeleton.shows_twist:
        return []
    sections = []
    for name, base, top in (("spine", spine[0], person.chest), ("neck", person.chest, spine[-1])):
        line = tree.lineage(top)
        if base in line[1:]:
            bones = tuple(line[: line.index(base)][::-1])
            sections.append(Section(name, bones, person.neutral[list(bones)], person.axes[base]))
    return sections
