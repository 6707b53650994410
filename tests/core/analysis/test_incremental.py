"""An analysis that repeats only what an edit reaches must find what a whole one does."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from motion_quality.core import checks
from motion_quality.core.analysis.incremental import Revision
from motion_quality.core.analysis.run import Analysis
from motion_quality.core.config.settings import Settings
from poses import clip_of

BONES = ("Head", "Chest", "UpperArm.L", "Forearm.R", "Shin.R")


def edited(walk, rng):
    bone, at = rng.choice(BONES), rng.uniform(0, 19)
    return [
        lambda: defects.spiked(walk, bone, at, rng.uniform(8, 25)),
        lambda: defects.shaken(walk, bone, at, at + rng.uniform(0.4, 1), 1.5, rng.integers(100)),
        lambda: defects.frozen(walk, at + 0.1, at + 0.25),
        lambda: defects.raised(walk, at, at + 0.2, -0.06),
    ][rng.integers(4)]()


def revised(analysis, walk, **options):
    clip, old = clip_of(walk), analysis.subject.clip
    changed = (np.abs(clip.rotations - old.rotations).max(axis=(1, 2)) > 1e-9) | (
        np.abs(clip.positions - old.positions).max(axis=(1, 2)) > 1e-9
    )
    return Revision(analysis, clip, changed, **options)


@pytest.mark.parametrize("seed", range(3))
def test_the_findings_after_each_of_some_random_edits_are_those_of_a_whole_analysis(seed):
    rng, walks = np.random.default_rng(seed), [gait.walk(30, 20)]
    for _ in range(3):
        walks.append(edited(walks[-1], rng))
    analysis = Analysis(clip_of(walks[1]), Settings())
    analysis.report(is_measured=False)
    for walk in (*walks[2:], walks[2]):
        analysis = revised(analysis, walk)
        own, whole = (each.report(is_measured=False) for each in (analysis, Analysis(clip_of(walk), Settings())))
        places = [[(f.check, f.bone, f.severity, f.frame_start, f.frame_end) for f in r.findings] for r in (own, whole)]
        assert places[0] == places[1] and (own.checks, own.contacts) == (whole.checks, whole.contacts)
        assert [each.value for each in own.findings] == pytest.approx([each.value for each in whole.findings], rel=0.03)


def test_a_check_reads_only_what_an_edit_reaches(monkeypatch):
    read = {}

    def counting(check):
        def detect(subject, limit, causes):
            read[check.id] = read.get(check.id, 0) + len(subject.motion)
            return check.detect(subject, limit, causes)

        return replace(check, detect=detect)

    for check in list(checks.CHECKS.values()):
        monkeypatch.setitem(checks.CHECKS, check.id, counting(check))
    walk = gait.walk(30, 29.5)
    whole = Analysis(clip_of(walk), Settings())
    whole.report(is_measured=False)
    read.clear()
    report = revised(whole, defects.spiked(walk, "Head", 15, 15)).report(is_measured=False)
    assert "pop" in [each.check for each in report.findings]
    assert max(read[each] for each in ("pop", "jitter", "freeze")) < len(walk.root) / 5 and "quantization" not in read

    read.clear()
    revised(whole, defects.spiked(walk, "Head", 15, 15), is_provisional=True).hits(checks.named("pop"))
    assert list(read) == ["pop"]
