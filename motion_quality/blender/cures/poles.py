"""Takes a pole round its limb, and clear of the limb's line."""

from __future__ import annotations

import numpy as np

from ...core.data.cures import PoleMove
from ...core.data.errors import CannotFix
from ...core.math import quaternion, rigid
from ...core.math.arrays import dot, length, unit
from ...core.posing.pose import Goals
from .bench import Bench, Control

CLEAR_SHARE = 0.8  # of its way along the limb's line; a pole this far beside it needs few keys to stay on its side


def write(bench: Bench, move: PoleMove, goals: Goals) -> None:
    pole = Control(bench.scene.objects[move.pole.name]) if move.pole.is_object else Control(bench.rig, move.pole.name)
    control = _control_of(bench, pole)
    arms = bench.played(pole, goals.span).worlds[:, :3, 3] - move.roots
    along = dot(arms, move.axes)[:, None]
    across = arms - along * move.axes
    distances = length(across)[:, None]
    distances = distances + move.weights[:, None] * np.maximum(CLEAR_SHARE * np.abs(along) - distances, 0)
    wanted = quaternion.rotate(quaternion.from_rotation_vector(move.axes * move.turns[:, None]), unit(across))
    shifts = goals.strength * (wanted * distances - across)
    played = bench.played(control, goals.span)
    places, _ = played.moved(rigid.matrices(shifts, np.tile(quaternion.IDENTITY, (len(shifts), 1))))
    bench.write(played, control.location, goals.span, places, goals.own_keys)


def _control_of(bench: Bench, pole: Control) -> Control:
    """Returns the pole itself, or the control that a pole of the rig's mechanism hangs from."""
    control = pole
    if pole.bone:
        bone, dependencies = pole.holder(bench.rig), bench.dependencies
        is_mechanism = not dependencies.is_control(bone.name) and bone.parent and bone.parent.custom_shape
        is_its_own = is_mechanism and not any(child.bone.use_deform for child in bone.parent.children_recursive)
        control = Control(bench.rig, bone.parent.name) if is_its_own and len(bone.parent.children) == 1 else pole
    if all(control.location.locks):
        raise CannotFix(f"The {control.location.label()} is locked")
    return control
