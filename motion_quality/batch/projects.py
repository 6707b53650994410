"""Each file's settings file and baseline."""

from __future__ import annotations

import glob
import os
from dataclasses import replace
from pathlib import Path

from ..core.audit.baseline import Acceptance, applied
from ..core.config.settings import Rule, Settings, with_rules
from ..core.data.errors import InputError
from ..core.data.report import FileReport
from ..formats.config import baseline_file, settings_file
from ..formats.config.baseline_file import Baseline
from ..formats.config.settings_file import Project

PathLike = str | os.PathLike[str]


class Projects:
    """Finds each file's settings and baseline.

    A path of "" means none. With None, the nearest settings file is taken, and the baseline that it names.
    """

    def __init__(self, config: PathLike | None = None, baseline: PathLike | None = None, accepts: bool = False) -> None:
        self._given = None if config is None else settings_file.read(Path(config)) if config else Project()
        self._baseline, self._accepts = baseline, accepts
        self._found: dict[Path, Path | None] = {}
        self._projects: dict[Path | None, Project] = {None: Project()}
        self._baselines: dict[Path, Baseline] = {}
        self._accepted: dict[Path, list[tuple[str, Acceptance]]] = {}

    def of(self, file: Path) -> Project:
        if self._given:
            return self._given
        if file.parent not in self._found:
            self._found[file.parent] = settings_file.found_from(file.parent)
        if (path := self._found[file.parent]) and path not in self._projects:
            self._projects[path] = settings_file.read(path)
        return self._projects[path]

    def rules(self, file: Path) -> list[Rule]:
        """The project's rules for a file, after those by which a baseline pins each clip's profile."""
        known = self._baseline_of(file)
        entries = known.entries(str(file)) if known and not self._accepts else ()
        pins: list[Rule] = [
            (glob.escape(entry.action), {"profile": entry.profile, "game_share": entry.game_share}) for entry in entries
        ]
        return pins + self.of(file).rules(file)

    def settings(self, file: Path, given: Settings) -> Settings:
        return with_rules(given, self.rules(file))

    def judged(self, report: FileReport) -> FileReport:
        """Returns the report with the findings that the baseline accepts moved to `accepted`."""
        known = self._baseline_of(Path(report.path))
        if known is None:
            return report
        entries = known.entries(report.path)
        if self._accepts:
            acceptances = [Acceptance.of(clip) for clip in report.clips]
            self._accepted.setdefault(known.path, []).extend((report.path, accepted) for accepted in acceptances)
            entries = [accepted.entry for accepted in acceptances]
        by_clip = {(entry.armature, entry.action): entry for entry in entries}
        pairs = ((clip, by_clip.get((clip.armature, clip.action))) for clip in report.clips)
        return replace(report, clips=tuple(applied(clip, entry) if entry else clip for clip, entry in pairs))

    def save(self) -> list[Path]:
        """Writes what was accepted, and returns the baselines."""
        for path, accepted in self._accepted.items():
            baseline_file.update(path, accepted)
        return list(self._accepted)

    def files(self) -> list[Path]:
        """Returns the settings files and baselines that have been read so far."""
        projects = [self._given] if self._given else self._projects.values()
        return [*(project.path for project in projects if project.path), *self._baselines]

    def _baseline_of(self, file: Path) -> Baseline | None:
        path = self.of(file).baseline if self._baseline is None else Path(self._baseline) if self._baseline else None
        if path is None and self._accepts:
            raise InputError(f"--accept needs --baseline FILE, or 'baseline' in {settings_file.NAME}")
        if path and path not in self._baselines:
            self._baselines[path] = Baseline(path) if self._accepts and not path.exists() else baseline_file.read(path)
        return self._baselines[path] if path else None


def of_open_file(filepath: str, given: Settings) -> Settings:
    """The settings for the open .blend under its project's rules. An unsaved scene has no project."""
    return Projects(baseline="").settings(Path(filepath), given) if filepath else given
