"""Scene time maps to each action's time as Blender maps it, and what keeps a rig from playing is named."""

import bpy
import numpy as np
import pytest

import scenes
from example import character, defects, gait
from files import checked
from keyed import heads
from motion_quality import api
from motion_quality.batch.jobs import Job
from motion_quality.blender.animation import actions, layers
from motion_quality.core.config.selection import Selection
from walks import kinds

SPIKED = defects.spiked(gait.walk(30, 3), "Head", 2, 25)
PATH = 'pose.bones["Clock"].location'


def clock(rig, first, last):
    """Gives the rig a new action in which its bone lies at x = 100 + the action's frame."""
    rig.animation_data_create().action = None
    for frame in (first, last):
        rig.keyframe_insert(PATH, index=0, frame=frame)
    (curve,) = actions.active_track(rig).curves
    curve.extrapolation = "LINEAR"
    for key in curve.keyframe_points:
        key.co.y, key.interpolation = 100 + key.co.x, "LINEAR"
    return actions.active_track(rig)


def strip_of(rig, nla_track, track, start, **options):
    rig.animation_data.action = None
    strip = nla_track.strips.new("Strip", start, track.action)
    if track.slot:
        strip.action_slot = track.slot
    for name, value in options.items():
        setattr(strip, name, value)
    return strip


def cyclic_time(rig, nla_track):
    strip = strip_of(rig, nla_track, clock(rig, 10, 30), 5, use_animated_time=True, use_animated_time_cyclic=True)
    for frame, time in ((5, 3.3), (25, 77.7)):
        strip.fcurves.find("strip_time").keyframe_points.insert(frame, time)


def muted_between(rig, nla_track):
    for start in (5, 25, 45):
        strip_of(rig, nla_track, clock(rig, start, start + 10), start, mute=start == 25, extrapolation="HOLD_FORWARD")


def muted_first(rig, nla_track):
    for start in (5, 25):
        strip_of(rig, nla_track, clock(rig, start, start + 10), start, mute=start == 5, extrapolation="HOLD")


def meta(**options):
    def make(rig, nla_track):
        for start in (10, 30):
            strip_of(rig, nla_track, clock(rig, start, start + 10), start, select=True, extrapolation="HOLD_FORWARD")
        window = bpy.context.window_manager.windows[0]
        (area := window.screen.areas[0]).type = "NLA_EDITOR"
        with bpy.context.temp_override(window=window, area=area, region=area.regions[-1]):
            area.spaces.active.dopesheet.show_only_selected = False
            bpy.ops.nla.meta_add()
        (strip,) = nla_track.strips
        for name, value in options.items():
            setattr(strip, name, value)

    return make


def manual_range_on_top(rig, nla_track):
    strip_of(rig, nla_track, clock(rig, 1, 60), 1)
    action = clock(rig, 20, 40).action
    action.use_frame_range, action.frame_start, action.frame_end = True, 25, 30
    rig.animation_data.action_extrapolation = "NOTHING"


STACKS = {
    "cyclic strip time": cyclic_time,
    "a muted strip between": muted_between,
    "a muted strip first": muted_first,
    "a meta strip": meta(extrapolation="NOTHING"),
    "a meta strip that holds": meta(extrapolation="HOLD"),
    "a reversed meta strip": meta(extrapolation="HOLD_FORWARD", use_reverse=True),
    "a manual range on top": manual_range_on_top,
}


@pytest.mark.parametrize("stack", STACKS)
def test_each_frame_shows_the_action_and_time_that_blender_plays(scene, stack):
    rig = scenes.build({"Clock": scenes.Bone(None, np.zeros(3), gait.Y)})
    STACKS[stack](rig, rig.animation_data_create().nla_tracks.new())
    if stack == "a manual range on top":  # so that the two actions can be told apart
        for key in actions.active_track(rig).curves[0].keyframe_points:
            key.co.y += 100
    frames, ours = np.arange(1.0, 61), np.zeros(60)
    for layer in layers.of(rig, None, frames):
        ours = np.where(layer.influence > 0, list(map(layer.track.curves[0].evaluate, layer.times)), ours)
    assert ours == pytest.approx(heads(rig, frames)[:, 0, 0], abs=1e-3)


def test_a_manual_range_does_not_hide_the_strips_under_it(scene):
    rig = character.rig(SPIKED)
    strip_of(rig, rig.animation_data.nla_tracks.new(), actions.active_track(rig), 1)
    rig.pose.bones["Hand.L"].keyframe_insert("scale", frame=5)
    action = rig.animation_data.action
    action.use_frame_range, action.frame_start, action.frame_end = True, 5, 30
    report = api.check_armature(rig)
    assert (report.frame_start, report.frame_end, kinds(report)) == (1, 91, [("pop", "Head")])


def test_a_mesh_without_vertices(scene):
    character.skin(rig := character.rig(SPIKED)).data = bpy.data.meshes.new("Nothing")
    assert ("pop", "Head") in kinds(api.check_armature(rig))


@pytest.mark.parametrize("linked", ["actions", "meshes"])
def test_a_missing_library_is_named(scene, tmp_path, linked):
    body = character.skin(rig := character.rig(SPIKED))
    source, library = rig.animation_data.action if linked == "actions" else body.data, tmp_path / "library.blend"
    bpy.data.libraries.write(str(library), {source})
    with bpy.data.libraries.load(str(library), link=True) as (_, loaded):
        setattr(loaded, linked, [source.name])
    if linked == "actions":
        actions.assign(rig, actions.fitting_track(rig, loaded.actions[0]))
    else:
        body.data = loaded.meshes[0]
    bpy.ops.wm.save_as_mainfile(filepath=str(shot := tmp_path / "shot.blend"))
    assert not any("library.blend" in note for note in checked(shot, only=["pop"])[0].notes)
    library.unlink()
    report = Job(str(shot), Selection(), api.Settings(only=["pop"]), requires_animation=False).run().report
    assert "library.blend" in (report.error if linked == "actions" else " ".join(report.clips[0].notes))


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="Slots came with 4.4")
def test_an_empty_slot_beside_one_with_keys_is_named(scene):
    data = (rig := character.rig(SPIKED)).animation_data
    data.action_slot.name_display = "Walk"
    data.action_slot = data.action.slots.new("OBJECT", "Spare")
    with pytest.raises(api.InputError, match=r"slot 'Spare' .* has no keys; the slot 'Walk' has keys"):
        api.check_armature(rig)
