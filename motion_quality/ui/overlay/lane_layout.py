"""Where the lanes and the strips under the ruler lie in an animation editor."""

from __future__ import annotations

from dataclasses import dataclass

import bpy

from .. import text
from ..state import options
from ..state.results import Result
from . import bars

# Pixels at a UI scale of 1.
RULER_PX = 23
SUMMARY_PX = 20  # the row of keys under the ruler
SCROLLBAR_PX = 15
MARKERS_PX = 42
AXIS_PX = 52  # the values along the left edge of the Graph Editor
LEGEND_PX = 16
LANE_PX = (6, 12)  # in a lower lane, a warning's thin bar would not show
SHARED_LANE_PX = 14
RULER_LANE_PX = 7  # from the ruler's lower edge up to its numbers
OVERHANG_PX = 4  # under the ruler, down to the Timeline's keys; a Dope Sheet's channels may scroll up to the edge
FOOT_PX = 14  # a row of contacts fits the foot's name
PLOT_PX = (14, 48)  # the least that fits its title, and the most
PLOTS_SHARE = 0.35  # of the free height; the curves need the rest
USUAL_SHARE = 0.25  # of an editor's height; the lanes shrink towards it
MOST_SHARE = 0.4  # if they still take more, they share one lane; beside the plots they get half as much


@dataclass(frozen=True)
class Lanes:
    kinds: list[str]  # top to bottom
    bottom: int
    height: int  # of each
    is_shared: bool  # the editor is too low for a lane each
    is_on_ruler: bool = False  # all the height is taken, by a Dope Sheet's channels or the default Timeline's keys

    @property
    def top(self) -> int:
        return self.bottom + self.height * (1 if self.is_shared else len(self.kinds))

    def floor_of(self, kind: str) -> int:
        return self.bottom if self.is_shared else self.top - (self.kinds.index(kind) + 1) * self.height


def has_time(context: bpy.types.Context) -> bool:
    """Whether the editor's horizontal axis is time, which in the Drivers editor it is not."""
    return bool(context.area and context.area.ui_type in ("TIMELINE", "DOPESHEET", "FCURVES"))


def is_graph(context: bpy.types.Context) -> bool:
    return bool(context.area and context.area.type == "GRAPH_EDITOR")


def under_ruler(context: bpy.types.Context) -> int:
    assert context.region
    return round(context.region.height - RULER_PX * text.ui_scale(context))


def ceiling(context: bpy.types.Context) -> int:
    """The height above which nothing may be covered: the ruler, and a Dope Sheet's first row of keys."""
    return under_ruler(context) - (0 if is_graph(context) else round(SUMMARY_PX * text.ui_scale(context)))


def text_start(context: bpy.types.Context) -> int:
    """Where a label at the left edge is clear of the axis."""
    return round(AXIS_PX * text.ui_scale(context)) if is_graph(context) else 0


def lanes_for(context: bpy.types.Context, result: Result) -> Lanes:
    """Lays out a lane for each kind that was found, clear of the scrollbar, the markers and the summary's keys."""
    assert context.region and context.scene
    kinds, scale, whole = bars.lanes_in(context, result), text.ui_scale(context), context.region.height
    has_markers = getattr(context.space_data, "show_markers", False) and len(context.scene.timeline_markers)
    bottom = round((MARKERS_PX if has_markers else SCROLLBAR_PX) * scale)
    room = ceiling(context) - bottom
    height = int(min(max(USUAL_SHARE * whole / max(len(kinds), 1), LANE_PX[0] * scale), LANE_PX[1] * scale))
    most = MOST_SHARE * whole / (1 if options.of(context).plots == "NONE" else 2)
    if context.area and context.area.ui_type == "DOPESHEET":
        return Lanes(kinds, under_ruler(context), round(RULER_LANE_PX * scale), is_shared=True, is_on_ruler=True)
    if len(kinds) * height <= min(room - LEGEND_PX * scale, most):
        return Lanes(kinds, bottom, height, is_shared=False)
    if (height := round(SHARED_LANE_PX * scale)) <= room:
        return Lanes(kinds, bottom, height, is_shared=True)
    overhang = round(OVERHANG_PX * scale)
    return Lanes(
        kinds,
        under_ruler(context) - overhang,
        round(RULER_LANE_PX * scale) + overhang,
        is_shared=True,
        is_on_ruler=True,
    )


@dataclass(frozen=True)
class Strips:
    """The band under the ruler: a row for each foot's contacts, and then the plots."""

    top: int
    feet: int  # how many fit
    foot_height: int
    plots: int  # how many fit
    plot_height: int

    @property
    def plots_top(self) -> int:
        return self.top - self.feet * self.foot_height

    @property
    def bottom(self) -> int:
        return self.plots_top - self.plots * self.plot_height


def strips_for(context: bpy.types.Context, result: Result, lanes: Lanes) -> Strips:
    chosen, scale, top = options.of(context), text.ui_scale(context), ceiling(context)
    floor = lanes.top + (0 if lanes.is_shared else round(LEGEND_PX * scale))
    if lanes.is_on_ruler:
        floor = round(SCROLLBAR_PX * scale)
    room, foot_height = max(top - floor, 0), round(FOOT_PX * scale)
    feet = min(len(result.report.body.feet) if result.report.body and chosen.show_contacts else 0, room // foot_height)
    room -= feet * foot_height
    wanted = bool(chosen.show_comparison and result.compared and not result.is_stale) + 2 * (chosen.plots != "NONE")
    height = round(min(max(PLOTS_SHARE * room / max(wanted, 1), PLOT_PX[0] * scale), PLOT_PX[1] * scale))
    return Strips(top, feet, foot_height, min(wanted, room // height), height)
