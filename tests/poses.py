"""Short ways to pose the example's figure at any rate and size, and to see a check and its fix through."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from example.gait import X, Z, ease
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.settings import Settings
from motion_quality.core.data import array_clip
from motion_quality.core.math import quaternion
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.repair.session import Session

# A film's child, a game's adult, and capture in centimeters.
every_body = pytest.mark.parametrize(("rate", "size"), [(24, 0.75), (60, 1), (120, 100)])


def standing(rate=60, length=3):
    """The walk's rest pose, held."""
    count = round(rate * length)
    return gait.Walk(
        rate, np.tile(gait.HEADS[0], (count, 1)), np.tile(quaternion.IDENTITY, (count, len(gait.NAMES), 1))
    )


def bent(walk, bone, degrees, start=1.2, end=1.8):
    """By a rotation vector between these seconds, eased in and out."""
    weight = ease(walk.times, start - 0.5, start) - ease(walk.times, end, end + 0.5)
    return defects.turned(walk, bone, np.outer(weight, degrees))


def biased(walk, bone, degrees):
    return defects.turned(walk, bone, np.tile(degrees, (len(walk.root), 1)))


def clip_of(walk, size=1):
    if not isinstance(walk, gait.Walk):
        return walk
    return array_clip.from_arrays(
        gait.PARENTS, walk.rate, gait.OFFSETS * size, walk.turns, walk.root * size, gait.NAMES
    )


def at(clip, bone, size=1):
    """(N, 3) in cm on the figure's own size."""
    return clip.positions[:, clip.skeleton.names.index(bone)] * 100 / size


def found(check, walk, size=1, **settings):
    """The warnings and errors of one check, which must have run."""
    report = analyze(clip_of(walk, size), Settings(only=[check], **settings))
    assert report.checks[check].reason is None
    return [each for each in report.findings if each.severity != "info"]


def fixed(check, walk, size=1, **settings):
    """The clip before and after Fix All of that check, which must clear it and add no other warning."""
    before = clip_of(walk, size)
    session = Session(ArrayDraft(before), Settings(only=[check], **settings))
    repairs = FixOptions().carry_out(session)
    assert repairs and {each.status for each in repairs} == {"applied"}, repairs
    after = session.analysis.subject.clip

    def warned(clip):
        return {each.check for each in analyze(clip, Settings(**settings)).findings if each.severity != "info"}

    assert not (left := warned(after)) or left <= warned(before) - {check}, left
    return before, after


def with_turns(walk, change):
    return replace(walk, turns=change(walk.turns))


def error_cm(first, second, size=1):
    return float(np.sqrt(((first.positions - second.positions) ** 2).sum(axis=2).mean())) * 100 / size


def jumping(rate, size, falls=(1,), steering=0.0):
    """A jump of 0.55 s every two seconds, each under its share of gravity."""
    still = standing(rate, 2 * len(falls) + 1)
    gravity = 9.81 / (size if size < 10 else size / 100)
    root = still.root.copy()
    for number, fall in enumerate(falls):
        flown = np.clip(still.times - 1 - 2 * number, 0, 0.55)
        root += np.outer(fall * gravity * flown * (0.55 - flown) / 2, Z) + np.outer(
            steering * gravity * flown**2 / 2, X
        )
    return replace(still, root=root)


def leaning(rate, degrees, until=3.5):
    """Stiffly, from the ankles."""
    still = standing(rate, 5)
    angles = np.radians(degrees) * (ease(still.times, 0.5, 1.5) - ease(still.times, until, until + 1))
    turns = still.turns.copy()
    turns[:, 0] = gait.about(X, angles)
    turns[:, [gait.NAMES.index(f"Foot.{side}") for side in gait.SIDES]] = gait.about(X, -angles)[:, None]
    return replace(
        still, root=np.stack([0 * angles, -0.9 * np.sin(angles), 0.08 + 0.9 * np.cos(angles)], 1), turns=turns
    )


def across(rate, forwards):
    """The left forearm lies across the belly, with the elbow this many degrees in front of the body."""
    still = bent(bent(standing(rate), "UpperArm.L", -forwards * X), "UpperArm.L", -85 * Z)
    return bent(still, "Forearm.L", -90 * X)


def noisy(walk, sigma, bones=gait.NAMES, during=(0, np.inf)):
    noise = np.random.default_rng(1).normal(0, sigma, walk.turns.shape) * np.isin(gait.NAMES, bones)[:, None]
    return with_turns(walk, lambda q: q + noise * ((walk.times >= during[0]) & (walk.times < during[1]))[:, None, None])
