"""Text that fits a panel. Blender's labels do not wrap."""

from __future__ import annotations

from typing import Any

import blf
import bpy

MARGINS_PX = 68  # a sidebar's tabs, and the padding of a panel and a box, at a UI scale of 1
ICON_PX = 22


def ui_scale(context: bpy.types.Context) -> float:
    assert context.preferences
    return context.preferences.system.ui_scale or 1.0  # zero without a window


def use_widget_font(context: bpy.types.Context, share: float = 1.0) -> None:
    assert context.preferences
    blf.size(0, context.preferences.ui_styles[0].widget.points * ui_scale(context) * share)


def paragraph(layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: Any = "NONE") -> None:
    assert context.region
    use_widget_font(context)
    width = context.region.width - (MARGINS_PX + (0 if icon == "NONE" else ICON_PX)) * ui_scale(context)
    lines: list[str] = []
    for word in text.split():
        if lines and blf.dimensions(0, f"{lines[-1]} {word}")[0] <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    column = layout.column(align=True)
    column.scale_y = 0.85
    for at, line in enumerate(lines):
        column.label(text=line, icon="BLANK1" if at and icon != "NONE" else icon, translate=False)
