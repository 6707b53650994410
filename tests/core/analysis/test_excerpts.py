"""Some seconds of a long clip stand in for all of it only where they tell the same."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from motion_quality.core.analysis import excerpt
from motion_quality.core.analysis.excerpt import NotNearbyError
from motion_quality.core.analysis.run import Analysis
from motion_quality.core.analysis.window import Window
from motion_quality.core.config.settings import Settings
from motion_quality.core.data.patched import Patch, PatchedClip
from poses import clip_of

SETTINGS = Settings(only=["pop", "foot_slide"])
WALK = defects.spiked(gait.walk(30, 56.5), "Head", 28, 20)
SPIKE = 841, 841  # its frames


def written(analysis):
    return analysis.report(is_measured=False)


def places(report):
    return [(finding.check, finding.bone, finding.frame_start, finding.frame_end) for finding in report.findings]


@pytest.fixture(scope="module")
def whole():
    analysis = Analysis(clip_of(WALK), SETTINGS)
    return analysis, written(analysis)


def updated(analysis, report, walk):
    old, new = analysis.subject.clip, clip_of(walk)
    changed = np.abs(new.rotations - old.rotations).max(axis=(1, 2)) > 1e-9
    patch = Patch(np.flatnonzero(changed), list(range(len(gait.NAMES))), new.positions[changed], new.rotations[changed])
    return excerpt.updated(analysis, report, PatchedClip(old, (patch,)), changed, written)[1]


def test_an_edit_gets_the_findings_of_a_whole_analysis(whole):
    walk = defects.spiked(WALK, "Forearm.R", 29.5, 25)
    assert places(updated(*whole, walk)) == places(written(Analysis(clip_of(walk), SETTINGS)))
    assert len(places(updated(*whole, walk))) == 2


@pytest.mark.parametrize("times", [0, 2])
def test_an_excerpt_that_contradicts_a_finding_beside_the_edit_is_not_used(whole, times):
    """The earlier report is given no finding there, or one of twice the size."""
    analysis, report = whole
    findings = tuple(replace(finding, value=times * finding.value) for finding in report.findings if times)
    with pytest.raises(NotNearbyError):
        updated(analysis, replace(report, findings=findings), defects.spiked(WALK, "Forearm.R", 29.3, 25))


def test_an_edit_of_the_first_frames_takes_a_whole_analysis(whole):
    with pytest.raises(NotNearbyError):
        updated(*whole, defects.spiked(WALK, "Head", 0.3, 20))


def test_a_window_that_contradicts_the_report_is_not_used(whole):
    analysis, report = whole
    with pytest.raises(NotNearbyError):
        Window.around(analysis, replace(report, findings=()), SPIKE)


@pytest.mark.parametrize(("seconds", "is_confirmed"), [(28.5, True), (30.3, False), (31.5, False)])
def test_a_change_near_the_cut_end_of_a_window_is_refused(whole, seconds, is_confirmed):
    window = Window.around(*whole, SPIKE)
    clip = clip_of(defects.spiked(WALK, "Forearm.R", seconds, 0.5)).part(window.rows)
    after = Analysis(clip, SETTINGS)
    if is_confirmed:
        window.confirm(after)
    else:
        with pytest.raises(NotNearbyError):
            window.confirm(after)
