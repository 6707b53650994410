"""motion-quality.toml: a project's settings, for all files in its folder and below."""

from __future__ import annotations

import glob
import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from ...core import checks
from ...core.body.up_and_scale import UNITS
from ...core.config.settings import Rule, Settings, unknown_name
from ...core.data.errors import InputError

NAME = "motion-quality.toml"
FORMAT = 1
MOST_BYTES = 4 << 20  # some 40,000 ignored findings

_NAMES, _NUMBER, _TEXT, _SWITCH = "a list of names", "a number", "a text", "true or false"
_TABLE, _TABLES, _PATTERNS, _FRAMES = "a table", "a list of tables", "one or more patterns", "a first and a last frame"
_OF_A_CLIP = {
    **dict.fromkeys(("only", "skip", "require", "ground", "props", "legs", "feet", "toes", "hands", "spine"), _NAMES),
    **dict.fromkeys(("unit", "leg_length", "floor", "speed", "rate"), _NUMBER),
    **dict.fromkeys(("profile", "up", "body_model"), _TEXT),
    **dict.fromkeys(("loop", "root_motion"), _SWITCH),
    **dict.fromkeys(("limits", "severities"), _TABLE),
}
_WHERE = {"path": _PATTERNS, "action": _PATTERNS}
_TOP = _OF_A_CLIP | {"format": _NUMBER, "exclude": _PATTERNS, "baseline": _TEXT, "require_animation": _SWITCH}
_TOP |= {"override": _TABLES, "ignore": _TABLES}
_OVERRIDE = _OF_A_CLIP | _WHERE | {"require_animation": _SWITCH}
_IGNORE = _WHERE | {"check": _TEXT, "bone": _TEXT, "frames": _FRAMES, "reason": _TEXT}


@dataclass(frozen=True)
class _Section:
    paths: list[str] | None  # None for all
    actions: list[str]
    settings: dict[str, Any]
    requires_animation: bool | None = None


@dataclass(frozen=True)
class Project:
    path: Path | None = None
    sections: tuple[_Section, ...] = ()
    excluded: tuple[str, ...] = ()
    baseline: Path | None = None

    def excludes(self, file: Path) -> bool:
        return any(matches(self._relative(file), each) for each in self.excluded)

    def rules(self, file: Path) -> list[Rule]:
        return [(action, each.settings) for each in self._for(file) if each.settings for action in each.actions]

    def requires_animation(self, file: Path) -> bool:
        return [True, *(each.requires_animation for each in self._for(file) if each.requires_animation is not None)][-1]

    def _for(self, file: Path) -> Iterator[_Section]:
        name = self._relative(file)
        return (each for each in self.sections if each.paths is None or any(matches(name, own) for own in each.paths))

    def _relative(self, file: Path) -> str:
        return relative(file, self.path.parent) if self.path else file.name


def relative(file: Path, folder: Path) -> str:
    """The file's path from the folder, with forward slashes on every system."""
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:  # on another drive
        return file.absolute().as_posix()


def matches(path: str, pattern: str) -> bool:
    """Matches as .gitignore does: a pattern without a slash holds at any depth, and a folder's for all in it.

    On Windows, letter case does not count.
    """
    parts, wanted = path.split("/"), pattern.removeprefix("./").strip("/").split("/")
    reached = {0} if "/" in pattern.rstrip("/") else set(range(len(parts)))
    for own in wanted:
        if own == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            forms = own, glob.escape(own)  # a name always means itself, whatever brackets it has
            reached = {at + 1 for at in reached if at < len(parts) and any(fnmatch(parts[at], each) for each in forms)}
    return bool(reached)


def found_from(folder: Path) -> Path | None:
    folder = Path(os.path.abspath(folder))
    return next((each / NAME for each in (folder, *folder.parents) if os.path.isfile(each / NAME)), None)


def read(path: Path) -> Project:
    return parse(text_of(path), path)


def text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise InputError(f"{path}: The file is larger than {MOST_BYTES >> 20} MB")
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: The settings cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: The file is not UTF-8, at byte {error.start}") from error


def parse(text: str, path: Path) -> Project:
    try:
        data = tomllib.loads(re.sub(r"\r+\n?", "\n", text))
        if _is(_NUMBER, version := data.get("format", FORMAT)) and version > FORMAT:
            raise InputError("It is for a newer Motion Quality; update this one")
        sections = [_section(data, _TOP)]
        for name, keys in (("override", _OVERRIDE), ("ignore", _IGNORE)):
            sections += [_numbered(name, at, each, keys) for at, each in enumerate(data.get(name, ()), 1)]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    for own in (each.settings for each in sections if each.settings.get("body_model")):
        own["body_model"] = os.path.abspath(path.parent / os.path.expanduser(own["body_model"]))
    baseline = path.parent / data["baseline"] if data.get("baseline") else None
    return Project(path, tuple(sections), tuple(_patterns(data.get("exclude", []))), baseline)


def _numbered(name: str, number: int, data: dict[str, Any], keys: Mapping[str, str]) -> _Section:
    try:
        return _section(data, keys)
    except InputError as error:
        raise InputError(f"[[{name}]] number {number}: {error}") from error


def _section(data: dict[str, Any], keys: Mapping[str, str]) -> _Section:
    if isinstance(unit := data.get("unit"), str):
        if unit.lower() not in UNITS:
            raise unknown_name("unit", unit, list(UNITS))
        data = data | {"unit": UNITS[unit.lower()]}
    for key, value in data.items():
        if key not in keys:
            raise unknown_name("key", key, list(keys))
        if not _is(keys[key], value):
            raise InputError(f"'{key}' must be {keys[key]}")
    own = {key: value for key, value in data.items() if key in _OF_A_CLIP}
    if keys is _IGNORE:
        own = {"ignore": [{key: data[key] for key in ("check", "bone", "frames", "reason") if key in data}]}
    for check, limit in own.get("limits", {}).items():
        if not _is(_NUMBER, limit):
            raise InputError(f"'{check}' under [limits] must be {_NUMBER}")
    if "up" in own:
        own["up"] = own["up"].upper()
    running = {check.id for check in checks.enabled(Settings(**own))}
    if own.pop("only", None) is not None:  # as `only`, it would also ask for the fixes of pose and physics
        own["skip"] = [check for check in checks.CHECKS if check not in running]
    for key in ("require_animation", "rate", "body_model"):
        if "action" in data and key in data:
            raise InputError(f"'{key}' holds for files, so it takes no 'action'")
    actions = data.get("action", "*")
    # An action's own name always means that action, whatever brackets it has.
    actions = [
        form for each in ([actions] if isinstance(actions, str) else actions) for form in (each, glob.escape(each))
    ]
    paths = _patterns(data["path"]) if "path" in data else None
    return _Section(paths, list(dict.fromkeys(actions)), own, data.get("require_animation"))


def _patterns(value: str | list[str]) -> list[str]:
    return [each.replace("\\", "/") for each in ([value] if isinstance(value, str) else value)]


def _is(kind: str, value: Any) -> bool:
    if kind == _NUMBER:
        return type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)
    if kind == _PATTERNS:
        return _is(_TEXT, value) or _is(_NAMES, value)
    if each := {_NAMES: _TEXT, _TABLES: _TABLE, _FRAMES: _NUMBER}.get(kind):
        is_list = isinstance(value, list) and all(_is(each, item) for item in value)
        return is_list and (kind != _FRAMES or (len(value) == 2 and value[0] <= value[1]))
    if kind == _TEXT:
        return isinstance(value, str) and "\0" not in value
    return isinstance(value, bool if kind == _SWITCH else dict)
