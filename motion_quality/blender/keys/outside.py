"""Writes fixes to the other objects that move a rig: the timing of its path, and the targets of its limbs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.data.errors import CannotFix
from ...core.math import quaternion, rigid
from ...core.math.arrays import Floats, length
from ...core.posing.pose import LEVER_CM
from ..animation import actions, carriers, following, layers
from ..animation.actions import Track
from ..rig.channels import rotation_of
from ..rig.dependencies import Dependencies, ik_chains
from ..rig.goal_error import GoalError
from ..rig.snapshot import Snapshot
from ..sampling import switches
from ..sampling.stage import Stage
from . import fix_layer, stack_writer
from .curves import Edit
from .stack_writer import Correction

TOLERANCE_CM = 0.1  # as for a bone's own keys
MARKING_CM = 25.0  # a target this near a hand or a foot places it, even from the heel or the toe
_PLACING = ("IK", "COPY_LOCATION", "COPY_TRANSFORMS")
_TURNING = ("COPY_ROTATION", "COPY_TRANSFORMS")


def owners(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """The objects that a fix of the rig may have keyed. Another armature has fixes of its own."""
    found = [*carriers.of(rig), *(target for _, _, target in _targets(rig)), *switches.props_of(rig)]
    found += [constraint.pole_target for constraint, _ in ik_chains(rig) if constraint.pole_target]
    return [owner for owner in dict.fromkeys(found) if not owner.pose]


def tracks(rig: bpy.types.Object) -> list[Track]:
    """Returns the tracks that may hold the rig's fixes: its own, those of its `owners`, and its path's."""
    paths: list[Any] = [carrier.data for carrier in carriers.of(rig) if carrier.type == "CURVE"]
    return [track for owner in (rig, *owners(rig), *paths) for track in actions.playing_tracks(owner)]


def is_timed_on_layer(rig: bpy.types.Object) -> bool:
    """Whether a change of its path's timing goes to the rig's own layer."""
    return bool((found := following.of(rig)) and found.follower == rig and not found.own_time)


def _targets(rig: Any) -> Iterator[tuple[str, Any, bpy.types.Object]]:
    """Yields each bone with a constraint of it that follows another object as a whole, and that object."""
    for bone in rig.pose.bones:
        for constraint in bone.constraints:
            if (
                constraint.enabled
                and constraint.type in (*_PLACING, *_TURNING)
                and constraint.target
                and not constraint.target.pose
            ):
                yield bone.name, constraint, constraint.target


@dataclass(frozen=True, eq=False)
class Writer:
    scene: bpy.types.Scene
    rig: bpy.types.Object
    clip: Clip
    tidying: ExitStack  # takes what removes a layer that stays empty

    def retime(self, edit: Edit, travel: Floats, scale: float) -> None:
        """Retimes the path so that the rig has gone `travel` (N,) along it. `scale` is the cm of one unit.

        The path's own keys are changed if they time this rig alone. Otherwise its constraint is keyed, on a layer.
        """
        found, frames, rows = following.of(self.rig), self.clip.frames, slice(0, len(travel))
        assert found and self.clip.scenery
        times, offsets = found.timing(self.scene, frames)
        shares, stops = found.shares(times, offsets), not found.is_fixed and carriers.stops_at_ends(found.path.data)
        shown = np.clip(shares, 0, 1) if stops else shares
        # The way that the rig really goes also holds for a path that is scaled unevenly.
        way = length(np.diff(self.clip.scenery.origin.at(frames)[:, :3, 3], axis=0)).sum()
        size = way / np.abs(np.diff(shown)).sum()
        change = shown[0] + np.sign(shares[-1] - shares[0]) * travel / size - shares
        unit = 1 if found.is_fixed else found.path.data.path_duration
        tolerance = unit * TOLERANCE_CM / (size * scale)
        if track := found.own_time:
            correction = Correction(
                carriers.PATH_TIME, "path's time", rows, times[:, None], unit * change[:, None], tolerance
            )
            stack_writer.write(edit, layers.of(found.path.data, track, frames), correction)
            return
        name, sign = ("offset_factor", 1) if found.is_fixed else ("offset", -1)
        path, change = found.constraint.path_from_id(name), sign * unit * change[:, None]
        self.write(
            edit, found.follower, Correction(path, "path's offset", rows, offsets[:, None], change, tolerance), True
        )

    def move_targets(
        self, edit: Edit, stage: Stage, error: GoalError, rows: slice, now: Snapshot, on_layer: bool
    ) -> bool:
        """Moves each animated target along with the hand or foot that it places. Returns whether there was one."""
        names, exact = self.clip.skeleton.names, sorted(error.goals.exact.intersection(error.goals.bones))
        upstream = (
            Dependencies(self.rig, ()).upstream([names[bone] for bone in exact]) if any(_targets(self.rig)) else ()
        )
        used = [(constraint, target) for bone, constraint, target in _targets(self.rig) if bone in upstream]
        placing = dict.fromkeys(
            target for constraint, target in used if constraint.type in _PLACING and actions.playing_tracks(target)
        )
        turning = {
            target
            for constraint, target in used
            if constraint.type in _TURNING or (constraint.type == "IK" and constraint.use_rotation)
        }
        corrections = []
        for target in placing:
            channel = rotation_of(0, target)  # type: ignore[arg-type]
            worlds, bases, places, angles = _played(stage, target, now.frames, channel.property)
            distances = np.median(length(now.poses[0][:, exact] - worlds[:, None, :3, 3]), axis=0) * error.scale
            if distances.min() > MARKING_CM:
                continue
            bone, spaces = exact[int(np.argmin(distances))], worlds @ np.linalg.pinv(bases)
            was, wanted = (rigid.matrices(poses[0][:, bone], poses[1][:, bone]) for poses in (now.poses, error.poses))
            shift, turn = rigid.seen_in(spaces, wanted @ np.linalg.inv(was), places)
            unit = float(np.median(length(spaces[:, :3, 0]))) * error.scale
            corrections.append((target, "location", places, shift, TOLERANCE_CM / unit))
            if target in turning and quaternion.angle_between(turn, quaternion.IDENTITY).any():
                change = channel.turned(angles, turn) - angles
                corrections.append((target, channel.property, angles, change, TOLERANCE_CM / (2 * LEVER_CM)))
        for target, path, values, change, tolerance in corrections:
            label = f"{path.partition('_')[0]} of '{target.name}'"
            self.write(
                edit, target, Correction(path, label, rows, values, change, tolerance, error.goals.own_keys), on_layer
            )
        return bool(corrections)

    def write(self, edit: Edit, owner: bpy.types.Object, correction: Correction, on_layer: bool) -> None:
        frames = self.clip.frames
        if not correction.is_needed.any():
            return
        if not on_layer:
            stack_writer.write(edit, layers.of(owner, None, frames) or [self._first_layer(owner)], correction)
            return
        if owner != self.rig and not actions.playing_tracks(owner) and np.any(correction.values):
            raise CannotFix(f"'{owner.name}' has no animation for a layer to lie on; key its {correction.label} once")
        self.tidying.callback(fix_layer.tidy, owner, fix_layer.paths(fix_layer.opened(self.scene, owner, frames)))
        layer = layers.of_strip(fix_layer.strip_of(owner), frames)
        stack_writer.write_offsets(
            edit,
            owner,
            layer,
            correction,
            layer.times[[0, -1]],
            "splined" if correction.values.shape[1] == 1 else self.clip.keying,
        )

    def _first_layer(self, owner: bpy.types.Object) -> layers.Layer:
        """Returns the layer for an object's first keys. An action made for them goes again if it stays empty."""
        frames, track = self.clip.frames, actions.active_track(owner)
        if owner.library:
            raise CannotFix(f"'{owner.name}' is linked from another file")
        if not track or track.curve_collection is None:
            track = actions.new_track(f"{owner.name}Action", owner.name)
            actions.set_track(owner.animation_data_create(), track)
            self.tidying.callback(_remove_if_empty, track)
        return layers.Layer(track, frames, np.ones(len(frames)), np.zeros(len(frames), bool))


def _remove_if_empty(track: Track) -> None:
    if not track.has_keys:
        bpy.data.actions.remove(track.action)


def _played(stage: Stage, target: bpy.types.Object, frames: Floats, rotation: str) -> list[Floats]:
    """The object's matrices in the world and its own, its location and its rotation, on these frames."""
    rows = []
    for frame in frames:
        stage.evaluated(frame)
        evaluated = stage.current(target)
        rows.append(
            [
                np.array(getattr(evaluated, name), float)
                for name in ("matrix_world", "matrix_basis", "location", rotation)
            ]
        )
    return [np.array(column) for column in zip(*rows, strict=True)]
