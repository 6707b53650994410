"""A baseline as JSON, with a line for each finding so that its changes can be reviewed."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from ...core.audit.baseline import Acceptance, Entry
from ...core.config.profiles import PROFILES
from ...core.data.errors import InputError
from .. import output
from .validation import structured

FORMAT = 1


@dataclass
class Baseline:
    path: Path
    files: dict[str, Sequence[Entry]] = field(default_factory=dict)  # by their path from the baseline's folder

    def entries(self, file: str) -> Sequence[Entry]:
        return self.files.get(self.name_of(file), [])

    def name_of(self, file: str) -> str:
        """Returns the file's key, or an existing key in another letter case that names the same file."""
        name = output.relative(Path(file), self.path.parent)
        if name not in self.files and (known := self._by_lowercase.get(name.lower())):
            with suppress(OSError):
                return known if os.path.samefile(self.path.parent / known, file) else name
        return name

    @cached_property
    def _by_lowercase(self) -> dict[str, str]:
        return {name.lower(): name for name in self.files}


def read(path: Path) -> Baseline:
    try:
        data = json.loads(path.read_bytes())
        version, files = data["baseline"], data.get("files")
        if version > FORMAT:
            raise InputError(f"The baseline {path} is from a newer Motion Quality; update this one")
    except FileNotFoundError:
        raise InputError(f"There is no baseline {path}; write it with --accept") from None
    except OSError as error:
        raise InputError(f"The baseline {path} cannot be read: {error.strerror}") from error
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"The baseline {path} is no JSON: {error}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"The file {path} is no baseline, or is damaged") from error
    try:
        baseline = Baseline(path, structured(files, dict[str, Sequence[Entry]], "files"))
        for entry in (entry for entries in baseline.files.values() for entry in entries):
            if entry.profile not in PROFILES or not 0 <= (entry.game_share or 0) <= 1:
                raise InputError(f"the profile of '{entry.action}' is not known")
    except InputError as error:
        raise InputError(f"The baseline {path} is damaged: {error}") from error
    return baseline


def update(path: Path, accepted: Iterable[tuple[str, Acceptance]]) -> None:
    """Adds what a run accepts in each file to the baseline as it is now, since other shards may have written it."""
    with output.writing("baseline", path), output.locked(path):
        baseline = read(path) if path.exists() else Baseline(path)
        for file, acceptance in accepted:
            baseline.files[baseline.name_of(file)] = acceptance.over(baseline.entries(file))
        output.write_text(path, _text(baseline))


def _text(baseline: Baseline) -> str:
    def on_one_line(finding: re.Match[str]) -> str:
        return "{" + re.sub(r"\n +", " ", finding[1]) + "}"

    files = {name: [*map(asdict, entries)] for name, entries in sorted(baseline.files.items())}
    text = json.dumps({"baseline": FORMAT, "files": files}, indent=1)
    return re.sub(r'\{\n +("check": .*?)\n +\}', on_one_line, text, flags=re.DOTALL) + "\n"
