"""A sampled animation, the same from every source."""

from __future__ import annotations

from collections.abc import Container, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ..math.arrays import Floats
from .annotations import Mark
from .curves.model import Curves, Fault
from .errors import InputError
from .expected import Expected
from .scenery import Scenery
from .strip import Strip
from .timing import SAME_KEY_FRAMES

Keying = Literal["baked", "splined", "stepped"]  # the last two are set by hand
Looping = Literal["marked", "repeated"]  # Blender itself plays a repeated one, with its last key on its first

POSES_STUDIED = 120  # to work out a body; its structure shows in far fewer


@dataclass(frozen=True, eq=False)
class Poses:
    """Poses in no order of time, in the space of `Clip`."""

    positions: Floats  # (P, B, 3)
    rotations: Floats  # (P, B, 4)

    @classmethod
    def of(cls, clip: Clip) -> Poses:
        """Spread evenly over the clip."""
        rows = np.unique(np.linspace(0, len(clip.frames) - 1, POSES_STUDIED).astype(int))
        return cls(clip.positions[rows], clip.rotations[rows])


@dataclass(frozen=True, eq=False)
class Lap:
    """Evenly spaced poses of an action that ends about as it starts, from its first frame to its last."""

    positions: Floats  # (P, B, 3)
    rotations: Floats  # (P, B, 4)
    seconds: float


@dataclass(frozen=True)
class Pole:
    """The pole target of an IK chain, which may be switched off."""

    root: str  # the chain's first bone
    name: str  # of a bone, or of another object
    is_object: bool = False


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Bones in an order that puts parents first."""

    names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for a root
    rest: Floats  # (B, 3) heads in the rest pose, which in BVH need not look like a body
    tips: Floats  # (B, 3) each bone's far end in its own frame; zero if unknown, and never trusted
    deforms: tuple[bool, ...]  # False for a rig's controls and mechanism
    unturnable: frozenset[int] = frozenset()  # bones for which the file can hold no other rotation
    unshiftable: frozenset[int] = frozenset()  # and no other place on their parent
    rest_rotations: Floats | None = None  # (B, 4) where the rest pose is that of a character
    scales: Floats | None = None  # (B,) in a scene: each bone's usual scale, against that of the rest pose
    stretchy: frozenset[int] = frozenset()  # bones that the rig is made to stretch
    shows_twist: bool = True  # False where the rotations were guessed from the joints' places
    character: Character | None = None  # where the rig has several actions
    poles: tuple[Pole, ...] = ()

    def find(self, name: str | None) -> int | None:
        """Returns the bone's index, or None for the name of no bone."""
        return self.names.index(name) if name in self.names else None


@dataclass(frozen=True, eq=False)
class Character:
    """What all the clips of one rig share. Read it through `Subject.character`."""

    poses: Clip  # a few poses of each action, one action after another; its frames only count them
    actions: Mapping[str, slice]  # each action's samples in `poses`, from its first frame to its last
    main_action: str = ""  # the one whose report carries the facts about the rig: the active action, or else the first
    laps: Mapping[str, Lap] = field(default_factory=dict)  # by action; only short ones have one
    subjects: dict[Hashable, Any] = field(default_factory=dict, init=False)  # what was worked out from the poses


@dataclass(frozen=True)
class Unkeyed:
    """A bone's channel that other actions of the rig move, and for which a clip has no key."""

    bone: str
    channel: str  # Blender's path from the bone, such as "location" or '["ik_fk"]'
    mover: str  # the action that moves it furthest
    values: tuple[tuple[int, float], ...]  # each missing component, with the value that its key should have


@dataclass(frozen=True, eq=False)
class Clip:
    """World-space poses at even intervals, in the source's own unit and axes."""

    armature: str
    action: str
    skeleton: Skeleton
    fps: float
    frames: Floats  # (N,) the scene frame of each sample
    positions: Floats  # (N, B, 3) bone heads
    rotations: Floats  # (N, B, 4) wxyz
    usual_up: str  # the axis that the source's format normally has up
    stated_unit: float | None = None  # meters per unit, where the source states it
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    marks: tuple[Mark, ...] = ()
    keying: Keying = "baked"
    scenery: Scenery | None = None  # for a clip from a scene
    faults: tuple[Fault, ...] = ()  # of the stored curves; the poses are bridged across invalid values
    curves: tuple[tuple[str | None, Curves], ...] | None = None  # by bone; read only for plug-ins
    looping: Looping | None = None
    drifts: bool = False  # the body's place is summed from estimated steps, as from video, so its height wanders
    lap: tuple[float, float] | None = None  # the frames of one lap, if a cycle repeats while its armature is carried
    has_more_laps: bool = False  # that cycle is also carried beyond the frames of the clip
    laps_differ: bool = False  # such a cycle has corrections for single laps
    strips: tuple[Strip, ...] = ()  # from the bottom of the NLA up, where any meet or repeat
    lead_s: float = 0.0  # from the time zero, at which an engine starts each lap, to the first key
    title: str = ""  # the name of a file that holds no other clip
    expected: tuple[Expected, ...] | None = None  # the contacts of a reference, which it should have too
    unkeyed: tuple[Unkeyed, ...] = ()
    partners: tuple[Clip, ...] = ()  # the other characters in the same space, each on some or all of these frames

    def __post_init__(self) -> None:
        for name in ("positions", "rotations"):
            object.__setattr__(self, name, np.asfortranarray(getattr(self, name)))
        with np.errstate(invalid="ignore", over="ignore"):
            if np.isfinite(self.positions.sum() + self.rotations.sum()):  # the quickest way to tell
                return
        if (broken := ~(np.isfinite(self.positions).all(axis=2) & np.isfinite(self.rotations).all(axis=2))).any():
            sample, bone = np.argwhere(broken)[0]
            name, frame = self.skeleton.names[bone], self.frames[sample]
            raise InputError(f"The pose of '{name}' is not a finite number at frame {frame:g}")

    def copy(self) -> Clip:
        """Returns a clip with its own copy of the poses."""
        return replace(self, positions=self.positions.copy("F"), rotations=self.rotations.copy("F"))

    def keyed(self, channels: Container[tuple[str | None, str]]) -> Clip:
        """Returns the clip as it is once these bones' channels have keys."""
        unkeyed = tuple(found for found in self.unkeyed if (found.bone, found.channel) not in channels)
        return self if unkeyed == self.unkeyed else replace(self, unkeyed=unkeyed)

    def part(self, rows: slice) -> Clip:
        """These samples alone, with the faults that touch them."""
        frames = self.frames[rows]
        faults = tuple(each for each in self.faults if each.frame_start <= frames[-1] and each.frame_end >= frames[0])
        return replace(
            self, frames=frames, positions=self.positions[rows], rotations=self.rotations[rows], faults=faults
        )

    def span(self, frame_start: float, frame_end: float) -> slice:
        """The samples within these inclusive frames; empty if there are none."""
        start, stop = np.searchsorted(self.frames, [frame_start - SAME_KEY_FRAMES, frame_end + SAME_KEY_FRAMES])
        return slice(int(start), int(max(start, stop)))

    def span_of(self, fault: Fault) -> slice:
        return self.span(fault.frame_start, fault.frame_end)

    @property
    def sample_rate(self) -> float:
        """Samples per second."""
        if len(self.frames) < 2:
            return self.fps
        return float(self.fps * (len(self.frames) - 1) / (self.frames[-1] - self.frames[0]))
