"""File > Import > Motion Data, and dropping such a file on the window."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, FloatProperty, StringProperty

from ...batch import jobs, native
from ...batch.projects import Projects
from ...blender import registration
from ...blender.io import motion_data
from ...core.config.selection import Selection
from ...core.config.settings import RATES_HZ, Settings, for_action
from ...core.data.clip import Clip
from ...core.data.errors import InputError
from ...core.repair.steps import finished
from ...core.subject import Subject
from ...formats import registry
from ..state import running
from . import retargeting

SUFFIXES = [suffix for suffix, file_format in registry.FORMATS.items() if not file_format.needs_blender]
MOST_CLIPS = 12  # of one file; each is an armature, and a generator's batch may hold thousands


def read(path: Path, given: Settings, action: str | None) -> tuple[list[Clip], Settings]:
    """The file's clips, and the settings with those of its project. Raises InputError."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"The file is of none of these kinds: {', '.join(SUFFIXES)}")
    settings = Projects(baseline="").settings(path, given)
    try:
        return native.selected(native.read(path, settings), Selection(action=action)), settings
    except (OSError, MemoryError) as error:
        raise InputError(jobs.cause_of(error)) from error


def _add(context: bpy.types.Context, clips: list[Clip], settings: Settings, show_on: str) -> list[str]:
    """Returns what the user should know."""
    subjects = [Subject(clip, for_action(settings, clip.action)) for clip in clips[:MOST_CLIPS]]
    notes = list(dict.fromkeys(note for subject in subjects for note in subject.clip.notes))
    if show_on == "CHARACTER":
        if reason := running.why_not_ready(context):
            raise InputError(reason)
        notes.insert(0, retargeting.outcome(finished(retargeting.retargeted(context, subjects))))
    else:
        for subject in subjects:
            motion_data.add(context, subject.clip, subject.settings, has_skin=show_on == "FIGURE")
    if len(clips) > MOST_CLIPS:
        notes.append(f"Of {len(clips)} clips, the first {MOST_CLIPS} were imported; Clip names another")
    return [note.replace("--rate", "Rate").replace("--body-model", "Body Model") for note in notes]


class MOTION_QUALITY_OT_import_motion(bpy.types.Operator):
    bl_idname = "motion_quality.import_motion"
    bl_label = "Import Motion Data"
    bl_description = "Import AMASS, SMPL, HumanML3D or generated motion, or a BVH at its true rate"
    bl_options = {"REGISTER", "UNDO"}

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options={"SKIP_SAVE", "HIDDEN"})
    directory: StringProperty(subtype="DIR_PATH", options={"SKIP_SAVE", "HIDDEN"})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"SKIP_SAVE", "HIDDEN"})
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"})
    show_on: EnumProperty(
        name="Show On",
        items=[
            ("SKELETON", "Its Skeleton", "Add the take's own armature"),
            ("FIGURE", "Plain Figure", "Add the take's own armature with a plain skin, which shows more defects"),
            ("CHARACTER", "Active Character", "Retarget the take onto the active character, as a new action"),
        ],
        options={"SKIP_SAVE"},
    )
    rate: FloatProperty(
        name="Rate",
        description="Samples a second. With 0, the file's own rate is taken, or else the usual one of its kind",
        min=0,
        max=RATES_HZ[1],
        soft_max=240,
        step=100,
        options={"SKIP_SAVE"},
    )
    body_model: StringProperty(
        name="Body Model",
        description="Your SMPL model's file or folder, for the true proportions instead of average ones",
    )
    action: StringProperty(name="Clip", description="Of a file with several, the one to import", options={"SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        if self.filepath or self.directory:  # it was dropped
            return self.execute(context)
        assert context.window_manager
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        chosen = [Path(bpy.path.abspath(self.directory), file.name) for file in self.files if file.name]
        count = 0
        for path in chosen or [Path(bpy.path.abspath(self.filepath))]:
            try:
                model = bpy.path.abspath(self.body_model) if self.body_model else None
                clips, settings = read(path, Settings(rate=self.rate or None, body_model=model), self.action or None)
                notes = _add(context, clips, settings, self.show_on)
            except InputError as error:
                self.report({"WARNING" if len(chosen) > 1 else "ERROR"}, f"{path.name}: {error}")
                continue
            count += 1
            self.report({"INFO"}, ". ".join([f"Imported {path.name}", *notes]))
        return {"FINISHED" if count else "CANCELLED"}


class MOTION_QUALITY_FH_motion(bpy.types.FileHandler):
    bl_idname = "MOTION_QUALITY_FH_motion"
    bl_label = "Motion Data"
    bl_import_operator = MOTION_QUALITY_OT_import_motion.bl_idname
    bl_file_extensions = ";".join(SUFFIXES)

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(context.area and context.area.type in ("VIEW_3D", "OUTLINER", "DOPESHEET_EDITOR", "GRAPH_EDITOR"))


def _draw_entry(menu: Any, _context: bpy.types.Context) -> None:
    menu.layout.operator(MOTION_QUALITY_OT_import_motion.bl_idname, text="Motion Data (.npz/.npy/.pkl/.pt/.smpl/.bvh)")


def register(cleanup: ExitStack) -> None:
    registration.append(cleanup, bpy.types.TOPBAR_MT_file_import, _draw_entry)
