"""What the user may choose. The defaults need no set-up."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from .errors import InputError
from .profiles import PROFILES

AXES = ("X", "Y", "Z", "-X", "-Y", "-Z")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Options of an analysis. A field left at None is worked out from the clip.

    only, skip: check ids to run, and to leave out.
    limits: a check's limit by its id, in that check's unit.
    profile: "mocap", "game", "stylized" or "dataset"; it sets the other limits.
    ground: in a scene, the objects or collections to stand on. An empty list means none.
    props: in a scene, the objects or collections that limbs must keep out of.
    loop: whether the clip is meant to loop.
    up: the axis that points up, such as "Z" or "-Y".
    unit: metres per unit of the clip.
    leg_length: hip to knee to ankle in the clip's units; it scales every limit.
    floor: height of the floor along the up axis, in the clip's units.
    feet, hands: the bones that start at the ankles and at the wrists. An empty list means none.
    legs, toes: the thigh and toe bones, each matched to the foot on its own chain.
    spine: the first and last bone of the spine, such as ("Hips", "Head").
    """

    only: Sequence[str] | None = None
    skip: Sequence[str] = ()
    limits: Mapping[str, float] = field(default_factory=dict)
    profile: str | None = None
    ground: Sequence[str] | None = None
    up: str | None = None
    unit: float | None = None
    leg_length: float | None = None
    floor: float | None = None
    legs: Sequence[str] | None = None
    feet: Sequence[str] | None = None
    toes: Sequence[str] | None = None
    hands: Sequence[str] | None = None
    spine: Sequence[str] | None = None
    props: Sequence[str] | None = None
    loop: bool | None = None

    def __post_init__(self) -> None:
        for name in ("only", "skip", "ground", "props", "legs", "feet", "toes", "hands", "spine"):
            if isinstance(getattr(self, name), str):
                raise InputError(f"'{name}' takes a list of names, not one string")
        if self.profile is not None and self.profile not in PROFILES:
            raise InputError(f"The profile must be one of {', '.join(PROFILES)}, not '{self.profile}'")
        if self.up is not None and self.up not in AXES:
            raise InputError(f"The up axis must be one of {', '.join(AXES)}, not '{self.up}'")
        if self.floor is not None and not math.isfinite(self.floor):
            raise InputError(f"The floor must be a finite height, not {self.floor}")
        if self.spine is not None and len(self.spine) != 2:
            raise InputError("The spine takes two bones: its first and its last")
        limits = {f"limit of {check}": limit for check, limit in self.limits.items()}
        for name, value in {"unit": self.unit, "leg length": self.leg_length, **limits}.items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The {name} must be a number above zero, not {value}")


def unknown_name(kind: str, name: str, known: Sequence[str]) -> InputError:
    """An error for a name that does not exist, offering the nearest one that does."""
    nearest = get_close_matches(name, known, n=1)
    return InputError(f"There is no {kind} '{name}'" + (f"; did you mean '{nearest[0]}'?" if nearest else ""))


def overlaid(saved: Settings, given: Settings) -> Settings:
    """What the caller gave, and the saved settings for the rest. Naming checks with `only` switches them on."""
    chosen = {name: value for name, value in vars(given).items() if value is not None}
    chosen["limits"] = {**saved.limits, **given.limits}
    chosen["skip"] = (*(saved.skip if given.only is None else ()), *given.skip)
    return replace(saved, **chosen)
