"""A baseline as JSON, with a line for each finding so that its changes can be reviewed."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from ...core.audit.baseline import Entry
from ...core.config.profiles import PROFILES
from ...core.data.errors import InputError
from .. import output
from ..decoding import decoded
from . import settings_file

FORMAT = 1


@dataclass
class Baseline:
    path: Path
    files: dict[str, list[Entry]] = field(default_factory=dict)  # by their path from the baseline's folder

    def entries(self, file: str) -> list[Entry]:
        return self.files.get(self.name_of(file), [])

    def name_of(self, file: str) -> str:
        """The file's key. One in another letter case serves if it names the same file."""
        name = settings_file.relative(Path(file), self.path.parent)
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
        if data["baseline"] > FORMAT:
            raise InputError(f"The baseline {path} is from a newer Motion Quality; update this one")
        return Baseline(path, {name: [_entry(each) for each in own] for name, own in data["files"].items()})
    except FileNotFoundError:
        raise InputError(f"There is no baseline {path}; write it with --accept") from None
    except OSError as error:
        raise InputError(f"The baseline {path} cannot be read: {error.strerror}") from error
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"The baseline {path} is no JSON: {error}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"The file {path} is no baseline, or is damaged") from error


def _entry(data: dict) -> Entry:
    findings = [each | {key: float(each[key]) for key in ("start", "end", "value")} for each in data["findings"]]
    share = None if data.get("game_share") is None else min(max(float(data["game_share"]), 0), 1)
    return decoded(Entry, data | {"findings": findings, "game_share": share, "profile": PROFILES[data["profile"]].id})


def write(baseline: Baseline) -> None:
    files = {name: [asdict(each) for each in own] for name, own in sorted(baseline.files.items())}
    text = json.dumps({"baseline": FORMAT, "files": files}, indent=1)
    text = re.sub(
        r'\{\n +("check": .*?)\n +\}', lambda own: "{" + re.sub(r"\n +", " ", own[1]) + "}", text, flags=re.DOTALL
    )
    try:
        output.write_text(baseline.path, text + "\n")
    except OSError as error:
        raise InputError(f"The baseline cannot be written to {baseline.path}: {error.strerror}") from error
