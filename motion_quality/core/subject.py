"""All that checks know about a clip. Each part is worked out once, when first needed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from .body.model import Body, find_body
from .channels import Channels, find_channels
from .clip import Clip
from .maths.arrays import Mask
from .motion import Motion
from .settings import Settings
from .support.contacts import Contact, find_contacts
from .support.flight import is_falling
from .support.ground import Ground, find_ground
from .support.soles import Sole, find_soles


@dataclass(frozen=True, eq=False)
class Subject:
    clip: Clip
    settings: Settings

    @cached_property
    def body(self) -> Body:
        return find_body(self.clip, self.settings)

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
    def contacts(self) -> list[Contact]:
        return find_contacts(self.motion, self.soles, self.ground, self.falling) if self.body.legs else []
