"""All that checks and fixes know about a clip. Each part is worked out once, when first needed."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .body.effective_parents import find_effective_parents
from .body.model import Body, find_body
from .config.profiles import PROFILES, Profile, chosen_for
from .config.settings import Settings
from .contact.body_contact import Clearance, Lean, find_clearance, find_leans
from .contact.flight import is_falling
from .contact.ground import Ground, find_ground
from .contact.soles import Sole, find_soles
from .contact.stance import Contact, find_contacts
from .contact.terrain import Terrain, find_terrain
from .data.clip import Clip
from .math.arrays import Mask
from .motion.blocking import find_blocking
from .motion.cycle import Cycle, find_cycle
from .motion.local_motion import LocalMotion, find_local_motion
from .motion.motion import Motion
from .motion.rest_pose import RestPose, SkinPoints, find_rest_pose

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class Subject:
    clip: Clip
    settings: Settings
    known_body: Body | None = None  # from before an edit, which changes no anatomy
    _derived: dict[Any, Any] = field(default_factory=dict)

    def cached(self, derive: Callable[..., Derived], *arguments: Hashable) -> Derived:
        """What a check or a fix works out for the whole clip, and needs for each finding."""
        if (key := (derive, *arguments)) not in self._derived:
            self._derived[key] = derive(self, *arguments)
        return self._derived[key]

    @cached_property
    def profile(self) -> Profile:
        if self.settings.profile:
            return PROFILES[self.settings.profile]
        return chosen_for(self.clip, is_cycle=bool(self.clip.scenery and self.cycle))

    @cached_property
    def cycle(self) -> Cycle | None:
        return find_cycle(self.motion)

    @cached_property
    def blocking(self) -> Mask:
        is_keyframed = self.clip.keying != "baked" or self.profile.is_keyframed
        return find_blocking(self.local_motion, self.clip.keying == "stepped", is_keyframed)

    @cached_property
    def body(self) -> Body:
        return self.known_body or find_body(self.clip, self.settings)

    @cached_property
    def effective_parents(self) -> tuple[int, ...]:
        return find_effective_parents(self.clip.skeleton, self.body)

    @cached_property
    def motion(self) -> Motion:
        return Motion.of(self.clip, self.body)

    @cached_property
    def local_motion(self) -> LocalMotion:
        return find_local_motion(self.motion)

    @cached_property
    def falling(self) -> Mask:
        return is_falling(self.motion)

    @cached_property
    def soles(self) -> list[Sole]:
        return find_soles(self.motion, self.terrain, self.rest_pose, self.skin_points)

    @cached_property
    def rest_pose(self) -> RestPose | None:
        return find_rest_pose(self.clip, self.motion)

    @cached_property
    def skin_points(self) -> SkinPoints | None:
        return SkinPoints.of(self.clip, self.motion)

    @cached_property
    def terrain(self) -> Terrain:
        is_flat = self.settings.floor is not None
        return Terrain(self.clip, self.motion) if is_flat else find_terrain(self.clip, self.motion)

    @cached_property
    def clearance(self) -> Clearance:
        return find_clearance(self.motion, self.ground, self.terrain, self.skin_points)

    @cached_property
    def leans(self) -> list[Lean]:
        return find_leans(self.motion, self.clearance) if self.body.legs else []

    @cached_property
    def ground(self) -> Ground:
        """Only for a body with legs."""
        floor = None if self.settings.floor is None else self.settings.floor * self.body.scale
        return find_ground(
            self.motion, self.soles, self.falling, floor, self.rest_pose, self.terrain, self.cycle is not None
        )

    @cached_property
    def marked_contacts(self) -> np.ndarray:
        """(N, feet) 1 where the artist says that a foot is planted, -1 where lifted, else 0."""
        said = np.zeros((len(self.motion), len(self.body.legs)), np.int8)
        feet = [self.clip.skeleton.names[leg.foot] for leg in self.body.legs]
        for mark in self.clip.marks:
            if mark.kind != "ignore" and mark.bone in feet:
                span = self.clip.span(mark.frame_start, mark.frame_end)
                said[span, feet.index(mark.bone)] = 1 if mark.kind == "planted" else -1
        return said

    @cached_property
    def contacts(self) -> list[Contact]:
        if not self.body.legs:
            return []
        return find_contacts(self.motion, self.soles, self.ground, self.falling, self.marked_contacts)

    @cached_property
    def feet_down(self) -> Mask:
        """(N, feet)"""
        down = np.zeros((len(self.motion), len(self.body.legs)), bool)
        for contact in self.contacts:
            down[contact.span, contact.foot] = True
        return down
