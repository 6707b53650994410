"""The findings of many clips: a rig's actions, a scene's characters, or a batch report. A click goes there."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
from bpy.props import IntProperty, StringProperty

from ...blender.animation import actions
from ...blender.io import clips, importers, motion_data
from ...core.audit.excerpts import badness
from ...core.config.settings import Settings, for_action
from ...core.data.errors import InputError
from ...core.data.report import ClipReport, FileReport, Finding, has_crash
from ...formats import registry
from ...formats.reports import report_json, report_text
from .. import text
from ..panels import finding_list
from ..state import current, options, results, rows, running, view, workspace
from . import importing, navigate
from .common import reporting

PAGE_ROWS = 8
SETTLE_S = 0.3


@dataclass(frozen=True)
class Entry:
    path: str  # "" in a scene that was never saved
    clip: ClipReport | None
    finding: Finding | None  # None for a file or a clip that was not inspected in full
    words: str
    icon: Any = "QUESTION"


@dataclass(eq=False)
class Library:
    summary: str = ""
    folder: Path | None = None  # of the report
    entries: list[Entry] = field(default_factory=list)
    file_names: dict[str, str] = field(default_factory=dict)  # by path: the stem, or the path where files share that
    with_several_clips: set[str] = field(default_factory=set)
    is_scene: bool = False  # its clips are the scene's characters as they play
    imported: tuple[str, int] = ("", 0)  # the file that the scene was imported from, and that scene's UID


_shown = [Library()]


def forget() -> None:
    _shown[0] = Library()
    _listed.cache_clear()
    workspace.cancel(_return_to_panel)


def has_opened_a_file() -> bool:
    return bool(_shown[0].imported[0])


def show(
    context: bpy.types.Context,
    files: list[FileReport],
    folder: Path | None = None,
    is_scene: bool = False,
    canceled: int = 0,
) -> str:
    """Lists the findings, the worst first, and returns their summary. `canceled` clips were not reached."""
    entries = [Entry(file.path, None, None, file.error) for file in files if file.error]
    clips_ = [(file.path, clip) for file in files for clip in file.clips]
    entries += [Entry(path, clip, None, "A check crashed") for path, clip in clips_ if has_crash(clip)]
    if is_scene:
        entries += [Entry(path, clip, None, _counts(clip), "ARMATURE_DATA") for path, clip in clips_]
    found = [(path, clip, finding) for path, clip in clips_ for finding in clip.findings if finding.severity != "info"]
    for path, clip, finding in sorted(found, key=lambda row: badness(row[2]), reverse=True):
        words = ", ".join(
            filter(None, [rows.kind(finding.check), finding.bone and rows.bone_name(finding.bone), rows.size(finding)])
        )
        entries.append(Entry(path, clip, finding, words, finding_list.SEVERITY_ICONS[finding.severity]))
    summary = report_text.totals(files) + (f"; canceled with {canceled} more to go" if canceled else "")
    stems = {file.path: Path(file.path).stem for file in files}
    uses = Counter(stems.values())
    names = {path: stem if uses[stem] == 1 else path for path, stem in stems.items()}
    several = {file.path for file in files if len(file.clips) > 1}
    _shown[0], options.of(context).library_page = Library(summary, folder, entries, names, several, is_scene), 1
    workspace.redraw()
    return summary


def _counts(clip: ClipReport) -> str:
    counts = Counter(finding.severity for finding in clip.findings)
    return f"{report_text.counted(counts['error'], 'error')}, {report_text.counted(counts['warning'], 'warning')}"


class MOTION_QUALITY_OT_open_report(bpy.types.Operator):
    bl_idname = "motion_quality.open_report"
    bl_label = "Open Report"
    bl_description = "List the warnings and errors of a JSON report from the command line"

    filepath: StringProperty(name="File Path", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        assert context.window_manager
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    @reporting
    def execute(self, context: bpy.types.Context) -> None:
        path = Path(bpy.path.abspath(self.filepath)).absolute()
        self.report({"INFO"}, show(context, report_json.read(path)[0], path.parent))


class MOTION_QUALITY_OT_go_to_entry(bpy.types.Operator):
    bl_idname = "motion_quality.go_to_entry"
    bl_label = "Open Its File, and Lose Unsaved Changes?"
    bl_options = {"UNDO"}

    index: IntProperty(name="Index", description="The place in the library's list, the worst first", min=0)

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        entry = _shown[0].entries[properties.index]
        return f"{entry.path}\n{report_text.with_limit(entry.finding) if entry.finding else entry.words}"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        assert context.window_manager
        if bpy.data.is_dirty and not _is_open(_shown[0].entries[self.index]):
            return context.window_manager.invoke_confirm(self, event)
        return self.execute(context)

    @reporting
    def execute(self, _context: bpy.types.Context) -> None:
        if self.index >= len(_shown[0].entries):
            raise InputError(f"The library has no entry {self.index}")
        _go_to(_shown[0].entries[self.index])


def _located(entry: Entry) -> Path | None:
    """Finds an entry's file. A report's paths start where its command ran, which is usually above the report."""
    folder, name = _shown[0].folder, entry.path.replace("\\", "/")
    starts = (folder, *folder.parents, Path.cwd()) if folder else (Path.cwd(),)
    return next((start / name for start in starts if os.path.isfile(start / name)), None)


def _source(path: Path | None, clip: ClipReport | None) -> str:
    """What is imported for a clip: its file, or of a file that we read ourselves, that clip alone."""
    return f"{path} > {clip.action}" if path and clip and not registry.needs_blender(path) else str(path)


def _imported(path: Path, clip: ClipReport) -> bpy.types.Scene:
    """Opens a new scene with the clip, read as the report read it."""
    up, unit = (clip.body.up, clip.body.unit) if clip.body else (None, None)
    found, settings = importing.read(path, Settings(rate=clip.fps, up=up, unit=unit, profile=clip.profile), clip.action)
    importers.clear()
    with importers.in_a_window():
        motion_data.add(bpy.context, found[0], for_action(settings, clip.action))
    assert bpy.context.scene
    return bpy.context.scene


def _is_open(entry: Entry) -> bool:
    path, scene = _located(entry), bpy.context.scene
    if not _shown[0].folder and entry.path in ("", bpy.data.filepath):
        return True
    is_imported = bool(scene and _shown[0].imported == (_source(path, entry.clip), scene.session_uid))
    return is_imported or bool(path and bpy.data.filepath and path.resolve() == Path(bpy.data.filepath).resolve())


def _go_to(entry: Entry) -> None:
    if not (clip := entry.clip):
        raise InputError(f"{entry.path}: {entry.words}")
    if not _is_open(entry):
        if not (path := _located(entry)):
            raise InputError(f"There is no file {entry.path} in the report's folder or above it")
        scene = importers.load(path).scene if registry.needs_blender(path) else _imported(path, clip)
        _shown[0].imported = _source(path, clip), scene.session_uid
        if path.suffix.lower() != ".blend":
            scene.frame_start, scene.frame_end = int(clip.frame_start), int(clip.frame_end)
        if not bpy.app.background:
            bpy.app.timers.register(_return_to_panel, first_interval=SETTLE_S)
    with importers.in_a_window():
        _play(bpy.context, clip, is_imported=not bpy.data.filepath and bool(_shown[0].folder))
        result = current.updated(bpy.context)
        if not entry.finding:
            return
        index = result.index_like(entry.finding)
        if index is None:  # it was fixed since
            workspace.go_to(current.target(bpy.context)[0], entry.finding.frame_worst)
        else:
            navigate.show(bpy.context, index)


def _return_to_panel() -> float | None:
    """Opens the sidebar at our tab after a file was loaded. As a timer, it waits until the tabs were drawn."""
    for window, area in workspace.areas("VIEW_3D"):
        space: Any = area.spaces.active
        if not space.show_region_ui:
            with bpy.context.temp_override(window=window, area=area):  # without a window, Blender crashes on this
                space.show_region_ui = True
            return SETTLE_S if space.show_region_ui else None
        regions: dict[str, Any] = {region.type: region for region in area.regions}
        with suppress(TypeError, AttributeError):
            regions["UI"].active_panel_category = "Animation"
        rig = workspace.rig_of(window.view_layer.objects.active)
        if rig and (result := results.of(rig)) and result.report.body:
            view.frame(window.scene, rig, result.report.body, None)
        area.tag_redraw()
        break
    return None


def _play(context: bpy.types.Context, clip: ClipReport, is_imported: bool) -> None:
    named = bpy.data.objects.get(clip.armature)
    if context.window and named and context.window.scene not in named.users_scene:
        context.window.scene = clips.scene_of(named)
    layer = context.view_layer
    assert layer
    rigs = [obj for obj in layer.objects if obj.type == "ARMATURE"]
    rig = next((other for other in rigs if other.name == clip.armature), rigs[0] if len(rigs) == 1 else None)
    if rig is None:
        raise InputError(f"The scene has no armature '{clip.armature}'")
    workspace.activate(context, rig)
    action, playing = bpy.data.actions.get(clip.action), actions.active_track(rig)
    if action and not _shown[0].is_scene and (track := actions.fitting_track(rig, action)) and track != playing:
        if playing and not is_imported and playing.action.users == 1:
            playing.action.use_fake_user = True  # or saving would drop it
        data = rig.animation_data_create()
        assert data
        settings = data.use_nla and not is_imported, data.action_influence, data.action_blend_type
        actions.assign(rig, track)
        data.use_nla, data.action_influence, data.action_blend_type = settings
    if reason := running.why_not(context):
        raise InputError(reason)


@lru_cache(maxsize=1)
def _listed(library: Library, words: str) -> list[int]:
    every = (
        f"{entry.path} {title_of(library, entry)} {entry.clip and entry.clip.action} {entry.words}".lower()
        for entry in library.entries
    )
    return [at for at, line in enumerate(every) if all(word in line for word in words.lower().split())]


def title_of(library: Library, entry: Entry) -> str:
    """What tells the entry's clip from the others: its file, its character or its action."""
    file_name = library.file_names[entry.path] if library.folder else entry.path
    if not entry.clip or (library.folder and entry.path not in library.with_several_clips):
        return file_name
    clip_name = entry.clip.armature if library.is_scene else entry.clip.action.rpartition("|")[2]
    return f"{file_name}: {clip_name}" if library.folder else clip_name


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    library, chosen, row = _shown[0], options.of(context), layout.row(align=True)
    row.operator("motion_quality.analyze_scene", icon="COMMUNITY")
    row.operator("motion_quality.open_report", icon="FILEBROWSER")
    running.draw_progress(layout)
    if not library.summary:
        return
    text.paragraph(layout, context, library.summary)
    layout.prop(chosen, "library_search", text="", icon="VIEWZOOM")
    listed, column = _listed(library, chosen.library_search), layout.column(align=True)
    above = None
    for at in listed[options.page(layout, context, "library_page", len(listed), PAGE_ROWS)]:
        entry = library.entries[at]
        if (title := title_of(library, entry)) != above:  # on a line of its own, since names are long and much alike
            column.label(text=title, translate=False)
        above = title
        column.operator("motion_quality.go_to_entry", text=entry.words, icon=entry.icon, translate=False).index = at
