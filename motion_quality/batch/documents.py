"""The one way from file to file: open, edit, write, read back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from ..core.analysis.run import Analysis
from ..core.config.selection import Selection
from ..core.config.settings import Settings
from ..core.data.clip import Clip
from ..core.data.report import ClipReport
from ..core.repair.options import FixOptions
from ..core.subject import Subject
from ..formats import output, registry
from ..formats.companions import Destination
from . import outputs, verifying
from .edits import Edit, changes_of
from .native import NativeFile
from .verifying import NotAsReportedError

Finish = Callable[[Analysis, ClipReport], ClipReport]  # what else is wanted of a clip while its poses are at hand


class Document(Protocol):
    """An open file, with the clips that were selected in it. It serves one check or one rewrite."""

    path: Path  # its suffix is that of the result
    needs: Sequence[str]  # the other files that it was read with

    def subjects(self) -> list[Subject]: ...

    def check(self, finish: Finish) -> list[ClipReport]: ...

    def edit(self, options: FixOptions) -> list[Edit]:
        """Returns an edit for each selected clip."""

    def write(self, edits: Sequence[Edit], draft: Path, destination: Destination) -> None: ...

    def read_back(self, edits: Sequence[Edit], draft: Path) -> Iterable[tuple[int, Clip]]:
        """Yields each changed clip with its index. Raises NotAsReportedError if anything else has changed."""

    def recover(self, edits: Sequence[Edit], error: NotAsReportedError) -> list[Edit]:
        """Returns the edits for another try at writing, or raises the error."""


def opened(path: Path, selection: Selection, settings: Settings, is_saved: bool = False) -> Document:
    """A format that needs Blender replaces the open scene. `is_saved` also loads what only saving needs."""
    if not registry.needs_blender(path):
        return NativeFile(path, selection, settings)
    from ..blender.io import importers
    from . import blends, imports

    if registry.of(path) is registry.BLEND:
        importers.load(path, selection.run_scripts, with_ui=is_saved)
        return blends.BlendFile(selection, settings)
    return (imports.UsdFile if registry.of(path) is registry.USD else imports.ImportedFile)(path, selection, settings)


def action_count(path: Path) -> int:
    """Returns how many animations an FBX, a glTF or a .blend holds, without loading them into Blender."""
    if registry.of(path) is registry.BLEND:
        from ..blender.io import importers

        return importers.action_count(path)
    return len(file.animations()) if (file := registry.curves_of(path)) else 0


def copy(path: Path, destination: Destination) -> None:
    """Writes a file unfixed, so that it still finds the files that it links."""
    with output.drafting(str(destination.path), path.suffix) as draft:
        if registry.of(path) is registry.BLEND:
            from . import blends

            blends.write_copy(path, draft, destination)
        elif registry.of(path) is registry.USD:
            from ..blender.io import importers

            importers.usd_module().write_copy(path, draft, destination)
        else:
            outputs.write_unchanged(path, draft, destination)


def rewrite(
    document: Document, options: FixOptions, destination: Destination | None
) -> tuple[list[ClipReport], str | None]:
    """Returns the reports on the result, and the file that was written. Without a destination it is a dry run."""
    edits = document.edit(options)
    refusals = [edit.refusal for edit in edits if edit.refusal]
    if len(refusals) == len(edits):  # a file of many clips usually has some that cannot be converted
        raise refusals[0]
    while True:
        if destination is None and all(edit.report for edit in edits):
            return [edit.reported() for edit in edits], None
        if destination and destination.path.suffix.lower() != document.path.suffix.lower():
            destination = replace(destination, path=Path(f"{destination.path}{document.path.suffix}"))
        target = str(destination.path) if destination else None
        try:
            with output.drafting(target, document.path.suffix) as draft:
                document.write(edits, draft, destination or Destination(draft, draft.parent))
                reports = _verified(edits, document.read_back(edits, draft))
                verifying.require_no_crash(reports, target)
            return reports, target
        except NotAsReportedError as error:
            edits = document.recover(edits, error)


def _verified(edits: Sequence[Edit], written: Iterable[tuple[int, Clip]]) -> list[ClipReport]:
    """Returns the reports. Raises NotAsReportedError with every clip that was written wrongly."""
    reports = {at: edit.reported() for at, edit in enumerate(edits) if not edit.change}
    reasons = dict.fromkeys(changes_of(edits), "As written, the file would lack this clip")
    for at, clip in written:
        try:
            edits[at].verify(clip)
        except NotAsReportedError as error:
            reasons[at] = str(error)
        else:
            del reasons[at]
            reports[at] = edits[at].reported(clip)
    if reasons:
        raise NotAsReportedError(next(iter(reasons.values())), reasons)
    return [reports[at] for at in range(len(edits))]
