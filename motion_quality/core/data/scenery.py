"""What a scene adds to a skeleton: the body's surface, and things to stand on. All in the clip's space."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ..math import rigid
from ..math.arrays import Floats, Ints
from .skin_mesh import SkinMesh


@dataclass(frozen=True, eq=False)
class Skin:
    """The few vertices that can be the lowest of their bone."""

    rest: Floats  # (P, 3) in the skeleton's rest pose
    bones: Ints  # (P, influences) the strongest first
    weights: Floats  # (P, influences)
    scales: Floats  # (B,) each bone's usual size in the clip, against that at rest


@dataclass(frozen=True, eq=False)
class Path:
    """An object's transform over time."""

    frames: Floats  # (M,) one, if it never moves
    matrices: Floats  # (M, 4, 4)

    @classmethod
    def of(cls, frames: Floats, matrices: Floats) -> Path:
        return cls(frames, matrices) if np.ptp(matrices, axis=0).any() else cls(frames[:1], matrices[:1])

    @cached_property
    def poses(self) -> rigid.Poses:
        return rigid.poses_of(self.matrices)

    def rows(self, frames: Floats) -> Ints:
        return np.interp(frames, self.frames, np.arange(len(self.frames))).round().astype(int)

    def at(self, frames: Floats) -> Floats:
        return self.matrices[self.rows(frames)]

    def velocities(self, frames: Floats, points: Floats) -> Floats:
        """The velocities per frame of (N, K, 3) points that are fixed to the object."""
        if len(self.frames) < 2:
            return np.zeros(points.shape)
        rates = np.gradient(self.matrices, self.frames, axis=0)[self.rows(frames)] @ np.linalg.pinv(self.at(frames))
        return np.einsum("nij,nkj->nki", rates[:, :3, :3], points) + rates[:, None, :3, 3]


class Surface(Protocol):
    """Something that may be ground."""

    @property
    def name(self) -> str: ...

    @property
    def path(self) -> Path: ...

    def rises(self, frames: Floats, points: Floats, up: Floats, headroom: float) -> Floats:
        """(N, K) how far the surface lies above each of (N, K, 3) points; NaN where it is not, or the point is NaN.

        The search starts `headroom` above the point. A slab that is wholly above it, such as a table, is passed.
        """


class Prop(Surface, Protocol):
    """Something that the body must keep out of."""

    @property
    def size(self) -> float:
        """The longest side of its box."""

    @property
    def points(self) -> Floats:
        """(K, 3) spread over its surface, where it is on its first frame."""

    def depths(self, frames: Floats, points: Floats, reach: float) -> Floats:
        """(N, K) how deep (N, K, 3) points lie; negative outside, and -inf well beyond `reach`."""


@dataclass(frozen=True)
class Pacing:
    """The armature follows a path, whose timing a fix can change."""

    room: float  # how far the path leads on from where the clip starts; infinite for a closed one


@dataclass(frozen=True, eq=False)
class Item:
    """Something that a hand may hold."""

    name: str
    bone: str | None  # of that object, if it is a rig
    path: Path  # in the frame of its carrier, or else in the clip's space
    carrier: int | None = None  # the character's own bone that it follows
    shape: Prop | None = None  # in the item's own frame, without its scale; None if only a mark says that it is held


@dataclass(frozen=True, eq=False)
class Scenery:
    origin: Path  # of the armature object
    is_carried: bool = False  # by a parent or a constraint
    skin: Skin | None = None
    surfaces: tuple[Surface, ...] = ()
    is_ground_chosen: bool = False  # by the user; otherwise the surfaces are only candidates
    props: tuple[Prop, ...] = ()
    pacing: Pacing | None = None
    skin_mesh: SkinMesh | None = None
    items: tuple[Item, ...] = ()
