"""All that checks and fixes know about a clip. Each part is worked out once, when first needed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .body.leaders import find_leaders
from .body.model import Body, find_body
from .channels import Channels, find_channels
from .clip import Clip
from .maths import spans
from .maths.arrays import Mask
from .motion import Motion
from .settings import Settings
from .support.contacts import Contact, find_contacts
from .support.flight import is_falling
from .support.ground import Ground, find_ground
from .support.soles import Sole, find_soles

if TYPE_CHECKING:
    from .checks.base import Check

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class Subject:
    clip: Clip
    settings: Settings
    known_body: Body | None = None  # from before an edit, which changes no anatomy
    _derived: dict[Any, Any] = field(default_factory=dict)

    def once(self, derive: Callable[[Subject], Derived]) -> Derived:
        """What a check or a fix works out for the whole clip, and needs for each finding."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]

    def limit(self, check: Check) -> float:
        return self.settings.limits.get(check.id, check.limit)

    @cached_property
    def body(self) -> Body:
        return self.known_body or find_body(self.clip, self.settings)

    @cached_property
    def leaders(self) -> tuple[int, ...]:
        return find_leaders(self.clip.skeleton, self.body)

    @cached_property
    def motion(self) -> Motion:
        return Motion.of(self.clip, self.body)

    @cached_property
    def channels(self) -> Channels:
        return find_channels(self.motion)

    @cached_property
    def falling(self) -> Mask:
        return is_falling(self.motion)

    @cached_property
    def soles(self) -> list[Sole]:
        return find_soles(self.motion)

    @cached_property
    def ground(self) -> Ground:
        """Only for a body with legs."""
        floor = self.settings.floor
        return find_ground(self.motion, self.soles, self.falling, None if floor is None else floor * self.body.scale)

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

    def meant(self, check: str, bone: int) -> Mask:
        """(N,) where the artist ignored a finding of this check on this bone."""
        name = self.clip.skeleton.names[bone]
        marks = (mark for mark in self.clip.marks if mark.check == check and mark.bone in (name, None))
        return spans.to_mask((self.clip.span(mark.frame_start, mark.frame_end) for mark in marks), len(self.motion))
