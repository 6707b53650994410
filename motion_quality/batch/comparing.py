"""The comparison of two files, or of a scene with its export. The job crosses to another process as JSON."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.compare.compare import Compared, Side, compare, compare_export
from ..core.compare.report import Comparison
from ..core.config.selection import Selection
from ..core.config.settings import Rule, Settings, with_rules
from ..core.data.clip import Clip
from ..core.data.errors import InputError
from ..core.data.expected import Expected
from ..core.data.report import SEVERITIES, has_crash, lacks_required
from ..core.drawing.sketch import Figure
from ..core.plugins import loaded
from ..formats import registry
from ..formats.decoding import decoded
from ..formats.reports import comparison_json
from . import native
from .inputs import require_file
from .jobs import cause_of
from .projects import PathLike, Projects

log = logging.getLogger(__name__)

Chosen = tuple[PathLike, Selection]


@dataclass(frozen=True)
class Source:
    path: str
    selection: Selection
    export_options: dict[str, Any] | None = None  # if given, the file is first exported from the reference with these
    rules: Sequence[Rule] | None = None  # of its project, where those differ from the other side's


@dataclass(frozen=True)
class CompareJob:
    reference: Source
    candidate: Source
    settings: Settings
    with_curves: bool = False
    figures_path: str | None = None  # an .npz for the stick figures and contacts, which are too large for a reply
    plugins: dict[str, str] = field(default_factory=loaded)

    @classmethod
    def of_files(
        cls, reference: Chosen, candidate: Chosen, projects: Projects, settings: Settings, with_curves: bool
    ) -> CompareJob:
        """Where the reference's selection names no armature or action, the candidate's holds for both."""
        named, shared = reference[1], candidate[1]
        selection = Selection(
            named.armature or shared.armature, named.action or shared.action, False, shared.run_scripts
        )
        sides = (reference[0], selection), candidate
        first, second = (Source(os.fspath(path), chosen, rules=projects.rules(Path(path))) for path, chosen in sides)
        return cls(first, second, settings, with_curves)

    @property
    def needs_blender(self) -> bool:
        return registry.needs_blender(self.reference.path) or registry.needs_blender(self.candidate.path)

    def to_json(self) -> str:
        return json.dumps({"compare": asdict(self)}, default=lambda value: value.tolist())

    def run(self) -> Compared:
        """Compares in this process. A file that needs Blender replaces the open scene. Raises InputError."""
        try:
            return self._compared()
        except Exception as error:
            log.debug("Comparing failed", exc_info=True)
            raise InputError(cause_of(error)) from error

    def _compared(self) -> Compared:
        if (pairs := self._batches()) is not None:
            return pairs
        reference = _side("reference", self.reference, self.settings)
        if is_export := self.candidate.export_options is not None:
            from ..blender.io import exporters

            ground = reference.report.body.ground if reference.report.body else ()
            exporters.export(
                Path(self.candidate.path), reference.report.armature, ground, self.candidate.export_options or {}
            )
        settings = reference.with_same_profile(self.settings)
        candidate = _side("export" if is_export else "candidate", self.candidate, settings, reference.report.action)
        return (compare_export if is_export else compare)(reference, candidate, self.with_curves)

    def _batches(self) -> Compared | None:
        """Compares two research files clip by clip and returns the worst pair, or None if their names do not pair."""
        sources = self.reference, self.candidate
        if any(registry.find(source.path) is not registry.RESEARCH or source.selection.action for source in sources):
            return None
        settings = [_settings_of(source, self.settings) for source in sources]
        try:
            first, second = (
                native.read(Path(source.path), chosen).clips for source, chosen in zip(sources, settings, strict=True)
            )
        except (InputError, OSError):
            return None  # reading each side says which file is at fault
        originals = {clip.action: clip for clip in first}
        if len(first) < 2 or originals.keys() != {clip.action for clip in second}:
            return None

        def compared(clip: Clip) -> Compared:
            sides = Side.of(originals[clip.action], settings[0]), Side.of(clip, settings[1])
            return compare(*sides, self.with_curves)

        worst = max(map(compared, second), key=lambda pair: _badness(pair.comparison))
        name = worst.comparison.candidate.action
        note = f"Of {len(first)} pairs of clips, '{name}' came out worst; --action names another"
        return replace(worst, comparison=replace(worst.comparison, notes=(note, *worst.comparison.notes)))

    def reply(self) -> dict[str, Any]:
        try:
            compared = self.run()
        except InputError as error:
            return {"failure": str(error)}
        if self.figures_path:
            first, second = compared.figures
            contacts = json.dumps([vars(contact) for contact in compared.expected]).encode()
            lines: dict[str, Any] = {"reference": first.lines, "candidate": second.lines}
            np.savez(self.figures_path, frames=first.frames, expected=np.frombuffer(contacts, np.uint8), **lines)
        return comparison_json.to_dict(compared.comparison)

    def expected(self) -> tuple[Expected, ...]:
        assert self.figures_path
        with np.load(self.figures_path) as saved:
            return tuple(decoded(Expected, contact) for contact in json.loads(saved["expected"].tobytes()))

    def figures(self) -> tuple[Figure, Figure]:
        assert self.figures_path
        with np.load(self.figures_path) as saved:
            return Figure(saved["frames"], saved["reference"]), Figure(saved["frames"], saved["candidate"])


def _badness(comparison: Comparison) -> tuple[bool, int, float]:
    """Returns a sort key: the exit status first, and then the largest distance."""
    has_failed = any(has_crash(clip) or lacks_required(clip) for clip in (comparison.reference, comparison.candidate))
    severity = max((SEVERITIES.index(finding.severity) for finding in comparison.introduced), default=-1)
    return has_failed, severity, comparison.differences["position"].max


def _settings_of(source: Source, settings: Settings) -> Settings:
    return settings if source.rules is None else with_rules(settings, source.rules)


def _side(role: str, source: Source, settings: Settings, like: str | None = None) -> Side:
    path, settings = Path(source.path), _settings_of(source, settings)
    require_file(path, role)
    try:
        if registry.needs_blender(path):
            from ..blender import comparing

            return comparing.side_of_file(path, source.selection, settings, like)
        document = native.read(path, settings)
        # A file's only clip is the one meant, whatever name was given for the other file's.
        clips = native.selected(document, source.selection if len(document.clips) > 1 else Selection())
        if len(clips) > 1:
            raise InputError(f"It holds {len(clips)} clips, such as '{clips[0].action}'; name one by its action")
        return Side.of(clips[0], settings)
    except (InputError, OSError) as error:
        raise InputError(f"The {role} '{path.name}': {cause_of(error)}") from error
