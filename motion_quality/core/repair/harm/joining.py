"""A pose that the clip shares with another action must stay shared, and a timeline's clips must stay apart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...math.arrays import Floats
from ...measures import joins
from ...motion.authored import find_cuts
from ...posing.pose import Pose
from ...subject import Subject
from .model import MOVED_CM, Change, Harm

PARTED_SHARE = 0.001  # of the figure's height; a control rig places its bones no more exactly


def worsened(
    change: Change, ends: Mapping[int, Mapping[int, Floats]] | None = None, strength: float = 1.0
) -> Iterator[Harm]:
    """`ends` are as in `Request`. Those poses have to change by that much, as they do in the other actions."""
    subject = change.before
    for join in subject.cached(joins.find):
        if change.span.start <= join.sample < change.span.stop:
            row = [join.sample - change.rows.start]
            old, new = ((motion.positions[row], motion.rotations[row]) for motion in (change.old, change.new))
            allowed = PARTED_SHARE * subject.body.height_cm
            if ends and join.sample in ends:
                pose = Pose(subject, slice(join.sample, join.sample + 1))
                pose.apply({bone: strength * wanted[None] for bone, wanted in ends[join.sample].items()})
                clip = pose.as_clip()
                old = subject.motion.from_clip_space(clip.positions[pose.window], clip.rotations[pose.window])
                allowed = joins.SHARED_SHARE / 2 * subject.body.height_cm  # two actions may err to opposite sides
            if (gap := float(joins.gaps(subject, old, new, join.is_in_place)[0])) > allowed:
                span, hips = slice(join.sample, join.sample + 1), subject.body.tree.members[0]
                yield Harm("unjoined", hips, span, join.sample, 0.0, gap, gap - allowed, join.actions[0])
    # Once a loop of a timeline is open, its cut reads as a pop, which the next fix would blend across.
    for cut in subject.cached(_cuts) if subject.is_hand_keyed else ():
        if cut not in change.after.cached(_cuts) and not change.defects.unsound[cut]:
            yield Harm("opened", subject.body.tree.members[0], slice(cut, cut + 1), cut, 0.0, 0.0, MOVED_CM)


def _cuts(subject: Subject) -> list[int]:
    return find_cuts(subject.local_motion)
