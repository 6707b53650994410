"""Drives a real Blender window from inside it. A scenario is a generator that yields whenever Blender should run."""

import faulthandler
import importlib
import json
import math
import os
import subprocess
import sys
import time
import traceback
from pathlib import Path

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler

PACKAGE = "bl_ext.user_default.motion_quality"
PATIENCE_S = 60
PROBE = "F19"  # a key that does nothing
OUTPUT = Path(os.environ["SCENARIO_OUTPUT"])
seen = {}  # what the scenario observed, for the test to judge


def module(name):
    return importlib.import_module(f"{PACKAGE}.{name}")


def window():
    return bpy.context.window_manager.windows[0]


def area(ui_type):
    """The largest editor of this kind."""
    return max((each for each in window().screen.areas if each.ui_type == ui_type), key=lambda a: a.width * a.height)


def region(ui_type, kind="WINDOW"):
    return next(each for each in area(ui_type).regions if each.type == kind)


def within(ui_type, kind="WINDOW"):
    return bpy.context.temp_override(window=window(), area=area(ui_type), region=region(ui_type, kind))


def result():
    return module("ui.state.results").shown(bpy.context)


def settle(ticks=4):
    for _ in range(ticks):
        yield


def until(condition, ticks=4):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        yield
    yield from settle(ticks)


def move(x, y):
    window().event_simulate("MOUSEMOVE", "NOTHING", x=int(x), y=int(y))
    yield from settle(2)


def press(key, x, y, **modifiers):
    yield from move(x, y)
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, x=int(x), y=int(y), **modifiers)
        yield
    yield from settle()


def progress():
    """The share of the running work that is done, or None if nothing runs."""
    runs = module("ui.state.running").runs
    return runs[0].progress if runs else None


def activity():
    return module("ui.state.running").runs[0].verb


class TEST_OT_sweep(bpy.types.Operator):
    """Takes a step of `steps` for each PROBE key. Blender handles all waiting events before it draws again."""

    bl_idname, bl_label = "test.sweep", "Sweep"
    steps = None

    def invoke(self, context, event):
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context, event):
        if (event.type, event.value) != (PROBE, "RELEASE"):
            return {"PASS_THROUGH"}
        return {"RUNNING_MODAL"} if next(TEST_OT_sweep.steps, False) else {"CANCELLED"}


def hover(copy, is_wanted, across, ui_type, below):
    """Moves down the sidebar, from `below` pixels under its top, and returns the first place of a wanted widget.

    `copy` is an operator that puts the widget under the mouse on the clipboard.
    """
    sidebar, found = region(ui_type, "UI"), []
    x = sidebar.x + across * (sidebar.width - 30)

    def steps():
        for y in range(sidebar.y + sidebar.height - below, sidebar.y, -17):
            # The first move leaves a button, and the second enters the next.
            for kind, value in (("MOUSEMOVE", "NOTHING"), ("MOUSEMOVE", "NOTHING"), (PROBE, "RELEASE")):
                window().event_simulate(kind, value, x=int(x), y=y)
            yield True
            with within(ui_type, "UI"):
                if copy.poll() and copy() and is_wanted(bpy.context.window_manager.clipboard):
                    return found.append((x, y))

    yield from move(x, sidebar.y + sidebar.height - below)
    TEST_OT_sweep.steps = sweep = steps()
    with within(ui_type, "UI"):
        bpy.ops.test.sweep("INVOKE_DEFAULT")
    next(sweep)
    yield from until(lambda: not sweep.gi_frame, ticks=2)
    return found[0] if found else None


def find_button(command, across=0.5, ui_type="VIEW_3D", below=30):
    place = yield from hover(
        bpy.ops.ui.copy_python_command_button, lambda text: command in text, across, ui_type, below
    )
    assert place, f"There is no button for {command}"
    return place


def find_field(path, across=0.5, below=30):
    place = yield from hover(
        bpy.ops.ui.copy_data_path_button, lambda text: text.endswith(path), across, "VIEW_3D", below
    )
    assert place, f"There is no field for {path}"
    return place


def click_button(command, across=0.5, ui_type="VIEW_3D", below=30):
    place = yield from find_button(command, across, ui_type, below)
    yield from press("LEFTMOUSE", *place)
    return place


def clean_up_from_menu(main_button):
    """Chooses Clean Up Take, the second entry of the menu beside the main button."""
    sidebar = region("VIEW_3D", "UI")
    place = sidebar.x + sidebar.width - 46, main_button[1]
    yield from press("LEFTMOUSE", *place)
    yield from tap("TWO", *place)


def type_text(words, x, y):
    """Types into the field that has the focus, and presses Enter."""
    for letter in words:
        window().event_simulate(
            "SPACE" if letter == " " else letter.upper(), "PRESS", unicode=letter, x=int(x), y=int(y)
        )
        window().event_simulate("SPACE" if letter == " " else letter.upper(), "RELEASE", x=int(x), y=int(y))
    yield from settle()
    yield from tap("RET", x, y)


def tap(key, x, y, **modifiers):
    """Presses a key without moving the mouse."""
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, x=int(x), y=int(y), **modifiers)
    yield from settle()


def place_in(ui_type, frame, y):
    """The window's pixel at a frame and a height of an animation editor."""
    shown = region(ui_type)
    return shown.x + shown.view2d.view_to_region(frame, 0, clip=False)[0], shown.y + y


def lanes_in(ui_type):
    with within(ui_type):
        return module("ui.overlay.lane_layout").lanes_for(bpy.context, result())


def split(ui_type, factor, into):
    """Gives the lower part of an editor to another."""
    before = set(window().screen.areas)
    old = area(ui_type)
    with within(ui_type):
        bpy.ops.screen.area_split(direction="HORIZONTAL", factor=factor)
    yield from settle()
    (new,) = set(window().screen.areas) - before
    min(old, new, key=lambda each: each.y).ui_type = into
    yield from settle()


def open_sidebar(ui_type="VIEW_3D", tab="Animation"):
    area(ui_type).spaces.active.show_region_ui = True
    yield from settle(8)
    region(ui_type, "UI").active_panel_category = tab
    area(ui_type).tag_redraw()
    yield from settle()


def show_panels(*names):
    """A script cannot unfold a panel, so these take the place of the main one."""
    parts = {part.name: part.draw for section in module("ui.panels.sections").SECTIONS for part in section.parts}
    parts["main"] = module("ui.panels.sidebar")._draw
    main = bpy.types.MOTION_QUALITY_PT_view_3d
    main.draw = lambda self, context: [parts[name](self.layout, context) for name in names] and None
    area("VIEW_3D").tag_redraw()


def unfold(*names):
    """Opens these parts of the panel and their sections, and closes all others."""
    sections = module("ui.panels.sections").SECTIONS
    above = [f"section_{section.title.lower()}" for section in sections for part in section.parts if part.name in names]

    def fold(layout, name, title, icon="NONE", starts_open=False):
        is_closed = name not in (*names, *above)
        header, body = layout.panel(
            f"{name} {is_closed}", default_closed=is_closed
        )  # Blender remembers each name's state
        header.label(text=title, icon=icon)
        return body

    module("ui.text").fold = fold
    area("VIEW_3D").tag_redraw()
    yield from settle()


def show_frames(ui_type, first, last):
    for _ in range(3):
        shown = region(ui_type)
        left, right = (shown.view2d.view_to_region(frame, 0, clip=False)[0] for frame in (first, last))
        with within(ui_type):
            bpy.ops.view2d.zoom_border(xmin=left, xmax=right, ymin=0, ymax=shown.height, wait_for_input=False)
    yield from settle()


def look_at(point, distance, turn=50, tilt=72):
    """Degrees around the up axis, and up from looking straight down."""
    view = area("VIEW_3D").spaces.active.region_3d
    view.view_location, view.view_distance = point, distance
    view.view_rotation = Euler((math.radians(tilt), 0, math.radians(turn))).to_quaternion()


def head_of(bone):
    rig = bpy.context.object
    return rig.matrix_world @ rig.pose.bones[bone].head


def pixel_of(point):
    """In the 3D Viewport."""
    return location_3d_to_region_2d(region("VIEW_3D"), area("VIEW_3D").spaces.active.region_3d, point)[:]


def screenshot(name):
    """Also notes where each animation editor is, and which frames it shows."""
    for each in window().screen.areas:
        each.tag_redraw()
    yield from settle(6)
    subprocess.run(["import", "-window", "root", OUTPUT / f"{name}.png"], check=True)
    editors = {}
    for ui_type in {each.ui_type for each in window().screen.areas} & {"TIMELINE", "DOPESHEET", "FCURVES"}:
        shown = region(ui_type)
        frames = [shown.view2d.region_to_view(x, 0)[0] for x in (0, shown.width)]
        editors[ui_type] = {"box": [shown.x, shown.y, shown.width, shown.height], "frames": frames}
    view, sidebar = region("VIEW_3D"), region("VIEW_3D", "UI")
    editors["VIEW_3D"] = {"box": [view.x, view.y, view.width - sidebar.width, view.height], "frames": [0, 1]}
    seen[name] = {"editors": editors}
    return seen[name]


def draw_plainly():
    """Turns off Blender's passes over the whole viewport, which are two fifths of a software renderer's redraw."""
    bpy.context.preferences.system.use_overlay_smooth_wire = False
    for editor in (editor for screen in bpy.data.screens for editor in screen.areas if editor.type == "VIEW_3D"):
        view = editor.spaces.active
        view.overlay.show_outline_selected = view.shading.show_object_outline = False


def run(scenario):
    preferences = bpy.context.preferences
    preferences.view.show_splash = preferences.view.show_tooltips = False
    preferences.view.smooth_view = 0
    preferences.view.pie_tap_timeout = 1000  # or on a busy machine a tap counts as a hold, and closes the pie
    preferences.system.viewport_aa = "OFF"  # a software renderer takes long over it
    bpy.utils.register_class(TEST_OT_sweep)
    if os.environ.get("SCENARIO_PLAIN"):
        draw_plainly()

    def tick():
        faulthandler.dump_traceback_later(2 * PATIENCE_S, exit=True)  # if Blender hangs, say where
        try:
            next(scenario)
            return 0.02
        except StopIteration:
            seen["finished"] = True
        except Exception:
            traceback.print_exc()
            subprocess.run(["import", "-window", "root", OUTPUT / "failed.png"])  # for whoever looks for the cause
        (OUTPUT / "seen.json").write_text(json.dumps(seen))
        sys.stdout.flush()
        os._exit(0)

    bpy.app.timers.register(tick, first_interval=0.5, persistent=True)
