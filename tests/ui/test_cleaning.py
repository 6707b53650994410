"""Clean Up Take on real curves, measured on the pose that Blender evaluates."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import scenes
from example import character, gait
from keyed import all_keys, as_bytes, changed, changed_bones, curve, heads, wander
from motion_quality import api
from motion_quality.ui.operators import history
from motion_quality.ui.state import results
from rigs import creature, rigify
from spoiled import TOES, drifting, from_video, heights, slides
from walks import kinds

SOUND = gait.walk(30, 4)
FRAMES = range(1, len(SOUND.root) + 1)


def test_it_is_one_undo_step_and_one_entry_even_with_curves_to_mend(extension):
    rig = character.rig(from_video(SOUND))
    curve(rig, "Thigh.L").keyframe_points[70].co.y = float("nan")
    curve(rig, "Thigh.L").update()
    original = as_bytes(all_keys(rig))
    bpy.ops.ed.undo_push()
    extension.clean_up("EXEC_DEFAULT", True)
    assert slides(heads(rig, FRAMES, TOES), 30).max() < 0.7
    assert kinds(results.shown(bpy.context).report) == kinds(api.check_armature(rig)) == []
    (entry,) = history.entries(rig)
    extension.revert(number=entry.id)
    assert as_bytes(all_keys(rig)) == original
    bpy.ops.ed.undo()
    assert (as_bytes(all_keys(bpy.context.object)), history.entries(bpy.context.object)) == (original, [])


def test_the_preview_range_and_the_path_are_kept(extension, scene):
    rig = character.rig(drifting(SOUND))
    before, path = all_keys(rig), heads(rig, FRAMES, ["Hips"])[..., :2]
    scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end = True, 28, 90
    extension.clean_up(keep_path=True)
    frames = np.concatenate(list(changed(before, all_keys(rig)).values()))
    assert frames.min() >= 27 and frames.max() <= 91  # the neighbors' handles follow
    assert heads(rig, FRAMES, ["Hips"])[..., :2] == pytest.approx(path, abs=1e-4)
    assert slides(heads(rig, FRAMES, TOES), 30)[1] < 0.5


def test_a_control_rig_is_cleaned_on_its_controls(scene):
    rig, toes = rigify(drifting(gait.walk(30, 2.6))), ["DEF-toe.L", "DEF-toe.R"]
    before = all_keys(rig)
    (repair,) = api.clean_armature(rig).repairs
    assert repair.status == "applied" and slides(played := heads(rig, FRAMES[:79], toes), 30).max() < 0.6
    assert np.ptp(heights(played, 30)) < 1
    assert not any(name.startswith(("DEF", "ORG", "MCH")) for name in changed_bones(before, all_keys(rig)))


def test_a_skinned_character_is_put_on_the_scenes_ground(scene):
    scenes.floor(0.3)
    walk = drifting(SOUND, height=0.02)
    character.skin(rig := character.rig(replace(walk, root=walk.root + 0.305 * gait.Z)))
    assert api.clean_armature(rig).body.ground == ("Floor",)
    assert heights(heads(rig, FRAMES, TOES), 30) == pytest.approx(30, abs=0.7)


@pytest.mark.parametrize("kind", ["dog", "spider"])
def test_every_leg_of_a_creature_holds(scene, kind):
    rig = creature(kind, damaged=True)
    scenes.key(rig, "location", np.outer(np.arange(121) / 30, [0.03, 0, 0]))
    api.clean_armature(rig)
    stances = {"n0Ld": range(63, 79), "n0Rd": range(48, 64), "n1Ld": range(48, 64), "n1Rd": range(63, 79)}
    assert max(wander(heads(rig, frames, [paw])[:, 0]) for paw, frames in stances.items()) < 0.5


def test_a_refusal_names_its_cause_and_changes_nothing(extension):
    rig = character.rig(from_video(SOUND))
    curve(rig, "Thigh.L").lock = True
    before = as_bytes(all_keys(rig))
    with pytest.raises(RuntimeError, match=r"'Thigh\.L' is locked"):
        extension.clean_up()
    assert (as_bytes(all_keys(rig)), history.entries(rig)) == (before, [])
