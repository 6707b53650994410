"""Text that fits a panel. Blender's labels do not wrap."""

from __future__ import annotations

import bisect
import re
from typing import Any

import blf
import bpy

MARGINS_PX = 68  # a sidebar's tabs, and the padding of a panel and a box, at a UI scale of 1
ICON_PX = 22
NARROW_PX = 260  # older files have a sidebar of 220, which cuts the buttons' full names
WORD = re.compile(r"\S*\d (?:[cm]?m|s|%|Hz)(?!\w)\S*|\S+")  # a number stays with its unit


def ui_scale(context: bpy.types.Context) -> float:
    assert context.preferences
    return context.preferences.system.ui_scale or 1.0  # zero without a window


def is_narrow(context: bpy.types.Context) -> bool:
    assert context.region
    return context.region.width < NARROW_PX * ui_scale(context)


def use_widget_font(context: bpy.types.Context, share: float = 1.0) -> None:
    assert context.preferences
    blf.size(0, context.preferences.ui_styles[0].widget.points * ui_scale(context) * share)


def width_of(text: str) -> float:
    """In pixels, in the font that was last chosen."""
    return blf.dimensions(0, text)[0]


def elided(text: str, width: float, kept: int = 0) -> str:
    """The text, cut to fit the width. Its last `kept` characters stay."""
    if width_of(text) <= width:
        return text
    head, tail = text[: len(text) - kept], text[len(text) - kept :]
    fitting = bisect.bisect(range(1, len(head)), width, key=lambda count: width_of(f"{head[:count]}\u2026{tail}"))
    return f"{head[:fitting].rstrip()}\u2026{tail}" if fitting else ""


def wrapped(text: str, width: float) -> list[str]:
    """The text in lines of this width. A word that is wider, as a sentence is in Chinese, is broken."""
    lines: list[str] = []
    for word in WORD.findall(text):
        if lines and width_of(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
            continue
        while len(word) > 1 and width_of(word) > width:
            count = max(bisect.bisect([word[:end] for end in range(1, len(word))], width, key=width_of), 1)
            lines.append(word[:count])
            word = word[count:]
        lines.append(word)
    return lines


def paragraph(
    layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: Any = "NONE", most_lines: int | None = None
) -> None:
    assert context.region
    use_widget_font(context)
    width = context.region.width - (MARGINS_PX + (0 if icon == "NONE" else ICON_PX)) * ui_scale(context)
    column = layout.column(align=True)
    column.scale_y = 0.85
    lines = wrapped(text, width)
    if most_lines and len(lines) > most_lines:
        lines[most_lines - 1 :] = [elided(" ".join(lines[most_lines - 1 :]), width)]
    for at, line in enumerate(lines):
        column.label(text=line, icon="BLANK1" if at and icon != "NONE" else icon, translate=False)


def fold(
    layout: bpy.types.UILayout, name: str, title: str, icon: Any = "NONE", starts_open: bool = False
) -> bpy.types.UILayout | None:
    """Draws a heading, and returns its body while it is open. Blender forgets that state when it opens a file."""
    header, body = layout.panel(f"motion_quality_{name}", default_closed=not starts_open)
    header.label(text=title, icon=icon)
    return body
