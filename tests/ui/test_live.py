"""Findings that follow the edits must be those of a whole analysis. Timers do not run here, so the tests tick."""

import bpy
import numpy as np
import pytest

import keyed
import rigs
import scenes
from example import defects, gait
from motion_quality.blender.animation import actions
from motion_quality.blender.sampling import edits, fingerprint, pose_reader, sampler
from motion_quality.core import checks
from motion_quality.core.analysis import excerpt
from motion_quality.core.analysis.excerpt import Spliced
from motion_quality.core.analysis.run import Analysis
from motion_quality.core.config.settings import Settings
from motion_quality.core.drawing import illustration
from motion_quality.ui import live
from motion_quality.ui.state import results, watch

BONES = ("Hips", "Head", "UpperArm.L", "Forearm.R", "Thigh.L", "Shin.R", "Foot.L")


def settle():
    """What Blender's timers do after an edit."""
    bpy.context.view_layer.update()
    if bpy.app.timers.is_registered(watch.recheck):
        bpy.app.timers.unregister(watch.recheck)
    watch.recheck()
    while live.tick() is not None:
        pass
    return results.shown(bpy.context)


def edit(curve, rng, margin=0):
    keys = curve.keyframe_points
    at, by = int(rng.integers(margin, len(keys) - margin)), rng.uniform(0.05, 0.2) * rng.choice([-1, 1])
    kind = rng.choice(["one", "several", "remove", "insert", "retime", "handle", "interpolation"])
    if kind in ("one", "several"):
        for key in keys[at : at + (1 if kind == "one" else rng.integers(2, 12))]:
            key.co_ui.y += by
    elif kind == "remove":
        keys.remove(keys[at])
    elif kind == "insert":
        keys.insert(keys[at].co.x + 1, keys[at].co.y + by)
    elif kind == "retime":
        keys[at].co_ui.x += 0.4
    elif kind == "handle":
        keys[at].handle_right_type = "FREE"
        keys[at].handle_right.y += by
    else:
        keys[at].interpolation = "CONSTANT"
    curve.update()
    curve.id_data.update_tag()


def assert_as_analyzed(scene, rig, result):
    clip = sampler.sample(scene, rig)
    whole = Analysis(clip, Settings()).report(is_measured=False)
    assert not result.is_stale and np.abs(result.analysis.subject.clip.positions - clip.positions).max() < 1e-5

    def told(report):
        findings = [(f.check, f.bone, f.severity, f.frame_start, f.frame_end, f.fixes) for f in report.findings]
        return findings, [(c.bone, c.frame_start, c.frame_end) for c in report.contacts], report.checks, report.notes

    assert told(result.report) == told(whole)
    assert [f.value for f in result.report.findings] == pytest.approx([f.value for f in whole.findings], rel=0.02)


@pytest.fixture
def frames_read(monkeypatch):
    counts, make = [], pose_reader.PoseReader.__init__

    def counted(self, rig, frames, *others):
        counts.append(len(frames))
        make(self, rig, frames, *others)

    monkeypatch.setattr(pose_reader.PoseReader, "__init__", counted)
    return counts


def walker(seconds):
    walk = gait.walk(30, seconds, {"L": defects.slide("L", int(seconds / 2 / gait.CYCLE_S), 0.06)})
    rig = scenes.build(scenes.bones_of(walk))
    bpy.context.view_layer.objects.active = rig
    return rig


def test_after_each_random_edit_of_a_long_take_the_findings_are_those_of_a_whole_analysis(
    extension, scene, frames_read
):
    rig, rng, spliced, seen = walker(40.5), np.random.default_rng(0), 0, set()
    extension.analyze()
    for _ in range(7):
        edit(keyed.curve(rig, rng.choice(BONES), index=int(rng.integers(1, 4))), rng, margin=40)
        frames_read.clear()
        result = settle()
        assert sum(frames_read) < 30
        frames, prints = excerpt.footprints(result.analysis)
        drawn = [checks.illustrate(excerpt.subject_of(result.analysis, f), f) for f in result.report.findings]
        is_spared = "subject" not in vars(result.analysis)
        assert_as_analyzed(scene, rig, result)
        spliced += is_spared and isinstance(result.analysis, Spliced)
        seen.add(result.report.findings)
    true_frames, true_prints = illustration.footprints(result.analysis.subject)
    assert np.abs(prints[np.argsort(frames[:, 0])] - true_prints[np.argsort(true_frames[:, 0])]).max() < 1e-3
    assert any(each.lines for each in drawn) and spliced >= 5 and len(seen) > 2


@pytest.mark.parametrize("playing", ["alone", "extrapolated", "cycles", "strip"])
def test_no_pose_changes_beyond_the_frames_that_an_edit_is_said_to_reach(extension, scene, playing):
    rig, rng = walker(3), np.random.default_rng(len(playing))
    keyed.thin_out(rig, 6)
    curve = keyed.curve(rig, "Thigh.L")
    if playing == "strip":
        strip = rig.animation_data.nla_tracks.new().strips.new("Walk", 11, rig.animation_data.action)
        strip.scale, strip.repeat, rig.animation_data.action = 0.7, 2, None
    else:
        curve.id_data.use_frame_range, curve.id_data.frame_range = True, (-20, 160)
        curve.extrapolation = "LINEAR" if playing == "extrapolated" else "CONSTANT"
    if playing == "cycles":
        curve.modifiers.new("CYCLES")
    before, clip, shares = fingerprint.state_of(scene, rig, Settings()), sampler.sample(scene, rig), []
    for _ in range(8):
        edit(curve, rng)
        after, now = fingerprint.state_of(scene, rig, Settings()), sampler.sample(scene, rig)
        try:
            changed = edits.between(before, after, rig, clip.frames).changed
            assert np.array_equal(clip.rotations[~changed], now.rotations[~changed])
            shares.append(changed.mean())
        except edits.NotLocalError:
            assert playing in ("cycles", "strip")
        before, clip = after, now
    assert min(shares) < 0.3


def test_a_control_of_a_rigify_rig(extension, scene, frames_read):
    rig = rigs.rigify(gait.walk(30, 2))
    extension.analyze()
    frames_read.clear()
    keyed.curve(rig, "foot_ik.L", "location", 0).keyframe_points[25].co_ui.y += 0.25
    result = settle()
    assert frames_read == [1]
    assert [each.control for each in result.report.findings if each.check == "pop"] == ["foot_ik.L"]
    assert_as_analyzed(scene, rig, result)


def test_it_can_be_switched_off_and_follows_other_changes_than_keys(extension, scene):
    rig, chosen = walker(4), bpy.context.window_manager.motion_quality
    assert settle() is None  # nothing is analyzed unasked
    extension.analyze()
    extension.show_finding(index=0)
    selected, chosen.live = results.shown(bpy.context).finding, False
    keyed.curve(rig, "Head").keyframe_points[20].co_ui.y += 0.2
    assert settle().is_stale and not live.is_updating(bpy.context)
    chosen.live = True
    assert bpy.app.timers.is_registered(live.tick) and live.is_updating(bpy.context)
    result = settle()
    assert result.finding == selected and "pop" in [each.check for each in result.report.findings]

    rig.location.z = -0.2
    assert_as_analyzed(scene, rig, settle())
    keyed.curve(rig, "Head").keyframe_points[90].co.y = np.nan
    assert "invalid_value" in [each.check for each in settle().report.findings]


def test_another_character_is_still_collided_with_after_a_whole_update(extension, scene):
    other, rig = walker(2), walker(2)
    other.location.x = 2
    extension.analyze()
    other.location.x = 0.2
    result = settle()
    assert "collision" in [each.check for each in result.report.findings]
    assert_as_analyzed(scene, rig, result)


def test_an_edit_during_an_update_starts_it_over_and_a_failure_is_not_tried_again(extension, scene, monkeypatch):
    rig = walker(5)
    extension.analyze()
    monkeypatch.setattr(live, "SLICE_S", 0)
    for at in (20, 100):
        keyed.curve(rig, "Head").keyframe_points[at].co_ui.y += 0.2
        results.clear_cache()
        watch.recheck()
        assert live.tick() and live.tick() and live.tick() and results.shown(bpy.context).is_stale
    assert_as_analyzed(scene, rig, settle())

    actions.active_track(rig).curves[0].keyframe_points[-1].co_ui.x = 12_000  # a slip of the hand
    assert settle().is_stale and not live.is_updating(bpy.context) and live.tick() is None


def test_one_fix_in_a_long_take_analyzes_only_its_seconds_and_shows_what_a_whole_analysis_would(
    extension, scene, monkeypatch
):
    rig, lengths, start = walker(60.5), [], Analysis.hits
    extension.analyze()
    index = [finding.check for finding in results.shown(bpy.context).report.findings].index("foot_slide")
    monkeypatch.setattr(
        Analysis, "hits", lambda self, check: lengths.append(len(self.subject.motion)) or start(self, check)
    )
    extension.fix(index=index)
    result = results.shown(bpy.context)
    assert max(lengths) < 500 and [repair.status for repair in result.report.repairs] == ["applied"]
    assert_as_analyzed(scene, rig, result)
