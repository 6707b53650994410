"""Flaws of one path, at any rate and wherever its keys lie."""

import numpy as np
import pytest

from motion_quality.core.math import signals
from motion_quality.core.measures import spacing

X, Y, Z = np.eye(3)


def flaws(path_at, stride=1, lag=0.0):
    """Samples a path over 40 frames, and returns each flaw's kind, frame and size."""
    path = path_at(np.arange(0, 40, 1 / stride)[:, None] - lag)
    found = (flaw for finder in (spacing.breaks, spacing.hitches, spacing.wobbles) for flaw in finder(path, stride, 2))
    return [(flaw.kind, flaw.worst / stride, flaw.size) for flaw in found]


def eased(at, start, end):
    return signals.ease(at, start, end, is_gentle=True)


FLAWED = {
    "stop": (lambda at: 6 * np.minimum(at, 20) * X, 6),
    "start": (lambda at: 6 * np.maximum(at, 20) * X, 6),
    "corner": (lambda at: 5 * np.minimum(at, 20) * X + 5 * np.maximum(at, 20) * Z, 7.1),
    "jump": (lambda at: (3 * at + 5 * np.maximum(at, 20)) * X, 5),
    "hitch": (lambda at: 40 * (eased(at, 10, 20) + eased(at, 20, 30)) * X, 5.2),
    "reversal": (lambda at: 50 * (eased(at, 8, 18) - eased(at, 18, 22) / 10 + eased(at, 22, 32)) * X, 9.1),
    "wobble": (lambda at: 4 * at * X + 6 * (eased(at, 16, 20) - eased(at, 20, 24)) * Z, 6),
}
SOUND = {
    **{f"an ease of {count}": lambda at, n=count: 60 * eased(at, 15, 15 + n) * X for count in (2, 3, 4, 6, 12)},
    "a swing": lambda at: 30 * np.sin(at / 2) * X,
    "a circle": lambda at: 20 * (np.sin(at / 2) * X + np.cos(at / 2) * Z),
    "an overshoot": lambda at: (60 * eased(at, 8, 16) - 9 * eased(at, 16, 19) + 3 * eased(at, 19, 22)) * X,
    "two moves with a hold": lambda at: 40 * (eased(at, 5, 15) + eased(at, 22, 32)) * X,
    "a turn at rest": lambda at: 40 * (eased(at, 10, 20) * X + eased(at, 20, 30) * Z),
    "an S": lambda at: 4 * at * X + 20 * eased(at, 12, 28) * Z,
    "a slow stop": lambda at: 1.5 * np.minimum(at, 20) * X,
    "on twos": lambda at: 6 * (at - at % 2) * X,
}


@pytest.mark.parametrize(("stride", "lag"), [(1, 0), (1, 0.4), (2, 0), (2, 0.25)])
@pytest.mark.parametrize("kind", FLAWED)
def test_a_flaw_is_found_once_at_its_size(kind, stride, lag):
    path_at, size = FLAWED[kind]
    assert flaws(path_at, stride, lag) == [(kind, pytest.approx(20, abs=1), pytest.approx(size, rel=0.15))]


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("name", SOUND)
def test_sound_spacing_has_no_flaw(name, stride):
    assert flaws(SOUND[name], stride) == []
