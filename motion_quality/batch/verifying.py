"""What a fixed file must show when it is read back, before it is delivered."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ..core.data.clip import Clip
from ..core.data.curves.model import INVALID
from ..core.data.errors import InputError
from ..core.data.report import ClipReport, has_crash
from ..core.math import quaternion, spans
from ..core.math.arrays import length

SAME_PLACE_LEGS = 0.004  # 3 mm on an adult; hand-keyed curves are fitted to 1 mm each, which adds up along a limb
SAME_TURN_DEG = 1.0  # 3 mm at the end of a hand


class NotAsReportedError(InputError):
    """A written file differs from what its report would say."""

    def __init__(self, message: str, clips: Mapping[int, str] | None = None) -> None:
        super().__init__(message)
        self.clips = clips or {}  # the reason by the index of each clip at fault, if it is known


def require_poses(written: Clip, fixed: Clip, original: Clip, leg_length: float) -> None:
    """Raises NotAsReportedError unless the clip that was read back has the poses of the fixed one."""
    if written.skeleton.names != fixed.skeleton.names:
        raise NotAsReportedError(f"As written, '{fixed.action}' would have other bones")
    # A fix may add keys between the samples, and the written clip then has more of them.
    rows = np.interp(fixed.frames, written.frames, np.arange(len(written.frames))).round().astype(int)
    if np.abs(written.frames[rows] - fixed.frames).max() > 0.1 * fixed.fps / fixed.sample_rate:
        raise NotAsReportedError(f"As written, '{fixed.action}' would have other frames")
    # Where the original has no valid pose, each reader bridges the gap in its own way.
    gaps = (spans.widened(original.span_of(fault), 1) for fault in original.faults if fault.kind in INVALID)
    is_valid = ~spans.to_mask(gaps, len(fixed.frames))
    for bone in np.flatnonzero(fixed.skeleton.deforms):
        shifts = length(written.positions[rows, bone] - fixed.positions[:, bone]) / leg_length
        turns = quaternion.multiply(written.rotations[rows, bone], quaternion.inverse(fixed.rotations[:, bone]))
        degrees = np.degrees(2 * length(turns[:, 1:]))
        degrees *= fixed.skeleton.shows_twist  # joint positions keep no rotations
        if (is_off := is_valid & ((shifts > SAME_PLACE_LEGS) | (degrees > SAME_TURN_DEG))).any():
            raise NotAsReportedError(
                f"As written, '{fixed.skeleton.names[bone]}' would not have its fixed pose "
                f"at frame {fixed.frames[is_off][0]:g} of '{fixed.action}'"
            )


def require_curves(written: Mapping[Any, Any], original: Mapping[Any, Any], fixed: Collection[Any]) -> None:
    """Raises NotAsReportedError unless every curve but the fixed ones is as it was. The values are digests."""
    for curve in (*original, *written):
        if curve not in fixed and written.get(curve) != original.get(curve):
            raise NotAsReportedError(f"As written, a curve that no fix names would change: {curve}")


def require_no_crash(reports: Iterable[ClipReport], target: str | None) -> None:
    """Raises InputError if a check crashed and an earlier output exists, since this result may be worse."""
    if target and os.path.exists(target) and any(map(has_crash, reports)):
        raise InputError(f"A check crashed, so the earlier {target} was kept; the command check names the crash")
