"""The extension's preferences, and the shortcuts that they switch on."""

from typing import Any

import bpy
from bpy.props import BoolProperty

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
    alike = (item for item in (keymap.keymap_items if keymap else ()) if item.idname == operator)
    return next((e for e in alike if all(getattr(e.properties, name) == own for name, own in properties.items())), None)


class MotionQualityPreferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE

    use_shortcuts: BoolProperty(
        name="Shortcuts",
        description="Bind keys to the pie menu, Next, Previous, Fix, Ignore and Before/After",
        update=lambda self, _context: _bind(self.use_shortcuts),
    )

    def draw(self, context: bpy.types.Context) -> None:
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


CLASSES = (MotionQualityPreferences,)


def register() -> None:
    _bind(bool((chosen := of(bpy.context)) and chosen.use_shortcuts))


def unregister() -> None:
    _bind(False)
