"""The colors of the overlays."""

from __future__ import annotations

import bpy

from ...core import checks
from ...core.drawing.sketch import Color as Color

of_kind = checks.color_of

REFERENCE, CANDIDATE = (1.0, 0.15, 0.15), (0.15, 0.95, 0.2)
TRUE, PLAIN = (1.0, 1.0, 1.0), (0.62, 0.66, 0.72)  # how it should be, and what is only there for context
FIXED, ORIGINAL = (0.3, 1.0, 0.4), (1.0, 0.35, 0.3)
IGNORED, REVIEW_NOTE = (0.45, 0.47, 0.5), (0.98, 0.96, 0.8)
APPLIED_FIX = (0.35, 0.78, 0.5)  # no defect is green
PLOTS = (0.35, 0.75, 1.0), (1.0, 0.78, 0.3)
STALE_ALPHA = 0.25
LIGHT_THEME = 0.4  # a background brighter than this needs dark ink


def backing_and_ink(context: bpy.types.Context) -> tuple[Color, Color]:
    """A shade of the editor's background, and an ink that shows on it."""
    assert context.preferences and context.area
    theme = context.preferences.themes[0]
    back = (theme.graph_editor if context.area.type == "GRAPH_EDITOR" else theme.dopesheet_editor).space.back[:3]
    if sum(back) / 3 > LIGHT_THEME:
        return tuple(0.7 + 0.3 * part for part in back), (0.05,) * 3
    return tuple(part / 2 for part in back), (0.92,) * 3
