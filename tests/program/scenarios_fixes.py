"""An animator fixes, cancels, dials and merges. Runs inside Blender; test_fixes_window.py judges what it saw."""

import os
import sys
from pathlib import Path

import bpy

ROOT = Path(__file__).parents[2]
sys.path[:0] = map(str, (ROOT / "tests" / "program", ROOT / "tests", ROOT / "scripts", ROOT))
import window as ui  # noqa: E402
from window import seen  # noqa: E402

from keyed import all_keys, as_bytes, curve, heads, wander  # noqa: E402

ROW_PX = 20
PLANTED = range(42, 56)  # the ball of the example's sliding foot


def keys():
    return hash(tuple(as_bytes(all_keys(bpy.context.object)).items()))


def slide():
    frame = bpy.context.scene.frame_current
    found = wander(heads(bpy.context.object, PLANTED, ["Toe.L"])[:, 0])
    bpy.context.scene.frame_set(frame)
    return found


def entries():
    return ui.module("ui.state.applied").entries(bpy.context.object)


def idle():
    yield from ui.until(lambda: ui.progress() is None)


def over_viewport():
    view = ui.region("VIEW_3D")
    return view.x + view.width // 4, view.y + view.height // 2


def depth_of(place):
    sidebar = ui.region("VIEW_3D", "UI")
    return int(sidebar.y + sidebar.height - place[1])


def drag(x, y, pixels, held_until=None):
    """Drags a slider to the left. The first two moves only tell Blender that it is a drag."""
    yield from ui.move(x, y)
    ui.window().event_simulate("LEFTMOUSE", "PRESS", x=int(x), y=int(y))
    for offset in (20, 40, 40 + pixels):
        yield from ui.move(x - offset, y)
    if held_until:
        yield from ui.until(held_until)
    ui.window().event_simulate("LEFTMOUSE", "RELEASE", x=int(x - offset), y=int(y))
    yield from ui.settle()


def canceled(name, start):
    """Starts the work, waits until keys are half written, tries to undo, and presses Esc."""
    work, before = ui.module("ui.state.running"), keys()
    advance = work.Run.advance

    def until_written(run):
        """The work stands still once it has changed keys, so that the clicks surely come while it is under way."""
        status = {"RUNNING_MODAL"}
        while "RUNNING_MODAL" in status and (keys() == before or not run.steps.gi_frame):
            status = advance(run)
        return status

    work.Run.advance = until_written
    portion, work.PORTION_S = work.PORTION_S, 0.02
    yield from start
    yield from ui.until(lambda: keys() != before)
    yield from ui.press("Z", *over_viewport(), ctrl=True)
    running = ui.activity(), ui.progress(), keys() != before
    yield from ui.screenshot(name)
    yield from ui.press("ESC", *over_viewport())
    work.Run.advance, work.PORTION_S = advance, portion
    counts = len(bpy.data.scenes), len(bpy.data.actions), len(bpy.context.object.animation_data.nla_tracks)
    seen[name] |= {"running": running, "after": [ui.progress(), keys() == before, ui.result().is_stale, *counts]}


def applied():
    scene = bpy.context.scene
    yield from ui.open_sidebar()
    yield from ui.show_frames("TIMELINE", -10, 370)
    bpy.ops.motion_quality.analyze()
    walk = yield from ui.click_button("direction='NEXT'", across=0.3, below=250)
    yield from ui.press("LEFTMOUSE", *walk)
    order = [ui.result().finding.check]
    fix = yield from ui.click_button("motion_quality.fix(", across=0.25, below=depth_of(walk))
    yield from ui.until(entries)
    yield from idle()
    loop = yield from ui.click_button("slow=True", across=0.75, below=depth_of(walk) - 34)
    seen["loop"] = scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end
    yield from ui.press("LEFTMOUSE", *loop)
    switch = yield from ui.click_button("state='BEFORE'", across=0.85, below=60)
    back = yield from ui.find_button("state='AFTER'", across=0.85, below=60)
    seen["switch"] = [switch, back, ui.result().finding.check]
    yield from ui.press("LEFTMOUSE", *switch)
    yield from ui.click_button("direction='NEXT'", across=0.3, below=depth_of(walk) - 34)
    seen["order"] = [*order, ui.result().finding.check]

    fix_all = yield from ui.find_button("motion_quality.fix_all(", below=depth_of(fix))
    yield from canceled("fixing", ui.press("LEFTMOUSE", *fix_all))
    yield from ui.press("LEFTMOUSE", *fix_all)
    yield from idle()
    seen["runs"] = [each.run for each in entries()]
    yield from ui.screenshot("fixed")

    ui.show_panels("fixes")
    x, y = yield from ui.find_field("furthest_first", across=0.93)
    yield from ui.press("LEFTMOUSE", x, y)
    rows = ui.module("ui.panels.applied_list")._drawn
    seen["rows"] = [(row.repair.fix, row.repair.moved_cm) if hasattr(row, "repair") else None for row in rows]
    lock = [each and each[0] for each in seen["rows"]].index("lock_foot")
    yield from ui.press("LEFTMOUSE", x - 120, y - 8 - (lock + 1) * ROW_PX)
    seen["jumped"] = scene.frame_current, bpy.context.active_pose_bone.name
    slider = yield from ui.find_field(
        "motion_quality_strength", across=0.7, below=depth_of((x, y)) + len(rows) * ROW_PX
    )
    seen["slides"] = [slide()]
    yield from drag(*slider, 130)
    seen["slides"].append(slide())
    seen["strength"] = scene.motion_quality_strength
    yield from ui.until(lambda: not ui.result().is_stale)
    seen["found again"] = [each.check for each in ui.result().report.findings if each.severity != "info"]
    yield from ui.screenshot("dialed")
    yield from ui.press("Z", *over_viewport(), ctrl=True)
    seen["slides"].append(slide())

    yield from ui.press("LEFTMOUSE", x - 120, y - 8 - (seen["rows"].index(None) + 1) * ROW_PX)
    # A whole run has too many curves to follow the drag, so it follows once the hand rests.
    yield from drag(*slider, 130, held_until=lambda: max(each.strength for each in entries()[:5]) < 0.6)
    seen["run's strengths"] = [each.strength for each in entries()], bpy.context.scene.motion_quality_strength
    yield from ui.press("Z", *over_viewport(), ctrl=True)
    seen["run undone"] = [each.strength for each in entries()]

    # On a shared lane, a finding that the weakened fixes left would take the click.
    yield from ui.until(lambda: not ui.result().is_stale)
    lanes = ui.lanes_in("TIMELINE")
    yield from ui.press("LEFTMOUSE", *ui.place_in("TIMELINE", 175, lanes.floor_of("applied_fix") + lanes.height // 2))
    seen["picked"] = [each.repair.fix for each in ui.module("ui.state.applied").chosen(entries())]
    yield from ui.click_button("motion_quality.revert(number", across=0.92, below=depth_of(slider))
    seen["left"] = [each.repair.fix for each in entries()]


def layer():
    def source():
        return hash(tuple(each for name, each in as_bytes(all_keys(bpy.context.object)).items() if name[0] == action))

    action, top = bpy.context.object.animation_data.action.name, 280
    yield from ui.open_sidebar()
    bpy.ops.motion_quality.analyze()
    untouched = source()
    yield from ui.unfold("target")
    place = yield from ui.find_button("motion_quality.fix_all(", below=top)
    yield from ui.press("LEFTMOUSE", *(yield from ui.find_field("fix_into", across=0.85, below=depth_of(place))))
    yield from canceled("cleaning", ui.clean_up_from_menu(place))
    yield from ui.clean_up_from_menu(place)
    ui.show_panels("target")
    yield from ui.until(entries)
    yield from idle()
    seen["slides"], seen["untouched"] = [slide()], source() == untouched
    yield from ui.screenshot("layer")
    yield from drag(*(weight := (yield from ui.find_field("influence", across=0.35))), 55)
    seen["weight"] = ui.module("blender.keys.fix_layer").strip_of(bpy.context.object).influence
    seen["slides"].append(slide())
    yield from ui.until(lambda: not ui.result().is_stale)
    yield from ui.click_button("motion_quality.merge_layer", across=0.75, below=depth_of(weight))
    data = bpy.context.object.animation_data
    seen["slides"].append(slide())
    seen["merged"] = data.action.name == action, len(data.nla_tracks), source() == untouched
    yield from ui.press("Z", *over_viewport(), ctrl=True)
    seen["undone"] = len(bpy.context.object.animation_data.nla_tracks), source() == untouched
    yield from ui.click_button("which='LAYER'", across=0.75, below=depth_of(weight))
    seen["edited"] = bpy.context.object.animation_data.action.name, ui.result() is not None
    yield from ui.screenshot("editing")
    yield from hand_keyed()


def hand_keyed():
    from example.gait import Y
    from rigs import hand_keyed_walk

    def own():
        return [key.co[:] for key in curve(rig, "IK.L", "location", 1).keyframe_points]

    with ui.within("VIEW_3D"):
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.data.batch_remove(list(bpy.data.objects))
        rig = hand_keyed_walk(0.07 * Y)
        bpy.ops.motion_quality.analyze()
    seen["own keys"] = [own()]
    ui.show_panels("main")
    walk = yield from ui.click_button("direction='NEXT'", across=0.3, below=150)
    yield from ui.click_button("fix='lock_foot'", across=0.25, below=depth_of(walk))
    yield from ui.until(entries)
    seen["own keys"].append(own())
    yield from ui.screenshot("hand-keyed")


ui.run(globals()[os.environ["SCENARIO"]]())
