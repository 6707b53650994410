"""How far a pose is from a fix's goals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.body.up_and_scale import REFERENCE_LEG_CM
from ...core.math import quaternion, spans
from ...core.math.arrays import Floats, length
from ...core.math.rigid import Poses
from ...core.posing.pose import Goals

LEVER_CM = 20.0  # a bone's turn counts as what it moves this far away: the length of a foot
OTHERS_WEIGHT = 0.2  # of the bones that the fix is not about; a rig's pole may place a knee its own way
LOOSE_WEIGHT = 0.02  # of those that are not worth a key on any further control
FAILED_SHARE = 0.5  # of the way to the goals; a fix that leaves more is refused


@dataclass(frozen=True, eq=False)
class GoalError:
    goals: Goals
    inner: slice  # the goals' rows among those of the poses
    poses: Poses  # wanted, of every bone
    bones: list[int]  # those that count
    weights: Floats  # (bones,)
    scale: float  # body-scaled cm per unit

    @classmethod
    def of(cls, goals: Goals, rows: slice, now: Poses, reach: float) -> GoalError:
        inner = spans.shifted(goals.span, -rows.start)
        positions, rotations = (part.copy() for part in now)
        positions[inner], rotations[inner] = goals.over(positions[inner], rotations[inner])
        bones = sorted({*goals.body, *goals.exact})
        weights = np.where(np.isin(bones, list(goals.exact or bones)), 1.0, OTHERS_WEIGHT)
        weights[np.isin(bones, list(goals.loose - goals.exact))] = LOOSE_WEIGHT
        return cls(goals, inner, (positions, rotations), bones, weights, REFERENCE_LEG_CM / reach)

    def difference(self, start: Poses, end: Poses) -> Floats:
        """(n, bones, 6) weighted cm from one pose of all bones to another."""
        shifts = (end[0][:, self.bones] - start[0][:, self.bones]) * self.scale
        turns = quaternion.multiply(end[1][:, self.bones], quaternion.inverse(start[1][:, self.bones]))
        return np.concatenate([shifts, quaternion.to_rotation_vector(turns) * LEVER_CM], axis=2) * self.weights[:, None]

    def errors(self, now: Poses) -> Floats:
        return self.difference(now, self.poses)

    def worst(self, now: Poses) -> float:
        return float(length(self.errors(now)).max())

    def is_missed(self, start: Poses, now: Poses) -> bool:
        """Whether the pose is still far from the goals, or reached them by moving bones that should have stayed."""
        wanted, moved = (
            length(errors).max(axis=0) / self.weights for errors in (self.errors(start), self.difference(start, now))
        )
        strayed = moved[~np.isin(self.bones, self.goals.bones)].max(initial=0)
        return self.misfit(now) > FAILED_SHARE * self.misfit(start) or strayed > FAILED_SHARE * wanted.max()

    def misfit(self, now: Poses) -> float:
        return float(np.linalg.norm(self.errors(now)))
