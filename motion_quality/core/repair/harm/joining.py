"""A pose that the clip shares with another action must stay shared."""

from __future__ import annotations

from collections.abc import Iterator

from ...measures import joins
from .model import Change, Harm

PARTED_SHARE = 0.001  # of the figure's height; a control rig places its bones no more exactly


def worsened(change: Change) -> Iterator[Harm]:
    subject = change.before
    allowed = PARTED_SHARE * subject.body.height_cm
    for join in subject.cached(joins.find):
        if change.span.start <= join.sample < change.span.stop:
            row = [join.sample - change.rows.start]
            old, new = ((motion.positions[row], motion.rotations[row]) for motion in (change.old, change.new))
            if (gap := float(joins.gaps(subject, old, new, join.is_in_place)[0])) > allowed:
                span, hips = slice(join.sample, join.sample + 1), subject.body.tree.members[0]
                yield Harm("unjoined", hips, span, join.sample, 0.0, gap, gap - allowed, join.actions[0])
