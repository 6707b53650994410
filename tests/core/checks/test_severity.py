"""Properties that no excuse can meet: a larger defect is never less severe, and one defect hides no other."""

from dataclasses import replace

import numpy as np
import pytest

import motions
from example.gait import X, Y, Z, ease
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.settings import Settings
from motion_quality.core.data.report import SEVERITIES
from motion_quality.core.math import quaternion
from motions import clock, in_a_scene, person, stand

UNDER = ["ground_penetration", "floor_offset"]
SIZES_M = (0.01, 0.03, 0.06, 0.1, 0.2, 0.35, 0.5, 0.7)


def standing():
    times = clock(2.4)
    hips, ankles = stand(times)
    return person(times, hips + np.outer(0.02 * np.sin(3 * times), X), ankles)


TAKES = {
    "captured walk": lambda: motions.walk([0.0] * 8),
    "captured run": lambda: motions.run(30, 2.8),
    "keyed walk": lambda: in_a_scene(motions.walk([0.0] * 4), keying="splined"),
    "keyed walk in place": lambda: in_a_scene(motions.in_place(motions.walk([0.0] * 4)), keying="splined"),
    "keyed idle": lambda: in_a_scene(standing(), keying="splined"),
}


def course(clip, start, rise, hold):
    along = np.linspace(0, 1, len(clip.frames))
    return ease(along, start, start + rise) - ease(along, start + rise + hold, start + 2 * rise + hold)


def rank(clip, checks):
    """From 0 for no finding to 3 for an error."""
    findings = analyze(clip, Settings(only=checks)).findings
    return max((SEVERITIES.index(finding.severity) + 1 for finding in findings), default=0)


def assert_rising(ranks):
    assert ranks == sorted(ranks) and ranks[0] == 0 and min(ranks[3:]) >= 2, ranks


@pytest.mark.parametrize("name", TAKES)
@pytest.mark.parametrize("seed", range(2))
def test_a_deeper_dip_is_never_less_severe(name, seed):
    clip, random = TAKES[name](), np.random.default_rng(seed)
    dip = course(clip, *random.uniform([0.1, 0.15, 0.1], [0.2, 0.25, 0.25]))
    assert_rising([rank(motions.raised(clip, -size * dip), UNDER) for size in SIZES_M])


@pytest.mark.parametrize("name", TAKES)
def test_a_clip_that_lies_deeper_is_never_less_severe(name):
    clip = TAKES[name]()
    assert_rising([rank(motions.moved(clip, -size * Z), UNDER) for size in SIZES_M])


@pytest.mark.parametrize("keying", ["baked", "splined"])
@pytest.mark.parametrize("with_body", [False, True])
def test_a_longer_glide_is_never_less_severe(keying, with_body):
    times = clock(1.5)

    def gliding(size):
        offsets = np.outer(size * ease(times, 0.4, 1.1), Y)
        hips, ankles = stand(times, sides=dict.fromkeys("LR", offsets))
        return in_a_scene(person(times, hips - 0.25 * Z + offsets * with_body, ankles), keying=keying)

    assert_rising([rank(gliding(size), ["foot_slide"]) for size in SIZES_M[:-1]])


def turned(clip, name, degrees):
    """With one bone at the end of a chain turned by (N,) degrees."""
    rotations, bone = clip.rotations.copy(), clip.skeleton.names.index(name)
    rotations[:, bone] = quaternion.multiply(
        rotations[:, bone], quaternion.from_rotation_vector(np.outer(np.radians(degrees), X))
    )
    return replace(clip, rotations=rotations)


DEFECTS = {
    "ground_penetration": lambda clip, t, at: motions.raised(
        clip, -0.12 * (ease(t, at - 0.5, at) - ease(t, at + 0.2, at + 0.7))
    ),
    "foot_slide": lambda clip, t, at: motions.moved(clip, np.outer(0.12 * ease(t, at - 0.2, at + 0.2), X)),
    "pop": lambda clip, t, at: turned(clip, "Head", 40 * (np.abs(t - at) < 0.01)),
    "jitter": lambda clip, t, at: turned(
        clip, "Hand.L", np.random.default_rng(1).normal(0, 9, len(t)) * (np.abs(t - at) < 0.5)
    ),
    "floor_offset": lambda clip, t, at: motions.moved(clip, -0.15 * Z),
}


@pytest.mark.parametrize("first", DEFECTS)
def test_one_defect_does_not_hide_another(first):
    walk = motions.walk([0.0] * 10)
    times = (walk.frames - 1) / walk.fps
    for second in DEFECTS.keys() - {first}:
        clip = DEFECTS[second](DEFECTS[first](walk, times, 2.7), times, 2.7)
        findings = analyze(clip, Settings(only=[first, second])).findings
        assert {finding.check for finding in findings if finding.severity != "info"} == {first, second}


def test_a_length_is_judged_against_the_height_of_the_figure_too():
    clip = in_a_scene(standing(), keying="splined")
    skin = clip.scenery.skin
    big_headed = replace(skin, rest=np.where(skin.rest[:, 2:] > 1.65, skin.rest + 3 * Z, skin.rest))
    dip = -0.11 * course(clip, 0.2, 0.2, 0.2)
    ranks = [
        rank(motions.raised(replace(clip, scenery=replace(clip.scenery, skin=own)), dip), UNDER)
        for own in (skin, big_headed)
    ]
    assert ranks == [3, 2]
