"""The extension's preferences, and the shortcuts and plug-ins that they switch on."""

import os
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ..core import plugins

PACKAGE = __name__.rpartition(".ui.")[0]
KEYMAP = "Frames"  # Blender gives it to the 3D Viewport and to every animation editor
# Each is pressed with Shift and Alt, and is free in the Blender and the Industry Compatible keymaps.
SHORTCUTS: dict[str, tuple[str, str, dict[str, str]]] = {
    "Pie Menu": ("D", "wm.call_menu_pie", {"name": "MOTION_QUALITY_MT_pie"}),
    "Next": ("PERIOD", "motion_quality.step_finding", {"direction": "NEXT"}),
    "Previous": ("COMMA", "motion_quality.step_finding", {"direction": "PREVIOUS"}),
    "Fix": ("F", "motion_quality.fix", {}),
    "Ignore": ("X", "motion_quality.ignore", {}),
    "Before/After": ("B", "motion_quality.before_after", {}),
}

_bound: list[tuple[bpy.types.KeyMap, bpy.types.KeyMapItem]] = []
_loaded: list[Path] = []


def _load_plugins(folder: str) -> None:
    while _loaded:
        plugins.unload(_loaded.pop())
    if _is_absolute(folder):
        # A folder that is missing is loaded itself, and so reads as a crashed check.
        _loaded.extend(sorted(Path(folder).glob("[!_.]*.py")) if os.path.isdir(folder) else [Path(folder)])
    for path in _loaded:
        plugins.load(path)


def _is_absolute(folder: str) -> bool:
    """Blender reads "//" as the open file's folder, which must never choose the code that runs."""
    return os.path.isabs(folder) and not folder.startswith("//")


def _bind(is_on: bool) -> None:
    while _bound:
        keymap, item = _bound.pop()
        keymap.keymap_items.remove(item)
    manager: Any = bpy.context.window_manager
    if is_on and manager and manager.keyconfigs.addon:
        keymap = manager.keyconfigs.addon.keymaps.new(name=KEYMAP)
        for key, operator, properties in SHORTCUTS.values():
            item = keymap.keymap_items.new(operator, key, "PRESS", shift=True, alt=True)
            for name, value in properties.items():
                setattr(item.properties, name, value)
            _bound.append((keymap, item))


def _users_item(context: bpy.types.Context, label: str) -> Any:
    """A shortcut as the user's keymap has it, which is where a change of its key is saved."""
    manager: Any = context.window_manager
    (_, operator, properties), keymap = SHORTCUTS[label], manager.keyconfigs.user.keymaps.get(KEYMAP)
    for item in keymap.keymap_items if keymap else ():
        if item.idname == operator and all(getattr(item.properties, name) == properties[name] for name in properties):
            return item
    return None


class MotionQualityPreferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE

    use_shortcuts: BoolProperty(
        name="Shortcuts",
        description="Bind keys to the pie menu, Next, Previous, Fix, Ignore and Before/After",
        update=lambda self, _context: _bind(self.use_shortcuts),
    )

    plugin_folder: StringProperty(
        name="Plug-in Folder",
        description="Run each Python file in this folder, to add checks and fixes. Use only files that you trust",
        subtype="DIR_PATH",
        update=lambda self, _context: _load_plugins(self.plugin_folder),
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "plugin_folder")
        if self.plugin_folder and not _is_absolute(self.plugin_folder):
            self.layout.label(text="No plug-ins are loaded from a relative path", icon="ERROR")
        draw_shortcuts(self.layout, context)


def of(context: bpy.types.Context) -> Any:
    """The preferences, or None where a script has registered the package without enabling it as an add-on."""
    addon = context.preferences.addons.get(PACKAGE) if context.preferences else None
    return addon.preferences if addon else None


def draw_shortcuts(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    if not (chosen := of(context)):
        return
    layout.prop(chosen, "use_shortcuts")
    column = layout.column(align=True)
    for label in SHORTCUTS if chosen.use_shortcuts else ():
        if item := _users_item(context, label):
            split = column.split(factor=0.5)
            split.prop(item, "active", text=label)
            split.prop(item, "type", text="", full_event=True)


def register() -> None:
    if chosen := of(bpy.context):
        _bind(chosen.use_shortcuts)
        _load_plugins(chosen.plugin_folder)


def unregister() -> None:
    _bind(False)
    _load_plugins("")
