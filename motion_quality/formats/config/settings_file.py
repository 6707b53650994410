"""motion-quality.toml: a project's settings, for all files in its folder and below."""

from __future__ import annotations

import glob
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core import checks
from ...core.body.up_and_scale import UNITS
from ...core.config.settings import TABLE, Names, Rule, Settings, unknown_name
from ...core.data.errors import InputError
from ..output import relative
from ..text import BYTE_ORDER_MARK, decoded
from .validation import structured

NAME = "motion-quality.toml"
FORMAT = 1
MOST_BYTES = 4 << 20  # some 40,000 ignored findings

# The keys of each kind of section, with their types.
_SETTINGS = {name: setting.kind for name, setting in TABLE.items() if name != "ignore"}
_WHERE = {"path": Names, "action": Names}
_FINDING = {"check": str, "bone": str, "frames": Sequence[float], "reason": str}
_TABLES = Sequence[Mapping[str, Any]]
_TOP = _SETTINGS | {"format": float, "exclude": Names, "baseline": str, "require_animation": bool}
_TOP |= {"override": _TABLES, "ignore": _TABLES}
_OVERRIDE = _SETTINGS | _WHERE | {"require_animation": bool}
_IGNORE = _WHERE | _FINDING
_PER_FILE = ("require_animation", *(name for name, setting in TABLE.items() if setting.is_per_file))

Matcher = Callable[[str], bool]  # takes a path from the settings file's folder


@dataclass(frozen=True)
class _Section:
    holds_for: Matcher | None  # None for all files
    actions: list[str]
    settings: dict[str, Any]
    requires_animation: bool | None = None


@dataclass(frozen=True)
class Project:
    path: Path | None = None
    sections: tuple[_Section, ...] = ()
    excluded: Matcher | None = None
    baseline: Path | None = None

    def excludes(self, file: Path) -> bool:
        return self.excluded is not None and self.excluded(self._relative(file))

    def rules(self, file: Path) -> list[Rule]:
        sections = (section for section in self._sections_for(file) if section.settings)
        return [(action, section.settings) for section in sections for action in section.actions]

    def requires_animation(self, file: Path) -> bool:
        answers = [section.requires_animation for section in self._sections_for(file)]
        return next((answer for answer in reversed(answers) if answer is not None), True)

    def _sections_for(self, file: Path) -> Iterator[_Section]:
        name = self._relative(file)
        return (section for section in self.sections if section.holds_for is None or section.holds_for(name))

    def _relative(self, file: Path) -> str:
        return relative(file, self.path.parent) if self.path else file.name


def matcher(patterns: Names) -> Matcher:
    """Matches paths as .gitignore does. A name also means itself, whatever brackets it has."""
    from pathspec import GitIgnoreSpec  # only here, since a worker may run in a Blender that lacks the bundled wheels

    def folded(text: str) -> str:
        return os.path.normcase(text).replace("\\", "/")  # on Windows, letter case does not count

    typed = (re.sub(r"^\./", "/", folded(pattern)) for pattern in patterns)
    spec = GitIgnoreSpec.from_lines(form for line in typed for form in (re.sub(r"^[#!]|\[", r"\\\g<0>", line), line))
    return lambda path: spec.match_file(folded(path))


def found_from(folder: Path) -> Path | None:
    folder = Path(os.path.abspath(folder))
    return next((above / NAME for above in (folder, *folder.parents) if os.path.isfile(above / NAME)), None)


def read(path: Path) -> Project:
    return parse(text_of(path), path)


def text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise InputError(f"{path}: The file is larger than {MOST_BYTES >> 20} MB")
        return decoded(data)[0].removeprefix(BYTE_ORDER_MARK)
    except OSError as error:
        raise InputError(f"{path}: The settings cannot be read: {error.strerror}") from error


def parse(text: str, path: Path) -> Project:
    try:
        data = tomllib.loads(re.sub(r"\r+\n?", "\n", text))
        if isinstance(data.get("format"), int | float) and data["format"] > FORMAT:
            raise InputError("It is for a newer Motion Quality; update this one")
        top = _validated(data, _TOP)
        sections = [_section(top, path.parent)]
        for name, keys in (("override", _OVERRIDE), ("ignore", _IGNORE)):
            for number, table in enumerate(top.get(name, ()), 1):
                try:
                    sections.append(_section(_validated(table, keys), path.parent, is_ignore=keys is _IGNORE))
                except InputError as error:
                    raise InputError(f"[[{name}]] number {number}: {error}") from error
        excluded = matcher(top["exclude"]) if "exclude" in top else None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    return Project(path, tuple(sections), excluded, path.parent / top["baseline"] if top.get("baseline") else None)


def _validated(table: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        if key not in keys:
            raise unknown_name("key", key, list(keys))
        values[key] = structured(_spelled_out(key, value) if isinstance(value, str) else value, keys[key], key)
    return values


def _spelled_out(key: str, text: str) -> Any:
    """Returns the value that a short form stands for: a unit's name, one pattern, or an axis in lower case."""
    if key == "unit":
        if text.lower() not in UNITS:
            raise unknown_name("unit", text, list(UNITS))
        return UNITS[text.lower()]
    if key in ("path", "action", "exclude"):
        return [text]
    return text.upper() if key == "up" else text


def _section(table: dict[str, Any], folder: Path, is_ignore: bool = False) -> _Section:
    settings = {key: value for key, value in table.items() if key in _SETTINGS}
    if is_ignore:
        frames = table.get("frames", (0, 0))
        if len(frames) != 2 or frames[0] > frames[1]:
            raise InputError("'frames' must be a first and a last frame")
        settings["ignore"] = [{key: value for key, value in table.items() if key in _FINDING}]
    if settings.get("body_model"):
        settings["body_model"] = os.path.abspath(folder / os.path.expanduser(settings["body_model"]))
    running = {check.id for check in checks.enabled(Settings(**settings))}
    if settings.pop("only", None) is not None:  # as `only`, it would also ask for the fixes of pose and physics
        settings["skip"] = [check for check in checks.CHECKS if check not in running]
    for key in _PER_FILE:
        if "action" in table and key in table:
            raise InputError(f"'{key}' holds for files, so it takes no 'action'")
    # An action's name also means itself, whatever brackets it has.
    actions = dict.fromkeys(form for name in table.get("action", ["*"]) for form in (name, glob.escape(name)))
    holds_for = matcher(table["path"]) if "path" in table else None
    return _Section(holds_for, list(actions), settings, table.get("require_animation"))
