"""Odd, huge and broken input, and a machine that fails: an answer or a clear reason, and nothing lost."""

import os
import re
import resource
import shutil
import signal
from contextlib import suppress

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import files
import motion_quality
import scenes
from example import character, defects, gait
from example.bvh import bvh_text
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config import size_limits
from motion_quality.formats.bvh import reader as bvh
from motion_quality.ui.state import current
from walks import EXAMPLE, kinds, start, write_bvh

SPIKED = defects.spiked(gait.walk(30, 3), "Head", 1, 10)
POP = [("pop", "Head")]
SHORT = bvh_text(gait.walk(30, 0.6))


def answered(report):
    assert [(key, each.reason) for key, each in report.checks.items() if each.status == "crashed"] == []
    assert report.body and report.measurements, report.notes
    api.to_json([api.FileReport(path="", clips=(report,))])
    return report


def skeleton(count, is_chain, rows=2, stated=2):
    joint = "JOINT b{}\n{{\nOFFSET 0 1 0\nCHANNELS 0\n" + "}}\n" * (not is_chain)
    body = "".join(map(joint.format, range(count))) + "}\n" * (1 + count * is_chain)
    return (
        f"HIERARCHY\nROOT r\n{{\nCHANNELS 1 Xposition\n{body}MOTION\nFrames: {stated}\nFrame Time: 0.01\n"
        + "0\n" * rows
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (lambda: skeleton(20_000, False), "more than 5,000 bones"),
        (lambda: skeleton(2000, True), "nested 2,001 deep"),
        (lambda: skeleton(4000, False, rows=20_000), "20,000 samples, and of 4,001 bones at most"),
        (lambda: skeleton(1, False, rows=5_000_000), "more than 4,000,000 lines"),
        (lambda: skeleton(1, False) + "0 " * 600_000, "longer than 1,000,000 characters"),
        (lambda: skeleton(1, False) + "1e200", "Line 16 has 1e+200"),
    ],
)
def test_limits_refuse_with_the_cause(text, said):
    with pytest.raises(api.InputError, match=re.escape(said)):
        bvh.parse(text().encode(), "take")


def test_a_huge_file_is_not_read_and_a_lying_header_is_not_believed(tmp_path):
    (tmp_path / "lying.bvh").write_text(skeleton(3, True, stated=10**11))
    with (tmp_path / "huge.bvh").open("wb") as file:
        file.truncate(bvh.MOST_BYTES + 1)
    huge, lying = api.check(tmp_path)
    assert "larger than 1,024 MB" in huge.error and "but 2 were read" in answered(lying.clips[0]).notes[0]


def test_a_stray_key_is_refused_before_the_memory_is_taken(scene, monkeypatch):
    rig = character.rig(SPIKED)
    monkeypatch.setattr(size_limits, "MOST_POSES", 21 * 1000)
    rig.pose.bones["Head"].keyframe_insert("location", frame=5000)
    with pytest.raises(api.InputError, match="5,000 samples"):
        api.check_armature(rig)


WORDS = [
    "",
    "{",
    "}",
    "nan",
    "-inf",
    "1e11",
    "1e308",
    "1e-320",
    "0",
    "-1",
    "ROOT x",
    "End Site",
    "MOTION",
    "\0",
    "é",
    "\n",
]


@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from(WORDS)), min_size=1, max_size=4), st.floats(0.5, 3))
def test_a_mangled_bvh_is_answered_or_refused(changes, kept):
    words = re.split(r"(\s+)", SHORT)
    for share, word in changes:
        words[2 * int(share**2 * (len(words) // 2))] = word
    with suppress(api.InputError):
        answered(analyze(bvh.parse("".join(words).encode()[: int(kept * len(SHORT))], "take").clip, api.Settings()))


def one_bone(frames):
    rig = scenes.build({"Only": scenes.Bone(None, np.zeros(3), gait.Z)})
    scenes.key(rig, 'pose.bones["Only"].location', np.outer(np.sin(np.arange(frames) / 5), gait.X))
    return rig


@pytest.mark.parametrize("frames", [1, 2, 3, 60, 500])
def test_one_bone_on_any_number_of_frames(scene, frames):
    assert kinds(answered(api.fix_armature(one_bone(frames)))) == []


@pytest.mark.parametrize("frames", [1, 2, 3, 5])
def test_a_whole_body_on_very_few_frames(scene, tmp_path, frames):
    walk = gait.Walk(30, SPIKED.root[:frames], SPIKED.turns[:frames])
    assert answered(api.check(write_bvh(tmp_path / "a.bvh", walk))[0].clips[0]).frame_end == frames
    assert answered(api.fix_armature(character.rig(walk))).checks["jitter"].status == "skipped"


def test_an_empty_action_and_bones_of_no_length(scene):
    rig = one_bone(2)
    rig.animation_data.action = bpy.data.actions.new("Empty")
    with pytest.raises(api.InputError, match="'Empty'"):
        api.check_armature(rig)
    answered(analyze(bvh.parse(re.sub(r"OFFSET .*", "OFFSET 0 0 0", SHORT).encode(), "take").clip, api.Settings()))


@pytest.mark.parametrize("scale", [(-1, 1, 1), (-1, -1, -1), (1, 1.2, 0.9), (0.01,) * 3])
def test_negative_and_uneven_scale(scene, scale):
    rig = character.rig(SPIKED)
    rig.scale = scale
    assert POP[0] in kinds(answered(api.check_armature(rig)))
    assert POP[0] not in kinds(answered(api.fix_armature(rig)))


def test_negative_frames(scene):
    rig = character.rig(SPIKED)
    for key in (key for curve in actions.active_track(rig).curves for key in curve.keyframe_points):
        key.co_ui.x -= 200
    report = api.fix_armature(rig)
    assert (report.frame_start, [(each.check, each.frame_start) for each in report.repairs]) == (-199, [("pop", -169)])


def test_scripts_run_only_when_asked_and_the_report_says_so(scene, run, tmp_path):
    rig, trace = character.rig(SPIKED), tmp_path / "ran"
    text = bpy.data.texts.new("setup.py")
    text.write(f"open({str(trace)!r}, 'w')")
    text.use_module = True
    rig.pose.bones["Spine"].driver_add("location", 0).driver.expression = "len([]) * 1.0"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    shutil.copy(EXAMPLE, tmp_path / "b.blend")
    trace.unlink(missing_ok=True)
    assert run("check", tmp_path, "--jobs", 1)[1].count("blocked this file's scripts") == 1 and not trace.exists()
    assert "blocked" not in run("check", tmp_path / "a.blend", "--run-scripts")[1] and trace.exists()


@pytest.mark.parametrize("name", ["walk.bvh", "walk.blend"])
def test_a_full_disk_keeps_the_input_and_the_earlier_output(tmp_path, name):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    write_bvh(tmp_path / "walk.bvh", SPIKED)
    shutil.copy(EXAMPLE, tmp_path / "walk.blend")
    (tmp_path / "out").mkdir()
    (earlier := tmp_path / "out" / name).write_text("earlier")
    before = (tmp_path / name).read_bytes()
    process = start("fix", tmp_path / name, "--output", earlier, "--only", "pop", preexec_fn=fill_disk)
    assert "cannot be written" in process.communicate()[0] and process.returncode == 2
    assert (os.listdir(earlier.parent), earlier.read_text(), (tmp_path / name).read_bytes()) == (
        [name],
        "earlier",
        before,
    )


def test_a_folder_that_cannot_be_written_is_named(run, tmp_path):
    path = write_bvh(tmp_path / "walk.bvh", SPIKED)
    for call in (
        ("fix", "--output", "/proc/out.bvh"),
        ("check", "--output", "/proc/a.txt"),
        ("audit", "--output", "/proc/a"),
    ):
        status, out, err = run(call[0], path, *call[1:])
        assert status == 2 and "cannot be written to" in out + err


def handlers():
    lists = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
    return [each for own in lists if isinstance(own, list) for each in own if "motion_quality" in each.__module__]


def test_switching_off_leaves_nothing_and_on_again_works(scene):
    character.rig(SPIKED)
    for _ in range(2):
        motion_quality.register()
        bpy.ops.motion_quality.analyze()
        bpy.ops.motion_quality.show_finding(index=2)
        bpy.ops.motion_quality.loop_finding(slow=True)
        motion_quality.unregister()
        ui = motion_quality.ui
        timers = ui.operators.looping.tick, ui.state.watch.recheck, ui.overlay.cache.work
        assert not any(map(bpy.app.timers.is_registered, timers))
        assert (handlers(), scene.use_preview_range, hasattr(scene, "motion_quality")) == ([], False, False)


def test_deleting_the_rig_in_mid_analysis(extension, scene):
    rig = character.rig(SPIKED)
    next(steps := current.analyzing(scene, rig, 1e-4))
    bpy.data.objects.remove(rig)
    with pytest.raises(api.InputError, match="removed during the analysis"):
        list(steps)
    assert len(bpy.data.scenes) == 1


def test_a_blend_with_a_shape_key_of_no_mesh_is_checked(scene, tmp_path):
    character.rig(gait.walk(30, 1))
    holder = bpy.data.objects.new("Holder", mesh := bpy.data.meshes.new("Gone"))
    holder.shape_key_add()
    mesh.use_fake_user = True
    bpy.data.objects.remove(holder)
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "old.blend"), compress=False, copy=True)
    saved = path.read_bytes()
    block = saved.rindex(b"ME\0\0", 0, saved.index(b"MEGone"))
    path.write_bytes(saved[:block] + b"XX" + saved[block + 2 :])  # Blender skips a block of an unknown kind
    with pytest.raises(RuntimeError, match="'from' pointer"):
        bpy.ops.wm.open_mainfile(filepath=str(path))
    assert len(files.checked(path)) == 1
