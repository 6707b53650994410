"""The motion-quality.toml above the open file. The panel's own settings go over it, and can be written into it."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ...blender.animation import playback
from ...blender.storage import stored
from ...core.checks import CHECKS
from ...core.config.settings import Settings, for_action, overlaid, with_rules
from ...core.data.errors import InputError
from ...formats.config import settings_file, settings_writer
from ...formats.config.settings_file import Project
from .. import text
from ..state import workspace
from .common import reporting, unless


@lru_cache(maxsize=1)
def _read(path: Path, content: str) -> Project:
    return settings_file.parse(content, path)


def _project() -> Project:
    """The open file's project, which is empty for an unsaved scene. Raises InputError."""
    path = settings_file.found_from(Path(bpy.data.filepath).parent) if bpy.data.filepath else None
    return _read(path, settings_file.text_of(path)) if path else Project()


def ruled() -> Settings:
    return with_rules(Settings(), _project().rules(Path(bpy.data.filepath)))


def settings(scene: bpy.types.Scene, rig: bpy.types.Object) -> Settings:
    return for_action(overlaid(stored.settings(scene, rig), ruled()), playback.action_name(rig))


class MOTION_QUALITY_OT_save_settings(bpy.types.Operator):
    bl_idname = "motion_quality.save_settings"
    bl_label = "Save for the Project"
    bl_description = (
        "Write the profile, the switches and the changed limits into motion-quality.toml; the rest of it stays"
    )

    poll = unless(lambda context: workspace.why_no_rig(context) if bpy.data.filepath else "Save the file first")

    @reporting
    def execute(self, context: bpy.types.Context) -> None:
        rig, folder = workspace.active_rig(context), Path(bpy.data.filepath).parent
        assert context.scene and rig
        typed = stored.settings(context.scene, rig)
        project = _project()
        path = project.path or folder / settings_file.NAME
        skipped = {*typed.skip, *(project.sections[0].settings.get("skip", ()) if project.sections else ())}
        top: dict[str, Any] = {"profile": typed.profile} if typed.profile else {}
        top |= {"skip": [check for check in CHECKS if check in skipped]} if typed.skip else {}
        settings_writer.update(path, top, typed.limits)
        self.report({"INFO"}, f"Saved {path}")


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    rig = workspace.active_rig(context)
    assert rig
    try:
        path, rules = _project().path, for_action(ruled(), playback.action_name(rig))
    except InputError as error:
        text.paragraph(layout, context, str(error), "ERROR")
        return
    if path:
        text.paragraph(layout, context, settings_file.relative(path, Path(bpy.data.filepath).parent), "FILE_TEXT")
        for name, value in vars(rules).items():
            if value not in (None, (), [], {}):
                text.paragraph(layout, context, f"{name}: {len(value) if name == 'ignore' else _worded(value)}")
    else:
        text.paragraph(layout, context, f"There is no {settings_file.NAME} in this file's folder or above it")
    layout.operator(MOTION_QUALITY_OT_save_settings.bl_idname, icon="FILE_TICK")


def _worded(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {part}" for key, part in value.items())
    return ", ".join(value) if isinstance(value, list | tuple) else str(value)
