"""How findings are shown. These live on the window manager: they are neither saved nor undone."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...blender import registration
from ...core.data.report import SEVERITIES
from ..overlay import colors
from . import results, review, rows, workspace

_redraw = workspace.redraw_on_update
_clicked: list[int] = []  # a setter may not run operators, so it leaves the finding for the update
_typed: list[str] = []  # and likewise a reason
live_listeners: list[Callable[[], None]] = []


def _fit_curves(chosen: Any, _context: bpy.types.Context) -> None:
    operators: Any = bpy.ops
    if (chosen.plots != "NONE" or chosen.show_contacts) and operators.motion_quality.fit_curves.poll():
        operators.motion_quality.fit_curves()
    workspace.redraw()


_COLOR: dict[str, Any] = {"subtype": "COLOR_GAMMA", "min": 0, "max": 1, "update": _redraw}


def listed_rows(context: bpy.types.Context) -> list[rows.Row]:
    result = results.shown(context)
    return rows.rows(result, listing(context)) if result else []


def _active_row(_options: object) -> int:
    result, shown = results.shown(bpy.context), listed_rows(bpy.context)
    return shown.index(result.active) if result and result.active is not None and result.active in shown else -1


def _click_row(_options: object, at: int) -> None:
    result, shown = results.shown(bpy.context), listed_rows(bpy.context)
    if result and 0 <= at < len(shown):
        row = shown[at]
        if isinstance(row, rows.Group):
            result.collapsed ^= {row.title}
        elif isinstance(row, rows.Symptoms):
            if result.active in row.members:  # the selected finding keeps its heading open
                result.expanded.add(row.leader)
                result.active = row.leader
            result.expanded ^= {row.leader}
        else:
            _clicked[:] = [row]


def _show_clicked(_options: object, _context: bpy.types.Context) -> None:
    if _clicked:
        operators: Any = bpy.ops
        operators.motion_quality.show_finding("EXEC_DEFAULT", True, index=_clicked.pop())
    workspace.redraw()


def _switched_live(_options: object, _context: bpy.types.Context) -> None:
    for listener in live_listeners:
        listener()
    workspace.redraw()


def _reason(_options: object) -> str:
    return ignored[1] if (ignored := review.just_ignored(bpy.context)) else ""


def _type_reason(_options: object, words: str) -> None:
    _typed[:] = [words]


def _save_reason(_options: object, context: bpy.types.Context) -> None:
    operators: Any = bpy.ops
    if _typed and (ignored := review.just_ignored(context)) and operators.motion_quality.set_reason.poll():
        operators.motion_quality.set_reason("EXEC_DEFAULT", True, index=ignored[0], reason=_typed.pop())


def _shown_by_default(name: str, description: str) -> Any:
    return BoolProperty(name=name, description=description, default=True, update=_redraw)


class MotionQualityRow(bpy.types.PropertyGroup):
    """Blender's list needs an item for each row; what the row shows is kept elsewhere."""


class MotionQualityOptions(bpy.types.PropertyGroup):
    rows: CollectionProperty(type=MotionQualityRow)
    active_row: IntProperty(
        name="Finding",
        description="Jump to this finding and select its control",
        get=_active_row,
        set=_click_row,
        update=_show_clicked,
    )
    live: BoolProperty(
        name="Live",
        description="Update the findings a moment after each edit, once the action has been analyzed",
        default=True,
        update=_switched_live,
    )
    reason: StringProperty(
        name="Reason",
        description="Why the finding is meant. The reports give it",
        get=_reason,
        set=_type_reason,
        update=_save_reason,
    )
    show_error: _shown_by_default("Errors", "List what anyone would see")
    show_warning: _shown_by_default("Warnings", "List what an animator would send back")
    show_info: _shown_by_default("Notes", "List what is worth knowing")
    search: StringProperty(
        name="Filter", description="List only these bones or kinds", options={"TEXTEDIT_UPDATE"}, update=_redraw
    )
    group: EnumProperty(
        name="Group",
        items=[
            ("NONE", "No Groups", "List the findings one after another", "LONGDISPLAY", 0),
            ("KIND", "By Kind", "Group the findings by their check", "COLOR", 1),
            ("BONE", "By Bone", "Group the findings by the bone at fault", "BONE_DATA", 2),
        ],
        update=_redraw,
    )
    worst_first: BoolProperty(name="Worst First", description="Sort by severity instead of by frame", update=_redraw)
    surest_first: BoolProperty(name="Surest First", description="Sort by confidence", update=_redraw)
    show_lanes: _shown_by_default("Lanes", "Paint flagged frames in the animation editors")
    show_legend: _shown_by_default("Legend", "Name the colors of the lanes")
    show_curves: _shown_by_default("F-Curves", "Highlight the flagged stretch of each F-Curve")
    show_contacts: BoolProperty(name="Contacts", description="Paint when each heel and toe is down", update=_fit_curves)
    show_sketch: _shown_by_default("Defect", "Draw the selected finding in the 3D Viewport")
    show_review: _shown_by_default("Review Notes", "Write notes and reasons at their bones")
    frame_view: BoolProperty(
        name="Frame in 3D View", description="Center the 3D Viewport on each finding that you go to"
    )
    show_footprints: _shown_by_default("Footprints", "Draw the contacts near the current frame")
    show_ghost: _shown_by_default("Ghost", "Draw the pose that the fix would give, and the original once it is applied")
    plots: EnumProperty(
        name="Plots",
        items=[
            ("NONE", "None", "Plot nothing"),
            ("LINEAR", "Linear", "Plot the speed and acceleration of the active bone's far end"),
            ("ANGULAR", "Angular", "Plot how fast the active bone turns, and how that changes"),
        ],
        update=_fit_curves,
    )
    slow_speed: FloatProperty(
        name="Slow Motion", description="Share of full speed", default=0.25, min=0.02, max=1, subtype="FACTOR"
    )
    compare_with: EnumProperty(
        name="Reference",
        items=[
            ("ACTION", "Action", "Another action of this armature"),
            ("ARMATURE", "Armature", "Another armature, as it plays"),
            ("FILE", "File", "A BVH, FBX, glTF, VRM, USD or .blend file"),
        ],
    )
    reference_action: StringProperty(name="Action", description="The action from before the step")
    reference_armature: StringProperty(name="Armature", description="The armature from before the step")
    reference_file: StringProperty(name="File", description="The file from before the step", subtype="FILE_PATH")
    reference_clip: StringProperty(name="Clip", description="The file's action, if it holds several")
    show_comparison: _shown_by_default("Draw", "Draw both figures, and the difference on the timeline")
    reference_color: FloatVectorProperty(name="Reference", default=colors.REFERENCE, **_COLOR)
    candidate_color: FloatVectorProperty(name="Candidate", default=colors.CANDIDATE, **_COLOR)
    retarget_source: StringProperty(name="Source", description="The armature with the take; or select it as well")
    active_pair: IntProperty(name="Pair")
    prop: StringProperty(name="Prop", description="Object to pin the selected hand to")
    prop_bone: StringProperty(name="Prop Bone", description="Bone of that object")
    library_page: IntProperty(name="Page", default=1, min=1)
    library_search: StringProperty(
        name="Filter", description="By file, action, kind or bone", options={"TEXTEDIT_UPDATE"}
    )
    notes_page: IntProperty(name="Page", default=1, min=1)
    ignored_page: IntProperty(name="Page", default=1, min=1)
    marks_page: IntProperty(name="Page", default=1, min=1)


def of(context: bpy.types.Context) -> Any:
    manager: Any = context.window_manager
    return manager.motion_quality


def listing(context: bpy.types.Context) -> rows.Listing:
    chosen = of(context)
    severities = frozenset(severity for severity in SEVERITIES if getattr(chosen, f"show_{severity}"))
    return rows.Listing(severities, chosen.search, chosen.group, chosen.worst_first, chosen.surest_first)


def page(layout: bpy.types.UILayout, context: bpy.types.Context, name: str, count: int, rows: int) -> slice:
    """Draws the switch of a list that needs several pages, and returns the rows to show."""
    pages = -(-count // rows)
    if pages > 1:
        layout.prop(of(context), name, text=f"Page (of {pages})")
    first = (min(getattr(of(context), name), max(pages, 1)) - 1) * rows
    return slice(first, first + rows)


def make_room() -> None:
    """Adds enough list items for every finding and a heading each, since drawing may not add any."""
    items = of(bpy.context).rows
    most = max((len(result.report.findings) for result in results.latest().values()), default=0)
    for _ in range(2 * most - len(items)):
        items.add()


def register(cleanup: ExitStack) -> None:
    definition = PointerProperty(type=MotionQualityOptions)
    registration.add_property(cleanup, bpy.types.WindowManager, "motion_quality", definition)
