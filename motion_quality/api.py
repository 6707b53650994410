"""What scripts call. Everything in `__all__` is public and keeps working in later releases."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from .batch import arrays
from .batch.arrays import FixedArrays
from .batch.comparing import CompareJob
from .batch.projects import PathLike, Projects, of_open_file
from .batch.retargeting import RetargetJob
from .batch.run import Run
from .batch.worker import Worker
from .core import plugins
from .core.analysis.run import analyze
from .core.audit import ranges
from .core.compare.report import BoneComparison, Comparison, Difference
from .core.config.selection import Selection
from .core.config.settings import Settings
from .core.cycles.options import ERROR_CM, LONGEST_S, SHORTEST_S, ExportOptions, LoopOptions, ReduceOptions, RootOptions
from .core.data import array_clip
from .core.data.array_clip import Arrays
from .core.data.errors import InputError
from .core.data.report import (
    BodyReport,
    CheckResult,
    ClipReport,
    Contact,
    Conversion,
    FileReport,
    Finding,
    Footfall,
    Footstep,
    FrameRange,
    Grip,
    LoopRange,
    Measurements,
    Repair,
    ReviewNote,
)
from .core.fixes.base import BLEND_S
from .core.repair.options import FixOptions
from .core.repair.restoring import Restoring
from .core.repair.steps import finished
from .formats.reports import comparison_json, comparison_text, report_json, report_text
from .formats.reports import reference as reference_pages
from .formats.reports.html import comparison as comparison_html
from .formats.reports.html import library

if TYPE_CHECKING:
    import bpy
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

__all__ = [
    "Arrays",
    "BodyReport",
    "BoneComparison",
    "CheckResult",
    "ClipReport",
    "Comparison",
    "Contact",
    "Conversion",
    "Difference",
    "FileReport",
    "Finding",
    "FixedArrays",
    "Footfall",
    "Footstep",
    "FrameRange",
    "Grip",
    "InputError",
    "LoopRange",
    "Measurements",
    "Repair",
    "ReviewNote",
    "Settings",
    "check",
    "check_armature",
    "check_arrays",
    "check_export",
    "clean",
    "clean_armature",
    "clean_arrays",
    "compare",
    "compare_armatures",
    "compare_arrays",
    "explain",
    "export_clips",
    "find_loops",
    "fix",
    "fix_armature",
    "fix_arrays",
    "load_plugin",
    "make_loop",
    "make_loop_armature",
    "mark_footsteps",
    "mark_grip",
    "reduce_keys",
    "reduce_keys_armature",
    "retarget",
    "retarget_armature",
    "root_motion",
    "root_motion_armature",
    "to_html",
    "to_json",
    "to_text",
    "unload_plugin",
    "usable_frames",
]

Paths = PathLike | Iterable[PathLike]
Results = FileReport | ClipReport | FixedArrays | Sequence[FileReport | ClipReport | FixedArrays]


def check(
    paths: Paths,
    *,
    settings: Settings | None = None,
    armature: str | None = None,
    action: str | None = None,
    all_actions: bool = False,
    config: PathLike | None = None,
    baseline: PathLike | None = None,
    jobs: int = 1,
    timeout: float | None = None,
    cache: PathLike | None = None,
) -> list[FileReport]:
    """Checks files and folders, as the command `check` does. A file that cannot be read gets an `error`.

    Formats other than BVH and research data open in a second Blender, so the caller's scene is left alone.

    config, baseline: files to take instead of the nearest motion-quality.toml and the baseline it names; "" for none.
    jobs, timeout, cache: the workers, the seconds that one file may take, and a folder that keeps results.
    """
    running = _run(Selection(armature, action, all_actions), settings, config, jobs, timeout, cache, baseline)
    return list(running.check(_listed(paths)))


def _run(
    selection: Selection,
    settings: Settings | None,
    config: PathLike | None,
    jobs: int,
    timeout: float | None,
    cache: PathLike | None = None,
    baseline: PathLike | None = "",
) -> Run:
    return Run(selection, settings or Settings(), Projects(config, baseline), jobs, timeout, cache)


def _listed(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def fix(
    paths: Paths,
    *,
    output: PathLike | None,
    settings: Settings | None = None,
    frames: tuple[float, float] | None = None,
    strength: float = 1.0,
    blend: float = BLEND_S,
    exact: bool = False,
    layer: bool | None = None,
    reference: PathLike | None = None,
    armature: str | None = None,
    action: str | None = None,
    all_actions: bool = False,
    config: PathLike | None = None,
    jobs: int = 1,
    timeout: float | None = None,
    cache: PathLike | None = None,
) -> list[FileReport]:
    """Fix All on files and folders, as the command `fix` does. Each report is that of the result, with `repairs`.

    output: a file for one file, else a folder; None for a dry run.
    frames: fix only findings within this first and last frame.
    strength, blend: the share of each correction, and the seconds in which it blends in and out.
    exact: on hand-keyed curves, add as many keys as each correction takes, and do not fit the animator's own to it.
    layer: in a .blend, write to an NLA layer and leave the action untouched; None does as chosen in the panel.
    reference: a file from before the step that made these; the contacts and touches that they lost are restored.
    config, jobs, timeout, cache: as for `check`.
    """
    running = _run(Selection(armature, action, all_actions), settings, config, jobs, timeout, cache)
    earlier = None if reference is None else os.fspath(reference)
    options = FixOptions(frames=frames, strength=strength, blend=blend, exact=exact, layer=layer, reference=earlier)
    return list(running.fix(_listed(paths), options, output))


def fix_armature(
    armature: bpy.types.Object,
    *,
    action: bpy.types.Action | None = None,
    settings: Settings | None = None,
    frames: tuple[float, float] | None = None,
    strength: float = 1.0,
    blend: float = BLEND_S,
    exact: bool = False,
    layer: bool | None = None,
    reference: bpy.types.Object | None = None,
    reference_action: bpy.types.Action | None = None,
) -> ClipReport:
    """Fix All on an armature object in the running Blender. The panel can revert each fix. Raises InputError.

    reference, reference_action: an armature, an action or both, whose contacts and touches are restored too.
    """
    from .blender import comparing, repairing
    from .blender.io import clips

    order = FixOptions(frames=frames, strength=strength, blend=blend, exact=exact, layer=layer)
    if reference or reference_action:
        earlier = comparing.subject_of(*clips.take_of(reference or armature, reference_action), _in_project(settings))
        order = Restoring(**vars(order), references=[earlier])
    return repairing.fix_take(*clips.take_of(armature, action), _in_project(settings), order)


def clean(
    paths: Paths,
    *,
    output: PathLike | None,
    settings: Settings | None = None,
    frames: tuple[float, float] | None = None,
    strength: float = 1.0,
    keep_path: bool = False,
    layer: bool | None = None,
    armature: str | None = None,
    action: str | None = None,
    all_actions: bool = False,
    config: PathLike | None = None,
    jobs: int = 1,
    timeout: float | None = None,
    cache: PathLike | None = None,
) -> list[FileReport]:
    """Clean Up Take on files and folders, as the command `clean` does. Each report is that of the result.

    A clip that was changed has one entry in `repairs`, with its slide, noise and distance moved.

    frames: the first and the last frame that may change.
    keep_path: leave the root's path along the ground as it is.
    The other arguments are those of `fix`.
    """
    running = _run(Selection(armature, action, all_actions), settings, config, jobs, timeout, cache)
    options = FixOptions(frames=frames, strength=strength, is_clean_up=True, keep_path=keep_path, layer=layer)
    return list(running.fix(_listed(paths), options, output))


def clean_armature(
    armature: bpy.types.Object,
    *,
    action: bpy.types.Action | None = None,
    settings: Settings | None = None,
    frames: tuple[float, float] | None = None,
    strength: float = 1.0,
    keep_path: bool = False,
    layer: bool | None = None,
) -> ClipReport:
    """Clean Up Take on an armature object in the running Blender. The panel can revert it. Raises InputError."""
    from .blender import repairing
    from .blender.io import clips

    options = FixOptions(frames=frames, strength=strength, is_clean_up=True, keep_path=keep_path, layer=layer)
    return repairing.fix_take(*clips.take_of(armature, action), _in_project(settings), options)


def make_loop(
    paths: Paths,
    *,
    output: PathLike | None,
    rank: int = 1,
    frames: tuple[float, float] | None = None,
    shortest: float = SHORTEST_S,
    longest: float = LONGEST_S,
    keep_heading: bool = False,
    settings: Settings | None = None,
    armature: str | None = None,
    action: str | None = None,
    all_actions: bool = False,
    config: PathLike | None = None,
    jobs: int = 1,
    timeout: float | None = None,
) -> list[FileReport]:
    """Make Loop on files and folders, as the command `loop` does. Each report is that of the loop, with `conversion`.

    rank: which range to take, counted from the best. `conversion.ranges` lists them all, also in a dry run.
    frames: a range to take instead, whose last frame is like its first.
    shortest, longest: the seconds that a loop may last.
    keep_heading: leave the loop going where its range does, and do not turn it to the character's forward.
    The other arguments are those of `fix`.
    """
    running = _run(Selection(armature, action, all_actions), settings, config, jobs, timeout)
    loop = LoopOptions(rank=rank, frames=frames, shortest=shortest, longest=longest, keep_heading=keep_heading)
    return list(running.fix(_listed(paths), FixOptions(loop=loop), output))


def find_loops(
    armature: bpy.types.Object,
    *,
    shortest: float = SHORTEST_S,
    longest: float = LONGEST_S,
    action: bpy.types.Action | None = None,
    settings: Settings | None = None,
) -> list[LoopRange]:
    """The ranges of an armature's take that loop best, the least seam error first. Raises InputError."""
    from .blender.cycles import converting
    from .blender.io import clips

    options = LoopOptions(shortest=shortest, longest=longest)
    return converting.loops_in(*clips.take_of(armature, action), _in_project(settings), options)


def make_loop_armature(
    armature: bpy.types.Object,
    *,
    rank: int = 1,
    frames: tuple[float, float] | None = None,
    shortest: float = SHORTEST_S,
    longest: float = LONGEST_S,
    keep_heading: bool = False,
    action: bpy.types.Action | None = None,
    settings: Settings | None = None,
) -> ClipReport:
    """Make Loop in the running Blender. The report is that of the new action, and names it. Raises InputError.

    The armature then plays the new action, unless it was made from another `action` than the active one.
    """
    from .blender.cycles import converting
    from .blender.io import clips

    options = LoopOptions(rank=rank, frames=frames, shortest=shortest, longest=longest, keep_heading=keep_heading)
    return converting.convert_take(*clips.take_of(armature, action), _in_project(settings), options)


def root_motion(
    paths: Paths,
    *,
    output: PathLike | None,
    to: str,
    bone: str | None = None,
    turn: bool = False,
    settings: Settings | None = None,
    armature: str | None = None,
    action: str | None = None,
    all_actions: bool = False,
    config: PathLike | None = None,
    jobs: int = 1,
    timeout: float | None = None,
) -> list[FileReport]:
    """Root Motion on files and folders, as the command `root-motion` does. Each report's `conversion` has the speed.

    to: "in_place", "root", or for a .blend "object".
    bone: the root bone, if it is not the one at the top of the rig. A rig that has none gets one, but for a BVH.
    turn: the body's turn goes to the root too, or is taken out with the travel.
    The other arguments are those of `fix`.
    """
    running = _run(Selection(armature, action, all_actions), settings, config, jobs, timeout)
    return list(running.fix(_listed(paths), FixOptions(root_motion=RootOptions(to=to, bone=bone, turn=turn)), output))


def root_motion_armature(
    armature: bpy.types.Object,
    *,
    to: str,
    bone: str | None = None,
    turn: bool = False,
    action: bpy.types.Action | None = None,
    settings: Settings | None = None,
) -> ClipReport:
    """Root Motion in the running Blender. It makes a new action as `make_loop_armature` does. Raises InputError."""
    from .blender.cycles import converting
    from .blender.io import clips

    options = RootOptions(to=to, bone=bone, turn=turn)
    return converting.convert_take(*clips.take_of(armature, action), _in_project(settings), options)


def retarget(
    sources: Paths,
    target: PathLike,
    *,
    output: PathLike,
    pairs: Mapping[str, str] | None = None,
    settings: Settings | None = None,
    armature: str | None = None,
    action: str | None = None,
    all_actions: bool = False,
    target_armature: str | None = None,
    config: PathLike | None = None,
) -> list[FileReport]:
    """Puts the takes of files and folders on a character, as the command `retarget` does. Raises InputError.

    Each report is that of a source's new actions, with `conversion.pairs` and each finding's `origin`.

    output: a .blend, FBX or glTF file, which gets the character with all its actions.
    pairs: corrections of the pairing: the source's bone by the character's, or "" for none.
    armature, action, all_actions: which clips of the sources; target_armature: which character of the target.
    """
    selection, projects = Selection(armature, action, all_actions), Projects(config, baseline="")
    job = RetargetJob.of_files(
        _listed(sources), selection, (target, target_armature), output, projects, settings or Settings(), pairs or {}
    )
    with closing(Worker()) as worker:
        return worker.retarget(job)


def retarget_armature(
    source: bpy.types.Object,
    target: bpy.types.Object,
    *,
    action: bpy.types.Action | None = None,
    pairs: Mapping[str, str] | None = None,
    settings: Settings | None = None,
) -> ClipReport:
    """Retarget in the running Blender. The target then plays the new action, which the report names. Raises InputError.

    action: the source's, instead of what it plays.
    pairs: as for `retarget`. They are saved with the target.
    """
    from .blender.io import clips
    from .blender.retarget import retargeting

    return retargeting.retarget_take(
        clips.take_of(source, action)[1], clips.take_of(target, None)[1].rig, _in_project(settings), pairs
    )


def reduce_keys(
    paths: Paths,
    *,
    output: PathLike | None,
    error: float = ERROR_CM,
    settings: Settings | None = None,
    armature: str | None = None,
    action: str | None = None,
    all_actions: bool = False,
    config: PathLike | None = None,
    jobs: int = 1,
    timeout: float | None = None,
) -> list[FileReport]:
    """Reduce Keys on .blend files, as the command `reduce` does. Each report's `conversion` has the counts.

    error: the cm by which any bone or its skin may move, on a body with 85 cm legs.
    The other arguments are those of `fix`.
    """
    running = _run(Selection(armature, action, all_actions), settings, config, jobs, timeout)
    return list(running.fix(_listed(paths), FixOptions(reduce=ReduceOptions(error=error)), output))


def reduce_keys_armature(
    armature: bpy.types.Object,
    *,
    error: float = ERROR_CM,
    action: bpy.types.Action | None = None,
    settings: Settings | None = None,
) -> ClipReport:
    """Reduce Keys in the running Blender. It makes a new action as `make_loop_armature` does. Raises InputError."""
    from .blender.cycles import converting
    from .blender.io import clips

    return converting.convert_take(*clips.take_of(armature, action), _in_project(settings), ReduceOptions(error=error))


def mark_footsteps(
    armature: bpy.types.Object, *, action: bpy.types.Action | None = None, settings: Settings | None = None
) -> tuple[Footstep, ...]:
    """Puts a pose marker on each landing of a foot in the action, in place of the earlier ones. Raises InputError."""
    from .blender.cycles import footstep_markers
    from .blender.io import clips

    marks = footstep_markers.find(*clips.take_of(armature, action), _in_project(settings))
    marks.write()
    return marks.steps


def export_clips(
    armature: bpy.types.Object,
    *,
    output: PathLike,
    actions: Iterable[bpy.types.Action] | None = None,
    options: Mapping[str, object] | None = None,
    settings: Settings | None = None,
) -> FileReport:
    """Export Clips from the open scene, in a second Blender. Each report is of a clip as written. Raises InputError.

    output: a .glb or an .fbx.
    actions: the clips; without them, all that fit the armature.
    options: arguments of Blender's exporter; without them, those that it was last given.
    """
    from .batch import scene_comparing
    from .blender.io.clips import take_of

    names = None if actions is None else [action.name for action in actions]
    order = ExportOptions(clips=names, options=None if options is None else dict(options))
    return finished(
        scene_comparing.exporting(take_of(armature, None)[1].rig, Path(output), order, _in_project(settings))
    )


def check_armature(
    armature: bpy.types.Object, *, action: bpy.types.Action | None = None, settings: Settings | None = None
) -> ClipReport:
    """Checks an armature object in the running Blender, as it plays in the scene or with another action.

    Where `settings` is silent, those of the panel apply, and then motion-quality.toml. Raises InputError.
    """
    from .blender import inspection
    from .blender.io import clips

    return inspection.check_take(*clips.take_of(armature, action), _in_project(settings))


def mark_grip(
    armature: bpy.types.Object,
    hand: str,
    *,
    frames: tuple[float, float],
    prop: bpy.types.Object | None = None,
    prop_bone: str | None = None,
    held: bool = True,
) -> None:
    """Marks on the armature's action that a hand holds something on these frames. Raises InputError.

    prop, prop_bone: the object that is held, and its bone; without them, it is the other hand.
    held: False marks that it does not hold that, which trims or removes a grip.
    """
    from .blender import comparing
    from .blender.io import clips
    from .blender.storage import stored_grips

    subject = comparing.subject_of(*clips.take_of(armature, None), _in_project(None))
    stored_grips.mark(armature, subject, hand, frames, (prop, prop_bone), held)


def _in_project(settings: Settings | None) -> Settings:
    import bpy

    return of_open_file(bpy.data.filepath, settings or Settings())


def check_arrays(
    parents: Sequence[int],
    *,
    rate: float,
    offsets: ArrayLike | None = None,
    rotations: ArrayLike | None = None,
    positions: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    settings: Settings | None = None,
) -> ClipReport:
    """Checks plain arrays, without Blender. The first sample is frame 1. Raises InputError.

    parents: each bone's parent index, -1 for the root; in any order.
    rate: samples per second.
    offsets: (bones, 3) rest offsets from the parent. Needed with `rotations`.
    rotations: (frames, bones, 4) wxyz quaternions relative to the parent.
    positions: alone, (frames, bones, 3) joints in world space; beside `rotations`, (frames, 3) of the root.
    """
    return analyze(array_clip.from_arrays(parents, rate, offsets, rotations, positions, names), settings or Settings())


def fix_arrays(
    parents: Sequence[int],
    *,
    rate: float,
    offsets: ArrayLike | None = None,
    rotations: ArrayLike | None = None,
    positions: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    settings: Settings | None = None,
    frames: tuple[float, float] | None = None,
    strength: float = 1.0,
    blend: float = BLEND_S,
) -> FixedArrays:
    """Fix All on the arrays of `check_arrays`, which stay as they are. Raises InputError.

    The result has new `rotations` and `positions` in the same form, and their `report`, with its `repairs`.
    """
    motion = Arrays(parents, rate=rate, offsets=offsets, rotations=rotations, positions=positions, names=names)
    return arrays.fixed(motion, settings or Settings(), FixOptions(frames=frames, strength=strength, blend=blend))


def clean_arrays(
    parents: Sequence[int],
    *,
    rate: float,
    offsets: ArrayLike | None = None,
    rotations: ArrayLike | None = None,
    positions: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    settings: Settings | None = None,
    frames: tuple[float, float] | None = None,
    strength: float = 1.0,
    keep_path: bool = False,
) -> FixedArrays:
    """Clean Up Take on the arrays of `check_arrays`. The result is as that of `fix_arrays`. Raises InputError."""
    motion = Arrays(parents, rate=rate, offsets=offsets, rotations=rotations, positions=positions, names=names)
    options = FixOptions(frames=frames, strength=strength, is_clean_up=True, keep_path=keep_path)
    return arrays.fixed(motion, settings or Settings(), options)


def compare_arrays(
    reference: Arrays, candidate: Arrays, *, settings: Settings | None = None, curves: bool = False
) -> Comparison:
    """Compares two motions, of which either may be the result of a fix. Raises InputError."""
    return arrays.compared(reference, candidate, settings or Settings(), curves)


def usable_frames(
    clip: ClipReport | FixedArrays, *, margin: float = ranges.MARGIN_S, min_length: float = ranges.SHORTEST_S
) -> NDArray[np.bool_]:
    """For each sample of a clip, whether it lies in one of the clean ranges that `audit` lists.

    margin, min_length: the seconds that are left out around each warning, and that a range lasts at least.
    """
    return ranges.usable(clip.report if isinstance(clip, FixedArrays) else clip, ranges.Cutting(margin, min_length))


def compare(
    reference: PathLike,
    candidate: PathLike,
    *,
    settings: Settings | None = None,
    armature: str | None = None,
    action: str | None = None,
    reference_armature: str | None = None,
    reference_action: str | None = None,
    curves: bool = False,
) -> Comparison:
    """Compares two files, as the command `compare` does. Raises InputError.

    armature, action: which clip of both files; reference_armature, reference_action: if the reference's is another.
    curves: also give each bone's difference on each frame.
    """
    sides = (reference, Selection(reference_armature, reference_action)), (candidate, Selection(armature, action))
    job = CompareJob.of_files(*sides, Projects(baseline=""), settings or Settings(), curves)
    with closing(Worker()) as worker:
        return worker.compare(job) if job.needs_blender else job.run().comparison


def compare_armatures(
    reference: bpy.types.Object,
    candidate: bpy.types.Object,
    *,
    reference_action: bpy.types.Action | None = None,
    action: bpy.types.Action | None = None,
    settings: Settings | None = None,
    curves: bool = False,
) -> Comparison:
    """Compares two armature objects in the running Blender, or two actions of one. Raises InputError."""
    from .batch import scene_comparing
    from .blender.io.clips import take_of

    sides = take_of(reference, reference_action), take_of(candidate, action)
    return scene_comparing.takes(*sides, _in_project(settings), curves).comparison


def check_export(
    armature: bpy.types.Object,
    *,
    format: str = "FBX",
    options: Mapping[str, object] | None = None,
    settings: Settings | None = None,
    curves: bool = False,
) -> Comparison:
    """Compares an armature of the open scene with its export, which a second Blender makes. Raises InputError.

    format: "FBX" or "GLTF".
    options: arguments of Blender's exporter; without them, those that it was last given.
    """
    from .batch import scene_comparing
    from .blender.io.clips import take_of

    rig, given = take_of(armature, None)[1].rig, None if options is None else dict(options)
    return scene_comparing.with_export(rig, format, given, _in_project(settings), curves).comparison


def explain(check: str | None = None) -> str:
    """A check's method, limit and false alarms, or a fix's method; without an id, a line on each."""
    return reference_pages.explain(check)


def load_plugin(path: PathLike) -> None:
    """Adds the checks and fixes of a Python file to all later calls and to the panel. Call it again after an edit."""
    if not os.path.isfile(path):
        raise InputError(f"There is no plug-in file {path}")
    plugins.load(path)


def unload_plugin(path: PathLike) -> None:
    """Removes what `load_plugin` added."""
    plugins.unload(path)


def _as_files(results: Results) -> Sequence[FileReport]:
    """Returns file reports. A clip that comes from no file gets its armature's name as the path."""
    items = [results] if isinstance(results, FileReport | ClipReport | FixedArrays) else results
    reports = (item.report if isinstance(item, FixedArrays) else item for item in items)
    return [FileReport(path=item.armature, clips=(item,)) if isinstance(item, ClipReport) else item for item in reports]


def to_json(files: Results | Comparison) -> str:
    """The document that `check` or `compare` prints with `--format json`."""
    return comparison_json.dumps(files) if isinstance(files, Comparison) else report_json.dumps(_as_files(files))


def to_text(files: Results | Comparison) -> str:
    """What `check` or `compare` prints. Its wording may change; parse the JSON instead."""
    return comparison_text.dumps(files) if isinstance(files, Comparison) else report_text.dumps(_as_files(files))


def to_html(files: Results | Comparison) -> str:
    """One page that works offline. A comparison that was made with `curves` shows each bone's."""
    return comparison_html.dumps(files) if isinstance(files, Comparison) else "".join(library.chunks(_as_files(files)))
