"""What scripts call. Everything in `__all__` is public and keeps working in later releases."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from .batch import run
from .batch.worker import Worker
from .core import array_clip
from .core.analysis import analyze
from .core.errors import InputError
from .core.fixes.base import BLEND_S
from .core.repair.order import Order
from .core.report import (
    BodyReport,
    CheckResult,
    ClipReport,
    Contact,
    FileReport,
    Finding,
    Footfall,
    FrameRange,
    Measurements,
    Repair,
)
from .core.selection import Selection
from .core.settings import Settings
from .formats import reference, report_json, report_text

if TYPE_CHECKING:
    import bpy
    from numpy.typing import ArrayLike

__all__ = [
    "BodyReport",
    "CheckResult",
    "ClipReport",
    "Contact",
    "FileReport",
    "Finding",
    "Footfall",
    "FrameRange",
    "InputError",
    "Measurements",
    "Repair",
    "Settings",
    "check",
    "check_armature",
    "check_arrays",
    "explain",
    "fix",
    "fix_armature",
    "to_json",
    "to_text",
]


def check(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    settings: Settings | None = None,
    armature: str | None = None,
    action: str | None = None,
    all_actions: bool = False,
) -> list[FileReport]:
    """Checks files and folders, as the command `check` does. A file that cannot be read gets an `error`.

    Formats other than BVH open in a second Blender, so the caller's scene is left alone.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    with closing(Worker()) as worker:
        return run.check_paths(listed, Selection(armature, action, all_actions), settings or Settings(), worker.run)


def fix(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    output: str | os.PathLike[str] | None,
    settings: Settings | None = None,
    frames: tuple[float, float] | None = None,
    strength: float = 1.0,
    blend: float = BLEND_S,
    armature: str | None = None,
    action: str | None = None,
    all_actions: bool = False,
) -> list[FileReport]:
    """Fix All on files and folders, as the command `fix` does. Each report is that of the result, with `repairs`.

    output: a file for one file, else a folder; None for a dry run.
    frames: fix only findings within this first and last frame.
    strength, blend: the share of each correction, and the seconds in which it blends in and out.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    selection, order = Selection(armature, action, all_actions), Order(frames=frames, strength=strength, blend=blend)
    with closing(Worker()) as worker:
        return run.fix_paths(listed, selection, settings or Settings(), order, output, worker.run)


def fix_armature(
    armature: bpy.types.Object,
    *,
    action: bpy.types.Action | None = None,
    settings: Settings | None = None,
    frames: tuple[float, float] | None = None,
    strength: float = 1.0,
    blend: float = BLEND_S,
) -> ClipReport:
    """Fix All on an armature object in the running Blender. The panel can revert each fix. Raises InputError."""
    from .blender import clips, repairing

    order = Order(frames=frames, strength=strength, blend=blend)
    return repairing.fix_take(*clips.take_of(armature, action), settings or Settings(), order)


def check_armature(
    armature: bpy.types.Object, *, action: bpy.types.Action | None = None, settings: Settings | None = None
) -> ClipReport:
    """Checks an armature object in the running Blender, as it plays in the scene or with another action.

    The settings saved from the panel apply wherever `settings` is silent. Raises InputError.
    """
    from .blender import clips, inspection

    return inspection.check_take(*clips.take_of(armature, action), settings or Settings())


def check_arrays(
    parents: Sequence[int],
    *,
    rate: float,
    offsets: ArrayLike | None = None,
    rotations: ArrayLike | None = None,
    positions: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    settings: Settings | None = None,
) -> ClipReport:
    """Checks plain arrays, without Blender. The first sample is frame 1. Raises InputError.

    parents: each bone's parent index, -1 for the root; in any order.
    rate: samples per second.
    offsets: (bones, 3) rest offsets from the parent. Needed with `rotations`.
    rotations: (frames, bones, 4) wxyz quaternions relative to the parent.
    positions: alone, (frames, bones, 3) joints in world space; beside `rotations`, (frames, 3) of the root.
    """
    return analyze(array_clip.from_arrays(parents, rate, offsets, rotations, positions, names), settings or Settings())


def explain(check: str | None = None) -> str:
    """A check's method, limit and false alarms, or a fix's method; without an id, a line on each."""
    return reference.explain(check)


def to_json(files: Sequence[FileReport]) -> str:
    """The document that `check --format json` prints."""
    return report_json.dumps(files)


def to_text(files: Sequence[FileReport]) -> str:
    """The report that `check` prints. Its wording may change; parse the JSON instead."""
    return report_text.dumps(files)
