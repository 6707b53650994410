"""Revert and Before/After on keys that were edited since: the right keys, or a refusal that changes nothing.

The right keys are those of a twin action that gets the same edits and no fixes.
"""

import json
import random
import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest

from blank import empty_scene
from example import character, defects, gait
from keyed import all_keys, as_bytes, thin_out
from motion_quality.blender.animation import actions
from motion_quality.blender.keys import journal, keys
from motion_quality.blender.keys.curves import Address, Edit
from motion_quality.blender.keys.replay import CannotFollowError
from motion_quality.blender.storage import stored
from motion_quality.core.data.report import Repair
from motion_quality.ui.operators import history

DAMAGED = defects.spiked(defects.raised(gait.walk(30, 3), 1.5, 1.7, -0.06), "Head", 1, 25)
RELEASED = Path(__file__).parents[1] / "released" / "0.2.0" / "walk.blend"
REPAIR = Repair(fix="smooth_range", status="applied", check="jitter", bone=None, frame_start=1, frame_end=2, message="")
TRUE_TO = 2e-4  # of a quaternion or a meter; a tenth of a millimeter on the body


def transform(rig, scale=1.0, shift=0.0, gain=1.0, lift=0.0, bone="", within=(-np.inf, np.inf)):
    """As G and S do in the Graph Editor, with the keys of one bone or of all."""
    for curve in actions.active_track(rig).curves:
        if f'"{bone}' in curve.data_path:
            own = keys.read(curve)
            rows = (keys.frames(own) >= within[0]) & (keys.frames(own) <= within[1])
            for name in keys.POINTS:
                own[name][rows] = own[name][rows] * [scale, gain] + [shift, lift]
            # Keys that land on others replace them.
            keys.write(curve, own[rows | (keys.places(keys.frames(own), np.sort(keys.frames(own[rows]))) < 0)])
            curve.update()


def delete(rig, bone, within):
    for curve in (each for each in actions.active_track(rig).curves if f'"{bone}' in each.data_path):
        own = keys.read(curve)
        is_kept = (keys.frames(own) < within[0]) | (keys.frames(own) > within[1])
        if is_kept.any():
            keys.write(curve, own[is_kept])
            curve.update()


def rename(rig, **names):
    bones = [rig.data.bones[old] for old in names]
    for bone in bones:
        bone.name = f"was {bone.name}"
    for bone, new in zip(bones, names.values(), strict=True):
        bone.name = new


def played(track, frames):
    return {(c.data_path, c.array_index): np.array([c.evaluate(frame) for frame in frames]) for c in track.curves}


def assert_plays_as(rig, twin):
    """On and between the frames."""
    track, wanted = (each if isinstance(each, actions.Track) else actions.active_track(each) for each in (rig, twin))
    frames = np.linspace(*wanted.key_frames()[[0, -1]], 131)
    own, wanted = played(track, frames), played(wanted, frames)
    assert own.keys() == wanted.keys()
    assert {name: off for name in own if (off := np.abs(own[name] - wanted[name]).max()) > TRUE_TO} == {}


def twin_of(rig):
    twin = rig.copy()
    twin.data, twin.animation_data.action = rig.data.copy(), rig.animation_data.action.copy()
    bpy.context.scene.collection.objects.link(twin)
    bpy.context.view_layer.update()
    return twin


def state(rig):
    return as_bytes(all_keys(rig)), stored.of(rig.animation_data.action).journal


def as_of_0_2_0(rig):
    """Leaves in the record only what that version saved."""
    saved = stored.of(rig.animation_data.action)
    data = json.loads(saved.journal)
    for entry in data["fixes"]:
        del entry["witnesses"], entry["bones"], entry["run"], entry["made_at"], entry["frames"], entry["share"]
        entry["curves"] = [
            {name: (curve | curve["patch"])[name] for name in ("path", "index", "held", "before", "after", "change")}
            for curve in entry.pop("changes")
        ]
    saved.journal, saved.original = json.dumps(data | {"format": 1}).encode(), b""


def bump(rig, bone, channel, first, last, size):
    """A fix of known shape, through the writer and the journal that real ones use."""
    edit, frames = Edit(), np.arange(first, last + 1.0)
    for index in (1, 2):
        address = Address(actions.active_track(rig), rig.pose.bones[bone].path_from_id(channel), index)
        edit.add(address, frames, size * index * np.sin(np.linspace(0, np.pi, len(frames))).round(6) ** 2, 1e-3, 0.0)
    journal.record(rig, [(REPAIR, edit.changes())])


FOLLOWED = {
    "shift and lift": lambda rig: (transform(rig, shift=100), transform(rig, lift=0.02, bone="Hips")),
    "reverse": lambda rig: transform(rig, scale=-1, shift=92),
    "scale time": lambda rig: transform(rig, scale=1.37, shift=-4),
    "halve time and lift": lambda rig: transform(rig, scale=0.5, lift=0.01),
    "edit and rename": lambda rig: (transform(rig, lift=0.05, bone="Head"), rename(rig, Head="Skull")),
    "swap names": lambda rig: rename(rig, Head="Hips", Hips="Head"),
    "shift one bone": lambda rig: transform(rig, shift=5, bone="Head"),
    "shift the later part": lambda rig: transform(rig, shift=10, within=(80, 999)),
    "edit a fixed key": lambda rig: transform(rig, lift=0.03, bone="Head", within=(31, 31)),
    "raise a stretch": lambda rig: transform(rig, lift=0.03, bone="Hips", within=(48, 70)),
    "trim the start": lambda rig: (delete(rig, "", (0, 10)), transform(rig, shift=-10)),
}
REFUSED = {
    "tear a fix apart": lambda rig: transform(rig, shift=10, within=(48, 999)),
    "push into a fix": lambda rig: transform(rig, shift=-1, within=(50, 999)),
    "scale values": lambda rig: transform(rig, gain=1.5),
    "move the fixed key": lambda rig: transform(rig, shift=0.4, bone="Head", within=(31, 31)),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The walk after Fix All, with a twin from before it and one from after."""
    import motion_quality

    empty_scene()
    motion_quality.register()
    try:
        twin_of(rig := character.rig(DAMAGED)).name = "Unfixed"
        bpy.ops.motion_quality.fix_all()
        assert len(history.entries(rig)) > 1
        twin_of(rig).name = "Fixed"
        bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path_factory.mktemp("fixed") / "walk.blend"))
    finally:
        motion_quality.unregister()
    return path


@pytest.fixture
def rigs(saved, extension):
    bpy.ops.wm.open_mainfile(filepath=str(saved))
    return [bpy.data.objects[name] for name in ("Mannequin", "Unfixed", "Fixed")]


def show(rig, is_before):
    journal.show(rig, actions.playing_tracks(rig), is_before)


def revert(rig, number=None):
    journal.revert(rig, actions.playing_tracks(rig), number and [number])


@pytest.mark.parametrize("while_before", [False, True])
@pytest.mark.parametrize("edit", FOLLOWED)
def test_ordinary_edits_are_followed(rigs, edit, while_before):
    rig, unfixed, fixed = rigs
    show(rig, while_before)
    for each in rigs:
        FOLLOWED[edit](each)
    for is_before in (not while_before, while_before, False):
        show(rig, is_before)
        assert_plays_as(rig, unfixed if is_before else fixed)
    revert(rig)
    assert_plays_as(rig, unfixed)


@pytest.mark.parametrize("edit", REFUSED)
def test_a_refusal_changes_nothing_and_the_original_is_still_there(rigs, extension, edit):
    rig, unfixed, _ = rigs
    REFUSED[edit](rig)
    for each in (rig, unfixed):
        rename(each, Head="Skull")
    before = state(rig)
    for act in (extension.revert, lambda: extension.show_fixes(state="BEFORE")):
        with pytest.raises(RuntimeError, match=r"keys of '.*' were .* since fix \d, so nothing was changed"):
            act()
    extension.restore_original()
    assert state(rig) == before
    restored = actions.fitting_track(rig, bpy.data.actions[f"{rig.animation_data.action.name} Original"])
    own = {(c.data_path, c.array_index): keys.read(c).tobytes() for c in restored.curves}
    assert own == {name[1:]: each for name, each in as_bytes(all_keys(unfixed)).items()}
    assert (journal.entries(restored), restored.action.use_fake_user) == ([], True)


def test_a_refusal_in_one_action_leaves_the_others_alone(rigs, extension):
    rig, _, fixed = rigs
    transform(fixed, gain=1.5)
    rig.animation_data.nla_tracks.new().strips.new("Below", 1, fixed.animation_data.action)
    before = state(rig)
    with pytest.raises(RuntimeError, match="nothing was changed"):
        extension.revert()
    assert state(rig) == before


def test_the_original_of_a_long_baked_take(extension):
    twin = twin_of(rig := character.rig(gait.walk(120, 5)))
    bump(rig, "Head", "rotation_quaternion", 20, 40, 0.05)
    transform(rig, gain=2, shift=3)
    assert_plays_as(actions.fitting_track(rig, journal.restore_original(rig, actions.active_track(rig))), twin)


@pytest.mark.parametrize("edit", FOLLOWED | REFUSED)
def test_a_record_of_0_2_0_is_followed_or_refused(rigs, edit):
    rig, unfixed, _ = rigs
    as_of_0_2_0(rig)
    for each in (rig, unfixed):
        (FOLLOWED | REFUSED)[edit](each)
    before = all_keys(rig)
    try:
        revert(rig)
        assert_plays_as(rig, unfixed)
    except CannotFollowError:
        assert as_bytes(all_keys(rig)) == as_bytes(before) and history.entries(rig)
        assert edit not in ("reverse", "scale time", "shift the later part")


@pytest.mark.parametrize("edit", FOLLOWED)
def test_a_record_of_0_2_0_is_migrated_on_load_and_then_followed_as_any_is(rigs, tmp_path, edit):
    as_of_0_2_0(rigs[0])
    before = list(as_bytes(all_keys(rigs[0])).values())
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
    rig, unfixed = bpy.data.objects["Mannequin"], bpy.data.objects["Unfixed"]
    assert json.loads(state(rig)[1])["format"] == 2 and list(as_bytes(all_keys(rig)).values()) == before
    for each in (rig, unfixed):
        FOLLOWED[edit](each)
    revert(rig)
    assert_plays_as(rig, unfixed)


def test_handles_that_blender_would_not_work_out_come_back_where_a_fix_moved_every_key(extension):
    thin_out(rig := character.rig(gait.walk(30, 1)), 10)
    address = Address(actions.active_track(rig), 'pose.bones["Thigh.L"].rotation_quaternion', 1)
    old = address.read()
    old["handle_right"][:, 1] += 0.01  # as an earlier Blender's automatic handles differ
    address.write(old)
    (edit := Edit()).add(address, np.arange(1.0, 32), np.full(31, 0.05), 1e-3, 0.0)
    journal.record(rig, [(REPAIR, edit.changes())])
    revert(rig)
    assert address.read().tobytes() == old.tobytes()


def test_the_released_file_is_followed_and_gives_its_original(extension, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(RELEASED, tmp_path)))
    revert(twin := twin_of(rig := bpy.context.object))
    assert_plays_as(actions.fitting_track(rig, journal.restore_original(rig, actions.active_track(rig))), twin)
    for each in (rig, twin):
        transform(each, scale=-2, shift=800)
    extension.revert()
    assert_plays_as(rig, twin)


@pytest.mark.parametrize("edit", ["reverse", "shift and lift", "edit and rename", "swap names"])
def test_a_curve_that_a_fix_makes_follows_what_was_done_while_it_was_away(extension, edit):
    rig = character.rig(DAMAGED)
    track = actions.active_track(rig)
    for each in [each for each in track.curves if each.data_path == 'pose.bones["Head"].location']:
        track.curve_collection.remove(each)
    bump(rig, "Head", "location", 20, 30, 0.05)
    fixed = twin_of(rig)
    show(rig, True)
    if edit == "edit and rename":  # no edit reaches a curve that is away
        edit = lambda each: rename(each, Head="Skull")  # noqa: E731
    for each in (rig, fixed):
        FOLLOWED.get(edit, edit)(each)
    show(rig, False)
    assert_plays_as(rig, fixed)


def random_edit(draw, rig):
    first, last = actions.active_track(rig).key_frames()[[0, -1]]
    frame, bone = draw.randint(int(first), int(last)), draw.choice(rig.data.bones.keys()[:3])
    stretch, later = (frame, frame + draw.choice([0, 2, 15])), (frame, np.inf)
    options = [
        {"shift": draw.choice([-7, 1, 36, 100.5])},
        {"scale": draw.choice([-1, 0.5, 2, 1.25]), "shift": draw.randint(0, 50)},
        {"lift": 0.02, "bone": bone},
        {"shift": 3, "bone": bone},
        {"lift": -0.03, "bone": bone, "within": stretch},
        {"shift": draw.choice([-2, 6]), "within": later},
        {"gain": 1.3, "bone": bone},
    ]
    kind = draw.randrange(len(options) + 2)
    if kind == len(options):
        name = f"Bone{draw.random()}"
        return lambda each: rename(each, **{bone: name})
    if kind > len(options):
        return lambda each: delete(each, bone, stretch)
    return lambda each: transform(each, **options[kind])


@pytest.mark.parametrize("seed", [*range(31), 141])
def test_any_mix_of_fixes_edits_undo_and_going_back(extension, seed):
    draw = random.Random(seed)
    rig = character.rig(gait.walk(30, 3))
    for each in [
        each for each in actions.active_track(rig).curves if actions.bone_channel(each)[0] not in gait.NAMES[:4]
    ]:
        actions.active_track(rig).curve_collection.remove(each)
    if seed % 3 == 0:
        thin_out(rig, 6)
    twin_of(rig).name = "Twin"
    bpy.ops.ed.undo_push()
    for action in ["fix", *draw.choices(["fix", "edit", "edit", "undone", "switch", "revert one"], k=9), "revert"]:
        rig, twin = bpy.data.objects["Mannequin"], bpy.data.objects["Twin"]
        before, numbers = state(rig), [entry.id for entry in history.entries(rig)]
        try:
            if action == "fix" and not history.shows_before(rig):
                first, last = actions.active_track(rig).key_frames()[[0, -1]]
                start = draw.randint(int(first), int(last) - 10)
                bone, channel = draw.choice(rig.data.bones.keys()[:3]), draw.choice(["location", "rotation_quaternion"])
                bump(rig, bone, channel, start, start + draw.choice([2, 8, 10]), draw.uniform(0.01, 0.04))
            elif action in ("edit", "undone"):
                edit = random_edit(draw, twin)
                bpy.ops.ed.undo_push()
                edit(rig), edit(twin)
                if action == "undone":
                    bpy.ops.ed.undo_push(), bpy.ops.ed.undo()
                    assert state(bpy.data.objects["Mannequin"]) == before
                continue
            elif action == "switch" and numbers:
                show(rig, not history.shows_before(rig))
            elif action.startswith("revert") and numbers:
                revert(rig, draw.choice(numbers) if action == "revert one" else None)
        except CannotFollowError:
            assert state(rig) == before
            continue
        if history.shows_before(rig) or not history.entries(rig):
            assert_plays_as(rig, twin)
