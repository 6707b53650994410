"""Lines to draw over a clip, in its own space."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..math import quaternion
from ..math.arrays import TINY, Floats, Ints, length
from ..motion.motion import Motion

Color = tuple[float, ...]
Ink = Literal["defect", "true", "plain"]

LONGEST_TIP_CM = 30.0  # a head's length; a last bone is drawn no longer than this, or than its parent


@dataclass(frozen=True, eq=False)
class Figure:
    """Lines that move with the frame, such as a stick figure."""

    frames: Floats  # (N,)
    lines: Floats  # (N, lines, 2, 3); NaN while a line is not shown

    @classmethod
    def of(cls, motion: Motion, frames: Floats, lines: Floats) -> Figure:
        return cls(frames, motion.to_clip_points(lines).astype(np.float32))

    def at(self, frame: float) -> Floats | None:
        """The (lines, 2, 3) lines at a frame, or None outside the figure's frames."""
        if not self.frames[0] - 0.5 <= frame <= self.frames[-1] + 0.5:
            return None
        place = float(np.interp(frame, self.frames, np.arange(len(self.frames))))
        before, after = self.lines[int(place)], self.lines[min(int(place) + 1, len(self.lines) - 1)]
        lines = before + (after - before) * (place % 1) if place % 1 else before
        return lines[np.isfinite(lines).all(axis=(1, 2))]


@dataclass(frozen=True, eq=False)
class Spacing:
    """A point's trail with a bead on each frame. It keeps its times, so that a moving camera can carry it."""

    frames: Floats  # (n,)
    points: Floats  # (n, 3)
    flawed: slice
    radius: float  # of a bead

    def nearest(self, point: Floats) -> int:
        return int(np.argmin(length(self.points - point)))

    @property
    def lines(self) -> list[tuple[Floats, Ink]]:
        def beaded(points: Floats) -> Floats:
            return np.concatenate([joined(points), ball(points, self.radius).reshape(-1, 2, 3)])

        return [(beaded(self.points), "plain"), (beaded(self.points[self.flawed]), "defect")]


@dataclass(eq=False)
class Sketch:
    lines: list[tuple[Floats, Ink]] = field(default_factory=list)  # (lines, 2, 3) that stay
    figures: list[tuple[Figure, Ink]] = field(default_factory=list)
    labels: list[tuple[Floats, str]] = field(default_factory=list)
    spacing: Spacing | None = None


def far_end(motion: Motion, bone: int, rows: slice | Ints = slice(None)) -> Floats:
    """(n, 3) where a bone is drawn to: the next joint, or else its tip. Importers guess tails, and often wildly."""
    tree = motion.body.tree
    if children := tree.children[bone]:
        # A chest leads on to the neck and the hips to the spine, although a limb is the longer chain.
        to_limbs = {above for limb in motion.body.limbs for above in tree.lineage(limb.root)}
        onward = [child for child in children if child in motion.body.spine or child not in to_limbs]
        joint = tree.main_chain(bone)[1]
        if onward and joint not in onward:
            joint = max(onward, key=lambda child: (child in motion.body.spine, len(tree.main_chain(child))))
        return motion.positions[rows, joint]
    most = max(tree.links[bone] * motion.body.scale, LONGEST_TIP_CM)
    tip = motion.tips[bone] * min(most / max(float(length(motion.tips[bone])), TINY), 1)
    return motion.positions[rows, bone] + quaternion.rotate(motion.rotations[rows, bone], tip)


def figure_of(motion: Motion, rows: slice | Ints) -> Floats:
    """A stick figure as (n, lines, 2, 3): a line from each joint to its parent, and one along each last bone."""
    tree, bones = motion.body.tree, motion.solid_bones
    ends = [bone for bone in bones if not tree.children[bone]]
    positions = motion.positions[rows]
    links = np.stack([positions[:, bones[1:]], positions[:, [tree.parents[bone] for bone in bones[1:]]]], axis=2)
    tips = np.stack([far_end(motion, bone, rows) for bone in ends], axis=1)
    return np.concatenate([links, np.stack([positions[:, ends], tips], axis=2)], axis=1)


def joined(points: Floats) -> Floats:
    """Turns the (..., K, 3) points of a path into its (..., K - 1, 2, 3) lines."""
    return np.stack([points[..., :-1, :], points[..., 1:, :]], axis=-2)


def ring(centers: Floats, radius: float, axes: tuple[int, int] = (0, 1), corners: int = 16) -> Floats:
    """The (..., corners, 2, 3) lines of a circle around each of (..., 3) centers."""
    angles = np.linspace(0, 2 * np.pi, corners + 1)[:, None]
    return joined(
        centers[..., None, :] + radius * (np.cos(angles) * np.eye(3)[axes[0]] + np.sin(angles) * np.eye(3)[axes[1]])
    )


def ball(centers: Floats, radius: float) -> Floats:
    return np.concatenate([ring(centers, radius, axes, 12) for axes in ((0, 1), (1, 2), (0, 2))], axis=-3)
