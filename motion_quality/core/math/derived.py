"""Poses that are worked out from others when they are read, so that a very long clip need not hold them twice."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from .arrays import Floats

LEAN_BONE_SAMPLES = 2_000_000  # from here on, one more copy of the poses takes over 100 MB


def is_worthwhile(poses: Floats) -> bool:
    return poses.shape[0] * poses.shape[1] >= LEAN_BONE_SAMPLES


def precision(poses: Floats) -> Any:
    """The type in which to keep small measures of these poses. Blender's own are single precision too."""
    return np.float32 if is_worthwhile(poses) else np.float64


def array(shape: tuple[int, ...], work: Callable[[Any, Any], Floats]) -> Floats:
    """A read-only (N, B, K) array whose `[rows, bones]` is `work(rows, bones)`. It can be indexed, or converted."""
    return cast(Floats, _Derived(shape, work))


@dataclass(frozen=True, eq=False)
class _Derived:
    shape: tuple[int, ...]
    work: Callable[[Any, Any], Floats]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Floats:
        rows, bones, parts = (*(index if isinstance(index, tuple) else (index,)), slice(None), slice(None))[:3]
        return self.work(rows, list(bones) if isinstance(bones, tuple) else bones)[..., parts]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:], dtype)
