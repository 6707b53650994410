"""Asks for one line of text at the mouse, and runs an operator with it. A dialog would take a second Enter."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.props import StringProperty

from ...blender import registration

WIDTH_UNITS = 19
MOST_CHARACTERS = 1000  # of a note or a reason


@dataclass
class Prompt:
    title: str = ""
    operator: str = ""  # of this extension
    answer: str = ""  # the operator's property that gets the text
    words: str = ""  # that the field starts with
    properties: dict[str, object] = field(default_factory=dict)  # the operator's others
    needs_text: bool = False  # an emptied field then changes nothing


_open = [Prompt()]
_typed: list[str] = []  # a setter may not run operators, so it leaves the text for the update


def ask(prompt: Prompt) -> set[Any]:
    """Returns the status for the operator that asks. That is done, since the answer starts it anew."""
    _open[0] = prompt
    bpy.ops.wm.call_panel(name=MOTION_QUALITY_PT_prompt.__name__, keep_open=False)
    return {"INTERFACE"}


def _type(_manager: Any, words: str) -> None:
    is_missing = _open[0].needs_text and not words.strip()
    _typed[:] = [] if is_missing or words.strip() == _open[0].words else [words]


def _answer(_manager: Any, _context: bpy.types.Context) -> None:
    operators: Any = bpy.ops
    prompt = _open[0]
    if _typed and prompt.operator:
        operator = getattr(operators.motion_quality, prompt.operator)
        operator("EXEC_DEFAULT", True, **prompt.properties, **{prompt.answer: _typed.pop()})


class MOTION_QUALITY_PT_prompt(bpy.types.Panel):
    bl_label = "Motion Quality"
    bl_space_type = "TOPBAR"  # as Blender's own Rename has; it is only ever shown as a popup
    bl_region_type = "HEADER"
    bl_ui_units_x = WIDTH_UNITS

    def draw(self, context: bpy.types.Context) -> None:
        assert self.layout
        self.layout.label(text=_open[0].title, translate=False)
        row = self.layout.row()
        row.activate_init = True
        row.prop(context.window_manager, "motion_quality_prompt", text="")


def register(cleanup: ExitStack) -> None:
    words: Any = StringProperty(
        name="Text", maxlen=MOST_CHARACTERS, get=lambda _manager: _open[0].words, set=_type, update=_answer
    )
    registration.add_property(cleanup, bpy.types.WindowManager, "motion_quality_prompt", words)
