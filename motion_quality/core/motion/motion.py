"""A clip in the terms that checks use: Z up, body-scaled centimeters, seconds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..body import names, up_and_scale
from ..body.model import Body
from ..data.clip import Clip
from ..math import derived, kinematics, quaternion, signals
from ..math.arrays import TINY, UP, Floats, Ints, batches, length, of_bones, unit
from .mass import center_of_mass

GRAVITY_M_S2 = 9.81
GUESSED_TIP_CM = 15.0  # the length of a head or hand where the skeleton ends at its joint
SMOOTHING_S = 0.02  # Gaussian sigma that quiets capture noise and keeps a heel strike

Estimate = TypeVar("Estimate")


def _mapped(poses: Floats, matrix: Floats) -> Floats:
    """`poses @ matrix`, in Fortran's order."""
    return (matrix.T @ poses.T.reshape(len(matrix), -1)).reshape(poses.shape[::-1]).T


def _judged_bones(clip: Clip, body: Body) -> dict[int, int]:
    tree, skeleton, skin = body.tree, clip.skeleton, clip.scenery and clip.scenery.skin
    parents = {bone: tree.parents[bone] for bone in (*tree.carriers, *tree.members)}
    parents |= zip((*tree.carriers, tree.members[0]), (-1, *tree.carriers), strict=True)
    for bone in sorted(set(range(len(skeleton.names))) - set(parents)):
        line = kinematics.lineage(skeleton.parents, bone)
        # Exports mark IK targets as deforming too. The skin tells them apart, or else their names do.
        is_helper = any(names.suggests(skeleton.names[each], names.HELPER) for each in line if each not in parents)
        if skeleton.deforms[bone] and (bone in skin.bones if skin else not is_helper):
            parents[bone] = next((each for each in line[1:] if each in parents), -1)
    return parents


@dataclass(frozen=True, eq=False)
class Motion:
    body: Body
    rate: float  # samples per second
    positions: Floats  # (N, B, 3)
    rotations: Floats  # (N, B, 4)
    tips: Floats  # (B, 3) in each bone's frame
    # Each bone whose motion is judged, parents first, with the one that it hangs from or -1: the body's carriers, its
    # members, and the deforming bones that have no place in it.
    parents: Mapping[int, int]
    shows_twist: bool = field(default=True, kw_only=True)  # False where the rotations are guessed from the joints
    drifts: bool = field(default=False, kw_only=True)  # see `Clip`
    given: Mapping[Hashable, Any] = field(default_factory=dict)  # for an excerpt, the estimates of the whole clip
    estimates: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def overall(self, key: Hashable, estimate: Callable[[], Estimate]) -> Estimate:
        """What takes the whole clip to estimate, such as the floor. An excerpt is given it, and so is judged alike."""
        self.estimates[key] = self.given[key] if key in self.given else estimate()
        return self.estimates[key]

    @classmethod
    def of(cls, clip: Clip, body: Body) -> Motion:
        upright = quaternion.between(up_and_scale.axis_vector(body.up), UP)
        axes = quaternion.rotate(upright, np.eye(3)) * body.scale
        rotations = clip.rotations
        if body.up != "Z":
            rotations = _mapped(rotations, quaternion.multiply(upright, np.eye(4)))
        positions, tips = _mapped(clip.positions, axes), body.tree.local_tips * body.scale
        for bone in (body.spine[-1], *(arm.end_bone for arm in body.arms)):
            if not body.tree.children[bone] and length(tips[bone]) < TINY and (parent := body.tree.parents[bone]) >= 0:
                onward = quaternion.unrotate(rotations[:, bone], positions[:, bone] - positions[:, parent])
                tips[bone] = unit(np.median(onward, axis=0)) * GUESSED_TIP_CM
        parents, shows_twist = _judged_bones(clip, body), clip.skeleton.shows_twist
        return cls(
            body, clip.sample_rate, positions, rotations, tips, parents, shows_twist=shows_twist, drifts=clip.drifts
        )

    def from_clip_space(self, positions: Floats, rotations: Floats) -> tuple[Floats, Floats]:
        upright = quaternion.between(up_and_scale.axis_vector(self.body.up), UP)
        return quaternion.rotate(upright, positions) * self.body.scale, quaternion.multiply(upright, rotations)

    def to_clip_space(self, positions: Floats, rotations: Floats) -> tuple[Floats, Floats]:
        back = quaternion.inverse(quaternion.between(up_and_scale.axis_vector(self.body.up), UP))
        return quaternion.rotate(back, positions) / self.body.scale, quaternion.multiply(back, rotations)

    def from_clip_points(self, points: Floats) -> Floats:
        return self.from_clip_space(points, quaternion.IDENTITY)[0]

    def to_clip_points(self, points: Floats) -> Floats:
        return self.to_clip_space(points, quaternion.IDENTITY)[0]

    def absorb(self, clip: Clip) -> None:
        """Frees the poses of the clip that this was made from. They are converted back wherever they are read."""
        vars(self).update(rotations=self.rotations.astype(derived.precision(self.rotations), copy=False))
        places, turns = self.positions, self.rotations
        back = quaternion.inverse(quaternion.between(up_and_scale.axis_vector(self.body.up), UP))
        axes, product = quaternion.rotate(back, np.eye(3)) / self.body.scale, quaternion.multiply(back, np.eye(4))
        vars(clip).update(
            positions=derived.array(places.shape, lambda rows, bones: places[rows, bones] @ axes),
            rotations=derived.array(turns.shape, lambda rows, bones: turns[rows, bones] @ product),
        )

    def posed(self, positions: Floats, rotations: Floats) -> Motion:
        """Returns the same body in other poses, which are given in the clip's space."""
        positions, rotations = self.from_clip_space(positions, rotations)
        return replace(self, positions=positions, rotations=rotations)

    def part(self, rows: slice | Ints) -> Motion:
        return replace(self, positions=self.positions[rows], rotations=self.rotations[rows])

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def gravity(self) -> float:
        """In body-scaled cm/s²: a small character falls more body lengths a second."""
        return GRAVITY_M_S2 / self.body.unit * self.body.scale

    @cached_property
    def solid_bones(self) -> list[int]:
        """The bones whose joints lie inside the body."""
        tree = self.body.tree
        return [bone for bone in tree.members if not tree.loose.intersection(tree.lineage(bone))]

    @cached_property
    def center(self) -> Floats:
        """(N, 3) the center of mass."""
        return center_of_mass(self.body, self.positions, self.rotations, self.tips)

    @cached_property
    def own_rotations(self) -> Floats:
        """(N, B, 4) each bone's rotation relative to the bone that it hangs from in the body."""
        if derived.is_worthwhile(self.rotations):
            return derived.array(self.rotations.shape, self._own_rotations_at)
        own = np.empty(self.rotations.shape, order="F")
        for part in batches(own.shape[1], len(self)):
            own[:, part] = self._own_rotations(range(own.shape[1])[part])
        return own

    def _own_rotations_at(self, rows: Any, bones: Any) -> Floats:
        parents = np.array([self.parents.get(bone, -1) for bone in range(self.rotations.shape[1])])[bones]
        turns = self.rotations[rows, bones]
        above = self.rotations[rows][..., parents, :] if isinstance(bones, slice) else self.rotations[rows, parents]
        return np.where((parents < 0)[..., None], turns, quaternion.relative(above, turns))

    def _own_rotations(self, bones: Sequence[int]) -> Floats:
        parents, turns = [self.parents.get(bone, -1) for bone in bones], of_bones(self.rotations, bones)
        own = quaternion.relative(of_bones(self.rotations, np.maximum(parents, 0).tolist()), turns)
        own[:, np.less(parents, 0)] = turns[:, np.less(parents, 0)]
        return own

    @cached_property
    def own_steps(self) -> Floats:
        """(N - 1, B, 3) those rotations' turns from each sample to the next; zero for a bone that is not judged."""
        steps = np.zeros((len(self) - 1, self.rotations.shape[1], 3), np.float32, order="F")
        judged, is_long = sorted(self.parents), derived.is_worthwhile(self.rotations)
        for part in batches(len(judged), len(self)):
            own = self._own_rotations(judged[part]) if is_long else of_bones(self.own_rotations, judged[part])
            steps[:, judged[part]] = quaternion.steps(own)
        return steps

    def lineage(self, bone: int) -> list[int]:
        """The bone and those above it, up to the top of the body."""
        line = [bone]
        while line[-1] != self.body.tree.members[0] and (parent := self.parents.get(line[-1], -1)) >= 0:
            line.append(parent)
        return line

    def samples(self, seconds: float, least: int = 1) -> int:
        return max(round(seconds * self.rate), least)

    def smooth(self, values: Floats, seconds: float = SMOOTHING_S) -> Floats:
        return signals.smooth(values, seconds * self.rate)

    def velocity(self, values: Floats, seconds: float = SMOOTHING_S) -> Floats:
        return signals.derivative(self.smooth(values, seconds), self.rate)

    def place(self, bone: int, local: Floats) -> Floats:
        """(N, 3) where a point fixed in the bone's frame is."""
        return self.positions[:, bone] + quaternion.rotate(self.rotations[:, bone], local)
