"""Fixes and compares plain arrays, in this process and without Blender."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.compare.compare import Side, compare
from ..core.compare.report import Comparison
from ..core.config.settings import Settings
from ..core.data import array_clip
from ..core.data.array_clip import Arrays
from ..core.data.report import ClipReport
from ..core.math.arrays import Floats
from ..core.repair.options import FixOptions
from . import edits


@dataclass(frozen=True, eq=False, kw_only=True)
class FixedArrays(Arrays):
    """The fixed motion, in the form and the order of bones that it was given in, with the report on it."""

    rotations: Floats | None
    positions: Floats
    report: ClipReport


def fixed(arrays: Arrays, settings: Settings, options: FixOptions) -> FixedArrays:
    """The given arrays stay as they are, and every value that no fix changes is returned exactly."""
    clip = array_clip.to_clip(arrays)
    edit = edits.of_clip(clip, settings, options)
    changes, rotations = array_clip.changes(arrays.parents, clip, edit.change.after if edit.change else clip), None
    if arrays.rotations is not None:
        turns = array_clip.signed_like(changes.rotations, arrays.rotations)
        rotations = np.where(changes.is_turned[..., None], turns, np.asarray(arrays.rotations, float))
    given = changes.positions if arrays.positions is None else np.asarray(arrays.positions, float)
    positions = np.where(changes.is_moved[..., None], changes.positions, given)
    result = replace(arrays, rotations=rotations, positions=positions)
    return FixedArrays(**vars(result), report=edit.reported(array_clip.to_clip(result)))


def compared(reference: Arrays, candidate: Arrays, settings: Settings, with_curves: bool) -> Comparison:
    first = Side.of(replace(array_clip.to_clip(reference), action="reference"), settings)
    second = Side.of(replace(array_clip.to_clip(candidate), action="candidate"), first.with_same_profile(settings))
    return compare(first, second, with_curves).comparison
