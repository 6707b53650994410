"""All that checks and fixes know about a clip. Each part is worked out once, when first needed."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np

from .body import sharing
from .body.effective_parents import find_effective_parents
from .body.model import Body, find_body
from .config.profiles import PROFILES, Profile, blended, chosen_for
from .config.settings import Settings
from .contact.clearance import Clearance
from .contact.floor import CharacterFloor, find_character_floor, origin_height
from .contact.footing import OFF_THE_FLOOR, answer_in, is_named_for_the_air
from .contact.ground import Ground, Site
from .contact.model import Contact
from .contact.soles import Sole, find_soles
from .contact.stance import UNLOADED_SHARE
from .contact.support import Support, find_support, load_of, without_feet
from .contact.terrain import Terrain, find_terrain
from .data.clip import Clip
from .data.expected import Expected
from .math.arrays import Mask
from .motion.blocking import find_blocking, has_still_joints
from .motion.cycle import Cycle, find_cycle, unrolled
from .motion.local_motion import LocalMotion, find_local_motion
from .motion.motion import Motion
from .motion.rest_pose import RestPose, SkinPoints, find_rest_pose

Derived = TypeVar("Derived")
Measure = TypeVar("Measure", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Fitted:
    """What was fitted to a whole clip. An edited or cut copy is given it, so that it is judged alike."""

    body: Body
    profile: Profile
    # The rest is for an excerpt, which is too short to estimate these from, and for a take that is too rough.
    levers: LocalMotion | None = None
    estimates: Mapping[Hashable, Any] = field(default_factory=dict)  # those of `Motion.overall`
    derived: Mapping[Hashable, Any] = field(default_factory=dict)  # those results of `Subject.cached` that have no time


def _measurement(measure: Callable[[Subject], Derived]) -> cached_property[Derived]:
    """A cached property that is read from `Subject.measured`, if there is one."""
    return cached_property(lambda self: getattr(self.measured, measure.__name__) if self.measured else measure(self))


@dataclass(frozen=True, eq=False)
class Subject:
    clip: Clip
    settings: Settings
    given: Fitted | None = None  # if None, it is fitted to this clip
    # The samples of each action; only a `character` has several.
    action_rows: tuple[slice, ...] = field(default=(slice(None),), kw_only=True)
    measured: Subject | None = field(default=None, kw_only=True)  # whose measurements stand in for this one's
    _derived: dict[Any, Any] = field(default_factory=dict, kw_only=True)

    def cached(self, derive: Callable[..., Derived], *arguments: Hashable) -> Derived:
        """Returns `derive(self, *arguments)`, worked out once. It is for what each finding needs of the whole clip."""
        if (key := (derive, *arguments)) not in self._derived:
            shared = self.given.derived if self.given else {}
            self._derived[key] = shared[key] if key in shared else derive(self, *arguments)
        return self._derived[key]

    @property
    def fitted(self) -> Fitted:
        return self.given or Fitted(self.body, self.profile)

    def edited(self, clip: Clip) -> Subject:
        """Returns the subject of a changed copy of the clip, which has the same body and profile."""
        return Subject(clip, self.settings, self.fitted)

    def unrolled(self, cycle: Cycle, seconds: float) -> tuple[Subject, int]:
        """Returns a cycle with enough laps on each side to fill this time, and how many samples lie before it."""
        repeats = math.ceil(self.motion.samples(seconds) / cycle.period)
        return self.edited(unrolled(self.clip, self.motion, cycle, repeats)), repeats * cycle.period

    def reposed(self, clip: Clip) -> Subject:
        """Returns a subject with these poses, but with this one's contacts and other measurements. It is quick."""
        return Subject(clip, self.settings, self.fitted, measured=self, _derived=self._derived)

    def expecting(self, contacts: tuple[Expected, ...]) -> Subject:
        """Returns the subject of the same poses, which should have these contacts of a reference."""
        return Subject(replace(self.clip, expected=contacts), self.settings, self.fitted, measured=self)

    @cached_property
    def profile(self) -> Profile:
        if self.given:
            return self.given.profile
        if name := self.settings.profile:
            return PROFILES[name] if self.settings.game_share is None else blended(name, self.settings.game_share)
        return chosen_for(
            self.clip, bool(self.clip.scenery and self.cycle), lambda: has_still_joints(self.local_motion)
        )

    @_measurement
    def is_hand_keyed(self) -> bool:
        """Whether the keys or the motion show an animator's hand. A short capture has a game's profile without it."""
        return self.clip.keying != "baked" or (self.profile.is_keyframed and has_still_joints(self.local_motion))

    @_measurement
    def cycle(self) -> Cycle | None:
        return None if self.given and self.given.levers else find_cycle(self.motion)

    @_measurement
    def blocking(self) -> Mask:
        is_keyframed = self.clip.keying != "baked" or self.profile.is_keyframed
        return find_blocking(self.local_motion, self.clip.keying == "stepped", is_keyframed)

    @cached_property
    def body(self) -> Body:
        if self.given:
            return self.given.body
        if self.character is self:
            return find_body(self.clip, self.settings)
        return sharing.body_for(self.clip, self.character.clip, self.character.body)

    @property
    def character(self) -> Subject:
        """The subject that all clips of the rig share, or this one if the rig has no other action.

        Its samples are a few poses of each action, in no order of time. What it has `cached` serves every clip.
        """
        return self._shared or self

    @cached_property
    def _shared(self) -> Subject | None:
        if not (character := self.clip.skeleton.character):
            return None
        variant = sharing.Variant.of(self.clip, character.poses, self.settings)
        if variant not in character.subjects:
            rows = tuple(character.actions.values())
            character.subjects[variant] = Subject(variant.applied(character.poses), variant.settings, action_rows=rows)
        return character.subjects[variant]

    @_measurement
    def effective_parents(self) -> tuple[int, ...]:
        return find_effective_parents(self.clip.skeleton, self.body)

    @cached_property
    def motion(self) -> Motion:
        motion = Motion.of(self.clip, self.body)
        if self.given and self.given.levers:
            motion = replace(motion, tips=self.given.levers.motion.tips)
        return replace(motion, given=self.given.estimates) if self.given and self.given.estimates else motion

    @_measurement
    def local_motion(self) -> LocalMotion:
        if self.given and self.given.levers:
            return self.given.levers.of(self.motion)
        return find_local_motion(self.motion)

    @_measurement
    def falling(self) -> Mask:
        return load_of(self.motion) < UNLOADED_SHARE

    @_measurement
    def soles(self) -> list[Sole]:
        return find_soles(self.motion, self.terrain, self.rest_pose, self.skin_points)

    @_measurement
    def rest_pose(self) -> RestPose | None:
        return find_rest_pose(self.clip, self.motion)

    @_measurement
    def skin_points(self) -> SkinPoints | None:
        return SkinPoints.of(self.clip, self.motion)

    @_measurement
    def terrain(self) -> Terrain:
        is_flat = self.settings.floor is not None
        return Terrain(self.clip, self.motion) if is_flat else find_terrain(self.clip, self.motion)

    @_measurement
    def character_floor(self) -> CharacterFloor | None:
        """The floor that the rig's clips share, at the height at which its object is as this clip starts."""
        if not self.clip.scenery or not (floor := self.character.cached(_floor_of_character)):
            return None
        shared = self.clip.skeleton.character
        rows = shared.actions.get(self.clip.action) if shared else None
        usual = _origin_of(self.character, [rows] if rows else self.character.action_rows)
        return replace(floor, surface=floor.surface + _origin_of(self, self.action_rows) - usual)

    @property
    def has_floor(self) -> bool:
        """Whether there is a floor to judge against: any body with legs has one, and one without needs a skin."""
        is_told = self.settings.floor is not None or self.terrain.surfaces
        is_seen = self.skin_points and not self.body.is_arms_only
        return bool(self.body.legs or (is_seen and (is_told or self.character_floor)))

    @cached_property
    def answer(self) -> str | None:
        """The footing that the user chose, in the settings or with the action."""
        return self.settings.footing or answer_in(self.clip)

    @_measurement
    def support(self) -> Support:
        """The ground and the contacts of a body that `has_floor`."""
        given, floor = self.settings.floor, self.character_floor
        if given is not None or self.terrain.surfaces:
            surface: float | None = (given or 0.0) * self.body.scale
            floor = None
        else:
            surface = floor.surface if floor else None
        site = Site(self.terrain, surface, given is not None, self.answer, self._is_named_for_the_air)
        if not self.body.legs:
            assert self.skin_points
            return without_feet(self.motion, site, self.skin_points, floor)
        return find_support(
            self.motion,
            self.soles,
            site,
            self.rest_pose,
            self.skin_points,
            self.marked_contacts,
            self.profile.is_keyframed,
        )

    @property
    def _is_named_for_the_air(self) -> bool:
        is_open = self.profile.is_keyframed and not self.terrain.meshes
        return is_open and is_named_for_the_air(self.clip.action, self.clip.title)

    @property
    def footing(self) -> str:
        """What bears the body: the user's answer, or else what the clip shows."""
        return self.support.footing if self.has_floor else self.answer or "air"

    @property
    def is_off_the_floor(self) -> bool:
        return self.footing in OFF_THE_FLOOR

    @property
    def is_footing_open(self) -> bool:
        """Whether the floor is only assumed to bear the body: it never stands or lies on it, or is named as a jump."""
        floor, is_told = self.ground.floor, self.answer or self.terrain.meshes or self.settings.floor is not None
        lies = any(lean.is_on_ground and lean.bearing.any() for lean in self.leans)
        return floor.is_known and not (is_told or ((floor.is_firm or lies) and not self._is_named_for_the_air))

    @property
    def ground(self) -> Ground:
        return self.support.ground

    @property
    def clearance(self) -> Clearance:
        return self.support.clearance

    @cached_property
    def marked_contacts(self) -> np.ndarray:
        """(N, feet) 1 where the artist says that a foot is planted, -1 where lifted, else 0."""
        said = np.zeros((len(self.motion), len(self.body.legs)), np.int8)
        feet = [self.clip.skeleton.names[leg.foot] for leg in self.body.legs]
        for mark in self.clip.marks:
            if mark.kind in ("planted", "lifted") and mark.bone in feet:
                span = self.clip.span(mark.frame_start, mark.frame_end)
                said[span, feet.index(mark.bone)] = 1 if mark.kind == "planted" else -1
        return said

    @property
    def contacts(self) -> list[Contact]:
        """The contacts of all parts of the body, in order of time."""
        return self.support.contacts if self.body.legs else []

    @cached_property
    def footfalls(self) -> list[Contact]:
        return [contact for contact in self.contacts if contact.part == "foot"]

    @cached_property
    def leans(self) -> list[Contact]:
        """The contacts of hands, knees, seat and back."""
        return [contact for contact in self.contacts if contact.part != "foot"]

    @cached_property
    def feet_down(self) -> Mask:
        """(N, feet) where each foot touches."""
        down = np.zeros((len(self.motion), len(self.body.legs)), bool)
        for contact in self.footfalls:
            down[contact.span, contact.limb] = True
        return down

    @cached_property
    def feet_bearing(self) -> Mask:
        """(N, feet) where each foot bears weight, and so has to hold still."""
        bearing = np.zeros_like(self.feet_down)
        for contact in self.footfalls:
            bearing[contact.span, contact.limb] = contact.bearing
        return bearing


def cached(derive: Measure) -> Measure:
    """Makes every call of a function of a subject go through `Subject.cached`."""
    return cast(Measure, wraps(derive)(lambda subject, *arguments: subject.cached(derive, *arguments)))


def _origin_of(subject: Subject, actions: Sequence[slice]) -> float:
    """Returns the armature object's usual height as these actions start."""
    assert subject.clip.scenery
    starts = subject.clip.scenery.origin.at(subject.clip.frames[[rows.start or 0 for rows in actions]])
    return float(np.median([origin_height(subject.motion, matrix) for matrix in starts]))


def _floor_of_character(character: Subject) -> CharacterFloor | None:
    origin = _origin_of(character, character.action_rows)
    return find_character_floor(character.motion, character.action_rows, character.skin_points, origin)
