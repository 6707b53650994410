"""How an FBX, glTF or USD file is played.

Blender's importers differ from these formats in interpolation, layers, time spans and scaled joints. So Blender never
gets the file itself. It imports a copy whose joints are unscaled at rest, and whose curves are the file's own,
evaluated here at every sample.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from ..core.config.size_limits import MOST_SAMPLES
from ..core.data import timing
from ..core.data.clip import Keying
from ..core.data.curves.invalid import ZERO_SCALE
from ..core.data.errors import InputError
from ..core.math import kinematics, quaternion, rigid
from ..core.math.arrays import Floats

Interpolation = Literal["STEP", "LINEAR", "CUBICSPLINE"]  # by their names in glTF

NODE_PROPERTY = "motion_quality_node"  # the custom property through which a bone tells the index of its node
TAG = re.compile(r"~(\d+)~")
CURVED_SHARE = 0.7  # of the moving curves; capture with a few curves set by hand is still capture
ON_FRAMES_SHARE = 2 / 3  # of all keys; a clip baked at twice the frame rate has only half of them there
SPARSE_SHARE = 0.5  # of its samples; a curve with fewer keys was not baked
LEAST_NESTED = 3  # moving nodes, one inside the other, make a skeleton; a door or a wheeled cart has fewer


class Keys(Protocol):
    """The stored keys of one curve."""

    @property
    def times(self) -> Floats: ...

    @property
    def is_moving(self) -> bool: ...

    @property
    def interpolation(self) -> Interpolation:
        """That of most of its keys."""


@dataclass(frozen=True)
class Reading:
    """What the copy's sampled curves cannot show of an animation."""

    name: str
    fps: float
    keying: Keying
    is_linear: bool  # False if most curves are cubic or stepped, so that the copy's straight lines are no fault
    notes: tuple[str, ...] = ()
    lead_s: float = 0.0  # the time of its first key, in a format whose players start at zero
    title: str = ""  # the file's name, if it holds no other animation

    @classmethod
    def of(
        cls, name: str, curves: Iterable[Keys], fps: float, notes: tuple[str, ...] = (), lead_s: float = 0.0
    ) -> Reading:
        moving = [curve for curve in curves if curve.is_moving]
        most = CURVED_SHARE * len(moving)
        curved = [curve for curve in moving if curve.interpolation != "LINEAR"]
        sparse = Counter(curve.interpolation for curve in curved if _is_sparse(curve.times, fps))
        keying: Keying = "baked"
        if sparse.total() > most:
            keying = "stepped" if sparse["STEP"] > sparse["CUBICSPLINE"] else "splined"
        return cls(name, fps, keying, len(curved) <= most, notes, lead_s)


def _is_sparse(keys: Floats, fps: float) -> bool:
    """Whether a curve has so few keys that they were set by hand, or thinned out."""
    return bool(len(keys) < SPARSE_SHARE * (np.ptp(keys) * fps + 1) + 1)


def tag(animation: int) -> str:
    """An animation's name in the copy, by which its action is found after the import."""
    return f"~{animation}~"


def sample_times(
    keys: Iterable[Floats], fps: float, span: tuple[float, float] | None = None, extrapolates: bool = False
) -> tuple[Floats, tuple[str, ...]]:
    """Returns the seconds at which to sample curves with these key times, and a note if keys lie outside the span.

    `span` is the seconds that the file says it plays. Curves that do not extrapolate are not sampled beyond their keys.
    """
    key_frames = np.concatenate([np.zeros(0), *keys]) * fps
    if not len(frames := np.unique(key_frames)):
        return frames, ()
    start, end = frames[0], frames[-1]
    if span:
        played = np.multiply(span, fps) if extrapolates else np.clip(np.multiply(span, fps), start, end)
        if played[1] > played[0]:  # some exporters leave the span empty
            start, end = played
    if not end - start <= MOST_SAMPLES:
        raise InputError(f"The keys of an animation span more than {MOST_SAMPLES:,} frames")
    # Exporters add keys between the frames where a curve bends fast, which says nothing of the clip's rate.
    is_whole = np.abs(key_frames - key_frames.round()) < timing.SAME_KEY_FRAMES
    regular = key_frames[is_whole] if is_whole.mean() > ON_FRAMES_SHARE else frames
    note = (
        f"The file plays only {start / fps:.2f} s to {end / fps:.2f} s of its keys, "
        f"which reach from {frames[0] / fps:.2f} s to {frames[-1] / fps:.2f} s"
    )
    is_cut = start - frames[0] > 1 or frames[-1] - end > 1
    return timing.sample_frames(regular, start, end, fps) / fps, (note,) if is_cut else ()


def rows_to_key(values: Floats) -> slice:
    """All rows of sampled values, or just the first and the last if they never change."""
    return slice(None) if (values != values[0]).any() else slice(None, None, max(len(values) - 1, 1))


def implied_joints(
    parents: Sequence[int], joints: Collection[int], moved: Collection[int], rigid_parts: Collection[int]
) -> list[int]:
    """Returns the nodes that move as a skeleton does, though the file does not declare them as `joints`.

    A file of animation alone declares none, or only those of the face. Beside a skeleton, any other tree is a prop.
    `rigid_parts` are childless meshes and cameras, which count only if they move.
    """
    moved = set(moved) - set(joints)
    moving_above = [[n for n in kinematics.lineage(parents, node) if n in moved] for node in range(len(parents))]
    tops = {above[-1] for above in moving_above if len(above) >= LEAST_NESTED}
    if joints:
        tops &= {node for joint in joints for node in moving_above[joint]}
    return [
        node
        for node, above in enumerate(moving_above)
        if above and above[-1] in tops and (node in moved or node not in rigid_parts)
    ]


def size_of(matrices: Floats) -> float:
    """The median scale of (N, 4, 4) matrices along Y, a bone's length. Negative if they mirror; 1 if none is valid."""
    axes = matrices[np.isfinite(matrices).all(axis=(1, 2)), :3, :3]
    sizes = np.linalg.norm(axes[:, :, 1], axis=1) * np.sign(np.linalg.det(axes))
    sizes = np.sort(sizes[np.abs(sizes) > ZERO_SCALE])
    return float(sizes[len(sizes) // 2]) if len(sizes) else 1.0


def unscaled(matrix: Floats) -> Floats:
    """A (4, 4) matrix without scale or shear. One that mirrors has all three axes reversed."""
    return rigid.matrices(matrix[:3, 3], quaternion.from_matrix(matrix[:3, :3] / size_of(matrix[None])))
