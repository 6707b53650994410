"""Puts a clip's footsteps on its action as pose markers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import bpy

from ...core.config.settings import Settings
from ...core.data.errors import InputError
from ...core.data.report import Footstep
from ...core.measures import footsteps
from .. import comparing
from ..animation import actions
from ..io.clips import Take

PREFIX = "Footstep "  # and then the bone's name


@dataclass(frozen=True)
class Marks:
    action: bpy.types.Action
    steps: tuple[Footstep, ...]
    bones: tuple[str, ...]  # all of the rig

    def write(self) -> None:
        """Replaces the action's earlier footstep markers, and leaves all others."""
        markers: Any = self.action.pose_markers
        ours = {PREFIX + name for name in self.bones}
        for at in reversed(range(len(markers))):
            if markers[at].name in ours:
                markers.remove(markers[at])
        for step in self.steps:
            markers.new(PREFIX + step.bone).frame = round(step.frame)


def find(scene: bpy.types.Scene, take: Take, settings: Settings) -> Marks:
    """Takes the action in its own time, wherever a strip plays it. Raises InputError."""
    sources = list(dict.fromkeys([take.track] if take.track else actions.source_tracks(take.rig)))
    if len(sources) != 1:
        raise InputError(f"'{take.rig.name}' plays {len(sources)} actions; choose one to take the markers")
    if sources[0].action.library:
        raise InputError(f"'{sources[0].action.name}' is linked from another file, so it can take no markers")
    is_layered = not take.track and actions.pushed_strip(take.rig)
    subject = comparing.subject_of(scene, take if is_layered else Take(take.rig, sources[0]), settings)
    return Marks(sources[0].action, footsteps.find(subject), subject.clip.skeleton.names)
