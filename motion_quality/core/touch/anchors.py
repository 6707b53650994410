"""The things that a hand can hold or rest on, each as a frame that moves."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..anatomy.capsules import Capsule
from ..data.scenery import Item, Path
from ..math import quaternion
from ..math.arrays import Floats
from ..math.rigid import Poses
from ..motion.motion import Motion
from ..subject import Subject
from . import hands, partners

Kind = Literal["prop", "partner", "hand", "body"]  # a hand that is near several holds the first
World = Callable[[int], Poses]  # gives a bone's places and rotations


@dataclass(frozen=True, eq=False)
class Anchor:
    """It holds no pose of the character, so it stays true while a fix changes those."""

    kind: Kind
    name: str
    name_of_bone: str | None
    carrier: int | None  # the character's own bone that it follows
    positions: Floats  # (N, 3) in that bone's frame, or else in the world
    rotations: Floats  # (N, 4)
    span: slice  # the samples for which it is known
    item: Item | None = None
    capsules: tuple[Capsule, ...] = ()  # of a part of the body

    @property
    def label(self) -> str:
        """As a message names it."""
        if self.carrier is not None and not self.item:
            return self.name
        return f"{self.name_of_bone} of '{self.name}'" if self.name_of_bone else f"'{self.name}'"

    def placed(self, world: World, rows: slice) -> Poses:
        """Its places and rotations on these samples, which are those that `world` gives."""
        if self.carrier is None:
            return self.positions[rows], self.rotations[rows]
        origin, frame = world(self.carrier)
        return origin + quaternion.rotate(frame, self.positions[rows]), quaternion.multiply(frame, self.rotations[rows])


def world_of(motion: Motion, rows: slice = slice(None)) -> World:
    return lambda bone: (motion.positions[rows, bone], motion.rotations[rows, bone])


def palm_in(subject: Subject, hand: int, world: World) -> Floats:
    wrist, rotation = world(hand)
    return wrist + quaternion.rotate(rotation, hands.palm_of(subject, hand))


def seen_from(subject: Subject, hand: int, anchor: Anchor, rows: slice, world: World | None = None) -> Floats:
    """(n, 3) the palm in the anchor's frame, in the clip or in the poses that `world` gives for these samples."""
    world = world or world_of(subject.motion, rows)
    origin, frame = anchor.placed(world, rows)
    return quaternion.unrotate(frame, palm_in(subject, hand, world) - origin)


def of_hand(subject: Subject, hand: int) -> list[Anchor]:
    """What this hand may hold: all but itself and what it carries."""
    every = subject.cached(_holdable)
    return [each for each in every if each.carrier is None or hand not in subject.motion.lineage(each.carrier)]


def named(subject: Subject, hand: int, name: str | None, bone: str | None) -> Anchor | None:
    return next((each for each in of_hand(subject, hand) if (each.name, each.name_of_bone) == (name, bone)), None)


def carrying_hand(subject: Subject, anchor: Anchor) -> int | None:
    """The character's own hand that is the anchor, or that carries it."""
    line = [] if anchor.carrier is None else subject.motion.lineage(anchor.carrier)
    return next((arm.end_bone for arm in hands.arms_of(subject) if arm.end_bone in line), None)


def on_bone(subject: Subject, kind: Kind, bone: int, place: Floats, capsules: tuple[Capsule, ...] = ()) -> Anchor:
    count, name = len(subject.motion), subject.clip.skeleton.names[bone]
    places, turns = np.broadcast_to(place, (count, 3)), np.broadcast_to(quaternion.IDENTITY, (count, 4))
    return Anchor(kind, name, None, bone, places, turns, slice(0, count), capsules=capsules)


def _holdable(subject: Subject) -> list[Anchor]:
    motion, scenery = subject.motion, subject.clip.scenery

    def poses(path: Path, carrier: int | None = None) -> Poses:
        positions, rotations = (part[path.rows(subject.clip.frames)] for part in path.poses)
        if carrier is None:
            return motion.from_clip_space(positions, rotations)
        return positions * subject.body.scale, rotations

    found = [
        Anchor("partner", partner.name, bone, None, *poses(path), partner.span)
        for partner in partners.find(subject)
        for bone, path in partner.palms.items()
    ]
    known = {(each.name, each.name_of_bone) for each in found}
    props = [
        Anchor("prop", item.name, item.bone, item.carrier, *poses(item.path, item.carrier), slice(0, len(motion)), item)
        for item in (scenery.items if scenery else ())
        if (item.name, item.bone) not in known
    ]
    own = [arm.end_bone for arm in hands.arms_of(subject)]
    names = subject.clip.skeleton.names
    marked = dict.fromkeys(each.other for each in subject.clip.marks if each.kind == "held" and not each.other_bone)
    bones = (names.index(name) for name in marked if name in names)  # such as a weapon's bone within the rig
    props += [on_bone(subject, "prop", bone, np.zeros(3)) for bone in bones if bone not in own]
    return [*props, *found, *(on_bone(subject, "hand", hand, hands.palm_of(subject, hand)) for hand in own)]
