"""The figures that a fix reports belong to its own finding, and share one scale."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from motion_quality.core import checks, fixes
from motion_quality.core.config.settings import Settings
from motion_quality.core.fixes.base import Request, Tuning
from motion_quality.core.math import signals
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.session import Session
from motion_quality.core.repair.steps import finished
from poses import clip_of, standing

JITTER, SMOOTH = checks.named("jitter"), fixes.FIXES["smooth_range"]


def session_of(walk):
    return Session(ArrayDraft(clip_of(walk)), Settings())


def smoothing_only(span):
    """Smooth Range on these samples, whatever it is asked for."""
    return replace(
        SMOOTH, plan=lambda subject, asked: SMOOTH.plan(subject, replace(asked, hit=replace(asked.hit, span=span)))
    )


def test_one_bone_is_not_reported_with_the_value_of_the_whole_body():
    clip, times = clip_of(gait.walk(30, 6)), np.arange(181) / 30
    for name in ("Hand.L", "Hand.R", "Forearm.R", "Foot.L", "Foot.R", "Shin.R", "Neck"):
        bone = gait.NAMES.index(name)
        offset = clip.positions[:, bone] - clip.positions[:, gait.PARENTS[bone]]
        clip.positions[:, bone] += offset * 0.15 * np.sin(0.5 * times)[:, None] ** 2
    session, check = session_of(clip), checks.named("bone_stretch")
    hits = {hit.bone: hit for hit in session.analysis.detected(check)}
    repair = finished(
        session.fixing(fixes.restore_length.FIX, check, Request(hits[gait.NAMES.index("Hand.L")], Tuning()))
    )
    assert any(hit.bone is None for hit in session.analysis.detected(check))
    assert repair.before > 3 and repair.after < 0.1


def test_what_is_left_of_a_slow_shake_is_on_the_scale_of_its_finding():
    walk = standing(120, 4)
    shake = signals.smooth(np.random.default_rng(0).normal(size=walk.root.shape), 1.5)
    shake *= 1.5 / shake.std() * (np.abs(walk.times - 2) < 0.5)[:, None]
    session = session_of(defects.turned(walk, "Forearm.R", shake))
    (hit,) = session.analysis.detected(JITTER)
    repair = finished(session.fixing(SMOOTH, JITTER, Request(hit, Tuning(strength=0.8))))
    assert session.analysis.detected(JITTER) == []
    assert repair.after == pytest.approx(0.2 * repair.before, rel=0.3)


def test_a_neighbor_that_overlaps_a_little_is_not_what_is_left():
    session = session_of(defects.shaken(defects.shaken(standing(30, 8), "Hand.L", 1, 3, 3), "Hand.L", 4, 6, 8))
    first, second = session.analysis.detected(JITTER)
    asked = replace(first, span=slice(first.span.start, second.span.start + 3))
    repair = finished(session.fixing(smoothing_only(first.span), JITTER, Request(asked, Tuning())))
    assert len(session.analysis.detected(JITTER)) == 1
    assert repair.after < 0.2 * repair.before and "now only" not in repair.message


def test_a_part_that_is_left_is_named_by_its_frames():
    session = session_of(defects.shaken(standing(30, 8), "Head", 1, 6, 1.5))
    (hit,) = session.analysis.detected(JITTER)
    repair = finished(session.fixing(smoothing_only(slice(hit.span.start, 140)), JITTER, Request(hit, Tuning())))
    (left,) = session.analysis.detected(JITTER)
    assert repair.after == pytest.approx(left.value, abs=0.001)
    assert f"now only on frames {left.span.start + 1}-{left.span.stop};" in repair.message
