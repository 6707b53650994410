"""What a plug-in sees of a clip, and what it reports. docs/scripting.md makes all of it public."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..checks.base import NotApplicable
from ..math.arrays import Floats
from ..subject import Subject


@dataclass(frozen=True)
class Defect:
    message: str
    bone: str | None = None  # None for the whole body
    frames: tuple[float, float] | None = None  # the first and the last; None for the whole clip
    value: float = 1.0  # in the check's unit


@dataclass(frozen=True, eq=False)
class Keys:
    bone: str | None  # None for the armature object
    channel: str  # such as "scale"
    frames: Floats  # (K,) in the action's own time
    values: Floats  # (K, width)


class ClipView:
    """A clip in world space, in meters with Z up. Its arrays are read-only copies."""

    def __init__(self, subject: Subject) -> None:
        clip = subject.clip
        self._subject = subject
        self.armature, self.action, self.fps = clip.armature, clip.action, clip.fps
        self.bones, self.parents = clip.skeleton.names, clip.skeleton.parents
        self.frames = _read_only(clip.frames)

    @cached_property
    def positions(self) -> Floats:
        """(N, B, 3) the bones' heads."""
        body = self._subject.body
        return _read_only(self._subject.motion.positions * (body.unit / body.scale))

    @cached_property
    def rotations(self) -> Floats:
        """(N, B, 4) wxyz."""
        return _read_only(self._subject.motion.rotations)

    @cached_property
    def keys(self) -> tuple[Keys, ...]:
        """The keyed transform channels. Reading them skips the check for a clip that did not come from an action."""
        if (channels := self._subject.clip.curves) is None:
            raise NotApplicable("The clip has no F-Curves")
        return tuple(
            Keys(bone, curves.channel, _read_only(curves.frames), _read_only(curves.values))
            for bone, curves in channels
        )


def _read_only(values: Floats) -> Floats:
    copy = np.array(values)
    copy.flags.writeable = False
    return copy
