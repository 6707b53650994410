"""Plain faults of time are found in capture, and what an animator keyed is left alone."""

from dataclasses import replace

import numpy as np
import pytest

import motions
from example import gait
from example.gait import X, Z, ease
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.settings import Settings
from motion_quality.core.math import quaternion
from motions import PERSON, clock, in_a_scene, person, stand
from poses import clip_of


def warnings(clip, check):
    report = analyze(clip, Settings(only=[check]))
    assert report.checks[check].status in ("passed", "found")
    return [finding for finding in report.findings if finding.severity != "info"]


def live_walk(seconds):
    """Every joint moves a little, as in capture."""
    clip = clip_of(gait.walk(30, seconds))
    sway = np.random.default_rng(0).normal(0, 1e-4, (*clip.rotations.shape[:2], 3))
    return replace(clip, rotations=quaternion.multiply(clip.rotations, quaternion.from_rotation_vector(sway)))


def replayed(clip, rows):
    return replace(clip, positions=clip.positions[rows], rotations=clip.rotations[rows])


@pytest.mark.parametrize(("end", "frames"), [("last", (62, 121)), ("first", (1, 60))])
def test_a_capture_that_is_frozen_for_one_half(end, frames):
    clip = live_walk(4)
    frozen = replayed(clip, (np.minimum if end == "last" else np.maximum)(np.arange(len(clip.frames)), 60))
    (finding,) = warnings(frozen, "freeze")
    assert (finding.frame_start, finding.frame_end) == pytest.approx(frames, abs=1)
    assert (finding.severity, finding.fixes, end in finding.message) == ("error", (), True)
    assert warnings(replace(frozen, keying="splined"), "freeze") == []


def test_a_snap_that_takes_two_frames():
    clip = live_walk(4)
    (finding,) = warnings(motions.moved(clip, np.outer(np.clip(clip.frames - 60, 0, 2) * 0.145, X)), "pop")
    assert (finding.value, finding.severity) == (pytest.approx(29, abs=3), "error")


def test_a_walk_that_plays_five_times_too_slowly_is_named():
    clip = motions.walk([0.0] * 8, rate=120)
    bobbing = 0.03 * np.sin(2 * np.pi * (clip.frames - 1) / 120 / 1.2)
    clip.positions[:, :, 0] += np.where(clip.positions[:, :, 2] > 0.6, bobbing[:, None], 0)
    assert warnings(clip, "ballistic") == []
    (finding,) = warnings(replace(clip, fps=24.0), "ballistic")
    assert finding.cause == "frame_rate" and "too slowly" in finding.message


def nodding(degrees):
    times = clock((len(degrees) - 1) / 30)
    clip = person(times, *stand(times))
    clip.rotations[:, list(PERSON).index("Head")] = gait.about(X, np.radians(degrees))
    return clip


def test_a_keyed_tremble_is_meant_and_a_random_one_is_not():
    is_on = np.abs(np.arange(61) - 30) < 15
    regular, random = 6 * (-1.0) ** np.arange(61), np.random.default_rng(0).normal(0, 6, 61)
    assert warnings(in_a_scene(nodding(regular * is_on), keying="splined"), "jitter") == []
    assert warnings(in_a_scene(nodding(np.repeat(random, 2)[:61] * is_on), keying="splined"), "jitter") == []
    assert warnings(in_a_scene(nodding(random * is_on), keying="splined"), "jitter")
    assert warnings(nodding(regular * is_on), "jitter")


@pytest.mark.parametrize(("frames", "is_meant"), [(1, False), (4, True)])
def test_a_keyed_twitch_is_meant_and_a_stray_key_is_not(frames, is_meant):
    degrees = np.zeros(61)
    degrees[30 : 30 + frames] = 50 + 2 * np.arange(frames)
    assert (warnings(in_a_scene(nodding(degrees), keying="splined"), "pop") == []) == is_meant
    assert warnings(nodding(degrees), "pop")


@pytest.mark.parametrize("is_loop", [True, False])
def test_the_cut_after_a_loop_is_meant(is_loop):
    times = clock(4)
    is_second = times > 2.01
    own = np.where(is_second, times - 2, times)
    course = np.sin(np.pi * own / 2) ** 2 if is_loop else ease(own, 0, 2)
    hips, ankles = stand(times)
    clip = person(times, hips - np.outer(0.05 + 0.1 * course + 0.4 * is_second, Z), ankles)
    assert (warnings(in_a_scene(clip, keying="splined"), "pop") == []) == is_loop
