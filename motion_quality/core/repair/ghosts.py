"""Stick figures of a pose that the clip does not have: the one after a fix, or the one before it."""

from __future__ import annotations

import numpy as np

from .. import checks, fixes
from ..analysis.run import Analysis
from ..data.clip import Clip
from ..data.report import Finding
from ..drawing.sketch import Figure, figure_of
from ..fixes.base import CannotFix, Request, Tuning
from ..math.arrays import Floats, length
from ..subject import Subject
from . import planning, requests

LEAST_SHOWN_CM = 0.05  # a bone that moves less is left out, so that the ghost is only what changes


def fixed(analysis: Analysis, finding: Finding) -> Figure | None:
    """Returns the figure as the finding's best fix would pose it."""
    subject, check = analysis.subject, checks.named(finding.check)
    try:
        hit = requests.finding(analysis, check, finding.bone, (finding.frame_start, finding.frame_end))
        offered = fixes.offered(subject, check.id, hit)
        goals = planning.goals_for(subject, offered[0], Request(hit, Tuning())) if offered else None
    except CannotFix:
        return None
    if goals is None or not goals.is_posed:
        return None
    clip = subject.clip
    return _ghost(subject, *goals.over(clip.positions[goals.span], clip.rotations[goals.span]), goals.span)


def original(subject: Subject, before: Clip) -> Figure | None:
    clip = subject.clip
    if not np.array_equal(clip.frames, before.frames):
        return None
    is_changed = (clip.positions != before.positions).any(axis=(1, 2))
    changed = np.flatnonzero(is_changed | (clip.rotations != before.rotations).any(axis=(1, 2)))
    if not len(changed):
        return None
    rows = slice(changed[0], changed[-1] + 1)
    return _ghost(subject, before.positions[rows], before.rotations[rows], rows)


def _ghost(subject: Subject, positions: Floats, rotations: Floats, rows: slice) -> Figure:
    lines = figure_of(subject.motion.posed(positions, rotations), slice(None))
    lines[length(lines - figure_of(subject.motion, rows)).max(axis=-1) < LEAST_SHOWN_CM] = np.nan
    return Figure.of(subject.motion, subject.clip.frames[rows], lines)
