"""Export Clips: writes a character's actions with Blender's exporter, and compares each with what was written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..blender import comparing, inspection
from ..blender.cycles import new_action
from ..blender.io import clip_export, clips, importers
from ..blender.io.clips import Take
from ..core import checks
from ..core.compare.compare import Side, compare_export
from ..core.config.selection import Selection
from ..core.config.settings import Settings, unknown_name
from ..core.cycles import root_motion
from ..core.cycles.options import ExportOptions
from ..core.data.errors import InputError
from ..core.data.report import ClipReport, Conversion, finding_order
from ..formats import output, registry
from ..formats.gltf.container import Container
from ..formats.reports.report_text import counted
from . import verifying

ROUNDING_CM = 0.02  # what single precision leaves at the end of a long chain
SAME_CM = 0.5  # an export that moves a joint further has not the motion of the scene


def export(selection: Selection, settings: Settings, options: ExportOptions, target: str) -> list[ClipReport]:
    """Exports from the open scene, which is then replaced. Returns the report on each clip as it was written."""
    takes = _chosen(selection, options.clips)
    scene = clips.scene_of(takes[0].rig)
    originals = {inspection.action_of(take): comparing.side_of(scene, take, settings) for take in takes}
    for take, side in zip(takes, originals.values(), strict=True):  # it would match the scene, and both be wrong
        new_action.require_complete(scene, take, side.analysis.subject)
    with output.drafting(target, Path(target).suffix) as draft:
        sampled = [side.analysis.subject.clip for side in originals.values()]
        clip_export.write(draft, scene, takes, sampled, options.options or {})
        if registry.of(draft) is registry.GLTF:
            _add_footsteps(draft, originals)
        opened, reports = importers.load(draft), {}
        for take in clips.takes_in(opened, Selection()):
            written = take.reading.name if take.reading else inspection.action_of(take)
            if original := originals.get(written):
                copy = comparing.side_of(opened.scene, take, original.with_same_profile(settings))
                reports[written] = _compared(original, copy)
        if missing := [name for name in originals if name not in reports]:
            raise InputError(f"Blender's exporter left out '{missing[0]}', so nothing was written")
        verifying.require_no_crash(reports.values(), target)
    return [reports[name] for name in originals]


def _chosen(selection: Selection, names: Sequence[str] | None) -> list[Take]:
    takes = clips.scene_takes(replace(selection, all_actions=True))
    known = [inspection.action_of(take) for take in takes]
    if wrong := [name for name in names or () if name not in known]:
        raise unknown_name("fitting action", wrong[0], known)
    takes = [take for take, name in zip(takes, known, strict=True) if not names or name in names]
    if len(rigs := sorted({take.rig.name for take in takes})) > 1:
        raise InputError(f"The clips fit several armatures ({', '.join(rigs)}); choose one with --armature")
    return takes


def _add_footsteps(path: Path, originals: dict[str, Side]) -> None:
    """Puts each clip's footsteps into the extras of its animation."""
    container = Container(path)
    for animation in container.json.get("animations", ()):
        if (side := originals.get(animation.get("name"))) and side.report.footsteps:
            steps = [{"bone": step.bone, "time": step.time} for step in side.report.footsteps]
            animation.setdefault("extras", {})["footsteps"] = steps
    container.write(path)


def _compared(original: Side, export: Side) -> ClipReport:
    comparison, name = compare_export(original, export).comparison, original.report.action
    worst = comparison.differences["position"]
    report, new = comparison.candidate, [finding for finding in comparison.introduced if finding.severity != "info"]
    if worst.max < ROUNDING_CM:  # the same poses, of which the scene's own keys tell better what is meant
        new = [finding for finding in new if "curve_fault" in checks.named(finding.check).traits]
        report = replace(original.report, findings=tuple(sorted((*original.report.findings, *new), key=finding_order)))
    message = f"Written within {worst.max:.2f} cm of the scene"
    if worst.max > SAME_CM:
        message = f"As written, '{worst.worst_bone}' is {worst.max:.1f} cm off at frame {worst.worst_frame:g}"
    if new:
        message += f"; the export brought in {counted(len(new), 'finding')}"
    conversion = Conversion(
        kind="export",
        source=name,
        message=message,
        error_cm=worst.max,
        is_damaged=bool(new) or worst.max > SAME_CM,
        **root_motion.pace(original.analysis.subject),
    )
    return replace(report, action=name, conversion=conversion)
