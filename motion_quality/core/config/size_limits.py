"""The largest clip that is analyzed. Each limit lies far above real use, and keeps a wrong file from filling memory."""

from __future__ import annotations

from collections.abc import Sequence

from ..data.errors import InputError

MOST_SAMPLES = 2_000_000  # over four hours at 120 Hz
MOST_BONES = 5000  # a film rig with its face and mechanism has 2,000
DEEPEST = 500  # bones from a root to a tip; a rope or a snake has 100
MOST_POSES = 50_000_000  # samples times bones: 100 minutes of 65 bones at 120 Hz, in about 14 GB


def refuse_beyond(parents: Sequence[int], samples: int) -> None:
    """Raises InputError for a clip that is too large. The bones must be listed parents first."""
    if len(parents) > MOST_BONES:
        raise InputError(f"The skeleton has {len(parents):,} bones, and at most {MOST_BONES:,} are analyzed")
    depths: list[int] = []
    for parent in parents:
        depths.append(1 + (depths[parent] if parent >= 0 else 0))
    if max(depths, default=0) > DEEPEST:
        raise InputError(f"The bones are nested {max(depths):,} deep, and at most {DEEPEST} are analyzed")
    if samples > (most := min(MOST_SAMPLES, MOST_POSES // max(len(parents), 1))):
        raise InputError(
            f"The clip has {samples:,} samples, and of {len(parents):,} bones at most {most:,} are analyzed"
        )
