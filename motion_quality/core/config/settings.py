"""What the user may choose. The defaults need no set-up."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from ..data.errors import InputError
from ..data.expected import Expected
from ..data.report import SEVERITIES, Severity
from .profiles import PROFILES

AXES = ("X", "Y", "Z", "-X", "-Y", "-Z")
RATES_HZ = (0.01, 100_000)  # a rate outside these is a typing or unit mistake

Rule = tuple[str, Mapping[str, Any]]  # a pattern of action names, and the settings for those


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Options of an analysis. A field left at None is worked out from the clip.

    only, skip: check ids to run, and to leave out.
    require: check ids that must not be skipped; the command line then exits with 2.
    limits: a check's limit by its id, in that check's unit.
    profile: "mocap", "game", "stylized" or "dataset"; it sets the other limits.
    ground: in a scene, the objects or collections to stand on. An empty list means none.
    props: in a scene, the objects or collections that limbs must keep out of.
    loop: whether the clip is meant to loop.
    speed: the m/s that the clip is meant for, which its feet must imply.
    root_motion: whether the body is meant to travel, or to stay in place.
    severities: by a check's id, the severity of all its findings.
    ignore: findings to ignore. Each has a "check", and may have a "bone" pattern, two "frames" and a "reason".
    up: the axis that points up, such as "Z" or "-Y".
    unit: meters per unit of the clip.
    leg_length: hip to knee to ankle in the clip's units; it scales every limit.
    floor: height of the floor along the up axis, in the clip's units.
    feet, hands: the bones that start at the ankles and at the wrists. An empty list means none.
    legs, toes: the thigh and toe bones, each matched to the foot on its own chain.
    spine: the first and last bone of the spine, such as ("Hips", "Head").
    rate: the samples per second of a research file or a BVH, in place of its own or a guessed one.
    body_model: an SMPL, SMPL-H or SMPL-X model file, or a folder of them, in place of guessed proportions.
    """

    only: Sequence[str] | None = None
    skip: Sequence[str] = ()
    require: Sequence[str] | None = None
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
    speed: float | None = None
    root_motion: bool | None = None
    severities: Mapping[str, Severity] | None = None
    ignore: Sequence[Mapping[str, Any]] | None = None
    rate: float | None = None
    body_model: str | os.PathLike[str] | None = None
    _blend: tuple[str, float] | None = field(default=None, repr=False)  # an earlier automatic choice; see `pin`
    _rules: Sequence[Rule] | None = field(default=None, repr=False)
    _expected: tuple[Expected, ...] | None = field(default=None, repr=False)  # the contacts of a reference

    def __post_init__(self) -> None:
        for name in ("only", "skip", "require", "ground", "props", "legs", "feet", "toes", "hands", "spine"):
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
        for check, severity in (self.severities or {}).items():
            if severity not in SEVERITIES:
                raise InputError(f"The severity of {check} must be one of {', '.join(SEVERITIES)}, not '{severity}'")
        if self.rate is not None and not RATES_HZ[0] <= self.rate <= RATES_HZ[1]:
            raise InputError(f"The rate must be between {RATES_HZ[0]:g} and {RATES_HZ[1]:,} Hz, not {self.rate}")
        if self.body_model:  # a worker may have another working directory
            object.__setattr__(self, "body_model", os.path.abspath(os.path.expanduser(self.body_model)))
        if self.speed is not None and not 0 <= self.speed < math.inf:
            raise InputError(f"The speed must be zero or more, not {self.speed}")
        if not all(isinstance(each, Mapping) and "check" in each for each in self.ignore or ()):
            raise InputError("Each ignored finding needs its 'check'")
        limits = {f"limit of {check}": limit for check, limit in self.limits.items()}
        for name, value in {"unit": self.unit, "leg length": self.leg_length, **limits}.items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The {name} must be a number above zero, not {value}")


def unknown_name(kind: str, name: str, known: Sequence[str]) -> InputError:
    """An error for a name that does not exist, offering the nearest one that does."""
    nearest = get_close_matches(name, known, n=1)
    return InputError(f"There is no {kind} '{name}'" + (f"; did you mean '{nearest[0]}'?" if nearest else ""))


def overlaid(saved: Settings, given: Settings) -> Settings:
    """Merges the given settings over the saved ones. Naming checks with `only` switches them on."""
    chosen = {name: value for name, value in vars(given).items() if value is not None}
    chosen["limits"] = {**saved.limits, **given.limits}
    chosen["skip"] = (*(saved.skip if given.only is None else ()), *given.skip)
    chosen["severities"] = {**(saved.severities or {}), **(given.severities or {})} or None
    chosen["ignore"] = (*(saved.ignore or ()), *(given.ignore or ())) or None
    return replace(saved, **chosen)


def pin(profile: str, game_share: float | None) -> dict[str, Any]:
    """The settings that repeat a choice of profile, so that an edited or cut clip is judged by the same limits."""
    return {"profile": profile} if game_share is None else {"_blend": (profile, game_share)}


def with_rules(given: Settings, rules: Sequence[Rule]) -> Settings:
    """Attaches a project's rules, which `for_action` applies under the given settings. A later rule wins."""
    return replace(given, _rules=tuple(rules) or None)


def for_action(given: Settings, action: str) -> Settings:
    ruled = Settings()
    for pattern, own in given._rules or ():
        if fnmatchcase(action, pattern):
            ruled = overlaid(ruled, Settings(**own))
    return overlaid(ruled, replace(given, _rules=None)) if given._rules else given
