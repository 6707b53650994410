"""Changing the strength of applied fixes, and their list."""

import random

import bpy
import numpy as np
import pytest

from example import character, defects, gait
from example.gait import Y
from keyed import all_keys, as_bytes, curve, heads, wander
from motion_quality.blender.animation import actions
from motion_quality.blender.keys import journal, keys
from motion_quality.blender.keys.curves import Address, Edit
from motion_quality.blender.keys.patches import Retiming
from motion_quality.core.data.report import Repair
from motion_quality.ui.state import applied
from rigs import hand_keyed_walk

DAMAGED = defects.spiked(gait.walk(30, 2.5, {"L": defects.slide("L", 1, 0.06)}), "Head", 0.7, 15)
REPAIR = Repair(fix="smooth_range", status="applied", check="jitter", bone=None, frame_start=1, frame_end=2, message="")
FRAMES = np.arange(1.0, 62)
TOLERANCE = 1e-3


def slide(rig):
    return wander(heads(rig, range(42, 56), ["Toe.L"])[:, 0])


@pytest.mark.parametrize("layer", [False, True])
def test_one_fix_is_dialed_and_the_others_stay(extension, scene, layer):
    rig = character.rig(DAMAGED)
    original = heads(rig, range(1, 76, 2))
    extension.fix_all(layer=layer)
    fixed, head = heads(rig, range(1, 76, 2)), heads(rig, [22], ["Head"])
    lock = next(each for each in applied.entries(rig) if each.repair.fix == "lock_foot")
    for strength in (0, 0.25):
        extension.set_strength(number=lock.id, strength=strength)
        assert slide(rig) == pytest.approx(6 * (1 - strength), abs=0.4)
        assert heads(rig, [22], ["Head"]) == pytest.approx(head, abs=1e-6)
    extension.show_fixes(state="BEFORE")
    extension.show_fix(number=lock.id)
    assert 45 < scene.frame_current < 65 and scene.motion_quality_strength == 0.25
    scene.motion_quality_strength = 1
    assert heads(rig, range(1, 76, 2)) == pytest.approx(original, abs=1e-5)
    extension.show_fixes(state="AFTER")
    assert heads(rig, range(1, 76, 2)) == pytest.approx(fixed, abs=1e-5)
    extension.set_strength(run=lock.run, strength=0)
    assert heads(rig, range(1, 76, 2)) == pytest.approx(original, abs=1e-5)


def test_a_fix_made_at_half_strength_can_be_turned_up_and_keeps_the_animators_keys(extension):
    before = all_keys(rig := hand_keyed_walk(0.07 * Y))
    extension.fix_all(strength=0.5)
    assert [each.strength for each in applied.entries(rig)] == [0.5]
    extension.set_strength(strength=1)
    assert wander(heads(rig, [33, 51], ["Foot.L"])[:, 0]) < 0.01
    assert [len(each) for each in all_keys(rig).values()] == [len(each) for each in before.values()]
    extension.revert()
    assert as_bytes(all_keys(rig)) == as_bytes(before)


def test_a_repair_of_the_keys_has_no_strength(extension):
    rig = character.rig(gait.walk(30, 1))
    curve(rig, "Head").keyframe_points[10].co.y = float("nan")
    extension.fix_all()
    with pytest.raises(RuntimeError, match="all or nothing"):
        extension.set_strength(strength=0.5)


@pytest.mark.parametrize("seed", range(12))
def test_overlapping_fixes_add_up_at_any_strengths_and_after_reverts(extension, seed):
    """On one curve, baked or hand-keyed. It must play as the original plus each fix's change times its strength."""
    draw, rig = random.Random(seed), character.rig(gait.walk(30, 2))
    own, shift = curve(rig, "Thigh.L"), 0
    keys.write(own, keys.read(own)[:: (1, 12, 20)[seed % 3]])
    own.update()
    address, tracks = Address(actions.active_track(rig), own.data_path, 1), actions.playing_tracks(rig)
    original, played = address.read(), np.array([own.evaluate(frame) for frame in FRAMES])
    changes, strengths, is_before = {}, {}, False
    for step in ["fix"] * 3 + draw.choices(["dial", "dial", "dial", "revert", "switch", "shift"], k=8):
        if step == "fix":
            edit, rows = Edit(), slice(start := draw.randint(15, 30), start + 15)
            number = len(changes) + 1
            changes[number], strengths[number] = np.zeros(len(FRAMES)), 1
            changes[number][rows] = draw.uniform(-0.1, 0.1) * np.sin(np.linspace(0, np.pi, 15)).round(6) ** 2
            edit.add(address, FRAMES[rows], changes[number][rows], TOLERANCE * (seed % 4 > 0), 0.0)
            journal.record(rig, [(REPAIR, edit.changes())])
        elif step == "switch":
            journal.show(rig, tracks, is_before := not is_before)
        elif step == "shift" and seed % 3 == 0:  # after an edit, Blender reshapes a hand-keyed curve's handles
            for each in tracks[0].curves:
                keys.write(each, Retiming(shift=7).of(keys.read(each)))
            shift += 7
        elif step == "revert" and len(strengths) > 1:
            journal.revert(rig, tracks, [number := draw.choice(list(strengths))])
            del strengths[number]
        else:
            strengths[number := draw.choice(list(strengths))] = draw.choice([0, 0.3, 0.8, 1])
            journal.set_strength(rig, tracks, [number], strengths[number])
        wanted = played + sum(changes[number] * each * (not is_before) for number, each in strengths.items())
        assert np.abs([own.evaluate(frame + shift) for frame in FRAMES] - wanted).max() < 4 * TOLERANCE, step
    journal.revert(rig, tracks, None)
    assert address.read()["co"] == pytest.approx(original["co"] + [shift, 0], abs=1e-5)


def test_the_list_groups_by_run_and_sorts_by_distance(extension):
    rig = character.rig(defects.spiked(DAMAGED, "Hand.L", 2.2, 30))
    extension.fix_all(kind="pop")
    extension.fix_all()

    def listed(search="", by_run=True, furthest_first=False):
        rows = applied.rows(applied.entries(rig), search, by_run, furthest_first)
        return [len(row.members) if isinstance(row, applied.Run) else row.repair.bone for row in rows]

    assert listed() == ["Foot.L", 2, "Head", "Hand.L"]
    assert listed(by_run=False) == ["Head", "Foot.L", "Hand.L"]
    assert listed("pop hand") == [2, "Hand.L"]
    furthest = max(applied.entries(rig), key=lambda each: each.repair.moved_cm)
    assert listed(by_run=False, furthest_first=True)[0] == furthest.repair.bone
    extension.set_strength(number=furthest.id, strength=0.1)
    assert listed(by_run=False, furthest_first=True)[-1] == furthest.repair.bone
    extension.revert(run=1)
    assert listed() == ["Foot.L"]

    data = bpy.context.object.animation_data
    data.nla_tracks.new().strips.new("Walk", 101, data.action)
    data.action = None
    extension.show_fix(number=3)
    assert 145 < bpy.context.scene.frame_current < 165
