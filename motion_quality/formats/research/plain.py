"""The plain layout, for any skeleton. Its keys are the arguments of `api.check_arrays`."""

from __future__ import annotations

from typing import Any

from ...core.config import size_limits
from ...core.data import array_clip
from ...core.data.clip import Clip
from ...core.data.errors import InputError
from .reading import VIDEO_HZ, Entry, Reading, Take, named, numbers, rate_of, single
from .stored import Array

POSE_KEYS = ("rotations", "positions")


def takes(reading: Reading, entry: Entry) -> list[Take]:
    tree, offsets, turns, places = (entry.array(key) for key in ("parents", "offsets", "rotations", "positions"))
    if not tree or len(tree.shape) != 1 or not (poses := turns or places) or len(poses.shape) < 2:
        return []
    if tree.size > size_limits.MOST_BONES:
        size_limits.refuse_beyond(range(tree.size), 0)
    parents = array_clip.indices(tree.read().tolist())
    reading.reserve(array_clip.tree_of(parents), poses.shape[0])
    for key, array in (("offsets", offsets), ("rotations", turns), ("positions", places)):
        if array and array.size > 4 * len(parents) * poses.shape[0]:
            raise InputError(f"'{key}' has the shape {array.shape}, which does not fit {len(parents)} parents")
    rate, notes = rate_of(reading, entry, VIDEO_HZ, "video")
    rest, rotations, positions = (numbers(array) if array else None for array in (offsets, turns, places))
    clip = array_clip.from_arrays(parents, rate, rest, rotations, positions, _names(entry.get("names")))
    if turns:
        clip = array_clip.rigid_below(clip, 1 if places else 0)

    def store(fixed: Clip) -> None:
        changes = array_clip.changes(parents, clip, fixed)
        if turns:
            turns.store(array_clip.signed_like(changes.rotations, rotations), changes.is_turned[..., None])
        if places:
            places.store(changes.positions, changes.is_moved[..., None])

    return [Take(named(clip, entry.name, notes), store)]


def _names(value: Any) -> list[str] | None:
    if isinstance(value, Array) and len(value.shape) == 1 and value.size <= size_limits.MOST_BONES:
        value = value.read().tolist()
    if value is not None and not isinstance(value, list):
        raise InputError("'names' must be a list with one name for each parent")
    # MATLAB pads names with spaces.
    return value and [str(single(name)).strip() for name in value]
