"""The character at rest, from which every retargeted action starts."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace

import bpy
import numpy as np

from ...core.config.settings import Settings
from ...core.data.errors import InputError
from ...core.subject import Subject
from .. import inspection
from ..animation import actions
from ..animation.actions import Track
from ..io.clips import Take
from ..keys import baking
from ..rig import channels, completeness
from ..rig.dependencies import Dependencies
from ..sampling import character, sampler, siblings, stage
from .controls import Control

FRAMES = np.arange(1.0, 4.0)  # the fewest that make a clip


@dataclass(frozen=True, eq=False)
class Resting:
    """It serves all the takes of one run."""

    subject: Subject
    values: baking.Channels  # one row
    dependencies: Dependencies
    controls: dict[frozenset[int], list[Control]] = field(default_factory=dict)  # by the bones that they pose

    @property
    def floor(self) -> float:
        """The height that is set, or else that on which the character stands, in the scene's units."""
        subject = self.subject
        if subject.settings.floor is not None:
            return subject.settings.floor
        if floor := subject.character_floor:
            return floor.surface / subject.body.scale
        assert subject.clip.scenery
        return float(subject.clip.scenery.origin.matrices[0, 2, 3])

    @property
    def free(self) -> set[int]:
        """The bones that only their own keys move."""
        return {bone for bone, name in enumerate(self.subject.clip.skeleton.names) if self.dependencies.is_free(name)}

    def key(self, rig: bpy.types.Object, track: Track) -> None:
        baking.write(track, rig, FRAMES[:1], self.values)


def of(scene: bpy.types.Scene, rig: bpy.types.Object, given: Settings) -> Resting:
    """Raises InputError if the rig cannot be posed."""
    others = siblings.tracks_of(rig)
    dependencies = Dependencies(rig, others)
    values, track = _values(rig, others, dependencies), actions.new_track(stage.NAME, rig.name)
    try:
        baking.write(track, rig, FRAMES[:1], values)
        settings = replace(inspection.settings_for(scene, Take(rig, track), given)[0], ground=(), props=())
        reader = sampler.Sampler(scene, rig, track, FRAMES)
        reader.advance(scene, rig, track)
        subject = Subject(reader.clip(scene, rig, settings), settings)
        with stage.staged(scene, rig, track) as staged:
            body = [subject.clip.skeleton.names[bone] for bone in subject.body.tree.members]
            if reason := completeness.why_incomplete(staged, body, FRAMES[0]):
                raise InputError(reason)
    finally:
        bpy.data.actions.remove(track.action)
        character.forget()  # it holds the rest pose as one of the character's actions
    return Resting(subject, values, dependencies)


def _values(rig: bpy.types.Object, others: list[Track], dependencies: Dependencies) -> baking.Channels:
    """Returns all that the other actions key or that is posed by hand, since Blender would leave that as it is."""
    assert rig.pose
    values = {}
    for path in baking.paths_of(others):
        with suppress(ValueError, TypeError):  # it is gone, or no number
            present = np.array(rig.path_resolve(path), float)
            values[path] = channels.RESTING.get((actions.bone_of_path(path) or ("", ""))[1], present)
    for index, bone in enumerate(rig.pose.bones):
        for channel in (channels.location_of(index, bone), channels.rotation_of(index, bone)):
            is_posed = not np.allclose(getattr(bone, channel.property), channels.RESTING[channel.property], atol=1e-5)
            if not values or (is_posed and dependencies.is_control(bone.name)):
                values[channel.path()] = channels.RESTING[channel.property]
    if not values:
        raise InputError(f"'{rig.name}' has no bones")
    return {path: np.array(value, float).reshape(1, -1) for path, value in values.items()}
