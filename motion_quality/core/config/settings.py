"""What the user may choose. The defaults need no set-up.

A setting is one field of `Settings`. Its declaration gives the docstring, the key of the settings file and the option
of the command line, and a property of the same name on the armature sets it from the panel.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, get_args, get_type_hints

from ..data.errors import InputError
from ..data.report import SEVERITIES, Severity
from .profiles import PROFILES

AXES = ("X", "Y", "Z", "-X", "-Y", "-Z")
FOOTINGS = ("floor", "air", "stairs", "carried", "in_place")
RATES_HZ = (0.01, 100_000)  # a rate outside these is a typing or unit mistake

Names = Sequence[str]
Rule = tuple[str, Mapping[str, Any]]  # a pattern of action names, and the settings for those
Demand = tuple[str, Callable[[Any], bool]]  # what a value must be, in words and as a test

_FINITE: Demand = "a finite number", math.isfinite
_POSITIVE: Demand = "a number above zero", lambda value: 0 < value < math.inf
_NOT_NEGATIVE: Demand = "zero or more", lambda value: 0 <= value < math.inf
_SHARE: Demand = "between 0 and 1", lambda value: 0 <= value <= 1
_RATE: Demand = f"between {RATES_HZ[0]:g} and {RATES_HZ[1]:,} Hz", lambda value: RATES_HZ[0] <= value <= RATES_HZ[1]
_TWO_BONES: Demand = "two bones, its first and its last", lambda value: len(value) == 2


@dataclass(frozen=True)
class Setting:
    """How a field of `Settings` is described, offered and validated."""

    meaning: str
    group: Literal["checks", "clips", "body"] | None = None  # of its option in --help; None if it has no option
    metavar: str | None = None
    choices: Sequence[str] = ()
    demand: Demand | None = None  # for a table, this and `choices` hold for each entry
    is_per_file: bool = False  # it is needed to read the file, so it cannot differ between actions
    kind: Any = None  # its type without None; `TABLE` fills this in

    def validate(self, name: str, value: Any) -> None:
        if self.kind == Names and isinstance(value, str):
            raise InputError(f"'{name}' takes a list of names, not one string")
        demand = (f"one of {', '.join(self.choices)}", self.choices.__contains__) if self.choices else self.demand
        if demand is None:
            return
        words, is_met = demand
        entries = {f"{name}.{key}": value[key] for key in value} if isinstance(value, Mapping) else {name: value}
        for label, entry in entries.items():
            if not is_met(entry):
                raise InputError(f"'{label}' must be {words}, not {entry!r}")


def _bones(meaning: str, demand: Demand | None = None) -> Setting:
    return Setting(meaning, "body", "BONE,BONE", demand=demand)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Options of an analysis. A field left at None is worked out from the clip, and an empty list means none."""

    only: Annotated[Names | None, Setting("the checks to run", "checks", "ID,ID")] = None
    skip: Annotated[Names, Setting("checks to leave out", "checks", "ID,ID")] = ()
    require: Annotated[Names | None, Setting("checks whose being skipped exits with 2", "checks", "ID,ID")] = None
    limits: Annotated[
        Mapping[str, float], Setting("a check's limit by its id, in its unit", "checks", "ID=VALUE", demand=_POSITIVE)
    ] = field(default_factory=dict)
    severities: Annotated[
        Mapping[str, Severity] | None, Setting("by a check's id, the severity of all its findings", choices=SEVERITIES)
    ] = None
    ignore: Annotated[
        Sequence[Mapping[str, Any]] | None,
        Setting('findings to ignore: each has a "check", and may have a "bone" pattern, two "frames" and a "reason"'),
    ] = None
    profile: Annotated[str | None, Setting("how strictly to judge", "checks", choices=tuple(PROFILES))] = None
    game_share: Annotated[
        float | None, Setting("with a profile, where its limits lie between mocap's, 0, and game's, 1", demand=_SHARE)
    ] = None
    loop: Annotated[bool | None, Setting("whether the clip is meant to loop", "checks")] = None
    footing: Annotated[str | None, Setting("what bears the body", "checks", choices=FOOTINGS)] = None
    root_motion: Annotated[bool | None, Setting("whether the body is meant to travel, or to stay in place")] = None
    speed: Annotated[float | None, Setting("the m/s that the feet must imply", demand=_NOT_NEGATIVE)] = None
    props: Annotated[Names | None, Setting("objects or collections to keep limbs out of", "checks", "NAME,NAME")] = None
    rate: Annotated[
        float | None,
        Setting("of research files and BVH, in place of their own", "clips", "HZ", demand=_RATE, is_per_file=True),
    ] = None
    up: Annotated[str | None, Setting("the axis that points up", "body", choices=AXES)] = None
    unit: Annotated[float | None, Setting("meters per unit of the clip", "body", demand=_POSITIVE)] = None
    leg_length: Annotated[
        float | None, Setting("hip to knee to ankle, in the clip's unit", "body", "LENGTH", demand=_POSITIVE)
    ] = None
    body_model: Annotated[
        str | os.PathLike[str] | None,
        Setting("your SMPL, SMPL-H or SMPL-X model, or a folder of them", "body", "PATH", is_per_file=True),
    ] = None
    floor: Annotated[
        float | None, Setting("the height of a flat floor, in the clip's unit", "body", "HEIGHT", demand=_FINITE)
    ] = None
    ground: Annotated[Names | None, Setting("objects or collections to stand on", "body", "NAME,NAME")] = None
    legs: Annotated[Names | None, _bones("the thigh bones")] = None
    feet: Annotated[Names | None, _bones("the bones that start at the ankles")] = None
    toes: Annotated[Names | None, _bones("the bones that start at the balls of the feet")] = None
    hands: Annotated[Names | None, _bones("the bones that start at the wrists")] = None
    spine: Annotated[Names | None, _bones("the first and the last bone of the spine", _TWO_BONES)] = None
    _rules: Sequence[Rule] | None = field(default=None, repr=False)  # a project's; see `with_rules`

    def __post_init__(self) -> None:
        for name, setting in TABLE.items():
            if (value := getattr(self, name)) is not None:
                setting.validate(name, value)
        if not all(isinstance(entry, Mapping) and "check" in entry for entry in self.ignore or ()):
            raise InputError("Each ignored finding needs its 'check'")
        if self.body_model:  # a worker may have another working directory
            object.__setattr__(self, "body_model", os.path.abspath(os.path.expanduser(self.body_model)))


def _declared() -> dict[str, Setting]:
    table = {}
    for name, hint in get_type_hints(Settings, include_extras=True).items():
        if not name.startswith("_"):
            kind, setting = get_args(hint)
            table[name] = replace(setting, kind=get_args(kind)[0] if type(None) in get_args(kind) else kind)
    return table


TABLE = _declared()
Settings.__doc__ = f"{Settings.__doc__}\n" + "".join(
    f"\n{name}: {setting.meaning}{': ' if setting.choices else ''}{', '.join(setting.choices)}."
    for name, setting in TABLE.items()
)


def unknown_name(kind: str, name: str, known: Sequence[str]) -> InputError:
    """An error for a name that does not exist, offering the nearest one that does."""
    nearest = get_close_matches(name, known, n=1)
    return InputError(f"There is no {kind} '{name}'" + (f"; did you mean '{nearest[0]}'?" if nearest else ""))


def overlaid(saved: Settings, given: Settings) -> Settings:
    """Merges the given settings over the saved ones. Naming checks with `only` or `require` switches them on."""
    chosen = {name: value for name, value in vars(given).items() if value is not None}
    if given.profile:
        chosen["game_share"] = given.game_share
    chosen["limits"] = {**saved.limits, **given.limits}
    switched_off = saved.skip if given.only is None else ()
    chosen["skip"] = (*(check for check in switched_off if check not in (given.require or ())), *given.skip)
    chosen["severities"] = {**(saved.severities or {}), **(given.severities or {})} or None
    chosen["ignore"] = (*(saved.ignore or ()), *(given.ignore or ())) or None
    return replace(saved, **chosen)


def with_rules(given: Settings, rules: Sequence[Rule]) -> Settings:
    """Attaches a project's rules, which `for_action` applies under the given settings. A later rule wins."""
    return replace(given, _rules=tuple(rules) or None)


def for_action(given: Settings, action: str) -> Settings:
    ruled = Settings()
    for pattern, values in given._rules or ():
        if fnmatchcase(action, pattern):
            ruled = overlaid(ruled, Settings(**values))
    return overlaid(ruled, replace(given, _rules=None)) if given._rules else given
