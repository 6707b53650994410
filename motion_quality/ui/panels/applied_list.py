"""The list of applied fixes, and the strength of the chosen ones."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ...blender import registration
from ...blender.keys.journal_format import Entry
from ...core.data.errors import InputError
from ...formats.reports.report_text import WHOLE_BODY, frame_range
from .. import text
from ..operators import fixing, history
from ..overlay import colors
from ..state import applied, current, options, results, rows, running, watch, workspace
from ..state.workspace import redraw_on_update
from . import finding_list

LIST_ROWS = 7
FLUENT_CURVES = 40  # changes of a curve that a new strength has to make again; so many take a fifth of a second
PAUSE_S = 0.25  # of the hand, after which more than those are made
FRAME_UNITS, MOVED_UNITS = 1.6, 2.3  # the widths of the last columns, in a row's height
ROW_MARGINS_PX = 164  # of the sidebar's width, at a UI scale of 1: its tabs, the list's frame, and those columns

_drawn: list[applied.Row] = []  # Blender asks for each row on its own, and a long record is slow to read
_dragged: list[float] = []  # the slider's strength, until it is applied
_clicked: list[int] = []  # a setter may not run operators, so it leaves the fix for the update


def _entries() -> list[Entry]:
    rig = workspace.active_rig(bpy.context)
    return applied.entries(rig) if rig else []


def _rows(listed: list[Entry]) -> list[applied.Row]:
    view = _options()
    return applied.rows(listed, view.search, view.by_run, view.furthest_first)


def _options() -> Any:
    manager: Any = bpy.context.window_manager
    return manager.motion_quality_fixes


def _active_row(_options: object) -> int:
    chosen = applied.chosen(listed := _entries())
    return next((at for at, row in enumerate(_rows(listed)) if applied.is_chosen(row, chosen)), -1)


def _click_row(_options: object, at: int) -> None:
    if 0 <= at < len(shown := _rows(_entries())):
        if isinstance(row := shown[at], applied.Run):
            applied.choose(run=row.id)
        else:
            _clicked[:] = [row.id]


def _show_clicked(_options: object, _context: bpy.types.Context) -> None:
    operators: Any = bpy.ops
    if _clicked and operators.motion_quality.show_fix.poll():
        operators.motion_quality.show_fix("EXEC_DEFAULT", True, number=_clicked.pop())
    workspace.redraw()


def _strength(_owner: object) -> float:
    is_waiting = bpy.app.timers.is_registered(_after_pause)  # loading a file drops the timer
    strengths = (
        _dragged
        if is_waiting and _dragged
        else [entry.strength for entry in applied.chosen(_entries()) if entry.strength is not None]
    )
    return sum(strengths) / len(strengths) if strengths else 1.0


def _follows_drag(chosen: list[Entry], listed: list[Entry]) -> bool:
    """Whether a new strength is made quickly enough not to stall the slider."""
    curves, first = {curve for entry in chosen for curve in entry.curves}, min(entry.id for entry in chosen)
    redone = (entry for entry in listed if entry.id >= first and not curves.isdisjoint(entry.curves))
    return sum(len(entry.curves) for entry in redone) <= FLUENT_CURVES


def _set_strength(_scene: object, strength: float) -> None:
    _apply_strength(strength)


def _set_strength_after_pause(_options: object, strength: float) -> None:
    _dragged[:] = [strength]
    workspace.call_later(_after_pause, PAUSE_S)


def _after_pause() -> None:
    if _apply_strength(_dragged.pop()):
        bpy.ops.ed.undo_push(message="Strength")


def _apply_strength(strength: float) -> bool:
    """Returns whether it changed the keys. The findings follow as they do after any other edit."""
    applied.choice.refusal = running.why_not(bpy.context) or ""
    try:
        if not applied.choice.refusal:
            history.set_strength(current.target(bpy.context)[1], applied.chosen(_entries()), strength)
    except InputError as error:
        applied.choice.refusal = str(error)
    results.clear_cache()
    watch.recheck_soon()
    workspace.redraw()
    return not applied.choice.refusal


def _strength_slider(setter: Callable[[Any, float], None]) -> Any:
    """A property that stores nothing.

    Blender makes an undo step of a drag on the scene's, and none of one on the window manager's. So the slider that
    sets the keys at once is the scene's, and the one that waits for a pause, and then makes its own step, is not.
    """
    return FloatProperty(
        name="Strength",
        description="Share of the chosen fixes that plays",
        min=0,
        max=1,
        default=1,
        subtype="FACTOR",
        options=set(),
        get=_strength,
        set=setter,
    )


class MotionQualityFixes(bpy.types.PropertyGroup):
    rows: CollectionProperty(type=options.MotionQualityRow)
    active_row: IntProperty(
        name="Fix",
        description="Jump to this fix and select a bone that it keyed",
        get=_active_row,
        set=_click_row,
        update=_show_clicked,
    )
    strength: _strength_slider(_set_strength_after_pause)
    search: StringProperty(
        name="Filter",
        description="List only these bones or fixes",
        options={"TEXTEDIT_UPDATE"},
        update=redraw_on_update,
    )
    by_run: BoolProperty(
        name="By Run", description="Group the fixes that one click made", default=True, update=redraw_on_update
    )
    furthest_first: BoolProperty(
        name="Furthest First", description="Sort by how far each fix moved the pose", update=redraw_on_update
    )


class MOTION_QUALITY_OT_fold_run(bpy.types.Operator):
    bl_idname = "motion_quality.fold_run"
    bl_label = "Fold Run"
    bl_description = "Show or hide the fixes of this run"
    bl_options = {"INTERNAL"}

    run: IntProperty()

    def execute(self, _context: bpy.types.Context) -> set[Any]:
        applied.choice.collapsed ^= {self.run}
        workspace.redraw()
        return {"FINISHED"}


class MOTION_QUALITY_UL_fixes(finding_list.RowList):
    def count(self, _context: bpy.types.Context) -> int:
        return len(_drawn)

    def draw_row(self, context: bpy.types.Context, layout: bpy.types.UILayout, index: int) -> None:
        line = layout.row(align=True)
        if isinstance(row := _drawn[index], applied.Run):
            arrow: Any = "RIGHTARROW" if row.id in applied.choice.collapsed else "DOWNARROW_HLT"
            line.operator("motion_quality.fold_run", text="", icon=arrow, emboss=False).run = row.id
            line.label(text=f"Fix All ({len(row.members)})", translate=False)
            _cell(line, _centimeters(max(map(applied.moved_cm, row.members))), MOVED_UNITS)
        else:
            _draw_row(line, context, row)


def _draw_row(line: bpy.types.UILayout, context: bpy.types.Context, entry: Entry) -> None:
    assert context.region
    line.active = entry.strength != 0
    dot = line.row()
    dot.ui_units_x = finding_list.DOT_UNITS
    dot.template_node_socket(color=(*colors.of_kind(entry.repair.check), 1))
    line.separator(factor=0.6)
    text.use_widget_font(context)
    words = applied.label(entry.repair.fix)
    if entry.repair.bone:
        room = context.region.width - ROW_MARGINS_PX * text.ui_scale(context) - text.width_of(f"{words}  ")
        words += f"  {finding_list.fitted(rows.bone_name(entry.repair.bone), room)}"
    line.label(text=words.rstrip(), translate=False)
    _cell(line, f"{entry.repair.frame_start:.0f}", FRAME_UNITS)
    _cell(line, _centimeters(applied.moved_cm(entry)), MOVED_UNITS)


def _centimeters(moved: float) -> str:
    return f"{moved:.1f} cm" if moved < 10 else f"{moved:.0f} cm"


def _cell(line: bpy.types.UILayout, words: str, units: float) -> None:
    cell = line.row(align=True)
    cell.alignment, cell.ui_units_x = "RIGHT", units
    cell.label(text=words, translate=False)


def _make_room() -> None:
    items = _options().rows
    for _ in range(2 * len(_entries()) - len(items)):
        items.add()
    workspace.redraw()


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    rig, view = current.target(context)[1], _options()
    if not (listed := applied.entries(rig)):
        text.paragraph(layout, context, "Fixes are listed here, and saved with the action")
        return
    _drawn[:] = _rows(listed)
    if len(view.rows) < len(_drawn) and not bpy.app.timers.is_registered(_make_room):  # drawing may not add items
        bpy.app.timers.register(_make_room)
    tools = layout.row(align=True)
    tools.prop(view, "search", text="", icon="VIEWZOOM")
    tools.separator()
    tools.prop(view, "by_run", text="", icon="OUTLINER")
    tools.prop(view, "furthest_first", text="", icon="SORT_DESC")
    height = max(min(len(_drawn), LIST_ROWS), 2)
    layout.template_list("MOTION_QUALITY_UL_fixes", "", view, "rows", view, "active_row", rows=height, maxrows=height)
    _draw_chosen(layout.box(), context, listed)
    layout.operator("motion_quality.revert", text="Revert All", icon="LOOP_BACK")
    if {entry.id for entry in listed} - applied.on_layers(current.target(context)[1]):
        layout.operator("motion_quality.restore_original", icon="DUPLICATE")


def _draw_chosen(box: bpy.types.UILayout, context: bpy.types.Context, listed: list[Entry]) -> None:
    chosen = applied.chosen(listed)
    row, first = box.row(align=True), chosen[0]
    slider = row.row(align=True)
    reason = history.why_no_strength(chosen)
    slider.enabled = not reason and not running.why_not(context)
    if _follows_drag(chosen, listed):
        slider.prop(context.scene, "motion_quality_strength", slider=True)
    else:
        slider.prop(_options(), "strength", slider=True)
    button = row.operator("motion_quality.revert", text="", icon="LOOP_BACK")
    if len(chosen) > 1:
        button.run = first.run
        text.paragraph(box, context, f"All {len(chosen)} fixes of this run")
    else:
        button.number = first.id
        frames = "frame" if first.repair.frame_start == first.repair.frame_end else "frames"
        where = f"{first.repair.bone or WHOLE_BODY}, {frames} {frame_range(first.repair, 0)}"
        if first.id in applied.on_layers(current.target(context)[1]):
            where += ", on the layer"
        text.paragraph(box, context, f"{first.id}. {where}")
        as_made = f" (at strength {first.strength / first.share:.2g})" if first.strength and first.share != 1 else ""
        text.paragraph(box, context, fixing.described(first.repair) + as_made)
    if words := applied.choice.refusal or reason:
        text.paragraph(box, context, words, "CANCEL" if applied.choice.refusal else "INFO")


def register(cleanup: ExitStack) -> None:
    view = PointerProperty(type=MotionQualityFixes)
    registration.add_property(cleanup, bpy.types.WindowManager, "motion_quality_fixes", view)
    registration.add_property(cleanup, bpy.types.Scene, "motion_quality_strength", _strength_slider(_set_strength))
    for forget in (applied.choose, _dragged.clear, _drawn.clear):
        cleanup.callback(forget)
    cleanup.callback(workspace.cancel, _make_room, _after_pause)
