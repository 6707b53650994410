"""Saves the user's grips as marks."""

from __future__ import annotations

import bpy

from ...core.config.settings import unknown_name
from ...core.data.annotations import Mark
from ...core.data.errors import InputError
from ...core.subject import Subject
from ...core.touch import hands
from . import stored, stored_marks


def mark(
    rig: bpy.types.Object,
    subject: Subject,
    hand: str,
    frames: tuple[float, float],
    held: tuple[bpy.types.Object | None, str | None],
    is_held: bool = True,
) -> None:
    """`held` is an object and its bone; without an object, it is the other hand. Raises InputError."""
    every = [subject.clip.skeleton.names[arm.end_bone] for arm in hands.arms_of(subject)]
    if hand not in every:
        raise unknown_name("hand", hand, every)
    (prop, bone), others = held, [name for name in every if name != hand]
    if prop is None and (bone or not others):
        raise InputError("Choose the object that the hand holds")
    bones = prop.pose.bones.keys() if prop and prop.pose else []
    if bone and bone not in bones:
        raise unknown_name("bone", bone, bones)
    if prop == rig and (not bone or bone == hand):
        raise InputError("Choose another bone of this armature for the hand to hold")
    other, bone = (others[0], None) if prop is None else (bone, None) if prop == rig else (prop.name, bone or None)
    add(rig, subject, is_held, hand, (other, bone), frames)


def add(
    rig: bpy.types.Object,
    subject: Subject,
    is_held: bool,
    hand: str,
    names: tuple[str | None, str | None],
    frames: tuple[float, float],
) -> None:
    """`names` are those by which a report knows what is held."""
    grip = Mark(
        kind="held" if is_held else "released",
        bone=hand,
        frame_start=frames[0],
        frame_end=frames[1],
        other=names[0],
        other_bone=names[1],
    )
    with stored.readable():
        stored_marks.add(rig, subject.clip.frames, grip)
